/* What a device can do apart from any operation: how long its copies, launches and matrix products
 * take. `trivet bench` is built on this. */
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
    TRIVET_COPY_ON_DEVICE = 3 /* the only copy that the CPU has, on all its threads */
} trivet_copy;

typedef enum trivet_host_memory {
    TRIVET_HOST_PAGE_LOCKED = 0,
    TRIVET_HOST_PAGEABLE = 1,
    /* To the device only: pageable pieces are gathered in page-locked memory, and go as one. */
    TRIVET_HOST_GATHERED = 2
} trivet_host_memory;

/* The probe takes twice `bytes` and three matrices, on the host and again on a GPU. */
typedef struct trivet_probe_options {
    size_t size;
    size_t bytes; /* the most that a task copies in all; default: 1 MiB */
    size_t order; /* of its largest matrices; default: 256 */
} trivet_probe_options;

/* Copies, a matrix product, or both at once on two streams. With neither, the default, it launches
 * a kernel that writes one word or, on the CPU, has each thread do so. */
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

/* A probe stays on one device, so the runtime must name its backend and have no fallback. Tasks on
 * one probe take turns. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_create(trivet_runtime *runtime,
                                                             const trivet_probe_options *options,
                                                             trivet_probe **out_probe,
                                                             trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_probe_destroy(trivet_probe *probe);

/* Fills the task's memory with made-up data, does the task, and says whether every byte arrived and
 * the product is exact. A task that the device does not have is TRIVET_ERROR_UNSUPPORTED. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_check(trivet_probe *probe,
                                                            const trivet_probe_task *task,
                                                            bool *out_is_right,
                                                            trivet_error *error);

/* Does the task `count` times, and gives each one's time by the host's clock, from its start until
 * the host has seen it end. Check it first, since memory that was never written may be faster. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_probe_time(trivet_probe *probe,
                                                           const trivet_probe_task *task,
                                                           size_t count, double *out_seconds,
                                                           trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
