#include "ops/search/queries.h"

#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"
#include "runtime/jobs/host.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FILTER_WORDS = 1 << 30, SCAN_TILES = 32, FOUND_TAG_BITS = 5 };

TRIVET_DEFINE_INIT(trivet_filter, .min_score = -INFINITY, .max_distance = INFINITY)
TRIVET_DEFINE_INIT(trivet_results, .ids = NULL)

const char *trivet_outcome_name(trivet_outcome outcome) {
    static const char *const names[] = {
        [TRIVET_OUTCOME_OK] = "ok",
        [TRIVET_OUTCOME_BAD_INPUT] = "bad_input",
        [TRIVET_OUTCOME_NONE_ELIGIBLE] = "none_eligible",
        [TRIVET_OUTCOME_ALL_BUSY] = "all_busy",
        [TRIVET_OUTCOME_BELOW_THRESHOLD] = "below_threshold",
    };
    return (size_t)outcome < TRIVET_COUNT(names) ? names[outcome] : "unknown";
}

/* A batch may have thousands of filters, so only those of another release are copied, to `room`. */
static inline trivet_status read_filter(const trivet_query_request *request, size_t index,
                                        trivet_filter *room, const trivet_filter **out_filter,
                                        trivet_error *error) {
    *out_filter = trivet_sized_in_place(request->filters, index, sizeof *room);
    if (*out_filter) return TRIVET_OK;
    *out_filter = room;
    return TRIVET_READ_SIZED_AT(trivet_filter, room, request->filters, index, error);
}

static uint64_t capped(size_t count) { return trivet_min(count, MOST_FILTER_WORDS + 1); }

/* Adds to `*words` an upper bound on the size of the compiled filters. */
static trivet_status count_words(const trivet_query_request *request, size_t *words,
                                 trivet_error *error) {
    for (size_t at = 0; at < request->filter_count; at++) {
        trivet_filter room;
        const trivet_filter *filter = NULL;
        TRIVET_TRY(read_filter(request, at, &room, &filter, error));
        *words += capped(filter->require.count) + capped(filter->any.count) +
                  capped(filter->forbid.count) + capped(filter->range_count) * TRIVET_RANGE_WORDS +
                  capped(filter->excluded_count) * 2;
        if (*words > MOST_FILTER_WORDS)
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                               "one call's filters are past the limit of %d words",
                               MOST_FILTER_WORDS);
    }
    return TRIVET_OK;
}

typedef struct found_tag {
    const char *name;
    size_t tag;
} found_tag;

typedef struct compiler {
    const trivet_collection *collection;
    const trivet_query_request *request;
    uint32_t *words;
    uint32_t end;
    /* A cache by address, since a batch's filters mostly point at the same few strings. */
    found_tag found[1 << FOUND_TAG_BITS];
} compiler;

/* Appends the tags' numbers. Tags that no row has are left out. */
static inline trivet_status add_tags(compiler *to, trivet_names tags, uint32_t *out_count,
                                     trivet_error *error) {
    for (size_t at = 0; at < tags.count; at++) {
        const char *name = tags.items ? tags.items[at] : NULL;
        found_tag *found =
            &to->found[(uintptr_t)name * 0x9E3779B97F4A7C15U >> (64 - FOUND_TAG_BITS)];
        if (!name || found->name != name) {
            TRIVET_TRY(trivet_name_check(name, "a tag", error));
            *found = (found_tag){name, trivet_name_set_find(&to->collection->tags, name)};
        }
        if (found->tag == TRIVET_NOWHERE) continue;
        to->words[to->end++] = (uint32_t)found->tag;
        ++*out_count;
    }
    return TRIVET_OK;
}

static trivet_status add_range(compiler *to, const trivet_range *range, trivet_error *error) {
    const trivet_query_request *request = to->request;
    if (!request->attributes)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "it has ranges, but a table has no attributes");
    TRIVET_TRY(trivet_name_check(range->attribute, "a range's attribute", error));
    const size_t attribute = trivet_name_set_find(request->attributes, range->attribute);
    if (attribute == TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND,
                           "the roster has no attribute \"%.200s\" for a range", range->attribute);
    if (!(range->low <= range->high))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the range of \"%.200s\", from %g to %g, is not one", range->attribute,
                           range->low, range->high);
    const float fallback = request->attribute_defaults[attribute];
    uint32_t *words = to->words + to->end;
    words[TRIVET_RANGE_ATTRIBUTE] = (uint32_t)attribute;
    words[TRIVET_RANGE_LOW] = to->collection->host->order(range->low);
    words[TRIVET_RANGE_HIGH] = to->collection->host->order(range->high);
    words[TRIVET_RANGE_PASSES_MISSING] = fallback >= range->low && fallback <= range->high;
    to->end += TRIVET_RANGE_WORDS;
    return TRIVET_OK;
}

static int compare_first_rows(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static uint32_t add_excluded(compiler *to, const trivet_id *ids, size_t count) {
    const trivet_store *store = &to->collection->store;
    const uint32_t first = to->end;
    for (size_t at = 0; at < count; at++) {
        const size_t item = trivet_collection_find(to->collection, ids[at]);
        if (item == TRIVET_NOWHERE) continue;
        to->words[to->end++] = (uint32_t)trivet_store_first_row(store, item);
        to->words[to->end++] = (uint32_t)trivet_store_first_row(store, item + 1);
    }
    const uint32_t pairs = (to->end - first) / 2;
    if (pairs > 1) qsort(to->words + first, pairs, 2 * sizeof(uint32_t), compare_first_rows);
    return pairs;
}

/* The least score of a row within `distance`. Underflow may round the square up. */
static float nearness_at(float distance) {
    const float square = distance * distance;
    return -(sqrtf(square) > distance ? nextafterf(square, 0) : square);
}

static trivet_status add_threshold(const trivet_store *store, const trivet_filter *given,
                                   trivet_query *query, trivet_error *error) {
    float least = given->min_score;
    if (isnan(least)) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "min_score is NaN");
    if (store->metric == TRIVET_METRIC_EUCLIDEAN) {
        if (least != -INFINITY)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "a Euclidean table takes max_distance, not min_score");
        if (!(given->max_distance >= 0))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "max_distance is %g, where at least 0 is needed",
                               given->max_distance);
        least = nearness_at(given->max_distance);
    } else if (given->max_distance != INFINITY) {
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "max_distance is only for a Euclidean table; use min_score");
    }
    if (least > query->min_score) query->min_score = least;
    return TRIVET_OK;
}

static trivet_status compile(compiler *to, size_t index, trivet_query *query, trivet_error *error) {
    trivet_filter room;
    const trivet_filter *given = NULL;
    TRIVET_TRY(read_filter(to->request, index, &room, &given, error));
    TRIVET_TRY(add_threshold(&to->collection->store, given, query, error));
    if (given->excluded_count) TRIVET_REQUIRE(given->excluded, error);
    if (given->range_count) TRIVET_REQUIRE(given->ranges, error);
    trivet_query_filter *filter = &query->filter;
    filter->first_word = to->end;
    TRIVET_TRY(add_tags(to, given->require, &filter->require_count, error));
    TRIVET_TRY(add_tags(to, given->any, &filter->any_count, error));
    filter->needs_any = given->any.count > 0;
    /* No row can pass if a required tag is unknown. An `any` of no tags has that effect. */
    if (filter->require_count < given->require.count) {
        to->end -= filter->any_count;
        filter->any_count = 0;
        filter->needs_any = true;
    }
    TRIVET_TRY(add_tags(to, given->forbid, &filter->forbid_count, error));
    for (; filter->range_count < given->range_count; filter->range_count++)
        TRIVET_TRY(add_range(to, &given->ranges[filter->range_count], error));
    filter->excluded_count = add_excluded(to, given->excluded, given->excluded_count);
    filter->end_word = to->end;
    return TRIVET_OK;
}

trivet_status trivet_query_list_open(trivet_query_list *list, const trivet_collection *collection,
                                     const trivet_query_request *request,
                                     trivet_search_job *out_job, trivet_error *error) {
    static const uint32_t no_words[1];
    *list = (trivet_query_list){.queries = &list->single};
    if (request->filter_count > 1 && request->filter_count != request->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "filter_count is %zu, where 0, 1 or %zu is needed",
                           request->filter_count, request->count);
    if (request->filter_count) TRIVET_REQUIRE(request->filters, error);
    size_t words = 0;
    TRIVET_TRY(count_words(request, &words, error));
    const size_t entries =
        request->separate || request->filter_count > 1 ? trivet_max(request->count, 1) : 1;
    compiler to = {.collection = collection, .request = request};
    if (entries > 1 || request->filter_count) {
        TRIVET_TRY(trivet_pool_acquire(collection->services->pool, NULL,
                                       entries * sizeof(trivet_query) + words * sizeof(uint32_t),
                                       TRIVET_USE_SCRATCH, &list->memory, error));
        list->queries = list->memory->host;
        to.words = (uint32_t *)(list->queries + entries);
    }

    const size_t k = trivet_min(request->k, trivet_max(collection->store.item_count, 1));
    const trivet_query plain = {.k = (uint32_t)k,
                                .min_score = fmaxf(request->min_score, TRIVET_LOWEST_SCORE)};
    bool filtered = false;
    list->queries[0] = plain;
    for (size_t at = 0; at < request->filter_count; at++) {
        list->queries[at] = plain;
        const trivet_status status = compile(&to, at, &list->queries[at], error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "filter %zu: %s", at, error ? error->message : "");
        filtered = filtered || to.end || list->queries[at].filter.needs_any;
    }
    for (size_t at = trivet_max(request->filter_count, 1); at < entries; at++)
        list->queries[at] = list->queries[0];
    *out_job = (trivet_search_job){
        .job = {.operation = TRIVET_OPERATION_SEARCH, .host_copy = &collection->store},
        .end_row = collection->store.row_count,
        .weight = 1,
        .queries = list->queries,
        .query_step = entries > 1,
        .largest_k = k,
        .filter_words = to.words ? to.words : no_words,
        .filtered = filtered,
        .shared_filter = request->filter_count <= 1,
    };
    return TRIVET_OK;
}

void trivet_query_list_close(trivet_query_list *list, const trivet_collection *collection) {
    trivet_pool_release(collection->services->pool, list->memory);
}

void trivet_search_select(trivet_search_job *job, size_t first, size_t count) {
    const trivet_store *store = job->job.host_copy;
    /* A row has a fixed cost at any dimension. A hit costs about as much as screening 100 rows. */
    const double row_work = (job->weight != 0 ? (double)store->dimension : 0) + 16;
    job->job.first = first;
    job->job.count = count;
    job->job.work =
        (double)count * (double)(job->end_row - job->first_row + 100 * job->largest_k) * row_work;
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
    const uint32_t possible[TRIVET_RANGE_WORDS] = {[TRIVET_RANGE_LOW] =
                                                       host->order(TRIVET_LOWEST_SCORE),
                                                   [TRIVET_RANGE_HIGH] = host->order(INFINITY)};
    const size_t tiles = trivet_tiles_of(job->end_row);
    uint64_t eligible = 0;
    for (size_t first = 0; first < tiles; first += SCAN_TILES) {
        uint64_t masks[SCAN_TILES];
        const size_t count = trivet_min(SCAN_TILES, tiles - first);
        trivet_filter_tiles(host, job, &trivet_search_query(job, query)->filter, first, count,
                            masks);
        if (terms) host->apply_range(possible, terms + first * TRIVET_TILE_ROWS, count, masks);
        for (size_t at = 0; at < count; at++) {
            if (busy ? masks[at] & ~busy[first + at] : masks[at])
                return TRIVET_OUTCOME_BELOW_THRESHOLD;
            eligible |= masks[at];
        }
    }
    return eligible ? TRIVET_OUTCOME_ALL_BUSY : TRIVET_OUTCOME_NONE_ELIGIBLE;
}

trivet_status trivet_results_read(trivet_results *known, const trivet_results *given, size_t count,
                                  size_t k, trivet_error *error) {
    if (!given) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "out_results is NULL");
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_results, known, given, error));
    if (!k) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "k is 0, where at least 1 is needed");
    if (count && k > PTRDIFF_MAX / 256 / count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "k = %zu for %zu queries is too large to address", k, count);
    return TRIVET_OK;
}

void trivet_results_write(const trivet_results *results, const trivet_search_job *job, size_t k,
                          size_t query, const trivet_hit *hits, size_t count,
                          trivet_outcome outcome) {
    const trivet_store *store = job->job.host_copy;
    if (results->ids) {
        trivet_id *ids = results->ids + query * k;
        for (size_t at = 0; at < count; at++)
            ids[at] = job->seeded ? store->ids[hits[at].item] : hits[at].tie_key;
        for (size_t at = count; at < k; at++) ids[at] = TRIVET_NO_ID;
    }
    if (results->scores) {
        float *scores = results->scores + query * k;
        for (size_t at = 0; at < count; at++) scores[at] = hits[at].score;
        for (size_t at = count; at < k; at++) scores[at] = -INFINITY;
        if (store->metric == TRIVET_METRIC_EUCLIDEAN)
            for (size_t at = 0; at < k; at++) scores[at] = sqrtf(fabsf(scores[at]));
    }
    if (results->counts) results->counts[query] = count;
    if (results->outcomes) results->outcomes[query] = outcome;
}
