#include "ops/collection/write/write.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 3, LEAST_TOUCHED = 64 };

trivet_status trivet_write_open(trivet_write *write, trivet_collection *collection,
                                trivet_store_version *version, trivet_journal *journal,
                                trivet_tile_numbers *touched, trivet_error *error) {
    const trivet_services *services = collection->services;
    const uint64_t stamp = ++collection->last_stamp;
    *write = (trivet_write){.collection = collection,
                            .version = version,
                            .journal = journal,
                            .stamp = stamp,
                            .round = stamp,
                            .touched = touched,
                            .earlier_rows = version->store.row_count,
                            .slots = trivet_workers_threads(services->workers)};
    touched->count = 0;
    trivet_journal_save(journal, &version->store.shared + 1,
                        sizeof *version - sizeof(trivet_shared));
    TRIVET_TRY(trivet_write_status(write, error));
    const size_t floats = trivet_max(write->slots, LEAST_SLOTS) *
                          trivet_round_up(collection->shape.dimension, TRIVET_STEP_ELEMENTS);
    return trivet_pool_acquire(services->pool, NULL, (floats + 1) * sizeof(float),
                               TRIVET_USE_SCRATCH, &write->scratch, error);
}

void trivet_write_close(trivet_write *write) {
    trivet_release(write->missed.root);
    trivet_pool_release(write->collection->services->pool, write->scratch);
}

static void destroy_list(void *object) {
    trivet_segment_list *list = object;
    for (size_t at = 0; at < list->room; at++) trivet_release(list->segments[at]);
    free(list);
}

static void destroy_segment(void *object) {
    trivet_store_segment *segment = object;
    for (size_t at = 0; at < TRIVET_SEGMENT_TILES; at++) trivet_release(segment->tiles[at]);
    free(segment);
}

static void destroy_tile(void *object) {
    trivet_tile *tile = object;
    for (size_t at = 0; at < TRIVET_TILE_PAGES; at++) trivet_release(tile->pages[at]);
    trivet_release(tile->centre);
    trivet_release(tile->tags);
    free(tile);
}

static void **objects_in(const trivet_page *page) { return (void **)(void *)page->data; }

static void destroy_page_of_objects(void *object) {
    for (size_t at = 0; at < TRIVET_TILE_ROWS; at++) trivet_release(objects_in(object)[at]);
    trivet_slabs_give(object);
}

/* Each of the next three returns its part, made the version's own, or NULL. */

static trivet_segment_list *own_list(trivet_write *write, size_t segments) {
    trivet_segment_list **slot = &write->version->store.list;
    const size_t had = *slot ? (*slot)->room : 0;
    if (segments <= had && !trivet_is_shared(*slot)) return *slot;
    const size_t room = segments <= had ? had : segments + segments / 4;
    trivet_segment_list *copy =
        trivet_shared_init(calloc(1, sizeof *copy + room * sizeof(void *)), destroy_list);
    if (copy) copy->room = room;
    for (size_t at = 0; copy && at < had; at++)
        copy->segments[at] = trivet_retain((*slot)->segments[at]);
    return trivet_journal_replace(write->journal, (void *)slot, copy) ? copy : NULL;
}

static trivet_store_segment *own_segment(trivet_write *write, size_t index) {
    trivet_segment_list *list = own_list(write, index + 1);
    if (!list) return NULL;
    trivet_store_segment **slot = &list->segments[index];
    if (*slot && !trivet_is_shared(*slot)) return *slot;
    trivet_store_segment *copy = trivet_shared_init(calloc(1, sizeof *copy), destroy_segment);
    if (copy && *slot) trivet_copy_past_count(copy, *slot, sizeof *copy);
    for (size_t at = 0; copy && at < TRIVET_SEGMENT_TILES; at++) trivet_retain(copy->tiles[at]);
    return trivet_journal_replace(write->journal, (void *)slot, copy) ? copy : NULL;
}

static trivet_tile *own_tile(trivet_write *write, trivet_tile **slot) {
    if (*slot && !trivet_is_shared(*slot))
        return trivet_journal_save(write->journal, &(*slot)->shared + 1,
                                   sizeof **slot - sizeof(trivet_shared))
                   ? *slot
                   : NULL;
    trivet_tile *copy = trivet_shared_init(calloc(1, sizeof *copy), destroy_tile);
    if (copy && *slot) {
        trivet_copy_past_count(copy, *slot, sizeof *copy);
        for (size_t at = 0; at < TRIVET_TILE_PAGES; at++) trivet_retain(copy->pages[at]);
        trivet_retain(copy->centre);
        trivet_retain(copy->tags);
    }
    return trivet_journal_replace(write->journal, (void *)slot, copy) ? copy : NULL;
}

static bool list_tile(trivet_write *write, size_t tile) {
    trivet_tile_numbers *touched = write->touched;
    if (touched->count == touched->room) {
        const size_t room = trivet_max(2 * touched->room, LEAST_TOUCHED);
        uint32_t *items = realloc(touched->items, room * sizeof *items);
        if (!items) return !(write->journal->has_failed = true);
        touched->items = items;
        touched->room = room;
    }
    touched->items[touched->count++] = (uint32_t)tile;
    return true;
}

static trivet_tile *touch(trivet_write *write, size_t index) {
    trivet_store_segment *segment = own_segment(write, index / TRIVET_SEGMENT_TILES);
    if (!segment || !trivet_journal_save(write->journal, segment->stamps, sizeof segment->stamps))
        return NULL;
    trivet_tile *tile = own_tile(write, &segment->tiles[index % TRIVET_SEGMENT_TILES]);
    if (!tile || !list_tile(write, index)) return NULL;
    tile->listed_in = write->round;
    return tile;
}

static inline trivet_tile *open_tile(trivet_write *write, size_t tile, unsigned traits) {
    if (write->journal->has_failed) return NULL;
    trivet_store_version *version = write->version;
    trivet_store *store = &version->store;
    trivet_tile *own =
        tile < version->tile_count ? (trivet_tile *)trivet_store_tile(store, tile) : NULL;
    if (!own || own->listed_in != write->round) own = touch(write, tile);
    for (size_t kind = 0; own && kind < TRIVET_STAMP_KINDS; kind++)
        if (traits >> kind & 1 && own->stamps[kind] != write->stamp)
            own->stamps[kind] = store->list->segments[tile / TRIVET_SEGMENT_TILES]->stamps[kind] =
                store->stamps[kind] = write->stamp;
    return own;
}

trivet_tile *trivet_write_tile(trivet_write *write, size_t tile, unsigned traits) {
    return open_tile(write, tile, traits);
}

static size_t kind_of(size_t page) { return trivet_min(page, TRIVET_PAGE_OF_VECTORS); }

static bool holds_objects(size_t page) {
    return page == TRIVET_PAGE_OF_IDENTITIES || page == TRIVET_PAGE_OF_SKILLS;
}

/* Such a page is not cleared first, so that the workers also share its page faults. */
static bool is_filled_by_workers(size_t page) {
    return page == TRIVET_PAGE_OF_CODES || page >= TRIVET_PAGE_OF_VECTORS;
}

static trivet_page *create_page(trivet_write *write, size_t index, const trivet_page *earlier) {
    const size_t kind = kind_of(index);
    const size_t bytes = write->collection->shape.page_bytes[kind];
    trivet_page *page =
        trivet_shared_init(trivet_slabs_take(&write->collection->slabs[kind]),
                           holds_objects(kind) ? destroy_page_of_objects : trivet_slabs_give);
    if (!page) return NULL;
    page->made_by = write->stamp;
    if (earlier)
        memcpy(page->data, earlier->data, bytes);
    else if (!is_filled_by_workers(kind))
        memset(page->data, 0, bytes);
    for (size_t at = 0; holds_objects(kind) && at < TRIVET_TILE_ROWS; at++)
        trivet_retain(objects_in(page)[at]);
    return page;
}

bool trivet_write_page(trivet_write *write, trivet_tile *tile, size_t page) {
    trivet_page **slot = &tile->pages[page];
    if (*slot && !trivet_is_shared(*slot)) return true;
    if (!trivet_journal_replace(write->journal, (void *)slot, create_page(write, page, *slot)))
        return false;
    tile->data[page] = (*slot)->data;
    return true;
}

void *trivet_write_entry(trivet_write *write, trivet_store_array array, size_t column, size_t row) {
    const trivet_store_shape *shape = &write->collection->shape;
    const unsigned traits = trivet_array_forms[array].traits;
    const size_t page = trivet_page_of(array, row);
    trivet_tile *tile = open_tile(write, row / TRIVET_TILE_ROWS, traits);
    if (!tile || (trivet_is_shared(tile->pages[page]) && !trivet_write_page(write, tile, page)))
        return NULL;
    const uint64_t bit = UINT64_C(1) << row % TRIVET_TILE_ROWS;
    if (traits & TRIVET_ON_DEVICES) tile->changed |= bit;
    if (array == TRIVET_ARRAY_VECTORS) tile->uncoded |= bit;
    void *entry = trivet_tile_entry(shape, tile, array, column, row);
    /* A rollback frees a page that this write made, whatever it holds. */
    return tile->pages[page]->made_by == write->stamp ||
                   trivet_journal_save(write->journal, entry, shape->entry_bytes[array])
               ? entry
               : NULL;
}

void trivet_write_object(trivet_write *write, trivet_store_array array, size_t row,
                         const void *object) {
    if (write->journal->has_failed ||
        trivet_store_object(&write->version->store, array, row) == object)
        return;
    trivet_tile *tile = trivet_write_tile(write, row / TRIVET_TILE_ROWS, 0);
    if (!tile || !trivet_write_page(write, tile, trivet_page_of(array, row))) return;
    void *slot = trivet_tile_entry(&write->collection->shape, tile, array, 0, row);
    if (object)
        trivet_journal_replace(write->journal, slot, trivet_retain(object));
    else
        trivet_journal_clear(write->journal, slot);
}

static bool is_in_every_tile(const trivet_store_shape *shape, size_t page) {
    return !holds_objects(page) && shape->page_bytes[kind_of(page)];
}

static void add_tile(trivet_write *write, bool will_be_full) {
    const trivet_store_shape *shape = &write->collection->shape;
    trivet_tile *tile = trivet_write_tile(write, write->version->tile_count,
                                          TRIVET_ON_DEVICES | TRIVET_BY_ATTRIBUTE | TRIVET_SEATING);
    if (!tile) return;
    write->version->tile_count++;
    tile->changed = UINT64_MAX;
    for (size_t page = 0; page < TRIVET_TILE_PAGES; page++) {
        if (!is_in_every_tile(shape, page) || !trivet_write_page(write, tile, page)) continue;
        if (is_filled_by_workers(page) && !will_be_full)
            memset(tile->data[page], 0, shape->page_bytes[kind_of(page)]);
    }
}

trivet_status trivet_write_append(trivet_write *write, size_t rows, trivet_error *error) {
    trivet_store_version *version = write->version;
    if (rows > TRIVET_MAX_ROWS - version->store.row_count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more rows are past the limit of %d",
                           rows, TRIVET_MAX_ROWS);
    const size_t end = version->store.row_count + rows;
    for (size_t added = 0; version->tile_count < trivet_tiles_of(end); added++) {
        add_tile(write, version->tile_count < end / TRIVET_TILE_ROWS);
        TRIVET_TRY(trivet_write_progress(write, added, error));
    }
    version->store.row_count = end;
    return trivet_write_status(write, error);
}

void trivet_write_drop_tiles(trivet_write *write) {
    trivet_store_version *version = write->version;
    while (version->tile_count > trivet_tiles_of(version->store.row_count)) {
        const size_t tile = --version->tile_count;
        trivet_store_segment *segment = own_segment(write, tile / TRIVET_SEGMENT_TILES);
        if (!segment ||
            !trivet_journal_save(write->journal, segment->stamps, sizeof segment->stamps))
            return;
        for (size_t kind = 0; kind < TRIVET_STAMP_KINDS; kind++)
            segment->stamps[kind] = version->store.stamps[kind] = write->stamp;
        trivet_journal_clear(write->journal, (void *)&segment->tiles[tile % TRIVET_SEGMENT_TILES]);
        if (tile % TRIVET_SEGMENT_TILES == 0)
            trivet_journal_clear(
                write->journal,
                (void *)&version->store.list->segments[tile / TRIVET_SEGMENT_TILES]);
    }
}
