/* Looks through the constants and broadcasts that exporters put between the parts of a pattern. */
#ifndef TRIVET_FORMATS_ONNX_PATTERNS_MATCHING_H
#define TRIVET_FORMATS_ONNX_PATTERNS_MATCHING_H

#include "formats/onnx/term.h"

#include <math.h>

/* Whether the numbers are equal, to within the rounding of the file's constants. */
static inline bool onnx_is_near(const onnx_import *import, double found, double expected) {
    return fabs(found - expected) <= 2 * import->rounding * fabs(expected);
}

/* As trivet_onnx_line_of, but it also looks through ONNX_REPEATED. */
static inline onnx_line onnx_repeated_line_of(const onnx_term *term) {
    onnx_line line = trivet_onnx_line_of(term);
    while (line.base->kind == ONNX_REPEATED) {
        const onnx_line inner = trivet_onnx_line_of(line.base->from);
        line = (onnx_line){inner.base, line.slope * inner.slope,
                           line.offset + line.slope * inner.offset};
    }
    return line;
}

/* Strips scales that cancel, such as a sum and its division by the width. NULL gives NULL. */
static inline const onnx_term *onnx_unscaled(const onnx_import *import, const onnx_term *term) {
    if (!term) return NULL;
    const onnx_line line = onnx_repeated_line_of(term);
    return line.offset == 0 && onnx_is_near(import, line.slope, 1) ? line.base : term;
}

/* Returns x if the term is kind(x); else NULL. */
static inline const onnx_term *onnx_operand_of(const onnx_import *import, const onnx_term *term,
                                               onnx_term_kind kind) {
    term = onnx_unscaled(import, term);
    return term && term->kind == kind ? term->from : NULL;
}

/* A mask's scale is 1 or 0 for each value. */
static inline bool onnx_is_mask(const onnx_term *term) {
    return term->kind == ONNX_STEP && term->step.kind == TRIVET_STEP_MASK;
}

static inline bool onnx_is_clip(const onnx_term *term) {
    return term->kind == ONNX_STEP && term->step.kind == TRIVET_STEP_CLIP;
}

static inline bool onnx_is_within(onnx_row row, size_t width, double low, double high) {
    for (size_t at = 0; at < (row.stride ? width : 1); at++)
        if (row.numbers[at] < low || row.numbers[at] > high) return false;
    return true;
}

#endif
