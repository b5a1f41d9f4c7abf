/* Sums over vectors, in float64 and in ascending order, so that they are the same everywhere. */
#ifndef TRIVET_OPS_FITTING_VECTORS_H
#define TRIVET_OPS_FITTING_VECTORS_H

#include <trivet/matrix.h>

#include <math.h>

static inline double trivet_dot64(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) sum += (double)a[at] * b[at];
    return sum;
}

/* 0 for a vector that cannot be scored: one that is zero, or not finite. */
static inline double trivet_inverse_norm64(const float *vector, size_t dimension) {
    const double square = trivet_dot64(vector, vector, dimension);
    return square > 0 && isfinite(square) ? 1 / sqrt(square) : 0;
}

/* A row of a matrix of contiguous float32, such as a copied agent's. */
static inline const float *trivet_row_of(const trivet_matrix *matrix, size_t row) {
    return (const float *)matrix->data + row * matrix->columns;
}

#endif
