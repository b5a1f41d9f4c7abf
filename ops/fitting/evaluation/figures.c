#include "ops/fitting/evaluation/figures.h"

#include <math.h>
#include <stdlib.h>

static int compare_counts(size_t a, size_t b) { return (a > b) - (a < b); }

static int compare_pairs(const void *left, const void *right) {
    const trivet_confusion *a = left;
    const trivet_confusion *b = right;
    if (a->count != b->count) return compare_counts(b->count, a->count);
    if (a->label != b->label) return compare_counts(a->label, b->label);
    return compare_counts(a->picked, b->picked);
}

static bool add_confusions(trivet_evaluation *evaluation, trivet_arena *memory) {
    trivet_confusion *pairs =
        trivet_arena_take(memory, evaluation->tally.wrong_picks, sizeof *pairs);
    if (!pairs) return false;
    size_t count = 0;
    for (size_t at = 0; at < evaluation->mistake_count; at++) {
        const trivet_mistake *mistake = &evaluation->mistakes[at];
        if (mistake->label != TRIVET_NO_AGENT && mistake->picked != TRIVET_NO_AGENT)
            pairs[count++] = (trivet_confusion){mistake->label, mistake->picked, 1};
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    size_t distinct = 0;
    for (size_t at = 0; at < count; at++) {
        if (distinct && pairs[distinct - 1].label == pairs[at].label &&
            pairs[distinct - 1].picked == pairs[at].picked)
            pairs[distinct - 1].count++;
        else
            pairs[distinct++] = pairs[at];
    }
    qsort(pairs, distinct, sizeof *pairs, compare_pairs);
    evaluation->confusions = pairs;
    evaluation->confusion_count = distinct;
    return true;
}

static bool add_mistakes(trivet_evaluation *evaluation, trivet_arena *memory, trivet_trials trials,
                         float min_score) {
    const trivet_tally *tally = &evaluation->tally;
    trivet_mistake *mistakes = trivet_arena_take(
        memory, tally->wrong_picks + tally->stray_picks + tally->wrongly_away, sizeof *mistakes);
    evaluation->mistakes = mistakes;
    for (size_t at = 0; mistakes && at < trials.count; at++) {
        const trivet_trial *trial = &trials.items[at];
        if (trivet_trial_is_right(trial, min_score)) continue;
        const size_t picked = trivet_trial_pick(trial, min_score);
        const bool is_cut = picked != trial->picked;
        char *name = NULL;
        if (trial->skill_name) {
            name = trivet_arena_copy_string(memory, trial->skill_name);
            if (!name) return false;
        }
        mistakes[evaluation->mistake_count++] =
            (trivet_mistake){.task = trial->task,
                             .label = trial->label,
                             .picked = picked,
                             .score = is_cut ? -INFINITY : trial->score,
                             .outcome = is_cut ? TRIVET_OUTCOME_BELOW_THRESHOLD : trial->outcome,
                             .skill_name = name};
    }
    return mistakes;
}

static bool add_agents(trivet_evaluation *evaluation, trivet_arena *memory,
                       const trivet_subject *subject, trivet_trials trials, float min_score) {
    trivet_agent_figures *agents = trivet_arena_take_zeroed(memory, subject->count, sizeof *agents);
    if (!agents) return false;
    for (size_t at = 0; at < subject->count; at++)
        agents[at].agent = trivet_identities_at(subject->identities, at);
    for (size_t at = 0; at < trials.count; at++) {
        const size_t label = trials.items[at].label;
        const size_t picked = trivet_trial_pick(&trials.items[at], min_score);
        if (picked != TRIVET_NO_AGENT) agents[picked].picks++;
        if (label == TRIVET_NO_AGENT) continue;
        agents[label].tasks++;
        agents[label].right += picked == label;
        agents[label].turned_away += picked == TRIVET_NO_AGENT;
    }
    evaluation->agents = agents;
    evaluation->agent_count = subject->count;
    return true;
}

trivet_status trivet_figures_add(trivet_evaluation *evaluation, trivet_arena *memory,
                                 const trivet_subject *subject, trivet_trials trials,
                                 float min_score, trivet_error *error) {
    evaluation->task_count = trials.count;
    evaluation->accuracy = trivet_trials_accuracy(trials, min_score);
    evaluation->tally = trivet_trials_tally(trials, min_score);
    size_t in_top_k = evaluation->tally.rightly_away;
    for (size_t at = 0; at < trials.count; at++) {
        in_top_k += trials.items[at].label_score >= min_score;
        evaluation->bad_inputs += trials.items[at].outcome == TRIVET_OUTCOME_BAD_INPUT;
    }
    evaluation->top_k_accuracy = (double)in_top_k / (double)trials.count;
    return add_agents(evaluation, memory, subject, trials, min_score) &&
                   add_mistakes(evaluation, memory, trials, min_score) &&
                   add_confusions(evaluation, memory)
               ? TRIVET_OK
               : trivet_out_of_memory(error);
}
