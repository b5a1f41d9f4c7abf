/* Makes fork() safe. Each object that has locks or threads registers a guard. */
#ifndef TRIVET_RUNTIME_OS_FORK_H
#define TRIVET_RUNTIME_OS_FORK_H

#include <trivet/status.h>

#include <sys/queue.h>

/* Sets up the process lock and installs the fork handlers, the first time that it is called. */
trivet_status trivet_fork_init(trivet_error *error);

/* Guards run under the process lock, oldest first. `before` takes the object's locks, and the other
 * two release them. */
typedef struct trivet_fork_guard {
    TAILQ_ENTRY(trivet_fork_guard) link;
    void (*before)(void *context);
    void (*in_parent)(void *context);
    void (*in_child)(void *context);
    void *context;
} trivet_fork_guard;

/* Both need the process lock. */
void trivet_fork_add_guard(trivet_fork_guard *guard);
void trivet_fork_remove_guard(trivet_fork_guard *guard);

/* Without the process lock: a fork waits for the code between these, so that a child sees no
 * half-made change. They do not nest. */
void trivet_fork_hold_off(void);
void trivet_fork_allow(void);

/* With the process lock: call before loading a driver. Fails, with the reason, in the child of a
 * process that had loaded one. */
trivet_status trivet_fork_claim_drivers(trivet_error *error);

/* With the process lock: why this process may not use drivers, or NULL if it may. */
const char *trivet_fork_driver_refusal(void);

#endif
