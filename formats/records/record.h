/* Splits a record into its keys' values, and reads its id. */
#ifndef TRIVET_FORMATS_RECORDS_RECORD_H
#define TRIVET_FORMATS_RECORDS_RECORD_H

#include "formats/records/reader.h"

/* What an embedding service's item has beside its vector. */
#define TRIVET_SERVICE_KEYS (TRIVET_KEY_BIT(INDEX) | TRIVET_KEY_BIT(OBJECT))

/* Moves to the next record, and fills the reader's `values`. A bare list is an "embedding". False
 * at the end, and after a failure. */
bool trivet_record_next(trivet_json_reader *reader, const trivet_read_request *request);

/* Whether more input has arrived. */
bool trivet_record_is_ready(const trivet_json_reader *reader);

/* Whether a batch of `count` records, from `bytes` of JSON, should take another. */
bool trivet_batch_has_room(const trivet_json_reader *reader, const trivet_json_options *options,
                           size_t count, size_t bytes);

/* Moves to a record that there must be, such as a "filter". */
bool trivet_record_expect_one(trivet_json_reader *reader, trivet_key_set keys, const char *noun);

/* After a failure: gives the fault its record's id, if that stands before the damage. */
void trivet_record_salvage_id(trivet_json_reader *reader);

/* Appends the record's line to one of the reader's lists. */
bool trivet_record_note_line(trivet_json_reader *reader, size_t list);

/* A key's value, or a span that begins at NULL if the key is missing or null. */
static inline trivet_span trivet_record_value(const trivet_json_reader *reader, trivet_key key) {
    return trivet_span_is(reader->values[key], "null") ? (trivet_span){0} : reader->values[key];
}

/* Whether the record has the key, even as null. */
static inline bool trivet_record_has(const trivet_json_reader *reader, trivet_key key) {
    return reader->values[key].begin;
}

/* Reads a string or a number as an id. */
bool trivet_record_read_id(trivet_json_reader *reader, trivet_key key, trivet_span json,
                           trivet_given_id *out_id);

/* Sets the reader's `id` from "id". Without one, it gets no id, and the record's place as its
 * number. */
bool trivet_record_identify(trivet_json_reader *reader);

/* The record's "index", if that is a whole number; or no id. */
trivet_given_id trivet_record_index(const trivet_json_reader *reader);

#endif
