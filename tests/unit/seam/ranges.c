/* Jobs on some of the rows and some of the queries, each query with a k of its own. */
#include "ops/roster/roster.h"
#include "runtime/jobs/hits.h"
#include "tests/conformance/support/roster.h"
#include "tests/unit/seam/trial.h"

enum { SHARDS = 4, MOST_K = 40 };

static void expect_hits(const trivet_hit *found, size_t count, const trivet_hit *due,
                        size_t due_count) {
    EXPECT_THAT(count == due_count, "%zu hits, where %zu are due", count, due_count);
    for (size_t at = 0; count != TRIVET_BAD_QUERY && at < count; at++)
        EXPECT_THAT(found[at].item == due[at].item && found[at].tie_key == due[at].tie_key &&
                        bits_of(found[at].score) == bits_of(due[at].score) &&
                        bits_of(found[at].similarity) == bits_of(due[at].similarity),
                    "hit %zu is item %u with %a, not item %u with %a", at, found[at].item,
                    found[at].score, due[at].item, due[at].score);
}

/* The subset's hits must be the first k of the whole ranking that lie in its rows. */
static void expect_subset_of(const trial *whole, const trial *subset, size_t query) {
    trivet_hit due[MOST_K];
    size_t count = whole->counts[query] == TRIVET_BAD_QUERY ? TRIVET_BAD_QUERY : 0;
    for (size_t at = 0; at < whole->counts[query] && count < subset->queries[query].k; at++) {
        const size_t row = hits_of(whole, query)[at].item;
        if (row >= subset->job.first_row && row < subset->job.end_row)
            due[count++] = hits_of(whole, query)[at];
    }
    note("query %zu, rows %zu to %zu, k = %u", query, subset->job.first_row, subset->job.end_row,
         subset->queries[query].k);
    expect_hits(hits_of(subset, query), subset->counts[query], due, count);
}

/* Runs the queries in random ranges, and merges each one's hits into its MOST_K * 2 slots. */
static void search_shard(const trial *whole, trial *subset, trivet_hit *merged, size_t *counts) {
    const size_t queries = subset->job.vectors.rows;
    for (size_t first = 0, count = 0; first < queries; first += count) {
        count = 1 + below(queries - first);
        const bool screen_only = one_in(3);
        subset->screen_only = screen_only && on_gpu();
        run_trial(subset, first, count);
        for (size_t query = first; query < first + count; query++) {
            expect_subset_of(whole, subset, query);
            if (subset->counts[query] == TRIVET_BAD_QUERY) continue;
            trivet_hit *hits = merged + query * 2 * MOST_K;
            trivet_hit spare[2 * MOST_K];
            memcpy(hits + counts[query], hits_of(subset, query),
                   subset->counts[query] * sizeof *hits);
            counts[query] =
                trivet_hits_settle(hits, counts[query], counts[query] + subset->counts[query],
                                   subset->queries[query].k, spare, NULL);
        }
    }
}

/* `whole` ranks every item, and `subset` is the same job with MOST_K. */
static void expect_shards_merge(trial *whole, trial *subset) {
    const trivet_store *store = &whole->version->store;
    const size_t queries = subset->job.vectors.rows;
    run_trial(whole, 0, queries);
    for (size_t query = 0; query < queries; query++)
        subset->queries[query].k = one_in(4) ? 1 : 1 + (uint32_t)below(MOST_K);
    trivet_hit *merged = NEW(trivet_hit, queries * 2 * MOST_K);
    size_t *counts = NEW(size_t, queries);
    const size_t empty_shard = below(SHARDS - 1);
    for (size_t shard = 0, row = 0; shard < SHARDS; shard++) {
        subset->job.first_row = row;
        if (shard != empty_shard) row += below(store->row_count - row + 1);
        if (shard + 1 == SHARDS) row = store->row_count;
        while (!trivet_store_has_edge(store, row)) row++;
        subset->job.end_row = row;
        search_shard(whole, subset, merged, counts);
    }
    for (size_t query = 0; query < queries; query++) {
        const size_t k = subset->queries[query].k;
        if (whole->counts[query] != TRIVET_BAD_QUERY)
            expect_hits(merged + query * 2 * MOST_K, counts[query], hits_of(whole, query),
                        whole->counts[query] < k ? whole->counts[query] : k);
    }
}

static trivet_matrix with_a_bad_query(trivet_matrix queries) {
    row_of(queries, below(queries.rows))[0] = NAN;
    return queries;
}

static void cut_table(spread kind, size_t row_count, size_t query_count, bool filtered) {
    const trivet_matrix all = spread_as(kind, row_count + query_count, NARROW);
    const trivet_matrix queries = with_a_bad_query(rows_of(all, row_count, query_count));
    const trivet_id *ids = scattered_ids(row_count);
    table *rows = empty_table(NARROW, NULL);
    insert(rows, rows_of(all, 0, row_count), ids, tags_for_rows(row_count, 4, 5));
    const trivet_filter *filters = filtered ? random_filters(query_count, 5, ids, row_count) : NULL;
    trial *whole = trial_on(collection_of(rows), queries, row_count, filters);
    expect_shards_merge(whole, trial_on(collection_of(rows), queries, MOST_K, filters));

    const answer due = search_filtered(rows, queries, 1, filters, filtered ? query_count : 0);
    for (size_t query = 0; query < query_count; query++)
        EXPECT(!due.out.counts[query] || due.out.ids[query] == hits_of(whole, query)->tie_key);
}

static void cut_roster(float weight, size_t agent_count, size_t task_count) {
    const trivet_matrix skills = gaussians(200, NARROW);
    const trivet_matrix tasks = with_a_bad_query(gaussians(task_count, NARROW));
    roster *in = roster_of(random_agents(agent_count, skills, 9, usual_attributes), agent_count);
    trivet_collection *agents = &in->handle->collection;
    const trivet_store *store = &trivet_collection_latest(agents)->store;
    float *terms = new_terms(store);
    TRIVET_EACH_ITEM(item, store) {
        const float term = one_in(10) ? TRIVET_NEVER : (float)below(4) / 16;
        for (size_t row = item; row < trivet_store_item_end(store, item); row++)
            terms[row] = weight > 0 || row == item ? term : TRIVET_NEVER;
    }
    trial *both[] = {trial_on(agents, tasks, agent_count, NULL),
                     trial_on(agents, tasks, MOST_K, NULL)};
    for (size_t at = 0; at < COUNT(both); at++) {
        trivet_search_job *job = &both[at]->job;
        job->weight = weight;
        job->terms = terms;
        job->seeded = job->use_min_scores = true;
        for (size_t task = 0; task < task_count; task++) both[at]->queries[task].tie_salt = task;
    }
    expect_shards_merge(both[0], both[1]);
}

CASE(ranges_of_a_table_merge_to_the_whole, small) {
    cut_table(GAUSSIAN, 300, 21, false);
    cut_table(FEW_VALUES, 300, 21, true);
}

/* Enough rows for several threads, and for several blocks on a device whose largest is 1 MB. */
CASE(ranges_of_a_long_table_merge_to_the_whole, small) {
    cut_table(TIGHT_CLUSTERS, 9000, 3, false);
    cut_table(GAUSSIAN, 9000, 3, true);
}

CASE(ranges_of_many_queries_merge_to_the_whole, large) { cut_table(GAUSSIAN, 200, 1100, true); }

CASE(ranges_of_a_roster_merge_to_the_whole, small) {
    for (int weight = -1; weight <= 1; weight++) cut_roster((float)weight, 90, 19);
}

CASE(ranges_of_a_long_roster_merge_to_the_whole, small) { cut_roster(1, 1500, 3); }
