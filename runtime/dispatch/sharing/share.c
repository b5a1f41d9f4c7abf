#include "runtime/dispatch/sharing/share.h"

#include "runtime/devices/device.h"
#include "runtime/devices/resident.h"
#include "runtime/dispatch/reasons.h"
#include "runtime/dispatch/sharing/balance.h"
#include "runtime/dispatch/sharing/crew.h"
#include "runtime/dispatch/sharing/layout.h"
#include "runtime/dispatch/sharing/parts.h"
#include "runtime/os/platform.h"

enum { MOST_REPEATS = 3 };

typedef struct call {
    trivet_team team;
    trivet_fleet *fleet;
    const trivet_job *job;
    trivet_device_set served;
    /* Queries that are still to do. A device leaves a range here once at most, as it fails. */
    trivet_interval left[TRIVET_MAX_DEVICES + 1];
    size_t left_count;
    unsigned repeats; /* of a failure on a device that had failed already */
} call;

static bool must_stop(const trivet_team *team) {
    return trivet_reason_is_failure(team->reason) && !team->resident->fleet->fallback;
}

static bool may_use_host(const trivet_team *team) {
    const trivet_device *host = team->resident->fleet->host;
    return trivet_device_is_in_play(host) && !(team->failed & trivet_device_bit(host));
}

static void leave_to_do(call *self, trivet_interval queries) {
    if (queries.first < queries.end) self->left[self->left_count++] = queries;
}

/* Whether the device has lately had no room for a part of this much work, and the CPU can do it. */
static bool is_spared(call *self, const trivet_device *device, double work) {
    const trivet_replica *replica = self->team.resident->replicas[device->slot];
    if (!replica || !self->fleet->fallback || !may_use_host(&self->team) ||
        !trivet_replica_shuns(replica, work))
        return false;
    self->team.reason = trivet_further(self->team.reason, TRIVET_REASON_NO_MEMORY);
    return true;
}

/* The functions that return a bool say whether the call can go on. */

static bool split(call *self, trivet_interval queries) {
    trivet_team *team = &self->team;
    trivet_balance *balance = team->resident->balance;
    const trivet_size size = {self->job->count, self->job->work / (double)self->job->count};
    const size_t rows = trivet_interval_size(queries);
    trivet_device_set takers = team->resident->layout->holders & ~team->failed;
    if (may_use_host(team) && (!takers || trivet_team_has_host(self->fleet)))
        takers |= trivet_device_bit(self->fleet->host);

    trivet_hand hands[TRIVET_MAX_DEVICES];
    trivet_device *devices[TRIVET_MAX_DEVICES];
    size_t count = 0;
    TRIVET_EACH_DEVICE_OF (device, self->fleet, takers) {
        devices[count] = device;
        hands[count++] = (trivet_hand){.slot = device->slot, .load = device->users};
    }
    if (!count) return false;
    if (self->fleet->even_shares)
        trivet_balance_deal_evenly(balance, rows, hands, count);
    else
        trivet_balance_deal(balance, size, rows, hands, count);

    trivet_part parts[TRIVET_MAX_DEVICES];
    size_t dealt = 0;
    for (size_t at = 0; at < count; at++) {
        if (!hands[at].rows) continue;
        const bool spared = is_spared(self, devices[at], size.row_work * (double)hands[at].rows);
        parts[dealt++] = (trivet_part){.device = spared ? self->fleet->host : devices[at],
                                       .queries = {queries.first, queries.first + hands[at].rows}};
        queries.first += hands[at].rows;
    }
    leave_to_do(self, queries);
    self->served |= trivet_parts_run(team, self->job, NULL, parts, dealt);
    for (const trivet_part *part = parts; part < parts + dealt; part++) {
        if (part->is_done)
            trivet_balance_record(balance, size, part->device->slot,
                                  trivet_interval_size(part->queries), part->ns);
        else if (self->left_count == TRIVET_COUNT(self->left))
            return false;
        else
            leave_to_do(self, part->queries);
    }
    return true;
}

/* Covers the job's rows in order: each holder's, and the CPU's wherever there is no holder. */
static size_t list_shards(call *self, trivet_part *out_parts) {
    const trivet_search_job *job = (const trivet_search_job *)self->job;
    const trivet_layout *layout = self->team.resident->layout;
    trivet_device *host = self->fleet->host;
    size_t count = 0;
    size_t next = job->first_row;
    TRIVET_EACH_DEVICE_OF (device, self->fleet, layout->holders) {
        const trivet_interval rows = {trivet_max(layout->rows[device->slot].first, next),
                                      trivet_min(layout->rows[device->slot].end, job->end_row)};
        if (rows.first >= rows.end) continue;
        const double share =
            (double)trivet_interval_size(rows) / (double)(job->end_row - job->first_row);
        if (is_spared(self, device, job->job.work * share)) continue;
        if (next < rows.first)
            out_parts[count++] = (trivet_part){.device = host, .rows = {next, rows.first}};
        out_parts[count++] = (trivet_part){.device = device, .rows = rows};
        next = rows.end;
    }
    if (next < job->end_row || !count)
        out_parts[count++] = (trivet_part){.device = host, .rows = {next, job->end_row}};
    return count;
}

/* No other device has a failed one's rows, so they go to the CPU. True if all are done. */
static bool run_shards(call *self, trivet_merge *merge, trivet_part *parts, size_t count) {
    trivet_team *team = &self->team;
    for (size_t at = 0; at < count; at++) parts[at].queries = merge->queries;
    for (;;) {
        self->served |= trivet_parts_run(team, self->job, merge, parts, count);
        bool are_done = true;
        for (size_t at = 0; at < count; at++) {
            are_done &= parts[at].is_done;
            parts[at].device = self->fleet->host;
        }
        if (are_done || must_stop(team) || !may_use_host(team)) return are_done;
    }
}

static bool search_shards(call *self, trivet_interval queries) {
    trivet_team *team = &self->team;
    trivet_part parts[TRIVET_MAX_SHARDS];
    const size_t count = list_shards(self, parts);
    for (size_t at = 0; at < count; at++)
        if (parts[at].device == self->fleet->host && !may_use_host(team)) return false;

    trivet_merge merge;
    const trivet_status status =
        trivet_merge_open(&merge, &self->fleet->services, (const trivet_search_job *)self->job,
                          queries, count, team->cause);
    if (status != TRIVET_OK) {
        team->status = status;
        return false;
    }
    const trivet_device_set had_failed = team->failed;
    const bool is_done = run_shards(self, &merge, parts, count);
    if (is_done) {
        trivet_merge_deliver(&merge);
        queries.first = merge.queries.end;
    }
    trivet_merge_close(&merge);
    leave_to_do(self, queries);
    /* Without the CPU, the next layout moves the failed device's rows to the others. Another call
     * may lay them out again before this one runs. */
    if (!is_done && team->status != TRIVET_OK) team->barred = team->failed;
    return is_done || team->failed != had_failed || self->repeats++ < MOST_REPEATS;
}

/* Enters the layout. False if the team cannot do all of a job on it. */
static bool gather(trivet_team *team) {
    trivet_layout_enter(team);
    if (trivet_layout_spills(team)) {
        const bool can_spill = team->resident->fleet->fallback && may_use_host(team);
        if (!can_spill) trivet_layout_note_spill(team);
        team->reason = trivet_further(team->reason, TRIVET_REASON_NO_MEMORY);
        return can_spill;
    }
    return !must_stop(team);
}

static bool take_turn(call *self) {
    const trivet_interval queries = self->left[--self->left_count];
    const trivet_layout *layout = self->team.resident->layout;
    const bool goes_on =
        gather(&self->team) && (layout->is_sharded ? search_shards : split)(self, queries);
    trivet_layout_leave(&self->team);
    return goes_on && !must_stop(&self->team);
}

static bool is_for_host_alone(const trivet_fleet *fleet, const trivet_job *job) {
    return job->work < TRIVET_TINY_WORK && !fleet->even_shares &&
           (fleet->choice.automatic || trivet_team_has_host(fleet));
}

trivet_status trivet_share(trivet_resident *resident, const trivet_job *job, trivet_report *report,
                           trivet_error *error) {
    trivet_fleet *fleet = resident->fleet;
    if (is_for_host_alone(fleet, job)) {
        TRIVET_TRY(trivet_device_run(fleet->host, NULL, job, error));
        trivet_count_share(fleet->host->counters, 0);
        trivet_crew_report(fleet, trivet_device_bit(fleet->host), TRIVET_REASON_FASTER, report);
        return TRIVET_OK;
    }
    trivet_error cause;
    call self = {.team = {.resident = resident, .cause = &cause},
                 .fleet = fleet,
                 .job = job,
                 .left = {{job->first, job->first + job->count}},
                 .left_count = 1};
    while (self.left_count)
        if (!take_turn(&self)) return trivet_team_explain(&self.team, error);
    trivet_crew_report(fleet, self.served, self.team.reason, report);
    return TRIVET_OK;
}

trivet_status trivet_share_prepare(trivet_resident *resident, trivet_error *error) {
    trivet_error cause;
    trivet_team team = {.resident = resident, .cause = &cause};
    trivet_resident_begin_read(resident);
    /* Where every device only screens, there is nothing to prepare and nothing has failed. */
    const bool is_usable = gather(&team) && (resident->layout->holders || may_use_host(&team) ||
                                             !trivet_reason_is_failure(team.reason));
    trivet_layout_leave(&team);
    trivet_resident_end_read(resident);
    return is_usable ? TRIVET_OK : trivet_team_explain(&team, error);
}
