/* The public call that evaluates a roster. */
#include "ops/fitting/evaluation/figures.h"
#include "ops/fitting/evaluation/left_out.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_evaluate_options, .k = 3)

typedef struct whole_evaluation {
    trivet_evaluation evaluation; /* first, so that the caller's pointer is to the whole */
    trivet_identities *agents;    /* which has the text of their ids and names */
    trivet_arena memory;
} whole_evaluation;

typedef struct evaluate_call {
    const trivet_tasks *tasks;
    const trivet_given_id *labels;
    trivet_policy policy;
    trivet_evaluate_options options;
    trivet_subject subject;
    trivet_rankings rankings;
} evaluate_call;

static trivet_status try_tasks(evaluate_call *call, trivet_trials *trials, trivet_error *error) {
    trivet_subject *subject = &call->subject;
    trivet_tasks tasks;
    size_t *labels;
    TRIVET_TRY(
        trivet_subject_read_labels(subject, call->tasks, call->labels, &tasks, &labels, error));
    if (!tasks.count) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "there are no tasks");
    TRIVET_TRY(trivet_rankings_make(&call->rankings, subject->roster, &tasks, &call->policy,
                                    call->options.k, call->options.verdicts, error));
    trials->items = trivet_arena_take(&subject->memory, tasks.count, sizeof *trials->items);
    if (!trials->items) return trivet_out_of_memory(error);
    trials->count = tasks.count;
    for (size_t task = 0; task < tasks.count; task++) {
        trials->items[task] = (trivet_trial){.task = task, .weight = 1, .label = labels[task]};
        trivet_trial_judge(&trials->items[task], subject, &call->rankings, task);
    }
    return TRIVET_OK;
}

static trivet_status evaluate(evaluate_call *call, trivet_roster *roster, whole_evaluation *whole,
                              trivet_error *error) {
    trivet_subject *subject = &call->subject;
    trivet_evaluation *evaluation = &whole->evaluation;
    *evaluation = (trivet_evaluation){.size = sizeof *evaluation,
                                      .k = call->options.k,
                                      .leaves_skills_out = !call->tasks && !call->labels};
    TRIVET_TRY(trivet_subject_open(subject, roster, NAN, error));
    trivet_trials trials = {0};
    TRIVET_TRY(evaluation->leaves_skills_out
                   ? trivet_leave_skills_out(subject, &call->policy, evaluation->k, &trials,
                                             &evaluation->untested_skills, error)
                   : try_tasks(call, &trials, error));
    TRIVET_TRY(trivet_figures_add(evaluation, &whole->memory, subject, trials,
                                  call->policy.min_score, error));
    whole->agents = subject->identities;
    subject->identities = NULL;
    return trivet_trade_offs_add(evaluation, &whole->memory, trials, error);
}

trivet_status trivet_roster_evaluate(trivet_roster *roster, const trivet_tasks *tasks,
                                     const trivet_given_id *labels, const trivet_policy *policy,
                                     const trivet_evaluate_options *options,
                                     trivet_evaluation **out_evaluation, trivet_error *error) {
    TRIVET_REQUIRE(out_evaluation, error);
    *out_evaluation = NULL;
    TRIVET_REQUIRE(roster, error);
    evaluate_call call = {.tasks = tasks, .labels = labels};
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_evaluate_options, &call.options, options, error));
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_policy, &call.policy, policy, error));
    TRIVET_TRY(trivet_roster_check_policy(roster, &call.policy, NULL, error));
    if (!call.options.k) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "k must be at least 1");
    whole_evaluation *whole = calloc(1, sizeof *whole);
    if (!whole) return trivet_out_of_memory(error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = evaluate(&call, roster, whole, error);
    trivet_float_mode_leave(mode);
    trivet_rankings_close(&call.rankings);
    trivet_subject_close(&call.subject);
    if (status == TRIVET_OK)
        *out_evaluation = &whole->evaluation;
    else
        trivet_evaluation_destroy(&whole->evaluation);
    return status;
}

void trivet_evaluation_destroy(trivet_evaluation *evaluation) {
    whole_evaluation *whole = (whole_evaluation *)evaluation;
    if (!whole) return;
    trivet_identities_destroy(whole->agents);
    trivet_arena_clear(&whole->memory);
    free(whole);
}
