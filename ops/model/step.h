/* One of the caller's steps, checked and described for backends. */
#ifndef TRIVET_OPS_MODEL_STEP_H
#define TRIVET_OPS_MODEL_STEP_H

#include "runtime/jobs/program.h"

/* Checks all of `given` but the values in its matrices, and fills all of steps[index] but its slots
 * and offsets. The earlier steps are filled already. `inputs` is the width that it is given. */
trivet_status trivet_step_describe(const trivet_step *given, size_t inputs,
                                   trivet_program_step *steps, size_t index, trivet_error *error);

/* Whether the kind has these arrays. */
bool trivet_step_has_scale(trivet_step_kind kind);
bool trivet_step_has_bias(trivet_step_kind kind);

/* Writes a dense step's weights as outputs x inputs. */
void trivet_step_unpack(const trivet_program_step *step, const float *numbers, float *out_weights);

#endif
