/* Recognises ReLU, leaky ReLU and ELU, whether written with masks, Where or sums. The term is
 * evaluated symbolically for x < 0, x = 0 and x > 0, and the three formulas identify it. */
#include "formats/onnx/patterns/patterns.h"

#include <math.h>

enum { MAX_VISITS = 48, MAX_CANDIDATES = 10 };

/* constant + linear x + power exp(x) */
typedef struct formula {
    double constant, linear, power;
} formula;

typedef struct side {
    const onnx_term *x;
    int sign; /* of x */
    int visits;
} side;

static bool is_constant(formula p) { return p.linear == 0 && p.power == 0; }

static bool is_multiple(formula p) { return p.constant == 0 && p.power == 0; }

static formula times(formula p, double factor) {
    return (formula){p.constant * factor, p.linear * factor, p.power * factor};
}

static bool raise_e(formula *p) {
    if (!is_multiple(*p) || (p->linear != 0 && p->linear != 1)) return false;
    *p = (formula){.constant = 1 - p->linear, .power = p->linear};
    return true;
}

/* Applies a clip, ReLU or ELU on one side of 0. False unless 0 is the step's only breakpoint. */
static bool apply_step(const trivet_step *step, bool is_above, formula *p) {
    if (step->kind == TRIVET_STEP_CLIP) {
        if ((is_above ? step->high : step->low) == 0) *p = (formula){0};
        return (step->low == 0 || step->low == -INFINITY) &&
               (step->high == 0 || step->high == INFINITY);
    }
    if (step->activation == TRIVET_ACTIVATION_RELU) {
        *p = times(*p, is_above);
        return true;
    }
    if (step->activation != TRIVET_ACTIVATION_ELU || (!is_above && !raise_e(p))) return false;
    if (!is_above)
        *p = times((formula){p->constant - 1, 0, p->power}, isnan(step->alpha) ? 1 : step->alpha);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_VISITS at most. */
static bool evaluate(side *on, const onnx_term *term, formula *p) {
    *p = (formula){.linear = on->sign != 0};
    if (term == on->x) return true;
    formula other = {0};
    if (++on->visits > MAX_VISITS || !term->from || term->row.stride ||
        !evaluate(on, term->from, p) || (term->other && !evaluate(on, term->other, &other)))
        return false;
    const bool is_above = p->linear * on->sign > 0;
    const bool has_sign = is_multiple(*p);
    switch (term->kind) {
    case ONNX_SCALE:
        *p = times(*p, term->row.numbers[0]);
        return true;
    case ONNX_SHIFT:
        p->constant += term->row.numbers[0];
        return true;
    case ONNX_SUM:
        *p = (formula){p->constant + other.constant, p->linear + other.linear,
                       p->power + other.power};
        return true;
    case ONNX_PRODUCT:
        if (!is_constant(*p) && !is_constant(other)) return false;
        *p = is_constant(other) ? times(*p, other.constant) : times(other, p->constant);
        return true;
    case ONNX_POSITIVE:
        *p = (formula){.constant = is_above};
        return has_sign;
    case ONNX_EXP:
        return raise_e(p);
    case ONNX_STEP:
        return has_sign && apply_step(&term->step, is_above, p);
    default:
        return false;
    }
}

static const onnx_term *as_function_of(onnx_import *import, const onnx_term *term,
                                       const onnx_term *x) {
    formula below;
    formula zero;
    formula above;
    if (!evaluate(&(side){x, -1, 0}, term, &below) || !evaluate(&(side){x, 0, 0}, term, &zero) ||
        !evaluate(&(side){x, 1, 0}, term, &above) || zero.constant != 0 || !is_multiple(above))
        return NULL;
    if (above.linear == 0 && is_multiple(below) && below.linear != 0) {
        onnx_term *clip = trivet_onnx_step(import, TRIVET_STEP_CLIP, x);
        if (clip) clip->step.high = 0;
        return trivet_onnx_by_number(import, ONNX_SCALE, clip, below.linear);
    }
    const bool is_elu = below.linear == 0 && below.constant == -below.power;
    const float alpha = (float)((is_elu ? below.power : below.linear) / above.linear);
    if (!(is_elu || is_multiple(below)) || !isfinite(alpha)) return NULL;
    const trivet_activation leaky = is_elu ? TRIVET_ACTIVATION_ELU : TRIVET_ACTIVATION_LEAKY_RELU;
    x = alpha == 0 ? trivet_onnx_activate(import, x, TRIVET_ACTIVATION_RELU, NAN)
                   : trivet_onnx_activate(import, x, leaky, alpha);
    return trivet_onnx_by_number(import, ONNX_SCALE, x, above.linear);
}

const onnx_term *trivet_onnx_by_sides(onnx_import *import, const onnx_term *term) {
    const onnx_term *known = NULL;
    const onnx_term *x = term ? term->from : NULL;
    for (int tried = 0; x && !known && tried < MAX_CANDIDATES; tried++, x = x->from)
        known = as_function_of(import, term, x);
    return known;
}
