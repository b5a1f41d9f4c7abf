/* Optimal assignment. tests/cli/test_optimal.py holds larger cases to SciPy. */
#include "tests/conformance/support/roster.h"

static roster *one_task_each(trivet_matrix skills) {
    trivet_agent *agents = agents_with(skills);
    for (size_t index = 0; index < skills.rows; index++) agents[index].capacity = 1;
    return roster_of(agents, skills.rows);
}

static request optimally(trivet_matrix vectors) {
    request asked = numbered(vectors, 0);
    asked.optimal = asked.is_curious = true;
    return asked;
}

CASE(an_earlier_task_gives_way_for_a_higher_total, small) {
    const request asked = optimally(MATRIX(2, 4, 3, 1, 0));
    const answer got = assign(one_task_each(MATRIX(2, 1, 0, 0, 1)), &asked);
    EXPECT_IDS(got, 0, 1);
    EXPECT_IDS(got, 1, 0);
    EXPECT(got.better_busy[0] && !got.better_busy[1]);
}

CASE(placing_more_tasks_comes_before_the_total, small) {
    request asked = optimally(MATRIX(2, 1, 0, -1, 0));
    SET_LIST(filter_each_task(&asked)[1].excluded_given,
             ((trivet_filter *)asked.tasks.filters)[1].excluded_given_count,
             trivet_id_of_number(1));
    const answer got = assign(one_task_each(MATRIX(2, 1, 0, -1, 0)), &asked);
    EXPECT(count_outcomes(got, TRIVET_OUTCOME_OK) == 2);
    EXPECT(got.out.scores[0] + got.out.scores[1] < -1.99F);
}

CASE(among_equal_totals_earlier_tasks_come_first, small) {
    const request asked = optimally(repeated(MATRIX(2, 1, 0), 4));
    const answer got = assign(one_task_each(MATRIX(2, 3, 4, 1, 0, 4, 3)), &asked);
    EXPECT_IDS(got, 0, 1);
    EXPECT_IDS(got, 1, 2);
    EXPECT_IDS(got, 2, 0);
    EXPECT_OUTCOME(got, 3, ALL_BUSY);
}

CASE(a_margin_does_not_keep_a_penalty_from_spreading_tasks, small) {
    request asked = optimally(repeated(MATRIX(2, 1, 0), 6));
    asked.margin = 0.05F;
    asked.policy.penalty = 0.1F;
    const answer got = assign(roster_of(agents_with(MATRIX(2, 1, 0, 0.9F, 0.44F)), 2), &asked);
    EXPECT_IDS(got, 3, 0);
    EXPECT_IDS(got, 4, 1);
}

/* With few distinct vectors and values, most rounds have several optimal assignments. */
static void try_every_way(size_t rounds) {
    static const float penalties[] = {0, 0, 0.25F, 0.1F};
    model *term = PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2);
    for (size_t round = 0; round < rounds; round++) {
        note("round %zu", round);
        const size_t agent_count = 2 + below(4);
        const trivet_matrix kinds =
            spread_as(one_in(2) ? TIGHT_CLUSTERS : GAUSSIAN, 1 + below(7), NARROW);
        const trivet_matrix all = zeros(16, NARROW);
        for (size_t row = 0; row < all.rows; row++)
            memcpy(row_of(all, row), row_of(kinds, below(kinds.rows)), NARROW * sizeof(float));
        trivet_agent *agents = random_agents(agent_count, all, 2, usual_attributes);
        for (size_t index = 0; index < agent_count; index++)
            agents[index].capacity = one_in(6) ? TRIVET_UNLIMITED : below(4);
        roster *staff = roster_of(agents, agent_count);
        for (size_t call = 0; call < 2; call++) {
            request asked = random_request(staff, rows_of(all, 8 * call, call ? 6 : 2));
            asked.optimal = asked.is_curious = true;
            asked.policy.penalty = ANY_OF(penalties);
            if (one_in(2)) asked.policy.weight_count = 0;
            if (one_in(3)) asked.tasks.filter_count = 0;
            if (one_in(4)) asked.margin = uniform(0, 0.5F);
            if (round % 8 == 7) {
                use_model(&asked, term, 2);
                asked.policy.model_candidates = below(4);
            }
            assign(staff, &asked);
        }
    }
}

CASE(optimal_equals_trying_every_way_a_few_times, small) { try_every_way(8); }

CASE(optimal_equals_trying_every_way, large) { try_every_way(300); }

static answer assign_unchecked(const roster *staff, const request *asked) {
    DEFAULT(trivet_assign_options, options);
    options.optimal = asked->optimal;
    options.keep_holds = asked->keep_holds;
    const answer got = new_answer(asked->tasks.count, 1, staff->copy.term_count);
    OK(trivet_roster_assign(staff->handle, &asked->tasks, &asked->policy, &options, &got.out,
                            &why));
    return got;
}

/* For equal tasks the loop is optimal, and it is what the rule for ties prefers. */
CASE(equal_tasks_get_what_the_loop_gives_them, large) {
    const trivet_matrix skills[] = {gaussians(300, NARROW), repeated(gaussians(1, NARROW), 300)};
    for (size_t at = 0; at < COUNT(skills); at++) {
        roster *staff = one_task_each(skills[at]);
        request asked = numbered(repeated(gaussians(1, NARROW), 320), 0);
        asked.keep_holds = false;
        const answer in_turn = assign(staff, &asked);
        asked.optimal = true;
        expect_same_answer(assign_unchecked(staff, &asked), in_turn);
    }
}

CASE(rivals_with_deep_lists_get_the_same_on_every_target, large) {
    const request asked = optimally(near(gaussians(1, NARROW), 200, 0.3F));
    const answer got = assign_unchecked(one_task_each(gaussians(500, NARROW)), &asked);
    const answer first = new_answer(got.queries, 1, got.term_count);
    EXPECT(count_outcomes(got, TRIVET_OUTCOME_OK) == 200);
    if (recall_answer(first))
        expect_same_answer(got, first);
    else
        remember_answer(got);
}

CASE(an_optimal_call_replays_holds_and_repeated_ids, small) {
    roster *staff = one_task_each(MATRIX(2, 1, 0, 0, 1, -1, 0));
    const request earlier = numbered(MATRIX(2, -1, 0), 7);
    assign(staff, &earlier);
    request asked = optimally(MATRIX(2, 4, 3, 1, 0, 0, 0, 1, 0, 1, 0));
    asked.tasks.ids = (const trivet_id[]){1, 1, 3, 7, 2};
    const answer got = assign_unchecked(staff, &asked);
    EXPECT_IDS(got, 0, 1);
    EXPECT_IDS(got, 1, 1);
    EXPECT_OUTCOME(got, 2, BAD_INPUT);
    EXPECT_IDS(got, 3, 2);
    EXPECT_IDS(got, 4, 0);
    EXPECT(trivet_roster_list_holds(staff->handle, NULL, NULL, 0) == 3);
}

CASE(an_optimal_call_past_its_limits_takes_no_hold, small) {
    roster *staff = one_task_each(MATRIX(2, 1, 0));
    request asked = numbered(repeated(MATRIX(2, 1, 0), TRIVET_MAX_OPTIMAL_TASKS + 1), 0);
    DEFAULT(trivet_assign_options, options);
    DEFAULT(trivet_results, results);
    options.optimal = true;
    REFUSED(trivet_roster_assign(staff->handle, &asked.tasks, NULL, &options, &results, &why),
            LIMIT, "100001 tasks are past the limit");
    asked = some_tasks(&asked, 0, 2);
    asked.policy.similarity_weight = 1e16F;
    REFUSED(
        trivet_roster_assign(staff->handle, &asked.tasks, &asked.policy, &options, &results, &why),
        LIMIT, "a score is 1e+16");
    options.margin = NAN;
    REFUSED(trivet_roster_assign(staff->handle, &asked.tasks, NULL, &options, &results, &why),
            ARGUMENT, "the margin is nan");
    expect_same_agents(staff);
}
