#include "ops/collection/snapshot.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <stdlib.h>
#include <string.h>

static void write_vector(const trivet_store *store, size_t row, void *out) {
    if (store->storage == TRIVET_FLOAT16) {
        memcpy(out, trivet_store_row(store, row), store->dimension * sizeof(uint16_t));
        return;
    }
    /* The factor is a power of two, so this is exact, and restoring gives the same stored row. */
    const float inverse = 1 / store->factors[row];
    const float *stored = trivet_store_row(store, row);
    for (size_t at = 0; at < store->dimension; at++) ((float *)out)[at] = stored[at] * inverse;
}

static void add_vectors(const trivet_store *store, const uint64_t *skipped,
                        trivet_part_writer *writer) {
    size_t count = store->row_count;
    for (size_t row = 0; skipped && row < store->row_count; row++)
        count -= trivet_bit(skipped, row);
    const bool is_half = store->storage == TRIVET_FLOAT16;
    char *vector =
        trivet_parts_add(writer, "vectors", is_half ? TRIVET_PART_FLOAT16 : TRIVET_PART_FLOAT32,
                         count, store->dimension);
    const trivet_float_mode mode = trivet_float_mode_enter();
    for (size_t row = 0; vector && row < store->row_count; row++) {
        if (skipped && trivet_bit(skipped, row)) continue;
        write_vector(store, row, vector);
        vector += store->dimension * (is_half ? sizeof(uint16_t) : sizeof(float));
    }
    trivet_float_mode_leave(mode);
}

void trivet_collection_add_parts(const trivet_collection *collection, const uint64_t *skipped,
                                 trivet_part_writer *writer) {
    const trivet_store *store = &collection->store;
    const size_t count = store->item_count - collection->vacant_items;
    const size_t tag_bytes = trivet_divide_up(store->tag_count, 8);
    add_vectors(store, skipped, writer);
    trivet_parts_add_strings(writer, "tag_names", collection->tags.names, store->tag_count);
    trivet_id *ids = trivet_parts_add(writer, "ids", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    uint8_t *tags = trivet_parts_add(writer, "tags", TRIVET_PART_UINT8, count, tag_bytes);
    for (size_t item = 0; ids && tags && item < store->item_count; item++) {
        if (store->ids[item] == TRIVET_NO_ID) continue;
        const size_t row = trivet_store_first_row(store, item);
        for (size_t tag = 0; tag < store->tag_count; tag++)
            tags[tag / 8] |= (uint8_t)(trivet_bit(store->tag_bits[tag], row) << tag % 8);
        *ids++ = store->ids[item];
        tags += tag_bytes;
    }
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
    trivet_matrix vectors = trivet_matrix_of(part.data, part.rows, part.columns);
    if (is_half) {
        vectors.type = TRIVET_FLOAT16;
        vectors.row_stride /= 2;
        vectors.column_stride /= 2;
    }
    return vectors;
}

trivet_saved_items trivet_saved_items_get(trivet_part_reader *reader) {
    const trivet_part ids =
        trivet_parts_get(reader, "ids", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    trivet_saved_items items = {.count = ids.rows, .ids = ids.data, .vectors = get_vectors(reader)};
    const trivet_names names = trivet_parts_get_strings(reader, "tag_names", 0, TRIVET_MAX_TAGS);
    list_tags(reader, names, &items);
    free((void *)names.items);
    return items;
}

void trivet_saved_items_free(trivet_saved_items *items) {
    free(items->tags);
    free((void *)items->tag_lists);
}
