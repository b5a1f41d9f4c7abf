/* Which task a hold belongs to, and what that task gets when it comes back. */
#include "tests/unit/objects.h"

/* A task that suits "w0" best. */
#define TASK(keys) "{'embedding':[1,0]," keys "}"

static trivet_roster *two_workers(void) {
    return roster_of("{'id':'w0','embedding':[1,0],'tags':['a'],'attributes':{'load':0.5}}"
                     "{'id':'w1','embedding':[1,1],'tags':['b'],'attributes':{'load':0.1}}");
}

START_TEST(ids_with_one_hash_have_a_hold_each) {
    const char *const tasks[] = {TASK("'id':'req-1'"), TASK("'id':12933278126351659734")};
    const trivet_given_id ids[] = {STRING("req-1"), NUMBER(HASH_OF_REQ_1)};
    for (size_t first = 0; first < 2; first++) {
        trivet_roster *roster = two_workers();
        change_agents(roster, "{'id':'w0','capacity':1}");
        ASSERT_JSON(picks(roster, tasks[first]), "'w0'");
        ck_assert_uint_eq(trivet_roster_release_given(roster, &ids[!first], 1), 0);
        ASSERT_JSON(picks(roster, tasks[!first]), "'w1'");
        trivet_id hashes[2];
        ck_assert_uint_eq(trivet_roster_list_holds(roster, hashes, NULL, 2), 2);
        ck_assert(hashes[0] == HASH_OF_REQ_1 && hashes[1] == HASH_OF_REQ_1);
        ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
        trivet_roster_destroy(roster);
        ASSERT_OK(trivet_roster_load(cpu(), "saved", NULL, &roster, NULL));
        ASSERT_JSON(picks(roster, tasks[first]), "'w0' replayed");
        ck_assert_uint_eq(trivet_roster_release(roster, hashes, 1), 1); /* the number's */
        ASSERT_JSON(picks(roster, tasks[0]), first ? "'w1' replayed" : "'w0' replayed");
        ck_assert_uint_eq(trivet_roster_release_given(roster, ids, 2), 1);
        trivet_roster_destroy(roster);
    }
}

START_TEST(a_number_and_its_string_are_two_tasks) {
    trivet_roster *roster = two_workers();
    ASSERT_JSON(picks(roster, TASK("'id':7") TASK("'id':'7'") TASK("'id':7.0") TASK("'id':-7")
                                  TASK("'id':'-7'") TASK("'id':'7'")),
                "'w0', 'w0', 'w0' replayed, 'w0', 'w0', 'w0' replayed");
    ck_assert_uint_eq(hold_count(roster), 4);
    trivet_roster_destroy(roster);
}

START_TEST(tasks_without_ids_never_replay) {
    trivet_roster *roster = two_workers();
    ASSERT_JSON(picks(roster, TASK("'id':0")), "'w0'");
    ASSERT_JSON(picks(roster, TASK("'exclude_agents':['w0']")), "'w1'");
    ASSERT_JSON(picks(roster, TASK("'name':'n'") TASK("'name':'n'")), "'w0', 'w0'");
    ASSERT_JSON(picks(roster, TASK("'id':1")), "'w0'");
    ck_assert_uint_eq(trivet_roster_release_given(roster, IDS({0}, NUMBER(TRIVET_NO_ID))), 0);
    ck_assert_uint_eq(trivet_roster_release(roster, (trivet_id[]){TRIVET_NO_ID, 0, 1}, 3), 2);
    ck_assert_uint_eq(hold_count(roster), 3);

    /* Without any array of ids. */
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.vectors = trivet_matrix_of((float[]){0, 1}, 1, 2);
    ASSERT_JSON(picks(roster, TASK("'id':0")), "'w0'");
    const trivet_results results = {.size = sizeof results, .identities = new_list()};
    DECLARE(trivet_assign_options, options);
    ASSERT_REFUSED(trivet_roster_assign(roster, &tasks, NULL, &options, &results, &why), ARGUMENT,
                   "task 0 has no id");
    options.keep_holds = false;
    ASSERT_OK(trivet_roster_assign(roster, &tasks, NULL, &options, &results, NULL));
    ASSERT_JSON(spelt(results.identities), "'w1'");
    ck_assert_uint_eq(hold_count(roster), 4);
    trivet_identities_destroy(results.identities);
    trivet_roster_destroy(roster);
}

START_TEST(a_task_that_rules_its_agent_out_is_already_held) {
    const char *const ruling_out[] = {
        TASK("'id':'j1','exclude_agents':['w0']"), TASK("'id':'j1','require':['b']"),
        TASK("'id':'j1','require':['unknown']"),   TASK("'id':'j1','any':['b']"),
        TASK("'id':'j1','forbid':['a']"),          TASK("'id':'j1','ranges':{'load':[0,0.4]}"),
        TASK("'id':'j1','min_score':1.5")};
    trivet_roster *roster = two_workers();
    change_agents(roster, "{'id':'w0','capacity':1}");
    ASSERT_JSON(picks(roster, TASK("'id':'j1'") TASK("'id':'j1','exclude_agents':['w0']")),
                "'w0', already_held replayed");
    for (size_t at = 0; at < TRIVET_COUNT(ruling_out); at++)
        ASSERT_JSON(picks(roster, ruling_out[at]), "already_held replayed");
    ASSERT_JSON(picks(roster, TASK("'id':'j1','require':['a'],'exclude_agents':['w1'],"
                                   "'ranges':{'load':[0.5,0.5]},'min_score':0.9")),
                "'w0' replayed");
    ck_assert_uint_eq(hold_count(roster), 1);
    trivet_roster_destroy(roster);
}

START_TEST(an_identical_retry_replays_though_the_agent_changed) {
    const char *task = TASK("'id':'j1','any':['a','c'],'ranges':{'load':[0,0.6]}");
    trivet_roster *roster = two_workers();
    ASSERT_JSON(picks(roster, task), "'w0'");
    upsert_agents(roster, "{'id':'w0','embedding':[[0,1],[-1,0]],'attributes':{'load':0.9}}");
    for (int round = 0; round < 2; round++) {
        ASSERT_JSON(picks(roster, task), "'w0' replayed");
        ASSERT_JSON(picks(roster, TASK("'id':'j1','ranges':{'load':[0,0.6]},'any':['c','a'],"
                                       "'exclude_agents':['w1']")),
                    "'w0' replayed");
        ASSERT_JSON(picks(roster, TASK("'id':'j1','any':['a','c'],'ranges':{'load':[0,0.6]},"
                                       "'exclude_agents':['w0']")),
                    "already_held replayed");
        ASSERT_JSON(picks(roster, TASK("'id':'j1','any':['a']")), "already_held replayed");
        ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
        trivet_roster_destroy(roster);
        ASSERT_OK(trivet_roster_load(cpu(), "saved", NULL, &roster, NULL));
    }
    trivet_roster_destroy(roster);
}

/* The order of holds is not defined. */
static void assert_either(const char *got, const char *one, const char *other) {
    ck_assert_msg(!strcmp(got, json(one)) || !strcmp(got, json(other)), "got %s", got);
}

START_TEST(removing_an_agent_tells_which_tasks_lost_their_holds) {
    trivet_roster *roster = two_workers();
    trivet_identities *tasks = new_list();
    trivet_identities *agents = new_list();
    ASSERT_JSON(
        picks(roster, TASK("'id':'j1','name':'Fix'") TASK("'id':2,'require':['b']") TASK("'id':3")),
        "'w0', 'w1', 'w0'");
    ASSERT_OK(
        trivet_roster_find_holds(roster, IDS(NUMBER(2), STRING("2"), STRING("j1")), agents, NULL));
    ASSERT_JSON(spelt(agents), "'w1' null 'w0'");
    size_t removed = 0;
    ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("w0"), STRING("w9"), STRING("w0")),
                                         &removed, tasks, NULL));
    ck_assert_uint_eq(removed, 1);
    assert_either(spelt(tasks), "'j1'=Fix 3", "3 'j1'=Fix");
    ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("w0")), NULL, tasks, NULL));
    ASSERT_JSON(spelt(tasks), "");
    ASSERT_JSON(holds_in(roster), "2>'w1'");
    ASSERT_JSON(picks(roster, TASK("'id':'j1'")), "'w1'");
    trivet_identities_destroy(tasks);
    trivet_identities_destroy(agents);
    trivet_roster_destroy(roster);
}

UNIT_MAIN("holds", ids_with_one_hash_have_a_hold_each, a_number_and_its_string_are_two_tasks,
          tasks_without_ids_never_replay, a_task_that_rules_its_agent_out_is_already_held,
          an_identical_retry_replays_though_the_agent_changed,
          removing_an_agent_tells_which_tasks_lost_their_holds)
