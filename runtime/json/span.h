/* Finds where JSON values begin and end, without building a tree. Jansson cannot read records: it
 * loses the digits of big numbers, refuses NaN, and is slow on millions of floats or ids. */
#ifndef TRIVET_RUNTIME_JSON_SPAN_H
#define TRIVET_RUNTIME_JSON_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define TRIVET_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text from `begin` up to `end`, inside a string that ends in NUL. */
typedef struct trivet_span {
    const char *begin, *end;
} trivet_span;

/* The state of a scan of a string, object or array. Zero it to start at the opening character. */
typedef struct trivet_scan {
    size_t offset;
    size_t depth;
    bool in_string;
    bool stops_at_lines; /* stop at every line break, and not only at those in a string */
} trivet_scan;

/* Continues a scan. Returns true once the value has closed, with scan->offset just past it.
 * Otherwise the offset is at a NUL, at a line break, or at a backslash before either of them. After
 * a NUL, the scan can resume when `text` has grown. */
bool trivet_scan_continue(trivet_scan *scan, const char *text);

/* Returns the value that begins at `at`, or an empty span if there is none or it is unclosed. */
trivet_span trivet_span_of_value(const char *at);

size_t trivet_span_count(trivet_span text, char character);

static inline size_t trivet_span_length(trivet_span text) {
    return (size_t)(text.end - text.begin);
}

static inline trivet_span trivet_span_of(const char *string) {
    return (trivet_span){string, string + strlen(string)};
}

/* What is between a value's quotes or brackets. */
static inline trivet_span trivet_span_inside(trivet_span json) {
    return (trivet_span){json.begin + 1, json.end - 1};
}

/* The same for a string. Any other value stays whole. */
static inline trivet_span trivet_span_unquoted(trivet_span json) {
    return *json.begin == '"' ? trivet_span_inside(json) : json;
}

static inline bool trivet_span_is(trivet_span text, const char *word) {
    return trivet_span_length(text) == strlen(word) && memcmp(text.begin, word, strlen(word)) == 0;
}

static inline const char *trivet_skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
    return at;
}

/* Walks an object or an array. Start it with `at` on the opening bracket, and the rest zero. */
typedef struct trivet_cursor {
    const char *at;
    bool has_begun;
    const char *expected; /* after bad syntax: what should have been at `at` */
} trivet_cursor;

/* Each gives the next element. False at the end, and after bad syntax. A key has its quotes. */
bool trivet_next_item(trivet_cursor *cursor, trivet_span *out_value);
bool trivet_next_member(trivet_cursor *cursor, trivet_span *out_key, trivet_span *out_value);

#endif
