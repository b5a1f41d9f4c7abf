/* Estimates a market's prices by an auction (Bertsekas's, with epsilon-scaling).
 *
 * Only the speed of an assignment depends on the estimate, so this works in float64, and overlooks
 * that a bidder may accept only some of an agent's seats. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_AUCTION_H
#define TRIVET_OPS_ROUTING_OPTIMAL_AUCTION_H

#include "ops/routing/optimal/market.h"

/* Free both arrays, even after a failure. */
typedef struct trivet_estimate {
    double *costs;     /* by seller: the price and penalty of its cheapest seat, from 0 */
    uint32_t *sellers; /* by bidder: whose seat it won, or TRIVET_NOBODY */
    /* What its own seat was worth to a bidder. Prices would take too long to rise by the real loss.
     */
    double no_agent_score;
} trivet_estimate;

/* It deepens lists, and leaves the rest of the market alone. `out_estimate` is zeroed. */
trivet_status trivet_auction_run(trivet_market *market, trivet_estimate *out_estimate,
                                 trivet_error *error);

#endif
