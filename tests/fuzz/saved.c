/* Fuzzes saved files. The checksum would stop nearly every mutation, so a file is restored even if
 * its checksum is wrong. A restored object must answer a query, find
 * each of its ids, and restore from its own snapshot. */
#include "formats/saved/saved.h"
#include "cli/base/values.h"
#include "tests/fuzz/fuzz.h"

static const float half = 0.5F;

static void search(trivet_table *table, const trivet_results *results) {
    const trivet_matrix query = {
        .data = &half, .rows = 1, .columns = trivet_table_dimension(table)};
    FUZZ_REQUIRE(trivet_table_search(table, &query, 1, NULL, results, NULL) == TRIVET_OK);
    FUZZ_REQUIRE(results->counts[0] == (trivet_table_row_count(table) > 0));
}

static void assign(trivet_roster *roster, const trivet_results *results) {
    const trivet_id task = 1;
    const trivet_tasks tasks = {
        .size = sizeof tasks,
        .count = 1,
        .ids = &task,
        .vectors = {.data = &half, .rows = 1, .columns = trivet_roster_dimension(roster)}};
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.similarity_weight = tasks.vectors.columns ? 1 : 0;
    FUZZ_REQUIRE(trivet_roster_assign(roster, &tasks, &policy, NULL, results, NULL) == TRIVET_OK);
    FUZZ_REQUIRE(trivet_roster_release(roster, &task, 1) >= results->counts[0]);
    trivet_hold_list *lists[2] = {0};
    FUZZ_REQUIRE(trivet_roster_holds(roster, &lists[0], NULL) == TRIVET_OK);
    FUZZ_REQUIRE(trivet_roster_take_expired(roster, &lists[1], NULL) == TRIVET_OK);
    for (size_t at = 0; at < 2; at++) trivet_hold_list_destroy(lists[at]);
}

static void find_ids(trivet_table *table, trivet_roster *roster) {
    trivet_identities *all = new_identities();
    trivet_identities *found = new_identities();
    FUZZ_REQUIRE((table ? trivet_table_list(table, all, NULL)
                        : trivet_roster_list(roster, all, NULL)) == TRIVET_OK);
    for (size_t at = 0; at < trivet_identities_count(all); at++) {
        const trivet_identity item = trivet_identities_at(all, at);
        FUZZ_REQUIRE((table ? trivet_table_find(table, &item.id, 1, found, NULL)
                            : trivet_roster_find(roster, &item.id, 1, found, NULL)) == TRIVET_OK);
        FUZZ_REQUIRE(trivet_identities_at(found, 0).position == item.position);
    }
    trivet_identities_destroy(all);
    trivet_identities_destroy(found);
}

static void save_again(trivet_table *table, trivet_roster *roster) {
    trivet_snapshot *again = NULL;
    trivet_table *table_again = NULL;
    trivet_roster *roster_again = NULL;
    FUZZ_REQUIRE((table ? trivet_table_snapshot(table, &again, NULL)
                        : trivet_roster_snapshot(roster, &again, NULL)) == TRIVET_OK);
    FUZZ_REQUIRE((table ? trivet_table_restore(fuzz_runtime(), again, NULL, &table_again, NULL)
                        : trivet_roster_restore(fuzz_runtime(), again, NULL, &roster_again,
                                                NULL)) == TRIVET_OK);
    trivet_table_destroy(table_again);
    trivet_roster_destroy(roster_again);
    trivet_snapshot_destroy(again);
}

static bool restored(trivet_status status) {
    FUZZ_REQUIRE(status != TRIVET_ERROR_MEMORY && status != TRIVET_ERROR_ARGUMENT);
    return status == TRIVET_OK;
}

static void restore(trivet_snapshot *snapshot) {
    trivet_runtime *runtime = fuzz_runtime();
    size_t count = 0;
    const trivet_results results = {.size = sizeof results, .counts = &count};
    trivet_model *model = NULL;
    trivet_table *table = NULL;
    trivet_roster *roster = NULL;
    trivet_error error;
    if (restored(trivet_model_restore(runtime, snapshot, NULL, &model, &error)))
        fuzz_predict(model);
    if (restored(trivet_table_restore(runtime, snapshot, NULL, &table, &error)))
        search(table, &results);
    if (restored(trivet_roster_restore(runtime, snapshot, NULL, &roster, &error)))
        assign(roster, &results);
    if (table || roster) {
        find_ids(table, roster);
        save_again(table, roster);
    }
    trivet_model_destroy(model);
    trivet_table_destroy(table);
    trivet_roster_destroy(roster);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(0, data, size);
    trivet_snapshot *snapshot = NULL;
    trivet_error error;
    (void)fuzz_accepted(trivet_snapshot_load(path, &snapshot, &error), &error, path);
    trivet_source source = {0};
    trivet_safetensors file = {0};
    if (!snapshot && trivet_source_open(&source, path, -1, NULL) == TRIVET_OK &&
        trivet_safetensors_read_header(&source, &file, NULL) == TRIVET_OK)
        (void)trivet_saved_read(&source, &file, TRIVET_VECTORS_KEPT, &snapshot, NULL);
    if (snapshot) restore(snapshot);
    trivet_snapshot_destroy(snapshot);
    trivet_safetensors_free(&file);
    trivet_source_close(&source);
    return 0;
}
