/* Users' text, on its way to a person. */
#ifndef TRIVET_CLI_BASE_TEXT_H
#define TRIVET_CLI_BASE_TEXT_H

#include "cli/base/arena.h"

/* Copies UTF-8, spelling out control characters and stray bytes, and cutting it short with "..."
 * if it is wider than `max_width` columns or longer than `capacity`. Returns its width. */
size_t text_make_printable(const char *text, size_t max_width, char *out_text, size_t capacity);

/* Words to end a message about a name that is not among `known`: the nearest ones if any are near,
 * or else all if there are few, or nothing. They begin with "; ". NULL items are passed over. */
const char *text_suggest(arena *memory, const char *name, trivet_names known);

/* The place of `name` among `known`, or known.count. */
size_t text_find(const char *name, trivet_names known);

/* A JSON object's keys. They last as long as the object and `memory`. */
trivet_names text_keys(arena *memory, json_t *object);

#endif
