/* Skills' names, the default blend, and rosters that have a head. */
#include "tests/unit/objects.h"

/* The similarity of the best agent to a task, which gets the name of the skill that matched. */
static float similarity(trivet_roster *roster, float x, float y, const char *skill_name) {
    DECLARE(trivet_tasks, tasks);
    DECLARE(trivet_results, results);
    float score = 0;
    tasks.count = 1;
    tasks.vectors = trivet_matrix_of((float[]){x, y}, 1, 2);
    results.scores = &score;
    ASSERT_OK(trivet_explanations_create(&results.explanations, NULL));
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, NULL));
    ck_assert_pstr_eq(trivet_explanations_at(results.explanations, 0).skill_name, skill_name);
    trivet_explanations_destroy(results.explanations);
    return score;
}

static trivet_roster *reloaded(trivet_roster *roster, float blend) {
    DECLARE(trivet_roster_options, options);
    options.blend = blend;
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
    ASSERT_OK(trivet_roster_load(cpu(), "saved", &options, &roster, NULL));
    return roster;
}

#define TWO_SKILLS "'embedding':[[1,0],[0,1]],'text':['east','north']"
#define BLENDED 0.96753824F /* (1 + h) / |(1 + h, h)|, where h is 0.5 / sqrt(2) */

START_TEST(the_default_blend_follows_how_an_agent_was_given) {
    trivet_roster *roster = roster_of("{'id':'a'," TWO_SKILLS "}");
    ck_assert_float_eq(similarity(roster, 1, 0, "east"), 1);
    upsert_agents(roster, "{'id':'a','from_text':true," TWO_SKILLS "}");
    roster = reloaded(roster, NAN);
    ck_assert_float_eq_tol(similarity(roster, 0, 1, "north"), BLENDED, 1e-6);
    const char *record = record_of(roster, STRING("a"));
    ASSERT_JSON(record, "{'id':'a'," TWO_SKILLS ",'from_text':true,'tags':[],'attributes':{}}");
    upsert_agents(roster, record);
    ck_assert_float_eq_tol(similarity(roster, 0, 1, "north"), BLENDED, 1e-6);
    ck_assert(isnan(trivet_roster_blend(roster)));
    roster = reloaded(reloaded(roster, 0), NAN);
    ck_assert(trivet_roster_blend(roster) == 0 && similarity(roster, 0, 1, "north") == 1);
    trivet_roster_destroy(roster);
}

START_TEST(appended_skills_keep_the_earlier_ones_and_their_names) {
    trivet_roster *roster = roster_of("{'id':'a','embedding':[1,0],'text':'east'} {'id':'b'}");
    change_agents(roster, "{'id':'a','embedding':[0,1],'append':true} {'id':'a','append':true}"
                          "{'id':'a','embedding':null,'append':true}"
                          "{'id':'a','embedding':[-1,0],'text':'west','append':true}"
                          "{'id':'b','embedding':[0,-1],'text':'south','append':true}");
    for (size_t loads = 0; loads < 2; loads++, roster = reloaded(roster, NAN))
        ck_assert(similarity(roster, 1, 0, "east") == 1 && similarity(roster, 0, 1, NULL) == 1 &&
                  similarity(roster, -1, 0, "west") == 1 &&
                  similarity(roster, 0, -1, "south") == 1);
    trivet_roster_destroy(roster);
}

START_TEST(a_text_names_vectors_only_if_it_has_an_item_for_each) {
    const char *const labels[] = {"'one'", "['one']", "['1','2','3']", "[1,2]", "{'a':1}", "7"};
    for (size_t at = 0; at < TRIVET_COUNT(labels); at++) {
        char agent[100];
        (void)snprintf(agent, sizeof agent, "{'embedding':[[1,0],[0,1]],'text':%s}", labels[at]);
        trivet_roster *roster = roster_of(agent);
        similarity(roster, 1, 0, NULL);
        trivet_roster_destroy(roster);
    }
}

START_TEST(a_long_name_is_cut_between_characters) {
    char name[2 * TRIVET_MAX_NAME_BYTES] = "x";
    for (size_t at = 1; at + 2 < sizeof name; at += 2) memcpy(name + at, "é", 3);
    trivet_roster *roster = roster_of("{'id':0,'embedding':[1,1]}");
    DECLARE(trivet_agent, agent);
    agent.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2);
    agent.skill_names = (trivet_names){(const char *const[]){name, name}, 2};
    ASSERT_REFUSED(trivet_roster_upsert(roster, &agent, 1, &why), ARGUMENT, "2 skill_names for 1");
    agent.skill_names.count = 1;
    ASSERT_OK(trivet_roster_upsert(roster, &agent, 1, NULL));
    name[TRIVET_MAX_NAME_BYTES - 1] = '\0';
    similarity(roster, 1, 0, name);
    trivet_roster_destroy(roster);
}

START_TEST(a_bad_skill_is_refused_under_a_blend_too) {
    DECLARE(trivet_roster_options, options);
    trivet_roster *roster = NULL;
    options.blend = -1;
    ASSERT_REFUSED(trivet_roster_create(cpu(), 2, &options, &roster, &why), ARGUMENT,
                   "blend is -1");
    options.blend = 1;
    options.storage = TRIVET_FLOAT16;
    ASSERT_OK(trivet_roster_create(cpu(), 2, &options, &roster, NULL));
    const float values[] = {NAN, INFINITY, 70000};
    for (size_t at = 0; at < TRIVET_COUNT(values); at++) {
        DECLARE(trivet_agent, agent);
        agent.vectors = trivet_matrix_of((float[]){1, 0, 1, values[at]}, 2, 2);
        ASSERT_REFUSED(trivet_roster_insert(roster, &agent, 1, &why), ARGUMENT, "vector 1 holds");
        ASSERT_REFUSED(trivet_roster_upsert(roster, &agent, 1, &why), ARGUMENT, "vector 1 holds");
    }
    ck_assert_uint_eq(trivet_roster_agent_count(roster), 0);
    trivet_roster_destroy(roster);
}

/* Agent "a" has two skills, and "b" has one. */
static trivet_status load_with_head(const float weights[4], trivet_roster **out_roster) {
    trivet_roster *plain = roster_of("{'id':'a'," TWO_SKILLS "} {'id':'b','embedding':[1,1]}");
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_roster_snapshot(plain, &snapshot, NULL));
    trivet_part part = {sizeof part, "head_weights", TRIVET_PART_FLOAT32, 2, 2, .data = weights};
    ASSERT_OK(trivet_snapshot_add(snapshot, &part, NULL, NULL));
    part = (trivet_part){sizeof part,
                         "head_biases",
                         TRIVET_PART_FLOAT32,
                         2,
                         1,
                         .flat = true,
                         .data = (const float[]){0.125F, -0.5F}};
    ASSERT_OK(trivet_snapshot_add(snapshot, &part, NULL, NULL));
    const trivet_status status = trivet_roster_restore(cpu(), snapshot, NULL, out_roster, &why);
    trivet_snapshot_destroy(snapshot);
    trivet_roster_destroy(plain);
    return status;
}

START_TEST(a_head_scores_by_weights_and_bias_and_takes_no_new_skills) {
    trivet_roster *roster = NULL;
    ASSERT_REFUSED(load_with_head((float[]){1, 1, 0, 0}, &roster), FORMAT, "a norm of over 1");
    ASSERT_OK(load_with_head((float[]){0.25F, 0, -0.75F, 0}, &roster));
    ck_assert_float_eq_tol(similarity(roster, 3, 4, "north"), 0.25 * 0.6 + 0.125, 1e-6);
    DECLARE(trivet_agent, agent);
    agent.id = 9;
    agent.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2);
    ASSERT_REFUSED(trivet_roster_insert(roster, &agent, 1, &why), UNSUPPORTED, "fit it again");
    upsert_agents(roster, "{'id':'c'}");
    change_agents(roster, "{'id':'b','capacity':3,'tags':['t']}");
    ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("a")), NULL, NULL, NULL));
    for (size_t loads = 0; loads < 2; loads++, roster = reloaded(roster, NAN))
        ck_assert_float_eq_tol(similarity(roster, -1, 0, NULL), 0.25, 1e-6);
    ck_assert(trivet_roster_has_head(roster));
    roster = reloaded(reloaded(roster, 0.5F), NAN);
    ck_assert(!trivet_roster_has_head(roster));
    ck_assert_float_eq_tol(similarity(roster, 1, 1, NULL), 1, 1e-6);
    trivet_roster_destroy(roster);
}

UNIT_MAIN("skills", the_default_blend_follows_how_an_agent_was_given,
          appended_skills_keep_the_earlier_ones_and_their_names,
          a_text_names_vectors_only_if_it_has_an_item_for_each,
          a_long_name_is_cut_between_characters, a_bad_skill_is_refused_under_a_blend_too,
          a_head_scores_by_weights_and_bias_and_takes_no_new_skills)
