/* When a runtime is freed, and what happens to it at exit. A device's thread may be stuck in a
 * driver after trivet_runtime_destroy, so each running thread holds a reference to its runtime. */
#ifndef TRIVET_RUNTIME_DEVICES_LIFETIME_H
#define TRIVET_RUNTIME_DEVICES_LIFETIME_H

#include "runtime/devices/state.h"

/* Without the lock: gives a new runtime its first reference, and registers it for fork and exit. */
void trivet_runtime_register(trivet_runtime *runtime);

/* With the lock, which it releases: drops a reference, and frees the runtime after the last. */
void trivet_runtime_release_and_unlock(trivet_runtime *runtime);

/* Frees a runtime that was never registered. */
void trivet_runtime_free(trivet_runtime *runtime);

/* With the lock: call after loading a driver, which may have added exit handlers of its own. */
void trivet_guard_exit(const trivet_backend *backend);

/* Once this is true, device threads start nothing new. Needs no lock. */
bool trivet_process_is_exiting(void);

#endif
