/* table_fill: inserts a file's rows, a batch at a time. */
#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/input/notes.h"
#include "cli/input/table_file.h"

/* Encoding is slow, and progress shows only between batches. */
enum { BATCH_TEXTS = 2048 };

/* The library numbers a bad row within its batch, so insert rows singly to find the file's row. */
static bool check_each_row(const table_file *file) {
    const vector_file *rows = &file->rows;
    if (!vectors_check_finite(rows)) return false;
    for (size_t at = 0; at < rows->batch.rows; at++) {
        if (rows->texts.count && rows->texts.items[at].data) continue;
        const trivet_matrix row = trivet_matrix_slice(&rows->batch, at, 1);
        if (trivet_table_insert(file->table, &row, NULL, NULL) == TRIVET_ERROR_ARGUMENT)
            return FAIL("%s: row %zu (counting from 0) %s", rows->name, vectors_file_row(rows, at),
                        storage_of(file->storage) == TRIVET_FLOAT16
                            ? "has a value too large for float16, which ends at 65504"
                            : "is too long for this metric: the limit on its norm is 1e18");
    }
    return true;
}

static const trivet_attribute_column *gather_attributes(const trivet_json_rows *labels,
                                                        const uint64_t *rows, size_t count,
                                                        arena *memory) {
    trivet_attribute_column *columns = arena_take(memory, labels->attribute_count, sizeof *columns);
    for (size_t column = 0; column < labels->attribute_count; column++) {
        const trivet_attribute_column *whole = &labels->attributes[column];
        double *values = arena_take(memory, count, sizeof *values);
        for (size_t at = 0; at < count; at++) values[at] = whole->values[rows[at]];
        columns[column] = (trivet_attribute_column){whole->name, values};
    }
    return columns;
}

/* A row's position is its number in the file, so ties fall alike however the rows are shared out.
 */
static trivet_insert_options describe_batch(const table_file *file, arena *memory) {
    const vector_file *rows = &file->rows;
    const size_t count = rows->batch.rows;
    uint64_t *positions = arena_take(memory, count, sizeof *positions);
    for (size_t at = 0; at < count; at++) positions[at] = vectors_file_row(rows, at);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.ids = options.positions = positions;
    options.texts = rows->texts;
    options.verdicts = arena_take(memory, rows->texts.count, sizeof *options.verdicts);
    if (!file->labels) return options;
    trivet_given_id *ids = arena_take(memory, count, sizeof *ids);
    const char **names = arena_take(memory, count, sizeof *names);
    trivet_names *tags = arena_take(memory, count, sizeof *tags);
    for (size_t at = 0; at < count; at++) {
        ids[at] = file->labels->ids[positions[at]];
        names[at] = file->labels->names[positions[at]];
        tags[at] = file->labels->tags[positions[at]];
    }
    options.given_ids = ids;
    options.names = names;
    options.tags = tags;
    options.attributes = gather_attributes(file->labels, positions, count, memory);
    options.attribute_count = file->labels->attribute_count;
    return options;
}

/* Refuses bad texts, and records the lines of those that were cut. */
static bool check_texts(const table_file *file, const trivet_text_verdict *verdicts,
                        size_t *cut_lines) {
    const vector_file *rows = &file->rows;
    line_notes notes = {.name = rows->name};
    for (size_t at = 0; at < rows->texts.count; at++) {
        if (verdicts[at] == TRIVET_TEXT_CUT)
            cut_lines[vectors_file_row(rows, at)] = rows->text_lines[at];
        else
            notes_add_text(&notes, file->encoder->encoder, rows->text_lines[at], verdicts[at]);
    }
    return notes_finish(&notes, rows->first + rows->texts.count, "rows so far");
}

static bool insert_batch(table_file *file, size_t *zero_rows, size_t *cut_lines) {
    arena memory = {0};
    size_t zeros = 0;
    trivet_insert_options options = describe_batch(file, &memory);
    options.zero_rows = &zeros;
    trivet_error error;
    const trivet_status status =
        trivet_table_insert(file->table, vectors_of_batch(&file->rows), &options, &error);
    const bool has_good_texts = check_texts(file, options.verdicts, cut_lines);
    arena_free(&memory);
    *zero_rows += zeros;
    return has_good_texts && (status != TRIVET_ERROR_ARGUMENT || check_each_row(file)) &&
           succeeded(status, &error, file->rows.name);
}

/* Copies nothing if this row is not in the current batch. */
static trivet_status copy_row(const table_file *file, uint64_t position, float *out_row,
                              trivet_error *error) {
    const vector_file *rows = &file->rows;
    const size_t at = (rows->all_lines ? position / ranks_count() : position) - rows->first;
    if (at >= rows->batch.rows || !vectors_own(rows, position)) return TRIVET_OK;
    if (rows->texts.count && rows->texts.items[at].data) {
        trivet_encode_options options;
        trivet_encode_options_init(&options, sizeof options);
        options.role = TRIVET_TEXT_DOCUMENT;
        return trivet_encoder_encode(file->encoder->encoder, &rows->texts.items[at], 1, &options,
                                     out_row, error);
    }
    const trivet_matrix row = trivet_matrix_slice(&rows->batch, at, 1);
    return trivet_matrix_copy(&row, out_row, error);
}

static bool copy_rows(const table_file *file, const uint64_t *positions, size_t count,
                      float *out_rows) {
    trivet_error error;
    trivet_status status = TRIVET_OK;
    for (size_t i = 0; status == TRIVET_OK && i < count; i++)
        status = copy_row(file, positions[i], out_rows + i * file->rows.columns, &error);
    return succeeded(status, &error, file->rows.name);
}

bool table_fill(table_file *file, uint64_t *positions, size_t count, float *out_rows) {
    vector_file *rows = &file->rows;
    const trivet_encoder *encoder = rows->all_lines ? trivet_table_encoder(file->table) : NULL;
    const size_t batch = encoder ? BATCH_TEXTS : batch_size(rows->columns * sizeof(float));
    arena memory = {0};
    size_t *cut_lines = arena_take(&memory, encoder ? rows->rows : 0, sizeof *cut_lines);
    size_t zero_rows = 0;
    bool ok = ranks_bitwise_or(positions, count * sizeof *positions) &&
              (!file->saved.name || ranks_self() ||
               saved_read_rows(&file->saved, positions, count, out_rows));
    for (size_t left = rows->own_rows; ok && left; left -= rows->batch.rows)
        ok = vectors_read(rows, left < batch ? left : batch) &&
             insert_batch(file, &zero_rows, cut_lines) &&
             copy_rows(file, positions, count, out_rows);
    table_close_inputs(file);
    ok = ok && (!encoder || notes_tell_of_cuts(rows->name, encoder, cut_lines, rows->rows, "rows"));
    arena_free(&memory);
    return ok && warn_of_zero_vectors(rows->name, zero_rows, rows->own_rows) &&
           ranks_bitwise_or(out_rows, count * rows->columns * sizeof *out_rows);
}
