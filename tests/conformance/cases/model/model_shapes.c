/* Widths, depths and batches. */
#include "tests/conformance/support/model.h"

static model *wide_model(void) { return PERCEPTRON(TRIVET_ACTIVATION_NONE, WIDE, 257, 67, 10); }

/* A row's outputs are the same bits in a batch of any size, wherever it stands. */
static void expect_batch_invariance(model *net, size_t rows, const size_t *batches, size_t count) {
    const size_t width = net->net.output_width;
    const trivet_matrix inputs = gaussians(rows, net->net.input_width);
    const float *due = predict(net, inputs);
    for (size_t index = 0; index < count; index++) {
        note("batch %zu", batches[index]);
        const size_t first = below(rows - batches[index] + 1);
        const trivet_matrix some = rows_of(inputs, first, batches[index]);
        float *got = OUTPUT(float, some.rows *width);
        OK(trivet_model_predict(net->handle, &some, NULL, got, &why));
        expect_same_floats(got, due + first * width, some.rows * width);
    }
    float *got = OUTPUT(float, width);
    OK(trivet_model_forward(net->handle, row_of(inputs, rows - 1), got, &why));
    expect_same_floats(got, due + (rows - 1) * width, width);
}

CASE(small_batches_agree, small) {
    expect_batch_invariance(reference_model(), 33, (size_t[]){0, 1, 2, 17}, 4);
}

CASE(batches_of_a_narrow_model_agree, large) {
    expect_batch_invariance(reference_model(), 9001, edges, EDGE_COUNT);
}

CASE(batches_of_a_wide_model_agree, large) {
    expect_batch_invariance(wide_model(), LAST_EDGE, edges, EDGE_COUNT);
}

CASE(one_wide_layer, small) {
    predict(PERCEPTRON(TRIVET_ACTIVATION_NONE, 3, 301, 3), gaussians(5, 3));
}

CASE(a_batch_past_65536_rows, large) {
    predict(PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), gaussians(70001, 5));
}

CASE(thousands_of_rows_through_a_wide_layer, large) {
    predict(PERCEPTRON(TRIVET_ACTIVATION_NONE, 3, 301, 3), gaussians(9001, 3));
}

CASE(odd_widths, large) {
    model *nets[] = {PERCEPTRON(TRIVET_ACTIVATION_SOFTMAX, 1, 1),
                     PERCEPTRON(TRIVET_ACTIVATION_NONE, 3, 17, 1, 33, 15, 5),
                     PERCEPTRON(TRIVET_ACTIVATION_LOG_SOFTMAX, 63, 64, 65, 31),
                     PERCEPTRON(TRIVET_ACTIVATION_RELU, 127, 128, 129),
                     PERCEPTRON(TRIVET_ACTIVATION_SOFTMAX, 1536, 255, 256, 257, 1, 1025)};
    for (size_t index = 0; index < COUNT(nets); index++) {
        note("model %zu", index);
        predict(nets[index], gaussians(1, nets[index]->net.input_width));
        predict(nets[index], gaussians(37, nets[index]->net.input_width));
    }
}

CASE(the_largest_width, large) {
    model *net = PERCEPTRON(TRIVET_ACTIVATION_NONE, TRIVET_MAX_WIDTH, 3, TRIVET_MAX_WIDTH);
    add_step(net, TRIVET_STEP_NORMALISE, TRIVET_ACTIVATION_LOG_SOFTMAX);
    net->tolerance = 2e-4; /* for sums of 65,536 terms */
    predict(net, gaussians(3, TRIVET_MAX_WIDTH));
}

CASE(the_most_steps, large) {
    model *net = new_model(3);
    for (size_t index = 0; index < TRIVET_MAX_STEPS; index++) {
        /* A turn of the three inputs, so that every step counts and no error grows. */
        trivet_step *step = add_dense(net, 3, TRIVET_ACTIVATION_NONE);
        step->weights = MATRIX(3, 0, 1, 0, 0, 0, 1, -1, 0, 0);
        step->bias = MATRIX(3, (float)below(3), 0, 1);
    }
    predict(net, spread_as(FEW_VALUES, 5, 3));
}

CASE(blas_stays_within_tolerance, large) {
    const size_t batches[] = {1, 7, 130};
    model *nets[] = {wide_model(), reference_model()};
    for (size_t index = 0; index < COUNT(nets); index++) {
        nets[index]->allow_blas = true;
        for (size_t batch = 0; batch < COUNT(batches); batch++) {
            const trivet_matrix inputs = gaussians(batches[batch], nets[index]->net.input_width);
            if (inputs.rows > 1) row_of(inputs, 1)[0] = NAN;
            predict(nets[index], inputs);
        }
    }
}

CASE(a_model_keeps_its_own_copy, small) {
    model *net = reference_model();
    const trivet_matrix inputs = gaussians(1, 32);
    const float *due = predict(net, inputs);
    model *twin = copy_of(net, sizeof *net);
    OK(try_build(twin));
    memset(row_of(net->net.steps[0].weights, 0), 0xFF, 32 * sizeof(float));
    memset(net->net.steps, 0xFF, net->net.step_count * sizeof(trivet_step));
    float *got = OUTPUT(float, 8);
    OK(trivet_model_forward(twin->handle, inputs.data, got, &why));
    expect_same_floats(got, due, 8);
}
