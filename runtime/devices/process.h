/* What all the runtimes of a process share: one lock, and their fate at fork and exit. */
#ifndef TRIVET_RUNTIME_DEVICES_PROCESS_H
#define TRIVET_RUNTIME_DEVICES_PROCESS_H

#include "runtime/devices/fleet.h"

/* Before anything else here. */
trivet_status trivet_process_init(trivet_error *error);

/* Without the lock: has fork and exit take care of the fleet. */
void trivet_process_add(trivet_fleet *fleet);

/* Something with a lock of its own, under which it takes no other. Fork calls `before` once every
 * change has ended. */
typedef struct trivet_fork_guard {
    LIST_ENTRY(trivet_fork_guard) link;
    void (*before)(void *context);
    void (*in_parent)(void *context);
    void (*in_child)(void *context);
    void *context;
} trivet_fork_guard;

/* Without the lock. */
void trivet_process_add_guard(trivet_fork_guard *guard);
void trivet_process_remove_guard(trivet_fork_guard *guard);

void trivet_process_lock(void);
void trivet_process_unlock(void);

/* Without the lock: fork waits for whatever lies between these, so that a child sees no half-made
 * change. They do not nest. */
void trivet_process_begin_change(void);
void trivet_process_end_change(void);

/* The rest need the lock. */

/* Wakes every thread that is in trivet_process_wait. */
void trivet_process_notify(void);

/* Lets go of the lock until notified, or for at most `ns`. */
void trivet_process_wait(uint64_t ns);

void trivet_process_remove(trivet_fleet *fleet);

/* Call before a driver is loaded. Fails in the child of a process that had loaded one. */
trivet_status trivet_process_claim_drivers(trivet_error *error);

/* Call after one was loaded, which may have added exit handlers of its own. */
void trivet_process_guard_exit(const trivet_backend *backend);

/* From then on no action begins. Needs no lock. */
bool trivet_process_is_exiting(void);

#endif
