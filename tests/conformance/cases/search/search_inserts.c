/* Ids, and tables that grow between searches. */
#include "tests/conformance/support/table.h"

CASE(ties_go_by_id_and_not_by_position, small) {
    const trivet_id high = (trivet_id)1 << 32;
    const trivet_id ids[] = {TRIVET_NO_ID - 1, high + 1, (trivet_id)1 << 63, 7, high, 0, high - 1};
    table *in = empty_table(NARROW, NULL);
    insert(in, repeated(gaussians(1, NARROW), COUNT(ids)), ids, NULL);
    EXPECT_IDS(search(in, gaussians(1, NARROW), COUNT(ids)), 0, 0, 7, high - 1, high, high + 1,
               (trivet_id)1 << 63, TRIVET_NO_ID - 1);
}

static void search_ties_among_scattered_ids(size_t rows) {
    table *in = empty_table(3, NULL);
    insert(in, spread_as(FEW_VALUES, rows, 3), scattered_ids(rows), NULL);
    search(in, gaussians(5, 3), 1);
    search(in, gaussians(5, 3), 40);
}

CASE(ties_among_scattered_ids, small) { search_ties_among_scattered_ids(300); }

CASE(many_ties_among_scattered_ids, large) { search_ties_among_scattered_ids(30000); }

CASE(rows_are_numbered_on_from_the_highest_id, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = table_of(repeated(row, 2));
    insert(in, repeated(row, 2), (trivet_id[]){100, 50}, NULL);
    insert(in, zeros(0, NARROW), NULL, NULL);
    insert(in, repeated(row, 2), NULL, NULL);
    EXPECT_IDS(search(in, row, 10), 0, 0, 1, 50, 100, 101, 102);
}

static trivet_id first_id_of(trivet_table *handle, size_t rows, const trivet_id *ids) {
    trivet_id first = 1234;
    DEFAULT(trivet_insert_options, options);
    options.ids = ids;
    options.first_id = &first;
    const trivet_matrix vectors = gaussians(rows, NARROW);
    EXPECT(trivet_table_insert(handle, &vectors, &options, NULL) == TRIVET_OK);
    return first;
}

CASE(a_table_tells_its_ids, small) {
    trivet_table *handle = empty_table(NARROW, NULL)->handle;
    EXPECT(!trivet_table_has_id(handle, 0) && first_id_of(handle, 0, NULL) == TRIVET_NO_ID);
    EXPECT(first_id_of(handle, 1, NULL) == 0);
    EXPECT(first_id_of(handle, 2, (trivet_id[]){50, 100}) == 50);
    EXPECT(first_id_of(handle, 2, NULL) == 101);
    EXPECT(trivet_table_has_id(handle, 102) && !trivet_table_has_id(handle, 103));
    EXPECT(!trivet_table_has_id(handle, TRIVET_NO_ID));
    trivet_id ids[3] = {7, 7, 7};
    EXPECT(trivet_table_list_ids(handle, ids, 2) == 5 && ids[0] != ids[1] && ids[2] == 7);
    EXPECT(trivet_table_has_id(handle, ids[0]) && trivet_table_has_id(handle, ids[1]));
}

CASE(a_table_keeps_its_own_copy, small) {
    const trivet_matrix rows = gaussians(5, NARROW);
    const trivet_matrix queries = gaussians(2, NARROW);
    char tag[] = "mine";
    const trivet_names tags[5] = {{0}, NAMES(tag)};
    trivet_id *ids = ids_from(10, rows.rows);
    table *in = empty_table(NARROW, NULL);
    insert(in, rows, ids, tags);
    search(in, queries, 5); /* so that the oracle has its copy too */
    memset(row_of(rows, 0), 0xFF, rows.rows * NARROW * sizeof(float));
    memset(ids, 0, rows.rows * sizeof *ids);
    tag[0] = 'w';
    search(in, queries, 5);
    EXPECT(trivet_table_has_tag(in->handle, "mine") && !trivet_table_has_tag(in->handle, tag));
}

/* Each step lies elsewhere and brings new tags, so an old centre or an old device copy shows. */
static void grow(const size_t *steps, size_t count, size_t expected_rows) {
    DEFAULT(trivet_table_options, options);
    options.expected_rows = expected_rows;
    table *in = empty_table(NARROW, &options);
    for (size_t step = 0; step < count; step++) {
        note("step %zu", step);
        const trivet_matrix rows = spread_as(step % SPREAD_COUNT, steps[step], NARROW);
        const trivet_id *ids = scattered_ids(rows.rows);
        insert(in, rows, ids, step ? tags_for_rows(rows.rows, 2, 2 * step) : NULL);
        search(in, near(rows, 3, 0.3F), 5);
        const trivet_filter *filters = random_filters(3, 2 * step, ids, rows.rows);
        search_filtered(in, gaussians(3, NARROW), 5, filters, 3);
    }
}

CASE(searches_between_inserts, small) { grow((size_t[]){1, 62, 1, 1, 70}, 5, 0); }

CASE(searches_between_large_inserts, large) {
    const size_t steps[] = {3, 200, 1, 52, 1000, 5, 3000, 64, 1, 9000, 2};
    grow(steps, COUNT(steps), 0);
    grow(steps, COUNT(steps) - 2, 2000);
}

CASE(a_search_after_each_single_insert, large) {
    const trivet_matrix rows = spread_as(COMMON_DIRECTION, 140, NARROW);
    table *in = empty_table(NARROW, NULL);
    for (size_t row = 0; row < rows.rows; row++) {
        insert(in, rows_of(rows, row, 1), NULL, NULL);
        EXPECT(search(in, rows_of(rows, row, 1), 3).out.ids[0] == row);
    }
}

CASE(tables_in_use_together_stay_apart, small) {
    table *tables[] = {table_of(gaussians(70, NARROW)), table_of(gaussians(9, 3)),
                       table_of(gaussians(70, NARROW))};
    for (size_t turn = 0; turn < 2 * COUNT(tables); turn++) {
        table *in = tables[turn % COUNT(tables)];
        search(in, gaussians(2, trivet_table_dimension(in->handle)), 3);
    }
}
