#include "runtime/base/support.h"
#include "runtime/memory/pool_internal.h"
#include "runtime/os/platform.h"

#include <search.h>
#include <stdlib.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif

enum { LEAST_MAPPED_BYTES = 256 << 10, CLASS_BITS = 2 };

#define LARGEST_BLOCK_BYTES (SIZE_MAX / 4)

typedef struct request {
    size_t bytes;
    trivet_use use;
    trivet_bins *bins;
    trivet_space *device;     /* for memory that a driver allocates */
    trivet_space *locked_for; /* for host memory that is page-locked from the start */
    bool whole_pages;
} request;

/* Makes AddressSanitizer report any access past a block's first `bytes`. */
static void expose(const trivet_pool_block *block, size_t bytes) {
#ifdef ASAN_POISON_MEMORY_REGION
    if (!block->visible.host) return;
    ASAN_POISON_MEMORY_REGION((char *)block->visible.host + bytes, block->capacity - bytes);
    ASAN_UNPOISON_MEMORY_REGION(block->visible.host, bytes);
#else
    (void)block, (void)bytes;
#endif
}

/* A class's size has three significant bits, so rounding up to it adds less than a quarter. */
static size_t size_class(size_t bytes, size_t *out_capacity) {
    const size_t last = bytes - 1;
    const int shift = 63 - __builtin_clzll(last) - CLASS_BITS;
    *out_capacity = ((last >> shift) + 1) << shift;
    return ((size_t)shift << CLASS_BITS) + (last >> shift);
}

static uint64_t *driver_bytes(trivet_pool_stats *stats, const trivet_pool_block *block) {
    return block->is_locked_by_driver ? &stats->locked_bytes : &stats->device_bytes;
}

static void count_new(trivet_pool_stats *stats, const trivet_pool_block *block) {
    if (block->use == TRIVET_USE_RESIDENT) {
        *(block->device ? &stats->resident_device_bytes : &stats->resident_host_bytes) +=
            block->capacity;
        return;
    }
    stats->used_bytes += block->capacity;
    if (block->device) *driver_bytes(stats, block) += block->capacity;
    stats->peak_bytes = trivet_max(stats->peak_bytes, stats->used_bytes + stats->kept_bytes);
}

static void discard_used(trivet_pool *pool, trivet_pool_block *block) {
    trivet_pool_stats *stats = &pool->stats;
    if (block->use == TRIVET_USE_RESIDENT) {
        *(block->device ? &stats->resident_device_bytes : &stats->resident_host_bytes) -=
            block->capacity;
    } else {
        stats->used_bytes -= block->capacity;
        if (block->device) *driver_bytes(stats, block) -= block->capacity;
    }
    if (block->is_locked_by_driver) expose(block, block->capacity);
    trivet_pool_discard(pool, block);
}

static void put_in_bin(trivet_pool *pool, trivet_pool_block *block) {
    expose(block, 0);
    LIST_INSERT_HEAD(block->bin, block, in_list);
    TAILQ_INSERT_TAIL(&pool->kept, block, by_age);
    pool->stats.used_bytes -= block->capacity;
    pool->stats.kept_bytes += block->capacity;
}

static trivet_pool_block *take_from_bin(trivet_pool *pool, trivet_pool_block *block) {
    LIST_REMOVE(block, in_list);
    TAILQ_REMOVE(&pool->kept, block, by_age);
    pool->stats.kept_bytes -= block->capacity;
    pool->stats.used_bytes += block->capacity;
    return block;
}

static void trim(trivet_pool *pool, size_t keep_bytes) {
    while (pool->stats.kept_bytes > keep_bytes)
        discard_used(pool, take_from_bin(pool, TAILQ_FIRST(&pool->kept)));
}

void trivet_pool_clear_bins(trivet_pool *pool, trivet_bins *bins) {
    for (size_t i = 0; i < TRIVET_SIZE_CLASSES; i++)
        while (!LIST_EMPTY(&bins->classes[i]))
            discard_used(pool, take_from_bin(pool, LIST_FIRST(&bins->classes[i])));
}

static trivet_status allocate_host(trivet_pool *pool, trivet_pool_block *block,
                                   trivet_error *error) {
    pthread_mutex_unlock(&pool->lock);
    block->visible.host = block->mapped ? trivet_pages_map(block->capacity)
                                        : aligned_alloc(TRIVET_BUFFER_ALIGNMENT, block->capacity);
    trivet_lock_brief_mutex(&pool->lock);
    if (block->visible.host) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "the host is out of memory for %zu bytes",
                       block->capacity);
}

void trivet_pool_free_host(trivet_pool *pool, trivet_pool_block *block) {
    pthread_mutex_unlock(&pool->lock);
    expose(block, block->capacity);
    if (block->mapped)
        trivet_pages_unmap(block->visible.host, block->capacity);
    else
        free(block->visible.host);
    free(block);
    trivet_lock_brief_mutex(&pool->lock);
}

static trivet_status create_block(trivet_pool *pool, const request *wanted, size_t capacity,
                                  trivet_block_list *bin, trivet_pool_block **out_block,
                                  trivet_error *error) {
    trivet_pool_block *block = malloc(sizeof *block);
    if (!block) return trivet_out_of_memory(error);
    const bool mapped = wanted->whole_pages || (!wanted->device && capacity >= LEAST_MAPPED_BYTES);
    *block = (trivet_pool_block){.capacity = mapped ? trivet_round_up(capacity, pool->page_bytes)
                                                    : capacity,
                                 .use = wanted->use,
                                 .device = wanted->device,
                                 .owner = wanted->device ? wanted->device : wanted->locked_for,
                                 .bin = bin,
                                 .mapped = mapped,
                                 .is_locked_by_driver = wanted->device && wanted->locked_for};
    trivet_status status = wanted->device
                               ? trivet_space_allocate(pool, wanted->device, block, error)
                               : allocate_host(pool, block, error);
    if (status != TRIVET_OK) {
        free(block);
        return status;
    }
    count_new(&pool->stats, block);
    if (wanted->locked_for && !wanted->device)
        status = trivet_space_pin(pool, wanted->locked_for, block, &(uintptr_t){0}, error);
    if (status == TRIVET_OK)
        *out_block = block;
    else
        discard_used(pool, block);
    return status;
}

static void make_room(trivet_pool *pool, trivet_space *device) {
    if (device) {
        trivet_pool_clear_bins(pool, &device->device_bins);
        trivet_space_sweep(device);
    } else {
        trim(pool, 0);
        trivet_pool_sweep(pool);
    }
}

static trivet_status reuse_or_create(trivet_pool *pool, const request *wanted,
                                     trivet_pool_block **out_block, trivet_error *error) {
    const size_t unit = wanted->whole_pages ? pool->page_bytes : TRIVET_BUFFER_ALIGNMENT;
    const size_t least = (trivet_max(wanted->bytes, 1) + unit - 1) & ~(unit - 1);
    size_t capacity;
    trivet_block_list *bin = &wanted->bins->classes[size_class(least, &capacity)];
    if (wanted->use == TRIVET_USE_RESIDENT || capacity > pool->keep_bytes) {
        bin = NULL;
        capacity = least;
    } else if (!LIST_EMPTY(bin)) {
        pool->stats.reused++;
        *out_block = take_from_bin(pool, LIST_FIRST(bin));
        return TRIVET_OK;
    }
    const trivet_status status = create_block(pool, wanted, capacity, bin, out_block, error);
    if (status != TRIVET_ERROR_MEMORY) return status;
    make_room(pool, wanted->locked_for ? NULL : wanted->device);
    /* Retry at the exact size. Such a block may fit no size class, and is then not kept. */
    return create_block(pool, wanted, least, least == capacity ? bin : NULL, out_block, error);
}

static trivet_status acquire(trivet_pool *pool, const request *wanted,
                             trivet_pool_block **out_block, trivet_error *error) {
    if (wanted->bytes > LARGEST_BLOCK_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "no memory can hold %zu bytes",
                           wanted->bytes);
    pool->stats.requests += wanted->use == TRIVET_USE_SCRATCH;
    TRIVET_TRY(reuse_or_create(pool, wanted, out_block, error));
    (*out_block)->visible.bytes = wanted->bytes;
    expose(*out_block, wanted->bytes);
    return TRIVET_OK;
}

static void release(trivet_pool *pool, trivet_pool_block *block) {
    trivet_space *replica_device = block->use == TRIVET_USE_RESIDENT ? block->device : NULL;
    if (block->bin && !(block->owner && block->owner->suspended)) {
        put_in_bin(pool, block);
        if (pool->stats.kept_bytes <= pool->keep_bytes) return;
        trim(pool, pool->keep_bytes);
    } else {
        discard_used(pool, block);
    }
    if (replica_device)
        trivet_space_sweep(replica_device);
    else
        trivet_pool_sweep_in_background(pool);
}

trivet_status trivet_pool_acquire(trivet_pool *pool, trivet_space *space, size_t bytes,
                                  trivet_use use, trivet_block **out_block, trivet_error *error) {
    const request wanted = {.bytes = bytes,
                            .use = use,
                            .bins = space ? &space->device_bins : &pool->host_bins,
                            .device = space};
    trivet_pool_block *block = NULL;
    trivet_lock_brief_mutex(&pool->lock);
    const trivet_status status = acquire(pool, &wanted, &block, error);
    pthread_mutex_unlock(&pool->lock);
    *out_block = (trivet_block *)block;
    return status;
}

trivet_status trivet_pool_acquire_locked(trivet_pool *pool, trivet_space *space, size_t bytes,
                                         trivet_block **out_block, uintptr_t *out_handle,
                                         trivet_error *error) {
    request wanted = {
        .bytes = bytes, .bins = &space->locked_bins, .locked_for = space, .whole_pages = true};
    trivet_pool_block *block = NULL;
    trivet_lock_brief_mutex(&pool->lock);
    trivet_error cause;
    trivet_status status = acquire(pool, &wanted, &block, &cause);
    if (status == TRIVET_ERROR_UNSUPPORTED && space->driver.allocate_locked) {
        wanted.device = space;
        pool->stats.requests--; /* it is still one request */
        status = acquire(pool, &wanted, &block, &cause);
    }
    if (status == TRIVET_OK)
        *out_handle = block->device ? block->visible.handle : LIST_FIRST(&block->pins)->handle;
    pthread_mutex_unlock(&pool->lock);
    if (status != TRIVET_OK && error) *error = cause;
    *out_block = (trivet_block *)block;
    return status;
}

void trivet_pool_release(trivet_pool *pool, trivet_block *block) {
    if (!block) return;
    trivet_lock_brief_mutex(&pool->lock);
    release(pool, (trivet_pool_block *)block);
    pthread_mutex_unlock(&pool->lock);
}

/* Overlapping blocks compare equal, so a zero-length key finds the buffer that contains it. */
static int compare_addresses(const void *left, const void *right) {
    const trivet_block *a = left;
    const trivet_block *b = right;
    if ((uintptr_t)a->host < (uintptr_t)b->host)
        return (uintptr_t)b->host - (uintptr_t)a->host < a->bytes ? 0 : -1;
    return (uintptr_t)a->host - (uintptr_t)b->host < trivet_max(b->bytes, 1) ? 0 : 1;
}

static trivet_pool_block *find_buffer(trivet_pool *pool, const void *address) {
    const trivet_block point = {.host = (void *)address};
    trivet_pool_block *const *found = tfind(&point, &pool->buffers, compare_addresses);
    return found ? *found : NULL;
}

trivet_status trivet_pool_acquire_buffer(trivet_pool *pool, size_t bytes, void **out_buffer,
                                         trivet_error *error) {
    const request wanted = {.bytes = bytes, .bins = &pool->buffer_bins, .whole_pages = true};
    trivet_pool_block *block = NULL;
    trivet_lock_brief_mutex(&pool->lock);
    trivet_status status = acquire(pool, &wanted, &block, error);
    if (status == TRIVET_OK && !tsearch(block, &pool->buffers, compare_addresses)) {
        release(pool, block);
        status = trivet_out_of_memory(error);
    }
    *out_buffer = status == TRIVET_OK ? block->visible.host : NULL;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void trivet_pool_release_buffer(trivet_pool *pool, void *buffer) {
    trivet_lock_brief_mutex(&pool->lock);
    trivet_pool_block *block = find_buffer(pool, buffer);
    if (block && block->visible.host == buffer) {
        tdelete(block, &pool->buffers, compare_addresses);
        release(pool, block);
    }
    pthread_mutex_unlock(&pool->lock);
}

bool trivet_pool_find_locked(trivet_pool *pool, trivet_space *space, const void *host, size_t bytes,
                             uintptr_t *out_handle, size_t *out_offset) {
    bool locked = false;
    trivet_lock_brief_mutex(&pool->lock);
    trivet_pool_block *block = find_buffer(pool, host);
    if (block) {
        const size_t offset = (uintptr_t)host - (uintptr_t)block->visible.host;
        locked = bytes <= block->visible.bytes - offset &&
                 trivet_space_pin(pool, space, block, out_handle, NULL) == TRIVET_OK;
        if (locked) *out_offset = offset;
    }
    pthread_mutex_unlock(&pool->lock);
    return locked;
}

void trivet_pool_trim(trivet_pool *pool, size_t keep_bytes) {
    trivet_lock_brief_mutex(&pool->lock);
    trim(pool, keep_bytes);
    trivet_pool_sweep(pool);
    pthread_mutex_unlock(&pool->lock);
}

trivet_pool_stats trivet_pool_read_stats(trivet_pool *pool) {
    trivet_lock_brief_mutex(&pool->lock);
    const trivet_pool_stats stats = pool->stats;
    pthread_mutex_unlock(&pool->lock);
    return stats;
}

trivet_status trivet_pool_create(size_t keep_bytes, trivet_pool **out_pool, trivet_error *error) {
    trivet_pool *pool = malloc(sizeof *pool);
    if (!pool) return trivet_out_of_memory(error);
    *pool = (trivet_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .spaces_changed = PTHREAD_COND_INITIALIZER,
                          .keep_bytes = keep_bytes,
                          .page_bytes = trivet_page_bytes(),
                          .stats.size = sizeof pool->stats};
    TAILQ_INIT(&pool->kept);
    *out_pool = pool;
    return TRIVET_OK;
}

void trivet_pool_destroy(trivet_pool *pool) {
    if (!pool) return;
    trivet_pool_trim(pool, 0);
    while (!LIST_EMPTY(&pool->spaces)) trivet_pool_remove_space(pool, LIST_FIRST(&pool->spaces));
    pthread_cond_destroy(&pool->spaces_changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
