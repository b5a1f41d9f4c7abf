/* Makes untrusted text safe to print, and suggests corrections for misspelt names. */
#ifndef TRIVET_CLI_BASE_TEXT_H
#define TRIVET_CLI_BASE_TEXT_H

#include "cli/base/arena.h"

/* Copies UTF-8, escaping control characters and invalid bytes, and truncating it with "..." if it
 * is wider than `max_width` columns or longer than `capacity`. Returns the copy's width. */
size_t text_make_printable(const char *text, size_t max_width, char *out_text, size_t capacity);

/* trivet_suggest, with its text in `memory`. */
const char *text_suggest(arena *memory, const char *name, trivet_names known);

/* Returns the index of `name` in `known`, or known.count if it is absent. */
size_t text_find(const char *name, trivet_names known);

/* The same for a long list, in a sorted copy. A name that repeats always gives the same index. */
trivet_names text_sorted(arena *memory, trivet_names names);
size_t text_find_sorted(const char *name, trivet_names sorted);

/* A JSON object's keys. They last as long as the object and `memory`. */
trivet_names text_keys(arena *memory, json_t *object);

#endif
