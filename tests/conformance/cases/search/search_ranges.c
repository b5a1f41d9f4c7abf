/* The attributes of a table's rows, and ranges on them. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

#define COLUMN(name, ...)                      \
    {                                          \
        name, (const double[]) { __VA_ARGS__ } \
    }
#define SET_COLUMNS(options, ...) \
    SET_LIST((options).attributes, (options).attribute_count, __VA_ARGS__)

static const char *const names[] = {"year", "price"};

/* Four equal rows. The last has no year, and the first no price. */
static table *four_rows(trivet_matrix row) {
    table *in = table_with((trivet_names){names, COUNT(names)});
    DEFAULT(trivet_insert_options, options);
    SET_COLUMNS(options, COLUMN("price", NAN, -0.0, 2.5, 20000001),
                COLUMN("year", 1999, 2000, 2010, NAN));
    insert_rows(in, repeated(row, 4), &options);
    return in;
}

static answer within(table *in, trivet_matrix query, const char *name, double low, double high) {
    trivet_filter *filter = new_filters(1);
    SET_EXACT_RANGES(*filter, {name, low, high});
    return search_filtered(in, query, 9, filter, 1);
}

CASE(a_range_includes_its_ends_and_needs_the_attribute, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = four_rows(row);
    insert(in, row, NULL, NULL);
    trivet_filter *filters = new_filters(7);
    SET_EXACT_RANGES(filters[0], {"year", 2000, INFINITY});
    SET_EXACT_RANGES(filters[1], {"year", -INFINITY, INFINITY});
    SET_EXACT_RANGES(filters[2], {"year", 1999, 2000}, {"price", 0, 0});
    SET_EXACT_RANGES(filters[3], {"price", 20000000, 20000000});
    SET_RANGES(filters[4], {"price", 20000000, 20000000});
    SET_EXACT_RANGES(filters[5], {"year", 2010, 2010});
    filters[5].min_score = 2;
    const answer got = search_filtered(in, repeated(row, 7), 9, filters, 7);
    EXPECT_IDS(got, 0, 1, 2);
    EXPECT_IDS(got, 1, 0, 1, 2);
    EXPECT_IDS(got, 2, 1);
    EXPECT_OUTCOME(got, 3, NONE_ELIGIBLE);
    EXPECT_IDS(got, 4, 3);
    EXPECT_OUTCOME(got, 5, BELOW_THRESHOLD);
    EXPECT_IDS(got, 6, 0, 1, 2, 3, 4);
}

CASE(an_update_sets_unsets_and_keeps_attributes, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = four_rows(row);
    EXPECT_IDS(within(in, row, "year", 2000, 3000), 0, 1, 2);
    DEFAULT(trivet_row_changes, changes);
    SET_LIST(changes.ids, changes.count, 3, 1, 0, 0);
    SET_COLUMNS(changes, COLUMN("year", 2020, NAN, 2005, 1990));
    update_rows(in, &changes);
    EXPECT_IDS(within(in, row, "year", 2000, 3000), 0, 2, 3);
    update(in, ids_from(2, 1), 1, &row, &NAMES("new"));
    EXPECT_IDS(within(in, row, "year", 0, 3000), 0, 0, 2, 3);
    EXPECT_IDS(within(in, row, "price", 0, 3), 0, 1, 2);
}

CASE(an_upsert_replaces_all_of_a_rows_attributes, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = four_rows(row);
    DEFAULT(trivet_insert_options, options);
    options.ids = (trivet_id[]){2, 9, 9};
    SET_COLUMNS(options, COLUMN("year", 1950, 2030, 1960));
    upsert_rows(in, repeated(row, 3), &options);
    EXPECT_IDS(within(in, row, "year", 0, 1970), 0, 2, 9);
    EXPECT_IDS(within(in, row, "price", -INFINITY, INFINITY), 0, 1, 3);
}

CASE(a_new_row_has_nothing_of_a_removed_one, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = four_rows(row);
    remove_rows(in, ids_from(0, 2), 2);
    insert(in, repeated(row, 3), NULL, NULL);
    EXPECT_IDS(within(in, row, "year", -INFINITY, INFINITY), 0, 2);
    EXPECT_IDS(within(in, row, "price", -INFINITY, INFINITY), 0, 2, 3);
}

static void destroy_table(void *handle) { trivet_table_destroy(handle); }

CASE(attributes_are_saved_and_loading_adds_more, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = four_rows(row);
    reload_table(in);
    EXPECT_IDS(within(in, row, "price", 20000001, 20000001), 0, 3);

    const char *path = temporary_file();
    OK(trivet_table_save(in->handle, path, &why));
    DEFAULT(trivet_table_options, options);
    options.attributes = NAMES("rating", "year");
    OK(trivet_table_load(here->runtime, path, &options, &in->handle, &why));
    defer(destroy_table, in->handle);
    in->copy.attributes = NAMES("year", "price", "rating");
    EXPECT_OUTCOME(within(in, row, "rating", -INFINITY, INFINITY), 0, NONE_ELIGIBLE);
    DEFAULT(trivet_row_changes, changes);
    SET_LIST(changes.ids, changes.count, 2);
    SET_COLUMNS(changes, COLUMN("rating", 4));
    update_rows(in, &changes);
    reload_table(in);
    EXPECT_IDS(within(in, row, "rating", 4, 5), 0, 2);
    EXPECT_IDS(within(in, row, "year", 2000, 3000), 0, 1, 2);
}

static trivet_names numbered_names(size_t count) {
    const char **items = NEW(const char *, count);
    for (size_t at = 0; at < count; at++) items[at] = text("a%zu", at);
    return (trivet_names){items, count};
}

CASE(a_tables_attributes_have_limits, small) {
    trivet_table *made = NULL;
    DEFAULT(trivet_table_options, options);
    options.attributes = numbered_names(TRIVET_MAX_ATTRIBUTES + 1);
    REFUSED(trivet_table_create(here->runtime, NARROW, &options, &made, &why), LIMIT, "16");
    options.attributes = NAMES("year", "year");
    REFUSED(trivet_table_create(here->runtime, NARROW, &options, &made, &why), ARGUMENT, "year");
    options.attributes = NAMES("year", NULL);
    REFUSED(trivet_table_create(here->runtime, NARROW, &options, &made, &why), ARGUMENT, "NULL");
    const char *path = temporary_file();
    OK(trivet_table_save(table_with(numbered_names(TRIVET_MAX_ATTRIBUTES))->handle, path, &why));
    options.attributes = NAMES("one more");
    REFUSED(trivet_table_load(here->runtime, path, &options, &made, &why), LIMIT, "16");
    EXPECT(!made);
}

CASE(a_bad_column_changes_nothing, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    const trivet_matrix rows = repeated(row, 2);
    table *in = four_rows(row);
    const struct {
        trivet_attribute_column column;
        trivet_status status;
        const char *cause;
    } faults[] = {{COLUMN("yaer", 1, 2), TRIVET_ERROR_NOT_FOUND, "yaer"},
                  {COLUMN("price", 1, INFINITY), TRIVET_ERROR_ARGUMENT, "price"},
                  {COLUMN("price", 1, -2e18), TRIVET_ERROR_LIMIT, "price"},
                  {COLUMN("year", 1, 2), TRIVET_ERROR_ARGUMENT, "year"},
                  {COLUMN(NULL, 1, 2), TRIVET_ERROR_ARGUMENT, "NULL"},
                  {{"price", NULL}, TRIVET_ERROR_ARGUMENT, "NULL"}};
    for (size_t at = 0; at < COUNT(faults); at++) {
        note("fault %zu", at);
        const trivet_attribute_column columns[] = {COLUMN("year", 2222, 2222), faults[at].column};
        DEFAULT(trivet_insert_options, options);
        DEFAULT(trivet_row_changes, changes);
        options.attributes = changes.attributes = columns;
        options.attribute_count = changes.attribute_count = changes.count = 2;
        expect_refusal(trivet_table_insert(in->handle, &rows, &options, &why), faults[at].status,
                       faults[at].cause, __FILE__, __LINE__);
        options.ids = changes.ids = ids_from(0, 2);
        expect_refusal(trivet_table_upsert(in->handle, &rows, &options, &why), faults[at].status,
                       faults[at].cause, __FILE__, __LINE__);
        expect_refusal(trivet_table_update(in->handle, &changes, &why), faults[at].status,
                       faults[at].cause, __FILE__, __LINE__);
    }
    EXPECT_IDS(within(in, row, "year", 2000, 3000), 0, 1, 2);
    expect_same_rows(in);
}

CASE(a_bad_range_is_refused, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    trivet_table *handle = four_rows(row)->handle;
    trivet_filter *filter = new_filters(1);
    DEFAULT(trivet_search_options, options);
    options.filters = filter;
    options.filter_count = 1;
    const answer got = new_answer(1, 1, 0);
    SET_EXACT_RANGES(*filter, {"yaer", 0, 1});
    REFUSED(trivet_table_search(handle, &row, 1, &options, &got.out, &why), NOT_FOUND, "\"year\"");
    REFUSED(trivet_table_search(table_of(row)->handle, &row, 1, &options, &got.out, &why),
            NOT_FOUND, "yaer");
    SET_EXACT_RANGES(*filter, {"year", 2, 1});
    REFUSED(trivet_table_search(handle, &row, 1, &options, &got.out, &why), ARGUMENT, "year");
    SET_EXACT_RANGES(*filter, {"year", NAN, 1});
    REFUSED(trivet_table_search(handle, &row, 1, &options, &got.out, &why), ARGUMENT, "year");
}

static void search_random_ranges(size_t attributes, size_t rows, size_t batch) {
    table *in = table_with(numbered_names(attributes));
    for (size_t part = 0; part < 3; part++) {
        DEFAULT(trivet_insert_options, options);
        options.tags = tags_for_rows(rows, 2, 3);
        options.attribute_count = random_columns(in, rows, &options.attributes);
        insert_rows(in, gaussians(rows, NARROW), &options);
        const trivet_matrix queries = gaussians(batch, NARROW);
        const trivet_id *ids = ids_from(0, in->copy.count);
        trivet_filter *filters =
            part ? random_filters(batch, 3, ids, in->copy.count) : new_filters(batch);
        if (part == 2) add_random_lists(filters, batch, ids, in->copy.count);
        add_random_ranges(in, filters, batch);
        search_filtered(in, queries, 10, filters, batch);
        search_filtered(in, queries, 10, filters, 1);
    }
}

CASE(random_ranges, small) { search_random_ranges(2, 50, 7); }

CASE(random_ranges_on_every_attribute, large) {
    search_random_ranges(TRIVET_MAX_ATTRIBUTES, 900, 200);
}
