/* Gives the results of a sharded call their ids and names, which only each row's own shard has. */
#ifndef TRIVET_OPS_SHARDS_IDENTITIES_H
#define TRIVET_OPS_SHARDS_IDENTITIES_H

#include "ops/collection/lookup.h"
#include "ops/ids/identities.h"
#include "ops/shards/shards.h"

/* A call's first agreement sums its shards' items. A shard votes for an exchange of identities in
 * the bits above that sum, so that plain ids cost no further step. */
#define TRIVET_IDENTITY_VOTE (UINT64_C(1) << 44)

uint64_t trivet_shards_vote(const trivet_store_version *version, const trivet_shards_call *call);

/* As trivet_results_identify, on every rank. Each rank's results have a list of identities. `votes`
 * is the sum that was agreed. Refuses a result whose position has different ids in two shards. */
trivet_status trivet_shards_identify(const trivet_exchange *exchange,
                                     const trivet_store_version *version,
                                     const trivet_results *results, bool identifies, size_t slots,
                                     uint64_t votes, trivet_error *error);

#endif
