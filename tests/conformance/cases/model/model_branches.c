/* Branches, masks, and dividing by a norm, in models that a GPU fuses and in ones that it cannot.
 */
#include "tests/conformance/oracle/arithmetic.h"
#include "tests/conformance/support/model.h"

#include <float.h>

static const trivet_activation none = TRIVET_ACTIVATION_NONE;

typedef model *model_maker(size_t input_width);

CASE(branches_in_a_narrow_model, small) { predict(branches_and_norms(9), gaussians(5, 9)); }

CASE(branches_in_a_wide_model, large) {
    model *net = branches_and_norms(333);
    predict(net, gaussians(1, 333));
    predict(net, gaussians(70, 333));
    net = branches_and_norms(333);
    net->allow_blas = true;
    predict(net, gaussians(300, 333));
}

CASE(branches_are_saved_and_take_new_numbers, small) {
    model *net = branches_and_norms(9);
    const trivet_matrix inputs = gaussians(5, 9);
    reload_model(net);
    predict(net, inputs);
    model *next = branches_and_norms(9);
    OK(trivet_model_set_weights(net->handle, built_on_another_runtime(next), &why));
    net->net = next->net;
    predict(net, inputs);
}

CASE(a_shortcut_with_its_own_layer_worked_by_hand, small) {
    model *net = new_model(3);
    trivet_step *step = add_dense(net, 2, none);
    step->weights = MATRIX(3, 1, 2, 3, -1, 0, -1);
    step->bias = MATRIX(2, 1, 2);
    add_step(net, TRIVET_STEP_RECALL, none)->source = 0;
    add_slice(net, 0, 2);
    add_step(net, TRIVET_STEP_ADD, none)->source = 1;
    expect_same_floats(predict(net, MATRIX(3, 2, 3, 6)), (float[]){29, -3}, 2);
}

/* Joins the input with each of the four normalisations of it. */
static model *each_norm(model_maker *make, size_t width, float epsilon, float low) {
    model *net = make(width);
    for (trivet_step_kind kind = TRIVET_STEP_RMS_NORMALISE; kind <= TRIVET_STEP_MAX_NORMALISE;
         kind++) {
        const size_t so_far = net->net.step_count;
        add_step(net, TRIVET_STEP_RECALL, none)->source = 0;
        trivet_step *step = add_step(net, kind, none);
        step->epsilon = epsilon;
        if (kind != TRIVET_STEP_RMS_NORMALISE) step->low = low;
        add_step(net, TRIVET_STEP_CONCATENATE, none)->source = so_far;
    }
    net->net.output_width = 5 * width;
    net->tolerance = 3e-7;
    return net;
}

static void normalise_rows_of_any_size(model_maker *make, size_t width) {
    const float sizes[] = {1, 0, FLT_TRUE_MIN, 1e-40F, 1e-25F, 1e-3F, 1e25F, FLT_MAX / 8, 1, 1, 1};
    const trivet_matrix inputs = gaussians(COUNT(sizes), width);
    for (size_t row = 0; row < inputs.rows; row++)
        for (size_t at = 0; at < width; at++) row_of(inputs, row)[at] *= sizes[row];
    row_of(inputs, 8)[0] = row_of(inputs, 9)[width - 1] = NAN;
    row_of(inputs, 10)[width / 2] = -INFINITY;
    predict(each_norm(make, width, 0, -INFINITY), inputs);
    predict(each_norm(make, width, 1e-3F, 0.01F), inputs);
}

CASE(norms_neither_overflow_nor_vanish_in_a_narrow_model, large) {
    normalise_rows_of_any_size(new_model, 7);
}

CASE(norms_neither_overflow_nor_vanish_in_a_wide_model, large) {
    normalise_rows_of_any_size(new_unfused_model, 1);
    normalise_rows_of_any_size(new_unfused_model, 333);
}

static void mask_logits(model_maker *make, trivet_activation activation, float masked) {
    model *net = make(4);
    trivet_step *step = add_step(net, TRIVET_STEP_MASK, activation);
    step->scale = MATRIX(4, 1, 0, 1, 1);
    step->bias = MATRIX(4, 0, -INFINITY, -INFINITY, 0);
    const trivet_matrix logits =
        MATRIX(4, 1, 9, 9, 1, /* */ 1, NAN, -INFINITY, 1, /* */ 1, INFINITY, FLT_MAX, 1);
    const float *got = predict(net, logits);
    for (const float *row = got; row < got + 4 * logits.rows; row += 4)
        EXPECT(row[1] == masked && row[2] == masked && isfinite(row[0]) && row[0] == row[3]);
}

CASE(a_mask_gives_exact_zeros_in_a_narrow_model, small) {
    mask_logits(new_model, TRIVET_ACTIVATION_SOFTMAX, 0);
}

CASE(a_mask_gives_exact_zeros_in_a_wide_model, large) {
    mask_logits(new_unfused_model, TRIVET_ACTIVATION_SOFTMAX, 0);
    mask_logits(new_unfused_model, TRIVET_ACTIVATION_LOG_SOFTMAX, -INFINITY);
}

/* Compares the two halves of a row. */
static void compare_halves(model_maker *make, trivet_step_kind kind, const float *due) {
    model *net = make(10);
    add_slice(net, 0, 5);
    const size_t first_half = net->net.step_count;
    add_step(net, TRIVET_STEP_RECALL, none)->source = 0;
    add_slice(net, 5, 5);
    add_step(net, kind, none)->source = first_half;
    const trivet_matrix row = MATRIX(10, NAN, 1, -INFINITY, 2, -0.0F, /* */ 1, NAN, 3, INFINITY, 0);
    expect_same_floats(predict(net, row), due, 5);
}

CASE(the_larger_and_the_smaller_keep_nan_from_either_side, large) {
    const float nan = canonical(NAN);
    model_maker *const makers[] = {new_model, new_unfused_model};
    for (size_t at = 0; at < COUNT(makers); at++) {
        compare_halves(makers[at], TRIVET_STEP_MAXIMUM, (float[]){nan, nan, 3, INFINITY, 0});
        compare_halves(makers[at], TRIVET_STEP_MINIMUM, (float[]){nan, nan, -INFINITY, 2, 0});
    }
}
