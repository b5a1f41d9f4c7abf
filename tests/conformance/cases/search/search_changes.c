/* Rows that are updated and removed between searches. */
#include "tests/conformance/support/table.h"

CASE(removing_a_row_leaves_the_other_ids, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = table_of(repeated(row, 8));
    EXPECT(remove_rows(in, (trivet_id[]){5, 5, 99, TRIVET_NO_ID}, 4) == 1);
    EXPECT_IDS(search(in, row, 10), 0, 0, 1, 2, 3, 4, 6, 7);
    remove_rows(in, (trivet_id[]){7}, 1);
    insert(in, row, NULL, NULL);
    insert(in, row, (trivet_id[]){5}, NULL);
    EXPECT_IDS(search(in, row, 10), 0, 0, 1, 2, 3, 4, 5, 6, 8);
}

CASE(a_table_can_be_emptied_and_filled_again, small) {
    const trivet_matrix queries = gaussians(2, NARROW);
    table *in = table_of(spread_as(COMMON_DIRECTION, 130, NARROW));
    search(in, queries, 3);
    remove_rows(in, ids_from(0, 130), 130);
    EXPECT_OUTCOME(search(in, queries, 3), 0, NONE_ELIGIBLE);
    insert(in, gaussians(3, NARROW), NULL, NULL);
    search(in, queries, 5);
}

CASE(removals_down_through_each_tile_edge, large) {
    const trivet_matrix rows = spread_as(COMMON_DIRECTION, LAST_EDGE + 1, WIDE);
    table *in = empty_table(WIDE, NULL);
    insert(in, rows, NULL, tags_for_rows(rows.rows, 2, 3));
    const trivet_id *ids = ids_from(0, rows.rows);
    for (size_t at = EDGE_COUNT; at-- > 0;) {
        note("%zu rows", edges[at]);
        remove_rows(in, ids, rows.rows - edges[at]);
        search(in, near(rows, 2, 0.3F), rows.rows);
        search_filtered(in, gaussians(2, WIDE), 4, random_filters(2, 3, ids, rows.rows), 2);
    }
}

CASE(an_update_changes_only_what_it_is_given, small) {
    const trivet_matrix rows = gaussians(70, NARROW);
    const trivet_matrix fresh = gaussians(3, NARROW);
    const trivet_id ids[] = {69, 3, 69};
    trivet_filter *marked = new_filters(1);
    marked->require = NAMES("marked");
    table *in = table_of(rows);
    search(in, fresh, 1);
    update(in, ids, 2, NULL, (trivet_names[]){marked->require, {0}});
    EXPECT_IDS(search_filtered(in, rows_of(rows, 69, 1), 2, marked, 1), 0, 69);
    update(in, ids, 3, &fresh, NULL);
    const answer found = search(in, fresh, 1);
    EXPECT(found.out.scores[0] < 0.9F && found.out.ids[1] == 3 && found.out.ids[2] == 69);
    EXPECT_IDS(search_filtered(in, rows_of(fresh, 0, 1), 2, marked, 1), 0, 69);
}

CASE(a_refused_update_changes_nothing, small) {
    const trivet_matrix queries = gaussians(2, NARROW);
    trivet_matrix rows = gaussians(2, NARROW);
    trivet_names tags[] = {NAMES("new"), {0}};
    trivet_id ids[] = {1, 7};
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(5, NARROW), NULL, tags_for_rows(5, 2, 2));
    search(in, queries, 5);
    trivet_row_changes changes = {
        .size = sizeof changes, .count = 2, .ids = ids, .vectors = &rows, .tags = tags};
    REFUSED(trivet_table_update(in->handle, &changes, &why), NOT_FOUND,
            "row 1: the table has no id 7");
    ids[1] = 2;
    tags[1].count = 1;
    REFUSED(trivet_table_update(in->handle, &changes, &why), ARGUMENT, "row 1: a tag is NULL");
    tags[1].count = 0;
    row_of(rows, 1)[3] = NAN;
    REFUSED(trivet_table_update(in->handle, &changes, &why), ARGUMENT, "row 1 holds NaN");
    rows = gaussians(3, NARROW);
    REFUSED(trivet_table_update(in->handle, &changes, &why), ARGUMENT, "3 rows for 2 ids");
    rows = gaussians(2, 5);
    REFUSED(trivet_table_update(in->handle, &changes, &why), ARGUMENT, "vectors");
    changes = (trivet_row_changes){.size = sizeof changes, .count = 2};
    REFUSED(trivet_table_update(in->handle, &changes, &why), ARGUMENT, "ids is NULL");
    REFUSED(trivet_table_update(in->handle, NULL, &why), ARGUMENT, "changes is NULL");
    REFUSED(trivet_table_remove(in->handle, NULL, 1, NULL, &why), ARGUMENT, "ids is NULL");
    REFUSED(trivet_table_remove(NULL, ids, 1, NULL, &why), ARGUMENT, "table is NULL");
    EXPECT(!trivet_table_has_tag(in->handle, "new"));
    search_filtered(in, queries, 5, random_filters(2, 2, ids, 2), 2);
}

static size_t resident_bytes(void) {
    DEFAULT(trivet_pool_stats, stats);
    OK(trivet_runtime_pool_stats(here->runtime, &stats, &why));
    return stats.resident_host_bytes + stats.resident_device_bytes;
}

CASE(removed_rows_give_their_memory_back, large) {
    enum { ROWS = 8000, KEPT = 500 };
    const trivet_matrix queries = gaussians(2, NARROW);
    const size_t before = resident_bytes();
    table *in = table_of(gaussians(ROWS, NARROW));
    search(in, queries, 5);
    const size_t full = resident_bytes() - before;
    for (size_t first = KEPT; first < ROWS; first += KEPT)
        remove_rows(in, ids_from(first, KEPT), KEPT);
    search(in, queries, 5);
    EXPECT(resident_bytes() - before < full / 4);
}
