/* The one way into a queue, for each verb's public function. */
#ifndef TRIVET_OPS_QUEUE_SUBMIT_H
#define TRIVET_OPS_QUEUE_SUBMIT_H

#include "ops/queue/call.h"

/* A request that still points to the caller's memory. */
typedef struct trivet_draft {
    trivet_call call;
    trivet_report *report;
    bool keeps_results;
} trivet_draft;

trivet_status trivet_queue_submit(trivet_queue *queue, const trivet_request *request,
                                  const trivet_draft *given, trivet_error *error);

#endif
