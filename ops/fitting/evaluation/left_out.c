/* Leaving a skill out changes only its own agent's score. So the roster ranks the other agents, and
 * that one is then put in its place among them. */
#include "ops/fitting/evaluation/left_out.h"

#include "ops/fitting/evaluation/own_similarity.h"
#include "ops/fitting/vectors.h"
#include "ops/roster/skills/blend.h"
#include "runtime/os/cancel.h"

typedef struct left_out_run {
    trivet_subject *subject;
    const trivet_policy *policy;
    size_t k;
    trivet_trials trials;
    float *similarities; /* by trial: to its own agent's other skills */
    float *other_terms; /* by agent: its score without a similarity, or NaN if it is not eligible */
    trivet_rankings others;
} left_out_run;

/* Adds a trial, a task's vector and a filter for each of an agent's skills that can be tested. */
static trivet_status add_skills(left_out_run *run, size_t index, float *vectors,
                                trivet_filter *filters, trivet_error *error) {
    const trivet_subject *subject = run->subject;
    const trivet_agent *agent = trivet_subject_agent(subject, index);
    const size_t dimension = subject->dimension;
    const size_t first = run->trials.count;
    TRIVET_TRY(trivet_check_cancelled(error));
    size_t count = 0;
    for (size_t skill = 0; skill < agent->vectors.rows; skill++)
        count += trivet_inverse_norm64(trivet_row_of(&agent->vectors, skill), dimension) != 0;
    if (count < 2) return TRIVET_OK;
    float *similarities = run->similarities + first;
    TRIVET_TRY(trivet_own_similarities(subject->roster->runtime, &agent->vectors,
                                       trivet_roster_blend_for(subject->roster, agent->from_text),
                                       similarities, error));
    for (size_t skill = 0; skill < agent->vectors.rows; skill++) {
        const float *vector = trivet_row_of(&agent->vectors, skill);
        if (trivet_inverse_norm64(vector, dimension) == 0) continue;
        const size_t at = run->trials.count++;
        run->similarities[at] = similarities[skill];
        run->trials.items[at] = (trivet_trial){
            .task = skill,
            .skill_name = skill < agent->skill_names.count ? agent->skill_names.items[skill] : NULL,
            .weight = 1,
            .label = index};
        memcpy(vectors + at * dimension, vector, dimension * sizeof *vector);
        trivet_filter_init(&filters[at], sizeof *filters);
        filters[at].excluded_given = agent->given_id;
        filters[at].excluded_given_count = 1;
    }
    return TRIVET_OK;
}

static trivet_status rank_others(left_out_run *run, size_t skills, trivet_error *error) {
    trivet_subject *subject = run->subject;
    trivet_arena *memory = &subject->memory;
    run->trials.items = trivet_arena_take(memory, skills, sizeof(trivet_trial));
    run->similarities = trivet_arena_take(memory, skills, sizeof(float));
    float *vectors = trivet_arena_take(memory, skills * subject->dimension, sizeof *vectors);
    trivet_filter *filters = trivet_arena_take(memory, skills, sizeof *filters);
    if (!run->trials.items || !run->similarities || !vectors || !filters)
        return trivet_out_of_memory(error);
    for (size_t index = 0; index < subject->count; index++)
        TRIVET_TRY(add_skills(run, index, vectors, filters, error));
    if (!run->trials.count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "no agent has two skills, so none can be left out; give labelled tasks");
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = tasks.filter_count = run->trials.count;
    tasks.vectors = trivet_matrix_of(vectors, tasks.count, subject->dimension);
    tasks.filters = filters;
    /* These vectors are the roster's own. */
    subject->roster->collection.origin.texts_only = false;
    return trivet_rankings_make(&run->others, subject->roster, &tasks, run->policy, run->k, NULL,
                                error);
}

/* An agent's least score is for its whole score, so it must not hide these. */
static trivet_status find_other_terms(left_out_run *run, trivet_error *error) {
    trivet_subject *subject = run->subject;
    TRIVET_TRY(trivet_subject_remove_min_scores(subject, error));
    run->other_terms = trivet_arena_take(&subject->memory, subject->count, sizeof(float));
    if (!run->other_terms) return trivet_out_of_memory(error);
    for (size_t index = 0; index < subject->count; index++) run->other_terms[index] = NAN;
    trivet_policy policy = *run->policy;
    policy.similarity_weight = 0;
    trivet_tasks task;
    trivet_tasks_init(&task, sizeof task);
    task.count = 1;
    trivet_rankings all = {0};
    const trivet_status status =
        trivet_rankings_make(&all, subject->roster, &task, &policy, subject->count, NULL, error);
    for (size_t slot = 0; status == TRIVET_OK && slot < subject->count; slot++) {
        const size_t index = trivet_rankings_agent(&all, subject, slot);
        if (index != TRIVET_NO_AGENT) run->other_terms[index] = all.results.scores[slot];
    }
    trivet_rankings_close(&all);
    return status;
}

static void judge(const left_out_run *run, size_t at) {
    const trivet_subject *subject = run->subject;
    const trivet_rankings *others = &run->others;
    trivet_trial *trial = &run->trials.items[at];
    trivet_trial_judge(trial, subject, others, at);
    if (isnan(run->other_terms[trial->label])) return;
    const float own = subject->roster->collection.host->add_term(
        run->other_terms[trial->label], run->policy->similarity_weight, run->similarities[at]);
    if (own < trivet_subject_agent(subject, trial->label)->min_score) {
        if (trial->picked == TRIVET_NO_AGENT) trial->outcome = TRIVET_OUTCOME_BELOW_THRESHOLD;
        return;
    }
    size_t ahead = 0;
    for (size_t slot = at * others->k; slot < (at + 1) * others->k; slot++) {
        const float score = others->results.scores[slot];
        ahead += score > own ||
                 (score == own && trivet_rankings_agent(others, subject, slot) < trial->label);
    }
    if (ahead < others->k) trial->label_score = own;
    if (ahead) return;
    trial->picked = trial->label;
    trial->score = own;
    trial->outcome = TRIVET_OUTCOME_OK;
}

trivet_status trivet_leave_skills_out(trivet_subject *subject, const trivet_policy *policy,
                                      size_t k, trivet_trials *out_trials, size_t *out_untested,
                                      trivet_error *error) {
    if (trivet_roster_has_head(subject->roster))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the roster's head was fitted to its skills, so none can be left out; "
                           "give labelled tasks");
    if (policy->model || policy->seeded)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a policy with a model or a seed needs labelled tasks");
    TRIVET_TRY(trivet_subject_read_agents(subject, error));
    size_t skills = 0;
    for (size_t index = 0; index < subject->count; index++)
        skills += trivet_subject_agent(subject, index)->vectors.rows;
    left_out_run run = {.subject = subject, .policy = policy, .k = k};
    trivet_status status = rank_others(&run, skills, error);
    if (status == TRIVET_OK) status = find_other_terms(&run, error);
    for (size_t at = 0; status == TRIVET_OK && at < run.trials.count; at++) judge(&run, at);
    trivet_rankings_close(&run.others);
    *out_trials = run.trials;
    *out_untested = skills - run.trials.count;
    return status;
}
