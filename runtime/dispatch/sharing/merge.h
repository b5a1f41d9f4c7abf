/* Joins the answers of a search's shards. No item lies in two shards, and hits have one order
 * everywhere, so the best k of the shards' best k are exactly the whole store's. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_MERGE_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_MERGE_H

#include "runtime/devices/state.h"
#include "runtime/jobs/search_job.h"

/* Each device's shard, and the CPU's rows before, between and after them. */
enum { TRIVET_MAX_SHARDS = 2 * TRIVET_MAX_DEVICES };

/* One shard's hits for a run of queries. */
typedef struct trivet_shard_hits {
    size_t first_query, largest_k;
    size_t *counts;
    trivet_hit *hits;
} trivet_shard_hits;

typedef struct trivet_merge {
    const trivet_services *services;
    const trivet_search_job *job;
    trivet_interval queries;
    size_t shard_count;
    trivet_block *memory;
    trivet_hit *merged; /* room for one answer, for each thread */
    trivet_shard_hits shards[TRIVET_MAX_SHARDS];
} trivet_merge;

/* Allocates for the leading queries: as many as fit in a bounded memory, and at least one. Sets
 * `merge->queries` to them. */
trivet_status trivet_merge_open(trivet_merge *merge, const trivet_services *services,
                                const trivet_search_job *job, trivet_interval queries,
                                size_t shard_count, trivet_error *error);

/* Limits a copy of the job to one shard, whose hits go to the merge. The copy may be run again. */
void trivet_merge_attach(trivet_merge *merge, size_t shard, trivet_interval rows,
                         trivet_search_job *job);

/* Once every shard has answered: gives the job its answers. */
void trivet_merge_deliver(trivet_merge *merge);

void trivet_merge_close(trivet_merge *merge);

#endif
