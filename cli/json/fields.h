/* Typed readers for the fields of the current record. A key that is missing or null leaves the
 * output unchanged. The results last as long as `memory`. */
#ifndef TRIVET_CLI_JSON_FIELDS_H
#define TRIVET_CLI_JSON_FIELDS_H

#include <trivet/matrix.h>

#include "cli/json/records.h"

/* An id as its file gives it. */
typedef struct given_id {
    const char *json; /* the JSON text, for printing */
    const char *text; /* the string, or the number without a trailing ".0" */
    bool is_number;
} given_id;

given_id given_id_of_position(arena *memory, size_t position);

/* Returns the id's text for a table, quoted if it is an empty string or looks like a number. */
const char *given_id_label(const given_id *id);

bool field_id(records *input, const char *key, arena *memory, given_id *out_id);
bool field_ids(records *input, const char *key, arena *memory, given_id **out_ids,
               size_t *out_count);

/* Reads one list of numbers, or a list of such lists. NaN and infinity are accepted. */
bool field_vectors(records *input, const char *key, arena *memory, trivet_matrix *out_vectors);

/* Reads display text: a string or a list's first item, up to any NUL. Ignores other types. */
bool field_prose(records *input, const char *key, arena *memory, const char **out_text);

/* Gives NULL for a key that is missing. Every number in the object is a real. */
bool field_object(records *input, const char *key, arena *memory, json_t **out_object);

bool field_string(records *input, const char *key, arena *memory, const char **out_string);
bool field_tags(records *input, const char *key, arena *memory, trivet_names *out_tags);
bool field_number(records *input, const char *key, arena *memory, double *out_number);

#endif
