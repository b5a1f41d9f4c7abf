/* A backend carries a job on from the thread that waits for it, so each device needs one. They are
 * the fleet's subjob_threads, which stand apart from the workers that the CPU's own subjob is
 * given. */
#include "runtime/dispatch/sharing/subjobs.h"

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

typedef struct round_of_subjobs {
    trivet_device_group *group;
    const trivet_job *job;
    trivet_merge *merge;
    trivet_subjob *subjobs;
    size_t count;
    _Atomic(trivet_device_set) served;
} round_of_subjobs;

/* It may have failed and come back since the layout was settled. */
static bool can_serve(const trivet_resident *resident, const trivet_device *device) {
    return device->role == TRIVET_ROLE_HOST ||
           (trivet_resident_is_on(resident, device) &&
            (!device->screens_only || resident->operation == TRIVET_OPERATION_SEARCH));
}

static void note_absence(trivet_device_group *group, const trivet_device *device) {
    trivet_process_lock();
    group->failed |= trivet_device_bit(device);
    group->reason = trivet_further(group->reason, TRIVET_REASON_SET_ASIDE);
    trivet_process_unlock();
}

static bool run_entered(trivet_device_group *group, trivet_device *device, const trivet_job *job) {
    trivet_replica *replica = group->resident->replicas[device->slot];
    trivet_error error;
    const trivet_status status =
        trivet_device_run(device, replica ? replica->handle : NULL, job, &error);
    if (status == TRIVET_OK) {
        if (replica) trivet_replica_succeed(device, replica, job->work);
        return true;
    }
    trivet_process_lock();
    if (replica) trivet_replica_fail(device, replica, job->work, status, error.message);
    group->failed |= trivet_device_bit(device);
    trivet_device_group_note(group, device, status, error.message);
    trivet_events_deliver(device->fleet);
    trivet_process_unlock();
    trivet_log(&device->fleet->services.logger, TRIVET_LOG_INFO, "a job failed on %s: %s",
               device->info.name, error.message);
    return false;
}

/* The last subjob comes first, since it is the CPU's if that has one, and the caller takes it. */
static void run_subjob(void *context, size_t piece, size_t slot) {
    (void)slot;
    round_of_subjobs *round = context;
    const size_t index = round->count - 1 - piece;
    trivet_subjob *subjob = &round->subjobs[index];
    trivet_device *device = subjob->device;
    if (subjob->is_done) return;
    if (!trivet_device_enter(device)) {
        note_absence(round->group, device);
        return;
    }
    any_job own;
    memcpy(&own, round->job, trivet_operations[round->job->operation]->job_bytes);
    own.job.first = subjob->queries.first;
    own.job.count = trivet_interval_size(subjob->queries);
    own.job.work *= (double)own.job.count / (double)round->job->count;
    own.job.screen_only = device->screens_only;
    if (round->merge) trivet_merge_aim(round->merge, index, subjob->rows, &own.search);

    const uint64_t start_ns = trivet_now_ns();
    if (can_serve(round->group->resident, device))
        subjob->is_done = run_entered(round->group, device, &own.job);
    else
        note_absence(round->group, device);
    subjob->ns = trivet_now_ns() - start_ns;
    trivet_device_leave(device);
    if (!subjob->is_done) return;
    round->served |= trivet_device_bit(device);
    trivet_count_share(device->counters, subjob->ns);
}

trivet_device_set trivet_subjobs_run(trivet_device_group *group, const trivet_job *job,
                                     trivet_merge *merge, trivet_subjob *subjobs, size_t count) {
    round_of_subjobs round = {group, job, merge, subjobs, count, 0};
    trivet_workers_run(group->resident->fleet->subjob_threads, count, count, run_subjob, &round);
    return round.served;
}
