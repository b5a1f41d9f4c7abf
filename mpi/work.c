#include "mpi/work.h"

#include <stdlib.h>
#include <string.h>

static trivet_status refuse(const char *why, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s", why);
}

static trivet_status check_roster(const trivet_roster *roster, trivet_names expected,
                                  trivet_error *error) {
    if (!roster) return refuse("it serves no roster", error);
    bool same = !trivet_roster_attribute_name(roster, expected.count);
    for (size_t at = 0; same && at < expected.count; at++) {
        const char *name = trivet_roster_attribute_name(roster, at);
        same = name && strcmp(name, expected.items[at]) == 0;
    }
    return same ? TRIVET_OK : refuse("its roster's attributes are not rank 0's, in order", error);
}

uint64_t trivet_mpi_fingerprint(const trivet_mpi_work *work, trivet_mpi_verb verb) {
    const trivet_encoder_info *origin = verb == TRIVET_MPI_SEARCH
                                            ? trivet_table_origin(work->table)
                                            : trivet_roster_origin(work->roster);
    return origin ? origin->fingerprint : 0;
}

static trivet_status check_objects(const trivet_mpi_work *work, const trivet_mpi_request *request,
                                   trivet_error *error) {
    if (request->verb == TRIVET_MPI_SEARCH) {
        if (!work->table) return refuse("it serves no table", error);
        if (trivet_table_metric(work->table) != request->metric)
            return refuse("its table's metric is not rank 0's", error);
    } else if (request->verb != TRIVET_MPI_PREDICT) {
        TRIVET_TRY(check_roster(work->roster, request->attributes, error));
    }
    const uint64_t own = trivet_mpi_fingerprint(work, request->verb);
    if (own && request->fingerprint && own != request->fingerprint)
        return refuse("its shard's encoder is not rank 0's", error);
    if (!request->call.policy.model) return TRIVET_OK;
    if (!work->model) return refuse("it serves no model", error);
    if (trivet_model_input_width(work->model) != request->model_inputs ||
        trivet_model_output_width(work->model) != request->model_outputs)
        return refuse("its model's inputs or outputs are not rank 0's", error);
    return TRIVET_OK;
}

/* Each rank's range of rows, as MPI_Scatterv and MPI_Gatherv take it. */
typedef struct row_shares {
    int *counts, *firsts;
    MPI_Datatype input, output;
} row_shares;

static trivet_status make_row_type(size_t width, MPI_Datatype *out_type, trivet_error *error) {
    TRIVET_TRY(trivet_mpi_check(MPI_Type_contiguous((int)width, MPI_FLOAT, out_type), error));
    return trivet_mpi_check(MPI_Type_commit(out_type), error);
}

static trivet_status share_rows(const trivet_mpi_group *group, const trivet_mpi_request *request,
                                row_shares *shares, trivet_error *error) {
    const size_t rows = request->call.tasks.count;
    shares->counts = calloc(2 * (size_t)group->size, sizeof(int));
    if (!shares->counts) return trivet_out_of_memory(error);
    shares->firsts = shares->counts + group->size;
    for (int rank = 0; rank < group->size; rank++) {
        shares->firsts[rank] = (int)trivet_mpi_share(rows, rank, group->size);
        shares->counts[rank] =
            (int)trivet_mpi_share(rows, rank + 1, group->size) - shares->firsts[rank];
    }
    TRIVET_TRY(make_row_type(request->model_inputs, &shares->input, error));
    return make_row_type(request->model_outputs, &shares->output, error);
}

static trivet_status predict_share(trivet_mpi_group *group, const trivet_mpi_work *work,
                                   trivet_mpi_request *request, const row_shares *shares,
                                   float *inputs, trivet_error *error) {
    const int rows = shares->counts[group->rank];
    float *outputs = inputs + (size_t)rows * request->model_inputs;
    TRIVET_TRY(
        trivet_mpi_check(MPI_Scatterv(work->inputs, shares->counts, shares->firsts, shares->input,
                                      inputs, rows, shares->input, 0, group->all),
                         error));
    const trivet_matrix own = trivet_matrix_of(inputs, (size_t)rows, request->model_inputs);
    trivet_predict_options options;
    trivet_predict_options_init(&options, sizeof options);
    options.report = &request->call.report;
    TRIVET_TRY(trivet_mpi_settle(
        group, trivet_model_predict(work->model, &own, &options, outputs, error), error));
    return trivet_mpi_check(MPI_Gatherv(outputs, rows, shares->output, work->outputs,
                                        shares->counts, shares->firsts, shares->output, 0,
                                        group->all),
                            error);
}

static trivet_status predict(trivet_mpi_group *group, const trivet_mpi_work *work,
                             trivet_mpi_request *request, trivet_error *error) {
    row_shares shares = {.input = MPI_DATATYPE_NULL, .output = MPI_DATATYPE_NULL};
    const size_t most_rows = trivet_mpi_share(request->call.tasks.count, 1, group->size);
    float *numbers =
        malloc(most_rows * (request->model_inputs + request->model_outputs) * sizeof(float) + 1);
    trivet_status status = trivet_mpi_settle(
        group, numbers ? share_rows(group, request, &shares, error) : trivet_out_of_memory(error),
        error);
    if (status == TRIVET_OK) status = predict_share(group, work, request, &shares, numbers, error);
    if (shares.input != MPI_DATATYPE_NULL) MPI_Type_free(&shares.input);
    if (shares.output != MPI_DATATYPE_NULL) MPI_Type_free(&shares.output);
    free(shares.counts);
    free(numbers);
    return status;
}

/* A token is accepted if any shard has its hold. */
static trivet_status use_tokens(trivet_mpi_group *group, const trivet_mpi_work *work,
                                const trivet_mpi_request *request, trivet_error *error) {
    const trivet_tasks *tasks = &request->call.tasks;
    bool *accepted = calloc(tasks->count + 1, sizeof *accepted);
    trivet_status status =
        trivet_mpi_settle(group, accepted ? TRIVET_OK : trivet_out_of_memory(error), error);
    if (status == TRIVET_OK && request->verb == TRIVET_MPI_RENEW)
        status =
            trivet_mpi_settle(group,
                              trivet_roster_renew(work->roster, tasks->given_ids, request->tokens,
                                                  tasks->count, request->lease, accepted, error),
                              error);
    else if (status == TRIVET_OK)
        trivet_roster_release_tokens(work->roster, tasks->given_ids, request->tokens, tasks->count,
                                     accepted);
    if (status == TRIVET_OK)
        status = group->exchange.join(group->exchange.context, accepted, tasks->count, error);
    if (status == TRIVET_OK && accepted && work->accepted)
        memcpy(work->accepted, accepted, tasks->count);
    free(accepted);
    return status;
}

trivet_status trivet_mpi_work_run(trivet_mpi_group *group, trivet_mpi_work *work,
                                  trivet_mpi_request *request, trivet_error *error) {
    trivet_shards_call *call = &request->call;
    if (request->verb == TRIVET_MPI_DISMISS) return TRIVET_OK;
    /* Every verb begins with an agreement, so a rank that cannot run it takes only that step. */
    const trivet_status status = check_objects(work, request, error);
    if (status != TRIVET_OK) return trivet_mpi_settle(group, status, error);
    if (call->policy.model) call->policy.model = work->model;
    switch (request->verb) {
    case TRIVET_MPI_SEARCH:
        return trivet_shards_search(&group->exchange, work->table, call, error);
    case TRIVET_MPI_PREDICT:
        return predict(group, work, request, error);
    case TRIVET_MPI_RELEASE:
        TRIVET_TRY(trivet_mpi_settle(group, TRIVET_OK, error));
        work->released =
            call->tasks.given_ids
                ? trivet_roster_release_given(work->roster, call->tasks.given_ids,
                                              call->tasks.count)
                : trivet_roster_release(work->roster, call->tasks.ids, call->tasks.count);
        return trivet_mpi_agree_on(group, TRIVET_OK, &work->released, error);
    case TRIVET_MPI_RELEASE_TOKENS:
    case TRIVET_MPI_RENEW:
        return use_tokens(group, work, request, error);
    default:
        return trivet_shards_route(&group->exchange, work->roster,
                                   request->verb == TRIVET_MPI_ASSIGN, call, error);
    }
}

trivet_status trivet_mpi_serve(trivet_mpi_group *group, trivet_table *table, trivet_roster *roster,
                               trivet_model *model, trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    TRIVET_REQUIRE(group, error);
    if (!group->rank) return refuse("rank 0 makes the calls, and does not serve", error);
    trivet_mpi_work work = {.table = table, .roster = roster, .model = model};
    for (bool dismissed = false; !dismissed;) {
        trivet_mpi_request *request = NULL;
        TRIVET_TRY(trivet_mpi_request_receive(group, &request, error));
        if (!request) continue;
        dismissed = request->verb == TRIVET_MPI_DISMISS;
        trivet_shards_call *call = &request->call;
        trivet_results_init(&call->results, sizeof call->results);
        trivet_report_init(&call->report, sizeof call->report);
        call->options.replayed = call->options.better_busy = NULL;
        call->options.tokens = NULL;
        call->encoded = NULL;
        const trivet_status status = trivet_mpi_work_run(group, &work, request, error);
        free(request);
        /* Stop only if MPI failed. Rank 0 has been told of any other failure. */
        if (status == TRIVET_ERROR_IO) return status;
    }
    return TRIVET_OK;
}
