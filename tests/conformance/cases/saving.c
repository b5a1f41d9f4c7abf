/* What is saved and loaded gives the same bits. tests/unit/test_saved.c has the files' faults. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

static void destroy_snapshot(void *snapshot) { trivet_snapshot_destroy(snapshot); }

CASE(rows_of_any_size_come_back_with_their_scores, small) {
    const trivet_matrix rows = extreme_vectors(70);
    table *in = table_of(rows);
    reload_table(in);
    reload_table(in);
    search(in, extreme_vectors(12), 70);
}

CASE(a_snapshot_has_the_rows_as_they_were_given, small) {
    const float sizes[] = {1, 1e30F, 1e-30F, 1e-42F, 0};
    for (size_t at = 0; at < COUNT(sizes); at++) {
        const trivet_matrix rows = scaled_by(gaussians(3, NARROW), sizes[at]);
        trivet_snapshot *snapshot = NULL;
        OK(trivet_table_snapshot(table_of(rows)->handle, &snapshot, &why));
        defer(destroy_snapshot, snapshot);
        DEFAULT(trivet_part, part);
        EXPECT(trivet_snapshot_find(snapshot, "vectors", &part));
        EXPECT(part.rows == rows.rows && part.columns == NARROW);
        expect_same_floats(part.data, rows.data, rows.rows * NARROW);
    }
}

CASE(a_loaded_table_numbers_on_from_the_same_id, small) {
    const trivet_matrix row = gaussians(1, NARROW);
    table *in = table_of(repeated(row, 5));
    remove_rows(in, ids_from(0, 5), 5);
    reload_table(in);
    insert(in, row, NULL, NULL);
    EXPECT_IDS(search(in, row, 2), 0, 5);
}

CASE(tags_and_names_of_any_bytes_are_saved, small) {
    char *longest = memset(NEW(char, TRIVET_MAX_NAME_BYTES + 1), '"', TRIVET_MAX_NAME_BYTES);
    const trivet_names words = NAMES("", "\xff\n", longest);
    trivet_agent *agents = agents_with(gaussians(3, NARROW));
    request asked = request_for(gaussians(3, NARROW));
    trivet_filter *filters = filter_each_task(&asked);
    for (size_t at = 0; at < 3; at++) {
        agents[at].name = words.items[at];
        filters[at].require = agents[at].tags = (trivet_names){words.items + at, 1};
    }
    roster *staff = empty_roster(NARROW, words);
    reload_roster(staff);
    enlist(staff, agents, 3);
    reload_roster(staff);
    const answer found = score(staff, &asked, 3);
    for (size_t at = 0; at < 3; at++) EXPECT_IDS(found, at, at);
}

CASE(holds_are_saved_with_their_picks, small) {
    const trivet_matrix rows = gaussians(30, NARROW);
    roster *staff = roster_of(random_agents(20, rows, 3, usual_attributes), 20);
    request asked = numbered(rows_of(rows, 0, 9), 0);
    asked.policy.penalty = 0.05F;
    const answer first = assign(staff, &asked);
    reload_roster(staff);
    expect_same_answer(assign(staff, &asked), first);
    EXPECT(release(staff, asked.tasks.ids, 9) == 9);
}

CASE(every_step_and_activation_is_saved, large) {
    model *nets[] = {every_kind_of_step(333), every_activation(7)};
    nets[0]->net.steps[2].alpha = 0.3F;
    for (size_t at = 0; at < COUNT(nets); at++) {
        reload_model(nets[at]);
        predict(nets[at], gaussians(5, nets[at]->net.input_width));
    }
}
