#include "ops/collection/tags.h"

#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <stdlib.h>

static trivet_status number_tag(trivet_collection *collection, const char *name,
                                trivet_error *error) {
    if (trivet_name_set_find(&collection->tags, name) != TRIVET_NOWHERE) return TRIVET_OK;
    const size_t tag = collection->tags.count;
    if (tag == TRIVET_MAX_TAGS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "tag \"%.200s\" is past the limit of %d distinct tags", name,
                           TRIVET_MAX_TAGS);
    uint64_t *bits = calloc(trivet_tiles_of(collection->row_room), sizeof *bits);
    const trivet_status status =
        bits ? trivet_name_set_add(&collection->tags, name, error) : trivet_out_of_memory(error);
    if (status == TRIVET_OK)
        collection->store.tag_bits[tag] = bits;
    else
        free(bits);
    collection->tagged_rows[tag] = 0;
    trivet_stamp_tag(&collection->store.stamps, tag);
    return status;
}

trivet_status trivet_tags_number(trivet_collection *collection, trivet_names tags,
                                 trivet_error *error) {
    TRIVET_TRY(trivet_names_check(tags, "a tag", error));
    for (size_t at = 0; at < tags.count; at++)
        TRIVET_TRY(number_tag(collection, tags.items[at], error));
    return TRIVET_OK;
}

static size_t count_in_tiles(const uint64_t *bits, size_t first, size_t end) {
    size_t count = 0;
    for (size_t tile = first / TRIVET_TILE_ROWS; tile < trivet_tiles_of(end); tile++)
        count += (size_t)__builtin_popcountll(bits[tile]);
    return count;
}

static void mark(trivet_collection *collection, size_t tag, size_t first, size_t end, bool value) {
    uint64_t *bits = collection->store.tag_bits[tag];
    collection->tagged_rows[tag] -= count_in_tiles(bits, first, end);
    trivet_bits_fill(bits, trivet_tiles_of(end), first, end, value);
    collection->tagged_rows[tag] += count_in_tiles(bits, first, end);
}

void trivet_tags_add(trivet_collection *collection, trivet_names tags, size_t first, size_t end) {
    for (size_t at = 0; at < tags.count; at++)
        mark(collection, trivet_name_set_find(&collection->tags, tags.items[at]), first, end, true);
}

void trivet_tags_clear(trivet_collection *collection, size_t first, size_t end) {
    for (size_t tag = 0; tag < collection->tags.count; tag++)
        mark(collection, tag, first, end, false);
}

void trivet_tags_copy(trivet_collection *collection, size_t from, size_t first, size_t end) {
    for (size_t tag = 0; tag < collection->tags.count; tag++)
        if (trivet_bit(collection->store.tag_bits[tag], from))
            mark(collection, tag, first, end, true);
}

void trivet_tags_sweep(trivet_collection *collection) {
    trivet_store *store = &collection->store;
    for (size_t tag = collection->tags.count; tag-- > 0;) {
        if (collection->tagged_rows[tag]) continue;
        free(store->tag_bits[tag]);
        trivet_name_set_remove(&collection->tags, tag);
        store->tag_bits[tag] = store->tag_bits[collection->tags.count];
        collection->tagged_rows[tag] = collection->tagged_rows[collection->tags.count];
        trivet_stamp_tag(&store->stamps, tag);
    }
    store->tag_count = collection->tags.count;
}
