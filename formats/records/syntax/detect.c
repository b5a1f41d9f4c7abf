/* Finds a text file's format from its first lines and, where they leave doubt, from its name. */
#include "formats/io/describe.h"
#include "formats/records/adapter/adapter.h"
#include "formats/records/adapter/items.h"
#include "formats/records/csv/csv.h"
#include "formats/records/syntax/lines.h"

#include <ctype.h>

static bool has_ending(const trivet_json_reader *reader, const char *endings) {
    return trivet_path_has_ending(reader->adapter->given.path, endings);
}

/* Returns the offset of the first byte that is neither a space nor a byte-order mark. */
static size_t find_content(trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    const size_t mark = strlen(TRIVET_BYTE_ORDER_MARK);
    for (size_t offset = 0; offset < TRIVET_SAMPLE_BYTES;) {
        const char *at = trivet_skip_spaces(trivet_input_at(stream) + offset);
        offset = (size_t)(at - trivet_input_at(stream));
        const size_t left = trivet_input_left(stream) - offset;
        if (memcmp(at, TRIVET_BYTE_ORDER_MARK, trivet_min(left, mark)) != 0) return offset;
        if (left >= mark)
            offset += mark;
        else if (!trivet_input_read(reader))
            return offset;
    }
    return trivet_input_left(stream);
}

/* A text or a cell may begin with a bracket too, as in "[urgent] call me". */
static bool begins_json(const trivet_json_reader *reader, const char *at) {
    if (*at != '{' && *at != '[') return false;
    const char *inside = trivet_skip_spaces(at + 1);
    if (*at == '[' && !strchr("{[]\"-0123456789", *inside) && strncmp(inside, "NaN", 3) != 0 &&
        strncmp(inside, "Inf", 3) != 0 && strncmp(inside, "null", 4) != 0)
        return false;
    const bool is_word = *at == '{' && isalpha((unsigned char)*inside);
    if ((!is_word && !has_ending(reader, "txt csv tsv")) || *inside == '"') return true;
    trivet_scan line = {.stops_at_lines = true};
    return !trivet_scan_continue(&line, at) ||
           strchr("\r\n", at[line.offset + strspn(at + line.offset, " ")]);
}

static bool is_json_line(trivet_span line) {
    return strncmp(line.begin, "{\"", 2) == 0 ||
           (*line.begin == '[' && strchr("-0123456789", line.begin[1]) &&
            trivet_span_count(line, ',') && trivet_span_of_value(line.begin).end == line.end);
}

/* Whether it is JSON Lines whose first lines are damaged. Text may quote a few such lines. */
static bool has_json_lines(trivet_json_reader *reader, const trivet_read_request *request) {
    size_t count = 0;
    size_t json = 0;
    for (trivet_line line = {0};
         count < TRIVET_SAMPLE_LINES && trivet_line_sample(reader, request, &line); count++)
        json += is_json_line(trivet_line_text(&reader->stream, line));
    return has_ending(reader, "txt") ? 2 * json > count : json;
}

/* Whether the first line that is no comment begins a document or a mapping, even in a list. */
static bool begins_yaml(trivet_json_reader *reader, const trivet_read_request *request) {
    for (trivet_line line = {0}; trivet_line_sample(reader, request, &line);) {
        const char *at = trivet_span_trim(trivet_line_text(&reader->stream, line)).begin;
        if (*at == '#') continue;
        if (strncmp(at, "- ", 2) == 0) at += 2;
        const size_t key = strcspn(at, ":,;\t\r\n");
        return strncmp(at, "---", 3) == 0 || strncmp(at, "%YAML", 5) == 0 ||
               (at[key] == ':' && strchr(" \r\n", at[key + 1]));
    }
    return false;
}

/* So that the format does not depend on where a read ended. */
static void read_first_line(trivet_json_reader *reader, const trivet_read_request *request,
                            size_t offset) {
    const trivet_stream *stream = &reader->stream;
    while (trivet_input_left(stream) < offset + TRIVET_SAMPLE_BYTES) {
        const char *content = trivet_input_at(stream) + offset;
        const char *inside =
            *content == '[' || *content == '{' ? trivet_skip_spaces(content + 1) : content;
        const bool has_line = strchr(inside, '\n');
        /* JSON says what it is in its first line, and its writer may be waiting. */
        if (has_line && (begins_json(reader, content) ||
                         trivet_input_left(stream) >= TRIVET_TEXT_SIGNATURE_BYTES))
            return;
        if (!(has_line || *content == '{' || *content == '['
                  ? trivet_input_look_ahead(reader, request)
                  : trivet_input_read(reader)))
            return;
    }
}

static bool check_is_text(trivet_json_reader *reader, const trivet_read_request *request) {
    const trivet_stream *stream = &reader->stream;
    const char *start = trivet_input_at(stream);
    if (reader->is_stuck || trivet_is_plain_text(start, trivet_input_left(stream)))
        return !reader->is_stuck;
    static const char *const wanted[] = {[TRIVET_CONTENT_ROWS] = "vectors or texts",
                                         [TRIVET_CONTENT_AGENTS] = "agents",
                                         [TRIVET_CONTENT_TASKS] = "tasks",
                                         [TRIVET_CONTENT_TEXTS] = "texts"};
    const bool wants_names = !trivet_read_request_has_input(request) && request->takes_ids &&
                             request->content == TRIVET_CONTENT_ROWS;
    trivet_error whole = {0};
    whole.status =
        trivet_refuse_file(start, trivet_input_left(stream), reader->adapter->given.path,
                           wants_names ? "rows' names" : wanted[request->content], &whole);
    /* The input is at fault as it is after any bad record, but the message needs no line. */
    (void)TRIVET_READ_STOP(reader, SYNTAX, "%s", whole.message);
    reader->error = whole;
    return false;
}

static bool read_as(trivet_json_reader *reader, trivet_next_record *next, bool is_converted) {
    reader->adapter->next = next;
    reader->adapter->is_converted = is_converted;
    return !reader->is_stuck;
}

static bool read_as_plain_text(trivet_json_reader *reader, const trivet_read_request *request) {
    if (reader->is_stuck) return false;
    if (request->content == TRIVET_CONTENT_AGENTS)
        return TRIVET_READ_STOP(
            reader, SYNTAX,
            "this is plain text; agents are in JSON, in YAML, or in CSV with a text and a label");
    if (request->content == TRIVET_CONTENT_ROWS && !request->takes_texts && request->takes_vectors)
        return TRIVET_READ_STOP(reader, ORIGIN, "this is plain text, with no vectors in it");
    if (!has_ending(reader, "txt"))
        trivet_adapter_note(reader, "reading plain text, a line at a time");
    return read_as(reader, trivet_plain_next, false);
}

bool trivet_format_detect(trivet_json_reader *reader, const trivet_read_request *request) {
    const size_t offset = find_content(reader);
    read_first_line(reader, request, offset);
    const bool is_named_yaml = has_ending(reader, "yaml yml");
    if (offset == trivet_input_left(&reader->stream) ||
        (!is_named_yaml && begins_json(reader, trivet_input_at(&reader->stream) + offset)))
        return read_as(reader, trivet_items_next, false);
    if (!check_is_text(reader, request)) return false;
    if (has_ending(reader, "json jsonl ndjson")) return read_as(reader, trivet_items_next, false);
    const bool is_named_csv = trivet_csv_is_named(reader);
    if (!is_named_csv && !is_named_yaml && has_json_lines(reader, request))
        return read_as(reader, trivet_items_next, false);
    if (is_named_yaml || (!is_named_csv && request->content == TRIVET_CONTENT_AGENTS &&
                          begins_yaml(reader, request)))
        return trivet_yaml_convert(reader) && read_as(reader, trivet_items_next, true);
    if (request->content != TRIVET_CONTENT_TEXTS && trivet_read_request_has_input(request) &&
        trivet_words_start(reader, request))
        return read_as(reader, trivet_words_next, true);
    if (!reader->is_stuck && trivet_csv_start(reader, request))
        return read_as(reader, trivet_csv_next, true);
    return read_as_plain_text(reader, request);
}
