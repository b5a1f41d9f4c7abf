/* Runs the subjobs of a job on their devices, all at once. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_SUBJOBS_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_SUBJOBS_H

#include "runtime/dispatch/sharing/group.h"
#include "runtime/dispatch/sharing/merge.h"

typedef struct trivet_subjob {
    trivet_device *device;
    trivet_interval queries; /* or input rows */
    trivet_interval rows;    /* of the store, if there is a merge */
    bool is_done;
    trivet_reason obstacle; /* of the last attempt */
    uint64_t ns;            /* how long that attempt took */
} trivet_subjob;

/* Tries each subjob that is not done, and records failures in the group. With a merge, subjob i is
 * its shard i. Returns the devices that completed one. The caller has entered the layout. */
trivet_device_set trivet_subjobs_run(trivet_device_group *group, const trivet_job *job,
                                     trivet_merge *merge, trivet_subjob *subjobs, size_t count);

#endif
