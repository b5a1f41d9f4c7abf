/* What each reader of json.h makes of good records. */
#include "tests/unit/objects.h"

#define ASSERT_FLOATS(matrix, ...)                                             \
    do {                                                                       \
        const float due[] = {__VA_ARGS__};                                     \
        ck_assert_uint_eq((matrix).rows *(matrix).columns, TRIVET_COUNT(due)); \
        ck_assert_mem_eq((matrix).data, due, sizeof due);                      \
    } while (0)

static const trivet_json_rows *next_rows(trivet_json_reader *reader,
                                         const trivet_json_options *options) {
    const trivet_json_rows *rows = NULL;
    ck_assert_msg(trivet_json_read_rows(reader, options, &rows, &why) == TRIVET_OK, "%s",
                  why.message);
    ck_assert_ptr_null(trivet_json_reader_fault(reader));
    return rows;
}

START_TEST(rows_have_ids_names_and_tags) {
    trivet_json_reader *reader = reader_of(
        "{'id':'cr\\u00e8me','name':'\\ud83d\\ude00','tags':['b','a'],'embedding':[1,2]}\n"
        "[3,4]\n"
        "{'index':9,'object':'embedding','tags':'a','embedding':[[5,6]]}\n");
    const trivet_json_rows *rows = next_rows(reader, NULL);
    ASSERT_FLOATS(rows->vectors, 1, 2, 3, 4, 5, 6);
    ck_assert(rows->count == 3 && trivet_id_equals(rows->ids[0], STRING("crème")));
    ck_assert(trivet_id_equals(rows->ids[1], NUMBER(1)) &&
              trivet_id_equals(rows->ids[2], NUMBER(9)));
    ck_assert_str_eq(rows->names[0], "😀");
    ck_assert(!rows->names[1] && rows->tags[0].count == 2 && !rows->tags[1].count);
    ck_assert_str_eq(rows->tags[2].items[0], "a");
    ck_assert_uint_eq(rows->distinct_tags.count, 2);
    ck_assert_uint_eq(next_rows(reader, NULL)->count, 0);
    trivet_json_reader_destroy(reader);
}

START_TEST(rows_have_the_named_attributes_and_then_those_found) {
    trivet_json_reader *reader =
        reader_of("{'embedding':[1],'year':1,'attributes':{'year':2,'new':true}}\n"
                  "[2]\n"
                  "{'embedding':[3],'year':20000001,'attributes':{'late':5}}\n");
    DECLARE(trivet_json_options, options);
    options.attributes = (trivet_names){(const char *[]){"year", "none", "year"}, 3};
    options.shard_count = 2;
    const trivet_json_rows *rows = next_rows(reader, &options);
    const trivet_attribute_column due[] = {{"year", (double[]){2, NAN, 20000001}},
                                           {"none", (double[]){NAN, NAN, NAN}},
                                           {"new", (double[]){1, NAN, NAN}},
                                           {"late", (double[]){NAN, NAN, 5}}};
    ck_assert_uint_eq(rows->attribute_count, TRIVET_COUNT(due));
    for (size_t at = 0; at < TRIVET_COUNT(due); at++) {
        ck_assert_str_eq(rows->attributes[at].name, due[at].name);
        ck_assert_mem_eq(rows->attributes[at].values, due[at].values, 3 * sizeof(double));
    }
    trivet_json_reader_destroy(reader);
}

START_TEST(a_filters_empty_list_of_ids_is_not_null) {
    trivet_json_reader *reader = reader_of("{'only':null} {'only':[]} {'only':[7,'x']}");
    DECLARE(trivet_filter, filter);
    ASSERT_OK(trivet_json_read_filter(reader, &filter, NULL));
    ck_assert(!filter.only && !filter.only_given);
    ASSERT_OK(trivet_json_read_filter(reader, &filter, NULL));
    ck_assert(filter.only_given && !filter.only_given_count);
    ASSERT_OK(trivet_json_read_filter(reader, &filter, NULL));
    ck_assert(filter.only_given_count == 2 && trivet_id_equals(filter.only_given[1], STRING("x")));
    trivet_json_reader_destroy(reader);
}

START_TEST(rows_come_in_batches_after_a_look_ahead) {
    trivet_json_reader *reader = reader_of("[[1,2],[3,4],[5,6]]");
    DECLARE(trivet_json_options, options);
    options.most = 0;
    const trivet_json_rows *rows = next_rows(reader, &options);
    ck_assert(rows->count == 0 && rows->vectors.rows == 0 && rows->vectors.columns == 2);
    options.most = 2;
    options.reads_ids = false;
    rows = next_rows(reader, &options);
    ASSERT_FLOATS(rows->vectors, 1, 2, 3, 4);
    ck_assert(!rows->ids && !rows->names && !rows->tags);
    options.reads_ids = true;
    rows = next_rows(reader, &options);
    ASSERT_FLOATS(rows->vectors, 5, 6);
    ck_assert(trivet_id_equals(rows->ids[0], NUMBER(2)));
    trivet_json_reader_destroy(reader);
}

START_TEST(a_shard_reads_its_own_vectors_and_every_id) {
    const char *text = "{'id':'a','embedding':[1,2]} {'id':'b','embedding':[3,4]}";
    DECLARE(trivet_json_options, options);
    options.shard_count = 3;
    for (options.shard = 0; options.shard < 3; options.shard++) {
        const size_t own = options.shard < 2;
        const float first = (float)(1 + 2 * options.shard);
        trivet_json_reader *reader = reader_of(text);
        const trivet_json_rows *rows = next_rows(reader, &options);
        ck_assert(rows->count == 2 && trivet_id_equals(rows->ids[1], STRING("b")));
        ck_assert_uint_eq(rows->vectors.rows, own);
        ck_assert_uint_eq(rows->vectors.columns, 2);
        if (own) ASSERT_FLOATS(rows->vectors, first, first + 1);
        trivet_json_reader_destroy(reader);

        reader = reader_of(text);
        const trivet_json_agents *agents = NULL;
        ASSERT_OK(trivet_json_read_agents(reader, NULL, &options, &agents, NULL));
        ck_assert(agents->count == 2 && agents->dimension == 2 && agents->vector_count == own);
        ck_assert_uint_eq(agents->agents[1].position, 1);
        if (own) ASSERT_FLOATS(agents->agents[options.shard].vectors, first, first + 1);
        trivet_json_reader_destroy(reader);
    }
}

START_TEST(base64_gives_the_same_floats) {
    /* The bytes are 00 00 80 3f, ff ff 7f 7f, fb ef be c0 and 00 00 00 80. */
    const char *const spellings[] = {
        "{'embedding':'AACAP///f3/7777AAAAAgA=='}", "{'embedding':'AACAP///f3/7777AAAAAgA'}",
        "{'embedding':['AACAP///f3/7777AAAAAgA==']}",
        "{'embedding':'AACAP\\/\\/\\/f3\\u002f7777AAAAAgA\\u003d\\u003d'}",
        "{'embedding':'AACAP///f\\r\\n3/7777AAAA\\nAgA==\\n'}"};
    for (size_t at = 0; at < TRIVET_COUNT(spellings); at++) {
        trivet_json_reader *reader = reader_of(spellings[at]);
        const trivet_json_rows *rows = next_rows(reader, NULL);
        ASSERT_FLOATS(rows->vectors, 1, 0x1.fffffep127F, -0x1.7ddff6p2F, -0.0F);
        trivet_json_reader_destroy(reader);
    }
    trivet_json_reader *reader = reader_of("{'embedding':'++++QA=='}");
    const trivet_json_rows *rows = next_rows(reader, NULL);
    ASSERT_FLOATS(rows->vectors, 0x1.7ddff6p2F);
    trivet_json_reader_destroy(reader);
}

START_TEST(agents_describe_a_new_roster) {
    trivet_json_reader *reader =
        reader_of("[{'embedding':[[1,2],[0,0]],'attributes':{'seen':1800000001,'up':true}},"
                  " {'id':'b','embedding':['AACAPwAAAEA=',[1e-9,0]],'attributes':{'gap':null},"
                  "  'capacity':3.0,'min_score':0.5,'name':'Bea'}]");
    DECLARE(trivet_json_options, options);
    options.storage = TRIVET_FLOAT16;
    const trivet_json_agents *read = NULL;
    ASSERT_OK(trivet_json_read_agents(reader, NULL, &options, &read, NULL));
    ck_assert(read->count == 2 && read->dimension == 2);
    ck_assert(read->vector_count == 4 && read->zero_vectors == 2 && read->attributes.count == 3);
    ck_assert_str_eq(read->attributes.items[0], "gap");
    ck_assert_str_eq(read->attributes.items[2], "up");
    const trivet_agent *agents = read->agents;
    ck_assert(trivet_id_equals(*agents[0].given_id, NUMBER(0)));
    ck_assert(agents[0].capacity == TRIVET_UNLIMITED && agents[0].min_score == -INFINITY);
    ck_assert(agents[0].exact_attributes[0].value == 1800000001);
    ck_assert(agents[0].exact_attributes[1].value == 1);
    ASSERT_FLOATS(agents[1].vectors, 1, 2, 1e-9F, 0);
    ck_assert(agents[1].capacity == 3 && agents[1].min_score == 0.5F);
    ck_assert_uint_eq(agents[1].exact_attribute_count, 0);
    ck_assert_str_eq(agents[1].name, "Bea");
    trivet_json_reader_destroy(reader);
}

START_TEST(an_agent_without_an_id_gets_its_position) {
    trivet_roster *roster = roster_of("{'id':'a','embedding':[1]}");
    upsert_agents(roster, "{'name':'x'} {'name':'y'}");
    ASSERT_JSON(agents_in(roster), "'a' 1=x 2=y");
    trivet_roster_destroy(roster);
}

START_TEST(a_change_touches_only_its_keys_and_null_resets) {
    const char *whole = "{'id':'a','name':'Ann','embedding':[[1,2]],'tags':['t'],"
                        "'attributes':{'x':1,'y':2},'capacity':3,'min_score':0.5}";
    trivet_roster *roster = roster_of(whole);
    change_agents(roster, "{'id':'a'} {'id':'a','attributes':{}}");
    ASSERT_JSON(record_of(roster, STRING("a")), whole);
    change_agents(roster, "{'id':'a','embedding':[9,9]} {'id':'a','capacity':0}"
                          "{'id':'a','embedding':[[3,4],[5,6]],'attributes':{'x':null}}");
    ASSERT_JSON(record_of(roster, STRING("a")),
                "{'id':'a','name':'Ann','embedding':[[3,4],[5,6]],'tags':['t'],"
                "'attributes':{'y':2},'capacity':0,'min_score':0.5}");
    change_agents(roster, "{'id':'a','name':null,'embedding':null,'tags':null,'attributes':null,"
                          "'capacity':null,'min_score':null}");
    ASSERT_JSON(record_of(roster, STRING("a")), "{'id':'a','tags':[],'attributes':{}}");
    trivet_roster_destroy(roster);
}

START_TEST(tasks_have_what_the_policy_needs) {
    trivet_roster *roster = roster_of("{'id':'a','embedding':[1,0],'attributes':{'load':1}}");
    trivet_json_reader *reader =
        reader_of("{'id':7.0,'name':'n','text':['one','two'],'embedding':[1,2],'features':[8]}\n"
                  "{'index':0,'embedding':[3,4],'features':[9],'ranges':{'load':[null,0.8]}}\n"
                  "{'embedding':'is not read'}");
    DECLARE(trivet_policy, policy);
    DECLARE(trivet_step, step);
    step.weights = trivet_matrix_of((float[]){1, 1}, 1, 2);
    ASSERT_OK(trivet_model_create(cpu(), 2, &step, 1, NULL, &policy.model, NULL));
    DECLARE(trivet_json_options, options);
    options.most = 2;
    const trivet_json_tasks *read = NULL;
    ASSERT_OK(trivet_json_read_tasks(reader, roster, &policy, &options, &read, NULL));
    const trivet_tasks *tasks = read->tasks;
    ASSERT_FLOATS(tasks->vectors, 1, 2, 3, 4);
    ASSERT_FLOATS(tasks->features, 8, 9);
    ck_assert(trivet_id_equals(tasks->given_ids[0], NUMBER(7)));
    ck_assert(tasks->given_ids[1].kind == TRIVET_ID_NONE && tasks->given_ids[1].number == 1);
    ck_assert_str_eq(read->written_ids[0], "7.0");
    ck_assert_str_eq(read->written_ids[1], "0");
    ck_assert_str_eq(read->texts[0], "one");
    ck_assert_str_eq(tasks->names[0], "n");
    ck_assert(!read->texts[1] && !tasks->names[1] && tasks->filter_count == 2);
    const trivet_exact_range *range = tasks->filters[1].exact_ranges;
    ck_assert(range->low == -INFINITY && range->high == 0.8);
    trivet_model_destroy(policy.model);
    policy.model = NULL;
    policy.similarity_weight = 0;
    ASSERT_OK(trivet_json_read_tasks(reader, roster, &policy, &options, &read, NULL));
    ck_assert(read->tasks->count == 1 && !read->tasks->filter_count && !read->written_ids[0]);
    ck_assert_uint_eq(read->tasks->given_ids[0].number, 2);
    trivet_json_reader_destroy(reader);
    trivet_roster_destroy(roster);
}

START_TEST(a_filter_keeps_what_its_record_lacks) {
    trivet_json_reader *reader =
        reader_of("{'require':'a','any':['b','c'],'forbid':['d'],'exclude':[7,'x'],"
                  "'ranges':{'seen':[1800000060,null],'no':null},'max_distance':2} {}");
    DECLARE(trivet_filter, filter);
    filter.min_score = 0.25F;
    ASSERT_OK(trivet_json_read_filter(reader, &filter, NULL));
    ck_assert(filter.require.count == 1 && filter.any.count == 2 && filter.forbid.count == 1);
    ck_assert_str_eq(filter.any.items[1], "c");
    ck_assert(filter.excluded_given_count == 2 && filter.exact_range_count == 1);
    ck_assert(trivet_id_equals(filter.excluded_given[1], STRING("x")));
    ck_assert(filter.exact_ranges->low == 1800000060 && filter.exact_ranges->high == INFINITY);
    ASSERT_OK(trivet_json_read_filter(reader, &filter, NULL));
    ck_assert(filter.min_score == 0.25F && filter.max_distance == 2 && filter.any.count == 2);
    ASSERT_REFUSED(trivet_json_read_filter(reader, &filter, &why), FORMAT, "there is no filter");
    trivet_json_reader_destroy(reader);
}

START_TEST(a_policy_has_every_key) {
    trivet_json_reader *reader = reader_of(
        "{'weights':{'similarity':2,'load':-1},'defaults':{'seen':1800000001},'penalty':0.5,"
        "'min_score':-3,'seed':18446744073709551615,'model_attributes':['load'],"
        "'model_weight':4,'model_output':5,'model_candidates':6}"
        "{'penalty':9,'seed':18446744073709551616}");
    DECLARE(trivet_policy, policy);
    ASSERT_OK(trivet_json_read_policy(reader, &policy, NULL));
    ck_assert(policy.similarity_weight == 2 && policy.weight_count == 1);
    ck_assert(strcmp(policy.weights->name, "load") == 0 && policy.weights->value == -1);
    ck_assert(policy.exact_default_count == 1 && policy.exact_defaults->value == 1800000001);
    ck_assert(policy.min_score == -3 && policy.seeded && policy.seed == UINT64_MAX);
    ck_assert_str_eq(policy.model_attributes->items[0], "load");
    ck_assert(policy.model_weight == 4 && policy.model_output == 5 && policy.model_candidates == 6);
    ASSERT_REFUSED(trivet_json_read_policy(reader, &policy, &why), FORMAT, "less than 2^64");
    ck_assert(policy.penalty == 0.5F);
    trivet_json_reader_destroy(reader);
}

UNIT_MAIN("reading JSON", rows_have_ids_names_and_tags, rows_come_in_batches_after_a_look_ahead,
          a_shard_reads_its_own_vectors_and_every_id, base64_gives_the_same_floats,
          agents_describe_a_new_roster, an_agent_without_an_id_gets_its_position,
          a_change_touches_only_its_keys_and_null_resets, tasks_have_what_the_policy_needs,
          rows_have_the_named_attributes_and_then_those_found,
          a_filters_empty_list_of_ids_is_not_null, a_filter_keeps_what_its_record_lacks,
          a_policy_has_every_key)
