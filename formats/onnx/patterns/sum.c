/* Sums of two terms: branches that meet, and expanded activations that end in a sum. */
#include "formats/onnx/patterns/patterns.h"

static bool precedes(const onnx_term *earlier, const onnx_term *later) {
    while (later->depth > earlier->depth) later = later->from;
    return later == earlier;
}

const onnx_term *trivet_onnx_add(onnx_import *import, const onnx_term *a, double sign,
                                 const onnx_term *b) {
    const onnx_term *known = trivet_onnx_whole_sum(import, a, sign, b);
    if (!known && sign > 0) known = trivet_onnx_whole_sum(import, b, 1, a);
    if (!known && sign < 0) known = trivet_onnx_softmax_difference(import, a, b);
    if (known) return known;
    const bool is_residual = precedes(a, b) || precedes(b, a);
    const onnx_term *sum =
        trivet_onnx_pair(import, ONNX_SUM, trivet_onnx_by_number(import, ONNX_SCALE, b, sign), a);
    known = is_residual ? NULL : trivet_onnx_by_sides(import, sum);
    return known ? known : sum;
}
