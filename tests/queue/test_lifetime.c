/* Room, the descriptor, cancellation, shutdown and fork. */
#include "tests/queue/rig.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static const trivet_completion *done[MOST_REQUESTS];
static atomic_size_t calls;

static trivet_status submit_count(trivet_id id) {
    return trivet_queue_call(queue, with_id(id), NULL, count_call, &calls, &error);
}

START_TEST(a_full_queue_is_busy_until_a_completion_is_recycled) {
    DECLARE(trivet_queue_options, options);
    options.capacity = 3;
    rig_open(&options);
    for (trivet_id id = 0; id < 3; id++) ASSERT_OK(submit_count(id));
    ck_assert_int_eq(submit_count(3), TRIVET_ERROR_BUSY);
    ck_assert_ptr_nonnull(strstr(error.message, "3 requests"));
    fetch_all(done);
    ck_assert_int_eq(submit_count(3), TRIVET_ERROR_BUSY);
    trivet_queue_recycle(queue, done, 1);
    ASSERT_OK(submit_count(4));
    ck_assert_uint_eq(fetch_one()->id, 4);
    ck_assert_uint_eq(calls, 4);
    rig_close();
}

START_TEST(bytes_are_bounded_too) {
    DECLARE(trivet_queue_options, options);
    options.capacity_bytes = 100000;
    rig_open(&options);
    trivet_model *model = make_model();
    static float outputs[5000 * OUTPUTS];
    const float row[INPUTS] = {1};
    trivet_matrix inputs = trivet_matrix_of(row, 2000, INPUTS);
    inputs.row_stride = 0;
    ASSERT_OK(trivet_queue_predict(queue, NULL, model, &inputs, NULL, NULL, &error));
    ck_assert_int_eq(trivet_queue_predict(queue, NULL, model, &inputs, NULL, NULL, &error),
                     TRIVET_ERROR_BUSY);
    trivet_queue_recycle(queue, (const trivet_completion *[]){fetch_one()}, 1);
    ASSERT_OK(trivet_queue_predict(queue, NULL, model, &inputs, NULL, NULL, &error));
    const size_t too_many[] = {SIZE_MAX / 128, (size_t)1 << 40, 5000};
    for (size_t at = 0; at < TRIVET_COUNT(too_many); at++) {
        inputs.rows = too_many[at];
        ck_assert_int_eq(trivet_queue_predict(queue, NULL, model, &inputs, NULL, NULL, &error),
                         TRIVET_ERROR_LIMIT);
    }
    DECLARE(trivet_request, request);
    request.borrow_inputs = true;
    ASSERT_OK(trivet_queue_predict(queue, &request, model, &inputs, NULL, outputs, &error));
    for (int at = 0; at < 2; at++) ASSERT_OK(fetch_one()->status);
    trivet_model_destroy(model);
    rig_close();
}

START_TEST(the_descriptor_is_readable_while_there_is_a_completion) {
    rig_open(NULL);
    gate held;
    gate_shut(&held, NULL);
    for (int at = 0; at < 2; at++) ASSERT_OK(submit_count(1));
    ck_assert_uint_eq(trivet_queue_cancel(queue, 1), 2);
    const int descriptor = trivet_queue_descriptor(queue);
    ck_assert(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
    for (int at = 0; at < 2; at++) {
        ck_assert(is_readable(descriptor, 0));
        ck_assert_uint_eq(trivet_queue_fetch(queue, done, 1, 0), 1);
    }
    ck_assert(!is_readable(descriptor, 0));
    ck_assert_uint_eq(trivet_queue_fetch(queue, done, 1, 0), 0);
    gate_open(&held);
    ck_assert(is_readable(descriptor, PATIENCE_MS));
    ck_assert_uint_eq(trivet_queue_fetch(queue, done, 5, 0), 1);
    ck_assert(!is_readable(descriptor, 0));
    rig_close();
    ck_assert_int_eq(fcntl(descriptor, F_GETFD), -1);
}

START_TEST(threads_that_slept_wake_up) {
    rig_open(NULL);
    for (trivet_id id = 0; id < 200; id++) {
        usleep((unsigned)draw(300));
        ASSERT_OK(submit_count(id));
        ck_assert_uint_eq(fetch_one()->id, id);
    }
    rig_close();
}

START_TEST(a_request_without_an_id_is_not_cancelled_with_others) {
    rig_open(NULL);
    gate held;
    gate_shut(&held, NULL);
    ASSERT_OK(trivet_queue_call(queue, NULL, NULL, count_call, &calls, &error));
    ASSERT_OK(submit_count(0));
    ck_assert_uint_eq(trivet_queue_cancel(queue, 0), 1);
    ck_assert_uint_eq(trivet_queue_cancel(queue, TRIVET_NO_ID), 0);
    ck_assert_int_eq(fetch_one()->status, TRIVET_ERROR_CANCELLED);
    gate_open(&held);
    ck_assert_uint_eq(fetch_one()->id, GATE_ID);
    const trivet_completion *last = fetch_one();
    ck_assert(last->size == sizeof *last && last->id == TRIVET_NO_ID && calls == 1);
    rig_close();
}

START_TEST(a_cancelled_assign_leaves_no_hold) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    gate held;
    gate_shut(&held, roster);
    for (trivet_id id = 0; id < 5; id++) ASSERT_OK(submit_assign(roster, id));
    ck_assert_uint_eq(trivet_queue_cancel(queue, GATE_ID), 0);
    ck_assert_uint_eq(trivet_queue_cancel(queue, 99), 0);
    for (trivet_id id = 0; id < 5; id += 2) {
        ck_assert_uint_eq(trivet_queue_cancel(queue, id), 1);
        ck_assert_uint_eq(trivet_queue_cancel(queue, id), 0);
        const trivet_completion *next = fetch_one();
        ck_assert_uint_eq(next->id, id);
        ck_assert_int_eq(next->status, TRIVET_ERROR_CANCELLED);
        ck_assert(!next->batch_size && !next->ids && !next->replayed && *next->message);
    }
    gate_open(&held);
    fetch_all(done);
    ck_assert_uint_eq(done[1]->batch_size, 2);
    ck_assert_uint_eq(units_held(roster), 2);
    ASSERT_OK(
        trivet_queue_release(queue, NULL, roster, (const trivet_id[]){0, 1, 2, 3}, 4, &error));
    ck_assert_uint_eq(fetch_one()->rows, 2);
    trivet_roster_destroy(roster);
    rig_close();
}

START_TEST(closing_completes_or_cancels_everything) {
    for (size_t cancel = 0; cancel < 2; cancel++) {
        rig_open(NULL);
        calls = 0;
        gate held;
        gate_shut(&held, NULL);
        for (trivet_id id = 0; id < 10; id++) ASSERT_OK(submit_count(id));
        trivet_queue_close(queue, false);
        trivet_queue_close(queue, cancel);
        ck_assert_int_eq(submit_count(10), TRIVET_ERROR_CLOSED);
        ck_assert_uint_eq(trivet_queue_outstanding(queue), 11);
        gate_open(&held);
        fetch_all(done);
        for (size_t id = 0; id < 10; id++)
            ck_assert_int_eq(done[id]->status, cancel ? TRIVET_ERROR_CANCELLED : TRIVET_OK);
        ck_assert_uint_eq(calls, cancel ? 0 : 10);
        ck_assert_uint_eq(trivet_queue_fetch(queue, done, 1, -1), 0);
        rig_close();
    }
}

static trivet_status outlast_the_close(void *began, trivet_error *cause) {
    sem_post(began);
    while (trivet_queue_call(queue, NULL, NULL, count_call, &calls, cause) != TRIVET_ERROR_CLOSED)
        sleep_ms(1);
    sleep_ms(5);
    calls += 1000;
    return TRIVET_OK;
}

START_TEST(destroying_waits_for_what_runs_and_frees_the_rest) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    DECLARE(trivet_pool_stats, before);
    ASSERT_OK(trivet_runtime_pool_stats(runtime, &before, &error));
    for (trivet_id id = 0; id < 5; id++) ASSERT_OK(submit_search(table, id));
    fetch_one();
    sem_t began;
    sem_init(&began, 0, 0);
    ASSERT_OK(trivet_queue_call(queue, NULL, NULL, outlast_the_close, &began, &error));
    ASSERT_OK(submit_count(0));
    sem_wait(&began);
    trivet_queue_destroy(queue);
    ck_assert_uint_eq(calls, 1000);
    DECLARE(trivet_pool_stats, after);
    ASSERT_OK(trivet_runtime_pool_stats(runtime, &after, &error));
    ck_assert_uint_eq(after.used_bytes, before.used_bytes);
    trivet_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

static void use_in_child(trivet_table *table, int descriptor) {
    ck_assert_int_eq(trivet_queue_descriptor(queue), descriptor);
    ck_assert(is_readable(descriptor, 0));
    const trivet_status wanted[] = {TRIVET_OK, TRIVET_ERROR_UNAVAILABLE, TRIVET_ERROR_CANCELLED};
    for (size_t at = 0; at < TRIVET_COUNT(wanted); at++)
        ck_assert_int_eq(fetch_one()->status, wanted[at]);
    ck_assert(!is_readable(descriptor, 0));
#ifndef __SANITIZE_THREAD__ /* which cannot follow a thread that starts in a child */
    ASSERT_OK(submit_search(table, 2));
    ck_assert(is_readable(descriptor, PATIENCE_MS));
    ASSERT_OK(fetch_one()->status);
#endif
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(a_child_has_a_queue_of_its_own) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    const int descriptor = trivet_queue_descriptor(queue);
    ASSERT_OK(submit_search(table, 0));
    gate held;
    gate_shut(&held, table);
    ASSERT_OK(submit_search(table, 1));
    const pid_t child = fork();
    if (!child) {
        use_in_child(table, descriptor);
        _exit(0);
    }
    assert_exits_cleanly(child);
    ck_assert(is_readable(descriptor, 0));
    gate_open(&held);
    fetch_all(done);
    ASSERT_OK(done[0]->status);
    ASSERT_OK(done[1]->status);
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(a_fork_amid_assigns_sees_each_whole_or_not_at_all) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    for (int round = 0; round < 10; round++) {
        trivet_id ids[AGENTS];
        for (trivet_id id = 0; id < AGENTS; id++) ASSERT_OK(submit_assign(roster, ids[id] = id));
        const pid_t child = fork();
        fetch_all(done);
        size_t counts[TRIVET_ERROR_CLOSED + 1] = {0};
        for (size_t id = 0; id < AGENTS; id++) counts[done[id]->status]++;
        const size_t held = units_held(roster);
        ck_assert(held == counts[TRIVET_OK] || held == AGENTS - counts[TRIVET_ERROR_CANCELLED]);
        ck_assert_uint_eq(trivet_roster_release(roster, ids, AGENTS), held);
        if (!child) _exit(0);
        ck_assert_uint_eq(held, AGENTS);
        assert_exits_cleanly(child);
        trivet_queue_recycle(queue, done, AGENTS);
    }
    trivet_roster_destroy(roster);
    rig_close();
}

static void check_as_thread_ends(void *completion) {
    _exit(((const trivet_completion *)completion)->status != TRIVET_ERROR_UNAVAILABLE ||
          trivet_queue_outstanding(queue));
}

/* The child's only thread is the queue's, so it checks what is left once that has run out. */
static trivet_status fork_here(void *out_child, trivet_error *cause) {
    (void)cause;
    const pid_t child = *(pid_t *)out_child = fork();
    pthread_key_t key;
    if (!child &&
        (pthread_key_create(&key, check_as_thread_ends) || pthread_setspecific(key, fetch_one())))
        _exit(2);
    return TRIVET_OK;
}

START_TEST(a_function_that_forks_completes_once_in_each_process) {
    rig_open(NULL);
    pid_t child = -1;
    ASSERT_OK(trivet_queue_call(queue, NULL, NULL, fork_here, &child, &error));
    ASSERT_OK(fetch_one()->status);
    assert_exits_cleanly(child);
    rig_close();
}

UNIT_MAIN("lifetime", a_full_queue_is_busy_until_a_completion_is_recycled, bytes_are_bounded_too,
          the_descriptor_is_readable_while_there_is_a_completion, threads_that_slept_wake_up,
          a_request_without_an_id_is_not_cancelled_with_others, a_cancelled_assign_leaves_no_hold,
          closing_completes_or_cancels_everything,
          destroying_waits_for_what_runs_and_frees_the_rest, a_child_has_a_queue_of_its_own,
          a_fork_amid_assigns_sees_each_whole_or_not_at_all,
          a_function_that_forks_completes_once_in_each_process)
