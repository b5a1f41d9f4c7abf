/* What an agent scores, and whether it is eligible. */
#include "tests/conformance/support/roster.h"

/* For the task (1, 0, 0), agents 0 to 3 have cosines 1, 0.6, 0 and -1. Agent 3 has no load. */
static trivet_agent *four_agents(void) {
    trivet_agent *agents = agents_with(MATRIX(3, 1, 0, 0, 3, 4, 0, 0, 1, 0, -1, 0, 0));
    SET_ATTRIBUTES(agents[0], {"load", 0.75F}, {"cost", 2});
    SET_ATTRIBUTES(agents[1], {"cost", 1}, {"load", 0.25F});
    SET_ATTRIBUTES(agents[2], {"load", 0});
    SET_ATTRIBUTES(agents[3], {"cost", 4});
    agents[1].name = "r\xC3\xA9vision";
    return agents;
}

static request tasks_along_x(size_t count) {
    return request_for(repeated(MATRIX(3, 1, 0, 0), count));
}

CASE(a_score_and_its_terms_worked_by_hand, small) {
    request asked = tasks_along_x(1);
    asked.policy.similarity_weight = 2;
    SET_WEIGHTS(asked, {"cost", 0.5F}, {"load", -4});
    const answer got = score(roster_of(four_agents(), 4), &asked, 3);
    EXPECT_IDS(got, 0, 1, 0);
    const double terms[] = {1.2, 0, 0, -1, 0.5, 0};
    EXPECT(fabs(got.out.scores[0] - 0.7) < 1e-6);
    for (size_t term = 0; term < COUNT(terms); term++)
        EXPECT(fabs(got.out.terms[term] - terms[term]) < 1e-6);
}

CASE(a_missing_attribute_needs_a_default_only_if_weighted, small) {
    roster *staff = roster_of(four_agents(), 4);
    request asked = tasks_along_x(1);
    SET_WEIGHTS(asked, {"load", 0}, {"success", -0.0F});
    EXPECT_IDS(score(staff, &asked, 4), 0, 0, 1, 2, 3);
    SET_WEIGHTS(asked, {"load", -1});
    EXPECT_IDS(score(staff, &asked, 4), 0, 1, 0, 2);
    SET_DEFAULTS(asked, {"load", -5});
    EXPECT_IDS(score(staff, &asked, 4), 0, 3, 1, 0, 2);
    SET_WEIGHTS(asked, {"success", 1e-30F});
    EXPECT_OUTCOME(score(staff, &asked, 4), 0, NONE_ELIGIBLE);
}

CASE(ranges_include_their_ends_and_use_defaults, small) {
    roster *staff = roster_of(four_agents(), 4);
    request asked = tasks_along_x(5);
    trivet_filter *filters = filter_each_task(&asked);
    SET_RANGES(filters[0], {"load", 0.25F, 0.75F});
    SET_RANGES(filters[1], {"load", -INFINITY, INFINITY});
    SET_RANGES(filters[2], {"load", 0, 0.5F}, {"load", 0.1F, 1}, {"cost", 1, 1});
    SET_RANGES(filters[3], {"load", nextafterf(0.25F, 1), nextafterf(0.75F, 0)});
    SET_RANGES(filters[4], {"load", -0.0F, -0.0F});
    answer got = score(staff, &asked, 4);
    EXPECT_IDS(got, 0, 0, 1);
    EXPECT_IDS(got, 1, 0, 1, 2);
    EXPECT_IDS(got, 2, 1);
    EXPECT_OUTCOME(got, 3, NONE_ELIGIBLE);
    EXPECT_IDS(got, 4, 2);
    SET_DEFAULTS(asked, {"load", 0.5F});
    EXPECT_IDS(score(staff, &asked, 4), 3, 3);
}

CASE(a_negative_weight_applies_to_the_best_cosine, small) {
    trivet_agent *agents = four_agents();
    agents[3].vectors = MATRIX(3, -1, 0, 0, 4, 3, 0);
    request asked = tasks_along_x(1);
    asked.policy.similarity_weight = -1;
    EXPECT_IDS(score(roster_of(agents, 4), &asked, 4), 0, 2, 1, 3, 0);
}

CASE(without_similarity_no_vectors_are_needed, small) {
    trivet_agent *agents = four_agents();
    agents[1].vectors = (trivet_matrix){0};
    agents[2].vectors = zeros(1, 3);
    roster *staff = roster_of(agents, 4);
    request asked = tasks_along_x(1);
    EXPECT_IDS(score(staff, &asked, 4), 0, 0, 2, 3);
    asked.policy.similarity_weight = 0;
    SET_WEIGHTS(asked, {"cost", -1});
    const trivet_matrix unread[] = {{0}, zeros(1, 3), MATRIX(3, NAN, 0, 0)};
    for (size_t index = 0; index < COUNT(unread); index++) {
        asked.tasks.vectors = unread[index];
        EXPECT_IDS(score(staff, &asked, 4), 0, 1, 0, 3);
    }
}

CASE(a_roster_of_dimension_zero, small) {
    const trivet_matrix none = zeros(70, 0);
    roster *staff = roster_of(random_agents(none.rows, none, 0, usual_attributes), none.rows);
    for (size_t round = 0; round < 4; round++) {
        const request asked = random_request(staff, rows_of(none, 0, 5));
        score(staff, &asked, 8);
        assign(staff, &asked);
    }
}

CASE(each_least_score_applies_before_ranking, small) {
    trivet_agent *agents = four_agents();
    agents[0].min_score = 1.5F;
    agents[2].min_score = 0;
    roster *staff = roster_of(agents, 4);
    request asked = tasks_along_x(3);
    trivet_filter *filters = filter_each_task(&asked);
    filters[1].min_score = 0.5F;
    filters[2].min_score = 0.9F;
    asked.policy.min_score = -0.5F;
    const answer got = score(staff, &asked, 3);
    EXPECT_IDS(got, 0, 1, 2);
    EXPECT_IDS(got, 1, 1);
    EXPECT_OUTCOME(got, 2, BELOW_THRESHOLD);
    EXPECT_IDS(score(staff, &asked, 1), 0, 1);
    SET_WEIGHTS(asked, {"load", 1});
    EXPECT_IDS(score(staff, &asked, 1), 2, 0);
}

CASE(outcomes_are_tried_in_order, small) {
    trivet_agent *agents = four_agents();
    agents[0].capacity = 0;
    agents[0].tags = NAMES("busy", "some");
    agents[3].tags = NAMES("some");
    roster *staff = roster_of(agents, 4);
    EXPECT(trivet_roster_has_tag(staff->handle, "busy") &&
           !trivet_roster_has_tag(staff->handle, "b"));
    request asked = request_for(near(MATRIX(3, 1, 0, 0), 5, 0));
    trivet_filter *filters = filter_each_task(&asked);
    row_of(asked.tasks.vectors, 1)[0] = 0;
    filters[1].require = filters[2].require = NAMES("unknown");
    filters[3].require = NAMES("busy");
    filters[4].require = NAMES("some");
    for (size_t task = 1; task < 5; task++) filters[task].min_score = task == 3 ? 9 : 0.5F;
    asked.keep_holds = false;
    const answer answers[] = {score(staff, &asked, 2), assign(staff, &asked)};
    for (size_t index = 0; index < COUNT(answers); index++)
        for (size_t task = 0; task < 5; task++) EXPECT(answers[index].out.outcomes[task] == task);
    asked.include_busy = true;
    const answer with_busy = score(staff, &asked, 2);
    EXPECT_OUTCOME(with_busy, 3, BELOW_THRESHOLD);
    EXPECT_IDS(with_busy, 4, 0);
}

CASE(no_agents_or_no_tasks, small) {
    roster *staff = empty_roster(3, (trivet_names){0});
    const request asked = numbered(gaussians(2, 3), 0);
    const request nothing = numbered(zeros(0, 3), 0);
    enlist(staff, NULL, 0);
    EXPECT_OUTCOME(score(staff, &asked, 2), 1, NONE_ELIGIBLE);
    EXPECT_OUTCOME(assign(staff, &asked), 1, NONE_ELIGIBLE);
    enlist(staff, agents_with(gaussians(2, 3)), 2);
    score(staff, &nothing, 2);
    assign(staff, &nothing);
    EXPECT_OUTCOME(assign(staff, &asked), 1, OK);
}

static void expect_no_edge_from_many_vectors(size_t count) {
    const trivet_matrix task = gaussians(1, NARROW);
    trivet_agent *agents = agents_with(near(task, 4, 1));
    agents[1].vectors = near(task, count, 0.2F);
    agents[2].vectors = task;
    agents[3].vectors = scaled_by(task, -1);
    roster *staff = roster_of(agents, 4);
    const request asked = request_for(task);
    EXPECT_IDS(score(staff, &asked, 3), 0, 2, 1, 0);
}

CASE(an_agent_with_50_vectors_appears_once, small) { expect_no_edge_from_many_vectors(50); }

CASE(an_agent_with_5000_vectors_appears_once, large) { expect_no_edge_from_many_vectors(5000); }

CASE(agents_with_hundreds_of_vectors, large) {
    const trivet_matrix all = spread_as(TIGHT_CLUSTERS, 1500, WIDE);
    roster *staff = roster_of(random_agents(25, all, 400, usual_attributes), 25);
    request asked = request_for(near(all, 19, 0.5F));
    const float weights[] = {1, -1};
    for (size_t index = 0; index < COUNT(weights); index++) {
        asked.policy.similarity_weight = weights[index];
        score(staff, &asked, 1);
        score(staff, &asked, 7);
    }
}

CASE(thousands_of_agents_and_of_tasks, large) {
    const trivet_matrix all = spread_as(COMMON_DIRECTION, 9000, NARROW);
    roster *many = roster_of(random_agents(6000, all, 3, usual_attributes), 6000);
    roster *few = roster_of(random_agents(30, all, 3, usual_attributes), 30);
    for (size_t round = 0; round < 4; round++) {
        note("round %zu", round);
        request asked = random_request(many, rows_of(all, round, 9));
        score(many, &asked, round % 2 ? 5 : 3000);
        asked = random_request(few, rows_of(all, round, 2500));
        score(few, &asked, 3);
    }
}

CASE(all_sixteen_attributes_sum_in_the_rosters_order, small) {
    const char **names = NEW(const char *, TRIVET_MAX_ATTRIBUTES);
    for (size_t index = 0; index < TRIVET_MAX_ATTRIBUTES; index++)
        names[index] = text("attribute %zu", index * 7 % TRIVET_MAX_ATTRIBUTES);
    const trivet_names attributes = {names, TRIVET_MAX_ATTRIBUTES};
    roster *staff = empty_roster(NARROW, attributes);
    for (size_t round = 0; round < 4; round++) {
        enlist(staff, random_agents(20, gaussians(30, NARROW), 3, attributes), 20);
        const request asked = random_request(staff, gaussians(4, NARROW));
        score(staff, &asked, 6);
    }
}

/* A huge term rounds the others away, so that scores tie; a tiny one leaves them denormal. */
CASE(weights_of_every_magnitude, large) {
    const float sizes[] = {1e-42F, 1e-20F, 1e-3F, 3e6F, TRIVET_MAX_MAGNITUDE};
    trivet_agent *agents = agents_with(gaussians(200, NARROW));
    for (size_t index = 0; index < 200; index++) {
        const float load = (float)below(3) - 1;
        SET_ATTRIBUTES(agents[index], {"load", load}, {"cost", load * TRIVET_MAX_MAGNITUDE});
    }
    roster *staff = roster_of(agents, 200);
    request asked = request_for(gaussians(5, NARROW));
    for (size_t index = 0; index < 2 * COUNT(sizes) * COUNT(sizes); index++) {
        const float weight = sizes[index / 2 % COUNT(sizes)];
        asked.policy.similarity_weight =
            sizes[index / 2 / COUNT(sizes)] * (index % 3 ? 1.0F : -1.0F);
        note("weights %g and %g", asked.policy.similarity_weight, weight);
        SET_WEIGHTS(asked, {index % 2 ? "load" : "cost", weight});
        score(staff, &asked, 6);
    }
}
