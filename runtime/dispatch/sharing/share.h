/* Dispatch for a runtime whose devices work together.
 *
 *     group     who is ready                    layout, shards   who holds which rows
 *     balance  who gets how many queries       subjobs            running them at once
 *     merge    the shards' answers             crew             the names in the report
 *
 * A resident that is copied has its job's queries dealt out, and a sharded one has every query put
 * to every shard. What a device fails to do is dealt again, to the others. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_SHARE_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_SHARE_H

#include "runtime/dispatch/dispatch.h"

/* As trivet_dispatch, but it counts no call, and `trace` is not NULL. */
trivet_status trivet_share(trivet_resident *resident, const trivet_job *job, trivet_trace *trace,
                           trivet_error *error);

/* Lays the resident out and uploads it. It fails where a call would. The caller holds no lock. */
trivet_status trivet_share_prepare(trivet_resident *resident, trivet_error *error);

#endif
