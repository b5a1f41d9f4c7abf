/* Finding a collection's items by id or name, and listing them. */
#ifndef TRIVET_OPS_COLLECTION_LOOKUP_H
#define TRIVET_OPS_COLLECTION_LOOKUP_H

#include "ops/collection/collection.h"

/* A call's ids, in either form. `given` wins unless it is NULL. */
typedef struct trivet_id_list {
    const trivet_id *plain;
    const trivet_given_id *given;
} trivet_id_list;

static inline trivet_given_id trivet_id_list_at(trivet_id_list ids, size_t index) {
    return ids.given ? ids.given[index] : trivet_id_of_number(ids.plain[index]);
}

/* These three return an item, or TRIVET_NOWHERE. */
size_t trivet_item_at(const trivet_store_version *version, uint64_t position);
size_t trivet_item_find(const trivet_store_version *version, trivet_id_list ids, size_t index);
/* The one whose id is "7" for 7, or 7 for "7". */
size_t trivet_item_find_lookalike(const trivet_store_version *version, const trivet_given_id *id);

/* These two return NULL if nothing is stored, and no reference. */
static inline trivet_stored_identity *trivet_stored_identity_of(const trivet_store_version *version,
                                                                size_t item) {
    if (!version->identity_count || item == TRIVET_NOWHERE) return NULL;
    return trivet_store_object(&version->store, TRIVET_ARRAY_IDENTITIES, item);
}

static inline trivet_stored_identity *trivet_stored_identity_at(const trivet_store_version *version,
                                                                uint64_t position) {
    if (!version->identity_count) return NULL;
    return trivet_stored_identity_of(version, trivet_item_at(version, position));
}

/* Its pointers last as long as the version. */
trivet_identity trivet_item_identity(const trivet_store_version *version, size_t item);

trivet_id_traits trivet_version_traits(const trivet_store_version *version);

/* Completes a list whose first `count` positions have been written. */
void trivet_identities_look_up(trivet_identities *list, size_t count,
                               const trivet_store_version *version);

/* The rest pin the latest version. They do the work of the public calls of tables and rosters. */

size_t trivet_collection_list_ids(trivet_collection *collection, trivet_id *out_ids, size_t most);
trivet_status trivet_collection_list(trivet_collection *collection, trivet_identities *out_list,
                                     trivet_error *error);
trivet_status trivet_collection_list_with_ids(trivet_collection *collection,
                                              const trivet_given_id *ids, size_t count,
                                              trivet_identities *out_list, trivet_error *error);
trivet_status trivet_collection_list_named(trivet_collection *collection, const char *name,
                                           trivet_identities *out_list, trivet_error *error);
bool trivet_collection_has_tag(trivet_collection *collection, const char *tag);

#endif
