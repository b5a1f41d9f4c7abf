/* Operators that take parts of a tensor, or put parts together. */
#include "formats/onnx/operators/operator.h"

#include <inttypes.h>

/* Indexes along an axis: `listed` if that is not NULL, or else `count` of them, `step` apart. */
typedef struct places {
    int64_t count, first, step;
    const int64_t *listed;
} places;

static int64_t place_at(const places *chosen, int64_t index, int64_t size) {
    if (!chosen->listed) return chosen->first + index * chosen->step;
    return chosen->listed[index] + (chosen->listed[index] < 0 ? size : 0);
}

/* The shape with `part` in place of one axis. */
static bool replace_axis(onnx_import *import, const onnx_shape *old, size_t axis,
                         const onnx_shape *part, onnx_shape *out_shape) {
    onnx_shape shape = {0};
    for (size_t at = 0; at < old->rank; at++)
        for (size_t inner = 0; inner < (at == axis ? part->rank : 1); inner++)
            if (!trivet_onnx_extend(import, &shape, at == axis ? part->dims[inner] : old->dims[at]))
                return false;
    *out_shape = shape;
    return true;
}

static bool pick_from_rows(onnx_import *import, onnx_value x, size_t axis, const places *chosen,
                           onnx_value *picked) {
    if (!trivet_onnx_spans_row(import, &x, axis)) return false;
    const int64_t size = x.shape.dims[axis];
    bool is_run = chosen->count > 0;
    for (int64_t at = 1; at < chosen->count; at++)
        is_run &= place_at(chosen, at, size) == place_at(chosen, 0, size) + at;
    if (!is_run) return UNSUPPORTED(import, "it does not take one stretch of a row, in order");
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_SLICE, x.term);
    if (!term) return false;
    const int64_t inner = trivet_onnx_span(&x.shape, axis + 1);
    term->step.first = (size_t)(place_at(chosen, 0, size) * inner);
    term->step.count = term->width = (size_t)(chosen->count * inner);
    picked->term = term;
    return true;
}

/* Selects indexes along an axis. `part` is their shape. `out_value` may be `x`. */
static bool pick(onnx_import *import, const onnx_value *x, size_t axis, places chosen,
                 const onnx_shape *part, onnx_value *out_value) {
    const onnx_value old = *x;
    const int64_t size = old.shape.dims[axis];
    *out_value = old;
    if (!replace_axis(import, &old.shape, axis, part, &out_value->shape)) return false;
    /* Selecting the whole axis changes nothing. Exporters often do so for a batch of 1. */
    if (chosen.count == size && (size == 1 || (!chosen.listed && chosen.step == 1))) return true;
    if (old.term) return pick_from_rows(import, old, axis, &chosen, out_value);
    const onnx_shape shape = out_value->shape;
    double *numbers = trivet_onnx_constant(import, &shape, old.is_integer, out_value);
    const int64_t inner = trivet_onnx_span(&old.shape, axis + 1);
    for (int64_t at = trivet_onnx_span(&shape, 0); numbers && at--;) {
        const int64_t line = at / inner;
        const int64_t place = place_at(&chosen, line % chosen.count, size);
        numbers[at] = old.numbers[(line / chosen.count * size + place) * inner + at % inner];
    }
    return numbers != NULL;
}

static bool pick_run(onnx_import *import, const onnx_value *x, size_t axis, places run,
                     onnx_value *out_value) {
    return pick(import, x, axis, run, &(onnx_shape){1, {run.count}}, out_value);
}

static int64_t clamp(int64_t place, int64_t size, int64_t low, int64_t high) {
    if (place < 0) place += size;
    if (place > high) place = high;
    return place < low ? low : place;
}

static places run_of(int64_t start, int64_t end, int64_t step, int64_t size) {
    const bool rises = step > 0;
    start = clamp(start, size, 0, size - !rises);
    end = clamp(end, size, rises ? 0 : -1, size - !rises);
    const int64_t count = (end - start + step + (rises ? -1 : 1)) / step;
    return (places){.count = count > 0 && size ? count : 0, .first = start, .step = step};
}

static bool slice(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_list starts = trivet_onnx_list(call, 1, "starts");
    const onnx_list ends = trivet_onnx_list(call, 2, "ends");
    const onnx_list axes = trivet_onnx_list(call, 3, "axes");
    const onnx_list steps = trivet_onnx_list(call, 4, NULL);
    if (!starts.is_given || ends.count != starts.count || starts.count > ONNX_MAX_RANK ||
        (axes.is_given && axes.count != starts.count) ||
        (steps.is_given && steps.count != starts.count))
        return MALFORMED(import, "its starts, ends, axes and steps do not match");
    onnx_value *result = call->outputs;
    *result = *call->inputs[0];
    for (size_t at = 0, axis = 0; at < starts.count; at++) {
        const int64_t step = steps.is_given ? steps.items[at] : 1;
        if (!step) return MALFORMED(import, "it has a step of 0");
        if (!trivet_onnx_axis(import, axes.is_given ? axes.items[at] : (int64_t)at,
                              result->shape.rank, &axis))
            return false;
        const int64_t size = result->shape.dims[axis];
        /* Only the batch's own axis may end at the batch's size, and it must reach that far. */
        if (trivet_onnx_depends_on_batch((double)starts.items[at]) ||
            (trivet_onnx_depends_on_batch((double)ends.items[at]) && ends.items[at] != size))
            return UNSUPPORTED(import, ONNX_DEPENDS_ON_BATCH);
        if (!pick_run(import, result, axis, run_of(starts.items[at], ends.items[at], step, size),
                      result))
            return false;
    }
    return true;
}

static bool axis_of(const onnx_call *call, size_t *out_axis) {
    return trivet_onnx_axis(call->import, trivet_onnx_integer(call->import, "axis", 0),
                            call->inputs[0]->shape.rank, out_axis);
}

/* `part` is the shape that the indexes give to the axis. */
static bool gather_along(const onnx_call *call, size_t axis, const onnx_shape *part) {
    const onnx_list indices = trivet_onnx_list(call, 1, NULL);
    if (!indices.is_given) return false;
    const int64_t size = call->inputs[0]->shape.dims[axis];
    for (size_t at = 0; at < indices.count; at++) {
        if (trivet_onnx_depends_on_batch((double)indices.items[at]))
            return UNSUPPORTED(call->import, ONNX_DEPENDS_ON_BATCH);
        if (indices.items[at] < -size || indices.items[at] >= size)
            return MALFORMED(call->import, "index %" PRId64 " is past its axis", indices.items[at]);
    }
    onnx_value x = *call->inputs[0];
    /* jax2onnx takes a column as a row of the transpose. */
    if (x.term && x.term->kind == ONNX_COLUMNS && axis == 0 && !part->rank && x.shape.rank == 2 &&
        x.shape.dims[1] == call->import->batch) {
        x = (onnx_value){.shape = {2, {x.shape.dims[1], size}}, .term = x.term->from};
        axis = 1;
    }
    return pick(call->import, &x, axis,
                (places){.count = (int64_t)indices.count, .listed = indices.items}, part,
                call->outputs);
}

static bool gather(const onnx_call *call) {
    size_t axis = 0;
    return axis_of(call, &axis) && gather_along(call, axis, &call->inputs[1]->shape);
}

static bool extract_features(const onnx_call *call) {
    const onnx_shape part = {1, {trivet_onnx_span(&call->inputs[1]->shape, 0)}};
    size_t axis = 0;
    return trivet_onnx_axis(call->import, -1, call->inputs[0]->shape.rank, &axis) &&
           gather_along(call, axis, &part);
}

static bool split(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_list sizes = trivet_onnx_list(call, 1, "split");
    const int64_t parts = (int64_t)import->node->n_outputs;
    size_t axis = 0;
    if (!axis_of(call, &axis)) return false;
    if (trivet_onnx_integer(import, "num_outputs", parts) != parts ||
        (sizes.is_given && (int64_t)sizes.count != parts))
        return MALFORMED(import, "it does not have an output for each part");
    const int64_t size = call->inputs[0]->shape.dims[axis];
    int64_t first = 0;
    for (int64_t part = 0; part < parts; part++) {
        int64_t count = part + 1 < parts ? (size + parts - 1) / parts : size - first;
        if (sizes.is_given) count = sizes.items[part];
        if (count < 0 || count > size - first || (part + 1 == parts && count < size - first))
            return MALFORMED(import, "its parts do not add up to its axis");
        if (!pick_run(import, call->inputs[0], axis, (places){count, first, 1, NULL},
                      &call->outputs[part]))
            return false;
        first += count;
    }
    return true;
}

/* Returns p if every part is a multiple of that one value, plus a constant; else NULL. */
static const onnx_term *common_value(const onnx_call *call) {
    const onnx_term *base = trivet_onnx_line_of(call->inputs[0]->term).base;
    for (size_t at = 1; at < call->input_count; at++)
        if (trivet_onnx_line_of(call->inputs[at]->term).base != base) return NULL;
    return base->width == 1 ? base : NULL;
}

/* scikit-learn concatenates 1 - p and p for two classes, which equals a dense layer on p. */
static const onnx_term *join_multiples(const onnx_call *call, const onnx_term *base) {
    const size_t count = call->input_count;
    double *lines = trivet_onnx_alloc(call->import, 2 * count, sizeof *lines);
    if (!lines) return NULL;
    for (size_t at = 0; at < count; at++) {
        const onnx_line line = trivet_onnx_line_of(call->inputs[at]->term);
        lines[at] = line.slope;
        lines[count + at] = line.offset;
    }
    const onnx_term *dense = trivet_onnx_dense(call->import, base, lines, (int64_t)count, true);
    return trivet_onnx_by_row(call->import, ONNX_SHIFT, dense, (onnx_row){lines + count, 1});
}

/* From the last part back, since a step puts an earlier branch before the latest. */
static const onnx_term *join_branches(const onnx_call *call) {
    const onnx_term *whole = call->inputs[call->input_count - 1]->term;
    for (size_t at = call->input_count - 1; at--;) {
        const onnx_term *part = call->inputs[at]->term;
        onnx_term *longer = trivet_onnx_pair(call->import, ONNX_JOINED, whole, part);
        if (!longer) return NULL;
        longer->width = part->width + whole->width;
        whole = longer;
    }
    if (whole->width <= TRIVET_MAX_WIDTH) return whole;
    trivet_onnx_fail(call->import, TRIVET_ERROR_LIMIT,
                     "it makes a row of %zu values, past the limit of %d", whole->width,
                     TRIVET_MAX_WIDTH);
    return NULL;
}

static bool join_rows(const onnx_call *call, size_t axis, const onnx_shape *shape) {
    for (size_t at = 0; at < call->input_count; at++) {
        const onnx_value *part = call->inputs[at];
        if (!part->term || part->term->kind == ONNX_FILLED)
            return UNSUPPORTED(call->import, "it joins a constant to a row");
        if (!trivet_onnx_spans_row(call->import, part, axis)) return false;
    }
    const onnx_term *base = common_value(call);
    call->outputs->shape = *shape;
    call->outputs->term = base ? join_multiples(call, base) : join_branches(call);
    return call->outputs->term != NULL;
}

static bool join_constants(const onnx_call *call, size_t axis, const onnx_shape *shape) {
    double *numbers =
        trivet_onnx_constant(call->import, shape, call->inputs[0]->is_integer, call->outputs);
    const int64_t line = trivet_onnx_span(shape, axis);
    int64_t first = 0;
    for (size_t input = 0; numbers && input < call->input_count; input++) {
        const onnx_value *part = call->inputs[input];
        const int64_t length = trivet_onnx_span(&part->shape, axis);
        for (int64_t at = trivet_onnx_span(&part->shape, 0); at--;)
            numbers[at / length * line + first + at % length] = part->numbers[at];
        first += length;
    }
    return numbers != NULL;
}

static bool concatenate(const onnx_call *call) {
    size_t axis = 0;
    if (!axis_of(call, &axis)) return false;
    *call->outputs = *call->inputs[0];
    if (call->input_count == 1) return true;
    onnx_shape shape = call->inputs[0]->shape;
    bool has_rows = call->inputs[0]->term;
    for (size_t at = 1; at < call->input_count; at++) {
        const onnx_shape *next = &call->inputs[at]->shape;
        bool fits = next->rank == shape.rank;
        for (size_t other = 0; fits && other < shape.rank; other++)
            fits = other == axis || next->dims[other] == shape.dims[other];
        if (!fits) return MALFORMED(call->import, "the shapes of its inputs do not fit together");
        const onnx_shape joined = {1, {shape.dims[axis] + next->dims[axis]}};
        if (!replace_axis(call->import, &shape, axis, &joined, &shape)) return false;
        has_rows |= call->inputs[at]->term != NULL;
    }
    return has_rows ? join_rows(call, axis, &shape) : join_constants(call, axis, &shape);
}

const onnx_operator trivet_onnx_selections[] = {
    {"Slice", slice, 0, 1, 5, "starts ends axes "},
    {"Gather", gather, 0, 2, 2, "axis "},
    {"ai.onnx.ml.ArrayFeatureExtractor", extract_features, 0, 2, 2, ""},
    {"Split", split, 0, 1, 2, "axis split num_outputs "},
    {"Concat", concatenate, 0, 1, SIZE_MAX, "axis "},
    {0},
};
