/* Checking, hashing and spelling the ids that callers give. */
#ifndef TRIVET_OPS_IDS_GIVEN_ID_H
#define TRIVET_OPS_IDS_GIVEN_ID_H

#include <trivet/ids.h>

#include "runtime/json/strings.h"

enum { TRIVET_ID_DIGITS = 24 };

static inline bool trivet_id_is_text(const trivet_given_id *id) {
    return (id->kind == TRIVET_ID_STRING || id->kind == TRIVET_ID_DECIMAL) && id->text;
}

/* Whether it can be hashed and compared. An id that cannot is nobody's. */
static inline bool trivet_id_is_set(const trivet_given_id *id) {
    return id->kind == TRIVET_ID_NUMBER ? id->number != TRIVET_NO_ID : trivet_id_is_text(id);
}

/* Whether the caller left the id out, which text that failed to be a number does not mean. */
static inline bool trivet_id_is_absent(const trivet_given_id *id) {
    return id->kind == TRIVET_ID_NONE && !id->text;
}

/* Refuses an id that could not be saved and read back. An absent one passes. */
trivet_status trivet_id_check(const trivet_given_id *id, trivet_error *error);

/* A number is its own hash, and none is TRIVET_NO_ID. Seeded ties and saved holds depend on it. */
trivet_id trivet_id_hash(const trivet_given_id *id);

/* Returns "7" for 7 and 7 for "7", or no id for a string that is not a number. */
trivet_given_id trivet_id_lookalike(const trivet_given_id *id, char digits[TRIVET_ID_DIGITS]);

/* Reads a JSON string or number. `out_text` has room for the span and a NUL. Returns NULL, or what
 * is wrong with a string, as trivet_unquote does. Any other value gives no id. */
const char *trivet_id_read(trivet_span json, char *out_text, trivet_given_id *out_id);

/* Adds the id as JSON, or null. */
void trivet_printer_add_id(trivet_printer *text, const trivet_given_id *id);

/* An id as JSON, cut short enough for a message. */
typedef struct trivet_shown_id {
    char text[208];
} trivet_shown_id;

trivet_shown_id trivet_id_show(const trivet_given_id *id);

#endif
