#include "backends/list.h"

#include "runtime/base/support.h"

/* A backend that was left out of the build still reports why it has no device. */
#define LEFT_OUT(backend, headers)                                                                 \
    static trivet_status discover_##backend(                                                       \
        const trivet_services *services, bool named,                                               \
        trivet_candidate out_candidates[TRIVET_MAX_BACKEND_DEVICES], size_t *out_count,            \
        trivet_error *error) {                                                                     \
        (void)services, (void)named, (void)out_candidates;                                         \
        *out_count = 0;                                                                            \
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,                                        \
                           "this build has no such backend: install %s and build again", headers); \
    }                                                                                              \
    const trivet_backend trivet_##backend##_backend = {.name = #backend,                           \
                                                       .discover = discover_##backend}

#ifndef TRIVET_WITH_CUDA
LEFT_OUT(cuda, "the CUDA Toolkit");
#endif
#ifndef TRIVET_WITH_OPENCL
LEFT_OUT(opencl, "the OpenCL headers");
#endif

const trivet_backend *const trivet_backends[] = {&trivet_cuda_backend, &trivet_opencl_backend,
                                                 &trivet_cpu_backend, NULL};
