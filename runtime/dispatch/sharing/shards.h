/* Decides which of a store's rows each device holds. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_SHARDS_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_SHARDS_H

#include "runtime/backend.h"
#include "runtime/jobs/store.h"

typedef struct trivet_shard {
    size_t room; /* in rows */
    trivet_interval rows;
} trivet_shard;

typedef enum trivet_spread {
    TRIVET_SPREAD_IF_NEEDED, /* a store that fits any device is copied to those that it fits */
    TRIVET_SPREAD_ALWAYS,
    TRIVET_SPREAD_WITH_HOST /* always, and the CPU is left as many rows as a device gets */
} trivet_spread;

/* Gives each device all the rows, no rows, or a shard. Shards are whole items, consecutive from row
 * 0, and as nearly equal as the devices' room allows. The shard with the last row ends at SIZE_MAX,
 * so that it can grow. Rows past the last shard are left to the CPU. */
void trivet_shards_plan(const trivet_store *store, trivet_spread spread, trivet_shard *shards,
                        size_t count);

#endif
