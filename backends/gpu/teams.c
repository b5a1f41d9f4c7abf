#include "backends/arithmetic/arithmetic.h"
#include "backends/gpu/operations.h"
#include "runtime/base/support.h"

#include <stdlib.h>

trivet_status trivet_gpu_compile_for_teams(trivet_gpu *gpu, size_t threads,
                                           trivet_team_compiler *compile, void *replica,
                                           trivet_error *error) {
    while (threads > TRIVET_LANES && threads > trivet_gpu_limits_of(gpu)->group_threads)
        threads /= 2;
    for (;; threads /= 2) {
        const trivet_status status = compile(gpu, replica, threads, error);
        if (status != TRIVET_ERROR_LIMIT || threads == TRIVET_LANES) return status;
    }
}

trivet_status trivet_gpu_create_kernels(trivet_gpu *gpu, size_t bytes, size_t threads,
                                        trivet_team_compiler *compile, void **out_replica,
                                        trivet_error *error) {
    void *replica = calloc(1, bytes);
    if (!replica) return trivet_out_of_memory(error);
    const trivet_status status =
        trivet_gpu_compile_for_teams(gpu, threads, compile, replica, error);
    if (status == TRIVET_OK)
        *out_replica = replica;
    else
        trivet_gpu_destroy_kernels(gpu, replica);
    return status;
}

void trivet_gpu_destroy_kernels(void *device, void *replica) {
    (void)device;
    trivet_gpu_module_destroy(*(trivet_gpu_module **)replica);
    free(replica);
}
