/* A store's rows, or a shard of them, on a GPU, in as few blocks as the device allows.
 *
 * The replica holds one version at a time. A job on another waits for those that are running, which
 * stop early if they are long, and then patches the replica, forwards or backwards. */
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
    size_t first_row, end_row;
    trivet_block *block;
    /* The stamps of what the block holds, or 0 where that is not known: for each of its tiles, and
     * for each segment of the store that it meets. */
    struct trivet_held_tile {
        uint64_t stamps[TRIVET_STAMP_OF_ATTRIBUTES + 1];
        uint64_t row_stamps[TRIVET_TILE_ROWS];
        bool may_have_tags;
    } * tiles;
    uint64_t (*stamps)[TRIVET_STAMP_OF_ATTRIBUTES + 1];
} trivet_segment;

typedef struct trivet_gpu_store {
    /* The owner sets these before the first update. It compiles patch.cl with its own kernels. */
    size_t run_rows;      /* see trivet_segment_layout */
    size_t scratch_bytes; /* device memory that uploads must leave free */
    trivet_gpu_kernel *patch;
    size_t patch_threads;

    size_t steps, chunks; /* in a row: steps of 32 elements, and chunks of 16 codes */
    atomic_size_t bytes;  /* of the segments */

    /* The mutex guards the queue and `rows`. The rest is changed only by the thread whose turn it
     * is, once no job is running: with the mutex, or else with `is_updating` set. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_size_t next_ticket, turn;
    size_t jobs;
    bool is_updating;
    trivet_interval rows; /* the rows to hold */
    bool has_moved;       /* those have changed since the last upload */

    const trivet_centre
        *centre;              /* a reference, to that of all its codes; NULL if it has no upload */
    trivet_segment *segments; /* none if the store had no rows in that range */
    size_t segment_count;
    /* If not, the host scores what the device screens, which saves a copy in the same memory. */
    bool has_vectors;
    bool grows; /* the store has outgrown an upload, so later uploads leave more room */
    uint64_t stamps[TRIVET_STAMP_OF_ATTRIBUTES + 1];
    uint64_t most_added_rows, rewritten_rows;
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

/* Keeps the replica at the job's version until trivet_gpu_store_leave, which is not called after a
 * failure. Attributes are brought up to date only if the job reads them. `*out_ns` gets how long
 * the patch took, if there was one. */
trivet_status trivet_gpu_store_enter(trivet_gpu *gpu, trivet_gpu_store *replica,
                                     const trivet_job *job, bool reads_attributes, uint64_t *out_ns,
                                     trivet_error *error);
void trivet_gpu_store_leave(trivet_gpu_store *replica);

/* Whether another job or an update is waiting for the running jobs. */
static inline bool trivet_gpu_store_is_wanted(const trivet_gpu_store *replica) {
    return replica->next_ticket != replica->turn;
}

#endif
