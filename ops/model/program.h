/* Builds a model's host copy from the caller's steps. */
#ifndef TRIVET_OPS_MODEL_PROGRAM_H
#define TRIVET_OPS_MODEL_PROGRAM_H

#include "runtime/jobs/program.h"
#include "runtime/memory/pool.h"

/* Checks and copies the steps. The caller is in the defined float mode. */
trivet_status trivet_program_create(trivet_pool *pool, size_t input_width, const trivet_step *steps,
                                    size_t step_count, bool allow_blas,
                                    trivet_program **out_program, trivet_error *error);

/* NULL is ignored. */
void trivet_program_destroy(trivet_program *program);

#endif
