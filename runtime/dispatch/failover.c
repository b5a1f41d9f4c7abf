#include "runtime/dispatch/failover.h"

#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/replica.h"

trivet_reason trivet_failure_note(trivet_failure *failure, const trivet_device *device,
                                  trivet_status status, const char *message) {
    trivet_reason reason = TRIVET_REASON_FAILED;
    if (trivet_is_refusal(status))
        reason = TRIVET_REASON_NO_MEMORY;
    else if (status == TRIVET_ERROR_TIMEOUT)
        reason = TRIVET_REASON_TIMEOUT;
    else
        status = TRIVET_ERROR_DEVICE;
    failure->status =
        trivet_error_set(failure->cause, status, "%s: %s", device->info.name, message);
    return reason;
}

void trivet_failure_log(const trivet_device *device, const char *message) {
    trivet_log(&device->runtime->services.logger, TRIVET_LOG_INFO, "a job failed on %s: %s",
               device->info.name, message);
}

trivet_status trivet_failure_explain(const trivet_failure *failure, trivet_runtime *runtime,
                                     trivet_error *error) {
    TRIVET_TRY(trivet_check_cancelled(error));
    if (failure->status != TRIVET_OK)
        return TRIVET_FAIL(error, failure->status, "%s", failure->cause->message);
    trivet_process_lock();
    const trivet_status status = trivet_runtime_explain(runtime, error);
    trivet_process_unlock();
    return status;
}

static trivet_reason run_entered(const trivet_resident *resident, trivet_device *device,
                                 trivet_job *job, trivet_failure *failure) {
    /* The device may have failed and restarted since the caller chose it. */
    if (device->role != TRIVET_ROLE_HOST &&
        !(trivet_resident_is_on(resident, device) && trivet_device_can_run(device, job->operation)))
        return TRIVET_REASON_SET_ASIDE;
    trivet_replica *replica = resident->replicas[device->slot];
    job->screen_only = device->screens_only;
    trivet_error error;
    const trivet_status status =
        trivet_device_run(device, replica ? replica->handle : NULL, job, &error);
    if (status == TRIVET_OK) {
        if (replica) trivet_replica_succeed(device, replica, job->work);
        return TRIVET_REASON_PREFERRED;
    }
    if (status == TRIVET_ERROR_CANCELLED) return TRIVET_REASON_FAILED;
    trivet_process_lock();
    if (replica) trivet_replica_fail(device, replica, job->work, status, error.message);
    const trivet_reason reason = trivet_failure_note(failure, device, status, error.message);
    trivet_events_deliver_and_unlock(device->runtime);
    trivet_failure_log(device, error.message);
    return reason;
}

trivet_reason trivet_attempt(const trivet_resident *resident, trivet_device *device,
                             trivet_job *job, trivet_failure *failure) {
    if (!trivet_device_enter(device)) return TRIVET_REASON_SET_ASIDE;
    const trivet_reason obstacle = run_entered(resident, device, job, failure);
    trivet_device_leave(device);
    return obstacle;
}
