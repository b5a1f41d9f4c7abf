/* The one lock that guards the devices of every runtime in the process, and its condition variable.
 * It is never held across a call to a driver or a callback. */
#ifndef TRIVET_RUNTIME_OS_PROCESS_LOCK_H
#define TRIVET_RUNTIME_OS_PROCESS_LOCK_H

#include <stdint.h>

/* Call before the first wait, and again in the child of a fork. */
void trivet_process_lock_init(void);

void trivet_process_lock(void);
void trivet_process_unlock(void);

/* With the lock: wakes every thread that is in trivet_process_wait. */
void trivet_process_notify(void);

/* With the lock: releases it until notified, or for at most `ns`. */
void trivet_process_wait(uint64_t ns);

#endif
