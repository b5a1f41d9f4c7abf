#include "ops/roster/holds/holds.h"

#include "runtime/base/support.h"

#include <math.h>
#include <stdlib.h>

enum { CACHED_HOLDS = 1024, PREFETCHED_REMOVALS = 4 };
enum { KEPT_ROOM = 4096, SHRINK_DIVISOR = 4 };

void trivet_holds_clear(trivet_holds *holds) {
    for (size_t place = 0; place < holds->count; place++) trivet_release(holds->items[place].task);
    trivet_id_index_clear(&holds->index);
    trivet_id_index_clear(&holds->agent_index);
    free(holds->positions);
    free(holds->of_agents);
    free(holds->hashes);
    free(holds->items);
    free(holds->expiring);
    *holds = (trivet_holds){0};
}

/* If it fails, returns the old array and clears `*ok`. */
static void *resized(void *array, size_t count, size_t size, bool *ok) {
    void *moved = realloc(array, count * size);
    if (!moved) *ok = false;
    return moved ? moved : array;
}

static bool resize_holds(trivet_holds *holds, size_t room) {
    bool ok = true;
    holds->hashes = resized(holds->hashes, room, sizeof *holds->hashes, &ok);
    holds->items = resized(holds->items, room, sizeof *holds->items, &ok);
    holds->expiring = resized(holds->expiring, room, sizeof *holds->expiring, &ok);
    if (ok || room < holds->room) holds->room = room;
    return ok;
}

static bool resize_agents(trivet_holds *holds, size_t room) {
    bool ok = true;
    holds->positions = resized(holds->positions, room, sizeof *holds->positions, &ok);
    holds->of_agents = resized(holds->of_agents, room, sizeof *holds->of_agents, &ok);
    if (ok || room < holds->agent_room) holds->agent_room = room;
    return ok;
}

trivet_status trivet_holds_reserve(trivet_holds *holds, size_t more, size_t agents,
                                   trivet_error *error) {
    if (more > TRIVET_MAX_ROWS - holds->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more holds are past the limit of %d",
                           more, TRIVET_MAX_ROWS);
    const size_t wanted = holds->count + more;
    agents = trivet_min(agents, holds->agent_count + more);
    if ((wanted > holds->room && !resize_holds(holds, trivet_max(wanted, 2 * holds->room))) ||
        (agents > holds->agent_room &&
         !resize_agents(holds, trivet_max(agents, 2 * holds->agent_room))))
        return trivet_out_of_memory(error);
    TRIVET_TRY(trivet_id_index_reserve(&holds->agent_index, holds->positions, holds->agent_count,
                                       agents, error));
    return trivet_id_index_reserve(&holds->index, holds->hashes, holds->count, wanted, error);
}

/* A failure only leaves more room than is needed. */
void trivet_holds_shrink(trivet_holds *holds) {
    if (holds->room <= KEPT_ROOM || holds->count > holds->room / SHRINK_DIVISOR) return;
    const size_t room = trivet_max(2 * holds->count, KEPT_ROOM);
    resize_holds(holds, room);
    (void)trivet_id_index_resize(&holds->index, holds->hashes, holds->count, room, NULL);
    if (holds->agent_room <= room) return;
    resize_agents(holds, room);
    (void)trivet_id_index_resize(&holds->agent_index, holds->positions, holds->agent_count, room,
                                 NULL);
}

trivet_agent_holds trivet_holds_on(const trivet_holds *holds, uint64_t agent) {
    const size_t at = trivet_id_index_find(&holds->agent_index, holds->positions, agent);
    return at == TRIVET_NOWHERE ? (trivet_agent_holds){0} : holds->of_agents[at];
}

static void join_agent(trivet_holds *holds, size_t place) {
    trivet_stored_hold *hold = &holds->items[place];
    size_t at = trivet_id_index_find(&holds->agent_index, holds->positions, hold->agent);
    if (at == TRIVET_NOWHERE) {
        at = holds->agent_count++;
        holds->positions[at] = hold->agent;
        if (hold->agent > holds->highest_agent) holds->highest_agent = hold->agent;
        holds->of_agents[at] = (trivet_agent_holds){0};
        trivet_id_index_append(&holds->agent_index, holds->positions, at);
    }
    trivet_agent_holds *agent = &holds->of_agents[at];
    hold->earlier = agent->latest;
    hold->later = 0;
    agent->latest = (uint32_t)place + 1;
    agent->count++;
    if (hold->earlier) holds->items[hold->earlier - 1].later = agent->latest;
}

static void leave_agent(trivet_holds *holds, size_t place) {
    const trivet_stored_hold *hold = &holds->items[place];
    const size_t at = trivet_id_index_find(&holds->agent_index, holds->positions, hold->agent);
    trivet_agent_holds *agent = &holds->of_agents[at];
    if (hold->earlier) holds->items[hold->earlier - 1].later = hold->later;
    *(hold->later ? &holds->items[hold->later - 1].earlier : &agent->latest) = hold->earlier;
    if (--agent->count) return;
    const size_t last = --holds->agent_count;
    trivet_id_index_remove(&holds->agent_index, holds->positions, at);
    if (at == last) return;
    holds->positions[at] = holds->positions[last];
    *agent = holds->of_agents[last];
    trivet_id_index_move(&holds->agent_index, holds->positions[at], last, at);
}

/* Tells a hold's neighbours that it has moved here. */
static void relink(trivet_holds *holds, size_t place) {
    const trivet_stored_hold *hold = &holds->items[place];
    if (hold->earlier) holds->items[hold->earlier - 1].later = (uint32_t)place + 1;
    if (hold->later)
        holds->items[hold->later - 1].earlier = (uint32_t)place + 1;
    else
        holds->of_agents[trivet_id_index_find(&holds->agent_index, holds->positions, hold->agent)]
            .latest = (uint32_t)place + 1;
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
    join_agent(holds, place);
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

static void prefetch_hold(const trivet_holds *holds, size_t place) {
    trivet_prefetch_bytes(&holds->items[place], sizeof *holds->items + TRIVET_LINE_BYTES - 1);
    __builtin_prefetch(&holds->hashes[place]);
}

static const uint32_t *home_slot(const trivet_holds *holds, size_t place) {
    const trivet_id_index *index = &holds->index;
    return index->slots + trivet_id_home(holds->hashes[place], index->slots, index->slot_count);
}

/* An agent's holds often end together, and each removal reads scattered places: those of the hold,
 * and of the last one, which moves. */
static void prefetch_later_removals(const trivet_holds *holds, size_t place) {
    if (holds->count < CACHED_HOLDS) return;
    const size_t next = holds->items[place].earlier;
    if (next) __builtin_prefetch(home_slot(holds, next - 1));
    if (next && holds->items[next - 1].earlier)
        prefetch_hold(holds, holds->items[next - 1].earlier - 1);
    const size_t mover = holds->count - PREFETCHED_REMOVALS;
    prefetch_hold(holds, mover - PREFETCHED_REMOVALS);
    __builtin_prefetch(home_slot(holds, mover));
    if (holds->items[mover].earlier)
        __builtin_prefetch(&holds->items[holds->items[mover].earlier - 1].later);
    if (holds->items[mover].later)
        __builtin_prefetch(&holds->items[holds->items[mover].later - 1].earlier);
}

void trivet_holds_remove(trivet_holds *holds, size_t place) {
    const size_t last = --holds->count;
    prefetch_later_removals(holds, place);
    trivet_release(holds->items[place].task);
    unschedule(holds, place);
    withdraw(holds, place);
    leave_agent(holds, place);
    if (place == last) return;
    holds->hashes[place] = holds->hashes[last];
    holds->items[place] = holds->items[last];
    if (holds->hashes[place] != TRIVET_NO_ID)
        trivet_id_index_move(&holds->index, holds->hashes[place], last, place);
    relink(holds, place);
    if (holds->items[place].expires_at < INFINITY) set_turn(holds, holds->items[place].turn, place);
}
