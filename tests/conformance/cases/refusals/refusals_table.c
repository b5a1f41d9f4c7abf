/* Bad arguments to tables and cosines: each gets its status, names its cause and changes nothing.
 */
#include "tests/conformance/support/cosine.h"
#include "tests/conformance/support/table.h"

static trivet_status try_insert(table *into, trivet_matrix rows, const trivet_id *ids,
                                const trivet_names *tags) {
    DEFAULT(trivet_insert_options, options);
    options.ids = ids;
    options.tags = tags;
    return trivet_table_insert(into->handle, &rows, &options, &why);
}

static trivet_status try_search(table *in, trivet_matrix queries, size_t k,
                                const trivet_filter *filters, size_t filter_count) {
    DEFAULT(trivet_search_options, options);
    DEFAULT(trivet_results, out);
    options.filters = filters;
    options.filter_count = filter_count;
    return trivet_table_search(in->handle, &queries, k, &options, &out, &why);
}

/* It answers as if nothing had been tried, and numbers new rows so too. */
static void expect_unchanged(table *in) {
    search(in, gaussians(2, NARROW), in->copy.count + 2);
    insert(in, gaussians(2, NARROW), NULL, NULL);
    search(in, gaussians(2, NARROW), in->copy.count + 2);
}

CASE(a_table_is_not_created_from_bad_arguments, small) {
    trivet_table *made = NULL;
    DEFAULT(trivet_table_options, options);
    options.expected_rows = TRIVET_MAX_ROWS + 1UL;
    REFUSED(trivet_table_create(NULL, 3, NULL, &made, &why), ARGUMENT, "runtime");
    REFUSED(trivet_table_create(here->runtime, 3, NULL, NULL, &why), ARGUMENT, "out_table");
    REFUSED(trivet_table_create(here->runtime, 0, NULL, &made, &why), ARGUMENT, "dimension");
    REFUSED(trivet_table_create(here->runtime, TRIVET_MAX_DIMENSION + 1, NULL, &made, &why), LIMIT,
            "16384");
    REFUSED(trivet_table_create(here->runtime, SIZE_MAX, NULL, &made, &why), LIMIT, "dimension");
    REFUSED(trivet_table_create(here->runtime, 3, &options, &made, &why), LIMIT, "2000000000");
    EXPECT(trivet_table_create(here->runtime, 0, NULL, &made, NULL) == TRIVET_ERROR_ARGUMENT);
    EXPECT(!made);
    trivet_table_destroy(NULL);
}

CASE(a_row_that_is_not_finite_refuses_the_whole_insert, small) {
    const float spoilers[] = {NAN, INFINITY, -INFINITY};
    const size_t places[] = {0, 64, 99};
    table *in = table_of(gaussians(5, NARROW));
    for (size_t index = 0; index < COUNT(spoilers); index++) {
        const trivet_matrix rows = gaussians(100, NARROW);
        row_of(rows, places[index])[index * (NARROW - 1) / 2] = spoilers[index];
        REFUSED(try_insert(in, rows, NULL, tags_for_rows(100, 9, 1)), ARGUMENT,
                text("row %zu", places[index]));
        EXPECT(!trivet_table_has_tag(in->handle, "tag0"));
        expect_unchanged(in);
    }
    const trivet_matrix too_large = {&(double){1e39}, 1, NARROW, 0, 0, TRIVET_FLOAT64};
    const trivet_matrix infinite = {&(uint16_t){0x7C00}, 1, NARROW, 0, 0, TRIVET_FLOAT16};
    REFUSED(try_insert(in, too_large, NULL, NULL), ARGUMENT, "row 0");
    REFUSED(try_insert(in, infinite, NULL, NULL), ARGUMENT, "row 0");
    expect_unchanged(in);
}

CASE(a_bad_id_refuses_the_whole_insert, small) {
    table *in = table_of(gaussians(5, NARROW));
    const trivet_matrix rows = gaussians(3, NARROW);
    const trivet_names tags[] = {NAMES("new"), NAMES("new"), {0}};
    REFUSED(try_insert(in, rows, (trivet_id[]){70, 71, 4}, tags), EXISTS, "id 4");
    REFUSED(try_insert(in, rows, (trivet_id[]){70, 71, 70}, tags), EXISTS, "id 70");
    REFUSED(try_insert(in, rows, (trivet_id[]){70, TRIVET_NO_ID, 72}, tags), ARGUMENT, "row 1");
    EXPECT(!trivet_table_has_tag(in->handle, "new"));
    expect_unchanged(in);
    insert(in, rows, (trivet_id[]){70, 71, TRIVET_NO_ID - 1}, NULL);
    REFUSED(try_insert(in, rows, NULL, NULL), LIMIT, "id");
    trivet_filter *filter = new_filters(1);
    filter->require = tags[0];
    EXPECT_OUTCOME(search_filtered(in, rows, 2, filter, 1), 0, NONE_ELIGIBLE);
}

CASE(a_refused_insert_leaves_no_tag_on_later_rows, small) {
    const trivet_names tags[] = {NAMES("old"), NAMES("old")};
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(1, NARROW), NULL, tags);
    REFUSED(try_insert(in, gaussians(2, NARROW), (trivet_id[]){1, 0}, tags), EXISTS, "id 0");
    expect_unchanged(in);
    trivet_filter *filter = new_filters(1);
    filter->require = tags[0];
    EXPECT_IDS(search_filtered(in, gaussians(1, NARROW), 3, filter, 1), 0, 0);
}

CASE(tags_have_limits, small) {
    const char *longest = text("%0*d", TRIVET_MAX_NAME_BYTES, 1);
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = table_of(gaussians(5, NARROW));
    REFUSED(try_insert(in, row, NULL, &NAMES("t0", text("%s1", longest))), LIMIT, "tag");
    REFUSED(try_insert(in, row, NULL, &NAMES("t0", NULL)), ARGUMENT, "tag");
    REFUSED(try_insert(in, row, NULL, &(trivet_names){NULL, 1}), ARGUMENT, "tag");
    EXPECT(!trivet_table_has_tag(in->handle, "t0"));
    insert(in, row, NULL, &NAMES(longest));
    EXPECT(trivet_table_has_tag(in->handle, longest));
    expect_unchanged(in);
}

CASE(a_bad_matrix_is_refused_by_every_call, small) {
    const trivet_matrix good = gaussians(2, NARROW);
    struct {
        trivet_matrix matrix;
        const char *cause;
    } faults[] = {{good, "NULL"}, {good, "trivet_type"}, {gaussians(2, 41), "41"}};
    faults[0].matrix.data = NULL;
    faults[1].matrix.type = 9;
    table *in = table_of(good);
    float *out = OUTPUT(float, 4);
    for (size_t index = 0; index < COUNT(faults); index++) {
        const trivet_matrix *bad = &faults[index].matrix;
        const char *cause = faults[index].cause;
        REFUSED(try_insert(in, *bad, NULL, NULL), ARGUMENT, cause);
        REFUSED(try_search(in, *bad, 1, NULL, 0), ARGUMENT, cause);
        REFUSED(trivet_cosine_pairs(here->runtime, bad, &good, NULL, out, &why), ARGUMENT, cause);
        REFUSED(trivet_cosine_all_pairs(here->runtime, &good, bad, NULL, out, &why), ARGUMENT,
                cause);
    }
    REFUSED(try_insert(in, repeated(good, TRIVET_MAX_ROWS - 1), NULL, NULL), LIMIT, "2000000000");
    REFUSED(try_insert(in, repeated(good, SIZE_MAX), NULL, NULL), LIMIT, "vectors");
    REFUSED(try_search(in, repeated(good, SIZE_MAX), 1, NULL, 0), LIMIT, "queries");
    expect_unchanged(in);
}

CASE(a_search_needs_its_arguments, small) {
    const trivet_matrix queries = gaussians(3, NARROW);
    table *in = table_of(queries);
    answer got = new_answer(3, 1, 0);
    REFUSED(trivet_table_insert(NULL, &queries, NULL, &why), ARGUMENT, "table");
    REFUSED(trivet_table_insert(in->handle, NULL, NULL, &why), ARGUMENT, "vectors");
    REFUSED(trivet_table_search(NULL, &queries, 1, NULL, &got.out, &why), ARGUMENT, "table");
    REFUSED(trivet_table_search(in->handle, NULL, 1, NULL, &got.out, &why), ARGUMENT, "queries");
    REFUSED(trivet_table_search(in->handle, &queries, 1, NULL, NULL, &why), ARGUMENT, "results");
    REFUSED(try_search(in, queries, 0, NULL, 0), ARGUMENT, "k is 0");
    REFUSED(try_search(in, queries, SIZE_MAX / 2, NULL, 0), LIMIT, "k ");
    got = new_answer(3, 1, TRIVET_TERM_ATTRIBUTES);
    REFUSED(trivet_table_search(in->handle, &queries, 1, NULL, &got.out, &why), ARGUMENT, "terms");
    expect_unchanged(in);
}

CASE(a_bad_filter_is_named, small) {
    const trivet_matrix queries = gaussians(3, NARROW);
    table *in = table_of(queries);
    REFUSED(try_search(in, queries, 1, new_filters(2), 2), ARGUMENT, "filter_count");
    REFUSED(try_search(in, queries, 1, NULL, 1), ARGUMENT, "filters");
    const char *causes[] = {"min_score", "excluded", "tag", "tag", "tag", "ranges", "only", "only"};
    trivet_filter *faults = new_filters(COUNT(causes));
    faults[0].min_score = NAN;
    faults[1].excluded_count = 1;
    faults[2].require.count = 1;
    faults[3].any = faults[4].forbid = NAMES("a", NULL);
    faults[5].range_count = 1;
    faults[6].only_count = 1;
    faults[7].only_given_count = 1;
    for (size_t index = 0; index < COUNT(causes); index++) {
        trivet_filter *filters = new_filters(3);
        filters[2] = faults[index];
        REFUSED(try_search(in, queries, 1, filters, 3), ARGUMENT, causes[index]);
        EXPECT(strstr(why.message, "filter 2"));
    }
    expect_unchanged(in);
}

CASE(cosines_need_finite_vectors_of_one_shape, small) {
    __typeof__(trivet_cosine_pairs) *const calls[] = {trivet_cosine_pairs, trivet_cosine_all_pairs};
    trivet_runtime *runtime = here->runtime;
    const trivet_matrix good = gaussians(20, NARROW);
    const trivet_matrix empty = {good.data, 2, 0, 0, 0, TRIVET_FLOAT32};
    const trivet_matrix too_wide = zeros(1, TRIVET_MAX_DIMENSION + 1);
    float *out = OUTPUT(float, good.rows *good.rows);
    for (size_t index = 0; index < 2 * COUNT(calls); index++) {
        __typeof__(calls[0]) call = calls[index / 2];
        const trivet_matrix bad = gaussians(good.rows, NARROW);
        const trivet_matrix zero = zeros(good.rows, NARROW);
        row_of(bad, 17)[NARROW - 1] = index % 2 ? NAN : -INFINITY;
        REFUSED(call(runtime, &bad, &good, NULL, out, &why), ARGUMENT, "a: row 17");
        REFUSED(call(runtime, &zero, &bad, NULL, out, &why), ARGUMENT, "b: row 17");
        REFUSED(call(NULL, &good, &good, NULL, out, &why), ARGUMENT, "runtime");
        REFUSED(call(runtime, &good, NULL, NULL, out, &why), ARGUMENT, "NULL");
        REFUSED(call(runtime, &good, &good, NULL, NULL, &why), ARGUMENT, "out_scores");
        REFUSED(call(runtime, &empty, &empty, NULL, out, &why), ARGUMENT, "dimension");
        REFUSED(call(runtime, &too_wide, &too_wide, NULL, out, &why), LIMIT, "16384");
    }
    const trivet_matrix fewer = rows_of(good, 0, 19);
    const trivet_matrix endless = repeated(good, (size_t)1 << 40);
    REFUSED(trivet_cosine_pairs(runtime, &good, &fewer, NULL, out, &why), ARGUMENT, "19");
    REFUSED(trivet_cosine_all_pairs(runtime, &endless, &endless, NULL, out, &why), LIMIT, "scores");
    cosine_pairs(good, good);
}
