/* Every operation, through the public API, on seeded data. */
#ifndef TRIVET_TESTS_DRIVERS_WORKLOAD_H
#define TRIVET_TESTS_DRIVERS_WORKLOAD_H

#include <trivet/trivet.h>

typedef enum workload_task {
    WORKLOAD_NARROW_MODEL,
    WORKLOAD_WIDE_MODEL, /* with every kind of step and activation; fused at small dimensions */
    WORKLOAD_SEARCH,
    WORKLOAD_ROUTE,
    WORKLOAD_COSINE_PAIRS,
    WORKLOAD_COSINE_ALL_PAIRS,
    WORKLOAD_GRIDS,
    WORKLOAD_ENCODE, /* its shape and precision vary with the dimension */
    WORKLOAD_TASKS
} workload_task;

typedef struct workload_shape {
    size_t dimension; /* of vectors, and of the models' inputs */
    size_t rows;      /* of the table, and skills of the roster; even, and at least `queries` */
    size_t queries;
    size_t k;
    bool skips_encoder; /* for a device too slow for its known-answer test */
} workload_shape;

typedef struct workload_result {
    trivet_status status;
    trivet_error error;
    uint64_t digest; /* of all the outputs' bits */
    bool is_on_cpu;
} workload_result;

/* Makes the task's object, makes one call, and destroys the object. */
workload_result workload_run(trivet_runtime *runtime, workload_task task,
                             const workload_shape *shape);

/* The CPU's digest for each task. */
void workload_expect(const workload_shape *shape, uint64_t out_digests[WORKLOAD_TASKS]);

/* Fails the test unless every task runs on this backend and gives the CPU's bits. */
void workload_assert_right(const char *backend, const workload_shape *shape);

/* Compiles the probe's kernels, which no task uses. */
void workload_build_probe(const char *backend);

#endif
