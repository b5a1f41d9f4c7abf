/* Runs operations' jobs on devices, and keeps the devices' copies of their data up to date. */
#ifndef TRIVET_RUNTIME_DISPATCH_DISPATCH_H
#define TRIVET_RUNTIME_DISPATCH_DISPATCH_H

#include "runtime/backend.h"
#include "runtime/base/shared.h"

/* The runtime's record of a host copy: its lock, its version and its replicas. */
typedef struct trivet_resident trivet_resident;

const trivet_services *trivet_runtime_services(trivet_runtime *runtime);

/* Whether a call may run on another device than the first that was named. */
bool trivet_runtime_may_move_calls(const trivet_runtime *runtime);

/* Other threads may read `host_copy` from now on, until trivet_resident_destroy releases it. */
trivet_status trivet_resident_create(trivet_runtime *runtime, trivet_operation operation,
                                     const void *host_copy, trivet_resident **out_resident,
                                     trivet_error *error);

/* The same for a host copy that is a series of versions, each of which begins with a trivet_shared.
 * A job names the version that it reads. Kernels are compiled for `shape`, which never changes. It
 * takes the reference to `first`, after a failure too. */
trivet_status trivet_resident_create_versioned(trivet_runtime *runtime, trivet_operation operation,
                                               const void *shape, void *first,
                                               trivet_resident **out_resident, trivet_error *error);

typedef void trivet_free_owner(void *owner);

/* A stuck driver or a long compilation may still be reading the host copy, so `release(owner)`
 * frees it: usually at once, else later on another thread, while the runtime's services still
 * exist. `resident` may be NULL, and so may `release`. */
void trivet_resident_destroy(trivet_resident *resident, trivet_free_owner *release, void *owner);

bool trivet_resident_belongs_to(const trivet_resident *resident, const trivet_runtime *runtime);

/* The runtime's own resident for an operation that has no host copy. It needs no lock. */
trivet_resident *trivet_runtime_resident(trivet_runtime *runtime, trivet_operation operation);

/* Readers see one whole state. Neither readers nor writers starve. The lock is not recursive. */
void trivet_resident_begin_read(trivet_resident *resident);
void trivet_resident_end_read(trivet_resident *resident);

/* Excludes all other callers. It does not wait for uploads, so it is for a versioned host copy, or
 * for state that backends do not copy. */
void trivet_resident_begin_exclusive(trivet_resident *resident);
void trivet_resident_end_exclusive(trivet_resident *resident);

/* The same, to change a host copy that has no versions. It waits for uploads too, the caller must
 * not dispatch, and the end makes every replica stale. */
void trivet_resident_begin_write(trivet_resident *resident);
void trivet_resident_end_write(trivet_resident *resident);

/* Whether no other thread has ever read or written it. */
bool trivet_resident_has_one_caller(trivet_resident *resident);

/* The writers of a versioned host copy take turns, which readers do not wait for. So do those that
 * write a long draft. Take that first, then the turn, then the lock. A fork waits for neither. */
trivet_status trivet_resident_await_long_write(trivet_resident *resident, trivet_error *error);
void trivet_resident_end_long_write(trivet_resident *resident);
/* The calls that return a status fail only if they are cancelled as they wait. */
trivet_status trivet_resident_await_turn(trivet_resident *resident, trivet_error *error);
void trivet_resident_begin_turn(trivet_resident *resident);
void trivet_resident_end_turn(trivet_resident *resident);

/* Takes the read lock for a moment, and returns the latest version for the caller to release. */
const void *trivet_resident_pin_version(trivet_resident *resident);

/* With the lock or the turn. */
void *trivet_resident_latest_version(const trivet_resident *resident);

/* With the turn and the exclusive lock: takes the caller's reference. The caller has one to the
 * earlier version too, so that this frees nothing. */
void trivet_resident_publish(trivet_resident *resident, void *version);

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
 * has pinned the job's version, or holds the resident's lock if its host copy can change. `trace`
 * may be NULL. */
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
