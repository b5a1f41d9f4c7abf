#include "runtime/devices/admission.h"

#include "runtime/base/float_mode.h"
#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/lifetime.h"
#include "runtime/devices/replica.h"

#include <stdio.h>
#include <string.h>

/* Runs an operation's known-answer jobs on one device, on the calling thread. */
typedef struct tester {
    trivet_tester base;
    trivet_device *device;
    bool screen_only;
    trivet_replica replica;
} tester;

static trivet_status check_running(const trivet_runtime *runtime, trivet_error *error) {
    if (!runtime->closing && !trivet_process_is_exiting()) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "the runtime is shutting down");
}

/* Allows twice the time-out, so that the backend's own, which has a better message, expires first.
 * A device that runs on the CPU needs longer, since it also compiles at launch. */
static void begin_test(trivet_device *device) {
    const uint64_t timeouts = device->candidate.is_host ? TRIVET_COMPILE_TIMEOUTS : 1;
    trivet_device_begin_step(device, "being tested", 2 * timeouts * device->runtime->timeout_ns);
}

static trivet_status run_job(trivet_device *device, void *replica, const trivet_job *job,
                             trivet_error *error) {
    const trivet_status status = trivet_device_run(device, replica, job, error);
    if (status != TRIVET_ERROR_DEVICE) return status;
    return TRIVET_FAIL(error, status, "%s, in the known-answer test", error->message);
}

static trivet_status run_on_gpu(tester *self, const trivet_job *job, trivet_error *error) {
    trivet_device *device = self->device;
    const trivet_runtime *runtime = device->runtime;
    trivet_replica *replica = &self->replica;
    TRIVET_TRY(check_running(runtime, error));
    const bool is_new = !replica->built;
    trivet_device_begin_step(device, "compiling", trivet_long_timeout_ns(runtime));
    if (is_new)
        TRIVET_TRY(trivet_replica_build(device, job->operation, job->host_copy, replica, error));
    begin_test(device);
    if (is_new || !replica->built->follows)
        TRIVET_TRY(
            trivet_replica_upload(device, replica, job->host_copy, TRIVET_WHOLE_STORE, error));
    return run_job(device, replica->handle, job, error);
}

static trivet_status run(trivet_tester *base, trivet_job *job, trivet_error *error) {
    tester *self = (tester *)base;
    trivet_device *device = self->device;
    job->screen_only = self->screen_only;
    if (device->role == TRIVET_ROLE_HOST) return trivet_device_run(device, NULL, job, error);
    const trivet_status status = run_on_gpu(self, job, error);
    (void)trivet_float_mode_enter(); /* a driver or its compiler may have changed the mode */
    if (status == TRIVET_OK) return status;
    /* Reported at once, since freeing a failed device's replica may never return. */
    trivet_process_lock();
    trivet_device_fail(device, error->message);
    trivet_events_deliver_and_unlock(device->runtime);
    return status;
}

static void drop_replica(trivet_tester *base) {
    tester *self = (tester *)base;
    trivet_replica_unbuild(self->device, &self->replica);
    self->replica.handle = NULL;
}

static trivet_status ask(trivet_device *device, trivet_operation operation, size_t units,
                         bool screen_only, trivet_answers *out_answers, trivet_error *error) {
    tester self = {.base = {&device->runtime->services, units, run, drop_replica},
                   .device = device,
                   .screen_only = screen_only};
    memset(out_answers, 0, sizeof *out_answers);
    (void)trivet_float_mode_enter(); /* opening the device may have changed the mode */
    const trivet_status status = trivet_operations[operation]->ask(&self.base, out_answers, error);
    drop_replica(&self.base);
    return status;
}

static bool are_same(const trivet_answers *a, const trivet_answers *b) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): the bits. */
    return memcmp(a, b, sizeof *a) == 0;
}

static trivet_status compare(trivet_device *device, trivet_operation operation, bool screen_only,
                             bool *out_same, trivet_error *error) {
    const size_t units = device->candidate.compute_units;
    trivet_answers expected;
    trivet_answers found;
    trivet_device_begin_step(device, "being tested", trivet_long_timeout_ns(device->runtime));
    TRIVET_TRY(ask(device->runtime->host, operation, units, false, &expected, error));
    TRIVET_TRY(ask(device, operation, units, screen_only, &found, error));
    *out_same = are_same(&expected, &found);
    return TRIVET_OK;
}

static trivet_status admit_to_screen(trivet_device *device, trivet_operation inexact,
                                     trivet_admission *out_admission, trivet_error *error) {
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++) {
        bool same = true;
        if (trivet_operations[operation]->can_screen)
            TRIVET_TRY(compare(device, operation, true, &same, error));
        if (!same)
            return TRIVET_FAIL(
                error, TRIVET_ERROR_DEVICE,
                "it gives wrong answers in the known-answer test, even if it only screens");
    }
    out_admission->screens_only = true;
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
        if (device->backend->operations[operation] && trivet_operations[operation]->ask)
            TRIVET_TRY(compare(device, operation, false, &same, error));
        if (!same) return admit_to_screen(device, operation, out_admission, error);
    }
    return TRIVET_OK;
}

/* The `run` of a tester whose replica is uploaded already. */
static trivet_status run_on_replica(trivet_tester *base, trivet_job *job, trivet_error *error) {
    const tester *self = (tester *)base;
    TRIVET_TRY(check_running(self->device->runtime, error));
    if (self->device->role != TRIVET_ROLE_HOST) begin_test(self->device);
    (void)trivet_float_mode_enter(); /* a driver or its compiler may have changed the mode */
    return run_job(self->device, self->replica.handle, job, error);
}

trivet_status trivet_admit_replica(trivet_device *device, const trivet_resident *resident,
                                   trivet_admission *out_admission, trivet_error *error) {
    const trivet_operation_descriptor *operation = trivet_operations[resident->operation];
    if (!operation->ask_about) return TRIVET_OK;
    trivet_answers expected = {0};
    trivet_answers found = {0};
    tester self = {
        .base = {&device->runtime->services, device->candidate.compute_units, run_on_replica, NULL},
        .device = device->runtime->host};
    trivet_device_begin_step(device, "being tested", trivet_long_timeout_ns(device->runtime));
    TRIVET_TRY(operation->ask_about(&self.base, resident->host_copy, &expected, error));
    self.device = device;
    self.replica.handle = resident->replicas[device->slot]->handle;
    TRIVET_TRY(operation->ask_about(&self.base, resident->host_copy, &found, error));
    if (!are_same(&expected, &found))
        (void)snprintf(out_admission->reason, sizeof out_admission->reason,
                       "its %s operation differs from the CPU's in the known-answer test, so it "
                       "runs only the others",
                       operation->name);
    return TRIVET_OK;
}
