#include "tests/unit/texts/rig.h"

#include <xxhash.h>

trivet_texts texts_of(const char *const *strings, size_t count, trivet_text *out_items) {
    for (size_t at = 0; at < count; at++)
        if (strings[at]) out_items[at] = trivet_text_of(strings[at]);
    return (trivet_texts){out_items, count};
}

trivet_encoder *plain_encoder(void) {
    static trivet_encoder *encoder;
    if (!encoder) encoder = tiny_encoder(cpu(), NULL, TRIVET_PRECISION_INT16);
    return encoder;
}

trivet_encoder *prefixed_encoder(void) {
    static trivet_encoder *encoder;
    const tiny_options options = {.query_prompt = "query: ", .document_prompt = "passage: "};
    if (!encoder) encoder = tiny_encoder(cpu(), &options, TRIVET_PRECISION_INT16);
    return encoder;
}

trivet_matrix vectors_of(trivet_encoder *encoder, trivet_texts texts, trivet_text_role role,
                         float *out_vectors) {
    DECLARE(trivet_encode_options, options);
    options.role = role;
    ASSERT_OK(
        trivet_encoder_encode(encoder, texts.items, texts.count, &options, out_vectors, NULL));
    return trivet_matrix_of(out_vectors, texts.count, WIDTH);
}

trivet_table *text_table(trivet_encoder *encoder, bool texts_only) {
    DECLARE(trivet_table_options, options);
    options.encoder = encoder;
    options.texts_only = texts_only;
    trivet_table *table = NULL;
    ASSERT_OK(trivet_table_create(cpu(), encoder ? 0 : WIDTH, &options, &table, NULL));
    return table;
}

trivet_roster *text_roster(trivet_encoder *encoder, bool texts_only) {
    DECLARE(trivet_roster_options, options);
    options.encoder = encoder;
    options.texts_only = texts_only;
    trivet_roster *roster = NULL;
    ASSERT_OK(trivet_roster_create(cpu(), encoder ? 0 : WIDTH, &options, &roster, NULL));
    return roster;
}

static uint64_t hash_and_destroy(trivet_snapshot *snapshot) {
    static const size_t item_bytes[] = {1, 8, 4, 2};
    uint64_t hash = 0;
    DECLARE(trivet_part, part);
    for (size_t index = 0; trivet_snapshot_part(snapshot, index, &part); index++)
        if (strncmp(part.name, "encoder", strlen("encoder")) != 0)
            hash = XXH3_64bits_withSeed(part.data, part.rows * part.columns * item_bytes[part.type],
                                        hash);
    trivet_snapshot_destroy(snapshot);
    return hash;
}

uint64_t table_state(trivet_table *table) {
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_table_snapshot(table, &snapshot, NULL));
    return hash_and_destroy(snapshot);
}

uint64_t roster_state(trivet_roster *roster) {
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_roster_snapshot(roster, &snapshot, NULL));
    return hash_and_destroy(snapshot);
}

trivet_results results_in(answers *out_answers) {
    memset(out_answers, 0xFF, sizeof *out_answers);
    return (trivet_results){.size = sizeof(trivet_results),
                            .ids = out_answers->ids,
                            .scores = out_answers->scores,
                            .counts = out_answers->counts,
                            .outcomes = out_answers->outcomes,
                            .verdicts = out_answers->verdicts};
}
