/* A small call of every kind on the real backends, and the CPU's answer to each. */
#ifndef TRIVET_TESTS_DISPATCH_WORKLOAD_H
#define TRIVET_TESTS_DISPATCH_WORKLOAD_H

#include <trivet/trivet.h>

typedef enum workload_kind {
    WORKLOAD_SEARCH,
    WORKLOAD_SCORE,
    WORKLOAD_ASSIGN, /* with a model term */
    WORKLOAD_PREDICT,
    WORKLOAD_COSINE,
    WORKLOAD_GRID,
    WORKLOAD_ENCODE,
    WORKLOAD_KINDS
} workload_kind;

/* Each has other inputs, and another batch size. */
enum { WORKLOAD_VARIANTS = 6 };

typedef struct workload {
    trivet_runtime *runtime;
    trivet_table *table;
    trivet_roster *roster;
    trivet_model *model;
    trivet_encoder *encoder;
} workload;

/* From -1 to 1, and the same ones each time. */
void workload_draw(float *out_values, size_t count);

/* Once, before the rest: makes the data and the CPU's answers. */
void workload_init(void);

/* Makes what the zeroed or partly made workload still lacks, so it can be called again after a
 * failure. */
trivet_status workload_build(workload *self, const trivet_runtime_options *options,
                             trivet_error *error);
void workload_destroy(workload *self);

/* Fails the test if the call succeeds with other bits than the CPU's. */
trivet_status workload_call(const workload *self, workload_kind kind, size_t variant,
                            trivet_report *out_report, trivet_error *error);

/* These fail the test on any failure. */
workload workload_create(const trivet_runtime_options *options);
trivet_report workload_run(const workload *self, workload_kind kind, size_t variant);

trivet_runtime_options workload_options(const char *backend);

/* The first entry of that backend. */
trivet_device_info workload_device(const workload *self, const char *backend);

/* Puts the stand-in in CUDA's place, unless TRIVET_TEST_REAL_GPU is set. Returns 0 if the backend
 * then has a device; else says why not, and returns the exit status of a skipped test. It leaves
 * this process free to fork. */
int workload_require(const char *backend);

#endif
