/* Screens tiles of rows for a block of queries, and passes the results to their collectors. */
#ifndef TRIVET_BACKENDS_CPU_SEARCH_SCAN_H
#define TRIVET_BACKENDS_CPU_SEARCH_SCAN_H

#include "backends/cpu/search/query_block.h"

/* A range of tiles, which any number of threads take a chunk at a time. Chunks come in a scattered
 * order, so that floors rise early even if the rows are sorted from worst to best. */
typedef struct trivet_tile_queue {
    _Alignas(TRIVET_LINE_BYTES) atomic_size_t turn;
    size_t first_tile, end_tile;
    size_t chunk_tiles, chunks, step;
} trivet_tile_queue;

/* `chunk_tiles` is from 1 to TRIVET_CHUNK_TILES. */
void trivet_tile_queue_init(trivet_tile_queue *queue, size_t first_tile, size_t end_tile,
                            size_t chunk_tiles);

static inline bool trivet_tile_queue_is_empty(const trivet_tile_queue *queue) {
    return atomic_load_explicit(&queue->turn, memory_order_relaxed) >= queue->chunks;
}

/* Scans `count` queues, starting at `first` and wrapping. It leaves out the queries that
 * have a short set, and stops early if the call is cancelled. */
void trivet_scan(const trivet_cpu_screen *screen, trivet_query_block *block,
                 trivet_tile_queue *queues, size_t count, size_t first);

/* Scores the rows of each query that has a short set, with no screen. */
void trivet_score_short_sets(trivet_query_block *block);

#endif
