#include "runtime/dispatch/sharing/merge.h"

#include "runtime/base/support.h"
#include "runtime/jobs/hits.h"

#include <string.h>

enum {
    MOST_BYTES = 64 << 20,
    PIECE_HITS = 2048, /* that one thread merges at a time */
    MOST_THREADS = 8
};

static size_t piece_queries(const trivet_merge *merge) {
    return trivet_divide_up(PIECE_HITS, merge->job->largest_k);
}

static size_t piece_count(const trivet_merge *merge) {
    return trivet_divide_up(trivet_interval_size(merge->queries), piece_queries(merge));
}

trivet_status trivet_merge_open(trivet_merge *merge, const trivet_services *services,
                                const trivet_search_job *job, trivet_interval queries,
                                size_t shard_count, trivet_error *error) {
    const size_t answer_bytes = job->largest_k * sizeof(trivet_hit);
    const size_t most = MOST_BYTES / (shard_count * (answer_bytes + sizeof(size_t)));
    const size_t count = trivet_min(trivet_interval_size(queries), trivet_max(most, 1));
    merge->services = services;
    merge->job = job;
    merge->queries = (trivet_interval){queries.first, queries.first + count};
    merge->shard_count = shard_count;

    size_t bytes = shard_count * count * sizeof(size_t);
    const size_t hits = trivet_place(&bytes, shard_count * count * answer_bytes);
    const size_t merged =
        trivet_place(&bytes, trivet_min(piece_count(merge), MOST_THREADS) * answer_bytes);
    TRIVET_TRY(trivet_pool_acquire(services->pool, NULL, bytes, TRIVET_USE_SCRATCH, &merge->memory,
                                   error));
    char *base = merge->memory->host;
    merge->merged = (void *)(base + merged);
    for (size_t shard = 0; shard < shard_count; shard++)
        merge->shards[shard] =
            (trivet_shard_hits){.first_query = queries.first,
                                .largest_k = job->largest_k,
                                .counts = (size_t *)(void *)base + shard * count,
                                .hits = (void *)(base + hits + shard * count * answer_bytes)};
    return TRIVET_OK;
}

static void keep_hits(void *context, size_t query, const trivet_hit *hits, size_t count) {
    const trivet_shard_hits *shard = context;
    const size_t at = query - shard->first_query;
    shard->counts[at] = count;
    if (count && count != TRIVET_BAD_QUERY)
        memcpy(shard->hits + at * shard->largest_k, hits, count * sizeof *hits);
}

void trivet_merge_attach(trivet_merge *merge, size_t shard, trivet_interval rows,
                         trivet_search_job *job) {
    job->job.work *= (double)trivet_interval_size(rows) / (double)(job->end_row - job->first_row);
    job->first_row = rows.first;
    job->end_row = rows.end;
    job->deliver = keep_hits;
    job->context = &merge->shards[shard];
}

typedef struct run_of_hits {
    const trivet_hit *next, *end;
} run_of_hits;

static size_t merge_query(const trivet_merge *merge, size_t query, trivet_hit *out_hits) {
    const size_t at = query - merge->queries.first;
    run_of_hits runs[TRIVET_MAX_SHARDS];
    size_t open = 0;
    for (size_t shard = 0; shard < merge->shard_count; shard++) {
        const size_t count = merge->shards[shard].counts[at];
        const trivet_hit *hits = merge->shards[shard].hits + at * merge->job->largest_k;
        if (count == TRIVET_BAD_QUERY) return count;
        if (count) runs[open++] = (run_of_hits){hits, hits + count};
    }
    const size_t k = trivet_search_query(merge->job, query)->k;
    size_t count = 0;
    while (count < k && open) {
        run_of_hits *best = runs;
        for (run_of_hits *rival = runs + 1; rival < runs + open; rival++)
            if (trivet_hit_precedes(rival->next, best->next)) best = rival;
        out_hits[count++] = *best->next++;
        if (best->next == best->end) *best = runs[--open];
    }
    return count;
}

static void deliver_piece(void *context, size_t piece, size_t slot) {
    const trivet_merge *merge = context;
    const trivet_search_job *job = merge->job;
    trivet_hit *hits = merge->merged + slot * job->largest_k;
    const size_t first = merge->queries.first + piece * piece_queries(merge);
    const size_t end = trivet_min(first + piece_queries(merge), merge->queries.end);
    for (size_t query = first; query < end; query++)
        job->deliver(job->context, query, hits, merge_query(merge, query, hits));
}

void trivet_merge_deliver(trivet_merge *merge) {
    const size_t pieces = piece_count(merge);
    trivet_workers_run(merge->services->workers, pieces, trivet_min(pieces, MOST_THREADS),
                       deliver_piece, merge);
}

void trivet_merge_close(trivet_merge *merge) {
    trivet_pool_release(merge->services->pool, merge->memory);
}
