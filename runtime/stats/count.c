#include "runtime/stats/counters.h"

void trivet_count_call(trivet_device_counters *counters, trivet_call_kind kind, size_t rows,
                       trivet_reason reason, uint64_t ns) {
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_call_counts *counts = &counters->stripes[stripe].counts.calls[kind];
    trivet_stripe_add(stripe, &counts->rows, rows);
    trivet_stripe_add(stripe, &counts->reasons[reason], 1);
    trivet_stripe_observe(stripe, &counts->ns, ns, TRIVET_TIME_UNIT_NS);
}

void trivet_count_share(trivet_device_counters *counters, uint64_t ns) {
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_device_counts *counts = &counters->stripes[stripe].counts;
    trivet_stripe_add(stripe, &counts->shares, 1);
    trivet_stripe_add(stripe, &counts->share_ns, ns);
}

void trivet_count_failure(trivet_device_counters *counters, trivet_call_kind kind) {
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_stripe_add(stripe, &counters->stripes[stripe].counts.calls[kind].failures, 1);
}

void trivet_count_transfer(trivet_device_counters *counters, trivet_direction direction,
                           size_t bytes) {
    if (!counters || !bytes) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_device_counts *counts = &counters->stripes[stripe].counts;
    trivet_stripe_add(stripe, &counts->transfers[direction], 1);
    trivet_stripe_add(stripe, &counts->transfer_bytes[direction], bytes);
}

void trivet_count_rescored(trivet_device_counters *counters, size_t queries, size_t rows) {
    if (!counters) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_device_counts *counts = &counters->stripes[stripe].counts;
    trivet_stripe_add(stripe, &counts->screened_queries, queries);
    trivet_stripe_add(stripe, &counts->rescored_rows, rows);
}

void trivet_count_capacity(trivet_queue_counters *counters, ptrdiff_t change) {
    if (!counters) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_stripe_add(stripe, &counters->stripes[stripe].counts.capacity, (uint64_t)change);
}

void trivet_count_requests(trivet_queue_counters *counters, trivet_request_stage from,
                           trivet_request_stage to, size_t count) {
    if (!counters) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_queue_counts *counts = &counters->stripes[stripe].counts;
    trivet_stripe_add(stripe, &counts->left[from], count);
    trivet_stripe_add(stripe, &counts->entered[to], count);
    if (from == TRIVET_REQUEST_WAITING && to == TRIVET_REQUEST_COMPLETED)
        trivet_stripe_add(stripe, &counts->cancelled, count);
}

void trivet_count_refusal(trivet_queue_counters *counters) {
    if (!counters) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_stripe_add(stripe, &counters->stripes[stripe].counts.refused, 1);
}

void trivet_count_batch(trivet_queue_counters *counters, size_t requests, uint64_t waited_ns) {
    if (!counters) return;
    const size_t stripe = trivet_stripe_claim(&counters->owners);
    trivet_queue_counts *counts = &counters->stripes[stripe].counts;
    trivet_stripe_observe(stripe, &counts->batch_requests, requests, 1);
    trivet_stripe_observe(stripe, &counts->wait_ns, waited_ns, TRIVET_TIME_UNIT_NS);
}
