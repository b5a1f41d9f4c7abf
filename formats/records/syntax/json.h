/* Finds where JSON values begin and end in a stream: one to a line, spread over lines, or all in
 * one array. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_JSON_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_JSON_H

#include "formats/records/reader.h"

/* Makes the next value the current record. If it `may_wrap` others, it may pass a record's limit on
 * size. False at the end, and after a failure. */
bool trivet_json_next(trivet_json_reader *reader, const trivet_read_request *request,
                      bool may_wrap);

/* Whether the current value is all that the file holds, or that a silent pipe has brought. */
bool trivet_json_is_alone(trivet_json_reader *reader, const trivet_read_request *request);

/* Returns the set of Trivet's own keys that the objects after the current one have, as far as a
 * bounded look ahead shows. */
trivet_key_set trivet_json_later_keys(trivet_json_reader *reader,
                                      const trivet_read_request *request);

#endif
