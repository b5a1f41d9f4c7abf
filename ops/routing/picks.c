#include "ops/routing/picks.h"

#include <math.h>

/* Each agent of a margin costs about a 64th of a task's search, and starting a window about as much
 * as 64 tasks, so a window and its margin cost least when their product is about BALANCE. */
enum {
    BALANCE = 64 * 64,
    FIRST_WINDOW = 128,
    FIRST_MARGIN = 15,
    SPARE_MARGIN = 2,
    MOST_GROWTH = 4
};

trivet_status trivet_picks_open(trivet_picks *picks, const trivet_routing *routing, bool keep_holds,
                                trivet_error *error) {
    trivet_roster *roster = routing->roster;
    const size_t count = routing->tasks.count;
    if (keep_holds && count && !routing->tasks.ids)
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

void trivet_picks_close(trivet_picks *picks, const trivet_routing *routing, bool keep) {
    trivet_roster *roster = routing->roster;
    while (!keep && picks->count) {
        const size_t item = picks->items[--picks->count];
        trivet_roster_set_held(roster, item, roster->agents[item].held - 1);
        if (routing->tasks.ids) trivet_holds_remove(&roster->holds, roster->holds.count - 1);
    }
    trivet_pool_release(roster->collection.services->pool, picks->memory);
}

trivet_window trivet_window_first(void) { return (trivet_window){FIRST_WINDOW, FIRST_MARGIN}; }

/* Expects holds to use up the margin at the rate of the last window. Falling short wastes the rest
 * of a window's search, so it aims lower. A window of one more task than its margin always lasts.
 */
trivet_window trivet_window_next(size_t tasks_done, size_t used_margin) {
    const double rate = (double)tasks_done / (double)(used_margin + 1);
    const double margin = ceil(sqrt(BALANCE / fmax(rate, 1)));
    const size_t tasks = trivet_min((size_t)(0.875 * rate * margin), MOST_GROWTH * tasks_done);
    return (trivet_window){trivet_max(tasks, (size_t)margin + SPARE_MARGIN + 1),
                           (size_t)margin + SPARE_MARGIN};
}
