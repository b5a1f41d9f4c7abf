/* Whether the caller wants the current call to end. See <trivet/cancel.h>. */
#ifndef TRIVET_RUNTIME_OS_CANCEL_H
#define TRIVET_RUNTIME_OS_CANCEL_H

#include <trivet/cancel.h>

/* Cheap enough to call every few microseconds. It may run the caller's check, so hold no lock,
 * unless checks are deferred. */
bool trivet_is_cancelled(void);

/* The same, as TRIVET_ERROR_CANCELLED or TRIVET_OK. */
trivet_status trivet_check_cancelled(trivet_error *error);

/* For just before a long call commits: runs the check even if it is not due. */
trivet_status trivet_check_cancelled_now(trivet_error *error);

/* Whether this thread has a check, so that a wait must be cut into short ones. */
bool trivet_may_be_cancelled(void);

/* Between these, the caller's check is not run. They nest. */
void trivet_cancel_defer(void);
void trivet_cancel_resume(void);

#endif
