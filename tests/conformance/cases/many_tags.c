/* Thousands of distinct tags, such as one for each tenant. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

static trivet_names tenant(size_t number) {
    const char **tags = NEW(const char *, 2);
    tags[0] = text("tenant%zu", number);
    tags[1] = number % 2 ? "odd" : "even";
    return (trivet_names){tags, 2};
}

/* The rows take the tenants from `first` in turn. */
static trivet_names *tenants_for(size_t rows, size_t first, size_t tenants) {
    trivet_names *tags = NEW(trivet_names, rows);
    for (size_t row = 0; row < rows; row++) tags[row] = tenant(first + row % tenants);
    return tags;
}

/* Filter i requires tenant i * step. */
static trivet_filter *tenant_filters(size_t count, size_t step) {
    trivet_filter *filters = new_filters(count);
    for (size_t at = 0; at < count; at++)
        filters[at].require = (trivet_names){tenant(at * step).items, 1};
    return filters;
}

static void search_tenants(size_t tenants, size_t batch) {
    table *in = empty_table(NARROW, NULL);
    const trivet_matrix row = gaussians(1, NARROW);
    insert(in, repeated(row, 2 * tenants), NULL, tenants_for(2 * tenants, 0, tenants));
    const size_t step = tenants / batch;
    const answer got =
        search_filtered(in, repeated(row, batch), 3, tenant_filters(batch, step), batch);
    for (size_t at = 0; at < batch; at++) EXPECT_IDS(got, at, at * step, at * step + tenants);

    trivet_filter *filters = new_filters(4);
    filters[0].require = NAMES("tenant71", "odd");
    filters[1].require = NAMES("tenant71", "tenant72");
    filters[2].any = NAMES("tenant99", "nobody", "tenant70");
    filters[2].forbid = NAMES("even");
    filters[3].forbid = NAMES("tenant0", "odd", "tenant4");
    const answer mixed = search_filtered(in, repeated(row, 4), 3, filters, 4);
    EXPECT_IDS(mixed, 0, 71, 71 + tenants);
    EXPECT_OUTCOME(mixed, 1, NONE_ELIGIBLE);
    EXPECT_IDS(mixed, 2, 99, 99 + tenants);
    EXPECT_IDS(mixed, 3, 2, 6, 8);
}

CASE(each_tenant_finds_its_own_rows, small) { search_tenants(100, 5); }

CASE(each_of_5000_tenants_finds_its_own_rows, large) { search_tenants(5000, 70); }

CASE(tags_come_and_go, large) {
    enum { ROWS = 1500, BATCH = 90, STEP = 53 };
    const trivet_matrix rows = gaussians(ROWS, NARROW);
    const trivet_matrix queries = gaussians(BATCH, NARROW);
    const trivet_filter *filters = tenant_filters(BATCH, STEP);
    table *in = empty_table(NARROW, NULL);
    insert(in, rows, NULL, tenants_for(ROWS, 0, ROWS));
    for (size_t round = 0; round < 4; round++) {
        note("round %zu", round);
        const answer got = search_filtered(in, queries, 2, filters, BATCH);
        for (size_t at = 0; at < BATCH; at++)
            EXPECT(trivet_table_has_tag(in->handle, filters[at].require.items[0]) ==
                   (got.out.counts[at] > 0));
        remove_rows(in, ids_from(400 * round, 300), 300);
        update(in, ids_from(400 * round + 300, 100), 100, NULL, NEW(trivet_names, 100));
        insert(in, rows_of(rows, 0, 700), NULL, tenants_for(700, ROWS + 700 * round, 700));
    }
}

/* A store may keep a rare tag and a common one in different ways. */
CASE(a_rare_tag_becomes_common_and_rare_again, large) {
    enum { ROWS = 3000 };
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(ROWS, NARROW), NULL, tenants_for(ROWS, 0, ROWS));
    const trivet_matrix queries = gaussians(2, NARROW);
    trivet_filter *filters = new_filters(2);
    filters[0].require = filters[1].forbid = NAMES("tenant0");
    const size_t counts[] = {2, 70, 600, ROWS, 600, 70, 1, 0, 1};
    for (size_t at = 0; at < COUNT(counts); at++) {
        trivet_names *tags = tenants_for(ROWS, ROWS, ROWS);
        for (size_t row = 0; row < counts[at]; row++) tags[row * 7 % ROWS] = tenant(0);
        update(in, ids_from(0, ROWS), ROWS, NULL, tags);
        const answer got = search_filtered(in, queries, ROWS, filters, 2);
        EXPECT(got.out.counts[0] == counts[at] && got.out.counts[1] == ROWS - counts[at]);
    }
}

static void destroy_snapshot(void *snapshot) { trivet_snapshot_destroy(snapshot); }

CASE(past_64_tags_a_file_lists_each_rows, small) {
    const trivet_matrix queries = gaussians(4, NARROW);
    /* With "odd" and "even", 62 tenants make 64 tags. */
    for (size_t tenants = 62; tenants <= 63; tenants++) {
        table *in = empty_table(NARROW, NULL);
        insert(in, gaussians(70, NARROW), NULL, tenants_for(70, 0, tenants));
        insert(in, gaussians(1, NARROW), NULL, NULL);
        trivet_snapshot *snapshot = NULL;
        OK(trivet_table_snapshot(in->handle, &snapshot, &why));
        defer(destroy_snapshot, snapshot);
        DEFAULT(trivet_part, numbers);
        EXPECT(trivet_snapshot_find(snapshot, "tags", NULL) == (tenants == 62));
        EXPECT(trivet_snapshot_find(snapshot, "tag_numbers", &numbers) == (tenants == 63));
        EXPECT(tenants == 62 || numbers.rows == 140);
        reload_table(in);
        search_filtered(in, queries, 3, tenant_filters(4, 20), 4);
    }
}

static void route_to_tenants(size_t count, size_t tasks) {
    const trivet_matrix skills = gaussians(count + 2, NARROW);
    trivet_agent *agents = agents_with(rows_of(skills, 0, count));
    for (size_t at = 0; at < count; at++) {
        agents[at].vectors = rows_of(skills, at, 1 + at % 3);
        agents[at].tags = tenant(at);
    }
    roster *staff = roster_of(agents, count);
    const size_t step = count / tasks;
    request asked = numbered(gaussians(tasks, NARROW), 0);
    asked.tasks.filters = tenant_filters(tasks, step);
    asked.tasks.filter_count = tasks;
    const answer first = assign(staff, &asked);
    for (size_t at = 0; at < tasks; at++) EXPECT_IDS(first, at, at * step);
    dismiss(staff, ids_from(0, step + 1), step + 1);
    reload_roster(staff);
    expect_same_agents(staff);
    EXPECT(count_outcomes(score(staff, &asked, 2), TRIVET_OUTCOME_NONE_ELIGIBLE) == 2);
    assign(staff, &asked);
}

CASE(each_tenant_has_its_own_agent, small) { route_to_tenants(100, 5); }

CASE(each_of_3000_tenants_has_its_own_agent, large) { route_to_tenants(3000, 40); }
