/* The rules that a fit tries, and how it chooses one. */
#ifndef TRIVET_OPS_FITTING_FIT_CHOICE_H
#define TRIVET_OPS_FITTING_FIT_CHOICE_H

#include "ops/fitting/fit/validation.h"

enum { TRIVET_MOST_CANDIDATES = 11 };

/* Lists the roster's own blend and, as asked, the other blends and the heads. Returns how many. */
size_t trivet_candidates_list(const trivet_subject *subject, bool with_blends, bool with_heads,
                              trivet_fit_candidate out_candidates[TRIVET_MOST_CANDIDATES]);

/* Fills in the candidates' least scores and accuracies, and gives the index of the one to use. */
trivet_status trivet_candidates_choose(trivet_fit_candidate *candidates,
                                       const trivet_validation *validation, size_t *out_chosen,
                                       trivet_error *error);

#endif
