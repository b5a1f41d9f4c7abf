/* A probe, as backends see it. A job is one task, and is never split. */
#ifndef TRIVET_RUNTIME_JOBS_PROBE_JOB_H
#define TRIVET_RUNTIME_JOBS_PROBE_JOB_H

#include <trivet/probe.h>

#include "runtime/jobs/job.h"
#include "runtime/memory/pool.h"

/* The host copy is the probe's trivet_probe_options. */
typedef struct trivet_probe_job {
    trivet_job job;
    trivet_probe_task task; /* within the options; `bytes` is 0 if it copies nothing */
    size_t repeats;         /* to time; may be 0 */
    double *seconds;
    bool *is_right; /* if not NULL, the task is checked instead */
    uint8_t seed;   /* of the check's data; differs from the previous check's */
    /* The CPU keeps no replicas. It puts its memory here, for the probe to release. */
    trivet_block **host_memory;
} trivet_probe_job;

#endif
