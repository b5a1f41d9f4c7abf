/* A table that is given texts does what it would with their vectors. */
#include "tests/unit/texts/rig.h"

#include <stdlib.h>

static float numbers[MOST_TEXTS * WIDTH];

static trivet_status insert(trivet_table *table, const trivet_matrix *vectors, trivet_texts texts,
                            trivet_text_verdict *out_verdicts) {
    DECLARE(trivet_insert_options, options);
    options.texts = texts;
    options.verdicts = out_verdicts;
    return trivet_table_insert(table, vectors, &options, &why);
}

static trivet_status search(trivet_table *table, const trivet_matrix *vectors, trivet_texts texts,
                            answers *out_answers) {
    DECLARE(trivet_search_options, options);
    options.texts = texts;
    const trivet_results results = results_in(out_answers);
    return trivet_table_search(table, vectors, 2, &options, &results, &why);
}

static const trivet_texts none;

START_TEST(rows_are_documents_and_queries_are_queries) {
    trivet_encoder *encoder = prefixed_encoder();
    trivet_table *of_texts = text_table(encoder, false);
    trivet_table *of_vectors = text_table(NULL, false);
    ck_assert_uint_eq(trivet_table_dimension(of_texts), WIDTH);
    ck_assert_ptr_eq(trivet_table_encoder(of_texts), encoder);
    const trivet_texts rows = TEXTS("refund me", "reset my password", "book a flight");
    trivet_matrix vectors = vectors_of(encoder, rows, TRIVET_TEXT_DOCUMENT, numbers);
    ASSERT_OK(insert(of_texts, NULL, rows, NULL));
    ASSERT_OK(insert(of_vectors, &vectors, none, NULL));
    ck_assert_uint_eq(table_state(of_texts), table_state(of_vectors));

    answers got;
    answers due;
    vectors = vectors_of(encoder, rows, TRIVET_TEXT_QUERY, numbers);
    ASSERT_OK(search(of_texts, &(trivet_matrix){0}, rows, &got));
    ASSERT_OK(search(of_vectors, &vectors, none, &due));
    ck_assert_mem_eq(&got, &due, sizeof got);
    ck_assert_int_eq(due.verdicts[2], TRIVET_TEXT_WHOLE);
    ck_assert_float_lt(got.scores[0], 0.99999F);
    trivet_table_destroy(of_texts);
    trivet_table_destroy(of_vectors);
}

/* Each bit of the pattern makes one row a text. The matrix has NaN where it must not be read. */
START_TEST(texts_and_vectors_mix_in_any_pattern) {
    const trivet_texts all = TEXTS("hello", "help me", "my card", "the weather");
    trivet_table *due = text_table(plain_encoder(), false);
    answers due_answers;
    ASSERT_OK(insert(due, NULL, all, NULL));
    ASSERT_OK(search(due, NULL, all, &due_answers));
    for (unsigned pattern = 0; pattern < 16; pattern++) {
        const trivet_matrix vectors = vectors_of(plain_encoder(), all, TRIVET_TEXT_PLAIN, numbers);
        trivet_text some[4] = {{0}};
        for (size_t row = 0; row < 4; row++)
            if (pattern >> row & 1) some[row] = all.items[row], numbers[row * WIDTH] = NAN;
        trivet_table *table = text_table(plain_encoder(), false);
        answers got;
        ASSERT_OK(insert(table, &vectors, (trivet_texts){some, 4}, NULL));
        ASSERT_OK(search(table, &vectors, (trivet_texts){some, 4}, &got));
        ck_assert_uint_eq(table_state(table), table_state(due));
        ck_assert_mem_eq(&got, &due_answers, sizeof got);
        trivet_table_destroy(table);
    }
    const trivet_matrix three = trivet_matrix_of(numbers, 3, WIDTH);
    ASSERT_REFUSED(insert(due, &three, all, NULL), ARGUMENT, "3 rows with 4 texts");
    ASSERT_REFUSED(insert(due, NULL, (trivet_texts){NULL, 1}, NULL), ARGUMENT, "items is NULL");
    ASSERT_REFUSED(insert(due, NULL, none, NULL), ARGUMENT, "the matrix is NULL");
    trivet_table_destroy(due);
}

START_TEST(upserts_and_updates_take_texts) {
    trivet_table *table = text_table(prefixed_encoder(), true);
    trivet_table *due = text_table(prefixed_encoder(), true);
    ASSERT_OK(insert(table, NULL, TEXTS("a", "b"), NULL));
    ASSERT_OK(insert(due, NULL, TEXTS(TOO_LONG, "hotel", "flight"), NULL));
    DECLARE(trivet_insert_options, options);
    options.ids = (const trivet_id[]){1, 2};
    options.texts = TEXTS("hotel", "flight");
    ASSERT_OK(trivet_table_upsert(table, NULL, &options, NULL));

    trivet_text_verdict verdict = TRIVET_TEXT_WHOLE;
    DECLARE(trivet_row_changes, changes);
    changes.count = 1;
    changes.ids = (const trivet_id[]){0};
    changes.verdicts = &verdict;
    changes.texts = TEXTS("a", "b");
    ASSERT_REFUSED(trivet_table_update(table, &changes, &why), ARGUMENT, "texts: 2 rows for 1 ids");
    changes.texts = TEXTS("");
    ASSERT_REFUSED(trivet_table_update(table, &changes, &why), ARGUMENT,
                   "row 0: the text is empty");
    changes.texts = TEXTS(TOO_LONG);
    ASSERT_OK(trivet_table_update(table, &changes, NULL));
    ck_assert_int_eq(verdict, TRIVET_TEXT_CUT);
    ck_assert_uint_eq(table_state(table), table_state(due));
    trivet_table_destroy(table);
    trivet_table_destroy(due);
}

START_TEST(a_bad_row_fails_the_write) {
    trivet_table *table = text_table(plain_encoder(), false);
    trivet_text_verdict got[4];
    const trivet_text_verdict due[] = {TRIVET_TEXT_CUT, TRIVET_TEXT_UNKNOWN, TRIVET_TEXT_WHOLE,
                                       TRIVET_TEXT_NOT_UTF8};
    ASSERT_REFUSED(insert(table, NULL, TEXTS(TOO_LONG, THAI, "hello", "\xff"), got), ARGUMENT,
                   "row 1: the model knows none");
    ck_assert_mem_eq(got, due, sizeof got);
    ck_assert_uint_eq(trivet_table_row_count(table), 0);
    trivet_table_destroy(table);
}

/* A zero vector would be answered under two of the metrics. */
START_TEST(a_bad_query_is_bad_input_alone_under_every_metric) {
    const trivet_text_verdict due[] = {TRIVET_TEXT_EMPTY,    TRIVET_TEXT_WHOLE, TRIVET_TEXT_UNKNOWN,
                                       TRIVET_TEXT_NOT_UTF8, TRIVET_TEXT_CUT,   TRIVET_TEXT_EMPTY};
    DECLARE(trivet_table_options, options);
    options.encoder = plain_encoder();
    for (; options.metric <= TRIVET_METRIC_EUCLIDEAN; options.metric++) {
        trivet_table *table = NULL;
        ASSERT_OK(trivet_table_create(cpu(), WIDTH, &options, &table, NULL));
        ASSERT_OK(insert(table, NULL, TEXTS("bye", "hello"), NULL));
        answers got;
        ASSERT_OK(search(table, NULL, TEXTS(" ", "hello", THAI, "a\xc3", TOO_LONG, NULL), &got));
        ck_assert_mem_eq(got.verdicts, due, sizeof due);
        for (size_t at = 0; at < TRIVET_COUNT(due); at++) {
            const bool is_bad = trivet_text_is_bad(due[at]);
            ck_assert_int_eq(got.outcomes[at], is_bad ? TRIVET_OUTCOME_BAD_INPUT : 0);
            ck_assert_uint_eq(got.counts[at], is_bad ? 0 : 2);
        }
        ck_assert_uint_eq(got.ids[2], 1);
        trivet_table_destroy(table);
    }
}

START_TEST(a_huge_query_is_cut) {
    const size_t bytes = 100 << 20;
    char *words = malloc(bytes);
    for (size_t at = 0; at < bytes; at++) words[at] = at % 2 ? ' ' : 'a';
    trivet_table *table = text_table(plain_encoder(), false);
    ASSERT_OK(insert(table, NULL, TEXTS("a"), NULL));
    answers got;
    ASSERT_OK(search(table, NULL, (trivet_texts){&(trivet_text){words, bytes}, 1}, &got));
    ck_assert_int_eq(got.verdicts[0], TRIVET_TEXT_CUT);
    ck_assert_uint_eq(got.counts[0], 1);
    free(words);
    trivet_table_destroy(table);
}

START_TEST(texts_mix_with_vectors_only_once_the_encoder_is_named) {
    const trivet_matrix vector = vectors_of(plain_encoder(), TEXTS("a"), 0, numbers);
    answers got;
    for (int is_default = 0; is_default < 2; is_default++) {
        trivet_table *table = text_table(is_default ? plain_encoder() : NULL, is_default);
        const trivet_matrix *vectors = is_default ? &vector : NULL;
        const trivet_texts texts = is_default ? none : TEXTS("a");
        ASSERT_REFUSED(insert(table, vectors, texts, NULL), ARGUMENT, "name the encoder");
        ASSERT_REFUSED(search(table, vectors, texts, &got), ARGUMENT, "name the encoder");
        ASSERT_OK(trivet_table_set_encoder(table, plain_encoder(), NULL));
        const trivet_status due = is_default ? TRIVET_ERROR_ARGUMENT : TRIVET_OK;
        ck_assert_int_eq(insert(table, vectors, texts, NULL), due);
        ck_assert_int_eq(search(table, vectors, texts, &got), due);
        trivet_table_destroy(table);
    }
}

START_TEST(an_encoder_must_fit) {
    DECLARE(trivet_table_options, options);
    options.encoder = plain_encoder();
    trivet_table *table = NULL;
    ASSERT_REFUSED(trivet_table_create(cpu(), 5, &options, &table, &why), ARGUMENT,
                   "dimension 5, and those of the encoder \"tiny\" have 32");
    trivet_runtime *other = NULL;
    ASSERT_OK(trivet_runtime_create(NULL, &other, NULL));
    ASSERT_REFUSED(trivet_table_create(other, 0, &options, &table, &why), ARGUMENT,
                   "another runtime");
    trivet_runtime_destroy(other);
    table = table_of("[1,2]");
    ASSERT_REFUSED(trivet_table_set_encoder(table, NULL, &why), ARGUMENT, "encoder is NULL");
    ASSERT_REFUSED(trivet_table_set_encoder(table, plain_encoder(), &why), ARGUMENT, "dimension 2");
    ck_assert_ptr_null(trivet_table_origin(table));
    trivet_table_destroy(table);
}

UNIT_MAIN("texts in tables", rows_are_documents_and_queries_are_queries,
          texts_and_vectors_mix_in_any_pattern, upserts_and_updates_take_texts,
          a_bad_row_fails_the_write, a_bad_query_is_bad_input_alone_under_every_metric,
          a_huge_query_is_cut, texts_mix_with_vectors_only_once_the_encoder_is_named,
          an_encoder_must_fit)
