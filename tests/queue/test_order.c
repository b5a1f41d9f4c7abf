/* A request sees every earlier change to its objects and no later one, and waits for nothing else.
 */
#include "tests/queue/rig.h"

#include <stdatomic.h>

static const trivet_completion *done[MOST_REQUESTS];

static trivet_status add_row(void *table, trivet_error *cause) {
    const float vector[DIMENSION] = {1};
    const trivet_matrix row = trivet_matrix_of(vector, 1, DIMENSION);
    return trivet_table_insert(table, &row, NULL, cause);
}

START_TEST(searches_see_exactly_the_earlier_inserts) {
    DECLARE(trivet_queue_options, options);
    options.threads = 4;
    rig_open(&options);
    trivet_table *table = NULL;
    ASSERT_OK(trivet_table_create(runtime, DIMENSION, NULL, &table, &error));
    const float vector[DIMENSION] = {1};
    const trivet_matrix query = trivet_matrix_of(vector, 1, DIMENSION);
    size_t rows_before[MOST_REQUESTS];
    size_t rows = 0;
    for (size_t id = 0; id < MOST_REQUESTS; id++) {
        rows_before[id] = rows;
        const bool inserts = draw(8) == 0;
        rows += inserts;
        ASSERT_OK(inserts ? trivet_queue_call(queue, with_id(id), draw(2) ? table : NULL, add_row,
                                              table, &error)
                          : trivet_queue_search(queue, with_id(id), table, &query, 256, NULL, NULL,
                                                &error));
    }
    for (size_t fetched = 0, inserts_fetched = 0; fetched < MOST_REQUESTS; fetched++) {
        const trivet_completion *next = fetch_one();
        ASSERT_OK(next->status);
        ck_assert_uint_eq(inserts_fetched, rows_before[next->id]);
        if (next->counts)
            ck_assert_uint_eq(next->counts[0], rows_before[next->id]);
        else
            inserts_fetched++;
    }
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(other_objects_do_not_wait) {
    rig_open(NULL);
    trivet_table *busy = make_table(TRIVET_METRIC_COSINE);
    trivet_table *other = make_table(TRIVET_METRIC_COSINE);
    atomic_size_t calls = 0;
    gate held;
    gate_shut(&held, busy);
    ASSERT_OK(submit_search(busy, 0));
    ASSERT_OK(submit_search(other, 1));
    ck_assert_uint_eq(fetch_one()->id, 1);
    ASSERT_OK(trivet_queue_call(queue, with_id(2), NULL, count_call, &calls, &error));
    ASSERT_OK(submit_search(other, 3));
    ck_assert_uint_eq(trivet_queue_fetch(queue, done, 1, 20), 0);
    /* What only the cancelled request held back goes ahead. */
    ck_assert_uint_eq(trivet_queue_cancel(queue, 2), 1);
    ck_assert_uint_eq(fetch_one()->id, 2);
    ck_assert_uint_eq(fetch_one()->id, 3);
    gate_open(&held);
    ck_assert_uint_eq(fetch_one()->id, GATE_ID);
    ck_assert_uint_eq(fetch_one()->id, 0);
    ck_assert_uint_eq(calls, 0);
    trivet_table_destroy(other);
    trivet_table_destroy(busy);
    rig_close();
}

START_TEST(an_assign_keeps_its_place_among_changes_to_its_model) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    trivet_model *model = make_model();
    const float features[FEATURES] = {1};
    DECLARE(trivet_policy, policy);
    policy.similarity_weight = 0;
    policy.model = model;
    atomic_size_t calls = 0;
    gate held;
    gate_shut(&held, roster);
    for (trivet_id id = 0; id < 5; id++) {
        const trivet_tasks tasks = {.size = sizeof tasks,
                                    .count = 1,
                                    .ids = &id,
                                    .features = trivet_matrix_of(features, 1, FEATURES)};
        ASSERT_OK(id == 2 ? trivet_queue_call(queue, with_id(id), model, count_call, &calls, &error)
                          : trivet_queue_assign(queue, with_id(id), roster, &tasks, &policy, NULL,
                                                NULL, &error));
    }
    gate_open(&held);
    ck_assert_uint_eq(fetch_one()->id, GATE_ID);
    for (trivet_id id = 0; id < 5; id++) {
        const trivet_completion *next = fetch_one();
        ASSERT_OK(next->status);
        ck_assert_uint_eq(next->id, id);
        ck_assert_uint_eq(next->batch_size, id == 2 ? 1 : 2);
    }
    trivet_model_destroy(model);
    trivet_roster_destroy(roster);
    rig_close();
}

START_TEST(a_search_does_not_join_a_batch_from_before_a_barrier) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    atomic_size_t calls = 0;
    gate held;
    gate_shut(&held, table);
    for (trivet_id id = 0; id < 3; id++) ASSERT_OK(submit_search(table, id));
    ASSERT_OK(trivet_queue_call(queue, with_id(3), NULL, count_call, &calls, &error));
    for (trivet_id id = 4; id < 6; id++) ASSERT_OK(submit_search(table, id));
    /* The batch outlives the request that opened it. */
    ck_assert_uint_eq(trivet_queue_cancel(queue, 4), 1);
    for (trivet_id id = 6; id < 9; id++) ASSERT_OK(submit_search(table, id));
    gate_open(&held);
    fetch_all(done);
    static const size_t sizes[] = {3, 3, 3, 1, 0, 4, 4, 4, 4};
    for (size_t id = 0; id < 9; id++) ck_assert_uint_eq(done[id]->batch_size, sizes[id]);
    trivet_table_destroy(table);
    rig_close();
}

static trivet_status destroy_table(void *table, trivet_error *cause) {
    (void)cause;
    trivet_table_destroy(table);
    return TRIVET_OK;
}

static trivet_status search_then_destroy(void *table, trivet_error *cause) {
    for (trivet_id id = 1; id < 20; id++) TRIVET_TRY(submit_search(table, id));
    return trivet_queue_call(queue, with_id(20), table, destroy_table, table, cause);
}

START_TEST(a_function_may_submit_and_destroy) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_DOT);
    ASSERT_OK(trivet_queue_call(queue, with_id(0), table, search_then_destroy, table, &error));
    fetch_all(done);
    for (size_t id = 0; id <= 20; id++) ASSERT_OK(done[id]->status);
    rig_close();
}

enum { SUBMITTERS = 4, EACH = 500, TASKS = SUBMITTERS * EACH };

typedef struct crowd {
    trivet_roster *roster;
    trivet_table *table;
    atomic_size_t next_task, accepted, fetched;
    atomic_size_t taken, freed;
} crowd;

static void *keep_fetching(void *argument) {
    crowd *all = argument;
    const trivet_completion *some[7];
    for (size_t count; (count = trivet_queue_fetch(queue, some, TRIVET_COUNT(some), -1));) {
        for (size_t at = 0; at < count; at++) {
            if (some[at]->status != TRIVET_ERROR_CANCELLED) ASSERT_OK(some[at]->status);
            if (some[at]->replayed) all->taken += some[at]->counts[0];
            if (!some[at]->columns) all->freed += some[at]->rows;
        }
        all->fetched += count;
        trivet_queue_recycle(queue, some, count);
    }
    return NULL;
}

static trivet_status submit_step(crowd *all, int step, trivet_id task) {
    if (step == 0) return submit_assign(all->roster, task);
    if (step == 1) return submit_search(all->table, task);
    return trivet_queue_release(queue, with_id(task), all->roster, &task, 1, NULL);
}

static void *keep_submitting(void *argument) {
    crowd *all = argument;
    for (trivet_id task; (task = all->next_task++) < TASKS;) {
        for (int step = 0; step < 3; step++, all->accepted++) {
            trivet_status status;
            while ((status = submit_step(all, step, task)) == TRIVET_ERROR_BUSY) sleep_ms(1);
            ASSERT_OK(status);
            if (draw(30) == 0) trivet_queue_cancel(queue, task);
        }
    }
    return NULL;
}

START_TEST(many_threads_lose_nothing) {
    DECLARE(trivet_queue_options, options);
    options.capacity = 64;
    options.threads = 3;
    rig_open(&options);
    crowd all = {.roster = make_roster(), .table = make_table(TRIVET_METRIC_COSINE)};
    const int descriptor = trivet_queue_descriptor(queue);
    const pthread_t fetchers[] = {start_thread(keep_fetching, &all),
                                  start_thread(keep_fetching, &all)};
    run_on_threads(SUBMITTERS, keep_submitting, &all);
    trivet_queue_close(queue, false);
    for (size_t at = 0; at < TRIVET_COUNT(fetchers); at++) pthread_join(fetchers[at], NULL);
    ck_assert_uint_eq(all.fetched, all.accepted);
    ck_assert_uint_gt(all.taken, 0);
    ck_assert_uint_eq(units_held(all.roster), all.taken - all.freed);
    ck_assert(!is_readable(descriptor, 0));
    trivet_table_destroy(all.table);
    trivet_roster_destroy(all.roster);
    rig_close();
}

UNIT_MAIN("order", searches_see_exactly_the_earlier_inserts, other_objects_do_not_wait,
          an_assign_keeps_its_place_among_changes_to_its_model,
          a_search_does_not_join_a_batch_from_before_a_barrier, a_function_may_submit_and_destroy,
          many_threads_lose_nothing)
