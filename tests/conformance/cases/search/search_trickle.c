/* A trickle of writes to a large table or roster, which a GPU takes as patches to its copy. Each
 * write is followed by a search that would show a stale row. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { DISTINCT_TAGS = 6 };

static const trivet_id *any_id(const mirror *copy) {
    return ids_from(copy->members[below(copy->count)]->agent.id, 1);
}

static const trivet_names *own_tag(size_t step) {
    const char *name = text("step%zu", step);
    return copy_of(&(trivet_names){copy_of(&name, sizeof name), 1}, sizeof(trivet_names));
}

static void write_one_row(table *in, size_t step, trivet_matrix row, trivet_id *marked) {
    switch (below(6)) {
    case 0:
        insert(in, row, NULL, tags_for_rows(1, 2, DISTINCT_TAGS));
        break;
    case 1:
        update(in, any_id(&in->copy), 1, &row, NULL);
        break;
    case 2:
        update(in, any_id(&in->copy), 1, NULL, tags_for_rows(1, 2, DISTINCT_TAGS));
        break;
    case 3:
        remove_rows(in, any_id(&in->copy), 1);
        break;
    case 4:
        /* Tags come and go, and take one another's numbers. */
        remove_rows(in, &marked[step % 3], 1);
        marked[step % 3] = in->next_id;
        insert(in, row, NULL, own_tag(step));
        break;
    default:
        insert(in, near(row, 70, 1), NULL, NULL);
        if (!one_in(4)) remove_rows(in, ids_from(in->next_id - 69, 69), 69);
    }
}

static void trickle_into_table(table *in, size_t rows, size_t steps) {
    const size_t dimension = trivet_table_dimension(in->handle);
    insert(in, gaussians(rows, dimension), NULL, tags_for_rows(rows, 2, DISTINCT_TAGS));
    trivet_id marked[3] = {0};
    for (size_t step = 0; step < steps; step++) {
        note("step %zu", step);
        const trivet_matrix fresh = gaussians(3, dimension);
        for (size_t at = below(3); at < 3; at++)
            write_one_row(in, step, rows_of(fresh, at, 1), marked);
        search(in, fresh, step % 8 ? 3 : in->copy.count);
        trivet_filter *filters = filters_for(in, 3, DISTINCT_TAGS, any_id(&in->copy), 1);
        filters[0] = *new_filters(1);
        filters[0].require = *own_tag(step - below(4));
        search_filtered(in, fresh, step % 4 ? 5 : in->copy.count, filters, 3);
    }
}

CASE(a_short_trickle_into_a_table, small) { trickle_into_table(empty_table(NARROW, NULL), 250, 5); }

CASE(a_trickle_into_a_table, large) { trickle_into_table(empty_table(NARROW, NULL), 1500, 120); }

CASE(a_trickle_into_a_wide_float16_table, large) {
    trickle_into_table(table_for(WIDE, TRIVET_METRIC_COSINE, TRIVET_FLOAT16), 900, 40);
}

CASE(a_trickle_into_a_euclidean_table, large) {
    trickle_into_table(table_for(3, TRIVET_METRIC_EUCLIDEAN, TRIVET_FLOAT32), 900, 40);
}

static void trickle_into_roster(size_t agents, size_t steps) {
    roster *staff = roster_of(
        random_agents(agents, gaussians(3 * agents, NARROW), 3, usual_attributes), agents);
    for (size_t step = 0; step < steps; step++) {
        note("step %zu", step);
        const trivet_matrix fresh = gaussians(4, NARROW);
        for (size_t writes = 1 + below(4); writes > 0; writes--) {
            const trivet_agent_change one = random_change(staff, *any_id(&staff->copy), fresh);
            if (one_in(6))
                enlist(staff, random_agents(1, fresh, 3, usual_attributes), 1);
            else if (one_in(6))
                dismiss(staff, &one.id, 1);
            else
                change(staff, &one, 1);
        }
        const request asked = random_request(staff, fresh);
        score(staff, &asked, step % 2 ? 3 : staff->copy.count);
    }
}

CASE(a_short_trickle_into_a_roster, small) { trickle_into_roster(100, 4); }

CASE(a_trickle_into_a_roster, large) { trickle_into_roster(500, 200); }

/* A device lets attributes wait until a range reads them. */
CASE(a_range_sees_attributes_that_earlier_calls_did_not_need, small) {
    enum { AGENTS = 130 };
    trivet_agent *agents = agents_with(gaussians(AGENTS, NARROW));
    roster *staff = roster_of(agents, AGENTS);
    const request plain = numbered(gaussians(1, NARROW), 0);
    request ranged = plain;
    trivet_filter *filter = new_filters(1);
    filter->ranges = &(const trivet_range){"load", 1, 2};
    filter->range_count = 1;
    ranged.tasks.filters = filter;
    ranged.tasks.filter_count = 1;
    score(staff, &ranged, 3);
    for (trivet_id id = 5; id < AGENTS; id += 62) {
        trivet_agent_change *loaded = changes_for(&id, 1);
        loaded->attributes = copy_of(&(trivet_attribute){"load", 1.5F}, sizeof(trivet_attribute));
        loaded->attribute_count = 1;
        change(staff, loaded, 1);
        score(staff, &plain, 3);
    }
    /* Nor does a patch for another tile make up for them. */
    const trivet_matrix skill = gaussians(1, NARROW);
    trivet_agent_change *retrained = changes_for(ids_from(6, 1), 1);
    retrained->vectors = &skill;
    change(staff, retrained, 1);
    score(staff, &plain, 3);
    EXPECT(score(staff, &ranged, 5).out.counts[0] == 3);
}
