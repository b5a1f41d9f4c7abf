/* Finds where JSON values begin and end. Jansson parses most values, but not ids and vectors: it
 * loses the digits of big numbers, refuses NaN, and is slow on millions of floats. */
#ifndef TRIVET_CLI_JSON_SPAN_H
#define TRIVET_CLI_JSON_SPAN_H

#include <stdbool.h>
#include <stddef.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text from `begin` up to `end`, inside a string that ends in NUL. */
typedef struct span {
    const char *begin, *end;
} span;

/* The state of a scan of a string, object or array. Zero it to start at the opening character. */
typedef struct span_scan {
    size_t offset;
    size_t depth;
    bool in_string;
} span_scan;

/* Continues a scan. Returns true once the value has closed, with scan->offset just past it.
 * Otherwise the offset is at a NUL, at a line break in a string, or at a backslash before NUL, and
 * the scan can resume when `text` has grown. */
bool span_scan_continue(span_scan *scan, const char *text);

/* Returns the value that begins at `at`, or an empty span if there is none or it is unclosed. */
span span_of_value(const char *at);

size_t span_count(span text, char character);

static inline size_t span_length(span text) { return (size_t)(text.end - text.begin); }

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
    return at;
}

#endif
