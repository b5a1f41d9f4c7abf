#include "runtime/devices/resident.h"

#include "runtime/base/support.h"
#include "runtime/devices/admission.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/dispatch/sharing/balance.h"
#include "runtime/dispatch/sharing/layout.h"

#include <stdlib.h>

/* Admission's residents belong to one thread. They are not listed, and a fork does not wait for
 * them, since a caller that the fork does wait for may be waiting for admission. */
static bool is_private(const trivet_resident *resident) { return resident->runtime->aim; }

static void free_resident(trivet_resident *resident) {
    if (resident->release) resident->release(resident->owner);
    trivet_placement_destroy(resident->placement);
    trivet_balance_destroy(resident->balance);
    free(resident->layout);
    free(resident);
}

/* Gives it what dispatch needs under the fleet's choice. False if there is no memory. */
static bool equip(trivet_resident *resident) {
    const trivet_choice *choice = &resident->fleet->choice;
    if (choice->shares) {
        resident->layout = trivet_layout_create();
        resident->balance = trivet_balance_create();
        return resident->layout && resident->balance;
    }
    if (choice->automatic) resident->placement = trivet_placement_create();
    return !choice->automatic || resident->placement;
}

trivet_status trivet_resident_create(trivet_runtime *runtime, trivet_operation operation,
                                     const void *host_copy, trivet_resident **out_resident,
                                     trivet_error *error) {
    trivet_fleet *fleet = runtime->fleet;
    trivet_resident *resident = calloc(1, sizeof *resident);
    if (!resident) return trivet_out_of_memory(error);
    resident->runtime = runtime;
    resident->fleet = fleet;
    resident->operation = operation;
    resident->host_copy = host_copy;
    resident->version = 1;
    resident->pins = 1;
    trivet_rwlock_init(&resident->lock);
    if (!is_private(resident)) {
        if (!equip(resident)) {
            free_resident(resident);
            return trivet_out_of_memory(error);
        }
        trivet_process_lock();
        LIST_INSERT_HEAD(&fleet->residents, resident, link);
        trivet_process_unlock();
    }
    *out_resident = resident;
    return TRIVET_OK;
}

void trivet_resident_unpin(trivet_resident *resident) {
    if (--resident->pins) return;
    LIST_REMOVE(resident, link);
    TRIVET_EACH_DEVICE (device, resident->fleet) {
        trivet_replica *replica =
            device->role == TRIVET_ROLE_DEVICE ? resident->replicas[device->slot] : NULL;
        if (!replica) continue;
        replica->resident = NULL;
        if (!device->opened) trivet_replica_free(replica);
        (void)trivet_device_thread_wake(device, NULL);
    }
    trivet_process_unlock();
    free_resident(resident);
    trivet_process_lock();
}

/* Where it costs only a moment, the devices' memory is free again when this returns. */
static void retire(trivet_resident *resident) {
    trivet_fleet *fleet = resident->fleet;
    bool has_replica[TRIVET_MAX_DEVICES];
    trivet_process_lock();
    resident->retired = true;
    for (size_t slot = 0; slot < TRIVET_MAX_DEVICES; slot++) {
        trivet_replica *replica = resident->replicas[slot];
        has_replica[slot] = replica;
        if (replica) replica->wanted = false;
    }
    trivet_resident_unpin(resident);
    TRIVET_EACH_DEVICE (device, fleet) {
        if (device->role == TRIVET_ROLE_DEVICE && has_replica[device->slot])
            trivet_device_thread_await_cleanup(device);
    }
    trivet_events_deliver(fleet);
    trivet_process_unlock();
}

void trivet_resident_destroy(trivet_resident *resident, trivet_release *release, void *owner) {
    if (!resident) {
        if (release) release(owner);
        return;
    }
    resident->release = release;
    resident->owner = owner;
    if (is_private(resident)) {
        trivet_admission_discard(resident);
        free_resident(resident);
    } else {
        retire(resident);
    }
}

trivet_resident *trivet_runtime_resident(trivet_runtime *runtime, trivet_operation operation) {
    return runtime->residents[operation];
}

trivet_status trivet_runtime_create_residents(trivet_runtime *runtime, trivet_error *error) {
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++)
        if (!trivet_operations[operation]->has_host_copy)
            TRIVET_TRY(trivet_resident_create(runtime, operation, NULL,
                                              &runtime->residents[operation], error));
    return TRIVET_OK;
}

void trivet_runtime_destroy_residents(trivet_runtime *runtime) {
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++)
        trivet_resident_destroy(runtime->residents[operation], NULL, NULL);
}

void trivet_resident_begin_read(trivet_resident *resident) {
    trivet_rwlock_begin_read(&resident->lock);
}

void trivet_resident_end_read(trivet_resident *resident) {
    trivet_rwlock_end_read(&resident->lock);
}

void trivet_resident_begin_exclusive(trivet_resident *resident) {
    trivet_rwlock_begin_write(&resident->lock);
    if (!is_private(resident)) trivet_process_begin_change();
}

void trivet_resident_end_exclusive(trivet_resident *resident) {
    if (!is_private(resident)) trivet_process_end_change();
    trivet_rwlock_end_write(&resident->lock);
}

/* Uploads are waited for outside the resident's lock, so that readers go on meanwhile. */
void trivet_resident_begin_write(trivet_resident *resident) {
    for (;;) {
        trivet_resident_begin_exclusive(resident);
        trivet_process_lock();
        if (!resident->uploads) break;
        trivet_resident_end_exclusive(resident);
        while (resident->uploads) trivet_process_wait(resident->fleet->timeout_ns);
        trivet_process_unlock();
    }
    resident->changing = true;
    trivet_process_unlock();
}

static bool follows(const trivet_device *device, const trivet_replica *replica) {
    const trivet_backend_operation *operation = replica->built;
    return device->state == TRIVET_DEVICE_READY && operation && operation->follows &&
           trivet_resident_is_on(replica->resident, device) &&
           operation->follows(replica->handle, replica->resident->host_copy);
}

void trivet_resident_end_write(trivet_resident *resident, bool changed) {
    trivet_process_lock();
    resident->changing = false;
    TRIVET_EACH_DEVICE (device, resident->fleet) {
        if (is_private(resident) || device->role != TRIVET_ROLE_DEVICE) continue;
        trivet_replica *replica = resident->replicas[device->slot];
        if (!replica) continue;
        if (changed && follows(device, replica)) replica->version++;
        if (replica->wanted && trivet_device_thread_wake(device, NULL) != TRIVET_OK)
            replica->wanted = false;
    }
    if (changed) resident->version++;
    trivet_process_unlock();
    trivet_resident_end_exclusive(resident);
}
