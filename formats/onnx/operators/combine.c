/* Combines two values element by element, with broadcasting: constants, rows, or one of each. */
#include "formats/onnx/operators/operator.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double calculate(double a, int sign, double b) {
    switch (sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '>':
        return a > b;
    case '=':
        return a == b;
    case ONNX_LOGARITHM:
        return log(a);
    case ONNX_AT_LEAST:
        return a >= b;
    case '%':
        return a - b * floor(a / b);
    case ONNX_LARGER:
        return a > b || isnan(a) ? a : b;
    case ONNX_SMALLER:
        return a < b || isnan(a) ? a : b;
    default:
        return pow(a, b);
    }
}

static bool fold(onnx_import *import, const onnx_value *a, int sign, const onnx_value *b,
                 const onnx_shape *shape, onnx_value *out_value) {
    const double *left = trivet_onnx_spread(import, a, shape);
    const double *right = trivet_onnx_spread(import, b, shape);
    const bool is_integer = a->is_integer;
    double *numbers = trivet_onnx_constant(import, shape, is_integer, out_value);
    if (!left || !right || !numbers) return false;
    for (int64_t at = 0; at < trivet_onnx_span(shape, 0); at++) {
        const double exact = calculate(left[at], sign, right[at]);
        numbers[at] = is_integer ? trunc(exact) : exact;
        /* PyTorch compares sizes with -1, which no batch equals. */
        if (sign == '=' && (left[at] < 0 || right[at] < 0)) continue;
        if ((trivet_onnx_depends_on_batch(left[at]) || trivet_onnx_depends_on_batch(right[at])) &&
            !trivet_onnx_depends_on_batch(exact))
            return UNSUPPORTED(import, ONNX_DEPENDS_ON_BATCH);
    }
    return true;
}

/* An export for a fixed batch may hold a constant row once for each row of the batch. */
static bool repeats_row(const onnx_value *constant, size_t length, size_t width) {
    bool repeats = length % width == 0 && (size_t)trivet_onnx_span(&constant->shape, 0) == length;
    for (size_t at = width; repeats && at < length; at++)
        repeats = constant->numbers[at] == constant->numbers[at - width];
    return repeats;
}

/* Returns the values that a constant applies to each row, negated for - and inverted for /. */
static onnx_row row_of(onnx_import *import, const onnx_value *constant, int sign,
                       const onnx_shape *shape, size_t width) {
    size_t skipped = 0;
    while (skipped < constant->shape.rank && constant->shape.dims[skipped] == 1) skipped++;
    onnx_shape period = {.rank = constant->shape.rank - skipped};
    for (size_t axis = 0; axis < period.rank; axis++)
        period.dims[axis] = shape->dims[shape->rank - period.rank + axis];
    const size_t length = (size_t)trivet_onnx_span(&period, 0);
    if (width % length && !repeats_row(constant, length, width)) {
        trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED,
                         "its constant is another for each row of the batch");
        return (onnx_row){0};
    }
    const double *given = trivet_onnx_spread(import, constant, &period);
    const size_t count = length == 1 ? 1 : width;
    double *numbers = given ? trivet_onnx_alloc(import, count, sizeof *numbers) : NULL;
    for (size_t at = 0; numbers && at < count; at++) {
        /* A number that depends on the batch size is left unchanged, to be refused later. */
        const double number = given[at % length];
        const bool inverts = (sign == '-' || sign == '/') && !trivet_onnx_depends_on_batch(number);
        numbers[at] = inverts ? calculate(sign == '/', sign, number) : number;
    }
    return (onnx_row){numbers, count > 1};
}

onnx_row trivet_onnx_row_of(onnx_import *import, const onnx_value *constant,
                            const onnx_shape *shape, size_t width) {
    return row_of(import, constant, '+', shape, width);
}

const onnx_term *trivet_onnx_clip(onnx_import *import, const onnx_term *x, float low, float high) {
    if (x && high == INFINITY &&
        (low == -INFINITY || (low == 0 && trivet_onnx_is_variance(import, x))))
        return x;
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_CLIP, x);
    if (!term) return NULL;
    term->step.low = fminf(low, high);
    term->step.high = high;
    return term;
}

/* One bound is a clip. A bound for each value becomes a branch, made by a mask that keeps nothing.
 * A bound of infinity passes through it negated, since a mask may hold only minus infinity. */
static const onnx_term *bounded(onnx_import *import, const onnx_term *x, int sign,
                                const onnx_value *bounds, const onnx_shape *shape) {
    static const double nothing = 0;
    const bool is_lower = sign == ONNX_LARGER;
    double bound = NAN;
    if (trivet_onnx_is_uniform(bounds, &bound) && !isnan(bound))
        return trivet_onnx_clip(import, x, is_lower ? (float)bound : -INFINITY,
                                is_lower ? INFINITY : (float)bound);
    const onnx_row row = row_of(import, bounds, '+', shape, x->width);
    double *held = row.numbers ? trivet_onnx_alloc(import, 2 * x->width, sizeof *held) : NULL;
    if (!held) return NULL;
    double *signs = held + x->width;
    for (size_t at = 0; at < x->width; at++) {
        signs[at] = row.numbers[at * row.stride] > FLT_MAX ? -1 : 1;
        held[at] = signs[at] * row.numbers[at * row.stride];
    }
    const onnx_term *term =
        trivet_onnx_mask(import, x, (onnx_row){&nothing, 0}, (onnx_row){held, 1});
    term = trivet_onnx_by_row(import, ONNX_SCALE, term, (onnx_row){signs, 1});
    return trivet_onnx_pair(import, is_lower ? ONNX_MAXIMUM : ONNX_MINIMUM, term, x);
}

/* 1 / (1 + exp(x)) is the sigmoid of -x. */
static const onnx_term *reciprocal(onnx_import *import, const onnx_term *term) {
    if (!term) return NULL;
    const onnx_line line = trivet_onnx_line_of(term);
    if (line.base->kind != ONNX_EXP || line.slope != 1 || line.offset != 1)
        return trivet_onnx_term(import, ONNX_RECIPROCAL, term);
    term = trivet_onnx_by_number(import, ONNX_SCALE, line.base->from, -1);
    return trivet_onnx_activate(import, term, TRIVET_ACTIVATION_SIGMOID, NAN);
}

static const onnx_term *with_constant(onnx_import *import, const onnx_value *a, int sign,
                                      const onnx_value *b, const onnx_shape *shape) {
    const onnx_term *term = trivet_onnx_widen(import, a->term ? a : b, shape);
    if (!term) return NULL;
    if (sign == ONNX_LARGER || sign == ONNX_SMALLER)
        return bounded(import, term, sign, a->term ? b : a, shape);
    const onnx_row row = row_of(import, a->term ? b : a, a->term ? sign : '+', shape, term->width);
    if (b->term && sign == '-') term = trivet_onnx_by_number(import, ONNX_SCALE, term, -1);
    if (b->term && sign == '/') term = reciprocal(import, term);
    return trivet_onnx_by_row(import, sign == '+' || sign == '-' ? ONNX_SHIFT : ONNX_SCALE, term,
                              row);
}

static const onnx_term *of_two_terms(onnx_import *import, const onnx_term *a, int sign,
                                     const onnx_term *b) {
    if (sign == '*') return trivet_onnx_multiply(import, a, b);
    if (sign == '/') return trivet_onnx_multiply(import, a, reciprocal(import, b));
    if (sign == '+' || sign == '-') return trivet_onnx_add(import, a, sign == '-' ? -1 : 1, b);
    const onnx_term *pair =
        trivet_onnx_pair(import, sign == ONNX_LARGER ? ONNX_MAXIMUM : ONNX_MINIMUM, b, a);
    const onnx_term *known = trivet_onnx_by_sides(import, pair);
    return known ? known : pair;
}

bool trivet_onnx_combine(onnx_import *import, const onnx_value *a, int sign, const onnx_value *b,
                         onnx_value *out_value) {
    onnx_shape shape;
    if (import->status != TRIVET_OK || !trivet_onnx_broadcast(import, &a->shape, &b->shape, &shape))
        return false;
    if (!a->term && !b->term) return fold(import, a, sign, b, &shape, out_value);
    const onnx_term *term = NULL;
    if (a->term && b->term) {
        const onnx_value *widest = a->term->width >= b->term->width ? a : b;
        if (trivet_onnx_span(&widest->shape, 0) != trivet_onnx_span(&shape, 0) ||
            !trivet_onnx_keeps_rows(widest == a ? b : a, &shape))
            return UNSUPPORTED(import, ONNX_MIXES_ROWS);
        term = of_two_terms(import, a->term, sign, b->term);
        if (term && term->width != widest->term->width) return UNSUPPORTED(import, ONNX_MIXES_ROWS);
    } else {
        term = with_constant(import, a, sign, b, &shape);
    }
    *out_value = (onnx_value){.shape = shape, .term = term};
    return term != NULL;
}

onnx_value trivet_onnx_as_operand(const onnx_value *given, const onnx_value *other) {
    const onnx_term *term = given->term;
    if (!term || term->kind != ONNX_FILLED || !given->shape.rank ||
        given->shape.rank != other->shape.rank ||
        memcmp(given->shape.dims, other->shape.dims, given->shape.rank * sizeof(int64_t)) != 0 ||
        !other->term || other->term->kind == ONNX_FILLED)
        return *given;
    if (!term->row.stride) return (onnx_value){.numbers = term->row.numbers};
    const int64_t width = (int64_t)term->width;
    return given->shape.dims[given->shape.rank - 1] == width
               ? (onnx_value){.shape = {1, {width}}, .numbers = term->row.numbers}
               : *given;
}

bool trivet_onnx_then(onnx_import *import, onnx_value *value, int sign, onnx_value operand) {
    if (!operand.numbers && !operand.term) return import->status == TRIVET_OK;
    return trivet_onnx_combine(import, value, sign, &operand, value);
}
