/* What each writer of json.h writes, with enough room and without. */
#include "backends/arithmetic/arithmetic.h"
#include "tests/unit/objects.h"

#include <float.h>
#include <stdlib.h>

enum { ROOM = 400 };

static char text[ROOM];
static size_t room;

/* `call` writes to `text` and `room`. With each room, it must act as snprintf does. */
#define ASSERT_WRITES(call, due)                      \
    for (room = 0; room <= strlen(due) + 2; room++) { \
        memset(text, '#', sizeof text);               \
        assert_like_snprintf(call, json(due));        \
    }

static void assert_like_snprintf(size_t length, const char *due) {
    char cut[ROOM];
    memset(cut, '#', sizeof cut);
    (void)snprintf(cut, room, "%s", due);
    ck_assert_msg(length == strlen(due) && memcmp(text, cut, sizeof cut) == 0,
                  "%zu bytes of %zu: %.*s", room, length, (int)room, text);
}

START_TEST(an_id_is_written_as_it_was_given) {
    const struct {
        trivet_given_id id;
        const char *due;
    } cases[] = {{NUMBER(TRIVET_NO_ID - 1), "18446744073709551614"},
                 {DECIMAL("-1.50"), "-1.50"},
                 {STRING("7"), "'7'"},
                 {STRING("é\"\\/\n\x01"), "'é\\'\\\\/\\n\\u0001'"},
                 {{TRIVET_ID_STRING, 0, "a\0b", 3}, "'a\\u0000b'"},
                 {STRING("\xff"), "null"},
                 {NUMBER(TRIVET_NO_ID), "null"},
                 {{0}, "null"}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++)
        ASSERT_WRITES(trivet_json_write_id(cases[at].id, text, room), cases[at].due);
    ck_assert_uint_eq(trivet_json_write_id(NUMBER(123), NULL, 100), 3);
}

START_TEST(a_float_has_the_fewest_digits) {
    const struct {
        float value;
        const char *due;
    } cases[] = {{0.1F, "0.1"},
                 {1, "1"},
                 {-0.0F, "-0.0"},
                 {16777216, "16777216"},
                 {0x1p-149F, "1e-45"},
                 {NAN, "null"},
                 {-INFINITY, "null"},
                 {FLT_MAX, "3.4028235e+38"},
                 {1 + FLT_EPSILON, "1.0000001"}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++)
        ASSERT_WRITES(trivet_json_write_float(cases[at].value, text, room), cases[at].due);
}

START_TEST(an_embedding_has_the_digits_of_printf) {
    for (uint32_t bits = 0x38D1B700; bits < 0x3F800100; bits += bits % 1021 + 1) {
        const float value = trivet_float(bits | bits << 31);
        char due[ROOM];
        char found[32];
        int count = FLT_DIG;
        do (void)snprintf(due, sizeof due, "%.*g", count++, value);
        while (strtof(due, NULL) != value);
        (void)trivet_json_write_float(value, found, sizeof found);
        if (strcmp(found, due) != 0) ck_abort_msg("%a is written as %s, not %s", value, found, due);
    }
}

START_TEST(answers_are_written_with_what_they_have) {
    trivet_roster *roster =
        roster_of("{'id':'a','name':'Ann','embedding':[1,0],'attributes':{'model':0.5,'x':1}}"
                  "{'id':7,'embedding':[0,1],'attributes':{'model':1}}");
    DECLARE(trivet_policy, policy);
    policy.weights = &(trivet_attribute){"model", -0.5F};
    policy.weight_count = 1;
    DECLARE(trivet_tasks, tasks);
    tasks.count = 2;
    tasks.vectors = trivet_matrix_of((float[]){NAN, 0, 1, 0}, 2, 2);
    trivet_results results = {.size = sizeof results,
                              .scores = (float[6]){0},
                              .counts = (size_t[2]){0},
                              .outcomes = (trivet_outcome[2]){0},
                              .terms = (float[6 * 5]){0},
                              .identities = new_list()};
    ASSERT_OK(trivet_roster_score(roster, &tasks, &policy, 3, NULL, &results, NULL));
    DECLARE(trivet_json_answer, answer);
    answer.results = &results;
    answer.k = 3;
    ASSERT_WRITES(trivet_json_write_pick(&answer, 0, "0", text, room),
                  "{'task':0,'status':'bad_input','agents':[],'scores':[],'names':[]}");
    ASSERT_WRITES(
        trivet_json_write_hits(&answer, 1, "1", text, room),
        "{'query':1,'status':'ok','ids':['a',7],'scores':[0.75,-0.5],'names':['Ann',null]}");
    answer.roster = roster;
    answer.policy = &policy;
    answer.replayed = (bool[]){false, true};
    ASSERT_WRITES(trivet_json_write_pick(&answer, 1, "\"t\"", text, room),
                  "{'task':'t','status':'ok','agents':['a',7],'scores':[0.75,-0.5],"
                  "'names':['Ann',null],'terms':[{'similarity':1,'attributes':{'model':-0.25}},"
                  "{'similarity':0,'attributes':{'model':-0.5}}],'replayed':true}");
    trivet_identities_destroy(results.identities);
    results.identities = NULL;
    ASSERT_WRITES(trivet_json_write_hits(&answer, 1, "1", text, room), "");
    results.ids = (trivet_id[]){0, 0, 0, 4, 5, 6};
    ASSERT_WRITES(trivet_json_write_hits(&answer, 1, "1", text, room),
                  "{'query':1,'status':'ok','ids':[4,5],'scores':[0.75,-0.5]}");
    results.terms = NULL;
    answer.replayed = NULL;
    ASSERT_WRITES(trivet_json_write_pick(&answer, 1, NULL, text, room),
                  "{'task':null,'status':'ok','agents':[4,5],'scores':[0.75,-0.5]}");
    ASSERT_WRITES(trivet_json_write_pick(NULL, 1, "1", text, room), "");
    trivet_roster_destroy(roster);
}

START_TEST(a_bad_task_has_its_id_or_its_place) {
    trivet_roster *roster = roster_of("{'embedding':[1]}");
    trivet_json_reader *reader = reader_of("{'id':'t'}\n{}\né\xff\n");
    const char *const lines[] = {"{'task':'t','status':'bad_input','agents':[],'scores':[],"
                                 "'error':'line 1: the task has no \\'embedding\\''}",
                                 "{'task':1,'status':'bad_input','agents':[],'scores':[],"
                                 "'error':'line 2: the task has no \\'embedding\\''}",
                                 "{'task':null,'status':'bad_input','agents':[],'scores':[],"
                                 "'error':'line 3: expected an object, and found: é?'}"};
    for (size_t at = 0; at < TRIVET_COUNT(lines); at++) {
        const trivet_json_tasks *read = NULL;
        ck_assert(trivet_json_read_tasks(reader, roster, NULL, NULL, &read, NULL));
        ASSERT_WRITES(trivet_json_write_bad_task(trivet_json_reader_fault(reader), text, room),
                      lines[at]);
    }
    ASSERT_WRITES(trivet_json_write_bad_task(NULL, text, room), "");
    trivet_json_reader_destroy(reader);
    trivet_roster_destroy(roster);
}

START_TEST(an_agent_is_written_from_any_matrix) {
    DECLARE(trivet_agent, agent);
    agent.id = 3;
    /* Float64, by columns. */
    agent.vectors = (trivet_matrix){.data = (double[]){1, 3, 2, 4},
                                    .type = TRIVET_FLOAT64,
                                    .rows = 2,
                                    .columns = 2,
                                    .row_stride = sizeof(double),
                                    .column_stride = 2 * sizeof(double)};
    agent.attributes = &(trivet_attribute){"x", 0.8F};
    agent.exact_attributes = &(trivet_exact_attribute){"y", 0.8};
    agent.attribute_count = agent.exact_attribute_count = 1;
    agent.min_score = INFINITY;
    ASSERT_WRITES(trivet_json_write_agent(&agent, text, room),
                  "{'id':3,'embedding':[[1,2],[3,4]],'tags':[],"
                  "'attributes':{'x':0.800000011920929,'y':0.8},'min_score':1e39}");
    agent.tags.count = 1;
    ASSERT_WRITES(trivet_json_write_agent(&agent, text, room), "");
    ASSERT_WRITES(trivet_json_write_agent(NULL, text, room), "");
}

/* Any finite float, or infinity in place of NaN. */
static float float_from(uint64_t bits) {
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
    return isnan(value) ? INFINITY : value;
}

START_TEST(an_agent_reads_back_with_the_same_bits) {
    size_t wrong = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        const uint64_t bits = trivet_mix(seed);
        const float numbers[] = {fminf(fabsf(float_from(bits)), FLT_MAX),
                                 (float)(int32_t)bits * 0x1p-31F};
        const trivet_exact_attribute value = {
            "\t\"", ldexp((double)(int64_t)bits, -4 - (int)(seed % 1130))};
        const trivet_given_id id = seed % 2 ? NUMBER(bits) : STRING("é\\");
        DECLARE(trivet_agent, agent);
        agent.given_id = &id;
        agent.name = "a\nb";
        agent.tags = (trivet_names){(const char *[]){"x,y"}, 1};
        agent.vectors = trivet_matrix_of(numbers, 1, 2);
        agent.exact_attributes = &value;
        agent.exact_attribute_count = 1;
        agent.capacity = bits >> 1;
        agent.min_score = float_from(bits >> 32);
        trivet_json_write_agent(&agent, text, sizeof text);
        trivet_json_reader *reader = reader_of(text);
        const trivet_json_agents *read = NULL;
        ck_assert_msg(!trivet_json_read_agents(reader, NULL, NULL, &read, &why), "%s", why.message);
        const trivet_agent *got = read->agents;
        const float *vector = got->vectors.data;
        wrong += !trivet_id_equals(*got->given_id, id) || strcmp(got->name, agent.name) != 0 ||
                 strcmp(got->tags.items[0], "x,y") != 0 || vector[0] != numbers[0] ||
                 vector[1] != numbers[1] || strcmp(got->exact_attributes->name, value.name) != 0 ||
                 got->exact_attributes->value != value.value || got->capacity != agent.capacity ||
                 got->min_score != agent.min_score;
        ck_assert_msg(!wrong, "%s", text);
        trivet_json_reader_destroy(reader);
    }
}

UNIT_MAIN("writing JSON", an_id_is_written_as_it_was_given, a_float_has_the_fewest_digits,
          an_embedding_has_the_digits_of_printf, answers_are_written_with_what_they_have,
          a_bad_task_has_its_id_or_its_place, an_agent_is_written_from_any_matrix,
          an_agent_reads_back_with_the_same_bits)
