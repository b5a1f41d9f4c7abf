/* Which records are given as texts, and how they are written back. */
#include "tests/unit/texts/rig.h"

#include <fcntl.h>
#include <unistd.h>

#define ONES_8 "1,1,1,1,1,1,1,1"
#define VECTOR "'embedding':[" ONES_8 "," ONES_8 "," ONES_8 "," ONES_8 "]"

#define ASSERT_TEXT(text, due)                               \
    do {                                                     \
        ck_assert_uint_eq((text).bytes, sizeof(due) - 1);    \
        ck_assert_mem_eq((text).data, due, sizeof(due) - 1); \
    } while (0)

static trivet_json_reader *reader;
static char warning[TRIVET_MESSAGE_BYTES];

static void note_warning(void *user_data, const trivet_json_fault *fault) {
    (void)user_data;
    (void)snprintf(warning, sizeof warning, "%s", fault->message);
}

/* Replaces the last reader. The text may be NULL, with a descriptor. */
static trivet_json_reader *open_reader(const char *text, int descriptor) {
    trivet_json_reader_destroy(reader);
    warning[0] = '\0';
    DECLARE(trivet_json_reader_options, options);
    options.text = text ? json(text) : NULL;
    options.bytes = text ? strlen(text) : 0;
    options.descriptor = descriptor;
    options.on_warning = note_warning;
    ASSERT_OK(trivet_json_reader_create(&options, &reader, NULL));
    return reader;
}

static trivet_json_reader *on(const char *text) { return open_reader(text, -1); }

static trivet_json_options with(const trivet_encoder *named) {
    DECLARE(trivet_json_options, options);
    options.encoder = named;
    options.has_default_encoder = true;
    return options;
}

static void assert_fault(trivet_json_problem problem, size_t line) {
    const trivet_json_fault *fault = trivet_json_reader_fault(reader);
    ck_assert_int_eq(fault->problem, problem);
    ck_assert_uint_eq(fault->line, line);
    ck_assert(fault->is_skipped);
}

START_TEST(agents_that_have_only_texts_get_the_default_encoder) {
    const char *const file = "{'text':['a,b','\\u0000\\n']}\n\n{'text':'é','embedding':[]}\n{}";
    trivet_json_options options = with(NULL);
    const trivet_json_agents *read = NULL;
    ASSERT_OK(trivet_json_read_agents(on(file), NULL, &options, &read, NULL));
    ck_assert(read->needs_default_encoder && !read->dimension && read->text_count == 3);
    ASSERT_TEXT(read->agents[0].texts.items[1], "\0\n");
    ASSERT_TEXT(read->agents[1].texts.items[0], "é");
    ck_assert_uint_eq(read->lines[1], 3);
    ASSERT_JSON(warning, "line 4: an agent with no 'text' or 'embedding' gets no tasks");

    options.shard_count = 3, options.shard = 2;
    ASSERT_OK(trivet_json_read_agents(on(file), NULL, &options, &read, NULL));
    ck_assert(read->needs_default_encoder && !read->text_count);

    options = with(NULL);
    ASSERT_REFUSED(trivet_json_read_agents(on("{'text':'a'}\n{'text':[5]}\n{'text':7}"), NULL,
                                           &options, &read, &why),
                   FORMAT, "line 2: \"text\" should be a string");
    assert_fault(TRIVET_JSON_WRONG_TYPE, 2);
    options.reads_vectors = false;
    ASSERT_OK(trivet_json_read_agents(on(file), NULL, &options, &read, NULL));
    ck_assert(!read->needs_default_encoder && !read->agents[0].texts.count);
    ASSERT_OK(trivet_json_read_agents(on(file), NULL, NULL, &read, NULL));
    ck_assert(!read->needs_default_encoder && !read->agents[0].texts.count && !*warning);
}

START_TEST(beside_vectors_a_text_is_a_label_unless_the_encoder_is_named) {
    trivet_json_options options = with(NULL);
    const trivet_json_agents *read = NULL;
    ASSERT_OK(trivet_json_read_agents(on("{'text':'a'}\n{'text':{}}\n{'embedding':[1,2]}"), NULL,
                                      &options, &read, NULL));
    ck_assert(!read->needs_default_encoder && read->dimension == 2 && !read->text_count);
    ck_assert_uint_eq(read->agents[0].texts.count, 0);
    ck_assert_ptr_null(trivet_json_reader_fault(reader));
    ck_assert(strstr(warning, "line 1: ") && strstr(warning, "name the encoder"));

    options = with(plain_encoder());
    ASSERT_OK(trivet_json_read_agents(on("{'text':'a'} {'text':'label'," VECTOR "}"), NULL,
                                      &options, &read, NULL));
    ck_assert(!read->needs_default_encoder && read->dimension == WIDTH && !*warning);
    ck_assert(read->agents[0].texts.count == 1 && !read->agents[0].vectors.rows);
    ck_assert(read->agents[1].vectors.rows == 1 && !read->agents[1].texts.count);
    ASSERT_REFUSED(trivet_json_read_agents(on("{'embedding':[1]}"), NULL, &options, &read, &why),
                   FORMAT, "dimension 1, and the encoder's have 32");

    trivet_roster *roster = text_roster(NULL, false);
    const trivet_agent_change *changes = NULL;
    ASSERT_OK(
        trivet_json_read_changes(on("{'id':1,'text':'a'}"), roster, &changes, &(size_t){0}, NULL));
    ck_assert(!changes->vectors && !changes->texts.count && strstr(warning, "keeps its skills"));
    trivet_roster_destroy(roster);
}

START_TEST(the_first_row_decides_unless_the_encoder_is_named) {
    trivet_json_options options = with(NULL);
    const trivet_json_rows *read = NULL;
    on("{'text':'a'}\n{'text':['b']}\n{'text':'c','embedding':[1]}");
    options.most = 0;
    ASSERT_OK(trivet_json_read_rows(reader, &options, &read, NULL));
    ck_assert(read->needs_default_encoder && !read->count);
    options.most = 2;
    ASSERT_OK(trivet_json_read_rows(reader, &options, &read, NULL));
    ck_assert(read->needs_default_encoder && read->texts.count == 2 && !read->vectors.rows);
    ASSERT_TEXT(read->texts.items[1], "b");
    ASSERT_REFUSED(trivet_json_read_rows(reader, &options, &read, &why), FORMAT,
                   "name the encoder");
    assert_fault(TRIVET_JSON_NEEDS_ENCODER, 3);
    ASSERT_REFUSED(trivet_json_read_rows(on("[1]\n{'text':'a'}"), &options, &read, &why), FORMAT,
                   "name the encoder");
    assert_fault(TRIVET_JSON_NEEDS_ENCODER, 2);
    ASSERT_REFUSED(trivet_json_read_rows(on("{'text':['a','b']}"), &options, &read, &why), FORMAT,
                   "2 texts, and a row has one");

    trivet_table *table = text_table(plain_encoder(), false);
    options = with(NULL);
    options.table = table;
    options.shard_count = 2;
    on("{'text':'a'}\n{'text':'x'}\n{" VECTOR "}\n{" VECTOR "}\n{'text':'b'}");
    ASSERT_OK(trivet_json_read_rows(reader, &options, &read, NULL));
    ck_assert(!read->needs_default_encoder && read->texts.count == 3 && read->vectors.rows == 3);
    ck_assert(!read->texts.items[1].data && read->lines[2] == 5);
    ASSERT_TEXT(read->texts.items[2], "b");
    const float *numbers = read->vectors.data;
    for (size_t at = 0; at < (size_t)3 * WIDTH; at++)
        ck_assert_float_eq(numbers[at], at / WIDTH == 1);
    trivet_table_destroy(table);
}

START_TEST(a_task_that_would_mix_origins_is_refused_alone) {
    const char *const file = "{'text':'a'}\n{'text':'b'," VECTOR "}\n{'text':'c'}\n{}";
    const trivet_json_tasks *read = NULL;
    trivet_roster *roster = text_roster(NULL, false);
    ASSERT_REFUSED(trivet_json_read_tasks(on(file), roster, NULL, NULL, &read, &why), FORMAT,
                   "name the encoder");
    assert_fault(TRIVET_JSON_NEEDS_ENCODER, 1);
    trivet_roster_destroy(roster);

    roster = text_roster(plain_encoder(), true);
    ASSERT_REFUSED(trivet_json_read_tasks(on(file), roster, NULL, NULL, &read, &why), FORMAT,
                   "name the encoder");
    assert_fault(TRIVET_JSON_NEEDS_ENCODER, 2);
    ck_assert(read->tasks->texts.count == 1 && !read->tasks->vectors.rows);
    trivet_roster_destroy(roster);

    roster = text_roster(plain_encoder(), false);
    ASSERT_REFUSED(trivet_json_read_tasks(on(file), roster, NULL, NULL, &read, &why), FORMAT,
                   "and there is no \"text\"");
    assert_fault(TRIVET_JSON_MISSING, 4);
    ck_assert(read->tasks->texts.count == 3 && read->tasks->vectors.rows == 3);
    ck_assert(!read->tasks->texts.items[1].data && read->lines[2] == 3);
    ck_assert_str_eq(read->texts[1], "b");
    ck_assert_float_eq(((const float *)read->tasks->vectors.data)[WIDTH], 1);
    trivet_roster_destroy(roster);
}

START_TEST(a_bad_text_spoils_its_own_line_and_the_pick_says_why) {
    const char *const errors[] = {"the text is not valid UTF-8", "the text is not valid UTF-8",
                                  "the text is empty", NULL, NULL};
    trivet_roster *roster = text_roster(plain_encoder(), true);
    upsert_agents(roster, "{'id':'a','text':'hello'}");
    on("{'text':'caf\xe9'}\n{'text':'cut \\ud83d'}\n{'text':''}\n{'text':'\\u0000hello'}\n"
       "{'text':'" TOO_LONG "'}");
    const trivet_json_tasks *read = NULL;
    ASSERT_OK(trivet_json_read_tasks(reader, roster, NULL, NULL, &read, NULL));
    answers got;
    const trivet_results results = results_in(&got);
    ASSERT_OK(trivet_roster_score(roster, read->tasks, NULL, 1, NULL, &results, NULL));
    ck_assert_int_eq(got.verdicts[4], TRIVET_TEXT_CUT);
    DECLARE(trivet_json_answer, answer);
    answer.results = &results;
    char line[200];
    for (size_t at = 0; at < TRIVET_COUNT(errors); at++) {
        trivet_json_write_hits(&answer, at, "0", line, sizeof line);
        ck_assert_msg(errors[at] ? strstr(line, errors[at]) != NULL : !strstr(line, "error"), "%s",
                      line);
    }
    answer.lines = read->lines;
    trivet_json_write_pick(&answer, 2, "7", line, sizeof line);
    ASSERT_JSON(line, "{'task':7,'status':'bad_input','agents':[],'scores':[],"
                      "'error':'line 3: the text is empty'}");
    trivet_roster_destroy(roster);
}

static const char *embedded(const trivet_json_texts *read, size_t record,
                            const trivet_matrix *vectors) {
    static char line[200];
    trivet_json_write_embedded(read, record, vectors, line, sizeof line);
    return line;
}

START_TEST(a_record_gets_its_embedding_and_keeps_all_else) {
    on("{'n': 1.50, 'text': '\\u0041', 'x': [NaN]}\r\n"
       "{\n  'embedding': [\n9],\n  'text': ['b', 'c']\n}\n"
       "{'id':1}\n{'text':7,'id':2}\n{'embedding':null,'text':['d']}");
    const trivet_json_texts *read = NULL;
    ASSERT_REFUSED(trivet_json_read_texts(reader, NULL, &read, &why), FORMAT, "has no \"text\"");
    assert_fault(TRIVET_JSON_MISSING, 7);
    ck_assert_uint_eq(trivet_json_reader_fault(reader)->id.number, 1);
    ck_assert(read->count == 2 && read->texts.count == 3 && read->lines[1] == 2 && !*warning);
    ASSERT_TEXT(read->texts.items[0], "A");
    trivet_matrix vectors = trivet_matrix_of((const float[]){1, 0.1F, 2, 3, 4, 5}, 3, 2);
    ASSERT_JSON(embedded(read, 0, &vectors),
                "{'n': 1.50, 'text': '\\u0041', 'x': [NaN],'embedding':[1,0.1]}");
    ASSERT_JSON(embedded(read, 1, &vectors), "{'embedding': [[2,3],[4,5]],'text': ['b', 'c']}");
    ASSERT_JSON(embedded(read, 1, NULL), "{'embedding': null,'text': ['b', 'c']}");
    ASSERT_JSON(embedded(read, 2, &vectors), "");
    ASSERT_REFUSED(trivet_json_read_texts(reader, NULL, &read, &why), FORMAT, "line 8");
    ck_assert_uint_eq(trivet_json_reader_fault(reader)->id.number, 2);
    ASSERT_OK(trivet_json_read_texts(reader, NULL, &read, NULL));
    ASSERT_JSON(embedded(read, 0, &vectors), "");
    vectors.rows = 1;
    ASSERT_JSON(embedded(read, 0, &vectors), "{'embedding':[[1,0.1]],'text':['d']}");
}

START_TEST(a_pipe_is_read_line_by_line) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    open_reader(NULL, ends[0]);
    DECLARE(trivet_json_options, options);
    options.waits = false;
    const trivet_json_texts *read = NULL;
    for (size_t line = 1; line <= 2; line++) {
        ck_assert_int_gt(dprintf(ends[1], "{\"text\":\"a\"}\n"), 0);
        ASSERT_OK(trivet_json_read_texts(reader, &options, &read, NULL));
        ck_assert(read->count == 1 && read->lines[0] == line);
    }
}

/* The first text's record closes just past the limit, and the second's far past it. */
START_TEST(the_stream_goes_on_after_a_text_past_the_limit) {
    const int file = open("huge", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int bytes = TRIVET_MAX_RECORD_BYTES; bytes <= 100 << 20; bytes += 36 << 20)
        ck_assert_int_gt(dprintf(file, "{\"id\":5,\"text\":\"%*s\"}\n", bytes, "a"), 0);
    ck_assert_int_gt(dprintf(file, "{\"text\":\"next\"}"), 0);
    ck_assert_int_eq(lseek(file, 0, SEEK_SET), 0);
    open_reader(NULL, file);
    const trivet_json_texts *read = NULL;
    for (size_t line = 1; line <= 2; line++) {
        ASSERT_REFUSED(trivet_json_read_texts(reader, NULL, &read, &why), LIMIT,
                       "a string takes the record past the limit of 64 MiB");
        assert_fault(TRIVET_JSON_BAD_VALUE, line);
        ck_assert_uint_eq(trivet_json_reader_fault(reader)->id.number, 5);
    }
    ASSERT_OK(trivet_json_read_texts(reader, NULL, &read, NULL));
    ck_assert(read->count == 1 && read->lines[0] == 3);
}

START_TEST(an_agent_is_written_with_its_texts) {
    DECLARE(trivet_agent, agent);
    agent.texts = TEXTS("a\n", "é");
    char line[200];
    trivet_json_write_agent(&agent, line, sizeof line);
    ASSERT_JSON(line, "{'id':0,'text':['a\\n','é'],'tags':[],'attributes':{}}");
}

UNIT_MAIN("texts in records", agents_that_have_only_texts_get_the_default_encoder,
          beside_vectors_a_text_is_a_label_unless_the_encoder_is_named,
          the_first_row_decides_unless_the_encoder_is_named,
          a_task_that_would_mix_origins_is_refused_alone,
          a_bad_text_spoils_its_own_line_and_the_pick_says_why,
          a_record_gets_its_embedding_and_keeps_all_else, a_pipe_is_read_line_by_line,
          the_stream_goes_on_after_a_text_past_the_limit, an_agent_is_written_with_its_texts)
