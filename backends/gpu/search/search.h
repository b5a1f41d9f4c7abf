/* Search on a GPU. A piece is a run of queries, which searches each segment in turn. A segment's
 * rows are divided into splits, each with its own work-group and answer. The host merges those. */
#ifndef TRIVET_BACKENDS_GPU_SEARCH_SEARCH_H
#define TRIVET_BACKENDS_GPU_SEARCH_SEARCH_H

#include "backends/gpu/search/screen.h"
#include "backends/gpu/store/store.h"
#include "runtime/jobs/filter.h"

enum {
    TRIVET_MASK_GROUPS_PER_THREAD = 4,
    TRIVET_TILE_GROUPS = TRIVET_TILE_ROWS / TRIVET_GROUP_ROWS,
    /* When every row is scored, more queries than this are faster as a matrix product. */
    TRIVET_MOST_SCORED_APART = 3
};

typedef struct trivet_search_replica {
    trivet_gpu_store store; /* must be first, since the store's functions are given the replica */
    trivet_gpu_module *module;
    size_t threads;
    trivet_screen_shape screen;
    trivet_gpu_kernel *prepare, *screens[TRIVET_SCREEN_KERNELS], *select;
    trivet_gpu_kernel *select_few; /* `select` with larger work-groups */
    trivet_gpu_kernel *score_each, *deal_queries, *score_all, *select_scored;
    /* Hints from recent queries: their mean effort (see trivet_answer_header), their k, and for how
     * many more pieces each query is to be spread over more of the device. */
    atomic_size_t effort, effort_k, spread_pieces;
} trivet_search_replica;

/* The entries create_replica and destroy_replica. */
trivet_status trivet_gpu_search_create(void *device, const void *host_copy, void **out_replica,
                                       trivet_error *error);
void trivet_gpu_search_destroy(void *device, void *replica);

/* The job as this backend runs it: it may stop early, to let a job on another version in. */
typedef struct trivet_search_stretch {
    trivet_search_job job;
    uint64_t yields_at_ns; /* from when it stops if another waits */
    uint64_t ends_at_ns;   /* when it stops anyway */
    size_t done;           /* the queries that have been delivered */
} trivet_search_stretch;

typedef struct trivet_search_layout {
    trivet_search_parameters parameters; /* except those that vary by piece or segment */
    size_t queries;                      /* in a piece */
    size_t first_segment, segments, splits;
    size_t first_tile, tiles;
    size_t answer_bytes;
    size_t seen_words;
    bool low_memory;     /* there was no memory for a faster method */
    bool few;            /* each answer has a compute unit to itself */
    bool spread;         /* there are more splits than easy queries need */
    bool dense;          /* every row is scored */
    size_t guessed_rows; /* about how many rows the first guess lets through */
} trivet_search_layout;

_Static_assert(sizeof(trivet_search_layout) <= TRIVET_GPU_LAYOUT_BYTES, "it must fit its room");

/* The operation's `plan` and `collect` steps. */
void trivet_gpu_search_plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                            size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan);
trivet_status trivet_gpu_search_collect(const trivet_gpu_piece *piece, trivet_error *error);

/* Returns the scratch that one query needs. Under a low limit, this exceeds the usual reserve. */
size_t trivet_gpu_search_scratch_bytes(const trivet_gpu_store *store);

/* Records the mean effort of a piece's queries, as a hint for later plans. */
void trivet_gpu_search_learn(const trivet_gpu_piece *piece, size_t effort);

/* How many of the job's filter words these queries have. */
static inline size_t trivet_search_words(const trivet_search_job *job, size_t first, size_t count) {
    return trivet_search_query(job, first + count - 1)->filter.end_word -
           trivet_search_query(job, first)->filter.first_word;
}

/* The words of the sets that these queries refer to, with a copy for each reference; or, if they
 * are no more, all the job's set words. */
size_t trivet_search_set_words(const trivet_search_job *job, size_t first, size_t count);

static inline size_t trivet_piece_first_query(const trivet_gpu_piece *piece) {
    return piece->job->first +
           piece->index * ((const trivet_search_layout *)piece->layout)->queries;
}

static inline size_t trivet_piece_queries(const trivet_gpu_piece *piece) {
    return trivet_min(((const trivet_search_layout *)piece->layout)->queries,
                      piece->job->first + piece->job->count - trivet_piece_first_query(piece));
}

#endif
