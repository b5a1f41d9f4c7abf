/* Calls the caller's log and event callbacks, without the lock. Events keep their order. */
#ifndef TRIVET_RUNTIME_DEVICES_EVENTS_H
#define TRIVET_RUNTIME_DEVICES_EVENTS_H

#include "runtime/devices/state.h"

/* A logger that calls `on_log` until the runtime is muted. */
trivet_logger trivet_events_logger(trivet_runtime *runtime);

/* Without the lock: waits for callbacks in progress, and allows no more. */
void trivet_events_mute(trivet_runtime *runtime);

/* The rest need the lock. */

void trivet_events_queue(trivet_runtime *runtime, const trivet_device_info *info);

/* Delivers the queued events, unless another thread is doing so. Releases the lock meanwhile. */
void trivet_events_deliver(trivet_runtime *runtime);

static inline void trivet_events_deliver_and_unlock(trivet_runtime *runtime) {
    trivet_events_deliver(runtime);
    trivet_process_unlock();
}

/* Waits for any other thread that is delivering events, then delivers the rest. */
void trivet_events_flush(trivet_runtime *runtime);

#endif
