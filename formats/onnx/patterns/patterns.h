/* Recognises activations and normalisations that an exporter has expanded into basic operators. */
#ifndef TRIVET_FORMATS_ONNX_PATTERNS_PATTERNS_H
#define TRIVET_FORMATS_ONNX_PATTERNS_PATTERNS_H

#include "formats/onnx/term.h"

/* Returns a * b: as an activation or a normalisation if it matches one, or else as a product. */
const onnx_term *trivet_onnx_multiply(onnx_import *import, const onnx_term *a, const onnx_term *b);

/* As trivet_onnx_multiply, for a + sign * b, where `sign` is 1 or -1. */
const onnx_term *trivet_onnx_add(onnx_import *import, const onnx_term *a, double sign,
                                 const onnx_term *b);

/* The ReLU, leaky ReLU, ELU or clip at 0 that equals the term, or NULL without failing. Steps go
 * before it if the term treats NaN or an infinity differently. */
const onnx_term *trivet_onnx_by_sides(onnx_import *import, const onnx_term *term);

/* The layer normalisation that equals factor * by, or NULL without failing. */
const onnx_term *trivet_onnx_whole_product(onnx_import *import, const onnx_term *factor,
                                           const onnx_term *by);

/* The stage of a layer normalisation that equals a + sign * b, or NULL likewise. */
const onnx_term *trivet_onnx_whole_sum(onnx_import *import, const onnx_term *a, double sign,
                                       const onnx_term *b);

/* The softmax or log-softmax of x, less any subtraction of the row's largest value. */
const onnx_term *trivet_onnx_softmax(onnx_import *import, const onnx_term *x,
                                     trivet_activation activation);

/* The softmax that equals factor * by, or NULL without failing. */
const onnx_term *trivet_onnx_softmax_product(onnx_import *import, const onnx_term *factor,
                                             const onnx_term *by);

/* The log-softmax or ONNX_MINUS_LARGEST that equals a - b, or NULL likewise. */
const onnx_term *trivet_onnx_softmax_difference(onnx_import *import, const onnx_term *a,
                                                const onnx_term *b);

/* The RMS or unit normalisation that equals x * by, or NULL likewise. */
const onnx_term *trivet_onnx_by_norm(onnx_import *import, const onnx_term *x, const onnx_term *by);

/* `factor`, if it is exp(x) - 1 and `by` is Kahan's correction x / log(exp(x)); else NULL. */
const onnx_term *trivet_onnx_corrected_expm1(onnx_import *import, const onnx_term *factor,
                                             const onnx_term *by);

/* The function that Where(truth, a, b) only guards, or NULL without failing. */
const onnx_term *trivet_onnx_guarded(onnx_import *import, const onnx_term *truth,
                                     const onnx_term *a, const onnx_term *b);

/* Whether the term is a variance, so that clipping it at 0 only guards against rounding. */
bool trivet_onnx_is_variance(const onnx_import *import, const onnx_term *term);

#endif
