/* Recognises softmax and log-softmax, with or without a constant mask on the exponentials. */
#include "formats/onnx/patterns/matching.h"
#include "formats/onnx/patterns/patterns.h"

static const onnx_term *unshifted(const onnx_term *x) {
    return x && x->kind == ONNX_MINUS_LARGEST ? x->from : x;
}

const onnx_term *trivet_onnx_softmax(onnx_import *import, const onnx_term *x,
                                     trivet_activation activation) {
    return trivet_onnx_activate(import, unshifted(x), activation, NAN);
}

/* Returns x if the term is the sum of x over the row; else NULL. */
static const onnx_term *summed(const onnx_import *import, const onnx_term *total) {
    if (!total) return NULL;
    const onnx_line line = onnx_repeated_line_of(total);
    const onnx_term *x = onnx_operand_of(import, line.base, ONNX_MEAN);
    return x && line.offset == 0 && onnx_is_near(import, line.slope, (double)x->width) ? x : NULL;
}

/* Whether `total` is the sum of exp(x) over the row. */
static bool is_sum_of_exp(const onnx_import *import, const onnx_term *total, const onnx_term *x) {
    const onnx_term *powers = summed(import, total);
    return x && onnx_operand_of(import, powers, ONNX_EXP) == x && powers->width == x->width;
}

/* Whether the term multiplies each value by a constant of 0 or more, or replaces it with 0. */
static bool is_weighting(const onnx_term *term) {
    if (term->kind == ONNX_SCALE) return onnx_is_within(term->row, term->width, 0, INFINITY);
    return onnx_is_mask(term) && onnx_is_within(onnx_row_in(term->step.bias), term->width, 0, 0);
}

/* Applies to `logits` the logarithm of a weighting, since w exp(x) = exp(x + log w). */
static const onnx_term *add_logarithm(onnx_import *import, const onnx_term *logits,
                                      const onnx_term *weighting) {
    const bool is_mask = onnx_is_mask(weighting);
    const onnx_row weights = is_mask ? onnx_row_in(weighting->step.scale) : weighting->row;
    double *shifts = trivet_onnx_alloc(import, weighting->width, sizeof *shifts);
    for (size_t at = 0; shifts && at < weighting->width; at++)
        shifts[at] = log(weights.numbers[at * weights.stride]);
    return is_mask ? trivet_onnx_mask(import, logits, weights, (onnx_row){shifts, 1})
                   : trivet_onnx_by_row(import, ONNX_SHIFT, logits, (onnx_row){shifts, 1});
}

/* The softmax that `powers` is proportional to, if it is exp(x) under weightings; else NULL. */
static const onnx_term *weighted(onnx_import *import, const onnx_term *powers) {
    const onnx_term *power = powers;
    while (is_weighting(power)) power = power->from;
    if (power->kind != ONNX_EXP) return NULL;
    const onnx_term *logits = unshifted(power->from);
    for (; powers != power; powers = powers->from) logits = add_logarithm(import, logits, powers);
    return trivet_onnx_softmax(import, logits, TRIVET_ACTIVATION_SOFTMAX);
}

const onnx_term *trivet_onnx_softmax_product(onnx_import *import, const onnx_term *factor,
                                             const onnx_term *by) {
    const onnx_term *total = onnx_operand_of(import, by, ONNX_RECIPROCAL);
    const onnx_term *x = onnx_operand_of(import, factor, ONNX_EXP);
    if (is_sum_of_exp(import, total, x))
        return trivet_onnx_softmax(import, x, TRIVET_ACTIVATION_SOFTMAX);
    return summed(import, total) == factor ? weighted(import, factor) : NULL;
}

const onnx_term *trivet_onnx_softmax_difference(onnx_import *import, const onnx_term *a,
                                                const onnx_term *b) {
    if (onnx_operand_of(import, b, ONNX_LARGEST) == a)
        return trivet_onnx_term(import, ONNX_MINUS_LARGEST, a);
    return is_sum_of_exp(import, onnx_operand_of(import, b, ONNX_LOG), a)
               ? trivet_onnx_softmax(import, a, TRIVET_ACTIVATION_LOG_SOFTMAX)
               : NULL;
}
