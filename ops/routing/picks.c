#include "ops/routing/picks.h"

trivet_status trivet_picks_open(trivet_picks *picks, const trivet_routing *routing,
                                trivet_error *error) {
    trivet_roster *roster = routing->roster;
    const size_t count = routing->tasks.count;
    if (!routing->assigns) return TRIVET_OK;
    if (routing->keep_holds && count && !routing->tasks.ids)
        return TRIVET_FAIL(
            error, TRIVET_ERROR_ARGUMENT,
            "the tasks have no ids, which holds are released by: give ids, or turn keep_holds off");
    if (routing->tasks.ids) TRIVET_TRY(trivet_holds_reserve(&roster->holds, count, error));
    TRIVET_TRY(trivet_pool_acquire(roster->collection.services->pool, NULL,
                                   (count + 1) * sizeof *picks->items, TRIVET_USE_SCRATCH,
                                   &picks->memory, error));
    picks->items = picks->memory->host;
    return TRIVET_OK;
}

void trivet_picks_take(trivet_picks *picks, const trivet_routing *routing, size_t task,
                       const trivet_hit *hit) {
    trivet_roster *roster = routing->roster;
    if (routing->tasks.ids) {
        trivet_hold *hold = trivet_holds_add(&roster->holds, routing->tasks.ids[task]);
        hold->agent = roster->collection.store.ids[hit->item];
        hold->score = hit->score;
        trivet_routing_explain(routing, hit, hold->terms);
    }
    picks->items[picks->count++] = hit->item;
    trivet_roster_set_held(roster, hit->item, roster->agents[hit->item].held + 1);
}

void trivet_picks_close(trivet_picks *picks, const trivet_routing *routing, trivet_status status) {
    const bool keep = status == TRIVET_OK && routing->keep_holds;
    trivet_roster *roster = routing->roster;
    while (!keep && picks->count) {
        const size_t item = picks->items[--picks->count];
        trivet_roster_set_held(roster, item, roster->agents[item].held - 1);
        if (routing->tasks.ids) trivet_holds_remove(&roster->holds, roster->holds.count - 1);
    }
    trivet_pool_release(roster->collection.services->pool, picks->memory);
}
