/* Times a device's raw copies, kernel launches and matrix products. `trivet bench` uses this. */
#ifndef TRIVET_PROBE_H
#define TRIVET_PROBE_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_PROBE_ORDER_STEP 16 /* a matrix's order is a multiple of this */
#define TRIVET_MAX_PROBE_ORDER 8192

typedef struct trivet_probe trivet_probe;

typedef enum trivet_copy {
    TRIVET_COPY_NONE = 0,
    TRIVET_COPY_TO_DEVICE = 1,
    TRIVET_COPY_TO_HOST = 2,
    TRIVET_COPY_ON_DEVICE = 3 /* the CPU's only kind of copy; it uses all threads */
} trivet_copy;

typedef enum trivet_host_memory {
    TRIVET_HOST_PAGE_LOCKED = 0,
    TRIVET_HOST_PAGEABLE = 1,
    /* To the device only: pageable blocks are packed into page-locked memory and sent at once. */
    TRIVET_HOST_GATHERED = 2
} trivet_host_memory;

/* A probe allocates twice `bytes` and three matrices, on the host and again on a GPU. */
typedef struct trivet_probe_options {
    size_t size;
    size_t bytes; /* the most that a task copies in all; default: 1 MiB */
    size_t order; /* of the largest matrices; default: 256 */
} trivet_probe_options;

/* A task runs copies, a matrix product, or both at once on two streams. With neither, the default,
 * it launches a kernel that writes one word; on the CPU, each thread writes one. */
typedef struct trivet_probe_task {
    size_t size;
    trivet_copy copy;
    trivet_host_memory host;
    size_t bytes;  /* of each copy */
    size_t copies; /* queued one after another; default: 1 */
    size_t order;  /* of square float32 matrices that are on the device already; 0 for none */
    bool use_blas; /* cuBLAS multiplies, in place of the kernel that models use */
} trivet_probe_task;

TRIVET_API void trivet_probe_options_init(trivet_probe_options *options, size_t size);
TRIVET_API void trivet_probe_task_init(trivet_probe_task *task, size_t size);

/* A probe uses one device, so the runtime must name a backend and disable fallback. Concurrent
 * tasks on one probe run one at a time. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_create(trivet_runtime *runtime,
                                                             const trivet_probe_options *options,
                                                             trivet_probe **out_probe,
                                                             trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_probe_destroy(trivet_probe *probe);

/* Runs the task on generated data, and reports whether every byte arrived and the product is exact.
 * A task that the device cannot run fails with TRIVET_ERROR_UNSUPPORTED. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_check(trivet_probe *probe,
                                                            const trivet_probe_task *task,
                                                            bool *out_is_right,
                                                            trivet_error *error);

/* Runs the task `count` times, and gives the host's wall-clock time from each start to completion.
 * Call trivet_probe_check first, because memory that was never written may be faster. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_time(trivet_probe *probe,
                                                           const trivet_probe_task *task,
                                                           size_t count, double *out_seconds,
                                                           trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
