/* Chooses which of a file's keys or columns is the vector, the text, the id, the name and the
 * label. The user's choice comes first, then Trivet's own key, and then the only one that can be
 * meant. */
#ifndef TRIVET_FORMATS_RECORDS_KEYS_KEYS_H
#define TRIVET_FORMATS_RECORDS_KEYS_KEYS_H

#include "formats/records/adapter/adapter.h"

trivet_key trivet_key_of_role(trivet_key_role role);

/* Settles the adapter, unless the fields have nothing that the read needs. */
bool trivet_keys_choose(trivet_json_reader *reader, const trivet_read_request *request,
                        const trivet_field *fields, size_t count);

/* Whether the field may be a record's vector, and whether it is so even beside a text. */
bool trivet_may_be_vector(const trivet_field *field);
bool trivet_is_surely_vector(const trivet_json_reader *reader, const trivet_field *field);

/* Whether the field's name or its words show that it may be a record's text. */
bool trivet_is_likely_text(const trivet_json_reader *reader, const trivet_read_request *request,
                           const trivet_field *field);

/* Whether it shows that the record is a tool, a route, an intent or an agent's card. */
bool trivet_marks_catalogue(const trivet_field *field);

#endif
