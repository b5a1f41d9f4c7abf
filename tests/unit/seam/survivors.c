/* The bound is tight: besides the answer, few rows have a bound that reaches the k-th score. */
#include "backends/arithmetic/bound.h"
#include "tests/unit/seam/trial.h"

enum { ROWS = 62423, QUERIES = 8, K = 10 };

static trivet_matrix same_on_each_target(spread kind) {
    const size_t bytes = (size_t)(ROWS + QUERIES) * WIDE * sizeof(float);
    const float *known = recall(bytes);
    if (known) return trivet_matrix_of(known, ROWS + QUERIES, WIDE);
    const trivet_matrix made = spread_as(kind, ROWS + QUERIES, WIDE);
    remember(made.data, bytes);
    return made;
}

/* A GPU's summaries show at most two survivors of a group. */
static size_t survivors_of(const trial *run, size_t query) {
    if (!run->screen_only) return run->counts[query];
    size_t count = 0;
    for (size_t at = 0; at < run->summary_words; at++)
        count += trivet_summary_bound(run->summaries[query * run->summary_words + at]) >=
                 run->queries[query].min_score;
    return count;
}

static void expect_few_in(const table *in, trivet_matrix queries, size_t usual) {
    trivet_collection *rows = collection_of(in);
    trial *exact = trial_on(rows, queries, K, NULL);
    run_trial(exact, 0, QUERIES);

    /* Any row with a positive product then scores 1, if it is scored at all. */
    if (!on_gpu()) tamper(rows, 1e6F, 1);
    trial *run = trial_on(rows, queries, 8 * usual, NULL);
    for (size_t query = 0; query < QUERIES; query++)
        run->queries[query].min_score = hits_of(exact, query)[K - 1].score;
    run->screen_only = on_gpu();
    run_trial(run, 0, QUERIES);
    size_t sum = 0;
    for (size_t query = 0; query < QUERIES; query++) sum += survivors_of(run, query);
    /* AVX2's queries have one bit less. */
    const size_t most = strstr(here->name, "avx2") ? 2 * usual : 3 * usual / 2;
    EXPECT_THAT(sum >= QUERIES * K && sum <= QUERIES * most,
                "%zu rows survive, where %zu are usual", sum / QUERIES, usual);
}

static void expect_few_survivors(spread kind, size_t usual) {
    const trivet_matrix all = same_on_each_target(kind);
    expect_few_in(table_of(rows_of(all, 0, ROWS)), rows_of(all, ROWS, QUERIES), usual);
}

/* Replaces every row. If the store kept the first rows' centre, thousands would survive. */
static void drift(bool by_updates) {
    enum { BATCH = 1000 };
    const trivet_matrix all = same_on_each_target(COMMON_DIRECTION);
    const table *in = table_of(repeated(gaussians(1, WIDE), ROWS));
    const trivet_id *ids = ids_from(0, ROWS);
    for (size_t first = 0; first < ROWS; first += BATCH) {
        const trivet_matrix rows = rows_of(rows_of(all, 0, ROWS), first, BATCH);
        const trivet_row_changes changes = {
            .size = sizeof changes, .count = rows.rows, .ids = ids + first, .vectors = &rows};
        if (by_updates) {
            OK(trivet_table_update(in->handle, &changes, &why));
        } else {
            OK(trivet_table_remove(in->handle, changes.ids, rows.rows, NULL, &why));
            OK(trivet_table_insert(in->handle, &rows, NULL, &why));
        }
    }
    expect_few_in(in, rows_of(all, ROWS, QUERIES), 40);
}

CASE(few_rows_survive_once_updates_have_moved_them_all, large) { drift(true); }

CASE(few_rows_survive_once_others_have_taken_their_place, large) { drift(false); }

CASE(few_gaussian_rows_survive, large) { expect_few_survivors(GAUSSIAN, 31); }

CASE(few_rows_with_a_common_direction_survive, large) {
    expect_few_survivors(COMMON_DIRECTION, 24);
}

CASE(few_rows_with_outlier_dimensions_survive, large) {
    expect_few_survivors(OUTLIER_DIMENSIONS, 26);
}

CASE(one_tight_cluster_survives, large) { expect_few_survivors(TIGHT_CLUSTERS, 3136); }
