/* Assignment: capacities, penalties, ties and holds. */
#include "tests/conformance/support/roster.h"

static roster *equal_agents(size_t count, size_t capacity) {
    trivet_agent *agents = agents_with(repeated(MATRIX(3, 1, 2, 3), count));
    for (size_t index = 0; index < count; index++) agents[index].capacity = capacity;
    return roster_of(agents, count);
}

static request equal_tasks(size_t count, trivet_id first_id) {
    return numbered(repeated(MATRIX(3, 3, 2, 1), count), first_id);
}

/* Assigns the tasks as one batch, releases them, and assigns them again in steps. */
static answer assign_whole_and_in_steps(roster *staff, const request *asked, size_t step) {
    const size_t count = asked->tasks.count;
    const answer whole = assign(staff, asked);
    EXPECT(trivet_roster_release(staff->handle, asked->tasks.ids, count) ==
           count_outcomes(whole, TRIVET_OUTCOME_OK));
    const answer stepped = new_answer(count, 1, whole.term_count);
    for (size_t first = 0; first < count; first += step) {
        const request part = some_tasks(asked, first, count - first < step ? count - first : step);
        const answer into = part_of(stepped, first, part.tasks.count);
        OK(trivet_roster_assign(staff->handle, &part.tasks, &part.policy, NULL, &into.out, &why));
    }
    expect_same_answer(stepped, whole);
    expect_same_agents(staff);
    return whole;
}

CASE(ten_agents_of_capacity_5_take_50_of_100_tasks, small) {
    const request asked = equal_tasks(100, 0);
    const answer got = assign(equal_agents(10, 5), &asked);
    for (size_t task = 0; task < 50; task++) {
        EXPECT_IDS(got, task, task / 5);
        EXPECT_OUTCOME(got, 50 + task, ALL_BUSY);
    }
}

CASE(a_penalty_takes_equal_agents_in_turn, small) {
    request asked = equal_tasks(12, 0);
    asked.policy.penalty = 0.25F;
    const answer got = assign_whole_and_in_steps(equal_agents(3, TRIVET_UNLIMITED), &asked, 1);
    for (size_t task = 0; task < 12; task++) EXPECT_IDS(got, task, task % 3);
    EXPECT(got.out.terms[11 * got.term_count + TRIVET_TERM_PENALTY] == -0.75F);
}

CASE(a_penalty_can_sink_an_agent_below_the_least_score, small) {
    request asked = equal_tasks(6, 0);
    asked.policy.penalty = 0.5F;
    asked.policy.min_score = 0;
    const answer got = assign(equal_agents(2, 3), &asked);
    EXPECT(count_outcomes(got, TRIVET_OUTCOME_BELOW_THRESHOLD) == 2);
}

CASE(a_seed_shares_8000_tasks_among_8_equal_agents, large) {
    roster *staff = equal_agents(8, TRIVET_UNLIMITED);
    request asked = equal_tasks(8000, 0);
    asked.policy.seeded = true;
    asked.policy.seed = 42;
    assign_whole_and_in_steps(staff, &asked, 1);
    /* Four standard deviations. */
    for (trivet_id agent = 0; agent < 8; agent++)
        EXPECT(held_by(staff, agent) > 880 && held_by(staff, agent) < 1120);
}

CASE(seeded_ties_go_by_the_seed_and_the_tasks_id, small) {
    enum { AGENTS = 70, TASKS = 8 };
    roster *staff = equal_agents(AGENTS, 1);
    request asked = equal_tasks(TASKS, 0);
    asked.policy.seed = 1;
    EXPECT_IDS(score(staff, &asked, 3), 7, 0, 1, 2);
    asked.policy.seeded = true;
    const answer first = score(staff, &asked, 3);
    asked.tasks.ids = NULL;
    expect_same_answer(score(staff, &asked, 3), first);
    asked.tasks.ids = ids_from(1, TASKS);
    expect_same_answer(part_of(score(staff, &asked, 3), 0, 7), part_of(first, 1, 7));
    asked.policy.seed = 0;
    EXPECT(!has_ids(score(staff, &asked, 3), 0, first.out.ids + 3, 3));
}

CASE(seeded_ties_among_thousands_of_agents, large) {
    roster *staff = equal_agents(5000, 1);
    request asked = equal_tasks(40, TRIVET_NO_ID - 40);
    asked.policy.seeded = true;
    asked.policy.seed = UINT64_MAX;
    score(staff, &asked, 10);
    assign(staff, &asked);
}

/* However long a list of favourites is kept for each task, the earlier tasks use it up. */
static void assign_rivals(size_t agent_count, size_t task_count, float penalty, size_t step) {
    note("penalty %g", penalty);
    trivet_agent *agents = agents_with(gaussians(agent_count, NARROW));
    for (size_t index = 0; index < agent_count; index++)
        agents[index].capacity = penalty > 0 && one_in(2) ? TRIVET_UNLIMITED : below(4);
    request asked = numbered(near(gaussians(1, NARROW), task_count, 0.05F), 1000);
    asked.policy.penalty = penalty;
    assign_whole_and_in_steps(roster_of(agents, agent_count), &asked, step);
}

CASE(tasks_that_prefer_the_same_agents, small) {
    assign_rivals(40, 70, 0, 30);
    assign_rivals(40, 70, 0.1F, 30);
}

CASE(many_tasks_that_prefer_the_same_agents, large) {
    assign_rivals(400, 700, 0, 1);
    assign_rivals(400, 1500, 0.002F, 97);
    assign_rivals(400, 1500, 1, 1000);
}

CASE(random_batches_equal_one_by_one, large) {
    for (size_t round = 0; round < 12; round++) {
        note("round %zu", round);
        const trivet_matrix all = spread_as(round % SPREAD_COUNT, 200, NARROW);
        trivet_agent *agents = random_agents(50, all, 4, usual_attributes);
        for (size_t index = 0; index < 50; index++) agents[index].capacity = below(5);
        roster *staff = roster_of(agents, 50);
        const request asked = random_request(staff, rows_of(all, 0, 120));
        assign_whole_and_in_steps(staff, &asked, 1);
    }
}

CASE(unkept_holds_count_within_the_call_only, small) {
    roster *staff = equal_agents(2, 2);
    const request kept = equal_tasks(1, 100);
    assign(staff, &kept);
    request trial = equal_tasks(5, 0);
    trial.keep_holds = false;
    const answer first = assign(staff, &trial);
    EXPECT(count_outcomes(first, TRIVET_OUTCOME_OK) == 3);
    EXPECT(release(staff, trial.tasks.ids, 5) == 0);
    trial.tasks.ids = NULL;
    expect_same_answer(assign(staff, &trial), first);
    EXPECT(held_by(staff, 0) == 1 && held_by(staff, 1) == 0);
}

CASE(scoring_sees_holds_and_leaves_them, small) {
    roster *staff = equal_agents(3, 2);
    request asked = equal_tasks(3, 0);
    assign(staff, &asked);
    asked.policy.penalty = 0.125F;
    EXPECT_IDS(score(staff, &asked, 3), 0, 2, 1);
    asked.include_busy = true;
    EXPECT_IDS(score(staff, &asked, 3), 0, 2, 1, 0);
    expect_same_agents(staff);
}

CASE(a_replay_repeats_the_picks_and_holds_no_more, small) {
    roster *staff = equal_agents(3, 2);
    request asked = equal_tasks(8, 0);
    asked.policy.penalty = 0.125F;
    const request start = some_tasks(&asked, 0, 4);
    const answer first = assign(staff, &start);
    expect_same_answer(assign(staff, &start), first);
    const answer whole = assign(staff, &asked);
    expect_same_answer(part_of(whole, 0, 4), first);
    expect_same_answer(assign(staff, &asked), whole);
    /* The id decides, whatever the task has become. */
    asked.tasks.vectors = gaussians(8, 3);
    asked.policy.penalty = 0;
    expect_same_answer(assign(staff, &asked), whole);
}

CASE(an_id_repeated_in_a_batch_holds_once, small) {
    roster *staff = equal_agents(3, 1);
    request asked = equal_tasks(4, 0);
    asked.tasks.ids = (trivet_id[]){7, 8, 7, 9};
    const answer got = assign(staff, &asked);
    EXPECT(memcmp(got.out.ids, (trivet_id[]){0, 1, 0, 2}, 4 * sizeof(trivet_id)) == 0);
}

CASE(a_release_frees_one_unit_once, small) {
    roster *staff = equal_agents(2, 2);
    const request asked = equal_tasks(5, 10);
    EXPECT_OUTCOME(assign(staff, &asked), 4, ALL_BUSY);
    EXPECT(release(staff, (trivet_id[]){12, 14, 12, 99, TRIVET_NO_ID}, 5) == 1);
    EXPECT(release(staff, (trivet_id[]){12}, 1) == 0);
    EXPECT(release(staff, NULL, 0) == 0);
    const request last = some_tasks(&asked, 4, 1);
    EXPECT_IDS(assign(staff, &last), 0, 1);
    EXPECT_OUTCOME(assign(staff, &asked), 2, ALL_BUSY);
    EXPECT(release(staff, asked.tasks.ids, 5) == 4);
}

CASE(holds_outlast_inserts_and_many_releases, large) {
    enum { TASKS = 300 };
    const trivet_id *ids = scattered_ids(TASKS);
    roster *staff = empty_roster(NARROW, usual_attributes);
    for (size_t round = 0; round < 25; round++) {
        note("round %zu", round);
        trivet_agent *agents = random_agents(8, gaussians(40, NARROW), 9, usual_attributes);
        for (size_t index = 0; index < 8; index++) agents[index].capacity = below(4);
        enlist(staff, agents, 8);
        request asked = random_request(staff, gaussians(TASKS / 3, NARROW));
        asked.tasks.ids = ids + below(2 * TASKS / 3);
        assign(staff, &asked);
        release(staff, ids + below(2 * TASKS / 3), TASKS / 5);
    }
}
