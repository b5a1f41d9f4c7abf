/* Inserting and upserting a table's rows. */
#include "ops/collection/change.h"
#include "ops/collection/saving/feed.h"
#include "ops/collection/texts.h"
#include "ops/collection/write/items.h"
#include "ops/collection/write/vectors.h"
#include "ops/table/labels.h"
#include "ops/table/table.h"
#include "runtime/base/sized.h"

#include <inttypes.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_insert_options, .id_limit = 0)

typedef struct insertion {
    const trivet_insert_options *options;
    trivet_vector_feed *vectors;
    trivet_row_labels labels;
    uint32_t *rows; /* of an upsert, one for each vector */
    /* What the call tells its caller, if it succeeds. */
    trivet_id first_id;
    size_t zero_rows;
} insertion;

static bool has_id(const trivet_insert_options *options, size_t at) {
    return options->given_ids ? !trivet_id_is_absent(&options->given_ids[at])
                              : options->ids != NULL;
}

static trivet_status add_row(trivet_write *write, const insertion *self, size_t at, size_t row,
                             trivet_error *error) {
    const trivet_insert_options *options = self->options;
    trivet_new_identity identity = {.plain = write->version->numbering.next_id,
                                    .position =
                                        options->positions ? options->positions[at] : TRIVET_NO_ID,
                                    .name = options->names ? options->names[at] : NULL};
    if (!has_id(options, at)) {
        if (identity.plain >= (options->id_limit ? options->id_limit : TRIVET_NO_ID))
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                               "no id is left after the table's highest, %" PRIu64 "; give ids",
                               identity.plain - 1);
    } else if (options->given_ids && options->ties_by_id &&
               options->given_ids[at].kind == TRIVET_ID_NUMBER && !write->version->text_count) {
        identity.plain = options->given_ids[at].number;
    } else if (options->given_ids) {
        identity.given = &options->given_ids[at];
    } else {
        identity.plain = options->ids[at];
    }
    TRIVET_TRY(trivet_write_add_item(write, row, 1, &identity, error));
    return trivet_row_labels_write(&self->labels, at, write, row, true, error);
}

static trivet_status insert(trivet_write *write, void *context, trivet_error *error) {
    insertion *self = context;
    const size_t first = write->version->store.row_count;
    const size_t count = self->vectors->all.rows;
    TRIVET_TRY(trivet_write_append(write, count, error));
    self->zero_rows = 0;
    trivet_new_vectors some = {.noun = "row", .zero_count = &self->zero_rows};
    for (; some.first_index < count; some.first_index += some.matrix.rows) {
        some.first_row = first + some.first_index;
        TRIVET_TRY(trivet_vector_feed_take(self->vectors, some.first_index, TRIVET_FEED_SOME,
                                           &some.matrix, error));
        TRIVET_TRY(trivet_write_vectors(write, &some, error));
    }
    for (size_t at = 0; at < count; at++)
        TRIVET_TRY(trivet_about_row(at, add_row(write, self, at, first + at, error), error));
    self->first_id = trivet_item_identity(write->version, first).plain_id;
    return TRIVET_OK;
}

static trivet_status upsert_row(trivet_write *write, const insertion *self, size_t at,
                                trivet_error *error) {
    const trivet_insert_options *options = self->options;
    const trivet_id_list ids = {options->ids, options->given_ids};
    size_t row = has_id(options, at) ? trivet_item_find(write->version, ids, at) : TRIVET_NOWHERE;
    const bool is_new = row == TRIVET_NOWHERE;
    if (is_new) row = write->version->store.row_count;
    self->rows[at] = (uint32_t)row;
    if (!is_new) return trivet_row_labels_write(&self->labels, at, write, row, false, error);
    TRIVET_TRY(trivet_write_append(write, 1, error));
    return add_row(write, self, at, row, error);
}

static trivet_status upsert(trivet_write *write, void *context, trivet_error *error) {
    insertion *self = context;
    for (size_t at = 0; at < self->vectors->all.rows; at++)
        TRIVET_TRY(trivet_about_row(at, upsert_row(write, self, at, error), error));
    self->first_id = trivet_item_identity(write->version, self->rows[0]).plain_id;
    self->zero_rows = 0;
    const trivet_new_vectors all = {.matrix = self->vectors->all,
                                    .rows = self->rows,
                                    .noun = "row",
                                    .zero_count = &self->zero_rows};
    return trivet_write_vectors(write, &all, error);
}

static trivet_status write_rows(trivet_collection *collection, insertion *self, bool replaces,
                                trivet_error *error) {
    const trivet_insert_options *options = self->options;
    const size_t count = self->vectors->all.rows;
    self->labels.tags = options->tags;
    self->labels.names = options->names;
    self->labels.is_whole = true;
    TRIVET_TRY(trivet_row_labels_read_columns(&self->labels, collection, options->attributes,
                                              count ? options->attribute_count : 0, error));
    if (!count) return TRIVET_OK;
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more rows are past the limit of %d",
                           count, TRIVET_MAX_ROWS);
    if (replaces && !(self->rows = malloc(count * sizeof *self->rows)))
        return trivet_out_of_memory(error);
    const trivet_change change = {.apply = replaces ? upsert : insert,
                                  .context = self,
                                  .items = count,
                                  .vectors = count,
                                  .tags = trivet_row_labels_count_tags(&self->labels, count),
                                  .adds = true,
                                  .appends = !replaces,
                                  .replaces = replaces};
    const trivet_status status = trivet_collection_change(collection, &change, error);
    free(self->rows);
    return status;
}

trivet_status trivet_table_fill(trivet_table *table, trivet_vector_feed *vectors,
                                const trivet_insert_options *options, size_t stride,
                                trivet_error *error) {
    insertion self = {.options = options, .vectors = vectors, .labels.value_stride = stride};
    return write_rows(&table->collection, &self, false, error);
}

static trivet_status encode_and_write(trivet_table *table, const trivet_matrix *vectors,
                                      const trivet_insert_options *options, bool replaces,
                                      trivet_error *error) {
    TRIVET_REQUIRE(table, error);
    trivet_collection *collection = &table->collection;
    trivet_insert_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_insert_options, &known, options, error));
    trivet_inputs rows;
    TRIVET_TRY(trivet_inputs_read(&rows, collection, vectors, known.texts, "vectors", error));
    trivet_encoded encoded = {0};
    trivet_status status = trivet_encode_rows(&encoded, collection, &rows, known.verdicts, error);
    trivet_vector_feed feed = {.all = encoded.vectors};
    insertion self = {
        .options = &known, .vectors = &feed, .labels.value_stride = 1, .first_id = TRIVET_NO_ID};
    if (status == TRIVET_OK) status = write_rows(collection, &self, replaces, error);
    trivet_encoded_close(&encoded);
    TRIVET_TRY(status);
    if (known.first_id) *known.first_id = self.first_id;
    if (known.zero_rows) *known.zero_rows = self.zero_rows;
    return TRIVET_OK;
}

trivet_status trivet_table_insert(trivet_table *table, const trivet_matrix *vectors,
                                  const trivet_insert_options *options, trivet_error *error) {
    return encode_and_write(table, vectors, options, false, error);
}

trivet_status trivet_table_upsert(trivet_table *table, const trivet_matrix *vectors,
                                  const trivet_insert_options *options, trivet_error *error) {
    return encode_and_write(table, vectors, options, true, error);
}
