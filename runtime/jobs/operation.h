/* The operations, and all that the runtime knows of each. */
#ifndef TRIVET_RUNTIME_JOBS_OPERATION_H
#define TRIVET_RUNTIME_JOBS_OPERATION_H

#include <trivet/runtime.h>

/* A line here gives an operation its slot in every vtable, its statistics and its turn in
 * admission. Its descriptor is trivet_NAME_operation, in ops/operations/NAME.c. */
#define TRIVET_OPERATIONS(X) \
    X(SEARCH, search)        \
    X(PREDICT, predict)      \
    X(COSINE, cosine)        \
    X(GRID, grid)            \
    X(PROBE, probe)

#define TRIVET_OPERATION_SLOT(slot, name) TRIVET_OPERATION_##slot,
typedef enum trivet_operation {
    TRIVET_OPERATIONS(TRIVET_OPERATION_SLOT) TRIVET_OPERATION_COUNT
} trivet_operation;

/* What a device and the CPU must agree on. It starts as zeros. */
typedef struct trivet_answers {
    trivet_id ids[2080];
    float values[2080];
    uint8_t bytes[4096];
} trivet_answers;

typedef struct trivet_operation_descriptor {
    const char *name; /* in statistics and messages */
    size_t job_bytes; /* of its job, which begins with a trivet_job */
    /* Whether its objects make their own residents. If not, each runtime has one for it. */
    bool has_host_copy;
    /* Its jobs give callers no answers, so it has no statistics and no `ask`. */
    bool is_internal;
    /* The known-answer test: runs fixed inputs through each of its kernels, by public calls. They
     * may depend on the compute units of the device under test, as its choice of kernels does. */
    trivet_status (*ask)(trivet_runtime *runtime, size_t compute_units, trivet_answers *out_answers,
                         trivet_error *error);
} trivet_operation_descriptor;

#define TRIVET_DECLARE_OPERATION(slot, name) \
    extern const trivet_operation_descriptor trivet_##name##_operation;
TRIVET_OPERATIONS(TRIVET_DECLARE_OPERATION)

/* Defined in ops/operations.c. */
extern const trivet_operation_descriptor *const trivet_operations[TRIVET_OPERATION_COUNT];

#endif
