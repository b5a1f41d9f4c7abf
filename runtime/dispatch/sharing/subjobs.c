/* A backend advances a job on the thread that waits for it, so each device needs a thread. These
 * are the runtime's subjob_threads, and not the workers, which the CPU's own subjob needs. */
#include "runtime/dispatch/sharing/subjobs.h"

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
} round_of_subjobs;

/* In reverse: the calling thread takes piece 0, and the CPU's subjob, if any, is the last. */
static void run_subjob(void *context, size_t piece, size_t slot) {
    (void)slot;
    round_of_subjobs *round = context;
    const size_t index = round->count - 1 - piece;
    trivet_subjob *subjob = &round->subjobs[index];
    trivet_device *device = subjob->device;
    if (subjob->is_done) return;
    any_job own;
    memcpy(&own, round->job, trivet_operations[round->job->operation]->job_bytes);
    own.job.first = subjob->queries.first;
    own.job.count = trivet_interval_size(subjob->queries);
    own.job.work *= (double)own.job.count / (double)round->job->count;
    if (round->merge) trivet_merge_attach(round->merge, index, subjob->rows, &own.search);

    const uint64_t start_ns = trivet_now_ns();
    subjob->obstacle =
        trivet_attempt(round->group->resident, device, &own.job, &round->group->failure);
    subjob->ns = trivet_now_ns() - start_ns;
}

trivet_device_set trivet_subjobs_run(trivet_device_group *group, const trivet_job *job,
                                     trivet_merge *merge, trivet_subjob *subjobs, size_t count) {
    round_of_subjobs round = {group, job, merge, subjobs, count};
    trivet_workers_run(group->resident->runtime->subjob_threads, count, count, run_subjob, &round);
    trivet_device_set served = 0;
    for (trivet_subjob *subjob = subjobs; subjob < subjobs + count; subjob++) {
        if (subjob->is_done) continue;
        subjob->is_done = subjob->obstacle == TRIVET_REASON_PREFERRED;
        *(subjob->is_done ? &served : &group->failed) |= trivet_device_bit(subjob->device);
        group->reason = trivet_further(group->reason, subjob->obstacle);
        if (subjob->is_done) trivet_count_share(subjob->device->counters, subjob->ns);
    }
    return served;
}
