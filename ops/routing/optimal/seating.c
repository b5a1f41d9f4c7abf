/* Seats the bidders one at a time, by shortest augmenting paths.
 *
 * A newcomer takes a seat, whose holder takes another, and so on until one takes an empty seat.
 * Dijkstra's search finds the chain in which they lose least. Raising the price of each seat that
 * it passed, by how much nearer that was, leaves every bidder with its highest profit again. */
#include "ops/routing/optimal/market.h"

#include <stdlib.h>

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
    search->end = index;
    search->end_distance = distance;
    return TRIVET_OK;
}

/* The last seat goes first. If it is empty, it often rules out all the others. */
static trivet_status try_bid(seat_search *search, uint32_t bidder, uint32_t index,
                             trivet_amount distance) {
    trivet_market *market = search->market;
    const trivet_bid *bid = &market->bidders[bidder].bids[index];
    const uint32_t *seats = market->sellers[bid->seller].seats;
    for (uint32_t at = trivet_market_seats_to_try(market, bid, distance);
         at-- && distance < search->end_distance;)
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
    for (uint32_t at = first; at < bidder->bid_count; at++) {
        const trivet_amount distance = start + trivet_bid_loss(bidder, &bidder->bids[at]);
        if (distance >= search->end_distance) return TRIVET_OK;
        TRIVET_TRY(try_bid(search, index, at, distance));
    }
    if (bidder->has_all) return TRIVET_OK;
    const trivet_amount least =
        start + trivet_bid_loss(bidder, &bidder->bids[bidder->bid_count - 1]);
    return push(search, (lead){least, TRIVET_NOBODY, index, bidder->bid_count});
}

static trivet_status find_chain(seat_search *search, uint32_t newcomer) {
    trivet_market *market = search->market;
    market->search++;
    search->lead_count = search->passed_count = 0;
    search->end_distance = 2 * TRIVET_NO_AGENT_LOSS;
    TRIVET_TRY(try_bids(search, newcomer, 0));
    while (search->lead_count && search->leads->distance < search->end_distance) {
        const lead next = pop(search);
        if (next.seat == TRIVET_NOBODY) {
            TRIVET_TRY(market->deepen(market, next.bidder, search->error));
            TRIVET_TRY(try_bids(search, next.bidder, next.next_bid));
        } else if (next.distance == market->seats[next.seat].distance) {
            search->passed[search->passed_count++] = next.seat;
            TRIVET_TRY(try_bids(search, market->seats[next.seat].holder, 0));
        }
    }
    return TRIVET_OK;
}

static trivet_status seat_one(seat_search *search, uint32_t newcomer) {
    trivet_market *market = search->market;
    TRIVET_TRY(find_chain(search, newcomer));
    for (size_t at = 0; at < search->passed_count; at++) {
        trivet_seat *seat = &market->seats[search->passed[at]];
        const trivet_amount rise = search->end_distance - seat->distance;
        seat->price += rise;
        market->bidders[seat->holder].profit -= rise;
    }
    market->bidders[newcomer].profit = -search->end_distance;
    for (uint32_t seat = search->end; seat != TRIVET_NOBODY;)
        seat = trivet_market_move_in(market, seat);
    return trivet_market_restock(market, search->end, search->error);
}

trivet_status trivet_market_seat_all(trivet_market *market, trivet_error *error) {
    seat_search search = {.market = market,
                          .error = error,
                          .passed = calloc(market->bidder_count + 1, sizeof *search.passed)};
    trivet_status status = search.passed ? TRIVET_OK : trivet_out_of_memory(error);
    for (uint32_t bidder = 0; status == TRIVET_OK && bidder < market->bidder_count; bidder++)
        status = seat_one(&search, bidder);
    free(search.leads);
    free(search.passed);
    return status;
}
