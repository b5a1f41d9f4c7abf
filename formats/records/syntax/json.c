#include "formats/records/syntax/json.h"

#include <trivet/files.h>

#include "formats/records/syntax/input.h"

enum { QUOTED_BYTES = 20, PATIENCE_MS = 1000 };

/* Moves to the start of the next line, or to the end. */
static void drop_line(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    for (;;) {
        const char *at = trivet_input_at(stream);
        const char *end = memchr(at, '\n', trivet_input_left(stream));
        trivet_input_consume(stream, end ? (size_t)(end + 1 - at) : trivet_input_left(stream));
        if (end || !trivet_input_read(reader)) return;
    }
}

/* Skips spaces and byte-order marks, which concatenated files also have in the middle. Returns
 * false if nothing follows. */
static bool find_content(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    const size_t mark = strlen(TRIVET_BYTE_ORDER_MARK);
    for (;;) {
        const char *at = trivet_input_at(stream);
        trivet_input_consume(stream, (size_t)(trivet_skip_spaces(at) - at));
        const size_t left = trivet_input_left(stream);
        if (memcmp(trivet_input_at(stream), TRIVET_BYTE_ORDER_MARK, trivet_min(left, mark)) != 0)
            return true;
        if (left >= mark)
            trivet_input_consume(stream, mark);
        else if (!trivet_input_read(reader))
            return left && !reader->is_stuck;
    }
}

/* Drops a broken record's first line and, if it had more, those that look like the rest of it. Any
 * line that it seemed to take in may be a good record. */
static void drop_broken(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    do drop_line(reader);
    while (stream->is_spread && find_content(reader) &&
           strchr("\"]}[-0123456789", *trivet_input_at(stream)));
    stream->is_broken = false;
}

/* Consumes `next` if it is a bracket or comma of the array that holds the records. */
static bool take_punctuation(trivet_stream *stream, char next) {
    const trivet_stream_state state = stream->state;
    if ((next == '[' && state == TRIVET_STREAM_AT_START) ||
        (next == ',' && state == TRIVET_STREAM_AFTER_ITEM))
        stream->state = TRIVET_STREAM_BEFORE_ITEM;
    else if (next == ']' &&
             (state == TRIVET_STREAM_BEFORE_ITEM || state == TRIVET_STREAM_AFTER_ITEM))
        stream->state = TRIVET_STREAM_AFTER_ARRAY;
    else
        return false;
    trivet_input_consume(stream, 1);
    return true;
}

/* After a fault in the current record's shape. Only among lines can the next one be found. */
static bool break_off(trivet_json_reader *reader) {
    reader->stream.is_broken = true;
    if (reader->stream.state != TRIVET_STREAM_IN_LINES) reader->is_stuck = true;
    return false;
}

static bool refuse_stray_text(trivet_json_reader *reader, bool skips) {
    static const char *const expected[] = {[TRIVET_STREAM_IN_LINES] = "an object",
                                           [TRIVET_STREAM_BEFORE_ITEM] = "an object",
                                           [TRIVET_STREAM_AFTER_ITEM] = "',' or ']'",
                                           [TRIVET_STREAM_AFTER_ARRAY] = "nothing after the array"};
    trivet_stream *stream = &reader->stream;
    const char *at = trivet_input_at(stream);
    /* A file of some other known kind would give nothing but bad lines. */
    if (skips && stream->state == TRIVET_STREAM_AT_START &&
        strcmp(trivet_file_describe(at, trivet_input_left(stream)), "text") == 0)
        stream->state = TRIVET_STREAM_IN_LINES;
    if (stream->state != TRIVET_STREAM_AT_START) {
        reader->record.is_item = stream->state == TRIVET_STREAM_AFTER_ITEM;
        stream->count +=
            stream->state == TRIVET_STREAM_IN_LINES || stream->state == TRIVET_STREAM_BEFORE_ITEM;
        trivet_record_expect(reader, TRIVET_NO_KEY, at, expected[stream->state]);
        return break_off(reader);
    }
    int readable = 0;
    while (readable < QUOTED_BYTES && at[readable] >= ' ' && at[readable] <= '~') readable++;
    return TRIVET_READ_STOP(reader, SYNTAX,
                            "this is %s, not JSON Lines in UTF-8 with an object on each line%s%.*s",
                            trivet_file_describe(at, trivet_input_left(stream)),
                            readable ? "; it begins: " : "", readable, at);
}

/* Whether the bracket at `start` opens one vector rather than the array of all records. */
static bool opens_vector(trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    if (*trivet_input_at(stream) != '[') return false;
    if (stream->state != TRIVET_STREAM_AT_START) return true;
    while (!*trivet_skip_spaces(trivet_input_at(stream) + 1) && stream->filled < TRIVET_READ_BYTES)
        if (!trivet_input_read(reader)) break;
    return !strchr(reader->adapter ? "{[]\"" : "{[]",
                   *trivet_skip_spaces(trivet_input_at(stream) + 1));
}

/* Whether a record that is not an object begins here. */
static bool opens_bare_value(trivet_json_reader *reader, const trivet_read_request *request) {
    const char next = *trivet_input_at(&reader->stream);
    if (reader->adapter && reader->stream.state == TRIVET_STREAM_BEFORE_ITEM)
        return next == '[' || next == '"';
    return request->content == TRIVET_CONTENT_ROWS && trivet_read_request_has_input(request) &&
           opens_vector(reader);
}

/* Moves to the brace that opens the next record. */
static bool find_record(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_stream *stream = &reader->stream;
    while (find_content(reader)) {
        const char next = *trivet_input_at(stream);
        const bool is_bare = opens_bare_value(reader, request);
        if (reader->is_stuck) return false;
        if (!is_bare && take_punctuation(stream, next)) continue;
        if ((next != '{' && !is_bare) || stream->state >= TRIVET_STREAM_AFTER_ITEM)
            return refuse_stray_text(reader, request->content == TRIVET_CONTENT_TASKS ||
                                                 request->content == TRIVET_CONTENT_TEXTS);
        stream->state = stream->state == TRIVET_STREAM_BEFORE_ITEM ? TRIVET_STREAM_AFTER_ITEM
                                                                   : TRIVET_STREAM_IN_LINES;
        stream->count++;
        reader->record.is_item = stream->state == TRIVET_STREAM_AFTER_ITEM;
        return true;
    }
    if (reader->is_stuck ||
        (stream->state != TRIVET_STREAM_BEFORE_ITEM && stream->state != TRIVET_STREAM_AFTER_ITEM))
        return false;
    return TRIVET_READ_STOP(reader, SYNTAX, "the file is cut off: its array is not closed");
}

/* Whether the line after `line_end` begins another record, since no JSON could go on with it. */
static bool begins_record(const char *line_end, size_t depth) {
    if (line_end[1] != '{') return false;
    const char *last = line_end;
    while (strchr(" \t\r\n", *last)) last--;
    return *last != ':' && *last != '[' && (*last != ',' || depth == 1);
}

static bool starts_with_brace(const char *line) { return line[strspn(line, " \t")] == '{'; }

/* At a line break in an open record: whether the record has no more lines. A writer that has kept
 * each record to one line, and now falls silent, is taken to be waiting for this one's answer. */
static bool lacks_more_lines(trivet_json_reader *reader, const trivet_scan *scan, bool is_awaited) {
    trivet_stream *stream = &reader->stream;
    if (stream->state != TRIVET_STREAM_IN_LINES) return false;
    if (scan->offset + 1 == trivet_input_left(stream)) {
        const bool has_members = *trivet_skip_spaces(trivet_input_at(stream) + 1);
        if (is_awaited && has_members && !stream->has_spread &&
            !trivet_input_poll(reader, PATIENCE_MS))
            return true;
        (void)trivet_input_read(reader);
    }
    const char *line_end = trivet_input_at(stream) + scan->offset;
    /* Otherwise each of many lines that are cut alike would take in all those after it. */
    if (stream->line < stream->broken_end_line && starts_with_brace(line_end + 1)) return true;
    return begins_record(line_end, scan->depth);
}

static bool refuse_unclosed(trivet_json_reader *reader, const trivet_scan *scan,
                            const char *cause) {
    trivet_stream *stream = &reader->stream;
    const char *record = trivet_input_at(stream);
    const size_t breaks = trivet_span_count((trivet_span){record, record + scan->offset}, '\n');
    stream->broken_end_line = trivet_max(stream->broken_end_line, stream->line + breaks);
    if (!reader->is_stuck)
        trivet_record_refuse(reader, TRIVET_REFUSE_SYNTAX, TRIVET_NO_KEY, "%s", cause);
    return break_off(reader);
}

/* A string ends with its line, so if the limit falls within one, as for a huge text, the next
 * record can be found. The scan has gone past the limit, so this one stops at a NUL that is put
 * there. */
static bool refuse_too_long(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    char *record = stream->buffer + stream->start;
    const char displaced = record[TRIVET_MAX_RECORD_BYTES];
    trivet_scan scan = {0};
    record[TRIVET_MAX_RECORD_BYTES] = '\0';
    (void)trivet_scan_continue(&scan, record);
    record[TRIVET_MAX_RECORD_BYTES] = displaced;
    if (!scan.in_string) reader->is_stuck = true;
    trivet_record_refuse(reader, TRIVET_REFUSE_LIMIT, TRIVET_NO_KEY, "%s the limit of %d MiB",
                         scan.in_string ? "a string takes the record past"
                                        : "the object is not closed within",
                         TRIVET_MAX_RECORD_BYTES >> 20);
    return break_off(reader);
}

/* Whether so many bytes of an open object seem to be many records, and not one huge value. */
static bool holds_many(trivet_span json) {
    enum { MANY = 64 };
    return trivet_span_count(json, ']') >= MANY || trivet_span_count(json, '"') >= MANY;
}

/* Raises `limit` for an object that wraps many records, or refuses the object. */
static bool raise_limit(trivet_json_reader *reader, bool may_wrap, size_t *limit) {
    const char *record = trivet_input_at(&reader->stream);
    if (*limit == TRIVET_MAX_WRAPPER_BYTES)
        return TRIVET_READ_STOP(
            reader, LIMIT, "one object is past the limit of %d MiB; save its records as JSON Lines",
            TRIVET_MAX_WRAPPER_BYTES >> 20);
    if (!may_wrap || !holds_many((trivet_span){record, record + *limit}))
        return refuse_too_long(reader);
    *limit = TRIVET_MAX_WRAPPER_BYTES;
    return true;
}

/* Reads until the record's closing brace is in the buffer. */
static bool frame_record(trivet_json_reader *reader, bool is_awaited, bool may_wrap) {
    trivet_stream *stream = &reader->stream;
    trivet_scan scan = {.stops_at_lines = true};
    /* A line that begins with a brace may be the next record, which was sent with a cut one. */
    bool may_be_one_line = true;
    /* Text that the caller gave whole is in memory already. */
    size_t limit = reader->options.descriptor < 0 ? SIZE_MAX : TRIVET_MAX_RECORD_BYTES;
    for (;;) {
        const bool is_closed = trivet_scan_continue(&scan, trivet_input_at(stream));
        if (scan.offset > limit && !raise_limit(reader, may_wrap, &limit)) return false;
        if (is_closed) {
            stream->length = scan.offset;
            stream->has_spread = stream->has_spread || stream->is_spread;
            return true;
        }
        const char *stop = trivet_input_at(stream) + scan.offset;
        stop += *stop == '\\';
        if (*stop == '\n') {
            if (scan.in_string)
                return refuse_unclosed(reader, &scan,
                                       "a string is not closed before the end of its line");
            if (lacks_more_lines(reader, &scan, is_awaited && may_be_one_line))
                return refuse_unclosed(reader, &scan, "cut off: the object is not closed");
            stream->is_spread = true;
            scan.offset++;
            may_be_one_line = trivet_input_at(stream)[scan.offset] == '{';
        } else if (stop < stream->buffer + stream->filled) {
            (void)refuse_unclosed(reader, &scan,
                                  "holds a zero byte: the file is damaged, or is not UTF-8");
            /* In the first record it means another encoding, so no later line is any better. */
            if (stream->count == 1) reader->is_stuck = true;
            return false;
        } else if (!trivet_input_read(reader)) {
            return refuse_unclosed(reader, &scan, "cut off: the object is not closed");
        }
    }
}

/* Stray text after a record spoils that record, or else its line would get two answers. This does
 * not wait for the line's end, which a writer may never send. */
static bool check_line_end(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    if (stream->state != TRIVET_STREAM_IN_LINES) return true;
    if (stream->length == trivet_input_left(stream) && trivet_input_poll(reader, 0))
        (void)trivet_input_read(reader);
    if (reader->is_stuck) return false;
    const char *next = trivet_input_at(stream) + stream->length;
    next += strspn(next, " \t");
    if (strchr("\r\n{[" TRIVET_BYTE_ORDER_MARK, *next)) return true;
    trivet_record_expect(reader, TRIVET_NO_KEY, next, "the end of the line");
    stream->is_spread = false;
    return break_off(reader);
}

static bool take_value(trivet_json_reader *reader) {
    const char *value = trivet_input_at(&reader->stream);
    reader->record.json = (trivet_span){value, value + reader->stream.length};
    return true;
}

bool trivet_json_next(trivet_json_reader *reader, const trivet_read_request *request,
                      bool may_wrap) {
    trivet_stream *stream = &reader->stream;
    trivet_input_consume(stream, stream->length);
    stream->length = 0;
    if (stream->is_broken) drop_broken(reader);
    stream->is_spread = false;
    return find_record(reader, request) && frame_record(reader, request->is_awaited, may_wrap) &&
           check_line_end(reader) && take_value(reader);
}

/* Reads on, and keeps the current record, which may have been built elsewhere. */
static bool look_ahead(trivet_json_reader *reader, const trivet_read_request *request) {
    const bool is_in_buffer = reader->record.json.begin == trivet_input_at(&reader->stream);
    const bool has_more = trivet_input_look_ahead(reader, request);
    if (is_in_buffer) (void)take_value(reader);
    return has_more;
}

bool trivet_json_is_alone(trivet_json_reader *reader, const trivet_read_request *request) {
    const trivet_stream *stream = &reader->stream;
    if (stream->state != TRIVET_STREAM_IN_LINES || stream->count > 1) return false;
    /* It reads on to the end of the next line, whose start the caller may look at. */
    while (!strchr(trivet_skip_spaces(reader->record.json.end), '\n') &&
           trivet_input_left(stream) - stream->length < TRIVET_READ_BYTES)
        if (!look_ahead(reader, request)) return !*trivet_skip_spaces(reader->record.json.end);
    return false;
}

trivet_key_set trivet_json_later_keys(trivet_json_reader *reader,
                                      const trivet_read_request *request) {
    enum { MOST_BYTES = 16 << 20 };
    const trivet_stream *stream = &reader->stream;
    while (trivet_input_left(stream) < MOST_BYTES && look_ahead(reader, request)) continue;
    trivet_key_set keys = 0;
    for (const char *at = trivet_input_at(stream) + stream->length;
         *(at += strspn(at, " \t\r\n,")) == '{';) {
        trivet_cursor cursor = {.at = at};
        for (trivet_span name, value; trivet_next_member(&cursor, &name, &value);)
            keys |= UINT64_C(1) << trivet_key_find(request->keys, trivet_span_inside(name));
        if (cursor.expected) break;
        at = cursor.at + 1;
    }
    return keys & request->keys;
}
