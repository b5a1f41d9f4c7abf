/* Finds the longest that a small call takes beside each long one: first with the long call on
 * another store, and then on the same one. The difference is what the call waited for.
 * Usage: waiting FILE [BACKEND [ROWS [KIND [LOAD]]]], which saves to FILE and removes it.
 * KIND is "table", "roster" or "both", and LOAD is the name of one load. */
#include "bench/stores.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { BATCH = 10000, PAUSE_NS = 1000000, PROBE_ROWS = 1024, SETTLING_ROUNDS = 20 };
enum { SEARCH, WRITE, ASSIGNMENT, PROBES };
enum { FIRST_BATCH_TASK = 1 << 30 };

typedef struct scene {
    const char *path;
    size_t count;
    trivet_matrix rows;    /* `count`, and half as many again */
    trivet_matrix shifted; /* `count` / 2, with another mean */
    trivet_matrix queries; /* BATCH */
    trivet_runtime *runtime;
    store probed, loaded;
    void (*load)(const struct scene *);
    atomic_bool is_loaded;
} scene;

/* The first call on a GPU starts it, compiles its kernels and uploads the rows. */
static void compile(const scene *on) {
    if (on->loaded.roster)
        assign(on->loaded, FIRST_BATCH_TASK - 1, some_of(on->queries, 0, 1));
    else
        search(on->loaded, some_of(on->queries, 0, 1));
    check(trivet_runtime_warm_up(on->runtime, &error));
}

static void search_batch(const scene *on) { search(on->loaded, on->queries); }

static void assign_batch(const scene *on) { assign(on->loaded, FIRST_BATCH_TASK, on->queries); }

static void save_all(const scene *on) {
    save(on->loaded, on->path);
    (void)remove(on->path);
}

static void grow(const scene *on) {
    put(on->loaded, on->count, some_of(on->rows, on->count, on->count / 2), false);
}

/* A third of the rows move, so the store takes a new centre and quantises every row again. */
static void move_centre(const scene *on) { put(on->loaded, on->count, on->shifted, true); }

static const struct {
    const char *name;
    void (*run)(const scene *);
} loads[] = {{"compile", compile}, {"batch", search_batch}, {"assignments", assign_batch},
             {"save", save_all},   {"growth", grow},        {"centring", move_centre}};
enum { LOADS = sizeof loads / sizeof *loads };

static void *run_load(void *argument) {
    scene *on = argument;
    on->load(on);
    on->is_loaded = false;
    return NULL;
}

typedef struct outcome {
    double load_us, worst_us[PROBES];
    size_t rounds;
} outcome;

static void probe(const scene *on, outcome *seen) {
    static trivet_id next_task;
    for (size_t kind = 0; kind < (on->probed.roster ? PROBES : ASSIGNMENT); kind++) {
        const trivet_matrix query = some_of(on->queries, draw() % PROBE_ROWS, 1);
        const double start = microseconds();
        if (kind == SEARCH) search(on->probed, query);
        if (kind == WRITE) put(on->probed, draw() % on->count, query, true);
        if (kind == ASSIGNMENT) assign(on->probed, next_task++, query);
        seen->worst_us[kind] = fmax(seen->worst_us[kind], microseconds() - start);
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    seen->rounds++;
}

/* The probes go on after the load, since they may have to finish its work. */
static outcome probe_beside(scene *on, void (*load)(const scene *)) {
    outcome seen = {0};
    pthread_t thread;
    on->load = load;
    on->is_loaded = true;
    const double start = microseconds();
    if (pthread_create(&thread, NULL, run_load, on))
        check(trivet_error_set(&error, TRIVET_ERROR_MEMORY, "no thread can start"));
    while (on->is_loaded) probe(on, &seen);
    seen.load_us = microseconds() - start;
    pthread_join(thread, NULL);
    for (size_t round = 0; round < SETTLING_ROUNDS; round++) probe(on, &seen);
    check(trivet_runtime_warm_up(on->runtime, &error));
    return seen;
}

static store filled_store(const scene *on, bool is_roster) {
    const store made = create_store(on->runtime, is_roster);
    put(made, 0, some_of(on->rows, 0, on->count), false);
    return made;
}

/* Centring replaces the rows that growth adds, and every later load needs the kernels. */
static bool is_wanted(size_t load, bool is_roster, const char *wanted) {
    if (loads[load].run == assign_batch && !is_roster) return false;
    return !wanted || strcmp(wanted, loads[load].name) == 0 || loads[load].run == compile ||
           (loads[load].run == grow && strcmp(wanted, "centring") == 0);
}

/* A larger store takes longer to search, which is not waiting. So the probed store first gets the
 * rows that it would have got from the load. */
static void load_probed_store(scene *on, void (*load)(const scene *)) {
    const store other = on->loaded;
    on->loaded = on->probed;
    load(on);
    search(on->probed, some_of(on->queries, 0, 1));
    check(trivet_runtime_warm_up(on->runtime, &error));
    on->loaded = other;
}

static void run_loads(scene *on, const char *backend, bool is_roster, bool is_shared,
                      const char *wanted, outcome *out_outcomes) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.use_amx = true;
    options.backend = backend;
    options.cache_bytes = 0;
    check(trivet_runtime_create(&options, &on->runtime, &error));
    on->probed = filled_store(on, is_roster);
    on->loaded = is_shared ? on->probed : filled_store(on, is_roster);
    for (size_t load = 0; load < LOADS; load++) {
        if (!is_wanted(load, is_roster, wanted)) continue;
        if (!is_shared && (loads[load].run == grow || loads[load].run == move_centre))
            load_probed_store(on, loads[load].run);
        out_outcomes[load] = probe_beside(on, loads[load].run);
    }
    if (!is_shared) destroy_store(on->loaded);
    destroy_store(on->probed);
    trivet_runtime_destroy(on->runtime);
}

static void compare(scene *on, const char *backend, bool is_roster, const char *wanted) {
    outcome apart[LOADS] = {0};
    outcome shared[LOADS] = {0};
    run_loads(on, backend, is_roster, false, wanted, apart);
    run_loads(on, backend, is_roster, true, wanted, shared);
    printf("%-12s %17s %17s %17s %17s %s\n", is_roster ? "Roster" : "Table", "load", "search",
           "write", is_roster ? "assignment" : "", "rounds");
    for (size_t load = 0; load < LOADS; load++) {
        if (!shared[load].rounds) continue;
        printf("%-12s %8.0f %8.0f", loads[load].name, apart[load].load_us / 1e3,
               shared[load].load_us / 1e3);
        for (size_t kind = 0; kind < PROBES; kind++)
            if (is_roster || kind != ASSIGNMENT)
                printf(" %8.1f %8.1f", apart[load].worst_us[kind] / 1e3,
                       shared[load].worst_us[kind] / 1e3);
        printf(" %*zu\n", is_roster ? 6 : 24, shared[load].rounds);
    }
    (void)fflush(stdout);
}

int main(int count, char **words) {
    if (count < 2) check(trivet_error_set(&error, TRIVET_ERROR_ARGUMENT, "name a file to save to"));
    const char *backend = count > 2 ? words[2] : NULL;
    const char *kind = count > 4 ? words[4] : "both";
    scene on = {.path = words[1], .count = count > 3 ? strtoul(words[3], NULL, 10) : 1000000};
    on.rows = random_rows(on.count + on.count / 2);
    on.queries = random_rows(BATCH);
    on.shifted = random_rows(on.count / 2);
    float *shifted = (float *)on.shifted.data;
    for (size_t at = 0; at < on.shifted.rows * DIMENSION; at++) shifted[at] += 8;
    printf("Worst ms with the load on another store, and on the same one\n");
    if (strcmp(kind, "roster") != 0) compare(&on, backend, false, count > 5 ? words[5] : NULL);
    if (strcmp(kind, "table") != 0) compare(&on, backend, true, count > 5 ? words[5] : NULL);
    free((void *)on.rows.data);
    free((void *)on.queries.data);
    free(shifted);
    return EXIT_SUCCESS;
}
