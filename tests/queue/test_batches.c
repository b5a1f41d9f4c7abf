/* Requests that wait together run together, and each gets the bits of its direct call. */
#include "tests/queue/rig.h"

#include <math.h>

enum { REQUESTS = 200, MOST_ROWS = 3, MOST_K = 70, SLOTS = MOST_ROWS * MOST_K };

typedef struct answer {
    trivet_id ids[SLOTS];
    float scores[SLOTS];
    size_t counts[MOST_ROWS];
    trivet_outcome outcomes[MOST_ROWS];
    float terms[SLOTS * TERMS];
    bool replayed[MOST_ROWS];
} answer;

typedef struct question {
    size_t filter_count;
    double doubles[MOST_ROWS * DIMENSION];
    float floats[MOST_ROWS * DIMENSION], features[MOST_ROWS * FEATURES];
    trivet_matrix vectors;
    trivet_id ids[MOST_ROWS], excluded[MOST_ROWS][8], only[MOST_ROWS][8];
    trivet_filter filters[MOST_ROWS];
    char tags[MOST_ROWS][2], attribute[5];
    const char *tag_lists[MOST_ROWS];
    trivet_range range;
} question;

typedef struct trial {
    question asked;
    answer direct, queued;
    size_t rows, k;
    bool kept, has_terms;
} trial;

static trial trials[REQUESTS];
static const trivet_completion *done[MOST_REQUESTS];

static trivet_results results_in(answer *room, bool with_terms) {
    return (trivet_results){.size = sizeof(trivet_results),
                            .ids = room->ids,
                            .scores = room->scores,
                            .counts = room->counts,
                            .outcomes = room->outcomes,
                            .terms = with_terms ? room->terms : NULL};
}

static void draw_filter(question *asked, size_t at, trivet_metric metric, bool with_ranges) {
    trivet_filter *filter = &asked->filters[at];
    trivet_filter_init(filter, sizeof *filter);
    asked->tags[at][0] = "abcdz"[draw(5)];
    asked->tag_lists[at] = asked->tags[at];
    trivet_names *lists[] = {&filter->require, &filter->any, &filter->forbid};
    *lists[draw(3)] = (trivet_names){&asked->tag_lists[at], 1};
    filter->excluded = asked->excluded[at];
    filter->excluded_count = draw(9);
    for (size_t i = 0; i < filter->excluded_count; i++) asked->excluded[at][i] = draw(AGENTS);
    filter->only = draw(4) ? NULL : asked->only[at];
    filter->only_count = filter->only ? draw(9) : 0;
    for (size_t i = 0; i < filter->only_count; i++) asked->only[at][i] = draw(AGENTS);
    if (draw(3) == 0 && metric == TRIVET_METRIC_EUCLIDEAN)
        filter->max_distance = 2 + (float)draw(20) / 10;
    else if (draw(3) == 0 && metric != TRIVET_METRIC_EUCLIDEAN)
        filter->min_score = (float)draw(10) / 10;
    memcpy(asked->attribute, "load", sizeof "load");
    asked->range = (trivet_range){asked->attribute, 0.1F, 0.7F};
    filter->ranges = &asked->range;
    filter->range_count = with_ranges ? draw(2) : 0;
}

/* Fills in the request too. One in eight is NaN, and one in four is strided float64. */
static question *draw_question(trial *one, trivet_metric metric, bool with_ranges,
                               trivet_request *request) {
    *one = (trial){.rows = 1 + draw(MOST_ROWS), .kept = draw(2)};
    one->k = 1 + (draw(8) ? draw(20) : draw(MOST_K));
    question *asked = &one->asked;
    fill(asked->floats, TRIVET_COUNT(asked->floats));
    fill(asked->features, TRIVET_COUNT(asked->features));
    if (draw(8) == 0) asked->floats[0] = NAN;
    asked->vectors = trivet_matrix_of(asked->floats, one->rows, DIMENSION);
    if (draw(4) == 0) {
        for (size_t at = 0; at < TRIVET_COUNT(asked->doubles); at++)
            asked->doubles[at] = asked->floats[at] / 3.0;
        asked->vectors = (trivet_matrix){
            asked->doubles, one->rows, DIMENSION, sizeof(double), MOST_ROWS * sizeof(double),
            TRIVET_FLOAT64};
    }
    asked->filter_count = (size_t[]){0, 1, one->rows}[draw(3)];
    for (size_t at = 0; at < asked->filter_count; at++) draw_filter(asked, at, metric, with_ranges);
    for (size_t at = 0; at < one->rows; at++) asked->ids[at] = draw(150);
    *request = *with_id((trivet_id)(one - trials));
    request->borrow_inputs = draw(3) == 0;
    request->keep_terms = one->has_terms = with_ranges && draw(2);
    return asked;
}

/* What was copied may be overwritten at once. */
static void spoil(question *asked, const trivet_request *request) {
    const question was = *asked;
    memset(asked, 0x7F, sizeof *asked);
    if (!request->borrow_inputs) return;
    memcpy(asked->doubles, was.doubles, sizeof was.doubles);
    memcpy(asked->floats, was.floats, sizeof was.floats);
    memcpy(asked->features, was.features, sizeof was.features);
}

static void assert_same_bytes(const void *got, const void *wanted, size_t bytes) {
    ck_assert_ptr_nonnull(got);
    ck_assert(memcmp(got, wanted, bytes) == 0);
}

static void compare(const trial *one, const trivet_completion *got) {
    const size_t slots = one->rows * one->k;
    const answer *wanted = &one->direct;
    ck_assert_msg(got->status == TRIVET_OK, "%s", got->message);
    ck_assert_uint_eq(got->rows, one->rows);
    ck_assert_uint_eq(got->columns, one->k);
    if (!one->kept) {
        ck_assert(!got->values && !got->ids && !got->counts && !got->outcomes && !got->terms);
        assert_same_bytes(&one->queued, wanted, sizeof *wanted);
        return;
    }
    assert_same_bytes(got->ids, wanted->ids, slots * sizeof *got->ids);
    assert_same_bytes(got->values, wanted->scores, slots * sizeof *got->values);
    assert_same_bytes(got->counts, wanted->counts, one->rows * sizeof *got->counts);
    assert_same_bytes(got->outcomes, wanted->outcomes, one->rows * sizeof *got->outcomes);
    if (got->replayed) assert_same_bytes(got->replayed, wanted->replayed, one->rows);
    if (one->has_terms)
        assert_same_bytes(got->terms, wanted->terms, slots * TERMS * sizeof(float));
    else
        ck_assert_ptr_null(got->terms);
}

/* Returns the largest batch. */
static size_t open_and_compare(gate *held) {
    gate_open(held);
    fetch_all(done);
    size_t largest = 0;
    for (size_t at = 0; at < REQUESTS; at++) {
        compare(&trials[at], done[at]);
        largest = trivet_max(largest, done[at]->batch_size);
    }
    trivet_queue_recycle(queue, done, REQUESTS);
    return largest;
}

START_TEST(searches_keep_their_own_filter_and_k) {
    rig_open(NULL);
    for (trivet_metric metric = 0; metric <= TRIVET_METRIC_EUCLIDEAN; metric++) {
        trivet_table *table = make_table(metric);
        gate held;
        gate_shut(&held, table);
        for (trial *one = trials; one < trials + REQUESTS; one++) {
            trivet_request request;
            question *asked = draw_question(one, metric, false, &request);
            const trivet_search_options options = {.size = sizeof options,
                                                   .filters = asked->filters,
                                                   .filter_count = asked->filter_count};
            const trivet_results direct = results_in(&one->direct, false);
            const trivet_results queued = results_in(&one->queued, false);
            ASSERT_OK(
                trivet_table_search(table, &asked->vectors, one->k, &options, &direct, &error));
            ASSERT_OK(trivet_queue_search(queue, &request, table, &asked->vectors, one->k, &options,
                                          one->kept ? NULL : &queued, &error));
            spoil(asked, &request);
        }
        ck_assert_uint_gt(open_and_compare(&held), REQUESTS * 3 / 4);
        trivet_table_destroy(table);
    }
    rig_close();
}

enum { POLICIES = 13 };

/* Each differs from another in one field, so that none may be overlooked when they are compared. */
static trivet_policy policy_number(size_t number, trivet_model *model) {
    static const trivet_attribute weights[] = {{"load", -0.2F}, {"cost", -0.05F}};
    static const trivet_attribute defaults[] = {{"cost", 1}};
    static const char *const swapped[] = {"cost", "load"};
    DECLARE(trivet_policy, policy);
    policy.weights = weights;
    policy.weight_count = number == 1 ? 0 : 2;
    policy.defaults = defaults;
    policy.default_count = number != 2;
    policy.penalty = number == 3 ? 0.1F : 0;
    policy.min_score = number == 4 ? 0.1F : -INFINITY;
    policy.similarity_weight = number == 5 || number == 6 || number == 7 ? 0 : 1;
    policy.seeded = number == 6 || number == 7;
    policy.seed = number == 7;
    policy.model = number >= 8 ? model : NULL;
    policy.model_output = number == 9;
    policy.model_candidates = number == 10 ? 5 : 0;
    policy.model_weight = number == 11 ? -1 : 1;
    static const trivet_names swapped_list = {swapped, 2};
    if (number == 12) policy.model_attributes = &swapped_list;
    return policy;
}

static trivet_tasks tasks_of(const trial *one, bool with_ids) {
    const question *asked = &one->asked;
    return (trivet_tasks){.size = sizeof(trivet_tasks),
                          .count = one->rows,
                          .ids = with_ids ? asked->ids : NULL,
                          .vectors = asked->vectors,
                          .features = trivet_matrix_of(asked->features, one->rows, FEATURES),
                          .filters = asked->filters,
                          .filter_count = asked->filter_count};
}

START_TEST(scores_keep_their_own_policy) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    trivet_model *model = make_model();
    for (trivet_id task = 0; task < AGENTS; task++) ASSERT_OK(submit_assign(roster, task));
    fetch_all(done);
    gate held;
    gate_shut(&held, roster);
    for (trial *one = trials; one < trials + REQUESTS; one++) {
        trivet_request request;
        question *asked = draw_question(one, TRIVET_METRIC_COSINE, true, &request);
        const trivet_tasks tasks = tasks_of(one, draw(2));
        const trivet_policy policy = policy_number(draw(POLICIES), model);
        const trivet_score_options options = {sizeof options, draw(4) == 0, NULL};
        const trivet_results direct = results_in(&one->direct, one->has_terms);
        const trivet_results queued = results_in(&one->queued, one->has_terms);
        ASSERT_OK(trivet_roster_score(roster, &tasks, &policy, one->k, &options, &direct, &error));
        ASSERT_OK(trivet_queue_score(queue, &request, roster, &tasks, &policy, one->k, &options,
                                     one->kept ? NULL : &queued, &error));
        spoil(asked, &request);
    }
    ck_assert_uint_gt(open_and_compare(&held), REQUESTS / POLICIES / 2);
    trivet_model_destroy(model);
    trivet_roster_destroy(roster);
    rig_close();
}

/* Task ids repeat, agents fill up, and releases and calls that keep no holds come between. */
START_TEST(assigns_equal_a_loop_of_direct_calls) {
    rig_open(NULL);
    trivet_model *model = make_model();
    for (size_t first_policy = 0; first_policy < POLICIES; first_policy += 3) {
        trivet_roster *roster = make_roster();
        trivet_roster *twin = make_roster();
        gate held;
        gate_shut(&held, roster);
        size_t replays = 0;
        for (trial *one = trials; one < trials + REQUESTS; one++) {
            trivet_request request;
            question *asked = draw_question(one, TRIVET_METRIC_COSINE, true, &request);
            one->k = 1;
            if (draw(20) == 0) {
                trivet_roster_release(twin, asked->ids, one->rows);
                ASSERT_OK(trivet_queue_release(queue, with_id(GATE_ID), roster, asked->ids,
                                               one->rows, &error));
            }
            const trivet_tasks tasks = tasks_of(one, true);
            const trivet_policy policy =
                policy_number(draw(20) ? first_policy : draw(POLICIES), model);
            DECLARE(trivet_assign_options, options);
            options.keep_holds = draw(20) > 0;
            options.replayed = one->direct.replayed;
            const trivet_results direct = results_in(&one->direct, one->has_terms);
            const trivet_results queued = results_in(&one->queued, one->has_terms);
            ASSERT_OK(trivet_roster_assign(twin, &tasks, &policy, &options, &direct, &error));
            replays += one->direct.replayed[0];
            options.replayed = one->kept ? NULL : one->queued.replayed;
            ASSERT_OK(trivet_queue_assign(queue, &request, roster, &tasks, &policy, &options,
                                          one->kept ? NULL : &queued, &error));
            spoil(asked, &request);
        }
        ck_assert_uint_gt(open_and_compare(&held), 10);
        ck_assert_uint_gt(replays, 10);
        ck_assert_uint_eq(units_held(roster), units_held(twin));
        trivet_roster_destroy(twin);
        trivet_roster_destroy(roster);
    }
    trivet_model_destroy(model);
    rig_close();
}

START_TEST(a_task_is_replayed_if_it_had_a_hold) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    DECLARE(trivet_policy, policy);
    policy.similarity_weight = 0;
    DECLARE(trivet_tasks, tasks);
    tasks.count = 3;
    tasks.ids = (const trivet_id[]){7, 8, 7};
    bool replayed[3] = {true, true, false};
    DECLARE(trivet_assign_options, options);
    options.replayed = replayed;
    DECLARE(trivet_results, none);
    ASSERT_OK(trivet_roster_assign(roster, &tasks, &policy, &options, &none, &error));
    ck_assert(!replayed[0] && !replayed[1] && replayed[2]);
    tasks.ids = (const trivet_id[]){8, 9, 10};
    ASSERT_OK(trivet_queue_assign(queue, NULL, roster, &tasks, &policy, NULL, &none, &error));
    const bool *kept = fetch_one()->replayed;
    ck_assert(kept[0] && !kept[1] && !kept[2]);
    trivet_roster_destroy(roster);
    rig_close();
}

START_TEST(predictions_and_cosines_are_joined) {
    rig_open(NULL);
    trivet_model *model = make_model();
    gate held;
    gate_shut(&held, NULL);
    for (size_t at = 0; at < REQUESTS; at++) {
        trial *one = &trials[at];
        *one = (trial){.rows = 1 + draw(MOST_ROWS), .kept = draw(2)};
        float *numbers = one->asked.floats;
        fill(numbers, TRIVET_COUNT(one->asked.floats));
        const size_t width = at % 4 == 1 ? INPUTS + 2 : INPUTS;
        const trivet_matrix a = trivet_matrix_of(numbers, one->rows, width);
        const trivet_matrix b = trivet_matrix_of(numbers + DIMENSION, one->rows, width);
        float *direct = one->direct.scores;
        float *queued = one->kept ? NULL : one->queued.scores;
        if (at % 4 == 0) {
            one->k = OUTPUTS;
            ASSERT_OK(trivet_model_predict(model, &a, NULL, direct, &error));
            ASSERT_OK(trivet_queue_predict(queue, with_id(at), model, &a, NULL, queued, &error));
        } else if (at % 4 == 3) {
            one->k = one->rows;
            ASSERT_OK(trivet_cosine_all_pairs(runtime, &a, &b, NULL, direct, &error));
            ASSERT_OK(
                trivet_queue_cosine_all_pairs(queue, with_id(at), &a, &b, NULL, queued, &error));
        } else {
            one->k = 1;
            ASSERT_OK(trivet_cosine_pairs(runtime, &a, &b, NULL, direct, &error));
            ASSERT_OK(trivet_queue_cosine_pairs(queue, with_id(at), &a, &b, NULL, queued, &error));
        }
        memset(numbers, 0, sizeof one->asked.floats);
    }
    gate_open(&held);
    fetch_all(done);
    for (size_t at = 0; at < REQUESTS; at++) {
        const trial *one = &trials[at];
        ASSERT_OK(done[at]->status);
        ck_assert_uint_eq(done[at]->batch_size, at % 4 == 3 ? 1 : REQUESTS / 4);
        ck_assert_uint_eq(done[at]->columns, one->k);
        ck_assert_str_eq(done[at]->device, "cpu");
        ck_assert_ptr_null(done[at]->ids);
        assert_same_bytes(one->kept ? done[at]->values : one->queued.scores, one->direct.scores,
                          one->rows * one->k * sizeof(float));
    }
    trivet_model_destroy(model);
    rig_close();
}

START_TEST(a_batch_has_at_most_batch_rows) {
    for (size_t most = 1; most <= 8; most += 7) {
        DECLARE(trivet_queue_options, options);
        options.batch_rows = most;
        rig_open(&options);
        trivet_table *table = make_table(TRIVET_METRIC_COSINE);
        gate held;
        gate_shut(&held, table);
        for (size_t at = 0; at < 32; at++) ASSERT_OK(submit_search(table, at));
        gate_open(&held);
        fetch_all(done);
        for (size_t at = 0; at < 32; at++) ck_assert_uint_eq(done[at]->batch_size, most);
        trivet_table_destroy(table);
        rig_close();
    }
}

START_TEST(empty_requests_and_reports_are_as_in_direct_calls) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    const float vector[DIMENSION] = {1};
    trivet_report reports[3];
    gate held;
    gate_shut(&held, table);
    for (size_t at = 0; at < 3; at++) {
        trivet_report_init(&reports[at], sizeof *reports);
        const trivet_matrix queries = trivet_matrix_of(vector, at % 2 == 0, DIMENSION);
        const trivet_search_options options = {.size = sizeof options, .report = &reports[at]};
        ASSERT_OK(
            trivet_queue_search(queue, with_id(at), table, &queries, 5, &options, NULL, &error));
    }
    gate_open(&held);
    fetch_all(done);
    for (size_t at = 0; at < 3; at++) {
        ASSERT_OK(done[at]->status);
        ck_assert_uint_eq(done[at]->batch_size, at % 2 ? 1 : 2);
        ck_assert_str_eq(reports[at].device, at % 2 ? "" : "cpu");
    }
    trivet_table_destroy(table);
    rig_close();
}

UNIT_MAIN("batches", searches_keep_their_own_filter_and_k, scores_keep_their_own_policy,
          assigns_equal_a_loop_of_direct_calls, a_task_is_replayed_if_it_had_a_hold,
          predictions_and_cosines_are_joined, a_batch_has_at_most_batch_rows,
          empty_requests_and_reports_are_as_in_direct_calls)
