#include "ops/queue/call.h"

#include "runtime/base/support.h"

#include <math.h>

typedef struct named_policy {
    trivet_policy policy;
    trivet_attribute weights[TRIVET_MAX_ATTRIBUTES];
    trivet_exact_attribute defaults[TRIVET_MAX_ATTRIBUTES];
    const char *model_attributes[TRIVET_MAX_ATTRIBUTES];
    trivet_names model_attribute_list;
} named_policy;

static void name_policy(const trivet_roster *roster, const trivet_canonical_policy *canonical,
                        named_policy *out) {
    trivet_policy *policy = &out->policy;
    *policy = canonical->rest;
    policy->weights = out->weights;
    policy->exact_defaults = out->defaults;
    const char *name = NULL;
    for (size_t at = 0; (name = trivet_roster_attribute_name(roster, at)); at++) {
        out->weights[policy->weight_count++] = (trivet_attribute){name, canonical->weights[at]};
        if (!isnan(canonical->defaults[at]))
            out->defaults[policy->exact_default_count++] =
                (trivet_exact_attribute){name, canonical->defaults[at]};
    }
    policy->model_attributes = &out->model_attribute_list;
    out->model_attribute_list =
        (trivet_names){out->model_attributes, canonical->model_attribute_count};
    for (size_t at = 0; at < canonical->model_attribute_count; at++)
        out->model_attributes[at] =
            trivet_roster_attribute_name(roster, canonical->model_attributes[at]);
}

static trivet_status route(trivet_call *call, trivet_report *report, trivet_error *error) {
    named_policy named;
    name_policy(call->object, call->policy, &named);
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = call->rows;
    tasks.ids = call->ids;
    tasks.given_ids = call->given_ids;
    tasks.names = call->names;
    tasks.vectors = call->matrices[0];
    tasks.texts = trivet_call_texts(call);
    tasks.features = call->matrices[1];
    tasks.filters = call->filters;
    tasks.filter_count = call->filter_count;
    if (call->verb == &trivet_verb_score) {
        const trivet_score_options options = {sizeof options, call->include_busy, report};
        return trivet_roster_score(call->object, &tasks, &named.policy, call->columns, &options,
                                   &call->results, error);
    }
    trivet_assign_options options = call->assigning;
    options.report = report;
    return trivet_roster_assign(call->object, &tasks, &named.policy, &options, &call->results,
                                error);
}

static trivet_status run_function(trivet_call *call, trivet_report *report, trivet_error *error) {
    (void)report;
    error->message[0] = '\0';
    const trivet_status status = call->function(call->argument, error);
    if (status != TRIVET_OK && !error->message[0])
        trivet_error_set(error, status, "the function returned %s", trivet_status_name(status));
    return status;
}

static trivet_status predict(trivet_call *call, trivet_report *report, trivet_error *error) {
    const trivet_predict_options options = {sizeof options, report};
    return trivet_model_predict(call->object, call->matrices, &options, call->results.scores,
                                error);
}

static trivet_status cosine(trivet_call *call, trivet_report *report, trivet_error *error) {
    const trivet_cosine_options options = {sizeof options, report};
    return (call->verb == &trivet_verb_cosine_pairs ? trivet_cosine_pairs
                                                    : trivet_cosine_all_pairs)(
        call->object, call->matrices, call->matrices + 1, &options, call->results.scores, error);
}

static trivet_status search(trivet_call *call, trivet_report *report, trivet_error *error) {
    const trivet_search_options options = {sizeof options, call->filters, call->filter_count,
                                           report, trivet_call_texts(call)};
    return trivet_table_search(call->object, call->matrices, call->columns, &options,
                               &call->results, error);
}

static trivet_status release(trivet_call *call, trivet_report *report, trivet_error *error) {
    (void)report, (void)error;
    if (call->tokens)
        call->rows = trivet_roster_release_tokens(call->object, call->given_ids, call->tokens,
                                                  call->rows, call->accepted);
    else if (call->given_ids)
        call->rows = trivet_roster_release_given(call->object, call->given_ids, call->rows);
    else
        call->rows = trivet_roster_release(call->object, call->ids, call->rows);
    return TRIVET_OK;
}

static trivet_status renew(trivet_call *call, trivet_report *report, trivet_error *error) {
    (void)report;
    TRIVET_TRY(trivet_roster_renew(call->object, call->given_ids, call->tokens, call->rows,
                                   call->assigning.lease, call->accepted, error));
    for (size_t at = call->rows; at--;) call->rows -= !call->accepted[at];
    return TRIVET_OK;
}

static bool always(const trivet_call *call) {
    (void)call;
    return true;
}

static bool pairs_up(const trivet_call *call) {
    const trivet_matrix *matrices = call->matrices;
    return matrices[0].rows == matrices[1].rows && matrices[0].columns <= TRIVET_MAX_DIMENSION &&
           matrices[1].columns == matrices[0].columns;
}

static bool has_no_terms(const trivet_call *call) { return !call->results.terms; }

static bool is_unexplained(const trivet_call *call) { return !call->results.explanations; }

/* Holds that are not kept last only for their own call, and an optimum is that of its own tasks. */
static bool assigns_in_turn(const trivet_call *call) {
    return call->assigning.keep_holds && (call->ids || call->given_ids) &&
           !call->assigning.optimal && is_unexplained(call);
}

const trivet_verb trivet_verb_predict = {.make = predict, .can_share = always};
const trivet_verb trivet_verb_cosine_pairs = {.make = cosine, .can_share = pairs_up};
const trivet_verb trivet_verb_cosine_all_pairs = {.make = cosine};
const trivet_verb trivet_verb_search = {
    .make = search, .can_share = has_no_terms, .ranks = true, .takes_k = true};
const trivet_verb trivet_verb_score = {
    .make = route, .can_share = is_unexplained, .ranks = true, .takes_k = true};
const trivet_verb trivet_verb_assign = {.make = route, .can_share = assigns_in_turn, .ranks = true};
const trivet_verb trivet_verb_release = {.make = release, .changes = true};
const trivet_verb trivet_verb_renew = {.make = renew, .changes = true};
const trivet_verb trivet_function_verbs[] = {
    [TRIVET_FUNCTION_EXCLUSIVE] = {.make = run_function, .changes = true, .is_exclusive = true},
    [TRIVET_FUNCTION_WRITES] = {.make = run_function, .changes = true},
    [TRIVET_FUNCTION_READS] = {.make = run_function},
    [TRIVET_FUNCTION_SAVES] = {.make = run_function}};
