/* Runs many requests as one direct call. A row's answer does not depend on its batch, and the best
 * k begin any longer answer, so the call asks for the largest k and each request takes its part. */
#ifndef TRIVET_OPS_QUEUE_BATCH_H
#define TRIVET_OPS_QUEUE_BATCH_H

#include "ops/queue/order.h"

/* The most rows in a batch that `call` leads; 0 if it runs alone. */
size_t trivet_batch_limit(const trivet_call *call, size_t most_rows);

/* Whether `call` may join a batch that `leader` leads, room aside. */
bool trivet_batch_admits(const trivet_call *leader, const trivet_call *call);

/* Runs `count` requests, from `first` along their links, and fills their completions. False if
 * `*forks` changed: a request's function forked, and in this, the child, the queue has completed it
 * already. */
bool trivet_batch_run(trivet_pool *pool, trivet_entry *first, size_t count, const unsigned *forks);

#endif
