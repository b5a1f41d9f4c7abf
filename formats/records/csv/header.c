/* Describes a table's columns from a sample of its rows, and finds whether the first row names
 * them. */
#include "formats/records/csv/table.h"
#include "formats/records/syntax/spellings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* A first row that counts 0, 1, 2... for this long is a header, whatever the other rows have. */
enum { SURE_COUNTING = 8, MOST_HEADER_SPACES = 1 };

static void count_cell(trivet_json_reader *reader, trivet_span cell, trivet_column *column) {
    trivet_csv *csv = reader->adapter->csv;
    if (cell.begin == cell.end) return;
    if (trivet_csv_is_number(cell)) {
        column->numbers++;
        column->integers += trivet_is_spelt_integer(cell);
        const char mark = trivet_csv_mark_of(cell);
        if (!csv->decimal_mark && mark == ',') csv->decimal_mark = mark;
        return;
    }
    trivet_json_text *scratch = &reader->adapter->built;
    trivet_json_text_open(scratch);
    const trivet_spelt_list list = trivet_spelt_list_add(scratch, cell.begin);
    const bool has_fraction = strchr(cell.begin, '.');
    const bool is_vector =
        list.verdict == TRIVET_SPELT_WHOLE
            ? list.has_brackets || has_fraction || list.count > 2
            : list.has_brackets && list.count > (list.verdict != TRIVET_SPELT_UNCLOSED);
    column->vectors += is_vector;
    column->texts += !is_vector;
    column->capitals += isupper((unsigned char)*cell.begin) != 0;
    column->prose += !is_vector && trivet_is_prose(cell);
    if (!is_vector && trivet_is_base64_vector(cell)) column->has_base64 = true;
    if (is_vector) column->vector_length = list.count;
    if (is_vector && has_fraction) column->has_fraction = true;
}

/* Counts the cells of the rows after the first, whose cells are the columns' names for now. Returns
 * how many of those rows are wider than the first by one. */
static size_t sample_rows(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_csv *csv = reader->adapter->csv;
    size_t wider = 0;
    size_t padded = 0;
    for (; csv->sampled_rows < TRIVET_SAMPLE_LINES && trivet_csv_sample(reader, request);
         csv->sampled_rows++) {
        padded += csv->row.width > csv->column_count;
        wider += csv->row.count == csv->column_count + 1 &&
                 trivet_csv_is_number(trivet_csv_cell(csv, csv->column_count));
        for (size_t at = 0; at < csv->column_count; at++) {
            trivet_column *column = &csv->columns[at];
            const trivet_span cell = trivet_csv_cell(csv, at);
            count_cell(reader, cell, column);
            if (*cell.begin && strcmp(cell.begin, column->name) == 0) column->repeats_first = true;
            if (column->second && strcmp(cell.begin, column->second) == 0)
                column->repeats_second = true;
            if (!column->second) column->second = trivet_read_copy(reader, cell);
            if (!trivet_is_spelt_integer(cell) ||
                strtoull(cell.begin, NULL, 10) !=
                    strtoull(column->name, NULL, 10) + csv->sampled_rows + 1)
                column->counts_rows = false;
        }
    }
    /* An unquoted delimiter pushes a row's last cell past the header. If that cell may be blank,
     * only the count of cells shows it. */
    const trivet_column *last = &csv->columns[csv->column_count - 1];
    const bool is_always_filled = last->numbers + last->vectors + last->texts == csv->sampled_rows;
    csv->most_cells =
        is_always_filled || padded == csv->sampled_rows ? SIZE_MAX : csv->column_count;
    return wider;
}

static bool take_first_row(trivet_json_reader *reader, size_t blanks_before) {
    trivet_csv *csv = reader->adapter->csv;
    csv->column_count = blanks_before + csv->row.width;
    csv->sampled_rows = 0;
    if (csv->column_count > TRIVET_MOST_COLUMNS)
        return TRIVET_READ_STOP(reader, LIMIT, "has %zu columns; the limit is %d",
                                csv->column_count, TRIVET_MOST_COLUMNS);
    csv->columns = trivet_read_allocated(
        reader,
        trivet_arena_take_zeroed(&reader->own_memory, csv->column_count, sizeof *csv->columns));
    for (size_t at = 0; csv->columns && at < csv->column_count; at++) {
        const char *cell = at < blanks_before ? "" : trivet_csv_cell(csv, at - blanks_before).begin;
        csv->columns[at].name =
            trivet_read_allocated(reader, trivet_arena_copy_string(&reader->own_memory, cell));
        csv->columns[at].counts_rows = strcmp(cell, "0") == 0 || strcmp(cell, "1") == 0;
    }
    return !reader->is_stuck;
}

typedef struct evidence {
    size_t contrasts;  /* columns of numbers or vectors that begin with something else */
    size_t data;       /* cells of the first row that are numbers or vectors */
    size_t counting;   /* those that are 0, 1, 2... in order */
    bool has_integers; /* under those */
    bool has_sentence, has_repeat; /* so the first row is data */
    bool has_other_style;          /* a word above sentences, or a capital above none */
} evidence;

static evidence weigh(trivet_json_reader *reader) {
    const trivet_csv *csv = reader->adapter->csv;
    evidence found = {0};
    for (const trivet_column *column = csv->columns; column < csv->columns + csv->column_count;
         column++) {
        const trivet_span cell = trivet_span_of(column->name);
        trivet_column first = {0};
        count_cell(reader, cell, &first);
        const bool is_data = first.numbers || first.vectors;
        const bool counts = first.integers && strtoull(cell.begin, NULL, 10) == found.counting;
        if (column->numbers + column->vectors > column->texts
                ? !is_data && (first.texts || column == csv->columns)
                : counts && column->texts)
            found.contrasts++;
        if (column == csv->columns && !*cell.begin && column->texts) found.contrasts++;
        found.data += is_data;
        found.counting += counts;
        found.has_integers = found.has_integers || (counts && column->integers);
        found.has_sentence = found.has_sentence ||
                             trivet_span_count(cell, ' ') > MOST_HEADER_SPACES ||
                             strpbrk(cell.begin, "?!,");
        found.has_other_style = found.has_other_style ||
                                (2 * column->prose > column->texts && !first.prose) ||
                                (column->texts && !column->capitals && first.capitals);
        found.has_repeat = found.has_repeat || column->repeats_first;
    }
    return found;
}

static bool decide(trivet_json_reader *reader, const trivet_read_request *request,
                   bool has_known_names) {
    trivet_csv *csv = reader->adapter->csv;
    const evidence found = weigh(reader);
    /* pandas numbers a frame's columns from 0, and writes each float with a point. */
    const bool is_counting = found.data && found.counting == found.data;
    if (found.data && !is_counting) {
        csv->has_header = has_known_names && found.contrasts;
    } else if (found.contrasts || has_known_names) {
        csv->has_header = true;
    } else if (found.counting > 1 && csv->sampled_rows) {
        csv->has_header = !found.has_integers || found.counting >= SURE_COUNTING;
        if (!csv->has_header)
            return TRIVET_READ_STOP(reader, VALUE,
                                    "it counts 0, 1, ..., so it may be a header or a row; give the "
                                    "columns names, such as x0, x1");
    } else {
        const bool is_names = csv->column_count == 1 && !trivet_read_request_has_input(request);
        csv->has_header = !found.data && csv->sampled_rows && !found.has_sentence &&
                          !found.has_repeat && !is_names &&
                          (found.has_other_style || csv->column_count > 1);
        if (csv->has_header && !found.has_other_style)
            return TRIVET_READ_STOP(reader, VALUE,
                                    "it may be a header or a row; begin the file with a header "
                                    "that names a column \"%s\"",
                                    trivet_read_request_has_input(request) ? "text" : "name");
    }
    if (csv->has_header && !has_known_names)
        trivet_adapter_note(reader, "taking line %zu as the header", reader->record.line);
    return true;
}

/* Spells a column such as "Year" or "ATTRIBUTES.YEAR" as the attribute that is wanted. */
static bool respell_attribute(trivet_json_reader *reader, trivet_names wanted,
                              trivet_column *column) {
    const size_t prefix = strlen(TRIVET_ATTRIBUTE_PREFIX);
    const size_t start = strncasecmp(column->name, TRIVET_ATTRIBUTE_PREFIX, prefix) ? 0 : prefix;
    for (size_t at = 0; at < wanted.count; at++) {
        if (strcasecmp(column->name + start, wanted.items[at]) != 0) continue;
        char *name = trivet_read_allocated(
            reader, trivet_arena_copy_string(&reader->own_memory, column->name));
        if (!name) return false;
        (void)snprintf(name, strlen(name) + 1, "%.*s%s", (int)start, TRIVET_ATTRIBUTE_PREFIX,
                       wanted.items[at]);
        column->name = name;
        break;
    }
    return true;
}

/* A header has "ID" or "Text" as often as Trivet's own spelling. */
static bool tidy_name(trivet_json_reader *reader, const trivet_read_request *request,
                      trivet_column *column) {
    const size_t length = strlen(column->name);
    if (!trivet_is_utf8(column->name, length, false))
        return TRIVET_READ_STOP(reader, SYNTAX,
                                "a column's name is not UTF-8; save the file as UTF-8");
    char name[TRIVET_PATH_BYTES] = "";
    for (size_t at = 0; length < sizeof name && at < length; at++)
        name[at] = (char)(column->name[at] == ' ' ? '_' : tolower((unsigned char)column->name[at]));
    const trivet_key key =
        trivet_key_find(request->keys | TRIVET_KEY_BIT(ID), trivet_span_of(name));
    if (key != TRIVET_NO_KEY) column->name = trivet_key_names[key];
    return key != TRIVET_NO_KEY || !request->attributes ||
           respell_attribute(reader, *request->attributes, column);
}

/* Without a header, the columns are "1", "2" and so on. */
static bool number_column(trivet_json_reader *reader, size_t index) {
    trivet_column *column = &reader->adapter->csv->columns[index];
    count_cell(reader, trivet_span_of(column->name), column);
    char name[32];
    (void)snprintf(name, sizeof name, "%zu", index + 1);
    column->name =
        trivet_read_allocated(reader, trivet_arena_copy_string(&reader->own_memory, name));
    return column->name;
}

static bool read_first_row(trivet_json_reader *reader, const trivet_read_request *request,
                           size_t blanks_before) {
    trivet_csv *csv = reader->adapter->csv;
    csv->row.place = (trivet_line){0};
    if (!trivet_csv_sample(reader, request)) return false;
    if (csv->row.has_bad_quote) return TRIVET_READ_STOP(reader, SYNTAX, "a quote is not closed");
    return take_first_row(reader, blanks_before);
}

bool trivet_csv_read_header(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_csv *csv = reader->adapter->csv;
    trivet_stream *stream = &reader->stream;
    if (!read_first_row(reader, request, 0)) return false;
    const trivet_line first = csv->row.place;
    const bool has_known_names = trivet_csv_row_is_header(reader, request);
    /* A header says too little alone, and its writer cannot be waiting for an answer to it. */
    if (has_known_names || (csv->column_count > 1 && strcmp(csv->columns[0].name, "0") == 0 &&
                            strcmp(csv->columns[1].name, "1") == 0))
        (void)trivet_line_find(reader, first.next, &(trivet_line){0});
    /* R, and pandas with index_label=False, give no name to the column of the rows' names. */
    if (sample_rows(reader, request) == csv->sampled_rows && csv->sampled_rows &&
        (!trivet_csv_is_number(trivet_span_of(csv->columns[csv->column_count - 1].name)) ||
         (csv->columns->texts && strcmp(csv->columns->name, "0") == 0)) &&
        read_first_row(reader, request, 1))
        (void)sample_rows(reader, request);
    if (reader->is_stuck) return false;
    const trivet_span text = trivet_line_text(stream, first);
    trivet_lines_consume(stream, first.begin);
    reader->record.line = stream->line;
    if (!decide(reader, request, has_known_names)) return false;
    for (size_t at = 0; at < csv->column_count; at++)
        if (!(csv->has_header ? tidy_name(reader, request, &csv->columns[at])
                              : number_column(reader, at)))
            return false;
    csv->sampled_rows += !csv->has_header;
    if (!csv->has_header) return true;
    char *header = trivet_read_allocated(
        reader, trivet_arena_take_zeroed(&reader->own_memory, trivet_span_length(text) + 1, 1));
    if (header) csv->header = memcpy(header, text.begin, trivet_span_length(text));
    trivet_lines_consume(stream, first.next - first.begin);
    return header;
}
