/* Filling a caller's list of identities. Only reserving can fail, so it comes before any change. */
#ifndef TRIVET_OPS_IDS_IDENTITIES_H
#define TRIVET_OPS_IDS_IDENTITIES_H

#include "ops/ids/stored_identity.h"

/* What a list remembers of the version that it was filled from. */
typedef struct trivet_id_traits {
    bool has_stored; /* if not, the list's `stored` is not even initialised */
    bool has_names, has_text, ids_differ;
} trivet_id_traits;

/* Zeroed, it is empty. */
struct trivet_identities {
    size_t count, room;
    uint64_t *positions;             /* TRIVET_NO_ID in an unused slot; for a task, its hash */
    trivet_stored_identity **stored; /* NULL where the position is the id, and there is no name */
    trivet_id_traits traits;
};

/* Empties a list and frees its arrays. */
void trivet_identities_clear(trivet_identities *list);

/* Empties a list, and makes room for `count`. NULL is ignored. */
trivet_status trivet_identities_reserve(trivet_identities *list, size_t count, trivet_error *error);

/* Completes a list whose first `count` slots have been written, and retains their identities. */
void trivet_identities_keep(trivet_identities *list, size_t count, trivet_id_traits traits);

/* Adds a task's id and name to a list that has room. `stored` may be NULL. */
void trivet_identities_add_task(trivet_identities *list, trivet_id hash,
                                trivet_stored_identity *stored);

/* Adds `count` of another list's slots to a list that has room, and has had no other source. */
void trivet_identities_append(trivet_identities *list, const trivet_identities *from, size_t first,
                              size_t count);

#endif
