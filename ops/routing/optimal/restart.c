/* Turns an auction's estimate into exact prices, from which seating can go on. */
#include "ops/routing/optimal/auction.h"

#include <stdlib.h>

/* A seat's cost is its price and its penalty. */
typedef struct restart {
    trivet_market *market;
    trivet_amount *cheapest; /* by seat: the least estimated cost of it and its seller's earlier */
    trivet_amount *least_costs; /* by seller: the least of all its seats */
    uint32_t *scarce_seats;     /* by seller: how many, from the first */
    uint32_t *stack;            /* room for every bidder */
} restart;

static uint32_t seats_open_to(const trivet_market *market, const trivet_bidder *bidder,
                              size_t bid) {
    const uint32_t made = market->sellers[bidder->bids[bid].seller].seat_count;
    return (uint32_t)trivet_min(trivet_bid_seats(bidder, bid), made);
}

/* Marks the seats that a chain from a bidder without an agent can reach. Returns whether they are
 * all held, so that no more bidders can be placed. */
static bool mark_scarce(const restart *work) {
    const trivet_market *market = work->market;
    size_t count = 0;
    for (uint32_t bidder = 0; bidder < market->bidder_count; bidder++)
        if (market->seats[bidder].holder == bidder) work->stack[count++] = bidder;
    while (count) {
        const trivet_bidder *bidder = &market->bidders[work->stack[--count]];
        if (!bidder->has_all) return false;
        for (size_t bid = 0; bid < bidder->bid_count; bid++) {
            const uint32_t seller = bidder->bids[bid].seller;
            for (uint32_t *at = &work->scarce_seats[seller];
                 *at < seats_open_to(market, bidder, bid); ++*at) {
                const uint32_t holder = market->seats[market->sellers[seller].seats[*at]].holder;
                if (holder == TRIVET_NOBODY) return false;
                work->stack[count++] = holder;
            }
        }
    }
    return true;
}

/* Moves the estimate from the market to `work`, with `lift` added to the scarce seats. */
static void take_estimate(const restart *work, trivet_amount lift) {
    trivet_market *market = work->market;
    for (size_t at = 0; at < market->bidder_count; at++) {
        market->bidders[at].seat = market->bidders[at].bid = TRIVET_NOBODY;
        market->seats[at].price = 0;
        market->seats[at].holder = TRIVET_NOBODY;
    }
    for (size_t index = 0; index < market->seller_count; index++) {
        trivet_seller *seller = &market->sellers[index];
        seller->least_cost = 0;
        for (uint32_t at = 0; at < seller->seat_count; at++) {
            trivet_seat *seat = &market->seats[seller->seats[at]];
            const trivet_amount cost =
                seat->price + market->penalty * at + (at < work->scarce_seats[index] ? lift : 0);
            if (!at || cost < work->least_costs[index]) work->least_costs[index] = cost;
            work->cheapest[seller->seats[at]] = work->least_costs[index];
            seat->price = 0;
            if (seat->holder != TRIVET_NOBODY)
                market->bidders[seat->holder].seat = seller->seats[at];
        }
    }
}

/* Gives a bidder its highest profit at the estimated costs, and finds the bid for its seat. */
static void set_profit(const restart *work, trivet_bidder *bidder) {
    const trivet_market *market = work->market;
    const trivet_bid *bids = bidder->bids;
    const uint32_t won =
        bidder->seat == TRIVET_NOBODY ? TRIVET_NOBODY : market->seats[bidder->seat].seller;
    trivet_amount profit = bidder->has_all ? -TRIVET_NO_AGENT_LOSS
                                           : trivet_amount_of(bids[bidder->bid_count - 1].score);
    for (uint32_t at = 0; at < bidder->bid_count; at++) {
        trivet_bids_prefetch(&bids[at]);
        const trivet_amount score = trivet_amount_of(bids[at].score);
        if (bids[at].seller == won) bidder->bid = at;
        if (score - work->least_costs[bids[at].seller] <= profit) continue;
        const uint32_t last =
            market->sellers[bids[at].seller].seats[seats_open_to(market, bidder, at) - 1];
        if (score - work->cheapest[last] > profit) profit = score - work->cheapest[last];
    }
    bidder->profit = profit;
}

/* Notes what each of a bidder's seats must cost for it to gain no more than its profit there: as
 * the seller's least cost or, if it accepts only some, in the price of the last of those. */
static void note_costs(const trivet_market *market, const trivet_bidder *bidder) {
    for (uint32_t at = 0; at < bidder->bid_count; at++) {
        const trivet_amount cost = -trivet_bid_loss(bidder, &bidder->bids[at]);
        if (cost <= 0) return;
        trivet_seller *seller = &market->sellers[bidder->bids[at].seller];
        if (cost <= seller->least_cost) continue;
        const uint32_t seats = seats_open_to(market, bidder, at);
        trivet_amount *noted = seats == seller->seat_count
                                   ? &seller->least_cost
                                   : &market->seats[seller->seats[seats - 1]].price;
        if (cost > *noted) *noted = cost;
    }
}

/* Gives each seat the least price that the notes allow, so that equal bidders tie exactly, as they
 * must in the end. A holder stays only if it has its profit there. */
static void set_prices(trivet_market *market, const trivet_seller *seller) {
    trivet_amount cost = seller->least_cost;
    for (uint32_t at = seller->seat_count; at--;) {
        trivet_seat *seat = &market->seats[seller->seats[at]];
        const trivet_amount penalty = market->penalty * at;
        if (seat->price > cost) cost = seat->price;
        seat->price = cost > penalty ? cost - penalty : 0;
        if (seat->holder == TRIVET_NOBODY) continue;
        trivet_bidder *holder = &market->bidders[seat->holder];
        if (trivet_bid_loss(holder, &holder->bids[holder->bid]) + penalty + seat->price == 0)
            continue;
        holder->seat = holder->bid = seat->holder = TRIVET_NOBODY;
    }
}

static trivet_status make_exact(const restart *work, trivet_amount own_score, trivet_error *error) {
    trivet_market *market = work->market;
    take_estimate(work, mark_scarce(work) ? TRIVET_NO_AGENT_LOSS + own_score : 0);
    for (size_t at = 0; at < market->bidder_count; at++) {
        TRIVET_TRY(trivet_market_step(market, error));
        set_profit(work, &market->bidders[at]);
        note_costs(market, &market->bidders[at]);
    }
    for (size_t at = 0; at < market->seller_count; at++) set_prices(market, &market->sellers[at]);
    for (uint32_t at = 0; at < market->bidder_count; at++) {
        trivet_bidder *bidder = &market->bidders[at];
        if (bidder->seat != TRIVET_NOBODY) continue;
        if (bidder->profit == -TRIVET_NO_AGENT_LOSS)
            bidder->seat = market->seats[at].holder = at;
        else
            bidder->profit = 0;
    }
    return TRIVET_OK;
}

trivet_status trivet_market_restart(trivet_market *market, trivet_error *error) {
    trivet_amount own_score;
    TRIVET_TRY(trivet_auction_run(market, &own_score, error));
    const restart work = {market, calloc(market->seat_count + 1, sizeof *work.cheapest),
                          calloc(market->seller_count + 1, sizeof *work.least_costs),
                          calloc(market->seller_count + 1, sizeof *work.scarce_seats),
                          calloc(market->bidder_count + 1, sizeof *work.stack)};
    const bool has_memory = work.cheapest && work.least_costs && work.scarce_seats && work.stack;
    const trivet_status status =
        has_memory ? make_exact(&work, own_score, error) : trivet_out_of_memory(error);
    free(work.cheapest);
    free(work.least_costs);
    free(work.scarce_seats);
    free(work.stack);
    return status;
}
