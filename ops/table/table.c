#include "ops/table/table.h"

#include "ops/collection/change.h"
#include "ops/collection/texts.h"
#include "ops/search/queries.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/pin_notice.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <math.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_table_options, .expected_rows = 0)
TRIVET_DEFINE_INIT(trivet_search_options, .filters = NULL)

const char *trivet_metric_name(trivet_metric metric) {
    static const char *const names[] = {
        [TRIVET_METRIC_COSINE] = "cosine",
        [TRIVET_METRIC_DOT] = "dot",
        [TRIVET_METRIC_EUCLIDEAN] = "euclidean",
    };
    return (size_t)metric < TRIVET_COUNT(names) ? names[metric] : "unknown";
}

trivet_status trivet_table_create(trivet_runtime *runtime, size_t dimension,
                                  const trivet_table_options *options, trivet_table **out_table,
                                  trivet_error *error) {
    TRIVET_REQUIRE(out_table, error);
    *out_table = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_table_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_table_options, &known, options, error));
    if (!dimension && !known.encoder)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the dimension is 0, where at least 1 is needed");
    if (known.expected_rows > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu rows are past the limit of %d",
                           known.expected_rows, TRIVET_MAX_ROWS);
    trivet_table *table = calloc(1, sizeof *table);
    if (!table) return trivet_out_of_memory(error);
    trivet_collection *collection = &table->collection;
    const trivet_collection_options shape = {.dimension = dimension,
                                             .attributes = known.attributes,
                                             .metric = known.metric,
                                             .storage = known.storage,
                                             .encoder = known.encoder,
                                             .texts_only = known.texts_only};
    const trivet_status status = trivet_collection_open(collection, runtime, shape, error);
    if (status == TRIVET_OK) trivet_collection_expect(collection, known.expected_rows);
    if (status == TRIVET_OK)
        *out_table = table;
    else
        trivet_table_destroy(table);
    return status;
}

static void free_table(void *owner) {
    trivet_table *table = owner;
    trivet_collection_close(&table->collection);
    free(table);
}

void trivet_table_destroy(trivet_table *table) {
    if (table) trivet_resident_destroy(table->collection.resident, free_table, table);
}

typedef struct table_search {
    const trivet_collection *collection;
    trivet_search_job job;
    trivet_results results;
    size_t k;
} table_search;

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    const table_search *search = context;
    trivet_outcome outcome = TRIVET_OUTCOME_OK;
    if (count == TRIVET_BAD_QUERY)
        outcome = TRIVET_OUTCOME_BAD_INPUT;
    else if (!count && search->results.outcomes)
        outcome = trivet_search_why_empty(search->collection, &search->job, query, NULL, NULL);
    trivet_results_write(&search->results, search->job.job.host_copy, TRIVET_HITS_PLAIN, search->k,
                         query, hits, count == TRIVET_BAD_QUERY ? 0 : count, outcome);
}

static trivet_status find_rows(table_search *search, const trivet_matrix *queries,
                               const trivet_search_options *options, trivet_trace *trace,
                               trivet_error *error) {
    const trivet_collection *collection = search->collection;
    const size_t slots = queries->rows * search->k;
    TRIVET_TRY(trivet_identities_reserve(search->results.identities, slots, error));
    const trivet_query_request request = {.count = queries->rows,
                                          .filters = options->filters,
                                          .filter_count = options->filter_count,
                                          .k = search->k,
                                          .min_score = -INFINITY};
    trivet_query_list list;
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_store_version *version = trivet_collection_pin(collection);
    trivet_status status =
        trivet_query_list_open(&list, collection, version, &request, &search->job, error);
    if (status == TRIVET_OK) {
        trivet_give_pin_notice();
        search->job.vectors = *queries;
        search->job.deliver = deliver;
        search->job.context = search;
        status = trivet_search_run(collection, &search->job, 0, queries->rows, trace, error);
    }
    if (status == TRIVET_OK) trivet_results_identify(&search->results, slots, version);
    trivet_query_list_close(&list, collection);
    trivet_release(version);
    trivet_float_mode_leave(mode);
    return status;
}

trivet_status trivet_table_search(trivet_table *table, const trivet_matrix *queries, size_t k,
                                  const trivet_search_options *options,
                                  const trivet_results *out_results, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    const trivet_collection *collection = &table->collection;
    trivet_search_options known;
    trivet_inputs inputs;
    table_search search = {.collection = collection, .k = k};
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_search_options, &known, options, error));
    TRIVET_TRY(trivet_sized_check(known.report, "trivet_report", error));
    TRIVET_TRY(trivet_inputs_read(&inputs, collection, queries, known.texts, "queries", error));
    TRIVET_TRY(
        trivet_results_read(&search.results, out_results, trivet_inputs_count(&inputs), k, error));
    if (search.results.terms)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a table's results have no terms");
    trivet_encoded encoded = {0};
    trivet_trace trace = {0};
    trivet_status status =
        trivet_encode_queries(&encoded, collection, &inputs, search.results.verdicts, error);
    if (status == TRIVET_OK) status = find_rows(&search, &encoded.vectors, &known, &trace, error);
    trivet_trace_add(&trace, &encoded.trace);
    trivet_trace_report(&trace, known.report);
    trivet_encoded_close(&encoded);
    return status;
}

trivet_status trivet_table_set_encoder(trivet_table *table, trivet_encoder *encoder,
                                       trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    return trivet_collection_set_encoder(&table->collection, encoder, error);
}

trivet_encoder *trivet_table_encoder(const trivet_table *table) {
    return table ? table->collection.origin.encoder : NULL;
}

const trivet_encoder_info *trivet_table_origin(const trivet_table *table) {
    return table ? table->collection.origin.info : NULL;
}

const trivet_origin *trivet_origin_of_table(const trivet_table *table) {
    return &table->collection.origin;
}

size_t trivet_table_dimension(const trivet_table *table) {
    return table ? table->collection.shape.dimension : 0;
}

trivet_metric trivet_table_metric(const trivet_table *table) {
    return table ? table->collection.shape.metric : TRIVET_METRIC_COSINE;
}

trivet_type trivet_table_storage(const trivet_table *table) {
    return table ? table->collection.shape.storage : TRIVET_FLOAT32;
}

const char *trivet_table_attribute_name(const trivet_table *table, size_t index) {
    return table && index < table->collection.attributes.count
               ? table->collection.attributes.names[index]
               : NULL;
}

size_t trivet_table_row_count(trivet_table *table) {
    return table ? trivet_collection_list_ids(&table->collection, NULL, 0) : 0;
}

bool trivet_table_has_id(trivet_table *table, trivet_id id) {
    if (!table) return false;
    const trivet_store_version *version = trivet_collection_pin(&table->collection);
    const bool found =
        trivet_item_find(version, (trivet_id_list){.plain = &id}, 0) != TRIVET_NOWHERE;
    trivet_release(version);
    return found;
}

size_t trivet_table_list_ids(trivet_table *table, trivet_id *out_ids, size_t most) {
    return table ? trivet_collection_list_ids(&table->collection, out_ids, most) : 0;
}

trivet_status trivet_table_find(trivet_table *table, const trivet_given_id *ids, size_t count,
                                trivet_identities *out_rows, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    return trivet_collection_list_with_ids(&table->collection, ids, count, out_rows, error);
}

trivet_status trivet_table_find_name(trivet_table *table, const char *name,
                                     trivet_identities *out_rows, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    return trivet_collection_list_named(&table->collection, name, out_rows, error);
}

trivet_status trivet_table_list(trivet_table *table, trivet_identities *out_rows,
                                trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    return trivet_collection_list(&table->collection, out_rows, error);
}

bool trivet_table_has_tag(trivet_table *table, const char *tag) {
    return table && trivet_collection_has_tag(&table->collection, tag);
}
