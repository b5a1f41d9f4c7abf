/* Reads tokenizer.json's "normalizer". */
#include "formats/encoders/tokeniser_sections.h"
#include "runtime/base/support.h"

#include <stdlib.h>

static trivet_status add_if(bool is_wanted, trivet_rewrite_kind kind, trivet_normaliser *normaliser,
                            trivet_error *error) {
    if (!is_wanted) return TRIVET_OK;
    return trivet_normaliser_add(normaliser, (trivet_rewrite){.kind = kind}, error);
}

static bool overridden(bool flag, trivet_override override) {
    return override == TRIVET_OVERRIDE_NONE ? flag : override == TRIVET_OVERRIDE_ON;
}

static trivet_status read_bert(const json_t *section, const trivet_tokeniser_overrides *overrides,
                               trivet_normaliser *normaliser, trivet_error *error) {
    bool cleans = true, spaces_chinese = true, lowers = true;
    TRIVET_TRY(trivet_field_flag(section, "clean_text", &cleans, error));
    TRIVET_TRY(trivet_field_flag(section, "handle_chinese_chars", &spaces_chinese, error));
    TRIVET_TRY(trivet_field_flag(section, "lowercase", &lowers, error));
    lowers = overridden(lowers, overrides->lowercase);
    bool strips_accents = lowers;
    TRIVET_TRY(trivet_field_flag(section, "strip_accents", &strips_accents, error));
    strips_accents = overridden(strips_accents, overrides->strip_accents);
    spaces_chinese = overridden(spaces_chinese, overrides->chinese);
    TRIVET_TRY(add_if(cleans, TRIVET_REWRITE_CLEAN, normaliser, error));
    TRIVET_TRY(add_if(spaces_chinese, TRIVET_REWRITE_SPACE_CHINESE, normaliser, error));
    TRIVET_TRY(add_if(strips_accents, TRIVET_REWRITE_NFD, normaliser, error));
    TRIVET_TRY(add_if(strips_accents, TRIVET_REWRITE_DROP_NONSPACING, normaliser, error));
    return add_if(lowers, TRIVET_REWRITE_LOWER, normaliser, error);
}

static trivet_status read_strip(const json_t *section, trivet_normaliser *normaliser,
                                trivet_error *error) {
    bool left = true, right = true;
    TRIVET_TRY(trivet_field_flag(section, "strip_left", &left, error));
    TRIVET_TRY(trivet_field_flag(section, "strip_right", &right, error));
    TRIVET_TRY(add_if(left, TRIVET_REWRITE_STRIP_LEFT, normaliser, error));
    return add_if(right, TRIVET_REWRITE_STRIP_RIGHT, normaliser, error);
}

static trivet_status read_replace(const json_t *section, trivet_normaliser *normaliser,
                                  trivet_error *error) {
    static const struct {
        const char *regex;
        trivet_rewrite_kind kind;
        uint32_t least;
    } runs[] = {{" +", TRIVET_REWRITE_REPLACE_SPACES, 1},
                {" {2,}", TRIVET_REWRITE_REPLACE_SPACES, 2},
                {"\\s+", TRIVET_REWRITE_REPLACE_WHITE_SPACE, 1},
                {"\\s{2,}", TRIVET_REWRITE_REPLACE_WHITE_SPACE, 2}};
    trivet_rewrite step = {.kind = TRIVET_REWRITE_REPLACE};
    TRIVET_TRY(trivet_field_text(section, "content", &step.content, error));
    const json_t *pattern = json_object_get(section, "pattern");
    const json_t *regex = json_object_get(pattern, "Regex");
    if (!regex) {
        TRIVET_TRY(trivet_field_text(pattern, "String", &step.pattern, error));
        if (step.pattern.bytes) return trivet_normaliser_add(normaliser, step, error);
    }
    for (size_t at = 0; at < TRIVET_COUNT(runs); at++) {
        if (!trivet_field_is(regex, runs[at].regex)) continue;
        step.kind = runs[at].kind;
        step.least = runs[at].least;
        return trivet_normaliser_add(normaliser, step, error);
    }
    char shown[200] = "";
    if (json_dumpb(pattern, shown, sizeof shown - 1, JSON_ENSURE_ASCII) >= sizeof shown)
        (void)snprintf(shown, sizeof shown, "a long Regex");
    return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                       "the normalizer Replace is not supported with %s", shown);
}

/* Writes the bytes, and returns whether the text was base64. */
static bool decode_base64(trivet_text text, char *out, size_t *out_bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t values[256] = {0}; /* each digit's value, plus 1 */
    for (size_t at = 0; digits[at]; at++) values[(unsigned char)digits[at]] = (uint8_t)(at + 1);
    while (text.bytes && text.data[text.bytes - 1] == '=') text.bytes--;
    size_t bytes = 0;
    uint32_t bits = 0;
    for (size_t at = 0; at < text.bytes; at++) {
        const unsigned value = values[(unsigned char)text.data[at]];
        if (!value) return false;
        bits = bits << 6 | (value - 1);
        if (at % 4) out[bytes++] = (char)(bits >> (6 - 2 * (at % 4)));
    }
    *out_bytes = bytes;
    return text.bytes % 4 != 1;
}

static trivet_status read_charsmap(const json_t *section, trivet_normaliser *normaliser,
                                   trivet_error *error) {
    trivet_text text = {0};
    TRIVET_TRY(trivet_field_text(section, "precompiled_charsmap", &text, error));
    char *decoded = malloc(text.bytes + 1);
    if (!decoded) return trivet_out_of_memory(error);
    trivet_rewrite step = {.kind = TRIVET_REWRITE_CHARSMAP, .pattern.data = decoded};
    const trivet_status status = decode_base64(text, decoded, &step.pattern.bytes)
                                     ? trivet_normaliser_add(normaliser, step, error)
                                     : trivet_refuse_field("precompiled_charsmap", "base64", error);
    free(decoded);
    return status;
}

/* Jansson limits the depth. NOLINTNEXTLINE(misc-no-recursion) */
static trivet_status read_steps(const json_t *section, const trivet_tokeniser_overrides *overrides,
                                trivet_normaliser *normaliser, trivet_error *error) {
    static const char *const plain[] = {[TRIVET_REWRITE_DROP_MARKS] = "StripAccents",
                                        [TRIVET_REWRITE_LOWER] = "Lowercase",
                                        [TRIVET_REWRITE_NFD] = "NFD",
                                        [TRIVET_REWRITE_NFKD] = "NFKD",
                                        [TRIVET_REWRITE_NFC] = "NFC",
                                        [TRIVET_REWRITE_NFKC] = "NFKC"};
    for (size_t kind = 0; kind < TRIVET_COUNT(plain); kind++)
        if (plain[kind] && trivet_section_is(section, plain[kind]))
            return add_if(true, (trivet_rewrite_kind)kind, normaliser, error);
    if (trivet_section_is(section, "BertNormalizer"))
        return read_bert(section, overrides, normaliser, error);
    if (trivet_section_is(section, "Strip")) return read_strip(section, normaliser, error);
    if (trivet_section_is(section, "Replace")) return read_replace(section, normaliser, error);
    if (trivet_section_is(section, "Precompiled")) return read_charsmap(section, normaliser, error);
    if (!trivet_section_is(section, "Sequence"))
        return trivet_refuse_section(section, "normalizer", error);
    const json_t *list = NULL;
    TRIVET_TRY(trivet_field_list(section, "normalizers", &list, error));
    for (size_t at = 0; at < json_array_size(list); at++)
        TRIVET_TRY(read_steps(json_array_get(list, at), overrides, normaliser, error));
    return TRIVET_OK;
}

/* sentence-transformers adds no Lowercase where it sees one, and looks one level down. */
static bool has_lowercase(const json_t *section) {
    const json_t *list = json_object_get(section, "normalizers");
    for (size_t at = 0; at < json_array_size(list); at++)
        if (trivet_section_is(json_array_get(list, at), "Lowercase")) return true;
    return trivet_section_is(section, "Lowercase");
}

trivet_status trivet_read_normaliser(const json_t *section,
                                     const trivet_tokeniser_overrides *overrides,
                                     trivet_normaliser *normaliser, trivet_error *error) {
    TRIVET_TRY(add_if(overrides->lowers && !has_lowercase(section), TRIVET_REWRITE_LOWER,
                      normaliser, error));
    if (!trivet_section_is_absent(section))
        TRIVET_TRY(read_steps(section, overrides, normaliser, error));
    trivet_normaliser_prepare(normaliser);
    return TRIVET_OK;
}
