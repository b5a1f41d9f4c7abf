/* A block of queries that one thread scans the rows with, and its scratch. */
#ifndef TRIVET_BACKENDS_CPU_SEARCH_QUERY_BLOCK_H
#define TRIVET_BACKENDS_CPU_SEARCH_QUERY_BLOCK_H

#include "backends/cpu/search/collector.h"

enum { TRIVET_CHUNK_TILES = 16 }; /* the most tiles to claim and filter at a time */

typedef struct trivet_query_block {
    const trivet_cpu_vectors *vectors;
    const trivet_cpu_collectors *kernels;
    trivet_collector_space space;
    size_t first, count;
    size_t vector_stride, code_stride;
    trivet_collector *collectors;
    trivet_scaled *queries;
    float *values; /* the queries', then one vector of scratch */
    uint8_t *codes;
    uint64_t *masks; /* a chunk's for each query */
    char *lists;     /* each collector's candidates and hits */
    size_t list_bytes;
} trivet_query_block;

/* The scratch for `count` queries of a job. */
size_t trivet_query_block_bytes(const trivet_search_job *job, size_t count);

/* Returns the collectors' shared scratch within a block's. The collectors are not changed. */
trivet_collector_space trivet_query_block_space(const trivet_search_job *job, void *scratch);

/* Reads and scales the queries, and gives each an empty collector. */
void trivet_query_block_open(trivet_query_block *block, const trivet_search_job *job,
                             trivet_simd simd, size_t first, size_t count, void *scratch);

/* Computes the queries' codes and bound factors, for a screen of tiles that have this centre. */
void trivet_query_block_quantise(trivet_query_block *block, const trivet_centre *centre,
                                 trivet_code_format format);

static inline bool trivet_query_is_bad(const trivet_query_block *block, size_t query) {
    return !(block->queries[query].inverse_norm > 0);
}

/* Prefetches a collector that another thread has filled. */
void trivet_query_block_prefetch(const trivet_query_block *block, size_t query);

/* Finishes one query, in the calling thread's space, and hands its hits to the job. */
void trivet_query_block_deliver(const trivet_query_block *block,
                                const trivet_collector_space *space, size_t query,
                                trivet_device_counters *counters);

#endif
