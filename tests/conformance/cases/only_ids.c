/* Filters that pass only the listed ids, on tables and rosters. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

#define SET_ONLY(filter, ...) SET_LIST((filter).only, (filter).only_count, __VA_ARGS__)
#define SET_ONLY_GIVEN(filter, ...) \
    SET_LIST((filter).only_given, (filter).only_given_count, __VA_ARGS__)

/* Equal rows, which therefore come in the order of their ids. */
static answer search_equal_rows(size_t rows, const trivet_filter *filters, size_t count) {
    const trivet_matrix row = gaussians(1, NARROW);
    return search_filtered(table_of(repeated(row, rows)), repeated(row, count), 5, filters, count);
}

CASE(listed_ids_may_repeat_or_be_unknown, small) {
    trivet_filter *filters = new_filters(4);
    SET_ONLY(filters[0], 69, 2, 99, 64, 2, ((trivet_id)1 << 32) + 1, TRIVET_NO_ID, 63);
    SET_ONLY(filters[1], 70);
    SET_ONLY_GIVEN(filters[3], trivet_id_of_number(5), trivet_id_of_string("oak"), {0});
    SET_ONLY(filters[3], 7, 5);
    const answer got = search_equal_rows(70, filters, 4);
    EXPECT_IDS(got, 0, 2, 63, 64, 69);
    EXPECT_OUTCOME(got, 1, NONE_ELIGIBLE);
    EXPECT_IDS(got, 2, 0, 1, 2, 3, 4);
    EXPECT_IDS(got, 3, 5, 7);
}

CASE(an_empty_list_passes_nothing, small) {
    trivet_filter *filters = new_filters(3);
    filters[0].only = filters[2].only = ids_from(0, 1);
    filters[1].only_given = &(trivet_given_id){0};
    SET_ONLY_GIVEN(filters[2], trivet_id_of_number(1));
    const answer got = search_equal_rows(3, filters, 3);
    EXPECT_OUTCOME(got, 0, NONE_ELIGIBLE);
    EXPECT_OUTCOME(got, 1, NONE_ELIGIBLE);
    EXPECT_IDS(got, 2, 1);
    EXPECT_OUTCOME(search_equal_rows(3, filters, 1), 0, NONE_ELIGIBLE);
    EXPECT_OUTCOME(search_equal_rows(0, filters + 2, 1), 0, NONE_ELIGIBLE);
}

CASE(listed_rows_must_pass_the_rest_of_the_filter, small) {
    table *in = empty_table(3, NULL);
    const trivet_names tags[] = {NAMES("a"), NAMES("a"), NAMES("b"), NAMES("a")};
    insert(in, MATRIX(3, 1, 0, 0, 1, 1, 0, 0, 1, 0, -1, 0, 0), NULL, tags);
    trivet_filter *filters = new_filters(6);
    for (size_t at = 0; at < 6; at++) SET_ONLY(filters[at], 3, 2, 1);
    filters[0].require = NAMES("a");
    SET_LIST(filters[1].excluded, filters[1].excluded_count, 1, 0);
    filters[2].min_score = 0;
    filters[3].min_score = 0.9F;
    filters[4].forbid = NAMES("a", "b");
    const trivet_matrix queries = MATRIX(3, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, NAN, 0, 0);
    const answer got = search_filtered(in, queries, 4, filters, 6);
    EXPECT_IDS(got, 0, 1, 3);
    EXPECT_IDS(got, 1, 2, 3);
    EXPECT_IDS(got, 2, 1, 2);
    EXPECT_OUTCOME(got, 3, BELOW_THRESHOLD);
    EXPECT_OUTCOME(got, 4, NONE_ELIGIBLE);
    EXPECT_OUTCOME(got, 5, BAD_INPUT);
}

CASE(a_list_follows_removals_and_inserts, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = table_of(repeated(row, 130));
    trivet_filter *filter = new_filters(1);
    SET_ONLY(*filter, 3, 129, 130, 64);
    EXPECT_IDS(search_filtered(in, row, 4, filter, 1), 0, 3, 64, 129);
    remove_rows(in, ids_from(0, 10), 10);
    insert(in, row, NULL, NULL);
    EXPECT_IDS(search_filtered(in, row, 4, filter, 1), 0, 64, 129, 130);
}

CASE(given_ids_are_listed_as_they_were_given, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    const trivet_given_id ids[] = {trivet_id_of_number(2), trivet_id_of_string("7"),
                                   trivet_id_of_number(0), trivet_id_of_decimal("-1")};
    table *in = empty_table(NARROW, NULL);
    DEFAULT(trivet_insert_options, options);
    options.given_ids = ids;
    upsert_rows(in, repeated(row, COUNT(ids)), &options);
    trivet_filter *filter = new_filters(1);
    /* 1 is a position, and no id. */
    SET_ONLY_GIVEN(*filter, ids[3], ids[2], trivet_id_of_number(1));
    EXPECT_IDS(search_filtered(in, row, 4, filter, 1), 0, 2, 3);

    DEFAULT(trivet_search_options, asked);
    asked.filters = filter;
    asked.filter_count = 1;
    const answer got = new_answer(1, 1, 0);
    SET_ONLY_GIVEN(*filter, ids[0], trivet_id_of_number(7));
    REFUSED(trivet_table_search(in->handle, &row, 1, &asked, &got.out, &why), ARGUMENT,
            "id is \"7\"");
    SET_ONLY_GIVEN(*filter, trivet_id_of_string("2"));
    REFUSED(trivet_table_search(in->handle, &row, 1, &asked, &got.out, &why), ARGUMENT, "id is 2");
}

/* From one id to twice as many as there are rows, so that every way of applying a list is taken. */
static void search_lists_of_each_length(table *in, size_t rows, size_t batch) {
    const trivet_id *ids = scattered_ids(rows);
    insert(in, spread_as(COMMON_DIRECTION, rows, NARROW), ids, tags_for_rows(rows, 2, 4));
    const trivet_matrix queries = spread_as(COMMON_DIRECTION, batch, NARROW);
    for (size_t length = 1; length <= 2 * rows; length = 3 * length + 1) {
        note("%zu ids", length);
        trivet_filter *filters = new_filters(batch);
        for (trivet_filter *filter = filters; filter < filters + batch; filter++) {
            trivet_id *only = NEW(trivet_id, length);
            for (size_t at = 0; at < length; at++) only[at] = ids[below(rows)];
            filter->only = only;
            filter->only_count = filter == filters || !one_in(4) ? length : below(length);
            if (one_in(3)) filter->forbid = random_tags(1, 4);
        }
        search_filtered(in, queries, 10, filters, batch);
        search_filtered(in, queries, 10, filters, 1);
        search_filtered(in, rows_of(queries, 0, 1), length + 1, filters, 1);
    }
}

CASE(short_and_long_lists, small) {
    search_lists_of_each_length(empty_table(NARROW, NULL), 150, 3);
}

CASE(short_and_long_lists_in_a_large_table, large) {
    search_lists_of_each_length(empty_table(NARROW, NULL), 6000, 9);
}

CASE(short_and_long_lists_in_a_large_batch, large) {
    search_lists_of_each_length(table_for(NARROW, TRIVET_METRIC_EUCLIDEAN, TRIVET_FLOAT16), 700,
                                300);
}

static void route_among_listed_agents(size_t count, size_t tasks, size_t rounds) {
    const trivet_agent *agents = random_agents(count, gaussians(40, NARROW), 4, usual_attributes);
    roster *staff = roster_of(agents, count);
    trivet_id *ids = NEW(trivet_id, count);
    for (size_t at = 0; at < count; at++) ids[at] = agents[at].id;
    for (size_t round = 0; round < rounds; round++) {
        note("round %zu", round);
        request asked = random_request(staff, gaussians(tasks, NARROW));
        if (!asked.tasks.filter_count) filter_each_task(&asked);
        add_random_lists((trivet_filter *)asked.tasks.filters, asked.tasks.filter_count, ids,
                         count);
        score(staff, &asked, 5);
        assign(staff, &asked);
    }
}

CASE(tasks_go_only_to_listed_agents, small) { route_among_listed_agents(30, 6, 3); }

CASE(many_tasks_go_only_to_listed_agents, large) { route_among_listed_agents(900, 60, 8); }

static roster *equal_agents(trivet_matrix skill, size_t count) {
    trivet_agent *agents = agents_with(repeated(skill, count));
    for (size_t at = 0; at < count; at++) agents[at].capacity = 1;
    return roster_of(agents, count);
}

CASE(a_task_is_busy_if_its_listed_agents_are, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    for (int is_optimal = 0; is_optimal < 2; is_optimal++) {
        request asked = numbered(repeated(skill, 4), 0);
        asked.optimal = is_optimal;
        trivet_filter *filters = filter_each_task(&asked);
        SET_ONLY(filters[0], 3);
        SET_ONLY(filters[1], 3, 2);
        SET_ONLY(filters[2], 3);
        SET_ONLY(filters[3], 9);
        const answer got = assign(equal_agents(skill, 4), &asked);
        EXPECT_IDS(got, 0, 3);
        EXPECT_IDS(got, 1, 2);
        EXPECT_OUTCOME(got, 2, ALL_BUSY);
        EXPECT_OUTCOME(got, 3, NONE_ELIGIBLE);
    }
}

CASE(a_replayed_task_must_list_its_agent, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    roster *staff = equal_agents(skill, 4);
    request asked = numbered(skill, 7);
    trivet_filter *filter = filter_each_task(&asked);
    SET_ONLY(*filter, 2, 3);
    EXPECT_IDS(assign(staff, &asked), 0, 2);
    filter = filter_each_task(&asked);
    SET_ONLY(*filter, 0, 2);
    EXPECT_IDS(assign(staff, &asked), 0, 2);
    filter = filter_each_task(&asked);
    SET_ONLY_GIVEN(*filter, trivet_id_of_number(3));
    EXPECT_OUTCOME(assign(staff, &asked), 0, ALREADY_HELD);
    reload_roster(staff);
    filter_each_task(&asked)->only = ids_from(2, 1);
    EXPECT_OUTCOME(assign(staff, &asked), 0, ALREADY_HELD);
    filter_each_task(&asked);
    EXPECT_IDS(assign(staff, &asked), 0, 2);
    EXPECT(held_by(staff, 2) == 1);
}

static void destroy_explanations(void *list) { trivet_explanations_destroy(list); }

CASE(an_agent_that_is_not_listed_is_explained_as_excluded, small) {
    const trivet_matrix skills = gaussians(3, NARROW);
    roster *staff = roster_of(agents_with(skills), 3);
    request asked = request_for(rows_of(skills, 1, 1));
    trivet_filter *filter = filter_each_task(&asked);
    SET_ONLY(*filter, 9);
    answer got = new_answer(1, 1, 0);
    OK(trivet_explanations_create(&got.out.explanations, &why));
    defer(destroy_explanations, got.out.explanations);
    OK(trivet_roster_score(staff->handle, &asked.tasks, NULL, 1, NULL, &got.out, &why));
    EXPECT_OUTCOME(got, 0, NONE_ELIGIBLE);
    const trivet_explanation nearest = trivet_explanations_at(got.out.explanations, 0);
    EXPECT(nearest.agent.id.number == 1 && nearest.obstacle == TRIVET_OBSTACLE_EXCLUDED);
}
