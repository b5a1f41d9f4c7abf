/* OpenBLAS, opened when first needed. */
#ifndef TRIVET_BACKENDS_CPU_BLAS_H
#define TRIVET_BACKENDS_CPU_BLAS_H

#include <trivet/status.h>

/* Loads OpenBLAS once per process. Fails with TRIVET_ERROR_UNAVAILABLE if it is not installed. */
trivet_status trivet_blas_load(trivet_error *error);

/* c += a * b transposed, in row-major float32, on the calling thread. Strides are in floats. */
void trivet_blas_multiply(size_t rows, size_t outputs, size_t inputs, const float *a,
                          size_t a_stride, const float *b, size_t b_stride, float *c,
                          size_t c_stride);

#endif
