/* Scores and assigns over the shards of a roster, with ops/routing/windows.h.
 *
 * The shards merge their offers for a window of tasks. Each then walks the same lists and makes the
 * same picks, and takes the holds on its own agents. Only an agent's shard knows the terms of its
 * score, so those are joined at the end, with each shard's reason for having no agent. */
#include "ops/routing/replays.h"
#include "ops/shards/identities.h"
#include "ops/shards/offers.h"
#include "runtime/base/float_mode.h"

#include <string.h>

enum { MOST_OFFERS = 1 << 18 };

/* One shard's contribution to a task's answer. Fields that the shard does not know are zero. */
typedef struct task_note {
    uint32_t outcomes;
    float terms[];
} task_note;

typedef struct shard_route {
    trivet_windows windows;
    const trivet_exchange *exchange;
    trivet_shards_call *call;
    trivet_block *notes;
    size_t note_bytes;

    /* Of the current window. */
    size_t first_task;
    trivet_offer_lists lists;
    const trivet_agent_offer *offers; /* for the task that is being answered */
    trivet_block *scratch;
    trivet_hit *hits; /* a hit's item is its place in `offers` */
    trivet_id *taken; /* the agents that were picked, and how often */
    uint32_t *taken_units;
    size_t taken_count;
    trivet_id *task_hashes;
    trivet_id_index taken_index, task_index;
} shard_route;

static trivet_pool *pool_of(const shard_route *run) {
    return run->windows.routing.roster->collection.services->pool;
}

static task_note *note_of(const shard_route *run, size_t task) {
    return (void *)((char *)run->notes->host + task * run->note_bytes);
}

static trivet_status open_window(shard_route *run, size_t count, trivet_error *error) {
    trivet_windows *windows = &run->windows;
    TRIVET_TRY(trivet_offers_make(&run->lists, windows, run->first_task, count, error));
    size_t bytes = 2 * windows->depth * sizeof(trivet_hit);
    const size_t taken = trivet_place(&bytes, count * sizeof *run->taken);
    const size_t units = trivet_place(&bytes, count * sizeof *run->taken_units);
    const size_t hashes = trivet_place(&bytes, count * sizeof *run->task_hashes);
    trivet_pool_release(pool_of(run), run->scratch);
    run->scratch = NULL;
    TRIVET_TRY(
        trivet_pool_acquire(pool_of(run), NULL, bytes, TRIVET_USE_SCRATCH, &run->scratch, error));
    run->hits = run->scratch->host;
    windows->spare = run->hits + windows->depth;
    run->taken = (void *)((char *)run->scratch->host + taken);
    run->taken_units = (void *)((char *)run->scratch->host + units);
    run->task_hashes = (void *)((char *)run->scratch->host + hashes);
    run->taken_count = 0;
    if (!windows->routing.assigns) return TRIVET_OK;
    TRIVET_TRY(trivet_id_index_resize(&run->taken_index, NULL, 0, count, error));
    return trivet_id_index_resize(&run->task_index, NULL, 0, count, error);
}

static trivet_status merge_offers(trivet_windows *windows, size_t first, size_t *count,
                                  trivet_error *error) {
    shard_route *run = (shard_route *)windows;
    const trivet_exchange *exchange = run->exchange;
    run->first_task = first;
    *count = trivet_min(*count, trivet_max(MOST_OFFERS / (windows->depth + 1), 1));
    TRIVET_TRY(
        exchange->agree(exchange->context, open_window(run, *count, error), &(uint64_t){0}, error));
    return exchange->merge(exchange->context, run->lists.bytes, *count, run->lists.list_bytes,
                           error);
}

/* An offer has the agent's holds at the window's start, so this adds the picks made since. */
static trivet_standing standing_of_offer(const trivet_windows *windows, size_t item) {
    const shard_route *run = (const shard_route *)windows;
    const trivet_agent_offer *offer = &run->offers[item];
    const size_t place = trivet_id_index_find(&run->taken_index, run->taken, offer->position);
    const size_t taken = place == TRIVET_NOWHERE ? 0 : run->taken_units[place];
    return (trivet_standing){offer->attribute_term, offer->min_score, offer->held + taken,
                             offer->capacity};
}

static void note_taken(shard_route *run, size_t task, trivet_id agent) {
    run->taken[run->taken_count] = agent;
    const size_t place = trivet_id_index_add(&run->taken_index, run->taken, run->taken_count);
    if (place == TRIVET_NOWHERE)
        run->taken_units[run->taken_count++] = 1;
    else
        run->taken_units[place]++;
    const size_t at = task - run->first_task;
    if (run->task_hashes[at] != TRIVET_NO_ID)
        trivet_id_index_add(&run->task_index, run->task_hashes, at);
}

/* For each chosen agent that is on this shard, writes its terms and takes its hold. */
static void settle_own(shard_route *run, size_t task, const trivet_offer_list *list, size_t count) {
    const trivet_routing *routing = &run->windows.routing;
    const trivet_roster *roster = routing->roster;
    const size_t width = trivet_roster_term_count(roster);
    task_note *note = note_of(run, task);
    if (list->is_replay) {
        const trivet_hold *hold = trivet_routing_hold(routing, task);
        if (run->call->explains && hold && count)
            memcpy(note->terms, hold->terms, width * sizeof(float));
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
        const trivet_id agent = run->offers[hit.item].position;
        if (routing->assigns) note_taken(run, task, agent);
        const size_t item = trivet_collection_item_at(&roster->collection, agent);
        if (item == TRIVET_NOWHERE) continue;
        hit.item = (uint32_t)item;
        if (run->call->explains) trivet_routing_explain(routing, &hit, note->terms + at * width);
        if (routing->assigns) trivet_picks_take(&run->windows.picks, routing, task, &hit);
    }
}

static bool answer_task(trivet_windows *windows, size_t task) {
    shard_route *run = (shard_route *)windows;
    const size_t first = run->first_task;
    const trivet_given_id id = trivet_routing_task_id(&windows->routing, task);
    const trivet_id hash = run->task_hashes[task - first] = trivet_task_hash(&id);
    /* A repeated id's hold is offered in the next window. */
    if (trivet_id_index_find(&run->task_index, run->task_hashes, hash) != TRIVET_NOWHERE)
        return false;
    const trivet_offer_list *list = trivet_offer_list_at(&run->lists, task - first);
    run->offers = trivet_agent_offers(list);
    size_t count = list->outcomes ? 0 : list->count;
    for (size_t at = 0; at < count; at++) {
        const trivet_agent_offer *offer = &run->offers[at];
        run->hits[at] = (trivet_hit){offer->rank.tie_key, offer->rank.score, offer->similarity,
                                     (uint32_t)at, offer->model_output};
    }
    if (!list->is_replay) count = trivet_windows_choose(windows, task, run->hits, count);
    if (count == TRIVET_NOWHERE) return false;
    settle_own(run, task, list, count);

    for (size_t at = 0; at < count; at++)
        run->hits[at].tie_key = run->offers[run->hits[at].item].position;
    trivet_search_job unseeded = windows->routing.job;
    unseeded.seeded = false;
    trivet_results_write(&run->call->results, &unseeded, run->call->k, task, run->hits, count,
                         list->is_replay && !count ? TRIVET_OUTCOME_ALREADY_HELD
                                                   : TRIVET_OUTCOME_OK);
    if (run->call->replayed) run->call->replayed[task] = list->is_replay;
    return true;
}

static trivet_status join_notes(const shard_route *run, trivet_error *error) {
    const trivet_results *results = &run->call->results;
    const size_t count = run->windows.routing.tasks.count;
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
    trivet_routing *routing = &run->windows.routing;
    const trivet_shards_call *call = run->call;
    TRIVET_TRY(trivet_routing_open(routing, error));
    TRIVET_TRY(trivet_picks_open(&run->windows.picks, routing, error));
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

static trivet_status route(void *context, trivet_error *error) {
    static const trivet_window_steps steps = {merge_offers, answer_task, standing_of_offer};
    shard_route *run = context;
    trivet_windows *windows = &run->windows;
    const trivet_policy *policy = &windows->routing.policy;
    const trivet_collection *collection = &windows->routing.roster->collection;
    uint64_t sum =
        collection->store.item_count + trivet_shards_vote(&collection->directory, run->call);
    trivet_status status =
        run->exchange->agree(run->exchange->context, open_shard(run, error), &sum, error);
    windows->agent_count = sum % TRIVET_IDENTITY_VOTE;
    windows->steps = &steps;
    /* If every agent goes to the model, each shard ranks its own first, which keeps the lists
     * short. */
    windows->lists_candidates = policy->model && policy->model_candidates &&
                                policy->model_candidates < windows->agent_count;
    if (status == TRIVET_OK) status = trivet_windows_run(windows, error);
    if (status == TRIVET_OK) status = join_notes(run, error);
    if (status == TRIVET_OK)
        status = trivet_shards_identify(run->exchange, collection, run->call,
                                        windows->routing.tasks.count * run->call->k, sum, error);
    trivet_picks_close(&windows->picks, &windows->routing, status);
    trivet_id_index_clear(&run->taken_index);
    trivet_id_index_clear(&run->task_index);
    trivet_offer_lists_close(&run->lists, pool_of(run));
    trivet_pool_release(pool_of(run), run->scratch);
    trivet_pool_release(pool_of(run), run->notes);
    return status;
}

trivet_status trivet_shards_route(const trivet_exchange *exchange, trivet_roster *shard,
                                  bool assigns, trivet_shards_call *call, trivet_error *error) {
    shard_route run = {.windows.routing = {.roster = shard,
                                           .k = call->k,
                                           .assigns = assigns,
                                           .keep_holds = call->keep_holds,
                                           .holds_without_ids = call->holds_without_ids,
                                           .include_busy = call->include_busy},
                       .exchange = exchange,
                       .call = call};
    trivet_routing *routing = &run.windows.routing;
    trivet_identities own = {0};
    if (!call->results.identities) call->results.identities = &own;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_status status =
        trivet_routing_check(routing, &call->tasks, &call->policy, &call->results, error);
    /* After a failed check, this joins the agreement that the other ranks make in `route`. */
    status = status == TRIVET_OK
                 ? trivet_routing_run(routing, route, &run, error)
                 : exchange->agree(exchange->context, status, &(uint64_t){0}, error);
    trivet_float_mode_leave(mode);
    call->results.identities = NULL;
    trivet_identities_clear(&own);
    if (call->encoded) trivet_trace_add(&routing->trace, &call->encoded->trace);
    trivet_trace_report(&routing->trace, &call->report);
    return status;
}
