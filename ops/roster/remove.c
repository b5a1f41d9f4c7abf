/* Removes a roster's agents, and the holds on them. */
#include "ops/roster/holds/leases.h"
#include "ops/roster/layout.h"

static size_t count_holds(const trivet_roster *roster, trivet_id_list ids, size_t count) {
    size_t held = 0;
    for (size_t at = 0; at < count; at++) {
        const size_t item = trivet_collection_find(&roster->collection, ids, at);
        if (item != TRIVET_NOWHERE) held += roster->agents[item].held;
    }
    return trivet_min(held, roster->holds.count); /* an id may repeat */
}

static void drop_orphaned_holds(trivet_roster *roster, trivet_identities *out_tasks) {
    trivet_holds *holds = &roster->holds;
    for (size_t place = 0; place < holds->count;) {
        const trivet_stored_hold *hold = &holds->items[place];
        if (trivet_collection_item_at(&roster->collection, hold->agent) != TRIVET_NOWHERE) {
            place++;
            continue;
        }
        if (out_tasks) trivet_identities_add_task(out_tasks, holds->hashes[place], hold->task);
        trivet_roster_end_hold(roster, place);
    }
}

static trivet_status remove_agents(trivet_roster *roster, trivet_revision *revision,
                                   trivet_id_list ids, size_t count, size_t *removed,
                                   trivet_identities *out_tasks, trivet_error *error) {
    trivet_revision_begin_write(revision);
    (void)trivet_roster_expire(roster);
    const size_t held = count_holds(roster, ids, count);
    TRIVET_TRY(trivet_identities_reserve(out_tasks, held, error));
    for (size_t at = 0; at < count; at++) {
        const size_t item = trivet_collection_find(&roster->collection, ids, at);
        if (item == TRIVET_NOWHERE) continue;
        trivet_roster_vacate(roster, revision, item);
        ++*removed;
    }
    if (held) drop_orphaned_holds(roster, out_tasks);
    trivet_roster_compact(roster, revision);
    return TRIVET_OK;
}

static trivet_status remove_listed(trivet_roster *roster, trivet_id_list ids, size_t count,
                                   size_t *out_removed, trivet_identities *out_tasks,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (count && !ids.plain && !ids.given)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    size_t removed = 0;
    trivet_revision revision;
    trivet_status status = trivet_revision_open(&revision, &roster->collection, 0, error);
    if (status == TRIVET_OK)
        status = remove_agents(roster, &revision, ids, count, &removed, out_tasks, error);
    trivet_revision_close(&revision);
    if (out_removed) *out_removed = removed;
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
