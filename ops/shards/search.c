/* Searches a sharded table. Each shard finds its own best k, and the lists are merged. */
#include "ops/collection/texts.h"
#include "ops/shards/identities.h"
#include "ops/shards/lists.h"
#include "ops/table/table.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <math.h>

typedef struct shard_search {
    trivet_collection *collection;
    const trivet_store_version *version;
    trivet_search_job job;
    trivet_offer_lists lists;
    trivet_block *hits; /* room for one answer */
} shard_search;

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    const shard_search *search = context;
    trivet_offer_list *list = trivet_offer_list_at(&search->lists, query);
    if (count == TRIVET_BAD_QUERY) {
        list->outcomes = 1U << TRIVET_OUTCOME_BAD_INPUT;
        return;
    }
    if (!count)
        list->outcomes =
            1U << trivet_search_why_empty(search->collection, &search->job, query, NULL, NULL);
    list->count = (uint32_t)count;
    for (size_t at = 0; at < count; at++) {
        list->offers[at].tie_key = hits[at].tie_key;
        list->offers[at].score = hits[at].score;
    }
}

static trivet_status search_own(shard_search *search, trivet_shards_call *call,
                                trivet_error *error) {
    const trivet_collection *collection = search->collection;
    const trivet_matrix *queries = &call->tasks.vectors;
    trivet_pool *pool = collection->services->pool;
    trivet_results checked;
    TRIVET_TRY(trivet_matrix_check_width(queries, "queries", collection->shape.dimension, error));
    TRIVET_TRY(trivet_results_read(&checked, &call->results, queries->rows, call->k, error));
    if (call->explains)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a table's results have no terms");
    TRIVET_TRY(trivet_identities_reserve(call->results.identities, queries->rows * call->k, error));
    TRIVET_TRY(trivet_offer_lists_open(&search->lists, pool, queries->rows, call->k,
                                       sizeof(trivet_offer), error));
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, call->k * sizeof(trivet_hit), TRIVET_USE_SCRATCH,
                                   &search->hits, error));
    const trivet_query_request request = {.count = queries->rows,
                                          .filters = call->tasks.filters,
                                          .filter_count = call->tasks.filter_count,
                                          .k = call->k,
                                          .min_score = -INFINITY};
    trivet_query_list list;
    trivet_trace trace = {0};
    trivet_status status =
        trivet_query_list_open(&list, collection, search->version, &request, &search->job, error);
    search->job.vectors = *queries;
    search->job.deliver = deliver;
    search->job.context = search;
    if (status == TRIVET_OK)
        status = trivet_search_run(collection, &search->job, 0, queries->rows, &trace, error);
    if (call->encoded) trivet_trace_add(&trace, &call->encoded->trace);
    trivet_trace_report(&trace, &call->report);
    trivet_query_list_close(&list, collection);
    return status;
}

static void answer(const shard_search *search, const trivet_shards_call *call) {
    trivet_hit *hits = search->hits->host;
    for (size_t query = 0; query < search->lists.count; query++) {
        const trivet_offer_list *list = trivet_offer_list_at(&search->lists, query);
        for (size_t at = 0; at < list->count; at++)
            hits[at] =
                (trivet_hit){.tie_key = list->offers[at].tie_key, .score = list->offers[at].score};
        trivet_results_write(&call->results, search->version, TRIVET_HITS_OF_OTHERS, call->k, query,
                             hits, list->count,
                             list->count ? TRIVET_OUTCOME_OK
                                         : trivet_outcome_of_shards(list->outcomes));
    }
}

trivet_status trivet_shards_search(const trivet_exchange *exchange, trivet_table *shard,
                                   trivet_shards_call *call, trivet_error *error) {
    shard_search search = {.collection = &shard->collection};
    trivet_offer_lists *lists = &search.lists;
    trivet_identities own = {0};
    if (!call->results.identities) call->results.identities = &own;
    const trivet_float_mode mode = trivet_float_mode_enter();
    search.version = trivet_collection_pin(search.collection);
    uint64_t votes = trivet_shards_vote(search.version, call);
    trivet_status status =
        exchange->agree(exchange->context, search_own(&search, call, error), &votes, error);
    if (status == TRIVET_OK)
        status = exchange->merge(exchange->context, lists->bytes, lists->count, lists->list_bytes,
                                 error);
    if (status == TRIVET_OK && search.hits) {
        answer(&search, call);
        status = trivet_shards_identify(exchange, search.version, &call->results, call->identifies,
                                        lists->count * call->k, votes, error);
    }
    trivet_release(search.version);
    call->results.identities = NULL;
    trivet_identities_clear(&own);
    trivet_float_mode_leave(mode);
    trivet_offer_lists_close(lists, search.collection->services->pool);
    trivet_pool_release(search.collection->services->pool, search.hits);
    return status;
}
