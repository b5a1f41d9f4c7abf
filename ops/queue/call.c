#include "ops/queue/call.h"

#include <math.h>

typedef struct named_policy {
    trivet_policy policy;
    trivet_attribute weights[TRIVET_MAX_ATTRIBUTES], defaults[TRIVET_MAX_ATTRIBUTES];
    const char *model_attributes[TRIVET_MAX_ATTRIBUTES];
} named_policy;

static void name_policy(const trivet_roster *roster, const trivet_settled_policy *settled,
                        named_policy *out) {
    trivet_policy *policy = &out->policy;
    *policy = settled->rest;
    policy->weights = out->weights;
    policy->defaults = out->defaults;
    const char *name = NULL;
    for (size_t at = 0; (name = trivet_roster_attribute_name(roster, at)); at++) {
        out->weights[policy->weight_count++] = (trivet_attribute){name, settled->weights[at]};
        if (!isnan(settled->defaults[at]))
            out->defaults[policy->default_count++] =
                (trivet_attribute){name, settled->defaults[at]};
    }
    policy->model_attributes =
        (trivet_names){out->model_attributes, settled->model_attribute_count};
    for (size_t at = 0; at < settled->model_attribute_count; at++)
        out->model_attributes[at] =
            trivet_roster_attribute_name(roster, settled->model_attributes[at]);
}

static trivet_status route(const trivet_call *call, trivet_report *report, trivet_error *error) {
    named_policy named;
    name_policy(call->object, call->policy, &named);
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = call->rows;
    tasks.ids = call->ids;
    tasks.vectors = call->matrices[0];
    tasks.features = call->matrices[1];
    tasks.filters = call->filters;
    tasks.filter_count = call->filter_count;
    if (call->verb == TRIVET_VERB_SCORE) {
        const trivet_score_options options = {sizeof options, call->include_busy, report};
        return trivet_roster_score(call->object, &tasks, &named.policy, call->columns, &options,
                                   &call->results, error);
    }
    const trivet_assign_options options = {sizeof options, call->keep_holds, report,
                                           call->replayed};
    return trivet_roster_assign(call->object, &tasks, &named.policy, &options, &call->results,
                                error);
}

static trivet_status run_function(const trivet_call *call, trivet_error *error) {
    error->message[0] = '\0';
    const trivet_status status = call->function(call->argument, error);
    if (status != TRIVET_OK && !error->message[0])
        trivet_error_set(error, status, "the function returned %s", trivet_status_name(status));
    return status;
}

/* Options are given by position, so that the compiler notices a field that a release adds. */
trivet_status trivet_call_make(trivet_call *call, trivet_report *report, trivet_error *error) {
    const trivet_matrix *matrices = call->matrices;
    const trivet_predict_options predict = {sizeof predict, report};
    const trivet_cosine_options cosine = {sizeof cosine, report};
    const trivet_search_options search = {sizeof search, call->filters, call->filter_count, report};
    float *values = call->results.scores;
    switch (call->verb) {
    case TRIVET_VERB_PREDICT:
        return trivet_model_predict(call->object, matrices, &predict, values, error);
    case TRIVET_VERB_COSINE_PAIRS:
        return trivet_cosine_pairs(call->object, matrices, matrices + 1, &cosine, values, error);
    case TRIVET_VERB_COSINE_ALL_PAIRS:
        return trivet_cosine_all_pairs(call->object, matrices, matrices + 1, &cosine, values,
                                       error);
    case TRIVET_VERB_SEARCH:
        return trivet_table_search(call->object, matrices, call->columns, &search, &call->results,
                                   error);
    case TRIVET_VERB_SCORE:
    case TRIVET_VERB_ASSIGN:
        return route(call, report, error);
    case TRIVET_VERB_RELEASE:
        call->rows = trivet_roster_release(call->object, call->ids, call->rows);
        return TRIVET_OK;
    case TRIVET_VERB_FUNCTION:
        break;
    }
    return run_function(call, error);
}
