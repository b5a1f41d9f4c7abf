/* A bidder without a seat takes its most profitable, and puts any holder out. It offers as much as
 * leaves it the profit of its second choice, and a step more. A round ends when all have seats, and
 * the next begins from its prices with a smaller step.
 *
 * Prices only rise, yet a seat that nobody wants must be free. So the price of such seats, the
 * floor, rises too: no more seats than there are bidders may cost more than the floor. */
#include "ops/routing/optimal/auction.h"

#include <math.h>
#include <stdlib.h>

enum { FAVOURITES = 12, MOST_OFFERS_PER_BIDDER = 256 };

/* Steps, as shares of the spread of the scores. The last is near the precision of a float32. */
#define FIRST_STEP 0x1p-2
#define LAST_STEP 0x1p-20
#define STEP_FACTOR 0x1p-3

typedef struct entry {
    double key;
    uint32_t item;
} entry;

/* The least key is first. */
typedef struct heap {
    entry *entries;
    size_t count, room;
} heap;

/* What a seat of a lot costs. Each is infinite if there is no such seat. */
typedef struct quote {
    double cheapest; /* of those over the floor */
    double penalty;  /* of one more, which costs this and the floor */
} quote;

/* The bids that were a bidder's most profitable when its list was last scanned. */
typedef struct favourites {
    trivet_bid bids[FAVOURITES];
    uint32_t count;
    double bound; /* on the profit of any other, since prices only rise */
} favourites;

/* A lot is a bidder's own seat or, after all of those, a seller. */
typedef struct auction {
    trivet_market *market;
    trivet_error *error;
    heap *lots; /* the costs and holders of each one's seats that are over the floor */
    quote *quotes;
    float *known_costs; /* as last worked out, so about a lower bound. Scans read these first */
    size_t lot_count;
    heap priced; /* a lot for each such seat. Its key is at most the lot's lowest price */
    favourites *favourites;

    uint32_t *waiting; /* a ring of the bidders that have no seat */
    size_t first_waiting, waiting_count, active_count;

    double floor, penalty, step_share;
    double highest, lowest, most_penalty, spread; /* of the scores and the seats so far */
} auction;

static trivet_status push(heap *to, entry added, trivet_error *error) {
    entry *entries = trivet_market_grow(to->entries, to->count, &to->room, sizeof *entries);
    if (!entries) return trivet_out_of_memory(error);
    to->entries = entries;
    size_t at = to->count++;
    for (; at && added.key < entries[(at - 1) / 2].key; at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = added;
    return TRIVET_OK;
}

/* Returns the entry that it replaces. */
static entry replace_least(heap *in, entry added) {
    entry *entries = in->entries;
    const entry least = entries[0];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < in->count; at = child) {
        if (child + 1 < in->count && entries[child + 1].key < entries[child].key) child++;
        if (entries[child].key >= added.key) break;
        entries[at] = entries[child];
    }
    entries[at] = added;
    return least;
}

static entry pop(heap *from) {
    from->count--;
    return replace_least(from, from->entries[from->count]);
}

/* About the gap between neighbouring float32 scores. */
static double resolution(const auction *sale) {
    return 0x1p-23 * fmax(fmax(sale->highest, -sale->lowest), 0x1p-24);
}

static void update_spread(auction *sale) {
    sale->spread =
        fmax(sale->highest - sale->lowest + sale->most_penalty, resolution(sale) / FIRST_STEP);
}

static double no_agent_score(const auction *sale) {
    return sale->lowest - sale->most_penalty - sale->spread;
}

static inline double cost_of(quote seat, double floor) {
    return seat.cheapest < floor + seat.penalty ? seat.cheapest : floor + seat.penalty;
}

static double lowest_price(const auction *sale, size_t lot) {
    return sale->quotes[lot].cheapest - sale->penalty * (double)(sale->lots[lot].count - 1);
}

static void requote(auction *sale, size_t lot) {
    const size_t own = sale->market->bidder_count;
    const heap *seats = &sale->lots[lot];
    const bool has_more =
        seats->count < (lot < own ? 1 : sale->market->sellers[lot - own].most_seats);
    const double penalty = sale->penalty * (double)seats->count;
    sale->quotes[lot] =
        (quote){seats->count ? seats->entries->key : INFINITY, has_more ? penalty : INFINITY};
    sale->known_costs[lot] = (float)cost_of(sale->quotes[lot], sale->floor);
    if (!has_more || penalty <= sale->most_penalty) return;
    sale->most_penalty = penalty;
    update_spread(sale);
}

static trivet_status add_lots(auction *sale) {
    const size_t count = sale->market->bidder_count + sale->market->seller_count;
    if (count == sale->lot_count) return TRIVET_OK;
    heap *lots = reallocarray(sale->lots, count, sizeof *lots);
    if (lots) sale->lots = lots;
    quote *quotes = reallocarray(sale->quotes, count, sizeof *quotes);
    if (quotes) sale->quotes = quotes;
    float *known_costs = reallocarray(sale->known_costs, count, sizeof *known_costs);
    if (known_costs) sale->known_costs = known_costs;
    if (!lots || !quotes || !known_costs) return trivet_out_of_memory(sale->error);
    for (; sale->lot_count < count; sale->lot_count++) {
        lots[sale->lot_count] = (heap){0};
        requote(sale, sale->lot_count);
    }
    return TRIVET_OK;
}

static void note_scores(auction *sale, const trivet_bidder *bidder) {
    sale->highest = fmax(sale->highest, bidder->bids[0].score);
    sale->lowest = fmin(sale->lowest, bidder->bids[bidder->bid_count - 1].score);
    update_spread(sale);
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
static double choose_favourites(auction *sale, uint32_t index, double step) {
    const trivet_bidder *bidder = &sale->market->bidders[index];
    const quote *quotes = sale->quotes + sale->market->bidder_count;
    favourites *best = &sale->favourites[index];
    const double floor = sale->floor;
    double profits[FAVOURITES] = {-INFINITY};
    double bar = -INFINITY;
    best->count = 0;
    float *known_costs = sale->known_costs + sale->market->bidder_count;
    for (const trivet_bid *bid = bidder->bids, *end = bid + bidder->bid_count;
         (bid = skip_poor(bid, end, known_costs, (float)bar)) < end && bid->score - floor > bar;
         bid++) {
        const double cost = cost_of(quotes[bid->seller], floor);
        const double profit = bid->score - cost;
        known_costs[bid->seller] = (float)cost;
        if (profit <= bar) continue;
        uint32_t at = best->count < FAVOURITES ? best->count++ : FAVOURITES - 1;
        for (; at && profits[at - 1] < profit; at--) {
            profits[at] = profits[at - 1];
            best->bids[at] = best->bids[at - 1];
        }
        profits[at] = profit;
        best->bids[at] = *bid;
        if (best->count == FAVOURITES) bar = profits[FAVOURITES - 1] + step;
    }
    best->bound = bar - step;
    return profits[0];
}

static trivet_status scan(auction *sale, uint32_t index, double step) {
    trivet_market *market = sale->market;
    const trivet_bidder *bidder = &market->bidders[index];
    for (;;) {
        note_scores(sale, bidder);
        const double profit = choose_favourites(sale, index, step);
        if (bidder->has_all) return TRIVET_OK;
        const double unfetched = bidder->bids[bidder->bid_count - 1].score - sale->floor;
        sale->favourites[index].bound = fmax(sale->favourites[index].bound, unfetched);
        if (profit + step >= unfetched) return TRIVET_OK;
        TRIVET_TRY(market->deepen(market, index, sale->error));
        TRIVET_TRY(add_lots(sale));
    }
}

typedef struct choice {
    size_t lot;
    double profit, second_profit;
} choice;

static choice choose(const auction *sale, uint32_t bidder) {
    const favourites *best = &sale->favourites[bidder];
    choice made = {bidder, no_agent_score(sale) - cost_of(sale->quotes[bidder], sale->floor),
                   best->bound};
    for (const trivet_bid *bid = best->bids; bid < best->bids + best->count; bid++) {
        const size_t lot = sale->market->bidder_count + bid->seller;
        const double profit = bid->score - cost_of(sale->quotes[lot], sale->floor);
        const double lesser = profit < made.profit ? profit : made.profit;
        if (lesser > made.second_profit) made.second_profit = lesser;
        if (profit > made.profit) made = (choice){lot, profit, made.second_profit};
    }
    return made;
}

static void put_out(auction *sale, uint32_t bidder) {
    if (bidder == TRIVET_NOBODY) return;
    sale->waiting[(sale->first_waiting + sale->waiting_count++) % sale->active_count] = bidder;
}

/* Takes in the cheapest seat that is over the floor. */
static void raise_floor(auction *sale) {
    entry least = *sale->priced.entries;
    for (; least.key < lowest_price(sale, least.item); least = *sale->priced.entries)
        replace_least(&sale->priced, (entry){lowest_price(sale, least.item), least.item});
    sale->floor = fmax(sale->floor, lowest_price(sale, least.item));
    pop(&sale->priced);
    put_out(sale, pop(&sale->lots[least.item]).item);
    requote(sale, least.item);
}

static trivet_status make_offer(auction *sale, uint32_t bidder) {
    const double step = sale->step_share * sale->spread;
    choice made = choose(sale, bidder);
    if (made.profit + step < made.second_profit) {
        TRIVET_TRY(scan(sale, bidder, step));
        made = choose(sale, bidder);
    }
    const double cost = cost_of(sale->quotes[made.lot], sale->floor);
    const entry offer = {cost + fmax(made.profit - made.second_profit, 0) + step, bidder};
    const bool is_new_seat = cost < sale->quotes[made.lot].cheapest;
    if (is_new_seat)
        TRIVET_TRY(push(&sale->lots[made.lot], offer, sale->error));
    else
        put_out(sale, replace_least(&sale->lots[made.lot], offer).item);
    requote(sale, made.lot);
    if (!is_new_seat) return TRIVET_OK;
    TRIVET_TRY(push(&sale->priced, (entry){lowest_price(sale, made.lot), (uint32_t)made.lot},
                    sale->error));
    if (sale->priced.count > sale->active_count) raise_floor(sale);
    return TRIVET_OK;
}

/* Empties the seats. Those of a lot begin at one cost, whatever their holders offered. */
static trivet_status begin_round(auction *sale) {
    sale->priced.count = sale->waiting_count = 0;
    for (uint32_t lot = 0; lot < sale->lot_count; lot++) {
        const heap *seats = &sale->lots[lot];
        const entry empty = {cost_of(sale->quotes[lot], sale->floor), TRIVET_NOBODY};
        for (size_t at = 0; at < seats->count; at++) seats->entries[at] = empty;
        requote(sale, lot);
        for (size_t at = 0; at < seats->count; at++)
            TRIVET_TRY(push(&sale->priced, (entry){lowest_price(sale, lot), lot}, sale->error));
    }
    for (uint32_t bidder = 0; bidder < sale->market->bidder_count; bidder++)
        if (sale->market->bidders[bidder].bid_count) put_out(sale, bidder);
    return TRIVET_OK;
}

/* A round that drags on is cut short, since the next can go on from any prices. */
static trivet_status run_rounds(auction *sale) {
    TRIVET_TRY(add_lots(sale));
    for (size_t at = 0; at < sale->market->bidder_count; at++) {
        if (!sale->market->bidders[at].bid_count) continue;
        note_scores(sale, &sale->market->bidders[at]);
        sale->favourites[at].bound = INFINITY;
        sale->active_count++;
    }
    for (sale->step_share = FIRST_STEP;
         sale->step_share >= LAST_STEP && sale->step_share * sale->spread >= resolution(sale);
         sale->step_share *= STEP_FACTOR) {
        TRIVET_TRY(begin_round(sale));
        for (size_t left = MOST_OFFERS_PER_BIDDER * sale->active_count; left && sale->waiting_count;
             left--) {
            const uint32_t bidder = sale->waiting[sale->first_waiting];
            sale->first_waiting = (sale->first_waiting + 1) % sale->active_count;
            sale->waiting_count--;
            TRIVET_TRY(make_offer(sale, bidder));
        }
    }
    return TRIVET_OK;
}

static trivet_status report(const auction *sale, trivet_estimate *out_estimate) {
    const size_t own = sale->market->bidder_count;
    double *costs = out_estimate->costs = calloc(sale->lot_count - own + 1, sizeof *costs);
    uint32_t *sellers = out_estimate->sellers = calloc(own + 1, sizeof *sellers);
    if (!costs || !sellers) return trivet_out_of_memory(sale->error);
    for (size_t bidder = 0; bidder < own; bidder++) sellers[bidder] = TRIVET_NOBODY;
    for (size_t lot = own; lot < sale->lot_count; lot++) {
        const heap *seats = &sale->lots[lot];
        costs[lot - own] = fmax(cost_of(sale->quotes[lot], sale->floor) - sale->floor, 0);
        for (const entry *seat = seats->entries; seat && seat < seats->entries + seats->count;
             seat++)
            if (seat->item != TRIVET_NOBODY) sellers[seat->item] = (uint32_t)(lot - own);
    }
    out_estimate->no_agent_score = sale->active_count ? no_agent_score(sale) : 0;
    return TRIVET_OK;
}

trivet_status trivet_auction_run(trivet_market *market, trivet_estimate *out_estimate,
                                 trivet_error *error) {
    auction sale = {.market = market,
                    .error = error,
                    .favourites = calloc(market->bidder_count + 1, sizeof *sale.favourites),
                    .waiting = calloc(market->bidder_count + 1, sizeof *sale.waiting),
                    .penalty = (double)market->penalty * 0x1p-48,
                    .highest = -INFINITY,
                    .lowest = INFINITY};
    trivet_status status =
        sale.favourites && sale.waiting ? run_rounds(&sale) : trivet_out_of_memory(error);
    if (status == TRIVET_OK) status = report(&sale, out_estimate);
    for (size_t lot = 0; lot < sale.lot_count; lot++) free(sale.lots[lot].entries);
    free(sale.lots);
    free(sale.quotes);
    free(sale.known_costs);
    free(sale.priced.entries);
    free(sale.favourites);
    free(sale.waiting);
    return status;
}
