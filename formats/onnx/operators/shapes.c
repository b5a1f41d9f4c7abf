/* Operators that leave a row's values as they are, and those that make constants. */
#include "formats/onnx/operators/operator.h"

#include <inttypes.h>
#include <math.h>

static bool identity(const onnx_call *call) {
    *call->outputs = *call->inputs[0];
    return true;
}

static bool reshape_to(const onnx_call *call, const onnx_shape *shape) {
    if (trivet_onnx_span(shape, 0) != trivet_onnx_span(&call->inputs[0]->shape, 0))
        return UNSUPPORTED(call->import, "the new shape does not hold a batch of %s",
                           call->import->batch % ONNX_ANY_BATCH == 0 ? "any size"
                                                                     : "the input's size");
    identity(call);
    call->outputs->shape = *shape;
    return true;
}

static bool dropout(const onnx_call *call) {
    const onnx_value training = trivet_onnx_setting(call, 2, NULL);
    const bool trains =
        training.numbers && trivet_onnx_span(&training.shape, 0) && *training.numbers != 0;
    return trivet_onnx_check_inference(call->import, trains) && identity(call);
}

/* Every float stays as it is, since all the arithmetic is float32. */
static bool convert(const onnx_call *call, bool to_integer) {
    const onnx_value *x = call->inputs[0];
    if (!to_integer || x->is_integer) {
        identity(call);
        call->outputs->is_integer = to_integer;
        return true;
    }
    if (x->term) return UNSUPPORTED(call->import, "it turns a row's values into integers");
    double *numbers = trivet_onnx_constant(call->import, &x->shape, true, call->outputs);
    for (int64_t at = trivet_onnx_span(&x->shape, 0); numbers && at--;)
        numbers[at] = trunc(x->numbers[at]);
    return numbers != NULL;
}

/* Makes the output a batch of this shape, whose rows are all `row`. */
static bool fill_rows(const onnx_call *call, const onnx_shape *shape, onnx_row row) {
    const size_t width = (size_t)(trivet_onnx_span(shape, 0) / call->import->batch);
    onnx_term *term = trivet_onnx_leaf(call->import, ONNX_FILLED, width);
    if (term) term->row = row;
    *call->outputs = (onnx_value){.shape = *shape, .term = term};
    return term != NULL;
}

/* For a mask: a constant, which may have been expanded to the batch. */
static bool to_truths(const onnx_call *call) {
    const onnx_value *x = call->inputs[0];
    if (x->term && x->term->kind != ONNX_FILLED)
        return UNSUPPORTED(call->import, "it turns a row's values into booleans");
    const double *given = x->term ? x->term->row.numbers : x->numbers;
    size_t count = (size_t)trivet_onnx_span(&x->shape, 0);
    if (x->term) count = x->term->row.stride ? x->term->width : 1;
    double *truths = trivet_onnx_alloc(call->import, count, sizeof *truths);
    if (!truths) return false;
    for (size_t at = 0; at < count; at++) truths[at] = given[at] != 0;
    *call->outputs = (onnx_value){.shape = x->shape, .numbers = truths, .is_integer = true};
    return !x->term || fill_rows(call, &x->shape, (onnx_row){truths, count > 1});
}

static bool cast(const onnx_call *call) {
    const int64_t type = trivet_onnx_integer(call->import, "to", 0);
    if (onnx_is_half(type) && !call->import->has_halves)
        return UNSUPPORTED(call->import, "it rounds to 16 bits, in a model with no such weights");
    if (type == ONNX_BOOL) return to_truths(call);
    if (onnx_is_float(type) || type == ONNX_INT32 || type == ONNX_INT64)
        return convert(call, !onnx_is_float(type));
    return UNSUPPORTED(call->import, "it converts to element type %" PRId64, type);
}

static bool cast_like(const onnx_call *call) {
    if (call->inputs[1]->is_integer) return UNSUPPORTED(call->import, "it converts to integers");
    return convert(call, false);
}

static bool flatten(const onnx_call *call) {
    const onnx_shape *old = &call->inputs[0]->shape;
    const int64_t given = trivet_onnx_integer(call->import, "axis", 1);
    size_t axis = old->rank;
    if (given != (int64_t)old->rank && !trivet_onnx_axis(call->import, given, old->rank, &axis))
        return false;
    onnx_shape before = *old;
    before.rank = axis;
    return reshape_to(
        call, &(onnx_shape){2, {trivet_onnx_span(&before, 0), trivet_onnx_span(old, axis)}});
}

static bool reshape(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_shape *old = &call->inputs[0]->shape;
    const onnx_list sizes = trivet_onnx_list(call, 1, NULL);
    const bool zero_copies = !trivet_onnx_integer(import, "allowzero", 0);
    onnx_shape shape = {0};
    int64_t *inferred = NULL;
    for (size_t axis = 0; axis < sizes.count; axis++) {
        int64_t size = sizes.items[axis];
        if (size == 0 && zero_copies && axis < old->rank) size = old->dims[axis];
        const bool infers = size == -1 && !inferred;
        if (!trivet_onnx_extend(import, &shape, infers ? 1 : size)) return false;
        if (infers) inferred = &shape.dims[axis];
    }
    const int64_t known = trivet_onnx_span(&shape, 0);
    if (inferred && known) *inferred = trivet_onnx_span(old, 0) / known;
    return reshape_to(call, &shape);
}

static bool squeeze(const onnx_call *call) {
    const onnx_shape *old = &call->inputs[0]->shape;
    const onnx_list axes = trivet_onnx_list(call, 1, "axes");
    unsigned marks = 0;
    if (!trivet_onnx_mark_axes(call->import, axes, old->rank, &marks)) return false;
    onnx_shape shape = {0};
    for (size_t axis = 0; axis < old->rank; axis++)
        if (axes.count ? !(marks >> axis & 1) : old->dims[axis] != 1)
            shape.dims[shape.rank++] = old->dims[axis];
    return reshape_to(call, &shape);
}

static bool unsqueeze(const onnx_call *call) {
    const onnx_shape *old = &call->inputs[0]->shape;
    const onnx_list axes = trivet_onnx_list(call, 1, "axes");
    onnx_shape shape = {.rank = old->rank + axes.count};
    unsigned marks = 0;
    if (!trivet_onnx_mark_axes(call->import, axes, shape.rank, &marks)) return false;
    for (size_t axis = 0, next = 0; axis < shape.rank; axis++)
        shape.dims[axis] = marks >> axis & 1 ? 1 : old->dims[next++];
    return reshape_to(call, &shape);
}

/* A transposition that keeps each row to itself, as from channels last to channels first. */
static const onnx_term *permuted(onnx_import *import, const onnx_term *x, onnx_shape shape,
                                 const int64_t *strides) {
    if (trivet_onnx_span(&shape, 1) != (int64_t)x->width ||
        (shape.dims[0] > 1 && strides[0] != (int64_t)x->width)) {
        trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED, ONNX_REORDERS);
        return NULL;
    }
    double *places = trivet_onnx_alloc(import, x->width, sizeof *places);
    onnx_term *term = trivet_onnx_term(import, ONNX_PERMUTED, x);
    if (!places || !term) return NULL;
    for (size_t at = 0; at < x->width; at++) places[at] = (double)at;
    shape.dims[0] = 1;
    term->row = (onnx_row){trivet_onnx_rearrange(import, places, &shape, strides), 1};
    return term->row.numbers ? term : NULL;
}

static bool transpose(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    const onnx_list order = trivet_onnx_list(call, 1, "perm");
    onnx_shape shape = {.rank = x->shape.rank};
    unsigned marks = 0;
    if (!trivet_onnx_mark_axes(import, order, shape.rank, &marks)) return false;
    if (order.is_given && order.count != shape.rank)
        return MALFORMED(import, "it does not order every axis");
    int64_t strides[ONNX_MAX_RANK] = {0};
    for (size_t axis = 0; axis < shape.rank; axis++) {
        size_t from = shape.rank - 1 - axis;
        if (order.is_given) (void)trivet_onnx_axis(import, order.items[axis], shape.rank, &from);
        shape.dims[axis] = x->shape.dims[from];
        strides[axis] = trivet_onnx_span(&x->shape, from + 1);
    }
    bool moves = false;
    for (size_t axis = 0; axis < shape.rank; axis++)
        moves |= shape.dims[axis] > 1 && strides[axis] != trivet_onnx_span(&shape, axis + 1);
    if (moves && x->term) {
        const bool by_column = shape.rank == 2 && shape.dims[1] == import->batch;
        *call->outputs =
            (onnx_value){.shape = shape,
                         .term = by_column ? trivet_onnx_term(import, ONNX_COLUMNS, x->term)
                                           : permuted(import, x->term, shape, strides)};
        return call->outputs->term != NULL;
    }
    if (!reshape_to(call, &shape)) return false;
    if (moves) call->outputs->numbers = trivet_onnx_rearrange(import, x->numbers, &shape, strides);
    return import->status == TRIVET_OK;
}

static bool fill_batch(const onnx_call *call, const onnx_value *x, const onnx_shape *shape) {
    onnx_import *import = call->import;
    const int64_t width = trivet_onnx_span(shape, 0) / import->batch;
    double number = 0;
    const bool is_uniform = trivet_onnx_is_uniform(x, &number);
    const bool is_row = trivet_onnx_span(&x->shape, 0) == width && x->shape.rank &&
                        x->shape.dims[x->shape.rank - 1] == width;
    if (!(is_uniform || is_row) || width > TRIVET_MAX_WIDTH ||
        trivet_onnx_span(shape, 0) % import->batch)
        return UNSUPPORTED(import, "it is read only where it repeats one number or one row");
    return fill_rows(call, shape, (onnx_row){x->numbers, !is_uniform});
}

/* Broadcasts `x` to the shape that input number `input` lists. */
static bool repeat(const onnx_call *call, const onnx_value *x, size_t input) {
    onnx_import *import = call->import;
    const onnx_list sizes = trivet_onnx_list(call, input, NULL);
    onnx_shape shape = {0};
    for (size_t axis = 0; axis < sizes.count; axis++)
        if (!trivet_onnx_extend(import, &shape, sizes.items[axis])) return false;
    if (!trivet_onnx_broadcast(import, &x->shape, &shape, &shape)) return false;
    if (!x->term && trivet_onnx_depends_on_batch((double)trivet_onnx_span(&shape, 0)))
        return fill_batch(call, x, &shape);
    *call->outputs = (onnx_value){.shape = shape, .is_integer = x->is_integer};
    if (x->term)
        call->outputs->term = trivet_onnx_widen(import, x, &shape);
    else
        call->outputs->numbers = trivet_onnx_spread(import, x, &shape);
    return import->status == TRIVET_OK;
}

static bool expand(const onnx_call *call) { return repeat(call, call->inputs[0], 1); }

static bool constant_of_shape(const onnx_call *call) {
    static const double zero = 0;
    onnx_value value = trivet_onnx_attribute(call->import, "value");
    if (trivet_onnx_span(&value.shape, 0) != 1)
        return MALFORMED(call->import, "it does not have one value");
    if (!value.numbers) value.numbers = &zero;
    value.shape.rank = 0;
    return repeat(call, &value, 0);
}

static int64_t bound_of(int64_t given, int64_t rank) {
    if (given < 0) return given < -rank ? 0 : given + rank;
    return given < rank ? given : rank;
}

static bool shape_of(const onnx_call *call) {
    const onnx_shape *shape = &call->inputs[0]->shape;
    const int64_t rank = (int64_t)shape->rank;
    const int64_t start = bound_of(trivet_onnx_integer(call->import, "start", 0), rank);
    const int64_t end = bound_of(trivet_onnx_integer(call->import, "end", rank), rank);
    const onnx_shape vector = {1, {end > start ? end - start : 0}};
    double *sizes = trivet_onnx_constant(call->import, &vector, true, call->outputs);
    for (int64_t axis = start; sizes && axis < end; axis++)
        sizes[axis - start] = (double)shape->dims[axis];
    return sizes != NULL;
}

static bool constant(const onnx_call *call) {
    const onnx_node *node = call->import->node;
    if (node->n_attributes == 1)
        *call->outputs = trivet_onnx_attribute(call->import, node->attributes[0]->name);
    return call->outputs->numbers || MALFORMED(call->import, "it does not have one value");
}

const onnx_operator trivet_onnx_shapes[] = {
    {"Identity", identity, 0, 1, 1, ""},
    {"ai.onnx.ml.ZipMap", identity, 0, 1, 1, "classlabels_int64s classlabels_strings "},
    {"Dropout", dropout, 0, 1, 3, "is_test ratio seed "},
    {"Cast", cast, 0, 1, 1, "to saturate round_mode "},
    {"CastLike", cast_like, 0, 2, 2, "saturate round_mode "},
    {"Flatten", flatten, 0, 1, 1, "axis "},
    {"Reshape", reshape, 0, 2, 2, "allowzero "},
    {"Squeeze", squeeze, 0, 1, 2, "axes "},
    {"Unsqueeze", unsqueeze, 0, 1, 2, "axes "},
    {"Transpose", transpose, 0, 1, 1, "perm "},
    {"Expand", expand, 0, 2, 2, ""},
    {"ConstantOfShape", constant_of_shape, 0, 1, 1, "value "},
    {"Shape", shape_of, 0, 1, 1, "start end "},
    {"Constant", constant, 0, 0, 0, "value value_float value_floats value_int value_ints "},
    {0},
};
