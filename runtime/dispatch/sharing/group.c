#include "runtime/dispatch/sharing/group.h"

#include "runtime/devices/device.h"
#include "runtime/devices/discovery.h"
#include "runtime/devices/events.h"
#include "runtime/os/platform.h"

static bool is_down(const trivet_device *device) {
    const trivet_device_state state = device->state;
    return state == TRIVET_DEVICE_SET_ASIDE || state == TRIVET_DEVICE_LOST ||
           (state == TRIVET_DEVICE_STARTING && device->failures);
}

/* Under "all", a card that two backends list uses its second entry only while its first is down. */
static bool is_member(const trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST || !trivet_device_is_in_play(device)) return false;
    const trivet_device *twin = device->twin;
    return !device->runtime->choice.takes_all || !twin || !trivet_device_is_in_play(twin) ||
           is_down(twin);
}

bool trivet_device_group_has_host(const trivet_runtime *runtime) {
    return trivet_device_is_in_play(runtime->host) &&
           (runtime->choice.takes_all ||
            trivet_choice_named(&runtime->choice, runtime->host->backend));
}

trivet_status trivet_device_group_start(trivet_runtime *runtime, trivet_error *error) {
    if (!runtime->subjob_threads) TRIVET_TRY(trivet_find_named_devices(runtime, error));
    TRIVET_EACH_DEVICE (device, runtime) {
        if (is_member(device)) trivet_device_wake(device);
    }
    size_t members = 0;
    size_t ready = 0;
    TRIVET_EACH_DEVICE (device, runtime) {
        if (!is_member(device)) continue;
        trivet_device_await(device);
        members++;
        ready += device->state == TRIVET_DEVICE_READY;
    }
    if ((!ready && !trivet_device_is_in_play(runtime->host)) ||
        (ready < members && !runtime->fallback))
        return trivet_runtime_explain(runtime, error);
    return runtime->subjob_threads
               ? TRIVET_OK
               : trivet_workers_create(members + 1, &runtime->subjob_threads, error);
}

static bool needs_waking(const trivet_device *device, bool waits) {
    const trivet_device_state state = device->state;
    if (state == TRIVET_DEVICE_IDLE || (waits && state == TRIVET_DEVICE_STARTING)) return true;
    if (state != TRIVET_DEVICE_SET_ASIDE)
        return state != TRIVET_DEVICE_LOST && device->deadline_ns &&
               trivet_device_is_overdue(device, trivet_now_ns());
    return trivet_now_ns() >= device->retry_at_ns &&
           (waits || (device->action == TRIVET_ACTION_NONE && !device->users));
}

static trivet_reason list_ready(trivet_device_group *group, bool waits) {
    trivet_runtime *runtime = group->resident->runtime;
    trivet_reason reason = TRIVET_REASON_PREFERRED;
    group->ready = 0;
    TRIVET_EACH_DEVICE (device, runtime) {
        if (!is_member(device)) continue;
        if (needs_waking(device, waits)) {
            trivet_process_lock();
            (waits ? trivet_device_await : trivet_device_wake)(device);
            trivet_events_deliver_and_unlock(runtime);
        }
        if (device->state != TRIVET_DEVICE_READY)
            reason = trivet_further(reason, is_down(device) ? TRIVET_REASON_SET_ASIDE
                                                            : TRIVET_REASON_WARMING);
        else if (!trivet_device_can_run(device, group->resident->operation))
            reason = trivet_further(reason, TRIVET_REASON_INEXACT);
        else
            group->ready |= trivet_device_bit(device);
    }
    return reason;
}

void trivet_device_group_find_ready(trivet_device_group *group) {
    const trivet_runtime *runtime = group->resident->runtime;
    trivet_reason reason = list_ready(group, false);
    const bool is_stranded = !group->ready && !trivet_device_is_in_play(runtime->host);
    if (reason != TRIVET_REASON_PREFERRED && (is_stranded || !runtime->fallback))
        reason = list_ready(group, true);
    group->reason = trivet_further(group->reason, reason);
}
