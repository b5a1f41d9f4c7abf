/* Agents that are updated and removed between calls. */
#include "tests/conformance/support/roster.h"

CASE(a_new_load_moves_the_pick, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    trivet_agent *agents = agents_with(repeated(skill, 2));
    SET_ATTRIBUTES(agents[0], {"load", 0.1F}, {"cost", 1});
    SET_ATTRIBUTES(agents[1], {"load", 0.5F}, {"cost", 1});
    roster *staff = roster_of(agents, 2);
    request asked = request_for(skill);
    SET_WEIGHTS(asked, {"load", -1}, {"cost", -1});
    request ranged = request_for(skill);
    trivet_filter *filter = filter_each_task(&ranged);
    SET_RANGES(*filter, {"load", 0, 0.8F});
    EXPECT_IDS(score(staff, &asked, 2), 0, 0, 1);

    trivet_agent_change *changes = changes_for(ids_from(0, 2), 2);
    SET_ATTRIBUTES(changes[0], {"load", 0.9F});
    change(staff, changes, 2);
    EXPECT_IDS(score(staff, &asked, 2), 0, 1, 0);
    EXPECT_IDS(score(staff, &ranged, 2), 0, 1);
    changes[1].unset = NAMES("cost");
    change(staff, &changes[1], 1);
    EXPECT_IDS(score(staff, &asked, 2), 0, 0);
}

CASE(an_agent_keeps_its_holds_through_any_update, small) {
    const trivet_matrix skills = gaussians(40, NARROW);
    roster *staff = roster_of(agents_with(skills), skills.rows);
    const request asked = numbered(repeated(rows_of(skills, 7, 1), 3), 100);
    const answer first = assign(staff, &asked);
    trivet_agent_change *seventh = changes_for(ids_from(7, 1), 1);
    seventh->capacity = &(const size_t){2};
    for (size_t count = 0; count < 12; count += 3) {
        const trivet_matrix fresh = gaussians(count, NARROW);
        seventh->vectors = &fresh;
        change(staff, seventh, 1);
        expect_same_answer(assign(staff, &asked), first);
        EXPECT(held_by(staff, 7) == 3);
    }
    const request more = request_for(rows_of(staff->copy.members[7]->agent.vectors, 0, 1));
    for (size_t task = 0; task < 2; task++) {
        EXPECT(score(staff, &more, 1).out.ids[0] != 7);
        release(staff, asked.tasks.ids + task, 1);
    }
    EXPECT_IDS(score(staff, &more, 1), 0, 7);
}

CASE(a_removed_agents_tasks_are_assigned_afresh, small) {
    const trivet_matrix skills = gaussians(30, NARROW);
    trivet_agent *agents = agents_with(skills);
    roster *staff = roster_of(agents, skills.rows);
    const request asked = numbered(rows_of(skills, 0, 3), 100);
    assign(staff, &asked);
    EXPECT(dismiss(staff, (trivet_id[]){1, 1, 99}, 3) == 1);
    DEFAULT(trivet_agent_info, info);
    REFUSED(trivet_roster_agent(staff->handle, 1, &info, &why), NOT_FOUND, "no agent with id 1");
    const answer again = assign(staff, &asked);
    EXPECT(again.out.ids[0] == 0 && again.out.ids[1] != 1 && again.out.ids[2] == 2);
    enlist(staff, &agents[1], 1);
    EXPECT(held_by(staff, 1) == 0 && release(staff, asked.tasks.ids, 3) == 3);
}

CASE(a_vacant_place_is_never_chosen, small) {
    const trivet_matrix rows = gaussians(20, NARROW);
    const float weights[] = {1, 0, -1};
    roster *staff = roster_of(agents_with(rows), rows.rows);
    dismiss(staff, (trivet_id[]){0, 19}, 2);
    request asked = request_for(gaussians(1, NARROW));
    for (size_t at = 0; at < COUNT(weights); at++) {
        asked.policy.similarity_weight = weights[at];
        EXPECT(score(staff, &asked, 20).out.counts[0] == 18);
    }
    trivet_filter *filter = filter_each_task(&asked);
    filter->excluded = ids_from(1, 18);
    filter->excluded_count = 18;
    EXPECT_OUTCOME(score(staff, &asked, 1), 0, NONE_ELIGIBLE);
}

CASE(a_roster_without_vectors_changes_too, small) {
    roster *staff = empty_roster(0, usual_attributes);
    const trivet_agent *agents = random_agents(70, zeros(1, 0), 1, usual_attributes);
    enlist(staff, agents, 70);
    for (size_t at = 0; at < 60; at += 2) {
        const trivet_agent_change one = random_change(staff, agents[at].id, zeros(1, 0));
        change(staff, &one, 1);
        dismiss(staff, &agents[at + 1].id, 1);
    }
    reload_roster(staff);
    const request asked = random_request(staff, zeros(4, 0));
    score(staff, &asked, 50);
}

CASE(a_refused_change_changes_no_agent, small) {
    const trivet_matrix rows = gaussians(3, NARROW);
    const trivet_matrix bad = gaussians(2, NARROW);
    const trivet_matrix narrower = gaussians(1, 5);
    row_of(bad, 1)[0] = INFINITY;
    roster *staff = roster_of(agents_with(rows), rows.rows);
    const request asked = request_for(gaussians(2, NARROW));
    score(staff, &asked, 3);
    trivet_agent_change *changes = changes_for(ids_from(0, 2), 2);
    changes[0].name = "new";
    changes[0].vectors = &rows;
    changes[0].tags = &NAMES("new");
    const trivet_agent_change sound = changes[1];
#define REFUSED_WITH(field, value, status, cause)    \
    (changes[1] = sound, changes[1].field = (value), \
     REFUSED(trivet_roster_update(staff->handle, changes, 2, &why), status, cause))
    REFUSED_WITH(id, 9, NOT_FOUND, "agent 1: the roster has no agent with id 9");
    REFUSED_WITH(vectors, &bad, ARGUMENT, "agent 1: vector 1 holds NaN or infinity");
    REFUSED_WITH(vectors, &narrower, ARGUMENT, "agent 1: vectors");
    REFUSED_WITH(tags, (&(trivet_names){NULL, 1}), ARGUMENT, "agent 1: a tag is NULL");
    REFUSED_WITH(unset, NAMES("lode"), NOT_FOUND, "no attribute \"lode\"");
    REFUSED_WITH(min_score, &(const float){NAN}, ARGUMENT, "min_score is NaN");
    REFUSED_WITH(attribute_count, 1, ARGUMENT, "is NULL");
    SET_ATTRIBUTES(changes[1], {"load", INFINITY});
    REFUSED(trivet_roster_update(staff->handle, changes, 2, &why), ARGUMENT, "NaN or infinite");
    SET_ATTRIBUTES(changes[1], {"load", 1});
    changes[1].unset = NAMES("load");
    REFUSED(trivet_roster_update(staff->handle, changes, 2, &why), ARGUMENT, "both set and unset");
    REFUSED(trivet_roster_update(staff->handle, NULL, 1, &why), ARGUMENT, "changes is NULL");
    REFUSED(trivet_roster_remove(staff->handle, NULL, 1, NULL, &why), ARGUMENT, "ids is NULL");
    EXPECT(!trivet_roster_has_tag(staff->handle, "new"));
    expect_same_agents(staff);
    score(staff, &asked, 3);
}
