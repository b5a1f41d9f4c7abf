/* Turns what a backend finds into the runtime's devices. */
#ifndef TRIVET_RUNTIME_DEVICES_DISCOVERY_H
#define TRIVET_RUNTIME_DEVICES_DISCOVERY_H

#include "runtime/devices/state.h"

/* Opens and lists the CPU, and lists a placeholder for each other backend. Loads no driver. */
trivet_status trivet_list_backends(trivet_runtime *runtime, trivet_error *error);

/* The rest need the lock. */

/* Loads a placeholder's driver. Lists its devices in its place, or records why there are none. */
void trivet_discover(trivet_device *driver);

/* Loads drivers in order, up to that of the device in the options. Fails if it does not exist. */
trivet_status trivet_find_picked_device(trivet_runtime *runtime, trivet_error *error);

/* Loads the drivers of all the devices that share the work. Fails if a named one is unusable. */
trivet_status trivet_find_named_devices(trivet_runtime *runtime, trivet_error *error);

#endif
