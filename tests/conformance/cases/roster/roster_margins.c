/* Margins, better agents that were busy, and explanations. */
#include "tests/conformance/support/roster.h"

static roster *specialist_and_stranger(void) {
    trivet_agent *agents = agents_with(MATRIX(2, 1, 0, 3, 4));
    agents[0].capacity = 1;
    return roster_of(agents, 2);
}

static request two_alike(float margin) {
    request asked = numbered(MATRIX(2, 1, 0, 1, 0), 0);
    asked.margin = margin;
    asked.is_curious = true;
    return asked;
}

CASE(a_task_whose_specialist_is_full_says_so_or_waits, small) {
    request asked = two_alike(INFINITY);
    answer got = assign(specialist_and_stranger(), &asked);
    EXPECT_IDS(got, 1, 1);
    EXPECT(!got.better_busy[0] && got.better_busy[1]);
    asked = two_alike(0.41F);
    EXPECT_IDS(assign(specialist_and_stranger(), &asked), 1, 1);
    asked = two_alike(0.39F);
    got = assign(specialist_and_stranger(), &asked);
    EXPECT_OUTCOME(got, 1, ALL_BUSY);
    EXPECT(trivet_explanations_at(got.out.explanations, 1).obstacle == TRIVET_OBSTACLE_CAPACITY);
}

CASE(a_margin_of_0_allows_an_equal_agent, small) {
    trivet_agent *agents = agents_with(MATRIX(2, 1, 0, 2, 0));
    agents[0].capacity = 1;
    const request asked = two_alike(0);
    const answer got = assign(roster_of(agents, 2), &asked);
    EXPECT_IDS(got, 1, 1);
    EXPECT(!got.better_busy[1]);
}

CASE(a_busy_agent_that_would_refuse_the_task_holds_nobody_back, small) {
    trivet_agent *agents = agents_with(MATRIX(2, 1, 0, 3, 4));
    agents[0].capacity = 0;
    agents[0].min_score = 2;
    const request asked = two_alike(0);
    EXPECT_IDS(assign(roster_of(agents, 2), &asked), 0, 1);
}

CASE(with_nobody_eligible_the_most_similar_agent_is_named, small) {
    trivet_agent *agents = agents_with(MATRIX(2, 0, 1, 1, 0));
    SET_ATTRIBUTES(agents[1], {"load", 0.5F});
    request asked = numbered(repeated(MATRIX(2, 4, 3), 4), 0);
    asked.is_curious = true;
    SET_WEIGHTS(asked, {"cost", 1});
    trivet_filter *filters = filter_each_task(&asked);
    filters[0].require = NAMES("gpu");
    SET_RANGES(filters[1], {"load", 0, 0.25F});
    SET_LIST(filters[2].excluded_given, filters[2].excluded_given_count, trivet_id_of_number(1));
    const answer got = assign(roster_of(agents, 2), &asked);
    const trivet_obstacle due[] = {TRIVET_OBSTACLE_TAGS, TRIVET_OBSTACLE_RANGE,
                                   TRIVET_OBSTACLE_EXCLUDED, TRIVET_OBSTACLE_ATTRIBUTE};
    for (size_t task = 0; task < COUNT(due); task++) {
        const trivet_explanation nearest = trivet_explanations_at(got.out.explanations, task);
        EXPECT_OUTCOME(got, task, NONE_ELIGIBLE);
        EXPECT(nearest.agent.plain_id == 1 && nearest.obstacle == due[task]);
        EXPECT(fabsf(nearest.score - 0.8F) < 1e-6F);
    }
}

static void assign_at_random(size_t rounds, size_t agent_count, size_t task_count) {
    static const float margins[] = {INFINITY, 0, 0.02F, 0.3F};
    model *term = PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2);
    size_t better_busy = 0;
    for (size_t round = 0; round < rounds; round++) {
        note("round %zu", round);
        const trivet_matrix all =
            spread_as(round % SPREAD_COUNT, 2 * task_count + agent_count, NARROW);
        trivet_agent *agents = random_agents(agent_count, all, 3, usual_attributes);
        for (size_t index = 0; index < agent_count; index++) agents[index].capacity = below(4);
        roster *staff = roster_of(agents, agent_count);
        for (size_t call = 0; call < 2; call++) {
            request asked = random_request(staff, rows_of(all, call * task_count, task_count));
            asked.margin = ANY_OF(margins);
            asked.is_curious = !one_in(4);
            if (round % 4 == 3) {
                use_model(&asked, term, 2);
                asked.policy.model_candidates = below(5);
            }
            const answer got = assign(staff, &asked);
            for (size_t task = 0; got.better_busy && task < task_count; task++)
                better_busy += got.better_busy[task];
        }
    }
    EXPECT(better_busy > 0);
}

CASE(margins_under_a_few_random_policies, small) { assign_at_random(4, 12, 10); }

CASE(margins_under_random_policies, large) { assign_at_random(20, 70, 60); }

/* The lists with busy agents run out too, and so begin new windows. */
CASE(margins_for_tasks_that_prefer_the_same_agents, large) {
    trivet_agent *agents = agents_with(gaussians(300, NARROW));
    for (size_t index = 0; index < 300; index++) agents[index].capacity = below(4);
    request asked = numbered(near(gaussians(1, NARROW), 400, 0.05F), 1000);
    asked.is_curious = true;
    asked.margin = 0.25F;
    asked.policy.penalty = 0.1F;
    const answer got = assign(roster_of(agents, 300), &asked);
    EXPECT(count_outcomes(got, TRIVET_OUTCOME_OK) > 30 &&
           count_outcomes(got, TRIVET_OUTCOME_ALL_BUSY) > 30);
}
