/* A probe's replica on a GPU. It creates its own driver streams and memory. */
#ifndef TRIVET_BACKENDS_GPU_PROBE_PROBE_H
#define TRIVET_BACKENDS_GPU_PROBE_PROBE_H

#include "backends/gpu/model/model.h"
#include "backends/gpu/state.h"
#include "runtime/jobs/probe_data.h"

enum { TRIVET_PROBE_COMPUTE, TRIVET_PROBE_COPY, TRIVET_PROBE_STREAMS };

typedef struct trivet_gpu_prober {
    trivet_gpu *gpu;
    trivet_probe_options options;
    void *streams[TRIVET_PROBE_STREAMS];
    trivet_gpu_module *module;
    trivet_gpu_kernel *mark;
    trivet_gpu_model model;                   /* only its dense kernels */
    trivet_block *source, *target, *matrices; /* on the device */
    trivet_block *locked;
    char *pageable;
    float *host_matrices;

    _Atomic(uint64_t) deadline_ns; /* while the driver or the device is at work; otherwise 0 */
    atomic_bool is_cancelled;
} trivet_gpu_prober;

/* Checks or times the job's task. It may block in the driver, past the deadline that it sets.
 * `error` is not NULL. */
trivet_status trivet_gpu_probe_run(trivet_gpu_prober *prober, const trivet_probe_job *job,
                                   trivet_error *error);

#endif
