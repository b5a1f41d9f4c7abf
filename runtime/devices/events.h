/* The caller's callbacks. They run without the lock, and events keep their order. */
#ifndef TRIVET_RUNTIME_DEVICES_EVENTS_H
#define TRIVET_RUNTIME_DEVICES_EVENTS_H

#include "runtime/devices/state.h"

/* A logger that falls silent with the runtime. */
trivet_logger trivet_events_logger(trivet_runtime *runtime);

/* Without the lock: waits for callbacks in progress, and allows no more. */
void trivet_events_mute(trivet_runtime *runtime);

/* The rest need the lock. */

void trivet_events_queue(trivet_runtime *runtime, const trivet_device_info *info);

/* Delivers what is queued, letting go of the lock meanwhile, unless another thread is doing so. */
void trivet_events_deliver(trivet_runtime *runtime);

static inline void trivet_events_deliver_and_unlock(trivet_runtime *runtime) {
    trivet_events_deliver(runtime);
    trivet_process_unlock();
}

/* Delivers what is queued, and waits for that other thread. */
void trivet_events_flush(trivet_runtime *runtime);

#endif
