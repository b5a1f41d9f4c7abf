/* The public calls that release, renew and find a roster's holds. */
#include "ops/roster/holds/leases.h"
#include "runtime/base/float_mode.h"

/* The place of the hold that the id and the token at `index` name, or TRIVET_NOWHERE. */
static size_t find_hold(const trivet_holds *holds, trivet_id_list ids,
                        const trivet_hold_token *tokens, size_t index) {
    const size_t place = ids.given ? trivet_holds_find(holds, &ids.given[index])
                                   : trivet_holds_find_plain(holds, ids.plain[index]);
    const bool is_stale =
        place != TRIVET_NOWHERE && tokens && tokens[index] != holds->items[place].token;
    return is_stale ? TRIVET_NOWHERE : place;
}

static size_t release(trivet_roster *roster, trivet_id_list ids, const trivet_hold_token *tokens,
                      size_t count, bool *out_released) {
    if (!roster || (!ids.plain && !ids.given)) return 0;
    size_t released = 0;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(roster->collection.resident);
    if (roster->holds.expiring_count) (void)trivet_roster_expire(roster);
    for (size_t at = 0; at < count; at++) {
        const size_t place = find_hold(&roster->holds, ids, tokens, at);
        if (place == TRIVET_NOWHERE) continue;
        trivet_roster_end_hold(roster, place);
        if (out_released) out_released[at] = true;
        released++;
    }
    trivet_roster_end_exclusive(roster);
    trivet_float_mode_leave(mode);
    return released;
}

size_t trivet_roster_release(trivet_roster *roster, const trivet_id *task_ids, size_t count) {
    return release(roster, (trivet_id_list){.plain = task_ids}, NULL, count, NULL);
}

size_t trivet_roster_release_given(trivet_roster *roster, const trivet_given_id *task_ids,
                                   size_t count) {
    return release(roster, (trivet_id_list){.given = task_ids}, NULL, count, NULL);
}

size_t trivet_roster_release_tokens(trivet_roster *roster, const trivet_given_id *task_ids,
                                    const trivet_hold_token *tokens, size_t count,
                                    bool *out_released) {
    if (out_released) memset(out_released, 0, count * sizeof *out_released);
    if (!tokens) return 0;
    return release(roster, (trivet_id_list){.given = task_ids}, tokens, count, out_released);
}

static trivet_status renew(trivet_roster *roster, const trivet_given_id *task_ids,
                           const trivet_hold_token *tokens, size_t count, double lease,
                           bool *out_renewed, trivet_error *error) {
    if (lease != TRIVET_SAME_LEASE) TRIVET_TRY(trivet_lease_check(lease, error));
    const double now = trivet_roster_expire(roster);
    TRIVET_TRY(trivet_roster_reserve_holds(roster, 0, count, error));
    for (size_t at = 0; at < count; at++) {
        const size_t place =
            find_hold(&roster->holds, (trivet_id_list){.given = task_ids}, tokens, at);
        if (out_renewed) out_renewed[at] = place != TRIVET_NOWHERE;
        if (place == TRIVET_NOWHERE) continue;
        trivet_roster_extend_hold(roster, place, now,
                                  lease == TRIVET_SAME_LEASE ? roster->holds.items[place].lease
                                                             : lease);
    }
    return TRIVET_OK;
}

trivet_status trivet_roster_renew(trivet_roster *roster, const trivet_given_id *task_ids,
                                  const trivet_hold_token *tokens, size_t count, double lease,
                                  bool *out_renewed, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (count) TRIVET_REQUIRE(task_ids, error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(roster->collection.resident);
    const trivet_status status = renew(roster, task_ids, tokens, count, lease, out_renewed, error);
    trivet_roster_end_exclusive(roster);
    trivet_float_mode_leave(mode);
    return status;
}

size_t trivet_roster_list_holds(trivet_roster *roster, trivet_id *out_task_ids,
                                trivet_id *out_agent_ids, size_t most) {
    if (!roster) return 0;
    const trivet_holds *holds = &roster->holds;
    trivet_roster_begin_read(roster);
    const trivet_store_version *version = trivet_collection_latest(&roster->collection);
    const size_t count = holds->count;
    for (size_t at = 0; at < trivet_min(most, count); at++) {
        if (out_task_ids) out_task_ids[at] = holds->hashes[at];
        const uint64_t agent = holds->items[at].agent;
        if (out_agent_ids)
            out_agent_ids[at] =
                version->numbering.ids_differ
                    ? trivet_plain_id(trivet_stored_identity_at(version, agent), agent, true)
                    : agent;
    }
    trivet_resident_end_read(roster->collection.resident);
    return count;
}

trivet_status trivet_roster_find_holds(trivet_roster *roster, const trivet_given_id *task_ids,
                                       size_t count, trivet_identities *out_agents,
                                       trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    TRIVET_REQUIRE(out_agents, error);
    if (count) TRIVET_REQUIRE(task_ids, error);
    TRIVET_TRY(trivet_identities_reserve(out_agents, count, error));
    trivet_roster_begin_read(roster);
    for (size_t at = 0; at < count; at++) {
        const size_t place = trivet_holds_find(&roster->holds, &task_ids[at]);
        out_agents->positions[at] =
            place == TRIVET_NOWHERE ? TRIVET_NO_ID : roster->holds.items[place].agent;
    }
    trivet_identities_look_up(out_agents, count, trivet_collection_latest(&roster->collection));
    trivet_resident_end_read(roster->collection.resident);
    return TRIVET_OK;
}
