#include "tests/conformance/support/history.h"

#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { DISTINCT_TAGS = 6, FEATURES = 2 };

typedef struct world {
    size_t most, tenants;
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

static trivet_names with_tenant(const world *in, trivet_names tags) {
    if (!in->tenants || one_in(8)) return tags;
    const char **items = NEW(const char *, tags.count + 1);
    for (size_t at = 0; at < tags.count; at++) items[at] = tags.items[at];
    items[tags.count] = text("tenant%zu", below(in->tenants));
    return (trivet_names){items, tags.count + 1};
}

/* Narrows some of the filters to a list of ids, or by the tenants of a few members. */
static void narrow(const world *in, const mirror *copy, trivet_filter *filters, size_t count) {
    if (!copy->count) return;
    add_random_lists(filters, count, some_ids(copy, copy->count), copy->count);
    for (trivet_filter *filter = filters; in->tenants && filter < filters + count; filter++) {
        const char **tenants = NEW(const char *, 4);
        for (size_t at = 0; at < 4; at++) {
            const trivet_names tags = copy->members[below(copy->count)]->agent.tags;
            tenants[at] =
                tags.count ? tags.items[tags.count - 1] : text("tenant%zu", below(in->tenants));
        }
        trivet_names *lists[] = {&filter->require, &filter->any, &filter->forbid};
        const size_t list = below(COUNT(lists));
        *lists[list] = (trivet_names){tenants, list ? 4 : 1};
    }
}

static void check_tag(const world *in, const char *tag) {
    EXPECT(trivet_table_has_tag(in->rows->handle, tag) == mirror_has_tag(&in->rows->copy, tag));
    EXPECT(trivet_roster_has_tag(in->staff->handle, tag) == mirror_has_tag(&in->staff->copy, tag));
}

static void write_table(world *in) {
    table *rows = in->rows;
    size_t count = 1 + below(in->most);
    const trivet_matrix vectors = some_vectors(count);
    trivet_names *tags = one_in(3) ? NULL : tags_for_rows(count, 2, 1 + below(DISTINCT_TAGS));
    for (size_t at = 0; tags && at < count; at++) tags[at] = with_tenant(in, tags[at]);
    DEFAULT(trivet_insert_options, options);
    options.tags = tags;
    options.attribute_count = random_columns(rows, count, &options.attributes);
    const size_t choice = rows->copy.count ? below(9) : 0;
    if (choice < 3) {
        insert_rows(rows, vectors, &options);
    } else if (choice < 4) {
        options.ids = some_ids(&rows->copy, count);
        upsert_rows(rows, vectors, &options);
    } else if (choice < 6) {
        DEFAULT(trivet_row_changes, changes);
        changes.count = count;
        changes.ids = some_ids(&rows->copy, count);
        changes.vectors = one_in(3) ? NULL : &vectors;
        changes.tags = tags;
        changes.attributes = options.attributes;
        changes.attribute_count = options.attribute_count;
        update_rows(rows, &changes);
    } else if (choice < 8) {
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
        trivet_agent *agents = random_agents(count, vectors, 3, usual_attributes);
        for (size_t at = 0; at < count; at++) agents[at].tags = with_tenant(in, agents[at].tags);
        enlist(staff, agents, count);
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
    trivet_filter *filters = copy->count
                                 ? filters_for(in->rows, 3, DISTINCT_TAGS, some_ids(copy, 4), 4)
                                 : new_filters(3);
    narrow(in, copy, filters, 3);
    add_random_ranges(in->rows, filters, 3);
    search_filtered(in->rows, queries, k, filters, one_in(4) ? below(2) : 3);
}

static void route(world *in) {
    request asked = in->staff->copy.count ? random_request(in->staff, some_vectors(4))
                                          : numbered(some_vectors(4), 0);
    narrow(in, &in->staff->copy, (trivet_filter *)asked.tasks.filters, asked.tasks.filter_count);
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
    DEFAULT(trivet_table_options, options);
    options.metric = plan.metric;
    options.storage = plan.storage;
    options.attributes = usual_attributes;
    world all = {.most = plan.most,
                 .tenants = plan.tenants,
                 .rows = empty_table(NARROW, &options),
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
        for (size_t at = 0; at < DISTINCT_TAGS; at++) check_tag(&all, text("tag%zu", at));
        for (size_t at = 0; plan.tenants && at < 20; at++)
            check_tag(&all, text("tenant%zu", below(plan.tenants)));
    }
}
