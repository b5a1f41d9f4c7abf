#include "ops/collection/snapshot.h"
#include "ops/collection/rows.h"
#include "ops/table/table.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

trivet_status trivet_table_snapshot(trivet_table *table, trivet_snapshot **out_snapshot,
                                    trivet_error *error) {
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_REQUIRE(table, error);
    trivet_part_writer writer = trivet_parts_begin("table", error);
    trivet_id *next_id = trivet_parts_add(&writer, "next_id", TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    const char *metric = trivet_metric_name(table->collection.store.metric);
    trivet_parts_add_strings(&writer, "metric", &metric, 1);
    trivet_resident_begin_read(table->collection.resident);
    if (next_id) *next_id = table->collection.directory.numbering.next_id;
    const trivet_store *store = &table->collection.store;
    char *vectors = trivet_add_vectors_part(store, store->row_count, &writer);
    const trivet_float_mode mode = trivet_float_mode_enter();
    if (vectors) trivet_rows_copy(store, 0, store->row_count, vectors);
    trivet_float_mode_leave(mode);
    trivet_collection_add_parts(&table->collection, &writer);
    trivet_resident_end_read(table->collection.resident);
    return trivet_parts_end(&writer, table->collection.kept_parts, out_snapshot);
}

static trivet_status fill(trivet_table *table, const trivet_saved_items *items, trivet_id next_id,
                          trivet_error *error) {
    if (items->vectors.rows != items->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "it has %zu vectors for %zu ids",
                           items->vectors.rows, items->count);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.ids = options.positions = items->positions;
    options.given_ids = items->given.ids;
    options.names = items->names.items;
    options.tags = items->tags;
    /* Set beforehand, or the positions of text ids would count as ids that have been used. */
    trivet_id_numbering *numbering = &table->collection.directory.numbering;
    numbering->ids_differ =
        items->given.ids && (items->given.ids_differ ||
                             trivet_ids_differ(items->given.ids, items->positions, items->count));
    TRIVET_TRY(trivet_table_insert(table, &items->vectors, &options, error));
    numbering->next_id = trivet_max(numbering->next_id, next_id);
    return TRIVET_OK;
}

/* A snapshot with no "metric" part uses the cosine. */
static trivet_metric get_metric(trivet_part_reader *reader) {
    trivet_metric metric = TRIVET_METRIC_COSINE;
    if (!trivet_parts_has(reader, "metric")) return metric;
    const trivet_names names = trivet_parts_get_strings(reader, "metric", 1, 1);
    while (names.count && strcmp(names.items[0], trivet_metric_name(metric)) != 0) {
        if (metric++ < TRIVET_METRIC_EUCLIDEAN) continue;
        reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_UNSUPPORTED,
                                     "Trivet %s does not know its metric", trivet_version());
        break;
    }
    free((void *)names.items);
    return metric;
}

trivet_status trivet_table_restore(trivet_runtime *runtime, const trivet_snapshot *snapshot,
                                   const trivet_table_options *options, trivet_table **out_table,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_table, error);
    *out_table = NULL;
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(snapshot, error);
    trivet_table_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_table_options, &known, options, error));
    trivet_part_reader reader = trivet_parts_open(snapshot, "table", error);
    trivet_saved_items items = trivet_saved_items_get(&reader);
    const trivet_id *next_id =
        trivet_parts_get(&reader, "next_id", TRIVET_PART_UINT64, 1, TRIVET_FLAT).data;
    known.metric = get_metric(&reader);
    known.storage = items.vectors.type;
    /* It is set last, when the saved origin is there to refuse it. */
    trivet_encoder *encoder = known.encoder;
    known.encoder = NULL;
    trivet_table *table = NULL;
    if (reader.status == TRIVET_OK)
        reader.status = trivet_table_create(runtime, items.vectors.columns, &known, &table, error);
    if (reader.status == TRIVET_OK) reader.status = fill(table, &items, *next_id, error);
    if (reader.status == TRIVET_OK)
        trivet_collection_end_restore(&table->collection, &items, known.texts_only, &reader);
    trivet_saved_items_free(&items);
    trivet_status status = trivet_parts_status(&reader);
    if (status == TRIVET_OK && encoder) status = trivet_table_set_encoder(table, encoder, error);
    if (status == TRIVET_OK)
        *out_table = table;
    else
        trivet_table_destroy(table);
    return status;
}
