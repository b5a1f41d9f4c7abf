/* A device's thread. It makes the driver calls that may take long or never return, so that callers
 * can stop waiting. It exists only while there is something to do. */
#ifndef TRIVET_RUNTIME_DEVICES_DEVICE_THREAD_H
#define TRIVET_RUNTIME_DEVICES_DEVICE_THREAD_H

#include "runtime/devices/state.h"

/* With the lock: starts the thread, if the device has an action and no thread. */
trivet_status trivet_device_thread_wake(trivet_device *device, trivet_error *error);

/* With the lock: waits while the device is destroying replicas or closing. Does not wait if another
 * action is running, or if the driver seems stuck. */
void trivet_device_thread_await_cleanup(trivet_device *device);

#endif
