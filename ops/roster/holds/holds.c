#include "ops/roster/holds/holds.h"

#include "runtime/base/support.h"

#include <math.h>
#include <stdlib.h>

void trivet_holds_clear(trivet_holds *holds) {
    for (size_t place = 0; place < holds->count; place++)
        trivet_stored_identity_release(holds->items[place].task);
    trivet_id_index_clear(&holds->index);
    free(holds->hashes);
    free(holds->items);
    free(holds->expiring);
    *holds = (trivet_holds){0};
}

trivet_status trivet_holds_reserve(trivet_holds *holds, size_t more, trivet_error *error) {
    if (more > TRIVET_MAX_ROWS - holds->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more holds are past the limit of %d",
                           more, TRIVET_MAX_ROWS);
    const size_t wanted = holds->count + more;
    if (wanted > holds->room) {
        const size_t room = trivet_max(wanted, 2 * holds->room);
        trivet_id *hashes = realloc(holds->hashes, room * sizeof *hashes);
        if (!hashes) return trivet_out_of_memory(error);
        holds->hashes = hashes;
        trivet_stored_hold *items = realloc(holds->items, room * sizeof *items);
        if (!items) return trivet_out_of_memory(error);
        holds->items = items;
        uint32_t *expiring = realloc(holds->expiring, room * sizeof *expiring);
        if (!expiring) return trivet_out_of_memory(error);
        holds->expiring = expiring;
        holds->room = room;
    }
    return trivet_id_index_reserve(&holds->index, holds->hashes, holds->count, wanted, error);
}

trivet_status trivet_task_identity(const trivet_given_id *task, const char *name,
                                   trivet_stored_identity **out_identity, trivet_error *error) {
    *out_identity = NULL;
    if (!trivet_id_is_text(task) && !(name && *name)) return TRIVET_OK;
    *out_identity = trivet_stored_identity_create(task, name, trivet_task_hash(task));
    return *out_identity ? TRIVET_OK : trivet_out_of_memory(error);
}

size_t trivet_holds_find(const trivet_holds *holds, const trivet_given_id *task) {
    if (!holds->count || !trivet_id_is_set(task)) return TRIVET_NOWHERE;
    const trivet_id hash = trivet_id_hash(task);
    for (size_t probes = 0;;) {
        const size_t place = trivet_id_index_next(&holds->index, holds->hashes, hash, &probes);
        if (place == TRIVET_NOWHERE) return place;
        const trivet_stored_hold *hold = &holds->items[place];
        if (hold->has_only_hash ||
            (hold->task ? trivet_id_equals(hold->task->id, *task) : task->kind == TRIVET_ID_NUMBER))
            return place;
    }
}

size_t trivet_holds_find_plain(const trivet_holds *holds, trivet_id task) {
    const trivet_given_id number = trivet_id_of_number(task);
    const size_t place = trivet_holds_find(holds, &number);
    return place != TRIVET_NOWHERE ? place
                                   : trivet_id_index_find(&holds->index, holds->hashes, task);
}

static void enter(trivet_holds *holds, size_t place) {
    if (holds->hashes[place] != TRIVET_NO_ID)
        trivet_id_index_append(&holds->index, holds->hashes, place);
}

static void withdraw(trivet_holds *holds, size_t place) {
    if (holds->hashes[place] != TRIVET_NO_ID)
        trivet_id_index_remove(&holds->index, holds->hashes, place);
}

static bool expires_before(const trivet_holds *holds, size_t place, size_t other) {
    const trivet_stored_hold *a = &holds->items[place];
    const trivet_stored_hold *b = &holds->items[other];
    return a->expires_at != b->expires_at ? a->expires_at < b->expires_at : a->token < b->token;
}

static void set_turn(trivet_holds *holds, size_t turn, size_t place) {
    holds->expiring[turn] = (uint32_t)place;
    holds->items[place].turn = (uint32_t)turn;
}

/* Fills a gap in the heap with a hold, which then rises or sinks to its turn. */
static void sift(trivet_holds *holds, size_t turn, size_t place) {
    const uint32_t *heap = holds->expiring;
    for (; turn && expires_before(holds, place, heap[(turn - 1) / 2]); turn = (turn - 1) / 2)
        set_turn(holds, turn, heap[(turn - 1) / 2]);
    for (size_t child; (child = 2 * turn + 1) < holds->expiring_count; turn = child) {
        if (child + 1 < holds->expiring_count &&
            expires_before(holds, heap[child + 1], heap[child]))
            child++;
        if (!expires_before(holds, heap[child], place)) break;
        set_turn(holds, turn, heap[child]);
    }
    set_turn(holds, turn, place);
}

static void schedule(trivet_holds *holds, size_t place) {
    if (holds->items[place].expires_at < INFINITY) sift(holds, holds->expiring_count++, place);
}

static void unschedule(trivet_holds *holds, size_t place) {
    const trivet_stored_hold *hold = &holds->items[place];
    if (hold->expires_at < INFINITY && hold->turn < --holds->expiring_count)
        sift(holds, hold->turn, holds->expiring[holds->expiring_count]);
}

void trivet_holds_add(trivet_holds *holds, trivet_id hash, const trivet_stored_hold *hold) {
    const size_t place = holds->count++;
    holds->hashes[place] = hash;
    holds->items[place] = *hold;
    enter(holds, place);
    schedule(holds, place);
}

void trivet_holds_set_expiry(trivet_holds *holds, size_t place, double expires_at) {
    unschedule(holds, place);
    holds->items[place].expires_at = expires_at;
    schedule(holds, place);
}

trivet_given_id trivet_hold_task(const trivet_stored_hold *hold, trivet_id hash) {
    if (hold->task) return hold->task->id;
    return hash == TRIVET_NO_ID ? (trivet_given_id){0} : trivet_id_of_number(hash);
}

void trivet_holds_remove(trivet_holds *holds, size_t place) {
    const size_t last = --holds->count;
    trivet_stored_identity_release(holds->items[place].task);
    unschedule(holds, place);
    withdraw(holds, place);
    if (place == last) return;
    withdraw(holds, last);
    holds->hashes[place] = holds->hashes[last];
    holds->items[place] = holds->items[last];
    enter(holds, place);
    if (holds->items[place].expires_at < INFINITY) set_turn(holds, holds->items[place].turn, place);
}
