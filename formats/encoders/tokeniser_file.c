#include "formats/encoders/tokeniser_file.h"

#include "formats/encoders/tokeniser_sections.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/json/span.h"

#include <errno.h>
#include <stdlib.h>

static trivet_status read_wordpiece(const json_t *model, trivet_tokeniser *tokeniser,
                                    trivet_error *error) {
    trivet_text name = {0};
    TRIVET_TRY(trivet_field_text(model, "unk_token", &name, error));
    const trivet_token *unknown = trivet_vocabulary_find(&tokeniser->vocabulary, name);
    if (!unknown) return trivet_refuse_field("unk_token", "in the vocabulary", error);
    tokeniser->unknown_id = unknown->id;
    const json_t *most = json_object_get(model, "max_input_chars_per_word");
    if (!json_is_integer(most) || json_integer_value(most) < 0)
        return trivet_refuse_field("max_input_chars_per_word", "a count", error);
    tokeniser->most_word_chars = (size_t)json_integer_value(most);
    return trivet_field_affix(model, "continuing_subword_prefix", &tokeniser->continuation, error);
}

static trivet_status read_unigram(const json_t *model, trivet_tokeniser *tokeniser,
                                  trivet_error *error) {
    bool falls_back = false;
    TRIVET_TRY(trivet_field_flag(model, "byte_fallback", &falls_back, error));
    if (falls_back)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                           "the model Unigram is not supported with byte_fallback");
    const json_t *id = json_object_get(model, "unk_id");
    if (trivet_section_is_absent(id))
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                           "the model Unigram is not supported without an unk_id");
    if (!json_is_integer(id) || (size_t)json_integer_value(id) >= tokeniser->vocabulary.id_limit)
        return trivet_refuse_field("unk_id", "in the vocabulary", error);
    tokeniser->unknown_id = (uint32_t)json_integer_value(id);
    return TRIVET_OK;
}

/* Old files do not name their model's type, which its fields then show. */
static const char *implied_type(const json_t *model) {
    if (json_object_get(model, "merges")) return "BPE";
    if (json_is_array(json_object_get(model, "vocab"))) return "Unigram";
    return json_object_get(model, "continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

static trivet_status read_model(json_t *model, trivet_tokeniser *tokeniser, trivet_error *error) {
    if (!json_is_object(model)) return trivet_refuse_field("model", "an object", error);
    if (!json_object_get(model, "type") &&
        json_object_set_new(model, "type", json_string(implied_type(model))) != 0)
        return trivet_out_of_memory(error);
    if (trivet_section_is(model, "BPE"))
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                           "a BPE tokeniser is not supported; only WordPiece and Unigram are");
    const bool is_unigram = trivet_section_is(model, "Unigram");
    if (!is_unigram && !trivet_section_is(model, "WordPiece"))
        return trivet_refuse_section(model, "model", error);
    if (!tokeniser->vocabulary.count || is_unigram != tokeniser->is_unigram)
        return trivet_refuse_field(
            "vocab", is_unigram ? "a list of pieces and scores" : "an object of pieces and ids",
            error);
    TRIVET_TRY(trivet_vocabulary_index(&tokeniser->vocabulary, error));
    return (is_unigram ? read_unigram : read_wordpiece)(model, tokeniser, error);
}

static trivet_status read_sections(const json_t *root, const trivet_tokeniser_overrides *overrides,
                                   trivet_tokeniser *tokeniser, trivet_error *error) {
    /* transformers keeps this setting, though not the length beside it. */
    if (trivet_field_is(json_object_get(json_object_get(root, "truncation"), "direction"), "Left"))
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                           "truncation in the direction Left is not supported");
    TRIVET_TRY(read_model(json_object_get(root, "model"), tokeniser, error));
    TRIVET_TRY(trivet_read_normaliser(json_object_get(root, "normalizer"), overrides,
                                      &tokeniser->normaliser, error));
    TRIVET_TRY(trivet_read_added_tokens(json_object_get(root, "added_tokens"), tokeniser, error));
    TRIVET_TRY(trivet_read_splitters(json_object_get(root, "pre_tokenizer"), tokeniser, error));
    TRIVET_TRY(trivet_read_marks(json_object_get(root, "post_processor"), tokeniser, error));
    return trivet_tokeniser_finish(tokeniser, error);
}

/* `json` ends in NUL, and is overwritten. */
static trivet_status read_file(char *json, size_t bytes,
                               const trivet_tokeniser_overrides *overrides,
                               trivet_tokeniser *tokeniser, trivet_error *error) {
    const trivet_float_mode callers = trivet_float_mode_enter();
    trivet_status status = trivet_read_vocab(json, &bytes, tokeniser, error);
    trivet_float_mode_leave(callers);
    if (status != TRIVET_OK) return status;

    json_error_t fault;
    errno = 0;
    json_t *root = json_loadb(json, bytes, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    /* Where memory runs out, Jansson may blame the text. */
    if (!root && errno == ENOMEM) return trivet_out_of_memory(error);
    if (!root)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "it is not valid JSON: %s", fault.text);
    status = read_sections(root, overrides, tokeniser, error);
    json_decref(root);
    return status;
}

trivet_status trivet_tokeniser_parse(const char *json, size_t bytes,
                                     const trivet_tokeniser_overrides *overrides,
                                     trivet_tokeniser **out_tokeniser, trivet_error *error) {
    *out_tokeniser = NULL;
    const size_t mark = strlen(TRIVET_BYTE_ORDER_MARK);
    const size_t start =
        bytes >= mark && memcmp(json, TRIVET_BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    char *copy = malloc(bytes + 1);
    if (!copy) return trivet_out_of_memory(error);
    if (bytes) memcpy(copy, json, bytes);
    copy[bytes] = '\0';
    trivet_tokeniser *tokeniser = NULL;
    trivet_status status = trivet_tokeniser_create(&tokeniser, error);
    if (status == TRIVET_OK)
        status = read_file(copy + start, bytes - start, overrides, tokeniser, error);
    free(copy);
    if (status == TRIVET_OK)
        *out_tokeniser = tokeniser;
    else
        trivet_tokeniser_destroy(tokeniser);
    return status;
}
