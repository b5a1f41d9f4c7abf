/* Seats the bidders one at a time, by shortest augmenting paths.
 *
 * A newcomer takes a seat, whose holder takes another, and so on until one takes an empty seat.
 * Dijkstra's search finds the chain in which they lose least. Raising the price of each seat that
 * it passed, by how much nearer that was, leaves every bidder with its highest profit again.
 *
 * Where all want the same agents, each search passes nearly every seat, and the time grows with the
 * cube of the bidders. From estimated prices the chains are short. But those may leave a priced
 * seat empty. A chain from outside the market then fills it, by emptying a cheap seat instead. */
#include "ops/routing/optimal/market.h"

#include <stdlib.h>

/* An estimate costs about as much as trying this many bids for each bidder. */
enum { TRIES_PER_BIDDER = 256 };

/* A held seat whose holder may move, or the unfetched rest of a bidder's list. */
typedef struct lead {
    trivet_amount distance; /* for the rest of a list, a lower bound */
    uint32_t seat;          /* TRIVET_NOBODY for the rest of a list */
    uint32_t bidder, next_bid;
} lead;

typedef struct seat_search {
    trivet_market *market;
    trivet_error *error;
    lead *leads; /* a binary heap */
    size_t lead_count, lead_room;
    uint32_t *passed; /* the seats whose holders have been tried */
    size_t passed_count;
    uint32_t end; /* the nearest empty seat so far */
    trivet_amount end_distance;
    bool needs_price; /* an empty seat ends the search only if it has one */
    size_t tries;     /* bids and seats, over all the searches */
} seat_search;

/* Among equals the rest of a list goes first, since an empty seat there ends the search. */
static bool precedes(const lead *a, const lead *b) {
    return a->distance != b->distance ? a->distance < b->distance : a->seat > b->seat;
}

static trivet_status push(seat_search *search, lead added) {
    lead *leads =
        trivet_market_grow(search->leads, search->lead_count, &search->lead_room, sizeof *leads);
    if (!leads) return trivet_out_of_memory(search->error);
    search->leads = leads;
    size_t at = search->lead_count++;
    for (; at && precedes(&added, &leads[(at - 1) / 2]); at = (at - 1) / 2)
        leads[at] = leads[(at - 1) / 2];
    leads[at] = added;
    return TRIVET_OK;
}

static lead pop(seat_search *search) {
    lead *leads = search->leads;
    const lead first = leads[0];
    const lead last = leads[--search->lead_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < search->lead_count; at = child) {
        if (child + 1 < search->lead_count && precedes(&leads[child + 1], &leads[child])) child++;
        if (!precedes(&leads[child], &last)) break;
        leads[at] = leads[child];
    }
    leads[at] = last;
    return first;
}

static inline trivet_status reach(seat_search *search, uint32_t index, trivet_amount distance,
                                  uint32_t bidder, uint32_t bid) {
    trivet_seat *seat = &search->market->seats[index];
    distance += seat->price;
    if (distance >= search->end_distance ||
        (seat->search == search->market->search && distance >= seat->distance))
        return TRIVET_OK;
    seat->search = search->market->search;
    seat->distance = distance;
    seat->from_bidder = bidder;
    seat->from_bid = bid;
    if (seat->holder != TRIVET_NOBODY) return push(search, (lead){distance, .seat = index});
    if (search->needs_price && !seat->price) return TRIVET_OK;
    search->end = index;
    search->end_distance = distance;
    return TRIVET_OK;
}

/* The last seat goes first. If it is empty, it often rules out all the others. */
static trivet_status try_bid(seat_search *search, uint32_t bidder, uint32_t index,
                             trivet_amount distance) {
    trivet_market *market = search->market;
    const trivet_bidder *from = &market->bidders[bidder];
    const trivet_seller *seller = &market->sellers[from->bids[index].seller];
    const uint32_t *seats = seller->seats;
    for (uint32_t at = trivet_market_seats_to_try(market, from, index, distance);
         at-- && distance + seller->least_cost < search->end_distance; search->tries++)
        TRIVET_TRY(reach(search, seats[at], distance + market->penalty * at, bidder, index));
    return TRIVET_OK;
}

static trivet_status try_bids(seat_search *search, uint32_t index, uint32_t first) {
    const trivet_market *market = search->market;
    const trivet_bidder *bidder = &market->bidders[index];
    const trivet_amount start =
        bidder->seat == TRIVET_NOBODY ? 0 : market->seats[bidder->seat].distance;
    if (!first)
        TRIVET_TRY(reach(search, index, start + bidder->profit + TRIVET_NO_AGENT_LOSS, index,
                         TRIVET_NOBODY));
    const trivet_amount base = start + bidder->profit;
    uint32_t at = first;
    for (; at < bidder->bid_count; at++) {
        const trivet_bid bid = bidder->bids[at];
        const trivet_amount distance = base - trivet_amount_of(bid.score);
        if (distance >= search->end_distance) break;
        if (distance + market->sellers[bid.seller].least_cost < search->end_distance)
            TRIVET_TRY(try_bid(search, index, at, distance));
    }
    search->tries += at - first;
    if (at < bidder->bid_count || bidder->has_all) return TRIVET_OK;
    const trivet_amount least =
        start + trivet_bid_loss(bidder, &bidder->bids[bidder->bid_count - 1]);
    return push(search, (lead){least, TRIVET_NOBODY, index, bidder->bid_count});
}

static void begin_search(seat_search *search) {
    search->market->search++;
    search->lead_count = search->passed_count = 0;
    search->end = TRIVET_NOBODY;
    search->end_distance = 4 * TRIVET_NO_AGENT_LOSS;
}

static trivet_status find_chain(seat_search *search) {
    trivet_market *market = search->market;
    while (search->lead_count && search->leads->distance < search->end_distance) {
        TRIVET_TRY(trivet_market_step(market, search->error));
        const lead next = pop(search);
        if (next.seat == TRIVET_NOBODY) {
            const trivet_bidder *bidder = &market->bidders[next.bidder];
            if (bidder->bid_count == next.next_bid && !bidder->has_all)
                TRIVET_TRY(market->deepen(market, next.bidder, search->error));
            TRIVET_TRY(try_bids(search, next.bidder, next.next_bid));
        } else if (next.distance == market->seats[next.seat].distance) {
            search->passed[search->passed_count++] = next.seat;
            TRIVET_TRY(try_bids(search, market->seats[next.seat].holder, 0));
        }
    }
    return TRIVET_OK;
}

/* Raises the prices, and makes the chain's moves from the last to the first. */
static trivet_status follow_chain(seat_search *search) {
    trivet_market *market = search->market;
    for (size_t at = 0; at < search->passed_count; at++) {
        trivet_seat *seat = &market->seats[search->passed[at]];
        const trivet_amount rise = search->end_distance - seat->distance;
        seat->price += rise;
        market->bidders[seat->holder].profit -= rise;
    }
    for (uint32_t seat = search->end;
         seat != TRIVET_NOBODY && market->seats[seat].from_bidder != TRIVET_NOBODY;)
        seat = trivet_market_move_in(market, seat);
    return trivet_market_add_next_seat(market, search->end, search->error);
}

static trivet_status seat_one(seat_search *search, uint32_t newcomer) {
    TRIVET_TRY(trivet_market_step(search->market, search->error));
    begin_search(search);
    TRIVET_TRY(try_bids(search, newcomer, 0));
    TRIVET_TRY(find_chain(search));
    search->market->bidders[newcomer].profit = -search->end_distance;
    return follow_chain(search);
}

static void lower(trivet_amount *price, trivet_amount by) {
    *price = *price > by ? *price - by : 0;
}

/* Deals with the empty seats that have a price, one chain at a time. Such a chain begins by
 * emptying any seat, at the cost of its price, and ends in one of those. Following it raises the
 * first seat's price to the whole chain's cost, and leaves no held seat cheaper. That amount then
 * comes off every price, so the seat that was emptied is free. */
static trivet_status fill_priced_seats(seat_search *search) {
    trivet_market *market = search->market;
    search->needs_price = true;
    for (;;) {
        TRIVET_TRY(trivet_check_cancelled(search->error));
        begin_search(search);
        for (uint32_t seat = 0; seat < market->seat_count; seat++)
            if (market->seats[seat].holder == TRIVET_NOBODY)
                TRIVET_TRY(reach(search, seat, 0, TRIVET_NOBODY, 0));
        if (search->end == TRIVET_NOBODY) return TRIVET_OK;
        for (size_t at = 0; at < market->bidder_count; at++)
            TRIVET_TRY(reach(search, market->bidders[at].seat, 0, TRIVET_NOBODY, 0));
        TRIVET_TRY(find_chain(search));
        TRIVET_TRY(follow_chain(search));
        const trivet_amount cut = search->end_distance;
        for (size_t at = 0; at < market->seat_count; at++) lower(&market->seats[at].price, cut);
        for (size_t at = 0; at < market->seller_count; at++)
            lower(&market->sellers[at].least_cost, cut);
        for (size_t at = 0; at < market->bidder_count; at++) market->bidders[at].profit += cut;
    }
}

static bool is_slow(const seat_search *search) {
    return search->tries > TRIES_PER_BIDDER * search->market->bidder_count;
}

static trivet_status seat_the_rest(seat_search *search, bool may_restart) {
    trivet_market *market = search->market;
    for (uint32_t bidder = 0; bidder < market->bidder_count; bidder++) {
        if (market->bidders[bidder].seat != TRIVET_NOBODY) continue;
        if (may_restart && is_slow(search)) return TRIVET_OK;
        TRIVET_TRY(seat_one(search, bidder));
    }
    return TRIVET_OK;
}

static trivet_status seat_all(seat_search *search) {
    trivet_market *market = search->market;
    TRIVET_TRY(seat_the_rest(search, true));
    if (is_slow(search)) {
        TRIVET_TRY(trivet_market_restart(market, search->error));
        TRIVET_TRY(seat_the_rest(search, false));
    }
    return fill_priced_seats(search);
}

trivet_status trivet_market_seat_all(trivet_market *market, trivet_error *error) {
    seat_search search = {.market = market,
                          .error = error,
                          .passed = calloc(market->bidder_count + 1, sizeof *search.passed)};
    const trivet_status status = search.passed ? seat_all(&search) : trivet_out_of_memory(error);
    free(search.leads);
    free(search.passed);
    return status;
}
