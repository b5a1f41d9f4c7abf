/* The few cuBLAS functions in use, declared here so that the build does not need its headers. */
#ifndef TRIVET_BACKENDS_CUDA_BLAS_H
#define TRIVET_BACKENDS_CUDA_BLAS_H

#include <cuda.h>

enum {
    TRIVET_CUBLAS_SUCCESS = 0,
    TRIVET_CUBLAS_ALLOC_FAILED = 3,
    TRIVET_CUBLAS_AS_STORED = 0,
    TRIVET_CUBLAS_TRANSPOSED = 1,
    TRIVET_CUBLAS_PEDANTIC_MATH = 2, /* float32 throughout, whatever the environment asks for */
};

int cublasCreate_v2(void **out_handle);
int cublasDestroy_v2(void *handle);
int cublasSetMathMode(void *handle, int mode);
int cublasSetStream_v2(void *handle, CUstream stream);
int cublasSgemm_v2(void *handle, int a_form, int b_form, int m, int n, int k, const float *alpha,
                   CUdeviceptr a, int a_stride, CUdeviceptr b, int b_stride, const float *beta,
                   CUdeviceptr c, int c_stride);

#define TRIVET_CUBLAS_FUNCTIONS(X) \
    X(cublasCreate_v2)             \
    X(cublasDestroy_v2) X(cublasSetMathMode) X(cublasSetStream_v2) X(cublasSgemm_v2)

#endif
