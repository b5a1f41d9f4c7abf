/* Makes the roster that a fit has decided on. */
#ifndef TRIVET_OPS_FITTING_FIT_FITTED_H
#define TRIVET_OPS_FITTING_FIT_FITTED_H

#include "ops/fitting/fit/validation.h"

/* Copies the subject's roster, adds the new tasks to its skills, and gives it the chosen rule and
 * these least scores, by agent. The caller destroys the result, even after a failure. */
trivet_status trivet_fitted_make(const trivet_validation *validation, size_t chosen,
                                 const float *min_scores, trivet_roster **out_roster,
                                 trivet_error *error);

#endif
