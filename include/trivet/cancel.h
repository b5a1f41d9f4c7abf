/* Ending a long call early. */
#ifndef TRIVET_CANCEL_H
#define TRIVET_CANCEL_H

#include <trivet/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed, it never cancels. It never gains fields. */
typedef struct trivet_cancel_check {
    /* Returns true to cancel. It runs on the thread that made the call, about every 10 ms, and
     * must not change an object that the call is using. To cancel from another thread or from a
     * signal handler, have it read a flag.
     *
     * It may call the library otherwise, and those calls start with no check. If it forks, the
     * child must not return from it. */
    bool (*is_cancelled)(void *user_data);
    void *user_data;
} trivet_cancel_check;

/* Sets the check for the calls that this thread makes, and returns the one that it had. Once the
 * check has returned true, a long call fails with TRIVET_ERROR_CANCELLED and changes nothing, and
 * so does each later one until a check is set again. A short call may finish without asking. */
TRIVET_API trivet_cancel_check trivet_set_cancel_check(trivet_cancel_check check);

#ifdef __cplusplus
}
#endif

#endif
