/* Knows layer normalisation and softmax when they are spelled out. Each function gives NULL, and
 * does not fail, for terms that it does not know. */
#ifndef TRIVET_FORMATS_ONNX_PATTERNS_WHOLE_ROW_H
#define TRIVET_FORMATS_ONNX_PATTERNS_WHOLE_ROW_H

#include "formats/onnx/term.h"

const onnx_term *trivet_onnx_whole_product(onnx_import *import, const onnx_term *factor,
                                           const onnx_term *by);

/* a + sign * b, where `sign` is 1 or -1. */
const onnx_term *trivet_onnx_whole_sum(onnx_import *import, const onnx_term *a, double sign,
                                       const onnx_term *b);

/* Whether it is a variance, which a clip at 0 guards only against rounding. */
bool trivet_onnx_is_variance(const onnx_import *import, const onnx_term *term);

#endif
