/* A table or a roster of one-vector agents, behind one set of calls. A failure ends the program. */
#ifndef TRIVET_BENCH_STORES_H
#define TRIVET_BENCH_STORES_H

#include <trivet/trivet.h>

#include "bench/timing.h"

#include <stdio.h>

enum { DIMENSION = 384, K = 10 };

typedef struct store {
    trivet_table *table;
    trivet_roster *roster;
} store;

static _Thread_local trivet_error error;

static inline void check(trivet_status status) {
    if (status == TRIVET_OK) return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) check(trivet_error_set(&error, TRIVET_ERROR_MEMORY, "out of memory"));
    return memory;
}

static inline trivet_matrix random_rows(size_t count) {
    float *values = allocate(count * DIMENSION, sizeof *values);
    fill(values, count * DIMENSION, 1);
    return trivet_matrix_of(values, count, DIMENSION);
}

static inline trivet_matrix some_of(trivet_matrix rows, size_t first, size_t count) {
    return trivet_matrix_of((const float *)rows.data + first * DIMENSION, count, DIMENSION);
}

static inline store create_store(trivet_runtime *runtime, bool is_roster) {
    store made = {0};
    check(is_roster ? trivet_roster_create(runtime, DIMENSION, NULL, &made.roster, &error)
                    : trivet_table_create(runtime, DIMENSION, NULL, &made.table, &error));
    return made;
}

static inline void destroy_store(store of) {
    trivet_table_destroy(of.table);
    trivet_roster_destroy(of.roster);
}

static inline trivet_id *ids_from(trivet_id first, size_t count) {
    trivet_id *ids = allocate(count, sizeof *ids);
    for (size_t at = 0; at < count; at++) ids[at] = first + at;
    return ids;
}

/* Inserts or replaces the items with ids from `first`. */
static inline void put(store into, trivet_id first, trivet_matrix rows, bool replaces) {
    if (into.table) {
        trivet_id *ids = ids_from(first, rows.rows);
        const trivet_insert_options options = {.size = sizeof options, .ids = ids};
        check((replaces ? trivet_table_upsert : trivet_table_insert)(into.table, &rows, &options,
                                                                     &error));
        free(ids);
        return;
    }
    trivet_agent *agents = allocate(rows.rows, sizeof *agents);
    for (size_t at = 0; at < rows.rows; at++) {
        trivet_agent_init(&agents[at], sizeof *agents);
        agents[at].id = first + at;
        agents[at].vectors = some_of(rows, at, 1);
    }
    check((replaces ? trivet_roster_upsert : trivet_roster_insert)(into.roster, agents, rows.rows,
                                                                   &error));
    free(agents);
}

static inline void search(store in, trivet_matrix queries) {
    trivet_id *ids = allocate(queries.rows * K, sizeof *ids);
    const trivet_results results = {.size = sizeof results, .ids = ids};
    const trivet_tasks tasks = {.size = sizeof tasks, .count = queries.rows, .vectors = queries};
    check(in.table ? trivet_table_search(in.table, &queries, K, NULL, &results, &error)
                   : trivet_roster_score(in.roster, &tasks, NULL, K, NULL, &results, &error));
    free(ids);
}

/* The tasks have ids from `first`, and keep their holds. */
static inline void assign(store in, trivet_id first, trivet_matrix vectors) {
    trivet_id *ids = ids_from(first, 2 * vectors.rows);
    const trivet_results results = {.size = sizeof results, .ids = ids + vectors.rows};
    const trivet_tasks tasks = {
        .size = sizeof tasks, .count = vectors.rows, .ids = ids, .vectors = vectors};
    check(trivet_roster_assign(in.roster, &tasks, NULL, NULL, &results, &error));
    free(ids);
}

static inline void save(store of, const char *path) {
    check(of.table ? trivet_table_save(of.table, path, &error)
                   : trivet_roster_save(of.roster, path, &error));
}

#endif
