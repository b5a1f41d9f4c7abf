/* Tables and rosters that live through random upserts, good and refused, and removals. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { TAGS = 6 };

typedef enum id_style { PLAIN, TEXTS, MIXED, ID_STYLES } id_style;

typedef struct plan {
    id_style style;
    size_t steps;
    size_t keys; /* distinct ids. A call has up to half as many items, so some repeat */
} plan;

static const trivet_given_id *random_ids(plan with, size_t count) {
    trivet_given_id *ids = NEW(trivet_given_id, count);
    for (size_t index = 0; index < count; index++) {
        const size_t key = below(with.keys);
        if (with.style == PLAIN || (with.style == MIXED && key % 3 == 0))
            ids[index] = trivet_id_of_number(key);
        else if (with.style == MIXED && key % 3 == 1)
            ids[index] = trivet_id_of_decimal(text("-%zu", key));
        else
            ids[index] = trivet_id_of_string(text("key %zu", key));
    }
    return ids;
}

static const char *random_name(void) { return one_in(2) ? text("name %zu", below(5)) : NULL; }

/* Takes the ids out of the oracle's copy, and returns how many it had. */
static size_t forget(mirror *copy, const trivet_given_id *ids, size_t count) {
    size_t removed = 0;
    for (size_t index = 0; index < count; index++) {
        const member *known = mirror_find(copy, ids[index]);
        if (known) removed += mirror_remove(copy, &known->agent.id, 1);
    }
    return removed;
}

static void list_given_ids(plan with, const trivet_filter *filters, size_t count) {
    for (trivet_filter *filter = (trivet_filter *)filters; count--; filter++) {
        filter->excluded_given_count = filter->excluded_count;
        filter->excluded_given = random_ids(with, filter->excluded_count);
        filter->excluded_count = 0;
        if (!one_in(3)) continue;
        filter->only_given_count = 1 + below(with.keys);
        filter->only_given = random_ids(with, filter->only_given_count);
    }
}

/* The last row is at fault, so that all the others have been taken in by then. */
static void refuse_rows(table *in, trivet_matrix rows, trivet_insert_options options) {
    const size_t last = rows.rows - 1;
    trivet_names *tags = copy_of(options.tags, rows.rows * sizeof *tags);
    tags[0] = NAMES("refused");
    if (one_in(2))
        tags[last] = (trivet_names){NULL, 1};
    else
        row_of(rows, last)[0] = NAN;
    options.tags = tags;
    REFUSED(trivet_table_upsert(in->handle, &rows, &options, &why), ARGUMENT,
            text("row %zu", last));
    EXPECT(!trivet_table_has_tag(in->handle, "refused"));
}

static void write_rows(table *in, plan with) {
    const size_t count = 1 + below(with.keys / 2);
    const trivet_matrix rows = spread_as(one_in(2) ? FEW_VALUES : COMMON_DIRECTION, count, NARROW);
    const trivet_given_id *ids = random_ids(with, count);
    trivet_id *numbers = NEW(trivet_id, count);
    const char **names = NEW(const char *, count);
    for (size_t index = 0; index < count; index++) {
        numbers[index] = ids[index].number;
        names[index] = random_name();
    }
    DEFAULT(trivet_insert_options, options);
    options.ids = with.style == PLAIN ? numbers : NULL;
    options.given_ids = with.style == PLAIN ? NULL : ids;
    options.names = one_in(4) ? NULL : names;
    options.tags = tags_for_rows(count, 2, TAGS);
    if (in->copy.count && one_in(4)) {
        refuse_rows(in, rows, options);
    } else if (in->copy.count && one_in(3)) {
        size_t removed = 0;
        OK(trivet_table_remove_given(in->handle, ids, count, &removed, &why));
        EXPECT(removed == forget(&in->copy, ids, count));
    } else {
        if (one_in(4)) options.tags = NULL;
        upsert_rows(in, rows, &options);
    }
}

static void table_lives(plan with) {
    table *in =
        table_for(NARROW, (trivet_metric)with.style, one_in(3) ? TRIVET_FLOAT16 : TRIVET_FLOAT32);
    for (size_t step = 0; step < with.steps; step++) {
        note("style %d, step %zu", with.style, step);
        write_rows(in, with);
        if (one_in(8)) reload_table(in);
        expect_same_rows(in);
        const trivet_filter *filters = filters_for(in, 2, TAGS, ids_from(0, with.keys), with.keys);
        list_given_ids(with, filters, 2);
        search_filtered(in, gaussians(2, NARROW), with.keys, filters, 2);
        search(in, gaussians(1, NARROW), 3);
    }
}

static void refuse_agents(roster *in, trivet_agent *agents, size_t count) {
    trivet_agent *last = &agents[count - 1];
    agents[0].tags = NAMES("refused");
    if (one_in(2)) {
        last->tags = (trivet_names){NULL, 1};
    } else {
        last->vectors = gaussians(2, NARROW);
        row_of(last->vectors, 1)[0] = NAN;
    }
    REFUSED(trivet_roster_upsert(in->handle, agents, count, &why), ARGUMENT, "agent ");
    EXPECT(!trivet_roster_has_tag(in->handle, "refused"));
}

static void write_agents(roster *in, plan with) {
    const size_t count = 1 + below(with.keys / 2);
    const trivet_given_id *ids = random_ids(with, count);
    trivet_agent *agents =
        random_agents(count, spread_as(FEW_VALUES, 20, NARROW), 1 + below(4), usual_attributes);
    for (size_t index = 0; index < count; index++) {
        agents[index].id = ids[index].number;
        agents[index].given_id = with.style == PLAIN ? NULL : &ids[index];
        agents[index].name = random_name();
        if (one_in(2)) agents[index].capacity = below(3);
    }
    if (in->copy.count && one_in(4)) {
        refuse_agents(in, agents, count);
    } else if (in->copy.count && one_in(4)) {
        size_t removed = 0;
        OK(trivet_roster_remove_given(in->handle, ids, count, &removed, NULL, &why));
        EXPECT(removed == forget(&in->copy, ids, count));
    } else {
        upsert_agents(in, agents, count);
    }
}

static void roster_lives(plan with) {
    roster *in = roster_for(NARROW, usual_attributes, one_in(3) ? TRIVET_FLOAT16 : TRIVET_FLOAT32);
    for (size_t step = 0; step < with.steps; step++) {
        note("style %d, step %zu", with.style, step);
        write_agents(in, with);
        if (one_in(8)) reload_roster(in);
        expect_same_agents(in);
        const request asked = random_request(in, gaussians(3, NARROW));
        list_given_ids(with, asked.tasks.filters, asked.tasks.filter_count);
        score(in, &asked, one_in(2) ? 2 : with.keys);
        assign(in, &asked);
    }
}

CASE(a_table_follows_its_upserts, small) {
    for (id_style style = 0; style < ID_STYLES; style++) table_lives((plan){style, 5, 20});
}

CASE(a_roster_follows_its_upserts, small) {
    for (id_style style = 0; style < ID_STYLES; style++) roster_lives((plan){style, 5, 12});
}

CASE(a_table_follows_many_upserts, large) {
    for (id_style style = 0; style < ID_STYLES; style++) table_lives((plan){style, 40, 400});
}

CASE(a_roster_follows_many_upserts, large) {
    for (id_style style = 0; style < ID_STYLES; style++) roster_lives((plan){style, 40, 200});
}
