#include "ops/collection/saving/snapshot.h"

#include "ops/collection/lookup.h"
#include "ops/collection/rows.h"
#include "ops/snapshot/stream.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

typedef struct vector_stream {
    const trivet_store_version *version;
    const trivet_vector_reader *reader;
    size_t item, done; /* the next vector is the one after `done` of this item's */
} vector_stream;

static trivet_status read_vectors(void *context, size_t first, size_t count, void *out_rows,
                                  trivet_error *error) {
    (void)error;
    vector_stream *self = context;
    const trivet_store *store = &self->version->store;
    if (!first) self->item = self->done = 0;
    const trivet_float_mode mode = trivet_float_mode_enter();
    for (char *next = out_rows; count;) {
        self->item = trivet_store_next_item(store, self->item);
        const size_t left = self->reader->count(store, self->item) - self->done;
        const size_t taken = trivet_min(left, count);
        self->reader->copy(store, self->item, self->done, taken, next);
        next += taken * trivet_vector_bytes(store->shape);
        count -= taken;
        self->done = taken < left ? self->done + taken : 0;
        if (taken == left) self->item = trivet_store_item_end(store, self->item);
    }
    trivet_float_mode_leave(mode);
    return TRIVET_OK;
}

static void close_vectors(void *context) {
    trivet_release(((vector_stream *)context)->version);
    free(context);
}

void trivet_add_vectors_part(const trivet_store_version *version, size_t count,
                             const trivet_vector_reader *reader, trivet_part_writer *writer) {
    const trivet_store_shape *shape = version->store.shape;
    vector_stream *stream = trivet_parts_scratch(writer, 1, sizeof *stream);
    if (!stream) return;
    *stream = (vector_stream){.version = trivet_retain(version), .reader = reader};
    const trivet_part part = {.size = sizeof part,
                              .name = "vectors",
                              .type = shape->storage == TRIVET_FLOAT16 ? TRIVET_PART_FLOAT16
                                                                       : TRIVET_PART_FLOAT32,
                              .rows = count,
                              .columns = shape->dimension};
    writer->status = trivet_snapshot_add_streamed(
        writer->snapshot, &part, (trivet_part_source){read_vectors, close_vectors, stream},
        writer->error);
}

static void add_identities(const trivet_store_version *version, const uint64_t *positions,
                           trivet_part_writer *writer) {
    const trivet_store *store = &version->store;
    const size_t count = store->item_count;
    const trivet_id_numbering *numbering = &version->numbering;
    const bool has_names = store->shape->grouped || version->name_count;
    if (!has_names && !numbering->has_given_ids) return;
    trivet_saved_ids saved = {.ids = trivet_parts_scratch(writer, count, sizeof *saved.ids),
                              .next_position = numbering->next_position};
    const char **names = trivet_parts_scratch(writer, count, sizeof *names);
    if (names) {
        size_t at = 0;
        TRIVET_EACH_ITEM(item, store) {
            if (!trivet_parts_go_on(writer, at)) break;
            const trivet_stored_identity *stored = trivet_stored_identity_of(version, item);
            saved.ids[at] = stored ? stored->id : trivet_id_of_number(positions[at]);
            names[at++] = stored ? stored->name : NULL;
        }
    }
    if (trivet_parts_go_on(writer, 0)) {
        saved.ids_differ = numbering->ids_differ && !trivet_ids_differ(saved.ids, positions, count);
        if (has_names) trivet_parts_add_strings(writer, "names", names, count);
        if (numbering->has_given_ids) trivet_saved_ids_add(writer, &saved, count);
    }
    free(saved.ids);
    free((void *)names);
}

static void add_attributes(const trivet_collection *collection, const trivet_store *store,
                           trivet_part_writer *writer) {
    const size_t count = store->item_count;
    const size_t width = store->shape->attribute_count;
    if (!width && !store->shape->grouped) return;
    trivet_parts_add_strings(writer, "attribute_names",
                             trivet_name_set_list(&collection->attributes).items, width);
    float *values = trivet_parts_add(writer, "attributes", TRIVET_PART_FLOAT32, count, width);
    double *exact =
        width ? trivet_parts_add(writer, "exact_attributes", TRIVET_PART_UINT64, count, width)
              : NULL;
    if (!values || !exact) return;
    TRIVET_EACH_ITEM(item, store) {
        for (size_t column = 0; column < width; column++) {
            *values++ = trivet_store_rounded_attribute(store, column, item);
            *exact++ = trivet_store_attribute(store, column, item);
        }
    }
}

void trivet_collection_add_parts(const trivet_collection *collection,
                                 const trivet_store_version *version, trivet_part_writer *writer) {
    const trivet_store *store = &version->store;
    uint64_t *positions =
        trivet_parts_add(writer, "ids", TRIVET_PART_UINT64, store->item_count, TRIVET_FLAT);
    if (!positions) return;
    size_t at = 0;
    TRIVET_EACH_ITEM(item, store) positions[at++] = trivet_store_position(store, item);
    trivet_saved_tags_add(version, writer);
    add_identities(version, positions, writer);
    add_attributes(collection, store, writer);
    trivet_origin_add_parts(&collection->origin, writer);
}

static trivet_vector_feed get_vectors(trivet_part_reader *reader) {
    trivet_part part = {.size = sizeof part};
    const bool is_half = trivet_snapshot_find(reader->snapshot, "vectors", &part) &&
                         part.type == TRIVET_PART_FLOAT16;
    part = trivet_parts_get(reader, "vectors", is_half ? TRIVET_PART_FLOAT16 : TRIVET_PART_FLOAT32,
                            TRIVET_ANY, TRIVET_ANY);
    return (trivet_vector_feed){
        .all = trivet_stored_matrix(part.data, is_half ? TRIVET_FLOAT16 : TRIVET_FLOAT32, part.rows,
                                    part.columns),
        .stream = part.data ? NULL : reader->snapshot};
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
    items.tags = trivet_saved_tags_get(reader, items.count);
    return items;
}

void trivet_saved_items_free(trivet_saved_items *items) {
    free(items->vectors.buffer);
    free(items->tags.of_items);
    free((void *)items->tags.lists);
    free((void *)items->names.items);
    trivet_saved_ids_free(&items->given);
}

trivet_names trivet_join_attributes(trivet_names saved, trivet_names wanted,
                                    const char *out_names[TRIVET_MAX_ATTRIBUTES + 1]) {
    size_t count = 0;
    for (; count < saved.count; count++) out_names[count] = saved.items[count];
    for (size_t at = 0; at < wanted.count && count <= TRIVET_MAX_ATTRIBUTES; at++) {
        size_t place = 0;
        while (place < count && strcmp(out_names[place], wanted.items[at]) != 0) place++;
        if (place == count) out_names[count++] = wanted.items[at];
    }
    return (trivet_names){out_names, count};
}

void trivet_collection_end_restore(trivet_collection *collection, const trivet_saved_items *items,
                                   bool texts_only, trivet_part_reader *reader) {
    trivet_id_numbering *numbering = &trivet_collection_latest(collection)->numbering;
    numbering->next_position = trivet_max(numbering->next_position, items->given.next_position);
    if (items->given.ids) numbering->has_given_ids = true;
    if (items->given.ids_differ) numbering->ids_differ = true;
    /* While positions serve as plain ids, neither may be used again. */
    if (!numbering->ids_differ)
        numbering->next_id = numbering->next_position =
            trivet_max(numbering->next_id, numbering->next_position);
    trivet_origin_restore(&collection->origin, collection->shape.dimension, texts_only, reader);
    collection->kept_parts = trivet_parts_keep_unread(reader);
}
