/* Learns how fast each device does one resident's jobs, and deals a job's rows so that all its
 * parts end together.
 *
 * Speeds are kept for each size of job, from the parts that devices really get, so that transfers
 * and launches count. A device that would add little is left out, and is probed now and then.
 *
 * It reads no clock, allocates nothing and never waits. Calls may race, which changes only speed.
 */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_BALANCE_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_BALANCE_H

#include "runtime/dispatch/placement.h"

typedef struct trivet_balance trivet_balance;

/* One device's part in a deal. */
typedef struct trivet_hand {
    size_t slot; /* under TRIVET_MAX_DEVICES */
    size_t load; /* the jobs that it is doing for other callers */
    size_t rows; /* what it is dealt */
} trivet_hand;

/* NULL if there is no memory. The caller frees it. */
trivet_balance *trivet_balance_create(void);

/* Deals at least one of the `rows` that are left of `job`. Until speeds are known for parts of that
 * size it may not deal them all: record the parts, and deal the rest. */
void trivet_balance_deal(trivet_balance *balance, trivet_size job, size_t rows, trivet_hand *hands,
                         size_t count);

/* Deals all the rows, as evenly as they go. The hands take turns to get the odd ones. */
void trivet_balance_deal_evenly(trivet_balance *balance, size_t rows, trivet_hand *hands,
                                size_t count);

/* Takes in how long a device took over `rows` of `job`. */
void trivet_balance_record(trivet_balance *balance, trivet_size job, size_t slot, size_t rows,
                           uint64_t ns);

#endif
