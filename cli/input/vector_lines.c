#include "cli/input/vector_lines.h"

#include "cli/base/ranks.h"

#include <stdlib.h>
#include <string.h>

static bool parse_vector(records *input, arena *memory, trivet_matrix *out_vector) {
    *out_vector = (trivet_matrix){0};
    if (!field_vectors(input, "embedding", memory, out_vector)) return false;
    if (!out_vector->rows) return RECORDS_FAIL(input, "\"embedding\" is missing or empty");
    return out_vector->rows == 1 ||
           RECORDS_FAIL(input, "\"embedding\" has %zu vectors, and a row is one", out_vector->rows);
}

bool vector_lines_open(vector_lines *lines, const char *name, int descriptor, span taken) {
    static const char *const keys[] = {"embedding", "id", "name", "tags", "text"};
    records *input = &lines->input;
    records_resume(input, name, descriptor, taken,
                   (trivet_names){keys, sizeof keys / sizeof *keys});
    input->takes_lists = true;
    arena scratch = {0};
    trivet_matrix first;
    lines->has_unread = records_next(input) && parse_vector(input, &scratch, &first);
    if (lines->has_unread) lines->columns = first.columns;
    arena_free(&scratch);
    return !input->failed;
}

void vector_lines_close(vector_lines *lines) {
    records_close(&lines->input);
    free(lines->values);
}

static bool take_row(vector_lines *lines, size_t row, arena *scratch) {
    records *input = &lines->input;
    trivet_matrix vector;
    if (!parse_vector(input, scratch, &vector)) return false;
    if (vector.columns != lines->columns)
        return RECORDS_FAIL(input, "the vector has dimension %zu, and earlier ones have %zu",
                            vector.columns, lines->columns);
    const size_t bytes = lines->columns * sizeof *lines->values;
    if (row == lines->capacity) {
        lines->capacity += row / 2 + 1;
        lines->values = allocated(reallocarray(lines->values, lines->capacity, bytes));
    }
    memcpy(lines->values + row * lines->columns, vector.data, bytes);
    return !lines->entries || catalogue_add(lines->entries, input, true);
}

bool vector_lines_read(vector_lines *lines, size_t count, bool waits, trivet_matrix *out_rows) {
    records *input = &lines->input;
    size_t rows = 0;
    while (rows < count && (waits || !rows || records_ready(input)) &&
           (lines->has_unread || records_next(input))) {
        lines->has_unread = false;
        if (lines->is_round_robin && !ranks_own_record(input->count - 1)) {
            if (lines->entries) (void)catalogue_add(lines->entries, input, false);
            continue;
        }
        arena scratch = {0};
        rows += take_row(lines, rows, &scratch);
        arena_free(&scratch);
    }
    *out_rows = trivet_matrix_of(lines->values, rows, lines->columns);
    return !input->failed;
}
