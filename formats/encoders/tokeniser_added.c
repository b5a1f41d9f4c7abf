/* Reads tokenizer.json's "added_tokens", once the model and the normaliser are read. */
#include "formats/encoders/tokeniser_sections.h"
#include "runtime/base/support.h"

/* Hugging Face ignores the id in the file. A token has the vocabulary's id, or else the next. */
static trivet_status read_token(const json_t *entry, size_t *next_id, trivet_tokeniser *tokeniser,
                                trivet_error *error) {
    trivet_text text = {0};
    bool lstrip = false, rstrip = false, single_word = false, is_special = false;
    TRIVET_TRY(trivet_field_text(entry, "content", &text, error));
    TRIVET_TRY(trivet_field_flag(entry, "lstrip", &lstrip, error));
    TRIVET_TRY(trivet_field_flag(entry, "rstrip", &rstrip, error));
    TRIVET_TRY(trivet_field_flag(entry, "single_word", &single_word, error));
    TRIVET_TRY(trivet_field_flag(entry, "special", &is_special, error));
    bool is_normalised = !is_special;
    TRIVET_TRY(trivet_field_flag(entry, "normalized", &is_normalised, error));
    if (!text.bytes) return TRIVET_OK;
    const trivet_token *known = trivet_vocabulary_find(&tokeniser->vocabulary, text);
    const unsigned flags = lstrip * TRIVET_ADDED_LSTRIP | rstrip * TRIVET_ADDED_RSTRIP |
                           single_word * TRIVET_ADDED_SINGLE_WORD;
    return trivet_tokeniser_add_token(tokeniser, text, known ? known->id : (*next_id)++, flags,
                                      is_normalised, error);
}

/* Lists each entry's text, with its place as the id. */
static trivet_status index_places(const json_t *list, trivet_vocabulary *places,
                                  trivet_error *error) {
    for (size_t at = 0; at < json_array_size(list); at++) {
        trivet_text text = {0};
        TRIVET_TRY(trivet_field_text(json_array_get(list, at), "content", &text, error));
        TRIVET_TRY(trivet_vocabulary_add(places, text, at, 0, 0, error));
    }
    return trivet_vocabulary_index(places, error);
}

/* A text that comes twice takes its id from the first entry, and its settings from the last. */
static trivet_status read_tokens(json_t *list, const trivet_vocabulary *places,
                                 trivet_tokeniser *tokeniser, trivet_error *error) {
    const trivet_vocabulary *vocabulary = &tokeniser->vocabulary;
    size_t next_id = tokeniser->is_unigram ? vocabulary->id_limit : vocabulary->count;
    for (size_t at = 0; at < json_array_size(list); at++) {
        trivet_text text = {0};
        if (json_is_null(json_array_get(list, at))) continue;
        TRIVET_TRY(trivet_field_text(json_array_get(list, at), "content", &text, error));
        const size_t last = trivet_vocabulary_find(places, text)->id;
        if (json_is_null(json_array_get(list, last))) continue;
        TRIVET_TRY(read_token(json_array_get(list, last), &next_id, tokeniser, error));
        (void)json_array_set_new(list, last, json_null());
    }
    return TRIVET_OK;
}

trivet_status trivet_read_added_tokens(json_t *section, trivet_tokeniser *tokeniser,
                                       trivet_error *error) {
    if (trivet_section_is_absent(section)) return TRIVET_OK;
    if (!json_is_array(section)) return trivet_refuse_field("added_tokens", "a list", error);
    trivet_vocabulary places = {0};
    trivet_status status = index_places(section, &places, error);
    if (status == TRIVET_OK) status = read_tokens(section, &places, tokeniser, error);
    trivet_vocabulary_free(&places);
    return status;
}
