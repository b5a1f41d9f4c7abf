/* Bad models and bad inputs to them: each gets its status and names its cause. */
#include "tests/conformance/support/model.h"

/* The model under test: a sound step from 3 values to 4, and then the one that a case spoils. */
static model *flawed;

static trivet_step *second_step(trivet_step_kind kind) {
    flawed = new_model(3);
    add_dense(flawed, 4, TRIVET_ACTIVATION_RELU);
    if (kind == TRIVET_STEP_DENSE) return add_dense(flawed, 2, TRIVET_ACTIVATION_NONE);
    return kind == TRIVET_STEP_SLICE ? add_slice(flawed, 0, 2)
                                     : add_step(flawed, kind, TRIVET_ACTIVATION_NONE);
}

#define STEP_REFUSED(kind, field, value, status, cause)                                           \
    (second_step(TRIVET_STEP_##kind)->field = (value), REFUSED(try_build(flawed), status, cause), \
     EXPECT(strstr(why.message, "step 1") && !flawed->handle))

CASE(a_step_must_fit_its_input, small) {
    STEP_REFUSED(DENSE, weights, zeros(2, 5), ARGUMENT, "2 x 5");
    STEP_REFUSED(DENSE, weights, (trivet_matrix){0}, ARGUMENT, "weights");
    STEP_REFUSED(DENSE, weights.data, NULL, ARGUMENT, "weights");
    STEP_REFUSED(DENSE, weights, repeated(zeros(1, 4), TRIVET_MAX_WIDTH + 1), LIMIT, "65536");
    STEP_REFUSED(DENSE, bias, zeros(1, 4), ARGUMENT, "bias");
    STEP_REFUSED(DENSE, bias, zeros(2, 2), ARGUMENT, "bias");
    STEP_REFUSED(SCALE_SHIFT, scale, zeros(1, 3), ARGUMENT, "scale");
    STEP_REFUSED(ADD, source, 0, ARGUMENT, "width");
    STEP_REFUSED(ADD, source, 2, ARGUMENT, "source");
    STEP_REFUSED(MULTIPLY, source, 0, ARGUMENT, "width");
    STEP_REFUSED(MAXIMUM, source, 0, ARGUMENT, "width");
    STEP_REFUSED(RECALL, source, 2, ARGUMENT, "source");
    STEP_REFUSED(CONCATENATE, source, SIZE_MAX, ARGUMENT, "source");
    STEP_REFUSED(SLICE, count, 0, ARGUMENT, "slice");
    STEP_REFUSED(SLICE, first, 3, ARGUMENT, "slice");
    STEP_REFUSED(SLICE, first, SIZE_MAX, ARGUMENT, "slice");
    model *doubled = new_model(TRIVET_MAX_WIDTH / 2 + 1);
    add_step(doubled, TRIVET_STEP_CONCATENATE, TRIVET_ACTIVATION_NONE);
    REFUSED(try_build(doubled), LIMIT, "65536");
}

CASE(a_steps_numbers_must_make_sense, small) {
    STEP_REFUSED(DENSE, weights, MATRIX(4, 0, 0, 0, 0, 0, 0, NAN, 0), ARGUMENT, "row 1, column 2");
    STEP_REFUSED(DENSE, bias, MATRIX(2, 0, INFINITY), ARGUMENT, "bias");
    STEP_REFUSED(NORMALISE, scale, MATRIX(4, 1, 1, 1, -INFINITY), ARGUMENT, "scale");
    STEP_REFUSED(NORMALISE, epsilon, -1, ARGUMENT, "epsilon");
    STEP_REFUSED(NORMALISE, epsilon, NAN, ARGUMENT, "epsilon");
    STEP_REFUSED(RMS_NORMALISE, epsilon, -1, ARGUMENT, "epsilon");
    STEP_REFUSED(L2_NORMALISE, low, NAN, ARGUMENT, "low");
    STEP_REFUSED(L1_NORMALISE, low, INFINITY, ARGUMENT, "low");
    STEP_REFUSED(SCALE_SHIFT, bias, MATRIX(4, 0, 0, 0, -INFINITY), ARGUMENT, "bias");
    STEP_REFUSED(MASK, bias, MATRIX(4, 0, 0, 0, INFINITY), ARGUMENT, "bias");
    STEP_REFUSED(MASK, scale, MATRIX(4, 1, 1, 1, -INFINITY), ARGUMENT, "scale");
    STEP_REFUSED(CLIP, low, NAN, ARGUMENT, "low");
    STEP_REFUSED(CLIP, high, -INFINITY, ARGUMENT, "high");
    STEP_REFUSED(DENSE, kind, 99, ARGUMENT, "kind");
    STEP_REFUSED(DENSE, activation, 99, ARGUMENT, "activation");
    trivet_step *step = second_step(TRIVET_STEP_ACTIVATION);
    step->activation = TRIVET_ACTIVATION_ELU;
    step->alpha = INFINITY;
    REFUSED(try_build(flawed), ARGUMENT, "alpha");
}

CASE(a_field_that_a_step_would_ignore_is_refused, small) {
    STEP_REFUSED(ACTIVATION, weights, zeros(4, 4), ARGUMENT, "weights");
    STEP_REFUSED(DENSE, scale, zeros(1, 2), ARGUMENT, "scale");
    STEP_REFUSED(RMS_NORMALISE, low, 0, ARGUMENT, "low");
    STEP_REFUSED(L2_NORMALISE, high, 1, ARGUMENT, "high");
    STEP_REFUSED(ZERO_NAN, low, 0, ARGUMENT, "low");
    STEP_REFUSED(CLIP, bias, zeros(1, 4), ARGUMENT, "bias");
    STEP_REFUSED(DENSE, alpha, 0.1F, ARGUMENT, "alpha");
    STEP_REFUSED(SCALE_SHIFT, epsilon, 0.1F, ARGUMENT, "epsilon");
    STEP_REFUSED(DENSE, low, 0, ARGUMENT, "low");
    STEP_REFUSED(DENSE, high, 0, ARGUMENT, "high");
    STEP_REFUSED(DENSE, source, 1, ARGUMENT, "source");
    STEP_REFUSED(DENSE, first, 1, ARGUMENT, "first");
    STEP_REFUSED(DENSE, count, 1, ARGUMENT, "count");
}

CASE(a_model_is_not_created_from_bad_arguments, small) {
    model *net = new_model(3);
    REFUSED(try_build(net), ARGUMENT, "step");
    while (net->net.step_count <= TRIVET_MAX_STEPS)
        add_step(net, TRIVET_STEP_ACTIVATION, TRIVET_ACTIVATION_RELU);
    REFUSED(try_build(net), LIMIT, "1024");
    const trivet_step *steps = net->net.steps;
    trivet_runtime *runtime = here->runtime;
    trivet_model *made = NULL;
    REFUSED(trivet_model_create(NULL, 3, steps, 1, NULL, &made, &why), ARGUMENT, "runtime");
    REFUSED(trivet_model_create(runtime, 3, NULL, 1, NULL, &made, &why), ARGUMENT, "step");
    REFUSED(trivet_model_create(runtime, 3, steps, 1, NULL, NULL, &why), ARGUMENT, "out_model");
    REFUSED(trivet_model_create(runtime, 0, steps, 1, NULL, &made, &why), ARGUMENT, "width");
    REFUSED(trivet_model_create(runtime, TRIVET_MAX_WIDTH + 1, steps, 1, NULL, &made, &why), LIMIT,
            "65536");
    net->net.steps[1].kind = 99;
    EXPECT(trivet_model_create(runtime, 3, steps, 2, NULL, &made, NULL) == TRIVET_ERROR_ARGUMENT);
    EXPECT(!made);
    trivet_model_destroy(NULL);
}

CASE(a_prediction_needs_its_arguments, small) {
    model *net = reference_model();
    trivet_model *handle = built(net);
    const trivet_matrix good = gaussians(2, 32);
    const trivet_matrix narrow = gaussians(2, 31);
    const trivet_matrix endless = repeated(good, SIZE_MAX / 2);
    float *out = OUTPUT(float, 16);
    REFUSED(trivet_model_predict(NULL, &good, NULL, out, &why), ARGUMENT, "model");
    REFUSED(trivet_model_predict(handle, NULL, NULL, out, &why), ARGUMENT, "inputs");
    REFUSED(trivet_model_predict(handle, &narrow, NULL, out, &why), ARGUMENT, "31");
    REFUSED(trivet_model_predict(handle, &endless, NULL, out, &why), LIMIT, "inputs");
    REFUSED(trivet_model_predict(handle, &good, NULL, NULL, &why), ARGUMENT, "out_outputs");
    REFUSED(trivet_model_forward(NULL, good.data, out, &why), ARGUMENT, "model");
    REFUSED(trivet_model_forward(handle, NULL, out, &why), ARGUMENT, "input");
    REFUSED(trivet_model_forward(handle, good.data, NULL, &why), ARGUMENT, "out_output");
    predict(net, good);
}
