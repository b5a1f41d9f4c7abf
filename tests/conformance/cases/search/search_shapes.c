/* Dimensions, row counts, batches and k on both sides of every tile's edge. */
#include "tests/conformance/support/table.h"

static void search_at_dimension(size_t dimension, size_t rows, size_t most_queries) {
    for (spread kind = GAUSSIAN; kind <= COMMON_DIRECTION; kind++) {
        const trivet_matrix all = spread_as(kind, rows + most_queries, dimension);
        table *in = table_of(rows_of(all, 0, rows));
        search(in, rows_of(all, rows, 1), 10);
        search(in, rows_of(all, rows, most_queries), 10);
    }
}

CASE(dimension_1, large) { search_at_dimension(1, 300, 70); }

CASE(dimension_3, small) { search_at_dimension(3, 130, 9); }

CASE(dimension_384, large) { search_at_dimension(384, 1100, 140); }

CASE(dimension_385, large) { search_at_dimension(WIDE, 1100, 140); }

CASE(dimension_1536, large) { search_at_dimension(1536, 300, 70); }

CASE(the_largest_dimension, large) { search_at_dimension(TRIVET_MAX_DIMENSION, 70, 18); }

/* Every code is at its extreme, so an integer sum is as large as it can be. */
CASE(the_largest_dimension_overflows_no_sum, large) {
    const trivet_matrix signs = zeros(12, TRIVET_MAX_DIMENSION);
    for (size_t row = 0; row < signs.rows; row++)
        for (size_t at = 0; at < signs.columns; at++)
            row_of(signs, row)[at] = (at < row / 2) == row % 2 ? 1 : -1;
    search(table_of(signs), signs, 3);
}

/* The best rows are the last, where a kernel that mishandles a part-filled tile loses them. */
static void search_row_counts(const size_t *counts, size_t count) {
    for (size_t index = 0; index < count; index++) {
        note("%zu rows", counts[index]);
        const trivet_matrix rows = gaussians(counts[index], NARROW);
        const trivet_matrix queries = near(rows_of(rows, rows.rows - 1, 1), 3, 0.1F);
        /* Padding rows score 0, which beats the real ones here. */
        const trivet_matrix close = near(rows, rows.rows, 0.2F);
        EXPECT(search(table_of(rows), queries, 5).out.ids[0] == rows.rows - 1);
        search(table_of(close), scaled_by(rows_of(rows, 0, 1), -1), 5);
    }
}

CASE(row_counts_around_one_tile, small) { search_row_counts((size_t[]){1, 31, 33, 64, 65}, 5); }

CASE(row_counts_around_every_edge, large) {
    search_row_counts(edges, EDGE_COUNT);
    search_row_counts((size_t[]){511, 513, 1023, 1024, 1025, 4095, 4097, 16385}, 8);
}

static void search_batches(size_t rows, const size_t *batches, size_t count) {
    table *in = table_of(gaussians(rows, NARROW));
    for (size_t index = 0; index < count; index++) search(in, gaussians(batches[index], NARROW), 3);
}

CASE(batches_around_one_tile, small) { search_batches(70, (size_t[]){1, 5, 7, 17, 33}, 5); }

CASE(batches_around_every_edge, large) { search_batches(333, edges, EDGE_COUNT); }

CASE(batches_of_thousands, large) { search_batches(200, (size_t[]){1025, 4097, 9001}, 3); }

CASE(a_batch_past_65536, large) { search_batches(5, (size_t[]){66001}, 1); }

static void search_ks(size_t rows, size_t batch, const size_t *ks, size_t count) {
    table *in = table_of(gaussians(rows, NARROW));
    const trivet_matrix queries = gaussians(batch, NARROW);
    for (size_t index = 0; index < count; index++) search(in, queries, ks[index]);
}

CASE(k_around_the_row_count, small) { search_ks(70, 2, (size_t[]){1, 33, 69, 70, 71, 500}, 6); }

CASE(k_around_every_edge, large) {
    search_ks(2500, 7, edges, EDGE_COUNT);
    search_ks(2500, 7, (size_t[]){511, 513, 1023, 1024, 1025, 2047, 2049, 2500, 20000}, 9);
}

CASE(a_large_k_in_a_large_batch, large) { search_ks(1500, 300, (size_t[]){100, 1100}, 2); }
