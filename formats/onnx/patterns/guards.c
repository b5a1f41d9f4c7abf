/* Recognises functions that an exporter has guarded against overflow or rounding: PyTorch's
 * softplus with its threshold, and the exp(x) - 1 in JAX's ELU and SELU. */
#include "formats/onnx/patterns/matching.h"
#include "formats/onnx/patterns/patterns.h"

#include <float.h>

/* From here on, softplus(x) rounds to x. */
#define HARMLESS_THRESHOLD 20

/* Where(z > threshold, z / beta, softplus(z) / beta), with the test either way round. The
 * softplus may take z capped at the threshold or above, which keeps its exp(z) finite. */
static const onnx_term *thresholded(onnx_import *import, const onnx_term *truth,
                                    const onnx_term *linear, const onnx_term *curved, int sign) {
    const onnx_line outer = trivet_onnx_line_of(curved);
    if ((truth->kind != ONNX_POSITIVE && truth->kind != ONNX_AT_LEAST_ZERO) ||
        !onnx_is_activation(outer.base, TRIVET_ACTIVATION_SOFTPLUS) ||
        !isnan(outer.base->step.alpha) || outer.offset != 0)
        return NULL;
    const onnx_line test = trivet_onnx_line_of(truth->from);
    const onnx_term *argument = outer.base->from;
    float cap = INFINITY;
    if (argument != test.base && onnx_is_clip(argument) && argument->step.low <= -FLT_MAX) {
        cap = argument->step.high;
        argument = argument->from;
    }
    const onnx_line z = trivet_onnx_line_of(argument);
    const onnx_line x = trivet_onnx_line_of(linear);
    if (test.base != z.base || x.base != z.base || sign * test.slope * z.slope <= 0 ||
        !onnx_is_near(import, outer.slope * z.slope, x.slope) ||
        !onnx_is_near(import, outer.slope * z.offset, x.offset))
        return NULL;
    float threshold = (float)(z.offset - test.offset * z.slope / test.slope);
    if (cap < threshold) return NULL;
    if (threshold >= HARMLESS_THRESHOLD && argument == outer.base->from) return curved;
    if (threshold >= HARMLESS_THRESHOLD)
        threshold = NAN;
    else if ((truth->kind == ONNX_AT_LEAST_ZERO) == (sign > 0))
        threshold = nextafterf(threshold, -INFINITY);
    const onnx_term *term =
        trivet_onnx_activate(import, argument, TRIVET_ACTIVATION_SOFTPLUS, threshold);
    return trivet_onnx_by_number(import, ONNX_SCALE, term, outer.slope);
}

/* Returns exp(x) if the term is exp(x) - 1; else NULL. */
static const onnx_term *power_in(const onnx_term *term) {
    const onnx_line line = trivet_onnx_line_of(term);
    return line.base->kind == ONNX_EXP && line.slope == 1 && line.offset == -1 ? line.base : NULL;
}

const onnx_term *trivet_onnx_corrected_expm1(onnx_import *import, const onnx_term *factor,
                                             const onnx_term *by) {
    const onnx_term *power = power_in(factor);
    if (!power || by->kind != ONNX_PRODUCT || by->from != power->from) return NULL;
    const onnx_term *logarithm = onnx_operand_of(import, by->other, ONNX_RECIPROCAL);
    return onnx_operand_of(import, logarithm, ONNX_LOG) == power ? factor : NULL;
}

const onnx_term *trivet_onnx_guarded(onnx_import *import, const onnx_term *truth,
                                     const onnx_term *a, const onnx_term *b) {
    if (a == b) return a;
    const onnx_term *power = power_in(b);
    /* Where(exp(x) == 1, x, exp(x) - 1) */
    if (power && a == power->from && truth->kind == ONNX_EQUAL && truth->from == power &&
        truth->row.numbers[0] == 1)
        return b;
    const onnx_term *known = thresholded(import, truth, a, b, 1);
    return known ? known : thresholded(import, truth, b, a, -1);
}
