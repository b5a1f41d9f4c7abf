/* Compiled kernels, in memory and on disk. The cache never fails a call: what it cannot read, trust
 * or write is a miss. Every call is thread-safe. */
#ifndef TRIVET_RUNTIME_CACHE_KERNEL_CACHE_H
#define TRIVET_RUNTIME_CACHE_KERNEL_CACHE_H

#include <trivet/stats.h>

#include "runtime/base/log.h"

typedef struct trivet_kernel_cache trivet_kernel_cache;

typedef struct trivet_kernel_key {
    const char *source;
    const char *options;
    const char *device;
    const char *driver; /* the versions of the driver and the compiler */
} trivet_kernel_key;

/* `directory` and `disk_bytes` are as in trivet_runtime_options. Touches no file yet. */
trivet_status trivet_kernel_cache_create(const char *directory, size_t disk_bytes,
                                         const trivet_logger *logger,
                                         trivet_kernel_cache **out_cache, trivet_error *error);

/* NULL is ignored. */
void trivet_kernel_cache_destroy(trivet_kernel_cache *cache);

/* A copy of the binary for the caller to free, or NULL. */
void *trivet_kernel_cache_get(trivet_kernel_cache *cache, const trivet_kernel_key *key,
                              size_t *out_bytes);

/* Adds or replaces an entry. */
void trivet_kernel_cache_put(trivet_kernel_cache *cache, const trivet_kernel_key *key,
                             const void *binary, size_t bytes);

trivet_kernel_cache_stats trivet_kernel_cache_read_stats(const trivet_kernel_cache *cache);

/* For pthread_atfork. */
void trivet_kernel_cache_before_fork(trivet_kernel_cache *cache);
void trivet_kernel_cache_after_fork_in_parent(trivet_kernel_cache *cache);
void trivet_kernel_cache_after_fork_in_child(trivet_kernel_cache *cache);

#endif
