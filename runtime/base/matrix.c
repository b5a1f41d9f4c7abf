#include "runtime/base/matrix.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"

#include <string.h>

trivet_matrix trivet_matrix_of(const float *data, size_t rows, size_t columns) {
    return (trivet_matrix){.data = data,
                           .rows = rows,
                           .columns = columns,
                           .row_stride = (ptrdiff_t)(columns * sizeof(float)),
                           .column_stride = sizeof(float),
                           .type = TRIVET_FLOAT32};
}

trivet_matrix trivet_matrix_slice(const trivet_matrix *matrix, size_t first, size_t count) {
    if (!matrix) return (trivet_matrix){0};
    trivet_matrix slice = *matrix;
    slice.rows = first < matrix->rows ? trivet_min(count, matrix->rows - first) : 0;
    if (slice.rows && slice.data)
        slice.data = (const char *)matrix->data + (ptrdiff_t)first * matrix->row_stride;
    return slice;
}

trivet_status trivet_matrix_check(const trivet_matrix *matrix, const char *name,
                                  trivet_error *error) {
    if (!matrix) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: the matrix is NULL", name);
    if ((unsigned)matrix->type > TRIVET_BFLOAT16)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: %d is not a trivet_type", name,
                           (int)matrix->type);
    if (!matrix->rows || !matrix->columns) return TRIVET_OK;
    if (!matrix->data) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: data is NULL", name);
    if (matrix->rows > PTRDIFF_MAX / sizeof(double) / matrix->columns)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s: %zu x %zu is too large to address", name,
                           matrix->rows, matrix->columns);
    return TRIVET_OK;
}

trivet_status trivet_matrix_check_width(const trivet_matrix *matrix, const char *name, size_t width,
                                        trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check(matrix, name, error));
    if (matrix->rows && matrix->columns != width)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: dimension %zu, where %zu is needed",
                           name, matrix->columns, width);
    return TRIVET_OK;
}

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_float16(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
    const uint32_t exponent = (half >> 10) & 31U;
    const uint32_t fraction = half & 1023U;
    if (exponent == 0) return (float)fraction * (sign ? -0x1p-24F : 0x1p-24F);
    return from_bits(sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
}

static float read_element(const char *at, trivet_type type) {
    if (type == TRIVET_FLOAT32) {
        float value;
        memcpy(&value, at, sizeof value);
        return value;
    }
    if (type == TRIVET_FLOAT64) {
        double value;
        memcpy(&value, at, sizeof value);
        return (float)value;
    }
    uint16_t half;
    memcpy(&half, at, sizeof half);
    return type == TRIVET_FLOAT16 ? from_float16(half) : from_bits((uint32_t)half << 16);
}

void trivet_matrix_read(const trivet_matrix *matrix, size_t first, size_t count, size_t stride,
                        float *out_rows) {
    const size_t columns = matrix->columns;
    const size_t row_bytes = columns * sizeof(float);
    if (!count || !stride) return;
    if (!columns) {
        memset(out_rows, 0, count * stride * sizeof(float));
        return;
    }
    const char *start = (const char *)matrix->data + (ptrdiff_t)first * matrix->row_stride;
    const bool plain = matrix->type == TRIVET_FLOAT32 && matrix->column_stride == sizeof(float);
    if (plain && stride == columns && matrix->row_stride == (ptrdiff_t)row_bytes) {
        memcpy(out_rows, start, count * row_bytes);
        return;
    }
    for (size_t row = 0; row < count; row++) {
        const char *from = start + (ptrdiff_t)row * matrix->row_stride;
        float *to = out_rows + row * stride;
        if (plain)
            memcpy(to, from, row_bytes);
        else
            for (size_t column = 0; column < columns; column++)
                to[column] =
                    read_element(from + (ptrdiff_t)column * matrix->column_stride, matrix->type);
        if (stride > columns) memset(to + columns, 0, (stride - columns) * sizeof(float));
    }
}

trivet_status trivet_matrix_copy(const trivet_matrix *matrix, float *out_rows,
                                 trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check(matrix, "matrix", error));
    if (!matrix->rows || !matrix->columns) return TRIVET_OK;
    TRIVET_REQUIRE(out_rows, error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_matrix_read(matrix, 0, matrix->rows, matrix->columns, out_rows);
    trivet_float_mode_leave(mode);
    return TRIVET_OK;
}
