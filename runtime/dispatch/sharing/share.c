#include "runtime/dispatch/sharing/share.h"

#include "runtime/devices/device.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/sharing/balance.h"
#include "runtime/dispatch/sharing/layout.h"
#include "runtime/dispatch/sharing/subjobs.h"

enum { MOST_REPEATS = 3 };

typedef struct call {
    trivet_device_group group;
    trivet_runtime *runtime;
    const trivet_job *job;
    trivet_device_set served;
    /* The ranges of queries still to do. A device adds at most one, when it fails. */
    trivet_interval left[TRIVET_MAX_DEVICES + 1];
    size_t left_count;
    unsigned repeats; /* of a failure on a device that had failed already */
} call;

static bool must_stop(const trivet_device_group *group) {
    return trivet_must_stop(group->resident->runtime, group->reason);
}

static bool may_use_host(const trivet_device_group *group) {
    const trivet_device *host = group->resident->runtime->host;
    return trivet_device_is_in_play(host) && !(group->failed & trivet_device_bit(host));
}

static void add_left(call *self, trivet_interval queries) {
    if (queries.first < queries.end) self->left[self->left_count++] = queries;
}

/* Whether the CPU takes this subjob, because the device recently had no memory for one like it. */
static bool goes_to_host(call *self, const trivet_device *device, double work) {
    if (!self->runtime->fallback || !may_use_host(&self->group) ||
        !trivet_resident_was_refused(self->group.resident, device, work))
        return false;
    self->group.reason = trivet_further(self->group.reason, TRIVET_REASON_NO_MEMORY);
    return true;
}

/* The functions that return a bool say whether the call can go on. */

static bool split(call *self, trivet_interval queries) {
    trivet_device_group *group = &self->group;
    trivet_balance *balance = group->resident->balance;
    const trivet_size size = {self->job->count, self->job->work / (double)self->job->count};
    const size_t rows = trivet_interval_size(queries);
    trivet_device_set usable = group->resident->layout->holders & ~group->failed;
    if (may_use_host(group) && (!usable || trivet_device_group_has_host(self->runtime)))
        usable |= trivet_device_bit(self->runtime->host);

    trivet_quota quotas[TRIVET_MAX_DEVICES];
    trivet_device *devices[TRIVET_MAX_DEVICES];
    size_t count = 0;
    TRIVET_EACH_DEVICE_OF (device, self->runtime, usable) {
        devices[count] = device;
        quotas[count++] = (trivet_quota){.slot = device->slot, .load = device->users};
    }
    if (!count) return false;
    if (self->runtime->even_shares)
        trivet_balance_split_evenly(balance, rows, quotas, count);
    else
        trivet_balance_split(balance, size, rows, quotas, count);

    trivet_subjob subjobs[TRIVET_MAX_DEVICES];
    size_t used = 0;
    size_t quotas_end = queries.first;
    for (size_t at = 0; at < count; at++) {
        /* An earlier share that could not be cut at its quota has taken some of this one. */
        quotas_end += quotas[at].rows;
        if (quotas_end <= queries.first) continue;
        const size_t share =
            trivet_job_whole_rows(self->job, queries.first, quotas_end - queries.first);
        const bool on_host = goes_to_host(self, devices[at], size.row_work * (double)share);
        subjobs[used++] = (trivet_subjob){.device = on_host ? self->runtime->host : devices[at],
                                          .queries = {queries.first, queries.first + share}};
        queries.first += share;
    }
    add_left(self, queries);
    self->served |= trivet_subjobs_run(group, self->job, NULL, subjobs, used);
    for (const trivet_subjob *subjob = subjobs; subjob < subjobs + used; subjob++) {
        if (subjob->is_done)
            trivet_balance_record(balance, size, subjob->device->slot,
                                  trivet_interval_size(subjob->queries), subjob->ns);
        else if (self->left_count == TRIVET_COUNT(self->left))
            return false;
        else
            add_left(self, subjob->queries);
    }
    return true;
}

/* Covers the job's rows in order: each holder's, and the CPU's wherever there is no holder. */
static size_t list_shards(call *self, trivet_subjob *out_subjobs) {
    const trivet_search_job *job = (const trivet_search_job *)self->job;
    const trivet_layout *layout = self->group.resident->layout;
    trivet_device *host = self->runtime->host;
    size_t count = 0;
    size_t next = job->first_row;
    TRIVET_EACH_DEVICE_OF (device, self->runtime, layout->holders) {
        const trivet_interval rows = {trivet_max(layout->rows[device->slot].first, next),
                                      trivet_min(layout->rows[device->slot].end, job->end_row)};
        if (rows.first >= rows.end) continue;
        const double share =
            (double)trivet_interval_size(rows) / (double)(job->end_row - job->first_row);
        if (goes_to_host(self, device, job->job.work * share)) continue;
        if (next < rows.first)
            out_subjobs[count++] = (trivet_subjob){.device = host, .rows = {next, rows.first}};
        out_subjobs[count++] = (trivet_subjob){.device = device, .rows = rows};
        next = rows.end;
    }
    if (next < job->end_row || !count)
        out_subjobs[count++] = (trivet_subjob){.device = host, .rows = {next, job->end_row}};
    return count;
}

/* No other device has a failed device's rows, so the CPU takes them. True if all are done. */
static bool run_shards(call *self, trivet_merge *merge, trivet_subjob *subjobs, size_t count) {
    trivet_device_group *group = &self->group;
    for (size_t at = 0; at < count; at++) subjobs[at].queries = merge->queries;
    for (;;) {
        self->served |= trivet_subjobs_run(group, self->job, merge, subjobs, count);
        bool are_done = true;
        for (size_t at = 0; at < count; at++) {
            are_done &= subjobs[at].is_done;
            subjobs[at].device = self->runtime->host;
        }
        if (are_done || must_stop(group) || !may_use_host(group)) return are_done;
    }
}

static bool search_shards(call *self, trivet_interval queries) {
    trivet_device_group *group = &self->group;
    trivet_subjob subjobs[TRIVET_MAX_SHARDS];
    const size_t count = list_shards(self, subjobs);
    for (size_t at = 0; at < count; at++)
        if (subjobs[at].device == self->runtime->host && !may_use_host(group)) return false;

    trivet_merge merge;
    const trivet_status status =
        trivet_merge_open(&merge, &self->runtime->services, (const trivet_search_job *)self->job,
                          queries, count, group->failure.cause);
    if (status != TRIVET_OK) {
        group->failure.status = status;
        return false;
    }
    const trivet_device_set had_failed = group->failed;
    const bool is_done = run_shards(self, &merge, subjobs, count);
    if (is_done) {
        trivet_merge_deliver(&merge);
        queries.first = merge.queries.end;
    }
    trivet_merge_close(&merge);
    add_left(self, queries);
    /* Without the CPU, the next layout must move the failed device's rows to the others. Another
     * call may change the layout again before this one retries. */
    if (!is_done && group->failure.status != TRIVET_OK) group->barred = group->failed;
    return is_done || group->failed != had_failed || self->repeats++ < MOST_REPEATS;
}

/* Enters the layout. False if the group cannot do all of a job on it. */
static bool enter_layout(trivet_device_group *group) {
    trivet_layout_enter(group);
    if (trivet_layout_spills(group)) {
        const bool can_spill = group->resident->runtime->fallback && may_use_host(group);
        if (!can_spill) trivet_layout_note_spill(group);
        group->reason = trivet_further(group->reason, TRIVET_REASON_NO_MEMORY);
        return can_spill;
    }
    return !must_stop(group);
}

static bool run_next(call *self) {
    const trivet_interval queries = self->left[--self->left_count];
    const trivet_layout *layout = self->group.resident->layout;
    const bool goes_on =
        enter_layout(&self->group) && (layout->is_sharded ? search_shards : split)(self, queries);
    trivet_layout_leave(&self->group);
    return goes_on && !must_stop(&self->group);
}

static bool is_for_host_alone(const trivet_runtime *runtime, const trivet_job *job) {
    return job->work < TRIVET_TINY_WORK && !runtime->even_shares &&
           (runtime->choice.automatic || trivet_device_group_has_host(runtime));
}

/* Adds these devices to those of the call's earlier jobs. */
static void trace_devices(trivet_trace *trace, const trivet_runtime *runtime,
                          trivet_device_set devices, trivet_reason reason) {
    trace->devices |= devices;
    trace->reason = trivet_further(trace->reason, reason);
    trace->first = runtime->devices;
    while (!(trivet_device_bit(trace->first) & trace->devices)) trace->first = trace->first->next;
}

trivet_status trivet_share(trivet_resident *resident, const trivet_job *job, trivet_trace *trace,
                           trivet_error *error) {
    trivet_runtime *runtime = resident->runtime;
    if (is_for_host_alone(runtime, job)) {
        TRIVET_TRY(trivet_device_run(runtime->host, NULL, job, error));
        trivet_count_share(runtime->host->counters, 0);
        trace_devices(trace, runtime, trivet_device_bit(runtime->host), TRIVET_REASON_FASTER);
        return TRIVET_OK;
    }
    trivet_error cause;
    call self = {
        .group = {.resident = resident, .host_copy = job->host_copy, .failure = {.cause = &cause}},
        .runtime = runtime,
        .job = job,
        .left = {{job->first, job->first + job->count}},
        .left_count = 1};
    while (self.left_count)
        if (!run_next(&self)) return trivet_failure_explain(&self.group.failure, runtime, error);
    trace_devices(trace, runtime, self.served, self.group.reason);
    return TRIVET_OK;
}

trivet_status trivet_share_prepare(trivet_resident *resident, trivet_error *error) {
    trivet_error cause;
    trivet_device_group group = {.resident = resident,
                                 .host_copy = trivet_resident_take_host_copy(resident),
                                 .failure = {.cause = &cause}};
    if (!resident->is_versioned) trivet_resident_begin_read(resident);
    /* Where every device only screens, there is nothing to prepare and nothing has failed. */
    const bool is_usable =
        enter_layout(&group) && (resident->layout->holders || may_use_host(&group) ||
                                 !trivet_reason_is_failure(group.reason));
    trivet_layout_leave(&group);
    if (!resident->is_versioned) trivet_resident_end_read(resident);
    trivet_resident_return_host_copy(resident, group.host_copy);
    return is_usable ? TRIVET_OK : trivet_failure_explain(&group.failure, resident->runtime, error);
}
