#include "ops/routing/optimal/optimal.h"

#include "ops/routing/explain/nearest.h"
#include "ops/routing/optimal/bids.h"

#include <math.h>
#include <stdlib.h>

/* A task that has an agent. */
typedef struct winner {
    uint32_t seller, seats, task;
} winner;

/* An agent's tasks take its units in their own order, but those that the penalty would soon take
 * under a least score go first. */
static int compare_winners(const void *first, const void *second) {
    const winner *a = first;
    const winner *b = second;
    if (a->seller != b->seller) return a->seller < b->seller ? -1 : 1;
    if (a->seats != b->seats) return a->seats < b->seats ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

static size_t list_winners(const trivet_market *market, uint32_t *taken, winner *out_winners) {
    size_t count = 0;
    for (uint32_t task = 0; task < market->bidder_count; task++) {
        const trivet_bidder *bidder = &market->bidders[task];
        if (bidder->bid == TRIVET_NOBODY) continue;
        const trivet_bid *bid = &bidder->bids[bidder->bid];
        out_winners[count++] = (winner){bid->seller, trivet_bid_seats(bidder, bidder->bid), task};
        taken[bid->seller]++;
    }
    for (size_t at = 0; at < count; at++)
        out_winners[at].seats =
            (uint32_t)trivet_min(out_winners[at].seats, taken[out_winners[at].seller]);
    qsort(out_winners, count, sizeof *out_winners, compare_winners);
    return count;
}

/* Whether an agent that scored more as the call began is full as it ends. */
static bool is_better_busy(const trivet_bidding *bidding, const uint32_t *taken, size_t task) {
    const trivet_bidder *bidder = &bidding->market.bidders[task];
    const float score = bidder->bid == TRIVET_NOBODY ? -INFINITY : bidder->bids[bidder->bid].score;
    const trivet_best *best = &bidding->tasks[task].best;
    if (best->is_busy && best->score > score) return true;
    for (size_t at = 0; at < bidder->bid_count && bidder->bids[at].score > score; at++) {
        const trivet_standing *agent = &bidding->agents[bidder->bids[at].seller];
        if (agent->held + taken[bidder->bids[at].seller] >= agent->capacity) return true;
    }
    return false;
}

static void give_answers(const trivet_bidding *bidding, uint32_t *taken, winner *winners) {
    const trivet_market *market = &bidding->market;
    trivet_windows *windows = bidding->windows;
    trivet_routing *routing = &windows->routing;
    const size_t count = list_winners(market, taken, winners);
    for (size_t at = 0, unit = 0; at < count; at++) {
        const size_t task = winners[at].task;
        const trivet_bidder *bidder = &market->bidders[task];
        unit = at && winners[at].seller == winners[at - 1].seller ? unit + 1 : 0;
        trivet_hit pick;
        (void)trivet_bid_score(bidding, task, bidder->bid, unit, &pick);
        windows->better_busy = is_better_busy(bidding, taken, task);
        windows->steps->give(windows, task, &pick);
    }
    const bool has_few_choices = routing->options.margin < INFINITY ||
                                 (routing->policy.model && routing->policy.model_candidates);
    for (size_t task = 0; task < market->bidder_count; task++) {
        if (bidding->tasks[task].role != TRIVET_TASK_BIDS ||
            market->bidders[task].bid != TRIVET_NOBODY)
            continue;
        windows->better_busy = is_better_busy(bidding, taken, task);
        windows->waits = windows->better_busy && has_few_choices;
        windows->steps->give(windows, task, NULL);
        trivet_find_nearest(routing, task);
    }
}

static trivet_status solve(trivet_bidding *bidding, trivet_error *error) {
    trivet_market *market = &bidding->market;
    TRIVET_TRY(trivet_bidding_open(bidding, error));
    TRIVET_TRY(trivet_market_seat_all(market, error));
    TRIVET_TRY(trivet_market_break_ties(market, error));
    uint32_t *taken = calloc(market->seller_count + 1, sizeof *taken);
    winner *winners = calloc(market->bidder_count + 1, sizeof *winners);
    const trivet_status status = taken && winners ? TRIVET_OK : trivet_out_of_memory(error);
    if (status == TRIVET_OK) give_answers(bidding, taken, winners);
    free(taken);
    free(winners);
    return status;
}

/* A task that repeats an id is a retry, so it comes after the others have their holds. */
static trivet_status answer_repeats(const trivet_bidding *bidding, trivet_error *error) {
    const size_t count = bidding->market.bidder_count;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && bidding->tasks[end].role == TRIVET_TASK_REPEATS) end++;
        TRIVET_TRY(trivet_windows_run(bidding->windows, first, end, error));
    }
    return TRIVET_OK;
}

trivet_status trivet_assign_optimally(trivet_windows *windows, trivet_error *error) {
    trivet_bidding bidding = {.windows = windows};
    trivet_status status = solve(&bidding, error);
    if (windows->steps->agree && !bidding.is_agreed)
        status = windows->steps->agree(windows, status, error);
    if (status == TRIVET_OK) status = answer_repeats(&bidding, error);
    trivet_bidding_close(&bidding);
    return status;
}
