#include "runtime/devices/replica.h"

#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/os/platform.h"

#include <stdlib.h>

trivet_status trivet_replica_build(const trivet_device *device, trivet_operation operation,
                                   const void *host_copy, trivet_replica *replica,
                                   trivet_error *error) {
    const trivet_backend_operation *entry = device->backend->operations[operation];
    if (!entry)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED, "the backend lacks this operation");
    if (entry->create_replica)
        TRIVET_TRY(entry->create_replica(device->handle, host_copy, &replica->handle, error));
    replica->built = entry;
    return TRIVET_OK;
}

trivet_status trivet_replica_upload(const trivet_device *device, const trivet_replica *replica,
                                    const void *host_copy, trivet_interval rows,
                                    trivet_error *error) {
    const trivet_backend_operation *operation = replica->built;
    if (operation->hold_rows) operation->hold_rows(replica->handle, rows);
    if (!operation->update_replica) return TRIVET_OK;
    return operation->update_replica(device->handle, replica->handle, host_copy, error);
}

void trivet_replica_unbuild(const trivet_device *device, trivet_replica *replica) {
    const trivet_backend_operation *operation = replica->built;
    if (operation && operation->destroy_replica)
        operation->destroy_replica(device->handle, replica->handle);
    replica->built = NULL;
}

void trivet_replica_free(trivet_replica *replica) {
    LIST_REMOVE(replica, link);
    free(replica);
}

void trivet_resident_init_locks(trivet_resident *resident) {
    trivet_rwlock_init(&resident->lock);
    trivet_rwlock_init(&resident->turn);
    trivet_rwlock_init(&resident->long_turn);
}

const void *trivet_resident_take_host_copy(trivet_resident *resident) {
    if (!resident->is_versioned) return resident->host_copy;
    trivet_rwlock_begin_read(&resident->lock);
    const void *version = trivet_retain(resident->latest);
    trivet_rwlock_end_read(&resident->lock);
    return version;
}

bool trivet_resident_serves(const trivet_resident *resident, trivet_device *device,
                            const void *version) {
    if (!resident->is_versioned) return trivet_resident_is_on(resident, device);
    if (!trivet_device_enter(device)) return false;
    const bool is_near = trivet_resident_is_near(resident, device, version);
    trivet_device_leave(device);
    return is_near;
}

void trivet_resident_free(trivet_resident *resident) {
    trivet_release(resident->latest);
    if (resident->release) resident->release(resident->owner);
    free(resident->placement);
    free(resident->balance);
    free(resident->layout);
    free(resident);
}

void trivet_resident_unpin(trivet_resident *resident) {
    if (--resident->pins) return;
    LIST_REMOVE(resident, link);
    TRIVET_EACH_DEVICE (device, resident->runtime) {
        trivet_replica *replica =
            device->role == TRIVET_ROLE_DEVICE ? resident->replicas[device->slot] : NULL;
        if (!replica) continue;
        replica->resident = NULL;
        if (!device->opened) trivet_replica_free(replica);
        (void)trivet_device_thread_wake(device, NULL);
    }
    trivet_process_unlock();
    trivet_resident_free(resident);
    trivet_process_lock();
}

void trivet_replica_fail(trivet_device *device, trivet_replica *replica, double work,
                         trivet_status status, const char *cause) {
    trivet_error_set(&replica->outcome, status, "%s", cause);
    if (!trivet_is_refusal(status)) {
        trivet_device_fail(device, cause);
        return;
    }
    replica->refused_work = work;
    replica->refused_until_ns =
        trivet_now_ns() + trivet_back_off_ns(device->runtime, ++replica->refusals);
}

trivet_status trivet_replica_request(trivet_device *device, trivet_resident *resident,
                                     const void *version, trivet_error *error) {
    if (device->state != TRIVET_DEVICE_READY)
        return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", device->info.reason);
    if (trivet_resident_is_near(resident, device, version)) return TRIVET_OK;
    trivet_replica *replica = resident->replicas[device->slot];
    if (!replica) {
        replica = calloc(1, sizeof *replica);
        if (!replica) return trivet_out_of_memory(error);
        replica->resident = resident;
        LIST_INSERT_HEAD(&device->replicas, replica, link);
        resident->replicas[device->slot] = replica;
    }
    replica->wanted = true;
    const trivet_status status = trivet_device_thread_wake(device, error);
    if (status != TRIVET_OK) replica->wanted = false;
    return status;
}

trivet_status trivet_replica_await(trivet_device *device, trivet_resident *resident,
                                   const void *version, trivet_error *error) {
    TRIVET_TRY(trivet_replica_request(device, resident, version, error));
    return trivet_replica_await_after(device, resident, resident->replicas[device->slot]->attempts,
                                      error);
}

trivet_status trivet_replica_await_after(trivet_device *device, const trivet_resident *resident,
                                         unsigned attempts, trivet_error *error) {
    const trivet_replica *replica = resident->replicas[device->slot];
    while (replica->wanted && replica->attempts == attempts &&
           device->state == TRIVET_DEVICE_READY) {
        TRIVET_TRY(trivet_device_thread_wake(device, error));
        if (!trivet_device_wait_or_cancel(device))
            return TRIVET_FAIL(error, TRIVET_ERROR_CANCELLED, "the call was cancelled");
    }
    if (trivet_resident_is_on(resident, device)) return TRIVET_OK;
    /* A successful upload may be stale already, if the caller has not locked the resident. */
    if (replica->attempts != attempts)
        return TRIVET_FAIL(error, replica->outcome.status, "%s", replica->outcome.message);
    const bool stuck = trivet_device_is_overdue(device, trivet_now_ns());
    return TRIVET_FAIL(error, stuck ? TRIVET_ERROR_TIMEOUT : TRIVET_ERROR_DEVICE, "%s",
                       *device->info.reason ? device->info.reason : "the upload was called off");
}
