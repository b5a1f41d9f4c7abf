/* Decides each agent's least score in a fitted roster. */
#ifndef TRIVET_OPS_FITTING_FIT_MIN_SCORES_H
#define TRIVET_OPS_FITTING_FIT_MIN_SCORES_H

#include "ops/fitting/fit/validation.h"

/* Moves each finite least score to another rule's scale, where it turns away the same share of the
 * trials. `before` and `after` are the same tasks under the two rules. */
trivet_status trivet_min_scores_convert(float *min_scores, size_t count, trivet_trials before,
                                        trivet_trials after, trivet_error *error);

/* The lowest of the least scores is taken for a guess that holds for the whole roster, and `fitted`
 * replaces it. A higher one singles its agent out, and is kept if it is also over `fitted`. */
void trivet_min_scores_raise(float *min_scores, size_t count, float fitted);

/* For the head that is candidate `chosen`. The line passes through the least scores that were
 * fitted for it and for the roster's own blend or, failing those, through the lowest of
 * `min_scores`. */
trivet_status trivet_head_scale_find(const trivet_validation *validation, size_t chosen,
                                     const float *min_scores, trivet_head_scale *out_scale,
                                     trivet_error *error);

#endif
