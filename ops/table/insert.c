/* Inserting and upserting a table's rows. */
#include "ops/collection/insertion.h"
#include "ops/collection/texts.h"
#include "ops/table/changes.h"
#include "ops/table/table.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_insert_options, .id_limit = 0)

/* What a call tells its caller, if it succeeds. */
typedef struct outcome {
    trivet_id first_id;
    size_t zero_rows;
} outcome;

static bool has_id(const trivet_insert_options *options, size_t at) {
    return options->given_ids ? !trivet_id_is_absent(&options->given_ids[at])
                              : options->ids != NULL;
}

static size_t find_row(const trivet_collection *collection, const trivet_insert_options *options,
                       size_t at) {
    const trivet_id_list ids = {options->ids, options->given_ids};
    return has_id(options, at) ? trivet_collection_find(collection, ids, at) : TRIVET_NOWHERE;
}

static trivet_names tags_of(const trivet_insert_options *options, size_t at) {
    return options->tags ? options->tags[at] : (trivet_names){0};
}

static const char *name_of(const trivet_insert_options *options, size_t at) {
    return options->names ? options->names[at] : NULL;
}

static trivet_status add_row(trivet_insertion *insertion, const trivet_insert_options *options,
                             size_t at, trivet_error *error) {
    trivet_new_identity identity = {.plain = insertion->collection->directory.numbering.next_id,
                                    .position =
                                        options->positions ? options->positions[at] : TRIVET_NO_ID,
                                    .name = name_of(options, at)};
    if (!has_id(options, at)) {
        if (identity.plain >= (options->id_limit ? options->id_limit : TRIVET_NO_ID))
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                               "no id is left after the table's highest, %" PRIu64 "; give ids",
                               identity.plain - 1);
    } else if (options->given_ids && options->ties_by_id &&
               options->given_ids[at].kind == TRIVET_ID_NUMBER &&
               !insertion->collection->directory.text_count) {
        identity.plain = options->given_ids[at].number;
    } else if (options->given_ids) {
        identity.given = &options->given_ids[at];
    } else {
        identity.plain = options->ids[at];
    }
    return trivet_insertion_add(insertion, &identity, tags_of(options, at), 1, error);
}

static outcome outcome_of(const trivet_collection *collection, size_t first_row,
                          const float *inverse_norms, size_t count) {
    outcome made = {.first_id = trivet_collection_identity(collection, first_row).plain_id};
    for (size_t at = 0; at < count; at++) made.zero_rows += inverse_norms[at] == 0;
    return made;
}

static trivet_status add_rows(trivet_collection *collection, const trivet_matrix *vectors,
                              const trivet_insert_options *options, outcome *out_outcome,
                              trivet_error *error) {
    trivet_insertion insertion;
    TRIVET_TRY(trivet_insertion_begin(&insertion, collection, vectors->rows, vectors->rows, error));
    const size_t first = insertion.next_row;
    trivet_status status = trivet_insertion_write_rows(&insertion, vectors, "row", error);
    for (size_t at = 0; status == TRIVET_OK && at < vectors->rows; at++) {
        status = add_row(&insertion, options, at, error);
        if (status != TRIVET_OK) status = trivet_about_row(at, status, error);
    }
    if (status == TRIVET_OK)
        *out_outcome =
            outcome_of(collection, first, collection->store.inverse_norms + first, vectors->rows);
    trivet_insertion_end(&insertion, status == TRIVET_OK);
    return status;
}

static trivet_status insert(trivet_collection *collection, const trivet_matrix *vectors,
                            const trivet_insert_options *options, outcome *out_outcome,
                            trivet_error *error) {
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_write(collection->resident);
    const trivet_block *memory = collection->store.memory;
    const trivet_status status = add_rows(collection, vectors, options, out_outcome, error);
    trivet_collection_end_write(collection, memory, status == TRIVET_OK);
    trivet_float_mode_leave(mode);
    return status;
}

/* Adds a blank row for each id that is new, so that every row of an upsert is then an update. */
static trivet_status prepare_upsert(trivet_revision *revision, const trivet_insert_options *options,
                                    trivet_row_change *changes, trivet_error *error) {
    trivet_collection *collection = revision->collection;
    const size_t count = revision->staged_count;
    size_t most_new = 0;
    for (size_t at = 0; at < count; at++)
        most_new += find_row(collection, options, at) == TRIVET_NOWHERE;
    trivet_insertion insertion;
    TRIVET_TRY(trivet_insertion_begin(&insertion, collection, most_new, most_new, error));
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; status == TRIVET_OK && at < count; at++) {
        const trivet_names tags = tags_of(options, at);
        const char *name = name_of(options, at);
        size_t row = find_row(collection, options, at);
        if (row == TRIVET_NOWHERE) {
            row = insertion.next_row;
            status = add_row(&insertion, options, at, error);
        }
        if (status == TRIVET_OK)
            status = trivet_row_change_prepare(&changes[at], revision, row, &tags, &name, error);
        if (status != TRIVET_OK) status = trivet_about_row(at, status, error);
    }
    trivet_insertion_end_blank(&insertion, status == TRIVET_OK);
    return status;
}

static trivet_status replace_rows(trivet_revision *revision, const trivet_matrix *vectors,
                                  const trivet_insert_options *options, outcome *out_outcome,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_revision_stage(revision, vectors, "row", error));
    trivet_row_change *changes = calloc(vectors->rows, sizeof *changes);
    if (!changes) return trivet_out_of_memory(error);
    trivet_revision_begin_write(revision);
    const trivet_status status = prepare_upsert(revision, options, changes, error);
    if (status == TRIVET_OK)
        *out_outcome = outcome_of(revision->collection, changes[0].row,
                                  revision->staged.inverse_norms, vectors->rows);
    trivet_row_changes_end(changes, vectors->rows, revision, status);
    return status;
}

static trivet_status upsert(trivet_collection *collection, const trivet_matrix *vectors,
                            const trivet_insert_options *options, outcome *out_outcome,
                            trivet_error *error) {
    trivet_revision revision;
    trivet_status status = trivet_revision_open(&revision, collection, vectors->rows, error);
    if (status == TRIVET_OK) status = replace_rows(&revision, vectors, options, out_outcome, error);
    trivet_revision_close(&revision);
    return status;
}

static trivet_status write_rows(trivet_table *table, const trivet_matrix *vectors,
                                const trivet_insert_options *options, bool replaces,
                                trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    trivet_collection *collection = &table->collection;
    trivet_insert_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_insert_options, &known, options, error));
    trivet_inputs rows;
    TRIVET_TRY(trivet_inputs_read(&rows, collection, vectors, known.texts, "vectors", error));
    outcome made = {.first_id = TRIVET_NO_ID};
    trivet_encoded encoded = {0};
    trivet_status status = trivet_encode_rows(&encoded, collection, &rows, known.verdicts, error);
    if (status == TRIVET_OK && encoded.vectors.rows)
        status = (replaces ? upsert : insert)(collection, &encoded.vectors, &known, &made, error);
    trivet_encoded_close(&encoded);
    TRIVET_TRY(status);
    if (known.first_id) *known.first_id = made.first_id;
    if (known.zero_rows) *known.zero_rows = made.zero_rows;
    return TRIVET_OK;
}

trivet_status trivet_table_insert(trivet_table *table, const trivet_matrix *vectors,
                                  const trivet_insert_options *options, trivet_error *error) {
    return write_rows(table, vectors, options, false, error);
}

trivet_status trivet_table_upsert(trivet_table *table, const trivet_matrix *vectors,
                                  const trivet_insert_options *options, trivet_error *error) {
    return write_rows(table, vectors, options, true, error);
}
