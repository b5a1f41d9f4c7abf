/* Validates a request as far as copying and batching need, copies it and adds it to the queue. */
#include "ops/queue/submit.h"

#include "ops/model/model.h"
#include "ops/queue/packing.h"
#include "ops/queue/queue.h"
#include "ops/routing/routing.h"
#include "ops/table/table.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <string.h>

/* From this size up, the queue's room is checked before a request is copied, as well as after. */
enum { LARGE_REQUEST_BYTES = 32 << 10 };
enum { MOST_GUESSED_BYTES = 8 << 10 }; /* a smaller request may use this much, uncounted */

TRIVET_DEFINE_INIT(trivet_request, .id = TRIVET_NO_ID)

static trivet_status pack(trivet_packer *packer, const trivet_draft *given,
                          const trivet_request *request, trivet_call *out_call,
                          trivet_error *error) {
    *out_call = given->call;
    if (out_call->verb->own) {
        out_call->verb->own->pack(packer, out_call, request->borrow_inputs, given->keeps_results);
        return TRIVET_OK;
    }
    if (given->keeps_results) trivet_pack_results(packer, out_call, request->keep_terms);
    if (given->keeps_results && out_call->verb->ranks) {
        out_call->results.identities = request->identities;
        out_call->results.explanations = request->explanations;
    }
    if (out_call->verb == &trivet_verb_assign)
        trivet_pack_rulings(packer, out_call, given->keeps_results, given->keeps_results);
    if (out_call->tokens || out_call->verb == &trivet_verb_renew)
        out_call->accepted = trivet_pack(packer, out_call->rows, 1, sizeof(bool));
    return trivet_pack_inputs(packer, out_call, request->borrow_inputs, error);
}

static trivet_status check_room(trivet_queue *queue, size_t bytes, trivet_error *error) {
    const trivet_queue_options *options = &queue->options;
    if (queue->closed) return TRIVET_FAIL(error, TRIVET_ERROR_CLOSED, "the queue is closed");
    if (queue->used < options->capacity && bytes <= options->capacity_bytes - queue->used_bytes)
        return TRIVET_OK;
    trivet_count_refusal(queue->counters);
    if (queue->used == options->capacity)
        return TRIVET_FAIL(error, TRIVET_ERROR_BUSY,
                           "the queue is full: it has its capacity of %zu requests",
                           options->capacity);
    return TRIVET_FAIL(error, TRIVET_ERROR_BUSY,
                       "the queue is full: the request takes %zu bytes, and %zu of %zu are free",
                       bytes, options->capacity_bytes - queue->used_bytes, options->capacity_bytes);
}

static trivet_status check_size(trivet_queue *queue, size_t bytes, trivet_error *error) {
    if (bytes > queue->options.capacity_bytes)
        return TRIVET_FAIL(
            error, TRIVET_ERROR_LIMIT,
            "the request's inputs and results are past the queue's limit of %zu bytes",
            queue->options.capacity_bytes);
    if (bytes < LARGE_REQUEST_BYTES) return TRIVET_OK;
    trivet_queue_lock(queue);
    const trivet_status status = check_room(queue, bytes, error);
    trivet_queue_unlock(queue);
    return status;
}

/* Guesses that a request has the size of recent ones, which usually saves a measuring pass. */
static trivet_status make_entry(trivet_queue *queue, const trivet_draft *given,
                                const trivet_request *request, trivet_entry **out_entry,
                                trivet_error *error) {
    const size_t head = trivet_round_up(sizeof(trivet_entry), 64);
    const size_t guess = atomic_load_explicit(&queue->usual_bytes, memory_order_relaxed);
    trivet_block *memory = NULL;
    trivet_packer packer = {.bytes = guess};
    do {
        TRIVET_TRY(trivet_pool_acquire(queue->pool, NULL, head + packer.bytes, TRIVET_USE_SCRATCH,
                                       &memory, error));
        *out_entry = memory->host;
        packer = (trivet_packer){.block = (char *)memory->host + head, .room = packer.bytes};
        trivet_status status = pack(&packer, given, request, &(*out_entry)->call, error);
        const bool is_whole = trivet_packer_has_all(&packer);
        /* Check the size on the first pass only. */
        if (status == TRIVET_OK && packer.room == guess)
            status = check_size(queue, packer.bytes, error);
        if (status != TRIVET_OK || !is_whole) trivet_pool_release(queue->pool, memory);
        TRIVET_TRY(status);
    } while (!trivet_packer_has_all(&packer));
    /* When sizes vary a little, as they do with k, keep the larger as the guess. */
    if (packer.bytes <= MOST_GUESSED_BYTES && (packer.bytes > guess || packer.bytes < guess / 2))
        atomic_store_explicit(&queue->usual_bytes, packer.bytes, memory_order_relaxed);

    trivet_entry *entry = *out_entry;
    entry->completion = (trivet_completion){.size = sizeof(trivet_completion),
                                            .id = request->id,
                                            .user_data = request->user_data,
                                            .device = "",
                                            .message = ""};
    entry->memory = memory;
    entry->bytes = packer.bytes;
    entry->report = given->report;
    entry->message = NULL;
    entry->is_unwanted = false;
    entry->keeps_results = given->keeps_results;
    return TRIVET_OK;
}

static trivet_status accept_entry(trivet_queue *queue, trivet_entry *entry, trivet_error *error) {
    TRIVET_TRY(check_room(queue, entry->bytes, error));
    if (!queue->started) TRIVET_TRY(trivet_queue_start_thread(queue, error));
    if (!trivet_order_add(&queue->order, entry, queue->options.batch_rows))
        return trivet_out_of_memory(error);
    queue->used++;
    queue->used_bytes += entry->bytes;
    queue->outstanding++;
    trivet_count_requests(queue->counters, TRIVET_REQUEST_OUTSIDE, TRIVET_REQUEST_WAITING, 1);
    trivet_queue_wake_thread(queue);
    return TRIVET_OK;
}

trivet_status trivet_queue_submit(trivet_queue *queue, const trivet_request *request,
                                  const trivet_draft *given, trivet_error *error) {
    TRIVET_REQUIRE(queue, error);
    trivet_request known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_request, &known, request, error));
    TRIVET_TRY(trivet_sized_check(given->report, "trivet_report", error));
    trivet_entry *entry = NULL;
    TRIVET_TRY(make_entry(queue, given, &known, &entry, error));
    trivet_queue_lock(queue);
    const trivet_status status = accept_entry(queue, entry, error);
    trivet_queue_unlock(queue);
    if (status != TRIVET_OK) trivet_pool_release(queue->pool, entry->memory);
    return status;
}

static trivet_status check_owner(const trivet_queue *queue, const trivet_resident *resident,
                                 const char *what, trivet_error *error) {
    TRIVET_REQUIRE(queue, error);
    if (trivet_resident_belongs_to(resident, queue->runtime)) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the %s belongs to another runtime", what);
}

trivet_status trivet_queue_predict(trivet_queue *queue, const trivet_request *request,
                                   trivet_model *model, const trivet_matrix *inputs,
                                   const trivet_predict_options *options, float *out_outputs,
                                   trivet_error *error) {
    TRIVET_REQUIRE(model, error);
    TRIVET_TRY(check_owner(queue, model->resident, "model", error));
    trivet_predict_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_predict_options, &known, options, error));
    TRIVET_TRY(trivet_matrix_check_width(inputs, "inputs", trivet_model_input_width(model), error));
    trivet_draft given = {.call = {.verb = &trivet_verb_predict,
                                   .object = model,
                                   .rows = inputs->rows,
                                   .columns = trivet_model_output_width(model),
                                   .matrices = {*inputs}},
                          .report = known.report,
                          .keeps_results = !out_outputs};
    given.call.results.scores = out_outputs;
    return trivet_queue_submit(queue, request, &given, error);
}

static trivet_status submit_cosine(trivet_queue *queue, const trivet_request *request,
                                   const trivet_verb *verb, const trivet_matrix *a,
                                   const trivet_matrix *b, const trivet_cosine_options *options,
                                   float *out_scores, trivet_error *error) {
    TRIVET_REQUIRE(queue, error);
    trivet_cosine_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_cosine_options, &known, options, error));
    TRIVET_TRY(trivet_matrix_check(a, "a", error));
    TRIVET_TRY(trivet_matrix_check(b, "b", error));
    trivet_draft given = {.call = {.verb = verb,
                                   .object = queue->runtime,
                                   .rows = a->rows,
                                   .columns = verb == &trivet_verb_cosine_pairs ? 1 : b->rows,
                                   .matrices = {*a, *b}},
                          .report = known.report,
                          .keeps_results = !out_scores};
    given.call.results.scores = out_scores;
    return trivet_queue_submit(queue, request, &given, error);
}

trivet_status trivet_queue_cosine_pairs(trivet_queue *queue, const trivet_request *request,
                                        const trivet_matrix *a, const trivet_matrix *b,
                                        const trivet_cosine_options *options, float *out_scores,
                                        trivet_error *error) {
    return submit_cosine(queue, request, &trivet_verb_cosine_pairs, a, b, options, out_scores,
                         error);
}

trivet_status trivet_queue_cosine_all_pairs(trivet_queue *queue, const trivet_request *request,
                                            const trivet_matrix *a, const trivet_matrix *b,
                                            const trivet_cosine_options *options, float *out_scores,
                                            trivet_error *error) {
    return submit_cosine(queue, request, &trivet_verb_cosine_all_pairs, a, b, options, out_scores,
                         error);
}

static const trivet_results no_results = {.size = sizeof no_results};

trivet_status trivet_queue_search(trivet_queue *queue, const trivet_request *request,
                                  trivet_table *table, const trivet_matrix *queries, size_t k,
                                  const trivet_search_options *options,
                                  const trivet_results *out_results, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    TRIVET_TRY(check_owner(queue, table->collection.resident, "table", error));
    trivet_search_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_search_options, &known, options, error));
    trivet_inputs inputs;
    TRIVET_TRY(
        trivet_inputs_read(&inputs, &table->collection, queries, known.texts, "queries", error));
    trivet_draft given = {.call = {.verb = &trivet_verb_search,
                                   .object = table,
                                   .rows = trivet_inputs_count(&inputs),
                                   .columns = k,
                                   .matrices = {inputs.vectors},
                                   .texts = inputs.texts.count ? inputs.texts.items : NULL,
                                   .filters = known.filters,
                                   .filter_count = known.filter_count},
                          .report = known.report,
                          .keeps_results = !out_results};
    TRIVET_TRY(trivet_results_read(&given.call.results, out_results ? out_results : &no_results,
                                   given.call.rows, k, error));
    return trivet_queue_submit(queue, request, &given, error);
}

_Static_assert(offsetof(trivet_policy, exact_default_count) + sizeof(size_t) ==
                   sizeof(trivet_policy),
               "canonicalise must copy a policy's new fields");

/* Copies field by field into zeroed memory, since policies are compared with memcmp. */
static void canonicalise(const trivet_routing *routing, trivet_canonical_policy *out) {
    const trivet_policy *given = &routing->policy;
    trivet_policy *rest = &out->rest;
    memset(out, 0, sizeof *out);
    rest->size = sizeof *rest;
    rest->similarity_weight = given->similarity_weight;
    rest->penalty = given->penalty;
    rest->min_score = given->min_score;
    rest->model = given->model;
    rest->model_weight = given->model_weight;
    rest->model_output = given->model_output;
    rest->model_candidates = given->model_candidates;
    rest->seeded = given->seeded;
    rest->seed = given->seed;
    memcpy(out->weights, routing->weights, sizeof out->weights);
    memcpy(out->defaults, routing->defaults, sizeof out->defaults);
    out->model_attribute_count = routing->model_attribute_count;
    for (size_t at = 0; at < routing->model_attribute_count; at++)
        out->model_attributes[at] = (uint8_t)routing->model_attributes[at];
}

/* `given` has the verb, k and the options. */
static trivet_status submit_routing(trivet_queue *queue, const trivet_request *request,
                                    trivet_draft given, trivet_roster *roster,
                                    const trivet_tasks *tasks, const trivet_policy *policy,
                                    const trivet_results *out_results, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    TRIVET_TRY(check_owner(queue, roster->collection.resident, "roster", error));
    trivet_call *call = &given.call;
    trivet_routing routing = {.roster = roster,
                              .k = call->columns,
                              .assigns = call->verb == &trivet_verb_assign,
                              .options = call->assigning};
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = trivet_routing_check(
        &routing, tasks, policy, out_results ? out_results : &no_results, error);
    call->matrices[0] = routing.inputs.vectors;
    if (routing.inputs.texts.count) call->texts = routing.inputs.texts.items;
    /* A matrix that will not be read was not checked. */
    if (routing.feature_count) call->matrices[1] = routing.tasks.features;
    trivet_float_mode_leave(mode);
    TRIVET_TRY(status);
    trivet_canonical_policy canonical;
    canonicalise(&routing, &canonical);
    call->policy = &canonical;
    call->object = roster;
    call->rows = routing.tasks.count;
    call->ids = routing.tasks.ids;
    call->given_ids = routing.tasks.given_ids;
    call->names = routing.tasks.names;
    call->filters = routing.tasks.filters;
    call->filter_count = routing.tasks.filter_count;
    call->results = routing.results;
    call->term_count = trivet_roster_term_count(roster);
    given.keeps_results = !out_results;
    return trivet_queue_submit(queue, request, &given, error);
}

trivet_status trivet_queue_score(trivet_queue *queue, const trivet_request *request,
                                 trivet_roster *roster, const trivet_tasks *tasks,
                                 const trivet_policy *policy, size_t k,
                                 const trivet_score_options *options,
                                 const trivet_results *out_results, trivet_error *error) {
    trivet_score_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_score_options, &known, options, error));
    const trivet_draft given = {
        .call = {.verb = &trivet_verb_score, .columns = k, .include_busy = known.include_busy},
        .report = known.report};
    return submit_routing(queue, request, given, roster, tasks, policy, out_results, error);
}

trivet_status trivet_queue_assign(trivet_queue *queue, const trivet_request *request,
                                  trivet_roster *roster, const trivet_tasks *tasks,
                                  const trivet_policy *policy, const trivet_assign_options *options,
                                  const trivet_results *out_results, trivet_error *error) {
    trivet_assign_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_assign_options, &known, options, error));
    trivet_draft given = {.call = {.verb = &trivet_verb_assign, .columns = 1, .assigning = known},
                          .report = known.report};
    given.call.assigning.report = NULL;
    return submit_routing(queue, request, given, roster, tasks, policy, out_results, error);
}

/* `call` has all but its object. */
static trivet_status submit_for_holds(trivet_queue *queue, const trivet_request *request,
                                      trivet_roster *roster, trivet_call call,
                                      trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    TRIVET_TRY(check_owner(queue, roster->collection.resident, "roster", error));
    if (call.rows && !call.ids && !call.given_ids)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "task_ids is NULL");
    call.object = roster;
    return trivet_queue_submit(queue, request, &(trivet_draft){.call = call}, error);
}

trivet_status trivet_queue_release(trivet_queue *queue, const trivet_request *request,
                                   trivet_roster *roster, const trivet_id *task_ids, size_t count,
                                   trivet_error *error) {
    const trivet_call call = {.verb = &trivet_verb_release, .rows = count, .ids = task_ids};
    return submit_for_holds(queue, request, roster, call, error);
}

trivet_status trivet_queue_release_given(trivet_queue *queue, const trivet_request *request,
                                         trivet_roster *roster, const trivet_given_id *task_ids,
                                         size_t count, trivet_error *error) {
    const trivet_call call = {.verb = &trivet_verb_release, .rows = count, .given_ids = task_ids};
    return submit_for_holds(queue, request, roster, call, error);
}

trivet_status trivet_queue_release_tokens(trivet_queue *queue, const trivet_request *request,
                                          trivet_roster *roster, const trivet_given_id *task_ids,
                                          const trivet_hold_token *tokens, size_t count,
                                          trivet_error *error) {
    if (count) TRIVET_REQUIRE(tokens, error);
    const trivet_call call = {
        .verb = &trivet_verb_release, .rows = count, .given_ids = task_ids, .tokens = tokens};
    return submit_for_holds(queue, request, roster, call, error);
}

trivet_status trivet_queue_renew(trivet_queue *queue, const trivet_request *request,
                                 trivet_roster *roster, const trivet_given_id *task_ids,
                                 const trivet_hold_token *tokens, size_t count, double lease,
                                 trivet_error *error) {
    const trivet_call call = {.verb = &trivet_verb_renew,
                              .rows = count,
                              .given_ids = task_ids,
                              .tokens = tokens,
                              .assigning.lease = lease};
    return submit_for_holds(queue, request, roster, call, error);
}

trivet_status trivet_queue_call(trivet_queue *queue, const trivet_request *request,
                                const void *object, trivet_queue_function *function, void *argument,
                                trivet_error *error) {
    TRIVET_REQUIRE(function, error);
    trivet_request known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_request, &known, request, error));
    if ((size_t)known.function_kind >= TRIVET_COUNT(trivet_function_verbs))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "function_kind is %d, which is no trivet_function_kind",
                           (int)known.function_kind);
    const trivet_draft given = {.call = {.verb = &trivet_function_verbs[known.function_kind],
                                         .object = (void *)object,
                                         .function = function,
                                         .argument = argument}};
    return trivet_queue_submit(queue, request, &given, error);
}
