/* Routes each skill as a task, as if its agent did not have it. */
#ifndef TRIVET_OPS_FITTING_EVALUATION_LEFT_OUT_H
#define TRIVET_OPS_FITTING_EVALUATION_LEFT_OUT_H

#include "ops/fitting/trials.h"

/* Gives a trial for each skill that can be tested, and counts the others. It removes the agents'
 * least scores from the subject's roster. */
trivet_status trivet_leave_skills_out(trivet_subject *subject, const trivet_policy *policy,
                                      size_t k, trivet_trials *out_trials, size_t *out_untested,
                                      trivet_error *error);

#endif
