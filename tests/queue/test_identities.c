/* Requests with given ids, names and lists of identities are copied, and batched with plain ones.
 */
#include "tests/queue/rig.h"
#include "tests/unit/objects.h"

static const trivet_completion *done[MOST_REQUESTS];

static const char *const items =
    "{'id':'a','name':'Ann','embedding':[1,0],'attributes':{'seen':1800000001}}"
    "{'id':0,'embedding':[1,1],'attributes':{'seen':1800000002}}"
    "{'id':7,'name':'Sev','embedding':[0,1]}";
static const float along[] = {1, 0, 1, 0};

static void open_queue(void) { ASSERT_OK(trivet_queue_create(cpu(), NULL, &queue, NULL)); }

static const trivet_request *listing(trivet_id id, trivet_identities *list) {
    static trivet_request request;
    request = *with_id(id);
    request.identities = list;
    return &request;
}

START_TEST(each_search_of_a_batch_fills_its_own_list) {
    trivet_table *table = table_of("{'id':'a','name':'Ann','embedding':[1,0]}"
                                   "{'id':0,'embedding':[1,1]} {'id':7,'embedding':[0,1]}");
    trivet_identities *lists[] = {new_list(), new_list(), new_list()};
    const trivet_matrix one = trivet_matrix_of(along, 1, 2);
    const trivet_matrix two = trivet_matrix_of(along, 2, 2);
    char text[] = "a";
    DECLARE(trivet_filter, filter);
    filter.excluded_given = (trivet_given_id[]){STRING(text)};
    filter.excluded_given_count = 1;
    const trivet_search_options options = {
        .size = sizeof options, .filters = &filter, .filter_count = 1};
    const trivet_results results = {.size = sizeof results, .identities = lists[1]};
    open_queue();
    gate held;
    gate_shut(&held, table);
    ASSERT_OK(trivet_queue_search(queue, with_id(0), table, &one, 2, NULL, NULL, NULL));
    ASSERT_OK(trivet_queue_search(queue, listing(1, lists[0]), table, &two, 1, NULL, NULL, NULL));
    ASSERT_OK(trivet_queue_search(queue, with_id(2), table, &one, 3, &options, &results, NULL));
    text[0] = 'z';
    gate_open(&held);
    fetch_all(done);
    for (size_t at = 0; at < 3; at++) ck_assert(!done[at]->status && done[at]->batch_size == 3);
    ck_assert(done[0]->ids[0] == trivet_identities_at(lists[0], 0).plain_id &&
              done[0]->ids[1] == 0);
    ASSERT_JSON(spelt(lists[0]), "'a'=Ann 'a'=Ann");
    ASSERT_JSON(spelt(lists[1]), "0 7 null");
    ck_assert(trivet_identities_has_names(lists[1]));

    /* One request's mistake fails no other. */
    text[0] = '7';
    gate_shut(&held, table);
    ASSERT_OK(trivet_queue_search(queue, listing(0, lists[2]), table, &one, 2, NULL, NULL, NULL));
    ASSERT_OK(trivet_queue_search(queue, with_id(1), table, &one, 3, &options, &results, NULL));
    gate_open(&held);
    fetch_all(done);
    ck_assert(!done[0]->status && strstr(done[1]->message, "the row's id is 7"));
    trivet_queue_destroy(queue);
    trivet_table_destroy(table);
    ASSERT_JSON(spelt(lists[2]), "'a'=Ann 0");
    for (size_t at = 0; at < TRIVET_COUNT(lists); at++) trivet_identities_destroy(lists[at]);
}

/* The reader is gone before the request runs, so the queue must have copied everything. */
static void submit_json(trivet_roster *roster, const trivet_request *request, const char *text) {
    trivet_json_reader *reader = reader_of(text);
    const trivet_json_tasks *read = NULL;
    ASSERT_OK(trivet_json_read_tasks(reader, roster, NULL, NULL, &read, NULL));
    ASSERT_OK(trivet_queue_assign(queue, request, roster, read->tasks, NULL, NULL, NULL, NULL));
    trivet_json_reader_destroy(reader);
}

START_TEST(given_and_plain_tasks_share_a_batch) {
    trivet_roster *roster = roster_of(items);
    trivet_identities *lists[] = {new_list(), new_list()};
    DECLARE(trivet_tasks, plain);
    plain.count = 2;
    plain.ids = (trivet_id[]){5, HASH_OF_REQ_1};
    plain.vectors = trivet_matrix_of(along, 2, 2);
    open_queue();
    gate held;
    gate_shut(&held, roster);
    ASSERT_OK(trivet_queue_assign(queue, with_id(0), roster, &plain, NULL, NULL, NULL, NULL));
    submit_json(roster, listing(1, lists[0]),
                "{'id':'req-1','name':'Fix','embedding':[0,1]} {'id':5,'embedding':[0,1]}"
                "{'id':'5','embedding':[1,0],'ranges':{'seen':[1800000002,null]}}");
    submit_json(roster, listing(2, lists[1]),
                "{'id':'req-1','embedding':[0,1],'exclude_agents':7}");
    char text[] = "5";
    ASSERT_OK(trivet_queue_release_given(
        queue, with_id(3), roster, IDS(STRING(text), NUMBER(5), NUMBER(HASH_OF_REQ_1)), NULL));
    text[0] = '6';
    gate_open(&held);
    fetch_all(done);
    for (size_t at = 0; at < 3; at++) ck_assert(!done[at]->status && done[at]->batch_size == 3);
    ASSERT_JSON(spelt(lists[0]), "7=Sev 'a'=Ann 0");
    ck_assert(!done[1]->replayed[0] && done[1]->replayed[1] && !done[1]->replayed[2]);
    ASSERT_JSON(spelt(lists[1]), "null");
    ck_assert_int_eq(done[2]->outcomes[0], TRIVET_OUTCOME_ALREADY_HELD);
    ck_assert_uint_eq(done[3]->rows, 3);
    ck_assert(strstr(holds_in(roster), json("'req-1'=Fix>")) && hold_count(roster) == 1);
    trivet_queue_destroy(queue);
    trivet_roster_destroy(roster);
    for (size_t at = 0; at < TRIVET_COUNT(lists); at++) trivet_identities_destroy(lists[at]);
}

START_TEST(a_task_without_an_id_fails_only_its_own_request) {
    trivet_roster *roster = roster_of(items);
    open_queue();
    gate held;
    gate_shut(&held, roster);
    submit_json(roster, with_id(0), "{'id':'t','embedding':[1,0]}");
    submit_json(roster, with_id(1), "{'id':'u','embedding':[1,0]} {'embedding':[1,0]}");
    gate_open(&held);
    fetch_all(done);
    ck_assert(!done[0]->status && !done[0]->replayed[0] && hold_count(roster) == 1);
    ck_assert_ptr_nonnull(strstr(done[1]->message, "task 1 has no id"));
    trivet_queue_destroy(queue);
    trivet_roster_destroy(roster);
}

START_TEST(defaults_that_round_alike_are_different_policies) {
    trivet_roster *roster = roster_of(items);
    trivet_identities *lists[] = {new_list(), new_list()};
    DECLARE(trivet_filter, filter);
    filter.exact_ranges = &(trivet_exact_range){"seen", 1800000002, INFINITY};
    filter.exact_range_count = 1;
    DECLARE(trivet_tasks, tasks);
    tasks.count = tasks.filter_count = 1;
    tasks.vectors = trivet_matrix_of(along, 1, 2);
    tasks.filters = &filter;
    open_queue();
    gate held;
    gate_shut(&held, roster);
    for (size_t at = 0; at < 2; at++) {
        DECLARE(trivet_policy, policy);
        policy.exact_defaults = &(trivet_exact_attribute){"seen", 1800000001 + (double)at};
        policy.exact_default_count = 1;
        ASSERT_OK(trivet_queue_score(queue, listing(at, lists[at]), roster, &tasks, &policy, 2,
                                     NULL, NULL, NULL));
    }
    gate_open(&held);
    fetch_all(done);
    ASSERT_JSON(spelt(lists[0]), "0 null");
    ASSERT_JSON(spelt(lists[1]), "0 7=Sev");
    trivet_queue_destroy(queue);
    trivet_roster_destroy(roster);
    for (size_t at = 0; at < TRIVET_COUNT(lists); at++) trivet_identities_destroy(lists[at]);
}

UNIT_MAIN("identities", each_search_of_a_batch_fills_its_own_list,
          given_and_plain_tasks_share_a_batch, a_task_without_an_id_fails_only_its_own_request,
          defaults_that_round_alike_are_different_policies)
