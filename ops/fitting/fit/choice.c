#include "ops/fitting/fit/choice.h"

#include "ops/roster/skills/blend.h"

#include <math.h>

static const float blends[] = {0, 0.25F, 0.5F, 1, 2, 4};
static const float regularisations[] = {1, 0.25F, 0.0625F, 0.015625F};
_Static_assert(1 + TRIVET_COUNT(blends) + TRIVET_COUNT(regularisations) == TRIVET_MOST_CANDIDATES,
               "there is room for every candidate");

/* NaN where the default gives the agents different blends. */
static float own_blend(const trivet_subject *subject) {
    float found = NAN;
    for (size_t index = 0; index < subject->count; index++) {
        const trivet_agent *agent = trivet_subject_agent(subject, index);
        if (!agent->vectors.rows) continue;
        const float blend = trivet_roster_blend_for(subject->roster, agent->from_text);
        if (!isnan(found) && blend != found) return NAN;
        found = blend;
    }
    return isnan(found) ? trivet_roster_blend_for(subject->roster, false) : found;
}

size_t trivet_candidates_list(const trivet_subject *subject, bool with_blends, bool with_heads,
                              trivet_fit_candidate out_candidates[TRIVET_MOST_CANDIDATES]) {
    const float own = own_blend(subject);
    size_t count = 0;
    out_candidates[count++] = (trivet_fit_candidate){TRIVET_RULE_BLEND, own, NAN, -INFINITY};
    for (size_t at = 0; with_blends && at < TRIVET_COUNT(blends); at++)
        if (blends[at] != own)
            out_candidates[count++] =
                (trivet_fit_candidate){TRIVET_RULE_BLEND, blends[at], NAN, -INFINITY};
    for (size_t at = 0; with_heads && at < TRIVET_COUNT(regularisations); at++)
        out_candidates[count++] =
            (trivet_fit_candidate){TRIVET_RULE_HEAD, regularisations[at], NAN, -INFINITY};
    return count;
}

/* Whether one candidate's lead over another is more than its standard error. Only the trials on
 * which they disagree bear on either. */
static bool clearly_beats(const trivet_validation *validation, size_t challenger, size_t holder) {
    const trivet_trial *new_trials = validation->trials[challenger].items;
    const trivet_trial *old_trials = validation->trials[holder].items;
    double lead = 0;
    double variance = 0;
    for (size_t at = 0; at < validation->trials[holder].count; at++) {
        const double change =
            new_trials[at].weight *
            (trivet_trial_is_right(&new_trials[at], validation->candidates[challenger].min_score) -
             trivet_trial_is_right(&old_trials[at], validation->candidates[holder].min_score));
        lead += change;
        variance += change * change;
    }
    return lead > 0 && lead * lead > variance;
}

trivet_status trivet_candidates_choose(trivet_fit_candidate *candidates,
                                       const trivet_validation *validation, size_t *out_chosen,
                                       trivet_error *error) {
    size_t best[] = {[TRIVET_RULE_BLEND] = 0, [TRIVET_RULE_HEAD] = 0};
    for (size_t at = 0; at < validation->candidate_count; at++) {
        trivet_fit_candidate *candidate = &candidates[at];
        const trivet_trials trials = validation->trials[at];
        TRIVET_TRY(trivet_trials_best_min_score(trials, &candidate->min_score, error));
        candidate->accuracy = trivet_trials_accuracy(trials, candidate->min_score);
        if (candidate->accuracy > candidates[best[candidate->kind]].accuracy)
            best[candidate->kind] = at;
    }
    *out_chosen = 0;
    for (size_t kind = 0; kind < TRIVET_COUNT(best); kind++)
        if (clearly_beats(validation, best[kind], *out_chosen)) *out_chosen = best[kind];
    return TRIVET_OK;
}
