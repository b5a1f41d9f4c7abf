#include "runtime/devices/events.h"

#include <time.h>

enum { NAP_NS = 200000 };

/* Increments before it reads `muted`, so that trivet_events_mute cannot miss a callback. */
static bool begin_callback(trivet_runtime *runtime) {
    runtime->callbacks++;
    return !runtime->muted;
}

static void relay_log(void *context, trivet_log_level level, const char *message) {
    trivet_runtime *runtime = context;
    if (begin_callback(runtime)) runtime->on_log(runtime->user_data, level, message);
    runtime->callbacks--;
}

trivet_logger trivet_events_logger(trivet_runtime *runtime) {
    return (trivet_logger){runtime->on_log ? relay_log : NULL, runtime};
}

void trivet_events_mute(trivet_runtime *runtime) {
    runtime->muted = true;
    while (runtime->callbacks) nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

void trivet_events_queue(trivet_runtime *runtime, const trivet_device_info *info) {
    /* A stuck callback can fill the queue. Drop the oldest event, since the latest matter most. */
    if (runtime->events_queued - runtime->events_taken == TRIVET_MAX_EVENTS)
        runtime->events_taken++;
    runtime->events[runtime->events_queued++ % TRIVET_MAX_EVENTS] = *info;
}

static void announce(trivet_runtime *runtime, const trivet_device_info *info) {
    const bool failed = info->state == TRIVET_DEVICE_SET_ASIDE || info->state == TRIVET_DEVICE_LOST;
    trivet_log(&runtime->services.logger, failed ? TRIVET_LOG_WARNING : TRIVET_LOG_INFO,
               "%s is %s%s%s", info->name, trivet_device_state_name(info->state),
               *info->reason ? ": " : "", info->reason);
    if (begin_callback(runtime) && runtime->on_event) runtime->on_event(runtime->user_data, info);
    runtime->callbacks--;
}

void trivet_events_deliver(trivet_runtime *runtime) {
    if (runtime->announcing || runtime->events_taken == runtime->events_queued) return;
    runtime->announcing = true;
    while (runtime->events_taken < runtime->events_queued) {
        const trivet_device_info info =
            runtime->events[runtime->events_taken++ % TRIVET_MAX_EVENTS];
        trivet_process_unlock();
        announce(runtime, &info);
        trivet_process_lock();
    }
    runtime->announcing = false;
    trivet_process_notify();
}

void trivet_events_flush(trivet_runtime *runtime) {
    while (runtime->announcing) trivet_process_wait(runtime->timeout_ns);
    trivet_events_deliver(runtime);
}
