/* Sums of two terms: residual connections, and expanded activations that end in a sum. */
#include "formats/onnx/patterns/patterns.h"

#include <math.h>

enum { MAX_PARTS = 32 };

/* The branch is divided by the shortcut's scale, so the scale is bounded to avoid overflow. */
#define MAX_SCALE 0x1p20

static bool precedes(const onnx_term *earlier, const onnx_term *later) {
    while (later->depth > earlier->depth) later = later->from;
    return later == earlier;
}

/* An add step can add only an unmodified earlier value. So a shortcut that is a sum is added
 * operand by operand, and s x + y becomes s (x + y / s). NULL if one is not an earlier value of
 * `branch`. */
/* NOLINTNEXTLINE(misc-no-recursion): to MAX_PARTS at most. */
static const onnx_term *add_shortcut(onnx_import *import, const onnx_term *branch,
                                     const onnx_term *shortcut, int *parts) {
    if (!branch || ++*parts > MAX_PARTS) return NULL;
    if (precedes(shortcut, branch)) return trivet_onnx_pair(import, ONNX_SUM, branch, shortcut);
    if (shortcut->kind == ONNX_SUM)
        return add_shortcut(import, add_shortcut(import, branch, shortcut->from, parts),
                            shortcut->other, parts);
    if (shortcut->kind != ONNX_SCALE || shortcut->row.stride) return NULL;
    const double scale = shortcut->row.numbers[0];
    if (fabs(scale) > MAX_SCALE || fabs(scale) < 1 / MAX_SCALE) return NULL;
    branch = trivet_onnx_by_number(import, ONNX_SCALE, branch, 1 / scale);
    return trivet_onnx_by_number(import, ONNX_SCALE,
                                 add_shortcut(import, branch, shortcut->from, parts), scale);
}

const onnx_term *trivet_onnx_add(onnx_import *import, const onnx_term *a, double sign,
                                 const onnx_term *b) {
    const onnx_term *known = trivet_onnx_whole_sum(import, a, sign, b);
    if (!known && sign > 0) known = trivet_onnx_whole_sum(import, b, 1, a);
    if (known) return known;
    if (a->width != b->width) {
        trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED, "its operands have widths %zu and %zu",
                         a->width, b->width);
        return NULL;
    }
    const bool b_is_earlier = precedes(b, a);
    b = trivet_onnx_by_number(import, ONNX_SCALE, b, sign);
    const onnx_term *sum = trivet_onnx_pair(import, ONNX_SUM, b, a);
    if (!sum || precedes(a, b)) return sum;
    known =
        b_is_earlier ? add_shortcut(import, a, b, &(int){0}) : trivet_onnx_by_sides(import, sum);
    if (!known) known = add_shortcut(import, b, a, &(int){0});
    if (!known) known = add_shortcut(import, a, b, &(int){0});
    return known ? known : sum;
}
