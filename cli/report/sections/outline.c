#include "cli/report/sections/sections.h"
#include "cli/report/wording.h"

static bool has_workloads(const comparison *all) { return comparison_has(all, GROUP_WORKLOAD); }
static bool has_platform(const comparison *all) { return comparison_has(all, GROUP_PLATFORM); }
static bool has_cluster(const comparison *all) { return comparison_has(all, GROUP_CLUSTER); }

static bool could_have_energy(const comparison *all) {
    return has_workloads(all) || comparison_has(all, GROUP_ENERGY);
}

static void write_method(document *page) {
    static const cell items[] = {
        {.text = "Checked first",
         .note = "A run checks each answer against the reference before it counts the time. A "
                 "wrong answer has no figures, and wins nothing."},
        {.text = "Same work",
         .note = "Runs are compared only where the workload, its parameters and the checksum of "
                 "its inputs are equal. The checksums of their answers must then be equal too."},
        {.text = "Times",
         .note =
             "Each is the median of warm calls, and p99 is their 99th percentile. Cold is the "
             "first call of that size. First answer includes loading, compiling and uploading."},
        {.text = "Spread and ties",
         .note = "Another run's median is expected within the spread, which charts show as "
                 "whiskers. Results whose ranges overlap are a tie."},
        {.text = "Winners",
         .note = "They are chosen by time. A speed-up is over the same machine's CPU, so it says "
                 "nothing about another machine."},
        {.text = "Cost",
         .note = "The machine's price per hour over its throughput: as if it ran such batches "
                 "without a pause, one at a time, and did nothing else."}};
    page->format->list(page, items, sizeof items / sizeof *items);
}

static const struct section {
    const char *title;
    bool (*applies)(const comparison *all); /* NULL: always */
    void (*write)(document *page);
} outline[] = {{"Answers that differ", has_differences, write_differences},
               {"Machines", NULL, write_machines},
               {"Fastest", has_workloads, write_fastest},
               {"Cost", has_workloads, write_cheapest},
               {"Crossovers", has_crossovers, write_crossovers},
               {"Workloads", has_workloads, write_workloads},
               {"Platform", has_platform, write_platform},
               {"Energy", could_have_energy, write_energy},
               {"Cluster", has_cluster, write_cluster},
               {"Method", NULL, write_method}};

enum { SECTION_COUNT = sizeof outline / sizeof *outline };

void write_document(const comparison *all, const document_format *format, FILE *stream) {
    document page = {.format = format, .stream = stream, .memory = all->memory, .all = all};
    const struct section *chosen[SECTION_COUNT];
    const char *titles[SECTION_COUNT];
    size_t count = 0;
    for (const struct section *each = outline; each < outline + SECTION_COUNT; each++) {
        if (each->applies && !each->applies(all)) continue;
        chosen[count] = each;
        titles[count++] = each->title;
    }
    word_list labels = {0};
    for (size_t i = 0; i < all->run_count; i++) word_list_add(&labels, all->runs[i].label);
    format->begin(&page, "Trivet benchmark", word_list_text(all->memory, &labels),
                  (trivet_names){titles, count});
    write_findings(&page);
    for (size_t i = 0; i < count; i++) {
        format->section(&page, titles[i]);
        chosen[i]->write(&page);
    }
    format->end(&page);
}
