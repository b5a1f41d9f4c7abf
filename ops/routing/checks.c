/* Checks the tasks and the policy of a call that scores or assigns. */
#include "ops/model/model.h"
#include "ops/roster/attributes.h"
#include "ops/roster/holds/leases.h"
#include "ops/routing/routing.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"

#include <math.h>

TRIVET_DEFINE_INIT(trivet_tasks, .count = 0)
TRIVET_DEFINE_INIT(trivet_policy, .similarity_weight = 1, .min_score = -INFINITY, .model_weight = 1)

static trivet_status check_rows(const trivet_routing *routing, const char *name, size_t rows,
                                trivet_error *error) {
    if (rows == routing->tasks.count) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: %zu rows for %zu tasks", name, rows,
                       routing->tasks.count);
}

static trivet_status check_inputs(trivet_routing *routing, trivet_error *error) {
    const trivet_tasks *tasks = &routing->tasks;
    const char *name = "the tasks' vectors";
    TRIVET_TRY(trivet_inputs_read(&routing->inputs, &routing->roster->collection, &tasks->vectors,
                                  tasks->texts, name, error));
    return check_rows(routing, tasks->texts.count ? "the tasks' texts" : name,
                      trivet_inputs_count(&routing->inputs), error);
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
    const size_t count = names ? names->count : roster->collection.attributes.count;
    if (count > TRIVET_MAX_ATTRIBUTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "%zu model attributes are past the limit of %d", count,
                           TRIVET_MAX_ATTRIBUTES);
    for (size_t at = 0; at < count; at++) {
        routing->model_attributes[at] = at;
        if (names)
            TRIVET_TRY(trivet_attribute_find(&roster->collection, names->items[at], "",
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
    if (!routing->feature_count) return TRIVET_OK;
    const trivet_matrix *features = &routing->tasks.features;
    TRIVET_TRY(trivet_matrix_check_width(features, "features", routing->feature_count, error));
    return check_rows(routing, "features", features->rows, error);
}

static trivet_status check_policy(trivet_routing *routing, trivet_error *error) {
    const trivet_policy *policy = &routing->policy;
    double weights[TRIVET_MAX_ATTRIBUTES] = {0};
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) routing->defaults[at] = NAN;
    const trivet_named_values weighted = {.rounded = policy->weights,
                                          .rounded_count = policy->weight_count};
    const trivet_named_values defaults = {policy->defaults, policy->default_count,
                                          policy->exact_defaults, policy->exact_default_count};
    TRIVET_TRY(trivet_roster_read_values(routing->roster, weighted, "weight", weights, error));
    TRIVET_TRY(
        trivet_roster_read_values(routing->roster, defaults, "default", routing->defaults, error));
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) routing->weights[at] = (float)weights[at];
    TRIVET_TRY(trivet_check_magnitude(policy->similarity_weight, "similarity_weight", error));
    TRIVET_TRY(trivet_check_magnitude(policy->penalty, "the penalty", error));
    if (policy->penalty < 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the penalty is %g, and may not be negative", policy->penalty);
    if (isnan(policy->min_score))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the policy's min_score is NaN");
    if (policy->model) TRIVET_TRY(check_model(routing, error));
    if (policy->similarity_weight != 0 && !routing->roster->collection.shape.dimension)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the roster's dimension is 0, so similarity_weight must be 0");
    return TRIVET_OK;
}

static trivet_status check_ids(const trivet_routing *routing, trivet_error *error) {
    const trivet_tasks *tasks = &routing->tasks;
    for (size_t task = 0; (tasks->ids || tasks->given_ids) && task < tasks->count; task++) {
        const trivet_given_id id = trivet_routing_task_id(routing, task);
        const trivet_status status = trivet_id_check(&id, error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "task %zu: %s", task, error ? error->message : "");
    }
    return TRIVET_OK;
}

static trivet_status check_options(const trivet_routing *routing, trivet_error *error) {
    const trivet_assign_options *options = &routing->options;
    if (!(options->margin >= 0))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the margin is %g, and must be 0 or more",
                           options->margin);
    if (options->optimal && routing->tasks.count > TRIVET_MAX_OPTIMAL_TASKS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "%zu tasks are past the limit of %d for one optimal assignment",
                           routing->tasks.count, TRIVET_MAX_OPTIMAL_TASKS);
    return trivet_lease_check(options->lease, error);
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
    if (routing->assigns) TRIVET_TRY(check_options(routing, error));
    TRIVET_TRY(check_ids(routing, error));
    return routing->policy.similarity_weight == 0 ? TRIVET_OK : check_inputs(routing, error);
}

trivet_status trivet_roster_check_policy(const trivet_roster *roster, const trivet_policy *policy,
                                         size_t *out_features, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    trivet_routing routing = {.roster = (trivet_roster *)roster};
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_policy, &routing.policy, policy, error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = check_policy(&routing, error);
    trivet_float_mode_leave(mode);
    if (status == TRIVET_OK && out_features) *out_features = routing.feature_count;
    return status;
}

const char *trivet_roster_term_name(const trivet_roster *roster, const trivet_policy *policy,
                                    size_t index) {
    trivet_policy known;
    if (TRIVET_READ_SIZED(trivet_policy, &known, policy, NULL) != TRIVET_OK) return NULL;
    if (index == TRIVET_TERM_SIMILARITY) return known.similarity_weight != 0 ? "similarity" : NULL;
    if (index == TRIVET_TERM_MODEL) return known.model ? "model" : NULL;
    if (index == TRIVET_TERM_PENALTY) return known.penalty != 0 ? "penalty" : NULL;
    const char *name = trivet_roster_attribute_name(roster, index - TRIVET_TERM_ATTRIBUTES);
    for (size_t at = 0; name && known.weights && at < known.weight_count; at++)
        if (known.weights[at].name && strcmp(known.weights[at].name, name) == 0) return name;
    return NULL;
}
