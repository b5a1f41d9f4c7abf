#include "formats/onnx/term.h"

#include "formats/onnx/value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* One step takes at most a dozen terms. The limit also bounds every walk along a chain. */
enum { MAX_DEPTH = 12 * TRIVET_MAX_STEPS };

/* Exporters mask with the lowest float too. Folded into a bias, such numbers could overflow. */
#define LEAST_SHIFT (-0x1p100)

onnx_term *trivet_onnx_leaf(onnx_import *import, onnx_term_kind kind, size_t width) {
    onnx_term *term = trivet_onnx_alloc(import, 1, sizeof *term);
    if (!term) return NULL;
    *term = (onnx_term){
        .kind = kind, .node = import->node, .width = width, .number = import->term_count++};
    trivet_step_init(&term->step, sizeof term->step);
    return term;
}

onnx_term *trivet_onnx_term(onnx_import *import, onnx_term_kind kind, const onnx_term *from) {
    if (!from) return NULL;
    if (from->depth == MAX_DEPTH) {
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT, ONNX_TOO_MANY_STEPS, TRIVET_MAX_STEPS);
        return NULL;
    }
    onnx_term *term = trivet_onnx_leaf(import, kind, from->width);
    if (!term) return NULL;
    term->depth = from->depth + 1;
    term->from = from;
    return term;
}

onnx_term *trivet_onnx_step(onnx_import *import, trivet_step_kind kind, const onnx_term *from) {
    onnx_term *term = trivet_onnx_term(import, ONNX_STEP, from);
    if (term) term->step.kind = kind;
    return term;
}

onnx_term *trivet_onnx_pair(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                            const onnx_term *other) {
    onnx_term *term = other ? trivet_onnx_term(import, kind, from) : NULL;
    if (!term) return NULL;
    term->other = other;
    if (other->width > term->width) term->width = other->width;
    return term;
}

const onnx_term *trivet_onnx_activate(onnx_import *import, const onnx_term *from,
                                      trivet_activation activation, float alpha) {
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_ACTIVATION, from);
    if (!term) return NULL;
    term->step.activation = activation;
    term->step.alpha = alpha;
    return term;
}

const onnx_term *trivet_onnx_absolute(onnx_import *import, const onnx_term *from) {
    return trivet_onnx_activate(import, from, TRIVET_ACTIVATION_LEAKY_RELU, -1);
}

trivet_matrix trivet_onnx_matrix_of(onnx_row row, size_t width) {
    return (trivet_matrix){.data = row.numbers,
                           .rows = 1,
                           .columns = width,
                           .column_stride = (ptrdiff_t)(row.stride * sizeof(double)),
                           .type = TRIVET_FLOAT64};
}

static bool check_weights(onnx_import *import, const double *weights, size_t inputs,
                          int64_t outputs) {
    if (outputs < 1 || outputs > TRIVET_MAX_WIDTH) {
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT,
                         "it has %" PRId64 " outputs, and a layer has 1 to %d", outputs,
                         TRIVET_MAX_WIDTH);
        return false;
    }
    for (size_t at = inputs * (size_t)outputs; at--;) {
        if (trivet_onnx_depends_on_batch(weights[at]))
            return UNSUPPORTED(import, ONNX_DEPENDS_ON_BATCH);
        if (!isfinite((float)weights[at]))
            return UNSUPPORTED(import, "one of its weights is %g", weights[at]);
    }
    return true;
}

const onnx_term *trivet_onnx_dense(onnx_import *import, const onnx_term *from,
                                   const double *weights, int64_t outputs, bool is_transposed) {
    if (!from || !check_weights(import, weights, from->width, outputs)) return NULL;
    const size_t inputs = from->width;
    const size_t output_stride = is_transposed ? inputs : 1;
    const size_t input_stride = is_transposed ? 1 : (size_t)outputs;
    if (from->kind == ONNX_PERMUTED) {
        double *moved = trivet_onnx_alloc(import, inputs * (size_t)outputs, sizeof *moved);
        if (!moved) return NULL;
        for (size_t first = 0; first < (size_t)outputs * output_stride; first += output_stride)
            for (size_t input = 0; input < inputs; input++)
                moved[first + (size_t)from->row.numbers[input] * input_stride] =
                    weights[first + input * input_stride];
        weights = moved;
        from = from->from;
    }
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_DENSE, from);
    if (!term) return NULL;
    term->width = (size_t)outputs;
    term->step.weights = trivet_onnx_matrix_of((onnx_row){weights, input_stride}, inputs);
    term->step.weights.rows = term->width;
    term->step.weights.row_stride = (ptrdiff_t)(output_stride * sizeof *weights);
    return term;
}

static bool is_usable(onnx_import *import, double number) {
    if (!isfinite((float)number))
        return UNSUPPORTED(import, "it scales or shifts by %g, which is not finite in float32",
                           number);
    return !trivet_onnx_depends_on_batch(number) || UNSUPPORTED(import, ONNX_DEPENDS_ON_BATCH);
}

const onnx_term *trivet_onnx_mask(onnx_import *import, const onnx_term *from, onnx_row scale,
                                  onnx_row bias) {
    if (!from || !scale.numbers || !bias.numbers) return NULL;
    const size_t count = bias.stride ? from->width : 1;
    double *held = trivet_onnx_alloc(import, count, sizeof *held);
    if (!held) return NULL;
    for (size_t at = 0; at < count; at++) {
        held[at] = bias.numbers[at];
        /* A mask that is finite in float64 stays so, or a softmax of it alone would give NaN. */
        if (import->has_float64 && isfinite(held[at])) held[at] = fmax(held[at], -FLT_MAX);
        if ((float)held[at] != -INFINITY && !is_usable(import, held[at])) return NULL;
    }
    bias.numbers = held;
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_MASK, from);
    if (!term) return NULL;
    term->step.scale = trivet_onnx_matrix_of(scale, term->width);
    term->step.bias = trivet_onnx_matrix_of(bias, term->width);
    return term;
}

const onnx_term *trivet_onnx_by_row(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                                    onnx_row row) {
    static const double one = 1;
    if (!from || !row.numbers) return NULL;
    bool is_uniform = true;
    for (size_t at = 0; at < (row.stride ? from->width : 1); at++) {
        if (kind == ONNX_SHIFT && row.numbers[at] < LEAST_SHIFT)
            return trivet_onnx_mask(import, from, (onnx_row){&one, 0}, row);
        if (!is_usable(import, row.numbers[at])) return NULL;
        is_uniform &= row.numbers[at] == row.numbers[0];
    }
    if (is_uniform && row.numbers[0] == (kind == ONNX_SCALE ? 1 : 0)) return from;
    onnx_term *term = trivet_onnx_term(import, kind, from);
    if (term) term->row = (onnx_row){row.numbers, !is_uniform};
    return term;
}

const onnx_term *trivet_onnx_by_number(onnx_import *import, onnx_term_kind kind,
                                       const onnx_term *from, double number) {
    double *kept = trivet_onnx_alloc(import, 1, sizeof *kept);
    if (kept) *kept = number;
    return trivet_onnx_by_row(import, kind, from, (onnx_row){kept, 0});
}

onnx_line trivet_onnx_line_of(const onnx_term *term) {
    onnx_line line = {term, 1, 0};
    for (; (term->kind == ONNX_SCALE || term->kind == ONNX_SHIFT) && !term->row.stride;
         line.base = term = term->from) {
        if (term->kind == ONNX_SCALE)
            line.slope *= term->row.numbers[0];
        else
            line.offset += line.slope * term->row.numbers[0];
    }
    return line;
}
