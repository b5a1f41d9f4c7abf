/* Fuzzes agents and, after a form feed, tasks. The library must accept what the program reads. */
#include "cli/commands/results.h"
#include "cli/output/picks.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <string.h>

enum { BATCH = 3, K = 2 };

static void route(agent_file *agents, task_file *tasks, bool as_table) {
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.similarity_weight = agents->dimension ? 1 : 0;
    text_table table = {0};
    pick_printer printer = {.agents = agents,
                            .table = as_table ? &table : NULL,
                            .k = K,
                            .term_count = trivet_roster_term_count(agents->roster)};
    picks_start(&printer, &policy);
    const trivet_results results = results_take(&table.memory, BATCH, K, printer.term_count);
    while (tasks_read(tasks) && tasks->batch.count) {
        FUZZ_REQUIRE(trivet_roster_score(agents->roster, &tasks->batch, &policy, K, NULL, &results,
                                         NULL) == TRIVET_OK);
        catalogue_to_indices(&agents->entries, results.ids, tasks->batch.count * K);
        picks_print(&printer, tasks, &results);
        text_table_print(&table);
    }
    text_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    const uint8_t *feed = memchr(data, '\f', size);
    const size_t first = feed ? (size_t)(feed - data) : size;
    const size_t second = feed ? first + 1 : 0;
    agent_file agents = {.path = fuzz_file(0, data, first)};
    task_file tasks = {0};
    if (agents_read(&agents, fuzz_runtime(), AGENTS_BY_SIMILARITY) &&
        tasks_open(&tasks, fuzz_file(1, data + second, size - second), &agents, 0, BATCH))
        route(&agents, &tasks, size % 2);
    tasks_close(&tasks);
    agents_free(&agents);
    return 0;
}
