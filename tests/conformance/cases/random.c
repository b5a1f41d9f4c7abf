/* Seeded properties: whatever is drawn, the answer is the oracle's. TRIVET_TEST_SEED draws others.
 */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

/* From 1 to `most`, with small sizes as likely as large ones. */
static size_t any_size(size_t most) {
    const size_t limit = most >> below(8);
    return 1 + below(limit ? limit : 1);
}

static trivet_matrix any_vectors(size_t count) {
    const size_t dimensions[] = {3, NARROW, NARROW};
    const size_t dimension = ANY_OF(dimensions);
    const trivet_matrix vectors = spread_as(below(SPREAD_COUNT), count, dimension);
    for (size_t row = 1; row < count; row++) {
        const size_t bytes = dimension * sizeof(float);
        if (one_in(10)) memcpy(row_of(vectors, row), row_of(vectors, below(row)), bytes);
        if (one_in(50)) memset(row_of(vectors, row), 0, bytes);
    }
    return scaled_by(vectors, ldexpf(1, (int)below(161) - 80));
}

static void search_rounds(size_t rounds, size_t most_rows, size_t most_queries) {
    enum { TAGS = 5 };
    for (size_t round = 0; round < rounds; round++) {
        note("round %zu", round);
        const size_t rows = any_size(most_rows);
        const size_t batch = any_size(most_queries);
        const size_t first_step = below(rows + 1);
        const trivet_matrix all = any_vectors(rows + batch);
        const trivet_id *ids = one_in(2) ? scattered_ids(rows) : ids_from(0, rows);
        const trivet_names *tags = tags_for_rows(rows, 3, TAGS);
        table *in = empty_table(all.columns, NULL);
        insert(in, rows_of(all, 0, first_step), ids, tags);
        insert(in, rows_of(all, first_step, rows - first_step), ids + first_step,
               tags + first_step);
        const size_t filter_counts[] = {0, 1, batch};
        const size_t filter_count = ANY_OF(filter_counts);
        const trivet_filter *filters = random_filters(filter_count, TAGS, ids, rows);
        search_filtered(in, rows_of(all, rows, batch), any_size(150), filters, filter_count);
    }
}

CASE(random_searches, small) { search_rounds(6, 200, 10); }

CASE(many_random_searches, large) { search_rounds(100, 4000, 200); }

/* A roster with small capacities, and a request for it that has a model term now and then. */
static roster *any_roster(size_t most_agents, size_t most_tasks, request *out_request) {
    const size_t count = any_size(most_agents);
    const size_t batch = any_size(most_tasks);
    const trivet_matrix all = any_vectors(2 * count + batch);
    trivet_agent *agents =
        random_agents(count, rows_of(all, 0, 2 * count), any_size(16), usual_attributes);
    for (size_t index = 0; index < count; index++)
        if (!one_in(8)) agents[index].capacity = below(4);
    roster *staff = roster_of(agents, count);
    *out_request = random_request(staff, rows_of(all, 2 * count, batch));
    if (one_in(3)) {
        use_model(out_request, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
        out_request->policy.model_weight = uniform(-1, 1);
        out_request->policy.model_output = below(2);
        out_request->policy.model_candidates = one_in(2) ? 0 : any_size(40);
    }
    return staff;
}

static void route_rounds(size_t rounds, size_t most_agents, size_t most_tasks) {
    for (size_t round = 0; round < rounds; round++) {
        request asked;
        roster *staff = any_roster(most_agents, most_tasks, &asked);
        note("round %zu, scoring", round);
        score(staff, &asked, any_size(50));
        note("round %zu, assigning", round);
        asked.keep_holds = !one_in(3);
        assign(staff, &asked);
        note("round %zu, scoring with holds", round);
        asked.include_busy = one_in(2);
        score(staff, &asked, any_size(50));
        asked.include_busy = false;
        note("round %zu, replaying after a release", round);
        release(staff, asked.tasks.ids, below(asked.tasks.count + 1));
        assign(staff, &asked);
    }
}

CASE(random_routing, small) { route_rounds(6, 40, 12); }

CASE(much_random_routing, large) { route_rounds(100, 300, 150); }
