#include "runtime/dispatch/sharing/layout.h"

#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/sharing/shards.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_HALVINGS = 3,   /* of a shard that is refused, before its device is left out */
    MOST_PLANS = 16,     /* in one call */
    RETRY_UPLOADS = 100, /* a refused upload is retried only after this many upload times */
    DRIFT_DIVISOR = 4,   /* a store that grows or shrinks by 1/4 is laid out again */
    GAIN_DIVISOR = 16    /* shards are moved only to take 1/16 of the rows off the CPU */
};

trivet_layout *trivet_layout_create(void) {
    trivet_layout *layout = malloc(sizeof *layout);
    if (layout) trivet_layout_reset(layout);
    return layout;
}

void trivet_layout_reset(trivet_layout *layout) {
    memset(layout, 0, sizeof *layout);
    trivet_rwlock_init(&layout->lock);
}

static const trivet_backend_operation *operation_on(const trivet_resident *resident,
                                                    const trivet_device *device) {
    return device->backend->operations[resident->operation];
}

/* NULL unless the resident is one that these devices can hold in shards. */
static const trivet_store *store_of(const trivet_device_group *group, trivet_device_set devices) {
    TRIVET_EACH_DEVICE_OF (device, group->resident->runtime, devices) {
        const trivet_backend_operation *operation = operation_on(group->resident, device);
        if (!operation || !operation->rows_that_fit) return NULL;
    }
    return devices ? group->host_copy : NULL;
}

/* A job on a version older than the replica's gains nothing by an update, so once this call has had
 * one, it goes on. */
static bool are_uploaded(const trivet_device_group *group, trivet_device_set devices) {
    const trivet_resident *resident = group->resident;
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, devices) {
        if (!(group->updated & trivet_device_bit(device)
                  ? trivet_resident_is_on(resident, device)
                  : trivet_resident_serves(resident, device, group->host_copy)))
            return false;
    }
    return true;
}

static bool cuts_between_items(const trivet_resident *resident, const trivet_store *store) {
    const trivet_layout *layout = resident->layout;
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, layout->holders) {
        const trivet_interval rows = layout->rows[device->slot];
        if (!trivet_store_has_edge(store, rows.first) || !trivet_store_has_edge(store, rows.end))
            return false;
    }
    return true;
}

/* Whether the shards still end on item boundaries, and are about the size that was planned. */
static bool is_still_valid(const trivet_resident *resident, const trivet_store *store) {
    const size_t planned = resident->layout->row_count;
    return !store || (store->row_count <= planned + planned / DRIFT_DIVISOR &&
                      store->row_count >= planned - planned / DRIFT_DIVISOR &&
                      cuts_between_items(resident, store));
}

static bool is_settled(const trivet_device_group *group) {
    const trivet_resident *resident = group->resident;
    const trivet_layout *layout = resident->layout;
    const bool wants_room = layout->is_sharded || layout->holders != layout->ready;
    return layout->is_planned && layout->ready == group->ready &&
           are_uploaded(group, layout->holders) &&
           is_still_valid(resident, store_of(group, layout->ready)) &&
           (!wants_room || layout->discards == resident->runtime->discards) &&
           (!layout->retry_at_ns || trivet_now_ns() < layout->retry_at_ns);
}

static size_t rows_held(trivet_interval rows, size_t row_count) {
    return trivet_min(rows.end, row_count) - trivet_min(rows.first, row_count);
}

static size_t room_on(const trivet_resident *resident, trivet_device *device,
                      const trivet_store *store) {
    const trivet_layout *layout = resident->layout;
    size_t room = layout->refusals[device->slot] ? layout->ceilings[device->slot] : SIZE_MAX;
    if (!store || !trivet_device_enter(device)) return room;
    const trivet_replica *replica = resident->replicas[device->slot];
    const void *handle = replica && replica->built ? replica->handle : NULL;
    room = trivet_min(room,
                      operation_on(resident, device)->rows_that_fit(device->handle, handle, store));
    trivet_device_leave(device);
    return room;
}

static trivet_spread spread_of(const trivet_runtime *runtime) {
    if (!runtime->always_shard) return TRIVET_SPREAD_IF_NEEDED;
    return runtime->even_shares && trivet_device_group_has_host(runtime) ? TRIVET_SPREAD_WITH_HOST
                                                                         : TRIVET_SPREAD_ALWAYS;
}

/* Whether to keep the current shards. Otherwise full devices would swap rows when one fails. */
static bool keeps_shards(const trivet_device_group *group, const trivet_store *store,
                         const trivet_shard *shards, size_t count) {
    const trivet_resident *resident = group->resident;
    const trivet_layout *layout = resident->layout;
    const trivet_device_set kept = layout->holders & group->ready;
    if (!layout->is_sharded || !kept || !is_still_valid(resident, store) ||
        !are_uploaded(group, kept))
        return false;
    size_t planned = 0;
    size_t held = 0;
    for (size_t at = 0; at < count; at++) planned += rows_held(shards[at].rows, store->row_count);
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, kept)
        held += rows_held(layout->rows[device->slot], store->row_count);
    return planned < store->row_count && planned <= held + store->row_count / GAIN_DIVISOR;
}

static void assign(trivet_resident *resident, trivet_device *device, trivet_interval rows) {
    trivet_interval *held = &resident->layout->rows[device->slot];
    if (trivet_intervals_are_equal(*held, rows)) return;
    *held = rows;
    trivet_replica *replica = resident->replicas[device->slot];
    if (!replica) return;
    replica->version = 0;
    /* Uploading no rows frees an unused replica's memory. Nothing waits for it. */
    if (!rows.end && replica->built && operation_on(resident, device)->hold_rows)
        (void)trivet_replica_request(device, resident, NULL, NULL);
}

/* `shards` has an entry for each ready device. With NULL, they keep their current rows. */
static void adopt(trivet_device_group *group, const trivet_shard *shards) {
    trivet_resident *resident = group->resident;
    trivet_layout *layout = resident->layout;
    layout->holders = 0;
    layout->is_sharded = false;
    trivet_process_lock();
    TRIVET_EACH_DEVICE (device, resident->runtime) {
        if (device->role != TRIVET_ROLE_DEVICE) continue;
        trivet_interval rows = {0, 0};
        if (trivet_device_bit(device) & group->ready)
            rows = shards ? shards++->rows : layout->rows[device->slot];
        assign(resident, device, rows);
        if (!rows.end) continue;
        layout->holders |= trivet_device_bit(device);
        layout->is_sharded |= !trivet_intervals_are_equal(rows, TRIVET_WHOLE_STORE);
    }
    trivet_process_unlock();
}

static void plan(trivet_device_group *group) {
    trivet_resident *resident = group->resident;
    trivet_layout *layout = resident->layout;
    const trivet_store *store = store_of(group, group->ready);
    layout->is_planned = true;
    layout->ready = group->ready;
    layout->discards = resident->runtime->discards;

    trivet_shard shards[TRIVET_MAX_DEVICES] = {0};
    size_t count = 0;
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, group->ready) {
        const size_t room = room_on(resident, device, store);
        shards[count++] = (trivet_shard){room, room ? TRIVET_WHOLE_STORE : (trivet_interval){0, 0}};
    }
    if (store) trivet_shards_plan(store, spread_of(resident->runtime), shards, count);
    const bool is_kept = store && keeps_shards(group, store, shards, count);
    adopt(group, is_kept ? NULL : shards);
    if (!store || is_kept) return;
    layout->row_count = store->row_count;
}

/* Another process may have the memory that the device seemed to have free. */
static void lower_ceiling(const trivet_device_group *group, const trivet_device *device,
                          const trivet_error *refusal) {
    trivet_layout *layout = group->resident->layout;
    const size_t slot = device->slot;
    const bool may_halve = layout->refusals[slot]++ < MOST_HALVINGS &&
                           refusal->status == TRIVET_ERROR_MEMORY && store_of(group, layout->ready);
    layout->ceilings[slot] = may_halve ? rows_held(layout->rows[slot], layout->row_count) / 2 : 0;
    trivet_error_set(&layout->refusal, refusal->status, "%s: %s", device->info.name,
                     refusal->message);
}

static void note_upload(trivet_device_group *group, const trivet_device *device,
                        const trivet_error *error) {
    if (trivet_is_refusal(error->status))
        lower_ceiling(group, device, error);
    else
        group->reason =
            trivet_further(group->reason, trivet_failure_note(&group->failure, device,
                                                              error->status, error->message));
}

static void upload(trivet_device_group *group) {
    trivet_resident *resident = group->resident;
    trivet_device_set asked = 0;
    unsigned attempts[TRIVET_MAX_DEVICES] = {0};
    trivet_error error;
    trivet_process_lock();
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, resident->layout->holders) {
        if (trivet_replica_request(device, resident, group->host_copy, &error) != TRIVET_OK) {
            note_upload(group, device, &error);
            continue;
        }
        asked |= trivet_device_bit(device);
        attempts[device->slot] = resident->replicas[device->slot]->attempts;
    }
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, asked) {
        if (trivet_replica_await_after(device, resident, attempts[device->slot], &error) !=
            TRIVET_OK)
            note_upload(group, device, &error);
    }
    group->updated |= asked;
    trivet_events_deliver_and_unlock(resident->runtime);
}

static void forget_refusals(trivet_layout *layout) {
    memset(layout->refusals, 0, sizeof layout->refusals);
    layout->refusal.status = TRIVET_OK;
    layout->retry_at_ns = 0;
    layout->is_planned = false;
}

/* Sets when the refusals expire: at once, if there is no CPU to take the rows. */
static void schedule_retry(const trivet_device_group *group) {
    const trivet_resident *resident = group->resident;
    trivet_layout *layout = resident->layout;
    if (layout->refusal.status == TRIVET_OK) layout->retries = 0;
    if (layout->refusal.status == TRIVET_OK || layout->retry_at_ns) return;
    const uint64_t wait_ns = trivet_max(trivet_back_off_ns(resident->runtime, ++layout->retries),
                                        RETRY_UPLOADS * resident->upload_ns);
    const bool is_stranded =
        trivet_layout_spills(group) && !trivet_device_is_in_play(resident->runtime->host);
    layout->retry_at_ns = trivet_now_ns() + (is_stranded ? 0 : wait_ns);
}

/* Keeps rows off a device that failed a search but is ready, or it would get its shard again. */
static void bar_devices(const trivet_device_group *group) {
    trivet_layout *layout = group->resident->layout;
    TRIVET_EACH_DEVICE_OF (device, group->resident->runtime, group->barred & group->ready) {
        if (layout->refusals[device->slot] && !layout->ceilings[device->slot]) continue;
        layout->refusals[device->slot] = MOST_HALVINGS;
        layout->ceilings[device->slot] = 0;
        layout->refusal = *group->failure.cause;
        layout->is_planned = false;
    }
}

static void settle(trivet_device_group *group) {
    trivet_layout *layout = group->resident->layout;
    if (layout->retry_at_ns && trivet_now_ns() >= layout->retry_at_ns) forget_refusals(layout);
    for (size_t plans = 0; plans < MOST_PLANS; plans++) {
        trivet_device_group_find_ready(group);
        bar_devices(group);
        if (is_settled(group)) break;
        plan(group);
        upload(group);
        if (trivet_must_stop(group->resident->runtime, group->reason)) break;
    }
    schedule_retry(group);
}

void trivet_layout_enter(trivet_device_group *group) {
    trivet_rwlock *lock = &group->resident->layout->lock;
    trivet_device_group_find_ready(group);
    trivet_rwlock_begin_read(lock);
    if (is_settled(group) && !(group->barred & group->resident->layout->holders)) return;
    /* While the lock is let go, a call on another version may move the shards' edges again. */
    do {
        trivet_rwlock_end_read(lock);
        trivet_rwlock_begin_write(lock);
        trivet_cancel_defer();
        settle(group);
        trivet_cancel_resume();
        trivet_rwlock_end_write(lock);
        trivet_rwlock_begin_read(lock);
    } while (group->resident->layout->is_sharded &&
             !cuts_between_items(group->resident, group->host_copy));
}

void trivet_layout_leave(const trivet_device_group *group) {
    trivet_rwlock_end_read(&group->resident->layout->lock);
}

static size_t rows_on_devices(const trivet_resident *resident, size_t row_count) {
    size_t held = 0;
    TRIVET_EACH_DEVICE_OF (device, resident->runtime, resident->layout->holders)
        held += rows_held(resident->layout->rows[device->slot], row_count);
    return held;
}

bool trivet_layout_spills(const trivet_device_group *group) {
    const trivet_resident *resident = group->resident;
    const trivet_layout *layout = resident->layout;
    if (!layout->is_sharded) return layout->ready && !layout->holders;
    const size_t rows = ((const trivet_store *)group->host_copy)->row_count;
    return !trivet_device_group_has_host(resident->runtime) &&
           rows_on_devices(resident, rows) < rows;
}

void trivet_layout_note_spill(trivet_device_group *group) {
    const trivet_resident *resident = group->resident;
    const trivet_layout *layout = resident->layout;
    const trivet_store *store = store_of(group, layout->ready);
    /* A device's failure is the better explanation. */
    if (trivet_reason_is_failure(group->reason)) return;
    if (layout->refusal.status != TRIVET_OK || !store)
        group->failure.status = trivet_error_set(group->failure.cause, layout->refusal.status, "%s",
                                                 layout->refusal.message);
    else
        group->failure.status =
            trivet_error_set(group->failure.cause, TRIVET_ERROR_MEMORY,
                             "the devices have room for %zu of the %zu rows",
                             rows_on_devices(resident, store->row_count), store->row_count);
}
