/* The caller's callbacks. They run without the lock, and events keep their order. */
#ifndef TRIVET_RUNTIME_DEVICES_EVENTS_H
#define TRIVET_RUNTIME_DEVICES_EVENTS_H

#include "runtime/devices/fleet.h"

/* A logger that falls silent with the fleet. */
trivet_logger trivet_events_logger(trivet_fleet *fleet);

/* Without the lock: waits for callbacks in progress, and allows no more. */
void trivet_events_mute(trivet_fleet *fleet);

/* The rest need the lock. */

void trivet_events_queue(trivet_fleet *fleet, const trivet_device_info *info);

/* Delivers what is queued, letting go of the lock meanwhile, unless another thread is doing so. */
void trivet_events_deliver(trivet_fleet *fleet);

/* The same, and waits for that other thread. */
void trivet_events_flush(trivet_fleet *fleet);

#endif
