/* Dialogflow and Snips keep a phrase in parts, which are cut at its entities. */
#ifndef TRIVET_FORMATS_RECORDS_CATALOGUES_PHRASES_H
#define TRIVET_FORMATS_RECORDS_CATALOGUES_PHRASES_H

#include "formats/records/syntax/json_text.h"

/* Returns the list of parts if the value is such a phrase, or else NULL. */
const char *trivet_phrase_parts(const char *value);

/* Adds the whole phrase as a string. */
void trivet_phrase_add(trivet_json_text *json, const char *parts);

#endif
