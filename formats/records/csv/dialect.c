/* Finds a table's delimiter and its first row, and tells a table from plain text. */
#include "formats/io/describe.h"
#include "formats/records/csv/csv.h"
#include "formats/records/csv/table.h"
#include "formats/records/syntax/spellings.h"

enum { MOST_TITLE_ROWS = 24, MOST_NAME_WORDS = 3 };

typedef struct sampled_row {
    trivet_line place;
    size_t width, filled; /* cells, and those that are not blank */
    bool is_header, is_sure_header, is_title, has_numbers;
    bool is_fact; /* such as "Exported,2026-01-02" */
} sampled_row;

typedef struct dialect {
    char delimiter;
    sampled_row rows[TRIVET_SAMPLE_LINES];
    size_t count, first; /* rows in the sample, and the first that is no title */
    size_t width;        /* that most of the sample has, by its bytes */
    double agreement;    /* the share that has it */
    bool has_header, has_numbers;
    bool has_codes; /* each row begins or ends with a cell such as an id or a label */
    bool is_spaced; /* each line that has the delimiter has a space after one, as prose has */
} dialect;

static bool is_known_name(const trivet_json_reader *reader, const trivet_read_request *request,
                          const char *name) {
    const trivet_file_options *given = &reader->adapter->given;
    trivet_field field;
    return *name && trivet_field_begin(&field, request, NULL, name) &&
           (field.key != TRIVET_NO_KEY ||
            (field.is_attribute && !trivet_is_spelt_integer(trivet_span_of(name))) ||
            field.meanings & ~(unsigned)(TRIVET_MEANS_DETAIL | TRIVET_MEANS_SCHEMA |
                                         TRIVET_MEANS_OTHER_NUMBERS) ||
            (!trivet_is_spelt_integer(trivet_span_of(name)) &&
             (trivet_field_is_named(&field, &given->id) ||
              trivet_field_is_named(&field, &given->text) ||
              trivet_field_is_named(&field, &given->vector) ||
              trivet_field_is_named(&field, &given->label))));
}

/* Counts the names that a header would have, Trivet's own keys twice. Any data makes it 0. */
static size_t weigh_as_header(const trivet_json_reader *reader,
                              const trivet_read_request *request) {
    const trivet_csv *csv = reader->adapter->csv;
    size_t weight = 0;
    for (size_t at = 0; at < trivet_min(csv->row.count, TRIVET_MOST_COLUMNS); at++) {
        const trivet_span cell = trivet_csv_cell(csv, at);
        if (trivet_span_count(cell, ' ') >= MOST_NAME_WORDS || *cell.begin == '[' ||
            (trivet_csv_is_number(cell) && !trivet_is_spelt_integer(cell)))
            return 0;
        weight += is_known_name(reader, request, cell.begin) +
                  (trivet_key_find(request->keys, cell) != TRIVET_NO_KEY);
    }
    return weight;
}

bool trivet_csv_row_is_header(const trivet_json_reader *reader,
                              const trivet_read_request *request) {
    return weigh_as_header(reader, request);
}

static sampled_row describe_row(const trivet_json_reader *reader,
                                const trivet_read_request *request) {
    const trivet_csv *csv = reader->adapter->csv;
    sampled_row row = {.place = csv->row.place,
                       .width = csv->row.has_bad_quote ? 0 : csv->row.width};
    size_t numbers = 0;
    for (size_t at = 0; at < trivet_min(csv->row.count, TRIVET_MOST_COLUMNS); at++) {
        const trivet_span cell = trivet_csv_cell(csv, at);
        row.filled += cell.begin < cell.end;
        numbers += trivet_csv_is_number(cell);
        if (cell.begin < cell.end && strchr("[{", *cell.begin) &&
            strchr("-0123456789 ", cell.begin[1]))
            numbers += 2;
    }
    const char *line = trivet_line_text(&reader->stream, row.place).begin;
    row.has_numbers = numbers > 1;
    row.is_fact = csv->row.count == 2 && row.filled == 2 && numbers < 2;
    row.is_title =
        strncmp(line, "# ", 2) == 0 || (row.filled == 1 && *trivet_csv_cell(csv, 0).begin);
    const size_t weight = strncmp(line, "# ", 2) == 0 ? 0 : weigh_as_header(reader, request);
    row.is_header = weight;
    row.is_sure_header = weight > 1;
    return row;
}

/* A long title must not outweigh a small table. */
static size_t count_sure_titles(const dialect *found) {
    size_t count = 0;
    while (count < found->count && found->rows[count].is_title) count++;
    return count < found->count &&
                   (found->rows[count].is_header || found->rows[count].has_numbers) &&
                   found->rows[count].width > 1 && count < MOST_TITLE_ROWS &&
                   count + 1 < found->count
               ? count
               : 0;
}

static void measure(dialect *found) {
    size_t total = 0;
    size_t most = 0;
    const size_t titles = count_sure_titles(found);
    for (size_t at = titles; at < found->count; at++) {
        size_t bytes = 0;
        for (const sampled_row *row = found->rows + titles; row < found->rows + found->count; row++)
            if (row->width == found->rows[at].width) bytes += row->place.next - row->place.begin;
        total += found->rows[at].place.next - found->rows[at].place.begin;
        if (bytes <= most) continue;
        most = bytes;
        found->width = found->rows[at].width;
    }
    found->agreement = total ? (double)most / (double)total : 0;
}

/* Above a table may be a title, a few facts about it, or a row that groups its columns. */
static void find_first_row(dialect *found) {
    if (!found->count) return;
    const size_t most = trivet_min(found->count, MOST_TITLE_ROWS);
    const sampled_row *last = &found->rows[found->count - 1];
    size_t fullest = 0;
    for (size_t at = 0; at < most && !found->rows[at].has_numbers; at++) {
        const sampled_row *row = &found->rows[at];
        /* Among texts, a row of data may look like a header. Above numbers, it cannot. */
        const bool is_better = last->has_numbers ? row->filled >= fullest
                                                 : !found->has_header && row->filled > fullest;
        if (row->is_header && row->width > 1 && !row->is_title && is_better &&
            (!at || row->width == found->width)) {
            found->has_header = true;
            found->first = at;
        }
        if (!row->is_title) fullest = trivet_max(fullest, row->filled);
    }
    /* pandas' own header is numbers. */
    found->has_header =
        found->has_header || (found->rows[0].is_header && found->rows[0].has_numbers);
    for (; !found->has_header && found->first + 1 < most; found->first++) {
        const sampled_row *row = &found->rows[found->first];
        if (!row->is_title && !(last->has_numbers && row->is_fact && last->filled > 2)) break;
    }
    found->has_numbers = last->has_numbers &&
                         found->rows[trivet_min(found->first + 1, found->count - 1)].has_numbers;
}

static bool is_code(trivet_span cell) {
    return !cell.begin[strspn(cell.begin,
                              "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}

static void try_delimiter(trivet_json_reader *reader, const trivet_read_request *request,
                          char delimiter, dialect *out) {
    trivet_csv *csv = reader->adapter->csv;
    *out = (dialect){.delimiter = delimiter, .is_spaced = true, .has_codes = true};
    csv->delimiter = delimiter;
    csv->row.place = (trivet_line){0};
    while (out->count < TRIVET_SAMPLE_LINES && trivet_csv_sample(reader, request)) {
        out->rows[out->count++] = describe_row(reader, request);
        if (!is_code(trivet_csv_cell(csv, 0)) && !is_code(trivet_csv_cell(csv, csv->row.width - 1)))
            out->has_codes = false;
        const trivet_span text = trivet_line_text(&reader->stream, csv->row.place);
        if (csv->row.width > 1 &&
            !memmem(text.begin, trivet_span_length(text), (char[]){delimiter, ' '}, 2))
            out->is_spaced = false;
        else if (csv->row.width > 1)
            out->has_codes = false;
    }
    measure(out);
    find_first_row(out);
}

static double score_of(const dialect *found) {
    if (found->has_header) return 1 + found->agreement;
    const bool is_prose = found->is_spaced && !found->has_numbers && found->agreement < 1;
    return found->width > 1 && found->agreement > 0.5 && !is_prose ? found->agreement : 0;
}

static void skip_comments(trivet_json_reader *reader, const trivet_read_request *request) {
    for (trivet_line line = {0}; trivet_line_sample(reader, request, &line);
         line = (trivet_line){0}) {
        const trivet_span text = trivet_line_text(&reader->stream, line);
        if (*text.begin != '#' || !strchr(" #\r\n", text.begin[1])) return;
        trivet_lines_consume(&reader->stream, line.next);
        trivet_adapter_note(reader, "skipping the comments above the table");
    }
}

/* Excel's first line may be "sep=;". */
static char take_stated_delimiter(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_line line = {0};
    if (!trivet_line_sample(reader, request, &line)) return '\0';
    const char *text = trivet_line_text(&reader->stream, line).begin;
    if (line.end - line.begin != 5 || strncmp(text, "sep=", 4) != 0 || text[4] == '"') return '\0';
    const char delimiter = text[4];
    trivet_lines_consume(&reader->stream, line.next);
    return delimiter;
}

/* Lines of prose have commas too, so without the file's name it takes more than that. */
static bool is_table(const trivet_json_reader *reader, const trivet_read_request *request,
                     const dialect *found) {
    const char *path = reader->adapter->given.path;
    const bool is_even = found->agreement == 1 && !found->first;
    if (trivet_csv_is_named(reader) || found->has_numbers ||
        request->content == TRIVET_CONTENT_AGENTS)
        return true;
    if (found->has_header && !found->first)
        return found->rows[0].is_sure_header || (is_even && found->count > 1 && !found->is_spaced);
    return is_even && (found->delimiter == '\t' || (found->has_codes && found->count > 1 &&
                                                    !trivet_path_has_ending(path, "txt")));
}

static bool is_one_column(trivet_json_reader *reader, const trivet_read_request *request,
                          const dialect *best) {
    trivet_csv *csv = reader->adapter->csv;
    const char *path = reader->adapter->given.path;
    csv->delimiter = '\0';
    csv->row.place = (trivet_line){0};
    if (best->has_header || !trivet_csv_sample(reader, request)) return false;
    const trivet_span first = trivet_csv_cell(csv, 0);
    if (strpbrk(first.begin, ",;\t") && score_of(best) > 0) return false;
    if (trivet_path_has_ending(path, "txt")) return false;
    if (!trivet_csv_is_named(reader))
        return trivet_key_find(request->keys, first) != TRIVET_NO_KEY ||
               (trivet_meanings_of(first.begin) & TRIVET_MEANS_TEXT && !trivet_is_prose(first) &&
                trivet_csv_sample(reader, request) && trivet_is_prose(trivet_csv_cell(csv, 0)));
    if (best->has_numbers && score_of(best) > 0 &&
        !(trivet_meanings_of(first.begin) & TRIVET_MEANS_VECTOR))
        return false;
    /* The Embedding Projector's names, in one column of TSV, have no header and no quoting. */
    return trivet_csv_row_is_header(reader, request) ||
           (score_of(best) == 0 && trivet_path_has_ending(path, "csv"));
}

bool trivet_csv_find_dialect(trivet_json_reader *reader, const trivet_read_request *request) {
    if (trivet_csv_is_named(reader)) skip_comments(reader, request);
    const char stated[] = {take_stated_delimiter(reader, request), '\0'};
    dialect best = {0};
    dialect tried;
    /* Where two fit equally, the comma is the one within cells, as a decimal mark or in a list. */
    for (const char *delimiter = *stated ? stated : "\t;,|"; *delimiter; delimiter++) {
        try_delimiter(reader, request, *delimiter, &tried);
        const bool denies_name = *delimiter != '\t' &&
                                 trivet_path_has_ending(reader->adapter->given.path, "tsv") &&
                                 !tried.has_header && !tried.has_numbers;
        if (score_of(&tried) > score_of(&best) && !denies_name) best = tried;
    }
    if (is_one_column(reader, request, &best)) return true;
    if (reader->is_stuck || score_of(&best) == 0 || (!*stated && !is_table(reader, request, &best)))
        return false;
    reader->adapter->csv->delimiter = best.delimiter;
    trivet_lines_consume(&reader->stream, best.first ? best.rows[best.first - 1].place.next : 0);
    if (best.first)
        trivet_adapter_note(reader, "skipping the %s above the table",
                            best.first > 1 ? "lines" : "line");
    return true;
}
