/* An encoder's calls: verdicts, prefixes, batches of any size, limits and statistics. */
#include "tests/encoder/tiny.h"
#include "tests/unit/objects.h"

#include <fenv.h>
#include <stdlib.h>

enum { WIDTH = 32, MOST = 32 };

typedef struct vector {
    float values[WIDTH];
} vector;

static trivet_encoder *encoder;

static void load_default(void) { encoder = tiny_encoder(cpu(), NULL, TRIVET_PRECISION_INT16); }

/* The caller destroys it. */
static trivet_runtime *with_workers(void) {
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 3;
    trivet_runtime *runtime;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, &why));
    return runtime;
}

static vector vector_of(const char *string, trivet_text_role role) {
    const trivet_text text = trivet_text_of(string);
    trivet_text_verdict verdict;
    DECLARE(trivet_encode_options, options);
    options.role = role;
    options.verdicts = &verdict;
    vector made;
    ASSERT_OK(trivet_encoder_encode(encoder, &text, 1, &options, made.values, &why));
    return made;
}

static void assert_is(const vector *got, const char *string) {
    const vector due = vector_of(string, TRIVET_TEXT_PLAIN);
    ck_assert_mem_eq(got, &due, sizeof due);
}

START_TEST(each_text_gets_its_own_verdict) {
    load_default();
    static const char thai[] = "\xe0\xb8\x81\xe0\xb8\x82";
    static const char exact[] = "abcdefghijklmnopqrstuvwxyzabcd";
    static const struct {
        trivet_text text;
        trivet_text_verdict verdict;
        size_t tokens;
        const char *like; /* NULL for zeros */
    } cases[] = {
        {{NULL, 0}, TRIVET_TEXT_EMPTY, 0, NULL},
        {{"hello world", 5}, TRIVET_TEXT_WHOLE, 3, "hello"},
        {{" \t\n", 3}, TRIVET_TEXT_EMPTY, 0, NULL},
        {{"hello \xff", 7}, TRIVET_TEXT_NOT_UTF8, 0, NULL},
        {{"hello \0world", 12}, TRIVET_TEXT_WHOLE, 4, "hello world"},
        {{thai, 6}, TRIVET_TEXT_UNKNOWN, 3, "\xf0\x9f\x99\x82"},
        {{exact, 30}, TRIVET_TEXT_WHOLE, MOST, exact},
        {{"abcdefghijklmnopqrstuvwxyzabcde", 31}, TRIVET_TEXT_CUT, MOST, exact},
        {{"", 0}, TRIVET_TEXT_EMPTY, 0, NULL},
    };
    enum { COUNT = TRIVET_COUNT(cases) };
    trivet_text texts[COUNT];
    for (size_t i = 0; i < COUNT; i++) texts[i] = cases[i].text;
    trivet_text_verdict verdicts[COUNT];
    size_t counts[COUNT];
    vector vectors[COUNT];
    memset(vectors, 0xFF, sizeof vectors);
    DECLARE(trivet_encode_options, options);
    options.verdicts = verdicts;
    options.token_counts = counts;
    ASSERT_OK(trivet_encoder_encode(encoder, texts, COUNT, &options, vectors->values, &why));
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert_int_eq(verdicts[i], cases[i].verdict);
        ck_assert_uint_eq(counts[i], cases[i].tokens);
        if (cases[i].like)
            assert_is(&vectors[i], cases[i].like);
        else
            ck_assert_mem_eq(&vectors[i], &(vector){{0}}, sizeof(vector));
    }

    float *out = vectors->values;
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts + 1, 2, NULL, out, &why), ARGUMENT,
                   "texts[1]: the text is empty");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts + 3, 1, NULL, out, &why), ARGUMENT,
                   "UTF-8");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts + 5, 1, NULL, out, &why), ARGUMENT,
                   "knows none");
    ASSERT_OK(trivet_encoder_encode(encoder, texts + 7, 1, NULL, out, &why));
    char text[TRIVET_MESSAGE_BYTES];
    ck_assert_str_eq(trivet_describe_text(encoder, TRIVET_TEXT_CUT, text),
                     "the text was cut to the model's 32 tokens");
    trivet_encoder_destroy(encoder);
}

START_TEST(the_callers_prefix_replaces_the_models) {
    tiny_model *model = tiny_create(&(tiny_options){.query_prompt = "q ", .document_prompt = "d "});
    tiny_write(model, "model");
    tiny_destroy(model);
    DECLARE(trivet_encoder_options, options);
    options.query_prefix = "query: ";
    ASSERT_OK(trivet_encoder_load(cpu(), "model", &options, &encoder, &why));
    const trivet_encoder_info *info = trivet_encoder_describe(encoder);
    ck_assert_str_eq(info->name, "model");
    ck_assert_str_eq(info->query_prefix, "query: ");
    ck_assert_str_eq(info->document_prefix, "d ");
    const vector got[] = {vector_of("refund", TRIVET_TEXT_QUERY),
                          vector_of("refund", TRIVET_TEXT_DOCUMENT),
                          vector_of("", TRIVET_TEXT_QUERY)};
    assert_is(&got[0], "query: refund");
    assert_is(&got[1], "d refund");
    assert_is(&got[2], "");
    trivet_encoder_destroy(encoder);

    options.document_prefix = "";
    options.name = "owner/model";
    ASSERT_OK(trivet_encoder_load(cpu(), "model", &options, &encoder, &why));
    ck_assert_str_eq(trivet_encoder_describe(encoder)->name, "owner/model");
    ck_assert_str_eq(trivet_encoder_describe(encoder)->document_prefix, "");
    trivet_encoder_destroy(encoder);

    options.document_prefix = "\xff";
    ASSERT_REFUSED(trivet_encoder_load(cpu(), "model", &options, &encoder, &why), ARGUMENT,
                   "the document prefix is not valid UTF-8");
    ck_assert_ptr_null(encoder);
    ck_assert_int_eq(trivet_encoder_load(cpu(), "model/1_Pooling", NULL, &encoder, NULL),
                     TRIVET_ERROR_FORMAT);
    options.precision = 2;
    ASSERT_REFUSED(trivet_encoder_load(cpu(), "model", &options, &encoder, &why), ARGUMENT,
                   "precision");
}

START_TEST(wrong_arguments_are_refused) {
    load_default();
    vector made[2];
    float *out = made->values;
    const trivet_text texts[] = {{"a", 1}, {NULL, 1}};
    ASSERT_OK(trivet_encoder_encode(encoder, NULL, 0, NULL, NULL, &why));
    ASSERT_OK(trivet_encoder_encode_tokens(encoder, NULL, NULL, 0, NULL, NULL, &why));
    ASSERT_REFUSED(trivet_encoder_encode(NULL, texts, 1, NULL, out, &why), ARGUMENT, "encoder");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, NULL, 1, NULL, out, &why), ARGUMENT, "texts");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts, 1, NULL, NULL, &why), ARGUMENT, "out_");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts, 2, NULL, out, &why), ARGUMENT, "texts[1]");
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts, SIZE_MAX, NULL, out, &why), LIMIT,
                   "large");
    DECLARE(trivet_encode_options, options);
    options.role = 3;
    ASSERT_REFUSED(trivet_encoder_encode(encoder, texts, 1, &options, out, &why), ARGUMENT, "role");

    tiny_model *model = tiny_create(NULL);
    const uint32_t ids[MOST + 1] = {(uint32_t)model->vocabulary - 1, (uint32_t)model->vocabulary};
    tiny_destroy(model);
    ASSERT_OK(trivet_encoder_encode_tokens(encoder, ids, (size_t[]){1}, 1, NULL, out, &why));
    ASSERT_REFUSED(trivet_encoder_encode_tokens(encoder, ids, (size_t[]){1, 1}, 2, NULL, out, &why),
                   ARGUMENT, "tokens[1]");
    ASSERT_REFUSED(trivet_encoder_encode_tokens(encoder, ids, (size_t[]){1, 0}, 2, NULL, out, &why),
                   ARGUMENT, "lengths[1] is 0");
    ASSERT_REFUSED(
        trivet_encoder_encode_tokens(encoder, ids, (size_t[]){MOST + 1}, 1, NULL, out, &why), LIMIT,
        "1 to 32");
    trivet_encoder_destroy(encoder);
}

static uint64_t peak_scratch(trivet_runtime *runtime) {
    DECLARE(trivet_pool_stats, pool);
    ASSERT_OK(trivet_runtime_pool_stats(runtime, &pool, NULL));
    return pool.peak_bytes;
}

static void assert_counted(trivet_runtime *runtime, uint64_t calls, uint64_t texts) {
    trivet_stats *stats;
    ASSERT_OK(trivet_stats_create(runtime, &stats, NULL));
    size_t at = 0;
    while (strcmp(stats->operations[at]->name, "encode") != 0) at++;
    ck_assert_uint_eq(stats->operations[at]->calls, calls);
    ck_assert_uint_eq(stats->operations[at]->rows, texts);
    trivet_stats_destroy(stats);
}

/* Its texts fill more than one window, and a window's tokens more than one job. */
START_TEST(a_large_batch_is_one_call_and_gives_what_single_texts_give) {
    enum { COUNT = 4500, KINDS = 37 };
    static const char letters[KINDS + 1] = "zyxwvutsrqponmlkjihgfedcba0123456789x";
    trivet_runtime *runtime = with_workers();
    const tiny_options small = {.model_type = "mpnet", .layers = 1};
    encoder = tiny_encoder(runtime, &small, TRIVET_PRECISION_INT8);
    static trivet_text texts[COUNT];
    static trivet_text_verdict verdicts[COUNT];
    static size_t lengths[COUNT];
    static uint32_t ids[COUNT * MOST];
    static vector vectors[COUNT];
    for (size_t i = 0; i < COUNT; i++) texts[i] = trivet_text_of(letters + i % (KINDS + 1));
    DECLARE(trivet_report, report);
    DECLARE(trivet_encode_options, options);
    options.verdicts = verdicts;
    options.report = &report;
    ASSERT_OK(trivet_encoder_encode(encoder, texts, COUNT, &options, vectors->values, &why));
    ck_assert_str_eq(report.device, "cpu");
    assert_counted(runtime, 1, COUNT);
    for (size_t i = 0; i <= KINDS; i++) assert_is(&vectors[i], texts[i].data);
    for (size_t i = KINDS + 1; i < COUNT; i++)
        if (verdicts[i] != verdicts[i - KINDS - 1] ||
            memcmp((void *)&vectors[i], (void *)&vectors[i - KINDS - 1], sizeof(vector)) != 0)
            ck_abort_msg("text %zu differs from its like", i);

    static vector again[COUNT];
    for (size_t i = 0, at = 0; i < COUNT; at += lengths[i++])
        ASSERT_OK(trivet_encoder_tokenise(encoder, texts[i % KINDS], TRIVET_TEXT_PLAIN, ids + at,
                                          &lengths[i], NULL, &why));
    ASSERT_OK(
        trivet_encoder_encode_tokens(encoder, ids, lengths, COUNT, NULL, again->values, &why));
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_mem_eq(&again[i], &vectors[i % KINDS], sizeof(vector));
    assert_counted(runtime, KINDS + 3, 2 * COUNT + KINDS + 1);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
}

START_TEST(scratch_does_not_grow_with_the_batch) {
    enum { FEW = 1 << 16, MANY = 2 * FEW };
    trivet_runtime *runtime = cpu();
    encoder = tiny_encoder(runtime, &(tiny_options){.layers = 1}, TRIVET_PRECISION_INT8);
    trivet_text *texts = calloc(MANY, sizeof *texts);
    vector *vectors = malloc(MANY * sizeof *vectors);
    DECLARE(trivet_encode_options, options);
    options.verdicts = malloc(MANY * sizeof *options.verdicts);
    ASSERT_OK(trivet_encoder_encode(encoder, texts, FEW, &options, vectors->values, &why));
    const uint64_t peak = peak_scratch(runtime);
    ASSERT_OK(trivet_encoder_encode(encoder, texts, MANY, &options, vectors->values, &why));
    ck_assert_uint_eq(peak_scratch(runtime), peak);
    free(options.verdicts);
    free(vectors);
    free(texts);
    trivet_encoder_destroy(encoder);
}

START_TEST(the_callers_rounding_mode_changes_nothing) {
    tiny_model *model = tiny_create(&(tiny_options){.model_type = "roberta", .is_unigram = true});
    encoder = tiny_load(model, cpu(), NULL);
    trivet_encoder *usual = encoder;
    ck_assert_int_eq(fesetround(FE_UPWARD), 0);
    encoder = tiny_load(model, cpu(), NULL);
    const vector got = vector_of("refund me", TRIVET_TEXT_PLAIN);
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    ck_assert_int_eq(fesetround(FE_TONEAREST), 0);
    ck_assert_uint_eq(trivet_encoder_describe(encoder)->fingerprint,
                      trivet_encoder_describe(usual)->fingerprint);
    trivet_encoder_destroy(encoder);
    encoder = usual;
    assert_is(&got, "refund me");
    trivet_encoder_destroy(encoder);
    tiny_destroy(model);
}

static void *encode_often(void *expected) {
    enum { COUNT = 20 };
    trivet_text texts[COUNT];
    vector vectors[COUNT];
    for (size_t i = 0; i < COUNT; i++) texts[i] = trivet_text_of("reset my password");
    for (size_t count = 1; count <= COUNT; count++) {
        ASSERT_OK(trivet_encoder_encode(encoder, texts, count, NULL, vectors->values, NULL));
        ck_assert_mem_eq(&vectors[count - 1], expected, sizeof(vector));
    }
    return NULL;
}

START_TEST(threads_share_an_encoder) {
    trivet_runtime *runtime = with_workers();
    encoder = tiny_encoder(runtime, NULL, TRIVET_PRECISION_INT16);
    vector expected = vector_of("reset my password", TRIVET_TEXT_PLAIN);
    run_on_threads(4, encode_often, &expected);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
}

UNIT_MAIN("an encoder's calls", each_text_gets_its_own_verdict,
          the_callers_prefix_replaces_the_models, wrong_arguments_are_refused,
          a_large_batch_is_one_call_and_gives_what_single_texts_give,
          scratch_does_not_grow_with_the_batch, the_callers_rounding_mode_changes_nothing,
          threads_share_an_encoder)
