/* Finds where JSON values begin and end, without reading them. Jansson reads the values, but for
 * ids and vectors: it cannot keep a big number or take NaN, and it is slow on millions of floats.
 */
#ifndef TRIVET_CLI_JSON_SPAN_H
#define TRIVET_CLI_JSON_SPAN_H

#include <stdbool.h>
#include <stddef.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text from `begin` up to `end`, inside a string that ends in NUL. */
typedef struct span {
    const char *begin, *end;
} span;

/* Progress through a string, object or array. Zeroed, it stands before the opening character. */
typedef struct span_scan {
    size_t offset;
    size_t depth;
    bool in_string;
} span_scan;

/* Goes on through `text`. True once the value has closed, with scan->offset just past it. Otherwise
 * that is at a NUL, at a line break in a string, or at a backslash before NUL; the scan can be
 * taken up again when the text has grown. */
bool span_scan_continue(span_scan *scan, const char *text);

/* The value that begins at `at`. It is empty if there is none, or if it does not close. */
span span_of_value(const char *at);

size_t span_count(span text, char character);

static inline size_t span_length(span text) { return (size_t)(text.end - text.begin); }

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
    return at;
}

#endif
