/* Usage: print_ids TOKENIZER_JSON MOST_TOKENS PREFIX <texts
 *
 * Each text comes as its size, in 4 bytes, and its bytes. Prints a line for each: its verdict's
 * number, and its ids. It lets the comparison run a tokeniser that has no model. */
#include "formats/encoders/tokeniser_file.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static trivet_tokeniser *load(const char *path) {
    FILE *file = fopen(path, "r");
    char *json = NULL;
    size_t room = 0;
    const ssize_t bytes = file ? getdelim(&json, &room, '\0', file) : -1;
    if (bytes < 0) errx(1, "%s is missing or empty", path);
    (void)fclose(file);
    const trivet_tokeniser_overrides overrides = {0};
    trivet_tokeniser *tokeniser = NULL;
    trivet_error error;
    if (trivet_tokeniser_parse(json, (size_t)bytes, &overrides, &tokeniser, &error) != TRIVET_OK)
        errx(1, "%s: %s", path, error.message);
    free(json);
    return tokeniser;
}

int main(int count, char **arguments) {
    if (count != 4) errx(2, "usage: print_ids TOKENIZER_JSON MOST_TOKENS PREFIX <texts");
    trivet_tokeniser *tokeniser = load(arguments[1]);
    const trivet_text prefix = {arguments[3], strlen(arguments[3])};
    trivet_tokens tokens = {.most = strtoul(arguments[2], NULL, 10)};
    if (tokens.most <= trivet_tokeniser_marks(tokeniser)) errx(2, "MOST_TOKENS is too small");
    tokens.ids = calloc(tokens.most, sizeof *tokens.ids);
    for (uint32_t bytes = 0; fread(&bytes, sizeof bytes, 1, stdin) == 1;) {
        char *text = malloc((size_t)bytes + 1);
        if (!tokens.ids || !text || fread(text, 1, bytes, stdin) != bytes) errx(1, "cannot read");
        trivet_error error;
        if (trivet_tokenise(tokeniser, prefix, (trivet_text){text, bytes}, &tokens, &error))
            errx(1, "%s", error.message);
        printf("%d", (int)tokens.verdict);
        for (size_t at = 0; at < tokens.count; at++) printf(" %u", (unsigned)tokens.ids[at]);
        putchar('\n');
        free(text);
    }
    free(tokens.ids);
    trivet_tokeniser_destroy(tokeniser);
    return 0;
}
