/* Operators that work element by element, on rows and on constants. */
#include "formats/onnx/operators/operator.h"

#include <math.h>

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

static bool absolute(const onnx_call *call) {
    const onnx_value *x = call->inputs[0];
    if (x->term) return trivet_onnx_yield(call, trivet_onnx_absolute(call->import, x->term));
    return negate(call) && trivet_onnx_then(call->import, call->outputs, ONNX_LARGER, *x);
}

/* The root of a reciprocal becomes the reciprocal of a root, which is how the patterns know it. */
static const onnx_term *root_of(onnx_import *import, const onnx_term *x) {
    const onnx_line line = trivet_onnx_line_of(x);
    if (line.base->kind != ONNX_RECIPROCAL || line.slope <= 0 || line.offset != 0)
        return trivet_onnx_term(import, ONNX_ROOT, x);
    const onnx_term *root = trivet_onnx_term(import, ONNX_ROOT, line.base->from);
    return trivet_onnx_by_number(import, ONNX_SCALE,
                                 trivet_onnx_term(import, ONNX_RECIPROCAL, root), sqrt(line.slope));
}

static bool raise_to(const onnx_call *call, const onnx_value *exponent) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    if (!x->term) return trivet_onnx_combine(import, x, '^', exponent, call->outputs);
    const bool is_one_number =
        trivet_onnx_span(&exponent->shape, 0) == 1 && exponent->shape.rank <= x->shape.rank;
    const double power = is_one_number ? *exponent->numbers : NAN;
    if (power == 1) return trivet_onnx_yield(call, x->term);
    if (power == 0.5) return trivet_onnx_yield(call, root_of(import, x->term));
    if (power == -0.5)
        return trivet_onnx_yield(call,
                                 trivet_onnx_term(import, ONNX_RECIPROCAL,
                                                  trivet_onnx_term(import, ONNX_ROOT, x->term)));
    if (power == -1)
        return trivet_onnx_combine(import, &(onnx_value){.numbers = &(double){1}}, '/', x,
                                   call->outputs);
    if (power != 2 && power != 3)
        return UNSUPPORTED(
            import,
            "it is read only with one exponent: 1, 2 or 3, or in a normalisation 0.5, -0.5 or -1");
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

/* log(sigmoid(x)) = -softplus(-x) */
static const onnx_term *log_sigmoid(onnx_import *import, const onnx_term *x) {
    x = trivet_onnx_by_number(import, ONNX_SCALE, x, -1);
    x = trivet_onnx_activate(import, x, TRIVET_ACTIVATION_SOFTPLUS, NAN);
    return trivet_onnx_by_number(import, ONNX_SCALE, x, -1);
}

/* Erf, Exp and Log, which are valid only within a pattern. The variant is the term's kind. */
static bool pattern_term(const onnx_call *call) {
    static const double base = M_E;
    if (call->variant == ONNX_EXP && !call->inputs[0]->term)
        return trivet_onnx_combine(call->import, &(onnx_value){.numbers = &base}, '^',
                                   call->inputs[0], call->outputs);
    if (call->variant == ONNX_LOG && !call->inputs[0]->term)
        return trivet_onnx_combine(call->import, call->inputs[0], ONNX_LOGARITHM, call->inputs[0],
                                   call->outputs);
    const onnx_term *x = trivet_onnx_rows(call);
    if (!x) return false;
    const trivet_activation last = x->step.activation;
    const onnx_line line = trivet_onnx_line_of(x);
    if (call->variant == ONNX_EXP && last == TRIVET_ACTIVATION_LOG_SOFTMAX)
        x = trivet_onnx_activate(call->import, x->from, TRIVET_ACTIVATION_SOFTMAX, NAN);
    else if (call->variant == ONNX_LOG && last == TRIVET_ACTIVATION_SOFTMAX)
        x = trivet_onnx_activate(call->import, x->from, TRIVET_ACTIVATION_LOG_SOFTMAX, NAN);
    else if (call->variant == ONNX_LOG && last == TRIVET_ACTIVATION_SIGMOID)
        x = log_sigmoid(call->import, x->from);
    else if (call->variant == ONNX_LOG && line.base->kind == ONNX_EXP && line.slope == 1 &&
             line.offset == 1)
        x = trivet_onnx_activate(call->import, line.base->from, TRIVET_ACTIVATION_SOFTPLUS, NAN);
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
    {"Add", left_to_right, '+', 2, 2, ONNX_OLD_BROADCAST},
    {"Sub", left_to_right, '-', 2, 2, ONNX_OLD_BROADCAST},
    {"Mul", left_to_right, '*', 2, 2, ONNX_OLD_BROADCAST},
    {"Div", left_to_right, '/', 2, 2, ONNX_OLD_BROADCAST},
    {"Sum", left_to_right, '+', 1, SIZE_MAX, ""},
    {"Mean", average, '+', 1, SIZE_MAX, ""},
    {"Max", left_to_right, ONNX_LARGER, 1, SIZE_MAX, ""},
    {"Min", left_to_right, ONNX_SMALLER, 1, SIZE_MAX, ""},
    {"Or", left_to_right, ONNX_LARGER, 2, 2, ONNX_OLD_BROADCAST},
    {"And", left_to_right, ONNX_SMALLER, 2, 2, ONNX_OLD_BROADCAST},
    {"Mod", remainder_of, '%', 2, 2, "fmod "},
    {"Neg", negate, 0, 1, 1, ""},
    {"Abs", absolute, 0, 1, 1, ""},
    {"Pow", power, 0, 2, 2, ONNX_OLD_BROADCAST},
    {"Sqrt", fixed_power, 1, 1, 1, ""},
    {"Reciprocal", fixed_power, -2, 1, 1, ""},
    {"Erf", pattern_term, ONNX_ERF, 1, 1, ""},
    {"Erfc", complementary_error, 0, 1, 1, ""},
    {"Exp", pattern_term, ONNX_EXP, 1, 1, ""},
    {"Log", pattern_term, ONNX_LOG, 1, 1, ""},
    {0},
};
