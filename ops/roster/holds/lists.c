/* Gives callers lists of holds, and takes them back. */
#include "ops/roster/holds/leases.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <math.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_hold, .taken_at = NAN, .lease = INFINITY, .expires_at = NAN)

/* One allocation, in which the records are followed by the holds that point into them. */
typedef struct whole_list {
    trivet_hold_list list; /* first, so that the caller's pointer is to the whole */
    trivet_hold_record records[];
} whole_list;

static whole_list *allocate(size_t count) {
    whole_list *whole =
        malloc(sizeof *whole + count * (sizeof(trivet_hold_record) + sizeof(trivet_hold)));
    if (whole) whole->list = (trivet_hold_list){.size = sizeof whole->list, .count = count};
    return whole;
}

/* Completes a list that has its records. `whole` may be NULL. */
static trivet_status hand_over(const trivet_roster *roster, whole_list *whole, double now,
                               trivet_hold_list **out_list, trivet_error *error) {
    if (!whole) return trivet_out_of_memory(error);
    trivet_hold *holds = (void *)(whole->records + whole->list.count);
    for (size_t at = 0; at < whole->list.count; at++) {
        const trivet_hold_record *record = &whole->records[at];
        const trivet_stored_hold *hold = &record->hold;
        holds[at] = (trivet_hold){.size = sizeof *holds,
                                  .task = trivet_hold_task(hold, record->hash),
                                  .task_name = hold->task ? hold->task->name : NULL,
                                  .agent = record->agent ? record->agent->id
                                                         : trivet_id_of_number(hold->agent),
                                  .token = hold->token,
                                  .taken_at = hold->taken_at,
                                  .lease = hold->lease,
                                  .expires_at = hold->expires_at,
                                  .age = fmax(fmin(now, hold->expires_at) - hold->taken_at, 0),
                                  .score = hold->score,
                                  .better_busy = hold->better_busy,
                                  .terms = hold->terms,
                                  .term_count = trivet_roster_term_count(roster),
                                  .filter = hold->filter};
    }
    whole->list.holds = holds;
    *out_list = &whole->list;
    return TRIVET_OK;
}

static int compare_ages(const void *first, const void *second) {
    const trivet_stored_hold *a = &((const trivet_hold_record *)first)->hold;
    const trivet_stored_hold *b = &((const trivet_hold_record *)second)->hold;
    if (a->taken_at != b->taken_at) return a->taken_at < b->taken_at ? -1 : 1;
    return (a->token > b->token) - (a->token < b->token);
}

trivet_status trivet_roster_holds(trivet_roster *roster, trivet_hold_list **out_list,
                                  trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    *out_list = NULL;
    TRIVET_REQUIRE(roster, error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_roster_begin_read(roster);
    const size_t count = roster->holds.count;
    whole_list *whole = allocate(count);
    for (size_t at = 0; whole && at < count; at++)
        whole->records[at] = trivet_hold_record_of(&roster->holds, at, NULL);
    const trivet_store_version *version =
        trivet_retain(trivet_collection_latest(&roster->collection));
    trivet_resident_end_read(roster->collection.resident);
    for (size_t at = 0; whole && at < count; at++)
        whole->records[at].agent =
            trivet_retain(trivet_stored_identity_at(version, whole->records[at].hold.agent));
    trivet_release(version);
    if (whole) qsort(whole->records, count, sizeof *whole->records, compare_ages);
    const trivet_status status =
        hand_over(roster, whole, trivet_roster_time(roster), out_list, error);
    trivet_float_mode_leave(mode);
    return status;
}

trivet_status trivet_roster_take_expired(trivet_roster *roster, trivet_hold_list **out_list,
                                         trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    *out_list = NULL;
    TRIVET_REQUIRE(roster, error);
    trivet_expired *expired = &roster->expired;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(roster->collection.resident);
    (void)trivet_roster_expire(roster);
    whole_list *whole = allocate(expired->count);
    if (whole) {
        for (size_t at = 0; at < expired->count; at++) whole->records[at] = expired->records[at];
        whole->list.missed = expired->missed;
        expired->count = expired->missed = 0;
    }
    trivet_roster_end_exclusive(roster);
    const trivet_status status = hand_over(roster, whole, INFINITY, out_list, error);
    trivet_float_mode_leave(mode);
    return status;
}

void trivet_hold_list_destroy(trivet_hold_list *list) {
    if (list) trivet_hold_records_release(((whole_list *)list)->records, list->count);
    free(list);
}

static trivet_status restore_hold(trivet_roster *roster, const trivet_hold *holds, size_t index,
                                  double now, trivet_error *error) {
    trivet_hold given;
    TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_hold, &given, holds, index, error));
    TRIVET_TRY(trivet_id_check(&given.task, error));
    TRIVET_TRY(trivet_id_check(&given.agent, error));
    if (given.term_count) TRIVET_REQUIRE(given.terms, error);
    const trivet_store_version *version = trivet_collection_latest(&roster->collection);
    size_t item;
    TRIVET_TRY(trivet_find_agent(version, (trivet_id_list){.given = &given.agent}, &item, error));
    if (trivet_holds_find(&roster->holds, &given.task) != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "task %s has a hold already",
                           trivet_id_show(&given.task).text);
    trivet_stored_hold hold = {.agent = trivet_store_position(&version->store, item),
                               .filter = given.filter,
                               .token = given.token ? given.token
                                                    : trivet_roster_issue_tokens(roster, 1, now),
                               .taken_at = isnan(given.taken_at) ? now : given.taken_at,
                               .lease = given.lease,
                               .better_busy = given.better_busy,
                               .score = given.score};
    hold.expires_at = isnan(given.expires_at) ? hold.taken_at + hold.lease : given.expires_at;
    TRIVET_TRY(trivet_hold_check(&hold, error));
    for (size_t at = 0; at < trivet_min(given.term_count, trivet_roster_term_count(roster)); at++)
        hold.terms[at] = given.terms[at];
    TRIVET_TRY(trivet_task_identity(&given.task, given.task_name, &hold.task, error));
    trivet_roster_add_hold(roster, item, trivet_task_hash(&given.task), &hold);
    return TRIVET_OK;
}

static trivet_status restore_all(trivet_roster *roster, const trivet_hold *holds, size_t count,
                                 trivet_error *error) {
    const double now = trivet_roster_expire(roster);
    TRIVET_TRY(trivet_roster_reserve_holds(roster, count, count, error));
    const trivet_hold_token next_token = roster->next_token;
    for (size_t at = 0; at < count; at++) {
        const trivet_status status = restore_hold(roster, holds, at, now, error);
        if (status == TRIVET_OK) continue;
        for (size_t done = at; done; done--)
            trivet_roster_end_hold(roster, roster->holds.count - 1);
        roster->next_token = next_token;
        return TRIVET_FAIL(error, status, "hold %zu: %s", at, error ? error->message : "");
    }
    return TRIVET_OK;
}

trivet_status trivet_roster_restore_holds(trivet_roster *roster, const trivet_hold *holds,
                                          size_t count, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (count) TRIVET_REQUIRE(holds, error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_turn(roster->collection.resident);
    trivet_resident_begin_exclusive(roster->collection.resident);
    const trivet_status status = restore_all(roster, holds, count, error);
    trivet_roster_end_exclusive(roster);
    trivet_resident_end_turn(roster->collection.resident);
    trivet_float_mode_leave(mode);
    return status;
}
