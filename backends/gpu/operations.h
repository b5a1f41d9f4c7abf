/* The operations of a GPU backend. Each is defined in the sub-folder of its name. */
#ifndef TRIVET_BACKENDS_GPU_OPERATIONS_H
#define TRIVET_BACKENDS_GPU_OPERATIONS_H

#include "backends/gpu/gpu.h"

extern const trivet_backend_operation trivet_gpu_search, trivet_gpu_predict, trivet_gpu_cosine,
    trivet_gpu_encode, trivet_gpu_grid, trivet_gpu_probe;

/* The value of `operations` in a GPU's trivet_backend. */
#define TRIVET_GPU_OPERATIONS                                                                     \
    {                                                                                             \
        [TRIVET_OPERATION_SEARCH] = &trivet_gpu_search,                                           \
        [TRIVET_OPERATION_PREDICT] = &trivet_gpu_predict,                                         \
        [TRIVET_OPERATION_COSINE] = &trivet_gpu_cosine,                                           \
        [TRIVET_OPERATION_ENCODE] = &trivet_gpu_encode,                                           \
        [TRIVET_OPERATION_GRID] = &trivet_gpu_grid, [TRIVET_OPERATION_PROBE] = &trivet_gpu_probe, \
    }

#endif
