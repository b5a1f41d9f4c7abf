/* A store's replica on a GPU: its search kernels, and its rows, or a shard of them, in as few
 * blocks as the device allows. */
#ifndef TRIVET_BACKENDS_GPU_STORE_STORE_H
#define TRIVET_BACKENDS_GPU_STORE_STORE_H

#include "backends/gpu/search/screen.h"
#include "runtime/base/support.h"
#include "runtime/jobs/search_job.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TRIVET_MASK_GROUPS_PER_THREAD = 4 };

/* Whole items. It also holds the rows before them in their first tile. The store may end before
 * the segment does, or even before it begins. */
typedef struct trivet_segment {
    trivet_segment_layout layout;
    size_t first_row, end_row, end_item;
    trivet_block *block;
} trivet_segment;

typedef struct trivet_gpu_store {
    trivet_gpu_module *module;
    size_t steps, chunks; /* as in trivet_search_parameters */
    size_t threads;
    trivet_screen_shape screen;
    trivet_gpu_kernel *prepare, *screens[TRIVET_SCREEN_KERNELS], *select;
    trivet_gpu_kernel *select_few; /* the same, with larger work-groups */
    trivet_gpu_kernel *score_each, *deal_queries, *score_all, *select_scored, *patch;
    trivet_interval rows;     /* that it is to hold */
    trivet_segment *segments; /* none if the store has none of them */
    size_t segment_count;
    atomic_size_t bytes;    /* of the segments */
    uintptr_t shared_store; /* the host's memory, if kernels read the rows there; or 0 */
    size_t tag_room;
    bool grows; /* the store has outgrown an upload, so the next ones leave room */
    /* The store's clocks, as the segments stand. Only the holder of `patching` moves them on. */
    _Atomic(uint64_t) seen, seen_attributes;
    pthread_mutex_t patching;
    /* What recent queries showed of the screen: the effort that they took, and at what k. For
     * `spread_pieces` more pieces, each query is spread over more of the device. */
    atomic_size_t effort, effort_k, spread_pieces;
} trivet_gpu_store;

/* The replica entries of the search operation. */
trivet_status trivet_gpu_store_create(void *device, const void *host_copy, void **out_replica,
                                      trivet_error *error);
trivet_status trivet_gpu_store_update(void *device, void *replica, const void *host_copy,
                                      trivet_error *error);
void trivet_gpu_store_destroy(void *device, void *replica);
bool trivet_gpu_store_follows(const void *replica, const void *host_copy);
size_t trivet_gpu_store_rows_that_fit(void *device, const void *replica, const void *host_copy);
void trivet_gpu_store_hold_rows(void *replica, trivet_interval rows);

/* Sends what has changed of all that this job reads, and waits for it. */
trivet_status trivet_gpu_store_catch_up(trivet_gpu *gpu, trivet_gpu_store *replica,
                                        const trivet_search_job *job, trivet_error *error);

void trivet_gpu_store_drop_segments(trivet_gpu *gpu, trivet_gpu_store *replica);

static inline bool trivet_gpu_store_has_room(const trivet_gpu_store *replica,
                                             const trivet_store *store) {
    if (!replica->segment_count) return !store->item_count;
    const trivet_segment *last = &replica->segments[replica->segment_count - 1];
    const bool has_rows =
        last->end_row >= replica->rows.end ||
        (store->row_count <= last->end_row && store->item_count <= last->end_item);
    return has_rows && store->tag_count <= replica->tag_room;
}

/* Fills in what depends only on the store's dimension. */
static inline void trivet_gpu_store_shape(trivet_gpu_store *replica, const trivet_store *store) {
    replica->steps = trivet_max(1, trivet_divide_up(store->dimension, TRIVET_STEP_ELEMENTS));
    replica->chunks = trivet_divide_up(store->dimension, TRIVET_CHUNK_CODES);
    replica->rows = TRIVET_WHOLE_STORE;
}

/* The first counts even if none of its rows are the segment's yet, since it screens that tile
 * whole. */
static inline size_t trivet_segment_used_tiles(const trivet_segment *segment,
                                               const trivet_store *store) {
    const size_t end_row = trivet_min(segment->end_row, store->row_count);
    return end_row > segment->layout.origin
               ? trivet_divide_up(end_row - segment->layout.origin, TRIVET_TILE_ROWS)
               : 0;
}

/* Gathers a chunk of a row's codes from the host's order. */
static inline void trivet_read_chunk(const trivet_store *store, size_t row, size_t chunk,
                                     uint32_t out_words[4]) {
    const size_t stored = store->stride / 4;
    const size_t lane = row % TRIVET_TILE_ROWS;
    const uint32_t *from =
        (const uint32_t *)(const void *)store->codes + (row - lane) * stored + lane;
    for (size_t at = 0, word = 4 * chunk; at < 4; at++, word++)
        out_words[at] = word < stored ? from[word * TRIVET_TILE_ROWS] : 0;
}

#endif
