#include "ops/collection/lookup.h"

#include "ops/collection/version/tags.h"
#include "runtime/base/support.h"

#include <stdlib.h>

size_t trivet_item_at(const trivet_store_version *version, uint64_t position) {
    const trivet_store *store = &version->store;
    /* Rows that were numbered as they came, and have not moved, need no index. A row that a write
     * has added, but not yet filled, reads as 0. */
    if (position && position < store->row_count &&
        trivet_store_position(store, position) == position)
        return trivet_store_item_of(store, position);
    uint64_t item = TRIVET_NOWHERE;
    trivet_tree_get(&version->indexes[TRIVET_INDEX_OF_POSITIONS], position, &item);
    return item;
}

typedef struct id_search {
    const trivet_given_id *id;
    const trivet_stored_identity *found;
} id_search;

static bool compare_ids(void *context, const trivet_tree_pair *pairs, size_t count) {
    id_search *search = context;
    for (size_t at = 0; at < count && !search->found; at++) {
        const trivet_stored_identity *identity = trivet_pointer_of(pairs[at]);
        if (trivet_id_equals(identity->id, *search->id)) search->found = identity;
    }
    return !search->found;
}

static size_t find_given(const trivet_store_version *version, const trivet_given_id *id) {
    if (!trivet_id_is_set(id)) return TRIVET_NOWHERE;
    id_search search = {id, NULL};
    if (version->identity_count) {
        const uint64_t hash = trivet_id_hash(id);
        trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_IDS], hash, hash, compare_ids, &search);
    }
    if (search.found) return trivet_item_at(version, search.found->position);
    if (id->kind != TRIVET_ID_NUMBER) return TRIVET_NOWHERE;
    const size_t item = trivet_item_at(version, id->number);
    return trivet_stored_identity_of(version, item) ? TRIVET_NOWHERE : item;
}

static size_t find_plain(const trivet_store_version *version, trivet_id id) {
    if (!version->numbering.ids_differ) return trivet_item_at(version, id);
    const trivet_given_id number = trivet_id_of_number(id);
    size_t item = find_given(version, &number);
    if (item != TRIVET_NOWHERE || !version->text_count) return item;
    item = trivet_item_at(version, id - TRIVET_STAND_IN_BASE);
    const trivet_stored_identity *text = trivet_stored_identity_of(version, item);
    return text && trivet_id_is_text(&text->id) ? item : TRIVET_NOWHERE;
}

size_t trivet_item_find(const trivet_store_version *version, trivet_id_list ids, size_t index) {
    return ids.given ? find_given(version, &ids.given[index])
                     : find_plain(version, ids.plain[index]);
}

size_t trivet_item_find_lookalike(const trivet_store_version *version, const trivet_given_id *id) {
    if (id->kind == TRIVET_ID_NUMBER && !version->text_count) return TRIVET_NOWHERE;
    char digits[TRIVET_ID_DIGITS];
    const trivet_given_id lookalike = trivet_id_lookalike(id, digits);
    return find_given(version, &lookalike);
}

trivet_id_traits trivet_version_traits(const trivet_store_version *version) {
    return (trivet_id_traits){.has_stored = version->identity_count > 0,
                              .has_names = version->name_count > 0,
                              .has_text = version->text_count > 0,
                              .ids_differ = version->numbering.ids_differ};
}

trivet_identity trivet_item_identity(const trivet_store_version *version, size_t item) {
    uint64_t position = trivet_store_position(&version->store, item);
    trivet_stored_identity *stored = trivet_stored_identity_of(version, item);
    const trivet_identities one = {.count = 1,
                                   .positions = &position,
                                   .stored = &stored,
                                   .traits = trivet_version_traits(version)};
    return trivet_identities_at(&one, 0);
}

void trivet_identities_look_up(trivet_identities *list, size_t count,
                               const trivet_store_version *version) {
    for (size_t at = 0; version->identity_count && at < count; at++)
        list->stored[at] = trivet_stored_identity_at(version, list->positions[at]);
    trivet_identities_keep(list, count, trivet_version_traits(version));
}

size_t trivet_collection_list_ids(trivet_collection *collection, trivet_id *out_ids, size_t most) {
    const trivet_store_version *version = trivet_collection_pin(collection);
    const trivet_store *store = &version->store;
    const size_t count = store->item_count;
    for (size_t at = 0, item = 0; out_ids && at < trivet_min(most, count); at++) {
        item = trivet_store_next_item(store, item);
        out_ids[at] =
            trivet_plain_id(trivet_stored_identity_of(version, item),
                            trivet_store_position(store, item), version->numbering.ids_differ);
        item = trivet_store_item_end(store, item);
    }
    trivet_release(version);
    return count;
}

typedef struct listing {
    const trivet_store_version *version;
    trivet_identities *list; /* NULL to count */
    const char *name;
    size_t count;
} listing;

static void add_item(listing *self, size_t item) {
    self->list->positions[self->count] =
        item == TRIVET_NOWHERE ? TRIVET_NO_ID : trivet_store_position(&self->version->store, item);
    self->list->stored[self->count++] = trivet_stored_identity_of(self->version, item);
}

static bool add_items(void *context, const trivet_tree_pair *pairs, size_t count) {
    for (size_t at = 0; at < count; at++) add_item(context, pairs[at].value);
    return true;
}

trivet_status trivet_collection_list(trivet_collection *collection, trivet_identities *out_list,
                                     trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    const trivet_store_version *version = trivet_collection_pin(collection);
    listing all = {.version = version, .list = out_list};
    const trivet_status status =
        trivet_identities_reserve(out_list, version->store.item_count, error);
    if (status == TRIVET_OK)
        trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_POSITIONS], 0, UINT64_MAX, add_items,
                          &all);
    trivet_identities_keep(out_list, all.count, trivet_version_traits(version));
    trivet_release(version);
    return status;
}

trivet_status trivet_collection_list_with_ids(trivet_collection *collection,
                                              const trivet_given_id *ids, size_t count,
                                              trivet_identities *out_list, trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    if (count) TRIVET_REQUIRE(ids, error);
    TRIVET_TRY(trivet_identities_reserve(out_list, count, error));
    listing found = {.version = trivet_collection_pin(collection), .list = out_list};
    for (size_t at = 0; at < count; at++) add_item(&found, find_given(found.version, &ids[at]));
    trivet_identities_keep(out_list, count, trivet_version_traits(found.version));
    trivet_release(found.version);
    return TRIVET_OK;
}

static bool add_named(void *context, const trivet_tree_pair *pairs, size_t count) {
    listing *self = context;
    for (size_t at = 0; at < count; at++) {
        const trivet_stored_identity *identity = trivet_pointer_of(pairs[at]);
        if (strcmp(identity->name, self->name) != 0) continue;
        if (self->list) self->list->positions[self->count] = identity->position;
        self->count++;
    }
    return true;
}

/* Returns how many items have the name, and writes their positions unless `list` is NULL. */
static size_t find_named(const trivet_store_version *version, const char *name,
                         trivet_identities *list) {
    const uint64_t hash = trivet_name_hash(name);
    listing named = {.list = list, .name = name};
    trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_NAMES], hash, hash, add_named, &named);
    return named.count;
}

trivet_status trivet_collection_list_named(trivet_collection *collection, const char *name,
                                           trivet_identities *out_list, trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    TRIVET_REQUIRE(name, error);
    const trivet_store_version *version = trivet_collection_pin(collection);
    const trivet_status status =
        trivet_identities_reserve(out_list, find_named(version, name, NULL), error);
    const size_t count = status == TRIVET_OK ? find_named(version, name, out_list) : 0;
    if (count)
        qsort(out_list->positions, count, sizeof *out_list->positions, trivet_compare_numbers);
    trivet_identities_look_up(out_list, count, version);
    trivet_release(version);
    return status;
}

bool trivet_collection_has_tag(trivet_collection *collection, const char *tag) {
    if (!tag) return false;
    const trivet_store_version *version = trivet_collection_pin(collection);
    const bool found = trivet_tag_find(version, tag);
    trivet_release(version);
    return found;
}
