/* Finds where a row ends, and has the caller's splitter cut it into cells. */
#include "formats/records/csv/table.h"
#include "formats/records/syntax/spellings.h"

/* A table of numbers has millions of short cells, so this checks for no room: `split` made it. */
static void add_cell(void *cell, size_t bytes, void *user) {
    trivet_csv_row *row = user;
    trivet_span text = {cell, (char *)cell + bytes};
    if (bytes && ((signed char)*text.begin <= ' ' || (signed char)text.end[-1] <= ' '))
        text = trivet_span_trim(text);
    row->width++;
    if (text.begin != text.end) row->count = row->width;
    if (row->width > TRIVET_MOST_COLUMNS) return;
    char *copy = (char *)row->text.items + row->text.count;
    const size_t length = trivet_span_length(text);
    if (length) memcpy(copy, text.begin, length);
    copy[length] = '\0';
    row->text.count += length + 1;
    ((size_t *)row->starts.items)[++row->starts.count] = row->text.count;
}

static bool split(trivet_json_reader *reader, trivet_line place, trivet_csv_quoting quoting) {
    trivet_csv *csv = reader->adapter->csv;
    trivet_csv_row *row = &csv->row;
    row->place = place;
    row->text.count = row->starts.count = row->count = row->width = 0;
    const trivet_span text = trivet_line_text(&reader->stream, place);
    /* No cell is longer than it is written, and each NUL takes the place of a delimiter. */
    size_t *starts = trivet_list_reserve(
        &row->starts, trivet_min(trivet_span_length(text), TRIVET_MOST_COLUMNS) + 2,
        sizeof *starts);
    if (!starts || !trivet_list_reserve(&row->text, trivet_span_length(text) + 1, 1)) {
        row->lacks_memory = true;
        return false;
    }
    *starts = 0;
    row->has_point = memchr(text.begin, '.', trivet_span_length(text));
    const trivet_status status = reader->adapter->given.split_csv(
        text.begin, trivet_span_length(text), csv->delimiter, quoting, add_cell, row);
    if (status == TRIVET_ERROR_MEMORY) row->lacks_memory = true;
    return status == TRIVET_OK;
}

/* Takes in lines until the quotes pair up. */
static bool close_quotes(trivet_json_reader *reader, const trivet_read_request *request, bool waits,
                         trivet_line *place) {
    const trivet_stream *stream = &reader->stream;
    size_t quotes = trivet_span_count(trivet_line_text(stream, *place), '"');
    while (quotes % 2 && place->next - place->begin <= TRIVET_MAX_RECORD_BYTES) {
        trivet_line line;
        if ((!waits && place->next == trivet_input_left(stream) &&
             !trivet_input_look_ahead(reader, request)) ||
            !trivet_line_find(reader, place->next, &line))
            return false;
        quotes += trivet_span_count(trivet_line_text(stream, line), '"');
        place->end = line.end;
        place->next = line.next;
    }
    return quotes % 2 == 0;
}

/* In TSV without quoting, two stray quotes can pair up. Then each line between has a whole row's
 * tabs. */
static bool has_swallowed_rows(const trivet_json_reader *reader) {
    const trivet_csv *csv = reader->adapter->csv;
    const trivet_span text = trivet_line_text(&reader->stream, csv->row.place);
    const size_t first = trivet_span_count(
        (trivet_span){text.begin, text.begin + strcspn(text.begin, "\r\n")}, '\t');
    if (csv->delimiter != '\t' || !first || trivet_span_count(text, '\t') < csv->row.width)
        return false;
    for (const char *at = text.begin; at < text.end; at += strspn(at, "\r\n")) {
        const trivet_span line = {at, at + strcspn(at, "\r\n")};
        if (trivet_span_count(line, '\t') != first) return false;
        at = line.end;
    }
    return true;
}

/* A quote within a cell, as in 5" disk, is common, but only a row that keeps strictly to the rules
 * may take in more lines. Otherwise one stray quote would swallow rows. Much TSV has no quoting. */
bool trivet_csv_split(trivet_json_reader *reader, const trivet_read_request *request,
                      trivet_line line, bool waits) {
    trivet_csv *csv = reader->adapter->csv;
    trivet_line lines = line;
    csv->row.has_bad_quote =
        !split(reader, line, TRIVET_CSV_LENIENT) &&
        !(close_quotes(reader, request, waits, &lines) && split(reader, lines, TRIVET_CSV_STRICT) &&
          !has_swallowed_rows(reader)) &&
        !(csv->delimiter == '\t' && split(reader, line, TRIVET_CSV_UNQUOTED));
    if (csv->row.has_bad_quote) csv->row.place = line;
    return !reader->is_stuck && trivet_read_allocated(reader, csv->row.lacks_memory ? NULL : csv);
}

bool trivet_csv_sample(trivet_json_reader *reader, const trivet_read_request *request) {
    const trivet_csv_row *row = &reader->adapter->csv->row;
    for (trivet_line line = row->place; trivet_line_sample(reader, request, &line) &&
                                        trivet_csv_split(reader, request, line, false);
         line = row->place)
        if (row->count || row->has_bad_quote) return true;
    return false;
}

char trivet_csv_mark_of(trivet_span cell) {
    if (memchr(cell.begin, '.', trivet_span_length(cell))) return '.';
    const char *comma = memchr(cell.begin, ',', trivet_span_length(cell));
    if (!comma) return '\0';
    const char *first = cell.begin + (*cell.begin == '-');
    const bool may_be_thousands =
        comma > first && comma - first <= 3 && *first != '0' && cell.end - comma == 4;
    return may_be_thousands ? '?' : ',';
}

bool trivet_csv_is_number(trivet_span cell) {
    return trivet_is_spelt_number(cell, '.') || trivet_is_spelt_number(cell, ',');
}
