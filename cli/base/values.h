/* Spells ids and numbers, as the library does. */
#ifndef TRIVET_CLI_BASE_VALUES_H
#define TRIVET_CLI_BASE_VALUES_H

#include <trivet/json.h>

#include "cli/base/arena.h"

const char *id_json(arena *memory, trivet_given_id id);

/* An id's text for a table. A string is quoted only if it could be mistaken without that. */
const char *id_label(arena *memory, trivet_given_id id);

/* These print JSON. A string that is NULL, or not UTF-8, is null. */
void print_string(const char *text);
void print_float(float value);

/* Never NULL. The caller destroys it. */
trivet_identities *new_identities(void);
trivet_explanations *new_explanations(void);

/* Room for a line that one of the library's writers fills. Zeroed, it is empty. */
typedef struct line_buffer {
    char *text;
    size_t room;
} line_buffer;

/* Takes what a writer returned. Prints the line and returns true or, if the line did not fit, makes
 * room for the writer to be called again. */
bool line_print(line_buffer *line, size_t length);

#endif
