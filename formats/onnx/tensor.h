/* Reads the tensors that are stored in a model's files, as constants. */
#ifndef TRIVET_FORMATS_ONNX_TENSOR_H
#define TRIVET_FORMATS_ONNX_TENSOR_H

#include "formats/onnx/value.h"

bool trivet_onnx_read_tensor(onnx_import *import, const TrivetOnnx__Tensor *tensor,
                             onnx_value *out_value);

/* Returns the bytes of a tensor that is stored in an external file. */
const void *trivet_onnx_read_external(onnx_import *import, const TrivetOnnx__Tensor *tensor,
                                      size_t bytes);

#endif
