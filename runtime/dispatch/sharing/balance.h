/* Learns how fast each device does one resident's jobs, and splits a job's rows so that all its
 * subjobs end together.
 *
 * Speeds are kept for each size of job, from the subjobs that devices really run, so transfers
 * and launches count. A device that would add little is left out, and is probed now and then.
 *
 * Splitting and recording never read a clock, allocate or wait. Races change only the speed. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_BALANCE_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_BALANCE_H

#include "runtime/dispatch/placement.h"

typedef struct trivet_balance trivet_balance;

/* How many rows of a job one device gets. */
typedef struct trivet_quota {
    size_t slot; /* under TRIVET_MAX_DEVICES */
    size_t load; /* the jobs that the device is running for other callers */
    size_t rows; /* the result of the split */
} trivet_quota;

/* NULL if there is no memory. The caller frees it. */
trivet_balance *trivet_balance_create(void);

/* Gives out at least one of the `rows` that are left of `job`. Until speeds are known for subjobs
 * of that size it may leave some: record the subjobs' times, and split the rest. */
void trivet_balance_split(trivet_balance *balance, trivet_size job, size_t rows,
                          trivet_quota *quotas, size_t count);

/* Splits all the rows as evenly as possible. The devices take turns to get the remainder. */
void trivet_balance_split_evenly(trivet_balance *balance, size_t rows, trivet_quota *quotas,
                                 size_t count);

/* Records how long a device took for `rows` of `job`. */
void trivet_balance_record(trivet_balance *balance, trivet_size job, size_t slot, size_t rows,
                           uint64_t ns);

#endif
