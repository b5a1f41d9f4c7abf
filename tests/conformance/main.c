/* Runs every case on every target. README.md, beside this file, lists the settings. */
#include "tests/conformance/support/data.h"
#include "tests/conformance/support/sharing.h"
#include "tests/sample.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EXIT_SKIPPED = 77 /* as automake reads it */ };
enum { LARGE_ON_DEVICE = 7, LARGE_WHEN_SHORT = 8 }; /* a sample has one case in so many */

typedef struct tally {
    size_t passed, failed, skipped;
} tally;

static target targets[MAX_TARGETS];
static tally tallies[MAX_TARGETS];
static size_t target_count;
static const test_case *running;

static const char *setting(const char *name) {
    const char *value = getenv(name); /* NOLINT(concurrency-mt-unsafe): nothing sets any */
    return value ? value : "";
}

static double seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A case's topic is the name of its file. */
static const char *topic_of(const test_case *entry) {
    static char topic[64];
    const char *name = strrchr(entry->file, '/') + 1;
    (void)snprintf(topic, sizeof topic, "%.*s", (int)strcspn(name, "."), name);
    return topic;
}

/* README.md has the rule. A case that is thinned runs on one of the CPU's targets, or on none. */
static bool is_skipped(size_t index) {
    if (targets[index].state != TARGET_READY) return targets[index].state == TARGET_ABSENT;
    const bool is_large = strcmp(running->tag, "large") == 0;
    const bool is_short = sample_is_short();
    const bool is_thinnest = is_short && sample_is_drawn();
    const bool is_pinned = strcmp(topic_of(running), "pinned") == 0;
    if (!(is_large ? is_short || (sample_is_drawn() && !is_pinned) : is_thinnest)) return false;
    size_t cpu_count = 0;
    while (cpu_count < target_count && strcmp(targets[cpu_count].device.name, "cpu") == 0)
        cpu_count++;
    if (index >= cpu_count)
        return is_large && (is_short || sample_draw(running->name, LARGE_ON_DEVICE) != 0);
    const size_t one_in = is_thinnest && is_large ? LARGE_WHEN_SHORT : 1;
    return index != sample_draw(running->name, cpu_count * one_in);
}

START_TEST(run_on_target) {
    /* Named before it runs, so that a crash or a hang shows where it was. */
    if (_i == 0) printf("%-18s %-62s", topic_of(running), running->name);
    end_run();
    here = &targets[_i];
    if (here->state == TARGET_BROKEN || is_skipped((size_t)_i)) return;
    begin_run();
    renew_sharing();
    seed_from(running->name, strtoull(setting("TRIVET_TEST_SEED"), NULL, 0));
    running->run();
    expect_guards_intact();
}

static void record(TestResult **results, double elapsed) {
    printf(" %6.2f s\n", elapsed);
    for (size_t index = 0; index < target_count; index++) {
        if (is_skipped(index)) {
            tallies[index].skipped++;
        } else if (targets[index].state == TARGET_BROKEN) {
            tallies[index].failed++;
        } else if (tr_rtype(results[index]) == CK_PASS) {
            tallies[index].passed++;
        } else {
            tallies[index].failed++;
            printf("  FAILED on %s: %s\n", targets[index].name, tr_msg(results[index]));
        }
    }
}

/* Each case has a runner of its own, so that its failures are shown as they happen. */
static void run_case(const test_case *entry) {
    running = entry;
    TCase *tests = tcase_create(entry->name);
    tcase_set_tags(tests, entry->tag);
    tcase_add_loop_test(tests, run_on_target, 0, (int)target_count);
    Suite *suite = suite_create(topic_of(entry));
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    /* CUDA does not survive a fork, and the cases share their runtimes. */
    srunner_set_fork_status(runner, CK_NOFORK);
    const double start = seconds();
    srunner_run_all(runner, CK_SILENT);
    end_run();
    end_case();
    if (srunner_ntests_run(runner)) {
        TestResult **results = srunner_results(runner);
        record(results, seconds() - start);
        free((void *)results);
    }
    srunner_free(runner);
}

static int summarise(void) {
    tally total = {0};
    printf("\n");
    for (size_t index = 0; index < target_count; index++) {
        tally *own = &tallies[index];
        own->failed += !sum_up_sharing(&targets[index]);
        printf("%-20s %4zu ok %4zu wrong %4zu not run  %s\n", targets[index].name, own->passed,
               own->failed, own->skipped, targets[index].detail);
        total.passed += own->passed;
        total.failed += own->failed;
        total.skipped += own->skipped;
    }
    if (!total.passed && !total.failed && !total.skipped) printf("The settings select no case.\n");
    printf("%zu passed, %zu failed, %zu skipped\n", total.passed, total.failed, total.skipped);
    if (total.failed) return EXIT_FAILURE;
    if (total.passed) return EXIT_SUCCESS;
    return total.skipped ? EXIT_SKIPPED : EXIT_FAILURE;
}

int main(void) {
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    target_count =
        open_targets(setting("TRIVET_TEST_TARGETS"), setting("TRIVET_TEST_REQUIRE"), targets);
    for (const test_case *entry = first_case(); entry; entry = entry->next) run_case(entry);
    if (clear_faults) clear_faults();
    for (size_t index = 0; index < target_count; index++)
        trivet_runtime_destroy(targets[index].runtime);
    return summarise();
}
