/* The public call that fits a roster: it gathers examples, cross-validates rules on them, chooses
 * one, and makes the new roster. */
#include "ops/fitting/fit/choice.h"
#include "ops/fitting/fit/fitted.h"
#include "ops/fitting/fit/min_scores.h"
#include "ops/fitting/head/head.h"
#include "ops/roster/skills/blend.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <math.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_fit_options, .null_share = NAN)

typedef struct whole_summary {
    trivet_fit_summary summary; /* first, so that the caller's pointer is to the whole */
    trivet_fit_candidate candidates[TRIVET_MOST_CANDIDATES];
    const char *notes[8];
} whole_summary;

typedef struct fit_call {
    trivet_fit_options options;
    trivet_subject subject;
    trivet_examples examples;
    trivet_validation validation;
    bool had_head;     /* the subject is without it, since it has seen the skills */
    float *min_scores; /* by agent, and then for agents that are inserted later */
    whole_summary *whole;
} fit_call;

static void add_note(const fit_call *call, const char *note) {
    call->whole->notes[call->whole->summary.notes.count++] = note;
}

static trivet_status gather(fit_call *call, const trivet_tasks *tasks,
                            const trivet_given_id *labels, trivet_error *error) {
    trivet_subject *subject = &call->subject;
    trivet_examples *examples = &call->examples;
    trivet_tasks known;
    size_t *agents;
    TRIVET_TRY(trivet_subject_read_labels(subject, tasks, labels, &known, &agents, error));
    TRIVET_TRY(trivet_subject_read_agents(subject, error));
    TRIVET_TRY(
        trivet_examples_gather(examples, subject, &known, agents, call->options.verdicts, error));
    if (examples->count == examples->null_count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "no agent has a skill or a labelled task to learn from");
    trivet_examples_split(examples, subject->count, call->options.null_share);
    return TRIVET_OK;
}

static void add_notes_on_choice(const fit_call *call) {
    const trivet_fit_summary *summary = &call->whole->summary;
    bool is_beaten = false;
    for (size_t at = 0; at < summary->candidate_count; at++)
        is_beaten |=
            summary->candidates[at].accuracy > summary->candidates[summary->chosen].accuracy;
    if (is_beaten)
        add_note(call, "a rule that scored more was not chosen, since its lead could be chance");
    if (!isnan(summary->given_accuracy) && (summary->added_count || summary->null_count))
        add_note(call, "each rule's gain includes that from the labelled tasks, as skills and for "
                       "its least score");
}

static trivet_status choose_rule(fit_call *call, trivet_error *error) {
    const trivet_examples *examples = &call->examples;
    trivet_fit_summary *summary = &call->whole->summary;
    const char *obstacle =
        examples->folds
            ? trivet_head_obstacle(&call->subject, examples)
            : "no other rule was tried, since no agent has two different examples to hold one out";
    if (obstacle) add_note(call, obstacle);
    summary->candidate_count =
        trivet_candidates_list(&call->subject, examples->folds, !obstacle, call->whole->candidates);
    trivet_validation *validation = &call->validation;
    *validation = (trivet_validation){.subject = &call->subject,
                                      .examples = examples,
                                      .candidates = summary->candidates,
                                      .candidate_count = summary->candidate_count};
    TRIVET_TRY(trivet_validation_run(validation, error));
    TRIVET_TRY(
        trivet_candidates_choose(call->whole->candidates, validation, &summary->chosen, error));
    summary->given_accuracy =
        call->had_head
            ? NAN
            : trivet_trials_accuracy(examples->null_count ? validation->given_with_min_scores
                                                          : validation->given,
                                     -INFINITY);
    add_notes_on_choice(call);
    if (summary->candidates[summary->chosen].kind == TRIVET_RULE_HEAD)
        add_note(call,
                 "a head's scores are not cosines, so a policy's or a task's least score, and "
                 "the weights of attributes, may need other values");
    return TRIVET_OK;
}

static trivet_status choose_min_scores(fit_call *call, trivet_error *error) {
    const trivet_subject *subject = &call->subject;
    const trivet_validation *validation = &call->validation;
    const size_t chosen = call->whole->summary.chosen;
    bool has_own = false;
    for (size_t index = 0; index < subject->count; index++)
        has_own |= isfinite(call->min_scores[index]) != 0;
    const float fitted = validation->candidates[chosen].min_score;
    if (chosen) {
        TRIVET_TRY(trivet_min_scores_convert(call->min_scores, subject->count + 1,
                                             validation->given, validation->trials[chosen], error));
        if (has_own && fitted == -INFINITY)
            add_note(call, "the agents' own least scores were moved to the new rule's scale, where "
                           "they turn away as many examples as before");
    }
    if (fitted > -INFINITY) {
        trivet_min_scores_raise(call->min_scores, subject->count, fitted);
        call->min_scores[subject->count] = fitted;
        if (has_own)
            add_note(call, "the fitted least score replaces the lowest of the agents' own, and any "
                           "other that is under it");
    } else if (call->examples.null_count) {
        add_note(call, call->examples.folds
                           ? "no least score was fitted, since each would lose more than it gains"
                           : "no least score was fitted, since no example could be held out");
    }
    return TRIVET_OK;
}

/* Keeps the agents' least scores aside, so that the subject's roster shows its raw scores. */
static trivet_status take_min_scores(fit_call *call, trivet_error *error) {
    trivet_subject *subject = &call->subject;
    call->min_scores = trivet_arena_take(&subject->memory, subject->count + 1, sizeof(float));
    if (!call->min_scores) return trivet_out_of_memory(error);
    for (size_t index = 0; index < subject->count; index++)
        call->min_scores[index] = trivet_subject_agent(subject, index)->min_score;
    call->min_scores[subject->count] = subject->roster->fitted_min_score;
    return trivet_subject_remove_min_scores(subject, error);
}

static trivet_status fit(fit_call *call, const trivet_tasks *tasks, const trivet_given_id *labels,
                         trivet_roster **out_roster, trivet_error *error) {
    const float null_share = call->options.null_share;
    if (null_share <= 0 || null_share >= 1)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "null_share is %g, and must be above 0 and below 1", null_share);
    TRIVET_TRY(gather(call, tasks, labels, error));
    const trivet_examples *examples = &call->examples;
    trivet_fit_summary *summary = &call->whole->summary;
    *summary = (trivet_fit_summary){.size = sizeof *summary,
                                    .skill_count = examples->skill_count,
                                    .added_count = examples->added_count,
                                    .null_count = examples->null_count,
                                    .bad_inputs = examples->bad_inputs,
                                    .folds = examples->folds,
                                    .held_out = examples->held_out,
                                    .null_share = examples->null_share,
                                    .candidates = call->whole->candidates,
                                    .notes = {call->whole->notes, 0}};
    /* From here on, every vector is the roster's own or was made by its encoder. */
    trivet_origin *origin = &call->subject.roster->collection.origin;
    const bool texts_only = origin->texts_only;
    origin->texts_only = false;
    TRIVET_TRY(take_min_scores(call, error));
    TRIVET_TRY(choose_rule(call, error));
    TRIVET_TRY(choose_min_scores(call, error));
    TRIVET_TRY(trivet_fitted_make(&call->validation, summary->chosen, call->min_scores, out_roster,
                                  error));
    (*out_roster)->collection.origin.texts_only = texts_only;
    (*out_roster)->fitted_min_score = call->min_scores[call->subject.count];
    if (!trivet_roster_has_head(*out_roster)) return TRIVET_OK;
    return trivet_head_scale_find(&call->validation, summary->chosen, call->min_scores,
                                  &(*out_roster)->head_scale, error);
}

trivet_status trivet_roster_fit(trivet_roster *roster, const trivet_tasks *tasks,
                                const trivet_given_id *labels, const trivet_fit_options *options,
                                trivet_roster **out_roster, trivet_fit_summary **out_summary,
                                trivet_error *error) {
    if (out_summary) *out_summary = NULL;
    TRIVET_REQUIRE(out_roster, error);
    *out_roster = NULL;
    TRIVET_REQUIRE(roster, error);
    fit_call call = {0};
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_fit_options, &call.options, options, error));
    call.whole = calloc(1, sizeof *call.whole);
    if (!call.whole) return trivet_out_of_memory(error);
    trivet_roster *fitted = NULL;
    const trivet_float_mode mode = trivet_float_mode_enter();
    call.had_head = trivet_roster_has_head(roster);
    const float blend = call.had_head ? trivet_roster_blend_for(roster, true) : NAN;
    trivet_status status = trivet_subject_open(&call.subject, roster, blend, error);
    if (status == TRIVET_OK) status = fit(&call, tasks, labels, &fitted, error);
    trivet_float_mode_leave(mode);
    trivet_subject_close(&call.subject);
    if (status == TRIVET_OK)
        *out_roster = fitted;
    else
        trivet_roster_destroy(fitted);
    if (status == TRIVET_OK && out_summary)
        *out_summary = &call.whole->summary;
    else
        free(call.whole);
    return status;
}

void trivet_fit_summary_destroy(trivet_fit_summary *summary) { free(summary); }
