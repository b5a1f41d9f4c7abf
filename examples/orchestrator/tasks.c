/* /tasks/ID. Every step can be repeated, so a client that gets no reply just asks again. Steps are
 * submitted one task at a time; the queue makes batches of those that wait together. */
#include "orchestrator.h"

#include <inttypes.h>
#include <math.h>

static bool is_finite(trivet_matrix row) {
    for (size_t i = 0; i < row.columns; i++)
        if (!isfinite(((const float *)row.data)[i])) return false;
    return true;
}

/* This is a step because reading "exclude_agents" or "only_agents" takes the roster's lock. */
static trivet_status read_task(void *argument, trivet_error *error) {
    exchange *x = argument;
    const service *s = x->service;
    const trivet_json_tasks *read = NULL;
    if (open_reader(x, x->body, x->body_bytes, error) ||
        trivet_json_read_tasks(x->reader, s->agents, &s->policy, NULL, &read, error))
        return error->status;
    x->task = *read->tasks;
    x->task.size = sizeof x->task; /* the library's own may be larger */
    if (x->task.count != 1 || x->task.given_ids->kind != TRIVET_ID_NONE)
        return REFUSE(error, "the body must be one object, with no \"id\"");
    if (!is_finite(x->task.vectors) || !is_finite(x->task.features))
        return REFUSE(error, "\"embedding\" and \"features\" take numbers that fit a float32");
    x->task.given_ids = &x->id;
    return TRIVET_OK;
}

static trivet_status forecast(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    return trivet_queue_predict(s->queue, request, s->forecast, &x->task.features, NULL, NULL,
                                error);
}

static void note_forecast(exchange *x, const trivet_completion *done) {
    for (size_t i = 0; i < done->columns; i++)
        add_float(x, i ? "," : ",\"forecast\":[", done->values[i]);
    evbuffer_add_printf(x->reply, "]");
}

static trivet_status assign(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    return trivet_queue_assign(s->queue, request, s->agents, &x->task, &s->policy, NULL, NULL,
                               error);
}

static void note_pick(exchange *x, const trivet_completion *done) {
    const trivet_outcome outcome = done->outcomes[0];
    x->status = trivet_outcome_name(outcome);
    if (outcome != TRIVET_OUTCOME_OK) {
        x->code = outcome == TRIVET_OUTCOME_ALL_BUSY       ? HTTP_TOO_MANY
                  : outcome == TRIVET_OUTCOME_ALREADY_HELD ? HTTP_CONFLICT
                                                           : HTTP_UNPROCESSABLE;
        x->service->unassigned += outcome != TRIVET_OUTCOME_ALREADY_HELD;
        return;
    }
    x->is_replayed = done->replayed[0];
    add_id(x, ",\"agent\":", trivet_identities_at(x->found, 0).id);
    add_float(x, ",\"score\":", done->values[0]);
    add_id(x, ",\"device\":", trivet_id_of_string(done->device));
    evbuffer_add_printf(x->reply, ",\"replayed\":%s", x->is_replayed ? "true" : "false");
    evbuffer_add_printf(x->reply, ",\"token\":\"%" PRIu64 "\"", done->tokens[0]);
    x->service->assigned += !x->is_replayed;
}

static trivet_status remember(void *argument, trivet_error *error) {
    exchange *x = argument;
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.given_ids = &x->id;
    const trivet_status status =
        trivet_table_insert(x->service->running, &x->task.vectors, &options, error);
    x->service->running_count += status == TRIVET_OK;
    return status == TRIVET_ERROR_EXISTS ? TRIVET_OK : status;
}

/* This comes after the insert, so that twins that arrive together do not miss each other. */
static trivet_status find_twin(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    filter.excluded_given = &x->id;
    filter.excluded_given_count = 1;
    filter.min_score = s->duplicate_cosine;
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    options.filters = &filter;
    options.filter_count = 1;
    return trivet_queue_search(s->queue, request, s->running, &x->task.vectors, 1, &options, NULL,
                               error);
}

static void note_twin(exchange *x, const trivet_completion *done) {
    if (done->counts[0] == 0) return;
    add_id(x, ",\"duplicate\":{\"task\":", trivet_identities_at(x->found, 0).id);
    add_float(x, ",\"cosine\":", done->values[0]);
    evbuffer_add_printf(x->reply, "}");
    x->service->duplicates += !x->is_replayed;
}

/* With its token, a slow worker cannot end the hold of the one that has taken over its task. */
static trivet_status release(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    if (!x->token)
        return trivet_queue_release_given(s->queue, request, s->agents, &x->id, 1, error);
    char *end = NULL;
    const trivet_hold_token token = strtoumax(x->token, &end, 10);
    if (end == x->token || *end) return REFUSE(error, "that is not a token");
    return trivet_queue_release_tokens(s->queue, request, s->agents, &x->id, &token, 1, error);
}

static void note_release(exchange *x, const trivet_completion *done) {
    evbuffer_add_printf(x->reply, ",\"released\":%s", done->rows ? "true" : "false");
    x->service->released += done->rows;
}

/* A task still has a hold after a release by a stale token, and so is still running. */
static trivet_status forget(void *argument, trivet_error *error) {
    exchange *x = argument;
    size_t removed = 0;
    if (trivet_roster_find_holds(x->service->agents, &x->id, 1, x->found, error) ||
        (trivet_identities_at(x->found, 0).position == TRIVET_NO_ID &&
         trivet_table_remove_given(x->service->running, &x->id, 1, &removed, error)))
        return error->status;
    x->service->running_count -= removed;
    return TRIVET_OK;
}

const route put_task = {
    .method = EVHTTP_REQ_PUT,
    .is_for_tasks = true,
    .steps = {{.call = read_task},
              {.submit = forecast, .collect = note_forecast},
              {.submit = assign, .collect = note_pick},
              {.call = remember},
              {.submit = find_twin, .collect = note_twin}},
};

const route delete_task = {
    .method = EVHTTP_REQ_DELETE,
    .is_for_tasks = true,
    .steps = {{.submit = release, .collect = note_release}, {.call = forget}},
};
