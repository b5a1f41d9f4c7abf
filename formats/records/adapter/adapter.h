/* Turns a user's file into records with Trivet's keys. There are three steps:
 *
 *   1. The file's format gives JSON objects (syntax/, csv/). Those that wrap others are opened
 *      (items.c).
 *   2. The first object with a vector or a text settles which key plays each role (keys/).
 *   3. Each object's values are bound to Trivet's keys, in place. Agents are written anew instead,
 *      since their skills come from several keys or rows (catalogues/). */
#ifndef TRIVET_FORMATS_RECORDS_ADAPTER_ADAPTER_H
#define TRIVET_FORMATS_RECORDS_ADAPTER_ADAPTER_H

#include "formats/records/adapter/order.h"
#include "formats/records/adapter/wide.h"
#include "formats/records/keys/survey.h"
#include "formats/records/syntax/formats.h"
#include "formats/records/syntax/json_text.h"

typedef enum trivet_key_role {
    TRIVET_ROLE_VECTOR,
    TRIVET_ROLE_TEXT,
    TRIVET_ROLE_ID,
    TRIVET_ROLE_INDEX,
    TRIVET_ROLE_NAME,
    TRIVET_ROLE_LABEL,
    TRIVET_ROLE_COUNT
} trivet_key_role;

/* The key that plays a role. */
typedef struct trivet_key_choice {
    bool is_made;
    bool is_named; /* by the user, so Trivet's own key does not stand in for it */
    char path[TRIVET_PATH_BYTES];
} trivet_key_choice;

/* Makes the next object the current record. False at the end, and after a failure. */
typedef bool trivet_next_record(trivet_json_reader *reader, const trivet_read_request *request);

typedef struct trivet_adapter {
    trivet_file_options given; /* an option is optional from when its key has been found */

    trivet_next_record *next; /* NULL until the format is known */
    trivet_json_text built;   /* the current record, unless that is in the file as it stands */
    bool is_converted;        /* the records come from another format, or from within a wrapper */
    trivet_word_file words;
    struct trivet_csv *csv;
    struct trivet_items *items;
    trivet_wide wide;
    trivet_order order;

    trivet_key_set later_keys; /* for agents: see trivet_json_later_keys */
    bool has_rows;             /* and no lines, so messages count those */

    bool is_settled;
    trivet_key_choice choices[TRIVET_ROLE_COUNT];
    bool rewrites_agents;
    bool groups_agents; /* the records that share an id are one agent */
    struct trivet_catalogue *catalogue;

    char note[TRIVET_MESSAGE_BYTES]; /* what has been assumed, until it is told */
} trivet_adapter;

/* Reads a caller's options, which may be NULL, and gives each option a name. */
trivet_status trivet_file_options_read(trivet_file_options *known, const trivet_file_options *given,
                                       trivet_error *error);

/* Sets the reader's `adapter`, which is to be destroyed even after a failure. */
trivet_status trivet_adapter_create(trivet_json_reader *reader, const trivet_file_options *given,
                                    trivet_error *error);

/* NULL is ignored. */
void trivet_adapter_destroy(trivet_adapter *adapter);

/* For a reader of JSON Lines that were made from another file's columns. `note` begins its own. */
void trivet_adapter_of_columns(trivet_json_reader *reader, const char *note);

/* As trivet_next_record, through all three steps but the binding. */
bool trivet_adapter_next(trivet_json_reader *reader, const trivet_read_request *request);

/* Steps 1 and 2 alone. */
bool trivet_adapter_next_object(trivet_json_reader *reader, const trivet_read_request *request);

static inline bool trivet_adapter_has_vector_column(const trivet_json_reader *reader) {
    return reader->adapter && reader->adapter->csv &&
           reader->adapter->choices[TRIVET_ROLE_VECTOR].is_made;
}

/* Puts the values of the chosen keys among the reader's `values`. */
void trivet_adapter_bind(trivet_json_reader *reader);

/* Adds a phrase to the one note that the user gets. After that note, it does nothing. */
void trivet_adapter_note(trivet_json_reader *reader, const char *format, ...) TRIVET_PRINTF(2, 3);

#endif
