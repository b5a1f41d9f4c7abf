/* A read-only view of the caller's numbers. */
#ifndef TRIVET_MATRIX_H
#define TRIVET_MATRIX_H

#include <trivet/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Element types, in native byte order. Values are rounded to the nearest float32 when read. */
typedef enum trivet_type {
    TRIVET_FLOAT32 = 0,
    TRIVET_FLOAT64 = 1,
    TRIVET_FLOAT16 = 2,
    TRIVET_BFLOAT16 = 3
} trivet_type;

/* Element (r, c) is at data + r * row_stride + c * column_stride, at any alignment. Strides are in
 * bytes and may be zero or negative. A zeroed struct is an empty matrix. It never gains fields. */
typedef struct trivet_matrix {
    const void *data;
    size_t rows;
    size_t columns;
    ptrdiff_t row_stride;
    ptrdiff_t column_stride;
    trivet_type type;
} trivet_matrix;

/* Returns a view of `rows` contiguous rows of float32. */
TRIVET_API trivet_matrix trivet_matrix_of(const float *data, size_t rows, size_t columns);

/* Returns a view of `count` rows from row `first`, or fewer if the matrix ends sooner. */
TRIVET_API trivet_matrix trivet_matrix_slice(const trivet_matrix *matrix, size_t first,
                                             size_t count);

/* Copies the matrix into contiguous rows of float32. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_matrix_copy(const trivet_matrix *matrix,
                                                            float *out_rows, trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
