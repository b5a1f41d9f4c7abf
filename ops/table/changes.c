/* Updating and removing a table's rows. */
#include "ops/table/changes.h"

#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "ops/collection/texts.h"
#include "ops/table/table.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_row_changes, .count = 0)

trivet_status trivet_about_row(size_t index, trivet_status status, trivet_error *error) {
    return TRIVET_FAIL(error, status, "row %zu: %s", index, error ? error->message : "");
}

trivet_status trivet_row_change_prepare(trivet_row_change *change, trivet_revision *revision,
                                        size_t row, const trivet_names *tags,
                                        const char *const *name, trivet_error *error) {
    *change = (trivet_row_change){.row = row, .retags = tags, .renames = name};
    if (tags) change->tags = *tags;
    TRIVET_TRY(trivet_tags_number(revision->collection, change->tags, error));
    return name ? trivet_revision_prepare_name(revision, row, *name, &change->identity, error)
                : TRIVET_OK;
}

void trivet_row_changes_end(trivet_row_change *changes, size_t count, trivet_revision *revision,
                            trivet_status status) {
    for (size_t at = 0; status == TRIVET_OK && at < count; at++) {
        trivet_row_change *change = &changes[at];
        const size_t row = change->row;
        if (revision->staged_count) trivet_revision_put(revision, row, row + 1);
        if (change->retags) trivet_revision_retag(revision, change->tags, row, row + 1);
        if (change->renames) trivet_revision_rename(revision, row, &change->identity);
    }
    for (size_t at = 0; changes && at < count; at++)
        trivet_stored_identity_release(changes[at].identity);
    free(changes);
}

static trivet_status prepare(trivet_revision *revision, const trivet_row_changes *given, size_t at,
                             trivet_row_change *change, trivet_error *error) {
    const trivet_id_list ids = {given->ids, given->given_ids};
    const size_t row = trivet_collection_find(revision->collection, ids, at);
    if (row == TRIVET_NOWHERE) {
        const trivet_given_id id = trivet_id_list_at(ids, at);
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the table has no id %s",
                           trivet_id_show(&id).text);
    }
    return trivet_row_change_prepare(change, revision, row, given->tags ? &given->tags[at] : NULL,
                                     given->names ? &given->names[at] : NULL, error);
}

static trivet_status update(trivet_revision *revision, const trivet_row_changes *given,
                            trivet_error *error) {
    if (given->vectors) TRIVET_TRY(trivet_revision_stage(revision, given->vectors, "row", error));
    trivet_row_change *changes = calloc(given->count, sizeof *changes);
    if (!changes) return trivet_out_of_memory(error);
    trivet_revision_begin_write(revision);
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; status == TRIVET_OK && at < given->count; at++) {
        status = prepare(revision, given, at, &changes[at], error);
        if (status != TRIVET_OK) status = trivet_about_row(at, status, error);
    }
    trivet_row_changes_end(changes, given->count, revision, status);
    return status;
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

/* `vectors` has no rows if the changes keep them. */
static trivet_status revise(trivet_collection *collection, trivet_row_changes changes,
                            const trivet_matrix *vectors, trivet_error *error) {
    changes.vectors = vectors->rows ? vectors : NULL;
    trivet_revision revision;
    trivet_status status = trivet_revision_open(&revision, collection, vectors->rows, error);
    if (status == TRIVET_OK) status = update(&revision, &changes, error);
    trivet_revision_close(&revision);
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
    if (status == TRIVET_OK) status = revise(collection, known, &encoded.vectors, error);
    trivet_encoded_close(&encoded);
    return status;
}

/* The last row replaces each removed row. Ties are broken by position, so no answer is affected. */
static size_t remove_rows(trivet_revision *revision, trivet_id_list ids, size_t count) {
    trivet_collection *collection = revision->collection;
    trivet_revision_begin_write(revision);
    const size_t had = collection->store.row_count;
    size_t left = had;
    for (size_t at = 0; at < count; at++) {
        const size_t row = trivet_collection_find(collection, ids, at);
        if (row == TRIVET_NOWHERE) continue;
        trivet_revision_vacate(revision, row);
        if (row == --left) continue;
        trivet_rows_move(collection, left, row);
        trivet_revision_move_id(revision, left, row);
    }
    if (left < had) trivet_revision_truncate(revision, left, left);
    return had - left;
}

static trivet_status remove_listed(trivet_table *table, trivet_id_list ids, size_t count,
                                   size_t *out_removed, trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    if (count && !ids.plain && !ids.given)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "ids is NULL");
    trivet_revision revision;
    const trivet_status status = trivet_revision_open(&revision, &table->collection, 0, error);
    const size_t removed = status == TRIVET_OK ? remove_rows(&revision, ids, count) : 0;
    trivet_revision_close(&revision);
    if (out_removed) *out_removed = removed;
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
