#include "formats/onnx/term.h"

#include "formats/onnx/value.h"

#include <math.h>

/* One step takes at most a dozen terms. The limit also bounds every walk along a chain. */
enum { MAX_DEPTH = 12 * TRIVET_MAX_STEPS };

onnx_term *trivet_onnx_term(onnx_import *import, onnx_term_kind kind, const onnx_term *from) {
    if (!from) return NULL;
    if (from->depth == MAX_DEPTH) {
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT, "the model is past the limit of %d steps",
                         TRIVET_MAX_STEPS);
        return NULL;
    }
    onnx_term *term = trivet_onnx_alloc(import, 1, sizeof *term);
    if (!term) return NULL;
    *term = (onnx_term){.kind = kind,
                        .node = import->node,
                        .width = from->width,
                        .depth = from->depth + 1,
                        .from = from};
    trivet_step_init(&term->step, sizeof term->step);
    return term;
}

onnx_term *trivet_onnx_step(onnx_import *import, trivet_step_kind kind, const onnx_term *from) {
    onnx_term *term = trivet_onnx_term(import, ONNX_STEP, from);
    if (term) term->step.kind = kind;
    return term;
}

const onnx_term *trivet_onnx_pair(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                                  const onnx_term *other) {
    onnx_term *term = other ? trivet_onnx_term(import, kind, from) : NULL;
    if (term) term->other = other;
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

static bool is_usable(onnx_import *import, double number) {
    if (!isfinite((float)number))
        return UNSUPPORTED(import, "it scales or shifts by %g, which is not finite in float32",
                           number);
    return !trivet_onnx_depends_on_batch(number) ||
           UNSUPPORTED(import, "its result depends on the size of the batch");
}

const onnx_term *trivet_onnx_by_row(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                                    onnx_row row) {
    if (!from || !row.numbers) return NULL;
    bool is_uniform = true;
    for (size_t at = 0; at < (row.stride ? from->width : 1); at++) {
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
