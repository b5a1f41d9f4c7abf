/* The values of the current record. A key that is missing or null leaves its output as it was. What
 * is read lasts as long as `memory`. */
#ifndef TRIVET_CLI_JSON_FIELDS_H
#define TRIVET_CLI_JSON_FIELDS_H

#include <trivet/matrix.h>

#include "cli/json/records.h"

/* An id as its file gives it. */
typedef struct given_id {
    const char *json; /* to print it back */
    const char *text; /* the string, or the number's digits without a fraction of zero */
    bool is_number;
} given_id;

given_id given_id_of_position(arena *memory, size_t position);

/* For a table: its text, but in quotes for a string that looks like a number. */
const char *given_id_label(const given_id *id);

bool field_id(records *input, const char *key, arena *memory, given_id *out_id);
bool field_ids(records *input, const char *key, arena *memory, given_id **out_ids,
               size_t *out_count);

/* One list of numbers, or a list of such lists. NaN and infinity are let through. */
bool field_vectors(records *input, const char *key, arena *memory, trivet_matrix *out_vectors);

/* Text that is only shown: a string or the first of a list, up to any NUL. Other values pass. */
bool field_prose(records *input, const char *key, arena *memory, const char **out_text);

/* Gives NULL for a key that is missing. Every number in the object is a real. */
bool field_object(records *input, const char *key, arena *memory, json_t **out_object);

bool field_string(records *input, const char *key, arena *memory, const char **out_string);
bool field_tags(records *input, const char *key, arena *memory, trivet_names *out_tags);
bool field_number(records *input, const char *key, arena *memory, double *out_number);

#endif
