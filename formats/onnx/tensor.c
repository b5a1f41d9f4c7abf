#include "formats/onnx/tensor.h"

#include <trivet/matrix.h>

#include "formats/io/support.h"

#include <math.h>
#include <string.h>

/* A tensor's stored numbers. Except in `raw`, narrow types are in the low bytes of an int32. */
typedef struct elements {
    const unsigned char *data;
    size_t count, stride;
} elements;

static size_t bytes_of(int32_t type) {
    switch (type) {
    case ONNX_BOOL:
        return 1;
    case ONNX_FLOAT16:
    case ONNX_BFLOAT16:
        return 2;
    case ONNX_FLOAT32:
    case ONNX_INT32:
        return 4;
    case ONNX_FLOAT64:
    case ONNX_INT64:
        return 8;
    default:
        return 0;
    }
}

static elements listed_elements(const TrivetOnnx__Tensor *tensor) {
    switch (tensor->type) {
    case ONNX_FLOAT32:
        return (elements){(void *)tensor->floats, tensor->n_floats, 4};
    case ONNX_FLOAT64:
        return (elements){(void *)tensor->doubles, tensor->n_doubles, 8};
    case ONNX_INT64:
        return (elements){(void *)tensor->int64s, tensor->n_int64s, 8};
    default:
        return (elements){(void *)tensor->int32s, tensor->n_int32s, 4};
    }
}

static double number_at(int32_t type, const unsigned char *at) {
    if (type == ONNX_BOOL) return *at != 0;
    if (type == ONNX_INT32) return (int32_t)little_endian(at, 4);
    if (type == ONNX_INT64) return (double)(int64_t)little_endian(at, 8);
    if (type == ONNX_FLOAT64) {
        double number;
        memcpy(&number, at, sizeof number);
        return number;
    }
    float number;
    if (type == ONNX_FLOAT32) {
        memcpy(&number, at, sizeof number);
        return number;
    }
    const trivet_matrix half = {.data = at,
                                .rows = 1,
                                .columns = 1,
                                .type = type == ONNX_FLOAT16 ? TRIVET_FLOAT16 : TRIVET_BFLOAT16};
    return trivet_matrix_copy(&half, &number, NULL) == TRIVET_OK ? number : NAN;
}

bool trivet_onnx_read_tensor(onnx_import *import, const TrivetOnnx__Tensor *tensor,
                             onnx_value *out_value) {
    const size_t bytes = bytes_of(tensor->type);
    if (!bytes)
        return UNSUPPORTED(import,
                           "tensor \"%.80s\" has element type %d; only floats of 16 to 64 bits, "
                           "int32, int64 and bool are read",
                           tensor->name, tensor->type);
    onnx_shape shape = {0};
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        if (!trivet_onnx_extend(import, &shape, tensor->dims[axis])) return false;
    const size_t count = (size_t)trivet_onnx_span(&shape, 0);

    elements found = listed_elements(tensor);
    if (tensor->has_raw) found = (elements){tensor->raw.data, tensor->raw.len / bytes, bytes};
    if (tensor->is_external) {
        found = (elements){trivet_onnx_read_external(import, tensor, count * bytes), count, bytes};
        if (!found.data) return false;
    }
    if (found.count != count)
        return MALFORMED(import, "tensor \"%.80s\" holds %zu numbers, and its shape needs %zu",
                         tensor->name, found.count, count);

    double *numbers = trivet_onnx_constant(import, &shape, !onnx_is_float(tensor->type), out_value);
    for (size_t at = 0; numbers && at < count; at++) {
        if (at % 65536 == 0 && !trivet_onnx_may_go_on(import)) return false;
        numbers[at] = number_at(tensor->type, found.data + at * found.stride);
    }
    import->has_float64 |= tensor->type == ONNX_FLOAT64;
    if (onnx_is_half(tensor->type))
        import->rounding = fmax(import->rounding, tensor->type == ONNX_FLOAT16 ? 0x1p-11 : 0x1p-8);
    return numbers != NULL;
}
