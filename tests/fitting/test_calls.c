/* What only a caller in C can get wrong or see. The commands' tests check the figures. */
#include "tests/fitting/rig.h"

#include <fenv.h>

#define TWO_AGENTS \
    "{'id':'billing','embedding':[[1,0],[3,1]],'capacity':1} {'id':7,'embedding':[0,1]}"

static trivet_tasks one_task(const float *vector, size_t dimension) {
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.vectors = trivet_matrix_of(vector, 1, dimension);
    return tasks;
}

START_TEST(holds_do_not_count_and_the_figures_outlive_the_roster) {
    trivet_roster *roster = roster_of(TWO_AGENTS);
    ASSERT_JSON(picks(roster, "{'id':'t','embedding':[1,0]}"), "'billing'");
    const trivet_tasks tasks = one_task((const float[]){1, 0}, 2);
    const trivet_given_id label = STRING("billing");
    DECLARE(trivet_policy, policy);
    policy.penalty = 5;
    trivet_evaluation *figures = NULL;
    ASSERT_OK(trivet_roster_evaluate(roster, &tasks, &label, &policy, NULL, &figures, &why));
    ck_assert_uint_eq(hold_count(roster), 1);
    trivet_roster_destroy(roster);
    ck_assert(figures->accuracy == 1 && figures->agent_count == 2);
    ck_assert_str_eq(figures->agents[0].agent.id.text, "billing");
    char text[32];
    ck_assert_uint_gt(trivet_json_write_evaluation(figures, NULL, text, sizeof text), sizeof text);
    ASSERT_JSON(text, "{'tasks':1,'accuracy':1,'k':3,'");
    trivet_evaluation_destroy(figures);
}

static void expect_refusal(trivet_roster *roster, const trivet_tasks *tasks,
                           const trivet_given_id *labels, trivet_status status, const char *cause) {
    trivet_evaluation *figures = NULL;
    ck_assert_int_eq(trivet_roster_evaluate(roster, tasks, labels, NULL, NULL, &figures, &why),
                     status);
    ck_assert_msg(strstr(why.message, json(cause)), "it says: %s", why.message);
    trivet_roster *fitted = NULL;
    trivet_fit_summary *summary = NULL;
    ck_assert_int_eq(trivet_roster_fit(roster, tasks, labels, NULL, &fitted, &summary, &why),
                     status);
    ck_assert_msg(strstr(why.message, json(cause)), "it says: %s", why.message);
    ck_assert(!figures && !fitted && !summary);
}

START_TEST(both_calls_refuse_bad_tasks_and_labels) {
    trivet_roster *roster = roster_of(TWO_AGENTS);
    trivet_tasks tasks = one_task((const float[]){1, 0}, 2);
    const trivet_given_id labels[] = {NUMBER(7), STRING("7"), STRING("nobody"), DECIMAL("x")};
    expect_refusal(NULL, &tasks, labels, TRIVET_ERROR_ARGUMENT, "roster is NULL");
    expect_refusal(roster, NULL, labels, TRIVET_ERROR_ARGUMENT, "tasks is NULL");
    expect_refusal(roster, &tasks, NULL, TRIVET_ERROR_ARGUMENT, "labels is NULL");
    expect_refusal(roster, &tasks, labels + 1, TRIVET_ERROR_NOT_FOUND, "its label is '7', but the");
    expect_refusal(roster, &tasks, labels + 2, TRIVET_ERROR_NOT_FOUND, "'nobody', which is no");
    expect_refusal(roster, &tasks, labels + 3, TRIVET_ERROR_NOT_FOUND, "task 0");
    tasks.vectors.columns = 1;
    expect_refusal(roster, &tasks, labels, TRIVET_ERROR_ARGUMENT, "the tasks");
    ASSERT_OK(
        trivet_roster_remove_given(roster, IDS(STRING("billing"), NUMBER(7)), NULL, NULL, &why));
    expect_refusal(roster, NULL, NULL, TRIVET_ERROR_ARGUMENT, "no agents");
    trivet_roster_destroy(roster);
}

START_TEST(options_and_rosters_that_cannot_work_are_refused) {
    trivet_roster *roster = roster_of(TWO_AGENTS);
    trivet_evaluation *figures = NULL;
    trivet_roster *fitted = NULL;
    DECLARE(trivet_evaluate_options, options);
    options.k = 0;
    ASSERT_REFUSED(trivet_roster_evaluate(roster, NULL, NULL, NULL, &options, &figures, &why),
                   ARGUMENT, "k must");
    DECLARE(trivet_policy, policy);
    policy.seeded = true;
    ASSERT_REFUSED(trivet_roster_evaluate(roster, NULL, NULL, &policy, NULL, &figures, &why),
                   ARGUMENT, "needs labelled tasks");
    DECLARE(trivet_tasks, none);
    ASSERT_REFUSED(trivet_roster_evaluate(roster, &none, NULL, NULL, NULL, &figures, &why),
                   ARGUMENT, "no tasks");
    DECLARE(trivet_fit_options, fit);
    fit.null_share = 1;
    ASSERT_REFUSED(trivet_roster_fit(roster, NULL, NULL, &fit, &fitted, NULL, &why), ARGUMENT,
                   "null_share");
    trivet_roster_destroy(roster);
    roster = roster_of("{'id':'a'}");
    ASSERT_REFUSED(trivet_roster_fit(roster, NULL, NULL, NULL, &fitted, NULL, &why), ARGUMENT,
                   "no agent has a skill");
    ASSERT_REFUSED(trivet_roster_evaluate(roster, NULL, NULL, NULL, NULL, &figures, &why), ARGUMENT,
                   "dimension is 0");
    trivet_roster_destroy(roster);
}

static trivet_roster *with_users_part(trivet_roster *roster) {
    trivet_snapshot *snapshot = NULL;
    const trivet_part part = {.size = sizeof part, .name = "user.note", .rows = 1, .columns = 1};
    ASSERT_OK(trivet_roster_snapshot(roster, &snapshot, &why));
    trivet_roster_destroy(roster);
    ASSERT_OK(trivet_snapshot_add(snapshot, &part, NULL, &why));
    ASSERT_OK(trivet_roster_restore(cpu(), snapshot, NULL, &roster, &why));
    trivet_snapshot_destroy(snapshot);
    return roster;
}

START_TEST(a_fitted_roster_has_all_else_that_the_old_one_had) {
    trivet_roster *given = with_users_part(roster_of(CROSSED_AGENTS));
    ASSERT_JSON(picks(given, "{'id':'t','embedding':[9,0,1]}"), "'up'");
    trivet_roster *fitted = NULL;
    ASSERT_OK(trivet_roster_fit(given, NULL, NULL, NULL, &fitted, NULL, &why));
    ck_assert(trivet_roster_has_head(fitted) && !trivet_roster_has_head(given));
    ck_assert_str_eq(agents_in(fitted), agents_in(given));
    ck_assert_str_eq(record_of(fitted, STRING("up")), record_of(given, STRING("up")));
    ck_assert_str_eq(record_of(fitted, NUMBER(7)), record_of(given, NUMBER(7)));
    ASSERT_JSON(picks(fitted, "{'id':'t','embedding':[0,0,-1]} {'id':'u','embedding':[0,0,1]}"
                              "{'id':'v','embedding':[0,0,1],'require':['t']}"),
                "'up' replayed, 'up', all_busy");
    ck_assert_uint_eq(hold_count(given), 1);
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_roster_snapshot(fitted, &snapshot, &why));
    ck_assert(trivet_snapshot_find(snapshot, "user.note", NULL));
    trivet_snapshot_destroy(snapshot);
    trivet_roster_destroy(fitted);
    trivet_roster_destroy(given);
}

static float fitted_score(trivet_roster *given, int rounding) {
    trivet_roster *fitted = NULL;
    fesetround(rounding);
    ASSERT_OK(trivet_roster_fit(given, NULL, NULL, NULL, &fitted, NULL, &why));
    ck_assert_int_eq(fegetround(), rounding);
    fesetround(FE_TONEAREST);
    const trivet_tasks tasks = one_task((const float[]){9, 0, 1}, 3);
    float score = 0;
    const trivet_results results = {.size = sizeof results, .scores = &score};
    ASSERT_OK(trivet_roster_score(fitted, &tasks, NULL, 1, NULL, &results, &why));
    trivet_roster_destroy(fitted);
    return score;
}

START_TEST(the_callers_rounding_mode_changes_nothing) {
    trivet_roster *given = roster_of(CROSSED_AGENTS);
    ck_assert(fitted_score(given, FE_UPWARD) == fitted_score(given, FE_TONEAREST));
    trivet_roster_destroy(given);
}

START_TEST(a_read_goes_on_after_a_bad_label) {
    trivet_roster *roster = roster_of(TWO_AGENTS);
    trivet_json_reader *reader = reader_of("{'embedding':[1,0],'to':null,'label':[]}\n"
                                           "{'embedding':[1,0],'to':8}\n"
                                           "{'embedding':[1,0],'to':7.0}\n");
    const trivet_json_tasks *read = NULL;
    ASSERT_REFUSED(read_labelled(reader, roster, "to", &read), NOT_FOUND, "line 2: \"to\" is 8");
    ck_assert(read->tasks->count == 1 && read->labels[0].kind == TRIVET_ID_NONE);
    ASSERT_OK(read_labelled(reader, roster, "to", &read));
    ck_assert(read->tasks->count == 1 && trivet_id_equals(read->labels[0], NUMBER(7)));
    trivet_json_reader_destroy(reader);
    trivet_roster_destroy(roster);
}

UNIT_MAIN("evaluating and fitting", holds_do_not_count_and_the_figures_outlive_the_roster,
          both_calls_refuse_bad_tasks_and_labels, options_and_rosters_that_cannot_work_are_refused,
          a_fitted_roster_has_all_else_that_the_old_one_had,
          the_callers_rounding_mode_changes_nothing, a_read_goes_on_after_a_bad_label)
