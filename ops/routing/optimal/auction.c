/* A bidder without a seat takes its most profitable, and puts any holder out. It offers as much as
 * leaves it the profit of its second choice, and a step more. A round ends when all have seats, and
 * the next begins from its prices with a smaller step.
 *
 * Prices only rise, yet a seat that nobody wants must be free. So the price of such seats, the
 * base, rises too: no more seats than there are bidders may cost more than the base. */
#include "ops/routing/optimal/auction.h"

#include "ops/routing/optimal/min_tree.h"

#include <math.h>
#include <stdlib.h>

enum { FAVOURITES = 12, MOST_OFFERS_PER_BIDDER = 256 };

/* Steps, as shares of the spread of the scores. Rounds go on to LAST_STEP, and further if a few far
 * scores have stretched the spread: to a share of the usual gap between a bidder's bids. */
#define FIRST_STEP 0x1p-2
#define STEP_FACTOR 0x1p-3
#define LAST_STEP 0x1p-14
#define LEAST_STEP 0x1p-44
#define GAP_SHARE 0x1p-5

/* The bids that were a bidder's most profitable when its list was last scanned. */
typedef struct favourites {
    trivet_bid bids[FAVOURITES];
    uint32_t seats[FAVOURITES]; /* that each accepts */
    uint32_t count;
    double bound; /* on the profit of any other, since prices only rise */
} favourites;

/* A seat's cost is its price and its penalty. */
typedef struct auction {
    trivet_market *market;
    trivet_error *error;
    trivet_min_tree prices; /* by seat; infinite for one that is at the base */
    size_t priced_count;

    /* By seller. Costs lag behind the base until they are looked up, so they are lower bounds. */
    trivet_min_tree *costs;
    float *least_costs;
    size_t seller_count;

    favourites *favourites;
    uint32_t *waiting; /* a ring of the bidders that have no seat */
    size_t first_waiting, waiting_count, active_count;

    double base, penalty, step, step_share;
    double highest, lowest, most_penalty, spread; /* of the scores and the seats so far */
} auction;

static void update_step(auction *sale) {
    const double least = 0x1p-20 * fmax(fmax(sale->highest, -sale->lowest), 0x1p-24);
    sale->spread = fmax(sale->highest - sale->lowest + sale->most_penalty, least);
    sale->step = sale->step_share * sale->spread;
}

static void note_scores(auction *sale, const trivet_bidder *bidder) {
    sale->highest = fmax(sale->highest, bidder->bids[0].score);
    sale->lowest = fmin(sale->lowest, bidder->bids[bidder->bid_count - 1].score);
    update_step(sale);
}

static double own_score(const auction *sale) {
    return sale->lowest - sale->most_penalty - sale->spread;
}

static double price_of(const auction *sale, uint32_t seat) {
    const double price = trivet_min_tree_key(&sale->prices, seat);
    return price < INFINITY ? price : sale->base;
}

static void set_cost(const auction *sale, uint32_t seller, size_t at, double cost) {
    trivet_min_tree_set(&sale->costs[seller], at, cost);
    const double least = trivet_min_tree_least(&sale->costs[seller]);
    sale->least_costs[seller] = (float)(least * (1 - 0x1p-22)); /* so as not to round up */
}

/* Gives costs to a seller's new seats, from `first` on. */
static trivet_status add_seats(auction *sale, uint32_t seller, size_t first) {
    const size_t count = sale->market->sellers[seller].seat_count;
    TRIVET_TRY(trivet_min_tree_reserve(&sale->prices, sale->market->seat_count, sale->error));
    TRIVET_TRY(trivet_min_tree_reserve(&sale->costs[seller], count, sale->error));
    for (size_t at = first; at < count; at++)
        set_cost(sale, seller, at, sale->base + sale->penalty * (double)at);
    sale->most_penalty = fmax(sale->most_penalty, sale->penalty * (double)(count - 1));
    update_step(sale);
    return TRIVET_OK;
}

static trivet_status add_sellers(auction *sale) {
    const size_t count = sale->market->seller_count;
    if (count == sale->seller_count) return TRIVET_OK;
    trivet_min_tree *costs = reallocarray(sale->costs, count, sizeof *costs);
    if (costs) sale->costs = costs;
    float *least_costs = reallocarray(sale->least_costs, count, sizeof *least_costs);
    if (least_costs) sale->least_costs = least_costs;
    if (!costs || !least_costs) return trivet_out_of_memory(sale->error);
    while (sale->seller_count < count) {
        costs[sale->seller_count] = (trivet_min_tree){0};
        TRIVET_TRY(add_seats(sale, (uint32_t)sale->seller_count++, 0));
    }
    return TRIVET_OK;
}

/* Returns the cost of about the cheapest of a seller's seats from `first` to `end`. */
static double find_cheapest(const auction *sale, uint32_t index, size_t first, size_t end,
                            size_t *out_at) {
    const trivet_seller *seller = &sale->market->sellers[index];
    const trivet_min_tree *costs = &sale->costs[index];
    end = trivet_min(end, seller->seat_count);
    while (first < end) {
        const size_t at = *out_at =
            first + 1 == end ? first : trivet_min_tree_find(costs, first, end);
        const double known = trivet_min_tree_key(costs, at);
        const double cost = sale->base + sale->penalty * (double)at;
        if (cost <= known) return known;
        set_cost(sale, index, at, cost);
        if (cost - known <= sale->step / 2) return cost;
    }
    return INFINITY;
}

/* Most of an auction's time goes to this loop. It returns the first bid that may have a profit over
 * the bar, or `end`. */
static const trivet_bid *skip_poor(const trivet_bid *bid, const trivet_bid *end, const float *costs,
                                   float bar) {
    for (; end - bid >= 4; bid += 4) {
        trivet_bids_prefetch(bid);
        float most = -INFINITY;
#pragma GCC unroll 4
        for (size_t at = 0; at < 4; at++) {
            const float profit = bid[at].score - costs[bid[at].seller];
            most = profit > most ? profit : most;
        }
        if (most > bar) break;
    }
    while (bid < end && bid->score - costs[bid->seller] <= bar) bid++;
    return bid;
}

/* Scans the bids that have been fetched, and returns the highest profit. One that is within a step
 * of the last favourite is passed over, which spares most of the moves while steps are large. */
static double choose_favourites(const auction *sale, uint32_t index) {
    const trivet_bidder *bidder = &sale->market->bidders[index];
    favourites *best = &sale->favourites[index];
    double profits[FAVOURITES] = {-INFINITY};
    double bar = -INFINITY;
    best->count = 0;
    for (const trivet_bid *bid = bidder->bids, *end = bid + bidder->bid_count;
         (bid = skip_poor(bid, end, sale->least_costs, (float)bar)) < end &&
         bid->score - sale->base > bar;
         bid++) {
        const uint32_t seats = trivet_bid_seats(bidder, (size_t)(bid - bidder->bids));
        const double profit = bid->score - find_cheapest(sale, bid->seller, 0, seats, &(size_t){0});
        if (profit <= bar) continue;
        uint32_t at = best->count < FAVOURITES ? best->count++ : FAVOURITES - 1;
        for (; at && profits[at - 1] < profit; at--) {
            profits[at] = profits[at - 1];
            best->bids[at] = best->bids[at - 1];
            best->seats[at] = best->seats[at - 1];
        }
        profits[at] = profit;
        best->bids[at] = *bid;
        best->seats[at] = seats;
        if (best->count == FAVOURITES) bar = profits[FAVOURITES - 1] + sale->step;
    }
    best->bound = bar - sale->step;
    return profits[0];
}

static trivet_status scan(auction *sale, uint32_t index) {
    trivet_market *market = sale->market;
    const trivet_bidder *bidder = &market->bidders[index];
    for (;;) {
        const double profit = choose_favourites(sale, index);
        note_scores(sale, bidder);
        if (bidder->has_all) return TRIVET_OK;
        const double unfetched = bidder->bids[bidder->bid_count - 1].score - sale->base;
        sale->favourites[index].bound = fmax(sale->favourites[index].bound, unfetched);
        if (profit + sale->step >= unfetched) return TRIVET_OK;
        TRIVET_TRY(market->deepen(market, index, sale->error));
        TRIVET_TRY(add_sellers(sale));
    }
}

typedef struct choice {
    uint32_t favourite; /* TRIVET_NOBODY for the bidder's own seat */
    size_t at;          /* among its seller's seats */
    double profit, second_profit;
} choice;

static choice choose(const auction *sale, uint32_t bidder) {
    const favourites *best = &sale->favourites[bidder];
    choice made = {TRIVET_NOBODY, 0, own_score(sale) - price_of(sale, bidder), best->bound};
    for (uint32_t next = 0; next < best->count; next++) {
        const trivet_bid bid = best->bids[next];
        if ((double)bid.score - sale->least_costs[bid.seller] <=
            fmin(made.second_profit, made.profit))
            continue;
        size_t at = 0;
        const double profit =
            bid.score - find_cheapest(sale, bid.seller, 0, best->seats[next], &at);
        made.second_profit = fmax(made.second_profit, fmin(profit, made.profit));
        if (profit > made.profit) made = (choice){next, at, profit, made.second_profit};
    }
    if (made.favourite == TRIVET_NOBODY) return made;
    const trivet_bid bid = best->bids[made.favourite];
    size_t other = 0;
    const double earlier = find_cheapest(sale, bid.seller, 0, made.at, &other);
    const double later =
        find_cheapest(sale, bid.seller, made.at + 1, best->seats[made.favourite], &other);
    made.second_profit = fmax(made.second_profit, bid.score - fmin(earlier, later));
    return made;
}

static void add_waiting(auction *sale, uint32_t bidder) {
    if (bidder == TRIVET_NOBODY) return;
    sale->waiting[(sale->first_waiting + sale->waiting_count++) % sale->active_count] = bidder;
}

static void set_holder(auction *sale, size_t seat, uint32_t bidder, double price) {
    sale->priced_count -= trivet_min_tree_key(&sale->prices, seat) < INFINITY;
    sale->priced_count += price < INFINITY;
    trivet_min_tree_set(&sale->prices, seat, price);
    add_waiting(sale, sale->market->seats[seat].holder);
    sale->market->seats[seat].holder = bidder;
}

/* If a seat too many has a price, the base rises to the cheapest, whose holder must look again. */
static void raise_base(auction *sale) {
    if (sale->priced_count <= sale->active_count) return;
    sale->base = trivet_min_tree_least(&sale->prices);
    set_holder(sale, trivet_min_tree_find(&sale->prices, 0, sale->prices.room), TRIVET_NOBODY,
               INFINITY);
}

static trivet_status make_offer(auction *sale, uint32_t bidder) {
    trivet_market *market = sale->market;
    choice made = choose(sale, bidder);
    if (made.profit + sale->step < sale->favourites[bidder].bound) {
        TRIVET_TRY(scan(sale, bidder));
        made = choose(sale, bidder);
    }
    const double rise = fmax(made.profit - made.second_profit, 0) + sale->step;
    if (made.favourite == TRIVET_NOBODY) {
        set_holder(sale, bidder, bidder, price_of(sale, bidder) + rise);
        return TRIVET_OK;
    }
    const uint32_t seller = sale->favourites[bidder].bids[made.favourite].seller;
    const uint32_t seat = market->sellers[seller].seats[made.at];
    const double price = price_of(sale, seat) + rise;
    set_holder(sale, seat, bidder, price);
    set_cost(sale, seller, made.at, price + sale->penalty * (double)made.at);
    const size_t seat_count = market->sellers[seller].seat_count;
    TRIVET_TRY(trivet_market_add_next_seat(market, seat, sale->error));
    return market->sellers[seller].seat_count > seat_count ? add_seats(sale, seller, seat_count)
                                                           : TRIVET_OK;
}

/* A round that drags on is cut short, since the next can go on from any prices. */
static trivet_status run_round(auction *sale) {
    trivet_market *market = sale->market;
    for (size_t seat = 0; seat < market->seat_count; seat++)
        market->seats[seat].holder = TRIVET_NOBODY;
    sale->waiting_count = 0;
    for (uint32_t bidder = 0; bidder < market->bidder_count; bidder++)
        if (market->bidders[bidder].bid_count) add_waiting(sale, bidder);
    for (size_t left = MOST_OFFERS_PER_BIDDER * sale->active_count; left && sale->waiting_count;
         left--) {
        const uint32_t bidder = sale->waiting[sale->first_waiting];
        sale->first_waiting = (sale->first_waiting + 1) % sale->active_count;
        sale->waiting_count--;
        TRIVET_TRY(trivet_market_step(market, sale->error));
        TRIVET_TRY(make_offer(sale, bidder));
        raise_base(sale);
    }
    return TRIVET_OK;
}

/* The geometric mean, over the bidders, of one gap between unequal bids; or infinity. */
static double usual_gap(const trivet_market *market) {
    int64_t exponents = 0;
    int64_t count = 0;
    for (size_t at = 0; at < market->bidder_count; at++) {
        const trivet_bidder *bidder = &market->bidders[at];
        if (bidder->bid_count < 2) continue;
        const trivet_bid *bid = bidder->bids + at % trivet_min(bidder->bid_count - 1, FAVOURITES);
        if (bid[0].score == bid[1].score) continue;
        exponents += ilogb((double)bid[0].score - bid[1].score);
        count++;
    }
    return count ? ldexp(1, (int)(exponents / count)) : INFINITY;
}

static trivet_status run_rounds(auction *sale) {
    const trivet_market *market = sale->market;
    TRIVET_TRY(trivet_min_tree_reserve(&sale->prices, market->seat_count, sale->error));
    for (size_t at = 0; at < market->bidder_count; at++) {
        if (!market->bidders[at].bid_count) continue;
        note_scores(sale, &market->bidders[at]);
        sale->favourites[at].bound = INFINITY;
        sale->active_count++;
    }
    TRIVET_TRY(add_sellers(sale));
    const double fine_step = GAP_SHARE * usual_gap(market);
    for (;;) {
        TRIVET_TRY(run_round(sale));
        if ((sale->highest <= sale->lowest && !sale->most_penalty) ||
            sale->step_share <= LEAST_STEP ||
            (sale->step_share <= LAST_STEP && sale->step <= fine_step))
            return TRIVET_OK;
        sale->step_share *= STEP_FACTOR;
        update_step(sale);
    }
}

trivet_status trivet_auction_run(trivet_market *market, trivet_amount *out_own_score,
                                 trivet_error *error) {
    auction sale = {.market = market,
                    .error = error,
                    .favourites = calloc(market->bidder_count + 1, sizeof *sale.favourites),
                    .waiting = calloc(market->bidder_count + 1, sizeof *sale.waiting),
                    .penalty = (double)market->penalty * 0x1p-48,
                    .step_share = FIRST_STEP,
                    .highest = -TRIVET_LARGEST_BID,
                    .lowest = TRIVET_LARGEST_BID};
    const trivet_status status =
        sale.favourites && sale.waiting ? run_rounds(&sale) : trivet_out_of_memory(error);
    for (uint32_t seat = 0; status == TRIVET_OK && seat < market->seat_count; seat++)
        market->seats[seat].price = trivet_amount_of(price_of(&sale, seat) - sale.base);
    *out_own_score = trivet_amount_of(own_score(&sale));
    for (size_t seller = 0; seller < sale.seller_count; seller++) free(sale.costs[seller].nodes);
    free(sale.costs);
    free(sale.least_costs);
    free(sale.prices.nodes);
    free(sale.favourites);
    free(sale.waiting);
    return status;
}
