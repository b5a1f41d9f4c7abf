/* The search operation's descriptor and known-answer test. */
#include "ops/collection/write/items.h"
#include "ops/collection/write/tagging.h"
#include "ops/collection/write/vectors.h"
#include "ops/known_answers.h"
#include "ops/search/queries.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIMENSION = TRIVET_QUESTION_DIMENSION,
    ITEMS = 100,
    SKILLS = 3, /* so that agents straddle tiles */
    VECTORS = ITEMS * SKILLS,
    TERMS = VECTORS + TRIVET_TILE_ROWS, /* to the end of the last tile */
    CHANGED_AGENT = 42,
    LEAST_QUERIES = 24, /* too many for the narrow screen */
    MOST_QUERIES = 200,
    K = 5,
    DENSE_QUERIES = 16,
    DENSE_K = 33, /* so large that a GPU scores every row */
    HITS = (MOST_QUERIES + 2 + DENSE_QUERIES) * K + 3 * DENSE_QUERIES * DENSE_K
};

_Static_assert(HITS <= TRIVET_ANSWER_ROOM(ids), "room for the ids");
_Static_assert(HITS <= TRIVET_ANSWER_ROOM(values), "room for the scores");

typedef struct questions {
    trivet_tester *tester;
    trivet_collection collection;
    trivet_store_version *version; /* no other thread has it, so writes change it in place */
    trivet_write write;
    trivet_journal journal;
    trivet_tile_numbers touched;
    float vectors[VECTORS + MOST_QUERIES][DIMENSION];
    float terms[TERMS];
    trivet_filter filters[MOST_QUERIES];
    uint64_t seed;
    trivet_answers *answers;
    size_t first_answer, k; /* of the job that is running */
} questions;

static const char *const tags[] = {"even", "odd"};

/* Draws an agent's attributes, and the term that they would add to its score. */
static void describe_agent(questions *self, size_t agent) {
    trivet_write *write = &self->write;
    const size_t item = agent * SKILLS;
    float drawn[3];
    trivet_draw(&self->seed, drawn, 1, TRIVET_COUNT(drawn), 1.0F);
    TRIVET_SET_STORED(float, write, MIN_SCORES, item, -INFINITY);
    for (size_t at = 0; at < self->collection.shape.attribute_count; at++)
        trivet_write_attribute(write, item, at,
                               agent % 3 ? drawn[at] : trivet_rounded_key(drawn[at]));
    for (size_t row = item; row < item + SKILLS; row++) self->terms[row] = 0.2F * drawn[2];
}

static trivet_status begin_write(questions *self, trivet_error *error) {
    trivet_write_close(&self->write);
    return trivet_write_open(&self->write, &self->collection, self->version, &self->journal,
                             &self->touched, error);
}

static trivet_status end_write(questions *self, trivet_matrix vectors, size_t first_row,
                               trivet_error *error) {
    const trivet_new_vectors all = {.matrix = vectors, .first_row = first_row, .noun = "row"};
    TRIVET_TRY(trivet_write_vectors(&self->write, &all, error));
    TRIVET_TRY(trivet_write_settle(&self->write, error));
    trivet_write_quantise(&self->write);
    return TRIVET_OK;
}

/* Stores the vectors as a table's rows or, if grouped, as agents of SKILLS rows each. */
static trivet_status store(questions *self, trivet_collection_options options,
                           trivet_matrix vectors, trivet_error *error) {
    TRIVET_TRY(trivet_collection_init(&self->collection, self->tester->services, options, error));
    self->version = trivet_version_copy(&self->collection.empty);
    if (!self->version) return trivet_out_of_memory(error);
    const size_t rows = options.grouped ? SKILLS : 1;
    self->write.collection = &self->collection;
    TRIVET_TRY(begin_write(self, error));
    TRIVET_TRY(trivet_write_append(&self->write, vectors.rows, error));
    for (size_t at = 0; at < vectors.rows / rows; at++) {
        TRIVET_TRY(trivet_write_add_item(&self->write, at * rows, rows,
                                         &(trivet_new_identity){.plain = at}, error));
        TRIVET_TRY(trivet_write_add_tags(&self->write, (trivet_names){&tags[at % 2], 1}, at * rows,
                                         (at + 1) * rows, error));
        if (options.grouped) describe_agent(self, at);
    }
    return end_write(self, vectors, 0, error);
}

/* Gives one agent the other tag, new attributes, and the first queries' vectors, so that it is the
 * best for them. A GPU applies this write with a kernel. */
static trivet_status change_agent(questions *self, trivet_error *error) {
    const size_t first = CHANGED_AGENT * SKILLS;
    TRIVET_TRY(begin_write(self, error));
    trivet_write_clear_tags(&self->write, first, first + SKILLS);
    TRIVET_TRY(trivet_write_add_tags(&self->write, (trivet_names){&tags[1], 1}, first,
                                     first + SKILLS, error));
    describe_agent(self, CHANGED_AGENT);
    return end_write(self, trivet_matrix_of(self->vectors[VECTORS], SKILLS, DIMENSION), first,
                     error);
}

static void describe_filters(questions *self) {
    static const trivet_range cheap = {"cost", -1.0F, 0.5F};
    static const trivet_id excluded[] = {3, 21, 64};
    static const trivet_id listed[] = {22, 23, 25, 30, 31, 33, 40}; /* in one tile, so sparse */
    for (size_t at = 0; at < MOST_QUERIES; at++) {
        trivet_filter *filter = &self->filters[at];
        trivet_filter_init(filter, sizeof *filter);
        filter->require = (trivet_names){tags, at % 3 == 1};
        filter->forbid = (trivet_names){tags, at % 3 == 2};
        filter->ranges = &cheap;
        filter->range_count = at % 2;
        filter->excluded = excluded;
        filter->excluded_count = at % 4;
        filter->only = at % 5 == 4 ? listed : NULL;
        filter->only_count = filter->only ? TRIVET_COUNT(listed) : 0;
    }
}

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    const questions *self = context;
    for (size_t at = 0; count != TRIVET_BAD_QUERY && at < count; at++) {
        self->answers->ids[self->first_answer + query * self->k + at] = hits[at].tie_key;
        self->answers->values[self->first_answer + query * self->k + at] = hits[at].score;
    }
}

/* Searches for the vectors from `first_vector`. Agents have terms, and their batches filters. */
static trivet_status search(questions *self, size_t first_vector, size_t count, size_t k,
                            trivet_error *error) {
    const bool is_routing = self->collection.shape.grouped && count > 1;
    const trivet_query_request request = {
        .count = count,
        .filters = self->filters,
        .filter_count = is_routing ? count : 0,
        .k = k,
        .min_score = -INFINITY,
    };
    trivet_query_list list;
    trivet_search_job job;
    trivet_status status =
        trivet_query_list_open(&list, &self->collection, self->version, &request, &job, error);
    if (status == TRIVET_OK) {
        job.vectors = trivet_matrix_of(self->vectors[first_vector], count, DIMENSION);
        job.weight = is_routing ? 0.9F : 1.0F;
        job.terms = self->collection.shape.grouped ? self->terms : NULL;
        job.deliver = deliver;
        job.context = self;
        self->k = k;
        trivet_search_select(&job, 0, count);
        status = self->tester->run(self->tester, &job.job, error);
        self->first_answer += count * k;
    }
    trivet_query_list_close(&list, &self->collection);
    return status;
}

/* Searches a batch, writes, then searches one query (other kernels) and a batch with a large k. */
static trivet_status ask_of_roster(questions *self, trivet_error *error) {
    static const char *const attributes[] = {"load", "cost"};
    const trivet_collection_options shape = {.dimension = DIMENSION,
                                             .attributes = {attributes, 2},
                                             .storage = TRIVET_FLOAT32,
                                             .grouped = true};
    /* A batch of more queries than compute units is selected by another kernel than one query. */
    const size_t count =
        trivet_min(trivet_max(self->tester->compute_units + 1, LEAST_QUERIES), MOST_QUERIES);
    TRIVET_TRY(
        store(self, shape, trivet_draw_vectors(&self->seed, self->vectors, 0, VECTORS), error));
    trivet_draw_vectors(&self->seed, self->vectors, VECTORS, count);
    describe_filters(self);
    TRIVET_TRY(search(self, VECTORS, count, K, error));
    TRIVET_TRY(change_agent(self, error));
    TRIVET_TRY(search(self, VECTORS, 1, K, error));
    return search(self, VECTORS, DENSE_QUERIES, DENSE_K, error);
}

/* Distances and float16 have their own branches, in both screened and dense scoring. Some of these
 * rows are denormal as float16. */
static trivet_status ask_for_distances(questions *self, trivet_error *error) {
    const trivet_collection_options shape = {
        .dimension = DIMENSION, .metric = TRIVET_METRIC_EUCLIDEAN, .storage = TRIVET_FLOAT16};
    TRIVET_TRY(store(self, shape,
                     trivet_draw(&self->seed, self->vectors, ITEMS, DIMENSION, 0x1p-11F), error));
    TRIVET_TRY(search(self, 0, 1, K, error));
    return search(self, 0, DENSE_QUERIES, DENSE_K, error);
}

/* Dot products have their own bound and their own last step. Of the queries, a third give denormal
 * scores, and a third are too large and must be refused. */
static trivet_status ask_for_products(questions *self, trivet_error *error) {
    const trivet_collection_options shape = {
        .dimension = DIMENSION, .metric = TRIVET_METRIC_DOT, .storage = TRIVET_FLOAT32};
    TRIVET_TRY(
        store(self, shape, trivet_draw(&self->seed, self->vectors, ITEMS, DIMENSION, 1.0F), error));
    trivet_draw_vectors(&self->seed, self->vectors, ITEMS, DENSE_QUERIES);
    TRIVET_TRY(search(self, ITEMS, DENSE_QUERIES, K, error));
    return search(self, ITEMS, DENSE_QUERIES, DENSE_K, error);
}

static trivet_status ask(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error) {
    trivet_status (*const askers[])(questions *, trivet_error *) = {
        ask_of_roster, ask_for_distances, ask_for_products};
    questions *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    self->tester = tester;
    self->answers = out_answers;
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; at < TRIVET_COUNT(askers) && status == TRIVET_OK; at++) {
        status = askers[at](self, error);
        tester->drop_replica(tester);
        if (self->write.collection) trivet_write_close(&self->write);
        trivet_release(self->version);
        trivet_collection_close(&self->collection);
        self->write = (trivet_write){0};
        self->version = NULL;
        memset(&self->collection, 0, sizeof self->collection);
    }
    free(self->touched.items);
    free(self);
    return status;
}

const trivet_operation_descriptor trivet_search_operation = {.name = "search",
                                                             .job_bytes = sizeof(trivet_search_job),
                                                             .has_host_copy = true,
                                                             .can_screen = true,
                                                             .ask = ask};
