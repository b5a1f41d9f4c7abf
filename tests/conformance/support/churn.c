#include "tests/conformance/support/churn.h"

enum {
    DISTINCT_TAGS = 6,
    TASK_IDS = 60,
    LONG_REMOVAL = 45000 /* ids, of which most are repeats */
};

static trivet_id *some_ids(const mirror *copy, size_t count) {
    trivet_id *ids = NEW(trivet_id, count);
    for (size_t at = 0; at < count; at++)
        ids[at] = copy->count ? copy->members[below(copy->count)]->agent.id : 0;
    return ids;
}

static trivet_id *padded(const trivet_id *ids, size_t count) {
    trivet_id *all = NEW(trivet_id, LONG_REMOVAL);
    for (size_t at = 0; at < LONG_REMOVAL; at++) all[at] = ids[at % count];
    return all;
}

static trivet_matrix some_vectors(size_t count) {
    return spread_as(below(SPREAD_COUNT), count, NARROW);
}

static trivet_insert_options random_labels(const table *rows, size_t count) {
    DEFAULT(trivet_insert_options, options);
    options.tags = one_in(4) ? NULL : tags_for_rows(count, 2, DISTINCT_TAGS);
    options.attribute_count = random_columns(rows, count, &options.attributes);
    return options;
}

static void add_rows(table *rows, size_t count) {
    const trivet_insert_options options = random_labels(rows, count);
    insert_rows(rows, some_vectors(count), &options);
}

static void add_agents(roster *staff, size_t count) {
    trivet_agent *agents = random_agents(count, some_vectors(count + 3), 3, usual_attributes);
    for (size_t at = 0; at < count; at++) agents[at].capacity = 1 + below(2);
    enlist(staff, agents, count);
}

churn *new_churn(size_t most) {
    churn *made = NEW(churn, 1);
    *made = (churn){table_with(usual_attributes), empty_roster(NARROW, usual_attributes), most};
    add_rows(made->rows, 3 * most);
    add_agents(made->staff, 3 * most);
    return made;
}

static size_t size_of_write(const churn *in) { return 1 + below(one_in(2) ? 3 : in->most); }

void churn_table(churn *in) {
    table *rows = in->rows;
    const size_t count = size_of_write(in);
    const trivet_id *ids = some_ids(&rows->copy, count);
    const trivet_matrix vectors = some_vectors(count);
    trivet_insert_options options = random_labels(rows, count);
    options.ids = ids;
    const trivet_row_changes changes = {.size = sizeof changes,
                                        .count = count,
                                        .ids = ids,
                                        .vectors = one_in(2) ? NULL : &vectors,
                                        .tags = options.tags,
                                        .attributes = options.attributes,
                                        .attribute_count = options.attribute_count};
    switch (rows->copy.count ? below(7) : 0) {
    case 0:
    case 1:
        add_rows(rows, count);
        break;
    case 2:
        upsert_rows(rows, vectors, &options);
        break;
    case 3:
    case 4:
        update_rows(rows, &changes);
        break;
    case 5:
        remove_rows(rows, ids, count);
        break;
    default:
        OK(trivet_table_remove(rows->handle, padded(ids, count), LONG_REMOVAL, NULL, &why));
        mirror_remove(&rows->copy, ids, count);
    }
}

void churn_roster(churn *in) {
    roster *staff = in->staff;
    const size_t count = size_of_write(in);
    const trivet_id *ids = some_ids(&staff->copy, count);
    const trivet_matrix vectors = some_vectors(count + 3);
    trivet_agent_change *changes = changes_for(ids, count);
    for (size_t at = 0; at < count; at++) changes[at] = random_change(staff, ids[at], vectors);
    const request asked = numbered(rows_of(vectors, 0, count < 8 ? count : 8), below(TASK_IDS));
    switch (staff->copy.count ? below(9) : 0) {
    case 0:
    case 1:
        add_agents(staff, count);
        break;
    case 2:
    case 3:
        change(staff, changes, count);
        break;
    case 4:
    case 5:
        assign(staff, &asked);
        break;
    case 6:
        release(staff, ids_from(below(TASK_IDS), 20), 20);
        break;
    case 7:
        dismiss(staff, ids, count);
        break;
    default:
        OK(trivet_roster_remove(staff->handle, padded(ids, count), LONG_REMOVAL, NULL, &why));
        mirror_remove(&staff->copy, ids, count);
    }
}

request queries_for(const churn *in, size_t count) {
    const mirror *copy = &in->rows->copy;
    request asked = request_for(some_vectors(count));
    const trivet_id *ids = some_ids(copy, copy->count + 1);
    trivet_filter *filters = filters_for(in->rows, count, DISTINCT_TAGS, ids, copy->count + 1);
    add_random_lists(filters, count, ids, copy->count + 1);
    add_random_ranges(in->rows, filters, count);
    *filters = *new_filters(1);
    asked.tasks.filters = filters;
    asked.tasks.filter_count = count;
    return asked;
}
