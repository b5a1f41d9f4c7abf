/* Finds the records within a JSON object that wraps them: a list under some key, as services and
 * catalogues have it, or an object from names to vectors. */
#ifndef TRIVET_FORMATS_RECORDS_ADAPTER_WRAPPERS_H
#define TRIVET_FORMATS_RECORDS_ADAPTER_WRAPPERS_H

#include "formats/records/keys/survey.h"

typedef struct trivet_wrapped {
    trivet_field list; /* its value is an array or an object, or begins at NULL if there is none */
    bool has_vectors;  /* rather than texts */
} trivet_wrapped;

/* Whether the object has Trivet's own key for its text or vector, and so is a record. It is quick.
 */
bool trivet_is_own_record(const trivet_read_request *request, const char *object);

/* `is_alone` says that the object is all that the file holds, which decides where it could be one
 * record or many. False after a failure, such as when several lists could be meant. */
bool trivet_wrapped_find(trivet_json_reader *reader, const trivet_read_request *request,
                         trivet_span object, bool is_alone, trivet_wrapped *out_found);

#endif
