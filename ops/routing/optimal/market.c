#include "ops/routing/optimal/market.h"

#include <stdlib.h>

void *trivet_market_grow(void *items, size_t count, size_t *room, size_t size) {
    if (count < *room) return items;
    const size_t wanted = trivet_max(2 * count, 2);
    void *grown = reallocarray(items, wanted, size);
    if (grown) *room = wanted;
    return grown;
}

static trivet_status add_seat(trivet_market *market, trivet_seat seat, trivet_error *error) {
    trivet_seat *seats =
        trivet_market_grow(market->seats, market->seat_count, &market->seat_room, sizeof *seats);
    if (!seats) return trivet_out_of_memory(error);
    market->seats = seats;
    seats[market->seat_count++] = seat;
    return TRIVET_OK;
}

trivet_status trivet_market_open(trivet_market *market, size_t bidders, trivet_error *error) {
    market->bidders = calloc(bidders + 1, sizeof *market->bidders);
    if (!market->bidders) return trivet_out_of_memory(error);
    market->bidder_count = bidders;
    for (size_t at = 0; at < bidders; at++) {
        market->bidders[at].seat = TRIVET_NOBODY;
        TRIVET_TRY(add_seat(market, (trivet_seat){.holder = TRIVET_NOBODY, .seller = TRIVET_NOBODY},
                            error));
    }
    return TRIVET_OK;
}

void trivet_market_close(trivet_market *market) {
    for (size_t at = 0; at < market->bidder_count; at++) {
        if (!market->bidders[at].borrows_bids) free(market->bidders[at].bids);
        free(market->bidders[at].accepted);
    }
    for (size_t at = 0; at < market->seller_count; at++) free(market->sellers[at].seats);
    free(market->bidders);
    free(market->sellers);
    free(market->seats);
}

static trivet_status add_sellers_seat(trivet_market *market, uint32_t index, trivet_error *error) {
    trivet_seller *seller = &market->sellers[index];
    uint32_t *seats =
        trivet_market_grow(seller->seats, seller->seat_count, &seller->seat_room, sizeof *seats);
    if (!seats) return trivet_out_of_memory(error);
    seller->seats = seats;
    seats[seller->seat_count++] = (uint32_t)market->seat_count;
    return add_seat(market, (trivet_seat){.holder = TRIVET_NOBODY, .seller = index}, error);
}

trivet_status trivet_market_add_seller(trivet_market *market, uint32_t most_seats,
                                       trivet_error *error) {
    trivet_seller *sellers = trivet_market_grow(market->sellers, market->seller_count,
                                                &market->seller_room, sizeof *sellers);
    if (!sellers) return trivet_out_of_memory(error);
    market->sellers = sellers;
    sellers[market->seller_count++] = (trivet_seller){.most_seats = most_seats};
    return add_sellers_seat(market, (uint32_t)market->seller_count - 1, error);
}

uint32_t trivet_market_seats_to_try(trivet_market *market, const trivet_bidder *bidder,
                                    uint32_t bid, trivet_amount distance) {
    trivet_seller *seller = &market->sellers[bidder->bids[bid].seller];
    const bool is_first = seller->search != market->search;
    const bool is_further = !is_first && seller->tried_distance <= distance;
    if (is_further && seller->tried_seats == seller->seat_count) return 0;
    const uint32_t seats = (uint32_t)trivet_min(trivet_bid_seats(bidder, bid), seller->seat_count);
    if (is_further && seller->tried_seats >= seats) return 0;
    if (is_first || seats >= seller->tried_seats) {
        seller->search = market->search;
        seller->tried_distance = distance;
        seller->tried_seats = seats;
    }
    return seats;
}

uint32_t trivet_market_move_in(trivet_market *market, uint32_t seat) {
    trivet_seat *taken = &market->seats[seat];
    trivet_bidder *bidder = &market->bidders[taken->from_bidder];
    const uint32_t left = bidder->seat;
    if (left != TRIVET_NOBODY && market->seats[left].holder == taken->from_bidder)
        market->seats[left].holder = TRIVET_NOBODY;
    taken->holder = taken->from_bidder;
    bidder->seat = seat;
    bidder->bid = taken->from_bid;
    return left;
}

trivet_status trivet_market_add_next_seat(trivet_market *market, uint32_t seat,
                                          trivet_error *error) {
    const uint32_t index = market->seats[seat].seller;
    if (index == TRIVET_NOBODY) return TRIVET_OK;
    const trivet_seller *seller = &market->sellers[index];
    const bool was_last = seller->seats[seller->seat_count - 1] == seat;
    return was_last && seller->seat_count < seller->most_seats
               ? add_sellers_seat(market, index, error)
               : TRIVET_OK;
}
