/* Chooses among the seatings that have the highest total.
 *
 * Under the final prices, those are the seatings in which each bidder has the same profit, and each
 * seat with a price is held. One turns into another by cycles of moves. A cycle may also fill an
 * empty seat and empty one that has no price, which is a step through "outside".
 *
 * Each bidder in turn looks for a cycle that gives it an earlier bid, and in which earlier bidders
 * keep their agents. If a search fails, no move leads out of the seats that it reached, so no cycle
 * will ever cross their border. They become a group, and later searches stay within one. */
#include "ops/routing/optimal/market.h"

#include <stdlib.h>

typedef struct cycle_search {
    trivet_market *market;
    trivet_error *error;
    uint32_t bidder, goal; /* the cycle ends when the bidder's old seat is taken or emptied */
    uint32_t group, group_count;
    uint32_t outside_group; /* that of every empty seat */
    uint32_t empty_seat;    /* by which the search went outside, or TRIVET_NOBODY */
    uint32_t *reached;      /* held seats, in the order found */
    size_t reached_count;
    bool is_found;
} cycle_search;

/* `bidder` is TRIVET_NOBODY for a seat that is reached from outside. */
static void reach(cycle_search *search, uint32_t index, uint32_t bidder, uint32_t bid) {
    trivet_seat *seat = &search->market->seats[index];
    const bool is_empty = seat->holder == TRIVET_NOBODY;
    if (seat->search == search->market->search ||
        (is_empty ? search->outside_group : seat->group) != search->group ||
        (is_empty && search->empty_seat != TRIVET_NOBODY))
        return;
    seat->search = search->market->search;
    seat->from_bidder = bidder;
    seat->from_bid = bid;
    if (is_empty)
        search->empty_seat = index;
    else
        search->reached[search->reached_count++] = index;
    if (index == search->goal) search->is_found = true;
}

/* False for most bids that would leave the bidder a lower profit. */
static bool may_tie(const trivet_market *market, const trivet_bidder *bidder, uint32_t index) {
    const trivet_bid *bid = &bidder->bids[index];
    return trivet_bid_loss(bidder, bid) + market->sellers[bid->seller].least_cost <= 0;
}

static void try_bid(cycle_search *search, uint32_t bidder, uint32_t index) {
    trivet_market *market = search->market;
    const trivet_bid *bid = &market->bidders[bidder].bids[index];
    const trivet_amount loss = trivet_bid_loss(&market->bidders[bidder], bid);
    const uint32_t *seats = market->sellers[bid->seller].seats;
    const uint32_t count =
        trivet_market_seats_to_try(market, &market->bidders[bidder], index, loss);
    for (uint32_t at = 0; at < count; at++)
        if (loss + market->penalty * at + market->seats[seats[at]].price == 0)
            reach(search, seats[at], bidder, index);
}

static trivet_status try_moves(cycle_search *search, uint32_t index) {
    trivet_market *market = search->market;
    const trivet_bidder *bidder = &market->bidders[index];
    TRIVET_TRY(trivet_market_step(market, search->error));
    if (index < search->bidder) {
        if (bidder->bid != TRIVET_NOBODY) try_bid(search, index, bidder->bid);
        return TRIVET_OK;
    }
    if (bidder->profit == -TRIVET_NO_AGENT_LOSS) reach(search, index, index, TRIVET_NOBODY);
    for (uint32_t at = 0; !search->is_found; at++) {
        while (at == bidder->bid_count && !bidder->has_all)
            TRIVET_TRY(market->deepen(market, index, search->error));
        if (at == bidder->bid_count || trivet_bid_loss(bidder, &bidder->bids[at]) > 0) break;
        if (may_tie(market, bidder, at)) try_bid(search, index, at);
    }
    return TRIVET_OK;
}

static void come_from_outside(cycle_search *search) {
    const trivet_market *market = search->market;
    for (size_t at = search->bidder; at < search->bidder + market->bidder_count; at++) {
        const uint32_t seat = market->bidders[at % market->bidder_count].seat;
        if (!market->seats[seat].price) reach(search, seat, TRIVET_NOBODY, 0);
        if (search->is_found) return;
    }
}

static trivet_status find_cycle(cycle_search *search, uint32_t bid) {
    trivet_market *market = search->market;
    market->search++;
    search->reached_count = 0;
    search->empty_seat = TRIVET_NOBODY;
    try_bid(search, search->bidder, bid);
    bool has_been_outside = false;
    for (size_t done = 0; !search->is_found;) {
        if (search->empty_seat != TRIVET_NOBODY && !has_been_outside) {
            has_been_outside = true;
            come_from_outside(search);
        } else if (done < search->reached_count) {
            TRIVET_TRY(try_moves(search, market->seats[search->reached[done++]].holder));
        } else {
            break;
        }
    }
    if (search->is_found || (!search->reached_count && !has_been_outside)) return TRIVET_OK;
    search->group_count++;
    for (size_t at = 0; at < search->reached_count; at++)
        market->seats[search->reached[at]].group = search->group_count;
    if (has_been_outside) search->outside_group = search->group_count;
    return TRIVET_OK;
}

/* Makes the moves, from the last to the first. */
static trivet_status turn_cycle(const cycle_search *search) {
    trivet_market *market = search->market;
    bool fills_empty = false;
    for (uint32_t seat = search->goal;;) {
        const uint32_t mover = market->seats[seat].from_bidder;
        if (mover == TRIVET_NOBODY) {
            fills_empty = true;
            seat = search->empty_seat;
            market->seats[seat].group = search->group;
            continue;
        }
        seat = trivet_market_move_in(market, seat);
        if (mover == search->bidder) break;
    }
    return fills_empty ? trivet_market_add_next_seat(market, search->empty_seat, search->error)
                       : TRIVET_OK;
}

/* Whether a seller's only seat has gone to an earlier bidder, which keeps it. */
static bool is_settled(const cycle_search *search, uint32_t index) {
    const trivet_seller *seller = &search->market->sellers[index];
    return seller->most_seats == 1 && search->market->seats[*seller->seats].holder < search->bidder;
}

static trivet_status improve(cycle_search *search) {
    const trivet_bidder *bidder = &search->market->bidders[search->bidder];
    TRIVET_TRY(trivet_market_step(search->market, search->error));
    search->goal = bidder->seat;
    search->group = search->market->seats[search->goal].group;
    search->is_found = false;
    for (uint32_t bid = 0; bid < trivet_min(bidder->bid, bidder->bid_count); bid++) {
        if (!may_tie(search->market, bidder, bid) || is_settled(search, bidder->bids[bid].seller))
            continue;
        TRIVET_TRY(find_cycle(search, bid));
        if (search->is_found) return turn_cycle(search);
    }
    return TRIVET_OK;
}

trivet_status trivet_market_break_ties(trivet_market *market, trivet_error *error) {
    cycle_search search = {.market = market,
                           .error = error,
                           .reached = calloc(market->bidder_count + 1, sizeof *search.reached)};
    trivet_status status = search.reached ? TRIVET_OK : trivet_out_of_memory(error);
    for (; status == TRIVET_OK && search.bidder < market->bidder_count; search.bidder++)
        status = improve(&search);
    free(search.reached);
    return status;
}
