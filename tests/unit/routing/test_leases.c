/* Tokens and leases, case by case. */
#include "tests/unit/objects.h"

#include <time.h>

static trivet_roster *two_workers(void) {
    trivet_roster *roster = roster_of("{'id':'w0','embedding':[1,0],'capacity':1}"
                                      "{'id':'w1','embedding':[1,1],'capacity':1}");
    ASSERT_OK(trivet_roster_set_time(roster, 100, NULL));
    return roster;
}

static trivet_status try_take(trivet_roster *roster, trivet_given_id id, double lease,
                              trivet_hold_token *out_token) {
    DECLARE(trivet_tasks, tasks);
    DECLARE(trivet_results, results);
    DECLARE(trivet_assign_options, options);
    tasks.count = 1;
    tasks.given_ids = &id;
    tasks.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2);
    options.lease = lease;
    options.tokens = out_token;
    return trivet_roster_assign(roster, &tasks, NULL, &options, &results, &why);
}

static trivet_hold_token take(trivet_roster *roster, trivet_given_id id, double lease) {
    trivet_hold_token token = UINT64_MAX;
    ASSERT_OK(try_take(roster, id, lease, &token));
    return token;
}

static bool releases(trivet_roster *roster, trivet_given_id id, trivet_hold_token token) {
    bool released = true;
    ck_assert_uint_eq(trivet_roster_release_tokens(roster, &id, &token, 1, &released), released);
    return released;
}

static bool renews(trivet_roster *roster, trivet_given_id id, trivet_hold_token token,
                   double lease) {
    bool renewed = true;
    ASSERT_OK(trivet_roster_renew(roster, &id, &token, 1, lease, &renewed, NULL));
    return renewed;
}

static const char *expired_at(trivet_roster *roster, double now) {
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_set_time(roster, now, NULL));
    ASSERT_OK(trivet_roster_take_expired(roster, &list, NULL));
    const char *text = spelt_holds(list);
    trivet_hold_list_destroy(list);
    return text;
}

static trivet_roster *reloaded(trivet_roster *roster) {
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
    ASSERT_OK(trivet_roster_load(cpu(), "saved", NULL, &roster, NULL));
    return roster;
}

START_TEST(a_dead_workers_hold_ends_with_its_lease) {
    trivet_roster *roster = two_workers();
    const trivet_hold_token token = take(roster, STRING("a"), 30);
    take(roster, STRING("b"), INFINITY);
    ck_assert_uint_eq(take(roster, STRING("c"), 30), TRIVET_NO_TOKEN);
    ck_assert_double_eq(trivet_roster_next_expiry(roster), 130);
    ASSERT_JSON(expired_at(roster, 129.9), "");
    ck_assert_uint_eq(take(roster, STRING("a"), 500), token); /* a retry does not renew */
    ASSERT_OK(trivet_roster_set_time(roster, 130, NULL));
    ck_assert_uint_gt(take(roster, STRING("c"), 30), token);
    ck_assert(!releases(roster, STRING("a"), token) && !renews(roster, STRING("a"), token, 30));
    ASSERT_JSON(expired_at(roster, 130), "'a'>'w0'");
    ASSERT_JSON(expired_at(roster, 130), "");
    ASSERT_JSON(holds_in(roster), "'b'>'w1' 'c'>'w0'");
    trivet_roster_destroy(roster);
}

START_TEST(a_late_release_leaves_the_next_agents_hold) {
    trivet_roster *roster = two_workers();
    const trivet_hold_token stale = take(roster, NUMBER(7), INFINITY);
    ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("w0")), NULL, NULL, NULL));
    const trivet_hold_token fresh = take(roster, NUMBER(7), INFINITY);
    ck_assert(!releases(roster, NUMBER(7), stale) && !releases(roster, NUMBER(7), TRIVET_NO_TOKEN));
    ck_assert(!renews(roster, NUMBER(7), stale, 1) && !releases(roster, NUMBER(8), fresh));
    ASSERT_JSON(holds_in(roster), "7>'w1'");
    ck_assert(releases(roster, NUMBER(7), fresh) && !releases(roster, NUMBER(7), fresh));
    trivet_roster_destroy(roster);
}

START_TEST(a_renewal_runs_from_now_and_remembers_its_length) {
    trivet_roster *roster = two_workers();
    const trivet_hold_token token = take(roster, NUMBER(1), INFINITY);
    const double steps[][3] = {/* when, for how long, until */
                               {101, TRIVET_SAME_LEASE, INFINITY},
                               {102, 10, 112},
                               {111, TRIVET_SAME_LEASE, 121},
                               {112, 1, 113},
                               {112, INFINITY, INFINITY}};
    for (size_t at = 0; at < TRIVET_COUNT(steps); at++) {
        ASSERT_JSON(expired_at(roster, steps[at][0]), "");
        ck_assert(renews(roster, NUMBER(1), token, steps[at][1]));
        roster = reloaded(roster);
        ck_assert(trivet_roster_next_expiry(roster) == steps[at][2]);
    }
    trivet_roster_destroy(roster);
}

START_TEST(a_score_and_an_agents_load_see_expiry) {
    trivet_roster *roster = two_workers();
    take(roster, NUMBER(1), 1);
    take(roster, NUMBER(2), 2);
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2);
    size_t count = 9;
    ASSERT_OK(trivet_roster_set_time(roster, 101, NULL));
    const trivet_results results = {.size = sizeof results, .counts = &count};
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 2, NULL, &results, NULL));
    ck_assert_uint_eq(count, 1);
    ASSERT_OK(trivet_roster_set_time(roster, 102, NULL));
    trivet_agent_copy *copy = NULL;
    ASSERT_OK(trivet_roster_copy_agent(roster, STRING("w1"), &copy, NULL));
    ck_assert_uint_eq(copy->held, 0);
    trivet_agent_copy_destroy(copy);
    trivet_roster_destroy(roster);
}

START_TEST(an_expired_hold_outlives_its_agent_and_a_save) {
    trivet_roster *roster = two_workers();
    take(roster, STRING("a"), 5);
    take(roster, STRING("b"), 1);
    ASSERT_OK(trivet_roster_set_time(roster, 200, NULL));
    trivet_identities *lost = new_list();
    ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("w0")), NULL, lost, NULL));
    ASSERT_JSON(spelt(lost), "");
    trivet_identities_destroy(lost);
    roster = reloaded(roster);
    ck_assert_double_eq(trivet_roster_time(roster), 200);
    ASSERT_JSON(expired_at(roster, 200), "'b'>'w1' 'a'>'w0'");
    trivet_roster_destroy(roster);
}

START_TEST(expired_holds_that_nobody_takes_are_bounded_and_counted) {
    enum { HOLDS = 20000 };
    trivet_roster *roster = two_workers();
    for (size_t task = 0; task < HOLDS; task++) {
        take(roster, NUMBER(task), 1);
        ASSERT_OK(trivet_roster_set_time(roster, 101 + (double)task, NULL));
    }
    roster = reloaded(roster);
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_take_expired(roster, &list, NULL));
    ck_assert(list->count >= 4096 && list->count <= 8193 && list->count + list->missed == HOLDS);
    ck_assert_uint_eq(list->holds[list->count - 1].task.number, HOLDS - 1);
    trivet_hold_list_destroy(list);
    trivet_roster_destroy(roster);
}

START_TEST(a_loaded_roster_keeps_as_many_expired_holds) {
    trivet_roster *roster = roster_of("{'id':'w','embedding':[1,0]}");
    ASSERT_OK(trivet_roster_set_time(roster, 0, NULL));
    for (size_t task = 0; task <= 9000; task++) take(roster, NUMBER(task), task ? 1 : 10);
    ASSERT_OK(trivet_roster_set_time(roster, 2, NULL));
    ck_assert_uint_eq(hold_count(roster), 1);
    roster = reloaded(roster);
    ASSERT_OK(trivet_roster_set_time(roster, 20, NULL));
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_take_expired(roster, &list, NULL));
    ck_assert(list->count == 9001 && list->missed == 0);
    trivet_hold_list_destroy(list);
    ASSERT_REFUSED(trivet_roster_set_time(roster, 1.8e12, &why), ARGUMENT, "milliseconds");
    trivet_roster_destroy(roster);
}

START_TEST(a_roster_from_an_old_save_repeats_no_token) {
    trivet_roster *roster = two_workers();
    ASSERT_OK(trivet_roster_set_time(roster, NAN, NULL));
    ck_assert_double_eq_tol(trivet_roster_time(roster), (double)time(NULL), 600);
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    const trivet_hold_token forgotten = take(roster, NUMBER(1), 30);
    trivet_roster_destroy(roster);
    ASSERT_OK(trivet_roster_load(cpu(), "saved", NULL, &roster, NULL));
    const trivet_hold_token token = take(roster, NUMBER(1), 30);
    ck_assert(token != forgotten && token < UINT64_C(1) << 53);
    trivet_roster_destroy(roster);
}

START_TEST(listed_holds_are_restored_as_they_were) {
    trivet_roster *roster = two_workers();
    ASSERT_JSON(picks(roster, "{'id':'a','name':'Fix','embedding':[4,3]}"), "'w1'");
    const trivet_hold_token token = take(roster, NUMBER(2), 30);
    ASSERT_OK(trivet_roster_set_time(roster, 110, NULL));
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_holds(roster, &list, NULL));
    trivet_roster_destroy(roster);
    ck_assert(list->holds[1].age == 10 && list->holds[1].expires_at == 130);

    roster = roster_of("{'id':'w1','embedding':[1,0],'capacity':0}");
    ASSERT_OK(trivet_roster_set_time(roster, 0, NULL));
    ASSERT_REFUSED(trivet_roster_restore_holds(roster, list->holds, 2, &why), NOT_FOUND,
                   "hold 1: the roster has no agent with id \"w0\"");
    ASSERT_JSON(holds_in(roster), "");
    upsert_agents(roster, "{'id':'w0','embedding':[1,0]}");
    ASSERT_OK(trivet_roster_restore_holds(roster, list->holds, 2, NULL));
    ASSERT_REFUSED(trivet_roster_restore_holds(roster, list->holds, 1, &why), EXISTS,
                   "task \"a\" has a hold already");
    trivet_hold_list *again = NULL;
    ASSERT_OK(trivet_roster_holds(roster, &again, NULL));
    ASSERT_JSON(spelt_holds(again), "'a'=Fix>'w1' 2>'w0'");
    ck_assert(again->holds->score == list->holds->score &&
              again->holds->terms[0] == list->holds->terms[0] && again->holds->taken_at == 100);
    ck_assert_uint_eq(take(roster, NUMBER(2), 1), token);
    ck_assert_uint_gt(take(roster, NUMBER(3), INFINITY), token);
    ASSERT_JSON(expired_at(roster, 130), "2>'w0'");
    trivet_hold_list_destroy(list);
    trivet_hold_list_destroy(again);
    trivet_roster_destroy(roster);
}

START_TEST(the_largest_tokens_leave_room_for_later_ones) {
    for (trivet_hold_token token = (UINT64_C(1) << 52) - 1; token <= INT64_MAX;
         token += token + 1) {
        trivet_roster *roster = two_workers();
        DECLARE(trivet_hold, hold);
        hold.agent = STRING("w0");
        hold.token = token;
        ASSERT_OK(trivet_roster_restore_holds(roster, &hold, 1, NULL));
        hold.token = take(roster, NUMBER(1), 30);
        ck_assert(hold.token != token && hold.token < UINT64_C(1) << 53);
        roster = reloaded(roster);
        ASSERT_OK(trivet_roster_restore_holds(roster, &hold, 1, NULL));
        trivet_roster_destroy(roster);
    }
}

START_TEST(bad_times_are_refused) {
    trivet_roster *roster = two_workers();
    const double leases[] = {0, -1, NAN};
    for (size_t at = 0; at < TRIVET_COUNT(leases); at++)
        ASSERT_REFUSED(try_take(roster, NUMBER(1), leases[at], NULL), ARGUMENT, "must be over 0");
    ASSERT_REFUSED(trivet_roster_renew(roster, NULL, NULL, 0, -1, NULL, &why), ARGUMENT, "over 0");
    ASSERT_REFUSED(trivet_roster_set_time(roster, INFINITY, &why), ARGUMENT, "past the limit");
    DECLARE(trivet_hold, hold);
    hold.agent = STRING("w0");
    hold.taken_at = INFINITY;
    ASSERT_REFUSED(trivet_roster_restore_holds(roster, &hold, 1, &why), ARGUMENT, "cannot last");
    hold.token = UINT64_MAX;
    ASSERT_REFUSED(trivet_roster_restore_holds(roster, &hold, 1, &why), ARGUMENT, "is not a token");
    ck_assert_uint_eq(hold_count(roster), 0);
    trivet_roster_destroy(roster);
}

UNIT_MAIN("leases", a_dead_workers_hold_ends_with_its_lease,
          a_late_release_leaves_the_next_agents_hold,
          a_renewal_runs_from_now_and_remembers_its_length, a_score_and_an_agents_load_see_expiry,
          an_expired_hold_outlives_its_agent_and_a_save,
          expired_holds_that_nobody_takes_are_bounded_and_counted,
          a_loaded_roster_keeps_as_many_expired_holds, a_roster_from_an_old_save_repeats_no_token,
          listed_holds_are_restored_as_they_were, the_largest_tokens_leave_room_for_later_ones,
          bad_times_are_refused)
