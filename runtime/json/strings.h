/* JSON's strings, to and from UTF-8.
 *
 * Python and JavaScript allow half of a surrogate pair in a string, and saved ids may have one. It
 * is kept as the three bytes that UTF-8's scheme gives it, and written back as an escape. */
#ifndef TRIVET_RUNTIME_JSON_STRINGS_H
#define TRIVET_RUNTIME_JSON_STRINGS_H

#include "runtime/json/span.h"

/* Whether the bytes are UTF-8, in which a lone surrogate counts only if it is allowed. */
bool trivet_is_utf8(const char *text, size_t length, bool allows_surrogates);

/* The length of the first character of `left` bytes, or 0 if it is not UTF-8. */
size_t trivet_char_bytes(const char *text, size_t left);

/* Writes the string that `quoted` spells, and a NUL. `out_text` has room for the span, and may be
 * its start. Returns NULL, or what is wrong, as a phrase to follow the string's name. */
const char *trivet_unquote(trivet_span quoted, char *out_text, size_t *out_length);

/* The same, but bytes that are not UTF-8 are copied rather than refused. */
const char *trivet_unescape(trivet_span quoted, char *out_text, size_t *out_length);

/* Text that is written as snprintf writes: what does not fit in `room` is only counted. */
typedef struct trivet_printer {
    char *bytes;
    size_t room, length;
} trivet_printer;

void trivet_printer_add(trivet_printer *text, const char *bytes, size_t count);

static inline void trivet_printer_put(trivet_printer *text, const char *string) {
    trivet_printer_add(text, string, strlen(string));
}

/* Adds a JSON string, or null for NULL and for bytes that are not UTF-8. */
void trivet_printer_quote(trivet_printer *text, const char *bytes, size_t count);

/* Ends the text with a NUL, cutting it if need be, and returns its whole length. */
size_t trivet_printer_end(trivet_printer *text);

#endif
