/* What the rest of the library tells the statistics. Each function may be called from any thread,
 * under any lock; none waits, allocates or enters the kernel. NULL counters are ignored. */
#ifndef TRIVET_RUNTIME_STATS_COUNT_H
#define TRIVET_RUNTIME_STATS_COUNT_H

#include "runtime/jobs/operation.h"

/* Operations as callers know them: each trivet_operation, and then those made of other jobs. */
typedef enum trivet_call_kind {
    TRIVET_CALL_SCORE = TRIVET_OPERATION_COUNT,
    TRIVET_CALL_ASSIGN,
    TRIVET_CALL_KINDS
} trivet_call_kind;

/* A backend finds these in the trivet_candidate that it opens. They outlive the open device. */
typedef struct trivet_device_counters trivet_device_counters;

typedef enum trivet_direction { TRIVET_TO_DEVICE, TRIVET_TO_HOST } trivet_direction;

/* One copy, or what one launch reads or writes in mapped host memory. 0 bytes are none. */
void trivet_count_transfer(trivet_device_counters *counters, trivet_direction direction,
                           size_t bytes);

/* `rows` were scored in the defined arithmetic for `queries`. Either may be 0, so that the parts of
 * a query can add their rows apart. */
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

/* Requests move on. Those that leave OUTSIDE count as submitted, and those that go from WAITING
 * straight to COMPLETED as cancelled. A queue that is destroyed moves what it has left OUTSIDE. */
void trivet_count_requests(trivet_queue_counters *counters, trivet_request_stage from,
                           trivet_request_stage to, size_t count);

/* A submission was refused as busy. */
void trivet_count_refusal(trivet_queue_counters *counters);

/* A batch begins to run, `waited_ns` after its oldest request was submitted. */
void trivet_count_batch(trivet_queue_counters *counters, size_t requests, uint64_t waited_ns);

#endif
