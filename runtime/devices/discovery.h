/* Turns what a backend finds into the runtime's devices. */
#ifndef TRIVET_RUNTIME_DEVICES_DISCOVERY_H
#define TRIVET_RUNTIME_DEVICES_DISCOVERY_H

#include "runtime/devices/state.h"

/* Opens the CPU and lists it, with one entry for each other backend. Loads no driver. */
trivet_status trivet_list_backends(trivet_runtime *runtime, trivet_error *error);

/* The rest need the lock. */

/* The action that starts a driver's entry: its devices replace it, or it gets a reason. */
void trivet_discover(trivet_device *driver);

/* Loads drivers as far as the device that the options pick, and fails if they name none. */
trivet_status trivet_find_picked_device(trivet_runtime *runtime, trivet_error *error);

/* The same where several are named, or all. */
trivet_status trivet_find_named_devices(trivet_runtime *runtime, trivet_error *error);

#endif
