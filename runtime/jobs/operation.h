/* The operations, and all that the runtime knows of each. */
#ifndef TRIVET_RUNTIME_JOBS_OPERATION_H
#define TRIVET_RUNTIME_JOBS_OPERATION_H

#include <trivet/runtime.h>

/* A line here gives an operation a slot in every vtable, statistics, and a known-answer test at
 * admission. Its descriptor is trivet_NAME_operation, in its folder of ops/. */
#define TRIVET_OPERATIONS(X) \
    X(SEARCH, search)        \
    X(PREDICT, predict)      \
    X(COSINE, cosine)        \
    X(GRID, grid)            \
    X(ENCODE, encode)        \
    X(PROBE, probe)

#define TRIVET_OPERATION_SLOT(slot, name) TRIVET_OPERATION_##slot,
typedef enum trivet_operation {
    TRIVET_OPERATIONS(TRIVET_OPERATION_SLOT) TRIVET_OPERATION_COUNT
} trivet_operation;

/* What a device and the CPU must agree on. It starts as zeros. */
typedef struct trivet_answers {
    trivet_id ids[2688];
    float values[2688];
    uint8_t bytes[4096];
} trivet_answers;

struct trivet_job;

/* Runs the jobs of a known-answer test, on the device under test or on the CPU. */
typedef struct trivet_tester {
    const struct trivet_services *services;
    size_t compute_units; /* of the device under test, whose choice of kernels depends on them */
    /* Compiles and uploads as needed. The jobs between two calls of drop_replica must have the same
     * host copy, which may be written between jobs. */
    trivet_status (*run)(struct trivet_tester *tester, struct trivet_job *job, trivet_error *error);
    /* Call this before freeing a host copy. */
    void (*drop_replica)(struct trivet_tester *tester);
} trivet_tester;

typedef struct trivet_operation_descriptor {
    const char *name; /* in statistics and messages */
    size_t job_bytes; /* of its job, which begins with a trivet_job */
    /* Whether its objects make their own residents. If not, each runtime has one for it. */
    bool has_host_copy;
    /* Its jobs produce no results to compare, so it has no statistics and no `ask`. */
    bool is_internal;
    /* A device that lacks the defined arithmetic may screen its jobs, for the CPU to finish. */
    bool can_screen;
    /* The known-answer test: has the tester run fixed jobs that reach each of its kernels. */
    trivet_status (*ask)(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error);
    /* In place of `ask`, where kernels are compiled for each host copy and take long: the test runs
     * on that host copy after each upload, so a device that never serves it never pays. */
    trivet_status (*ask_about)(trivet_tester *tester, const void *host_copy,
                               trivet_answers *out_answers, trivet_error *error);
    /* Optional, if some rows must stay together. Returns the first row from `row` on before which
     * the job may be cut, or the job's end. */
    size_t (*next_cut)(const struct trivet_job *job, size_t row);
} trivet_operation_descriptor;

#define TRIVET_DECLARE_OPERATION(slot, name) \
    extern const trivet_operation_descriptor trivet_##name##_operation;
TRIVET_OPERATIONS(TRIVET_DECLARE_OPERATION)

/* Defined in ops/operations.c. */
extern const trivet_operation_descriptor *const trivet_operations[TRIVET_OPERATION_COUNT];

#endif
