/* Turns an auction's estimate into exact prices, from which seating can go on. */
#include "ops/routing/optimal/auction.h"

#include <stdlib.h>

/* By seller. */
typedef struct tenancy {
    trivet_amount cost;
    uint32_t winners;      /* in the auction */
    uint32_t first_winner; /* the head of a list, or TRIVET_NOBODY */
    bool is_scarce;
} tenancy;

typedef struct restart {
    trivet_market *market;
    trivet_estimate estimate;
    tenancy *tenancies;
    uint32_t *next_winners; /* by bidder */
    uint32_t *stack;        /* room for every bidder */
} restart;

/* A seller that has a seat left can ask no more than its penalty. */
static void read_estimate(const restart *work) {
    const trivet_market *market = work->market;
    for (size_t at = 0; at < market->seller_count; at++)
        work->tenancies[at] = (tenancy){.cost = trivet_amount_of(work->estimate.costs[at]),
                                        .first_winner = TRIVET_NOBODY};
    for (uint32_t bidder = 0; bidder < market->bidder_count; bidder++) {
        if (work->estimate.sellers[bidder] == TRIVET_NOBODY) continue;
        tenancy *won = &work->tenancies[work->estimate.sellers[bidder]];
        work->next_winners[bidder] = won->first_winner;
        won->first_winner = bidder;
        won->winners++;
    }
    for (size_t at = 0; at < market->seller_count; at++) {
        tenancy *seller = &work->tenancies[at];
        const trivet_amount penalty = market->penalty * seller->winners;
        if (seller->winners < market->sellers[at].most_seats && seller->cost > penalty)
            seller->cost = penalty;
    }
}

/* Marks the sellers that a chain from a bidder without an agent can reach. Returns whether they are
 * all full, so that no more bidders can be placed. */
static bool mark_scarce(const restart *work) {
    const trivet_market *market = work->market;
    size_t count = 0;
    for (uint32_t bidder = 0; bidder < market->bidder_count; bidder++)
        if (work->estimate.sellers[bidder] == TRIVET_NOBODY) work->stack[count++] = bidder;
    while (count) {
        const trivet_bidder *bidder = &market->bidders[work->stack[--count]];
        if (!bidder->has_all) return false;
        for (size_t at = 0; at < bidder->bid_count; at++) {
            const uint32_t index = bidder->bids[at].seller;
            tenancy *seller = &work->tenancies[index];
            if (seller->is_scarce) continue;
            if (seller->winners < market->sellers[index].most_seats) return false;
            seller->is_scarce = true;
            for (uint32_t winner = seller->first_winner; winner != TRIVET_NOBODY;
                 winner = work->next_winners[winner])
                work->stack[count++] = winner;
        }
    }
    return true;
}

/* Gives each bidder its highest profit at the estimated costs, and each seller the least cost at
 * which no bidder would gain more. Equal bidders then tie exactly, as they must in the end. */
static void tighten(const restart *work) {
    const trivet_market *market = work->market;
    for (size_t index = 0; index < market->bidder_count; index++) {
        trivet_bidder *bidder = &market->bidders[index];
        const trivet_bid *bids = bidder->bids;
        trivet_amount profit = bidder->has_all
                                   ? -TRIVET_NO_AGENT_LOSS
                                   : trivet_amount_of(bids[bidder->bid_count - 1].score);
        bidder->seat = bidder->bid = TRIVET_NOBODY;
        for (uint32_t at = 0; at < bidder->bid_count; at++) {
            const trivet_amount gain =
                trivet_amount_of(bids[at].score) - work->tenancies[bids[at].seller].cost;
            if (gain > profit) profit = gain;
            if (bids[at].seller == work->estimate.sellers[index]) bidder->bid = at;
        }
        bidder->profit = profit;
        for (uint32_t at = 0; at < bidder->bid_count; at++) {
            const trivet_amount cost = trivet_amount_of(bids[at].score) - profit;
            if (cost <= 0) break;
            trivet_seller *seller = &market->sellers[bids[at].seller];
            if (cost > seller->least_cost) seller->least_cost = cost;
        }
    }
}

static void take_seat(trivet_market *market, uint32_t bidder, uint32_t seat) {
    market->bidders[bidder].seat = seat;
    market->seats[seat].holder = bidder;
}

/* Prices a seat for each of a seller's winners, and seats those that gain their profit there. */
static trivet_status seat_winners(const restart *work, uint32_t index, trivet_error *error) {
    trivet_market *market = work->market;
    const trivet_seller *seller = &market->sellers[index];
    while (seller->seat_count < trivet_min(work->tenancies[index].winners + 1, seller->most_seats))
        TRIVET_TRY(trivet_market_add_seat(market, index, error));
    for (uint32_t at = 0; at < work->tenancies[index].winners; at++) {
        const trivet_amount price = seller->least_cost - market->penalty * at;
        market->seats[seller->seats[at]].price = price > 0 ? price : 0;
    }
    for (uint32_t winner = work->tenancies[index].first_winner, at = 0; winner != TRIVET_NOBODY;
         winner = work->next_winners[winner]) {
        const trivet_bidder *bidder = &market->bidders[winner];
        const trivet_amount cost = market->penalty * at + market->seats[seller->seats[at]].price;
        if (at < bidder->details[bidder->bid].seats &&
            trivet_bid_loss(bidder, &bidder->bids[bidder->bid]) + cost == 0)
            take_seat(market, winner, seller->seats[at++]);
    }
    return TRIVET_OK;
}

static trivet_status set_prices(const restart *work, trivet_error *error) {
    trivet_market *market = work->market;
    read_estimate(work);
    const trivet_amount real_loss =
        mark_scarce(work) ? TRIVET_NO_AGENT_LOSS + trivet_amount_of(work->estimate.no_agent_score)
                          : 0;
    for (size_t at = 0; at < market->seller_count; at++) {
        if (work->tenancies[at].is_scarce) work->tenancies[at].cost += real_loss;
        market->sellers[at].least_cost = 0;
    }
    for (size_t at = 0; at < market->seat_count; at++) {
        market->seats[at].price = 0;
        market->seats[at].holder = TRIVET_NOBODY;
    }
    tighten(work);
    for (uint32_t seller = 0; seller < market->seller_count; seller++)
        TRIVET_TRY(seat_winners(work, seller, error));
    for (uint32_t index = 0; index < market->bidder_count; index++) {
        trivet_bidder *bidder = &market->bidders[index];
        if (bidder->seat != TRIVET_NOBODY) continue;
        bidder->bid = TRIVET_NOBODY;
        if (bidder->profit == -TRIVET_NO_AGENT_LOSS)
            take_seat(market, index, index);
        else
            bidder->profit = 0;
    }
    return TRIVET_OK;
}

trivet_status trivet_market_restart(trivet_market *market, trivet_error *error) {
    restart work = {.market = market};
    trivet_status status = trivet_auction_run(market, &work.estimate, error);
    if (status == TRIVET_OK) {
        work.tenancies = calloc(market->seller_count + 1, sizeof *work.tenancies);
        work.next_winners = calloc(market->bidder_count + 1, sizeof *work.next_winners);
        work.stack = calloc(market->bidder_count + 1, sizeof *work.stack);
        status = work.tenancies && work.next_winners && work.stack ? set_prices(&work, error)
                                                                   : trivet_out_of_memory(error);
    }
    free(work.estimate.costs);
    free(work.estimate.sellers);
    free(work.tenancies);
    free(work.next_winners);
    free(work.stack);
    return status;
}
