/* Recognises ReLU, leaky ReLU and ELU, whether written with masks, Where or sums. The term is
 * evaluated symbolically for x < 0, x = 0 and x > 0, and the three formulas identify it. Ways to
 * write one function differ at NaN and the infinities, so the term is also computed at those. */
#include "formats/onnx/patterns/patterns.h"

#include <float.h>
#include <math.h>

enum { MAX_VISITS = 64, MAX_CANDIDATES = 14 };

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

/* Whether the formula is 0 at 0 and monotonic, as are the multiples of x and of exp(x) - 1. Its
 * sign is then the same throughout each side. */
static bool has_sign(formula p) { return p.constant == -p.power && p.linear * p.power >= 0; }

/* A number with the sign of a formula that has one. */
static double sign_of(formula p, const side *on) { return (p.linear + p.power) * on->sign; }

static formula times(formula p, double factor) {
    return (formula){p.constant * factor, p.linear * factor, p.power * factor};
}

static formula plus(formula p, formula q) {
    return (formula){p.constant + q.constant, p.linear + q.linear, p.power + q.power};
}

static bool raise_e(formula *p) {
    if (!is_multiple(*p) || (p->linear != 0 && p->linear != 1)) return false;
    *p = (formula){.constant = 1 - p->linear, .power = p->linear};
    return true;
}

/* Applies a clip, ReLU or ELU on one side of 0. False unless 0 is the step's only breakpoint. */
static bool apply_step(const trivet_step *step, bool is_above, formula *p) {
    if (step->kind == TRIVET_STEP_ZERO_NAN || step->kind == TRIVET_STEP_REPLACE_INFINITY)
        return true;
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
    const bool is_above = sign_of(*p, on) > 0;
    const bool is_signed = has_sign(*p);
    switch (term->kind) {
    case ONNX_SCALE:
        *p = times(*p, term->row.numbers[0]);
        return true;
    case ONNX_SHIFT:
        p->constant += term->row.numbers[0];
        return true;
    case ONNX_SUM:
        *p = plus(*p, other);
        return true;
    case ONNX_MAXIMUM:
    case ONNX_MINIMUM: {
        const formula excess = plus(other, times(*p, -1));
        if ((sign_of(excess, on) > 0) == (term->kind == ONNX_MAXIMUM)) *p = other;
        return has_sign(excess);
    }
    case ONNX_MASKED:
    case ONNX_PRODUCT:
        if (!is_constant(*p) && !is_constant(other)) return false;
        *p = is_constant(other) ? times(*p, other.constant) : times(other, p->constant);
        return true;
    case ONNX_POSITIVE:
        *p = (formula){.constant = is_above};
        return is_signed;
    case ONNX_AT_LEAST_ZERO:
        *p = (formula){.constant = sign_of(*p, on) >= 0};
        return is_signed;
    case ONNX_EXP:
        return raise_e(p);
    case ONNX_STEP:
        return is_signed && apply_step(&term->step, is_above, p);
    default:
        return false;
    }
}

static double step_at(const trivet_step *step, double x) {
    if (isnan(x)) return step->kind == TRIVET_STEP_ZERO_NAN ? 0 : x;
    if (step->kind == TRIVET_STEP_REPLACE_INFINITY && isinf(x))
        return x < 0 ? step->low : step->high;
    if (step->kind == TRIVET_STEP_CLIP) return fmin(fmax(x, step->low), step->high);
    if (x >= 0 || step->activation == TRIVET_ACTIVATION_NONE) return x;
    if (step->activation == TRIVET_ACTIVATION_RELU) return 0;
    return (isnan(step->alpha) ? 1 : step->alpha) *
           (step->activation == TRIVET_ACTIVATION_ELU ? expm1(x) : x);
}

/* What ONNX computes where `x` has this value, for a term that `evaluate` accepts or that
 * `activation_of` made. */
/* NOLINTNEXTLINE(misc-no-recursion): no further than `evaluate`. */
static double value_at(const onnx_term *term, const onnx_term *x, double value) {
    if (term == x) return value;
    const double from = value_at(term->from, x, value);
    const double other = term->other ? value_at(term->other, x, value) : 0;
    switch (term->kind) {
    case ONNX_SCALE:
        return from * term->row.numbers[0];
    case ONNX_SHIFT:
        return from + term->row.numbers[0];
    case ONNX_SUM:
        return from + other;
    case ONNX_MAXIMUM:
        return from > other || isnan(from) ? from : other;
    case ONNX_MINIMUM:
        return from < other || isnan(from) ? from : other;
    case ONNX_MASKED:
        return from != 0 ? other : 0;
    case ONNX_PRODUCT:
        return from * other;
    case ONNX_POSITIVE:
        return from > 0;
    case ONNX_AT_LEAST_ZERO:
        return from >= 0;
    case ONNX_EXP:
        return exp(from);
    default:
        return step_at(&term->step, from);
    }
}

/* Returns `x`, changed so that an activation of it gives the term's results: 0 for NaN, which a
 * Where may drop, and NaN for an infinity, which a mask may multiply by 0. */
static const onnx_term *with_special_values(onnx_import *import, const onnx_term *term,
                                            const onnx_term *x) {
    const bool loses_low = isnan(value_at(term, x, -INFINITY));
    const bool loses_high = isnan(value_at(term, x, INFINITY));
    if (value_at(term, x, NAN) == 0) x = trivet_onnx_step(import, TRIVET_STEP_ZERO_NAN, x);
    if (!loses_low && !loses_high) return x;
    onnx_term *replaced = trivet_onnx_step(import, TRIVET_STEP_REPLACE_INFINITY, x);
    if (replaced && loses_low) replaced->step.low = NAN;
    if (replaced && loses_high) replaced->step.high = NAN;
    return replaced;
}

static bool agree_on_special_values(const onnx_term *a, const onnx_term *b, const onnx_term *x) {
    static const double special[] = {NAN, -INFINITY, INFINITY};
    bool same = true;
    for (size_t at = 0; at < sizeof special / sizeof *special; at++) {
        const double left = value_at(a, x, special[at]);
        const double right = value_at(b, x, special[at]);
        /* An ELU's limit is off by the rounding of its alpha. */
        same &=
            left == right || (isnan(left) && isnan(right)) || fabs(left / right - 1) <= FLT_EPSILON;
    }
    return same;
}

static const onnx_term *activation_of(onnx_import *import, const onnx_term *x, formula below,
                                      formula above) {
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

static const onnx_term *as_function_of(onnx_import *import, const onnx_term *term,
                                       const onnx_term *x) {
    formula below;
    formula zero;
    formula above;
    if (!evaluate(&(side){x, -1, 0}, term, &below) || !evaluate(&(side){x, 0, 0}, term, &zero) ||
        !evaluate(&(side){x, 1, 0}, term, &above) || zero.constant != 0 || !is_multiple(above))
        return NULL;
    const onnx_term *known =
        activation_of(import, with_special_values(import, term, x), below, above);
    return known && agree_on_special_values(known, term, x) ? known : NULL;
}

const onnx_term *trivet_onnx_by_sides(onnx_import *import, const onnx_term *term) {
    const onnx_term *known = NULL;
    const onnx_term *x = term ? term->from : NULL;
    for (int tried = 0; x && !known && tried < MAX_CANDIDATES; tried++, x = x->from)
        known = as_function_of(import, term, x);
    return known;
}
