#include "runtime/devices/device.h"

#include "runtime/devices/device_thread.h"
#include "runtime/devices/events.h"
#include "runtime/os/cancel.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_LONG_TIMEOUT_NS (60 * UINT64_C(1000000000))
#define LONGEST_BACK_OFF_NS (300 * UINT64_C(1000000000))

trivet_device *trivet_device_create(trivet_runtime *runtime, const trivet_backend *backend,
                                    trivet_role role, const trivet_candidate *candidate) {
    const size_t counters = role == TRIVET_ROLE_DRIVER ? 0 : sizeof(trivet_device_counters);
    trivet_device *device = calloc(1, sizeof *device + counters);
    if (!device) return NULL;
    device->runtime = runtime;
    device->backend = backend;
    device->role = role;
    if (candidate) device->candidate = *candidate;
    if (counters) device->candidate.counters = device->counters;
    if (role == TRIVET_ROLE_HOST) {
        runtime->services.host_counters = device->counters;
        device->slot = TRIVET_MAX_DEVICES - 1;
    }

    trivet_device_info *info = &device->info;
    trivet_device_info_init(info, sizeof *info);
    (void)snprintf(info->name, sizeof info->name, "%s", backend->name);
    (void)snprintf(info->backend, sizeof info->backend, "%s", backend->name);
    memcpy(info->description, device->candidate.description, sizeof info->description);
    memcpy(info->driver, device->candidate.driver, sizeof info->driver);
    info->memory_bytes = device->candidate.memory_bytes;
    info->compute_units = device->candidate.compute_units;
    device->state = info->state = TRIVET_DEVICE_IDLE;
    return device;
}

uint64_t trivet_back_off_ns(const trivet_runtime *runtime, unsigned failures) {
    uint64_t ns = runtime->retry_ns;
    while (failures-- > 1 && ns && 2 * ns <= LONGEST_BACK_OFF_NS) ns *= 2;
    return ns;
}

uint64_t trivet_long_timeout_ns(const trivet_runtime *runtime) {
    return trivet_max(TRIVET_COMPILE_TIMEOUTS * runtime->timeout_ns, LEAST_LONG_TIMEOUT_NS);
}

static bool only_host_is_in_play(const trivet_runtime *runtime) {
    TRIVET_EACH_DEVICE (device, runtime) {
        if (trivet_device_is_in_play(device) != (device == runtime->host)) return false;
    }
    return true;
}

void trivet_device_set_state(trivet_device *device, trivet_device_state state, const char *reason) {
    trivet_device_info *info = &device->info;
    (void)snprintf(info->reason, sizeof info->reason, "%.*s", (int)sizeof info->reason - 1, reason);
    info->screens_only = device->screens_only;
    device->outages += state == TRIVET_DEVICE_SET_ASIDE || state == TRIVET_DEVICE_LOST;
    device->state = info->state = state;
    device->runtime->host_only = only_host_is_in_play(device->runtime);
    if (!device->replaced) trivet_events_queue(device->runtime, info);
    trivet_process_notify();
}

/* If the device's thread cannot start now, the next trivet_device_wake tries again. */
static void take_out(trivet_device *device, trivet_device_state state, const char *reason) {
    device->start_wanted = false;
    trivet_device_set_state(device, state, reason);
    (void)trivet_device_thread_wake(device, NULL);
}

static bool take_out_if_lost(trivet_device *device, const char *reason) {
    if (!device->backend->is_lost || !device->backend->is_lost()) return false;
    TRIVET_EACH_DEVICE (sibling, device->runtime) {
        if (sibling->backend == device->backend && trivet_device_is_in_play(sibling) &&
            sibling->state != TRIVET_DEVICE_LOST)
            take_out(sibling, TRIVET_DEVICE_LOST, reason);
    }
    return true;
}

void trivet_device_fail(trivet_device *device, const char *reason) {
    if (take_out_if_lost(device, reason)) return;
    if (device->state != TRIVET_DEVICE_READY && device->state != TRIVET_DEVICE_STARTING) return;
    device->retry_at_ns = trivet_now_ns() + trivet_back_off_ns(device->runtime, ++device->failures);
    take_out(device, TRIVET_DEVICE_SET_ASIDE, reason);
}

void trivet_device_check(trivet_device *device) {
    if (!trivet_device_is_overdue(device, trivet_now_ns())) return;
    char reason[128];
    (void)snprintf(reason, sizeof reason, "the driver timed out while %s", device->step);
    trivet_device_fail(device, reason);
}

static bool is_due(const trivet_device *device) {
    return device->state == TRIVET_DEVICE_IDLE ||
           (device->state == TRIVET_DEVICE_SET_ASIDE && trivet_now_ns() >= device->retry_at_ns);
}

void trivet_device_wake(trivet_device *device) {
    trivet_device_check(device);
    if (!is_due(device) || device->action != TRIVET_ACTION_NONE) return;
    if (device->opened) {
        (void)trivet_device_thread_wake(device, NULL);
        return;
    }
    if (take_out_if_lost(device, "an earlier error has put the driver out of use")) return;
    trivet_device_set_state(device, TRIVET_DEVICE_STARTING, "");
    device->start_wanted = true;
    device->starts++;
    trivet_error error;
    if (trivet_device_thread_wake(device, &error) != TRIVET_OK)
        trivet_device_fail(device, error.message);
}

static void wait_at_most(trivet_device *device, uint64_t ns) {
    const uint64_t now_ns = trivet_now_ns();
    const uint64_t deadline_ns = device->deadline_ns;
    if (deadline_ns && deadline_ns < now_ns + ns)
        ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    trivet_process_wait(ns);
    trivet_device_check(device);
}

/* The thread sets deadlines without notifying, but always at least one time-out ahead. */
void trivet_device_wait(trivet_device *device) {
    wait_at_most(device, device->runtime->timeout_ns);
}

bool trivet_device_wait_or_cancel(trivet_device *device) {
    enum { CHECK_NS = 10000000 };
    const uint64_t timeout_ns = device->runtime->timeout_ns;
    const bool checks = trivet_may_be_cancelled();
    wait_at_most(device, checks ? trivet_min(CHECK_NS, timeout_ns) : timeout_ns);
    if (!checks) return true;
    trivet_process_unlock();
    const bool is_cancelled = trivet_is_cancelled();
    trivet_process_lock();
    return !is_cancelled;
}

static bool is_closing(const trivet_device *device) {
    return device->running && !trivet_device_is_overdue(device, trivet_now_ns());
}

void trivet_device_await_or_cancel(trivet_device *device) {
    /* Other threads may restart the device many times, so wait for one attempt only. */
    const unsigned earlier_starts = device->starts;
    trivet_device_wake(device);
    while (device->starts == earlier_starts && is_due(device) && is_closing(device))
        if (!trivet_device_wait_or_cancel(device)) return;
    if (device->starts == earlier_starts) trivet_device_wake(device);
    const unsigned start = device->starts;
    while (device->state == TRIVET_DEVICE_STARTING && device->starts == start && device->running)
        if (!trivet_device_wait_or_cancel(device)) return;
}

void trivet_device_await(trivet_device *device) {
    trivet_cancel_defer();
    trivet_device_await_or_cancel(device);
    trivet_cancel_resume();
}

bool trivet_device_enter(trivet_device *device) {
    device->users++;
    if (device->state == TRIVET_DEVICE_READY) return true;
    trivet_device_leave(device);
    return false;
}

void trivet_device_leave(trivet_device *device) {
    if (--device->users || device->state == TRIVET_DEVICE_READY) return;
    trivet_process_lock();
    (void)trivet_device_thread_wake(device, NULL);
    trivet_process_unlock();
}

void trivet_device_join_thread(trivet_device *device) {
    if (!device->joinable || device->running) return;
    device->joinable = false;
    if (pthread_equal(device->thread, pthread_self()))
        pthread_detach(device->thread);
    else
        pthread_join(device->thread, NULL);
}

void trivet_device_forget_replicas(trivet_device *device) {
    trivet_replica *replica = LIST_FIRST(&device->replicas);
    while (replica) {
        trivet_replica *next = LIST_NEXT(replica, link);
        if (replica->resident) replica->resident->replicas[device->slot] = NULL;
        free(replica);
        replica = next;
    }
    LIST_INIT(&device->replicas);
}
