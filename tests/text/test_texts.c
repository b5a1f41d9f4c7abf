/* Verdicts, long texts, and the characters on which Unicode's versions differ. */
#include "ops/text/normaliser.h"
#include "ops/text/unicode.h"
#include "tests/text/rig.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

START_TEST(each_text_gets_its_verdict) {
    static const struct {
        const char *file, *prefix, *text, *expected;
    } cases[] = {{BERT, "", "", "empty"},
                 {BERT, "", " \t\r\n\xc2\xa0", "empty"},
                 {BERT, "a: ", "\x01\xe2\x80\x8b\xcc\x81", "empty"},
                 {BERT, "", "a \xff", "not_utf8"},
                 {BERT, "", "\xc0\x80", "not_utf8"},
                 {BERT, "", "\xed\xa0\x80", "not_utf8"},
                 {BERT, "", "\xf4\x90\x80\x80", "not_utf8"},
                 {BERT, "", "a a a a a a a a \xe5\xa4", "not_utf8"},
                 {BERT, "", "😀 ไทย", "unknown 1 0 0 2"},
                 {BERT, "", "[UNK]", "unknown 1 0 2"},
                 {BERT, "a: ", "😀", "unknown 1 3 9 0 2"},
                 {BERT, "", "z z z z a", "unknown 1 0 0 0 0 2"},
                 {BERT, "", "😀 a", "whole 1 0 3 2"},
                 {BERT, "a", "a", "whole 1 3 4 2"},
                 {BERT, "", "a aaa  \x01 ", "whole 1 3 3 4 4 2"},
                 {BERT, "", "a aaaa", "cut 1 3 3 4 4 2"},
                 {BERT, "", "a aaaaz", "whole 1 3 0 2"},
                 {BERT, "a: ", "e e e", "cut 1 3 9 5 5 2"},
                 {XLMR, "", "   ", "empty"},
                 {XLMR, "", "😀😀 z", "unknown 1 3 0 3 0 2"},
                 {XLMR, "a ", "z", "unknown 1 6 3 0 2"},
                 {XLMR, "", "a a a a", "whole 1 6 6 6 6 2"},
                 {XLMR, "", "a a a a a", "cut 1 6 6 6 6 2"}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_tokeniser *tokeniser = tokeniser_of(cases[at].file);
        ck_assert_str_eq(outcome(tokeniser, cases[at].prefix, trivet_text_of(cases[at].text), 6),
                         cases[at].expected);
        ck_assert_str_eq(outcome(tokeniser, "a", (trivet_text){NULL, 0}, 6), "empty");
        trivet_tokeniser_destroy(tokeniser);
    }
}

/* The text's pages past the limit cannot be read. */
START_TEST(only_the_start_of_a_huge_text_is_read) {
    static const struct {
        const char *file, *unit, *expected;
    } cases[] = {
        {BERT, "a ", "cut 1 3 3 3 2"},       {BERT, "天", "cut 1 8 8 8 2"},
        {BERT, "a", "unknown 1 0 2"},        {BERT, " ", "empty"},
        {BERT, "\xcc\x81\xcc\xa3", "empty"}, {XLMR, "天", "cut 1 3 7 8 2"},
        {XLMR, "a天", "cut 1 6 7 4 2"},      {XLMR, "\xcc\x81\xcc\xa3", "unknown 1 3 0 2"}};
    enum { HUGE = 100000000, READABLE = TRIVET_MOST_TEXT_BYTES + 65536 };
    char *huge = mmap(NULL, HUGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(huge, READABLE, PROT_READ | PROT_WRITE), 0);
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_tokeniser *tokeniser = tokeniser_of(cases[at].file);
        const trivet_text start = repeated(cases[at].unit, READABLE);
        memcpy(huge, start.data, start.bytes);
        ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){huge, HUGE}, 5), cases[at].expected);
        free((void *)start.data);
        trivet_tokeniser_destroy(tokeniser);
    }
    munmap(huge, HUGE);
}

START_TEST(a_text_is_exact_up_to_the_limit_and_cut_past_it) {
    enum { LIMIT = TRIVET_MOST_TEXT_BYTES };
    trivet_tokeniser *tokeniser = tokeniser_of(BERT);
    char *text = (char *)repeated(" ", LIMIT + 1).data;
    text[0] = 'a';
    text[LIMIT - 1] = 'e';
    text[LIMIT] = '\xff';
    ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){text, LIMIT}, 8), "whole 1 3 5 2");
    ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){text, LIMIT}, 3), "cut 1 3 2");
    ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){text, LIMIT + 1}, 8), "cut 1 3 5 2");
    text[LIMIT - 1] = '\xc3'; /* the limit falls inside this é */
    text[LIMIT] = '\xa9';
    ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){text, LIMIT + 1}, 8), "cut 1 3 2");
    ck_assert_str_eq(outcome(tokeniser, "", (trivet_text){text, LIMIT}, 3), "not_utf8");
    free(text);
    trivet_tokeniser_destroy(tokeniser);
}

/* Whether the run is odd decides the first piece, however far away its end is. */
START_TEST(the_end_of_a_long_word_can_change_its_first_tokens) {
    trivet_tokeniser *tokeniser = tokeniser_of(XLMR);
    const trivet_text text = repeated("天", 3 * 5001);
    ck_assert_str_eq(outcome(tokeniser, "", text, 5), "cut 1 3 7 8 2");
    ck_assert_str_eq(outcome(tokeniser, "", trivet_slice(text, 3, text.bytes), 5), "cut 1 3 8 8 2");
    free((void *)text.data);
    trivet_tokeniser_destroy(tokeniser);
}

static void normalise_once(trivet_rewrite step, trivet_text text, bool is_open, char out[64]) {
    trivet_normaliser normaliser = {0};
    ASSERT_OK(trivet_normaliser_add(&normaliser, step, NULL));
    trivet_buffer_faults faults = {0};
    trivet_text_buffer buffers[2];
    trivet_text_buffer_init(&buffers[0], &faults);
    text = trivet_normalise(&normaliser, text, is_open, buffers);
    (void)snprintf(out, 64, "%.*s", (int)text.bytes, text.data);
    trivet_normaliser_free(&normaliser);
}

/* In each text, something late changes what comes before it. */
START_TEST(a_normaliser_holds_back_what_may_yet_change) {
    static const struct {
        trivet_rewrite step;
        const char *text;
    } cases[] = {{{.kind = TRIVET_REWRITE_NFC}, "aée\u0323\u0302 ae\u0301 \u1100\u1161\u11A8"},
                 {{.kind = TRIVET_REWRITE_NFD}, "a\u0301\u0301\u0323"},
                 {{.kind = TRIVET_REWRITE_STRIP_RIGHT}, "a  "},
                 {{TRIVET_REWRITE_REPLACE, 0, {"aéb", 4}, {"x", 1}}, "aaéaéb"},
                 {{TRIVET_REWRITE_REPLACE_SPACES, 2, {0}, {"x", 1}}, "a b   c"},
                 {{TRIVET_REWRITE_CHARSMAP, 0, {0}, {0}}, "ae\u0301e"}};
    /* A charsmap that turns e and an acute accent into x. */
    static const uint32_t charsmap[] = {[0] = 4 * 256,
                                        [1] = 1 << 10,
                                        [1 + (1 ^ 'e')] = (1 ^ 'e' ^ 2) << 10 | 'e',
                                        [1 + (2 ^ 0xCC)] = (2 ^ 0xCC ^ 3) << 10 | 0xCC,
                                        [1 + (3 ^ 0x81)] = (3 ^ 0x81 ^ 4) << 10 | 1 << 8 | 0x81,
                                        [1 + 4] = 0x80000000,
                                        [1 + 256] = 'x'};
    trivet_unicode_prepare();
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_rewrite step = cases[at].step;
        if (step.kind == TRIVET_REWRITE_CHARSMAP)
            step.pattern = (trivet_text){(const char *)charsmap, sizeof charsmap};
        const trivet_text text = trivet_text_of(cases[at].text);
        char whole[64], start[64];
        normalise_once(step, text, false, whole);
        ck_assert_str_ne(whole, text.data);
        for (size_t end = 0; end < text.bytes; (void)trivet_next_char(text, &end)) {
            normalise_once(step, trivet_slice(text, 0, end), true, start);
            ck_assert_msg(strstr(whole, start) == whole, "case %zu, after %zu bytes", at, end);
        }
    }
}

#define GROW \
    "{'type':'Replace','pattern':{'String':'a'},'content':'a a a a a a a a a a a a a a a a'}"
#define GROW_4 GROW "," GROW "," GROW "," GROW

START_TEST(a_normaliser_cannot_lengthen_a_text_without_end) {
    trivet_tokeniser *tokeniser =
        tokeniser_of(WORDPIECE ",'normalizer':{'type':'Sequence','normalizers':[" GROW_4 "," GROW_4
                               "," GROW_4 "]}");
    ck_assert_str_eq(outcome(tokeniser, "", trivet_text_of("a"), 4), "unknown 0");
    trivet_tokeniser_destroy(tokeniser);
}

/* Each is as Hugging Face's tokenizers has it, and not as today's Unicode does. */
START_TEST(characters_keep_the_traits_of_hugging_faces_tables) {
    static const struct {
        trivet_rewrite_kind kind;
        const char *text, *expected;
    } cases[] = {{TRIVET_REWRITE_NFKC, "㋿㍻", "㋿平成"},
                 {TRIVET_REWRITE_NFD, "\U00011938", "\U00011938"},
                 {TRIVET_REWRITE_NFC, "\U00011935\U00011930", "\U00011935\U00011930"},
                 {TRIVET_REWRITE_NFC, "a\u1DF9\u0301", "a\u1DF9\u0301"},
                 {TRIVET_REWRITE_NFC, "가\u11A7가\u11A8", "가\u11A7각"},
                 {TRIVET_REWRITE_LOWER, "\uA7C0\U00010D50İΟΣ", "\uA7C1\U00010D70i\u0307οσ"},
                 {TRIVET_REWRITE_CLEAN, "\u08E2\u0600\u0378", "\u08E2\u0378"},
                 {TRIVET_REWRITE_DROP_NONSPACING, "\u0301\u1AC0", "\u1AC0"}};
    trivet_unicode_prepare();
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        char text[64];
        normalise_once((trivet_rewrite){.kind = cases[at].kind}, trivet_text_of(cases[at].text),
                       false, text);
        ck_assert_str_eq(text, cases[at].expected);
    }
}

/* The two paths through "aaa" differ only in how their sums round. Scores that were read with
 * strtod, or added in another rounding mode, would give other ids than Hugging Face's. */
START_TEST(ties_break_alike_in_any_rounding_mode) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    for (size_t at = 0; at < TRIVET_COUNT(modes); at++) {
        ck_assert_int_eq(fesetround(modes[at]), 0);
        trivet_tokeniser *tokeniser =
            tokeniser_of("'model':{'unk_id':0,'vocab':[['?',0],['b',-10.213357732288301],"
                         "['a',-7.120997549176768],['aa',-7.763291912109214]]}");
        ck_assert_str_eq(outcome(tokeniser, "", trivet_text_of("baaabaaa"), 16),
                         "whole 1 3 2 1 3 2");
        ck_assert_int_eq(fegetround(), modes[at]);
        trivet_tokeniser_destroy(tokeniser);
    }
}

static void *tokenise_words(void *tokeniser) {
    for (int time = 0; time < 20; time++)
        ck_assert_str_eq(outcome(tokeniser, "", trivet_text_of("a aaa a"), 8), "whole 1 6 6 5 6 2");
    return NULL;
}

START_TEST(threads_share_a_tokeniser) {
    trivet_tokeniser *tokeniser = tokeniser_of(XLMR);
    run_on_threads(4, tokenise_words, tokeniser);
    trivet_tokeniser_destroy(tokeniser);
}

UNIT_MAIN("tokenisers' texts", each_text_gets_its_verdict, only_the_start_of_a_huge_text_is_read,
          a_text_is_exact_up_to_the_limit_and_cut_past_it,
          the_end_of_a_long_word_can_change_its_first_tokens,
          a_normaliser_holds_back_what_may_yet_change,
          a_normaliser_cannot_lengthen_a_text_without_end,
          characters_keep_the_traits_of_hugging_faces_tables, ties_break_alike_in_any_rounding_mode,
          threads_share_a_tokeniser)
