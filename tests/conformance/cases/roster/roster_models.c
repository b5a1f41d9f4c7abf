/* The model's term in an agent's score. */
#include "tests/conformance/support/roster.h"

/* Output 0 is the feature plus 10 times the second input, and output 1 is minus that input. */
static model *linear_term(void) {
    model *term = PERCEPTRON(TRIVET_ACTIVATION_NONE, 2, 2);
    term->net.steps[0].weights = MATRIX(2, 1, 10, 0, -1);
    term->net.steps[0].bias = (trivet_matrix){0};
    return term;
}

/* For the task (1, 0, 0), agents 0 to 4 come in that order; by cost, in the other. 4 has no cost.
 */
static trivet_agent *five_agents(void) {
    trivet_agent *agents = agents_with(MATRIX(3, 1, 0, 0, 3, 4, 0, 0, 1, 0, -3, 4, 0, -1, 0, 0));
    for (size_t index = 0; index < 4; index++)
        SET_ATTRIBUTES(agents[index], {"cost", (float)index});
    return agents;
}

static request tasks_with_cost_model(size_t count) {
    request asked = numbered(repeated(MATRIX(3, 1, 0, 0), count), 0);
    use_model(&asked, linear_term(), 0);
    asked.tasks.features = near(MATRIX(1, 0.5F), count, 0);
    static trivet_names second;
    second = (trivet_names){usual_attributes.items + 1, 1};
    asked.policy.model_attributes = &second;
    return asked;
}

CASE(a_model_term_worked_by_hand, small) {
    roster *staff = roster_of(five_agents(), 5);
    request asked = tasks_with_cost_model(1);
    asked.policy.model_weight = 2;
    const answer got = score(staff, &asked, 5);
    EXPECT_IDS(got, 0, 3, 2, 1, 0);
    EXPECT(got.out.terms[TRIVET_TERM_MODEL] == 61 && fabs(got.out.scores[0] - 60.4) < 1e-5);
    asked.policy.model_output = 1;
    SET_DEFAULTS(asked, {"cost", -9});
    EXPECT_IDS(score(staff, &asked, 2), 0, 4, 0);
}

CASE(only_the_candidates_can_be_chosen, small) {
    trivet_agent *agents = five_agents();
    agents[0].capacity = 0;
    roster *staff = roster_of(agents, 5);
    request asked = tasks_with_cost_model(1);
    asked.policy.model_candidates = 2;
    EXPECT_IDS(score(staff, &asked, 5), 0, 2, 1);
    asked.include_busy = true;
    EXPECT_IDS(score(staff, &asked, 5), 0, 1, 0);
    asked.policy.model_candidates = SIZE_MAX;
    EXPECT_IDS(score(staff, &asked, 5), 0, 3, 2, 1, 0);
}

CASE(least_scores_wait_for_the_model, small) {
    trivet_agent *agents = five_agents();
    agents[1].min_score = 5;
    agents[2].min_score = 25;
    roster *staff = roster_of(agents, 5);
    request asked = tasks_with_cost_model(1);
    asked.policy.min_score = 2;
    EXPECT_IDS(score(staff, &asked, 5), 0, 3, 1);
    asked.policy.model_candidates = 3;
    EXPECT_IDS(score(staff, &asked, 5), 0, 1);
    asked.policy.model_candidates = 1;
    EXPECT_OUTCOME(score(staff, &asked, 5), 0, BELOW_THRESHOLD);
}

CASE(bad_features_and_scores_that_overflow, small) {
    roster *staff = roster_of(five_agents(), 5);
    request asked = tasks_with_cost_model(5);
    asked.tasks.features = MATRIX(1, 0, NAN, -INFINITY, 3e38F, -3e38F);
    asked.policy.model_weight = 4;
    const answer answers[] = {score(staff, &asked, 2), assign(staff, &asked)};
    for (size_t index = 0; index < COUNT(answers); index++) {
        EXPECT_OUTCOME(answers[index], 0, OK);
        EXPECT(count_outcomes(answers[index], TRIVET_OUTCOME_BAD_INPUT) == 2);
        EXPECT(count_outcomes(answers[index], TRIVET_OUTCOME_BELOW_THRESHOLD) == 2);
    }
}

CASE(candidates_change_as_agents_fill, small) {
    trivet_agent *agents = five_agents();
    for (size_t index = 0; index < 5; index++) agents[index].capacity = 1;
    request asked = tasks_with_cost_model(5);
    asked.policy.model_candidates = 2;
    const answer got = assign(roster_of(agents, 5), &asked);
    EXPECT(memcmp(got.out.ids, (trivet_id[]){1, 2, 3, 0, TRIVET_NO_ID}, 5 * sizeof(trivet_id)) ==
           0);
    EXPECT_OUTCOME(got, 4, ALL_BUSY);
}

CASE(a_model_takes_features_attributes_or_both, small) {
    roster *staff = roster_of(random_agents(12, gaussians(20, NARROW), 3, usual_attributes), 12);
    request asked = request_for(gaussians(3, NARROW));
    use_model(&asked, linear_term(), 0);
    asked.policy.model_attributes = &NAMES("success", "load");
    score(staff, &asked, 4);
    use_model(&asked, linear_term(), 2);
    asked.policy.model_attributes = &(trivet_names){0};
    score(staff, &asked, 4);
    use_model(&asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
    asked.policy.model_attributes = NULL;
    asked.policy.similarity_weight = 0;
    score(staff, &asked, 4);
}

CASE(a_model_term_over_many_pairs, large) {
    const size_t candidates[] = {0, 1, 33, 300};
    roster *staff = roster_of(random_agents(700, gaussians(999, NARROW), 3, usual_attributes), 700);
    request asked = request_for(gaussians(300, NARROW));
    use_model(&asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
    for (size_t index = 0; index < COUNT(candidates); index++) {
        asked.policy.model_candidates = candidates[index];
        score(staff, &asked, 5);
    }
}

/* The policy's, the task's and the agent's own, in turn. */
static void expect_least_scores_exact(request asked, float least, trivet_outcome due) {
    asked.keep_holds = false;
    for (size_t owner = 0; owner < 3; owner++) {
        trivet_agent *agent = five_agents() + 1;
        asked.policy.min_score = owner == 0 ? least : -INFINITY;
        filter_each_task(&asked)->min_score = owner == 1 ? least : -INFINITY;
        agent->min_score = owner == 2 ? least : -INFINITY;
        roster *staff = roster_of(agent, 1);
        EXPECT(score(staff, &asked, 1).out.outcomes[0] == due);
        EXPECT(assign(staff, &asked).out.outcomes[0] == due);
    }
}

CASE(least_scores_are_exact_to_the_last_bit_with_a_model_or_without, small) {
    const request requests[] = {request_for(MATRIX(3, 1, 0, 0)), tasks_with_cost_model(1)};
    for (const request *asked = requests; asked < requests + COUNT(requests); asked++) {
        const float reached = score(roster_of(five_agents() + 1, 1), asked, 1).out.scores[0];
        expect_least_scores_exact(*asked, reached, TRIVET_OUTCOME_OK);
        expect_least_scores_exact(*asked, nextafterf(reached, INFINITY),
                                  TRIVET_OUTCOME_BELOW_THRESHOLD);
    }
}
