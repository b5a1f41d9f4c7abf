/* Decides each agent's least score in a fitted roster. */
#ifndef TRIVET_OPS_FITTING_MIN_SCORES_H
#define TRIVET_OPS_FITTING_MIN_SCORES_H

#include "ops/fitting/trials.h"

/* Moves each finite least score to another rule's scale, where it turns away the same share of the
 * trials. `before` and `after` are the same tasks under the two rules. */
trivet_status trivet_min_scores_convert(float *min_scores, size_t count, trivet_trials before,
                                        trivet_trials after, trivet_error *error);

/* The lowest of the least scores is taken for a guess that holds for the whole roster, and `fitted`
 * replaces it. A higher one singles its agent out, and is kept if it is also over `fitted`. */
void trivet_min_scores_raise(float *min_scores, size_t count, float fitted);

#endif
