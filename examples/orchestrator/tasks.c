/* /tasks/ID. Every step can be repeated, so a client that gets no reply just asks again. Steps are
 * submitted one task at a time; the queue makes batches of those that wait together. */
#include "orchestrator.h"

#include <math.h>

static trivet_status read_task(exchange *x, trivet_error *error) {
    const service *s = x->service;
    json_t *embedding = NULL, *features = NULL, *require = NULL;
    if (unpack_body(x, error, "{s:o s:o s?o}", "embedding", &embedding, "features", &features,
                    "require", &require) ||
        read_rows(embedding, "embedding", s->dimension, &x->embedding, error) ||
        read_rows(features, "features", trivet_model_input_width(s->forecast), &x->features,
                  error) ||
        read_names(require, "require", &x->tags, error))
        return error->status;
    if (x->embedding.rows == 1 && x->features.rows == 1) return TRIVET_OK;
    return trivet_error_set(error, TRIVET_ERROR_ARGUMENT,
                            "a task has one 'embedding' and one list of 'features'");
}

static trivet_status forecast(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    return trivet_queue_predict(s->queue, request, s->forecast, &x->features, NULL, NULL, error);
}

static void note_forecast(exchange *x, const trivet_completion *done) {
    json_t *needs = json_array();
    for (size_t i = 0; i < done->columns; i++)
        json_array_append_new(needs,
                              isfinite(done->values[i]) ? json_real(done->values[i]) : json_null());
    json_object_set_new(x->reply, "forecast", needs);
}

static trivet_status assign(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    filter.require = x->tags;
    trivet_tasks task;
    trivet_tasks_init(&task, sizeof task);
    task.count = 1;
    task.ids = &x->id;
    task.vectors = x->embedding;
    task.features = x->features;
    task.filters = &filter;
    task.filter_count = 1;
    return trivet_queue_assign(s->queue, request, s->agents, &task, &s->policy, NULL, NULL, error);
}

static void note_pick(exchange *x, const trivet_completion *done) {
    const trivet_outcome outcome = done->outcomes[0];
    json_object_set_new(x->reply, "status", json_string(trivet_outcome_name(outcome)));
    if (outcome != TRIVET_OUTCOME_OK) {
        x->code = outcome == TRIVET_OUTCOME_ALL_BUSY ? HTTP_TOO_MANY : HTTP_UNPROCESSABLE;
        x->service->unassigned++;
        return;
    }
    json_object_set_new(x->reply, "agent", json_integer((json_int_t)done->ids[0]));
    json_object_set_new(x->reply, "score", json_real(done->values[0]));
    json_object_set_new(x->reply, "replayed", json_boolean(done->replayed[0]));
    json_object_set_new(x->reply, "device", json_string(done->device));
    x->service->assigned += !done->replayed[0];
}

static trivet_status remember(void *argument, trivet_error *error) {
    exchange *x = argument;
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.ids = &x->id;
    const trivet_status status =
        trivet_table_insert(x->service->running, &x->embedding, &options, error);
    x->service->running_count += status == TRIVET_OK;
    return status == TRIVET_ERROR_EXISTS ? TRIVET_OK : status;
}

/* This comes after the insert, so that twins that arrive together do not miss each other. */
static trivet_status find_twin(exchange *x, const trivet_request *request, trivet_error *error) {
    const service *s = x->service;
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    filter.excluded = &x->id;
    filter.excluded_count = 1;
    filter.min_score = s->duplicate_cosine;
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    options.filters = &filter;
    options.filter_count = 1;
    return trivet_queue_search(s->queue, request, s->running, &x->embedding, 1, &options, NULL,
                               error);
}

static void note_twin(exchange *x, const trivet_completion *done) {
    if (done->counts[0] == 0) return;
    json_object_set_new(
        x->reply, "duplicate",
        json_pack("{s:I s:f}", "task", (json_int_t)done->ids[0], "cosine", done->values[0]));
    x->service->duplicates += json_is_false(json_object_get(x->reply, "replayed"));
}

static trivet_status forget(void *argument, trivet_error *error) {
    exchange *x = argument;
    size_t removed = 0;
    if (trivet_table_remove(x->service->running, &x->id, 1, &removed, error)) return error->status;
    x->service->running_count -= removed;
    return TRIVET_OK;
}

static trivet_status release(exchange *x, const trivet_request *request, trivet_error *error) {
    return trivet_queue_release(x->service->queue, request, x->service->agents, &x->id, 1, error);
}

static void note_release(exchange *x, const trivet_completion *done) {
    json_object_set_new(x->reply, "released", json_boolean(done->rows));
    x->service->released += done->rows;
}

const route put_task = {
    .method = EVHTTP_REQ_PUT,
    .is_for_tasks = true,
    .read = read_task,
    .steps = {{.submit = forecast, .collect = note_forecast},
              {.submit = assign, .collect = note_pick},
              {.call = remember},
              {.submit = find_twin, .collect = note_twin}},
};

const route delete_task = {
    .method = EVHTTP_REQ_DELETE,
    .is_for_tasks = true,
    .steps = {{.call = forget}, {.submit = release, .collect = note_release}},
};
