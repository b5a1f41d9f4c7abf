#include "ops/routing/optimal/bids.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* A deeper list is a new search, so lists grow by large steps. MOST_BIDS take up to 2 GB. */
enum { FIRST_DEPTH = 32, GROWTH = 8, BLOCK = 64, MANY = 32, MOST_BIDS = 100000000 };

bool trivet_bid_score(const trivet_bidding *bidding, size_t task, uint32_t bid, size_t taken,
                      trivet_hit *out_hit) {
    const trivet_bidder *bidder = &bidding->market.bidders[task];
    const trivet_bidding_task *entry = &bidding->tasks[task];
    trivet_standing agent = bidding->agents[bidder->bids[bid].seller];
    agent.held += taken;
    *out_hit = (trivet_hit){.tie_key = agent.position,
                            .similarity = entry->similarities[bid],
                            .model_output = entry->model_outputs ? entry->model_outputs[bid] : 0};
    return trivet_windows_accepts(bidding->windows, task, &agent, out_hit) &&
           out_hit->score >= entry->least_score;
}

/* The penalty may take a later seat under a least score. */
static uint32_t count_seats(const trivet_bidding *bidding, size_t task, uint32_t bid) {
    const trivet_market *market = &bidding->market;
    uint32_t most = market->sellers[market->bidders[task].bids[bid].seller].most_seats;
    trivet_hit hit;
    if (most == 1 || trivet_bid_score(bidding, task, bid, most - 1, &hit)) return most;
    uint32_t least = 1;
    while (least + 1 < most) {
        const uint32_t middle = (least + most) / 2;
        *(trivet_bid_score(bidding, task, bid, middle - 1, &hit) ? &least : &most) = middle;
    }
    return least;
}

static trivet_status find_seller(trivet_bidding *bidding, trivet_standing agent,
                                 uint32_t *out_seller, trivet_error *error) {
    const size_t count = bidding->market.seller_count;
    const size_t known = trivet_id_index_find(&bidding->index, bidding->positions, agent.position);
    *out_seller = (uint32_t)trivet_min(known, count);
    if (known != TRIVET_NOWHERE) return TRIVET_OK;
    trivet_standing *agents =
        trivet_market_grow(bidding->agents, count, &bidding->agent_room, sizeof *agents);
    if (agents) bidding->agents = agents;
    uint64_t *positions =
        trivet_market_grow(bidding->positions, count, &bidding->position_room, sizeof *positions);
    if (positions) bidding->positions = positions;
    if (!agents || !positions) return trivet_out_of_memory(error);
    TRIVET_TRY(trivet_id_index_reserve(&bidding->index, positions, count, count + 1, error));
    agents[count] = agent;
    positions[count] = agent.position;
    trivet_id_index_append(&bidding->index, positions, count);
    return trivet_market_add_seller(
        &bidding->market,
        (uint32_t)trivet_min(agent.capacity - agent.held, bidding->market.bidder_count), error);
}

/* Of as many agents as there are tasks, one is sure to get no other task. So no task needs more. */
static size_t deepest(const trivet_windows *windows) {
    return trivet_max(trivet_min(windows->agent_count, windows->routing.tasks.count), 1);
}

static trivet_status refuse_size(const char *what, double size, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                       "%s %g, past the limit of %g for an optimal assignment", what, size,
                       TRIVET_LARGEST_BID);
}

/* On failure it returns the array as it was. */
static void *resize(void *items, size_t count, size_t size, bool *has_failed) {
    void *resized = reallocarray(items, count, size);
    *has_failed |= !resized;
    return resized ? resized : items;
}

static bool make_room(trivet_bidding *bidding, size_t task, size_t count) {
    trivet_bidder *bidder = &bidding->market.bidders[task];
    trivet_bidding_task *entry = &bidding->tasks[task];
    bool has_failed = false;
    bidder->bids = resize(bidder->bids, count, sizeof *bidder->bids, &has_failed);
    entry->similarities = resize(entry->similarities, count, sizeof(float), &has_failed);
    if (bidding->market.penalty)
        bidder->accepted = resize(bidder->accepted, count, sizeof *bidder->accepted, &has_failed);
    if (bidding->windows->routing.policy.model)
        entry->model_outputs = resize(entry->model_outputs, count, sizeof(float), &has_failed);
    return !has_failed;
}

/* Equal tasks, as all are that go by attributes alone, compete the hardest. With one copy of their
 * list, its many scans stay in the cache. A whole list never changes. */
static void share_bids(trivet_bidding *bidding, size_t task) {
    trivet_bidder *bidder = &bidding->market.bidders[task];
    const size_t bytes = bidder->bid_count * sizeof *bidder->bids;
    bidding->list_hashes[task] = XXH3_64bits(bidder->bids, bytes) / 2; /* never TRIVET_NO_ID */
    const size_t other = trivet_id_index_add(&bidding->list_index, bidding->list_hashes, task);
    if (other == TRIVET_NOWHERE) return;
    const trivet_bidder *twin = &bidding->market.bidders[other];
    if (twin->bid_count != bidder->bid_count || memcmp(twin->bids, bidder->bids, bytes) != 0)
        return;
    free(bidder->bids);
    bidder->bids = twin->bids;
    bidder->borrows_bids = true;
}

/* Extends a task's bids from a copy of its list, which begins with those that it has. */
static trivet_status add_bids(trivet_bidding *bidding, size_t task, size_t count,
                              trivet_error *error) {
    trivet_windows *windows = bidding->windows;
    trivet_bidder *bidder = &bidding->market.bidders[task];
    trivet_hit *hits = trivet_windows_copies(windows);
    bidding->tasks[task].depth = windows->depth;
    bidder->has_all =
        windows->lists_candidates || count < windows->depth || windows->depth >= deepest(windows);
    if (windows->lists_candidates && count)
        count = trivet_windows_rank(windows, windows->steps->standing, task, hits, count, count,
                                    windows->spare);
    for (; count && hits[count - 1].score < bidding->tasks[task].least_score; count--)
        bidder->has_all = true;
    if (count <= bidder->bid_count) return TRIVET_OK;
    bidding->market.bid_count += count - bidder->bid_count;
    if (bidding->market.bid_count > MOST_BIDS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "the tasks compete for the same agents, so an optimal assignment would "
                           "weigh over %d pairs: give fewer tasks at a time, or a margin",
                           MOST_BIDS);
    if (!make_room(bidding, task, count)) return trivet_out_of_memory(error);
    const trivet_bidding_task *entry = &bidding->tasks[task];
    trivet_bid *bids = bidder->bids;
    for (uint32_t at = bidder->bid_count; at < count; bidder->bid_count = ++at) {
        const trivet_hit *hit = &hits[at];
        if (fabsf(hit->score) > TRIVET_LARGEST_BID)
            return refuse_size("a score is", hit->score, error);
        bids[at].score = hit->score;
        entry->similarities[at] = hit->similarity;
        if (entry->model_outputs) entry->model_outputs[at] = hit->model_output;
        TRIVET_TRY(find_seller(bidding, windows->steps->standing(windows, hit->item),
                               &bids[at].seller, error));
        if (bidder->accepted) bidder->accepted[at] = count_seats(bidding, task, at);
    }
    if (bidder->has_all) share_bids(bidding, task);
    return TRIVET_OK;
}

static trivet_status agreed(trivet_bidding *bidding, trivet_status status) {
    bidding->is_agreed = status != TRIVET_OK;
    return status;
}

/* A search for a block of tasks costs each of them half as much as one of its own. So once one task
 * in MANY has needed a depth, it is given a block at a time, while memory allows. */
static trivet_status deepen(trivet_market *market, uint32_t task, trivet_error *error) {
    trivet_bidding *bidding = (trivet_bidding *)market;
    trivet_windows *windows = bidding->windows;
    const trivet_window_steps *steps = windows->steps;
    const size_t wanted = GROWTH * bidding->tasks[task].depth;
    windows->depth = 2 * wanted > deepest(windows) ? deepest(windows) : wanted;
    if (++bidding->demands[__builtin_clz((uint32_t)windows->depth)] > market->bidder_count / MANY)
        bidding->usual_depth = trivet_max(bidding->usual_depth, windows->depth);
    size_t first = task;
    size_t end = task + 1;
    if (windows->depth <= bidding->usual_depth && market->bid_count < MOST_BIDS / 4) {
        windows->depth = bidding->usual_depth;
        first -= task % BLOCK;
        end = trivet_min(first + BLOCK, market->bidder_count);
    }
    while (first < end) {
        size_t count = end - first;
        TRIVET_TRY(agreed(bidding, steps->list(windows, TRIVET_VIEW_FREE, first, &count, error)));
        for (; count--; first++) {
            if (market->bidders[first].has_all || bidding->tasks[first].depth >= windows->depth)
                continue;
            trivet_hit *hits = trivet_windows_copies(windows);
            TRIVET_TRY(add_bids(bidding, first, steps->copy(windows, TRIVET_VIEW_FREE, first, hits),
                                error));
        }
    }
    return TRIVET_OK;
}

/* In order, a task goes to a lesser agent only within the margin of its best one, which is then
 * full and bears its whole penalty. The same limit here leaves open every pick that the loop could
 * make. */
static float least_within_margin(const trivet_windows *windows) {
    const trivet_routing *routing = &windows->routing;
    if (!windows->best.exists) return -INFINITY;
    const float units = (float)trivet_min(windows->best.room, routing->tasks.count);
    return routing->roster->collection.host->add_term(windows->best.score, -routing->policy.penalty,
                                                      units) -
           routing->options.margin;
}

/* The ids of the tasks that bid. */
typedef struct bidder_ids {
    trivet_id *hashes; /* by task */
    trivet_id_index index;
} bidder_ids;

static bool is_repeat(const bidder_ids *ids, const trivet_routing *routing, size_t task) {
    const trivet_given_id id = trivet_routing_task_id(routing, task);
    ids->hashes[task] = trivet_task_hash(&id);
    if (!trivet_id_is_set(&id)) return false;
    for (size_t probes = 0;;) {
        const size_t other =
            trivet_id_index_next(&ids->index, ids->hashes, ids->hashes[task], &probes);
        if (other == TRIVET_NOWHERE) return false;
        if (trivet_id_equals(id, trivet_routing_task_id(routing, other))) return true;
    }
}

/* No hold has been taken since the window was listed, so no step here needs another. */
static trivet_status enter_task(trivet_bidding *bidding, bidder_ids *ids, size_t task,
                                trivet_error *error) {
    trivet_windows *windows = bidding->windows;
    trivet_bidding_task *entry = &bidding->tasks[task];
    bidding->market.bidders[task].has_all = true;
    entry->role = TRIVET_TASK_REPEATS;
    if (is_repeat(ids, &windows->routing, task)) return TRIVET_OK;
    (void)trivet_windows_find_best(windows, task);
    const size_t count =
        windows->steps->copy(windows, windows->view, task, trivet_windows_copies(windows));
    if (count >= TRIVET_REPLAY) {
        entry->role = TRIVET_TASK_IS_ANSWERED;
        (void)windows->steps->answer(windows, task);
        return TRIVET_OK;
    }
    *entry = (trivet_bidding_task){.role = TRIVET_TASK_BIDS,
                                   .best = windows->best,
                                   .least_score = least_within_margin(windows)};
    if (ids->hashes[task] != TRIVET_NO_ID) trivet_id_index_append(&ids->index, ids->hashes, task);
    return add_bids(bidding, task, count, error);
}

static trivet_status enter_all(trivet_bidding *bidding, bidder_ids *ids, trivet_error *error) {
    trivet_windows *windows = bidding->windows;
    const size_t count = windows->routing.tasks.count;
    TRIVET_TRY(trivet_id_index_resize(&ids->index, NULL, 0, count, error));
    TRIVET_TRY(trivet_id_index_resize(&bidding->list_index, NULL, 0, count, error));
    windows->depth =
        windows->lists_candidates ? windows->needed : trivet_min(FIRST_DEPTH, deepest(windows));
    for (size_t task = 0; task < count;) {
        size_t listed = count - task;
        TRIVET_TRY(agreed(bidding, trivet_windows_list(windows, task, &listed, error)));
        while (listed--) TRIVET_TRY(enter_task(bidding, ids, task++, error));
    }
    return TRIVET_OK;
}

trivet_status trivet_bidding_open(trivet_bidding *bidding, trivet_error *error) {
    const trivet_routing *routing = &bidding->windows->routing;
    const size_t count = routing->tasks.count;
    const float penalty = routing->policy.penalty;
    if ((double)penalty * (double)count > TRIVET_LARGEST_BID)
        return refuse_size("the penalty for all the tasks is", (double)penalty * (double)count,
                           error);
    bidding->market.penalty = trivet_amount_of(penalty);
    if (penalty > 0 && !bidding->market.penalty) bidding->market.penalty = 1;
    bidding->market.deepen = deepen;
    TRIVET_TRY(trivet_market_open(&bidding->market, count, error));
    bidding->tasks = calloc(count + 1, sizeof *bidding->tasks);
    bidding->list_hashes = calloc(count + 1, sizeof *bidding->list_hashes);
    bidder_ids ids = {.hashes = calloc(count + 1, sizeof *ids.hashes)};
    const trivet_status status = bidding->tasks && bidding->list_hashes && ids.hashes
                                     ? enter_all(bidding, &ids, error)
                                     : trivet_out_of_memory(error);
    free(ids.hashes);
    trivet_id_index_clear(&ids.index);
    return status;
}

void trivet_bidding_close(trivet_bidding *bidding) {
    for (size_t task = 0; bidding->tasks && task < bidding->market.bidder_count; task++) {
        free(bidding->tasks[task].similarities);
        free(bidding->tasks[task].model_outputs);
    }
    trivet_market_close(&bidding->market);
    trivet_id_index_clear(&bidding->index);
    trivet_id_index_clear(&bidding->list_index);
    free(bidding->list_hashes);
    free(bidding->tasks);
    free(bidding->agents);
    free(bidding->positions);
}
