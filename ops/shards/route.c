/* Scores and assigns over the shards of a roster, with ops/routing/windows.h.
 *
 * The shards merge their offers for a window of tasks. Each then walks the same lists and makes the
 * same picks, and takes the holds on its own agents. Only an agent's shard knows its token and the
 * terms of its score, so those are joined at the end, with each shard's reason for having no agent.
 */
#include "ops/routing/optimal/optimal.h"
#include "ops/routing/replays.h"
#include "ops/shards/explanations.h"
#include "ops/shards/identities.h"
#include "ops/shards/offers.h"
#include "runtime/base/float_mode.h"

#include <string.h>

enum { MOST_OFFERS = 1 << 18 };

/* One shard's contribution to a task's answer. Fields that the shard does not know are zero. */
typedef struct task_note {
    trivet_hold_token token;
    uint16_t outcomes;
    bool better_busy;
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
    trivet_offer_lists lists[2];      /* by view */
    const trivet_agent_offer *offers; /* of the list that was last copied */
    trivet_block *scratch;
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

static trivet_status open_window(shard_route *run, trivet_view view, size_t count,
                                 trivet_error *error) {
    trivet_windows *windows = &run->windows;
    TRIVET_TRY(trivet_offers_make(&run->lists[view], windows, view, run->first_task, count, error));
    size_t bytes = 2 * windows->depth * sizeof(trivet_hit);
    const size_t taken = trivet_place(&bytes, count * sizeof *run->taken);
    const size_t units = trivet_place(&bytes, count * sizeof *run->taken_units);
    const size_t hashes = trivet_place(&bytes, count * sizeof *run->task_hashes);
    trivet_pool_release(pool_of(run), run->scratch);
    run->scratch = NULL;
    TRIVET_TRY(
        trivet_pool_acquire(pool_of(run), NULL, bytes, TRIVET_USE_SCRATCH, &run->scratch, error));
    windows->spare = run->scratch->host;
    run->taken = (void *)((char *)run->scratch->host + taken);
    run->taken_units = (void *)((char *)run->scratch->host + units);
    run->task_hashes = (void *)((char *)run->scratch->host + hashes);
    run->taken_count = 0;
    if (!windows->routing.assigns) return TRIVET_OK;
    TRIVET_TRY(trivet_id_index_resize(&run->taken_index, NULL, 0, count, error));
    return trivet_id_index_resize(&run->task_index, NULL, 0, count, error);
}

static trivet_status agree(trivet_windows *windows, trivet_status status, trivet_error *error) {
    const trivet_exchange *exchange = ((shard_route *)windows)->exchange;
    return trivet_shards_agree(exchange, status, error);
}

static trivet_status merge_offers(trivet_windows *windows, trivet_view view, size_t first,
                                  size_t *count, trivet_error *error) {
    shard_route *run = (shard_route *)windows;
    const trivet_offer_lists *lists = &run->lists[view];
    run->first_task = first;
    *count = trivet_min(*count, trivet_max(MOST_OFFERS / (windows->depth + 1), 1));
    TRIVET_TRY(agree(windows, open_window(run, view, *count, error), error));
    return run->exchange->merge(run->exchange->context, lists->bytes, *count, lists->list_bytes,
                                error);
}

static const trivet_offer_list *list_of(const shard_route *run, trivet_view view, size_t task) {
    return trivet_offer_list_at(&run->lists[view], task - run->first_task);
}

/* A hit's item is its place among the offers. */
static size_t copy_offers(trivet_windows *windows, trivet_view view, size_t task,
                          trivet_hit *out_hits) {
    shard_route *run = (shard_route *)windows;
    const trivet_offer_list *list = list_of(run, view, task);
    run->offers = trivet_agent_offers(list);
    if (list->prevails) return TRIVET_REPLAY;
    if (list->outcomes) return TRIVET_BAD_QUERY;
    for (uint32_t at = 0; at < list->count; at++) {
        const trivet_agent_offer *offer = &run->offers[at];
        out_hits[at] = (trivet_hit){offer->rank.tie_key, offer->rank.score, offer->similarity, at,
                                    offer->model_output};
    }
    return list->count;
}

/* An offer has the agent's holds at the window's start, so this adds the picks made since. */
static trivet_standing standing_of_offer(const trivet_windows *windows, size_t item) {
    const shard_route *run = (const shard_route *)windows;
    const trivet_agent_offer *offer = &run->offers[item];
    const size_t place = trivet_id_index_find(&run->taken_index, run->taken, offer->position);
    const size_t taken = place == TRIVET_NOWHERE ? 0 : run->taken_units[place];
    return (trivet_standing){offer->attribute_term, offer->min_score, offer->held + taken,
                             offer->capacity, offer->position};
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

static void replay(const shard_route *run, size_t task) {
    const trivet_routing *routing = &run->windows.routing;
    const size_t count = list_of(run, run->windows.view, task)->count;
    const trivet_hit hit = {.tie_key = run->offers->position, .score = run->offers->rank.score};
    trivet_routing_write(routing, task, &hit, count, true,
                         (trivet_ruling){count ? TRIVET_OUTCOME_OK : TRIVET_OUTCOME_ALREADY_HELD,
                                         .is_replay = true});
    const trivet_stored_hold *hold = trivet_routing_hold(routing, task);
    if (!hold || !count) return;
    task_note *note = note_of(run, task);
    note->token = trivet_replay_ruling(routing, hold).token;
    note->better_busy = hold->better_busy;
    if (run->call->has_terms)
        memcpy(note->terms, hold->terms, trivet_roster_term_count(routing->roster) * sizeof(float));
}

/* Writes a task's results, from hits that have positions for tie keys. For each agent that is on
 * this shard, notes its terms and takes its hold. `count` may be TRIVET_BAD_QUERY. */
static void conclude(shard_route *run, size_t task, const trivet_hit *hits, size_t count) {
    trivet_windows *windows = &run->windows;
    trivet_routing *routing = &windows->routing;
    const size_t width = trivet_roster_term_count(routing->roster);
    task_note *note = note_of(run, task);
    trivet_ruling ruling = {0};
    if (count == TRIVET_BAD_QUERY) {
        ruling.outcome = TRIVET_OUTCOME_BAD_INPUT;
        count = 0;
    } else if (!count && windows->waits) {
        ruling.outcome = TRIVET_OUTCOME_ALL_BUSY;
    } else if (!count) {
        note->outcomes = (uint16_t)(1U << trivet_routing_why_none(routing, task));
    }
    note->better_busy = windows->better_busy;
    trivet_routing_write(routing, task, hits, count, true, ruling);
    for (size_t at = 0; at < count; at++) {
        trivet_hit hit = hits[at];
        const size_t item = trivet_item_at(routing->version, hit.tie_key);
        if (item == TRIVET_NOWHERE) continue;
        hit.item = (uint32_t)item;
        if (run->call->has_terms) trivet_routing_terms(routing, &hit, note->terms + at * width);
        if (routing->assigns)
            note->token = trivet_picks_take(routing, task, &hit, note->better_busy);
    }
}

static bool answer_task(trivet_windows *windows, size_t task) {
    shard_route *run = (shard_route *)windows;
    const trivet_given_id id = trivet_routing_task_id(&windows->routing, task);
    const trivet_id hash = run->task_hashes[task - run->first_task] = trivet_task_hash(&id);
    /* A repeated id's hold is offered in the next window. */
    if (trivet_id_index_find(&run->task_index, run->task_hashes, hash) != TRIVET_NOWHERE)
        return false;
    trivet_hit *hits = trivet_windows_copies(windows);
    size_t count = copy_offers(windows, windows->view, task, hits);
    if (count == TRIVET_REPLAY) {
        replay(run, task);
        return true;
    }
    if (count != TRIVET_BAD_QUERY) {
        count = trivet_windows_choose(windows, task, hits, count);
        if (count == TRIVET_NOWHERE) return false;
        for (size_t at = 0; at < count; at++)
            hits[at].tie_key = run->offers[hits[at].item].position;
        if (windows->routing.assigns && count) note_taken(run, task, hits->tie_key);
    }
    conclude(run, task, hits, count);
    return true;
}

static void give_pick(trivet_windows *windows, size_t task, const trivet_hit *pick) {
    conclude((shard_route *)windows, task, pick, pick != NULL);
}

static trivet_status join_notes(const shard_route *run, trivet_error *error) {
    const trivet_routing *routing = &run->windows.routing;
    const trivet_results *results = &routing->results;
    const size_t count = routing->tasks.count;
    const size_t terms = routing->k * trivet_roster_term_count(routing->roster);
    TRIVET_TRY(run->exchange->join(run->exchange->context, run->notes->host,
                                   count * run->note_bytes, error));
    for (size_t task = 0; task < count; task++) {
        const task_note *note = note_of(run, task);
        if (results->outcomes && note->outcomes)
            results->outcomes[task] = trivet_outcome_of_shards(note->outcomes);
        if (results->terms)
            memcpy(results->terms + task * terms, note->terms, terms * sizeof(float));
        if (routing->options.tokens) routing->options.tokens[task] = note->token;
        if (routing->options.better_busy) routing->options.better_busy[task] = note->better_busy;
    }
    return TRIVET_OK;
}

static trivet_status open_shard(shard_route *run, trivet_error *error) {
    trivet_routing *routing = &run->windows.routing;
    const trivet_shards_call *call = run->call;
    TRIVET_TRY(trivet_routing_open(routing, error));
    TRIVET_TRY(trivet_picks_reserve(routing, error));
    const size_t terms = call->has_terms && routing->tasks.count
                             ? call->k * trivet_roster_term_count(routing->roster)
                             : 0;
    run->note_bytes =
        trivet_round_up(sizeof(task_note) + terms * sizeof(float), sizeof(trivet_hold_token));
    const size_t bytes = routing->tasks.count * run->note_bytes;
    TRIVET_TRY(
        trivet_pool_acquire(pool_of(run), NULL, bytes + 1, TRIVET_USE_SCRATCH, &run->notes, error));
    memset(run->notes->host, 0, bytes);
    return TRIVET_OK;
}

static trivet_status route(void *context, trivet_error *error) {
    static const trivet_window_steps steps = {.list = merge_offers,
                                              .copy = copy_offers,
                                              .standing = standing_of_offer,
                                              .answer = answer_task,
                                              .give = give_pick,
                                              .agree = agree};
    shard_route *run = context;
    trivet_windows *windows = &run->windows;
    const trivet_policy *policy = &windows->routing.policy;
    trivet_routing *routing = &windows->routing;
    trivet_status status = open_shard(run, error);
    const trivet_store_version *version = routing->version;
    uint64_t sum = version ? version->store.item_count + trivet_shards_vote(version, run->call) : 0;
    status = run->exchange->agree(run->exchange->context, status, &sum, error);
    windows->agent_count = sum % TRIVET_IDENTITY_VOTE;
    windows->steps = &steps;
    /* If every agent goes to the model, each shard ranks its own first, which keeps the lists
     * short. */
    windows->lists_candidates = policy->model && policy->model_candidates &&
                                policy->model_candidates < windows->agent_count;
    trivet_windows_open(windows);
    if (status == TRIVET_OK)
        status = routing->options.optimal
                     ? trivet_assign_optimally(windows, error)
                     : trivet_windows_run(windows, 0, routing->tasks.count, error);
    if (status == TRIVET_OK) status = join_notes(run, error);
    if (status == TRIVET_OK)
        status =
            trivet_shards_identify(run->exchange, version, &routing->results, run->call->identifies,
                                   routing->tasks.count * routing->k, sum, error);
    if (status == TRIVET_OK && run->call->explains)
        status = trivet_shards_explain(run->exchange, routing, sum, error);
    if (status == TRIVET_OK) status = trivet_picks_commit(routing, error);
    trivet_id_index_clear(&run->taken_index);
    trivet_id_index_clear(&run->task_index);
    for (size_t view = 0; view < TRIVET_COUNT(run->lists); view++)
        trivet_offer_lists_close(&run->lists[view], pool_of(run));
    trivet_pool_release(pool_of(run), run->scratch);
    trivet_pool_release(pool_of(run), run->notes);
    return status;
}

trivet_status trivet_shards_route(const trivet_exchange *exchange, trivet_roster *shard,
                                  bool assigns, trivet_shards_call *call, trivet_error *error) {
    shard_route run = {.windows.routing = {.roster = shard,
                                           .k = call->k,
                                           .assigns = assigns,
                                           .include_busy = call->include_busy,
                                           .options = call->options,
                                           .tells_of_busy = call->tells_of_busy,
                                           .is_collective = true},
                       .exchange = exchange,
                       .call = call};
    trivet_routing *routing = &run.windows.routing;
    trivet_identities own = {0};
    if (!call->results.identities) call->results.identities = &own;
    trivet_explanations own_explanations = {0};
    if (call->explains && !call->results.explanations)
        call->results.explanations = &own_explanations;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_status status =
        trivet_routing_check(routing, &call->tasks, &call->policy, &call->results, error);
    /* After a failed check, this joins the agreement that the other ranks make in `route`. */
    status = status == TRIVET_OK ? trivet_routing_run(routing, route, &run, error)
                                 : trivet_shards_agree(exchange, status, error);
    trivet_float_mode_leave(mode);
    call->results.identities = NULL;
    call->results.explanations = NULL;
    trivet_identities_clear(&own);
    trivet_explanations_clear(&own_explanations);
    if (call->encoded) trivet_trace_add(&routing->trace, &call->encoded->trace);
    trivet_trace_report(&routing->trace, &call->report);
    return status;
}
