/* Knows layer normalisation and softmax when they are spelled out. Each function gives NULL, and
 * does not fail, for terms that it does not know. */
#ifndef TRIVET_FORMATS_ONNX_PATTERNS_PATTERNS_H
#define TRIVET_FORMATS_ONNX_PATTERNS_PATTERNS_H

#include "formats/onnx/term.h"

/* Gives an activation or a normalisation where the product spells one out. */
const onnx_term *trivet_onnx_multiply(onnx_import *import, const onnx_term *a, const onnx_term *b);

/* The same for a + sign * b, where `sign` is 1 or -1. */
const onnx_term *trivet_onnx_add(onnx_import *import, const onnx_term *a, double sign,
                                 const onnx_term *b);

/* The ReLU, leaky ReLU, ELU or clip at 0 that the term spells out, or NULL without failing. */
const onnx_term *trivet_onnx_by_sides(onnx_import *import, const onnx_term *term);

/* The softmax or layer normalisation that equals factor * by, or NULL without failing. */
const onnx_term *trivet_onnx_whole_product(onnx_import *import, const onnx_term *factor,
                                           const onnx_term *by);

/* a + sign * b, where `sign` is 1 or -1. */
const onnx_term *trivet_onnx_whole_sum(onnx_import *import, const onnx_term *a, double sign,
                                       const onnx_term *b);

/* Whether it is a variance, which a clip at 0 guards only against rounding. */
bool trivet_onnx_is_variance(const onnx_import *import, const onnx_term *term);

#endif
