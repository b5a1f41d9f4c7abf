/* How near each of an agent's skills is to its other skills. */
#ifndef TRIVET_OPS_FITTING_EVALUATION_OWN_SIMILARITY_H
#define TRIVET_OPS_FITTING_EVALUATION_OWN_SIMILARITY_H

#include <trivet/matrix.h>
#include <trivet/runtime.h>

/* For each of two or more skills, in contiguous float32: its similarity, as a task, to an agent
 * that has only the others and blends them. That is a roster's own answer but for rounding, and at
 * a blend of 0 has its bits. */
trivet_status trivet_own_similarities(trivet_runtime *runtime, const trivet_matrix *skills,
                                      float blend, float *out_similarities, trivet_error *error);

#endif
