#include "ops/collection/saving/snapshot.h"
#include "ops/collection/rows.h"
#include "ops/snapshot/stream.h"
#include "ops/table/table.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/pin_notice.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

static size_t count_vectors(const trivet_store *store, size_t row) {
    (void)store, (void)row;
    return 1;
}

static void copy_vectors(const trivet_store *store, size_t row, size_t first, size_t count,
                         char *out_vectors) {
    trivet_rows_copy(store, row + first, count, out_vectors);
}

trivet_status trivet_table_stream(trivet_table *table, trivet_snapshot **out_snapshot,
                                  trivet_error *error) {
    static const trivet_vector_reader reader = {count_vectors, copy_vectors};
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_REQUIRE(table, error);
    const trivet_collection *collection = &table->collection;
    const trivet_store_version *version = trivet_collection_pin(collection);
    trivet_give_pin_notice();
    trivet_part_writer writer = trivet_parts_begin("table", error);
    trivet_id *next_id = trivet_parts_add(&writer, "next_id", TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    if (next_id) *next_id = version->numbering.next_id;
    const char *metric = trivet_metric_name(collection->shape.metric);
    trivet_parts_add_strings(&writer, "metric", &metric, 1);
    trivet_add_vectors_part(version, version->store.row_count, &reader, &writer);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_collection_add_parts(collection, version, &writer);
    trivet_float_mode_leave(mode);
    trivet_release(version);
    return trivet_parts_end(&writer, collection->kept_parts, out_snapshot);
}

trivet_status trivet_table_snapshot(trivet_table *table, trivet_snapshot **out_snapshot,
                                    trivet_error *error) {
    return trivet_snapshot_drain(trivet_table_stream(table, out_snapshot, error), out_snapshot,
                                 error);
}

/* `width` is how many attributes were saved. */
static trivet_status fill(trivet_table *table, trivet_saved_items *items, const double *values,
                          size_t width, trivet_id next_id, trivet_error *error) {
    if (items->vectors.all.rows != items->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "it has %zu vectors for %zu ids",
                           items->vectors.all.rows, items->count);
    trivet_collection *collection = &table->collection;
    trivet_attribute_column columns[TRIVET_MAX_ATTRIBUTES];
    for (size_t at = 0; items->count && at < width; at++)
        columns[at] = (trivet_attribute_column){collection->attributes.names[at], values + at};
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.ids = options.positions = items->positions;
    options.given_ids = items->given.ids;
    options.names = items->names.items;
    options.tags = items->tags.of_items;
    options.attributes = columns;
    options.attribute_count = width;
    /* Set beforehand, or the positions of text ids would count as ids that have been used. */
    trivet_collection_latest(collection)->numbering.ids_differ =
        items->given.ids && (items->given.ids_differ ||
                             trivet_ids_differ(items->given.ids, items->positions, items->count));
    TRIVET_TRY(trivet_table_fill(table, &items->vectors, &options, width, error));
    trivet_id_numbering *numbering = &trivet_collection_latest(collection)->numbering;
    numbering->next_id = trivet_max(numbering->next_id, next_id);
    return TRIVET_OK;
}

/* Returns the values, by row and then by attribute. The caller frees the list of names. */
static const double *get_attributes(trivet_part_reader *reader, size_t rows,
                                    trivet_names *out_names) {
    if (!trivet_parts_has(reader, "attribute_names") &&
        !trivet_parts_has(reader, "exact_attributes"))
        return NULL;
    *out_names = trivet_parts_get_strings(reader, "attribute_names", 1, TRIVET_MAX_ATTRIBUTES);
    const size_t width = out_names->count;
    const float *rounded =
        trivet_parts_get(reader, "attributes", TRIVET_PART_FLOAT32, rows, width).data;
    const double *exact =
        trivet_parts_get(reader, "exact_attributes", TRIVET_PART_UINT64, rows, width).data;
    const trivet_float_mode mode = trivet_float_mode_enter();
    for (size_t at = 0; reader->status == TRIVET_OK && at < rows * width; at++)
        if (isnan(exact[at]) ? !isnan(rounded[at]) : (float)exact[at] != rounded[at])
            reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                         "\"exact_attributes\" do not round to \"attributes\"");
    trivet_float_mode_leave(mode);
    return exact;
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
    TRIVET_TRY(trivet_names_check(known.attributes, "an attribute's name", error));
    trivet_part_reader reader = trivet_parts_open(snapshot, "table", error);
    trivet_saved_items items = trivet_saved_items_get(&reader);
    const trivet_id *next_id =
        trivet_parts_get(&reader, "next_id", TRIVET_PART_UINT64, 1, TRIVET_FLAT).data;
    known.metric = get_metric(&reader);
    known.storage = items.vectors.all.type;
    trivet_names saved = {0};
    const double *values = get_attributes(&reader, items.count, &saved);
    const char *names[TRIVET_MAX_ATTRIBUTES + 1];
    known.attributes = trivet_join_attributes(saved, known.attributes, names);
    /* It is set last, when the saved origin is there to refuse it. */
    trivet_encoder *encoder = known.encoder;
    known.encoder = NULL;
    trivet_table *table = NULL;
    if (reader.status == TRIVET_OK)
        reader.status =
            trivet_table_create(runtime, items.vectors.all.columns, &known, &table, error);
    if (reader.status == TRIVET_OK)
        reader.status = fill(table, &items, values, saved.count, *next_id, error);
    if (reader.status == TRIVET_OK)
        trivet_collection_end_restore(&table->collection, &items, known.texts_only, &reader);
    free((void *)saved.items);
    trivet_saved_items_free(&items);
    trivet_status status = trivet_parts_status(&reader);
    if (status == TRIVET_OK && encoder) status = trivet_table_set_encoder(table, encoder, error);
    if (status == TRIVET_OK)
        *out_table = table;
    else
        trivet_table_destroy(table);
    return status;
}
