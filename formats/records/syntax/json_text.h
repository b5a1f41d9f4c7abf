/* JSON that is built a piece at a time. Once memory has run out, nothing more is added, so only
 * the end needs a check. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_JSON_TEXT_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_JSON_TEXT_H

#include "formats/records/reader.h"

/* Zeroed, it is empty. Its owner frees `bytes.items`. */
typedef struct trivet_json_text {
    trivet_list bytes;
    bool has_failed;
} trivet_json_text;

/* Returns room for `count` more bytes and a NUL, or NULL. Then say where the writing ended. */
char *trivet_json_text_reserve(trivet_json_text *text, size_t count);

static inline void trivet_json_text_wrote(trivet_json_text *text, const char *end) {
    text->bytes.count = (size_t)(end - (const char *)text->bytes.items);
}

void trivet_json_text_add(trivet_json_text *text, trivet_span json);

static inline void trivet_json_text_put(trivet_json_text *text, const char *json) {
    trivet_json_text_add(text, trivet_span_of(json));
}

/* Adds a string. Bytes that are not UTF-8 are kept, for the record's reader to find. */
void trivet_json_text_quote(trivet_json_text *text, trivet_span string);

/* Adds a comma, unless this is the start of the text, a list or an object. */
void trivet_json_text_separate(trivet_json_text *text);

/* Begins a member of an object. */
void trivet_json_text_key(trivet_json_text *text, const char *name);

/* The same with a key that is JSON already, and with the value. */
void trivet_json_text_member(trivet_json_text *text, trivet_span key, trivet_span value);

/* The text so far, followed by a NUL. It moves when more is added. */
trivet_span trivet_json_text_span(trivet_json_text *text);

/* Empties the text and opens an object. */
void trivet_json_text_open(trivet_json_text *text);

/* Closes the object and makes it the current record. Fails if memory ran out. */
bool trivet_json_text_give(trivet_json_text *text, trivet_json_reader *reader);

#endif
