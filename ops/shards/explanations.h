/* Completes the explanations of a sharded call, of which each shard knows only its own agents'. */
#ifndef TRIVET_OPS_SHARDS_EXPLANATIONS_H
#define TRIVET_OPS_SHARDS_EXPLANATIONS_H

#include "ops/routing/explain/explanations.h"
#include "ops/shards/shards.h"

/* Every rank's results have a list of explanations, with its own nearest agents. `votes` is as for
 * trivet_shards_identify. */
trivet_status trivet_shards_explain(const trivet_exchange *exchange, const trivet_routing *routing,
                                    uint64_t votes, trivet_error *error);

#endif
