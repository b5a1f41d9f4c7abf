/* The states of a device:
 *
 *     idle -> starting -> ready -> set aside -> (closed, and after a back-off) starting ...
 *
 * Missing, unused and lost are final. There is no timer: a call that needs a device checks the
 * clock. Unless it says otherwise, each function needs the lock, and may queue events. */
#ifndef TRIVET_RUNTIME_DEVICES_DEVICE_H
#define TRIVET_RUNTIME_DEVICES_DEVICE_H

#include "runtime/base/support.h"
#include "runtime/devices/state.h"
#include "runtime/os/platform.h"

/* An idle entry, not yet in the runtime's list; NULL if there is no memory. Needs no lock. */
trivet_device *trivet_device_create(trivet_runtime *runtime, const trivet_backend *backend,
                                    trivet_role role, const trivet_candidate *candidate);

/* Whether calls consider the device: it is neither missing nor unused. Needs no lock. */
static inline bool trivet_device_is_in_play(const trivet_device *device) {
    const trivet_device_state state = device->state;
    return state != TRIVET_DEVICE_MISSING && state != TRIVET_DEVICE_UNUSED;
}

/* Whether its arithmetic is good enough for this operation. Needs no lock. */
static inline bool trivet_device_can_run(const trivet_device *device, trivet_operation operation) {
    if (device->inexact_operations >> operation & 1) return false;
    return !device->screens_only || trivet_operations[operation]->can_screen;
}

/* For the device's own thread, with or without the lock: its next step must end within `limit_ns`.
 * `step` completes the message "timed out while". */
static inline void trivet_device_begin_step(trivet_device *device, const char *step,
                                            uint64_t limit_ns) {
    device->step = step;
    device->deadline_ns = trivet_now_ns() + limit_ns;
}

/* The time-out for compiling or uploading, which may take longer than any kernel. */
uint64_t trivet_long_timeout_ns(const trivet_runtime *runtime);

/* Whether its thread seems stuck in the driver. Needs no lock. */
static inline bool trivet_device_is_overdue(const trivet_device *device, uint64_t now_ns) {
    const uint64_t deadline_ns = device->deadline_ns;
    return deadline_ns && now_ns >= deadline_ns;
}

/* Whether a backend's failure only refuses this work, and leaves the device usable. */
static inline bool trivet_is_refusal(trivet_status status) {
    return status == TRIVET_ERROR_MEMORY || status == TRIVET_ERROR_LIMIT ||
           status == TRIVET_ERROR_UNSUPPORTED;
}

/* How long to wait before a retry, after this many consecutive failures. Needs no lock. */
uint64_t trivet_back_off_ns(const trivet_runtime *runtime, unsigned failures);

void trivet_device_set_state(trivet_device *device, trivet_device_state state, const char *reason);

/* Sets the device aside, unless it already is. If its driver is lost, marks the backend lost. */
void trivet_device_fail(trivet_device *device, const char *reason);

/* Fails the device if its thread is overdue. */
void trivet_device_check(trivet_device *device);

/* Starts the device in the background, if it is idle or its back-off is over. */
void trivet_device_wake(trivet_device *device);

/* Wakes the device, and waits until it has started, failed or timed out. */
void trivet_device_await(trivet_device *device);

/* Releases the lock until any state changes or the device's deadline passes, then checks it. */
void trivet_device_wait(trivet_device *device);

/* The same two, for a call that may be cancelled. They then return early, the second with false. */
void trivet_device_await_or_cancel(trivet_device *device);
bool trivet_device_wait_or_cancel(trivet_device *device);

/* Without the lock: keeps a ready device open for a job. False if it is not ready. */
bool trivet_device_enter(trivet_device *device);
void trivet_device_leave(trivet_device *device);

/* Without the lock: runs a job to its end on a device that stays open meanwhile. */
static inline trivet_status trivet_device_run(const trivet_device *device, void *replica,
                                              const trivet_job *job, trivet_error *error) {
    const trivet_backend *backend = device->backend;
    void *ticket = NULL;
    TRIVET_TRY(
        backend->operations[job->operation]->start(device->handle, replica, job, &ticket, error));
    if (!ticket) return TRIVET_OK;
    const trivet_status status = backend->wait(ticket, device->runtime->timeout_ns, error);
    if (status != TRIVET_OK) backend->abandon(ticket);
    return status;
}

/* Joins the device's thread, if it has finished. Whoever frees the runtime needs no lock. */
void trivet_device_join_thread(trivet_device *device);

/* Frees the records of the device's replicas, without calling the driver. */
void trivet_device_forget_replicas(trivet_device *device);

#endif
