#include "ops/collection/version/version.h"

#include "runtime/base/support.h"

#include <stdlib.h>

static void destroy_version(void *object) {
    trivet_store_version *version = object;
    trivet_release(version->store.list);
    trivet_release(version->store.centre);
    for (size_t at = 0; at < TRIVET_INDEX_COUNT; at++) trivet_release(version->indexes[at].root);
    trivet_slabs_trim(version->slabs, TRIVET_PAGE_OF_VECTORS + 1);
    --*version->era;
    free(version);
}

trivet_store_version *trivet_version_copy(const trivet_store_version *version) {
    trivet_store_version *copy = trivet_shared_init(malloc(sizeof *copy), destroy_version);
    if (!copy) return NULL;
    trivet_copy_past_count(copy, version, sizeof *copy);
    ++*copy->era;
    trivet_retain(copy->store.list);
    trivet_retain(copy->store.centre);
    for (size_t at = 0; at < TRIVET_INDEX_COUNT; at++) trivet_retain(copy->indexes[at].root);
    return copy;
}

bool trivet_versions_compare(const trivet_store *a, const trivet_store *b,
                             trivet_tile_visitor *visit, void *context) {
    const size_t common = trivet_tiles_of(trivet_min(a->row_count, b->row_count));
    const size_t end = trivet_tiles_of(trivet_max(a->row_count, b->row_count));
    for (size_t tile = 0; tile < end; tile++) {
        const size_t segment = tile / TRIVET_SEGMENT_TILES;
        if (tile < common && a->list->segments[segment] == b->list->segments[segment])
            tile |= TRIVET_SEGMENT_TILES - 1;
        else if ((tile >= common || trivet_store_tile(a, tile) != trivet_store_tile(b, tile)) &&
                 !visit(context, tile))
            return false;
    }
    return true;
}

bool trivet_versions_agree(const trivet_store *a, const trivet_store *b, size_t row) {
    if (row >= a->row_count || row >= b->row_count)
        return row >= a->row_count && row >= b->row_count;
    const size_t item = trivet_store_item_of(a, row);
    return trivet_store_position(a, row) == trivet_store_position(b, row) &&
           item == trivet_store_item_of(b, row) &&
           TRIVET_STORED(uint64_t, a, ITEM_STAMPS, item) ==
               TRIVET_STORED(uint64_t, b, ITEM_STAMPS, item);
}
