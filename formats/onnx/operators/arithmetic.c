/* Operators that work element by element, on rows and on constants. */
#include "formats/onnx/operators/operator.h"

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
        if ((trivet_onnx_depends_on_batch(left[at]) || trivet_onnx_depends_on_batch(right[at])) &&
            !trivet_onnx_depends_on_batch(exact))
            return UNSUPPORTED(import, "its result depends on the size of the batch");
    }
    return true;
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
    if (width % length) {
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
    return trivet_onnx_add(import, a, sign == '-' ? -1 : 1, b);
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

static bool left_to_right(const onnx_call *call) {
    *call->outputs = *call->inputs[0];
    for (size_t at = 1; at < call->input_count; at++) {
        const onnx_value a = trivet_onnx_as_operand(call->outputs, call->inputs[at]);
        const onnx_value b = trivet_onnx_as_operand(call->inputs[at], call->outputs);
        if (!trivet_onnx_combine(call->import, &a, call->variant, &b, call->outputs)) return false;
    }
    return true;
}

static bool average(const onnx_call *call) {
    const double count = (double)call->input_count;
    return left_to_right(call) &&
           trivet_onnx_combine(call->import, call->outputs, '/', &(onnx_value){.numbers = &count},
                               call->outputs);
}

/* Exporters use Mod to compute an axis number. */
static bool remainder_of(const onnx_call *call) {
    if (trivet_onnx_integer(call->import, "fmod", 0) || !call->inputs[0]->is_integer ||
        call->inputs[0]->term || call->inputs[1]->term)
        return UNSUPPORTED(call->import, "it is read only for constant integers, without fmod");
    return left_to_right(call);
}

static bool negate(const onnx_call *call) {
    static const double minus_one = -1;
    return trivet_onnx_combine(call->import, call->inputs[0], '*',
                               &(onnx_value){.numbers = &minus_one}, call->outputs);
}

static bool raise_to(const onnx_call *call, const onnx_value *exponent) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    if (!x->term) return trivet_onnx_combine(import, x, '^', exponent, call->outputs);
    const bool is_one_number =
        trivet_onnx_span(&exponent->shape, 0) == 1 && exponent->shape.rank <= x->shape.rank;
    const double power = is_one_number ? *exponent->numbers : NAN;
    if (power == 0.5) return trivet_onnx_yield(call, trivet_onnx_term(import, ONNX_ROOT, x->term));
    if (power == -0.5)
        return trivet_onnx_yield(call,
                                 trivet_onnx_term(import, ONNX_RECIPROCAL,
                                                  trivet_onnx_term(import, ONNX_ROOT, x->term)));
    if (power == -1) return trivet_onnx_yield(call, reciprocal(import, x->term));
    if (power != 2 && power != 3)
        return UNSUPPORTED(import, "it is read only as a part of GELU or a layer normalisation");
    const onnx_term *square = trivet_onnx_multiply(import, x->term, x->term);
    return trivet_onnx_yield(call,
                             power == 2 ? square : trivet_onnx_multiply(import, square, x->term));
}

static bool power(const onnx_call *call) {
    const onnx_value exponent = trivet_onnx_setting(call, 1, NULL);
    return exponent.numbers && raise_to(call, &exponent);
}

/* The variant is twice the exponent. */
static bool fixed_power(const onnx_call *call) {
    const double exponent = call->variant / 2.0;
    return raise_to(call, &(onnx_value){.numbers = &exponent});
}

/* Erf, Exp and Log, which are valid only within a pattern. The variant is the term's kind. */
static bool pattern_term(const onnx_call *call) {
    static const double base = M_E;
    if (call->variant == ONNX_EXP && !call->inputs[0]->term)
        return trivet_onnx_combine(call->import, &(onnx_value){.numbers = &base}, '^',
                                   call->inputs[0], call->outputs);
    const onnx_term *x = trivet_onnx_rows(call);
    const trivet_activation last = x ? x->step.activation : TRIVET_ACTIVATION_NONE;
    if (call->variant == ONNX_EXP && last == TRIVET_ACTIVATION_LOG_SOFTMAX)
        x = trivet_onnx_activate(call->import, x->from, TRIVET_ACTIVATION_SOFTMAX, NAN);
    else if (call->variant == ONNX_LOG && last == TRIVET_ACTIVATION_SOFTMAX)
        x = trivet_onnx_activate(call->import, x->from, TRIVET_ACTIVATION_LOG_SOFTMAX, NAN);
    else
        x = trivet_onnx_term(call->import, (onnx_term_kind)call->variant, x);
    return trivet_onnx_yield(call, x);
}

/* ONNX has no such operator, but tf2onnx writes it for Keras's GELU. It is 1 + erf(-x). */
static bool complementary_error(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_term *term = trivet_onnx_by_number(import, ONNX_SCALE, trivet_onnx_rows(call), -1);
    term = trivet_onnx_term(import, ONNX_ERF, term);
    return trivet_onnx_yield(call, trivet_onnx_by_number(import, ONNX_SHIFT, term, 1));
}

const onnx_operator trivet_onnx_arithmetic[] = {
    {"Add", left_to_right, '+', 2, 2, ""},
    {"Sub", left_to_right, '-', 2, 2, ""},
    {"Mul", left_to_right, '*', 2, 2, ""},
    {"Div", left_to_right, '/', 2, 2, ""},
    {"Sum", left_to_right, '+', 1, SIZE_MAX, ""},
    {"Mean", average, '+', 1, SIZE_MAX, ""},
    {"Mod", remainder_of, '%', 2, 2, "fmod "},
    {"Neg", negate, 0, 1, 1, ""},
    {"Pow", power, 0, 2, 2, ""},
    {"Sqrt", fixed_power, 1, 1, 1, ""},
    {"Reciprocal", fixed_power, -2, 1, 1, ""},
    {"Erf", pattern_term, ONNX_ERF, 1, 1, ""},
    {"Erfc", complementary_error, 0, 1, 1, ""},
    {"Exp", pattern_term, ONNX_EXP, 1, 1, ""},
    {"Log", pattern_term, ONNX_LOG, 1, 1, ""},
    {0},
};
