/* Recognises layer normalisation, which depends on the mean and variance of a whole row. */
#include "formats/onnx/patterns/patterns.h"

#include "formats/onnx/patterns/matching.h"

#include <math.h>

/* Returns x if the term is the square of kind(x), or of x itself for ONNX_INPUT; else NULL. */
static const onnx_term *squared(const onnx_import *import, const onnx_term *term,
                                onnx_term_kind kind) {
    const onnx_term *a = onnx_operand_of(import, term, ONNX_PRODUCT);
    if (!a) return NULL;
    const onnx_term *b = onnx_unscaled(import, term)->other;
    if (kind == ONNX_INPUT) return a == b ? a : NULL;
    return onnx_operand_of(import, a, kind) == onnx_operand_of(import, b, kind)
               ? onnx_operand_of(import, a, kind)
               : NULL;
}

/* Returns x if the term is the variance of x; else NULL. */
static const onnx_term *variance_operand(const onnx_import *import, const onnx_term *term) {
    const onnx_term *x = onnx_operand_of(import, term, ONNX_VARIANCE);
    if (!x) return squared(import, onnx_operand_of(import, term, ONNX_MEAN), ONNX_CENTRED);
    return x->kind == ONNX_CENTRED ? x->from : x;
}

bool trivet_onnx_is_variance(const onnx_import *import, const onnx_term *term) {
    return variance_operand(import, term) != NULL;
}

/* (x - mean(x)) / sqrt(slope * variance(x) + epsilon) */
const onnx_term *trivet_onnx_whole_product(onnx_import *import, const onnx_term *factor,
                                           const onnx_term *by) {
    const onnx_term *x = onnx_operand_of(import, factor, ONNX_CENTRED);
    const onnx_term *under_root =
        onnx_operand_of(import, onnx_operand_of(import, by, ONNX_RECIPROCAL), ONNX_ROOT);
    if (!x || !under_root || x->width == 1) return NULL;
    onnx_line variance = onnx_repeated_line_of(under_root);
    if (variance.slope <= 0 || variance_operand(import, variance.base) != x) return NULL;
    if (onnx_is_near(import, variance.slope, 1)) variance.slope = 1;
    onnx_term *step = trivet_onnx_step(import, TRIVET_STEP_NORMALISE, x);
    if (step) step->step.epsilon = (float)(variance.offset / variance.slope);
    return trivet_onnx_by_number(import, ONNX_SCALE, step, 1 / sqrt(variance.slope));
}

/* Matches x g + (shift - mean(x) g), which is how TensorFlow writes a normalisation. */
static const onnx_term *distributed(onnx_import *import, const onnx_term *a, double sign,
                                    const onnx_term *b) {
    const bool is_shifted = sign > 0 && b->kind == ONNX_SHIFT;
    const onnx_line line = onnx_repeated_line_of(is_shifted ? b->from : b);
    const onnx_term *part = line.base;
    if (a->kind != ONNX_PRODUCT || part->kind != ONNX_PRODUCT || sign * line.slope != -1 ||
        line.offset != 0)
        return NULL;
    const onnx_term *left[] = {a->from, a->other};
    const onnx_term *right[] = {part->from, part->other};
    for (int order = 0; order < 4; order++) {
        const onnx_term *x = left[order / 2];
        const onnx_term *gain = left[1 - order / 2];
        if (gain != right[order % 2] ||
            onnx_operand_of(import, right[1 - order % 2], ONNX_MEAN) != x)
            continue;
        const onnx_term *centred = trivet_onnx_term(import, ONNX_CENTRED, x);
        const onnx_term *term = trivet_onnx_multiply(import, centred, gain);
        if (!is_shifted) return term;
        return term && term->width == b->width
                   ? trivet_onnx_by_row(import, ONNX_SHIFT, term, b->row)
                   : NULL;
    }
    return NULL;
}

const onnx_term *trivet_onnx_whole_sum(onnx_import *import, const onnx_term *a, double sign,
                                       const onnx_term *b) {
    if (sign > 0) return distributed(import, a, sign, b);
    if (onnx_operand_of(import, b, ONNX_MEAN) == a)
        return trivet_onnx_term(import, ONNX_CENTRED, a);
    const onnx_term *x = squared(import, b, ONNX_MEAN);
    if (!x || x != squared(import, onnx_operand_of(import, a, ONNX_MEAN), ONNX_INPUT))
        return distributed(import, a, sign, b);
    onnx_term *variance = trivet_onnx_term(import, ONNX_VARIANCE, x);
    if (variance) variance->width = 1;
    return variance;
}
