/* Measures the process's resident memory as stores load, grow, save and shrink, and how the time to
 * remove agents follows their number. It needs Linux's /proc.
 * Usage: footprint FILE [BACKEND [ROWS]], which saves to FILE and removes it */
#include "bench/stores.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { STEP = 10000, LONG_CALL_QUERIES = 200, LONG_CALLS = 10 };
enum { HOLDS = 2000000, REMOVED_AGENTS = 5000, HOLDS_AN_AGENT = 40, ID_BYTES = 24 };

static double megabytes(const char *field) {
    char line[256];
    double kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kilobytes = strtod(line + strlen(field), NULL);
    if (!status || fclose(status))
        check(trivet_error_set(&error, TRIVET_ERROR_IO, "/proc cannot be read"));
    return kilobytes * 1024 / 1e6;
}

static double resident(void) { return megabytes("VmRSS:"); }

/* Returns the peak since the last call. */
static double take_peak(void) {
    const double peak = megabytes("VmHWM:");
    FILE *refs = fopen("/proc/self/clear_refs", "w");
    if (!refs || fputs("5", refs) < 0 || fclose(refs))
        check(trivet_error_set(&error, TRIVET_ERROR_IO, "the peak cannot be reset"));
    return peak;
}

static void report(const char *what, double base, double size) {
    const double peak = take_peak() - base;
    printf("  %-34s %5.0f MB after, peak %5.0f MB, %.2f times the store\n", what, resident() - base,
           peak, peak / size);
}

static void add_rows(store into, size_t first, size_t end, trivet_matrix buffer) {
    for (; first < end; first += STEP) {
        fill((float *)buffer.data, (size_t)STEP * DIMENSION, 1);
        put(into, first, some_of(buffer, 0, end - first < STEP ? end - first : STEP), false);
    }
}

typedef struct writer {
    store into;
    size_t count;
    trivet_matrix rows;
    atomic_bool stop;
    size_t done;
} writer;

static void *keep_writing(void *argument) {
    writer *self = argument;
    for (; !self->stop; self->done++) {
        put(self->into, draw() % self->count, some_of(self->rows, draw() % STEP, 1), true);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return NULL;
}

static void write_beside_long_calls(store of, size_t count, trivet_matrix rows) {
    writer self = {.into = of, .count = count, .rows = rows};
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_writing, &self))
        check(trivet_error_set(&error, TRIVET_ERROR_MEMORY, "no thread can start"));
    for (size_t call = 0; call < LONG_CALLS; call++)
        search(of, some_of(rows, 0, LONG_CALL_QUERIES));
    self.stop = true;
    pthread_join(thread, NULL);
}

static void remove_items(store from, trivet_id first, size_t count) {
    trivet_id *ids = ids_from(first, count);
    check(from.table ? trivet_table_remove(from.table, ids, count, NULL, &error)
                     : trivet_roster_remove(from.roster, ids, count, NULL, &error));
    free(ids);
}

static void measure_store(trivet_runtime *runtime, bool is_roster, size_t count, const char *path) {
    const trivet_matrix buffer = random_rows(STEP);
    const double base = resident();
    printf("%s of %zu x %d\n", is_roster ? "Roster" : "Table", count, DIMENSION);
    take_peak();
    store of = create_store(runtime, is_roster);
    add_rows(of, 0, count, buffer);
    const double size = resident() - base;
    report("filling", base, size);
    save(of, path);
    report("saving", base, size);
    destroy_store(of);
    take_peak();
    check(is_roster ? trivet_roster_load(runtime, path, NULL, &of.roster, &error)
                    : trivet_table_load(runtime, path, NULL, &of.table, &error));
    (void)remove(path);
    report("loading", base, size);
    write_beside_long_calls(of, count, buffer);
    report("writes beside long calls", base, size);
    add_rows(of, count, count + count / 2, buffer);
    report("growing by half", base, 1.5 * size);
    for (size_t first = 0; first + STEP <= count; first += STEP) remove_items(of, first, STEP);
    report("removing the first two thirds", base, 1.5 * size);
    destroy_store(of);
    free((void *)buffer.data);
}

/* Its agents have no vectors, and take tasks in turn. */
static trivet_roster *roster_with_holds(trivet_runtime *runtime, size_t agents, size_t holds,
                                        const trivet_given_id *task_ids) {
    trivet_roster *roster = NULL;
    check(trivet_roster_create(runtime, 0, NULL, &roster, &error));
    trivet_agent agent;
    trivet_agent_init(&agent, sizeof agent);
    for (agent.id = 0; agent.id < agents; agent.id++)
        check(trivet_roster_insert(roster, &agent, 1, &error));
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.similarity_weight = 0;
    policy.penalty = 1;
    static trivet_id picks[STEP];
    const trivet_results results = {.size = sizeof results, .ids = picks};
    for (size_t first = 0; first < holds; first += STEP) {
        const trivet_tasks tasks = {
            .size = sizeof tasks, .count = STEP, .given_ids = task_ids + first};
        check(trivet_roster_assign(roster, &tasks, &policy, NULL, &results, &error));
    }
    return roster;
}

static void measure_holds(trivet_runtime *runtime, const trivet_given_id *ids, const char *kind) {
    const double base = resident();
    trivet_roster *roster = roster_with_holds(runtime, 100, HOLDS, ids);
    const double held = resident() - base;
    for (size_t first = 0; first < HOLDS; first += STEP)
        trivet_roster_release_given(roster, ids + first, STEP);
    printf("%d holds with %s for ids: %.0f MB, and %.0f MB once released\n", HOLDS, kind, held,
           resident() - base);
    trivet_roster_destroy(roster);
}

static double time_removals(trivet_runtime *runtime, size_t agents, const trivet_given_id *ids) {
    double times[5];
    for (size_t round = 0; round < 5; round++) {
        trivet_roster *roster = roster_with_holds(runtime, agents, agents * HOLDS_AN_AGENT, ids);
        const double start = microseconds();
        for (trivet_id id = 0; id < agents; id++)
            check(trivet_roster_remove(roster, &id, 1, NULL, &error));
        times[round] = microseconds() - start;
        trivet_roster_destroy(roster);
    }
    return median(times, 5);
}

static void measure_rosters_with_holds(trivet_runtime *runtime) {
    trivet_given_id *ids = allocate(HOLDS, sizeof *ids);
    char *texts = allocate(HOLDS, ID_BYTES);
    for (size_t at = 0; at < HOLDS; at++) ids[at] = trivet_id_of_number(at);
    measure_holds(runtime, ids, "numbers");
    for (size_t at = 0; at < HOLDS; at++) {
        (void)snprintf(texts + at * ID_BYTES, ID_BYTES, "task-%zu", at);
        ids[at] = trivet_id_of_string(texts + at * ID_BYTES);
    }
    measure_holds(runtime, ids, "strings");
    for (size_t at = 0; at < HOLDS; at++) ids[at] = trivet_id_of_number(at);
    const double tenth_us = time_removals(runtime, REMOVED_AGENTS / 10, ids);
    const double whole_us = time_removals(runtime, REMOVED_AGENTS, ids);
    printf("Removing %d agents one by one, with %d holds each: %.1f ms, %.1f times a tenth\n",
           REMOVED_AGENTS, HOLDS_AN_AGENT, whole_us / 1e3, whole_us / tenth_us);
    free(texts);
    free(ids);
}

int main(int count, char **words) {
    if (count < 2) check(trivet_error_set(&error, TRIVET_ERROR_ARGUMENT, "name a file to save to"));
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = count > 2 ? words[2] : "cpu";
    const size_t rows = count > 3 ? strtoul(words[3], NULL, 10) : 1000000;
    trivet_runtime *runtime = NULL;
    check(trivet_runtime_create(&options, &runtime, &error));
    /* What a driver takes for itself is no part of a store. */
    const store first = create_store(runtime, false);
    const trivet_matrix row = random_rows(1);
    put(first, 0, row, false);
    search(first, row);
    destroy_store(first);
    free((void *)row.data);

    measure_rosters_with_holds(runtime);
    measure_store(runtime, false, rows, words[1]);
    measure_store(runtime, true, rows, words[1]);
    trivet_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
