/* Updating and removing a table's rows. */
#include "ops/collection/revision.h"
#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "ops/table/table.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <inttypes.h>

TRIVET_DEFINE_INIT(trivet_row_changes, .count = 0)

static trivet_status check_row(trivet_collection *collection, const trivet_row_changes *changes,
                               size_t at, trivet_error *error) {
    if (trivet_collection_find(collection, changes->ids[at]) == TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the table has no id %" PRIu64,
                           changes->ids[at]);
    return changes->tags ? trivet_tags_number(collection, changes->tags[at], error) : TRIVET_OK;
}

static trivet_status update(trivet_revision *revision, const trivet_row_changes *changes,
                            trivet_error *error) {
    trivet_collection *collection = revision->collection;
    if (changes->vectors)
        TRIVET_TRY(trivet_revision_stage(revision, changes->vectors, "row", error));
    trivet_revision_begin_write(revision);
    for (size_t at = 0; at < changes->count; at++) {
        const trivet_status status = check_row(collection, changes, at, error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "row %zu: %s", at, error ? error->message : "");
    }
    for (size_t at = 0; at < changes->count; at++) {
        const size_t row = trivet_collection_find(collection, changes->ids[at]);
        if (changes->vectors) trivet_revision_put(revision, row, row + 1);
        if (changes->tags) trivet_revision_retag(revision, changes->tags[at], row, row + 1);
    }
    return TRIVET_OK;
}

static trivet_status check_vectors(const trivet_store *store, const trivet_row_changes *changes,
                                   trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check_width(changes->vectors, "vectors", store->dimension, error));
    if (changes->vectors->rows != changes->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "vectors: %zu rows for %zu ids",
                           changes->vectors->rows, changes->count);
    return TRIVET_OK;
}

trivet_status trivet_table_update(trivet_table *table, const trivet_row_changes *changes,
                                  trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    TRIVET_REQUIRE(changes, error);
    trivet_row_changes known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_row_changes, &known, changes, error));
    if (known.vectors) TRIVET_TRY(check_vectors(&table->collection.store, &known, error));
    if (!known.count) return TRIVET_OK;
    if (!known.ids) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    trivet_revision revision;
    trivet_status status =
        trivet_revision_open(&revision, &table->collection, known.vectors ? known.count : 0, error);
    if (status == TRIVET_OK) status = update(&revision, &known, error);
    trivet_revision_close(&revision);
    return status;
}

/* The last row replaces each removed row. Ties are broken by id, so no answer is affected. */
static size_t remove_rows(trivet_revision *revision, const trivet_id *ids, size_t count) {
    trivet_collection *collection = revision->collection;
    trivet_revision_begin_write(revision);
    const size_t had = collection->store.row_count;
    size_t left = had;
    for (size_t at = 0; at < count; at++) {
        const size_t row = trivet_collection_find(collection, ids[at]);
        if (row == TRIVET_NOWHERE) continue;
        trivet_revision_vacate(revision, row);
        if (row == --left) continue;
        trivet_rows_move(collection, left, row);
        trivet_revision_move_id(revision, left, row);
    }
    if (left < had) trivet_revision_truncate(revision, left, left);
    return had - left;
}

trivet_status trivet_table_remove(trivet_table *table, const trivet_id *ids, size_t count,
                                  size_t *out_removed, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    if (count) TRIVET_REQUIRE(ids, error);
    trivet_revision revision;
    const trivet_status status = trivet_revision_open(&revision, &table->collection, 0, error);
    const size_t removed = status == TRIVET_OK ? remove_rows(&revision, ids, count) : 0;
    trivet_revision_close(&revision);
    if (out_removed) *out_removed = removed;
    return status;
}
