/* Buffers from the runtime's memory pool, and the pool's statistics. */
#ifndef TRIVET_MEMORY_H
#define TRIVET_MEMORY_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_BUFFER_ALIGNMENT 256

/* Sums over host, page-locked and device memory. */
typedef struct trivet_pool_stats {
    size_t size;
    uint64_t requests;              /* for scratch and callers' buffers */
    uint64_t reused;                /* requests that were served from kept memory */
    uint64_t used_bytes;            /* scratch and callers' buffers in use now */
    uint64_t kept_bytes;            /* free, and kept for reuse */
    uint64_t peak_bytes;            /* the highest sum of used_bytes and kept_bytes */
    uint64_t locked_bytes;          /* used and kept bytes that are page-locked */
    uint64_t device_bytes;          /* used and kept bytes that are on devices */
    uint64_t resident_host_bytes;   /* tables, rosters and models; not counted above */
    uint64_t resident_device_bytes; /* their copies on devices */
} trivet_pool_stats;

TRIVET_API void trivet_pool_stats_init(trivet_pool_stats *stats, size_t size);

/* Allocates uninitialised host memory from the pool. A GPU reads inputs from such a buffer
 * directly, several times faster than from other memory. It stays valid if a device fails. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_buffer_create(trivet_runtime *runtime, size_t bytes,
                                                              void **out_buffer,
                                                              trivet_error *error);

/* Returns a buffer to the pool. No call may be using it. NULL is ignored. */
TRIVET_API void trivet_buffer_destroy(trivet_runtime *runtime, void *buffer);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_runtime_pool_stats(trivet_runtime *runtime,
                                                                   trivet_pool_stats *out_stats,
                                                                   trivet_error *error);

/* Frees kept memory until at most `keep_bytes` is left. The pool does this by itself when an
 * allocation fails. */
TRIVET_API void trivet_runtime_trim(trivet_runtime *runtime, size_t keep_bytes);

#ifdef __cplusplus
}
#endif

#endif
