/* An optimal seating is the same from estimated prices as from none. The conformance suite holds
 * the second to trying every way, on markets that are too small to restart by themselves. */
#include "ops/routing/optimal/market.h"
#include "tests/dispatch/allocations.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { MOST_BIDDERS = 24, MOST_SELLERS = 16, ROUNDS = 4000 };

typedef struct problem {
    size_t bidders, sellers;
    float penalty;
    uint32_t capacities[MOST_SELLERS];
    trivet_bid bids[MOST_BIDDERS][MOST_SELLERS];
    uint32_t accepted[MOST_BIDDERS][MOST_SELLERS];
    uint32_t counts[MOST_BIDDERS];
} problem;

static problem given;

static uint32_t below(size_t limit) {
    static unsigned short state[3] = {1, 2, 3};
    return (uint32_t)((size_t)nrand48(state) / 16 % limit);
}

static int best_first(const void *first, const void *second) {
    const trivet_bid *a = first;
    const trivet_bid *b = second;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return a->seller < b->seller ? -1 : 1;
}

/* Few levels make ties, and a high appeal makes every bidder want the same sellers. */
static void draw_problem(void) {
    given = (problem){.bidders = 1 + below(MOST_BIDDERS),
                      .sellers = 1 + below(MOST_SELLERS),
                      .penalty = below(2) ? 0 : (float)below(8) / 8};
    const uint32_t levels = below(2) ? 1 + below(4) : 1 << 20;
    const uint32_t most_capacity = 1 + below(2) * below(6);
    const uint32_t appeal = below(3) * below(50);
    const uint32_t sparseness = 1 + below(2) * below(6);
    float appeals[MOST_SELLERS];
    for (size_t at = 0; at < given.sellers; at++) {
        given.capacities[at] = 1 + below(most_capacity);
        appeals[at] = (float)below(appeal + 1) - 3;
    }
    for (size_t bidder = 0; bidder < given.bidders; bidder++) {
        trivet_bid *bids = given.bids[bidder];
        uint32_t *count = &given.counts[bidder];
        for (uint32_t seller = 0; seller < given.sellers; seller++)
            if (!below(sparseness))
                bids[(*count)++] =
                    (trivet_bid){seller, appeals[seller] + (float)below(levels) / (float)levels};
        qsort(bids, *count, sizeof *bids, best_first);
        for (size_t at = 0; at < *count; at++) {
            const uint32_t capacity = given.capacities[bids[at].seller];
            given.accepted[bidder][at] =
                given.penalty && !below(4) ? 1 + below(capacity) : capacity;
        }
    }
}

static trivet_status deepen(trivet_market *market, uint32_t index, trivet_error *error) {
    (void)error;
    trivet_bidder *bidder = &market->bidders[index];
    if (bidder->has_all) ck_abort_msg("a whole list was deepened");
    bidder->has_all = bidder->bid_count == given.counts[index];
    bidder->bid_count = (uint32_t)trivet_min(bidder->bid_count + 2, given.counts[index]);
    return TRIVET_OK;
}

static trivet_status solve(bool restarts, uint32_t *out_bids) {
    trivet_market market = {.penalty = trivet_amount_of(given.penalty), .deepen = deepen};
    trivet_status status = trivet_market_open(&market, given.bidders, NULL);
    for (size_t at = 0; !status && at < given.sellers; at++)
        status = trivet_market_add_seller(&market, given.capacities[at], NULL);
    for (uint32_t at = 0; !status && at < given.bidders; at++) {
        market.bidders[at].bids = given.bids[at];
        market.bidders[at].accepted = given.penalty ? given.accepted[at] : NULL;
        status = deepen(&market, at, NULL);
    }
    if (!status && restarts) status = trivet_market_restart(&market, NULL);
    if (!status) status = trivet_market_seat_all(&market, NULL);
    if (!status) status = trivet_market_break_ties(&market, NULL);
    for (size_t at = 0; at < market.bidder_count; at++) {
        out_bids[at] = market.bidders[at].bid;
        market.bidders[at] = (trivet_bidder){0};
    }
    trivet_market_close(&market);
    return status;
}

START_TEST(a_restart_changes_no_pick) {
    for (size_t round = 0; round < ROUNDS; round++) {
        uint32_t picks[2][MOST_BIDDERS] = {0};
        draw_problem();
        const bool fails = solve(false, picks[0]) || solve(true, picks[1]);
        ck_assert_msg(!fails && memcmp(picks[0], picks[1], sizeof *picks) == 0, "round %zu", round);
    }
}

START_TEST(a_restart_that_lacks_memory_fails_cleanly) {
    uint32_t picks[MOST_BIDDERS];
    for (size_t round = 0; round < 10; round++) {
        draw_problem();
        for (size_t refused = 0, is_reached = true; is_reached; refused++) {
            const size_t outstanding = allocations_outstanding();
            allocations_refuse(refused, false);
            const trivet_status status = solve(true, picks);
            is_reached = allocations_requested() > refused;
            allocations_refuse(SIZE_MAX, false);
            ck_assert_int_eq(status, is_reached ? TRIVET_ERROR_MEMORY : TRIVET_OK);
            ck_assert_uint_eq(allocations_outstanding(), outstanding);
        }
    }
}

UNIT_MAIN("market", a_restart_changes_no_pick, a_restart_that_lacks_memory_fails_cleanly)
