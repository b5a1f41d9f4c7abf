#include "ops/collection/write/tagging.h"

#include "ops/collection/version/tags.h"

#include <stdlib.h>

static void destroy_list(void *object) {
    trivet_tile_tags *list = object;
    for (size_t at = 0; at < list->count; at++) trivet_release(list->items[at].tag);
    free(list);
}

static const trivet_tile_tags *list_of(const trivet_store *store, size_t tile) {
    static const trivet_tile_tags none;
    const trivet_tile_tags *list = trivet_store_tile(store, tile)->tags;
    return list ? list : &none;
}

/* Returns the tile's list, made the version's own and with room for `more`; or NULL. */
static trivet_tile_tags *own_list(trivet_write *write, size_t index, size_t more) {
    trivet_tile *tile = trivet_write_tile(write, index, 0);
    if (!tile) return NULL;
    const trivet_tile_tags *earlier = list_of(&write->version->store, index);
    const size_t count = earlier->count;
    if (count + more <= earlier->room && !trivet_is_shared(earlier)) return tile->tags;
    const size_t room = count + more * (count / 2 + 2);
    trivet_tile_tags *list =
        trivet_shared_init(malloc(sizeof *list + room * sizeof *list->items), destroy_list);
    if (list) {
        list->count = count;
        list->room = room;
        for (size_t at = 0; at < count; at++)
            trivet_retain((list->items[at] = earlier->items[at]).tag);
    }
    return trivet_journal_replace(write->journal, (void *)&tile->tags, list) ? list : NULL;
}

static bool save_from(trivet_write *write, trivet_tile_tags *list, size_t first) {
    return trivet_journal_save(write->journal, &list->count, sizeof list->count) &&
           trivet_journal_save(write->journal, list->items + first,
                               (list->count - first) * sizeof *list->items);
}

static void set_rows(trivet_write *write, size_t tile, size_t place, uint64_t rows) {
    trivet_tile_tags *list = own_list(write, tile, 0);
    if (list && trivet_journal_save(write->journal, &list->items[place].rows, sizeof rows))
        list->items[place].rows = rows;
}

static void mark(trivet_write *write, size_t tile, const trivet_tag *tag, uint64_t rows) {
    const trivet_tile_tags *earlier = list_of(&write->version->store, tile);
    size_t place = 0;
    for (size_t end = earlier->count; place < end;) {
        const size_t middle = (place + end) / 2;
        if (earlier->items[middle].number < tag->number)
            place = middle + 1;
        else
            end = middle;
    }
    if (place < earlier->count && earlier->items[place].tag == tag) {
        set_rows(write, tile, place, earlier->items[place].rows | rows);
        return;
    }
    trivet_tile_tags *list = own_list(write, tile, 1);
    if (!list || !save_from(write, list, place) ||
        !trivet_journal_gain(write->journal, trivet_retain(tag)))
        return;
    memmove(list->items + place + 1, list->items + place,
            (list->count++ - place) * sizeof *list->items);
    list->items[place] = (trivet_tile_tag){tag->number, tag, rows, 0};
}

/* A bit for each of the tile's rows that lies from `first` to `end`. */
static uint64_t rows_in(size_t tile, size_t first, size_t end) {
    const size_t origin = tile * TRIVET_TILE_ROWS;
    const size_t from = trivet_max(first, origin) - origin;
    return UINT64_MAX >> (TRIVET_TILE_ROWS - (trivet_min(end - origin, TRIVET_TILE_ROWS) - from))
                             << from;
}

static uint32_t take_slot(_Atomic uint64_t *taken) {
    for (uint64_t known = *taken; ~known;)
        if (atomic_compare_exchange_weak(taken, &known, known | (known + 1)))
            return (uint32_t)__builtin_ctzll(~known);
    return TRIVET_NO_TAG_SLOT;
}

static void destroy_tag(void *object) {
    trivet_tag *tag = object;
    if (tag->slot != TRIVET_NO_TAG_SLOT) *tag->taken_slots &= ~(UINT64_C(1) << tag->slot);
    free(tag);
}

static trivet_tag *create_tag(trivet_write *write, const char *name) {
    const size_t bytes = strlen(name) + 1;
    trivet_tag *tag = trivet_shared_init(malloc(sizeof *tag + bytes), destroy_tag);
    if (!tag) return NULL;
    tag->number = ++write->collection->last_tag;
    tag->taken_slots = &write->collection->taken_tag_slots;
    tag->slot = take_slot(tag->taken_slots);
    tag->hash = trivet_name_hash(name);
    memcpy(tag->name, name, bytes);
    return tag;
}

/* Returns the tag, which is NULL after a failure. `tag` may be NULL if it is not known. */
static const trivet_tag *add_tag(trivet_write *write, const char *name, const trivet_tag *tag,
                                 size_t first, size_t end) {
    trivet_store_version *version = write->version;
    if (write->journal->has_failed) return NULL;
    trivet_tag *made = NULL;
    if (!tag && !(tag = trivet_tag_find(version, name))) {
        tag = made = create_tag(write, name);
        write->journal->has_failed = !made;
        if (!made) return NULL;
        trivet_tree_put(&version->indexes[TRIVET_INDEX_OF_TAGS], write->journal, made->hash,
                        (uintptr_t)made);
        version->tag_count++;
    }
    for (size_t tile = first / TRIVET_TILE_ROWS; tile < trivet_tiles_of(end); tile++)
        mark(write, tile, tag, rows_in(tile, first, end));
    trivet_release(made);
    return write->journal->has_failed ? NULL : tag;
}

trivet_status trivet_write_add_tags(trivet_write *write, trivet_names tags, size_t first,
                                    size_t end, trivet_error *error) {
    for (size_t at = 0; at < tags.count; at++) {
        const char *name = tags.items ? tags.items[at] : NULL;
        struct trivet_known_tag *known = &write->known_tags[trivet_id_home(
            (uintptr_t)name, NULL, TRIVET_COUNT(write->known_tags))];
        const trivet_tag *tag = known->name == name ? known->tag : NULL;
        if (!tag) TRIVET_TRY(trivet_name_check(name, "a tag", error));
        *known = (struct trivet_known_tag){name, add_tag(write, name, tag, first, end)};
        TRIVET_TRY(trivet_write_progress(write, at, error));
    }
    return TRIVET_OK;
}

void trivet_write_clear_tags(trivet_write *write, size_t first, size_t end) {
    const trivet_store *store = &write->version->store;
    for (size_t tile = first / TRIVET_TILE_ROWS; tile < trivet_tiles_of(end); tile++) {
        const uint64_t rows = rows_in(tile, first, end);
        const trivet_tile_tags *list = list_of(store, tile);
        for (size_t at = 0; at < list->count; at++) {
            if (!(list->items[at].rows & rows)) continue;
            set_rows(write, tile, at, list->items[at].rows & ~rows);
            list = list_of(store, tile);
        }
    }
}

void trivet_write_copy_tags(trivet_write *write, const trivet_store *from, size_t from_row,
                            size_t row) {
    trivet_write_clear_tags(write, row, row + 1);
    const bool is_own = from == &write->version->store;
    const trivet_tag *tag = NULL;
    for (size_t cursor = 0; (tag = trivet_next_tag(from, from_row, &cursor));)
        add_tag(write, tag->name, is_own ? tag : NULL, row, row + 1);
}

static void fill_slot(trivet_write *write, size_t tile, const trivet_tile_tag *item) {
    const size_t slot = item->tag->slot;
    write->version->tiles_of_slots[slot] += (item->rows != 0) - (item->indexed_rows != 0);
    trivet_write_tile(write, tile, TRIVET_ON_DEVICES);
    TRIVET_SET_STORED(uint64_t, write, SLOTTED_TAGS, tile * TRIVET_TILE_ROWS + slot, item->rows);
}

void trivet_write_index_tags(trivet_write *write, size_t tile) {
    trivet_tree *index = &write->version->indexes[TRIVET_INDEX_OF_TAGGED];
    const trivet_tile_tags *list = list_of(&write->version->store, tile);
    for (size_t at = 0; at < list->count; at++) {
        /* A list with anything to change is the version's own already. */
        trivet_tile_tag *item = (trivet_tile_tag *)&list->items[at];
        if (item->rows == item->indexed_rows) continue;
        if (item->rows)
            trivet_tree_put(index, write->journal, trivet_tagged_key(item->tag, tile), item->rows);
        else
            trivet_tree_remove(index, write->journal, trivet_tagged_key(item->tag, tile), 0);
        if (item->tag->slot != TRIVET_NO_TAG_SLOT) fill_slot(write, tile, item);
        if (trivet_journal_save(write->journal, item, sizeof *item))
            item->indexed_rows = item->rows;
    }
}

static bool stop(void *context, const trivet_tree_pair *pairs, size_t count) {
    (void)context, (void)pairs, (void)count;
    return false;
}

/* Several tiles may have lost a tag's last rows, and the first of them drops it. */
static void drop_if_unused(trivet_write *write, const trivet_tag *tag) {
    trivet_store_version *version = write->version;
    if (write->journal->has_failed || !trivet_tag_visit(version, tag, stop, NULL) ||
        trivet_tag_find(version, tag->name) != tag)
        return;
    trivet_tree_remove(&version->indexes[TRIVET_INDEX_OF_TAGS], write->journal, tag->hash,
                       (uintptr_t)tag);
    version->tag_count--;
    memset(write->known_tags, 0, sizeof write->known_tags);
}

void trivet_write_sweep_tags(trivet_write *write, size_t tile) {
    trivet_tile_tags *list = (trivet_tile_tags *)list_of(&write->version->store, tile);
    size_t kept = 0;
    while (kept < list->count && list->items[kept].rows) kept++;
    if (kept == list->count || !save_from(write, list, kept)) return;
    for (size_t at = kept; at < list->count; at++) {
        const trivet_tile_tag item = list->items[at];
        if (!item.rows) drop_if_unused(write, item.tag);
        if (item.rows || !trivet_journal_lose(write->journal, item.tag)) list->items[kept++] = item;
    }
    list->count = kept;
    trivet_tile *own = trivet_write_tile(write, tile, 0);
    if (own && !kept) trivet_journal_clear(write->journal, (void *)&own->tags);
}

trivet_status trivet_write_count_tags(const trivet_write *write, trivet_error *error) {
    if (write->version->tag_count <= TRIVET_MAX_TAGS) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu distinct tags are past the limit of %d",
                       write->version->tag_count, TRIVET_MAX_TAGS);
}
