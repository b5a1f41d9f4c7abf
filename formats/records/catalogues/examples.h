/* Collects the texts that say what an agent of a catalogue takes. */
#ifndef TRIVET_FORMATS_RECORDS_CATALOGUES_EXAMPLES_H
#define TRIVET_FORMATS_RECORDS_CATALOGUES_EXAMPLES_H

#include "formats/records/keys/survey.h"
#include "formats/records/syntax/json_text.h"

/* Strings with commas between them. */
typedef struct trivet_skill_texts {
    trivet_json_text texts, tags;
    size_t count;  /* of the texts */
    bool *sources; /* if not NULL: marks the fields that gave texts */
} trivet_skill_texts;

/* Adds a string, or each of a list. Blank ones are left out. */
void trivet_skill_texts_add(trivet_skill_texts *examples, trivet_span json);

/* Adds a card's description and skills; or else a route's or an intent's examples; or else a
 * description; or else, for a tool, its title or name. `fields` are those of the record. */
void trivet_skill_texts_find(trivet_skill_texts *examples, const trivet_field *fields,
                             size_t count);

/* Sets the flag of each field that trivet_skill_texts_find takes a text from. */
void trivet_skill_texts_mark_sources(const trivet_field *fields, size_t count, bool *out_sources);

#endif
