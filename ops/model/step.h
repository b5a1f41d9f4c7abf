/* One of the caller's steps, checked and described for backends. */
#ifndef TRIVET_OPS_MODEL_STEP_H
#define TRIVET_OPS_MODEL_STEP_H

#include "runtime/jobs/program.h"

/* Validates `given`, except the values in its matrices, and fills steps[index], except its slots
 * and offsets. The earlier steps must be filled already. `inputs` is the step's input width. */
trivet_status trivet_step_describe(const trivet_step *given, size_t inputs,
                                   trivet_program_step *steps, size_t index, trivet_error *error);

/* Whether the kind has these arrays. */
bool trivet_step_has_scale(trivet_step_kind kind);
bool trivet_step_has_bias(trivet_step_kind kind);

/* Whether the kind reads the input of step `source`. */
bool trivet_step_has_source(trivet_step_kind kind);

/* Returns NaN if the activation takes no alpha. */
float trivet_activation_default_alpha(trivet_activation activation);

/* Writes a dense step's weights as outputs x inputs. */
void trivet_step_unpack(const trivet_program_step *step, const float *numbers, float *out_weights);

#endif
