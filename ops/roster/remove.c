/* Removes a roster's agents, and the holds on them. */
#include "ops/collection/change.h"
#include "ops/collection/write/items.h"
#include "ops/roster/changes.h"
#include "ops/roster/holds/leases.h"

#include <stdlib.h>

typedef struct removal {
    trivet_roster *roster;
    trivet_id_list ids;
    size_t count;
    trivet_identities *tasks; /* or NULL */
    uint64_t *positions;      /* of the agents that were removed */
    size_t removed;
} removal;

static trivet_status remove_agents(trivet_write *write, void *context, trivet_error *error) {
    removal *self = context;
    self->removed = 0;
    for (size_t at = 0; at < self->count; at++) {
        const size_t item = trivet_write_find_to_remove(write, self->ids, at);
        if (item != TRIVET_NOWHERE) {
            self->positions[self->removed++] = trivet_store_position(&write->version->store, item);
            trivet_write_remove_item(write, item);
        }
        TRIVET_TRY(trivet_write_progress(write, at, error));
    }
    return TRIVET_OK;
}

static trivet_status reserve_tasks(void *context, trivet_error *error) {
    const removal *self = context;
    size_t held = 0;
    for (size_t at = 0; self->tasks && at < self->removed; at++)
        held += trivet_holds_on(&self->roster->holds, self->positions[at]).count;
    return trivet_identities_reserve(self->tasks, held, error);
}

/* The tasks are listed agent by agent, each one's in the order that they took their holds. */
static void drop_holds(void *context) {
    const removal *self = context;
    trivet_holds *holds = &self->roster->holds;
    for (size_t at = 0; holds->count && at < self->removed; at++) {
        size_t next = self->tasks ? trivet_holds_on(holds, self->positions[at]).latest : 0;
        while (next && holds->items[next - 1].earlier) next = holds->items[next - 1].earlier;
        for (; next; next = holds->items[next - 1].later)
            trivet_identities_add_task(self->tasks, holds->hashes[next - 1],
                                       holds->items[next - 1].task);
        while ((next = trivet_holds_on(holds, self->positions[at]).latest))
            trivet_roster_end_hold(self->roster, next - 1);
    }
    trivet_roster_shrink_holds(self->roster);
}

static trivet_status remove_listed(trivet_roster *roster, trivet_id_list ids, size_t count,
                                   size_t *out_removed, trivet_identities *out_tasks,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (count && !ids.plain && !ids.given)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    if (out_removed) *out_removed = 0;
    removal self = {roster, ids, count, out_tasks, calloc(count + !count, sizeof(uint64_t)), 0};
    if (!self.positions) return trivet_out_of_memory(error);
    trivet_roster_end_due(roster);
    const trivet_change change = {.apply = remove_agents,
                                  .prepare = reserve_tasks,
                                  .conclude = drop_holds,
                                  .context = &self,
                                  .items = 2 * trivet_roster_guess_rows(roster, count)};
    const trivet_status status = trivet_collection_change(&roster->collection, &change, error);
    if (out_removed && status == TRIVET_OK) *out_removed = self.removed;
    free(self.positions);
    return status;
}

trivet_status trivet_roster_remove(trivet_roster *roster, const trivet_id *ids, size_t count,
                                   size_t *out_removed, trivet_error *error) {
    return remove_listed(roster, (trivet_id_list){.plain = ids}, count, out_removed, NULL, error);
}

trivet_status trivet_roster_remove_given(trivet_roster *roster, const trivet_given_id *ids,
                                         size_t count, size_t *out_removed,
                                         trivet_identities *out_tasks, trivet_error *error) {
    return remove_listed(roster, (trivet_id_list){.given = ids}, count, out_removed, out_tasks,
                         error);
}
