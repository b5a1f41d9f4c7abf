/* Operators that reduce a whole row to one number, or reduce a constant along some axes. */
#include "formats/onnx/operators/operator.h"

#include <math.h>

enum { MEAN, SUM, SUM_OF_SQUARES, L1, L2, LARGEST, LOG_SUM_EXP };

static const onnx_term *statistic(onnx_import *import, int variant, const onnx_term *x) {
    const double width = (double)x->width;
    if (variant == L1) x = trivet_onnx_absolute(import, x);
    if (variant == SUM_OF_SQUARES || variant == L2) x = trivet_onnx_multiply(import, x, x);
    if (variant == LOG_SUM_EXP) x = trivet_onnx_term(import, ONNX_EXP, x);
    onnx_term *term = trivet_onnx_term(import, variant == LARGEST ? ONNX_LARGEST : ONNX_MEAN, x);
    if (term) term->width = 1;
    if (variant == MEAN || variant == LARGEST) return term;
    const onnx_term *sum = trivet_onnx_by_number(import, ONNX_SCALE, term, width);
    if (variant == L2) return trivet_onnx_term(import, ONNX_ROOT, sum);
    return variant == LOG_SUM_EXP ? trivet_onnx_term(import, ONNX_LOG, sum) : sum;
}

static onnx_shape reduced(const onnx_shape *old, unsigned marks, bool keeps_axes) {
    onnx_shape shape = {0};
    for (size_t axis = 0; axis < old->rank; axis++) {
        const bool is_marked = marks >> axis & 1;
        if (keeps_axes || !is_marked) shape.dims[shape.rank++] = is_marked ? 1 : old->dims[axis];
    }
    return shape;
}

/* Exporters may leave weights to be normalised in the graph, as in a cosine classifier. */
static bool sum_constant(const onnx_call *call, unsigned marks, const onnx_shape *shape) {
    const onnx_value *x = call->inputs[0];
    const int64_t count = trivet_onnx_span(&x->shape, 0);
    const bool squares = call->variant == SUM_OF_SQUARES || call->variant == L2;
    double *sums = trivet_onnx_constant(call->import, shape, false, call->outputs);
    if (!sums) return false;
    for (int64_t at = 0; at < count; at++) {
        int64_t place = 0;
        int64_t stride = 1;
        int64_t rest = at;
        for (size_t axis = x->shape.rank; axis--; rest /= x->shape.dims[axis]) {
            if (marks >> axis & 1) continue;
            place += rest % x->shape.dims[axis] * stride;
            stride *= x->shape.dims[axis];
        }
        const double number = x->numbers[at];
        if (trivet_onnx_depends_on_batch(number))
            return UNSUPPORTED(call->import, ONNX_DEPENDS_ON_BATCH);
        sums[place] += squares ? number * number : call->variant == L1 ? fabs(number) : number;
    }
    for (int64_t at = trivet_onnx_span(shape, 0); call->variant == L2 && at--;)
        sums[at] = sqrt(sums[at]);
    return true;
}

static bool reduce_marked(const onnx_call *call, unsigned marks) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    const onnx_shape shape =
        reduced(&x->shape, marks, trivet_onnx_integer(import, "keepdims", 1) != 0);
    if (!x->term && call->variant >= SUM && call->variant <= L2)
        return sum_constant(call, marks, &shape);
    const onnx_term *rows = trivet_onnx_rows(call);
    if (!rows) return false;
    size_t first = 0;
    while (first < x->shape.rank && !(marks >> first & 1 && x->shape.dims[first] > 1)) first++;
    const onnx_shape kept = reduced(&x->shape, marks, true);
    if (!trivet_onnx_spans_row(import, x, first)) return false;
    if (trivet_onnx_span(&kept, first) != 1)
        return UNSUPPORTED(import, "it works along an axis that is not the whole of a row");
    *call->outputs = (onnx_value){.shape = shape, .term = statistic(import, call->variant, rows)};
    return call->outputs->term != NULL;
}

static bool mark_reduced(const onnx_call *call, unsigned *out_marks) {
    const onnx_list axes = trivet_onnx_list(call, 1, "axes");
    if (axes.count)
        return trivet_onnx_mark_axes(call->import, axes, call->inputs[0]->shape.rank, out_marks);
    *out_marks = ~0U;
    return !trivet_onnx_integer(call->import, "noop_with_empty_axes", 0) ||
           UNSUPPORTED(call->import, "it names no axis");
}

static bool reduce(const onnx_call *call) {
    unsigned marks = 0;
    return mark_reduced(call, &marks) && reduce_marked(call, marks);
}

/* Reduces every axis but the batch and the channels. */
static bool pool(const onnx_call *call) { return reduce_marked(call, ~3U); }

/* Exporters use ReduceProd to count a shape's elements. */
static bool multiply_sizes(const onnx_call *call) {
    const onnx_value sizes = trivet_onnx_setting(call, 0, NULL);
    unsigned marks = 0;
    if (!sizes.numbers || !mark_reduced(call, &marks)) return false;
    if (sizes.shape.rank != 1 || !sizes.is_integer)
        return UNSUPPORTED(call->import, "it is read only for a list of sizes");
    onnx_shape listed = {0};
    const onnx_list items = trivet_onnx_list(call, 0, NULL);
    for (size_t at = 0; at < items.count; at++)
        if (!trivet_onnx_extend(call->import, &listed, items.items[at])) return false;
    const onnx_shape shape =
        reduced(&sizes.shape, marks, trivet_onnx_integer(call->import, "keepdims", 1) != 0);
    double *product = trivet_onnx_constant(call->import, &shape, true, call->outputs);
    if (product) *product = (double)trivet_onnx_span(&listed, 0);
    return product != NULL;
}

#define ATTRIBUTES "axes keepdims noop_with_empty_axes "

const onnx_operator trivet_onnx_reductions[] = {
    {"ReduceMean", reduce, MEAN, 1, 2, ATTRIBUTES},
    {"ReduceSum", reduce, SUM, 1, 2, ATTRIBUTES},
    {"ReduceSumSquare", reduce, SUM_OF_SQUARES, 1, 2, ATTRIBUTES},
    {"ReduceL1", reduce, L1, 1, 2, ATTRIBUTES},
    {"ReduceL2", reduce, L2, 1, 2, ATTRIBUTES},
    {"ReduceMax", reduce, LARGEST, 1, 2, ATTRIBUTES},
    {"ReduceLogSumExp", reduce, LOG_SUM_EXP, 1, 2, ATTRIBUTES},
    {"GlobalAveragePool", pool, MEAN, 1, 1, ""},
    {"ReduceProd", multiply_sizes, 0, 1, 2, ATTRIBUTES},
    {0},
};
