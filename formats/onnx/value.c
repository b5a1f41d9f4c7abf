#include "formats/onnx/value.h"

#include "formats/onnx/term.h"

#include <inttypes.h>
#include <math.h>

#define MAX_ELEMENTS (INT64_C(1) << 52) /* a double counts these exactly */

int64_t trivet_onnx_span(const onnx_shape *shape, size_t axis) {
    int64_t span = 1;
    for (; axis < shape->rank; axis++) span *= shape->dims[axis];
    return span;
}

bool trivet_onnx_extend(onnx_import *import, onnx_shape *shape, int64_t size) {
    if (shape->rank == ONNX_MAX_RANK)
        return UNSUPPORTED(import, "a tensor has more than %d axes", ONNX_MAX_RANK);
    int64_t room = MAX_ELEMENTS;
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis]) room /= shape->dims[axis];
    if (size > room && size % ONNX_ANY_BATCH == 0) return UNSUPPORTED(import, ONNX_MIXES_ROWS);
    if (size < 0 && size % ONNX_ANY_BATCH == 0) return UNSUPPORTED(import, ONNX_DEPENDS_ON_BATCH);
    if (size < 0 || size > room)
        return MALFORMED(import, "a tensor cannot have an axis of %" PRId64, size);
    shape->dims[shape->rank++] = size;
    return true;
}

bool trivet_onnx_axis(onnx_import *import, int64_t given, size_t rank, size_t *out_axis) {
    if (given < -(int64_t)rank || given >= (int64_t)rank)
        return MALFORMED(import, "a tensor of %zu axes has no axis %" PRId64, rank, given);
    *out_axis = (size_t)(given < 0 ? given + (int64_t)rank : given);
    return true;
}

bool trivet_onnx_spans_row(onnx_import *import, const onnx_value *rows, size_t axis) {
    const size_t span = (size_t)trivet_onnx_span(&rows->shape, axis);
    if (span > rows->term->width)
        return UNSUPPORTED(import, "it works across the rows of a batch, not within each");
    if (span < rows->term->width)
        return UNSUPPORTED(import, "it works on %zu of a row's %zu values at a time, not on all",
                           span, rows->term->width);
    return true;
}

static int64_t size_from_end(const onnx_shape *shape, size_t back) {
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

bool trivet_onnx_broadcast(onnx_import *import, const onnx_shape *a, const onnx_shape *b,
                           onnx_shape *out_shape) {
    onnx_shape both = {0};
    for (size_t back = a->rank > b->rank ? a->rank : b->rank; back; back--) {
        const int64_t left = size_from_end(a, back);
        const int64_t right = size_from_end(b, back);
        if (left != right && left != 1 && right != 1)
            return MALFORMED(import, "the shapes of its operands do not fit together");
        if (!trivet_onnx_extend(import, &both, left == 1 ? right : left)) return false;
    }
    *out_shape = both;
    return true;
}

bool trivet_onnx_depends_on_batch(double number) {
    return fabs(number) >= ONNX_ANY_BATCH && fmod(number, ONNX_ANY_BATCH) == 0;
}

bool trivet_onnx_is_uniform(const onnx_value *value, double *out_number) {
    const bool is_filled = value->term && value->term->kind == ONNX_FILLED;
    const double *numbers = is_filled ? value->term->row.numbers : value->numbers;
    const int64_t count = is_filled ? !value->term->row.stride : trivet_onnx_span(&value->shape, 0);
    if (!numbers || !count || trivet_onnx_depends_on_batch(numbers[0])) return false;
    for (int64_t at = 1; at < count; at++)
        if (numbers[at] != numbers[0]) return false;
    *out_number = numbers[0];
    return true;
}

bool trivet_onnx_keeps_rows(const onnx_value *operand, const onnx_shape *result) {
    if (trivet_onnx_span(&operand->shape, 0) == trivet_onnx_span(result, 0)) return true;
    const size_t added = result->rank - operand->shape.rank;
    size_t axis = 0;
    while (axis < result->rank &&
           result->dims[axis] == (axis < added ? 1 : operand->shape.dims[axis - added]))
        axis++;
    return operand->term->width == 1 &&
           trivet_onnx_span(&operand->shape, axis < added ? 0 : axis - added) == 1;
}

const onnx_term *trivet_onnx_widen(onnx_import *import, const onnx_value *rows,
                                   const onnx_shape *shape) {
    const int64_t times = trivet_onnx_span(shape, 0) / trivet_onnx_span(&rows->shape, 0);
    if (times == 1) return rows->term;
    if (!times || times > TRIVET_MAX_WIDTH || !trivet_onnx_keeps_rows(rows, shape)) {
        trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED, ONNX_MIXES_ROWS);
        return NULL;
    }
    onnx_term *term = trivet_onnx_term(import, ONNX_REPEATED, rows->term);
    if (term) term->width = (size_t)times;
    return term;
}

double *trivet_onnx_constant(onnx_import *import, const onnx_shape *shape, bool is_integer,
                             onnx_value *out_value) {
    double *numbers =
        trivet_onnx_alloc(import, (size_t)trivet_onnx_span(shape, 0), sizeof *numbers);
    *out_value = (onnx_value){.shape = *shape, .numbers = numbers, .is_integer = is_integer};
    return numbers;
}

const double *trivet_onnx_rearrange(onnx_import *import, const double *numbers,
                                    const onnx_shape *shape, const int64_t *strides) {
    const int64_t count = trivet_onnx_span(shape, 0);
    double *copy = trivet_onnx_alloc(import, (size_t)count, sizeof *copy);
    for (int64_t at = 0; copy && at < count; at++) {
        int64_t from = 0;
        int64_t rest = at;
        for (size_t axis = shape->rank; axis--; rest /= shape->dims[axis])
            from += rest % shape->dims[axis] * strides[axis];
        copy[at] = numbers[from];
    }
    return copy;
}

const double *trivet_onnx_spread(onnx_import *import, const onnx_value *constant,
                                 const onnx_shape *shape) {
    if (trivet_onnx_span(&constant->shape, 0) == trivet_onnx_span(shape, 0))
        return constant->numbers;
    int64_t strides[ONNX_MAX_RANK] = {0};
    int64_t stride = 1;
    for (size_t back = 1; back <= shape->rank; back++) {
        const int64_t size = size_from_end(&constant->shape, back);
        strides[shape->rank - back] = size == 1 ? 0 : stride;
        stride *= size;
    }
    return trivet_onnx_rearrange(import, constant->numbers, shape, strides);
}
