/* A saved table or roster records its encoder, and refuses another. */
#include "tests/unit/texts/rig.h"

static void save_roster(trivet_encoder *encoder) {
    trivet_roster *roster = text_roster(encoder, true);
    upsert_agents(roster, "{'id':'a','text':'refund me'} {'id':'b','text':'book a hotel'}");
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
}

static trivet_status load(trivet_encoder *encoder, trivet_roster **out_roster) {
    DECLARE(trivet_roster_options, options);
    options.encoder = encoder;
    return trivet_roster_load(cpu(), "saved", &options, out_roster, &why);
}

static trivet_encoder *variant(uint32_t seed, trivet_encoder_options options) {
    tiny_model *model = tiny_create(&(tiny_options){.seed = seed});
    options.size = sizeof options;
    trivet_encoder *encoder = tiny_load(model, cpu(), &options);
    tiny_destroy(model);
    return encoder;
}

START_TEST(another_encoder_is_refused_with_what_differs) {
    const struct {
        uint32_t seed;
        trivet_encoder_options options;
        const char *cause;
    } cases[] = {
        {7,
         {.name = "other"},
         "saved: its vectors were made by the encoder 'tiny', not by 'other'"},
        {7, {0}, "another version of the encoder 'tiny'"},
        {0, {.precision = TRIVET_PRECISION_INT8}, "'tiny' with the precision 'int16', not 'int8'"},
        {0, {.query_prefix = "q "}, "the query prefix '', not 'q '"},
        {0, {.document_prefix = "d "}, "the document prefix '', not 'd '"}};
    save_roster(plain_encoder());
    trivet_roster *bare = NULL;
    ASSERT_OK(load(NULL, &bare));
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_encoder *encoder = variant(cases[at].seed, cases[at].options);
        trivet_roster *roster = NULL;
        ASSERT_REFUSED(load(encoder, &roster), ARGUMENT, json(cases[at].cause));
        ck_assert_ptr_null(roster);
        ASSERT_REFUSED(trivet_roster_set_encoder(bare, encoder, &why), ARGUMENT, "\"tiny\"");
        ck_assert_ptr_null(trivet_roster_encoder(bare));
        trivet_encoder_destroy(encoder);
    }
    trivet_roster_destroy(bare);
}

START_TEST(the_same_model_under_another_name_is_taken) {
    save_roster(plain_encoder());
    trivet_encoder *moved = variant(0, (trivet_encoder_options){.name = "moved"});
    trivet_roster *roster = NULL;
    ASSERT_OK(load(moved, &roster));
    ASSERT_JSON(picks(roster, "{'text':'book a hotel'}"), "'b'");
    ck_assert_str_eq(trivet_roster_origin(roster)->name, "tiny");
    trivet_roster_destroy(roster);
    trivet_encoder_destroy(moved);
}

START_TEST(without_its_encoder_it_takes_vectors_and_keeps_its_origin) {
    const trivet_encoder_options asked = {
        .name = "a/b", .precision = TRIVET_PRECISION_INT8, .query_prefix = "q: "};
    trivet_encoder *encoder = variant(0, asked);
    save_roster(encoder);
    trivet_roster *roster = NULL;
    ASSERT_OK(load(NULL, &roster));
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
    ASSERT_OK(load(NULL, &roster));

    float numbers[MOST_TEXTS * WIDTH];
    answers got;
    const trivet_results results = results_in(&got);
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.vectors = vectors_of(encoder, TEXTS("a"), TRIVET_TEXT_QUERY, numbers);
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, NULL));
    tasks.texts = TEXTS("a");
    ASSERT_REFUSED(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, &why), ARGUMENT,
                   "text needs the encoder \"a/b\"");

    /* The origin is enough to load the encoder again. */
    const trivet_encoder_info *origin = trivet_roster_origin(roster);
    ck_assert_uint_eq(origin->dimension, WIDTH);
    trivet_encoder *again =
        variant(0, (trivet_encoder_options){.name = origin->name,
                                            .precision = origin->precision,
                                            .query_prefix = origin->query_prefix,
                                            .document_prefix = origin->document_prefix});
    const float score = got.scores[0];
    ASSERT_OK(trivet_roster_set_encoder(roster, again, NULL));
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, NULL));
    ck_assert_float_eq(got.scores[0], score);
    trivet_roster_destroy(roster);
    trivet_encoder_destroy(again);
    trivet_encoder_destroy(encoder);
}

START_TEST(a_file_of_unknown_origin_records_the_encoder_that_it_is_given) {
    trivet_table *table = text_table(NULL, false);
    ASSERT_OK(trivet_table_save(table, "saved", NULL));
    DECLARE(trivet_table_options, options);
    trivet_encoder *const encoders[] = {NULL, plain_encoder(), NULL};
    for (size_t at = 0; at < TRIVET_COUNT(encoders); at++) {
        trivet_table_destroy(table);
        options.encoder = encoders[at];
        ASSERT_OK(trivet_table_load(cpu(), "saved", &options, &table, NULL));
        ck_assert((trivet_table_origin(table) != NULL) == (at > 0));
        ASSERT_OK(trivet_table_save(table, "saved", NULL));
    }
    trivet_table_destroy(table);
    options.encoder = prefixed_encoder();
    ASSERT_REFUSED(trivet_table_load(cpu(), "saved", &options, &table, &why), ARGUMENT, "prefix");
}

/* Saves the table, and puts what loads in its place. Returns whether that takes a vector. */
static bool takes_vectors_after_saving(trivet_table **table, bool texts_only) {
    ASSERT_OK(trivet_table_save(*table, "saved", NULL));
    trivet_table_destroy(*table);
    DECLARE(trivet_table_options, options);
    options.texts_only = texts_only;
    ASSERT_OK(trivet_table_load(cpu(), "saved", &options, table, NULL));
    ASSERT_OK(trivet_table_set_encoder(*table, plain_encoder(), NULL));
    const trivet_matrix row = trivet_matrix_of((float[WIDTH]){1}, 1, WIDTH);
    return trivet_table_insert(*table, &row, NULL, NULL) == TRIVET_OK;
}

START_TEST(texts_only_lasts_until_a_load_goes_without_it) {
    trivet_table *table = text_table(plain_encoder(), true);
    ck_assert(!takes_vectors_after_saving(&table, true));
    ck_assert(!takes_vectors_after_saving(&table, true));
    ck_assert(takes_vectors_after_saving(&table, false));
    ck_assert(takes_vectors_after_saving(&table, true));
    trivet_table_destroy(table);
}

START_TEST(a_file_of_the_first_release_has_no_origin) {
    trivet_roster *roster = NULL;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(1, "roster"), NULL, &roster, NULL));
    ck_assert_ptr_null(trivet_roster_origin(roster));
    trivet_roster_destroy(roster);
}

START_TEST(a_roster_without_vectors_takes_no_encoder) {
    trivet_roster *roster = roster_of("{'id':1}");
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
    ASSERT_REFUSED(load(plain_encoder(), &roster), ARGUMENT, "dimension 0");
}

static trivet_status restore_with(const char *strings, size_t bytes, bool has_fingerprint) {
    trivet_table *table = text_table(NULL, false);
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_table_snapshot(table, &snapshot, NULL));
    trivet_table_destroy(table);
    const trivet_part parts[] = {
        {sizeof *parts, "encoder", TRIVET_PART_UINT8, bytes, 1, true, strings},
        {sizeof *parts, "encoder_fingerprint", TRIVET_PART_UINT64, 1, 1, true, NULL}};
    for (size_t at = 0; at <= has_fingerprint; at++)
        ASSERT_OK(trivet_snapshot_add(snapshot, &parts[at], NULL, NULL));
    const trivet_status status = trivet_table_restore(cpu(), snapshot, NULL, &table, &why);
    trivet_table_destroy(table);
    trivet_snapshot_destroy(snapshot);
    return status;
}

START_TEST(a_damaged_origin_is_refused) {
    ASSERT_OK(restore_with("m\0int8\0\0", 9, true));
    ASSERT_REFUSED(restore_with("m\0int8\0\0", 9, false), FORMAT, "encoder_fingerprint");
    ASSERT_REFUSED(restore_with("m\0int8\0", 8, true), FORMAT, "\"encoder\"");
    ASSERT_REFUSED(restore_with("m\0int4\0\0", 9, true), UNSUPPORTED, "precision");
}

UNIT_MAIN("saved encoders", another_encoder_is_refused_with_what_differs,
          the_same_model_under_another_name_is_taken,
          without_its_encoder_it_takes_vectors_and_keeps_its_origin,
          a_file_of_unknown_origin_records_the_encoder_that_it_is_given,
          texts_only_lasts_until_a_load_goes_without_it, a_file_of_the_first_release_has_no_origin,
          a_roster_without_vectors_takes_no_encoder, a_damaged_origin_is_refused)
