/* Dispatch for a runtime whose devices share the work.
 *
 *     group    which devices are ready         layout, shards  which rows each device holds
 *     balance  how many queries each one gets  subjobs         running them all at once
 *     merge    joining the shards' answers
 *
 * If each device has a whole copy of the resident, the job's queries are split among them. If it is
 * sharded, every shard gets every query. Work that a device fails to do goes to the others. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_SHARE_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_SHARE_H

#include "runtime/dispatch/dispatch.h"

/* As trivet_dispatch, but it counts no call, and `trace` is not NULL. */
trivet_status trivet_share(trivet_resident *resident, const trivet_job *job, trivet_trace *trace,
                           trivet_error *error);

/* Plans the resident's layout and uploads it. Fails if a call would. The caller holds no lock. */
trivet_status trivet_share_prepare(trivet_resident *resident, trivet_error *error);

#endif
