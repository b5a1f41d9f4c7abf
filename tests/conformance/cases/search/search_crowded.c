/* Searches in which many rows pass the screen. A GPU then scores every row: at once for a large k,
 * and otherwise after it has seen one such search. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

CASE(a_batch_that_wants_much_of_the_table, small) {
    const trivet_matrix queries = gaussians(19, NARROW);
    row_of(queries, 3)[5] = NAN;
    EXPECT_OUTCOME(search(table_of(gaussians(170, NARROW)), queries, 40), 3, BAD_INPUT);
}

CASE(a_few_queries_that_want_much_of_the_table, large) {
    for (trivet_metric metric = TRIVET_METRIC_COSINE; metric <= TRIVET_METRIC_EUCLIDEAN; metric++)
        for (int halves = 0; halves <= 1; halves++) {
            table *in = table_for(WIDE, metric, halves ? TRIVET_FLOAT16 : TRIVET_FLOAT32);
            insert(in, spread_as(FEW_VALUES, 700, WIDE), scattered_ids(700), NULL);
            for (size_t batch = 1; batch <= 25; batch *= 5) search(in, gaussians(batch, WIDE), 400);
        }
}

CASE(crowded_batches_around_every_edge, large) {
    table *in = table_of(gaussians(333, NARROW));
    for (size_t index = 0; index < EDGE_COUNT; index++)
        search(in, gaussians(edges[index], NARROW), 33);
    search(in, gaussians(513, NARROW), 200);
}

CASE(crowded_batches_at_odd_dimensions, large) {
    const size_t dimensions[] = {1, 32, 64, 96, WIDE};
    for (size_t index = 0; index < COUNT(dimensions); index++)
        search(table_of(gaussians(300, dimensions[index])), gaussians(21, dimensions[index]), 150);
}

CASE(equal_rows_again_and_again_then_easy_queries, large) {
    enum { ROWS = 6000, EQUAL = 4000, BATCH = 37 };
    const trivet_matrix rows = gaussians(ROWS, NARROW);
    for (size_t row = 1; row < EQUAL; row++)
        memcpy(row_of(rows, row), row_of(rows, 0), NARROW * sizeof(float));
    table *in = empty_table(NARROW, NULL);
    trivet_id *ids = scattered_ids(ROWS);
    insert(in, rows, ids, tags_for_rows(ROWS, 3, 5));
    for (int turn = 0; turn < 3; turn++) {
        search(in, near(rows, BATCH, 0.01F), 10);
        search(in, near(rows, BATCH, 0.01F), 10);
        search(in, near(rows, 1, 0.01F), 10);
        search_filtered(in, near(rows, BATCH, 0.01F), 10, random_filters(BATCH, 5, ids, ROWS),
                        BATCH);
        search(in, scaled_by(near(rows, BATCH, 0.01F), -1), 10);
    }
}

CASE(a_long_crowded_table_is_selected_from_in_parts, large) {
    const trivet_matrix rows = near(gaussians(1, 3), 140000, 0);
    table *in = table_of(rows);
    for (int turn = 0; turn < 2; turn++) EXPECT_IDS(search(in, gaussians(16, 3), 2), 15, 0, 1);
}

CASE(crowded_rosters_under_any_policy, large) {
    enum { AGENTS = 300 };
    for (size_t skills = 1; skills <= 4; skills += 3) {
        const trivet_matrix rows = spread_as(FEW_VALUES, AGENTS * skills, NARROW);
        roster *staff = roster_of(random_agents(AGENTS, rows, skills, usual_attributes), AGENTS);
        for (int turn = 0; turn < 20; turn++) {
            note("%zu skills, turn %d", skills, turn);
            const request asked = random_request(staff, spread_as(FEW_VALUES, 18, NARROW));
            score(staff, &asked, 32 + below(200));
        }
    }
}
