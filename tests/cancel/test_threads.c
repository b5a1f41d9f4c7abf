/* How a cancellation reaches the workers, and what a check may do meanwhile. */
#include "runtime/os/workers.h"
#include "tests/cancel/countdown.h"
#include "tests/unit/objects.h"

#include <sched.h>

typedef struct meeting {
    trivet_workers *workers, *inner;
    atomic_size_t helpers; /* that have begun a piece */
    atomic_size_t told;    /* of the cancellation */
} meeting;

static trivet_workers *two_threads(void) {
    trivet_workers *workers = NULL;
    ASSERT_OK(trivet_workers_create(2, &workers, NULL));
    return workers;
}

/* The caller's piece ends once a helper has the other, which lasts until the cancellation. */
static void wait_to_be_told(void *context, size_t piece, size_t slot) {
    (void)piece;
    meeting *met = context;
    if (!slot) {
        while (!met->helpers) sched_yield();
        return;
    }
    met->helpers++;
    if (met->inner) {
        meeting nested = {0};
        trivet_workers_run(met->inner, 2, 2, wait_to_be_told, &nested);
        met->told += nested.told > 0; /* once it is told, its helper may take both pieces */
    }
    while (!trivet_is_cancelled()) sched_yield();
    met->told += trivet_may_be_cancelled();
}

START_TEST(a_caller_that_waits_tells_its_helpers_and_theirs) {
    meeting met = {.workers = two_threads(), .inner = two_threads()};
    countdown check;
    cancel_after(&check, 2);
    trivet_workers_run(met.workers, 2, 2, wait_to_be_told, &met);
    ck_assert_uint_eq(met.told, 2);
    ck_assert_uint_eq(check.runs, 3);
    trivet_workers_destroy(met.inner);
    trivet_workers_destroy(met.workers);
}

static void count(void *done, size_t piece, size_t slot) {
    (void)piece, (void)slot;
    ++*(atomic_size_t *)done;
}

START_TEST(pieces_are_skipped_only_on_request) {
    trivet_workers *workers = two_threads();
    countdown check;
    cancel_after(&check, 3);
    atomic_size_t done = 0;
    ASSERT_REFUSED(trivet_workers_run_cancellable(workers, 100, 1, count, &done, &why), CANCELLED,
                   "cancelled");
    ck_assert_uint_eq(done, 3);
    ASSERT_REFUSED(trivet_workers_run_cancellable(workers, 100, 2, count, &done, &why), CANCELLED,
                   "cancelled");
    ck_assert_uint_eq(done, 3);
    trivet_workers_run(workers, 100, 2, count, &done);
    ck_assert_uint_eq(done, 103);
    stop_cancelling();
    ASSERT_OK(trivet_workers_run_cancellable(workers, 100, 2, count, &done, &why));
    ck_assert_uint_eq(done, 203);
    trivet_workers_destroy(workers);
}

START_TEST(deferring_only_keeps_the_check_from_running) {
    countdown check;
    cancel_after(&check, 0);
    trivet_cancel_defer();
    ASSERT_OK(trivet_check_cancelled_now(&why));
    ck_assert_uint_eq(check.runs, 0);
    trivet_cancel_resume();
    ck_assert(trivet_is_cancelled());
    trivet_cancel_defer();
    ck_assert(trivet_is_cancelled());
    ck_assert_uint_eq(check.runs, 1);
}

static bool cancels_a_call_of_its_own(void *was_cancelled) {
    countdown inner;
    cancel_after(&inner, 0);
    *(bool *)was_cancelled = trivet_is_cancelled();
    return false;
}

START_TEST(cancelling_a_call_inside_a_check_spares_the_outer_one) {
    trivet_workers *workers = two_threads();
    bool was_cancelled = false;
    trivet_cancel_ignore_clock();
    trivet_set_cancel_check((trivet_cancel_check){cancels_a_call_of_its_own, &was_cancelled});
    atomic_size_t done = 0;
    ASSERT_OK(trivet_workers_run_cancellable(workers, 100000, 2, count, &done, &why));
    ck_assert(was_cancelled);
    ck_assert_uint_eq(done, 100000);
    trivet_workers_destroy(workers);
}

typedef struct reentry {
    trivet_model *model, *other;
    pthread_t writer;
    bool has_run;
} reentry;

static trivet_model *multiplier(float factor) {
    DECLARE(trivet_step, step);
    step.weights = trivet_matrix_of(&factor, 1, 1);
    trivet_model *model = NULL;
    ASSERT_OK(trivet_model_create(cpu(), 1, &step, 1, NULL, &model, NULL));
    return model;
}

static void *set_weights(void *context) {
    const reentry *own = context;
    ASSERT_OK(trivet_model_set_weights(own->model, own->other, NULL));
    return NULL;
}

/* The writer waits for the outer call, and a second read must not queue behind it. */
static bool uses_the_model(void *context) {
    reentry *own = context;
    if (own->has_run) return false;
    own->has_run = true;
    own->writer = start_thread(set_weights, own);
    for (int round = 0; round < 20; round++) {
        float output = 0;
        sleep_ms(1);
        ASSERT_OK(trivet_model_forward(own->model, &(float){1}, &output, NULL));
        ck_assert_float_eq(output, 2);
    }
    ASSERT_REFUSED(trivet_model_set_weights(own->model, own->other, &why), BUSY, "interrupted");
    return false;
}

START_TEST(a_check_may_use_the_model_that_is_being_run) {
    reentry own = {.model = multiplier(2), .other = multiplier(3)};
    trivet_cancel_ignore_clock();
    trivet_set_cancel_check((trivet_cancel_check){uses_the_model, &own});
    const trivet_matrix inputs = trivet_matrix_of((const float[]){1, 2}, 2, 1);
    float outputs[2];
    ASSERT_OK(trivet_model_predict(own.model, &inputs, NULL, outputs, NULL));
    ck_assert(own.has_run);
    ck_assert_float_eq(outputs[1], 4);
    pthread_join(own.writer, NULL);
    ASSERT_OK(trivet_model_predict(own.model, &inputs, NULL, outputs, NULL));
    ck_assert_float_eq(outputs[1], 6);
    trivet_model_destroy(own.model);
    trivet_model_destroy(own.other);
}

UNIT_MAIN("cancelling on threads", a_caller_that_waits_tells_its_helpers_and_theirs,
          pieces_are_skipped_only_on_request, deferring_only_keeps_the_check_from_running,
          cancelling_a_call_inside_a_check_spares_the_outer_one,
          a_check_may_use_the_model_that_is_being_run)
