/* Searches that users of other libraries have seen go wrong. */
#include "tests/conformance/support/table.h"

CASE(a_zero_row_has_cosine_zero, small) {
    const answer got =
        search(table_of(MATRIX(3, 1, 0, 0, 0, 0, 0, 0, 1, 0)), MATRIX(3, 1, 1, 0), 3);
    EXPECT_IDS(got, 0, 0, 2, 1);
    EXPECT(fabs(got.out.scores[0] - M_SQRT1_2) < 1e-6 && got.out.scores[2] == 0);
}

CASE(a_table_of_zero_rows_ranks_by_id, small) {
    EXPECT_IDS(search(table_of(zeros(70, NARROW)), gaussians(2, NARROW), 3), 1, 0, 1, 2);
}

CASE(a_bad_query_spoils_only_itself, small) {
    const float spoilers[] = {0, NAN, INFINITY, -INFINITY};
    table *rows = table_of(gaussians(70, NARROW));
    for (size_t kind = 0; kind < COUNT(spoilers); kind++) {
        for (size_t bad = 0; bad < 3; bad++) {
            const trivet_matrix queries = gaussians(3, NARROW);
            if (spoilers[kind] == 0) memset(row_of(queries, bad), 0, NARROW * sizeof(float));
            row_of(queries, bad)[bad * (NARROW - 1) / 2] = spoilers[kind];
            const answer got = search(rows, queries, 4);
            EXPECT_OUTCOME(got, bad, BAD_INPUT);
            EXPECT(count_outcomes(got, TRIVET_OUTCOME_OK) == 2);
        }
    }
    EXPECT_OUTCOME(search(rows, zeros(2, NARROW), 4), 1, BAD_INPUT);
    EXPECT_OUTCOME(search(table_of(zeros(0, NARROW)), zeros(1, NARROW), 4), 0, BAD_INPUT);
}

CASE(bad_queries_are_found_throughout_a_large_batch, large) {
    const trivet_matrix queries = gaussians(1500, NARROW);
    for (size_t row = 0; row < queries.rows; row += 7)
        row_of(queries, row)[row % NARROW] = row % 2 ? NAN : INFINITY;
    const answer got = search(table_of(gaussians(300, NARROW)), queries, 5);
    EXPECT(count_outcomes(got, TRIVET_OUTCOME_BAD_INPUT) == 215);
}

CASE(scaling_a_vector_keeps_its_cosine, small) {
    const trivet_matrix rows = gaussians(1, NARROW);
    const trivet_matrix query = gaussians(1, NARROW);
    table *scaled = table_of(rows);
    insert(scaled, scaled_by(rows, 1e30F), NULL, NULL);
    insert(scaled, scaled_by(rows, 1e-30F), NULL, NULL);
    const float factors[] = {1, 1e30F, 1e-30F};
    const float plain = search(scaled, query, 1).out.scores[0];
    for (size_t index = 0; index < COUNT(factors); index++) {
        const answer got = search(scaled, scaled_by(query, factors[index]), 3);
        for (size_t slot = 0; slot < 3; slot++) EXPECT(fabsf(got.out.scores[slot] - plain) < 1e-6F);
    }
}

CASE(too_few_rows_still_fill_every_slot, small) {
    const size_t batches[] = {0, 1, 19, 20};
    table *none = empty_table(NARROW, NULL);
    table *three = table_of(gaussians(3, NARROW));
    for (size_t index = 0; index < COUNT(batches); index++) {
        const trivet_matrix queries = gaussians(batches[index], NARROW);
        EXPECT(count_outcomes(search(none, queries, 10), TRIVET_OUTCOME_NONE_ELIGIBLE) ==
               queries.rows);
        const answer got = search(three, queries, 10);
        for (size_t query = 0; query < queries.rows; query++) EXPECT(got.out.counts[query] == 3);
    }
    search(three, (trivet_matrix){0}, 10);
}

CASE(k_may_be_5000_of_6000_rows, large) {
    const answer got = search(table_of(gaussians(6000, NARROW)), gaussians(3, NARROW), 5000);
    EXPECT(got.out.counts[2] == 5000);
}

static void expect_equal_rows_rank_by_id(size_t rows) {
    table *equal = table_of(repeated(gaussians(1, NARROW), rows));
    const trivet_matrix queries = gaussians(2, NARROW);
    EXPECT(has_ids(search(equal, queries, 10), 1, ids_from(0, 10), 10));
    EXPECT(has_ids(search(equal, queries, 100), 1, ids_from(0, 100), 100));
}

CASE(equal_rows_give_the_lowest_ids, small) { expect_equal_rows_rank_by_id(1000); }

CASE(very_many_equal_rows_give_the_lowest_ids, large) { expect_equal_rows_rank_by_id(70000); }

CASE(a_query_has_the_same_answer_alone_and_among_1000, large) {
    table *rows = table_of(spread_as(COMMON_DIRECTION, 500, WIDE));
    const trivet_matrix queries = gaussians(1000, WIDE);
    const answer batch = search(rows, queries, 10);
    for (size_t query = 0; query < queries.rows; query += 111)
        expect_same_answer(search(rows, rows_of(queries, query, 1), 10), part_of(batch, query, 1));
}

CASE(filters_apply_before_selection_and_per_query, large) {
    enum { ROWS = 60000 };
    const trivet_names rare = NAMES("rare");
    const trivet_names other = NAMES("other");
    trivet_names *tags = NEW(trivet_names, ROWS);
    tags[0] = tags[31234] = tags[ROWS - 1] = rare;
    tags[777] = other;
    table *rows = empty_table(NARROW, NULL);
    insert(rows, gaussians(ROWS, NARROW), NULL, tags);
    trivet_filter *filters = new_filters(3);
    filters[0].require = rare;
    filters[1].require = other;
    const answer got = search_filtered(rows, gaussians(3, NARROW), 10, filters, 3);
    EXPECT(got.out.counts[0] == 3 && got.out.counts[2] == 10);
    EXPECT_IDS(got, 1, 777);
    EXPECT(search_filtered(rows, gaussians(5, NARROW), 10, filters, 1).out.counts[4] == 3);
}
