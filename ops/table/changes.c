/* Updating and removing a table's rows. */
#include "ops/collection/change.h"
#include "ops/collection/texts.h"
#include "ops/collection/write/items.h"
#include "ops/collection/write/vectors.h"
#include "ops/table/labels.h"
#include "ops/table/table.h"
#include "runtime/base/sized.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_row_changes, .count = 0)

typedef struct update {
    trivet_id_list ids;
    size_t count;
    trivet_row_labels labels;
    trivet_new_vectors vectors; /* none if the rows keep theirs */
} update;

static trivet_status update_row(trivet_write *write, const update *self, size_t at,
                                trivet_error *error) {
    const size_t row = trivet_item_find(write->version, self->ids, at);
    if (row == TRIVET_NOWHERE) {
        const trivet_given_id id = trivet_id_list_at(self->ids, at);
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the table has no id %s",
                           trivet_id_show(&id).text);
    }
    if (self->vectors.rows) self->vectors.rows[at] = (uint32_t)row;
    return trivet_row_labels_write(&self->labels, at, write, row, false, error);
}

static trivet_status update_rows(trivet_write *write, void *context, trivet_error *error) {
    const update *self = context;
    for (size_t at = 0; at < self->count; at++)
        TRIVET_TRY(trivet_about_row(at, update_row(write, self, at, error), error));
    return trivet_write_vectors(write, &self->vectors, error);
}

static trivet_status read_rows(trivet_inputs *rows, const trivet_collection *collection,
                               const trivet_row_changes *changes, trivet_error *error) {
    TRIVET_TRY(
        trivet_inputs_read(rows, collection, changes->vectors, changes->texts, "vectors", error));
    if (trivet_inputs_count(rows) != changes->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: %zu rows for %zu ids",
                           rows->texts.count ? "texts" : "vectors", trivet_inputs_count(rows),
                           changes->count);
    return TRIVET_OK;
}

static trivet_status revise(trivet_collection *collection, const trivet_row_changes *changes,
                            const trivet_matrix *vectors, trivet_error *error) {
    update self = {.ids = {changes->ids, changes->given_ids},
                   .count = changes->count,
                   .labels = {.tags = changes->tags, .names = changes->names, .value_stride = 1},
                   .vectors = {.matrix = *vectors, .noun = "row"}};
    TRIVET_TRY(trivet_row_labels_read_columns(&self.labels, collection, changes->attributes,
                                              changes->attribute_count, error));
    if (self.count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu changes are past the limit of %d",
                           self.count, TRIVET_MAX_ROWS);
    if (vectors->rows && !(self.vectors.rows = malloc(vectors->rows * sizeof(uint32_t))))
        return trivet_out_of_memory(error);
    const trivet_change change = {.apply = update_rows,
                                  .context = &self,
                                  .items = self.count,
                                  .vectors = vectors->rows,
                                  .tags = trivet_row_labels_count_tags(&self.labels, self.count)};
    const trivet_status status = trivet_collection_change(collection, &change, error);
    free(self.vectors.rows);
    return status;
}

trivet_status trivet_table_update(trivet_table *table, const trivet_row_changes *changes,
                                  trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    TRIVET_REQUIRE(changes, error);
    trivet_collection *collection = &table->collection;
    trivet_row_changes known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_row_changes, &known, changes, error));
    trivet_inputs rows = {0};
    if (known.vectors || known.texts.count) TRIVET_TRY(read_rows(&rows, collection, &known, error));
    if (!known.count) return TRIVET_OK;
    if (!known.ids && !known.given_ids)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    trivet_encoded encoded = {0};
    trivet_status status = trivet_encode_rows(&encoded, collection, &rows, known.verdicts, error);
    if (status == TRIVET_OK) status = revise(collection, &known, &encoded.vectors, error);
    trivet_encoded_close(&encoded);
    return status;
}

typedef struct removal {
    trivet_id_list ids;
    size_t count, removed;
} removal;

static trivet_status remove_rows(trivet_write *write, void *context, trivet_error *error) {
    removal *self = context;
    self->removed = 0;
    for (size_t at = 0; at < self->count; at++) {
        const size_t row = trivet_write_find_to_remove(write, self->ids, at);
        if (row != TRIVET_NOWHERE) trivet_write_remove_item(write, row);
        self->removed += row != TRIVET_NOWHERE;
        TRIVET_TRY(trivet_write_progress(write, at, error));
    }
    return TRIVET_OK;
}

static trivet_status remove_listed(trivet_table *table, trivet_id_list ids, size_t count,
                                   size_t *out_removed, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    if (count && !ids.plain && !ids.given)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    removal self = {ids, count, 0};
    const trivet_change change = {
        .apply = remove_rows, .context = &self, .items = count, .vectors = count};
    const trivet_status status = trivet_collection_change(&table->collection, &change, error);
    if (out_removed) *out_removed = status == TRIVET_OK ? self.removed : 0;
    return status;
}

trivet_status trivet_table_remove(trivet_table *table, const trivet_id *ids, size_t count,
                                  size_t *out_removed, trivet_error *error) {
    return remove_listed(table, (trivet_id_list){.plain = ids}, count, out_removed, error);
}

trivet_status trivet_table_remove_given(trivet_table *table, const trivet_given_id *ids,
                                        size_t count, size_t *out_removed, trivet_error *error) {
    return remove_listed(table, (trivet_id_list){.given = ids}, count, out_removed, error);
}
