/* The readers of tokenizer.json's sections, and what they share. */
#ifndef TRIVET_FORMATS_ENCODERS_TOKENISER_SECTIONS_H
#define TRIVET_FORMATS_ENCODERS_TOKENISER_SECTIONS_H

#include "formats/encoders/tokeniser_file.h"
#include "ops/text/parts.h"

#include <jansson.h>

/* Reads the model's "vocab" from the file's text, which ends in NUL, and then blanks all that was
 * between its brackets out of the text. Jansson would take ten times the time and memory. If there
 * is no "vocab", it does nothing. */
trivet_status trivet_read_vocab(char *json, size_t *bytes, trivet_tokeniser *tokeniser,
                                trivet_error *error);

/* For each of these, a section that is NULL or null has no steps. The added tokens' list is
 * used up. */
trivet_status trivet_read_normaliser(const json_t *section,
                                     const trivet_tokeniser_overrides *overrides,
                                     trivet_normaliser *normaliser, trivet_error *error);
trivet_status trivet_read_added_tokens(json_t *section, trivet_tokeniser *tokeniser,
                                       trivet_error *error);
trivet_status trivet_read_splitters(const json_t *section, trivet_tokeniser *tokeniser,
                                    trivet_error *error);
trivet_status trivet_read_marks(const json_t *section, trivet_tokeniser *tokeniser,
                                trivet_error *error);

static inline bool trivet_section_is_absent(const json_t *section) {
    return !section || json_is_null(section);
}

/* Whether the value is that string. */
bool trivet_field_is(const json_t *value, const char *string);

static inline bool trivet_section_is(const json_t *section, const char *type) {
    return trivet_field_is(json_object_get(section, "type"), type);
}

/* Fails, naming the section's type. `role` is its key, such as "normalizer". */
trivet_status trivet_refuse_section(const json_t *section, const char *role, trivet_error *error);

/* Fails, saying that the field should be as `expected` says. */
trivet_status trivet_refuse_field(const char *key, const char *expected, trivet_error *error);

/* A flag that is missing or null leaves `*flag` as it is. The other fields must be there. */
trivet_status trivet_field_flag(const json_t *object, const char *key, bool *flag,
                                trivet_error *error);
trivet_status trivet_field_text(const json_t *object, const char *key, trivet_text *out_text,
                                trivet_error *error);
trivet_status trivet_field_affix(const json_t *object, const char *key, trivet_affix *out_affix,
                                 trivet_error *error);
trivet_status trivet_field_list(const json_t *object, const char *key, const json_t **out_list,
                                trivet_error *error);

#endif
