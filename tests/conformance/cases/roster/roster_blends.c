/* Blends, and skills that are appended. */
#include "tests/conformance/support/roster.h"

CASE(a_blend_draws_skills_together_and_leaves_a_lone_one, small) {
    trivet_agent *agents = agents_with(MATRIX(2, 0, 0, 3, 4));
    agents[0].vectors = MATRIX(2, 2, 0, 0, 5, 0, 0);
    roster *staff = blended_roster(2, usual_attributes, TRIVET_FLOAT32, 1);
    enlist(staff, agents, 2);
    const request asked = request_for(MATRIX(2, 1, 0));
    const answer got = score(staff, &asked, 2);
    /* Halfway between the first skill and the diagonal. */
    EXPECT(fabs(got.out.scores[0] - cos(M_PI / 8)) < 1e-6);
    EXPECT(fabs(got.out.scores[1] - 0.6) < 1e-6);
}

static void live_with_a_blend(trivet_type storage, float blend, size_t count, size_t rounds) {
    note("blend %g", blend);
    const trivet_matrix all = spread_as(COMMON_DIRECTION, 100, NARROW);
    roster *staff = blended_roster(NARROW, usual_attributes, storage, blend);
    enlist(staff, random_agents(count, all, 6, usual_attributes), count);
    for (size_t round = 0; round < rounds; round++) {
        /* One call often changes an agent more than once. */
        trivet_agent_change *changes = NEW(trivet_agent_change, 6);
        const size_t first = below(staff->copy.count - 2);
        for (size_t at = 0; at < 6; at++) {
            changes[at] =
                random_change(staff, staff->copy.members[first + below(3)]->agent.id, all);
            changes[at].appends = round % 3 && !one_in(3);
        }
        change(staff, changes, 6);
        const trivet_id leaver = staff->copy.members[below(staff->copy.count)]->agent.id;
        dismiss(staff, &leaver, 1);
        upsert_agents(staff, random_agents(1, all, 6, usual_attributes), 1);
        if (round % 4 == 1) reload_roster(staff);
        const request asked = random_request(staff, rows_of(all, below(90), 10));
        score(staff, &asked, 4);
    }
}

CASE(a_blend_holds_through_a_few_changes, small) { live_with_a_blend(TRIVET_FLOAT32, 0.5F, 8, 3); }

CASE(a_blend_holds_through_changes_appends_and_saves, large) {
    live_with_a_blend(TRIVET_FLOAT32, 0.5F, 40, 20);
    live_with_a_blend(TRIVET_FLOAT16, 2, 40, 20);
    live_with_a_blend(TRIVET_FLOAT32, NAN, 10, 20);
    live_with_a_blend(TRIVET_FLOAT16, 0, 10, 20);
}

CASE(a_blend_takes_extreme_vectors, small) {
    const trivet_matrix all = extreme_vectors(40);
    roster *staff = blended_roster(NARROW, usual_attributes, TRIVET_FLOAT32, 0.5F);
    enlist(staff, random_agents(12, all, 5, usual_attributes), 12);
    const request asked = request_for(rows_of(all, 0, 10));
    score(staff, &asked, 12);
}
