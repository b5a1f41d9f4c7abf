/* Records events for the statistics. Each function may be called from any thread, under any lock;
 * none waits, allocates or makes a system call. NULL counters are ignored. */
#ifndef TRIVET_RUNTIME_STATS_COUNT_H
#define TRIVET_RUNTIME_STATS_COUNT_H

#include "runtime/jobs/operation.h"

/* The kinds of public call: each trivet_operation, then the calls that are built on other jobs. */
typedef enum trivet_call_kind {
    TRIVET_CALL_SCORE = TRIVET_OPERATION_COUNT,
    TRIVET_CALL_ASSIGN,
    TRIVET_CALL_KINDS
} trivet_call_kind;

/* A backend finds these in the trivet_candidate that it opens. They outlive the open device. */
typedef struct trivet_device_counters trivet_device_counters;

typedef enum trivet_direction { TRIVET_TO_DEVICE, TRIVET_TO_HOST } trivet_direction;

/* Counts one copy, or one launch's reads or writes of mapped host memory. Ignores 0 bytes. */
void trivet_count_transfer(trivet_device_counters *counters, trivet_direction direction,
                           size_t bytes);

/* Counts `rows` that were scored in the defined arithmetic for `queries`. Either may be 0, so that
 * the pieces of one query can add their rows separately. */
void trivet_count_rescored(trivet_device_counters *counters, size_t queries, size_t rows);

/* One set serves all of a runtime's queues, and lasts as long as the runtime. */
typedef struct trivet_queue_counters trivet_queue_counters;

typedef enum trivet_request_stage {
    TRIVET_REQUEST_OUTSIDE, /* not yet accepted, or recycled */
    TRIVET_REQUEST_WAITING,
    TRIVET_REQUEST_RUNNING,
    TRIVET_REQUEST_COMPLETED,
    TRIVET_REQUEST_STAGES
} trivet_request_stage;

trivet_queue_counters *trivet_runtime_queue_counters(trivet_runtime *runtime);

/* A queue adds its capacity when it is made, and takes it away when it is destroyed. */
void trivet_count_capacity(trivet_queue_counters *counters, ptrdiff_t change);

/* Counts requests that change stage. Those that leave OUTSIDE count as submitted, and those that go
 * from WAITING to COMPLETED as cancelled. Destroying a queue moves its requests to OUTSIDE. */
void trivet_count_requests(trivet_queue_counters *counters, trivet_request_stage from,
                           trivet_request_stage to, size_t count);

/* A submission was refused as busy. */
void trivet_count_refusal(trivet_queue_counters *counters);

/* A batch begins to run, `waited_ns` after its oldest request was submitted. */
void trivet_count_batch(trivet_queue_counters *counters, size_t requests, uint64_t waited_ns);

#endif
