/* The operations, for any backend that stands on gpu.h. */
#ifndef TRIVET_BACKENDS_GPU_OPERATIONS_H
#define TRIVET_BACKENDS_GPU_OPERATIONS_H

#include "backends/gpu/gpu.h"

extern const trivet_backend_operation trivet_gpu_search, trivet_gpu_predict, trivet_gpu_cosine,
    trivet_gpu_grid, trivet_gpu_probe;

/* Such a backend's `operations`. */
#define TRIVET_GPU_OPERATIONS                                                                     \
    {                                                                                             \
        [TRIVET_OPERATION_SEARCH] = &trivet_gpu_search,                                           \
        [TRIVET_OPERATION_PREDICT] = &trivet_gpu_predict,                                         \
        [TRIVET_OPERATION_COSINE] = &trivet_gpu_cosine,                                           \
        [TRIVET_OPERATION_GRID] = &trivet_gpu_grid, [TRIVET_OPERATION_PROBE] = &trivet_gpu_probe, \
    }

typedef trivet_status trivet_team_compiler(trivet_gpu *gpu, void *replica, size_t threads,
                                           trivet_error *error);

/* Compiles kernels that use teams.cl, with work-groups of `threads` or, while the device cannot run
 * those, half as many, down to one team. */
trivet_status trivet_gpu_compile_for_teams(trivet_gpu *gpu, size_t threads,
                                           trivet_team_compiler *compile, void *replica,
                                           trivet_error *error);

/* The same, into a new replica of `bytes` that holds only kernels, and begins with their module. */
trivet_status trivet_gpu_create_kernels(trivet_gpu *gpu, size_t bytes, size_t threads,
                                        trivet_team_compiler *compile, void **out_replica,
                                        trivet_error *error);
void trivet_gpu_destroy_kernels(void *device, void *replica);

#endif
