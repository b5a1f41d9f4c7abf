#include "formats/records/stream.h"

#include <trivet/files.h>

#include "formats/io/support.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 18, QUOTED_BYTES = 20, PATIENCE_MS = 1000 };

/* A batch with a `most` ends after this much JSON, which bounds its memory. */
enum { MOST_BATCH_BYTES = 64 << 20 };

/* A refusal after which no next record can be found. */
#define STOP(reader, why, ...) \
    ((reader)->is_stuck = true, TRIVET_RECORD_FAIL(reader, why, TRIVET_NO_KEY, __VA_ARGS__))

static bool has_input(const trivet_json_reader *reader, int wait_ms) {
    struct pollfd file = {.fd = reader->options.descriptor, .events = POLLIN};
    return reader->stream.has_ended || poll(&file, 1, wait_ms) != 0;
}

/* Discards the bytes before `start`, and reads more. False at the end, and after a failure. */
static bool read_more(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    if (stream->has_ended || reader->is_stuck) return false;
    stream->filled -= stream->start;
    if (stream->start) memmove(stream->buffer, stream->buffer + stream->start, stream->filled + 1);
    stream->start = 0;
    if (stream->filled + READ_BYTES > stream->capacity) {
        const size_t capacity = 2 * stream->filled + READ_BYTES;
        char *buffer = realloc(stream->buffer, capacity + 1);
        if (!buffer) return trivet_read_check(reader, trivet_out_of_memory(&reader->error));
        stream->buffer = buffer;
        stream->capacity = capacity;
    }
    ssize_t got;
    do got = read(reader->options.descriptor, stream->buffer + stream->filled, READ_BYTES);
    while (got < 0 && (errno == EINTR || (errno == EAGAIN && has_input(reader, -1))));
    if (got < 0) return trivet_read_check(reader, REFUSE_ERRNO(&reader->error, "cannot read"));
    stream->has_ended = !got;
    stream->filled += (size_t)got;
    stream->buffer[stream->filled] = '\0';
    return got > 0;
}

static size_t bytes_left(const trivet_stream *stream) { return stream->filled - stream->start; }

static void consume(trivet_stream *stream, size_t bytes) {
    const char *at = trivet_stream_record(stream);
    stream->line += trivet_span_count((trivet_span){at, at + bytes}, '\n');
    stream->start += bytes;
}

/* Moves to the start of the next line, or to the end. */
static void drop_line(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    for (;;) {
        const char *at = trivet_stream_record(stream);
        const char *end = memchr(at, '\n', bytes_left(stream));
        consume(stream, end ? (size_t)(end + 1 - at) : bytes_left(stream));
        if (end || !read_more(reader)) return;
    }
}

/* Skips spaces and byte-order marks, which concatenated files also have in the middle. Returns
 * false if nothing follows. */
static bool find_content(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    const size_t mark = strlen(TRIVET_BYTE_ORDER_MARK);
    for (;;) {
        const char *at = trivet_stream_record(stream);
        consume(stream, (size_t)(trivet_skip_spaces(at) - at));
        const size_t left = bytes_left(stream);
        if (memcmp(trivet_stream_record(stream), TRIVET_BYTE_ORDER_MARK, trivet_min(left, mark)) !=
            0)
            return true;
        if (left >= mark)
            consume(stream, mark);
        else if (!read_more(reader))
            return left && !reader->is_stuck;
    }
}

/* Drops a broken record's first line and, if it had more, those that look like the rest of it. Any
 * line that it seemed to take in may be a good record. */
static void drop_broken(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    do drop_line(reader);
    while (stream->is_spread && find_content(reader) &&
           strchr("\"]}[-0123456789", *trivet_stream_record(stream)));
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
    consume(stream, 1);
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
    const char *at = trivet_stream_record(stream);
    /* A file of some other known kind would give nothing but bad lines. */
    if (skips && stream->state == TRIVET_STREAM_AT_START &&
        strcmp(trivet_file_describe(at, bytes_left(stream)), "text") == 0)
        stream->state = TRIVET_STREAM_IN_LINES;
    if (stream->state != TRIVET_STREAM_AT_START) {
        stream->count +=
            stream->state == TRIVET_STREAM_IN_LINES || stream->state == TRIVET_STREAM_BEFORE_ITEM;
        trivet_record_expect(reader, TRIVET_NO_KEY, at, expected[stream->state]);
        return break_off(reader);
    }
    int readable = 0;
    while (readable < QUOTED_BYTES && at[readable] >= ' ' && at[readable] <= '~') readable++;
    return STOP(reader, SYNTAX,
                "this is %s, not JSON Lines in UTF-8 with an object on each line%s%.*s",
                trivet_file_describe(at, bytes_left(stream)), readable ? "; it begins: " : "",
                readable, at);
}

/* Whether the bracket at `start` opens one record rather than the array of all records. */
static bool opens_list(trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    if (*trivet_stream_record(stream) != '[') return false;
    if (stream->state != TRIVET_STREAM_AT_START) return true;
    while (!*trivet_skip_spaces(trivet_stream_record(stream) + 1) && stream->filled < READ_BYTES)
        if (!read_more(reader)) break;
    return !strchr("{[]", *trivet_skip_spaces(trivet_stream_record(stream) + 1));
}

/* Moves to the brace that opens the next record. */
static bool find_record(trivet_json_reader *reader, trivet_framing framing) {
    trivet_stream *stream = &reader->stream;
    while (find_content(reader)) {
        const char next = *trivet_stream_record(stream);
        const bool is_list = framing.takes_lists && opens_list(reader);
        if (reader->is_stuck) return false;
        if (!is_list && take_punctuation(stream, next)) continue;
        if ((next != '{' && !is_list) || stream->state >= TRIVET_STREAM_AFTER_ITEM)
            return refuse_stray_text(reader, framing.skips);
        stream->state = stream->state == TRIVET_STREAM_BEFORE_ITEM ? TRIVET_STREAM_AFTER_ITEM
                                                                   : TRIVET_STREAM_IN_LINES;
        stream->count++;
        return true;
    }
    if (reader->is_stuck ||
        (stream->state != TRIVET_STREAM_BEFORE_ITEM && stream->state != TRIVET_STREAM_AFTER_ITEM))
        return false;
    return STOP(reader, SYNTAX, "the file is cut off: its array is not closed");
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
    if (scan->offset + 1 == bytes_left(stream)) {
        const bool has_members = *trivet_skip_spaces(trivet_stream_record(stream) + 1);
        if (is_awaited && has_members && !stream->has_spread && !has_input(reader, PATIENCE_MS))
            return true;
        (void)read_more(reader);
    }
    const char *line_end = trivet_stream_record(stream) + scan->offset;
    /* Otherwise each of many lines that are cut alike would take in all those after it. */
    if (stream->line < stream->broken_end_line && starts_with_brace(line_end + 1)) return true;
    return begins_record(line_end, scan->depth);
}

static bool refuse_unclosed(trivet_json_reader *reader, const trivet_scan *scan,
                            const char *cause) {
    trivet_stream *stream = &reader->stream;
    const char *record = trivet_stream_record(stream);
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

/* Reads until the record's closing brace is in the buffer. */
static bool frame_record(trivet_json_reader *reader, bool is_awaited) {
    trivet_stream *stream = &reader->stream;
    trivet_scan scan = {.stops_at_lines = true};
    /* A line that begins with a brace may be the next record, which was sent with a cut one. */
    bool may_be_one_line = true;
    for (;;) {
        const bool is_closed = trivet_scan_continue(&scan, trivet_stream_record(stream));
        /* Text that the caller gave whole is in memory already. */
        if (scan.offset > TRIVET_MAX_RECORD_BYTES && reader->options.descriptor >= 0)
            return refuse_too_long(reader);
        if (is_closed) {
            stream->length = scan.offset;
            stream->has_spread = stream->has_spread || stream->is_spread;
            return true;
        }
        const char *stop = trivet_stream_record(stream) + scan.offset;
        stop += *stop == '\\';
        if (*stop == '\n') {
            if (scan.in_string)
                return refuse_unclosed(reader, &scan,
                                       "a string is not closed before the end of its line");
            if (lacks_more_lines(reader, &scan, is_awaited && may_be_one_line))
                return refuse_unclosed(reader, &scan, "cut off: the object is not closed");
            stream->is_spread = true;
            scan.offset++;
            may_be_one_line = trivet_stream_record(stream)[scan.offset] == '{';
        } else if (stop < stream->buffer + stream->filled) {
            (void)refuse_unclosed(reader, &scan,
                                  "holds a zero byte: the file is damaged, or is not UTF-8");
            /* In the first record it means another encoding, so no later line is any better. */
            if (stream->count == 1) reader->is_stuck = true;
            return false;
        } else if (!read_more(reader)) {
            return refuse_unclosed(reader, &scan, "cut off: the object is not closed");
        }
    }
}

/* Stray text after a record spoils that record, or else its line would get two answers. This does
 * not wait for the line's end, which a writer may never send. */
static bool check_line_end(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    if (stream->state != TRIVET_STREAM_IN_LINES) return true;
    if (stream->length == bytes_left(stream) && has_input(reader, 0)) (void)read_more(reader);
    if (reader->is_stuck) return false;
    const char *next = trivet_stream_record(stream) + stream->length;
    next += strspn(next, " \t");
    if (strchr("\r\n{[" TRIVET_BYTE_ORDER_MARK, *next)) return true;
    trivet_record_expect(reader, TRIVET_NO_KEY, next, "the end of the line");
    stream->is_spread = false;
    return break_off(reader);
}

bool trivet_stream_next(trivet_json_reader *reader, trivet_framing framing) {
    trivet_stream *stream = &reader->stream;
    if (stream->is_unread) {
        stream->is_unread = false;
        return true;
    }
    consume(stream, stream->length);
    stream->length = 0;
    if (stream->is_broken) drop_broken(reader);
    stream->is_spread = false;
    trivet_read_report_progress(reader);
    return find_record(reader, framing) && frame_record(reader, framing.is_awaited) &&
           check_line_end(reader);
}

bool trivet_stream_is_ready(const trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    return *trivet_skip_spaces(trivet_stream_record(stream) + stream->length) ||
           has_input(reader, 0);
}

bool trivet_batch_has_room(const trivet_json_reader *reader, const trivet_json_options *options,
                           size_t count, size_t bytes) {
    return count < options->most && (bytes < MOST_BATCH_BYTES || options->most == SIZE_MAX) &&
           (options->waits || !count || trivet_stream_is_ready(reader));
}
