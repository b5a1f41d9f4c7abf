/* An optimal assignment, as a market in which tasks bid for seats.
 *
 * The tasks are its bidders, and the agents its sellers. A seat is one more unit of an agent's
 * capacity. A task gains its score from the agent's first seat, and the penalty less from each
 * later one. It may also stay in a seat of its own, which stands for no agent, at a loss that
 * outweighs all scores together. Each seat has a price, which is 0 while it is empty. When each
 * task has a seat with its highest profit, gain less price, no other seating has a higher total.
 *
 * Prices are never negative, and a task's agents are listed best first. So a task's search for a
 * seat can stop partway down its list, and a list is fetched only as deep as some search needs.
 *
 * Amounts are whole numbers, so sums are exact and so are ties. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_MARKET_H
#define TRIVET_OPS_ROUTING_OPTIMAL_MARKET_H

#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

/* In units of 2^-48, of which any float32 from 2^-25 up is a whole number. */
__extension__ typedef __int128 trivet_amount;

/* With scores up to this, the total of TRIVET_MAX_OPTIMAL_TASKS is far under the loss of a task
 * that has no agent, and a few of those losses still fit in an amount. */
#define TRIVET_LARGEST_BID 1e15F
#define TRIVET_NO_AGENT_LOSS ((trivet_amount)1 << 119)

#define TRIVET_NOBODY UINT32_MAX

static inline trivet_amount trivet_amount_of(double score) {
    const double units = score * 0x1p48;
    return units > -0x1p63 && units < 0x1p63 ? (int64_t)units : (trivet_amount)units;
}

/* A task's interest in one agent. */
typedef struct trivet_bid {
    uint32_t seller;
    float score;
} trivet_bid;

/* For a scan. Long lists are seldom in the cache, and the processor stops reading ahead at a page.
 */
static inline void trivet_bids_prefetch(const trivet_bid *bid) {
    __builtin_prefetch((const void *)((uintptr_t)bid + 2048));
}

typedef struct trivet_bidder {
    trivet_amount profit; /* from its seat */
    trivet_bid *bids;     /* best first */
    /* With a penalty, how many of its seller's seats each bid accepts, from the first. Otherwise
     * NULL, for all. */
    uint32_t *accepted;
    uint32_t bid_count;
    bool borrows_bids;  /* from an equal bidder */
    bool has_all;       /* no deeper list would matter */
    uint32_t seat, bid; /* its seat, and the bid for it; that is TRIVET_NOBODY for its own seat */
} trivet_bidder;

typedef struct trivet_seat {
    trivet_amount price;
    uint32_t holder; /* a bidder, or TRIVET_NOBODY */
    uint32_t seller; /* TRIVET_NOBODY for a bidder's own */
    uint32_t group;  /* see ties.c */

    /* How the latest search that reached it did so. */
    uint32_t search;
    trivet_amount distance;
    uint32_t from_bidder, from_bid;
} trivet_seat;

/* An agent. Its seats are made as they are needed, so the last is empty unless it is full. */
typedef struct trivet_seller {
    uint32_t *seats;
    size_t seat_room;
    uint32_t seat_count, most_seats;
    trivet_amount least_cost; /* no seat's price and penalty come to less */

    /* The best way in that the latest search to reach it has tried. */
    uint32_t search, tried_seats;
    trivet_amount tried_distance;
} trivet_seller;

typedef struct trivet_market trivet_market;

/* Zeroed, it is safe to close. */
struct trivet_market {
    /* The owner sets these two. `deepen` lengthens a bidder's list, or sets its `has_all`. It may
     * do so for others too, and add sellers, and so move the arrays of sellers and seats. */
    trivet_amount penalty;
    trivet_status (*deepen)(trivet_market *market, uint32_t bidder, trivet_error *error);

    trivet_bidder *bidders; /* each one's own seat has its number */
    trivet_seller *sellers;
    trivet_seat *seats;
    size_t bidder_count, seller_count, seller_room, seat_count, seat_room;
    size_t bid_count; /* of all the bidders */
    uint32_t search;  /* counts them */
    size_t steps;     /* see trivet_market_step */
};

/* Counts a step that reads about one bidder's list. Fails if the call has been cancelled. */
static inline trivet_status trivet_market_step(trivet_market *market, trivet_error *error) {
    return trivet_check_cancelled_at(market->steps++, 16, error);
}

/* Makes the bidders, with empty lists. */
trivet_status trivet_market_open(trivet_market *market, size_t bidders, trivet_error *error);
void trivet_market_close(trivet_market *market);

/* Adds a seller that has room for at least one. */
trivet_status trivet_market_add_seller(trivet_market *market, uint32_t most_seats,
                                       trivet_error *error);

/* Doubles an array's room if it has no more. Returns the array, or NULL and leaves it as it was. */
void *trivet_market_grow(void *items, size_t count, size_t *room, size_t size);

static inline uint32_t trivet_bid_seats(const trivet_bidder *bidder, size_t bid) {
    return bidder->accepted ? bidder->accepted[bid] : UINT32_MAX;
}

/* What a bidder would lose by moving to the first seat of a bid, if that had no price. */
static inline trivet_amount trivet_bid_loss(const trivet_bidder *bidder, const trivet_bid *bid) {
    return bidder->profit - trivet_amount_of(bid->score);
}

/* Returns how many of a bid's seats the current search has to try, when it comes to the first at
 * `distance`. That is none if it has tried them from no further. */
uint32_t trivet_market_seats_to_try(trivet_market *market, const trivet_bidder *bidder,
                                    uint32_t bid, trivet_amount distance);

/* Gives a seat to the bidder that the search reached it from. Returns the seat that this leaves
 * empty, or TRIVET_NOBODY. */
uint32_t trivet_market_move_in(trivet_market *market, uint32_t seat);

/* For a seat that was empty and has been taken: makes its seller's next. */
trivet_status trivet_market_add_next_seat(trivet_market *market, uint32_t seat,
                                          trivet_error *error);

/* In seating.c. Seats every bidder, with the highest total. If that proves slow, it starts again
 * from estimated prices. */
trivet_status trivet_market_seat_all(trivet_market *market, trivet_error *error);

/* In restart.c. Empties the seats, gives them estimated prices, and seats some bidders where they
 * have their highest profit. A seat may then be empty and have a price. */
trivet_status trivet_market_restart(trivet_market *market, trivet_error *error);

/* In ties.c. Then, of the seatings with that total, moves to the one in which the first bidder has
 * the earliest bid that it can have, then the second, and so on. */
trivet_status trivet_market_break_ties(trivet_market *market, trivet_error *error);

#endif
