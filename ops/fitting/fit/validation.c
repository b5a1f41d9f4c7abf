#include "ops/fitting/fit/validation.h"

#include "ops/fitting/head/head.h"
#include "runtime/os/cancel.h"

#include <math.h>

typedef struct fold_run {
    trivet_validation *validation;
    size_t fold;
    trivet_tasks tasks; /* its examples */
    trivet_trial *blank_trials;
    trivet_agent *agents;
    float *skills; /* room for every example */
    trivet_arena memory;
} fold_run;

/* Which of the training examples a fold's agents get as their skills. */
typedef enum skill_choice {
    SKILLS_AS_GIVEN,
    SKILLS_WITH_TASKS,
    SKILLS_FOR_HEAD /* only one, which makes the agent eligible */
} skill_choice;

static trivet_status open_fold(fold_run *run, trivet_error *error) {
    const trivet_subject *subject = run->validation->subject;
    const trivet_examples *examples = run->validation->examples;
    const size_t row_bytes = subject->dimension * sizeof(float);
    size_t count = 0;
    for (size_t at = 0; at < examples->count; at++) count += examples->items[at].fold == run->fold;
    float *vectors = trivet_arena_take(&run->memory, count, row_bytes);
    trivet_filter *filters = trivet_arena_take(&run->memory, count, sizeof *filters);
    run->blank_trials = trivet_arena_take(&run->memory, count, sizeof *run->blank_trials);
    run->agents = trivet_arena_take(&run->memory, subject->count, sizeof *run->agents);
    run->skills = trivet_arena_take(&run->memory, examples->count, row_bytes);
    if (!vectors || !filters || !run->blank_trials || !run->agents || !run->skills)
        return trivet_out_of_memory(error);
    trivet_tasks *tasks = &run->tasks;
    trivet_tasks_init(tasks, sizeof *tasks);
    tasks->vectors = trivet_matrix_of(vectors, count, subject->dimension);
    tasks->filters = filters;
    for (size_t at = 0; at < examples->count; at++) {
        const trivet_example *example = &examples->items[at];
        if (example->fold != run->fold) continue;
        const size_t task = tasks->count++;
        memcpy(vectors + task * subject->dimension, example->vector, row_bytes);
        run->blank_trials[task] =
            (trivet_trial){.weight = example->weight, .label = example->agent};
        trivet_filter_init(&filters[task], sizeof *filters);
        if (!example->filter) continue;
        filters[task] = *example->filter;
        tasks->filter_count = count;
    }
    return TRIVET_OK;
}

/* Sets the fold's agents: the subject's, with other skills. */
static trivet_status choose_skills(fold_run *run, skill_choice choice, bool keeps_min_scores,
                                   trivet_error *error) {
    const trivet_subject *subject = run->validation->subject;
    const trivet_examples *examples = run->validation->examples;
    const size_t dimension = subject->dimension;
    float *next = run->skills;
    for (size_t index = 0; index < subject->count; index++) {
        trivet_agent *agent = &run->agents[index];
        *agent = *trivet_subject_agent(subject, index);
        agent->position = subject->copies[index]->position;
        agent->skill_names = (trivet_names){0};
        if (!keeps_min_scores) agent->min_score = -INFINITY;
        agent->vectors = trivet_matrix_of(next, 0, dimension);
        for (size_t at = examples->starts[index]; at < examples->starts[index + 1]; at++) {
            const trivet_example *example = &examples->items[at];
            if (!trivet_example_trains(example, run->fold) ||
                (example->is_task && (choice == SKILLS_AS_GIVEN || !example->is_new)))
                continue;
            TRIVET_TRY(trivet_check_cancelled(error));
            memcpy(next, example->vector, dimension * sizeof *next);
            next += dimension;
            agent->vectors.rows++;
            if (choice == SKILLS_FOR_HEAD) break;
        }
    }
    return TRIVET_OK;
}

/* Makes a roster of the fold's agents. The caller destroys it, even after a failure. */
static trivet_status make_roster(const fold_run *run, float blend, trivet_roster **out_roster,
                                 trivet_error *error) {
    const trivet_subject *subject = run->validation->subject;
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = trivet_name_set_list(&subject->roster->collection.attributes);
    options.storage = trivet_roster_storage(subject->roster);
    options.blend = blend;
    TRIVET_TRY(trivet_roster_create(subject->roster->runtime, subject->dimension, &options,
                                    out_roster, error));
    return trivet_roster_insert(*out_roster, run->agents, subject->count, error);
}

/* Adds the fold's trials to a list. */
static trivet_status try_roster(const fold_run *run, trivet_roster *roster, trivet_trials *trials,
                                trivet_error *error) {
    trivet_rankings rankings = {0};
    const trivet_status status =
        trivet_rankings_make(&rankings, roster, &run->tasks, NULL, 1, NULL, error);
    for (size_t task = 0; status == TRIVET_OK && task < run->tasks.count; task++) {
        trivet_trial *trial = &trials->items[trials->count++];
        *trial = run->blank_trials[task];
        trivet_trial_judge(trial, run->validation->subject, &rankings, task);
    }
    trivet_rankings_close(&rankings);
    return status;
}

static trivet_status try_blend(const fold_run *run, float blend, trivet_trials *trials,
                               trivet_error *error) {
    trivet_roster *roster = NULL;
    trivet_status status = make_roster(run, blend, &roster, error);
    if (status == TRIVET_OK) status = try_roster(run, roster, trials, error);
    trivet_roster_destroy(roster);
    return status;
}

static trivet_status try_given(fold_run *run, trivet_error *error) {
    trivet_validation *validation = run->validation;
    const float blend = validation->candidates[0].setting;
    if (validation->examples->added_count) {
        TRIVET_TRY(choose_skills(run, SKILLS_AS_GIVEN, false, error));
        TRIVET_TRY(try_blend(run, blend, &validation->given, error));
    }
    if (!validation->examples->null_count) return TRIVET_OK;
    TRIVET_TRY(choose_skills(run, SKILLS_AS_GIVEN, true, error));
    return try_blend(run, blend, &validation->given_with_min_scores, error);
}

/* Tries the candidates from `first` on, each of which starts where the last ended. */
static trivet_status try_heads(fold_run *run, size_t first, trivet_error *error) {
    trivet_validation *validation = run->validation;
    trivet_head_trainer trainer = {0};
    trivet_roster *headless = NULL;
    TRIVET_TRY(choose_skills(run, SKILLS_FOR_HEAD, false, error));
    trivet_status status = make_roster(run, 0, &headless, error);
    if (status == TRIVET_OK)
        status = trivet_head_trainer_open(&trainer, validation->subject, validation->examples,
                                          run->fold, error);
    for (size_t at = first; status == TRIVET_OK && at < validation->candidate_count; at++) {
        trivet_roster *roster = NULL;
        status =
            trivet_regression_solve(&trainer.regression, validation->candidates[at].setting, error);
        if (status == TRIVET_OK) status = trivet_head_apply(&trainer, headless, &roster, error);
        if (status == TRIVET_OK) status = try_roster(run, roster, &validation->trials[at], error);
        trivet_roster_destroy(roster);
    }
    trivet_head_trainer_close(&trainer);
    trivet_roster_destroy(headless);
    return status;
}

static trivet_status run_fold(fold_run *run, trivet_error *error) {
    trivet_validation *validation = run->validation;
    TRIVET_TRY(open_fold(run, error));
    TRIVET_TRY(try_given(run, error));
    TRIVET_TRY(choose_skills(run, SKILLS_WITH_TASKS, false, error));
    for (size_t at = 0; at < validation->candidate_count; at++) {
        const trivet_fit_candidate *candidate = &validation->candidates[at];
        if (candidate->kind == TRIVET_RULE_HEAD) return try_heads(run, at, error);
        TRIVET_TRY(try_blend(run, candidate->setting, &validation->trials[at], error));
    }
    return TRIVET_OK;
}

trivet_status trivet_validation_run(trivet_validation *validation, trivet_error *error) {
    trivet_arena *memory = &validation->subject->memory;
    const size_t count = validation->candidate_count;
    const size_t held_out = validation->examples->held_out;
    trivet_trial *trials = trivet_arena_take(memory, (count + 2) * held_out, sizeof *trials);
    validation->trials = trivet_arena_take(memory, count, sizeof *validation->trials);
    if (!trials || !validation->trials) return trivet_out_of_memory(error);
    for (size_t at = 0; at < count; at++)
        validation->trials[at] = (trivet_trials){trials + at * held_out, 0};
    validation->given.items = trials + count * held_out;
    validation->given_with_min_scores.items = trials + (count + 1) * held_out;
    trivet_status status = TRIVET_OK;
    for (size_t fold = 0; status == TRIVET_OK && fold < validation->examples->folds; fold++) {
        fold_run run = {.validation = validation, .fold = fold};
        status = run_fold(&run, error);
        trivet_arena_clear(&run.memory);
    }
    /* Unless tasks add skills, the first candidate is the roster as given. */
    if (!validation->examples->added_count) validation->given = validation->trials[0];
    return status;
}
