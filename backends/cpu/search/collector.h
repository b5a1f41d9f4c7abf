/* Turns one query's bounds into its exact best k.
 *
 * Rows whose bound reaches the floor are kept as candidates. When there are enough, the most
 * promising are scored. The k-th best score becomes the new floor, which drops most of the rest
 * unscored. If bounds cannot tell rows apart, the collector is "crowded", and scores rows at once,
 * while their tile is in cache. */
#ifndef TRIVET_BACKENDS_CPU_SEARCH_COLLECTOR_H
#define TRIVET_BACKENDS_CPU_SEARCH_COLLECTOR_H

#include "backends/cpu/screens/screen.h"

#include <stdatomic.h>

/* The size of a cache of items' best scores. A row bounded below its item's score is skipped. */
enum { TRIVET_ITEM_MEMORY = 32 };

/* The scratch that the collectors of one thread share. */
typedef struct trivet_collector_space {
    const trivet_search_job *job;
    size_t candidate_room; /* of each collector, besides one tile */
    size_t hit_room;
    uint32_t *chosen_rows; /* room for all the candidates */
    trivet_hit *spare;     /* room for all the hits */
    uint64_t *seen;        /* as trivet_hits_settle takes it; NULL where each item has one row */
} trivet_collector_space;

typedef struct trivet_collector {
    _Alignas(TRIVET_LINE_BYTES) float floor;
    trivet_query_bounds bounds;
    uint32_t candidate_count;
    uint32_t candidates_due; /* the count at which some candidates are scored */
    bool crowded;
    float *candidate_bounds;
    uint32_t *candidate_rows;

    trivet_hit *hits;
    uint32_t hit_count, sorted_count;
    size_t scored_rows; /* for the statistics */

    const trivet_query *query;
    trivet_scaled vector;
    /* Optional: the highest floor that any thread has for this query, in trivet_order. */
    _Atomic uint32_t *shared_floor;
    struct {
        uint32_t item;
        float score;
    } best_of[TRIVET_ITEM_MEMORY];
} trivet_collector;

/* Publishes this collector's floor, or adopts the shared floor if that is higher. Any thread's
 * floor is valid, so losing one in a race costs only time. */
static inline void trivet_collector_share_floor(trivet_collector *collector) {
    const uint32_t ours = trivet_order(collector->floor);
    const uint32_t shared = atomic_load_explicit(collector->shared_floor, memory_order_relaxed);
    if (ours > shared)
        atomic_store_explicit(collector->shared_floor, ours, memory_order_relaxed);
    else
        collector->floor = trivet_unorder(shared);
}

/* One tile, as a block of queries sees it. */
typedef struct trivet_tile_view {
    const trivet_tile_bounds *bounds;
    int code_offset;
    const uint64_t *masks; /* the rows that pass each query's filter, `mask_stride` apart */
    size_t mask_stride;
} trivet_tile_view;

typedef struct trivet_cpu_collectors {
    /* Turns a call's products into bounds, and gives each collector the rows that reach its floor.
     * Returns false if the screen was useless: every query is crowded, and no row was ruled out. */
    bool (*prune)(const trivet_collector_space *space, const trivet_screen_call *call,
                  const trivet_tile_view *tile, trivet_collector *collectors);

    /* Replaces the screen and `prune`: scores every row that passes the filters. */
    void (*score_all)(const trivet_collector_space *space, const trivet_screen_call *call,
                      const trivet_tile_view *tile, trivet_collector *collectors);

    /* Gives the collector the rows of a tile that `mask` selects, with their bounds. */
    void (*offer)(const trivet_collector_space *space, trivet_collector *collector, size_t tile,
                  uint64_t mask, const float *bounds);

    /* Scores these rows at once. */
    void (*score)(const trivet_collector_space *space, trivet_collector *collector,
                  const uint32_t *rows, size_t count);

    /* Adds what another collector of the same query has found among other rows. */
    void (*merge)(const trivet_collector_space *space, trivet_collector *collector,
                  const trivet_collector *other);

    /* Leaves the answer in the collector's hits. */
    void (*finish)(const trivet_collector_space *space, trivet_collector *collector);
} trivet_cpu_collectors;

TRIVET_DECLARE_SIMD(trivet_cpu_collectors, trivet_cpu_collectors);

#endif
