#include "ops/routing/picks.h"

#include "ops/collection/version/tags.h"
#include "ops/roster/holds/leases.h"
#include "ops/routing/replays.h"

#include <math.h>

enum { MOST_KEPT_BYTES = 4 << 20 }; /* more is not left in the pool, since such calls are rare */

static trivet_status check_ids(const trivet_routing *routing, trivet_error *error) {
    const trivet_tasks *tasks = &routing->tasks;
    if (!routing->options.keep_holds || routing->options.holds_without_ids ||
        (tasks->ids && !tasks->given_ids))
        return TRIVET_OK;
    for (size_t task = 0; task < tasks->count; task++)
        if (trivet_routing_task_id(routing, task).kind == TRIVET_ID_NONE)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "task %zu has no id, which its hold is released by: give ids, or "
                               "turn keep_holds off",
                               task);
    return TRIVET_OK;
}

/* `slots` is a hash table of tasks, counted from 1. */
static void find_repeats(const trivet_routing *routing, uint32_t *slots, size_t slot_count) {
    for (size_t task = 0; task < routing->tasks.count; task++) {
        const trivet_given_id id = trivet_routing_task_id(routing, task);
        routing->picks.first_tasks[task] = (uint32_t)task;
        if (!trivet_id_is_set(&id)) continue;
        size_t slot = trivet_id_home(trivet_id_hash(&id), slots, slot_count);
        while (slots[slot] &&
               !trivet_id_equals(id, trivet_routing_task_id(routing, slots[slot] - 1)))
            slot = (slot + 1) & (slot_count - 1);
        if (!slots[slot]) slots[slot] = (uint32_t)task + 1;
        routing->picks.first_tasks[task] = slots[slot] - 1;
    }
}

trivet_status trivet_picks_open(trivet_routing *routing, trivet_error *error) {
    trivet_picks *picks = &routing->picks;
    const trivet_tasks *tasks = &routing->tasks;
    const size_t count = tasks->count;
    const bool keeps = routing->options.keep_holds;
    if (!routing->assigns) return TRIVET_OK;
    TRIVET_TRY(check_ids(routing, error));
    if (!keeps && !tasks->ids && !tasks->given_ids) return TRIVET_OK;
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more holds are past the limit of %d",
                           count, TRIVET_MAX_ROWS);
    size_t slot_count = 2;
    while (slot_count < 2 * count) slot_count *= 2;
    const size_t identity_count = keeps && (tasks->given_ids || tasks->names) ? count : 0;
    size_t bytes = identity_count * sizeof(void *);
    const size_t places = trivet_place(&bytes, (count + slot_count) * sizeof(uint32_t));
    const size_t first_tasks = trivet_place(&bytes, count * sizeof *picks->first_tasks);
    const size_t items = trivet_place(&bytes, count * sizeof *picks->items);
    TRIVET_TRY(trivet_pool_acquire(
        routing->roster->collection.services->pool, NULL, bytes,
        bytes > MOST_KEPT_BYTES ? TRIVET_USE_RESIDENT : TRIVET_USE_SCRATCH, &picks->memory, error));
    char *base = memset(picks->memory->host, 0, first_tasks);
    picks->identities = identity_count ? (void *)base : NULL;
    picks->places = (void *)(base + places);
    picks->first_tasks = (void *)(base + first_tasks);
    picks->items = (void *)(base + items);
    find_repeats(routing, picks->places + count, slot_count);
    for (size_t task = 0; task < identity_count; task++) {
        const trivet_given_id id = trivet_routing_task_id(routing, task);
        TRIVET_TRY(trivet_task_identity(&id, tasks->names ? tasks->names[task] : NULL,
                                        &picks->identities[task], error));
    }
    return TRIVET_OK;
}

static void add_pick(trivet_picks *picks, size_t task, const trivet_pick *pick) {
    picks->items[picks->count++] = *pick;
    picks->places[picks->first_tasks[task]] = (uint32_t)picks->count;
}

void trivet_picks_find_holds(trivet_routing *routing) {
    trivet_picks *picks = &routing->picks;
    const trivet_roster *roster = routing->roster;
    if (!picks->memory) return;
    picks->began_at = trivet_roster_time(roster);
    picks->first_token = trivet_roster_next_token(roster, picks->began_at);
    for (size_t task = 0; roster->holds.count && task < routing->tasks.count; task++) {
        const trivet_given_id id = trivet_routing_task_id(routing, task);
        const size_t place = picks->first_tasks[task] == task
                                 ? trivet_holds_find(&roster->holds, &id)
                                 : TRIVET_NOWHERE;
        if (place == TRIVET_NOWHERE) continue;
        add_pick(picks, task, &(trivet_pick){.hold = roster->holds.items[place]});
        picks->items[picks->earlier_count++].hold.task = NULL;
    }
}

static trivet_status make_room(const trivet_routing *routing, size_t count, trivet_error *error) {
    return trivet_roster_reserve_holds(routing->roster, count,
                                       routing->options.lease < INFINITY ? count : 0, error);
}

trivet_status trivet_picks_reserve(trivet_routing *routing, trivet_error *error) {
    if (!routing->has_turn) return TRIVET_OK;
    trivet_resident_begin_exclusive(routing->roster->collection.resident);
    routing->roster->keeps_room = true;
    const trivet_status status = make_room(routing, routing->tasks.count, error);
    trivet_resident_end_exclusive(routing->roster->collection.resident);
    return status;
}

const trivet_stored_hold *trivet_routing_hold(const trivet_routing *routing, size_t task) {
    const trivet_picks *picks = &routing->picks;
    const size_t place = picks->memory ? picks->places[picks->first_tasks[task]] : 0;
    return place ? &picks->items[place - 1].hold : NULL;
}

trivet_hold_token trivet_picks_take(trivet_routing *routing, size_t task, const trivet_hit *hit,
                                    bool better_busy) {
    trivet_picks *picks = &routing->picks;
    const trivet_store *store = &routing->version->store;
    const uint32_t held = routing->loads.held[hit->item];
    /* Even if holds are not kept, a later task of this call may have the same id. */
    trivet_pick pick = {.task = (uint32_t)task, .item = hit->item, .held = held};
    if (picks->memory) {
        pick.hold = (trivet_stored_hold){
            .agent = trivet_store_position(store, hit->item),
            .filter = trivet_routing_fingerprint(routing, task),
            .token = routing->options.keep_holds ? picks->first_token + task : TRIVET_NO_TOKEN,
            .lease = routing->options.lease,
            .better_busy = better_busy,
            .score = hit->score};
        trivet_routing_terms(routing, hit, pick.hold.terms);
        add_pick(picks, task, &pick);
    }
    trivet_loads_set(&routing->loads, store, hit->item, held + 1);
    return pick.hold.token;
}

static bool have_same_tags(const trivet_store *a, size_t in_a, const trivet_store *b, size_t in_b) {
    for (size_t cursors[2] = {0};;) {
        const trivet_tag *tag = trivet_next_tag(a, in_a, &cursors[0]);
        if (tag != trivet_next_tag(b, in_b, &cursors[1])) return false;
        if (!tag) return true;
    }
}

/* Whether `item` is surely the agent that was picked, and the task may still have it. A change to
 * its score alone does not matter, or loads that are reported often would undo every batch. */
static bool is_still_eligible(const trivet_routing *routing, const trivet_pick *pick,
                              const trivet_store_version *latest, size_t item) {
    const trivet_store *then = &routing->version->store;
    const trivet_store *now = &latest->store;
    if (now == then || TRIVET_STORED(uint64_t, now, ITEM_STAMPS, item) ==
                           TRIVET_STORED(uint64_t, then, ITEM_STAMPS, pick->item))
        return true;
    if (latest->removals != routing->version->removals ||
        pick->hold.score < TRIVET_STORED(float, now, MIN_SCORES, item))
        return false;
    const trivet_query_filter *filter = &trivet_search_query(&routing->job, pick->task)->filter;
    for (size_t at = 0; filter->range_count && at < now->shape->attribute_count; at++)
        if (memcmp(trivet_store_entry(now, TRIVET_ARRAY_EXACT_ATTRIBUTES, at, item),
                   trivet_store_entry(then, TRIVET_ARRAY_EXACT_ATTRIBUTES, at, pick->item),
                   sizeof(double)) != 0)
            return false;
    return !trivet_routing_filters_tags(routing, pick->task) ||
           have_same_tags(now, item, then, pick->item);
}

/* Returns the item that the pick's agent has now, or TRIVET_NOWHERE if the pick no longer stands.
 * Other calls' holds only lower scores, so they matter only if they are on this agent. */
static size_t confirm(const trivet_routing *routing, const trivet_pick *pick,
                      const trivet_given_id *id) {
    const trivet_roster *roster = routing->roster;
    const trivet_store_version *latest = trivet_collection_latest(&roster->collection);
    const size_t item =
        latest == routing->version ? pick->item : trivet_item_at(latest, pick->hold.agent);
    if (item == TRIVET_NOWHERE || !is_still_eligible(routing, pick, latest, item))
        return TRIVET_NOWHERE;
    const size_t held = roster->loads.held[item];
    const bool stands = held < TRIVET_STORED(uint64_t, &latest->store, CAPACITIES, item) &&
                        (held <= pick->held || routing->policy.penalty == 0);
    const size_t other = trivet_holds_find(&roster->holds, id);
    return stands && other == TRIVET_NOWHERE ? item : TRIVET_NOWHERE;
}

static trivet_status add_holds(trivet_routing *routing, trivet_error *error) {
    trivet_roster *roster = routing->roster;
    const trivet_picks *picks = &routing->picks;
    const double now = trivet_roster_expire(roster);
    TRIVET_TRY(make_room(routing, picks->count - picks->earlier_count, error));
    const size_t earlier_holds = roster->holds.count;
    const trivet_hold_token earlier_token = roster->next_token;
    const trivet_hold_token shift =
        trivet_roster_issue_tokens(roster, routing->tasks.count, picks->began_at) -
        picks->first_token;
    for (size_t at = picks->earlier_count; at < picks->count; at++) {
        trivet_pick *pick = &picks->items[at];
        const trivet_given_id id = trivet_routing_task_id(routing, pick->task);
        const size_t item = confirm(routing, pick, &id);
        if (item == TRIVET_NOWHERE) {
            routing->has_conflict = true;
            while (roster->holds.count > earlier_holds)
                trivet_roster_end_hold(roster, roster->holds.count - 1);
            roster->next_token = earlier_token;
            return TRIVET_OK;
        }
        pick->hold.token += shift;
        pick->hold.taken_at = now;
        pick->hold.expires_at = now + pick->hold.lease;
        if (picks->identities) pick->hold.task = trivet_retain(picks->identities[pick->task]);
        trivet_roster_add_hold(roster, item, trivet_task_hash(&id), &pick->hold);
    }
    trivet_hold_token *tokens = routing->options.tokens;
    for (size_t task = 0; shift && tokens && task < routing->tasks.count; task++)
        if (tokens[task] && picks->places[picks->first_tasks[task]] > picks->earlier_count)
            tokens[task] += shift;
    return TRIVET_OK;
}

trivet_status trivet_picks_commit(trivet_routing *routing, trivet_error *error) {
    if (!trivet_routing_keeps_holds(routing)) return TRIVET_OK;
    trivet_resident *resident = routing->roster->collection.resident;
    if (!routing->has_turn) TRIVET_TRY(trivet_resident_await_turn(resident, error));
    trivet_resident_begin_exclusive(resident);
    const trivet_status status = add_holds(routing, error);
    trivet_resident_end_exclusive(resident);
    if (!routing->has_turn) trivet_resident_end_turn(resident);
    return status;
}

void trivet_picks_close(trivet_routing *routing) {
    trivet_picks *picks = &routing->picks;
    trivet_roster *roster = routing->roster;
    if (routing->has_turn && roster->keeps_room) {
        trivet_resident_begin_exclusive(roster->collection.resident);
        roster->keeps_room = false;
        trivet_roster_end_exclusive(roster);
    }
    for (size_t task = 0; picks->identities && task < routing->tasks.count; task++)
        trivet_release(picks->identities[task]);
    trivet_pool_release(roster->collection.services->pool, picks->memory);
    *picks = (trivet_picks){0};
}
