/* Runs many requests as one direct call. A row's answer does not depend on its batch, and the best
 * k are a prefix of any longer answer, so one call with the largest k serves every request. */
#ifndef TRIVET_OPS_QUEUE_BATCH_H
#define TRIVET_OPS_QUEUE_BATCH_H

#include "ops/queue/order.h"
#include "runtime/base/pin_notice.h"

/* The most rows in a batch that `call` leads; 0 if it runs alone. */
size_t trivet_batch_limit(const trivet_call *call, size_t most_rows);

/* Whether `call` is compatible with a batch that `leader` leads. The row limit is not checked. */
bool trivet_batch_admits(const trivet_call *leader, const trivet_call *call);

/* Runs a batch's requests, and fills their completions. Returns false if `*forks`
 * changed: a request's function forked, and this is the child, whose queue has already completed
 * the requests.
 *
 * It calls `on_pin` at most once, when no later write can change any of their answers. */
bool trivet_batch_run(trivet_pool *pool, const trivet_batch *batch, const unsigned *forks,
                      trivet_pin_listener *on_pin, void *context);

#endif
