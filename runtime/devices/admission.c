#include "runtime/devices/admission.h"

#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/devices/resident.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_called_off(const trivet_fleet *fleet) {
    return fleet->closing || trivet_process_is_exiting();
}

static trivet_status run_on_device(trivet_device *device, trivet_resident *resident,
                                   const trivet_job *job, trivet_error *error) {
    const trivet_fleet *fleet = device->fleet;
    if (is_called_off(fleet))
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "the runtime is shutting down");
    if (!resident->replicas[device->slot])
        resident->replicas[device->slot] = calloc(1, sizeof(trivet_replica));
    trivet_replica *replica = resident->replicas[device->slot];
    if (!replica) return trivet_out_of_memory(error);
    trivet_device_begin_step(device, "compiling", trivet_long_timeout_ns(fleet));
    if (!replica->built) TRIVET_TRY(trivet_replica_build(device, resident, replica, error));
    /* Twice the time-out lets the backend's own, which names the cause better, come first. A device
     * that is the CPU compiles further as it launches. */
    const uint64_t timeouts = device->candidate.is_host ? TRIVET_COMPILE_TIMEOUTS : 1;
    trivet_device_begin_step(device, "being tested", 2 * timeouts * fleet->timeout_ns);
    if (!trivet_resident_is_on(resident, device))
        TRIVET_TRY(trivet_replica_update(device, resident, replica, error));
    return trivet_device_run(device, replica->handle, job, error);
}

trivet_status trivet_admission_run(trivet_resident *resident, trivet_job *job,
                                   trivet_error *error) {
    trivet_device *device = resident->runtime->aim;
    job->screen_only = resident->runtime->screen_only;
    if (device->role == TRIVET_ROLE_HOST) return trivet_device_run(device, NULL, job, error);
    trivet_error cause;
    const trivet_status status = run_on_device(device, resident, job, &cause);
    if (status == TRIVET_OK) return status;
    /* Said at once, since cleaning up after a failed device may never end. */
    trivet_process_lock();
    trivet_device_fail(device, cause.message);
    trivet_events_deliver(device->fleet);
    trivet_process_unlock();
    return TRIVET_FAIL(error, status, "%s", cause.message);
}

void trivet_admission_discard(trivet_resident *resident) {
    const trivet_device *device = resident->runtime->aim;
    trivet_replica *replica = resident->replicas[device->slot];
    if (replica) trivet_replica_unbuild(device, replica);
    free(replica);
}

static trivet_status ask(trivet_device *device, trivet_operation operation, size_t units,
                         bool screen_only, trivet_answers *out_answers, trivet_error *error) {
    trivet_runtime runtime = {.fleet = device->fleet, .aim = device, .screen_only = screen_only};
    memset(out_answers, 0, sizeof *out_answers);
    trivet_status status = trivet_runtime_create_residents(&runtime, error);
    if (status == TRIVET_OK)
        status = trivet_operations[operation]->ask(&runtime, units, out_answers, error);
    trivet_runtime_destroy_residents(&runtime);
    return status;
}

static trivet_status compare(trivet_device *device, trivet_operation operation, bool screen_only,
                             bool *out_same, trivet_error *error) {
    const size_t units = device->candidate.compute_units;
    trivet_answers expected;
    trivet_answers found;
    trivet_device_begin_step(device, "being tested", trivet_long_timeout_ns(device->fleet));
    TRIVET_TRY(ask(device->fleet->host, operation, units, false, &expected, error));
    TRIVET_TRY(ask(device, operation, units, screen_only, &found, error));
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): the bits. */
    *out_same = memcmp(&expected, &found, sizeof found) == 0;
    return TRIVET_OK;
}

static trivet_status admit_to_screen(trivet_device *device, trivet_operation inexact,
                                     trivet_admission *out_admission, trivet_error *error) {
    TRIVET_TRY(compare(device, TRIVET_OPERATION_SEARCH, true, &out_admission->screens_only, error));
    if (!out_admission->screens_only)
        return TRIVET_FAIL(
            error, TRIVET_ERROR_DEVICE,
            "it gives wrong answers in the known-answer test, even if it only screens");
    (void)snprintf(
        out_admission->reason, sizeof out_admission->reason,
        "its %s operation differs from the CPU's in the known-answer test, so it only screens",
        trivet_operations[inexact]->name);
    return TRIVET_OK;
}

trivet_status trivet_admit(trivet_device *device, trivet_admission *out_admission,
                           trivet_error *error) {
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++) {
        bool same = true;
        if (device->backend->operations[operation] && !trivet_operations[operation]->is_internal)
            TRIVET_TRY(compare(device, operation, false, &same, error));
        if (!same) return admit_to_screen(device, operation, out_admission, error);
    }
    return TRIVET_OK;
}
