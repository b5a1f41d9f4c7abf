#include "tests/conformance/support/history.h"

#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { DISTINCT_TAGS = 6, FEATURES = 2 };

typedef struct world {
    size_t most;
    table *rows;
    roster *staff;
    model *net;
    request assigned; /* the last tasks that were */
} world;

/* Some come more than once. */
static trivet_id *some_ids(const mirror *copy, size_t count) {
    trivet_id *ids = NEW(trivet_id, count);
    for (size_t at = 0; at < count; at++) ids[at] = copy->members[below(copy->count)]->agent.id;
    return ids;
}

/* Now and then most or all of them, and always with one that is not there. */
static trivet_id *ids_to_remove(const world *in, const mirror *copy, size_t *out_count) {
    const size_t count = !copy->count ? 0 : one_in(5) ? 3 * copy->count : below(in->most);
    trivet_id *ids = NEW(trivet_id, count + 1);
    memcpy(ids, some_ids(copy, count), count * sizeof *ids);
    ids[count] = random_bits();
    *out_count = count + 1;
    return ids;
}

static trivet_matrix some_vectors(size_t count) {
    return spread_as(below(SPREAD_COUNT), count, NARROW);
}

static void write_table(world *in) {
    table *rows = in->rows;
    size_t count = 1 + below(in->most);
    const trivet_matrix vectors = some_vectors(count);
    const trivet_names *tags = one_in(3) ? NULL : tags_for_rows(count, 2, 1 + below(DISTINCT_TAGS));
    const size_t choice = rows->copy.count ? below(8) : 0;
    if (choice < 3) {
        insert(rows, vectors, NULL, tags);
    } else if (choice < 5) {
        update(rows, some_ids(&rows->copy, count), count, one_in(4) ? NULL : &vectors, tags);
    } else if (choice < 7) {
        const trivet_id *ids = ids_to_remove(in, &rows->copy, &count);
        remove_rows(rows, ids, count);
    } else {
        reload_table(rows);
    }
}

static void write_roster(world *in) {
    roster *staff = in->staff;
    size_t count = 1 + below(in->most);
    const trivet_matrix vectors = some_vectors(count + 3);
    const size_t choice = staff->copy.count ? below(9) : 0;
    if (choice < 3) {
        enlist(staff, random_agents(count, vectors, 3, usual_attributes), count);
    } else if (choice < 6) {
        trivet_agent_change *changes = changes_for(some_ids(&staff->copy, count), count);
        for (size_t at = 0; at < count; at++)
            changes[at] = random_change(staff, changes[at].id, vectors);
        change(staff, changes, count);
    } else if (choice < 8) {
        const trivet_id *ids = ids_to_remove(in, &staff->copy, &count);
        dismiss(staff, ids, count);
    } else {
        reload_roster(staff);
    }
}

static model *scoring_model(void) { return PERCEPTRON(TRIVET_ACTIVATION_NONE, FEATURES + 3, 8, 2); }

static void write_model(world *in) {
    if (one_in(4)) {
        reload_model(in->net);
        return;
    }
    model *next = scoring_model();
    OK(trivet_model_set_weights(built(in->net), built_on_another_runtime(next), &why));
    in->net->net = next->net;
}

static void search_table(const world *in) {
    const mirror *copy = &in->rows->copy;
    const trivet_matrix queries = some_vectors(3);
    const size_t k = 1 + below(one_in(4) ? copy->count + 2 : 8);
    const trivet_filter *filters =
        copy->count ? filters_for(in->rows, 3, DISTINCT_TAGS, some_ids(copy, 4), 4)
                    : new_filters(3);
    search_filtered(in->rows, queries, k, filters, one_in(3) ? 0 : 3);
}

static void route(world *in) {
    request asked = in->staff->copy.count ? random_request(in->staff, some_vectors(4))
                                          : numbered(some_vectors(4), 0);
    if (one_in(3)) {
        use_model(&asked, in->net, FEATURES);
        asked.policy.model_candidates = below(4);
    }
    score(in->staff, &asked, 1 + below(one_in(4) ? in->staff->copy.count + 2 : 4));
    /* A replay finds the holds that have outlasted the writes since, and picks anew for the rest.
     */
    if (in->assigned.tasks.count && one_in(2))
        asked.tasks.ids = in->assigned.tasks.ids;
    else if (one_in(3))
        release(in->staff, in->assigned.tasks.ids, in->assigned.tasks.count);
    assign(in->staff, &asked);
    in->assigned = asked;
}

static size_t place_among(trivet_id id, const trivet_id *ids, size_t count) {
    size_t at = 0;
    while (at < count && ids[at] != id) at++;
    EXPECT(at < count);
    return at;
}

static void check_lists(trivet_table *rows, const mirror *row_copy, trivet_roster *staff,
                        const mirror *staff_copy) {
    trivet_id *ids = NEW(trivet_id, row_copy->count + staff_copy->count);
    EXPECT(trivet_table_list_ids(rows, ids, row_copy->count) == row_copy->count);
    for (size_t at = 0; at < row_copy->count; at++) {
        place_among(row_copy->members[at]->agent.id, ids, row_copy->count);
        EXPECT(trivet_table_has_id(rows, row_copy->members[at]->agent.id));
    }
    EXPECT(trivet_roster_list_ids(staff, ids, staff_copy->count) == staff_copy->count);
    for (size_t at = 0; at < staff_copy->count; at++)
        place_among(staff_copy->members[at]->agent.id, ids, staff_copy->count);

    size_t count = 0;
    for (const hold *each = staff_copy->holds; each; each = each->next) count++;
    trivet_id *tasks = NEW(trivet_id, 2 * count);
    EXPECT(trivet_roster_list_holds(staff, NULL, NULL, count) == count);
    EXPECT(trivet_roster_list_holds(staff, tasks, tasks + count, count) == count);
    for (const hold *each = staff_copy->holds; each; each = each->next)
        EXPECT(tasks[count + place_among(each->task, tasks, count)] == each->holder->agent.id);
}

void live_through(history plan) {
    world all = {.most = plan.most,
                 .rows = table_for(NARROW, plan.metric, plan.storage),
                 .staff = roster_for(NARROW, usual_attributes, plan.storage),
                 .net = scoring_model()};
    for (size_t step = 0; step < plan.steps; step++) {
        note("step %zu", step);
        if (plan.before_step) plan.before_step();
        for (size_t writes = 1 + below(2); writes > 0; writes--) {
            write_table(&all);
            write_roster(&all);
        }
        if (one_in(4)) write_model(&all);
        search_table(&all);
        route(&all);
        check_lists(all.rows->handle, &all.rows->copy, all.staff->handle, &all.staff->copy);
        for (size_t at = 0; at < DISTINCT_TAGS; at++) {
            const char *tag = text("tag%zu", at);
            EXPECT(trivet_table_has_tag(all.rows->handle, tag) ==
                   mirror_has_tag(&all.rows->copy, tag));
            EXPECT(trivet_roster_has_tag(all.staff->handle, tag) ==
                   mirror_has_tag(&all.staff->copy, tag));
        }
    }
}
