/* Models, for the rest of ops/. */
#ifndef TRIVET_OPS_MODEL_MODEL_H
#define TRIVET_OPS_MODEL_MODEL_H

#include "runtime/dispatch/dispatch.h"
#include "runtime/jobs/program.h"

#include <trivet/snapshot.h>

struct trivet_model {
    trivet_runtime *runtime;
    trivet_program *program;
    trivet_resident *resident;   /* its lock guards the program's weights */
    trivet_snapshot *kept_parts; /* see trivet_parts_keep_unread; it never changes */
};

/* NULL is ignored. Lock a model before a roster. These nest, since a cancel check runs under the
 * lock, and may use the model itself. */
void trivet_model_begin_read(trivet_model *model);
void trivet_model_end_read(trivet_model *model);

static inline trivet_predict_job
trivet_predict_job_of(const trivet_program *program, const trivet_matrix *inputs, float *outputs) {
    return (trivet_predict_job){.job = {.operation = TRIVET_OPERATION_PREDICT,
                                        .host_copy = program,
                                        .count = inputs->rows,
                                        .work = program->row_work * (double)inputs->rows},
                                .inputs = *inputs,
                                .outputs = outputs};
}

/* trivet_model_predict without its checks. The caller holds the read lock, in the defined float
 * mode. `trace` may be NULL, and accumulates over jobs as in trivet_dispatch. */
trivet_status trivet_model_run(trivet_model *model, const trivet_matrix *inputs, float *outputs,
                               trivet_trace *trace, trivet_error *error);

#endif
