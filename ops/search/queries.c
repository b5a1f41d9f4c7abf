#include "ops/search/queries.h"

#include "ops/search/filters.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"
#include "runtime/jobs/host.h"

#include <math.h>

enum {
    SCAN_TILES = 32,
    /* A device screens this many rows in the time that the CPU scores one of a short set, and this
     * many queries in about the time of one. */
    DEVICE_ROWS_PER_ROW = 256,
    DEVICE_QUERIES_PER_PASS = 64,
    /* Such a store takes a device over 10 ms to upload. */
    LARGE_STORE_BYTES = 64 << 20
};

/* Prefixes a failure's message with the filter's task, or else with its index. */
static trivet_status about_filter(const trivet_query_request *request, size_t index,
                                  trivet_status status, trivet_error *error) {
    const char *cause = error ? error->message : "";
    if (request->task_ids && request->filter_count == request->count &&
        trivet_id_is_set(&request->task_ids[index]))
        return TRIVET_FAIL(error, status, "task %s: %s",
                           trivet_id_show(&request->task_ids[index]).text, cause);
    return TRIVET_FAIL(error, status, "filter %zu: %s", index, cause);
}

trivet_status trivet_query_list_open(trivet_query_list *list, const trivet_collection *collection,
                                     const trivet_store_version *version,
                                     const trivet_query_request *request,
                                     trivet_search_job *out_job, trivet_error *error) {
    static const uint32_t no_words[1];
    *list = (trivet_query_list){.sets = {.pool = collection->services->pool, .version = version},
                                .queries = &list->single};
    const trivet_store *store = &version->store;
    if (request->filter_count > 1 && request->filter_count != request->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "filter_count is %zu, where 0, 1 or %zu is needed",
                           request->filter_count, request->count);
    if (request->filter_count) TRIVET_REQUIRE(request->filters, error);
    trivet_filter_sizes sizes;
    TRIVET_TRY(
        trivet_filters_measure(request->filters, request->filter_count, version, &sizes, error));
    const size_t entries =
        request->separate || request->filter_count > 1 ? trivet_max(request->count, 1) : 1;
    trivet_filter_compiler to = {.collection = collection,
                                 .filters = request->filters,
                                 .attribute_defaults = request->attribute_defaults,
                                 .tag_slots = sizes.tag_slots,
                                 .sets = &list->sets};
    if (entries > 1 || request->filter_count) {
        const size_t tag_bytes = sizes.tag_slots * sizeof *to.tag_sets;
        TRIVET_TRY(trivet_pool_acquire(collection->services->pool, NULL,
                                       entries * sizeof(trivet_query) + tag_bytes +
                                           sizes.words * sizeof(uint32_t),
                                       TRIVET_USE_SCRATCH, &list->memory, error));
        list->queries = list->memory->host;
        to.tag_sets = memset(list->queries + entries, 0, tag_bytes);
        to.words = (uint32_t *)(to.tag_sets + sizes.tag_slots);
    }

    const size_t k = trivet_min(request->k, trivet_max(store->item_count, 1));
    const trivet_query plain = {.k = (uint32_t)k,
                                .min_score = fmaxf(request->min_score, TRIVET_LOWEST_SCORE)};
    bool filtered = false;
    list->queries[0] = plain;
    for (size_t at = 0; at < request->filter_count; at++) {
        list->queries[at] = plain;
        const trivet_status status = trivet_filter_compile(&to, at, &list->queries[at], error);
        if (status != TRIVET_OK) return about_filter(request, at, status, error);
        filtered = filtered || to.end || list->queries[at].filter.needs_any;
    }
    for (size_t at = trivet_max(request->filter_count, 1); at < entries; at++)
        list->queries[at] = list->queries[0];
    *out_job = (trivet_search_job){
        .job = {.operation = TRIVET_OPERATION_SEARCH,
                .host_copy = store,
                .skips_updates = store->row_count * store->shape->row_bytes > LARGE_STORE_BYTES},
        .end_row = store->row_count,
        .weight = 1,
        .queries = list->queries,
        .query_step = entries > 1,
        .largest_k = k,
        .filter_words = to.words ? to.words : no_words,
        .set_words = trivet_row_sets_words(&list->sets),
        .set_word_count = list->sets.count,
        .filtered = filtered,
        .shared_filter = request->filter_count <= 1,
    };
    return TRIVET_OK;
}

void trivet_query_list_close(trivet_query_list *list, const trivet_collection *collection) {
    trivet_pool_release(collection->services->pool, list->memory);
    trivet_pool_release(collection->services->pool, list->sets.memory);
}

void trivet_search_select(trivet_search_job *job, size_t first, size_t count) {
    const trivet_store *store = job->job.host_copy;
    /* A row has a fixed cost at any dimension. A hit costs about as much as screening 100 rows. */
    const double row_work = (job->weight != 0 ? (double)store->shape->dimension : 0) + 16;
    job->job.first = first;
    job->job.count = count;
    job->job.work =
        (double)count * (double)(job->end_row - job->first_row + 100 * job->largest_k) * row_work;
    const size_t short_rows = trivet_search_short_rows(job);
    job->job.suits_host =
        short_rows < store->row_count * (count / DEVICE_QUERIES_PER_PASS + 1) / DEVICE_ROWS_PER_ROW;
}

trivet_status trivet_search_run(const trivet_collection *collection, trivet_search_job *job,
                                size_t first, size_t count, trivet_trace *trace,
                                trivet_error *error) {
    trivet_search_select(job, first, count);
    return count ? trivet_dispatch(collection->resident, &job->job, trace, error) : TRIVET_OK;
}

trivet_outcome trivet_search_why_empty(const trivet_collection *collection,
                                       const trivet_search_job *job, size_t query,
                                       const float *terms, const uint64_t *busy) {
    const trivet_host_arithmetic *host = collection->host;
    const trivet_query_filter *filter = &trivet_search_query(job, query)->filter;
    const uint32_t *set = trivet_short_set(job, trivet_search_query(job, query));
    const size_t tiles = trivet_tiles_of(job->end_row);
    const size_t steps = set ? set[TRIVET_SET_TILES] : trivet_divide_up(tiles, SCAN_TILES);
    uint64_t eligible = 0;
    for (size_t step = 0; step < steps; step++) {
        const size_t first =
            set ? job->set_words[set[TRIVET_SET_OFFSET] + step] : step * SCAN_TILES;
        uint64_t masks[SCAN_TILES];
        const size_t count = set ? 1 : trivet_min(SCAN_TILES, tiles - first);
        trivet_filter_tiles(host, job, filter, first, count, masks);
        if (terms) host->apply_terms(terms + first * TRIVET_TILE_ROWS, count, masks);
        for (size_t at = 0; at < count; at++) {
            if (busy ? masks[at] & ~busy[first + at] : masks[at])
                return TRIVET_OUTCOME_BELOW_THRESHOLD;
            eligible |= masks[at];
        }
    }
    return eligible ? TRIVET_OUTCOME_ALL_BUSY : TRIVET_OUTCOME_NONE_ELIGIBLE;
}
