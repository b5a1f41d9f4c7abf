/* Scores and assigns over the shards of a roster, by the windows of ops/routing/assign.c.
 *
 * The shards merge their offers for a window of tasks. Each then walks the same lists and makes the
 * same picks, and takes the holds on its own agents. What only an agent's shard knows, the terms of
 * its score, and each shard's reason for having no agent, are put together at the end. */
#include "ops/model/model.h"
#include "ops/routing/picks.h"
#include "ops/shards/offers.h"
#include "ops/shards/shards.h"
#include "runtime/base/float_mode.h"
#include "runtime/jobs/hits.h"
#include "runtime/jobs/host.h"
#include "runtime/os/platform.h"

#include <math.h>
#include <string.h>

enum { MOST_OFFERS = 1 << 18 };

/* Every shard's part of an answer. What it does not know is zero. */
typedef struct task_note {
    uint32_t outcomes;
    float terms[];
} task_note;

typedef struct shard_route {
    const trivet_exchange *exchange;
    trivet_shards_call *call;
    bool assigns;
    trivet_routing routing;
    trivet_picks picks;
    uint64_t agent_count; /* of all the shards */
    size_t needed;        /* agents that a task chooses among */
    trivet_block *notes;
    size_t note_bytes;

    /* Of the current window. */
    trivet_offer_request window;
    trivet_offer_lists lists;
    size_t used_margin;
    trivet_block *scratch;
    trivet_hit *hits, *spare; /* a hit's item is its place in the list */
    trivet_id *taken;         /* the agents that were picked, and how often */
    uint32_t *taken_units;
    size_t taken_count;
    trivet_id_index taken_index, task_index;
} shard_route;

static trivet_pool *pool_of(const shard_route *run) {
    return run->routing.roster->collection.services->pool;
}

static task_note *note_of(const shard_route *run, size_t task) {
    return (void *)((char *)run->notes->host + task * run->note_bytes);
}

static trivet_status open_window(shard_route *run, trivet_error *error) {
    const trivet_offer_request *window = &run->window;
    TRIVET_TRY(trivet_offers_make(&run->lists, &run->routing, window, error));
    size_t bytes = 2 * window->depth * sizeof(trivet_hit);
    const size_t taken = trivet_place(&bytes, window->count * sizeof *run->taken);
    const size_t units = trivet_place(&bytes, window->count * sizeof *run->taken_units);
    trivet_pool_release(pool_of(run), run->scratch);
    run->scratch = NULL;
    TRIVET_TRY(
        trivet_pool_acquire(pool_of(run), NULL, bytes, TRIVET_USE_SCRATCH, &run->scratch, error));
    run->hits = run->scratch->host;
    run->spare = run->hits + window->depth;
    run->taken = (void *)((char *)run->scratch->host + taken);
    run->taken_units = (void *)((char *)run->scratch->host + units);
    run->taken_count = run->used_margin = 0;
    if (!run->assigns) return TRIVET_OK;
    TRIVET_TRY(trivet_id_index_resize(&run->taken_index, NULL, 0, window->count, error));
    return trivet_id_index_resize(&run->task_index, NULL, 0, window->count, error);
}

/* Adds the model's term, and tells whether the score then reaches every least. */
static bool finish_score(const trivet_routing *routing, size_t task,
                         const trivet_agent_offer *offer, float *score) {
    const trivet_policy *policy = &routing->policy;
    if (policy->model)
        *score = routing->roster->collection.host->add_term(*score, policy->model_weight,
                                                            offer->model_output);
    return isfinite(*score) && *score >= trivet_routing_least_score(routing, task) &&
           *score >= offer->min_score;
}

/* Follows the picks of this window. False if they have put the agent out of the running. */
static bool refresh_score(const shard_route *run, size_t task, const trivet_agent_offer *offer,
                          float *score) {
    const size_t place = trivet_id_index_find(&run->taken_index, run->taken, offer->id);
    if (place == TRIVET_NOWHERE) return true;
    const size_t held = (size_t)offer->held + run->taken_units[place];
    const trivet_host_arithmetic *host = run->routing.roster->collection.host;
    const trivet_policy *policy = &run->routing.policy;
    *score = host->add_term(host->add_term(offer->attribute_term, -policy->penalty, (float)held),
                            policy->similarity_weight, offer->similarity);
    return held < offer->capacity &&
           (run->window.of_candidates || finish_score(&run->routing, task, offer, score));
}

static trivet_hit hit_of(const trivet_offer_list *list, size_t at) {
    const trivet_agent_offer *offer = &trivet_agent_offers(list)[at];
    return (trivet_hit){offer->rank.tie_key, offer->rank.score, offer->similarity, (uint32_t)at,
                        offer->model_output};
}

/* Leaves a task's agents in run->hits, and returns how many; or TRIVET_NOWHERE if one that is not
 * listed might be among them. */
static size_t choose(shard_route *run, size_t task, const trivet_offer_list *list) {
    const trivet_agent_offer *offers = trivet_agent_offers(list);
    const bool is_cut = list->count == list->depth && list->depth < run->agent_count;
    const trivet_hit end = hit_of(list, list->depth - 1);
    size_t count = 0;
    for (size_t at = 0; at < list->count; at++) {
        trivet_hit *hit = &run->hits[count];
        *hit = hit_of(list, at);
        count += refresh_score(run, task, &offers[at], &hit->score) &&
                 !(is_cut && trivet_hit_precedes(&end, hit));
    }
    if (is_cut) run->used_margin = trivet_max(run->used_margin, list->count - count);
    if (is_cut && count < run->needed) return TRIVET_NOWHERE;
    count = trivet_hits_settle(run->hits, 0, count, run->needed, run->spare, NULL);
    if (!run->window.of_candidates) return count;
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        trivet_hit hit = run->hits[at];
        if (finish_score(&run->routing, task, &offers[hit.item], &hit.score))
            run->hits[kept++] = hit;
    }
    return trivet_hits_settle(run->hits, 0, kept, run->call->k, run->spare, NULL);
}

static void note_taken(shard_route *run, size_t task, trivet_id agent) {
    run->taken[run->taken_count] = agent;
    const size_t place = trivet_id_index_add(&run->taken_index, run->taken, run->taken_count);
    if (place == TRIVET_NOWHERE)
        run->taken_units[run->taken_count++] = 1;
    else
        run->taken_units[place]++;
    const trivet_id *task_ids = run->routing.tasks.ids;
    const size_t first = run->window.first;
    if (task_ids) trivet_id_index_add(&run->task_index, task_ids + first, task - first);
}

/* Explains and holds those of the chosen agents that are this shard's. */
static void settle_own(shard_route *run, size_t task, const trivet_offer_list *list, size_t count) {
    const trivet_routing *routing = &run->routing;
    const trivet_roster *roster = routing->roster;
    const size_t width = trivet_roster_term_count(roster);
    task_note *note = note_of(run, task);
    if (list->is_replay && routing->tasks.ids) {
        const size_t place = trivet_holds_find(&roster->holds, routing->tasks.ids[task]);
        if (run->call->explains && place != TRIVET_NOWHERE)
            memcpy(note->terms, roster->holds.picks[place].terms, width * sizeof(float));
        return;
    }
    if (!count)
        note->outcomes =
            list->outcomes
                ? list->outcomes
                : 1U << trivet_search_why_empty(&roster->collection, &routing->job, task,
                                                routing->attribute_terms,
                                                routing->include_busy ? NULL : roster->busy);
    for (size_t at = 0; at < count; at++) {
        trivet_hit hit = run->hits[at];
        const trivet_id agent = trivet_agent_offers(list)[hit.item].id;
        if (run->assigns) note_taken(run, task, agent);
        const size_t item = trivet_collection_find(&roster->collection, agent);
        if (item == TRIVET_NOWHERE) continue;
        hit.item = (uint32_t)item;
        if (run->call->explains) trivet_routing_explain(routing, &hit, note->terms + at * width);
        if (run->assigns) trivet_picks_take(&run->picks, routing, task, &hit);
    }
}

/* False if the window no longer tells. */
static bool answer_task(shard_route *run, size_t task) {
    const trivet_id *ids = run->routing.tasks.ids;
    const size_t first = run->window.first;
    /* A repeated id's hold is offered in the next window. */
    if (ids && trivet_id_index_find(&run->task_index, ids + first, ids[task]) != TRIVET_NOWHERE)
        return false;
    const trivet_offer_list *list = trivet_offer_list_at(&run->lists, task - first);
    size_t count = list->is_replay;
    if (list->is_replay)
        run->hits[0] = hit_of(list, 0);
    else if (!list->outcomes)
        count = choose(run, task, list);
    if (count == TRIVET_NOWHERE) return false;
    settle_own(run, task, list, count);

    for (size_t at = 0; at < count; at++)
        run->hits[at].tie_key = trivet_agent_offers(list)[run->hits[at].item].id;
    trivet_search_job unseeded = run->routing.job;
    unseeded.seeded = false;
    trivet_results_write(&run->call->results, &unseeded, run->call->k, task, run->hits, count,
                         TRIVET_OUTCOME_OK);
    if (run->call->replayed) run->call->replayed[task] = list->is_replay;
    return true;
}

static trivet_status walk_windows(shard_route *run, trivet_error *error) {
    const trivet_exchange *exchange = run->exchange;
    const trivet_policy *policy = &run->routing.policy;
    const size_t count = run->routing.tasks.count;
    const size_t agents = trivet_max(run->agent_count, 1);
    trivet_offer_request *window = &run->window;
    window->replays = run->assigns;
    window->of_candidates =
        policy->model && policy->model_candidates && policy->model_candidates < agents;
    run->needed =
        window->of_candidates ? policy->model_candidates : trivet_min(run->call->k, agents);
    trivet_window next = run->assigns ? trivet_window_first() : (trivet_window){count, 0};
    for (size_t task = 0; task < count;) {
        const size_t tasks = trivet_min(next.tasks, count - task);
        window->first = task;
        window->depth = trivet_min(run->needed + trivet_min(next.margin, tasks - 1), agents);
        window->count = trivet_min(tasks, trivet_max(MOST_OFFERS / (window->depth + 1), 1));
        TRIVET_TRY(
            exchange->agree(exchange->context, open_window(run, error), &(uint64_t){0}, error));
        TRIVET_TRY(exchange->merge(exchange->context, run->lists.bytes, window->count,
                                   run->lists.list_bytes, error));
        while (task < window->first + window->count && answer_task(run, task)) task++;
        if (run->assigns) next = trivet_window_next(task - window->first, run->used_margin);
    }
    return TRIVET_OK;
}

static trivet_status join_notes(const shard_route *run, trivet_error *error) {
    const trivet_results *results = &run->call->results;
    const size_t count = run->routing.tasks.count;
    const size_t term_bytes = run->note_bytes - sizeof(task_note);
    TRIVET_TRY(run->exchange->join(run->exchange->context, run->notes->host,
                                   count * run->note_bytes, error));
    for (size_t task = 0; task < count; task++) {
        const task_note *note = note_of(run, task);
        if (results->outcomes && note->outcomes)
            results->outcomes[task] = trivet_outcome_of_shards(note->outcomes);
        if (results->terms)
            memcpy((char *)results->terms + task * term_bytes, note->terms, term_bytes);
    }
    return TRIVET_OK;
}

static trivet_status open_shard(shard_route *run, trivet_error *error) {
    trivet_routing *routing = &run->routing;
    const trivet_shards_call *call = run->call;
    routing->include_busy = call->include_busy;
    run->agent_count = routing->roster->collection.store.item_count;
    TRIVET_TRY(trivet_routing_open(routing, error));
    if (run->assigns) TRIVET_TRY(trivet_picks_open(&run->picks, routing, call->keep_holds, error));
    const size_t terms = call->explains && routing->tasks.count
                             ? call->k * trivet_roster_term_count(routing->roster)
                             : 0;
    run->note_bytes = sizeof(task_note) + terms * sizeof(float);
    const size_t bytes = routing->tasks.count * run->note_bytes;
    TRIVET_TRY(
        trivet_pool_acquire(pool_of(run), NULL, bytes + 1, TRIVET_USE_SCRATCH, &run->notes, error));
    memset(run->notes->host, 0, bytes);
    return TRIVET_OK;
}

static trivet_status route(shard_route *run, trivet_error *error) {
    const trivet_exchange *exchange = run->exchange;
    trivet_status status =
        exchange->agree(exchange->context, open_shard(run, error), &run->agent_count, error);
    if (status == TRIVET_OK) status = walk_windows(run, error);
    if (status == TRIVET_OK) status = join_notes(run, error);
    trivet_picks_close(&run->picks, &run->routing, status == TRIVET_OK && run->call->keep_holds);
    trivet_id_index_clear(&run->taken_index);
    trivet_id_index_clear(&run->task_index);
    trivet_offer_lists_close(&run->lists, pool_of(run));
    trivet_pool_release(pool_of(run), run->scratch);
    trivet_pool_release(pool_of(run), run->notes);
    trivet_routing_close(&run->routing);
    return status;
}

trivet_status trivet_shards_route(const trivet_exchange *exchange, trivet_roster *shard,
                                  bool assigns, trivet_shards_call *call, trivet_error *error) {
    shard_route run = {.exchange = exchange, .call = call, .assigns = assigns};
    trivet_resident *resident = shard->collection.resident;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_status status = trivet_routing_check(&run.routing, shard, &call->tasks, &call->policy,
                                                call->k, &call->results, error);
    if (status == TRIVET_OK) {
        trivet_model_begin_read(call->policy.model);
        (assigns ? trivet_resident_begin_exclusive : trivet_resident_begin_read)(resident);
        const uint64_t start_ticks = trivet_ticks();
        status = route(&run, error);
        trivet_dispatch_count(resident, assigns ? TRIVET_CALL_ASSIGN : TRIVET_CALL_SCORE,
                              call->tasks.count, start_ticks, status, &run.routing.report);
        (assigns ? trivet_resident_end_exclusive : trivet_resident_end_read)(resident);
        trivet_model_end_read(call->policy.model);
    } else {
        status = exchange->agree(exchange->context, status, &run.agent_count, error);
    }
    trivet_float_mode_leave(mode);
    call->report = run.routing.report;
    return status;
}
