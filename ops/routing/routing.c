#include "ops/routing/routing.h"

#include "ops/model/model.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <math.h>
#include <string.h>

TRIVET_DEFINE_INIT(trivet_tasks, .count = 0)
TRIVET_DEFINE_INIT(trivet_policy, .similarity_weight = 1, .min_score = -INFINITY, .model_weight = 1)

static trivet_status check_task_rows(const trivet_routing *routing, const trivet_matrix *matrix,
                                     const char *name, size_t width, trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check_width(matrix, name, width, error));
    if (matrix->rows != routing->tasks.count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: %zu rows for %zu tasks", name,
                           matrix->rows, routing->tasks.count);
    return TRIVET_OK;
}

static trivet_status check_model(trivet_routing *routing, trivet_error *error) {
    const trivet_policy *policy = &routing->policy;
    const trivet_roster *roster = routing->roster;
    if (policy->model->runtime != roster->runtime)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the model belongs to another runtime");
    TRIVET_TRY(trivet_check_magnitude(policy->model_weight, "model_weight", error));
    const size_t outputs = trivet_model_output_width(policy->model);
    if (policy->model_output >= outputs)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "model_output is %zu, but the model has %zu outputs",
                           policy->model_output, outputs);

    const trivet_names *names = policy->model_attributes;
    if (names && names->count) TRIVET_REQUIRE(policy->model_attributes->items, error);
    const size_t count = names ? names->count : roster->attributes.count;
    if (count > TRIVET_MAX_ATTRIBUTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "%zu model attributes are past the limit of %d", count,
                           TRIVET_MAX_ATTRIBUTES);
    for (size_t at = 0; at < count; at++) {
        routing->model_attributes[at] = at;
        if (names)
            TRIVET_TRY(trivet_roster_find_attribute(roster, names->items[at],
                                                    &routing->model_attributes[at], error));
    }
    const size_t inputs = trivet_model_input_width(policy->model);
    const size_t given = routing->tasks.features.rows ? routing->tasks.features.columns : 0;
    if (inputs < count || (routing->tasks.count && given + count != inputs))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the model takes %zu inputs, not %zu features and %zu attributes",
                           inputs, given, count);
    routing->model_attribute_count = count;
    routing->feature_count = inputs - count;
    return routing->feature_count ? check_task_rows(routing, &routing->tasks.features, "features",
                                                    routing->feature_count, error)
                                  : TRIVET_OK;
}

static trivet_status check_policy(trivet_routing *routing, trivet_error *error) {
    const trivet_policy *policy = &routing->policy;
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) routing->defaults[at] = NAN;
    TRIVET_TRY(trivet_roster_read_values(routing->roster, policy->weights, policy->weight_count,
                                         "weight", routing->weights, error));
    TRIVET_TRY(trivet_roster_read_values(routing->roster, policy->defaults, policy->default_count,
                                         "default", routing->defaults, error));
    TRIVET_TRY(trivet_check_magnitude(policy->similarity_weight, "similarity_weight", error));
    TRIVET_TRY(trivet_check_magnitude(policy->penalty, "the penalty", error));
    if (policy->penalty < 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the penalty is %g, and may not be negative", policy->penalty);
    if (isnan(policy->min_score))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the policy's min_score is NaN");
    return policy->model ? check_model(routing, error) : TRIVET_OK;
}

trivet_status trivet_routing_check(trivet_routing *routing, const trivet_tasks *tasks,
                                   const trivet_policy *policy, const trivet_results *results,
                                   trivet_error *error) {
    const trivet_roster *roster = routing->roster;
    TRIVET_REQUIRE(roster, error);
    TRIVET_REQUIRE(tasks, error);
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_tasks, &routing->tasks, tasks, error));
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_policy, &routing->policy, policy, error));
    TRIVET_TRY(
        trivet_results_read(&routing->results, results, routing->tasks.count, routing->k, error));
    TRIVET_TRY(check_policy(routing, error));
    for (size_t task = 0; routing->tasks.ids && task < routing->tasks.count; task++)
        if (routing->tasks.ids[task] == TRIVET_NO_ID)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "task %zu: its id is TRIVET_NO_ID, which is reserved", task);
    if (routing->policy.similarity_weight == 0) return TRIVET_OK;
    const size_t dimension = roster->collection.store.dimension;
    if (!dimension)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the roster's dimension is 0, so similarity_weight must be 0");
    return check_task_rows(routing, &routing->tasks.vectors, "the tasks' vectors", dimension,
                           error);
}

static void rule_out(float *terms, const uint64_t *rows, size_t tiles) {
    for (size_t tile = 0; tile < tiles; tile++)
        for (uint64_t bits = rows[tile]; bits; bits &= bits - 1)
            terms[tile * TRIVET_TILE_ROWS + (size_t)__builtin_ctzll(bits)] = TRIVET_NEVER;
}

static void make_attribute_terms(trivet_routing *routing, size_t tiles) {
    const trivet_roster *roster = routing->roster;
    const trivet_store *store = &roster->collection.store;
    float *terms = routing->attribute_terms;
    bool for_model[TRIVET_MAX_ATTRIBUTES] = {0};
    for (size_t at = 0; at < routing->model_attribute_count; at++)
        for_model[routing->model_attributes[at]] = true;
    trivet_term_column columns[TRIVET_MAX_ATTRIBUTES];
    size_t count = 0;
    for (size_t at = 0; at < store->attribute_count; at++)
        if (routing->weights[at] != 0 || for_model[at])
            columns[count++] = (trivet_term_column){store->attributes[at], routing->weights[at],
                                                    routing->defaults[at]};
    roster->collection.host->add_terms(NULL, columns, count, tiles, terms);
    if (routing->policy.similarity_weight != 0) rule_out(terms, roster->vectorless, tiles);
    if (routing->policy.similarity_weight <= 0) rule_out(terms, roster->following, tiles);
}

trivet_status trivet_routing_open(trivet_routing *routing, trivet_error *error) {
    const trivet_roster *roster = routing->roster;
    const trivet_collection *collection = &roster->collection;
    const trivet_policy *policy = &routing->policy;
    const trivet_tasks *tasks = &routing->tasks;
    const trivet_query_request request = {.count = tasks->count,
                                          .filters = tasks->filters,
                                          .filter_count = tasks->filter_count,
                                          .k = routing->k,
                                          .min_score = policy->min_score,
                                          .separate = policy->seeded,
                                          .attributes = &roster->attributes,
                                          .attribute_defaults = routing->defaults};
    trivet_search_job *job = &routing->job;
    TRIVET_TRY(trivet_query_list_open(&routing->list, collection, &request, job, error));

    const size_t entries = job->query_step ? tasks->count : 1;
    const size_t tiles = trivet_tiles_of(collection->store.row_count);
    size_t bytes = tiles * TRIVET_TILE_ROWS * sizeof(float);
    const size_t terms = trivet_place(&bytes, tiles * TRIVET_TILE_ROWS * sizeof(float));
    const size_t least_scores = trivet_place(&bytes, entries * sizeof(float));
    TRIVET_TRY(trivet_pool_acquire(collection->services->pool, NULL, bytes, TRIVET_USE_SCRATCH,
                                   &routing->memory, error));
    char *base = routing->memory->host;
    routing->attribute_terms = (void *)base;
    routing->terms = (void *)(base + terms);
    routing->least_scores = policy->model ? (void *)(base + least_scores) : NULL;
    make_attribute_terms(routing, tiles);

    for (size_t at = 0; at < entries; at++) {
        trivet_query *query = &routing->list.queries[at];
        if (policy->seeded && tasks->count)
            query->tie_salt =
                collection->host->tie_salt(policy->seed, tasks->ids ? tasks->ids[at] : at);
        if (!routing->least_scores) continue;
        routing->least_scores[at] = query->min_score;
        query->min_score = TRIVET_LOWEST_SCORE;
    }
    job->job.is_uncounted = true;
    job->vectors = tasks->vectors;
    job->weight = policy->similarity_weight;
    job->seeded = policy->seeded;
    job->use_min_scores = roster->has_min_scores && !policy->model;
    return TRIVET_OK;
}

trivet_status trivet_routing_run(trivet_routing *routing,
                                 trivet_status (*work)(void *context, trivet_error *error),
                                 void *context, trivet_error *error) {
    const trivet_collection *collection = &routing->roster->collection;
    trivet_resident *resident = collection->resident;
    trivet_model_begin_read(routing->policy.model);
    (routing->assigns ? trivet_resident_begin_exclusive : trivet_resident_begin_read)(resident);
    const uint64_t start_ticks = trivet_ticks();
    const trivet_status status = work(context, error);
    trivet_trace_count(&routing->trace, resident,
                       routing->assigns ? TRIVET_CALL_ASSIGN : TRIVET_CALL_SCORE,
                       routing->tasks.count, start_ticks, status);
    trivet_query_list_close(&routing->list, collection);
    trivet_pool_release(collection->services->pool, routing->memory);
    (routing->assigns ? trivet_resident_end_exclusive : trivet_resident_end_read)(resident);
    trivet_model_end_read(routing->policy.model);
    return status;
}

/* Each row's term under the current holds. */
static const float *current_terms(const trivet_routing *routing) {
    const trivet_roster *roster = routing->roster;
    const size_t tiles = trivet_tiles_of(roster->collection.store.row_count);
    uint64_t busy = 0;
    for (size_t tile = 0; tile < tiles && !routing->include_busy; tile++)
        busy |= roster->busy[tile];
    if (!busy && routing->policy.penalty == 0) return routing->attribute_terms;
    const trivet_term_column penalty = {
        .values = roster->held, .weight = -routing->policy.penalty, .fallback = NAN};
    roster->collection.host->add_terms(routing->attribute_terms, &penalty, 1, tiles,
                                       routing->terms);
    if (busy) rule_out(routing->terms, roster->busy, tiles);
    return routing->terms;
}

trivet_status trivet_routing_search(trivet_routing *routing, size_t first, size_t count,
                                    size_t depth, trivet_error *error) {
    const trivet_roster *roster = routing->roster;
    trivet_search_job *job = &routing->job;
    job->terms = current_terms(routing);
    job->largest_k = depth;
    for (size_t task = first; task < first + count; task++)
        routing->list.queries[task * job->query_step].k = (uint32_t)depth;
    return trivet_search_run(&roster->collection, job, first, count, &routing->trace, error);
}

float trivet_routing_attribute(const trivet_routing *routing, size_t item, size_t attribute) {
    const trivet_store *store = &routing->roster->collection.store;
    const float value = store->attributes[attribute][store->item_rows[item]];
    return isnan(value) ? routing->defaults[attribute] : value;
}

const trivet_hold *trivet_routing_hold(const trivet_routing *routing, size_t task) {
    if (!routing->assigns || !routing->tasks.ids) return NULL;
    const trivet_holds *holds = &routing->roster->holds;
    const size_t place = trivet_holds_find(holds, routing->tasks.ids[task]);
    return place == TRIVET_NOWHERE ? NULL : &holds->picks[place];
}

float trivet_routing_least_score(const trivet_routing *routing, size_t task) {
    const size_t entry = task * routing->job.query_step;
    return routing->least_scores ? routing->least_scores[entry]
                                 : routing->list.queries[entry].min_score;
}

void trivet_routing_explain(const trivet_routing *routing, const trivet_hit *hit,
                            float *out_terms) {
    const trivet_host_arithmetic *host = routing->roster->collection.host;
    const trivet_policy *policy = &routing->policy;
    const trivet_roster *roster = routing->roster;
    out_terms[TRIVET_TERM_SIMILARITY] =
        host->add_term(0, policy->similarity_weight, hit->similarity);
    out_terms[TRIVET_TERM_MODEL] =
        policy->model ? host->add_term(0, policy->model_weight, hit->model_output) : 0;
    out_terms[TRIVET_TERM_PENALTY] =
        host->add_term(0, -policy->penalty, (float)roster->agents[hit->item].held);
    for (size_t at = 0; at < roster->attributes.count; at++) {
        const float weight = routing->weights[at];
        out_terms[TRIVET_TERM_ATTRIBUTES + at] =
            weight != 0
                ? host->add_term(0, weight, trivet_routing_attribute(routing, hit->item, at))
                : 0;
    }
}

void trivet_routing_answer(const trivet_routing *routing, size_t task, const trivet_hit *hits,
                           size_t count) {
    const trivet_results *results = &routing->results;
    trivet_outcome outcome = TRIVET_OUTCOME_OK;
    if (count == TRIVET_BAD_QUERY) {
        outcome = TRIVET_OUTCOME_BAD_INPUT;
        count = 0;
    } else if (!count && results->outcomes) {
        outcome = trivet_search_why_empty(&routing->roster->collection, &routing->job, task,
                                          routing->attribute_terms,
                                          routing->include_busy ? NULL : routing->roster->busy);
    }
    trivet_results_write(results, &routing->job, routing->k, task, hits, count, outcome);
    if (!results->terms) return;
    const size_t width = trivet_roster_term_count(routing->roster);
    float *terms = results->terms + task * routing->k * width;
    for (size_t at = 0; at < count; at++)
        trivet_routing_explain(routing, &hits[at], terms + at * width);
    memset(terms + count * width, 0, (routing->k - count) * width * sizeof(float));
}
