#include "cli/input/vectors.h"

#include <trivet/cosine.h>

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_lines(vector_file *file, trivet_json_options *options,
                       const trivet_json_rows **out_rows) {
    options->table = file->table;
    options->attributes = file->attributes;
    options->encoder = file->encoder;
    options->has_default_encoder = file->has_default_encoder;
    trivet_error error;
    const trivet_status status = trivet_json_read_rows(file->lines, options, out_rows, &error);
    if (status == TRIVET_OK) file->needs_default_encoder = (*out_rows)->needs_default_encoder;
    const trivet_json_fault *fault = trivet_json_reader_fault(file->lines);
    const bool takes_texts = file->table || file->has_default_encoder;
    if (!takes_texts && fault && fault->problem == TRIVET_JSON_NEEDS_ENCODER)
        return FAIL("%s: line %zu: has no \"embedding\"; trivet embed makes one from a text",
                    file->name, fault->line);
    return records_succeeded(file->name, file->lines, status, &error);
}

/* Rows that are all texts get a matrix with no data, which only counts them. */
static trivet_matrix matrix_of_lines(const trivet_json_rows *rows) {
    return rows->texts.count > rows->vectors.rows ? (trivet_matrix){.rows = rows->texts.count}
                                                  : rows->vectors;
}

static void take_texts(vector_file *file, const trivet_json_rows *rows, size_t first) {
    file->texts = (trivet_texts){0};
    if (!rows->texts.count) return;
    file->texts = (trivet_texts){rows->texts.items + first, file->batch.rows};
    file->text_lines = rows->lines + first;
}

static bool read_next_lines(vector_file *file, size_t count, bool waits) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.most = count;
    options.waits = waits;
    options.reads_ids = file->reads_ids;
    const trivet_json_rows *rows = NULL;
    if (!read_lines(file, &options, &rows)) return false;
    file->batch = matrix_of_lines(rows);
    take_texts(file, rows, 0);
    return true;
}

static bool open_reader(vector_file *file) {
    const trivet_file_options file_options = keys_file_options(file->keys, file->name);
    const trivet_json_reader_options printing =
        records_printing_options(&file->name, &file_options);
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    options.descriptor = file->descriptor;
    options.tensor = file->tensor;
    options.records = &printing;
    options.leaves_records = true;
    options.reads_labels = file->reads_ids;
    trivet_error error;
    if (succeeded(trivet_reader_create(file->name, &options, &file->reader, &error), &error, NULL))
        return true;
    if (strstr(error.message, "next_id"))
        say("a saved table is read as one only by --table, and not from a pipe");
    return false;
}

bool vectors_open(vector_file *file) {
    file->descriptor = open_input(file->path, &file->name);
    if (file->descriptor < 0 || !open_reader(file)) return false;
    file->lines = trivet_reader_records(file->reader);
    if (file->lines && !read_next_lines(file, 0, true)) return false;
    struct stat about;
    file->rows_verified =
        !file->lines && fstat(file->descriptor, &about) == 0 && S_ISREG(about.st_mode);
    file->rows = trivet_reader_rows(file->reader);
    file->columns = file->lines ? file->batch.columns : trivet_reader_columns(file->reader);
    return true;
}

void vectors_close(vector_file *file) {
    trivet_reader_destroy(file->reader);
    if (file->descriptor > STDIN_FILENO) close(file->descriptor);
    file->reader = NULL;
    file->lines = NULL;
    file->all_lines = NULL;
    file->descriptor = -1;
}

static bool read_batch(vector_file *file, size_t count, bool waits) {
    file->first += file->batch.rows;
    if (file->lines && !file->all_lines) return read_next_lines(file, count, waits);
    progress_show(file->name, file->first, file->rows);
    if (file->held.data || file->all_lines) {
        file->batch = trivet_matrix_slice(&file->held, file->first, count);
        if (file->all_lines) take_texts(file, file->all_lines, file->first);
        return true;
    }
    trivet_error error;
    return succeeded(trivet_reader_read(file->reader, count, &file->batch, &error), &error, NULL);
}

bool vectors_read(vector_file *file, size_t count) { return read_batch(file, count, true); }

bool vectors_read_arrived(vector_file *file, size_t count) {
    return read_batch(file, count, false);
}

bool vectors_seek(vector_file *file, size_t index) {
    const size_t count = index - file->first - file->batch.rows;
    file->first = index;
    file->batch.rows = 0;
    trivet_error error;
    return succeeded(trivet_reader_skip(file->reader, count, &error), &error, NULL);
}

bool vectors_count(vector_file *file) {
    if (file->rows != TRIVET_ALL_ROWS) {
        file->own_first = ranks_share(file->rows, ranks_self());
        file->own_rows = ranks_share(file->rows, ranks_self() + 1) - file->own_first;
        return vectors_seek(file, file->own_first);
    }
    if (file->lines) {
        trivet_json_options options = records_shared_options();
        options.reads_ids = file->reads_ids;
        if (!read_lines(file, &options, &file->all_lines)) return false;
    } else if (!vectors_read(file, TRIVET_ALL_ROWS)) {
        return false;
    }
    file->held = file->all_lines ? matrix_of_lines(file->all_lines) : file->batch;
    file->own_rows = file->held.rows;
    file->rows = file->all_lines ? file->all_lines->count : file->held.rows;
    file->rows_verified = true;
    file->batch.rows = 0;
    return true;
}

bool vectors_own(const vector_file *file, size_t index) {
    return file->all_lines ? ranks_own_record(index) : index - file->own_first < file->own_rows;
}

size_t vectors_file_row(const vector_file *file, size_t at) {
    return file->all_lines ? (file->first + at) * ranks_count() + ranks_self() : file->first + at;
}

bool vectors_check_width(const vector_file *file, size_t columns, const char *other) {
    if (file->columns == columns || !file->columns) return true;
    return FAIL("%s: its rows have dimension %zu, but %s needs %zu%s", file->name, file->columns,
                other, columns, file->rows == columns ? "; is it transposed?" : "");
}

bool vectors_check_dimension(const vector_file *file) {
    if (!file->columns) return FAIL("%s: has no vectors", file->name);
    return file->columns <= TRIVET_MAX_DIMENSION ||
           FAIL("%s: its rows have dimension %zu; the limit is %d", file->name, file->columns,
                TRIVET_MAX_DIMENSION);
}

bool vectors_check_finite(const vector_file *file) {
    float *values = allocated(malloc(file->columns * sizeof *values));
    bool finite = true;
    for (size_t row = 0; finite && row < file->batch.rows; row++) {
        if (file->texts.count && file->texts.items[row].data) continue;
        const trivet_matrix one = trivet_matrix_slice(&file->batch, row, 1);
        trivet_error error;
        finite = succeeded(trivet_matrix_copy(&one, values, &error), &error, file->name);
        for (size_t column = 0; finite && column < file->columns; column++)
            if (!isfinite(values[column]))
                finite = FAIL("%s: row %zu, column %zu (counting from 0) is %s", file->name,
                              vectors_file_row(file, row), column,
                              isnan(values[column]) ? "NaN" : "infinite, or too large for float32");
    }
    free(values);
    return finite;
}
