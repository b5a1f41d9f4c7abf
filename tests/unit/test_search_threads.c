/* How a search is cut into blocks and parts depends on the threads, the batch and k. The
 * conformance suite checks one thread against its oracle; here, many threads must agree with one.
 */
#include "tests/sample.h"
#include "tests/unit/unit.h"

#include <trivet/trivet.h>

#include <stdlib.h>

enum { ROWS = 9000, DIMENSION = 200, QUERIES = 150, MOST_K = 300, ROWS_PER_AGENT = 5 };

typedef enum row_kind { SCATTERED, EQUAL, WORST_FIRST, ROW_KINDS } row_kind;

typedef struct searcher {
    trivet_runtime *runtime;
    trivet_table *table;
    trivet_roster *roster;
    trivet_id ids[QUERIES * MOST_K];
    float scores[QUERIES * MOST_K];
} searcher;

static float rows[ROWS][DIMENSION];
static float queries[QUERIES][DIMENSION];

static float noise(void) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (float)(state >> 40) * 0x1p-23F - 1;
}

static void make_vectors(row_kind kind) {
    for (size_t at = 0; at < DIMENSION; at++) {
        for (size_t row = 0; row < ROWS; row++)
            rows[row][at] =
                kind == EQUAL ? 1 : noise() + (kind == WORST_FIRST ? (float)row / ROWS : 0);
        for (size_t query = 0; query < QUERIES; query++) queries[query][at] = noise() + 0.5F;
    }
    memset(queries[4], 0, sizeof queries[4]);
}

static void open_searcher(searcher *side, size_t threads) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = "cpu";
    options.threads = threads;
    options.use_amx = true;
    ASSERT_OK(trivet_runtime_create(&options, &side->runtime, NULL));
    const trivet_matrix all = trivet_matrix_of(rows[0], ROWS, DIMENSION);
    ASSERT_OK(trivet_table_create(side->runtime, DIMENSION, NULL, &side->table, NULL));
    ASSERT_OK(trivet_table_insert(side->table, &all, NULL, NULL));

    static trivet_agent agents[ROWS / ROWS_PER_AGENT];
    for (size_t at = 0; at < ROWS / ROWS_PER_AGENT; at++) {
        trivet_agent_init(&agents[at], sizeof *agents);
        agents[at].id = at;
        agents[at].vectors = trivet_matrix_of(rows[at * ROWS_PER_AGENT], ROWS_PER_AGENT, DIMENSION);
    }
    ASSERT_OK(trivet_roster_create(side->runtime, DIMENSION, NULL, &side->roster, NULL));
    ASSERT_OK(trivet_roster_insert(side->roster, agents, ROWS / ROWS_PER_AGENT, NULL));
}

static void close_searcher(const searcher *side) {
    trivet_roster_destroy(side->roster);
    trivet_table_destroy(side->table);
    trivet_runtime_destroy(side->runtime);
}

static void search(searcher *side, bool by_agent, size_t count, size_t k) {
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = side->ids;
    results.scores = side->scores;
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = count;
    tasks.vectors = trivet_matrix_of(queries[0], count, DIMENSION);
    ASSERT_OK(by_agent ? trivet_roster_score(side->roster, &tasks, NULL, k, NULL, &results, NULL)
                       : trivet_table_search(side->table, &tasks.vectors, k, NULL, &results, NULL));
}

static void compare(searcher *one, searcher *many) {
    static const size_t shapes[][2] = {{1, 1},      {1, MOST_K}, {2, 10},  {3, 10},
                                       {7, MOST_K}, {40, 1},     {40, 10}, {QUERIES, 3}};
    const size_t shape_count = sample_is_short() ? 5 : TRIVET_COUNT(shapes);
    for (size_t at = 0; at < 2 * shape_count; at++) {
        const size_t count = shapes[at / 2][0];
        const size_t k = shapes[at / 2][1];
        search(one, at % 2, count, k);
        search(many, at % 2, count, k);
        ck_assert_uint_ne(one->ids[k - 1], TRIVET_NO_ID);
        ck_assert_mem_eq(many->ids, one->ids, count * k * sizeof *one->ids);
        ck_assert_mem_eq(many->scores, one->scores, count * k * sizeof *one->scores);
    }
}

START_TEST(many_threads_give_the_answer_of_one) {
    static searcher one;
    static searcher many;
    const size_t most_threads = sample_is_short() ? 7 : 25;
    for (row_kind kind = 0; kind < ROW_KINDS; kind++) {
        make_vectors(kind);
        open_searcher(&one, 1);
        for (size_t threads = 7; threads <= most_threads; threads += 9) {
            open_searcher(&many, threads);
            compare(&one, &many);
            close_searcher(&many);
        }
        close_searcher(&one);
    }
}

UNIT_MAIN("search_threads", many_threads_give_the_answer_of_one)
