/* Where the counts are kept. Zeroed memory is a fresh set. */
#ifndef TRIVET_RUNTIME_STATS_COUNTERS_H
#define TRIVET_RUNTIME_STATS_COUNTERS_H

#include "runtime/jobs/job.h"
#include "runtime/stats/count.h"
#include "runtime/stats/stripes.h"

enum {
    TRIVET_REASONS = TRIVET_REASON_MEASURING + 1,
    TRIVET_TIME_UNIT_NS = 250 /* the first bound of a histogram of times */
};

typedef struct trivet_call_counts {
    trivet_counter rows;
    trivet_counter failures; /* kept in the CPU's set */
    trivet_counter reasons[TRIVET_REASONS];
    trivet_buckets ns;
} trivet_call_counts;

typedef struct trivet_device_counts {
    trivet_counter transfers[2], transfer_bytes[2]; /* by trivet_direction */
    trivet_counter screened_queries, rescored_rows;
    trivet_counter shares, share_ns;
    trivet_call_counts calls[TRIVET_CALL_KINDS];
} trivet_device_counts;

struct trivet_device_counters {
    trivet_stripe_owners owners;
    struct {
        char gap[TRIVET_STRIPE_GAP_BYTES];
        trivet_device_counts counts;
    } stripes[TRIVET_STRIPES];
};

typedef struct trivet_queue_counts {
    trivet_counter capacity; /* modulo 2^64, as one thread may take away what another added */
    trivet_counter entered[TRIVET_REQUEST_STAGES], left[TRIVET_REQUEST_STAGES];
    trivet_counter cancelled, refused;
    trivet_buckets batch_requests, wait_ns;
} trivet_queue_counts;

struct trivet_queue_counters {
    trivet_stripe_owners owners;
    struct {
        char gap[TRIVET_STRIPE_GAP_BYTES];
        trivet_queue_counts counts;
    } stripes[TRIVET_STRIPES];
};

/* The kind of a call that consists of one job of this operation. */
static inline trivet_call_kind trivet_call_kind_of(trivet_operation operation) {
    return (trivet_call_kind)operation;
}

/* For dispatch. */
void trivet_count_call(trivet_device_counters *counters, trivet_call_kind kind, size_t rows,
                       trivet_reason reason, uint64_t ns);
void trivet_count_share(trivet_device_counters *counters, uint64_t ns);
void trivet_count_failure(trivet_device_counters *counters, trivet_call_kind kind);

/* Sums the stripes of a trivet_device_counters or a trivet_queue_counters. */
#define TRIVET_SUM_COUNTERS(counters, out_counts)                                         \
    trivet_stripes_sum(&(counters)->owners, &(counters)->stripes[0].counts,               \
                       sizeof(counters)->stripes[0], sizeof(counters)->stripes[0].counts, \
                       out_counts)

#endif
