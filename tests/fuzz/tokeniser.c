/* The input is a tokenizer.json, and then texts, each after a NUL. */
#include "formats/encoders/tokeniser_file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/text/open_texts.h"

#include <stdlib.h>

static trivet_tokens tokenise(const trivet_tokeniser *tokeniser, const char *prefix,
                              trivet_text text, size_t room) {
    trivet_tokens tokens = {.most = trivet_tokeniser_marks(tokeniser) + room};
    tokens.ids = malloc(tokens.most * sizeof *tokens.ids);
    FUZZ_REQUIRE(trivet_tokenise(tokeniser, (trivet_text){prefix, strlen(prefix)}, text, &tokens,
                                 NULL) == TRIVET_OK);
    const bool has_none =
        tokens.verdict == TRIVET_TEXT_EMPTY || tokens.verdict == TRIVET_TEXT_NOT_UTF8;
    FUZZ_REQUIRE(tokens.count <= tokens.most && has_none == !tokens.count);
    for (size_t at = 0; at < tokens.count; at++)
        FUZZ_REQUIRE(tokens.ids[at] < trivet_tokeniser_vocabulary(tokeniser));
    return tokens;
}

static void try_text(const trivet_tokeniser *tokeniser, trivet_text text) {
    const char *prefix = text.bytes % 3 ? "" : "query: ";
    const trivet_tokens few = tokenise(tokeniser, prefix, text, 1 + text.bytes % 7);
    const trivet_tokens many = tokenise(tokeniser, prefix, text, 200);
    if (few.verdict == TRIVET_TEXT_WHOLE)
        FUZZ_REQUIRE(few.count == many.count &&
                     memcmp(few.ids, many.ids, few.count * sizeof *few.ids) == 0);
    if (few.verdict != TRIVET_TEXT_NOT_UTF8)
        FUZZ_REQUIRE(open_start_agrees(tokeniser, text, text.bytes / 2));
    free(few.ids);
    free(many.ids);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *input = (const char *)data;
    size_t at = strnlen(input, size);
    const trivet_tokeniser_overrides overrides = {.lowers = size % 5 == 0};
    trivet_tokeniser *tokeniser = NULL;
    trivet_error error;
    const trivet_status status = trivet_tokeniser_parse(input, at, &overrides, &tokeniser, &error);
    if (!fuzz_accepted(status, &error, "")) return 0;
    while (++at < size) {
        const size_t bytes = strnlen(input + at, size - at);
        try_text(tokeniser, (trivet_text){input + at, bytes});
        at += bytes;
    }
    trivet_tokeniser_destroy(tokeniser);
    return 0;
}
