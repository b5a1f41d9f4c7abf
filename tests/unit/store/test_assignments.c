/* Another thread's call between an assignment's search and its commit. The roster must end as if
 * one of the two had come wholly before the other. */
#include "ops/roster/roster.h"
#include "tests/unit/store/stores.h"

enum { TASKS = 3 };

typedef void intrusion(void);

static trivet_roster *roster;
static intrusion *_Atomic pending;
static size_t commits;

static trivet_filter filter;
static trivet_policy policy;
static trivet_assign_options options;

static void *intrude(void *unused) {
    (void)unused;
    atomic_exchange(&pending, NULL)();
    return NULL;
}

trivet_status real_commit(void *routing, trivet_error *error) __asm__("__real_trivet_picks_commit");
trivet_status wrap_commit(void *routing, trivet_error *error) __asm__("__wrap_trivet_picks_commit");

trivet_status wrap_commit(void *routing, trivet_error *error) {
    const size_t earlier = commits;
    if (pending) run_on_threads(1, intrude, NULL);
    commits = earlier + 1;
    return real_commit(routing, error);
}

static const char *const on[] = {"on"};

static void add_agent(trivet_id id, float x, float y) {
    const float vector[] = {x, y};
    const trivet_attribute load = {"load", 0};
    DECLARE(trivet_agent, agent);
    agent.id = id;
    agent.vectors = trivet_matrix_of(vector, 1, 2);
    agent.tags = (trivet_names){on, 1};
    agent.attributes = &load;
    agent.attribute_count = 1;
    agent.capacity = 2;
    ASSERT_OK(trivet_roster_insert(roster, &agent, 1, NULL));
}

static void start_afresh(void) {
    trivet_roster_destroy(roster);
    DECLARE(trivet_roster_options, with_load);
    with_load.attributes = (trivet_names){(const char *[]){"load"}, 1};
    ASSERT_OK(trivet_roster_create(cpu(), 2, &with_load, &roster, NULL));
    add_agent(1, 1, 0);
    add_agent(2, 1, 1);
    add_agent(3, 0, 1);
    ASSERT_OK(trivet_roster_set_time(roster, 100, NULL));
    trivet_filter_init(&filter, sizeof filter);
    trivet_policy_init(&policy, sizeof policy);
    trivet_assign_options_init(&options, sizeof options);
}

/* Assigns the tasks 10, 11 and 12, which all like agent 1 best and agent 3 least. Left alone they
 * get 1, 1 and 2. Returns how many times it searched. */
static size_t assign_beside(intrusion *other) {
    static const float vectors[TASKS][2] = {{1, 0}, {1, 0}, {1, 0}};
    const trivet_given_id ids[TASKS] = {NUMBER(10), NUMBER(11), NUMBER(12)};
    DECLARE(trivet_tasks, tasks);
    tasks.count = TASKS;
    tasks.given_ids = ids;
    tasks.vectors = trivet_matrix_of(*vectors, TASKS, 2);
    tasks.filters = &filter;
    tasks.filter_count = 1;
    trivet_id agents[TASKS];
    trivet_hold_token tokens[TASKS];
    options.tokens = tokens;
    const trivet_results results = {.size = sizeof results, .ids = agents};
    pending = other;
    commits = 0;
    ASSERT_OK(trivet_roster_assign(roster, &tasks, &policy, &options, &results, NULL));
    options.tokens = NULL;
    const size_t searches = commits;

    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_holds(roster, &list, NULL));
    for (const trivet_hold *hold = list->holds; hold < list->holds + list->count; hold++) {
        const size_t task = hold->task.number - 10;
        ENSURE(task >= TASKS ||
               (agents[task] == hold->agent.number && tokens[task] == hold->token));
        ENSURE(hold == list->holds || hold[-1].token < hold->token);
    }
    trivet_hold_list_destroy(list);
    digest_of_holds(roster);
    return searches;
}

#define ASSERT_BESIDE(other, searches, holds)              \
    do {                                                   \
        ck_assert_uint_eq(assign_beside(other), searches); \
        ASSERT_JSON(holds_in(roster), holds);              \
        start_afresh();                                    \
    } while (0)

static void take_first(void) { picks(roster, "[{'id':20,'embedding':[1,0]}]"); }
static void take_second(void) { picks(roster, "[{'id':20,'embedding':[1,1]}]"); }
static void take_third(void) { picks(roster, "[{'id':20,'embedding':[0,1]}]"); }
static void assign_same_task(void) { picks(roster, "[{'id':11,'embedding':[0,1]}]"); }

START_TEST(other_holds_matter_only_on_the_chosen_agents) {
    start_afresh();
    ASSERT_BESIDE(take_third, 1, "20>3 10>1 11>1 12>2");
    ASSERT_BESIDE(take_second, 1, "20>2 10>1 11>1 12>2");
    ASSERT_BESIDE(take_first, 2, "20>1 10>1 11>2 12>2");
    options.lease = 5;
    ASSERT_BESIDE(take_first, 2, "20>1 10>1 11>2 12>2");
    policy.penalty = 0.01F;
    ASSERT_BESIDE(take_second, 2, "20>2 10>1 11>1 12>2");
}

START_TEST(an_optimal_assignment_keeps_to_capacities) {
    start_afresh();
    options.optimal = true;
    ck_assert_uint_eq(assign_beside(take_first), 2);
    ck_assert(hold_count(roster) == 4 && trivet_holds_on(&roster->holds, 1).count == 2);
}

START_TEST(a_task_gets_one_hold) {
    start_afresh();
    ASSERT_BESIDE(assign_same_task, 2, "11>3 10>1 12>1");
}

static void release_other(void) { trivet_roster_release(roster, &(trivet_id){20}, 1); }
static void release_own(void) { trivet_roster_release(roster, &(trivet_id){11}, 1); }

START_TEST(a_release_comes_after) {
    start_afresh();
    take_first();
    ASSERT_BESIDE(release_other, 1, "10>1 11>2 12>2");
    assign_same_task();
    ASSERT_BESIDE(release_own, 1, "10>1 12>1");
}

static void remove_agent(trivet_id id) {
    ASSERT_OK(trivet_roster_remove(roster, &id, 1, NULL, NULL));
}
static void remove_first(void) { remove_agent(1); }
static void remove_third(void) { remove_agent(3); }
static void shrink_first(void) { change_agents(roster, "[{'id':1,'capacity':1}]"); }
static void move_first(void) { change_agents(roster, "[{'id':1,'vectors':[[1,0],[2,-1]]}]"); }
static void load_first(void) { change_agents(roster, "[{'id':1,'attributes':{'load':9}}]"); }

START_TEST(a_hold_follows_its_agent_and_never_outlasts_it) {
    start_afresh();
    ASSERT_BESIDE(remove_third, 1, "10>1 11>1 12>2");
    ASSERT_BESIDE(move_first, 1, "10>1 11>1 12>2");
    ASSERT_BESIDE(load_first, 1, "10>1 11>1 12>2");
    ASSERT_BESIDE(remove_first, 2, "10>2 11>2 12>3");
    ASSERT_BESIDE(shrink_first, 2, "10>1 11>2 12>2");
}

static void untag_first(void) { change_agents(roster, "[{'id':1,'tags':[]}]"); }
static void raise_first(void) { change_agents(roster, "[{'id':1,'min_score':2}]"); }

static void replace_first(void) {
    remove_first();
    add_agent(1, -1, 0);
}

/* Whoever made the change may have seen since that the agent holds nothing. */
START_TEST(an_agent_that_has_been_ruled_out_gets_no_hold) {
    static const trivet_exact_range idle = {"load", 0, 1};
    start_afresh();
    ASSERT_BESIDE(untag_first, 1, "10>1 11>1 12>2");
    filter.require = (trivet_names){on, 1};
    ASSERT_BESIDE(untag_first, 2, "10>2 11>2 12>3");
    filter.require = (trivet_names){on, 1};
    ASSERT_BESIDE(load_first, 1, "10>1 11>1 12>2");
    filter.exact_ranges = &idle;
    filter.exact_range_count = 1;
    ASSERT_BESIDE(load_first, 2, "10>2 11>2 12>3");
    ASSERT_BESIDE(raise_first, 2, "10>2 11>2 12>3");
}

/* With plain ids, the newcomer has the position of the agent that was chosen. */
START_TEST(a_new_agent_with_the_same_id_inherits_no_pick) {
    start_afresh();
    ASSERT_BESIDE(replace_first, 2, "10>2 11>2 12>3");
}

UNIT_MAIN("assignments beside other calls", other_holds_matter_only_on_the_chosen_agents,
          an_optimal_assignment_keeps_to_capacities, a_task_gets_one_hold, a_release_comes_after,
          a_hold_follows_its_agent_and_never_outlasts_it,
          an_agent_that_has_been_ruled_out_gets_no_hold,
          a_new_agent_with_the_same_id_inherits_no_pick)
