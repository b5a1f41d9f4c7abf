/* The holds that have expired, until the caller takes them. If it never does, the oldest are
 * dropped.
 */
#ifndef TRIVET_OPS_ROSTER_HOLDS_EXPIRED_H
#define TRIVET_OPS_ROSTER_HOLDS_EXPIRED_H

#include "ops/collection/lookup.h"
#include "ops/roster/holds/holds.h"

/* A hold apart from its roster. It has its own references to its task and its agent. */
typedef struct trivet_hold_record {
    trivet_stored_hold hold;
    trivet_id hash;
    trivet_stored_identity *agent; /* NULL if the agent's id is its position */
} trivet_hold_record;

/* With no `agents`, the record has no agent. */
trivet_hold_record trivet_hold_record_of(const trivet_holds *holds, size_t place,
                                         const trivet_store_version *agents);
void trivet_hold_records_release(const trivet_hold_record *records, size_t count);

/* Zeroed, it is empty. */
typedef struct trivet_expired {
    size_t count, room;
    trivet_hold_record *records; /* in the order of expiry */
    uint64_t missed;
    uint64_t most_holds; /* that the roster has had at once, if that is over the least kept */
} trivet_expired;

void trivet_expired_clear(trivet_expired *expired);

/* Expiry cannot fail, so this makes room beforehand, for when `holds` has `more` further leases. */
trivet_status trivet_expired_reserve(trivet_expired *expired, const trivet_holds *holds,
                                     size_t more, trivet_error *error);

/* Gives room back, if most of a large amount cannot be needed. */
void trivet_expired_shrink(trivet_expired *expired, const trivet_holds *holds);

/* Takes over the record's references. */
void trivet_expired_add(trivet_expired *expired, const trivet_hold_record *record);

#endif
