#include "ops/fitting/fit/min_scores.h"

#include <math.h>
#include <stdlib.h>

static int compare_scores(const void *left, const void *right) {
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Both lists are sorted. Between their entries the map is linear, and past their ends it has the
 * slope of the whole. */
static float convert(float score, const float *before, const float *after, size_t count) {
    size_t below = 0;
    while (below < count && before[below] < score) below++;
    const bool is_inside = below && below < count;
    const size_t low = is_inside ? below - 1 : 0;
    const size_t high = is_inside ? below : count - 1;
    const double run = (double)before[high] - before[low];
    const double slope = run > 0 ? ((double)after[high] - after[low]) / run : 1;
    const size_t from = below ? below - 1 : 0;
    return (float)(after[from] + ((double)score - before[from]) * slope);
}

trivet_status trivet_min_scores_convert(float *min_scores, size_t count, trivet_trials before,
                                        trivet_trials after, trivet_error *error) {
    float *old_scores = calloc(before.count + 1, 2 * sizeof *old_scores);
    if (!old_scores) return trivet_out_of_memory(error);
    float *new_scores = old_scores + before.count;
    size_t picks = 0;
    for (size_t at = 0; at < before.count; at++) {
        if (before.items[at].picked == TRIVET_NO_AGENT || after.items[at].picked == TRIVET_NO_AGENT)
            continue;
        old_scores[picks] = before.items[at].score;
        new_scores[picks++] = after.items[at].score;
    }
    qsort(old_scores, picks, sizeof *old_scores, compare_scores);
    qsort(new_scores, picks, sizeof *new_scores, compare_scores);
    for (size_t at = 0; picks && at < count; at++)
        if (isfinite(min_scores[at]))
            min_scores[at] = convert(min_scores[at], old_scores, new_scores, picks);
    free(old_scores);
    return TRIVET_OK;
}

void trivet_min_scores_raise(float *min_scores, size_t count, float fitted) {
    float lowest = INFINITY;
    for (size_t at = 0; at < count; at++) lowest = fminf(lowest, min_scores[at]);
    for (size_t at = 0; at < count; at++)
        min_scores[at] = min_scores[at] == lowest ? fitted : fmaxf(min_scores[at], fitted);
}

trivet_status trivet_head_scale_find(const trivet_validation *validation, size_t chosen,
                                     const float *min_scores, trivet_head_scale *out_scale,
                                     trivet_error *error) {
    const float fitted = validation->candidates[chosen].min_score;
    const float fitted_cosine = validation->candidates[0].min_score;
    float score = isfinite(fitted) ? fitted : 1;
    for (size_t at = 0; !isfinite(fitted) && at < validation->subject->count; at++)
        if (isfinite(min_scores[at])) score = fminf(score, min_scores[at]);
    float cosines[] = {score, score + 1};
    TRIVET_TRY(trivet_min_scores_convert(cosines, TRIVET_COUNT(cosines), validation->trials[chosen],
                                         validation->trials[0], error));
    const bool has_both = isfinite(fitted) && isfinite(fitted_cosine);
    *out_scale =
        (trivet_head_scale){score, has_both ? fitted_cosine : cosines[0], cosines[1] - cosines[0]};
    return TRIVET_OK;
}
