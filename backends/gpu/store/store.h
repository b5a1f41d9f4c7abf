/* A store's rows, or a shard of them, on a GPU, in as few blocks as the device allows. */
#ifndef TRIVET_BACKENDS_GPU_STORE_STORE_H
#define TRIVET_BACKENDS_GPU_STORE_STORE_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/store/layout.h"
#include "runtime/base/support.h"
#include "runtime/jobs/store.h"

#include <pthread.h>
#include <stdatomic.h>

/* A range of whole items in one block. The block also holds the earlier rows of its first tile. The
 * range includes room to grow, so the store may end before the range ends, or even begins. */
typedef struct trivet_segment {
    trivet_segment_layout layout;
    size_t first_row, end_row, end_item;
    trivet_block *block;
} trivet_segment;

typedef struct trivet_gpu_store {
    /* The owner sets these before the first update. It compiles patch.cl with its own kernels. */
    size_t run_rows;      /* see trivet_segment_layout */
    size_t scratch_bytes; /* device memory that uploads must leave free */
    trivet_gpu_kernel *patch;
    size_t patch_threads;

    size_t steps, chunks;     /* in a row: steps of 32 elements, and chunks of 16 codes */
    trivet_interval rows;     /* the rows to hold */
    trivet_segment *segments; /* none if the store has no rows in that range */
    size_t segment_count;
    atomic_size_t bytes;    /* of the segments */
    uintptr_t mapped_store; /* the host's memory, if kernels read the rows there; or 0 */
    size_t tag_room;
    bool grows; /* the store has outgrown an upload, so later uploads leave spare room */
    /* The store's clocks at the last update. A patch holds `patching` to set them. */
    _Atomic(uint64_t) seen, seen_attributes;
    pthread_mutex_t patching;
} trivet_gpu_store;

/* Returns an empty copy of the store, which owns nothing until it is updated. */
trivet_gpu_store trivet_gpu_store_empty(const trivet_store *store);
void trivet_gpu_store_close(trivet_gpu *gpu, trivet_gpu_store *replica);

/* Entries of trivet_backend_operation, for a replica that begins with a trivet_gpu_store. */
trivet_status trivet_gpu_store_update(void *device, void *replica, const void *host_copy,
                                      trivet_error *error);
bool trivet_gpu_store_follows(const void *replica, const void *host_copy);
void trivet_gpu_store_hold_rows(void *replica, trivet_interval rows);

/* The entry `rows_that_fit`, leaving `scratch_bytes` free. `old` may be NULL. */
size_t trivet_gpu_store_rows_that_fit(trivet_gpu *gpu, const trivet_gpu_store *old,
                                      const trivet_store *store, size_t scratch_bytes);

/* Sends the changes to the job's store since the last update or catch-up, and waits for them. A
 * change to attributes alone is sent only if the job reads attributes. */
trivet_status trivet_gpu_store_catch_up(trivet_gpu *gpu, trivet_gpu_store *replica,
                                        const trivet_job *job, bool reads_attributes,
                                        trivet_error *error);

static inline bool trivet_gpu_store_has_room(const trivet_gpu_store *replica,
                                             const trivet_store *store) {
    if (!replica->segment_count) return !store->item_count;
    const trivet_segment *last = &replica->segments[replica->segment_count - 1];
    const bool has_rows =
        last->end_row >= replica->rows.end ||
        (store->row_count <= last->end_row && store->item_count <= last->end_item);
    return has_rows && store->tag_count <= replica->tag_room;
}

/* Counts the tiles that hold rows. The first tile counts even if none of its rows belongs to the
 * segment yet, since the segment screens that whole tile. */
static inline size_t trivet_segment_used_tiles(const trivet_segment *segment,
                                               const trivet_store *store) {
    const size_t end_row = trivet_min(segment->end_row, store->row_count);
    return end_row > segment->layout.origin
               ? trivet_divide_up(end_row - segment->layout.origin, TRIVET_TILE_ROWS)
               : 0;
}

/* Gathers 16 of a row's codes from the host's layout. */
static inline void trivet_read_chunk(const trivet_store *store, size_t row, size_t chunk,
                                     uint32_t out_words[4]) {
    const size_t stored = store->stride / 4;
    const size_t place = row % TRIVET_TILE_ROWS;
    const uint32_t *from =
        (const uint32_t *)(const void *)store->codes + (row - place) * stored + place;
    for (size_t at = 0, word = 4 * chunk; at < 4; at++, word++)
        out_words[at] = word < stored ? from[word * TRIVET_TILE_ROWS] : 0;
}

#endif
