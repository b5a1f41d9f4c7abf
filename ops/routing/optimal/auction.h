/* Estimates a market's prices by an auction (Bertsekas's, with epsilon-scaling). Only the speed of
 * an assignment depends on the estimate, so it works in float64. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_AUCTION_H
#define TRIVET_OPS_ROUTING_OPTIMAL_AUCTION_H

#include "ops/routing/optimal/market.h"

/* Replaces each seat's price and holder, and may deepen lists and add seats. A seller's last seat
 * has no price unless it can have no more. Prices would take too long to rise by the real loss of
 * having no agent, so a bidder's own seat is given a score that is merely low. */
trivet_status trivet_auction_run(trivet_market *market, trivet_amount *out_own_score,
                                 trivet_error *error);

#endif
