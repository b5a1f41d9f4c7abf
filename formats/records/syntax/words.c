/* Reads lines of a word and its numbers, as GloVe, word2vec and fastText write them, or of numbers
 * alone, as numpy.savetxt does. The first line may give the counts of rows and columns. */
#include "formats/records/adapter/adapter.h"
#include "formats/records/syntax/lines.h"
#include "formats/records/syntax/spellings.h"

#include <stdlib.h>

enum { SHOWN_BYTES = 40 };

typedef struct line_shape {
    size_t numbers; /* at the line's end */
    size_t tokens;
    trivet_span word; /* all that is before those numbers */
    size_t integers;  /* among those numbers */
    bool begins_with_integer, has_fraction;
} line_shape;

static trivet_span last_token(trivet_span text) {
    const char *begin = text.end;
    while (begin > text.begin && begin[-1] != ' ') begin--;
    return (trivet_span){begin, text.end};
}

static trivet_span trim_spaces(trivet_span text) {
    while (text.begin < text.end && *text.begin == ' ') text.begin++;
    while (text.begin < text.end && (text.end[-1] == ' ' || text.end[-1] == '\t')) text.end--;
    return text;
}

static line_shape shape_of(trivet_span line) {
    line_shape shape = {0};
    for (line = trim_spaces(line); line.begin < line.end; shape.tokens++) {
        const trivet_span token = last_token(line);
        if (!shape.word.begin && trivet_is_spelt_number(token, '.')) {
            shape.numbers++;
            shape.begins_with_integer = trivet_is_spelt_integer(token);
            shape.integers += shape.begins_with_integer;
            shape.has_fraction = shape.integers < shape.numbers;
        } else if (!shape.word.begin) {
            shape.word = line;
        }
        line = trim_spaces((trivet_span){line.begin, token.begin});
    }
    return shape;
}

/* Such a line is a row of CSV whose last cell is a list. */
static bool has_delimiter(trivet_span word) {
    return trivet_span_length(word) > 1 && trivet_span_count(word, ',') +
                                               trivet_span_count(word, ';') +
                                               trivet_span_count(word, '\t');
}

typedef struct sample {
    size_t count;
    line_shape shapes[TRIVET_SAMPLE_LINES]; /* whose words only show that there is one */
    size_t with_delimiter;
    trivet_line first;
    bool has_fraction, has_phrase; /* the second in place of a word */
    bool is_table; /* of CSV, whose cells may be arrays that NumPy printed over many lines */
} sample;

static void take_sample(trivet_json_reader *reader, const trivet_read_request *request,
                        sample *out) {
    trivet_line line = {0};
    while (out->count < TRIVET_SAMPLE_LINES && trivet_line_sample(reader, request, &line)) {
        const trivet_span text = trivet_line_text(&reader->stream, line);
        const line_shape shape = shape_of(text);
        if (!out->count && *text.begin == '#' && shape.numbers < 2) continue;
        if (!out->count) out->first = line;
        out->shapes[out->count++] = shape;
        out->with_delimiter += has_delimiter(shape.word);
        if ((out->count == 1 && out->with_delimiter && shape.numbers < 2) ||
            memmem(text.begin, trivet_span_length(text), "\"[", 2))
            out->is_table = true;
        out->has_fraction = out->has_fraction || shape.has_fraction;
        out->has_phrase = out->has_phrase || shape.tokens > shape.numbers + 1;
    }
}

/* Whether the first line is "ROWS COLUMNS", which it is if the next has a word and as many. */
static bool read_counts(const trivet_stream *stream, const sample *lines, trivet_word_file *file) {
    const line_shape first = lines->shapes[0];
    if (lines->count < 2 || first.numbers != 2 || first.tokens != 2 || first.has_fraction)
        return false;
    char *end = NULL;
    const size_t rows = strtoull(trivet_line_text(stream, lines->first).begin, &end, 10);
    const size_t columns = strtoull(end, NULL, 10);
    if (columns < 2 || lines->shapes[1].tokens <= 2 || columns > TRIVET_MAX_RECORD_BYTES)
        return false;
    *file = (trivet_word_file){.columns = columns, .rows = rows, .has_words = true};
    return true;
}

/* Finds the count of numbers that at least half of the lines have, so that a damaged line is
 * refused and does not turn the whole file into text. */
static bool find_columns(const sample *lines, trivet_word_file *file) {
    size_t most = 0;
    for (size_t at = 0; at < lines->count; at++) {
        const line_shape shape = lines->shapes[at];
        size_t alike = 0;
        for (size_t other = 0; other < lines->count; other++)
            alike += lines->shapes[other].numbers == shape.numbers;
        if (shape.numbers < (shape.word.begin ? 2 : 1) || alike <= most) continue;
        most = alike;
        *file = (trivet_word_file){
            .columns = shape.numbers, .rows = SIZE_MAX, .has_words = shape.word.begin};
    }
    return most && 2 * most >= lines->count;
}

/* Nodes' and items' vectors have a number as their word, which alone has no point. */
static bool has_numbered_words(const sample *lines) {
    for (const line_shape *shape = lines->shapes; shape < lines->shapes + lines->count; shape++)
        if (shape->word.begin || shape->numbers < 3 || shape->integers != 1 ||
            !shape->begins_with_integer)
            return false;
    return lines->count > 1;
}

bool trivet_words_start(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_word_file *file = &reader->adapter->words;
    sample lines = {0};
    take_sample(reader, request, &lines);
    if (lines.is_table) return false;
    if (read_counts(&reader->stream, &lines, file)) {
        trivet_lines_consume(&reader->stream, lines.first.next);
        return true;
    }
    if (!find_columns(&lines, file) || 2 * lines.with_delimiter > lines.count) return false;
    /* "call 555 1234" and "42" are texts where those are likely. */
    const bool is_rows = request->content == TRIVET_CONTENT_ROWS;
    const bool is_sure = (lines.has_fraction && file->columns > 1) ||
                         (is_rows && (lines.count > 1 || file->columns > 2) && !lines.has_phrase) ||
                         (is_rows && lines.count > 1 && file->columns > 2);
    if (request->takes_texts && !is_sure) return false;
    if (has_numbered_words(&lines)) {
        file->has_words = true;
        file->columns--;
        trivet_adapter_note(reader, "taking each line's first number as its name");
    }
    if (!file->has_words)
        trivet_adapter_note(reader, "taking all of each line as its vector, of dimension %zu",
                            file->columns);
    trivet_lines_consume(&reader->stream, lines.first.begin);
    return true;
}

/* Adds the numbers from `at` to the line's end, and returns how many, or 0 if one is not. */
static size_t add_numbers(trivet_json_text *record, const char *at, const char *end) {
    char *out = trivet_json_text_reserve(record, 3 * (size_t)(end - at) + 2);
    if (!out) return 0;
    size_t count = 0;
    for (; at < end; count++) {
        *out++ = count ? ',' : '[';
        at = trivet_spelt_number_copy(at, '.', &out);
        if (!at || (at < end && *at != ' ')) return 0;
        while (*at == ' ') at++;
    }
    *out++ = ']';
    if (count) trivet_json_text_wrote(record, out);
    return count;
}

static bool refuse_line(trivet_json_reader *reader, trivet_span line) {
    const trivet_word_file *file = &reader->adapter->words;
    const line_shape shape = shape_of(line);
    const size_t numbers = shape.tokens - (file->has_words && shape.tokens);
    if (shape.tokens > shape.numbers + file->has_words && shape.numbers < file->columns) {
        const trivet_span token = last_token(shape.word);
        return TRIVET_RECORD_FAIL(reader, SYNTAX, TRIVET_KEY_EMBEDDING, "\"%.*s\" is not a number",
                                  (int)trivet_min(trivet_span_length(token), SHOWN_BYTES),
                                  token.begin);
    }
    return TRIVET_RECORD_FAIL(reader, VALUE, TRIVET_KEY_EMBEDDING,
                              "has %zu numbers, and the file's rows have %zu",
                              trivet_min(numbers, shape.numbers), file->columns);
}

static bool build(trivet_json_text *record, trivet_span line, trivet_span word, size_t columns) {
    trivet_json_text_open(record);
    if (word.end > word.begin) {
        trivet_json_text_key(record, "name");
        trivet_json_text_quote(record, word);
    }
    trivet_json_text_key(record, "embedding");
    return add_numbers(record, trim_spaces((trivet_span){word.end, line.end}).begin, line.end) ==
               columns ||
           record->has_failed;
}

static bool check_count(trivet_json_reader *reader) {
    const size_t rows = reader->adapter->words.rows;
    if (reader->is_stuck || rows == SIZE_MAX || rows == reader->stream.count) return false;
    return TRIVET_READ_STOP(
        reader, VALUE,
        "the first line gives %zu rows, and the file has %zu: it was cut or added to", rows,
        reader->stream.count);
}

bool trivet_words_next(trivet_json_reader *reader, const trivet_read_request *request) {
    (void)request;
    const trivet_word_file *file = &reader->adapter->words;
    trivet_json_text *record = &reader->adapter->built;
    trivet_line found;
    if (!trivet_line_begin_record(reader, &found)) return check_count(reader);
    const trivet_span line = trim_spaces(trivet_line_text(&reader->stream, found));
    trivet_lines_consume(&reader->stream, found.next);
    const char *space = memchr(line.begin, ' ', trivet_span_length(line));
    const trivet_span word = {line.begin, !file->has_words ? line.begin : space ? space : line.end};
    /* A few of GloVe's words have spaces in them. */
    return ((build(record, line, word, file->columns) ||
             (file->has_words && shape_of(line).word.begin &&
              build(record, line, shape_of(line).word, file->columns))) ||
            refuse_line(reader, line)) &&
           trivet_json_text_give(record, reader);
}
