#include "ops/fitting/trials.h"

#include "runtime/base/sized.h"

#include <math.h>
#include <stdlib.h>

/* Sums of weights that differ by less are equal but for rounding. */
#define LEAST_GAIN 1e-6

trivet_status trivet_rankings_make(trivet_rankings *rankings, trivet_roster *roster,
                                   const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
                                   trivet_text_verdict *out_verdicts, trivet_error *error) {
    trivet_policy known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_policy, &known, policy, error));
    known.penalty = 0;
    known.min_score = -INFINITY;
    trivet_score_options options;
    trivet_score_options_init(&options, sizeof options);
    options.include_busy = true;

    rankings->k = k = trivet_min(k, trivet_roster_agent_count(roster));
    trivet_results *results = &rankings->results;
    trivet_results_init(results, sizeof *results);
    results->verdicts = out_verdicts;
    results->scores = trivet_arena_take(&rankings->memory, tasks->count, k * sizeof(float));
    results->outcomes = trivet_arena_take(&rankings->memory, tasks->count, sizeof(trivet_outcome));
    if (!results->scores || !results->outcomes) return trivet_out_of_memory(error);
    TRIVET_TRY(trivet_identities_create(&results->identities, error));
    return trivet_roster_score(roster, tasks, &known, k, &options, results, error);
}

void trivet_rankings_close(trivet_rankings *rankings) {
    trivet_identities_destroy(rankings->results.identities);
    trivet_arena_clear(&rankings->memory);
}

size_t trivet_rankings_agent(const trivet_rankings *rankings, const trivet_subject *subject,
                             size_t slot) {
    return trivet_subject_index(subject, rankings->results.identities->positions[slot]);
}

void trivet_trial_judge(trivet_trial *trial, const trivet_subject *subject,
                        const trivet_rankings *rankings, size_t task) {
    const size_t first = task * rankings->k;
    trial->picked = trivet_rankings_agent(rankings, subject, first);
    trial->score = rankings->results.scores[first];
    trial->outcome = rankings->results.outcomes[task];
    trial->label_score = NAN;
    for (size_t slot = first; trial->label != TRIVET_NO_AGENT && slot < first + rankings->k; slot++)
        if (trivet_rankings_agent(rankings, subject, slot) == trial->label)
            trial->label_score = rankings->results.scores[slot];
}

trivet_tally trivet_trials_tally(trivet_trials trials, float min_score) {
    trivet_tally tally = {0};
    for (size_t at = 0; at < trials.count; at++) {
        const size_t label = trials.items[at].label;
        const size_t picked = trivet_trial_pick(&trials.items[at], min_score);
        if (picked == TRIVET_NO_AGENT)
            ++*(label == TRIVET_NO_AGENT ? &tally.rightly_away : &tally.wrongly_away);
        else if (label == TRIVET_NO_AGENT)
            tally.stray_picks++;
        else
            ++*(picked == label ? &tally.right_picks : &tally.wrong_picks);
    }
    return tally;
}

double trivet_trials_accuracy(trivet_trials trials, float min_score) {
    double right = 0;
    double all = 0;
    for (size_t at = 0; at < trials.count; at++) {
        all += trials.items[at].weight;
        if (trivet_trial_is_right(&trials.items[at], min_score)) right += trials.items[at].weight;
    }
    return trials.count ? right / all : NAN;
}

/* A pick, and what turning its task away would gain. */
typedef struct stake {
    float score;
    double gain;
} stake;

/* Only equal stakes tie, so every qsort gives the same sums. */
static int compare_stakes(const void *left, const void *right) {
    const stake *a = left;
    const stake *b = right;
    if (a->score != b->score) return a->score < b->score ? -1 : 1;
    return (a->gain > b->gain) - (a->gain < b->gain);
}

trivet_status trivet_trials_best_min_score(trivet_trials trials, float *out_min_score,
                                           trivet_error *error) {
    stake *stakes = calloc(trials.count + 1, sizeof *stakes);
    if (!stakes) return trivet_out_of_memory(error);
    size_t count = 0;
    for (const trivet_trial *trial = trials.items; trial < trials.items + trials.count; trial++) {
        if (trial->picked == TRIVET_NO_AGENT) continue;
        const int sign = (trial->label == TRIVET_NO_AGENT) - (trial->label == trial->picked);
        if (sign) stakes[count++] = (stake){trial->score, sign * trial->weight};
    }
    qsort(stakes, count, sizeof *stakes, compare_stakes);
    *out_min_score = -INFINITY;
    double gain = 0;
    double best = 0;
    for (size_t at = 0; at < count; at++) {
        const float score = stakes[at].score;
        const float next = at + 1 < count ? stakes[at + 1].score : score;
        gain += stakes[at].gain;
        if ((at + 1 < count && next == score) || gain < best + LEAST_GAIN) continue;
        best = gain;
        *out_min_score = fmaxf(score / 2 + next / 2, nextafterf(score, INFINITY));
    }
    free(stakes);
    return TRIVET_OK;
}
