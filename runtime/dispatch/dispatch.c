/* Tries a job on the runtime's devices in order, until one completes it. If the caller named
 * backends, it waits for each device to be ready. Under "auto" it never waits: it starts the device
 * in the background, and uses the CPU. If devices share the work, sharing/share.c takes the job. */
#include "runtime/dispatch/dispatch.h"

#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/failover.h"
#include "runtime/dispatch/placement.h"
#include "runtime/dispatch/sharing/share.h"
#include "runtime/os/cancel.h"
#include "runtime/os/platform.h"

/* While a device warms up, the CPU runs a long job in ranges of this many multiply-adds a thread
 * (tens of milliseconds), so that the device can take over. Fewer rows would waste bandwidth. */
#define RANGE_WORK 4e9
enum {
    LEAST_RANGE_ROWS = 256,
    LAUNCH_NS = 12000,          /* a device cannot speed up a job that is shorter */
    WORTH_START_NS = 500000000, /* CPU time that pays for starting a driver */
    WORTH_UPLOAD_NS = 2000000   /* the least CPU time that pays for preparing a replica */
};

typedef struct call {
    trivet_runtime *runtime;
    trivet_resident *resident;
    trivet_job *job;
    trivet_trace *trace;
    size_t first;     /* the first row that is not done */
    trivet_size left; /* the rows that are not done */
    bool may_probe;

    /* The state of the current pass over the devices. */
    uint64_t now_ns;
    trivet_reason reason;
    bool warming;              /* a device that was skipped may be ready later */
    const trivet_device *full; /* the last device that had no room */
    const trivet_device *ran_on;
    trivet_failure failure;
} call;

static void trace_job(trivet_trace *trace, trivet_device *device, trivet_reason reason) {
    if (trivet_reason_distance(reason) >= trivet_reason_distance(trace->reason))
        *trace = (trivet_trace){trivet_device_bit(device), device, reason};
}

/* The functions from here on that return a reason say why the job must move on from this device, or
 * TRIVET_REASON_PREFERRED if it need not. */

static trivet_reason await_device(call *self, trivet_device *device) {
    if (device->state == TRIVET_DEVICE_READY) return TRIVET_REASON_PREFERRED;
    if (device->state == TRIVET_DEVICE_LOST ||
        (device->state == TRIVET_DEVICE_SET_ASIDE && trivet_now_ns() < device->retry_at_ns))
        return TRIVET_REASON_SET_ASIDE;
    trivet_process_lock();
    trivet_device_await_or_cancel(device);
    trivet_events_deliver_and_unlock(self->runtime);
    return device->state == TRIVET_DEVICE_READY ? TRIVET_REASON_PREFERRED : TRIVET_REASON_SET_ASIDE;
}

static bool needs_waking(const call *self, const trivet_device *device) {
    const trivet_device_state state = device->state;
    if (state == TRIVET_DEVICE_READY || state == TRIVET_DEVICE_STARTING)
        return trivet_device_is_overdue(device, self->now_ns);
    /* One device warms up at a time, so a fallback is started only when it is needed. */
    if (self->warming || device->action != TRIVET_ACTION_NONE || device->users) return false;
    if (state == TRIVET_DEVICE_IDLE) return self->runtime->awake;
    return state == TRIVET_DEVICE_SET_ASIDE && self->now_ns >= device->retry_at_ns;
}

static trivet_reason request_device(call *self, trivet_device *device) {
    if (needs_waking(self, device)) {
        trivet_process_lock();
        trivet_device_wake(device);
        trivet_events_deliver_and_unlock(self->runtime);
    }
    const trivet_device_state state = device->state;
    if (state == TRIVET_DEVICE_READY) return TRIVET_REASON_PREFERRED;
    if (state != TRIVET_DEVICE_IDLE && (state != TRIVET_DEVICE_STARTING || device->failures))
        return TRIVET_REASON_SET_ASIDE;
    self->warming = true;
    return self->runtime->awake ? TRIVET_REASON_WARMING : TRIVET_REASON_FASTER;
}

static trivet_reason await_replica(call *self, trivet_device *device) {
    trivet_error error;
    trivet_process_lock();
    const trivet_status status =
        trivet_replica_await(device, self->resident, self->job->host_copy, &error);
    trivet_events_deliver_and_unlock(self->runtime);
    if (status == TRIVET_OK) return TRIVET_REASON_PREFERRED;
    if (status != TRIVET_ERROR_CANCELLED) trivet_failure_log(device, error.message);
    return trivet_failure_note(&self->failure, device, status, error.message);
}

/* Under "auto", requests an upload only once the CPU time that it could have saved is twice the
 * last upload's. */
static trivet_reason request_replica(call *self, trivet_device *device) {
    trivet_resident *resident = self->resident;
    const trivet_replica *replica = resident->replicas[device->slot];
    if (!self->warming && !(replica && replica->wanted) &&
        (!self->runtime->choice.automatic ||
         resident->demand_ns >= trivet_max(WORTH_UPLOAD_NS, 2 * resident->upload_ns))) {
        trivet_process_lock();
        (void)trivet_replica_request(device, resident, self->job->host_copy, NULL);
        trivet_events_deliver_and_unlock(self->runtime);
    }
    self->warming = true;
    return TRIVET_REASON_WARMING;
}

static bool has_alternative(const call *self, const trivet_device *device) {
    if (!trivet_runtime_may_move_calls(self->runtime)) return false;
    for (device = device->next; device; device = device->next)
        if (trivet_device_is_in_play(device)) return true;
    return false;
}

static bool lacks_room(const call *self, const trivet_device *device) {
    /* Another driver has no more room on the same card. */
    if (self->full && device->twin == self->full && self->runtime->choice.automatic) return true;
    const double work = self->left.row_work * (double)self->left.rows;
    return trivet_resident_was_refused(self->resident, device, work) &&
           has_alternative(self, device);
}

static bool may_move_to_host(const trivet_runtime *runtime) {
    return trivet_runtime_may_move_calls(runtime) && trivet_device_is_in_play(runtime->host);
}

/* A named device is waited for, unless another's large write has left it far behind. */
static bool waits_for_replica(const call *self, const trivet_device *device) {
    return !self->runtime->choice.automatic &&
           !(self->job->skips_updates && trivet_resident_is_on(self->resident, device) &&
             may_move_to_host(self->runtime));
}

static trivet_reason make_ready(call *self, trivet_device *device) {
    const bool automatic = self->runtime->choice.automatic;
    if (self->warming && !automatic) return TRIVET_REASON_WARMING;
    if (lacks_room(self, device)) return TRIVET_REASON_NO_MEMORY;
    const trivet_reason reason = (automatic ? request_device : await_device)(self, device);
    if (reason != TRIVET_REASON_PREFERRED) return reason;
    if (!trivet_device_can_run(device, self->job->operation)) return TRIVET_REASON_INEXACT;
    if (trivet_resident_serves(self->resident, device, self->job->host_copy))
        return TRIVET_REASON_PREFERRED;
    const trivet_reason obstacle =
        (waits_for_replica(self, device) ? await_replica : request_replica)(self, device);
    /* A new replica may have failed its known-answer test. */
    return trivet_device_can_run(device, self->job->operation) ? obstacle : TRIVET_REASON_INEXACT;
}

/* Runs the next `rows` of the job. `reason` is why the device was chosen. */
static trivet_reason run_rows(call *self, trivet_device *device, size_t rows,
                              trivet_reason reason) {
    trivet_job *job = self->job;
    job->first = self->first;
    job->count = rows;
    job->work = self->left.row_work * (double)rows;
    const trivet_reason obstacle = trivet_attempt(self->resident, device, job, &self->failure);
    if (obstacle != TRIVET_REASON_PREFERRED) return obstacle;
    trace_job(self->trace, device, trivet_further(self->reason, reason));
    self->ran_on = device;
    self->first += rows;
    self->left.rows -= rows;
    return TRIVET_REASON_PREFERRED;
}

static trivet_reason run_on_faster(call *self, trivet_device *device) {
    trivet_placement *placement = self->resident->placement;
    const trivet_size size = self->left;
    trivet_plan plan =
        trivet_placement_plan(placement, device->slot, size, self->may_probe, self->now_ns);
    plan.rows = trivet_job_whole_rows(self->job, self->first, plan.rows);
    const bool on_host = plan.side == TRIVET_SIDE_CPU;
    trivet_reason reason = on_host ? TRIVET_REASON_FASTER : TRIVET_REASON_PREFERRED;
    if (plan.purpose == TRIVET_PURPOSE_PROBE) {
        reason = TRIVET_REASON_MEASURING;
        self->may_probe = false;
    }
    const uint64_t start_ns = plan.purpose == TRIVET_PURPOSE_SERVE ? 0 : trivet_now_ns();
    const trivet_reason obstacle =
        run_rows(self, on_host ? self->runtime->host : device, plan.rows, reason);
    if (obstacle == TRIVET_REASON_PREFERRED && plan.purpose != TRIVET_PURPOSE_SERVE)
        trivet_placement_record(placement, &plan, size, start_ns, trivet_now_ns());
    return obstacle;
}

static size_t rows_for_host(const call *self) {
    const trivet_size left = self->left;
    if (!self->warming) return left.rows;
    if (left.rows < 2 * LEAST_RANGE_ROWS || left.row_work * (double)left.rows < 2 * RANGE_WORK)
        return left.rows;
    const double threads = (double)trivet_workers_threads(self->runtime->services.workers);
    const double range_rows = RANGE_WORK * threads / left.row_work;
    if (2 * range_rows > (double)left.rows) return left.rows;
    return trivet_job_whole_rows(self->job, self->first,
                                 trivet_max((size_t)range_rows, LEAST_RANGE_ROWS));
}

/* Starts the GPU once CPU time, spent plus projected, reaches WORTH_START_NS. */
static void add_demand(const call *self, size_t rows_done) {
    trivet_runtime *runtime = self->runtime;
    const uint64_t end_ns = trivet_now_ns();
    const uint64_t ns = end_ns - self->now_ns;
    if (ns < LAUNCH_NS) return;
    if (self->ran_on == runtime->host && self->failure.status == TRIVET_OK) {
        const trivet_plan plan = {TRIVET_SIDE_CPU, TRIVET_PURPOSE_MEASURE, rows_done, 0};
        const trivet_size done = {rows_done, self->left.row_work};
        trivet_placement_record(self->resident->placement, &plan, done, self->now_ns, end_ns);
    }
    self->resident->demand_ns += ns;
    if (runtime->awake) return;
    const uint64_t spent_ns = atomic_fetch_add(&runtime->demand_ns, ns) + ns;
    const double ahead_ns = (double)ns * (double)self->left.rows / (double)rows_done;
    if ((double)spent_ns + ahead_ns >= WORTH_START_NS) runtime->awake = true;
}

static trivet_reason try_device(call *self, trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST)
        return run_rows(self, device, rows_for_host(self), TRIVET_REASON_PREFERRED);
    const trivet_reason obstacle = make_ready(self, device);
    if (obstacle != TRIVET_REASON_PREFERRED) return obstacle;
    return self->runtime->choice.automatic
               ? run_on_faster(self, device)
               : run_rows(self, device, self->left.rows, TRIVET_REASON_PREFERRED);
}

/* Notes why a device that was skipped had no room, from its earlier refusal. */
static void recall_refusal(call *self, const trivet_device *device) {
    trivet_process_lock();
    const trivet_error *refusal = &self->resident->replicas[device->slot]->outcome;
    trivet_failure_note(&self->failure, device, TRIVET_ERROR_MEMORY, refusal->message);
    trivet_process_unlock();
}

/* Tries each device in order. Returns true if one completed some rows. */
static bool walk(call *self) {
    self->now_ns = self->runtime->choice.automatic ? trivet_now_ns() : 0;
    self->reason = TRIVET_REASON_PREFERRED;
    self->warming = false;
    self->full = NULL;
    self->failure.status = TRIVET_OK;
    trivet_device *device = self->runtime->devices;
    for (; device; device = device->next) {
        if (!trivet_device_is_in_play(device)) continue;
        const trivet_reason obstacle = try_device(self, device);
        if (obstacle == TRIVET_REASON_PREFERRED) return true;
        /* Skip a driver's placeholder once discovery has finished. */
        if (!trivet_device_is_in_play(device)) continue;
        if (obstacle == TRIVET_REASON_NO_MEMORY) self->full = device;
        self->reason = trivet_further(self->reason, obstacle);
        if (trivet_must_stop(self->runtime, obstacle)) break;
    }
    if (self->failure.status == TRIVET_OK && device && self->reason == TRIVET_REASON_NO_MEMORY)
        recall_refusal(self, device);
    return false;
}

static trivet_status walk_until_done(trivet_resident *resident, trivet_job *job,
                                     trivet_trace *trace, trivet_error *error) {
    const trivet_job whole = *job;
    trivet_error cause;
    call self = {.runtime = resident->runtime,
                 .resident = resident,
                 .job = job,
                 .trace = trace,
                 .first = job->first,
                 .left = {job->count, job->work / (double)job->count},
                 .may_probe = true,
                 .failure = {.cause = &cause}};
    for (size_t rows = self.left.rows; rows && walk(&self); rows = self.left.rows)
        if (self.warming && self.runtime->choice.automatic)
            add_demand(&self, rows - self.left.rows);
    *job = whole;
    return self.left.rows ? trivet_failure_explain(&self.failure, self.runtime, error) : TRIVET_OK;
}

/* The shortest path, for a job that no other device could take. */
static trivet_status run_on_host(trivet_device *host, const trivet_job *job, trivet_reason reason,
                                 trivet_trace *trace, trivet_error *error) {
    TRIVET_TRY(trivet_device_run(host, NULL, job, error));
    trace_job(trace, host, reason);
    return TRIVET_OK;
}

static trivet_status place(trivet_resident *resident, trivet_job *job, trivet_trace *trace,
                           trivet_error *error) {
    const trivet_runtime *runtime = resident->runtime;
    if (runtime->host_only)
        return run_on_host(runtime->host, job, TRIVET_REASON_PREFERRED, trace, error);
    if (job->suits_host && may_move_to_host(runtime))
        return run_on_host(runtime->host, job, TRIVET_REASON_FASTER, trace, error);
    if (runtime->choice.shares) return trivet_share(resident, job, trace, error);
    if (runtime->choice.automatic && job->work < TRIVET_TINY_WORK)
        return run_on_host(runtime->host, job, TRIVET_REASON_FASTER, trace, error);
    return walk_until_done(resident, job, trace, error);
}

trivet_status trivet_dispatch(trivet_resident *resident, trivet_job *job, trivet_trace *trace,
                              trivet_error *error) {
    trivet_trace unasked = {0};
    if (!trace) trace = &unasked;
    TRIVET_TRY(trivet_check_cancelled(error));
    if (job->is_uncounted) return place(resident, job, trace, error);
    const uint64_t start_ticks = trivet_ticks();
    const trivet_status status = place(resident, job, trace, error);
    trivet_trace_count(trace, resident, trivet_call_kind_of(job->operation), job->count,
                       start_ticks, status);
    return status;
}
