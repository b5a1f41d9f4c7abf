/* Recognises expanded SiLU and GELU. Each ends in a product, whose factors are compared as
 * polynomials, so the order of their constants does not matter. */
#include "formats/onnx/patterns/patterns.h"

#include <math.h>

enum { DEGREE = 3, MAX_NESTING = 5 };

#define TANH_GAIN 0.7978845608028654 /* sqrt(2 / pi) */
#define TANH_CUBIC 0.044715

typedef struct polynomial {
    double of[DEGREE + 1]; /* the coefficient of each power */
} polynomial;

static bool multiply(polynomial a, polynomial b, polynomial *out_product) {
    *out_product = (polynomial){{0}};
    for (int left = 0; left <= DEGREE; left++)
        for (int right = 0; right <= DEGREE; right++) {
            if (left + right <= DEGREE)
                out_product->of[left + right] += a.of[left] * b.of[right];
            else if (a.of[left] != 0 && b.of[right] != 0)
                return false;
        }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING at most. */
static bool polynomial_in(const onnx_term *base, const onnx_term *term, int nesting,
                          polynomial *out_polynomial) {
    const onnx_line line = trivet_onnx_line_of(term);
    polynomial inner = {{0, 1}};
    if (line.base != base) {
        polynomial other;
        if ((line.base->kind != ONNX_SUM && line.base->kind != ONNX_PRODUCT) ||
            nesting == MAX_NESTING || !polynomial_in(base, line.base->from, nesting + 1, &inner) ||
            !polynomial_in(base, line.base->other, nesting + 1, &other) ||
            (line.base->kind == ONNX_PRODUCT && !multiply(inner, other, &inner)))
            return false;
        for (int power = 0; line.base->kind == ONNX_SUM && power <= DEGREE; power++)
            inner.of[power] += other.of[power];
    }
    for (int power = 0; power <= DEGREE; power++)
        out_polynomial->of[power] = line.slope * inner.of[power] + (power ? 0 : line.offset);
    return true;
}

/* Whether the polynomials are equal, to within the rounding of a few of the file's constants. */
static bool agree(const onnx_import *import, polynomial a, polynomial b) {
    bool same = true;
    for (int power = 0; power <= DEGREE; power++)
        same &= fabs(a.of[power] - b.of[power]) <= 4 * import->rounding * fabs(b.of[power]);
    return same;
}

/* outer * activation(inner * from) */
static const onnx_term *scaled(onnx_import *import, double outer, trivet_activation activation,
                               double inner, const onnx_term *from) {
    from = trivet_onnx_by_number(import, ONNX_SCALE, from, inner);
    from = trivet_onnx_activate(import, from, activation, NAN);
    return trivet_onnx_by_number(import, ONNX_SCALE, from, outer);
}

static polynomial tanh_argument(double slope, double offset) {
    const double cubic = TANH_GAIN * TANH_CUBIC;
    return (polynomial){{TANH_GAIN * offset + cubic * offset * offset * offset,
                         TANH_GAIN * slope + 3 * cubic * slope * offset * offset,
                         3 * cubic * slope * slope * offset, cubic * slope * slope * slope}};
}

/* x sigmoid(x), x (1 + erf(x / sqrt 2)) or x (1 + tanh(...)), with any constant factors. */
static const onnx_term *gated(onnx_import *import, const onnx_term *factor, const onnx_term *by) {
    const onnx_line x = trivet_onnx_line_of(factor);
    const onnx_line gate = trivet_onnx_line_of(by);
    const onnx_term *argument = gate.base->from;
    polynomial found;
    if (!argument || !polynomial_in(x.base, argument, 0, &found) || found.of[1] == 0) return NULL;

    const double ratio = x.slope / found.of[1];
    const bool is_multiple =
        ratio != 0 && agree(import, found, (polynomial){{x.offset / ratio, x.slope / ratio}});
    if (is_multiple && gate.offset == 0 && onnx_is_activation(gate.base, TRIVET_ACTIVATION_SIGMOID))
        return scaled(import, gate.slope * ratio, TRIVET_ACTIVATION_SILU, 1, argument);
    if (gate.offset != gate.slope) return NULL;
    if (is_multiple && gate.base->kind == ONNX_ERF)
        return scaled(import, gate.slope * ratio * M_SQRT2, TRIVET_ACTIVATION_GELU, M_SQRT2,
                      argument);
    /* The factor is x, or half of it. */
    for (int times = 1; onnx_is_activation(gate.base, TRIVET_ACTIVATION_TANH) && times <= 2;
         times++)
        if (agree(import, found, tanh_argument(times * x.slope, times * x.offset)))
            return scaled(import, gate.slope * 2 / times, TRIVET_ACTIVATION_GELU_TANH, times,
                          factor);
    return NULL;
}

static const onnx_term *known_product(onnx_import *import, const onnx_term *a, const onnx_term *b) {
    static const onnx_term *(*const patterns[])(onnx_import *, const onnx_term *,
                                                const onnx_term *) = {
        gated, trivet_onnx_softmax_product, trivet_onnx_whole_product, trivet_onnx_by_norm,
        trivet_onnx_corrected_expm1};
    const onnx_term *known = NULL;
    for (size_t at = 0; !known && at < sizeof patterns / sizeof *patterns; at++) {
        known = patterns[at](import, a, b);
        if (!known) known = patterns[at](import, b, a);
    }
    return known;
}

/* A gain, such as a normalisation's, may be applied to a factor before the product is taken. */
static const onnx_term *with_gain(onnx_import *import, const onnx_term *a, const onnx_term *b) {
    const onnx_term *known = a->kind == ONNX_SCALE ? known_product(import, a->from, b) : NULL;
    if (!known || (a->row.stride && known->width != a->width)) return NULL;
    return trivet_onnx_by_row(import, ONNX_SCALE, known, a->row);
}

const onnx_term *trivet_onnx_multiply(onnx_import *import, const onnx_term *a, const onnx_term *b) {
    if (!a || !b) return NULL;
    const onnx_term *known = known_product(import, a, b);
    if (!known) known = with_gain(import, a, b);
    if (!known) known = with_gain(import, b, a);
    if (known) return known;
    const onnx_term *product = a->width < b->width ? trivet_onnx_pair(import, ONNX_PRODUCT, b, a)
                                                   : trivet_onnx_pair(import, ONNX_PRODUCT, a, b);
    known = trivet_onnx_by_sides(import, product);
    return known ? known : product;
}
