/* A backend carries a job on from the thread that waits for it, so each device needs one. They are
 * the fleet's couriers, which stand apart from the workers that the CPU's own part is given. */
#include "runtime/dispatch/sharing/parts.h"

#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/devices/resident.h"
#include "runtime/dispatch/reasons.h"
#include "runtime/os/platform.h"

#include <string.h>

typedef union any_job {
    trivet_job job;
    trivet_search_job search;
    max_align_t room[TRIVET_MAX_JOB_BYTES / sizeof(max_align_t)];
} any_job;

typedef struct round_of_parts {
    trivet_team *team;
    const trivet_job *job;
    trivet_merge *merge;
    trivet_part *parts;
    size_t count;
    _Atomic(trivet_device_set) served;
} round_of_parts;

/* It may have failed and come back since the layout was settled. */
static bool can_serve(const trivet_resident *resident, const trivet_device *device) {
    return device->role == TRIVET_ROLE_HOST ||
           (trivet_resident_is_on(resident, device) &&
            (!device->screens_only || resident->operation == TRIVET_OPERATION_SEARCH));
}

static void note_absence(trivet_team *team, const trivet_device *device) {
    trivet_process_lock();
    team->failed |= trivet_device_bit(device);
    team->reason = trivet_further(team->reason, TRIVET_REASON_SET_ASIDE);
    trivet_process_unlock();
}

static bool run_entered(trivet_team *team, trivet_device *device, const trivet_job *job) {
    trivet_replica *replica = team->resident->replicas[device->slot];
    trivet_error error;
    const trivet_status status =
        trivet_device_run(device, replica ? replica->handle : NULL, job, &error);
    if (status == TRIVET_OK) {
        if (replica) trivet_replica_succeed(device, replica, job->work);
        return true;
    }
    trivet_process_lock();
    if (replica) trivet_replica_fail(device, replica, job->work, status, error.message);
    team->failed |= trivet_device_bit(device);
    trivet_team_note(team, device, status, error.message);
    trivet_events_deliver(device->fleet);
    trivet_process_unlock();
    trivet_log(&device->fleet->services.logger, TRIVET_LOG_INFO, "a job failed on %s: %s",
               device->info.name, error.message);
    return false;
}

/* The last part comes first, since it is the CPU's if that has one, and the caller takes it. */
static void run_part(void *context, size_t piece, size_t slot) {
    (void)slot;
    round_of_parts *round = context;
    const size_t index = round->count - 1 - piece;
    trivet_part *part = &round->parts[index];
    trivet_device *device = part->device;
    if (part->is_done) return;
    if (!trivet_device_enter(device)) {
        note_absence(round->team, device);
        return;
    }
    any_job own;
    memcpy(&own, round->job, trivet_operations[round->job->operation]->job_bytes);
    own.job.first = part->queries.first;
    own.job.count = trivet_interval_size(part->queries);
    own.job.work *= (double)own.job.count / (double)round->job->count;
    own.job.screen_only = device->screens_only;
    if (round->merge) trivet_merge_aim(round->merge, index, part->rows, &own.search);

    const uint64_t start_ns = trivet_now_ns();
    if (can_serve(round->team->resident, device))
        part->is_done = run_entered(round->team, device, &own.job);
    else
        note_absence(round->team, device);
    part->ns = trivet_now_ns() - start_ns;
    trivet_device_leave(device);
    if (!part->is_done) return;
    round->served |= trivet_device_bit(device);
    trivet_count_share(device->counters, part->ns);
}

trivet_device_set trivet_parts_run(trivet_team *team, const trivet_job *job, trivet_merge *merge,
                                   trivet_part *parts, size_t count) {
    round_of_parts round = {team, job, merge, parts, count, 0};
    trivet_workers_run(team->resident->fleet->couriers, count, count, run_part, &round);
    return round.served;
}
