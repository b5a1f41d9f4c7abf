/* The questions of the known-answer test. They need host copies, so ops/admission.c asks them. */
#ifndef TRIVET_RUNTIME_KNOWN_ANSWERS_H
#define TRIVET_RUNTIME_KNOWN_ANSWERS_H

#include "runtime/job.h"

#include <trivet/runtime.h>

typedef struct trivet_answers {
    trivet_id ids[2080];
    float values[2080];
} trivet_answers;

/* Runs fixed inputs through one operation, and leaves what it does not write as it was. They depend
 * on the compute units of the device under test, as its choice of kernels does. */
trivet_status trivet_known_answers(trivet_runtime *runtime, trivet_operation operation,
                                   size_t compute_units, trivet_answers *out_answers,
                                   trivet_error *error);

#endif
