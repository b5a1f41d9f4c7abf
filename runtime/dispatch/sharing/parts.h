/* Runs the parts of a job on their devices, all at once. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_PARTS_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_PARTS_H

#include "runtime/dispatch/sharing/merge.h"
#include "runtime/dispatch/sharing/team.h"

typedef struct trivet_part {
    trivet_device *device;
    trivet_interval queries; /* or input rows */
    trivet_interval rows;    /* of the store, if there is a merge */
    bool is_done;
    uint64_t ns; /* that it took */
} trivet_part;

/* Tries each part that is not done, and notes the failures in the team. With a merge, part i is its
 * shard i. Returns the devices that did one. The caller has entered the layout. */
trivet_device_set trivet_parts_run(trivet_team *team, const trivet_job *job, trivet_merge *merge,
                                   trivet_part *parts, size_t count);

#endif
