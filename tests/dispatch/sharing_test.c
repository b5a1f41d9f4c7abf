/* Several devices in one runtime: who takes part, and who takes over. */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"

#include <trivet/stats.h>

#include <string.h>

enum { RETRY = 1000 * MILLISECOND };

static trivet_runtime *runtime;
static mock_table *table;

/* alpha has a second card. */
static trivet_runtime_options options_for(const char *backend, const char *device) {
    alpha.candidates[1] = (trivet_candidate){.hardware_id = "second"};
    alpha.count = 2;
    trivet_runtime_options options = mock_options(backend);
    options.device = device;
    options.even_shares = true;
    return options;
}

static void begin(trivet_runtime_options options) {
    runtime = mock_runtime(options);
    table = mock_table_create(runtime, TRIVET_OPERATION_PREDICT);
}

static void end(void) {
    mock_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

static void expect(size_t rows, const char *where) {
    ck_assert_str_eq(mock_where(table, rows), where);
    mock_settle(runtime);
}

static void expect_error(trivet_status status, const char *part) {
    trivet_report report;
    trivet_error error;
    ck_assert_int_eq(mock_call(table, 12, &report, &error), status);
    ck_assert_contains(error.message, part);
    mock_settle(runtime);
}

static const struct {
    const char *backend, *device, *where;
    unsigned beta_loads, beta_opens;
} groups[] = {
    {"auto", "all", "alpha:0,alpha:1,cpu preferred", 1, 0},
    {"beta,alpha", "all", "beta:0,alpha:1 preferred", 1, 1},
    {"alpha", "all", "alpha:0,alpha:1 preferred", 0, 0},
    {"cpu", "all", "cpu preferred", 0, 0},
    {"auto", "0,1", "alpha:0,alpha:1 preferred", 0, 0},
    {"auto", "cpu , alpha:1", "alpha:1,cpu preferred", 0, 0},
    {"auto", "alpha:0,beta:0", "alpha:0,beta:0 preferred", 1, 1},
};

START_TEST(each_card_counts_once_unless_named_twice) {
    begin(options_for(groups[_i].backend, groups[_i].device));
    expect(12, groups[_i].where);
    ck_assert_uint_eq(beta.calls[MOCK_DISCOVER], groups[_i].beta_loads);
    ck_assert_uint_eq(beta.calls[MOCK_OPEN], groups[_i].beta_opens);
    mock_table_change(table);
    expect(7, groups[_i].where);
    end();
}

static const struct {
    const char *backend, *device;
    trivet_status status;
    const char *cause;
} wrong_groups[] = {
    {"auto", "alpha:0,alpha:0", TRIVET_ERROR_ARGUMENT, "named twice"},
    {"alpha", "1,alpha:1", TRIVET_ERROR_ARGUMENT, "named twice"},
    {"auto", "alpha:0,", TRIVET_ERROR_ARGUMENT, "\"\" is not a device"},
    {"auto", "all,cpu", TRIVET_ERROR_ARGUMENT, "\"all\" is not a device"},
    {"alpha", "alpha:0,cpu", TRIVET_ERROR_ARGUMENT, "not of a backend that was asked for"},
    {"auto", "alpha:0", TRIVET_ERROR_ARGUMENT, "needs several devices"},
    {"auto", "0,2", TRIVET_ERROR_UNAVAILABLE, "alpha has no device 2"},
    {"auto", "0,99", TRIVET_ERROR_UNAVAILABLE, "no device 99"},
    {"auto", "alpha:0,cpu:1", TRIVET_ERROR_UNAVAILABLE, "cpu has no device 1"},
    {"auto", "alpha:0,beta:0", TRIVET_ERROR_UNAVAILABLE, "install a driver"},
    {"beta", "all", TRIVET_ERROR_UNAVAILABLE, "install a driver"},
};

START_TEST(wrong_groups_are_refused) {
    const trivet_runtime_options options =
        options_for(wrong_groups[_i].backend, wrong_groups[_i].device);
    beta.count = 0;
    trivet_error error;
    ck_assert_int_eq(trivet_runtime_create(&options, &runtime, &error), wrong_groups[_i].status);
    ck_assert_contains(error.message, wrong_groups[_i].cause);
}

static const struct {
    mock_step step;
    trivet_status fault;
    const char *where;
} faults[] = {
    {MOCK_COMPILE, TRIVET_ERROR_DEVICE, "alpha:0,alpha:1 failed"},
    {MOCK_UPLOAD, TRIVET_ERROR_TIMEOUT, "alpha:0,alpha:1 timeout"},
    {MOCK_START, TRIVET_ERROR_DEVICE, "alpha:0,alpha:1 failed"},
    {MOCK_WAIT, TRIVET_ERROR_TIMEOUT, "alpha:0,alpha:1 timeout"},
};

START_TEST(others_take_a_failed_share_and_give_it_back) {
    begin(options_for("auto", "alpha:0,alpha:1,beta:0"));
    beta.faults[faults[_i].step] = faults[_i].fault;
    expect(12, faults[_i].where);
    beta.faults[faults[_i].step] = TRIVET_OK;
    expect(12, "alpha:0,alpha:1 set_aside");
    mock_clock_ns += RETRY;
    beta.holds[MOCK_OPEN] = true;
    expect(12, "alpha:0,alpha:1 set_aside");
    beta.holds[MOCK_OPEN] = false;
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
    expect(12, "alpha:0,alpha:1,beta:0 preferred");
    ck_assert_uint_eq(cpu.calls[MOCK_START], 0);
    end();
}

START_TEST(a_cards_other_driver_stands_in) {
    begin(options_for("auto", "all"));
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    ck_assert_contains(mock_where(table, 12), "cpu failed");
    mock_settle(runtime);
    expect(12, "beta:0,cpu set_aside");
    end();
}

START_TEST(the_cpu_is_the_last_resort_if_its_backend_is_allowed) {
    begin(options_for(_i ? "alpha" : "alpha,cpu", "0,1"));
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    if (_i) {
        expect_error(TRIVET_ERROR_DEVICE, "made-up fault");
        expect_error(TRIVET_ERROR_UNAVAILABLE, "alpha:1 is set_aside");
        alpha.faults[MOCK_WAIT] = TRIVET_OK;
        mock_clock_ns += RETRY;
        ck_assert_contains(mock_where(table, 12), "alpha:");
    } else {
        expect(12, "cpu failed");
    }
    end();
}

START_TEST(without_fallback_one_failure_fails_the_call) {
    trivet_runtime_options options = options_for("auto", "alpha:0,beta:0,cpu");
    options.fallback = false;
    begin(options);
    beta.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    expect_error(TRIVET_ERROR_DEVICE, "beta:0: made-up fault");
    beta.faults[MOCK_WAIT] = TRIVET_OK;
    expect_error(TRIVET_ERROR_UNAVAILABLE, "beta:0 is set_aside");
    mock_clock_ns += RETRY;
    expect(12, "alpha:0,beta:0,cpu preferred");
    end();
}

START_TEST(a_device_with_no_room_stays_in_and_is_tried_later) {
    begin(options_for("auto", "alpha:0,beta:0"));
    beta.faults[MOCK_UPLOAD] = TRIVET_ERROR_MEMORY;
    expect(12, "alpha:0 preferred");
    const unsigned uploads = beta.calls[MOCK_UPLOAD];
    beta.faults[MOCK_UPLOAD] = TRIVET_OK;
    expect(12, "alpha:0 preferred");
    ck_assert_uint_eq(beta.calls[MOCK_UPLOAD], uploads);
    mock_clock_ns += RETRY;
    expect(12, "alpha:0,beta:0 preferred");
    beta.most_rows = 3;
    expect(12, "alpha:0 no_memory");
    ck_assert_uint_eq(mock_warnings, 0);
    end();
}

START_TEST(a_device_that_only_screens_gets_only_searches) {
    beta.arithmetic = MOCK_SCREENS;
    begin(options_for("auto", "alpha:0,beta:0"));
    expect(12, "alpha:0 inexact");
    mock_table *searched = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    ck_assert_str_eq(mock_where(searched, 12), "alpha:0,beta:0 preferred");
    mock_table_destroy(searched);
    end();
}

START_TEST(tiny_jobs_stay_on_the_cpu) {
    trivet_runtime_options options = options_for("auto", "0,1");
    options.even_shares = false;
    begin(options);
    table->row_work = 100;
    expect(12, "cpu faster");
    ck_assert_uint_eq(alpha.calls[MOCK_COMPILE], 0);
    end();
}

START_TEST(a_shared_call_counts_once) {
    begin(options_for("auto", "alpha:1,beta:0,cpu"));
    for (int call = 0; call < 5; call++) expect(12, "alpha:1,beta:0,cpu preferred");
    trivet_stats *stats = NULL;
    ck_assert_int_eq(trivet_stats_create(runtime, &stats, NULL), TRIVET_OK);
    const trivet_operation_stats *const *operation = stats->operations;
    while (strcmp((*operation)->name, "predict") != 0) operation++;
    ck_assert_uint_eq((*operation)->calls, 5);
    ck_assert_uint_eq((*operation)->rows, 60);
    ck_assert_str_eq((*operation)->usage[0]->device->name, "alpha:1");
    ck_assert_uint_eq((*operation)->usage[0]->calls, 5);
    for (size_t at = 0; at < stats->device_count; at++)
        ck_assert_uint_eq(stats->devices[at]->shares,
                          strcmp(stats->devices[at]->info->name, "alpha:0") ? 5 : 0);
    trivet_stats_destroy(stats);
    end();
}

Suite *sharing_suite(void) {
    Suite *suite = suite_create("sharing");
    TCase *cases = mock_case(suite, "sharing");
    tcase_add_loop_test(cases, each_card_counts_once_unless_named_twice, 0, TRIVET_COUNT(groups));
    tcase_add_loop_test(cases, wrong_groups_are_refused, 0, TRIVET_COUNT(wrong_groups));
    tcase_add_loop_test(cases, others_take_a_failed_share_and_give_it_back, 0,
                        TRIVET_COUNT(faults));
    tcase_add_test(cases, a_cards_other_driver_stands_in);
    tcase_add_loop_test(cases, the_cpu_is_the_last_resort_if_its_backend_is_allowed, 0, 2);
    tcase_add_test(cases, without_fallback_one_failure_fails_the_call);
    tcase_add_test(cases, a_device_with_no_room_stays_in_and_is_tried_later);
    tcase_add_test(cases, a_device_that_only_screens_gets_only_searches);
    tcase_add_test(cases, tiny_jobs_stay_on_the_cpu);
    tcase_add_test(cases, a_shared_call_counts_once);
    return suite;
}
