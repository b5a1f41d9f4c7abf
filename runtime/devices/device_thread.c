/* Each action is called with the lock held, and releases it around calls to the driver. */
#include "runtime/devices/device_thread.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/devices/admission.h"
#include "runtime/devices/device.h"
#include "runtime/devices/discovery.h"
#include "runtime/devices/events.h"
#include "runtime/devices/lifetime.h"
#include "runtime/devices/replica.h"
#include "runtime/os/platform.h"

typedef struct pending {
    trivet_device_action action;
    trivet_replica *replica;
} pending;

/* A start that succeeds counts even after its time-out, so that a slow driver is still used. */
static void start(trivet_device *device) {
    trivet_runtime *runtime = device->runtime;
    trivet_error error;
    trivet_admission admission = {0};
    trivet_process_unlock();
    trivet_device_begin_step(device, "starting", runtime->timeout_ns);
    trivet_status status = device->backend->open(&runtime->services, &device->candidate,
                                                 runtime->timeout_ns, &device->handle, &error);
    const bool opened = status == TRIVET_OK;
    if (opened) status = trivet_admit(device, &admission, &error);
    trivet_process_lock();
    device->opened = opened;
    if (status != TRIVET_OK) {
        trivet_device_fail(device, error.message);
    } else if (device->state != TRIVET_DEVICE_LOST) {
        device->screens_only = admission.screens_only;
        device->inexact_operations = 0;
        trivet_device_set_state(device, TRIVET_DEVICE_READY, admission.reason);
    }
}

static trivet_status compile(trivet_device *device, trivet_replica *replica, trivet_error *error) {
    const trivet_resident *resident = replica->resident;
    trivet_process_unlock();
    trivet_device_begin_step(device, "compiling", trivet_long_timeout_ns(device->runtime));
    const trivet_status status =
        trivet_replica_build(device, resident->operation, resident->host_copy, replica, error);
    trivet_process_lock();
    return status;
}

static trivet_interval rows_for(const trivet_resident *resident, const trivet_device *device) {
    return resident->shards ? resident->shards[device->slot] : TRIVET_WHOLE_STORE;
}

static trivet_status upload(trivet_device *device, trivet_replica *replica, trivet_error *error) {
    trivet_resident *resident = replica->resident;
    const trivet_interval rows = rows_for(resident, device);
    resident->uploads++;
    trivet_process_unlock();
    trivet_device_begin_step(device, "uploading", trivet_long_timeout_ns(device->runtime));
    const uint64_t start_ns = trivet_now_ns();
    trivet_admission admission = {0};
    const void *host_copy = trivet_resident_take_host_copy(resident);
    trivet_status status = trivet_replica_upload(device, replica, host_copy, rows, error);
    trivet_resident_return_host_copy(resident, host_copy);
    if (status == TRIVET_OK) status = trivet_admit_replica(device, resident, &admission, error);
    resident->upload_ns = trivet_now_ns() - start_ns;
    resident->demand_ns = 0;
    trivet_process_lock();
    resident->uploads--;
    if (status != TRIVET_OK) replica->version = 0;
    TRIVET_TRY(status);
    if (*admission.reason && device->state == TRIVET_DEVICE_READY) {
        device->inexact_operations |= 1U << resident->operation;
        trivet_device_set_state(device, TRIVET_DEVICE_READY, admission.reason);
    }
    /* The layout may have given the device other rows during the upload. */
    if (trivet_intervals_are_equal(rows, rows_for(resident, device)))
        replica->version = resident->version;
    if (replica->refused_work == 0) replica->refusals = 0;
    return TRIVET_OK;
}

/* Compiles or uploads. They are separate actions, so that only the upload makes a writer wait. */
static void prepare(trivet_device *device, trivet_replica *replica) {
    trivet_resident *resident = replica->resident;
    trivet_error error;
    resident->pins++;
    const bool last_step = replica->built;
    const trivet_status status = (last_step ? upload : compile)(device, replica, &error);
    if (last_step || status != TRIVET_OK) {
        replica->wanted = false;
        replica->attempts++;
        replica->outcome.status = status;
    }
    if (status != TRIVET_OK) trivet_replica_fail(device, replica, 0, status, error.message);
    trivet_process_notify();
    trivet_resident_unpin(resident);
}

/* The replica stays listed meanwhile, for the child of a fork to free. */
static void discard(trivet_device *device, trivet_replica *replica) {
    trivet_process_unlock();
    trivet_device_begin_step(device, "freeing memory", device->runtime->timeout_ns);
    trivet_replica_unbuild(device, replica);
    trivet_process_lock();
    replica->version = 0;
    replica->wanted = false;
    if (replica->resident) return;
    trivet_replica_free(replica);
    device->runtime->discards++;
}

static void close_device(trivet_device *device) {
    trivet_process_unlock();
    trivet_device_begin_step(device, "closing", device->runtime->timeout_ns);
    device->backend->close(device->handle);
    trivet_process_lock();
    device->opened = false;
    trivet_replica *replica;
    LIST_FOREACH (replica, &device->replicas, link) replica->wanted = false;
}

/* Discards come first, so that memory is freed before more is allocated. */
static pending next_while_ready(const trivet_device *device) {
    pending next = {TRIVET_ACTION_NONE, NULL};
    trivet_replica *replica;
    LIST_FOREACH (replica, &device->replicas, link) {
        if (!replica->resident) return (pending){TRIVET_ACTION_DISCARD, replica};
        if (replica->wanted && !(replica->built && replica->resident->changing))
            next = (pending){TRIVET_ACTION_PREPARE, replica};
    }
    return next;
}

static pending next_to_close(const trivet_device *device) {
    trivet_replica *replica;
    LIST_FOREACH (replica, &device->replicas, link) {
        if (replica->built || !replica->resident) return (pending){TRIVET_ACTION_DISCARD, replica};
    }
    return (pending){TRIVET_ACTION_CLOSE, NULL};
}

static pending next_action(const trivet_device *device) {
    const pending none = {TRIVET_ACTION_NONE, NULL};
    const bool closing = device->runtime->closing;
    if (device->role == TRIVET_ROLE_HOST || trivet_process_is_exiting()) return none;
    if (!device->opened)
        return device->start_wanted && !closing ? (pending){TRIVET_ACTION_START, NULL} : none;
    if (device->state == TRIVET_DEVICE_READY && !closing) return next_while_ready(device);
    return device->users ? none : next_to_close(device);
}

static void do_action(trivet_device *device, pending next) {
    device->action = next.action;
    if (next.action == TRIVET_ACTION_START) {
        device->start_wanted = false;
        (device->role == TRIVET_ROLE_DRIVER ? trivet_discover : start)(device);
    } else if (next.action == TRIVET_ACTION_PREPARE) {
        prepare(device, next.replica);
    } else if (next.action == TRIVET_ACTION_DISCARD) {
        discard(device, next.replica);
    } else {
        close_device(device);
    }
    device->deadline_ns = 0;
    device->action = TRIVET_ACTION_NONE;
    trivet_process_notify();
}

static void do_actions(trivet_device *device) {
    for (;;) {
        trivet_events_deliver(device->runtime);
        const pending next = next_action(device);
        if (next.action == TRIVET_ACTION_NONE) break;
        do_action(device, next);
    }
    device->running = false;
    trivet_process_notify();
}

static void *thread_body(void *argument) {
    trivet_device *device = argument;
    trivet_runtime *runtime = device->runtime;
    (void)trivet_float_mode_enter();
    trivet_process_lock();
    do_actions(device);
    trivet_runtime_release_and_unlock(runtime);
    return NULL;
}

trivet_status trivet_device_thread_wake(trivet_device *device, trivet_error *error) {
    if (trivet_process_is_exiting())
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "the process is exiting");
    if (device->running || next_action(device).action == TRIVET_ACTION_NONE) return TRIVET_OK;
    if (device->joinable) pthread_detach(device->thread);
    device->joinable = false;
    TRIVET_TRY(trivet_thread_start("trivet-device", thread_body, device, &device->thread, error));
    device->running = device->joinable = true;
    device->runtime->references++;
    return TRIVET_OK;
}

static bool is_cleaning_up(const trivet_device *device) {
    if (!device->running || trivet_device_is_overdue(device, trivet_now_ns())) return false;
    const trivet_device_action action =
        device->action == TRIVET_ACTION_NONE ? next_action(device).action : device->action;
    if (action == TRIVET_ACTION_NONE) return device->runtime->closing;
    return action == TRIVET_ACTION_DISCARD || action == TRIVET_ACTION_CLOSE;
}

void trivet_device_thread_await_cleanup(trivet_device *device) {
    /* If no thread can start, work on this one: it is the last chance to free the device. */
    if (trivet_device_thread_wake(device, NULL) == TRIVET_ERROR_MEMORY &&
        device->runtime->closing) {
        device->running = true;
        do_actions(device);
    }
    while (is_cleaning_up(device)) trivet_device_wait(device);
}
