/* The given id and the name of a row, an agent or a task.
 *
 * The store and the devices know a row or agent only by its position, a number that never changes
 * and breaks ties. One whose id is its position, and which has no name, has nothing stored. So an
 * object with plain ids pays nothing. */
#ifndef TRIVET_OPS_IDS_STORED_IDENTITY_H
#define TRIVET_OPS_IDS_STORED_IDENTITY_H

#include "ops/ids/given_id.h"
#include "runtime/base/shared.h"

/* Added to a position, to stand in for a text id. Far from counters, and from powers of two. */
#define TRIVET_STAND_IN_BASE UINT64_C(0xE7D5000000000000)

/* It never changes. Versions and lists of results share it, so it may outlive its item. */
typedef struct trivet_stored_identity {
    trivet_shared shared;
    trivet_given_id id;
    const char *name;  /* or NULL */
    uint64_t position; /* for a task, its id's hash */
    char text[];
} trivet_stored_identity;

/* Copies a checked id and a name, of which an empty one counts as none. NULL if memory runs out. */
trivet_stored_identity *trivet_stored_identity_create(const trivet_given_id *id, const char *name,
                                                      uint64_t position);

static inline bool trivet_needs_identity(const trivet_given_id *id, const char *name,
                                         uint64_t position) {
    return id->kind != TRIVET_ID_NUMBER || id->number != position || (name && *name);
}

/* The plain id of the item at a position, whose identity may be NULL. */
static inline trivet_id trivet_plain_id(const trivet_stored_identity *identity, uint64_t position,
                                        bool ids_differ) {
    if (!identity || !ids_differ) return position;
    return identity->id.kind == TRIVET_ID_NUMBER ? identity->id.number
                                                 : TRIVET_STAND_IN_BASE + position;
}

#endif
