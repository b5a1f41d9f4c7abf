/* A roster that is given texts does what it would with their vectors. */
#include "tests/unit/texts/rig.h"

static float numbers[MOST_TEXTS * WIDTH];

static trivet_agent agent_with(trivet_id id, trivet_matrix vectors, trivet_texts texts) {
    DECLARE(trivet_agent, agent);
    agent.id = id;
    agent.vectors = vectors;
    agent.texts = texts;
    return agent;
}

static trivet_tasks tasks_with(trivet_texts texts) {
    DECLARE(trivet_tasks, tasks);
    tasks.count = texts.count;
    tasks.texts = texts;
    return tasks;
}

static const trivet_matrix no_vectors;
static const trivet_texts no_texts;

START_TEST(skills_are_documents_and_tasks_are_queries) {
    trivet_encoder *encoder = prefixed_encoder();
    const trivet_texts all = TEXTS("refund", "charged twice", "login", "flight", "hotel", "code");
    const trivet_matrix made = vectors_of(encoder, all, TRIVET_TEXT_DOCUMENT, numbers);
    const trivet_agent mixed[] = {
        agent_with(1, no_vectors, (trivet_texts){all.items, 2}),
        agent_with(2, trivet_matrix_slice(&made, 2, 1), no_texts),
        agent_with(3, no_vectors, no_texts),
        agent_with(4, trivet_matrix_slice(&made, 3, 2), (trivet_texts){all.items + 5, 1})};
    trivet_agent plain[] = {agent_with(1, trivet_matrix_slice(&made, 0, 2), no_texts), mixed[1],
                            mixed[2], agent_with(4, trivet_matrix_slice(&made, 3, 3), no_texts)};
    plain[0].from_text = plain[3].from_text = true;
    plain[0].skill_names = (trivet_names){(const char *const[]){"refund", "charged twice"}, 2};
    plain[3].skill_names = (trivet_names){(const char *const[]){NULL, NULL, "code"}, 3};
    trivet_roster *inserted = text_roster(encoder, false);
    trivet_roster *upserted = text_roster(encoder, false);
    trivet_roster *due = text_roster(NULL, false);
    ASSERT_OK(trivet_roster_insert(inserted, mixed, 4, NULL));
    ASSERT_OK(trivet_roster_upsert(upserted, mixed, 4, NULL));
    ASSERT_OK(trivet_roster_insert(due, plain, 4, NULL));
    ck_assert_uint_eq(roster_state(inserted), roster_state(due));
    ck_assert_uint_eq(roster_state(upserted), roster_state(due));

    answers got[2];
    const trivet_results results[] = {results_in(&got[0]), results_in(&got[1])};
    trivet_tasks tasks = tasks_with(all);
    ASSERT_OK(trivet_roster_score(inserted, &tasks, NULL, 2, NULL, &results[0], NULL));
    tasks.texts = no_texts;
    tasks.vectors = vectors_of(encoder, all, TRIVET_TEXT_QUERY, numbers);
    ASSERT_OK(trivet_roster_score(due, &tasks, NULL, 2, NULL, &results[1], NULL));
    ck_assert_mem_eq(&got[0], &got[1], sizeof *got);
    trivet_roster_destroy(inserted);
    trivet_roster_destroy(upserted);
    trivet_roster_destroy(due);
}

START_TEST(a_change_replaces_all_the_skills) {
    trivet_roster *roster = text_roster(plain_encoder(), true);
    upsert_agents(roster, "{'id':1,'text':'hotel'} {'id':2,'text':['login','card']}");
    ASSERT_JSON(picks(roster, "{'id':'t','text':'card'}"), "2");
    change_agents(roster, "{'id':1,'text':['card','email']} {'id':2,'capacity':5}"
                          "{'id':2,'text':'hotel'}");
    ASSERT_JSON(picks(roster, "{'text':'card'} {'text':'hotel'} {'id':'t','text':'card'}"),
                "1, 2, 2 replayed");
    change_agents(roster, "{'id':1,'text':null}");
    ASSERT_JSON(picks(roster, "{'text':'card'}"), "2");
    trivet_roster_destroy(roster);
}

START_TEST(a_bad_skill_fails_the_write_and_every_agent_has_its_verdicts) {
    trivet_roster *roster = text_roster(plain_encoder(), false);
    trivet_agent agents[] = {agent_with(0, no_vectors, TEXTS("hello", "")),
                             agent_with(1, no_vectors, TEXTS(TOO_LONG, THAI))};
    const trivet_given_id id = STRING("billing");
    trivet_text_verdict got[4];
    const trivet_text_verdict due[] = {TRIVET_TEXT_WHOLE, TRIVET_TEXT_EMPTY, TRIVET_TEXT_CUT,
                                       TRIVET_TEXT_UNKNOWN};
    agents[0].given_id = &id;
    agents[0].verdicts = got;
    agents[1].verdicts = got + 2;
    ASSERT_REFUSED(trivet_roster_insert(roster, agents, 2, &why), ARGUMENT,
                   "agent \"billing\": text 1: the text is empty");
    ck_assert_mem_eq(got, due, sizeof got);
    ASSERT_REFUSED(trivet_roster_upsert(roster, agents + 1, 1, &why), ARGUMENT, "knows none");
    ck_assert_uint_eq(trivet_roster_agent_count(roster), 0);
    trivet_roster_destroy(roster);
}

START_TEST(a_bad_task_takes_no_hold_and_a_replay_keeps_its_pick) {
    trivet_roster *roster = text_roster(plain_encoder(), true);
    upsert_agents(roster, "{'id':'greet','text':'hello'} {'id':'part','text':'bye'}");
    ASSERT_JSON(picks(roster, "{'id':1,'text':'hello'} {'id':2,'text':''} {'id':3,'text':'bye'}"
                              "{'id':4,'text':'😡'} {'id':5,'text':'" THAI "'}"),
                "'greet', bad_input, 'part', bad_input, bad_input");
    ck_assert_uint_eq(hold_count(roster), 2);
    ASSERT_JSON(picks(roster, "{'id':1,'text':''} {'id':3,'text':'hello'} {'id':2,'text':'bye'}"
                              "{'id':1,'text':'\xff'}"),
                "'greet' replayed, 'part' replayed, 'part', 'greet' replayed");
    trivet_roster_destroy(roster);
}

START_TEST(texts_are_not_read_without_similarity) {
    trivet_roster *roster = roster_of("{'id':7,'text':''}");
    ck_assert_uint_eq(trivet_roster_dimension(roster), 0);
    DECLARE(trivet_policy, policy);
    policy.similarity_weight = 0;
    answers got;
    const trivet_results results = results_in(&got);
    const trivet_tasks tasks = tasks_with(TEXTS("", THAI));
    ASSERT_OK(trivet_roster_score(roster, &tasks, &policy, 1, NULL, &results, NULL));
    ck_assert_uint_eq(got.ids[1], 7);
    ck_assert_int_eq(got.verdicts[1], TRIVET_TEXT_WHOLE);
    trivet_roster_destroy(roster);
}

START_TEST(texts_mix_with_vectors_only_once_the_encoder_is_named) {
    const trivet_matrix vector = vectors_of(plain_encoder(), TEXTS("a"), 0, numbers);
    const trivet_texts text = TEXTS("a");
    answers got;
    const trivet_results results = results_in(&got);
    for (int is_default = 0; is_default < 2; is_default++) {
        trivet_roster *roster = text_roster(is_default ? plain_encoder() : NULL, is_default);
        const trivet_agent agent =
            is_default ? agent_with(0, vector, no_texts) : agent_with(0, no_vectors, text);
        trivet_tasks tasks = tasks_with(agent.texts);
        tasks.count = 1;
        tasks.vectors = agent.vectors;
        ASSERT_REFUSED(trivet_roster_insert(roster, &agent, 1, &why), ARGUMENT, "name the encoder");
        ASSERT_REFUSED(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, &why), ARGUMENT,
                       "name the encoder");
        trivet_roster_destroy(roster);
        roster = text_roster(plain_encoder(), false);
        ASSERT_OK(trivet_roster_insert(roster, &agent, 1, NULL));
        ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, NULL));
        tasks.count = 2;
        ASSERT_REFUSED(trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, &why), ARGUMENT,
                       "1 rows for 2 tasks");
        trivet_roster_destroy(roster);
    }
}

static void assert_counted(const char *operation, uint64_t calls, uint64_t rows) {
    trivet_stats *stats = NULL;
    ASSERT_OK(trivet_stats_create(cpu(), &stats, NULL));
    size_t at = 0;
    while (strcmp(stats->operations[at]->name, operation) != 0)
        ck_assert_uint_lt(++at, stats->operation_count);
    ck_assert_uint_eq(stats->operations[at]->calls, calls);
    ck_assert_uint_eq(stats->operations[at]->rows, rows);
    trivet_stats_destroy(stats);
}

START_TEST(a_call_encodes_once_and_is_counted_for_both_steps) {
    trivet_roster *roster = text_roster(plain_encoder(), false);
    upsert_agents(roster, "{'text':['a','b']} {'text':'c'}");
    assert_counted("encode", 1, 3);
    answers got;
    const trivet_results results = results_in(&got);
    const trivet_tasks tasks = tasks_with(TEXTS("a", "b"));
    DECLARE(trivet_report, report);
    DECLARE(trivet_score_options, options);
    options.report = &report;
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 1, &options, &results, NULL));
    ck_assert_str_eq(report.device, "cpu");
    assert_counted("encode", 2, 5);
    assert_counted("score", 1, 2);
    trivet_roster_destroy(roster);
}

UNIT_MAIN("texts in rosters", skills_are_documents_and_tasks_are_queries,
          a_change_replaces_all_the_skills,
          a_bad_skill_fails_the_write_and_every_agent_has_its_verdicts,
          a_bad_task_takes_no_hold_and_a_replay_keeps_its_pick,
          texts_are_not_read_without_similarity,
          texts_mix_with_vectors_only_once_the_encoder_is_named,
          a_call_encodes_once_and_is_counted_for_both_steps)
