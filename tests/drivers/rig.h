/* A GPU opened without a runtime, and a small operation that adds a resident row to each input row.
 * It goes through scratch in two launches, so it uses the whole GPU layer. */
#ifndef TRIVET_TESTS_DRIVERS_RIG_H
#define TRIVET_TESTS_DRIVERS_RIG_H

#include "backends/gpu/gpu.h"
#include "tests/drivers/target.h"

enum { RIG_WIDTH = 24, RIG_THREADS = 32 };
#define RIG_TIMEOUT_NS 50000000000U

typedef struct rig {
    trivet_services *services;
    uint64_t timeout_ns;
    trivet_gpu *gpu;
    trivet_gpu_module *module;
    trivet_gpu_kernel *add, *move;
    trivet_block *resident;
    trivet_error error;
} rig;

/* Creates only the services. The kernel cache is in memory, and survives reopening. */
rig rig_create(void);
void rig_destroy(rig *self);

/* Opens the target and readies the operation. Close it even after a failure. */
trivet_status rig_open(rig *self);
/* Asserts that the pool has all its memory back. */
void rig_close(rig *self);

/* rig_start creates and opens a rig, or fails the test. rig_stop asserts that nothing leaked. */
rig rig_start(void);
void rig_stop(rig *self);

typedef struct rig_job {
    trivet_job job;
    trivet_matrix inputs;
    float *outputs;
    size_t piece_rows; /* at most */
    bool sequential;
} rig_job;

/* Creates a job whose inputs are all distinct. */
rig_job rig_job_create(size_t rows, size_t piece_rows);
void rig_job_destroy(rig_job *job);
bool rig_job_is_right(const rig_job *job);

extern const trivet_gpu_steps rig_steps;

/* Starts and waits, and abandons after a failure, as dispatch does. */
trivet_status rig_run(rig *self, const trivet_gpu_steps *steps, const rig_job *job,
                      trivet_error *error);

#endif
