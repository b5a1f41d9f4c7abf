#include "tests/text/rig.h"

#include <stdio.h>
#include <stdlib.h>

trivet_status parse_members(const char *members, const trivet_tokeniser_overrides *overrides,
                            trivet_tokeniser **out_tokeniser, trivet_error *error) {
    static const trivet_tokeniser_overrides none;
    static char json[8192];
    const size_t bytes = (size_t)snprintf(json, sizeof json, "{%s}", members);
    /* An assertion that holds still allocates, which test_memory would count. */
    if (bytes >= sizeof json) ck_abort_msg("the file is too long");
    for (char *at = json; (at = strchr(at, '\''));) *at = '"';
    return trivet_tokeniser_parse(json, bytes, overrides ? overrides : &none, out_tokeniser, error);
}

trivet_tokeniser *tokeniser_of(const char *members) {
    trivet_tokeniser *tokeniser = NULL;
    trivet_error error;
    ck_assert_msg(parse_members(members, NULL, &tokeniser, &error) == TRIVET_OK, "%s",
                  error.message);
    return tokeniser;
}

const char *outcome(const trivet_tokeniser *tokeniser, const char *prefix, trivet_text text,
                    size_t most) {
    static _Thread_local char line[2048];
    trivet_tokens tokens = {.ids = malloc(most * sizeof *tokens.ids), .most = most};
    ASSERT_OK(trivet_tokenise(tokeniser, trivet_text_of(prefix), text, &tokens, NULL));
    size_t length = (size_t)sprintf(line, "%s", trivet_text_verdict_name(tokens.verdict));
    for (size_t at = 0; at < tokens.count && length + 12 < sizeof line; at++)
        length += (size_t)sprintf(line + length, " %u", (unsigned)tokens.ids[at]);
    free(tokens.ids);
    return line;
}

trivet_text repeated(const char *unit, size_t bytes) {
    char *data = malloc(bytes);
    ck_assert_ptr_nonnull(data);
    size_t filled = trivet_min(strlen(unit), bytes);
    for (size_t at = 0; at < filled; at++) data[at] = unit[at];
    for (; filled < bytes; filled *= 2)
        memcpy(data + filled, data, trivet_min(filled, bytes - filled));
    return (trivet_text){data, bytes};
}
