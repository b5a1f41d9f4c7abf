/* Rank 0's calls. Each broadcasts its arguments as a request, then runs it on its own shard. */
#include "mpi/work.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZED(type, known, given, index, error) \
    (type##_init(known, sizeof(type)), trivet_shards_read_sized(known, given, index, #type, error))

static trivet_mpi_request request_for(trivet_mpi_verb verb) {
    trivet_mpi_request request;
    memset(&request, 0, sizeof request);
    request.verb = verb;
    trivet_tasks_init(&request.call.tasks, sizeof request.call.tasks);
    trivet_policy_init(&request.call.policy, sizeof request.call.policy);
    trivet_report_init(&request.call.report, sizeof request.call.report);
    return request;
}

/* Copies the filters, since the caller's structs may have another release's size. */
static trivet_status copy_filters(trivet_tasks *tasks, trivet_filter **out_filters,
                                  trivet_error *error) {
    if (!tasks->filters) return TRIVET_OK;
    /* With a wrong count, copy nothing: the call refuses it without reading any filter. */
    if (tasks->filter_count <= 1 || tasks->filter_count == tasks->count) {
        *out_filters = calloc(trivet_max(tasks->filter_count, 1), sizeof **out_filters);
        if (!*out_filters) return trivet_out_of_memory(error);
        for (size_t at = 0; at < tasks->filter_count; at++)
            TRIVET_TRY(READ_SIZED(trivet_filter, *out_filters + at, tasks->filters, at, error));
    }
    tasks->filters = *out_filters;
    return TRIVET_OK;
}

static trivet_status run(trivet_mpi_group *group, trivet_mpi_work *work,
                         trivet_mpi_request *request, trivet_report *report, trivet_error *error) {
    TRIVET_REQUIRE(group, error);
    trivet_report checked;
    TRIVET_TRY(READ_SIZED(trivet_report, &checked, report, 0, error));
    const char *attributes[TRIVET_MAX_ATTRIBUTES];
    size_t count = 0;
    for (const char *name; (name = trivet_roster_attribute_name(work->roster, count));)
        attributes[count++] = name;
    request->attributes = (trivet_names){attributes, count};
    request->fingerprint = trivet_mpi_fingerprint(work, request->verb);
    request->metric = trivet_table_metric(work->table);
    request->model_inputs = trivet_model_input_width(work->model);
    request->model_outputs = trivet_model_output_width(work->model);

    trivet_filter *filters = NULL;
    trivet_status status = TRIVET_OK;
    if (work->table || (work->roster && request->verb < TRIVET_MPI_RELEASE))
        status = trivet_shards_encode(work->table, work->roster, &request->call, error);
    if (status == TRIVET_OK) status = copy_filters(&request->call.tasks, &filters, error);
    if (status == TRIVET_OK) status = trivet_mpi_request_send(group, request, error);
    if (status == TRIVET_OK) status = trivet_mpi_work_run(group, work, request, error);
    free(filters);
    trivet_shards_free_encoded(&request->call);
    request->attributes = (trivet_names){0};
    if (report)
        memcpy(&report->size + 1, &request->call.report.size + 1,
               trivet_min(report->size, sizeof checked) - sizeof report->size);
    return status;
}

static trivet_status take_results(trivet_shards_call *call, size_t k,
                                  const trivet_results *out_results, trivet_error *error) {
    TRIVET_REQUIRE(out_results, error);
    TRIVET_TRY(READ_SIZED(trivet_results, &call->results, out_results, 0, error));
    call->k = k;
    call->has_terms = call->results.terms != NULL;
    call->explains = call->results.explanations != NULL;
    call->identifies = call->results.identities || call->explains;
    return TRIVET_OK;
}

trivet_status trivet_mpi_dismiss(trivet_mpi_group *group, trivet_error *error) {
    trivet_mpi_request request = request_for(TRIVET_MPI_DISMISS);
    return run(group, &(trivet_mpi_work){0}, &request, NULL, TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_search(trivet_mpi_group *group, trivet_table *table,
                                const trivet_matrix *queries, size_t k,
                                const trivet_search_options *options,
                                const trivet_results *out_results, trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    TRIVET_REQUIRE(table, error);
    trivet_search_options known;
    TRIVET_TRY(READ_SIZED(trivet_search_options, &known, options, 0, error));
    trivet_mpi_request request = request_for(TRIVET_MPI_SEARCH);
    TRIVET_TRY(take_results(&request.call, k, out_results, error));
    trivet_tasks *tasks = &request.call.tasks;
    if (!known.texts.count) TRIVET_REQUIRE(queries, error);
    if (queries) tasks->vectors = *queries;
    tasks->texts = known.texts;
    tasks->filters = known.filters;
    tasks->filter_count = known.filter_count;
    return run(group, &(trivet_mpi_work){.table = table}, &request, known.report, error);
}

static trivet_status route(trivet_mpi_group *group, trivet_roster *roster,
                           const trivet_tasks *tasks, const trivet_policy *policy,
                           trivet_mpi_request *request, trivet_report *report,
                           trivet_error *error) {
    trivet_shards_call *call = &request->call;
    TRIVET_REQUIRE(roster, error);
    TRIVET_REQUIRE(tasks, error);
    TRIVET_TRY(READ_SIZED(trivet_tasks, &call->tasks, tasks, 0, error));
    TRIVET_TRY(READ_SIZED(trivet_policy, &call->policy, policy, 0, error));
    /* Inputs that the policy does not use may be invalid, so do not send them. */
    if (!call->policy.model) {
        call->tasks.features = (trivet_matrix){0};
        call->policy.model_attributes = NULL;
    }
    trivet_mpi_work work = {.roster = roster, .model = call->policy.model};
    return run(group, &work, request, report, error);
}

trivet_status trivet_mpi_score(trivet_mpi_group *group, trivet_roster *roster,
                               const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
                               const trivet_score_options *options,
                               const trivet_results *out_results, trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    trivet_score_options known;
    TRIVET_TRY(READ_SIZED(trivet_score_options, &known, options, 0, error));
    trivet_mpi_request request = request_for(TRIVET_MPI_SCORE);
    TRIVET_TRY(take_results(&request.call, k, out_results, error));
    request.call.include_busy = known.include_busy;
    return route(group, roster, tasks, policy, &request, known.report, error);
}

trivet_status trivet_mpi_assign(trivet_mpi_group *group, trivet_roster *roster,
                                const trivet_tasks *tasks, const trivet_policy *policy,
                                const trivet_assign_options *options,
                                const trivet_results *out_results, trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    trivet_assign_options known;
    TRIVET_TRY(READ_SIZED(trivet_assign_options, &known, options, 0, error));
    trivet_mpi_request request = request_for(TRIVET_MPI_ASSIGN);
    TRIVET_TRY(take_results(&request.call, 1, out_results, error));
    request.call.options = known;
    request.call.tells_of_busy = known.better_busy != NULL;
    return route(group, roster, tasks, policy, &request, known.report, error);
}

/* `request` has the verb, the ids, and any tokens and lease. */
static trivet_status change_holds(trivet_mpi_group *group, trivet_roster *roster,
                                  trivet_mpi_request *request, size_t count, size_t *out_count,
                                  bool *out_accepted, trivet_error *error) {
    trivet_tasks *tasks = &request->call.tasks;
    TRIVET_REQUIRE(roster, error);
    if (count && !tasks->ids && !tasks->given_ids)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "task_ids is NULL");
    tasks->count = count;
    trivet_mpi_work work = {.roster = roster};
    work.accepted = out_accepted;
    TRIVET_TRY(run(group, &work, request, NULL, error));
    if (out_count) *out_count = work.released;
    return TRIVET_OK;
}

trivet_status trivet_mpi_release(trivet_mpi_group *group, trivet_roster *roster,
                                 const trivet_id *task_ids, size_t count, size_t *out_released,
                                 trivet_error *error) {
    trivet_mpi_request request = request_for(TRIVET_MPI_RELEASE);
    request.call.tasks.ids = task_ids;
    return change_holds(group, roster, &request, count, out_released, NULL,
                        TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_release_given(trivet_mpi_group *group, trivet_roster *roster,
                                       const trivet_given_id *task_ids, size_t count,
                                       size_t *out_released, trivet_error *error) {
    trivet_mpi_request request = request_for(TRIVET_MPI_RELEASE);
    request.call.tasks.given_ids = task_ids;
    return change_holds(group, roster, &request, count, out_released, NULL,
                        TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_release_tokens(trivet_mpi_group *group, trivet_roster *roster,
                                        const trivet_given_id *task_ids,
                                        const trivet_hold_token *tokens, size_t count,
                                        bool *out_released, trivet_error *error) {
    trivet_mpi_request request = request_for(TRIVET_MPI_RELEASE_TOKENS);
    request.call.tasks.given_ids = task_ids;
    request.tokens = tokens;
    return change_holds(group, roster, &request, count, NULL, out_released,
                        TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_renew(trivet_mpi_group *group, trivet_roster *roster,
                               const trivet_given_id *task_ids, const trivet_hold_token *tokens,
                               size_t count, double lease, bool *out_renewed, trivet_error *error) {
    trivet_mpi_request request = request_for(TRIVET_MPI_RENEW);
    request.call.tasks.given_ids = task_ids;
    request.tokens = tokens;
    request.lease = lease;
    return change_holds(group, roster, &request, count, NULL, out_renewed, TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_predict(trivet_mpi_group *group, trivet_model *model,
                                 const trivet_matrix *inputs, const trivet_predict_options *options,
                                 float *out_outputs, trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    TRIVET_REQUIRE(model, error);
    TRIVET_REQUIRE(inputs, error);
    trivet_predict_options known;
    TRIVET_TRY(READ_SIZED(trivet_predict_options, &known, options, 0, error));
    const size_t width = trivet_model_input_width(model);
    if (inputs->rows && inputs->columns != width)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "inputs: the rows have %zu columns, and the model takes %zu",
                           inputs->columns, width);
    if (inputs->rows > INT_MAX)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu rows are past one call's limit of %d",
                           inputs->rows, INT_MAX);
    if (inputs->rows) TRIVET_REQUIRE(out_outputs, error);
    float *rows = malloc(inputs->rows * width * sizeof *rows + 1);
    if (!rows) return trivet_out_of_memory(error);
    trivet_mpi_request request = request_for(TRIVET_MPI_PREDICT);
    request.call.tasks.count = inputs->rows;
    request.call.policy.model = model;
    trivet_mpi_work work = {.model = model, .inputs = rows};
    work.outputs = out_outputs;
    trivet_status status = trivet_matrix_copy(inputs, rows, error);
    if (status == TRIVET_OK) status = run(group, &work, &request, known.report, error);
    free(rows);
    return status;
}
