#include "runtime/dispatch/sharing/group.h"

#include "runtime/devices/device.h"
#include "runtime/devices/discovery.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/dispatch/reasons.h"
#include "runtime/os/platform.h"

static bool is_down(const trivet_device *device) {
    const trivet_device_state state = device->state;
    return state == TRIVET_DEVICE_SET_ASIDE || state == TRIVET_DEVICE_LOST ||
           (state == TRIVET_DEVICE_STARTING && device->failures);
}

/* Under "all", a card's second entry serves only while its first cannot. */
static bool is_member(const trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST || !trivet_device_is_in_play(device)) return false;
    const trivet_device *twin = device->twin;
    return !device->fleet->choice.takes_all || !twin || !trivet_device_is_in_play(twin) ||
           is_down(twin);
}

bool trivet_device_group_has_host(const trivet_fleet *fleet) {
    return trivet_device_is_in_play(fleet->host) &&
           (fleet->choice.takes_all || trivet_choice_named(&fleet->choice, fleet->host->backend));
}

trivet_status trivet_device_group_start(trivet_fleet *fleet, trivet_error *error) {
    if (!fleet->subjob_threads) TRIVET_TRY(trivet_find_named_devices(fleet, error));
    TRIVET_EACH_DEVICE (device, fleet) {
        if (is_member(device)) trivet_device_wake(device);
    }
    size_t members = 0;
    size_t ready = 0;
    TRIVET_EACH_DEVICE (device, fleet) {
        if (!is_member(device)) continue;
        trivet_device_await(device);
        members++;
        ready += device->state == TRIVET_DEVICE_READY;
    }
    if ((!ready && !trivet_device_is_in_play(fleet->host)) || (ready < members && !fleet->fallback))
        return trivet_fleet_explain(fleet, error);
    return fleet->subjob_threads
               ? TRIVET_OK
               : trivet_workers_create(members + 1, &fleet->subjob_threads, error);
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
    trivet_fleet *fleet = group->resident->fleet;
    trivet_reason reason = TRIVET_REASON_PREFERRED;
    group->ready = 0;
    TRIVET_EACH_DEVICE (device, fleet) {
        if (!is_member(device)) continue;
        if (needs_waking(device, waits)) {
            trivet_process_lock();
            (waits ? trivet_device_await : trivet_device_wake)(device);
            trivet_events_deliver(fleet);
            trivet_process_unlock();
        }
        if (device->state != TRIVET_DEVICE_READY)
            reason = trivet_further(reason, is_down(device) ? TRIVET_REASON_SET_ASIDE
                                                            : TRIVET_REASON_WARMING);
        else if (device->screens_only && group->resident->operation != TRIVET_OPERATION_SEARCH)
            reason = trivet_further(reason, TRIVET_REASON_INEXACT);
        else
            group->ready |= trivet_device_bit(device);
    }
    return reason;
}

void trivet_device_group_find_ready(trivet_device_group *group) {
    const trivet_fleet *fleet = group->resident->fleet;
    trivet_reason reason = list_ready(group, false);
    const bool is_stranded = !group->ready && !trivet_device_is_in_play(fleet->host);
    if (reason != TRIVET_REASON_PREFERRED && (is_stranded || !fleet->fallback))
        reason = list_ready(group, true);
    group->reason = trivet_further(group->reason, reason);
}

void trivet_device_group_note(trivet_device_group *group, const trivet_device *device,
                              trivet_status status, const char *message) {
    trivet_reason reason = TRIVET_REASON_FAILED;
    if (trivet_is_refusal(status))
        reason = TRIVET_REASON_NO_MEMORY;
    else if (status == TRIVET_ERROR_TIMEOUT)
        reason = TRIVET_REASON_TIMEOUT;
    else
        status = TRIVET_ERROR_DEVICE;
    group->reason = trivet_further(group->reason, reason);
    group->status = trivet_error_set(group->cause, status, "%s: %s", device->info.name, message);
}

trivet_status trivet_device_group_explain(trivet_device_group *group, trivet_error *error) {
    if (group->status != TRIVET_OK)
        return TRIVET_FAIL(error, group->status, "%s", group->cause->message);
    trivet_process_lock();
    const trivet_status status = trivet_fleet_explain(group->resident->fleet, error);
    trivet_process_unlock();
    return status;
}
