/* Texts through the queue get the answers of their direct calls, from one encoding for a batch. */
#include "tests/encoder/tiny.h"
#include "tests/queue/rig.h"

#include <stdio.h>

enum { REQUESTS = 48, BAD = 5, CUT = 9, WORDS_BYTES = 100 };

static trivet_encoder *encoder;
static const trivet_completion *done[MOST_REQUESTS];
static char words[REQUESTS][WORDS_BYTES];

static void open_all(void) {
    rig_open(NULL);
    const tiny_options options = {
        .width = DIMENSION, .query_prompt = "query: ", .document_prompt = "passage: "};
    encoder = tiny_encoder(runtime, &options, TRIVET_PRECISION_INT16);
}

static void close_all(void) {
    trivet_encoder_destroy(encoder);
    rig_close();
}

static trivet_text text_for(size_t id) {
    (void)snprintf(words[id], WORDS_BYTES, "my order %zu%s", id,
                   id == CUT ? " a b c d e f g h i j k l m n o p q r s t u v w x y z a b c" : "");
    return (trivet_text){words[id], id == BAD ? 0 : strlen(words[id])};
}

static trivet_text_verdict verdict_for(size_t id) {
    return id == BAD ? TRIVET_TEXT_EMPTY : id == CUT ? TRIVET_TEXT_CUT : TRIVET_TEXT_WHOLE;
}

/* Odd requests lend their text. The others' is wiped once it has been submitted. */
static trivet_request request_for(size_t id) {
    trivet_request request = *with_id(id);
    request.borrow_inputs = id % 2;
    return request;
}

static void wipe(size_t id) {
    if (id % 2 == 0) memset(words[id], 0xFF, WORDS_BYTES);
}

static uint64_t encodings(void) {
    trivet_stats *stats = NULL;
    ASSERT_OK(trivet_stats_create(runtime, &stats, NULL));
    uint64_t calls = 0;
    for (size_t at = 0; at < stats->operation_count; at++)
        if (strcmp(stats->operations[at]->name, "encode") == 0)
            calls = stats->operations[at]->calls;
    trivet_stats_destroy(stats);
    return calls;
}

START_TEST(requests_to_encode_are_joined_by_role) {
    static float direct[REQUESTS][DIMENSION];
    static float queued[REQUESTS][DIMENSION];
    size_t tokens[2][REQUESTS];
    trivet_text_verdict verdicts[REQUESTS];
    gate held;
    open_all();
    gate_shut(&held, NULL);
    for (size_t id = 0; id < REQUESTS; id++) {
        const trivet_text text = text_for(id);
        const trivet_request request = request_for(id);
        const bool keeps = id / 6 % 2;
        trivet_encode_options options = {sizeof options, id % 3, &verdicts[id], &tokens[0][id],
                                         NULL};
        ASSERT_OK(trivet_encoder_encode(encoder, &text, 1, &options, direct[id], NULL));
        verdicts[id] = TRIVET_TEXT_UNKNOWN;
        options.token_counts = &tokens[1][id];
        if (keeps) options.verdicts = NULL;
        ASSERT_OK(trivet_queue_encode(queue, &request, encoder, &text, 1, &options,
                                      keeps ? NULL : queued[id], NULL));
        wipe(id);
    }
    gate_open(&held);
    fetch_all(done);
    ck_assert_uint_eq(encodings(), REQUESTS + 3);
    for (size_t id = 0; id < REQUESTS; id++) {
        const bool keeps = id / 6 % 2;
        ASSERT_OK(done[id]->status);
        ck_assert(done[id]->rows == 1 && done[id]->columns == DIMENSION);
        ck_assert_uint_eq(done[id]->batch_size, REQUESTS / 3);
        ck_assert_mem_eq(keeps ? done[id]->values : queued[id], direct[id], sizeof *direct);
        ck_assert_int_eq(keeps ? *done[id]->verdicts : verdicts[id], verdict_for(id));
        ck_assert_uint_eq(tokens[1][id], tokens[0][id]);
    }
    close_all();
}

START_TEST(without_verdicts_a_bad_text_fails_only_its_request) {
    static float vectors[REQUESTS][DIMENSION];
    gate held;
    open_all();
    gate_shut(&held, NULL);
    for (size_t id = 0; id < REQUESTS; id++) {
        const trivet_text text = text_for(id);
        ASSERT_OK(trivet_queue_encode(queue, with_id(id), encoder, &text, id != 0, NULL,
                                      vectors[id], NULL));
    }
    ck_assert_int_eq(trivet_queue_encode(queue, NULL, encoder, NULL, 1, NULL, NULL, NULL),
                     TRIVET_ERROR_ARGUMENT);
    gate_open(&held);
    fetch_all(done);
    for (size_t id = 0; id < REQUESTS; id++)
        ck_assert_str_eq(done[id]->message, id == BAD ? "texts[0]: the text is empty" : "");
    close_all();
}

static trivet_status set_encoder(void *table, trivet_error *cause) {
    return trivet_table_set_encoder(table, encoder, cause);
}

typedef struct best {
    trivet_id id;
    float score;
    trivet_outcome outcome;
} best;

static trivet_results results_in(best *one) {
    return (trivet_results){.size = sizeof(trivet_results),
                            .ids = &one->id,
                            .scores = &one->score,
                            .outcomes = &one->outcome};
}

static void assert_answered(size_t id, const best *due) {
    ASSERT_OK(done[id]->status);
    ck_assert_uint_eq(done[id]->ids[0], due->id);
    ck_assert_mem_eq(done[id]->values, &due->score, sizeof due->score);
    ck_assert_int_eq(done[id]->outcomes[0], due->outcome);
    ck_assert((due->outcome == TRIVET_OUTCOME_BAD_INPUT) == (id == BAD));
    ck_assert_int_eq(done[id]->verdicts[0], verdict_for(id));
}

/* The first search comes before the table has its encoder, and those with vectors batch apart. */
START_TEST(searches_of_one_text_become_one_encoding) {
    open_all();
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    gate held;
    gate_shut(&held, NULL);
    DECLARE(trivet_search_options, options);
    for (size_t id = 0; id < REQUESTS; id++) {
        const trivet_text text = text_for(id);
        const trivet_request request = request_for(id);
        options.texts = (trivet_texts){&text, 1};
        ASSERT_OK(
            trivet_queue_search(queue, &request, table, NULL, 1 + id % 3, &options, NULL, NULL));
        wipe(id);
        ASSERT_OK(
            id ? submit_search(table, REQUESTS + id)
               : trivet_queue_call(queue, with_id(REQUESTS), table, set_encoder, table, NULL));
    }
    gate_open(&held);
    fetch_all(done);
    ck_assert_ptr_nonnull(strstr(done[0]->message, "name the encoder"));
    ck_assert_uint_eq(encodings(), 1);
    for (size_t id = 1; id < REQUESTS; id++) {
        const trivet_text text = text_for(id);
        options.texts = (trivet_texts){&text, 1};
        best due;
        const trivet_results results = results_in(&due);
        ASSERT_OK(trivet_table_search(table, NULL, 1, &options, &results, NULL));
        assert_answered(id, &due);
        ck_assert_uint_eq(done[REQUESTS + id]->batch_size, REQUESTS - 1);
        ck_assert_ptr_null(done[REQUESTS + id]->verdicts);
    }
    trivet_table_destroy(table);
    close_all();
}

/* Each request is a text alone or, with `mixes`, a text and then a vector. */
static void route_all(bool assigns, bool mixes) {
    static best due[REQUESTS][2];
    open_all();
    trivet_roster *roster = make_roster();
    ASSERT_OK(trivet_roster_set_encoder(roster, encoder, NULL));
    gate held;
    gate_shut(&held, NULL);
    trivet_id all_ids[REQUESTS][2];
    for (size_t id = 0; id < REQUESTS; id++) {
        float numbers[2 * DIMENSION];
        fill(numbers, TRIVET_COUNT(numbers));
        const trivet_text texts[] = {text_for(id), {0}};
        all_ids[id][0] = id, all_ids[id][1] = REQUESTS + id;
        DECLARE(trivet_tasks, tasks);
        tasks.count = 1 + mixes;
        tasks.ids = all_ids[id];
        tasks.texts = (trivet_texts){texts, tasks.count};
        if (mixes) tasks.vectors = trivet_matrix_of(numbers, 2, DIMENSION);
        trivet_id picks[2];
        float scores[2];
        trivet_outcome outcomes[2];
        const trivet_results results = {
            .size = sizeof results, .ids = picks, .scores = scores, .outcomes = outcomes};
        ASSERT_OK(assigns ? trivet_roster_assign(roster, &tasks, NULL, NULL, &results, NULL)
                          : trivet_roster_score(roster, &tasks, NULL, 1, NULL, &results, NULL));
        for (size_t at = 0; at < tasks.count; at++)
            due[id][at] = (best){picks[at], scores[at], outcomes[at]};
        ASSERT_OK(assigns ? trivet_queue_assign(queue, with_id(id), roster, &tasks, NULL, NULL,
                                                NULL, NULL)
                          : trivet_queue_score(queue, with_id(id), roster, &tasks, NULL, 1, NULL,
                                               NULL, NULL));
        wipe(id);
    }
    trivet_roster_release(roster, *all_ids, (size_t)2 * REQUESTS);
    gate_open(&held);
    fetch_all(done);
    ck_assert_uint_eq(encodings(), REQUESTS + 1);
    for (size_t id = 0; id < REQUESTS; id++) {
        assert_answered(id, due[id]);
        if (mixes) ck_assert_mem_eq(done[id]->values + 1, &due[id][1].score, sizeof(float));
    }
    trivet_roster_destroy(roster);
    close_all();
}

START_TEST(scores_become_one_encoding) { route_all(false, false); }
START_TEST(assigns_become_one_encoding) { route_all(true, false); }
START_TEST(a_request_may_mix_texts_and_vectors) { route_all(true, true); }

UNIT_MAIN("texts in the queue", requests_to_encode_are_joined_by_role,
          without_verdicts_a_bad_text_fails_only_its_request,
          searches_of_one_text_become_one_encoding, scores_become_one_encoding,
          assigns_become_one_encoding, a_request_may_mix_texts_and_vectors)
