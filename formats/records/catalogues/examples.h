/* Collects the texts that say what an agent of a catalogue takes. */
#ifndef TRIVET_FORMATS_RECORDS_CATALOGUES_EXAMPLES_H
#define TRIVET_FORMATS_RECORDS_CATALOGUES_EXAMPLES_H

#include "formats/records/keys/survey.h"
#include "formats/records/syntax/json_text.h"

/* Strings with commas between them. */
typedef struct trivet_examples {
    trivet_json_text texts, tags;
    size_t count;  /* of the texts */
    bool *sources; /* if not NULL: marks the fields that gave texts */
} trivet_examples;

/* Adds a string, or each of a list. Blank ones are left out. */
void trivet_examples_add(trivet_examples *examples, trivet_span json);

/* Adds a card's description and skills; or else a route's or an intent's examples; or else a
 * description; or else, for a tool, its title or name. `fields` are those of the record. */
void trivet_examples_find(trivet_examples *examples, const trivet_field *fields, size_t count);

/* Sets the flag of each field that trivet_examples_find takes a text from. */
void trivet_examples_mark_sources(const trivet_field *fields, size_t count, bool *out_sources);

#endif
