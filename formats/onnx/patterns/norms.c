/* Recognises a row that is divided by its norm, or by the root of its mean square, wherever the
 * exporter has put the constant that keeps the divisor from 0. */
#include "formats/onnx/patterns/matching.h"
#include "formats/onnx/patterns/patterns.h"

#include <float.h>

enum { MAX_NESTING = 5, MAX_VISITS = 4 * TRIVET_MAX_STEPS };

typedef enum measure { SQUARES, ROOT_OF_SQUARES, L2, L1, LARGEST } measure;

/* gain * max(measure + epsilon, low). ROOT_OF_SQUARES has its epsilon under the root, and no low.
 */
typedef struct divisor {
    measure of;
    double gain, epsilon, low;
} divisor;

static bool is_absolute(const onnx_term *term) {
    return onnx_is_activation(term, TRIVET_ACTIVATION_LEAKY_RELU) && term->step.alpha == -1;
}

/* Probabilities are divided by their plain sum after they are sliced, joined or masked. */
/* NOLINTNEXTLINE(misc-no-recursion): to MAX_VISITS at most. */
static bool is_never_negative(const onnx_term *term, int *visits) {
    if (++*visits > MAX_VISITS) return false;
    if (term->kind >= ONNX_SUM && term->kind <= ONNX_JOINED)
        return is_never_negative(term->other, visits) && is_never_negative(term->from, visits);
    if (term->kind == ONNX_SCALE || term->kind == ONNX_SHIFT || onnx_is_mask(term)) {
        const onnx_row row = onnx_is_mask(term) ? onnx_row_in(term->step.bias) : term->row;
        return onnx_is_within(row, term->width, 0, INFINITY) &&
               is_never_negative(term->from, visits);
    }
    if (onnx_is_clip(term) && term->step.low >= 0) return true;
    if (term->kind != ONNX_STEP) return false;
    if (term->step.kind == TRIVET_STEP_SLICE || term->step.kind == TRIVET_STEP_L1_NORMALISE)
        return is_never_negative(term->from, visits);
    const trivet_activation last = term->step.activation;
    return last == TRIVET_ACTIVATION_RELU || last == TRIVET_ACTIVATION_SIGMOID ||
           last == TRIVET_ACTIVATION_SOFTMAX || last == TRIVET_ACTIVATION_SOFTPLUS ||
           is_absolute(term);
}

static bool is_magnitude_of(const onnx_term *term, const onnx_term *x) {
    return term == x ? is_never_negative(x, &(int){0}) : is_absolute(term) && term->from == x;
}

static bool is_square(const onnx_term *term) {
    return term->kind == ONNX_PRODUCT && term->from == term->other;
}

/* The mean or the largest of the magnitudes, or the mean of the squares. Either may have been
 * scaled and shifted first. */
static bool read_statistic(const onnx_term *term, const onnx_term *x, divisor *out_divisor) {
    if (term->kind != ONNX_MEAN && term->kind != ONNX_LARGEST) return false;
    const onnx_line line = term->from == x ? (onnx_line){x, 1, 0} : trivet_onnx_line_of(term->from);
    if (line.slope <= 0 || line.offset < 0) return false;
    const onnx_term *of = line.base;
    const bool is_mean = term->kind == ONNX_MEAN;
    const double gain = is_mean ? line.slope / (double)x->width : line.slope;
    *out_divisor =
        (divisor){.of = is_mean ? L1 : LARGEST, .gain = gain, .epsilon = line.offset / gain};
    if (is_magnitude_of(of, x)) return true;
    out_divisor->of = SQUARES;
    return is_mean && is_square(of) && (of->from == x || is_magnitude_of(of->from, x));
}

static bool take_square(divisor *found) {
    if (found->of != L2 || found->epsilon > 0) return false;
    found->of = SQUARES;
    found->gain *= found->gain;
    found->low *= found->low;
    return true;
}

static bool take_root(divisor *found) {
    if (found->of != SQUARES || (found->epsilon > 0 && found->low > 0)) return false;
    found->of = found->epsilon > 0 ? ROOT_OF_SQUARES : L2;
    found->gain = sqrt(found->gain);
    found->low = sqrt(found->low);
    return true;
}

static bool keep_above(divisor *found, double least) {
    found->low = fmax(found->low, least / found->gain);
    return found->of != ROOT_OF_SQUARES;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING at most. */
static bool read_divisor(const onnx_term *term, const onnx_term *x, int nesting, divisor *found) {
    const onnx_line line = onnx_repeated_line_of(term);
    const onnx_term *base = line.base;
    if (line.slope <= 0 || line.offset < 0 || nesting == MAX_NESTING) return false;
    if (base->kind == ONNX_ROOT || (onnx_is_clip(base) && base->step.high >= FLT_MAX)) {
        if (!read_divisor(base->from, x, nesting + 1, found) ||
            !(onnx_is_clip(base) ? keep_above(found, base->step.low) : take_root(found)))
            return false;
    } else if (is_square(base)) {
        if (!read_divisor(base->from, x, nesting + 1, found) || !take_square(found)) return false;
    } else if (!read_statistic(base, x, found)) {
        return false;
    }
    found->gain *= line.slope;
    found->epsilon += line.offset / found->gain;
    if (found->low > 0) found->low += line.offset / found->gain;
    return found->of != ROOT_OF_SQUARES || line.offset == 0;
}

static const onnx_term *divide(onnx_import *import, const onnx_term *x, divisor by) {
    static const trivet_step_kind kinds[] = {[ROOT_OF_SQUARES] = TRIVET_STEP_RMS_NORMALISE,
                                             [L2] = TRIVET_STEP_L2_NORMALISE,
                                             [L1] = TRIVET_STEP_L1_NORMALISE,
                                             [LARGEST] = TRIVET_STEP_MAX_NORMALISE};
    const double width = (double)x->width;
    if (by.of == L2 && by.epsilon == 0 && by.low == 0 &&
        onnx_is_near(import, by.gain * sqrt(width), 1))
        by.of = ROOT_OF_SQUARES;
    if (by.of == ROOT_OF_SQUARES) {
        by.gain *= sqrt(width);
        by.epsilon /= width;
    }
    onnx_term *term = trivet_onnx_step(import, kinds[by.of], x);
    if (!term) return NULL;
    term->step.epsilon = (float)by.epsilon;
    if (by.low > 0) term->step.low = (float)by.low;
    return onnx_is_near(import, by.gain, 1)
               ? term
               : trivet_onnx_by_number(import, ONNX_SCALE, term, 1 / by.gain);
}

const onnx_term *trivet_onnx_by_norm(onnx_import *import, const onnx_term *x, const onnx_term *by) {
    /* Some releases of Keras bound the reciprocal, and not the norm. */
    by = onnx_unscaled(import, by);
    const bool is_bounded = onnx_is_clip(by) && by->step.low <= 0 && by->step.high > 0;
    const onnx_term *norm = onnx_operand_of(import, is_bounded ? by->from : by, ONNX_RECIPROCAL);
    divisor found;
    if (!norm || !read_divisor(norm, x, 0, &found) || found.of == SQUARES ||
        (is_bounded && !keep_above(&found, 1 / (double)by->step.high)))
        return NULL;
    return divide(import, x, found);
}
