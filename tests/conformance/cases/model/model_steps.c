/* Each kind of step and each activation, in narrow models and in wide ones. */
#include "tests/conformance/oracle/arithmetic.h"
#include "tests/conformance/support/model.h"

#include <float.h>

CASE(a_dense_layer_worked_by_hand, small) {
    model *net = new_model(3);
    trivet_step *step = add_dense(net, 2, TRIVET_ACTIVATION_RELU);
    step->weights = MATRIX(3, 1, 2, 3, -1, 0, 1);
    step->bias = MATRIX(2, 0.5F, -1);
    expect_same_floats(predict(net, MATRIX(3, 1, 1, 1, -2, 0, 4)), (float[]){6.5F, 0, 10.5F, 5}, 4);
}

CASE(the_reference_model, small) { predict(reference_model(), gaussians(19, 32)); }

static model *activation_alone(size_t width, trivet_activation activation) {
    note("%s", trivet_activation_name(activation));
    model *net = new_model(width);
    add_step(net, TRIVET_STEP_ACTIVATION, activation);
    net->tolerance = 1e-6;
    return net;
}

/* Finely from -16 to 16, then at every power of two. */
static trivet_matrix sweep(size_t width) {
    enum { FINE = 4096, LEAST_EXPONENT = -149, EXPONENTS = 277 };
    const trivet_matrix inputs = zeros((FINE + 2 * EXPONENTS) / width + 1, width);
    float *next = row_of(inputs, 0);
    for (int step = 0; step < FINE; step++) *next++ = ((float)step + uniform(0, 1)) / 128 - 16;
    for (int sign = -1; sign <= 1; sign += 2)
        for (int step = 0; step < EXPONENTS; step++)
            *next++ = ldexpf((float)sign * uniform(1, 1.99F), LEAST_EXPONENT + step);
    return inputs;
}

CASE(each_activation_over_all_finite_inputs, large) {
    for (trivet_activation kind = 0; trivet_activation_name(kind); kind++)
        predict(activation_alone(7, kind), sweep(7));
}

CASE(each_activation_after_a_narrow_layer, small) { predict(every_activation(7), gaussians(5, 7)); }

CASE(each_activation_after_a_wide_layer, large) {
    predict(every_activation(301), gaussians(35, 301));
}

CASE(alpha_sets_the_slope_below_zero, large) {
    const float alphas[] = {0, 0.2F, -3};
    for (size_t index = 0; index < 2 * COUNT(alphas); index++) {
        model *net =
            activation_alone(7, index % 2 ? TRIVET_ACTIVATION_ELU : TRIVET_ACTIVATION_LEAKY_RELU);
        net->net.steps[0].alpha = alphas[index / 2];
        predict(net, gaussians(9, 7));
    }
}

CASE(softplus_gives_its_input_above_alpha, large) {
    model *net = activation_alone(7, TRIVET_ACTIVATION_SOFTPLUS);
    net->net.steps[0].alpha = 1;
    const float *got = predict(net, MATRIX(7, 1, 1.25F, 0, -3, 30, -200, 0.5F));
    EXPECT(got[0] > 1.3F && got[1] == 1.25F);
}

CASE(huge_logits_give_a_finite_softmax, small) {
    const trivet_matrix logits = MATRIX(7, 1e4F, -1e4F, 0, 1e4F, 9999, -1, 1, /* all equal: */
                                        -1e4F, -1e4F, -1e4F, -1e4F, -1e4F, -1e4F, -1e4F);
    const float *shares = predict(activation_alone(7, TRIVET_ACTIVATION_SOFTMAX), logits);
    for (size_t row = 0; row < logits.rows; row++) {
        double sum = 0;
        for (size_t at = 0; at < 7; at++) sum += shares[row * 7 + at];
        EXPECT(fabs(sum - 1) < 1e-6);
    }
    EXPECT(predict(activation_alone(7, TRIVET_ACTIVATION_LOG_SOFTMAX), logits)[1] < -2e4F);
}

CASE(a_softmax_leaves_out_masked_logits, small) {
    const trivet_matrix logits = gaussians(1, 7);
    row_of(logits, 0)[0] = row_of(logits, 0)[5] = -INFINITY;
    EXPECT(predict(activation_alone(7, TRIVET_ACTIVATION_SOFTMAX), logits)[5] == 0);
    EXPECT(predict(activation_alone(7, TRIVET_ACTIVATION_LOG_SOFTMAX), logits)[5] == -INFINITY);
}

CASE(every_kind_of_step_in_a_narrow_model, small) {
    predict(every_kind_of_step(9), gaussians(5, 9));
}

CASE(every_kind_of_step_in_a_wide_model, large) {
    model *net = every_kind_of_step(333);
    predict(net, gaussians(1, 333));
    predict(net, gaussians(70, 333));
}

CASE(steps_with_their_defaults, large) {
    const trivet_step_kind kinds[] = {TRIVET_STEP_SCALE_SHIFT, TRIVET_STEP_NORMALISE,
                                      TRIVET_STEP_ADD, TRIVET_STEP_CLIP};
    const trivet_matrix inputs = gaussians(5, 7);
    for (size_t at = 0; at < 7; at++) row_of(inputs, 1)[at] = -0.0F;
    for (size_t at = 0; at < 7; at++) row_of(inputs, 2)[at] *= 1e-40F;
    for (size_t index = 0; index < COUNT(kinds); index++) {
        note("kind %d", kinds[index]);
        model *net = new_model(7);
        add_step(net, kinds[index], TRIVET_ACTIVATION_NONE);
        predict(net, inputs);
    }
}

/* Taking the variance as a difference of squares would lose all of it. */
CASE(normalising_far_from_zero_keeps_the_variance, large) {
    model *net = new_model(7);
    add_step(net, TRIVET_STEP_NORMALISE, TRIVET_ACTIVATION_NONE);
    net->tolerance = 1e-3;
    predict(net, MATRIX(7, 4097, 4095, 4096, 4098, 4094, 4096.5F, 4095.5F));
}

static void predict_with_bad_rows(model *net) {
    const size_t width = net->net.output_width;
    const trivet_matrix clean = gaussians(9, net->net.input_width);
    const trivet_matrix spoilt = scaled_by(clean, 1);
    row_of(spoilt, 1)[0] = NAN;
    row_of(spoilt, 4)[clean.columns - 1] = float_of(0xFFC12345U); /* another NaN */
    const float *due = predict(net, clean);
    const float *got = predict(net, spoilt);
    for (size_t row = 0; row < clean.rows; row++) {
        if (row == 1 || row == 4)
            EXPECT(isnan(got[row * width]));
        else
            expect_same_floats(got + row * width, due + row * width, width);
    }
}

CASE(nan_stays_in_its_row_of_a_narrow_model, small) {
    predict_with_bad_rows(reference_model());
    predict_with_bad_rows(every_kind_of_step(9));
}

CASE(nan_stays_in_its_row_of_a_wide_model, large) {
    predict_with_bad_rows(every_kind_of_step(333));
}

CASE(nan_and_infinity_pass_through_each_activation, large) {
    for (trivet_activation kind = 0; trivet_activation_name(kind); kind++) {
        model *net = activation_alone(7, kind);
        predict(net,
                MATRIX(7, 1, NAN, -1, 0, -0.0F, 2, 3, /* next row: */ 1, 2, 3, 4, 5, 6, INFINITY));
        /* The others' formulas multiply it by zero, and their limits are zero. */
        if (kind < TRIVET_ACTIVATION_GELU || kind > TRIVET_ACTIVATION_SILU)
            predict(net, MATRIX(7, -INFINITY, 2, 3, 4, 5, 6, 7));
    }
}

static void replace_special_values(model *net) {
    add_step(net, TRIVET_STEP_ZERO_NAN, TRIVET_ACTIVATION_NONE);
    trivet_step *step = add_step(net, TRIVET_STEP_REPLACE_INFINITY, TRIVET_ACTIVATION_LEAKY_RELU);
    step->low = -6;
    step->high = NAN;
    step->alpha = 0.5F;
    const trivet_matrix row =
        MATRIX(7, NAN, float_of(0xFF800001U), -INFINITY, INFINITY, FLT_MAX, -2, FLT_TRUE_MIN);
    const float due[] = {0, 0, -3, canonical(NAN), FLT_MAX, -1, FLT_TRUE_MIN};
    expect_same_floats(predict(net, row), due, COUNT(due));
    reload_model(net);
    OK(trivet_model_set_weights(net->handle, built_on_another_runtime(net), &why));
    expect_same_floats(predict(net, row), due, COUNT(due));
}

CASE(special_values_are_replaced_in_a_narrow_model, small) { replace_special_values(new_model(7)); }

CASE(special_values_are_replaced_in_a_wide_model, large) {
    replace_special_values(new_unfused_model(7));
}

CASE(infinity_is_not_multiplied_by_padding, large) {
    const size_t widths[] = {7, 301};
    for (size_t index = 0; index < COUNT(widths); index++) {
        model *net = PERCEPTRON(TRIVET_ACTIVATION_NONE, 3, widths[index], 3);
        for (size_t step = 0; step < 2; step++) {
            float *weights = row_of(net->net.steps[step].weights, 0);
            for (size_t at = 0; at < 3 * widths[index]; at++) weights[at] = uniform(0.5F, 1);
        }
        EXPECT(predict(net, MATRIX(3, 1, 2, 3, 1, INFINITY, 3))[5] == INFINITY);
    }
}
