/* One pool for host, page-locked and device memory. Every call is thread-safe. */
#ifndef TRIVET_RUNTIME_MEMORY_POOL_H
#define TRIVET_RUNTIME_MEMORY_POOL_H

#include <trivet/memory.h>

typedef struct trivet_pool trivet_pool;

/* A device, as the pool sees it. */
typedef struct trivet_space trivet_space;

typedef enum trivet_use {
    TRIVET_USE_SCRATCH, /* rounded up to a size class, and kept for reuse */
    TRIVET_USE_RESIDENT /* part of a table or model: counted apart, and freed on release */
} trivet_use;

/* At least TRIVET_BUFFER_ALIGNMENT-aligned, and not cleared. The pool's own fields follow these. */
typedef struct trivet_block {
    void *host;       /* NULL for device memory */
    uintptr_t handle; /* device memory, as its driver names it */
    size_t bytes;     /* what was asked for */
} trivet_block;

/* How the pool reaches one device's driver: from any thread, and never under the pool's lock. */
typedef struct trivet_space_driver {
    trivet_status (*allocate)(void *context, size_t bytes, uintptr_t *out_handle,
                              trivet_error *error);
    void (*release)(void *context, uintptr_t handle);
    /* Optional, as a pair: page-lock whole host pages, and return the driver's handle for them. */
    trivet_status (*lock_pages)(void *context, void *host, size_t bytes, uintptr_t *out_handle,
                                trivet_error *error);
    void (*unlock_pages)(void *context, void *host, uintptr_t handle);
    /* Optional, as a pair: page-locked host memory of the driver's own. It is asked for only when
     * `lock_pages` fails with TRIVET_ERROR_UNSUPPORTED. */
    trivet_status (*allocate_locked)(void *context, size_t bytes, void **out_host,
                                     uintptr_t *out_handle, trivet_error *error);
    void (*release_locked)(void *context, void *host);
} trivet_space_driver;

/* Past `keep_bytes`, the kept blocks that have been unused longest are freed. */
trivet_status trivet_pool_create(size_t keep_bytes, trivet_pool **out_pool, trivet_error *error);

/* Release every block and, unless this is the child of a fork, remove every space first. NULL is
 * ignored. */
void trivet_pool_destroy(trivet_pool *pool);

/* Host memory if `space` is NULL. Frees kept memory and tries again before it fails. */
trivet_status trivet_pool_acquire(trivet_pool *pool, trivet_space *space, size_t bytes,
                                  trivet_use use, trivet_block **out_block, trivet_error *error);

/* Acquires host scratch that is page-locked for `space`. `*out_handle` is the driver's handle.
 * The memory may be the driver's own, so release it before the space is removed. */
trivet_status trivet_pool_acquire_locked(trivet_pool *pool, trivet_space *space, size_t bytes,
                                         trivet_block **out_block, uintptr_t *out_handle,
                                         trivet_error *error);

/* Gives a block back for reuse. The device must be done with it. NULL is ignored. Only the
 * release of a device's resident block waits for a driver. */
void trivet_pool_release(trivet_pool *pool, trivet_block *block);

/* Frees kept memory, least recently used first, until at most `keep_bytes` is left. */
void trivet_pool_trim(trivet_pool *pool, size_t keep_bytes);

trivet_pool_stats trivet_pool_read_stats(trivet_pool *pool);

/* A caller's buffer: whole pages of scratch, known by their address. */
trivet_status trivet_pool_acquire_buffer(trivet_pool *pool, size_t bytes, void **out_buffer,
                                         trivet_error *error);

/* An address that is not that of a buffer in use is ignored. */
void trivet_pool_release_buffer(trivet_pool *pool, void *buffer);

/* If these bytes lie in a caller's buffer, page-locks the buffer for `space` and returns true, with
 * the driver's handle for the buffer and the offset of the bytes in it. */
bool trivet_pool_find_locked(trivet_pool *pool, trivet_space *space, const void *host, size_t bytes,
                             uintptr_t *out_handle, size_t *out_offset);

/* The driver is copied; `context` must last until the space is removed. */
trivet_status trivet_pool_add_space(trivet_pool *pool, const trivet_space_driver *driver,
                                    void *context, trivet_space **out_space, trivet_error *error);

/* Limits the space's device memory to `bytes`, and that of its replicas to `resident_bytes`. Call
 * it before the space is used. */
void trivet_pool_limit_space(trivet_space *space, size_t bytes, size_t resident_bytes);

/* The device memory that the space's replicas use. */
size_t trivet_pool_resident_bytes(trivet_pool *pool, const trivet_space *space);

/* From now on only trivet_pool_remove_space calls this space's driver, so that no caller can hang
 * in a device that has failed. Memory that is locked for it stays mapped until then. */
void trivet_pool_suspend_space(trivet_pool *pool, trivet_space *space);

/* Frees the space's kept memory and unlocks its pages. Release its device blocks first. This
 * waits for calls that are still in its driver, and holds up no other thread. NULL is ignored. */
void trivet_pool_remove_space(trivet_pool *pool, trivet_space *space);

/* For pthread_atfork. In the child every space is suspended, and no driver is ever called again. */
void trivet_pool_before_fork(trivet_pool *pool);
void trivet_pool_after_fork_in_parent(trivet_pool *pool);
void trivet_pool_after_fork_in_child(trivet_pool *pool);

#endif
