#include "ops/collection/snapshot.h"

#include "ops/collection/lookup.h"
#include "ops/collection/rows.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <stdlib.h>
#include <string.h>

char *trivet_add_vectors_part(const trivet_store *store, size_t count, trivet_part_writer *writer) {
    const bool is_half = store->storage == TRIVET_FLOAT16;
    return trivet_parts_add(writer, "vectors", is_half ? TRIVET_PART_FLOAT16 : TRIVET_PART_FLOAT32,
                            count, store->dimension);
}

static void add_identities(const trivet_collection *collection, const uint64_t *positions,
                           size_t count, trivet_part_writer *writer) {
    const trivet_directory *directory = &collection->directory;
    const trivet_id_numbering *numbering = &directory->numbering;
    const bool has_names = collection->grouped || directory->name_count;
    if (!has_names && !numbering->has_given_ids) return;
    trivet_saved_ids saved = {.ids = trivet_parts_scratch(writer, count, sizeof *saved.ids),
                              .next_position = numbering->next_position};
    const char **names = trivet_parts_scratch(writer, count, sizeof *names);
    if (names) {
        for (size_t at = 0; positions && at < count; at++) {
            const trivet_stored_identity *stored = trivet_directory_at(directory, positions[at]);
            saved.ids[at] = stored ? stored->id : trivet_id_of_number(positions[at]);
            names[at] = stored ? stored->name : NULL;
        }
        saved.ids_differ = numbering->ids_differ && !trivet_ids_differ(saved.ids, positions, count);
        if (has_names) trivet_parts_add_strings(writer, "names", names, count);
        if (numbering->has_given_ids) trivet_saved_ids_add(writer, &saved, count);
    }
    free(saved.ids);
    free((void *)names);
}

void trivet_collection_add_parts(const trivet_collection *collection, trivet_part_writer *writer) {
    const trivet_store *store = &collection->store;
    const size_t count = store->item_count - collection->vacant_items;
    const size_t tag_bytes = trivet_divide_up(store->tag_count, 8);
    trivet_parts_add_strings(writer, "tag_names", trivet_name_set_list(&collection->tags).items,
                             store->tag_count);
    trivet_id *ids = trivet_parts_add(writer, "ids", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    uint8_t *tags = trivet_parts_add(writer, "tags", TRIVET_PART_UINT8, count, tag_bytes);
    for (size_t item = 0, at = 0; ids && tags && item < store->item_count; item++) {
        if (store->positions[item] == TRIVET_NO_ID) continue;
        const size_t row = trivet_store_first_row(store, item);
        for (size_t tag = 0; tag < store->tag_count; tag++)
            tags[tag / 8] |= (uint8_t)(trivet_bit(store->tag_bits[tag], row) << tag % 8);
        ids[at++] = store->positions[item];
        tags += tag_bytes;
    }
    add_identities(collection, ids, count, writer);
    trivet_origin_add_parts(&collection->origin, writer);
}

static void list_tags(trivet_part_reader *reader, trivet_names names, trivet_saved_items *items) {
    const trivet_part part = trivet_parts_get(reader, "tags", TRIVET_PART_UINT8, items->count,
                                              trivet_divide_up(names.count, 8));
    const uint8_t *bits = part.data;
    size_t uses = 0;
    for (size_t at = 0; at < part.rows * part.columns; at++)
        uses += (size_t)__builtin_popcount(bits[at]);
    items->tags = trivet_parts_allocate(reader, items->count, sizeof *items->tags);
    items->tag_lists = trivet_parts_allocate(reader, uses, sizeof *items->tag_lists);
    if (!items->tags || !items->tag_lists) return;
    size_t listed = 0;
    for (size_t item = 0; item < part.rows; item++, bits += part.columns) {
        const size_t first = listed;
        for (size_t tag = 0; tag < names.count; tag++)
            if (bits[tag / 8] >> tag % 8 & 1) items->tag_lists[listed++] = names.items[tag];
        items->tags[item] = (trivet_names){items->tag_lists + first, listed - first};
    }
    if (listed < uses)
        reader->status =
            TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT, "\"tags\" has a tag with no name");
}

static trivet_matrix get_vectors(trivet_part_reader *reader) {
    trivet_part part = {.size = sizeof part};
    const bool is_half = trivet_snapshot_find(reader->snapshot, "vectors", &part) &&
                         part.type == TRIVET_PART_FLOAT16;
    part = trivet_parts_get(reader, "vectors", is_half ? TRIVET_PART_FLOAT16 : TRIVET_PART_FLOAT32,
                            TRIVET_ANY, TRIVET_ANY);
    return trivet_stored_matrix(part.data, is_half ? TRIVET_FLOAT16 : TRIVET_FLOAT32, part.rows,
                                part.columns);
}

trivet_saved_items trivet_saved_items_get(trivet_part_reader *reader) {
    const trivet_part ids =
        trivet_parts_get(reader, "ids", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    trivet_saved_items items = {
        .count = ids.rows, .positions = ids.data, .vectors = get_vectors(reader)};
    for (size_t at = 0; reader->status == TRIVET_OK && at < items.count; at++)
        if (items.positions[at] == TRIVET_NO_ID)
            reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                         "\"ids\" has TRIVET_NO_ID, which is reserved");
    items.given = trivet_saved_ids_get(reader, items.count);
    items.names = trivet_parts_get_optional_strings(reader, "names", items.count);
    const trivet_names names = trivet_parts_get_strings(reader, "tag_names", 0, TRIVET_MAX_TAGS);
    list_tags(reader, names, &items);
    free((void *)names.items);
    return items;
}

void trivet_saved_items_free(trivet_saved_items *items) {
    free(items->tags);
    free((void *)items->tag_lists);
    free((void *)items->names.items);
    trivet_saved_ids_free(&items->given);
}

void trivet_collection_end_restore(trivet_collection *collection, const trivet_saved_items *items,
                                   bool texts_only, trivet_part_reader *reader) {
    trivet_id_numbering *numbering = &collection->directory.numbering;
    numbering->next_position = trivet_max(numbering->next_position, items->given.next_position);
    if (items->given.ids) numbering->has_given_ids = true;
    if (items->given.ids_differ) numbering->ids_differ = true;
    /* While positions serve as plain ids, neither may be used again. */
    if (!numbering->ids_differ)
        numbering->next_id = numbering->next_position =
            trivet_max(numbering->next_id, numbering->next_position);
    trivet_origin_restore(&collection->origin, collection->store.dimension, texts_only, reader);
    collection->kept_parts = trivet_parts_keep_unread(reader);
}
