/* Writes each row of a table as a record. */
#include "formats/records/csv/csv.h"

#include "formats/io/describe.h"
#include "formats/records/csv/table.h"
#include "formats/records/number.h"
#include "formats/records/syntax/spellings.h"

#include <stdlib.h>
#include <strings.h>

enum { SHOWN_BYTES = 40 };

static int shown(trivet_span cell) {
    return (int)trivet_min(strcspn(cell.begin, "\r\n"), SHOWN_BYTES);
}

void trivet_csv_destroy(trivet_csv *csv) {
    if (!csv) return;
    free(csv->row.text.items);
    free(csv->row.starts.items);
    free(csv);
}

bool trivet_csv_is_named(const trivet_json_reader *reader) {
    return trivet_path_has_ending(reader->adapter->given.path, "csv tsv tab");
}

bool trivet_csv_start(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_adapter *adapter = reader->adapter;
    if (!adapter->given.split_csv) {
        const char *text = trivet_input_at(&reader->stream);
        const bool may_be_table =
            trivet_csv_is_named(reader) ||
            (!trivet_path_has_ending(adapter->given.path, "txt") &&
             strchr(",;\t", text[strcspn(text, ",;\t\n")]) && text[strcspn(text, ",;\t\n")]);
        return may_be_table &&
               TRIVET_READ_STOP(
                   reader, SYNTAX,
                   "this may be CSV, which needs the option split_csv; see <trivet/libcsv.h>");
    }
    adapter->csv = trivet_read_allocated(reader, calloc(1, sizeof *adapter->csv));
    if (adapter->csv && trivet_csv_find_dialect(reader, request)) {
        adapter->is_converted = true;
        if (trivet_csv_read_header(reader, request))
            return trivet_csv_choose_columns(reader, request);
    }
    trivet_csv_destroy(adapter->csv);
    adapter->csv = NULL;
    return false;
}

static bool refuse_number(trivet_json_reader *reader, const trivet_column *column,
                          trivet_span cell) {
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    if (cell.begin == cell.end)
        return TRIVET_RECORD_FAIL(reader, VALUE, key, "the column \"%.200s\" is blank",
                                  column->name);
    const char *cause = !trivet_csv_is_number(cell) ? "is not a number"
                        : trivet_csv_mark_of(cell) == '?'
                            ? "may have a decimal comma or a separator of thousands; write it with "
                              "a point, or with neither"
                            : "has another decimal mark than the numbers before it";
    return TRIVET_RECORD_FAIL(reader, VALUE, key, "in the column \"%.200s\", \"%.*s\" %s",
                              column->name, shown(cell), cell.begin, cause);
}

/* The first number with a decimal mark sets it for the file. Where semicolons separate the cells,
 * a comma is that mark even before three digits. */
static bool find_decimal_mark(trivet_csv *csv, trivet_span cell) {
    const char mark = trivet_csv_mark_of(cell);
    if (csv->decimal_mark || !mark || (mark == '?' && csv->delimiter != ';') ||
        !trivet_csv_is_number(cell))
        return false;
    csv->decimal_mark = mark == '.' ? '.' : ',';
    return true;
}

static bool copy_number(trivet_csv *csv, trivet_span cell, char **out) {
    char *start = *out;
    do {
        /* Until the mark is known, a line break stands for it, which no number has. */
        *out = start;
        if (trivet_spelt_number_copy(
                cell.begin, (char)(csv->decimal_mark ? csv->decimal_mark : '\n'), out) == cell.end)
            return true;
    } while (find_decimal_mark(csv, cell));
    return false;
}

/* Most cells are as JSON would have them already. */
static bool read_element(trivet_csv *csv, trivet_span cell, float *out_number) {
    enum { MOST_BYTES = 400 };
    const bool is_json =
        trivet_number_read(cell.begin, out_number) == cell.end && *cell.begin != 'n';
    if (is_json && (csv->decimal_mark == '.' || !csv->row.has_point)) return true;
    char json[MOST_BYTES + TRIVET_NUMBER_GROWTH + 1];
    char *end = json;
    if (trivet_span_length(cell) > MOST_BYTES || !copy_number(csv, cell, &end)) return false;
    *end = '\0';
    return trivet_number_read(json, out_number);
}

/* The numbers go beside the record, which saves reading each twice. An agent's record may be
 * joined with others, so it must have them itself. */
static bool add_elements(trivet_json_reader *reader, const trivet_read_request *request,
                         trivet_json_text *record) {
    trivet_csv *csv = reader->adapter->csv;
    for (size_t at = 0; at < csv->element_count; at++) {
        const trivet_span cell = trivet_csv_cell(csv, csv->elements[at]);
        if (!read_element(csv, cell, &csv->vector[at]))
            return refuse_number(reader, &csv->columns[csv->elements[at]], cell);
    }
    const bool is_beside = request->content != TRIVET_CONTENT_AGENTS;
    if (is_beside) reader->record.vector = trivet_matrix_of(csv->vector, 1, csv->element_count);
    trivet_json_text_key(record, reader->adapter->choices[TRIVET_ROLE_VECTOR].path);
    trivet_json_text_put(record, is_beside ? "[0" : "[");
    for (size_t at = 0; !is_beside && at < csv->element_count; at++) {
        char digits[32];
        trivet_printer number = {digits, sizeof digits, 0};
        trivet_printer_add_float(&number, csv->vector[at]);
        trivet_json_text_separate(record);
        trivet_json_text_add(record, (trivet_span){digits, digits + number.length});
    }
    trivet_json_text_put(record, "]");
    return true;
}

static bool add_vector(trivet_json_reader *reader, trivet_json_text *record,
                       const trivet_column *column, trivet_span cell) {
    const trivet_spelt_list list = trivet_spelt_list_add(record, cell.begin);
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    if (list.verdict == TRIVET_SPELT_WHOLE) return true;
    if (list.verdict == TRIVET_SPELT_SHORTENED)
        return TRIVET_RECORD_FAIL(
            reader, VALUE, key,
            "\"%.200s\" has \"...\" in place of most of its numbers, as NumPy prints a long array; "
            "save the file again, with each array's tolist()",
            column->name);
    if (list.verdict == TRIVET_SPELT_UNCLOSED)
        return TRIVET_RECORD_FAIL(
            reader, VALUE, key,
            "the list in \"%.200s\" is not closed: it was cut off, as a spreadsheet cuts a cell "
            "at 32,767 characters, or it lacks its quotes",
            column->name);
    if (!trivet_is_base64_vector(cell))
        return TRIVET_RECORD_FAIL(reader, VALUE, key,
                                  "\"%.200s\" should be a list of numbers, and has: %.*s",
                                  column->name, shown(trivet_span_of(list.stop)), list.stop);
    trivet_json_text_quote(record, cell);
    return true;
}

/* pandas writes 7 as 7.0 in a column that has blanks. "007" stays a string. */
static void add_id(trivet_json_text *record, trivet_span cell) {
    const bool has_point = trivet_span_length(cell) > 2 && strncmp(cell.end - 2, ".0", 2) == 0;
    const trivet_span digits = {cell.begin, cell.end - (has_point ? 2 : 0)};
    if (trivet_is_spelt_integer(digits))
        trivet_json_text_add(record, digits);
    else
        trivet_json_text_quote(record, cell);
}

static void add_list(trivet_json_text *record, const trivet_column *column, trivet_span cell) {
    if (trivet_spelt_strings_add(record, cell.begin)) return;
    const bool has_ids =
        strcmp(column->name, "exclude_agents") == 0 || strcmp(column->name, "only_agents") == 0;
    const size_t bracket = *cell.begin == '[' && cell.end[-1] == ']';
    trivet_json_text_put(record, "[");
    for (const char *at = cell.begin + bracket; at < cell.end - bracket; at++) {
        const size_t length = trivet_min(strcspn(at, ",;|\r\n"), (size_t)(cell.end - bracket - at));
        const trivet_span item = trivet_span_trim((trivet_span){at, at + length});
        at += length;
        if (item.begin == item.end) continue;
        trivet_json_text_separate(record);
        (has_ids ? add_id : trivet_json_text_quote)(record, item);
    }
    trivet_json_text_put(record, "]");
}

/* What is no number is written as a string, for the record's reader to refuse by its key. */
static void add_scalar(trivet_csv *csv, trivet_json_text *record, trivet_span cell) {
    char *out = trivet_json_text_reserve(record, trivet_span_length(cell) + TRIVET_NUMBER_GROWTH);
    if (strcasecmp(cell.begin, "true") == 0 || strcasecmp(cell.begin, "false") == 0)
        trivet_json_text_put(record, trivet_span_length(cell) == strlen("true") ? "true" : "false");
    else if (out && copy_number(csv, cell, &out))
        trivet_json_text_wrote(record, out);
    else
        trivet_json_text_quote(record, cell);
}

static bool add_cell(trivet_json_reader *reader, trivet_json_text *record,
                     const trivet_column *column, trivet_span cell) {
    const bool is_text = column->use == TRIVET_USE_TEXT || column->use == TRIVET_USE_TEXTS;
    trivet_json_text_key(record, column->name);
    if (cell.begin == cell.end)
        trivet_json_text_put(record,
                             is_text && strcmp(column->name, "name") != 0 ? "\"\"" : "null");
    else if (column->use == TRIVET_USE_VECTOR)
        return add_vector(reader, record, column, cell);
    else if (column->use == TRIVET_USE_ID)
        add_id(record, cell);
    else if (column->use == TRIVET_USE_LIST)
        add_list(record, column, cell);
    else if (column->use == TRIVET_USE_NUMBER)
        add_scalar(reader->adapter->csv, record, cell);
    else if (column->use == TRIVET_USE_OBJECT && *cell.begin == '{' &&
             trivet_span_of_value(cell.begin).end == cell.end)
        trivet_json_text_add(record, cell);
    else if (column->use != TRIVET_USE_TEXTS || !trivet_spelt_strings_add(record, cell.begin))
        trivet_json_text_quote(record, cell);
    return true;
}

static void add_attributes(trivet_csv *csv, trivet_json_text *record) {
    size_t count = 0;
    for (size_t at = 0; at < csv->attribute_cells; at++) {
        const trivet_span cell = trivet_csv_cell(csv, at);
        if (csv->columns[at].use != TRIVET_USE_ATTRIBUTE || cell.begin == cell.end) continue;
        if (!count++) {
            trivet_json_text_key(record, "attributes");
            trivet_json_text_put(record, "{");
        }
        trivet_json_text_key(record, csv->columns[at].name + strlen(TRIVET_ATTRIBUTE_PREFIX));
        add_scalar(csv, record, cell);
    }
    if (count) trivet_json_text_put(record, "}");
}

static bool check_row(trivet_json_reader *reader) {
    const trivet_csv *csv = reader->adapter->csv;
    const trivet_csv_row *row = &csv->row;
    if (row->has_bad_quote)
        return TRIVET_RECORD_FAIL(reader, SYNTAX, TRIVET_NO_KEY,
                                  "a quote is not closed; within a quoted cell, write one as \"\"");
    if (row->count <= csv->column_count && row->width <= csv->most_cells &&
        row->width >= csv->needed_cells)
        return true;
    return TRIVET_RECORD_FAIL(
        reader, SYNTAX, TRIVET_NO_KEY, "has %zu cell%s, and the %s has %zu%s", row->width,
        row->width == 1 ? "" : "s", csv->has_header ? "header" : "first row", csv->column_count,
        row->width > csv->column_count ? "; a cell with the delimiter in it needs quotes" : "");
}

static bool next_row(trivet_json_reader *reader, const trivet_read_request *request) {
    const trivet_csv *csv = reader->adapter->csv;
    for (trivet_line line;
         trivet_line_begin_record(reader, &line) && trivet_csv_split(reader, request, line, true);
         reader->stream.count--) {
        const bool is_header =
            csv->header &&
            trivet_span_is(trivet_line_text(&reader->stream, csv->row.place), csv->header);
        trivet_lines_consume(&reader->stream, csv->row.place.next);
        if (csv->row.has_bad_quote || (csv->row.count && (!is_header || csv->column_count == 1)))
            return true;
    }
    return false;
}

bool trivet_csv_next(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_csv *csv = reader->adapter->csv;
    trivet_json_text *record = &reader->adapter->built;
    if (!next_row(reader, request) || !check_row(reader)) return false;
    trivet_json_text_open(record);
    for (size_t at = 0; at < csv->needed_cells; at++) {
        const trivet_column *column = &csv->columns[at];
        if (column->use != TRIVET_USE_NONE && column->use != TRIVET_USE_ATTRIBUTE &&
            !add_cell(reader, record, column, trivet_csv_cell(csv, at)))
            return false;
    }
    if (csv->element_count && !add_elements(reader, request, record)) return false;
    add_attributes(csv, record);
    return trivet_json_text_give(record, reader);
}
