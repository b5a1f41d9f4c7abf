/* Fuzzes agents and, after a form feed, tasks. A roster must accept what the library reads, and
 * reading must come to an end, however many tasks are skipped. */
#include "cli/commands/results.h"
#include "cli/input/agents.h"
#include "cli/input/records.h"
#include "cli/output/picks.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <string.h>

enum { BATCH = 3 };

/* False at the end. */
static bool route_batch(trivet_roster *roster, records *tasks, bool is_optimal,
                        pick_printer *printer) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.most = BATCH;
    trivet_assign_options holding;
    trivet_assign_options_init(&holding, sizeof holding);
    holding.holds_without_ids = true;
    holding.optimal = options.lists_faults = is_optimal;
    holding.margin = 1;
    const trivet_json_tasks *batch = NULL;
    const trivet_status status =
        trivet_json_read_tasks(tasks->reader, roster, NULL, &options, &batch, NULL);
    FUZZ_REQUIRE(trivet_roster_assign(roster, batch->tasks, NULL, &holding, printer->answer.results,
                                      NULL) == TRIVET_OK);
    for (size_t task = 0; task < batch->tasks->count; task++) picks_print(printer, batch, task);
    for (size_t at = 0; at < batch->fault_count; at++)
        picks_print_fault(printer, batch->faults[at]);
    const trivet_json_fault *fault = trivet_json_reader_fault(tasks->reader);
    FUZZ_REQUIRE(!fault == (status == TRIVET_OK));
    if (fault) picks_print_fault(printer, fault);
    if (printer->table) text_table_print(printer->table);
    return fault ? fault->is_skipped : batch->tasks->count + batch->fault_count > 0;
}

static void route(trivet_roster *roster, records *tasks, size_t bytes) {
    text_table table = {0};
    trivet_results results =
        results_take(&table.memory, BATCH, 1, trivet_roster_term_count(roster));
    results.identities = new_identities();
    results.explanations = new_explanations();
    pick_printer printer = {
        .answer = {.size = sizeof printer.answer, .results = &results, .k = 1, .roster = roster},
        .table = bytes % 2 ? &table : NULL};
    picks_start(&printer);
    for (size_t batches = 0; route_batch(roster, tasks, bytes % 4 > 1, &printer); batches++)
        FUZZ_REQUIRE(batches < bytes);
    picks_end(&printer);
    trivet_identities_destroy(results.identities);
    trivet_explanations_destroy(results.explanations);
    text_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    const uint8_t *feed = memchr(data, '\f', size);
    const size_t first = feed ? (size_t)(feed - data) : size;
    const size_t second = feed ? first + 1 : 0;
    agent_file agents = {.path = fuzz_file(0, data, first)};
    records tasks = {0};
    if (agents_read(&agents, fuzz_runtime(), AGENTS_BY_SIMILARITY) &&
        records_open(&tasks, fuzz_file(1, data + second, size - second), (file_keys){0}))
        route(agents.roster, &tasks, size);
    records_close(&tasks);
    agents_free(&agents);
    return 0;
}
