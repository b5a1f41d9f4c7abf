#include "ops/routing/picks.h"

#include "ops/roster/holds/leases.h"
#include "ops/routing/replays.h"

#include <math.h>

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

trivet_status trivet_picks_open(trivet_picks *picks, const trivet_routing *routing,
                                trivet_error *error) {
    trivet_roster *roster = routing->roster;
    const trivet_tasks *tasks = &routing->tasks;
    if (!routing->assigns) return TRIVET_OK;
    TRIVET_TRY(check_ids(routing, error));
    const bool keeps = routing->options.keep_holds;
    picks->now = trivet_roster_expire(roster);
    if (keeps || tasks->ids || tasks->given_ids)
        TRIVET_TRY(trivet_roster_reserve_holds(
            roster, tasks->count, keeps && routing->options.lease < INFINITY ? tasks->count : 0,
            error));
    const size_t identity_bytes =
        tasks->given_ids || tasks->names ? tasks->count * sizeof(void *) : 0;
    TRIVET_TRY(trivet_pool_acquire(roster->collection.services->pool, NULL,
                                   identity_bytes + (tasks->count + 1) * sizeof *picks->items,
                                   TRIVET_USE_SCRATCH, &picks->memory, error));
    picks->items = (void *)((char *)picks->memory->host + identity_bytes);
    picks->earlier_holds = roster->holds.count;
    picks->earlier_next_token = roster->next_token;
    if (keeps) picks->first_token = trivet_roster_issue_tokens(roster, tasks->count, picks->now);
    if (!identity_bytes) return TRIVET_OK;
    picks->identities = memset(picks->memory->host, 0, identity_bytes);
    for (size_t task = 0; task < tasks->count; task++) {
        const trivet_given_id id = trivet_routing_task_id(routing, task);
        TRIVET_TRY(trivet_task_identity(&id, tasks->names ? tasks->names[task] : NULL,
                                        &picks->identities[task], error));
    }
    return TRIVET_OK;
}

trivet_hold_token trivet_picks_take(trivet_picks *picks, const trivet_routing *routing, size_t task,
                                    const trivet_hit *hit, bool better_busy) {
    trivet_roster *roster = routing->roster;
    const trivet_given_id id = trivet_routing_task_id(routing, task);
    const bool keeps = routing->options.keep_holds;
    /* Even if holds are not kept, a later task of this call may have the same id. */
    if (!keeps && id.kind == TRIVET_ID_NONE) {
        picks->items[picks->count++] = hit->item;
        trivet_roster_set_held(roster, hit->item, roster->agents[hit->item].held + 1);
        return TRIVET_NO_TOKEN;
    }
    const double lease = keeps ? routing->options.lease : INFINITY;
    trivet_stored_hold hold = {.agent = roster->collection.store.positions[hit->item],
                               .filter = trivet_routing_fingerprint(routing, task),
                               .token = keeps ? picks->first_token + task : TRIVET_NO_TOKEN,
                               .taken_at = picks->now,
                               .lease = lease,
                               .expires_at = picks->now + lease,
                               .better_busy = better_busy,
                               .score = hit->score};
    trivet_routing_terms(routing, hit, hold.terms);
    if (picks->identities) {
        hold.task = picks->identities[task];
        picks->identities[task] = NULL;
    }
    trivet_roster_add_hold(roster, hit->item, trivet_task_hash(&id), &hold);
    return hold.token;
}

void trivet_picks_close(trivet_picks *picks, const trivet_routing *routing, trivet_status status) {
    if (!picks->memory) return;
    const bool keep = status == TRIVET_OK && routing->options.keep_holds;
    trivet_roster *roster = routing->roster;
    while (picks->count) {
        const size_t item = picks->items[--picks->count];
        trivet_roster_set_held(roster, item, roster->agents[item].held - 1);
    }
    while (!keep && roster->holds.count > picks->earlier_holds)
        trivet_roster_end_hold(roster, roster->holds.count - 1);
    if (!keep) roster->next_token = picks->earlier_next_token;
    for (size_t task = 0; picks->identities && task < routing->tasks.count; task++)
        trivet_stored_identity_release(picks->identities[task]);
    trivet_pool_release(roster->collection.services->pool, picks->memory);
}
