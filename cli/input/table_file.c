#include "cli/input/table_file.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <stdlib.h>

static bool restore(table_file *file, trivet_runtime *runtime) {
    saved_file *saved = &file->saved;
    if (file->names.path)
        return FAIL("--meta: %s is a saved table, which has its own ids and tags", file->rows.path);
    trivet_error error;
    if (!saved_open(saved, file->rows.path) ||
        !succeeded(trivet_table_restore(runtime, saved->snapshot, NULL, &file->table, &error),
                   &error, saved->name))
        return false;
    file->names.path = file->rows.name = saved->name;
    file->rows.columns = trivet_table_dimension(file->table);
    const bool ok = saved_check_choice(saved, "--metric", file->metric, metric_words,
                                       trivet_table_metric(file->table)) &&
                    saved_check_choice(saved, "--storage", file->storage, storage_words,
                                       trivet_table_storage(file->table) == TRIVET_FLOAT16) &&
                    saved_list(saved, &file->names.entries);
    file->rows.rows = file->names.entries.count;
    return ok;
}

bool table_open(table_file *file, trivet_runtime *runtime) {
    vector_file *rows = &file->rows;
    if (!ranks_check_shared(rows->path) || !ranks_check_shared(file->names.path)) return false;
    if (!rows->tensor && saved_is_at(rows->path)) return restore(file, runtime);
    if (!vectors_open(rows) || !vectors_check_dimension(rows) ||
        !vectors_count(rows, file->names.path ? NULL : &file->names.entries))
        return false;
    if (rows->own_rows > TRIVET_MAX_ROWS)
        return FAIL("%s: has %zu rows; the limit is %d%s", rows->name, rows->rows, TRIVET_MAX_ROWS,
                    ranks_count() > 1 ? " a rank" : "");
    if (!row_names_read(&file->names, rows)) return false;
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    if (rows->rows_verified) options.expected_rows = rows->own_rows;
    options.metric = (trivet_metric)file->metric.index;
    options.storage = storage_of(file->storage);
    trivet_error error;
    return succeeded(trivet_table_create(runtime, rows->columns, &options, &file->table, &error),
                     &error, rows->name);
}

/* The library numbers a bad row within its batch, so insert rows singly to find the file's row. */
static bool check_each_row(const table_file *file) {
    const vector_file *rows = &file->rows;
    if (!vectors_check_finite(rows)) return false;
    for (size_t at = 0; at < rows->batch.rows; at++) {
        const trivet_matrix row = trivet_matrix_slice(&rows->batch, at, 1);
        if (trivet_table_insert(file->table, &row, NULL, NULL) == TRIVET_ERROR_ARGUMENT)
            return FAIL("%s: row %zu (counting from 0) %s", rows->name, vectors_file_row(rows, at),
                        storage_of(file->storage) == TRIVET_FLOAT16
                            ? "has a value too large for float16, which ends at 65504"
                            : "is too long for this metric: the limit on its norm is 1e18");
    }
    return true;
}

static bool insert_batch(table_file *file) {
    const vector_file *rows = &file->rows;
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    if (file->names.path) options.tags = file->names.entries.tags + (rows->first - rows->own_first);
    trivet_id *indices = allocated(calloc(rows->batch.rows, sizeof *indices));
    for (size_t at = 0; at < rows->batch.rows; at++) indices[at] = vectors_file_row(rows, at);
    options.ids = indices;
    trivet_error error;
    const trivet_status status = trivet_table_insert(file->table, &rows->batch, &options, &error);
    free(indices);
    return (status != TRIVET_ERROR_ARGUMENT || check_each_row(file)) &&
           succeeded(status, &error, rows->name);
}

/* Returns no rows if this row is not in the current batch. */
static trivet_matrix row_at(const table_file *file, trivet_id id) {
    if (file->saved.snapshot) return saved_row(&file->saved, id);
    const vector_file *rows = &file->rows;
    const size_t row = rows->lines ? id / ranks_count() : id;
    return trivet_matrix_slice(&rows->batch, row - rows->first,
                               row >= rows->first && vectors_own(rows, id));
}

static bool copy_rows(const table_file *file, const trivet_id *ids, size_t count, float *out_rows) {
    trivet_error error;
    trivet_status status = TRIVET_OK;
    for (size_t i = 0; status == TRIVET_OK && i < count; i++) {
        const trivet_matrix row = row_at(file, ids[i]);
        status = trivet_matrix_copy(&row, out_rows + i * file->rows.columns, &error);
    }
    return succeeded(status, &error, file->rows.name);
}

bool table_fill(table_file *file, trivet_id *ids, size_t count, float *out_rows) {
    vector_file *rows = &file->rows;
    const size_t batch = batch_size(rows->columns * sizeof(float));
    bool ok = ranks_bitwise_or(ids, count * sizeof *ids) &&
              (!file->saved.snapshot || copy_rows(file, ids, count, out_rows));
    for (size_t left = rows->own_rows; ok && left; left -= rows->batch.rows)
        ok = vectors_read(rows, left < batch ? left : batch) && insert_batch(file) &&
             copy_rows(file, ids, count, out_rows);
    vectors_close(rows);
    saved_close(&file->saved);
    return ok && ranks_bitwise_or(out_rows, count * rows->columns * sizeof *out_rows);
}

void table_close(table_file *file) {
    trivet_table_destroy(file->table);
    vectors_close(&file->rows);
    saved_close(&file->saved);
    arena_free(&file->names.entries.memory);
}
