/* Whether the caller wants the current call to end. See <trivet/cancel.h>. */
#ifndef TRIVET_RUNTIME_OS_CANCEL_H
#define TRIVET_RUNTIME_OS_CANCEL_H

#include <trivet/cancel.h>

#include <stdatomic.h>

enum { TRIVET_CANCEL_INTERVAL_NS = 10000000 }; /* between two runs of a check */

/* Cheap enough to call every few microseconds. It may run the caller's check, which may call the
 * library, so hold no lock unless checks are deferred, and leave nothing in AMX's registers. On a
 * worker it runs no check, and says what the run's caller has found. */
bool trivet_is_cancelled(void);

/* The same, as TRIVET_ERROR_CANCELLED or TRIVET_OK. */
trivet_status trivet_check_cancelled(trivet_error *error);

/* The same, for a loop of short steps: it asks only when `step` is a multiple of `steps`. */
static inline trivet_status trivet_check_cancelled_at(size_t step, size_t steps,
                                                      trivet_error *error) {
    return step % steps ? TRIVET_OK : trivet_check_cancelled(error);
}

/* For just before a long call commits: runs the check even if it is not due. */
trivet_status trivet_check_cancelled_now(trivet_error *error);

/* Whether this thread has a check, or works for one that has, so that a wait must be cut into short
 * ones. */
bool trivet_may_be_cancelled(void);

/* Between these, the caller's check is not run. They nest. */
void trivet_cancel_defer(void);
void trivet_cancel_resume(void);

/* For a thread that hands work to others. Returns a flag that is set once its call is cancelled, or
 * NULL if that cannot happen. The flag may be `room`, which must last until trivet_cancel_unshare.
 */
const atomic_bool *trivet_cancel_share(atomic_bool *room);
void trivet_cancel_unshare(const atomic_bool *room);

/* For those others: this thread is cancelled once the flag is set. NULL ends that. */
void trivet_cancel_follow(const atomic_bool *flag);

/* For tests: this thread's check runs each time that it is asked for, and not by the clock. */
void trivet_cancel_ignore_clock(void);

#endif
