/* Running a job on one device, and handling its failure. dispatch.c and sharing/ only decide which
 * device to try next. */
#ifndef TRIVET_RUNTIME_DISPATCH_FAILOVER_H
#define TRIVET_RUNTIME_DISPATCH_FAILOVER_H

#include "runtime/devices/state.h"
#include "runtime/os/cancel.h"

/* How far a reason is from a call's first choice. */
static inline int trivet_reason_distance(trivet_reason reason) {
    static const int distances[] = {
        [TRIVET_REASON_PREFERRED] = 0, [TRIVET_REASON_FASTER] = 1,  [TRIVET_REASON_MEASURING] = 2,
        [TRIVET_REASON_WARMING] = 3,   [TRIVET_REASON_INEXACT] = 4, [TRIVET_REASON_SET_ASIDE] = 5,
        [TRIVET_REASON_NO_MEMORY] = 6, [TRIVET_REASON_FAILED] = 7,  [TRIVET_REASON_TIMEOUT] = 8,
    };
    return distances[reason];
}

static inline trivet_reason trivet_further(trivet_reason a, trivet_reason b) {
    return trivet_reason_distance(a) >= trivet_reason_distance(b) ? a : b;
}

/* Whether this reason fails a call when fallback is off. */
static inline bool trivet_reason_is_failure(trivet_reason reason) {
    return trivet_reason_distance(reason) >= trivet_reason_distance(TRIVET_REASON_SET_ASIDE);
}

/* Whether a call that has met this obstacle must fail, in place of moving on. It may run
 * the caller's check for cancelling. */
static inline bool trivet_must_stop(const trivet_runtime *runtime, trivet_reason obstacle) {
    return trivet_reason_is_failure(obstacle) && (!runtime->fallback || trivet_is_cancelled());
}

/* The last failure of a call. If the call has several threads, the process lock guards it. */
typedef struct trivet_failure {
    trivet_status status; /* TRIVET_OK if there was none */
    trivet_error *cause;
} trivet_failure;

/* Runs a job on a device that has its replica, and returns TRIVET_REASON_PREFERRED. If the device
 * fails, this backs it off, notes and logs the failure, and returns the reason to move on. If it is
 * no longer ready, this only returns TRIVET_REASON_SET_ASIDE. The caller must not hold the lock. */
trivet_reason trivet_attempt(const trivet_resident *resident, trivet_device *device,
                             trivet_job *job, trivet_failure *failure);

/* Records a device's failure, and returns the reason to move on. */
trivet_reason trivet_failure_note(trivet_failure *failure, const trivet_device *device,
                                  trivet_status status, const char *message);

/* These two are called without the lock. */
void trivet_failure_log(const trivet_device *device, const char *message);

/* Fails with the last failure or, if there was none, with the state of each device. */
trivet_status trivet_failure_explain(const trivet_failure *failure, trivet_runtime *runtime,
                                     trivet_error *error);

#endif
