#include "cli/json/records.h"

#include <trivet/files.h>

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/text.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 18, MAX_WARNINGS = 100, QUOTED_BYTES = 20 };

void records_resume(records *input, const char *name, int descriptor, span taken,
                    trivet_names keys) {
    *input = (records){.name = name,
                       .keys = keys,
                       .line = 1,
                       .descriptor = descriptor,
                       .buffer = allocated(calloc(span_length(taken) + 1, 1)),
                       .filled = span_length(taken),
                       .warned = allocated(json_object())};
    if (taken.begin) memcpy(input->buffer, taken.begin, input->filled);
}

bool records_open(records *input, const char *path, trivet_names keys) {
    const char *name = NULL;
    const int descriptor = open_input(path, &name);
    records_resume(input, name, descriptor, (span){0}, keys);
    return descriptor >= 0;
}

void records_close(records *input) {
    if (input->descriptor > STDIN_FILENO) close(input->descriptor);
    free(input->buffer);
    json_decref(input->warned);
}

void records_refuse(records *input, const char *format, ...) {
    char cause[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    /* A whole array may be on one line, so give the item's number too. */
    if (input->state == RECORDS_AFTER_ITEM)
        say("%s: line %zu, item %zu: %s", input->name, input->line, input->count, cause);
    else
        say("%s: line %zu: %s", input->name, input->line, cause);
    input->failed = true;
}

void records_refuse_syntax(records *input, const char *at, const char *expected) {
    input->line += span_count((span){input->buffer + input->start, at}, '\n');
    const size_t quoted = strcspn(at, "\r\n");
    if (quoted)
        records_refuse(input, "expected %s, and found: %.*s", expected,
                       quoted < QUOTED_BYTES ? (int)quoted : QUOTED_BYTES, at);
    else
        records_refuse(input, "expected %s", expected);
}

bool records_should_warn(records *input, const char *topic) {
    if (json_object_get(input->warned, topic) || json_object_size(input->warned) >= MAX_WARNINGS)
        return false;
    return json_object_set_new(input->warned, topic, json_null()) == 0;
}

/* Discards the bytes before `start`, and reads more. Returns false at end of file or on error. */
static bool read_more(records *input) {
    if (input->ended) return false;
    input->filled -= input->start;
    if (input->start) memmove(input->buffer, input->buffer + input->start, input->filled);
    input->start = 0;
    if (input->filled + READ_BYTES > input->capacity) {
        input->capacity = 2 * input->filled + READ_BYTES;
        input->buffer = allocated(realloc(input->buffer, input->capacity + 1));
    }
    const ssize_t got = read(input->descriptor, input->buffer + input->filled, READ_BYTES);
    if (got < 0) say("%s: cannot read: %s", input->name, strerror(errno));
    input->failed = got < 0;
    input->ended = got <= 0;
    input->filled += got > 0 ? (size_t)got : 0;
    input->buffer[input->filled] = '\0';
    return got > 0;
}

static void consume(records *input, size_t bytes) {
    const char *at = input->buffer + input->start;
    input->line += span_count((span){at, at + bytes}, '\n');
    input->start += bytes;
}

/* Skips spaces and byte-order marks, which concatenated files also have in the middle. Returns
 * false if nothing follows. */
static bool find_content(records *input) {
    const size_t mark = strlen(BYTE_ORDER_MARK);
    for (;;) {
        const char *at = input->buffer + input->start;
        consume(input, (size_t)(skip_spaces(at) - at));
        at = input->buffer + input->start;
        const size_t left = input->filled - input->start;
        if (memcmp(at, BYTE_ORDER_MARK, left < mark ? left : mark) != 0) return true;
        if (left >= mark)
            consume(input, mark);
        else if (!read_more(input))
            return left && !input->failed;
    }
}

/* Consumes `next` if it is a bracket or comma of the array that holds the records. */
static bool take_punctuation(records *input, char next) {
    const records_state state = input->state;
    if ((next == '[' && state == RECORDS_AT_START) || (next == ',' && state == RECORDS_AFTER_ITEM))
        input->state = RECORDS_BEFORE_ITEM;
    else if (next == ']' && (state == RECORDS_BEFORE_ITEM || state == RECORDS_AFTER_ITEM))
        input->state = RECORDS_AFTER_ARRAY;
    else
        return false;
    consume(input, 1);
    return true;
}

static void refuse_other_format(records *input) {
    const char *at = input->buffer + input->start;
    int readable = 0;
    while (readable < QUOTED_BYTES && at[readable] >= ' ' && at[readable] <= '~') readable++;
    records_refuse(input, "this is %s, not JSON Lines in UTF-8 with an object on each line%s%.*s",
                   trivet_file_describe(at, input->filled - input->start),
                   readable ? "; it begins: " : "", readable, at);
}

static void refuse_stray_text(records *input) {
    const char *at = input->buffer + input->start;
    if (input->state == RECORDS_AT_START)
        refuse_other_format(input);
    else if (input->state == RECORDS_AFTER_ITEM)
        records_refuse_syntax(input, at, "',' or ']'");
    else if (input->state == RECORDS_AFTER_ARRAY)
        records_refuse_syntax(input, at, "nothing after the array");
    else
        records_refuse_syntax(input, at, "an object");
}

/* Whether the bracket at `start` opens one record rather than the array of all records. */
static bool opens_list(records *input) {
    if (!input->takes_lists || input->buffer[input->start] != '[') return false;
    if (input->state != RECORDS_AT_START) return true;
    while (!*skip_spaces(input->buffer + input->start + 1) && input->filled < READ_BYTES)
        if (!read_more(input)) break;
    return !strchr("{[]", *skip_spaces(input->buffer + input->start + 1));
}

/* Moves to the brace that opens the next record. */
static bool find_record(records *input) {
    while (find_content(input)) {
        const char next = input->buffer[input->start];
        const bool is_list = opens_list(input);
        if (!is_list && take_punctuation(input, next)) continue;
        if ((next != '{' && !is_list) || input->state == RECORDS_AFTER_ITEM ||
            input->state == RECORDS_AFTER_ARRAY) {
            refuse_stray_text(input);
            return false;
        }
        input->state = input->state == RECORDS_BEFORE_ITEM ? RECORDS_AFTER_ITEM : RECORDS_IN_LINES;
        input->count++;
        return true;
    }
    if (!input->failed &&
        (input->state == RECORDS_BEFORE_ITEM || input->state == RECORDS_AFTER_ITEM))
        records_refuse(input, "the file is cut off: its array is not closed");
    return false;
}

/* Reads until the record's closing brace is in the buffer. */
static bool frame_record(records *input) {
    span_scan scan = {0};
    for (;;) {
        const bool closed = span_scan_continue(&scan, input->buffer + input->start);
        if (scan.offset > MAX_RECORD_BYTES)
            return RECORDS_FAIL(input, "the object is not closed within the limit of %d MiB",
                                MAX_RECORD_BYTES >> 20);
        input->length = scan.offset;
        if (closed) return true;
        const size_t stop = input->start + scan.offset;
        if (input->buffer[stop] == '\n')
            return RECORDS_FAIL(input, "a string is not closed before the end of its line");
        if (stop + (input->buffer[stop] == '\\') < input->filled)
            return RECORDS_FAIL(input, "holds a zero byte: the file is damaged, or is not UTF-8");
        if (!read_more(input))
            return !input->failed && RECORDS_FAIL(input, "cut off: the object is not closed");
    }
}

static bool note_member(records *input, const char *key, span value) {
    const size_t index = text_find(key, input->keys);
    if (index < input->keys.count) {
        if (input->values[index].begin) return RECORDS_FAIL(input, "\"%s\" is given twice", key);
        input->values[index] = value;
    } else if (records_should_warn(input, key)) {
        arena scratch = {0};
        say("warning: %s: line %zu: ignoring the unknown key \"%s\"%s", input->name, input->line,
            key, text_suggest(&scratch, key, input->keys));
        arena_free(&scratch);
    }
    return true;
}

static const char *expect(records *input, const char *at, const char *expected) {
    records_refuse_syntax(input, at, expected);
    return NULL;
}

/* Records the member that begins at `at`. Returns the text after it, or NULL on error. */
static const char *split_member(records *input, const char *at) {
    if (*at != '"') return expect(input, at, "a key in double quotes");
    const span quoted = span_of_value(at);
    const char *colon = skip_spaces(quoted.end);
    if (*colon != ':') return expect(input, colon, "':'");
    const span value = span_of_value(skip_spaces(colon + 1));
    if (!span_length(value)) return expect(input, value.begin, "a value");
    json_error_t fault;
    json_t *key = json_loadb(at, span_length(quoted), JSON_DECODE_ANY, &fault);
    const bool noted = key ? note_member(input, json_string_value(key), value)
                           : RECORDS_FAIL(input, "a key is not valid: %s", fault.text);
    json_decref(key);
    return noted ? skip_spaces(value.end) : NULL;
}

static bool split_record(records *input) {
    memset(input->values, 0, sizeof input->values);
    if (input->buffer[input->start] == '[') {
        input->values[0] = span_of_value(input->buffer + input->start);
        return true;
    }
    const char *at = skip_spaces(input->buffer + input->start + 1);
    for (bool more = *at != '}'; more;) {
        at = split_member(input, at);
        if (!at) return false;
        more = *at == ',';
        if (more) at = skip_spaces(at + 1);
    }
    if (*at != '}') records_refuse_syntax(input, at, "',' or '}'");
    return !input->failed;
}

bool records_next(records *input) {
    consume(input, input->length);
    input->length = 0;
    progress_show(input->name, input->count, TRIVET_ALL_ROWS);
    return !input->failed && find_record(input) && frame_record(input) && split_record(input);
}

bool records_ready(const records *input) {
    struct pollfd file = {.fd = input->descriptor, .events = POLLIN};
    return *skip_spaces(input->buffer + input->start + input->length) || poll(&file, 1, 0) != 0;
}

span records_value(const records *input, const char *key) {
    const span value = input->values[text_find(key, input->keys)];
    const bool null = span_length(value) == 4 && memcmp(value.begin, "null", 4) == 0;
    return null ? (span){0} : value;
}
