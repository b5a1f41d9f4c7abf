/* Comparisons and Where, from which exporters build masks and activations. A truth is 1 or 0. */
#include "formats/onnx/operators/operator.h"

#include <math.h>

enum { SWAPPED = 1, OR_EQUAL = 2, EQUAL = 4 };

static const onnx_term *opposite(onnx_import *import, const onnx_term *truth) {
    truth = trivet_onnx_by_number(import, ONNX_SCALE, truth, -1);
    return trivet_onnx_by_number(import, ONNX_SHIFT, truth, 1);
}

static bool negate(const onnx_call *call) {
    static const double one = 1;
    return trivet_onnx_combine(call->import, &(onnx_value){.numbers = &one}, '-', call->inputs[0],
                               call->outputs);
}

static const onnx_term *equal_to(onnx_import *import, const onnx_term *x, double number) {
    double *kept = trivet_onnx_alloc(import, 1, sizeof *kept);
    onnx_term *term = trivet_onnx_term(import, ONNX_EQUAL, x);
    if (!kept || !term) return NULL;
    *kept = number;
    term->row.numbers = kept;
    return term;
}

/* The variant's flags say how the comparison derives from a > b. */
static bool compare(const onnx_call *call) {
    onnx_import *import = call->import;
    const bool or_equal = call->variant & OR_EQUAL;
    const onnx_value *a = call->inputs[call->variant & SWAPPED];
    const onnx_value *b = call->inputs[!(call->variant & SWAPPED)];
    const int sign = or_equal ? ONNX_AT_LEAST : '>';
    if (!a->term && !b->term)
        return trivet_onnx_combine(import, a, call->variant == EQUAL ? '=' : sign, b,
                                   call->outputs);
    onnx_shape shape;
    double number = NAN;
    if (!trivet_onnx_broadcast(import, &a->shape, &b->shape, &shape)) return false;
    const onnx_value *x = trivet_onnx_is_uniform(b, &number) ? a : b;
    if (!x->term || !trivet_onnx_is_uniform(x == a ? b : a, &number) ||
        trivet_onnx_span(&shape, 0) != trivet_onnx_span(&x->shape, 0))
        return UNSUPPORTED(import, "it is read only where it compares a row with one number");
    call->outputs->shape = shape;
    if (call->variant == EQUAL) {
        call->outputs->term = equal_to(import, x->term, number);
    } else {
        const onnx_term *excess = trivet_onnx_by_number(import, ONNX_SHIFT, x->term, -number);
        excess = trivet_onnx_by_number(import, ONNX_SCALE, excess, x == a ? 1 : -1);
        call->outputs->term =
            trivet_onnx_term(import, or_equal ? ONNX_AT_LEAST_ZERO : ONNX_POSITIVE, excess);
    }
    return call->outputs->term != NULL;
}

/* The value where the truth holds, and 0 elsewhere. NULL, without failing, for a constant that no
 * activation has. */
static const onnx_term *masked(onnx_import *import, const onnx_term *truth,
                               const onnx_value *value) {
    double number = NAN;
    if (!trivet_onnx_is_uniform(value, &number))
        return trivet_onnx_pair(import, ONNX_MASKED, truth, value->term);
    return isfinite((float)number) ? trivet_onnx_by_number(import, ONNX_SCALE, truth, number)
                                   : NULL;
}

static const onnx_term *activation_of(onnx_import *import, const onnx_term *truth,
                                      const onnx_value *a, const onnx_value *b) {
    const onnx_term *known =
        a->term && b->term ? trivet_onnx_guarded(import, truth, a->term, b->term) : NULL;
    if (known) return known;
    return trivet_onnx_by_sides(import,
                                trivet_onnx_pair(import, ONNX_SUM, masked(import, truth, a),
                                                 masked(import, opposite(import, truth), b)));
}

static bool among_constants(const onnx_call *call, const onnx_shape *shape) {
    const double *truths = trivet_onnx_spread(call->import, call->inputs[0], shape);
    const double *a = trivet_onnx_spread(call->import, call->inputs[1], shape);
    const double *b = trivet_onnx_spread(call->import, call->inputs[2], shape);
    double *chosen =
        trivet_onnx_constant(call->import, shape, call->inputs[1]->is_integer, call->outputs);
    if (!truths || !a || !b || !chosen) return false;
    for (int64_t at = trivet_onnx_span(shape, 0); at--;)
        chosen[at] = truths[at] != 0 ? a[at] : b[at];
    return true;
}

/* `rows` where the constant truth is `wanted`. Elsewhere `rest` if that is a constant, or else 0.
 */
static const onnx_term *keep_where(onnx_import *import, const onnx_value *truth, bool wanted,
                                   const onnx_value *rows, const onnx_value *rest,
                                   const onnx_shape *shape) {
    static const double zero = 0;
    const onnx_term *x = trivet_onnx_widen(import, rows, shape);
    if (!x) return NULL;
    const onnx_row truths = trivet_onnx_row_of(import, truth, shape, x->width);
    const onnx_row fill =
        rest->term ? (onnx_row){&zero, 0} : trivet_onnx_row_of(import, rest, shape, x->width);
    double *scale = trivet_onnx_alloc(import, 2 * x->width, sizeof *scale);
    if (!truths.numbers || !fill.numbers || !scale) return NULL;
    double *bias = scale + x->width;
    for (size_t at = 0; at < x->width; at++) {
        const bool keeps = (truths.numbers[at * truths.stride] != 0) == wanted;
        scale[at] = keeps;
        bias[at] = keeps ? 0 : fill.numbers[at * fill.stride];
    }
    return trivet_onnx_mask(import, x, (onnx_row){scale, 1}, (onnx_row){bias, 1});
}

static const onnx_term *by_mask(onnx_import *import, const onnx_value *truth, const onnx_value *a,
                                const onnx_value *b, const onnx_shape *shape) {
    const onnx_term *first = a->term ? keep_where(import, truth, true, a, b, shape) : NULL;
    const onnx_term *second = b->term ? keep_where(import, truth, false, b, a, shape) : NULL;
    if (a->term && b->term) return trivet_onnx_pair(import, ONNX_SUM, second, first);
    return a->term ? first : second;
}

static bool where(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_value *const *inputs = call->inputs;
    onnx_shape shape = {0};
    for (size_t at = 0; at < call->input_count; at++)
        if (!trivet_onnx_broadcast(import, &shape, &inputs[at]->shape, &shape)) return false;
    if (!inputs[0]->term && !inputs[1]->term && !inputs[2]->term)
        return among_constants(call, &shape);
    const int64_t count = trivet_onnx_span(&shape, 0);
    const onnx_value a = trivet_onnx_as_operand(inputs[1], inputs[2]);
    const onnx_value b = trivet_onnx_as_operand(inputs[2], inputs[1]);
    const onnx_value truth = trivet_onnx_as_operand(inputs[0], a.term ? &a : &b);
    double always = NAN;
    const bool is_settled = trivet_onnx_is_uniform(&truth, &always);
    const onnx_value *chosen = inputs[always != 0 ? 1 : 2];
    if (is_settled && trivet_onnx_span(&chosen->shape, 0) == count) {
        *call->outputs = *chosen;
    } else if (!truth.term) {
        call->outputs->term = by_mask(import, &truth, &a, &b, &shape);
    } else if (trivet_onnx_span(&truth.shape, 0) == count) {
        const onnx_term *known = activation_of(import, truth.term, inputs[1], inputs[2]);
        if (known && known->width == truth.term->width) call->outputs->term = known;
    }
    call->outputs->shape = shape;
    return call->outputs->term || call->outputs->numbers ||
           UNSUPPORTED(import, "its mask depends on the input, and such a mask is read only as a "
                               "part of a known activation");
}

const onnx_operator trivet_onnx_choices[] = {
    {"Greater", compare, 0, 2, 2, ONNX_OLD_BROADCAST},
    {"Less", compare, SWAPPED, 2, 2, ONNX_OLD_BROADCAST},
    {"LessOrEqual", compare, SWAPPED | OR_EQUAL, 2, 2, ""},
    {"GreaterOrEqual", compare, OR_EQUAL, 2, 2, ""},
    {"Equal", compare, EQUAL, 2, 2, ONNX_OLD_BROADCAST},
    {"Not", negate, 0, 1, 1, ""},
    {"Where", where, 0, 3, 3, ""},
    {0},
};
