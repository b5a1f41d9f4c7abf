/* Routes tasks whose right agents are known, and counts what became of them. */
#ifndef TRIVET_OPS_FITTING_TRIALS_H
#define TRIVET_OPS_FITTING_TRIALS_H

#include "ops/fitting/subject.h"

/* One task, routed with no least score in its policy. Any such score can then be applied to it. */
typedef struct trivet_trial {
    size_t task;
    const char *skill_name;
    double weight;        /* how many tasks it stands for */
    size_t label, picked; /* the subject's agents, or TRIVET_NO_AGENT */
    float score;          /* of the pick, or -infinity */
    float label_score;    /* of the label if that is among the best k, or NaN */
    trivet_outcome outcome;
} trivet_trial;

typedef struct trivet_trials {
    trivet_trial *items;
    size_t count;
} trivet_trials;

/* The best k agents for each of some tasks. Zeroed, it holds nothing. */
typedef struct trivet_rankings {
    size_t k;
    trivet_results results;
    trivet_arena memory;
} trivet_rankings;

/* Scores tasks on a roster that has the subject's agents, whatever they hold. Close the rankings
 * even after a failure. `policy` and `out_verdicts` may be NULL. */
trivet_status trivet_rankings_make(trivet_rankings *rankings, trivet_roster *roster,
                                   const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
                                   trivet_text_verdict *out_verdicts, trivet_error *error);
void trivet_rankings_close(trivet_rankings *rankings);

/* The subject's agent in a slot of the results, or TRIVET_NO_AGENT. */
size_t trivet_rankings_agent(const trivet_rankings *rankings, const trivet_subject *subject,
                             size_t slot);

/* Completes a trial that has its label, from one task's ranking. */
void trivet_trial_judge(trivet_trial *trial, const trivet_subject *subject,
                        const trivet_rankings *rankings, size_t task);

/* The trial's pick under a least score. */
static inline size_t trivet_trial_pick(const trivet_trial *trial, float min_score) {
    return trial->score >= min_score ? trial->picked : TRIVET_NO_AGENT;
}

static inline bool trivet_trial_is_right(const trivet_trial *trial, float min_score) {
    return trivet_trial_pick(trial, min_score) == trial->label;
}

trivet_tally trivet_trials_tally(trivet_trials trials, float min_score);

/* The weighted share that are right, or NaN if there are none. */
double trivet_trials_accuracy(trivet_trials trials, float min_score);

/* Finds the least score with the highest accuracy: the lowest such, and halfway between two picks'
 * scores. It is -infinity if turning tasks away gains nothing. */
trivet_status trivet_trials_best_min_score(trivet_trials trials, float *out_min_score,
                                           trivet_error *error);

#endif
