/* For a task that got nobody, finds the agent that came nearest and what stopped it. */
#ifndef TRIVET_OPS_ROUTING_EXPLAIN_NEAREST_H
#define TRIVET_OPS_ROUTING_EXPLAIN_NEAREST_H

#include "ops/routing/routing.h"

/* Call it once a task's results are written, while the holds are still those that it met. It does
 * nothing unless the task needs explaining. A failure is kept in the routing, so that a shard can
 * go on in step with the others. */
void trivet_find_nearest(trivet_routing *routing, size_t task);

#endif
