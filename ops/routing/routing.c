#include "ops/routing/routing.h"

#include "ops/model/model.h"
#include "ops/roster/holds/leases.h"
#include "ops/routing/explain/explanations.h"
#include "ops/routing/row_terms.h"
#include "runtime/base/pin_notice.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"
#include "runtime/os/platform.h"

#include <math.h>
#include <string.h>

/* After this many conflicts, an assignment keeps other writers waiting until it has committed. */
enum { MOST_CONFLICTS = 1 };

static trivet_id tie_number(const trivet_routing *routing, size_t task) {
    const trivet_given_id id = trivet_routing_task_id(routing, task);
    return trivet_id_is_text(&id) ? trivet_id_hash(&id) : id.number;
}

/* With the read lock: takes what the call needs of the roster, and its memory by row. */
static trivet_status take_state(trivet_routing *routing, size_t entries, trivet_error *error) {
    const trivet_roster *roster = routing->roster;
    routing->version = trivet_retain(trivet_collection_latest(&roster->collection));
    const size_t tiles = trivet_tiles_of(routing->version->store.row_count);
    size_t bytes = tiles * TRIVET_TILE_ROWS * sizeof(float);
    const size_t terms = trivet_place(&bytes, tiles * TRIVET_TILE_ROWS * sizeof(float));
    const size_t loads = trivet_place(&bytes, trivet_loads_bytes(tiles));
    const size_t least_scores = trivet_place(&bytes, entries * sizeof(float));
    TRIVET_TRY(trivet_pool_acquire(roster->collection.services->pool, NULL, bytes,
                                   TRIVET_USE_SCRATCH, &routing->memory, error));
    char *base = routing->memory->host;
    routing->attribute_terms = (void *)base;
    routing->terms = (void *)(base + terms);
    trivet_row_terms_copy_loads(routing, base + loads);
    routing->least_scores = routing->policy.model ? (void *)(base + least_scores) : NULL;
    trivet_picks_find_holds(routing);
    return TRIVET_OK;
}

trivet_status trivet_routing_open(trivet_routing *routing, trivet_error *error) {
    const trivet_collection *collection = &routing->roster->collection;
    const trivet_policy *policy = &routing->policy;
    const trivet_tasks *tasks = &routing->tasks;
    const trivet_query_request request = {.count = tasks->count,
                                          .filters = tasks->filters,
                                          .filter_count = tasks->filter_count,
                                          .k = routing->k,
                                          .min_score = policy->min_score,
                                          .separate = policy->seeded,

                                          .attribute_defaults = routing->defaults,
                                          .task_ids = tasks->given_ids};
    trivet_search_job *job = &routing->job;
    TRIVET_TRY(
        trivet_identities_reserve(routing->results.identities, tasks->count * routing->k, error));
    TRIVET_TRY(trivet_explanations_reserve(routing->results.explanations, tasks->count * routing->k,
                                           error));
    TRIVET_TRY(trivet_picks_open(routing, error));
    trivet_roster_begin_read(routing->roster);
    const trivet_status status = take_state(routing, policy->model ? tasks->count + 1 : 0, error);
    trivet_resident_end_read(collection->resident);
    TRIVET_TRY(status);
    TRIVET_TRY(
        trivet_query_list_open(&routing->list, collection, routing->version, &request, job, error));
    if (!trivet_routing_keeps_holds(routing)) trivet_give_pin_notice();
    const size_t entries = job->query_step ? tasks->count : 1;
    trivet_row_terms_open(routing);

    for (size_t at = 0; at < entries; at++) {
        trivet_query *query = &routing->list.queries[at];
        if (policy->seeded && tasks->count)
            query->tie_salt = collection->host->tie_salt(policy->seed, tie_number(routing, at));
        if (!routing->least_scores) continue;
        routing->least_scores[at] = query->min_score;
        query->min_score = TRIVET_LOWEST_SCORE;
    }
    job->job.is_uncounted = true;
    job->vectors = tasks->vectors;
    job->weight = policy->similarity_weight;
    job->seeded = policy->seeded;
    job->use_min_scores = routing->version->has_min_scores && !policy->model;
    return TRIVET_OK;
}

trivet_status trivet_routing_encode(trivet_routing *routing, trivet_encoded *encoded,
                                    trivet_error *error) {
    trivet_text_verdict *verdicts = routing->results.verdicts;
    for (size_t task = 0; verdicts && task < routing->tasks.count; task++)
        verdicts[task] = TRIVET_TEXT_WHOLE;
    TRIVET_TRY(trivet_encode_queries(encoded, &routing->roster->collection, &routing->inputs,
                                     verdicts, error));
    routing->tasks.vectors = encoded->vectors;
    return TRIVET_OK;
}

static void close_routing(trivet_routing *routing) {
    const trivet_collection *collection = &routing->roster->collection;
    trivet_picks_close(routing);
    if (routing->has_turn) trivet_resident_end_turn(collection->resident);
    trivet_query_list_close(&routing->list, collection);
    trivet_pool_release(collection->services->pool, routing->memory);
    trivet_release(routing->version);
    routing->list = (trivet_query_list){0};
    routing->memory = NULL;
    routing->version = NULL;
}

static trivet_status take_turn_if_needed(trivet_routing *routing, trivet_error *error) {
    trivet_resident *resident = routing->roster->collection.resident;
    routing->has_turn = false;
    if (!trivet_routing_keeps_holds(routing)) return TRIVET_OK;
    if (routing->is_collective)
        trivet_resident_begin_turn(resident);
    else if (routing->conflicts >= MOST_CONFLICTS)
        TRIVET_TRY(trivet_resident_await_turn(resident, error));
    else
        return TRIVET_OK;
    routing->has_turn = true;
    return TRIVET_OK;
}

trivet_status trivet_routing_run(trivet_routing *routing,
                                 trivet_status (*work)(void *context, trivet_error *error),
                                 void *context, trivet_error *error) {
    trivet_resident *resident = routing->roster->collection.resident;
    trivet_model_begin_read(routing->policy.model);
    const uint64_t start_ticks = trivet_ticks();
    trivet_status status = TRIVET_OK;
    do {
        routing->has_conflict = false;
        status = take_turn_if_needed(routing, error);
        if (status == TRIVET_OK) status = work(context, error);
        close_routing(routing);
        routing->conflicts++;
    } while (routing->has_conflict);
    trivet_trace_count(&routing->trace, resident,
                       routing->assigns ? TRIVET_CALL_ASSIGN : TRIVET_CALL_SCORE,
                       routing->tasks.count, start_ticks, status);
    trivet_model_end_read(routing->policy.model);
    return status;
}

trivet_status trivet_routing_search(trivet_routing *routing, trivet_view view, size_t first,
                                    size_t count, size_t depth, trivet_error *error) {
    trivet_search_job job = routing->job;
    job.terms = trivet_row_terms_now(routing, view);
    job.largest_k = depth;
    for (size_t task = first; task < first + count; task++)
        routing->list.queries[task * job.query_step].k = (uint32_t)depth;
    trivet_query lenient;
    if (view >= TRIVET_VIEW_ELIGIBLE) {
        lenient = *trivet_search_query(&job, first);
        lenient.min_score = TRIVET_LOWEST_SCORE;
        if (view == TRIVET_VIEW_SKILLED) lenient.filter = (trivet_query_filter){0};
        job.queries = &lenient;
        job.query_step = 0;
        job.shared_filter = true;
        job.use_min_scores = false;
    }
    return trivet_search_run(&routing->roster->collection, &job, first, count, &routing->trace,
                             error);
}

float trivet_routing_attribute(const trivet_routing *routing, size_t item, size_t attribute) {
    const float value = trivet_store_rounded_attribute(&routing->version->store, attribute, item);
    return isnan(value) ? (float)routing->defaults[attribute] : value;
}

float trivet_routing_least_score(const trivet_routing *routing, size_t task) {
    const size_t entry = task * routing->job.query_step;
    return routing->least_scores ? routing->least_scores[entry]
                                 : routing->list.queries[entry].min_score;
}

void trivet_routing_terms(const trivet_routing *routing, const trivet_hit *hit, float *out_terms) {
    const trivet_host_arithmetic *host = routing->roster->collection.host;
    const trivet_policy *policy = &routing->policy;
    const trivet_roster *roster = routing->roster;
    out_terms[TRIVET_TERM_SIMILARITY] = host->add_term(
        host->add_term(0, policy->similarity_weight,
                       TRIVET_STORED(float, &routing->version->store, BIASES, hit->item)),
        policy->similarity_weight, hit->similarity);
    out_terms[TRIVET_TERM_MODEL] =
        policy->model ? host->add_term(0, policy->model_weight, hit->model_output) : 0;
    out_terms[TRIVET_TERM_PENALTY] =
        routing->loads.held
            ? host->add_term(0, -policy->penalty, (float)routing->loads.held[hit->item])
            : 0;
    for (size_t at = 0; at < roster->collection.attributes.count; at++) {
        const float weight = routing->weights[at];
        out_terms[TRIVET_TERM_ATTRIBUTES + at] =
            weight != 0
                ? host->add_term(0, weight, trivet_routing_attribute(routing, hit->item, at))
                : 0;
    }
}

bool trivet_routing_passes(const trivet_routing *routing, trivet_query_filter filter, size_t row) {
    uint64_t passing = 0;
    trivet_filter_tiles(routing->roster->collection.host, &routing->job, &filter,
                        row / TRIVET_TILE_ROWS, 1, &passing);
    return trivet_bit(&passing, row % TRIVET_TILE_ROWS);
}

bool trivet_routing_passes_lists(const trivet_routing *routing, trivet_query_filter filter,
                                 size_t row) {
    const trivet_query_filter only = {.first_word = filter.first_word,
                                      .only_count = filter.only_count};
    const trivet_query_filter excluded = {.first_word = filter.end_word - 2 * filter.excluded_count,
                                          .excluded_count = filter.excluded_count};
    return trivet_routing_passes(routing, only, row) &&
           trivet_routing_passes(routing, excluded, row);
}

trivet_outcome trivet_routing_why_none(const trivet_routing *routing, size_t task) {
    return trivet_search_why_empty(&routing->roster->collection, &routing->job, task,
                                   routing->attribute_terms,
                                   routing->include_busy ? NULL : routing->loads.busy);
}

void trivet_routing_write(const trivet_routing *routing, size_t task, const trivet_hit *hits,
                          size_t count, bool by_position, trivet_ruling ruling) {
    const trivet_assign_options *options = &routing->options;
    trivet_hit_form form = routing->job.seeded ? TRIVET_HITS_SEEDED : TRIVET_HITS_PLAIN;
    if (by_position) form = TRIVET_HITS_OF_OTHERS;
    trivet_results_write(&routing->results, routing->version, form, routing->k, task, hits, count,
                         ruling.outcome);
    if (options->replayed) options->replayed[task] = ruling.is_replay;
    if (options->tokens) options->tokens[task] = ruling.token;
    if (options->better_busy) options->better_busy[task] = ruling.better_busy;
    trivet_explanations *explanations = routing->results.explanations;
    if (!explanations) return;
    trivet_hits_write_positions(routing->version, form, hits, count, routing->k,
                                explanations->agents.positions + task * routing->k);
    explanations->facts[task * routing->k].lacks_agent =
        !count && !ruling.is_replay && ruling.outcome != TRIVET_OUTCOME_BAD_INPUT;
}
