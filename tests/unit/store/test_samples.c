/* The saved table of version 2 and roster of version 3. Each has the ids 10, 20 and 30, at (1, 0),
 * (3, 4) and (0, 1). The first has the tags t0 to t65, and the last t65 to t69. */
#include "tests/unit/objects.h"

static trivet_table *table;
static trivet_roster *roster;

/* The ids that pass, best first for (1, 0), as the digits of one number. */
static uint64_t passing(const trivet_filter *filter) {
    DECLARE(trivet_tasks, tasks);
    DECLARE(trivet_search_options, options);
    tasks.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2);
    tasks.filters = options.filters = filter;
    tasks.count = tasks.filter_count = options.filter_count = 1;
    trivet_id ids[3];
    size_t count = 0;
    const trivet_results results = {.size = sizeof results, .ids = ids, .counts = &count};
    ASSERT_OK(table ? trivet_table_search(table, &tasks.vectors, 3, &options, &results, NULL)
                    : trivet_roster_score(roster, &tasks, NULL, 3, NULL, &results, NULL));
    uint64_t digits = 0;
    for (size_t at = 0; at < count; at++) digits = 100 * digits + ids[at];
    return digits;
}

static uint64_t with_tag(const char *tag) {
    DECLARE(trivet_filter, filter);
    filter.require = (trivet_names){&tag, 1};
    return passing(&filter);
}

static uint64_t in_range(const char *attribute, double low, double high) {
    DECLARE(trivet_filter, filter);
    filter.exact_ranges = &(trivet_exact_range){attribute, low, high};
    filter.exact_range_count = 1;
    return passing(&filter);
}

static void assert_tags(void) {
    ck_assert(with_tag("t0") == 10 && with_tag("t64") == 10 && with_tag("t65") == 1030);
    ck_assert(with_tag("t69") == 30 && with_tag("t70") == 0);
}

START_TEST(a_table_of_version_2_opens) {
    ASSERT_OK(trivet_table_load(cpu(), saved_file(2, "table"), NULL, &table, NULL));
    assert_tags();
    ck_assert_uint_eq(in_range("price", 0.1, INFINITY), 102030);
    ck_assert_uint_eq(in_range("price", 16777217, 16777217), 10);
    ck_assert_uint_eq(in_range("year", -INFINITY, INFINITY), 1030);
    trivet_table_destroy(table);
}

START_TEST(a_roster_of_version_3_opens) {
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(3, "roster"), NULL, &roster, NULL));
    assert_tags();
    ASSERT_JSON(holds_in(roster), "7>30");
    trivet_roster_destroy(roster);
}

/* Restores a sample with other bytes at the start of one part or, if there are none, without it. */
static trivet_status restore(bool is_table, const char *name, const void *start, size_t bytes) {
    const char *kind = is_table ? "table" : "roster";
    trivet_snapshot *sound;
    trivet_snapshot *copy;
    ASSERT_OK(trivet_snapshot_load(saved_file(is_table ? 2 : 3, kind), &sound, NULL));
    ck_assert(trivet_snapshot_version(sound) == (is_table ? 2 : 3));
    ck_assert(trivet_snapshot_find(sound, name, NULL));
    ASSERT_OK(trivet_snapshot_create(kind, trivet_snapshot_version(sound), &copy, NULL));
    DECLARE(trivet_part, part);
    for (size_t at = 0; trivet_snapshot_part(sound, at, &part); at++) {
        const bool is_altered = strcmp(part.name, name) == 0;
        void *data = NULL;
        if (!is_altered || bytes) ASSERT_OK(trivet_snapshot_add(copy, &part, &data, NULL));
        if (is_altered && data) memcpy(data, start, bytes);
    }
    const trivet_status status = is_table ? trivet_table_restore(cpu(), copy, NULL, &table, &why)
                                          : trivet_roster_restore(cpu(), copy, NULL, &roster, &why);
    ck_assert(status == TRIVET_OK || (!table && !roster));
    trivet_snapshot_destroy(sound);
    trivet_snapshot_destroy(copy);
    return status;
}

#define WITH(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
#define WITHOUT NULL, 0

START_TEST(damaged_tag_lists_are_refused) {
    for (int is_table = 0; is_table < 2; is_table++) {
        ASSERT_REFUSED(restore(is_table, "tag_counts", WITH(uint64_t, 65)), FORMAT, "add up");
        ASSERT_REFUSED(restore(is_table, "tag_counts", WITH(uint64_t, 67)), FORMAT, "add up");
        ASSERT_REFUSED(restore(is_table, "tag_counts", WITH(uint64_t, 67, UINT64_MAX)), FORMAT,
                       "add up");
        ASSERT_REFUSED(restore(is_table, "tag_numbers", WITH(uint64_t, 70)), FORMAT, "no name");
        ASSERT_REFUSED(restore(is_table, "tag_numbers", WITHOUT), FORMAT, "lacks");
        ASSERT_REFUSED(restore(is_table, "tag_counts", WITHOUT), FORMAT, "lacks");
        ASSERT_REFUSED(restore(is_table, "tag_names", WITHOUT), FORMAT, "lacks");
    }
}

START_TEST(damaged_attributes_of_a_table_are_refused) {
    ASSERT_REFUSED(restore(true, "attributes", WITHOUT), FORMAT, "lacks");
    ASSERT_REFUSED(restore(true, "exact_attributes", WITHOUT), FORMAT, "lacks");
    ASSERT_REFUSED(restore(true, "attribute_names", WITHOUT), FORMAT, "lacks");
    ASSERT_REFUSED(restore(true, "attribute_names", "pri\0e", 5), FORMAT, "attributes");
    ASSERT_REFUSED(restore(true, "exact_attributes", WITH(double, 5)), FORMAT, "round");
    ASSERT_REFUSED(restore(true, "exact_attributes", WITH(double, INFINITY)), FORMAT, "");
}

UNIT_MAIN("saved samples", a_table_of_version_2_opens, a_roster_of_version_3_opens,
          damaged_tag_lists_are_refused, damaged_attributes_of_a_table_are_refused)
