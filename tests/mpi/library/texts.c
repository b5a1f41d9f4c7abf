/* Rank 0 encodes a call's texts, and the shards then answer as the whole does. */
#include "tests/encoder/tiny.h"
#include "tests/mpi/library/rig.h"

#include <stdio.h>
#include <string.h>

enum { ITEMS = 5, QUERIES = 3, K = 2 };

static const trivet_text skills[ITEMS] = {
    {"refund", 6}, {"login", 5}, {"book a hotel", 12}, {"my card", 7}, {"weather", 7}};
static const trivet_text asked[QUERIES] = {{"a hotel", 7}, {"", 0}, {"card", 4}};

typedef struct objects {
    trivet_table *table;
    trivet_roster *roster;
} objects;

/* Has the items from `first`, at intervals of `step`. */
static objects make_objects(trivet_encoder *encoder, trivet_id first, size_t step) {
    objects made = {0};
    const trivet_table_options table = {.size = sizeof table, .encoder = encoder};
    trivet_roster_options roster;
    trivet_roster_options_init(&roster, sizeof roster);
    roster.encoder = encoder;
    EXPECT_OK(trivet_table_create(rig.runtime, 0, &table, &made.table, &rig.error));
    EXPECT_OK(trivet_roster_create(rig.runtime, 0, &roster, &made.roster, &rig.error));
    for (trivet_id id = first; id < ITEMS; id += step) {
        const trivet_insert_options row = {
            .size = sizeof row, .ids = &id, .texts = {skills + id, 1}};
        trivet_agent agent;
        trivet_agent_init(&agent, sizeof agent);
        agent.id = id;
        agent.texts = row.texts;
        EXPECT_OK(trivet_table_insert(made.table, NULL, &row, &rig.error));
        EXPECT_OK(trivet_roster_insert(made.roster, &agent, 1, &rig.error));
    }
    return made;
}

static void destroy(objects both) {
    trivet_table_destroy(both.table);
    trivet_roster_destroy(both.roster);
}

static const trivet_search_options search = {.size = sizeof search, .texts = {asked, QUERIES}};

static void compare(objects shard, objects whole) {
    const trivet_tasks tasks = {.size = sizeof tasks,
                                .count = QUERIES,
                                .ids = (const trivet_id[]){1, 2, 3},
                                .texts = search.texts};
    for (int assigns = 0; assigns < 2; assigns++) {
        const size_t k = assigns ? 1 : K;
        trivet_text_verdict verdicts[QUERIES] = {TRIVET_TEXT_CUT};
        trivet_results found = rig_results(QUERIES, k, 0);
        const trivet_results expected = rig_results(QUERIES, k, 0);
        found.verdicts = verdicts;
        if (assigns) {
            EXPECT_OK(trivet_mpi_assign(rig.group, shard.roster, &tasks, NULL, NULL, &found, NULL));
            EXPECT_OK(trivet_roster_assign(whole.roster, &tasks, NULL, NULL, &expected, NULL));
        } else {
            EXPECT_OK(trivet_mpi_search(rig.group, shard.table, NULL, k, &search, &found, NULL));
            EXPECT_OK(trivet_table_search(whole.table, NULL, k, &search, &expected, NULL));
        }
        expect_same(&found, &expected, QUERIES, k, 0);
        EXPECT(verdicts[0] == TRIVET_TEXT_WHOLE && verdicts[1] == TRIVET_TEXT_EMPTY);
        EXPECT(found.counts[0] == k && found.outcomes[1] == TRIVET_OUTCOME_BAD_INPUT);
    }
}

static void split_saved_table(trivet_table *table, const trivet_encoder *encoder) {
    static const char path[] = "texts.safetensors";
    EXPECT_OK(trivet_mpi_agree(
        rig.group, rig.rank ? TRIVET_OK : trivet_table_save(table, path, &rig.error), &rig.error));
    trivet_snapshot *shard = NULL;
    EXPECT_OK(trivet_mpi_snapshot_load(rig.group, path, &shard, NULL, &rig.error));
    EXPECT_OK(trivet_table_restore(rig.runtime, shard, NULL, &table, &rig.error));
    const trivet_encoder_info *origin = trivet_table_origin(table);
    EXPECT(origin && origin->fingerprint == trivet_encoder_describe(encoder)->fingerprint);
    trivet_table_destroy(table);
    trivet_snapshot_destroy(shard);
    if (!rig.rank) EXPECT(remove(path) == 0);
}

static void refuse_other_encoders(void) {
    trivet_encoder *own = tiny_encoder(rig.runtime, &(tiny_options){.seed = rig.rank + 1U}, 0);
    const objects shard = make_objects(own, (size_t)rig.rank, (size_t)rig.size);
    if (rig_is_caller(shard.table, NULL, NULL)) {
        const trivet_results results = rig_results(QUERIES, K, 0);
        EXPECT(trivet_mpi_search(rig.group, shard.table, NULL, K, &search, &results, &rig.error) ==
               TRIVET_ERROR_ARGUMENT);
        EXPECT(strstr(rig.error.message, "encoder is not rank 0's"));
        rig_dismiss();
    }
    destroy(shard);
    trivet_encoder_destroy(own);
}

void test_texts(void) {
    rig_seed(0);
    trivet_encoder *encoder = tiny_encoder(rig.runtime, NULL, TRIVET_PRECISION_INT16);
    const objects shard = make_objects(encoder, (size_t)rig.rank, (size_t)rig.size);
    if (rig_is_caller(shard.table, shard.roster, NULL)) {
        const objects whole = make_objects(encoder, 0, 1);
        compare(shard, whole);
        destroy(whole);
        rig_dismiss();
    }
    split_saved_table(shard.table, encoder);
    destroy(shard);
    trivet_encoder_destroy(encoder);
    if (rig.size > 1) refuse_other_encoders();
}
