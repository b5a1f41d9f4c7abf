#include "ops/roster/holds/expired.h"

#include "runtime/base/support.h"

#include <stdlib.h>

enum { LEAST_KEPT = 4096 };

trivet_hold_record trivet_hold_record_of(const trivet_holds *holds, size_t place,
                                         const trivet_store_version *agents) {
    const trivet_stored_hold *hold = &holds->items[place];
    trivet_retain(hold->task);
    return (trivet_hold_record){
        *hold, holds->hashes[place],
        agents ? trivet_retain(trivet_stored_identity_at(agents, hold->agent)) : NULL};
}

void trivet_hold_records_release(const trivet_hold_record *records, size_t count) {
    for (size_t at = 0; at < count; at++) {
        trivet_release(records[at].hold.task);
        trivet_release(records[at].agent);
    }
}

void trivet_expired_clear(trivet_expired *expired) {
    trivet_hold_records_release(expired->records, expired->count);
    free(expired->records);
    *expired = (trivet_expired){0};
}

/* A full list drops its older half, so it has room for twice what it promises to keep. */
trivet_status trivet_expired_reserve(trivet_expired *expired, const trivet_holds *holds,
                                     size_t more, trivet_error *error) {
    if (holds->count + more > trivet_max(expired->most_holds, LEAST_KEPT))
        expired->most_holds = holds->count + more;
    const size_t most =
        2 * trivet_min(trivet_max(expired->most_holds, LEAST_KEPT), TRIVET_MAX_ROWS);
    const size_t wanted = trivet_min(expired->count + holds->expiring_count + more, most);
    if (wanted <= expired->room) return TRIVET_OK;
    const size_t room = trivet_min(trivet_max(wanted, 2 * expired->room), most);
    trivet_hold_record *records = realloc(expired->records, room * sizeof *records);
    if (!records) return trivet_out_of_memory(error);
    expired->records = records;
    expired->room = room;
    return TRIVET_OK;
}

void trivet_expired_shrink(trivet_expired *expired, const trivet_holds *holds) {
    const size_t room = 2 * trivet_max(expired->count + holds->expiring_count, LEAST_KEPT);
    trivet_hold_record *records =
        2 * room <= expired->room ? realloc(expired->records, room * sizeof *records) : NULL;
    if (!records) return;
    expired->records = records;
    expired->room = room;
}

void trivet_expired_add(trivet_expired *expired, const trivet_hold_record *record) {
    if (expired->count == expired->room) {
        const size_t dropped = expired->count / 2;
        trivet_hold_records_release(expired->records, dropped);
        expired->count -= dropped;
        expired->missed += dropped;
        memmove(expired->records, expired->records + dropped, expired->count * sizeof *record);
    }
    expired->records[expired->count++] = *record;
}
