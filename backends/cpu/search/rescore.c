/* The second half of a search, for a device that only screens. */
#include "backends/cpu/operations.h"
#include "backends/cpu/search/query_block.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

enum { TILE_GROUPS = TRIVET_TILE_ROWS / TRIVET_GROUP_ROWS, QUERIES_PER_THREAD = 4 };

typedef struct rescoring {
    const trivet_search_job *job;
    size_t first;
    const uint32_t *summaries;
    size_t stride;
    char *slots;
    size_t slot_bytes;
    trivet_device_counters *counters;
} rescoring;

/* Offers each group's best row with its bound or, if `others`, the rest with the second bound. */
static void offer_groups(trivet_query_block *block, const uint32_t *summaries, bool others) {
    const trivet_search_job *job = block->space.job;
    trivet_collector *collector = &block->collectors[0];
    const size_t first_tile = job->first_row / TRIVET_TILE_ROWS;
    const size_t groups =
        (trivet_divide_up(job->end_row, TRIVET_TILE_ROWS) - first_tile) * TILE_GROUPS;
    float bounds[TRIVET_TILE_ROWS];
    for (size_t group = 0; group < groups; group++) {
        const float bound = trivet_summary_bound(summaries[2 * group + others]);
        if (!(bound >= collector->floor)) continue;
        const size_t tile = first_tile + group / TILE_GROUPS;
        const uint32_t best = UINT32_C(1) << trivet_summary_row(summaries[2 * group]);
        uint64_t mask;
        trivet_filter_tiles(&block->vectors->host, job, &collector->query->filter, tile, 1, &mask);
        mask &= (uint64_t)(others ? ~best : best) << group % TILE_GROUPS * TRIVET_GROUP_ROWS;
        for (size_t row = 0; row < TRIVET_TILE_ROWS; row++) bounds[row] = bound;
        block->kernels->offer(&block->space, collector, tile, mask, bounds);
    }
}

static void rescore_query(void *context, size_t query, size_t slot) {
    const rescoring *run = context;
    trivet_query_block block;
    trivet_query_block_open(&block, run->job, trivet_best_simd(), run->first + query, 1,
                            run->slots + slot * run->slot_bytes);
    if (!trivet_query_is_bad(&block, 0) && run->job->first_row < run->job->end_row) {
        const uint32_t *summaries = run->summaries + query * run->stride;
        offer_groups(&block, summaries, false);
        block.kernels->finish(&block.space, &block.collectors[0]);
        offer_groups(&block, summaries, true);
    }
    trivet_query_block_deliver(&block, &block.space, 0, run->counters);
}

trivet_status trivet_cpu_rescore(const trivet_services *services, const trivet_search_job *job,
                                 size_t first, size_t count, const uint32_t *summaries,
                                 size_t stride, trivet_error *error) {
    const size_t slots = trivet_min(trivet_workers_threads(services->workers),
                                    trivet_divide_up(count, QUERIES_PER_THREAD));
    rescoring run = {.job = job,
                     .first = first,
                     .summaries = summaries,
                     .stride = stride,
                     .slot_bytes = trivet_query_block_bytes(job, 1),
                     .counters = services->host_counters};
    trivet_block *scratch = NULL;
    TRIVET_TRY(trivet_pool_acquire(services->pool, NULL, slots * run.slot_bytes, TRIVET_USE_SCRATCH,
                                   &scratch, error));
    run.slots = scratch->host;
    trivet_workers_run(services->workers, count, slots, rescore_query, &run);
    trivet_pool_release(services->pool, scratch);
    return TRIVET_OK;
}
