/* Reading tokenizer.json: what is refused, what may be overridden, and the fingerprint. */
#include "ops/text/charsmap.h"
#include "tests/text/rig.h"

#include <stdio.h>
#include <stdlib.h>

#define NORMALISER(members) WORDPIECE ",'normalizer':{" members "}"
#define SPLITTER(members) WORDPIECE ",'pre_tokenizer':{" members "}"
#define METASPACE "'type':'Metaspace','replacement':'▁'"
#define TEMPLATE(items) \
    WORDPIECE ",'post_processor':{'type':'TemplateProcessing','single':[" items "]}"
#define PIECES(vocab) "'model':{'type':'Unigram','unk_id':0,'vocab':" vocab "}"
#define WORDS(vocab)                                                               \
    "'model':{'unk_token':'?','continuing_subword_prefix':'##','vocab':" vocab "," \
    "'max_input_chars_per_word':9}"

typedef struct refusal {
    const char *members, *cause;
} refusal;

static void assert_refused(const refusal *cases, size_t count, trivet_status expected) {
    for (size_t at = 0; at < count; at++) {
        trivet_tokeniser *tokeniser = NULL;
        trivet_error error = {0};
        const trivet_status status = parse_members(cases[at].members, NULL, &tokeniser, &error);
        ck_assert_msg(status == expected && !tokeniser && strstr(error.message, cases[at].cause),
                      "expected %s, but got: %s", cases[at].cause, error.message);
    }
}

START_TEST(what_is_not_supported_is_named) {
    static const refusal cases[] = {
        {"'model':{'type':'BPE','vocab':{'a':0},'merges':[]}", "BPE tokeniser"},
        {"'model':{'vocab':{'a':0},'continuing_subword_prefix':'','merges':[]}", "BPE tokeniser"},
        {"'model':{'vocab':{'a':0},'unk_token':'a'}", "model WordLevel"},
        {PIECES("[['a',0]],'byte_fallback':true"), "byte_fallback"},
        {"'model':{'type':'Unigram','unk_id':null,'vocab':[['a',0]]}", "without an unk_id"},
        {NORMALISER("'type':'Sequence','normalizers':[{'type':'Nmt'}]"), "normalizer Nmt"},
        {NORMALISER("'type':'NFC\\n'"), "normalizer NFC?"},
        {NORMALISER("'type':'Replace','pattern':{'Regex':'a|b'},'content':''"), "a|b"},
        {NORMALISER("'type':'Replace','pattern':{'String':''},'content':''"), "Replace"},
        {SPLITTER("'type':'ByteLevel'"), "pre_tokenizer ByteLevel"},
        {SPLITTER("'type':'Sequence','pretokenizers':[{" METASPACE "},{" METASPACE "}]"), "second"},
        {SPLITTER(METASPACE ",'prepend_scheme':'first'") ",'normalizer':{'type':'Strip'}", "first"},
        {WORDPIECE ",'post_processor':{'type':'ByteLevel'}", "post_processor ByteLevel"},
        {TEMPLATE("{'Sequence':{'id':'A','type_id':1}}"), "type_id"},
        {TEMPLATE("{'Sequence':{'id':'B','type_id':0}}"), "the text once"},
        {TEMPLATE(""), "the text once"},
        {WORDPIECE ",'truncation':{'direction':'Left'}", "Left"}};
    assert_refused(cases, TRIVET_COUNT(cases), TRIVET_ERROR_UNSUPPORTED);
}

START_TEST(a_damaged_file_gets_its_cause) {
    static const refusal cases[] = {
        {"", "\"model\" should be"},
        {WORDPIECE ",", "not valid JSON"},
        {WORDPIECE "," UNIGRAM, "duplicate"},
        {PIECES("[]"), "\"vocab\" should be a list"},
        {PIECES("{'a':0}"), "\"vocab\" should be a list"},
        {PIECES("[['a',0] ['b',0]]"), "after entry 1"},
        {PIECES("[['a',0],['b']]"), "entry 2"},
        {PIECES("[['a',1e999]]"), "entry 1"},
        {PIECES("[['a',NaN]]"), "entry 1"},
        {PIECES("[['\xff',0]]"), "UTF-8"},
        {PIECES("[['\\ud800',0]]"), "UTF-8"},
        {"'model':{'unk_id':1,'vocab':[['a',0]]}", "\"unk_id\" should be in"},
        {"'model':{'unk_id':-1,'vocab':[['a',0]]}", "\"unk_id\" should be in"},
        {WORDS("{'?':-1}"), "entry 1"},
        {WORDS("{'a':0}"), "\"unk_token\" should be in"},
        {WORDPIECE ",'added_tokens':[{'id':1}]", "\"content\" should be a string"},
        {NORMALISER(""), "no \"type\""},
        {NORMALISER("'type':'BertNormalizer','lowercase':1"), "\"lowercase\" should be"},
        {NORMALISER("'type':'Precompiled','precompiled_charsmap':'a b'"), "base64"},
        {NORMALISER("'type':'Precompiled','precompiled_charsmap':'/////wAAAAA='"), "size"},
        {SPLITTER("'type':'Metaspace','replacement':'ab'"), "one character"},
        {SPLITTER("'type':'Metaspace','replacement':''"), "one character"},
        {SPLITTER(METASPACE ",'prepend_scheme':'last'"), "always, first or never"},
        {TEMPLATE("{'SpecialToken':{'id':'[CLS]'}}"), "special_tokens"},
        {WORDPIECE ",'post_processor':{'type':'BertProcessing','cls':['a',-1]}", "no valid id"}};
    assert_refused(cases, TRIVET_COUNT(cases), TRIVET_ERROR_FORMAT);
}

START_TEST(limits_are_stated) {
    char long_token[2048], many_steps[2048];
    (void)snprintf(long_token, sizeof long_token, PIECES("[['%01025d',0]]"), 0);
    int length = sprintf(many_steps, WORDPIECE ",'normalizer':{'type':'Sequence','normalizers':[");
    for (int at = 0; at <= 32; at++)
        length += sprintf(many_steps + length, "{'type':'NFC'}%s", at < 32 ? "," : "]}");
    const refusal cases[] = {{long_token, "the limit is 1024"},
                             {many_steps, "over 32 steps"},
                             {WORDS("{'?':16777216}"), "limit of 16777215"},
                             {WORDS("{'?':99999999999999999999999}"), "limit of 16777215"}};
    assert_refused(cases, TRIVET_COUNT(cases), TRIVET_ERROR_LIMIT);
}

START_TEST(a_file_that_breaks_off_anywhere_is_refused) {
    static const char whole[] = "\xef\xbb\xbf{\"model\": {\"vocab\": [[\"\\u00e9\", -1.5e-1]],\r\n"
                                "\"unk_id\": 0}}";
    for (size_t bytes = 1; bytes < sizeof whole; bytes++) {
        const trivet_text json = repeated(whole, bytes);
        trivet_tokeniser *tokeniser = NULL;
        ck_assert_int_eq(trivet_tokeniser_parse(json.data, bytes, &(trivet_tokeniser_overrides){0},
                                                &tokeniser, NULL),
                         bytes == strlen(whole) ? TRIVET_OK : TRIVET_ERROR_FORMAT);
        trivet_tokeniser_destroy(tokeniser);
        free((void *)json.data);
    }
}

START_TEST(a_charsmap_may_not_point_outside_itself) {
    enum { ROOT = 1, NODE = 1 + 256 + 'a', VALUE = 1 + 1, STRINGS = 1 + 512 };
    static const struct {
        size_t word;
        uint32_t value;
        const char *cause;
    } cases[] = {{0, 4 * 512, NULL},
                 {0, 4 * 514, "size"},
                 {ROOT, 512 << 10, "outside"},
                 {ROOT, 0x80000000, "outside"},
                 {NODE, 2 << 10 | 1 << 9 | 'a', "outside"},
                 {VALUE, 0x80000004, "no replacement"},
                 {VALUE, 0x80000001, "no replacement"},
                 {STRINGS, 0xC3, "UTF-8"}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        /* It turns a into é. */
        uint32_t words[] = {[0] = 4 * 512,
                            [ROOT] = 256 << 10,
                            [VALUE] = 0x80000000,
                            [NODE] = ((256 + 'a') ^ 1) << 10 | 1 << 8 | 'a',
                            [STRINGS] = 0xA9C3};
        words[cases[at].word] = cases[at].value;
        trivet_error error = {0};
        const trivet_status status =
            trivet_charsmap_check((trivet_text){(const char *)words, sizeof words}, &error);
        ck_assert_msg(cases[at].cause ? !!strstr(error.message, cases[at].cause) : !status,
                      "case %zu: %s", at, error.message);
    }
}

START_TEST(other_files_override_the_normaliser) {
    static const struct {
        const char *file;
        trivet_tokeniser_overrides overrides;
        const char *text, *expected;
    } cases[] = {
        {BERT, {0}, "E é 天天", "whole 1 5 5 8 8 2"},
        {BERT, {.lowercase = TRIVET_OVERRIDE_OFF}, "E é", "whole 1 7 6 2"},
        {BERT, {.strip_accents = TRIVET_OVERRIDE_OFF}, "E é", "whole 1 5 6 2"},
        {BERT, {false, TRIVET_OVERRIDE_OFF, TRIVET_OVERRIDE_ON, 0}, "E é", "whole 1 7 5 2"},
        {BERT, {.chinese = TRIVET_OVERRIDE_OFF}, "a 天天", "whole 1 3 0 2"},
        {XLMR, {.lowers = true}, "A", "whole 1 6 2"}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_tokeniser *tokeniser = NULL;
        ASSERT_OK(parse_members(cases[at].file, &cases[at].overrides, &tokeniser, NULL));
        ck_assert_str_eq(outcome(tokeniser, "", trivet_text_of(cases[at].text), 8),
                         cases[at].expected);
        trivet_tokeniser_destroy(tokeniser);
    }
}

START_TEST(added_tokens_are_numbered_as_hugging_face_numbers_them) {
    trivet_tokeniser *tokeniser = tokeniser_of(
        NORMALISER("'type':'StripAccents'") ",'added_tokens':[{'id':70,'content':'x'},"
                                            "{'content':''},{'content':'\\u0301'},{'content':'e'},"
                                            "{'content':'x','single_word':true},{'content':'-'}]");
    ck_assert_str_eq(outcome(tokeniser, "", trivet_text_of("x-e-ax"), 8), "whole 10 12 5 12 0");
    ck_assert_uint_eq(trivet_tokeniser_vocabulary(tokeniser), 13);
    trivet_tokeniser_destroy(tokeniser);
}

static uint64_t fingerprint_of(const char *members) {
    trivet_tokeniser *tokeniser = tokeniser_of(members);
    const uint64_t fingerprint = trivet_tokeniser_fingerprint(tokeniser);
    trivet_tokeniser_destroy(tokeniser);
    return fingerprint;
}

START_TEST(the_fingerprint_follows_the_ids_and_not_the_spelling) {
    static const char *const twins[][2] = {
        {WORDS("{'?':0,'é':1}"), WORDS(" { '\\u00e9' : 1 , '?' : 0 } ") ",'padding':{}"},
        {WORDS("{'?':0,'é':2}"), WORDS("{'?':0,'é':2}") ",'truncation':{'max_length':1}"},
        {PIECES("[['a',-15]]"), PIECES("[['a',-1.5E+1]]")},
        {PIECES("[['a',-16]]"), "'model':{'vocab':[['a',-16.0]],'unk_id':0}"},
        {WORDPIECE, NORMALISER("'type':'Sequence','normalizers':[]")},
        {NORMALISER("'type':'NFC'"),
         NORMALISER("'type':'Sequence','normalizers':[{'type':'NFC'}]")},
        {NORMALISER("'type':'NFD'"), NORMALISER("'type':'NFD'") ",'decoder':{}"},
        {SPLITTER(METASPACE ",'add_prefix_space':true"),
         SPLITTER(METASPACE ",'prepend_scheme':'always','split':true")},
        {SPLITTER(METASPACE ",'add_prefix_space':false"),
         SPLITTER(METASPACE ",'prepend_scheme':'never'")},
        {WORDPIECE ",'added_tokens':[{'content':'a'}]",
         WORDPIECE ",'added_tokens':[{'content':'a','lstrip':false}]"},
        {WORDPIECE ",'added_tokens':[{'content':'a','lstrip':true}]",
         WORDPIECE ",'added_tokens':[{'content':'a'},{'content':'a','lstrip':true}]"}};
    for (size_t at = 0; at < TRIVET_COUNT(twins); at++)
        for (size_t other = 0; other < TRIVET_COUNT(twins); other++)
            ck_assert_msg((fingerprint_of(twins[at][0]) == fingerprint_of(twins[other][1])) ==
                              (at == other),
                          "%zu and %zu", at, other);
    /* Saved objects hold these. */
    ck_assert_uint_eq(fingerprint_of(BERT), 0x4CDBFD59634F7088);
    ck_assert_uint_eq(fingerprint_of(XLMR), 0xEB22E53E3E527688);
}

UNIT_MAIN("tokenizer.json", what_is_not_supported_is_named, a_damaged_file_gets_its_cause,
          limits_are_stated, a_file_that_breaks_off_anywhere_is_refused,
          a_charsmap_may_not_point_outside_itself, other_files_override_the_normaliser,
          added_tokens_are_numbered_as_hugging_face_numbers_them,
          the_fingerprint_follows_the_ids_and_not_the_spelling)
