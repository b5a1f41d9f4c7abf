/* Leases, tokens, margins, optimal assigns and explanations through the queue. */
#include "tests/queue/rig.h"
#include "tests/unit/objects.h"

static const trivet_completion *done[MOST_REQUESTS];
static trivet_roster *roster;
static gate held;

/* Requests wait, and so may share batches, until `finish`. */
static void begin(void) {
    roster = roster_of("{'id':'near','embedding':[1,0],'text':'east','capacity':1}"
                       "{'id':'far','embedding':[1,2],'capacity':1}");
    ASSERT_OK(trivet_roster_set_time(roster, 100, NULL));
    ASSERT_OK(trivet_queue_create(cpu(), NULL, &queue, NULL));
    gate_shut(&held, roster);
}

static void finish(void) {
    gate_open(&held);
    fetch_all(done);
}

static void end(void) {
    trivet_queue_destroy(queue);
    trivet_roster_destroy(roster);
}

static void submit(const trivet_request *request, const char *tasks,
                   const trivet_assign_options *options) {
    trivet_json_reader *reader = reader_of(tasks);
    const trivet_json_tasks *read = NULL;
    ASSERT_OK(trivet_json_read_tasks(reader, roster, NULL, NULL, &read, NULL));
    ASSERT_OK(trivet_queue_assign(queue, request, roster, read->tasks, NULL, options, NULL, NULL));
    trivet_json_reader_destroy(reader);
}

START_TEST(each_assign_of_a_batch_gets_its_own_token) {
    begin();
    DECLARE(trivet_assign_options, options);
    options.lease = 30;
    submit(with_id(0), "{'id':'a','embedding':[1,0]}", &options);
    submit(with_id(1), "{'id':'b','embedding':[1,0]} {'id':'a','embedding':[1,0]}", &options);
    submit(with_id(2), "{'id':'c','embedding':[1,0]}", &options);
    finish();
    for (size_t at = 0; at < 3; at++) ck_assert(!done[at]->status && done[at]->batch_size == 3);
    ck_assert(done[0]->tokens[0] && done[1]->tokens[0] > done[0]->tokens[0]);
    ck_assert(done[1]->tokens[1] == done[0]->tokens[0] && done[2]->tokens[0] == TRIVET_NO_TOKEN);
    ck_assert(!done[0]->better_busy[0] && done[1]->better_busy[0] && !done[1]->better_busy[1]);
    ck_assert_double_eq(trivet_roster_next_expiry(roster), 130);
    end();
}

START_TEST(tokens_are_copied_and_stale_ones_do_nothing) {
    begin();
    submit(with_id(0), "{'id':'a','embedding':[1,0]} {'id':'b','embedding':[1,0]}", NULL);
    finish();
    const trivet_given_id ids[] = {STRING("a"), STRING("b")};
    trivet_hold_token tokens[] = {done[0]->tokens[0], done[0]->tokens[0]};
    gate_shut(&held, roster);
    ASSERT_OK(trivet_queue_renew(queue, with_id(1), roster, ids, tokens, 2, 5, NULL));
    tokens[0] = tokens[1] = done[0]->tokens[1];
    ASSERT_OK(trivet_queue_release_tokens(queue, with_id(2), roster, ids, tokens, 2, NULL));
    ASSERT_OK(trivet_queue_renew(queue, with_id(3), roster, ids, NULL, 2, -1, NULL));
    tokens[0] = tokens[1] = TRIVET_NO_TOKEN;
    finish();
    ck_assert(done[1]->rows == 1 && done[1]->accepted[0] && !done[1]->accepted[1]);
    ck_assert(done[2]->rows == 1 && !done[2]->accepted[0] && done[2]->accepted[1]);
    ck_assert(done[3]->status == TRIVET_ERROR_ARGUMENT && done[3]->rows == 0);
    ASSERT_JSON(holds_in(roster), "'a'>'near'");
    ck_assert_double_eq(trivet_roster_next_expiry(roster), 105);
    end();
}

START_TEST(each_assign_keeps_its_own_margin_and_lease) {
    begin();
    DECLARE(trivet_assign_options, options);
    options.margin = 0.1F;
    submit(with_id(0), "{'id':'a','embedding':[1,0]}", &options);
    submit(with_id(1), "{'id':'b','embedding':[1,0]}", &options);
    options.margin = INFINITY;
    submit(with_id(2), "{'id':'c','embedding':[1,0],'exclude_agents':'far'}", &options);
    options.lease = 7;
    submit(with_id(3), "{'id':'d','embedding':[1,0]}", &options);
    finish();
    ck_assert(done[1]->batch_size == 2 && done[1]->outcomes[0] == TRIVET_OUTCOME_ALL_BUSY);
    ck_assert(done[2]->batch_size == 1 && done[3]->batch_size == 1);
    ASSERT_JSON(holds_in(roster), "'a'>'near' 'd'>'far'");
    ck_assert_double_eq(trivet_roster_next_expiry(roster), 107);
    end();
}

/* Together, the best total would give "near" to b. */
START_TEST(an_optimum_is_that_of_one_request) {
    begin();
    DECLARE(trivet_assign_options, options);
    options.optimal = true;
    submit(with_id(0), "{'id':'a','embedding':[2,1]}", &options);
    submit(with_id(1), "{'id':'b','embedding':[1,0]}", &options);
    ASSERT_OK(
        trivet_queue_release_given(queue, with_id(2), roster, IDS(STRING("a"), STRING("b")), NULL));
    submit(with_id(3), "{'id':'a','embedding':[2,1]} {'id':'b','embedding':[1,0]}", &options);
    finish();
    ck_assert(done[0]->batch_size == 1 && done[1]->values[0] < 0.5F);
    ASSERT_JSON(holds_in(roster), "'a'>'far' 'b'>'near'");
    end();
}

START_TEST(each_request_fills_its_own_explanations) {
    begin();
    trivet_explanations *lists[2];
    for (size_t at = 0; at < 2; at++) {
        ASSERT_OK(trivet_explanations_create(&lists[at], NULL));
        trivet_request request = *with_id(at);
        request.explanations = lists[at];
        submit(&request,
               at ? "{'id':'b','embedding':[1,0],'min_score':0.9}" : "{'id':'a','embedding':[1,0]}",
               NULL);
    }
    finish();
    const trivet_explanation hit = trivet_explanations_at(lists[0], 0);
    const trivet_explanation miss = trivet_explanations_at(lists[1], 0);
    ck_assert_str_eq(hit.skill_name, "east");
    ck_assert(!hit.obstacle && miss.obstacle == TRIVET_OBSTACLE_CAPACITY && miss.score == 1);
    for (size_t at = 0; at < 2; at++) trivet_explanations_destroy(lists[at]);
    end();
}

UNIT_MAIN("holds through the queue", each_assign_of_a_batch_gets_its_own_token,
          tokens_are_copied_and_stale_ones_do_nothing, each_assign_keeps_its_own_margin_and_lease,
          an_optimum_is_that_of_one_request, each_request_fills_its_own_explanations)
