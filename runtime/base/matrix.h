/* Validates callers' matrices, and converts their rows to float32. */
#ifndef TRIVET_RUNTIME_BASE_MATRIX_H
#define TRIVET_RUNTIME_BASE_MATRIX_H

#include <trivet/matrix.h>
#include <trivet/status.h>

/* Refuses a matrix that cannot be read. `name` is what messages call it. */
trivet_status trivet_matrix_check(const trivet_matrix *matrix, const char *name,
                                  trivet_error *error);

/* Also refuses rows of another width. A matrix with no rows passes for any width. */
trivet_status trivet_matrix_check_width(const trivet_matrix *matrix, const char *name, size_t width,
                                        trivet_error *error);

/* Converts `count` rows to float32, `stride` floats apart, and zeroes the gap after each. */
void trivet_matrix_read(const trivet_matrix *matrix, size_t first, size_t count, size_t stride,
                        float *out_rows);

/* Returns a pointer to the row if it is already aligned, contiguous float32; otherwise NULL. */
static inline const float *trivet_matrix_direct_row(const trivet_matrix *matrix, size_t row) {
    const char *start = (const char *)matrix->data + (ptrdiff_t)row * matrix->row_stride;
    const bool direct = matrix->type == TRIVET_FLOAT32 && matrix->column_stride == sizeof(float) &&
                        ((uintptr_t)start | (uintptr_t)matrix->row_stride) % sizeof(float) == 0;
    return direct ? (const float *)(const void *)start : NULL;
}

#endif
