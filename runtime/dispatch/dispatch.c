/* A job walks down the fleet's devices until one has done it. Where backends are named it waits for
 * each to be ready. Under "auto" it never waits: it sets the device going, and takes the CPU.
 * Where several devices share the work, sharing/share.c takes the job instead. */
#include "runtime/dispatch/dispatch.h"

#include "runtime/base/support.h"
#include "runtime/devices/admission.h"
#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/devices/resident.h"
#include "runtime/dispatch/reasons.h"
#include "runtime/dispatch/sharing/crew.h"
#include "runtime/dispatch/sharing/share.h"
#include "runtime/os/platform.h"

/* While a device warms up, the CPU takes a long job in parts of this many multiply-adds a thread
 * (tens of milliseconds), so that the device can take over. Fewer rows would waste bandwidth. */
#define PART_WORK 4e9
enum {
    LEAST_PART_ROWS = 256,
    LAUNCH_NS = 12000,          /* a device cannot speed up a job that is shorter */
    WORTH_START_NS = 500000000, /* CPU time that pays for starting a driver */
    WORTH_UPLOAD_NS = 2000000   /* and the least that pays for preparing a replica */
};

typedef struct call {
    trivet_fleet *fleet;
    trivet_resident *resident;
    trivet_job *job;
    trivet_report *report;
    size_t first;     /* the first row that is not done */
    trivet_size left; /* from there on */
    bool may_probe;

    /* Of the walk in hand. */
    uint64_t now_ns;
    trivet_reason reason;
    bool warming;              /* a device that was passed may serve later */
    const trivet_device *full; /* the last device that had no room */
    const trivet_device *ran_on;

    trivet_status status; /* of the last failure, which `cause` describes */
    trivet_error *cause;
} call;

static trivet_status run(const trivet_device *device, void *replica, const trivet_job *job,
                         trivet_reason reason, trivet_report *report, trivet_error *error) {
    TRIVET_TRY(trivet_device_run(device, replica, job, error));
    if (trivet_reason_distance(reason) >= trivet_reason_distance(report->reason)) {
        report->device = device->info.name;
        report->reason = reason;
    }
    return TRIVET_OK;
}

static trivet_reason note_failure(call *self, const trivet_device *device, trivet_status status) {
    self->status =
        trivet_error_set(self->cause, status, "%s: %s", device->info.name, self->cause->message);
    trivet_log(&self->fleet->services.logger, TRIVET_LOG_INFO, "a job failed on %s",
               self->cause->message);
    if (trivet_is_refusal(status)) return TRIVET_REASON_NO_MEMORY;
    if (status == TRIVET_ERROR_TIMEOUT) return TRIVET_REASON_TIMEOUT;
    self->status = TRIVET_ERROR_DEVICE;
    return TRIVET_REASON_FAILED;
}

static trivet_status run_rows(call *self, const trivet_device *device, void *replica, size_t rows,
                              trivet_reason reason) {
    trivet_job *job = self->job;
    job->first = self->first;
    job->count = rows;
    job->work = self->left.row_work * (double)rows;
    job->screen_only = device->screens_only;
    TRIVET_TRY(
        run(device, replica, job, trivet_further(self->reason, reason), self->report, self->cause));
    self->ran_on = device;
    self->first += rows;
    self->left.rows -= rows;
    return TRIVET_OK;
}

static void unlock(trivet_fleet *fleet) {
    trivet_events_deliver(fleet);
    trivet_process_unlock();
}

/* The functions from here on that return a reason say why the job must move on from this device, or
 * TRIVET_REASON_PREFERRED if it need not. */

static trivet_reason await_device(call *self, trivet_device *device) {
    if (device->state == TRIVET_DEVICE_READY) return TRIVET_REASON_PREFERRED;
    if (device->state == TRIVET_DEVICE_LOST ||
        (device->state == TRIVET_DEVICE_SET_ASIDE && trivet_now_ns() < device->retry_at_ns))
        return TRIVET_REASON_SET_ASIDE;
    trivet_process_lock();
    trivet_device_await(device);
    unlock(self->fleet);
    return device->state == TRIVET_DEVICE_READY ? TRIVET_REASON_PREFERRED : TRIVET_REASON_SET_ASIDE;
}

static bool needs_waking(const call *self, const trivet_device *device) {
    const trivet_device_state state = device->state;
    if (state == TRIVET_DEVICE_READY || state == TRIVET_DEVICE_STARTING)
        return trivet_device_is_overdue(device, self->now_ns);
    /* One device warms up at a time, so a fallback is started only when it is needed. */
    if (self->warming || device->action != TRIVET_ACTION_NONE || device->users) return false;
    if (state == TRIVET_DEVICE_IDLE) return self->fleet->awake;
    return state == TRIVET_DEVICE_SET_ASIDE && self->now_ns >= device->retry_at_ns;
}

static trivet_reason nudge_device(call *self, trivet_device *device) {
    if (needs_waking(self, device)) {
        trivet_process_lock();
        trivet_device_wake(device);
        unlock(self->fleet);
    }
    const trivet_device_state state = device->state;
    if (state == TRIVET_DEVICE_READY) return TRIVET_REASON_PREFERRED;
    if (state != TRIVET_DEVICE_IDLE && (state != TRIVET_DEVICE_STARTING || device->failures))
        return TRIVET_REASON_SET_ASIDE;
    self->warming = true;
    return self->fleet->awake ? TRIVET_REASON_WARMING : TRIVET_REASON_FASTER;
}

static trivet_reason await_replica(call *self, trivet_device *device) {
    trivet_process_lock();
    const trivet_status status = trivet_replica_await(device, self->resident, self->cause);
    unlock(self->fleet);
    return status == TRIVET_OK ? TRIVET_REASON_PREFERRED : note_failure(self, device, status);
}

/* A host copy that keeps changing is uploaded only as often as its jobs pay for. */
static trivet_reason nudge_replica(call *self, trivet_device *device) {
    trivet_resident *resident = self->resident;
    const trivet_replica *replica = resident->replicas[device->slot];
    if (!self->warming && !(replica && replica->wanted) &&
        resident->demand_ns >= trivet_max(WORTH_UPLOAD_NS, 2 * resident->upload_ns)) {
        trivet_process_lock();
        (void)trivet_replica_request(device, resident, NULL);
        unlock(self->fleet);
    }
    self->warming = true;
    return TRIVET_REASON_WARMING;
}

static bool has_alternative(const call *self, const trivet_device *device) {
    if (!self->fleet->fallback && !self->fleet->choice.automatic) return false;
    for (device = device->next; device; device = device->next)
        if (trivet_device_is_in_play(device)) return true;
    return false;
}

static bool lacks_room(const call *self, const trivet_device *device) {
    /* Another driver has no more room on the same card. */
    if (self->full && device->twin == self->full && self->fleet->choice.automatic) return true;
    const trivet_replica *replica =
        device->role == TRIVET_ROLE_DEVICE ? self->resident->replicas[device->slot] : NULL;
    return replica &&
           trivet_replica_shuns(replica, self->left.row_work * (double)self->left.rows) &&
           has_alternative(self, device);
}

static trivet_reason make_ready(call *self, trivet_device *device) {
    const bool automatic = self->fleet->choice.automatic;
    if (lacks_room(self, device)) return TRIVET_REASON_NO_MEMORY;
    const trivet_reason reason = (automatic ? nudge_device : await_device)(self, device);
    if (reason != TRIVET_REASON_PREFERRED) return reason;
    if (device->screens_only && self->job->operation != TRIVET_OPERATION_SEARCH)
        return TRIVET_REASON_INEXACT;
    if (trivet_resident_is_on(self->resident, device)) return TRIVET_REASON_PREFERRED;
    return (automatic ? nudge_replica : await_replica)(self, device);
}

static trivet_reason run_entered(call *self, trivet_device *device, size_t rows,
                                 trivet_reason reason) {
    /* It may have failed and come back since it was made ready. */
    if (!trivet_resident_is_on(self->resident, device) ||
        (device->screens_only && self->job->operation != TRIVET_OPERATION_SEARCH))
        return TRIVET_REASON_SET_ASIDE;
    trivet_replica *replica = self->resident->replicas[device->slot];
    const trivet_status status = run_rows(self, device, replica->handle, rows, reason);
    if (status == TRIVET_OK) {
        trivet_replica_succeed(device, replica, self->job->work);
        return TRIVET_REASON_PREFERRED;
    }
    trivet_process_lock();
    trivet_replica_fail(device, replica, self->job->work, status, self->cause->message);
    unlock(self->fleet);
    return note_failure(self, device, status);
}

static trivet_reason run_on_device(call *self, trivet_device *device, size_t rows,
                                   trivet_reason reason) {
    if (!trivet_device_enter(device)) return TRIVET_REASON_SET_ASIDE;
    const trivet_reason obstacle = run_entered(self, device, rows, reason);
    trivet_device_leave(device);
    return obstacle;
}

static trivet_reason run_on_host(call *self, size_t rows, trivet_reason reason) {
    const trivet_device *host = self->fleet->host;
    const trivet_status status = run_rows(self, host, NULL, rows, reason);
    return status == TRIVET_OK ? TRIVET_REASON_PREFERRED : note_failure(self, host, status);
}

static trivet_reason run_on_faster(call *self, trivet_device *device) {
    trivet_placement *placement = self->resident->placement;
    const trivet_size size = self->left;
    const trivet_plan plan =
        trivet_placement_plan(placement, device->slot, size, self->may_probe, self->now_ns);
    const bool on_host = plan.side == TRIVET_SIDE_CPU;
    trivet_reason reason = on_host ? TRIVET_REASON_FASTER : TRIVET_REASON_PREFERRED;
    if (plan.purpose == TRIVET_PURPOSE_PROBE) {
        reason = TRIVET_REASON_MEASURING;
        self->may_probe = false;
    }
    const uint64_t start_ns = plan.purpose == TRIVET_PURPOSE_SERVE ? 0 : trivet_now_ns();
    const trivet_reason obstacle = on_host ? run_on_host(self, plan.rows, reason)
                                           : run_on_device(self, device, plan.rows, reason);
    if (obstacle == TRIVET_REASON_PREFERRED && plan.purpose != TRIVET_PURPOSE_SERVE)
        trivet_placement_record(placement, &plan, size, start_ns, trivet_now_ns());
    return obstacle;
}

static size_t rows_for_host(const call *self) {
    const trivet_size left = self->left;
    if (!self->warming) return left.rows;
    if (left.rows < 2 * LEAST_PART_ROWS || left.row_work * (double)left.rows < 2 * PART_WORK)
        return left.rows;
    const double threads = (double)trivet_workers_threads(self->fleet->services.workers);
    const double part_rows = PART_WORK * threads / left.row_work;
    if (2 * part_rows > (double)left.rows) return left.rows;
    return trivet_max((size_t)part_rows, LEAST_PART_ROWS);
}

/* The time that jobs spend without a device, or are about to, is what sets it going. */
static void add_demand(const call *self, size_t rows_done) {
    trivet_fleet *fleet = self->fleet;
    const uint64_t end_ns = trivet_now_ns();
    const uint64_t ns = end_ns - self->now_ns;
    if (ns < LAUNCH_NS) return;
    if (self->ran_on == fleet->host && self->status == TRIVET_OK) {
        const trivet_plan plan = {TRIVET_SIDE_CPU, TRIVET_PURPOSE_MEASURE, rows_done, 0};
        const trivet_size part = {rows_done, self->left.row_work};
        trivet_placement_record(self->resident->placement, &plan, part, self->now_ns, end_ns);
    }
    self->resident->demand_ns += ns;
    if (fleet->awake) return;
    const uint64_t spent_ns = atomic_fetch_add(&fleet->demand_ns, ns) + ns;
    const double ahead_ns = (double)ns * (double)self->left.rows / (double)rows_done;
    if ((double)spent_ns + ahead_ns >= WORTH_START_NS) fleet->awake = true;
}

static trivet_reason try_device(call *self, trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST)
        return run_on_host(self, rows_for_host(self), TRIVET_REASON_PREFERRED);
    const trivet_reason obstacle = make_ready(self, device);
    if (obstacle != TRIVET_REASON_PREFERRED) return obstacle;
    return self->fleet->choice.automatic
               ? run_on_faster(self, device)
               : run_on_device(self, device, self->left.rows, TRIVET_REASON_PREFERRED);
}

/* Says why, where the job stopped at a device that it did not even try. */
static void explain(call *self, const trivet_device *device) {
    trivet_process_lock();
    if (device && self->reason == TRIVET_REASON_NO_MEMORY) {
        const trivet_error *refusal = &self->resident->replicas[device->slot]->outcome;
        self->status = trivet_error_set(self->cause, TRIVET_ERROR_MEMORY, "%s: %s",
                                        device->info.name, refusal->message);
    } else {
        self->status = trivet_fleet_explain(self->fleet, self->cause);
    }
    trivet_process_unlock();
}

/* Has some of the rows done, or fails. */
static bool walk(call *self) {
    self->now_ns = self->fleet->choice.automatic ? trivet_now_ns() : 0;
    self->reason = TRIVET_REASON_PREFERRED;
    self->warming = false;
    self->full = NULL;
    self->status = TRIVET_OK;
    trivet_device *device = self->fleet->devices;
    for (; device; device = device->next) {
        if (!trivet_device_is_in_play(device)) continue;
        const trivet_reason obstacle = try_device(self, device);
        if (obstacle == TRIVET_REASON_PREFERRED) return true;
        /* A driver that has just given way to its devices, or has none. */
        if (!trivet_device_is_in_play(device)) continue;
        if (obstacle == TRIVET_REASON_NO_MEMORY) self->full = device;
        self->reason = trivet_further(self->reason, obstacle);
        if (trivet_reason_is_failure(obstacle) && !self->fleet->fallback) break;
    }
    if (self->status == TRIVET_OK) explain(self, device);
    return false;
}

static trivet_status walk_until_done(trivet_resident *resident, trivet_job *job,
                                     trivet_report *report, trivet_error *error) {
    const trivet_job whole = *job;
    trivet_error cause;
    call self = {.fleet = resident->fleet,
                 .resident = resident,
                 .job = job,
                 .report = report,
                 .first = job->first,
                 .left = {job->count, job->work / (double)job->count},
                 .may_probe = true,
                 .cause = &cause};
    for (size_t rows = self.left.rows; rows && walk(&self); rows = self.left.rows)
        if (self.warming) add_demand(&self, rows - self.left.rows);
    *job = whole;
    return self.left.rows ? TRIVET_FAIL(error, self.status, "%s", cause.message) : TRIVET_OK;
}

static trivet_status place(trivet_resident *resident, trivet_job *job, trivet_report *report,
                           trivet_error *error) {
    const trivet_fleet *fleet = resident->fleet;
    if (fleet->host_only)
        return run(fleet->host, NULL, job, TRIVET_REASON_PREFERRED, report, error);
    if (fleet->choice.shares) return trivet_share(resident, job, report, error);
    if (fleet->choice.automatic && job->work < TRIVET_TINY_WORK)
        return run(fleet->host, NULL, job, TRIVET_REASON_FASTER, report, error);
    return walk_until_done(resident, job, report, error);
}

void trivet_dispatch_count(const trivet_resident *resident, trivet_call_kind kind, size_t rows,
                           uint64_t start_ticks, trivet_status status,
                           const trivet_report *report) {
    const trivet_fleet *fleet = resident->fleet;
    if (status == TRIVET_OK && *report->device) {
        /* The counters of two cores may differ a little. */
        const int64_t ticks = (int64_t)(trivet_ticks() - start_ticks);
        const uint64_t ns =
            ticks > 0 ? (uint64_t)ticks * fleet->tick_scale >> TRIVET_TICK_SCALE_BITS : 0;
        trivet_device *device = fleet->choice.shares
                                    ? trivet_crew_lead(fleet, report)
                                    : (void *)(report->device - offsetof(trivet_device, info.name));
        trivet_count_call(device->counters, kind, rows, report->reason, ns);
    } else if (status == TRIVET_ERROR_MEMORY || status == TRIVET_ERROR_UNAVAILABLE ||
               status == TRIVET_ERROR_DEVICE || status == TRIVET_ERROR_TIMEOUT) {
        trivet_count_failure(fleet->host->counters, kind);
    }
}

trivet_status trivet_dispatch(trivet_resident *resident, trivet_job *job, trivet_report *report,
                              trivet_error *error) {
    if (resident->runtime->aim) return trivet_admission_run(resident, job, error);
    trivet_report unasked = {.device = ""};
    if (!report) report = &unasked;
    if (job->is_uncounted) return place(resident, job, report, error);
    const uint64_t start_ticks = trivet_ticks();
    const trivet_status status = place(resident, job, report, error);
    trivet_dispatch_count(resident, trivet_call_kind_of(job->operation), job->count, start_ticks,
                          status, report);
    return status;
}
