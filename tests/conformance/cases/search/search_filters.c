/* Tags, excluded ids and least scores, for all the queries or for each. */
#include "tests/conformance/support/table.h"

/* Rows 0 to 3, from best to worst for (1, 0, 0), tagged with nothing, a, b, and both. */
static table *four_rows(void) {
    static const char *const names[] = {"b", "a", "b"};
    static const trivet_names tags[] = {{0}, {names + 1, 1}, {names, 1}, {names, 3}};
    table *made = empty_table(3, NULL);
    insert(made, MATRIX(3, 1, 0, 0, 1, 1, 0, 0, 1, 0, -1, 0, 0), NULL, tags);
    return made;
}

static answer search_four_rows(const trivet_filter *filters, size_t count) {
    return search_filtered(four_rows(), repeated(MATRIX(3, 1, 0, 0), count), 4, filters, count);
}

CASE(tags_are_required_wanted_or_forbidden, small) {
    trivet_filter *filters = new_filters(6);
    filters[1].require = NAMES("a", "b");
    filters[2].any = NAMES("a", "b");
    filters[3].forbid = NAMES("a", "b");
    filters[4].any = NAMES("b", "b");
    filters[4].forbid = NAMES("a");
    filters[5].require = filters[5].forbid = NAMES("a");
    const answer got = search_four_rows(filters, 6);
    EXPECT_IDS(got, 0, 0, 1, 2, 3);
    EXPECT_IDS(got, 1, 3);
    EXPECT_IDS(got, 2, 1, 2, 3);
    EXPECT_IDS(got, 3, 0);
    EXPECT_IDS(got, 4, 2);
    EXPECT_OUTCOME(got, 5, NONE_ELIGIBLE);
}

CASE(a_tag_that_nothing_has_matches_nothing, small) {
    trivet_filter *filters = new_filters(4);
    filters[0].require = NAMES("a", "A");
    filters[1].any = NAMES("a ");
    filters[2].any = NAMES("c", "a");
    filters[3].forbid = NAMES("ab");
    const answer got = search_four_rows(filters, 4);
    EXPECT_OUTCOME(got, 0, NONE_ELIGIBLE);
    EXPECT_OUTCOME(got, 1, NONE_ELIGIBLE);
    EXPECT_IDS(got, 2, 1, 3);
    EXPECT_IDS(got, 3, 0, 1, 2, 3);
    trivet_table *handle = four_rows()->handle;
    EXPECT(trivet_table_has_tag(handle, "a") && !trivet_table_has_tag(handle, "A"));
}

CASE(excluded_ids_may_repeat_or_be_unknown, small) {
    trivet_filter *filters = new_filters(2);
    filters[0].excluded = (trivet_id[]){2, 99, 0, 2, ((trivet_id)1 << 32) + 1};
    filters[0].excluded_count = 5;
    filters[1].excluded = (trivet_id[]){3, 2, 1, 0};
    filters[1].excluded_count = 4;
    const answer got = search_four_rows(filters, 2);
    EXPECT_IDS(got, 0, 1, 3);
    EXPECT_OUTCOME(got, 1, NONE_ELIGIBLE);
}

CASE(below_threshold_needs_an_eligible_row, small) {
    trivet_filter *filters = new_filters(5);
    filters[0].min_score = 0;
    filters[1].min_score = -0.0F;
    filters[2].min_score = filters[3].min_score = 0.9F;
    filters[2].require = NAMES("b");
    filters[3].require = filters[3].forbid = NAMES("b");
    filters[4].min_score = INFINITY;
    const answer got = search_four_rows(filters, 5);
    EXPECT_IDS(got, 0, 0, 1, 2);
    EXPECT_IDS(got, 1, 0, 1, 2);
    EXPECT_OUTCOME(got, 2, BELOW_THRESHOLD);
    EXPECT_OUTCOME(got, 3, NONE_ELIGIBLE);
    EXPECT_OUTCOME(got, 4, BELOW_THRESHOLD);
}

CASE(a_least_score_is_exact_to_the_last_bit, small) {
    enum { K = 6 };
    table *in = table_of(spread_as(COMMON_DIRECTION, 150, NARROW));
    const trivet_matrix queries = repeated(gaussians(1, NARROW), 2 * (size_t)K);
    const float *scores = search(in, rows_of(queries, 0, 1), K).out.scores;
    trivet_filter *filters = new_filters(queries.rows);
    for (size_t slot = 0; slot < K; slot++) {
        filters[slot].min_score = scores[slot];
        filters[K + slot].min_score = nextafterf(scores[slot], 2);
    }
    const answer got = search_filtered(in, queries, K, filters, queries.rows);
    for (size_t slot = 0; slot < K; slot++)
        EXPECT(got.out.counts[slot] == slot + 1 && got.out.counts[K + slot] == slot);
}

CASE(excluding_the_best_gives_the_next_page, large) {
    enum { ROWS = 3000, PAGE = 700 };
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(ROWS, NARROW), scattered_ids(ROWS), NULL);
    const trivet_matrix query = gaussians(1, NARROW);
    trivet_filter *filter = new_filters(1);
    filter->excluded = search(in, query, ROWS).out.ids;
    for (; filter->excluded_count < ROWS; filter->excluded_count += PAGE)
        EXPECT(has_ids(search_filtered(in, query, 10, filter, 1), 0,
                       filter->excluded + filter->excluded_count, 10));
}

static void search_random_filters(size_t rows, size_t batch) {
    enum { TAGS = 8 };
    const trivet_id *ids = scattered_ids(rows);
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(rows, NARROW), ids, tags_for_rows(rows, 5, TAGS));
    const trivet_matrix queries = gaussians(batch, NARROW);
    trivet_filter *filters = random_filters(batch, TAGS, ids, rows);
    add_random_lists(filters, batch, ids, rows);
    search_filtered(in, queries, 10, filters, batch);
    for (size_t shared = 0; shared < 4; shared++)
        search_filtered(in, rows_of(queries, 0, 70), 10, filters + shared, 1);
}

CASE(random_filters_for_each_query_or_for_all, small) { search_random_filters(130, 9); }

CASE(random_filters_in_a_large_batch, large) { search_random_filters(700, 2100); }

CASE(every_one_of_1100_tags_filters, large) {
    enum { TAGS = 1100, ROWS = TAGS + 70 };
    const char **names = NEW(const char *, TAGS);
    for (size_t tag = 0; tag < TAGS; tag++) names[tag] = text("\xE6\xA8\x99 %zu", tag);
    trivet_names *tags = NEW(trivet_names, ROWS);
    trivet_filter *filters = new_filters(TAGS);
    for (size_t tag = 0; tag < TAGS; tag++)
        filters[tag].require = tags[tag] = (trivet_names){names + tag, 1};
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(ROWS, NARROW), NULL, tags);
    const trivet_matrix queries = gaussians(TAGS, NARROW);
    const answer got = search_filtered(in, queries, 2, filters, TAGS);
    for (size_t tag = 0; tag < TAGS; tag++) EXPECT_IDS(got, tag, tag);

    const trivet_names all = {names, TAGS};
    insert(in, gaussians(1, NARROW), NULL, &all);
    filters = new_filters(3);
    filters[0].require = filters[1].any = filters[2].forbid = all;
    const answer whole = search_filtered(in, rows_of(queries, 0, 3), 100, filters, 3);
    EXPECT_IDS(whole, 0, ROWS);
    EXPECT(whole.out.counts[1] == 100 && whole.out.counts[2] == ROWS - TAGS);
}
