/* Reads tokenizer.json's "pre_tokenizer", once the normaliser and the added tokens are read. */
#include "formats/encoders/tokeniser_sections.h"
#include "ops/text/unicode.h"
#include "runtime/base/support.h"

static trivet_status add(trivet_splitter splitter, trivet_tokeniser *tokeniser,
                         trivet_error *error) {
    if (tokeniser->splitter_count == TRIVET_MOST_TOKENISER_STEPS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "the pre_tokenizer has over %d steps",
                           TRIVET_MOST_TOKENISER_STEPS);
    tokeniser->splitters[tokeniser->splitter_count++] = splitter;
    return TRIVET_OK;
}

/* To Hugging Face, a piece is first if it came from the text's first character. We keep no such
 * offsets, so this says whether that is always the first piece and no other. */
static bool knows_first_piece(const trivet_tokeniser *tokeniser) {
    const trivet_normaliser *normaliser = &tokeniser->normaliser;
    if (normaliser->count &&
        (tokeniser->splitter_count || tokeniser->normalised_added.vocabulary.count))
        return false;
    for (size_t at = 0; at < normaliser->count; at++) {
        const trivet_rewrite_kind kind = normaliser->steps[at].kind;
        if ((kind < TRIVET_REWRITE_LOWER || kind > TRIVET_REWRITE_NFKC) &&
            kind != TRIVET_REWRITE_STRIP_RIGHT && kind != TRIVET_REWRITE_CHARSMAP)
            return false;
    }
    return true;
}

/* Old files have add_prefix_space, and new ones prepend_scheme. */
static trivet_status read_prepending(const json_t *section, trivet_tokeniser *tokeniser,
                                     trivet_error *error) {
    bool prepends = true;
    TRIVET_TRY(trivet_field_flag(section, "add_prefix_space", &prepends, error));
    const json_t *scheme = json_object_get(section, "prepend_scheme");
    if (scheme ? trivet_field_is(scheme, "never") : !prepends) return TRIVET_OK;
    if (!prepends)
        return trivet_refuse_field("prepend_scheme", "never, as add_prefix_space is false", error);
    tokeniser->prepending = TRIVET_PREPEND_ALWAYS;
    if (!scheme || trivet_field_is(scheme, "always")) return TRIVET_OK;
    if (!trivet_field_is(scheme, "first"))
        return trivet_refuse_field("prepend_scheme", "always, first or never", error);
    tokeniser->prepending = TRIVET_PREPEND_FIRST;
    if (knows_first_piece(tokeniser)) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                       "Metaspace with the prepend_scheme \"first\" is not supported after steps "
                       "that may remove or split the text's first character");
}

static trivet_status read_metaspace(const json_t *section, trivet_tokeniser *tokeniser,
                                    trivet_error *error) {
    if (tokeniser->marker.bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED, "a second Metaspace is not supported");
    TRIVET_TRY(trivet_field_affix(section, "replacement", &tokeniser->marker, error));
    size_t first_bytes = 0;
    (void)trivet_next_char(trivet_affix_text(&tokeniser->marker), &first_bytes);
    if (first_bytes != tokeniser->marker.bytes)
        return trivet_refuse_field("replacement", "one character", error);
    tokeniser->splits_at_marker = true;
    TRIVET_TRY(trivet_field_flag(section, "split", &tokeniser->splits_at_marker, error));
    TRIVET_TRY(read_prepending(section, tokeniser, error));
    return add(TRIVET_SPLIT_METASPACE, tokeniser, error);
}

/* Jansson limits the depth. NOLINTNEXTLINE(misc-no-recursion) */
trivet_status trivet_read_splitters(const json_t *section, trivet_tokeniser *tokeniser,
                                    trivet_error *error) {
    static const char *const plain[] = {[TRIVET_SPLIT_AT_SPACES] = "WhitespaceSplit",
                                        [TRIVET_SPLIT_BERT] = "BertPreTokenizer",
                                        [TRIVET_SPLIT_WORDS] = "Whitespace"};
    if (trivet_section_is_absent(section)) return TRIVET_OK;
    for (size_t at = 0; at < TRIVET_COUNT(plain); at++)
        if (trivet_section_is(section, plain[at]))
            return add((trivet_splitter)at, tokeniser, error);
    if (trivet_section_is(section, "Metaspace")) return read_metaspace(section, tokeniser, error);
    if (!trivet_section_is(section, "Sequence"))
        return trivet_refuse_section(section, "pre_tokenizer", error);
    const json_t *list = NULL;
    TRIVET_TRY(trivet_field_list(section, "pretokenizers", &list, error));
    for (size_t at = 0; at < json_array_size(list); at++)
        TRIVET_TRY(trivet_read_splitters(json_array_get(list, at), tokeniser, error));
    return TRIVET_OK;
}
