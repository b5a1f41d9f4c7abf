/* Reads tokenizer.json's "post_processor": the tokens that mark a single text's ends. */
#include "formats/encoders/tokeniser_sections.h"
#include "runtime/base/support.h"

static trivet_status add(const json_t *id, trivet_tokeniser *tokeniser, trivet_error *error) {
    const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
    if (value < 0 || value >= TRIVET_MOST_TOKEN_IDS)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                           "a token of the post_processor has no valid id");
    if (tokeniser->mark_count == TRIVET_MOST_MARKS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "the post_processor adds over %d tokens",
                           TRIVET_MOST_MARKS);
    tokeniser->marks[tokeniser->mark_count++] = (uint32_t)value;
    return TRIVET_OK;
}

static trivet_status add_special(const json_t *section, const json_t *item,
                                 trivet_tokeniser *tokeniser, trivet_error *error) {
    trivet_text name = {0};
    TRIVET_TRY(trivet_field_text(item, "id", &name, error));
    const json_t *token = json_object_get(json_object_get(section, "special_tokens"), name.data);
    const json_t *ids = json_object_get(token, "ids");
    if (!json_is_array(ids))
        return trivet_refuse_field("special_tokens", "the ids of the template's tokens", error);
    for (size_t at = 0; at < json_array_size(ids); at++)
        TRIVET_TRY(add(json_array_get(ids, at), tokeniser, error));
    return TRIVET_OK;
}

static trivet_status read_template(const json_t *section, trivet_tokeniser *tokeniser,
                                   trivet_error *error) {
    const json_t *items = NULL;
    TRIVET_TRY(trivet_field_list(section, "single", &items, error));
    size_t texts = 0;
    for (size_t at = 0; at < json_array_size(items); at++) {
        const json_t *text = json_object_get(json_array_get(items, at), "Sequence");
        const json_t *item =
            text ? text : json_object_get(json_array_get(items, at), "SpecialToken");
        /* The encoder gives every token the embedding of type 0. */
        if (json_number_value(json_object_get(item, "type_id")) != 0)
            return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                               "TemplateProcessing is not supported with a type_id other than 0");
        if (!text) {
            TRIVET_TRY(add_special(section, item, tokeniser, error));
            continue;
        }
        texts += trivet_field_is(json_object_get(text, "id"), "A") ? 1 : 2;
        tokeniser->leading_marks = tokeniser->mark_count;
    }
    if (texts == 1) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                       "TemplateProcessing is supported only if \"single\" has the text once");
}

trivet_status trivet_read_marks(const json_t *section, trivet_tokeniser *tokeniser,
                                trivet_error *error) {
    if (trivet_section_is_absent(section)) return TRIVET_OK;
    if (trivet_section_is(section, "TemplateProcessing"))
        return read_template(section, tokeniser, error);
    if (!trivet_section_is(section, "BertProcessing") &&
        !trivet_section_is(section, "RobertaProcessing"))
        return trivet_refuse_section(section, "post_processor", error);
    tokeniser->leading_marks = 1;
    TRIVET_TRY(add(json_array_get(json_object_get(section, "cls"), 1), tokeniser, error));
    return add(json_array_get(json_object_get(section, "sep"), 1), tokeniser, error);
}
