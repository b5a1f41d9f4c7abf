#include "ops/collection/version/tags.h"

#include <xxhash.h>

uint64_t trivet_name_hash(const char *name) { return XXH3_64bits(name, strlen(name)); }

typedef struct search {
    const char *name;
    const trivet_tag *found;
} search;

static bool look_at(void *context, const trivet_tree_pair *pairs, size_t count) {
    search *self = context;
    for (size_t at = 0; at < count && !self->found; at++) {
        const trivet_tag *tag = trivet_pointer_of(pairs[at]);
        if (strcmp(tag->name, self->name) == 0) self->found = tag;
    }
    return !self->found;
}

const trivet_tag *trivet_tag_find(const trivet_store_version *version, const char *name) {
    const uint64_t hash = trivet_name_hash(name);
    search self = {name, NULL};
    trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_TAGS], hash, hash, look_at, &self);
    return self.found;
}

bool trivet_tag_visit(const trivet_store_version *version, const trivet_tag *tag,
                      trivet_tree_visitor *visit, void *context) {
    return trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_TAGGED], trivet_tagged_key(tag, 0),
                             trivet_tagged_key(tag, trivet_tile_of_key(UINT64_MAX)), visit,
                             context);
}

const trivet_tag *trivet_next_tag(const trivet_store *store, size_t row, size_t *cursor) {
    const trivet_tile_tags *tags = trivet_tile_of_row(store, row)->tags;
    while (tags && *cursor < tags->count) {
        const trivet_tile_tag *item = &tags->items[(*cursor)++];
        if (item->rows >> row % TRIVET_TILE_ROWS & 1) return item->tag;
    }
    return NULL;
}
