/* Errors, lack of memory and hangs; setting aside, and taking back. */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"

#include <pthread.h>
#include <string.h>

enum { RETRY = 1000 * MILLISECOND };

static trivet_runtime *runtime;
static mock_table *table;

static void begin(const char *backend, bool fallback) {
    trivet_runtime_options options = mock_options(backend);
    options.fallback = fallback;
    options.timeout_ms = 2;
    runtime = mock_runtime(options);
    table = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    mock_events[0] = '\0';
}

static void end(void) {
    mock_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

/* Settled, so that the device has closed before the test moves the clock. */
static void expect(size_t rows, const char *where) {
    ck_assert_str_eq(mock_where(table, rows), where);
    mock_settle(runtime);
}

static void expect_error(trivet_status status, const char *part) {
    trivet_report report;
    trivet_error error;
    ck_assert_int_eq(mock_call(table, 5, &report, &error), status);
    ck_assert_contains(error.message, part);
    mock_settle(runtime);
}

static const struct {
    mock_step step;
    trivet_status fault;
    const char *where;
} faults[] = {
    {MOCK_COMPILE, TRIVET_ERROR_DEVICE, "cpu failed"},
    {MOCK_UPLOAD, TRIVET_ERROR_DEVICE, "cpu failed"},
    {MOCK_UPLOAD, TRIVET_ERROR_TIMEOUT, "cpu timeout"},
    {MOCK_START, TRIVET_ERROR_DEVICE, "cpu failed"},
    {MOCK_WAIT, TRIVET_ERROR_DEVICE, "cpu failed"},
    {MOCK_WAIT, TRIVET_ERROR_TIMEOUT, "cpu timeout"},
};

START_TEST(call_moves_on_and_device_comes_back) {
    begin("alpha,cpu", true);
    alpha.faults[faults[_i].step] = faults[_i].fault;
    expect(5, faults[_i].where);
    ck_assert_int_eq(alpha.open_devices + alpha.replicas, 0);
    alpha.faults[faults[_i].step] = TRIVET_OK;
    mock_table_change(table);
    expect(5, "cpu set_aside");
    mock_clock_ns += RETRY;
    expect(5, "alpha:0 preferred");
    ck_assert_str_eq(mock_events, "alpha:0 set_aside,alpha:0 starting,alpha:0 ready,");
    ck_assert_uint_eq(mock_warnings, 1);
    end();
}

START_TEST(without_fallback_the_call_fails) {
    begin("alpha,cpu", false);
    alpha.faults[faults[_i].step] = faults[_i].fault;
    expect_error(faults[_i].fault, "alpha:0: made-up fault");
    expect_error(TRIVET_ERROR_UNAVAILABLE, "alpha:0 is set_aside (made-up fault");
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_ERROR_UNAVAILABLE);
    ck_assert_uint_eq(cpu.calls[MOCK_START], 0);
    end();
}

START_TEST(one_card_fails_through_both_drivers) {
    begin("alpha,beta,cpu", true);
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    expect(5, "beta:0 failed");
    beta.faults[MOCK_START] = TRIVET_ERROR_DEVICE;
    expect(5, "cpu failed");
    beta.faults[MOCK_START] = TRIVET_OK;
    mock_clock_ns += RETRY;
    expect(5, "beta:0 set_aside");
    end();
}

static void expect_retry_after(uint64_t ns) {
    const unsigned opens = alpha.calls[MOCK_OPEN];
    mock_clock_ns += ns - 1;
    expect(1, "cpu set_aside");
    ck_assert_uint_eq(alpha.calls[MOCK_OPEN], opens);
    mock_clock_ns += 1;
    (void)mock_where(table, 1);
    mock_settle(runtime);
    ck_assert_uint_eq(alpha.calls[MOCK_OPEN], opens + 1);
}

START_TEST(back_off_doubles_up_to_a_limit_and_success_resets_it) {
    begin("alpha,cpu", true);
    alpha.faults[MOCK_START] = TRIVET_ERROR_DEVICE;
    expect(1, "cpu failed");
    for (uint64_t times = 1; times <= 256; times *= 2) expect_retry_after(times * RETRY);
    alpha.faults[MOCK_START] = TRIVET_OK;
    expect_retry_after(UINT64_C(256) * RETRY);
    alpha.faults[MOCK_START] = TRIVET_ERROR_DEVICE;
    expect(1, "cpu failed");
    expect_retry_after(RETRY);
    end();
}

START_TEST(returning_device_is_tested_again) {
    begin("alpha,cpu", true);
    alpha.faults[MOCK_START] = TRIVET_ERROR_DEVICE;
    expect(1, "cpu failed");
    alpha.faults[MOCK_START] = TRIVET_OK;
    alpha.arithmetic = MOCK_WRONG;
    mock_clock_ns += RETRY;
    expect(1, "cpu set_aside");
    const trivet_device_info info = mock_info(runtime, "alpha:0");
    ck_assert_contains(info.reason, "wrong answers");
    end();
}

START_TEST(sticky_error_loses_the_whole_backend) {
    alpha.count = 2;
    begin("alpha,cpu", true);
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    alpha.lost = true;
    expect(5, "cpu failed");
    alpha.faults[MOCK_WAIT] = TRIVET_OK;
    mock_clock_ns += UINT64_C(1000) * RETRY;
    expect(5, "cpu set_aside");
    ck_assert_str_eq(mock_listing(runtime), "alpha:0 lost,alpha:1 lost,cpu ready,beta unused,");
    ck_assert_uint_eq(alpha.calls[MOCK_OPEN], 1);
    end();
}

START_TEST(upload_that_does_not_fit_is_not_tried_on_every_call) {
    begin("alpha,cpu", true);
    alpha.faults[MOCK_UPLOAD] = TRIVET_ERROR_MEMORY;
    for (int call = 0; call < 5; call++) expect(5, "cpu no_memory");
    ck_assert_uint_eq(alpha.calls[MOCK_UPLOAD], 1);
    alpha.faults[MOCK_UPLOAD] = TRIVET_OK;
    mock_clock_ns += RETRY;
    expect(5, "alpha:0 preferred");
    ck_assert_uint_eq(alpha.calls[MOCK_COMPILE], 1);
    ck_assert_str_eq(mock_events, "");
    end();
}

START_TEST(job_that_does_not_fit_leaves_smaller_ones_on_the_device) {
    begin("alpha,cpu", true);
    alpha.most_rows = 10;
    expect(20, "cpu no_memory");
    expect(5, "alpha:0 preferred");
    expect(30, "cpu no_memory");
    ck_assert_uint_eq(alpha.calls[MOCK_START], 2);
    end();
}

START_TEST(only_device_is_tried_however_full_it_was) {
    begin("alpha", true);
    alpha.faults[MOCK_UPLOAD] = TRIVET_ERROR_MEMORY;
    expect_error(TRIVET_ERROR_MEMORY, "alpha:0: made-up fault");
    alpha.faults[MOCK_UPLOAD] = TRIVET_OK;
    expect(5, "alpha:0 preferred");
    end();
}

START_TEST(driver_that_hangs_as_it_starts_is_passed_over) {
    alpha.hangs[_i] = true;
    begin("alpha,cpu", true);
    mock_clock_ns += UINT64_C(1000) * RETRY;
    expect(5, "cpu set_aside");
    const trivet_device_info info = mock_info(runtime, _i == MOCK_DISCOVER ? "alpha" : "alpha:0");
    ck_assert_contains(info.reason, "timed out");
    ck_assert_uint_eq(alpha.held, 1);
    alpha.hangs[_i] = false;
    while (alpha.held) mock_nap();
    mock_settle(runtime);
    expect(5, "alpha:0 preferred");
    end();
}

START_TEST(driver_that_hangs_over_a_replica_is_passed_over) {
    begin("alpha,cpu", true);
    alpha.hangs[_i] = true;
    expect(5, "cpu timeout");
    expect(5, "cpu set_aside");
    end();
    ck_assert_uint_eq(mock_tables_freed, 0);
    mock_await_closed();
    ck_assert_uint_eq(mock_tables_freed, 1);
}

START_TEST(driver_that_hangs_as_it_closes_holds_nothing_up) {
    begin("alpha,cpu", true);
    alpha.hangs[_i] = true;
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_TIMEOUT;
    expect(5, "cpu timeout");
    expect(5, "cpu set_aside");
    mock_table_change(table);
    end();
    ck_assert_uint_eq(mock_tables_freed, 1);
    ck_assert_uint_eq(alpha.calls[MOCK_OPEN], 1);
}

static void *finish_compiling_slowly(void *unused) {
    while (!alpha.held) mock_nap();
    mock_clock_ns += UINT64_C(30) * RETRY;
    for (int nap = 0; nap < 100; nap++) mock_nap();
    alpha.holds[MOCK_COMPILE] = false;
    return unused;
}

START_TEST(compiling_may_outlast_the_timeout) {
    begin("alpha,cpu", true);
    alpha.holds[MOCK_COMPILE] = true;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, finish_compiling_slowly, NULL), 0);
    expect(5, "alpha:0 preferred");
    pthread_join(thread, NULL);
    end();
}

Suite *failover_suite(void) {
    Suite *suite = suite_create("failover");
    TCase *cases = mock_case(suite, "failover");
    tcase_add_loop_test(cases, call_moves_on_and_device_comes_back, 0, TRIVET_COUNT(faults));
    tcase_add_loop_test(cases, without_fallback_the_call_fails, 0, TRIVET_COUNT(faults));
    tcase_add_test(cases, one_card_fails_through_both_drivers);
    tcase_add_test(cases, back_off_doubles_up_to_a_limit_and_success_resets_it);
    tcase_add_test(cases, returning_device_is_tested_again);
    tcase_add_test(cases, sticky_error_loses_the_whole_backend);
    tcase_add_test(cases, upload_that_does_not_fit_is_not_tried_on_every_call);
    tcase_add_test(cases, job_that_does_not_fit_leaves_smaller_ones_on_the_device);
    tcase_add_test(cases, only_device_is_tried_however_full_it_was);
    tcase_add_loop_test(cases, driver_that_hangs_as_it_starts_is_passed_over, 0, MOCK_CLOSE);
    tcase_add_loop_test(cases, driver_that_hangs_over_a_replica_is_passed_over, MOCK_COMPILE,
                        MOCK_START);
    tcase_add_loop_test(cases, driver_that_hangs_as_it_closes_holds_nothing_up, MOCK_DISCARD,
                        MOCK_STEPS);
    tcase_add_test(cases, compiling_may_outlast_the_timeout);
    return suite;
}
