/* Tables and queries that strain the screen's bound or float32's range. */
#include "tests/conformance/support/table.h"

/* Queries drawn as the rows are, opposite to those, unrelated, and the rows themselves. */
static void search_spread(spread kind, size_t rows, size_t dimension, size_t batch) {
    note("spread %d", kind);
    const trivet_matrix all = spread_as(kind, rows + batch, dimension);
    const trivet_matrix like = rows_of(all, rows, batch);
    table *in = table_of(rows_of(all, 0, rows));
    search(in, like, 10);
    search(in, scaled_by(rows_of(like, 0, 3), -1), 10);
    search(in, gaussians(2, dimension), 100);
    search(in, rows_of(all, 0, 1), 1);
}

CASE(each_spread_of_rows, small) {
    for (spread kind = 0; kind < SPREAD_COUNT; kind++) search_spread(kind, 200, NARROW, 4);
}

CASE(each_spread_of_wide_rows, large) {
    for (spread kind = 0; kind < SPREAD_COUNT; kind++) search_spread(kind, 3000, WIDE, 35);
}

CASE(each_spread_of_many_rows, large) {
    for (spread kind = 0; kind < SPREAD_COUNT; kind++) search_spread(kind, 20000, NARROW, 9);
}

/* From worst to best, every row beats the floor so far; from best to worst, one tile has them all.
 */
static void search_sorted(size_t count) {
    const trivet_matrix rows = gaussians(count, NARROW);
    const trivet_matrix query = gaussians(1, NARROW);
    const answer order = search(table_of(rows), query, count);
    const trivet_matrix sorted = zeros(count, NARROW);
    for (size_t row = 0; row < count; row++)
        memcpy(row_of(sorted, count - 1 - row), row_of(rows, order.out.ids[row]),
               NARROW * sizeof(float));
    table *in = table_of(sorted);
    EXPECT_IDS(search(in, query, 3), 0, count - 1, count - 2, count - 3);
    search(in, near(query, 7, 0.05F), 40);
    search(in, scaled_by(query, -1), 40);
}

CASE(rows_sorted_from_worst_to_best, small) { search_sorted(200); }

CASE(many_rows_sorted_from_worst_to_best, large) { search_sorted(12000); }

static void search_near_duplicates(size_t count, size_t dimension) {
    const trivet_matrix rows = near(gaussians(1, dimension), count, 0);
    for (size_t row = 1; row < count; row++) {
        float *value = row_of(rows, row) + below(dimension);
        *value = nextafterf(*value, one_in(2) ? INFINITY : -INFINITY);
    }
    table *in = table_of(rows);
    search(in, rows_of(rows, 0, 2), 10);
    search(in, gaussians(5, dimension), 10);
    search(in, scaled_by(rows_of(rows, 0, 1), -1), 10);
}

CASE(rows_one_ulp_apart, small) { search_near_duplicates(150, NARROW); }

CASE(many_wide_rows_one_ulp_apart, large) { search_near_duplicates(3000, WIDE); }

/* The vectors differ only in the signs of small elements, so their norms do not tell them apart. */
CASE(copies_of_a_few_vectors_in_any_order, large) {
    enum { ROWS = 5000, SIGNS = 6 };
    for (size_t kinds = 2; kinds <= 1 << SIGNS; kinds += 13) {
        const trivet_matrix rows = near(gaussians(1, NARROW), ROWS, 0);
        for (size_t row = 0; row < ROWS; row++)
            for (size_t at = 0; at < SIGNS; at++)
                row_of(rows, row)[at] = row * row / 7 % kinds >> at & 1 ? 1e-3F : -1e-3F;
        search(table_of(rows), gaussians(14, NARROW), 10);
    }
}

/* Somewhere on this ladder, rows differ by about what the screen or float32 rounds away. */
CASE(clusters_of_every_tightness, large) {
    for (int exponent = -2; exponent >= -24; exponent -= 2) {
        note("noise 2^%d", exponent);
        const float noise = ldexpf(1, exponent);
        const trivet_matrix rows = near(gaussians(1, NARROW), 700, noise);
        table *in = table_of(rows);
        search(in, near(rows, 8, noise), 5);
        search(in, gaussians(8, NARROW), 5);
    }
}

CASE(one_hot_vectors, small) {
    const trivet_matrix rows = zeros(2 * (size_t)NARROW, NARROW);
    for (size_t row = 0; row < rows.rows; row++) row_of(rows, row)[row / 2] = row % 2 ? -3 : 0.5F;
    table *in = table_of(rows);
    EXPECT_IDS(search(in, rows_of(rows, rows.rows - 4, 4), 3), 3, rows.rows - 1, 0, 1);
    search(in, gaussians(3, NARROW), 5);
}

CASE(denormal_and_huge_vectors, small) {
    table *in = table_of(extreme_vectors(64));
    search(in, extreme_vectors(24), 6);
    search(in, gaussians(1, NARROW), 64);
}

CASE(scores_that_are_denormal_still_rank, small) {
    const trivet_matrix rows = zeros(40, 3);
    for (size_t row = 0; row < rows.rows; row++) {
        row_of(rows, row)[0] = 1;
        row_of(rows, row)[1] = ((float)row - 20) * 1e-41F;
    }
    const answer got = search(table_of(rows), MATRIX(3, 0, 1, 0), 2);
    EXPECT_IDS(got, 0, 39, 38);
    EXPECT(fpclassify(got.out.scores[0]) == FP_SUBNORMAL);
}

CASE(negative_zero_is_zero, small) {
    table *in = table_of(MATRIX(3, -1, -0.0F, -0.0F, 1, 0, 0, -0.0F, -0.0F, -0.0F));
    const answer got = search(in, MATRIX(3, 0, 1, 1, -0.0F, -0.0F, -0.0F), 3);
    EXPECT_IDS(got, 0, 0, 1, 2);
    EXPECT(bits_of(got.out.scores[0]) == 0);
    EXPECT_OUTCOME(got, 1, BAD_INPUT);
}

CASE(rows_whose_mean_is_zero, small) {
    const trivet_matrix half = gaussians(1, NARROW);
    const trivet_matrix rows = near(half, 130, 0);
    for (size_t at = 0; at < rows.rows / 2 * NARROW; at++) row_of(rows, 0)[at] *= -1;
    EXPECT_IDS(search(table_of(rows), half, 2), 0, 65, 66);
}

CASE(a_few_rows_far_from_the_mean, large) {
    const trivet_matrix rows = spread_as(OUTLIER_DIMENSIONS, 2000, WIDE);
    const trivet_matrix opposite = scaled_by(rows_of(rows, 0, 20), -1);
    table *in = table_of(rows);
    insert(in, rows_of(opposite, 0, 3), NULL, NULL);
    insert(in, zeros(2, WIDE), NULL, NULL);
    insert(in, gaussians(3, WIDE), NULL, NULL);
    search(in, opposite, 12);
}

/* One large element, and the rest so small beside it that int8 rounds them to zero. */
static trivet_matrix spike(float large, float small) {
    const trivet_matrix values = zeros(1, NARROW);
    for (size_t at = 0; at < NARROW; at++) row_of(values, 0)[at] = at ? small : large;
    return values;
}

/* The winner comes last, and each row beside its opposite, so that centring changes nothing. */
static void expect_winner(trivet_matrix query, trivet_matrix decoy, trivet_matrix winner) {
    enum { ROWS = 200 };
    const trivet_matrix rows = zeros(ROWS, NARROW);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t at = 0; at < NARROW; at++)
            row_of(rows, row)[at] =
                row_of(row < ROWS - 2 ? decoy : winner, 0)[at] * (row % 2 ? 1.0F : -1.0F);
    table *in = table_of(rows);
    EXPECT_IDS(search(in, query, 1), 0, ROWS - 1);
    EXPECT_IDS(search(in, repeated(query, 17), 1), 16, ROWS - 1);
}

CASE(a_row_wins_by_what_the_screen_rounds_away, small) {
    const trivet_matrix rounded_away = spike(127, 0.45F);
    const trivet_matrix flat = spike(0, 1);
    const trivet_matrix along_spike = spike(127, 0);
    const trivet_matrix across_spike = spike(2, 0);
    row_of(along_spike, 0)[1] = 12;
    row_of(across_spike, 0)[1] = 127;
    row_of(across_spike, 0)[2] = -127;
    expect_winner(flat, along_spike, rounded_away);
    expect_winner(rounded_away, across_spike, flat);
}
