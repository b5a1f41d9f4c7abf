/* Small tokenisers, against the ids that `tests/text/compare record` got from Hugging Face. */
#include "tests/text/open_texts.h"
#include "tests/text/rig.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* A case is [prefix, text, most tokens, [verdict, id...]]. */
typedef void case_check(const trivet_tokeniser *tokeniser, const json_t *item, size_t line);

static trivet_text text_at(const json_t *item, size_t index) {
    const json_t *text = json_array_get(item, index);
    return (trivet_text){json_string_value(text), json_string_length(text)};
}

static json_int_t number_at(const json_t *list, size_t index) {
    return json_integer_value(json_array_get(list, index));
}

static void check_each_case(case_check *check) {
    char path[PATH_MAX];
    ck_assert_msg(getenv("TRIVET_SOURCE"), "set TRIVET_SOURCE to the top of the source tree");
    (void)snprintf(path, sizeof path, "%s/tests/text/cases.jsonl", getenv("TRIVET_SOURCE"));
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    trivet_tokeniser *tokeniser = NULL;
    char *text = NULL;
    size_t room = 0, line = 0;
    for (ssize_t bytes = 0; (bytes = getline(&text, &room, file)) > 0;) {
        line++;
        if (text[0] == '{') {
            trivet_tokeniser_destroy(tokeniser);
            ASSERT_OK(trivet_tokeniser_parse(text, (size_t)bytes, &(trivet_tokeniser_overrides){0},
                                             &tokeniser, NULL));
            continue;
        }
        json_t *item = json_loads(text, JSON_ALLOW_NUL, NULL);
        ck_assert_ptr_nonnull(item);
        check(tokeniser, item, line);
        json_decref(item);
    }
    ck_assert_uint_gt(line, 400);
    trivet_tokeniser_destroy(tokeniser);
    free(text);
    (void)fclose(file);
}

static void check_ids(const trivet_tokeniser *tokeniser, const json_t *item, size_t line) {
    const json_t *expected = json_array_get(item, 3);
    uint32_t ids[256];
    trivet_tokens tokens = {.ids = ids, .most = (size_t)number_at(item, 2)};
    /* Unigram remembers words, so the second time takes another path. */
    for (int time = 0; time < 2; time++) {
        ASSERT_OK(trivet_tokenise(tokeniser, text_at(item, 0), text_at(item, 1), &tokens, NULL));
        bool agrees = tokens.verdict == number_at(expected, 0) &&
                      tokens.count + 1 == json_array_size(expected);
        for (size_t at = 0; at < tokens.count; at++)
            agrees &= ids[at] == number_at(expected, at + 1) &&
                      ids[at] < trivet_tokeniser_vocabulary(tokeniser);
        ck_assert_msg(agrees, "line %zu", line);
    }
}

static void check_starts(const trivet_tokeniser *tokeniser, const json_t *item, size_t line) {
    const trivet_text text = text_at(item, 1);
    size_t bytes = 0;
    while (bytes <= text.bytes && open_start_agrees(tokeniser, text, bytes)) bytes++;
    ck_assert_msg(bytes > text.bytes, "line %zu, after %zu bytes", line, bytes);
}

START_TEST(ids_and_verdicts_are_those_of_hugging_face) { check_each_case(check_ids); }

START_TEST(the_start_of_a_text_gives_no_token_that_the_rest_would_change) {
    check_each_case(check_starts);
}

UNIT_MAIN("tokenisers' ids", ids_and_verdicts_are_those_of_hugging_face,
          the_start_of_a_text_gives_no_token_that_the_rest_would_change)
