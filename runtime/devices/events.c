#include "runtime/devices/events.h"

#include "runtime/devices/process.h"

#include <time.h>

enum { NAP_NS = 200000 };

/* Callers of this count themselves before they look, so trivet_events_mute cannot miss one. */
static bool begin_callback(trivet_fleet *fleet) {
    fleet->callbacks++;
    return !fleet->muted;
}

static void relay_log(void *context, trivet_log_level level, const char *message) {
    trivet_fleet *fleet = context;
    if (begin_callback(fleet)) fleet->on_log(fleet->user_data, level, message);
    fleet->callbacks--;
}

trivet_logger trivet_events_logger(trivet_fleet *fleet) {
    return (trivet_logger){fleet->on_log ? relay_log : NULL, fleet};
}

void trivet_events_mute(trivet_fleet *fleet) {
    fleet->muted = true;
    while (fleet->callbacks) nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

void trivet_events_queue(trivet_fleet *fleet, const trivet_device_info *info) {
    /* Behind a callback that does not return, the latest states matter most. */
    if (fleet->events_queued - fleet->events_taken == TRIVET_MAX_EVENTS) fleet->events_taken++;
    fleet->events[fleet->events_queued++ % TRIVET_MAX_EVENTS] = *info;
}

static void announce(trivet_fleet *fleet, const trivet_device_info *info) {
    const bool failed = info->state == TRIVET_DEVICE_SET_ASIDE || info->state == TRIVET_DEVICE_LOST;
    trivet_log(&fleet->services.logger, failed ? TRIVET_LOG_WARNING : TRIVET_LOG_INFO,
               "%s is %s%s%s", info->name, trivet_device_state_name(info->state),
               *info->reason ? ": " : "", info->reason);
    if (begin_callback(fleet) && fleet->on_event) fleet->on_event(fleet->user_data, info);
    fleet->callbacks--;
}

void trivet_events_deliver(trivet_fleet *fleet) {
    if (fleet->announcing || fleet->events_taken == fleet->events_queued) return;
    fleet->announcing = true;
    while (fleet->events_taken < fleet->events_queued) {
        const trivet_device_info info = fleet->events[fleet->events_taken++ % TRIVET_MAX_EVENTS];
        trivet_process_unlock();
        announce(fleet, &info);
        trivet_process_lock();
    }
    fleet->announcing = false;
    trivet_process_notify();
}

void trivet_events_flush(trivet_fleet *fleet) {
    while (fleet->announcing) trivet_process_wait(fleet->timeout_ns);
    trivet_events_deliver(fleet);
}
