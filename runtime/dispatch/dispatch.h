/* Runs operations' jobs on devices, and keeps the devices' copies of their data up to date. */
#ifndef TRIVET_RUNTIME_DISPATCH_DISPATCH_H
#define TRIVET_RUNTIME_DISPATCH_DISPATCH_H

#include "runtime/backend.h"

/* The runtime's record of a host copy: its lock, its version and its replicas. */
typedef struct trivet_resident trivet_resident;

const trivet_services *trivet_runtime_services(trivet_runtime *runtime);

/* Whether a call may run on another device than the first that was named. */
bool trivet_runtime_may_move_calls(const trivet_runtime *runtime);

/* Other threads may read `host_copy` from now on, until trivet_resident_destroy releases it. */
trivet_status trivet_resident_create(trivet_runtime *runtime, trivet_operation operation,
                                     const void *host_copy, trivet_resident **out_resident,
                                     trivet_error *error);

typedef void trivet_release(void *owner);

/* A stuck driver or a long compilation may still be reading the host copy, so `release(owner)`
 * frees it: usually at once, else later on another thread, while the runtime's services still
 * exist. `resident` may be NULL, and so may `release`. */
void trivet_resident_destroy(trivet_resident *resident, trivet_release *release, void *owner);

bool trivet_resident_belongs_to(const trivet_resident *resident, const trivet_runtime *runtime);

/* The runtime's own resident for an operation that has no host copy. It needs no lock. */
trivet_resident *trivet_runtime_resident(trivet_runtime *runtime, trivet_operation operation);

/* Readers see one whole state. Neither readers nor writers starve. The lock is not recursive. */
void trivet_resident_begin_read(trivet_resident *resident);
void trivet_resident_end_read(trivet_resident *resident);

/* Excludes all other callers, to change state that backends do not copy, such as holds. The host
 * copy must not change. So this does not wait for uploads, and the caller may dispatch. */
void trivet_resident_begin_exclusive(trivet_resident *resident);
void trivet_resident_end_exclusive(trivet_resident *resident);

/* The same, to change the host copy: waits for uploads too, and the caller must not dispatch. */
void trivet_resident_begin_write(trivet_resident *resident);
/* `changed` makes every replica stale. */
void trivet_resident_end_write(trivet_resident *resident, bool changed);

/* Where the jobs of one call ran. It starts as zeros, and only dispatch reads its fields. */
typedef struct trivet_trace {
    /* The device of the job that fell back furthest or, where devices share the work, all that ran
     * a job: a bit for each, and the first in order of preference. */
    uint64_t devices;
    struct trivet_device *first;
    trivet_reason reason;
} trivet_trace;

/* Chooses a device and runs the job there, and on later devices if that fails. The job may be cut
 * into ranges on the way, and is unchanged afterwards. The caller is in the defined float mode, and
 * holds the resident's lock unless the host copy never changes. `trace` may be NULL. */
trivet_status trivet_dispatch(trivet_resident *resident, trivet_job *job, trivet_trace *trace,
                              trivet_error *error);

/* Adds the jobs of an earlier step of the call, which the statistics counted as a call of its own.
 */
void trivet_trace_add(trivet_trace *trace, const trivet_trace *earlier);

/* Fills the caller's report, whose size has been checked. NULL is ignored. */
void trivet_trace_report(const trivet_trace *trace, trivet_report *out_report);

/* Adds a call of uncounted jobs to the statistics. `start_ticks` is from trivet_ticks. */
void trivet_trace_count(const trivet_trace *trace, const trivet_resident *resident,
                        trivet_call_kind kind, size_t rows, uint64_t start_ticks,
                        trivet_status status);

#endif
