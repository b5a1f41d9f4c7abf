/* What the statistics say of devices that fail, hang, and are faster or slower than the CPU. */
#include "tests/dispatch/mock.h"

#include <trivet/stats.h>

#include <stdio.h>
#include <string.h>

static trivet_runtime *runtime;
static mock_table *table;
static trivet_stats *stats;

static void begin(const char *backend) {
    runtime = mock_runtime(mock_options(backend));
    table = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
}

static void end(void) {
    trivet_stats_destroy(stats);
    stats = NULL;
    mock_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

/* Takes `stats` afresh. */
static const trivet_operation_stats *searches(void) {
    trivet_stats_destroy(stats);
    ck_assert_int_eq(trivet_stats_create(runtime, &stats, NULL), TRIVET_OK);
    ck_assert_str_eq(stats->operations[0]->name, "search");
    return stats->operations[0];
}

/* Each device with its calls and rows, such as "alpha:0 1 of 5,". */
static const char *usage_of(const trivet_operation_stats *operation) {
    static char text[256];
    size_t used = 0;
    for (size_t at = 0; at < operation->usage_count; at++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s %d of %d,",
                                 operation->usage[at]->device->name,
                                 (int)operation->usage[at]->calls, (int)operation->usage[at]->rows);
    return text;
}

static void expect_text(trivet_stats_format format, const char *part) {
    char *text = NULL;
    ck_assert_int_eq(trivet_stats_text_create(stats, format, NULL, &text, NULL), TRIVET_OK);
    ck_assert_msg(strstr(text, part), "the text lacks %s", part);
    trivet_stats_text_destroy(text);
}

START_TEST(fallbacks_count_by_reason_on_the_device_that_answered) {
    begin("alpha,cpu");
    ck_assert_str_eq(mock_where(table, 5), "alpha:0 preferred");
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    ck_assert_str_eq(mock_where(table, 7), "cpu failed");
    ck_assert_str_eq(mock_where(table, 1), "cpu set_aside");
    ck_assert_str_eq(mock_where(table, 1), "cpu set_aside");
    const trivet_operation_stats *search = searches();
    ck_assert_str_eq(usage_of(search), "alpha:0 1 of 5,cpu 3 of 9,");
    ck_assert_uint_eq(search->calls, 4);
    ck_assert_uint_eq(search->rows, 14);
    ck_assert_uint_eq(search->fallbacks, 3);
    ck_assert_uint_eq(search->failures, 0);
    ck_assert_uint_eq(search->speedup_count, 0);
    ck_assert_uint_eq(stats->devices[0]->failures, 1);
    expect_text(TRIVET_STATS_PROMETHEUS,
                "\ntrivet_fallbacks_total{operation=\"search\",reason=\"set_aside\"} 2\n");
    expect_text(TRIVET_STATS_PROMETHEUS,
                "\ntrivet_fallbacks_total{operation=\"search\",reason=\"failed\"} 1\n");
    expect_text(TRIVET_STATS_PROMETHEUS,
                "\ntrivet_placements_total{operation=\"search\",reason=\"preferred\"} 1\n");
    expect_text(TRIVET_STATS_PROMETHEUS, "device=\"alpha:0\",state=\"set_aside\"} 1\n");
    expect_text(TRIVET_STATS_PROMETHEUS, "device=\"alpha:0\",state=\"ready\"} 0\n");
    end();
}

START_TEST(call_with_nowhere_to_go_counts_as_a_failure_alone) {
    begin("alpha");
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    trivet_report report;
    ck_assert_int_eq(mock_call(table, 3, &report, NULL), TRIVET_ERROR_DEVICE);
    ck_assert_int_eq(mock_call(table, 3, &report, NULL), TRIVET_ERROR_UNAVAILABLE);
    const trivet_operation_stats *search = searches();
    ck_assert_uint_eq(search->failures, 2);
    ck_assert_str_eq(usage_of(search), "alpha:0 0 of 0,");
    end();
}

START_TEST(no_driver_is_loaded) {
    begin("auto");
    ck_assert_str_eq(usage_of(searches()), "cpu 0 of 0,");
    ck_assert_uint_eq(stats->device_count, 3);
    ck_assert_str_eq(stats->devices[0]->info->name, "alpha");
    ck_assert_int_eq(stats->devices[0]->info->state, TRIVET_DEVICE_IDLE);
    ck_assert_uint_eq(alpha.calls[MOCK_DISCOVER] + beta.calls[MOCK_DISCOVER], 0);
    end();
}

START_TEST(driver_that_is_stuck_holds_nothing_up_and_shows_once_overdue) {
    alpha.holds[MOCK_OPEN] = true;
    cpu.launch_ns = 1000.0 * MILLISECOND;
    begin("auto");
    for (; !alpha.held; mock_settle(runtime)) (void)mock_where(table, 1);
    (void)searches();
    ck_assert_int_eq(stats->devices[0]->info->state, TRIVET_DEVICE_STARTING);
    mock_clock_ns += UINT64_C(1000000) * MILLISECOND;
    (void)searches();
    ck_assert_int_eq(stats->devices[0]->info->state, TRIVET_DEVICE_SET_ASIDE);
    ck_assert_contains(mock_events, "alpha:0 set_aside");
    alpha.holds[MOCK_OPEN] = false;
    end();
}

START_TEST(speedup_is_given_only_for_sizes_timed_on_both_sides) {
    cpu.row_ns = 3000;
    alpha.row_ns = 1000;
    begin("auto");
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
    ck_assert_str_eq(mock_where(table, 20), "alpha:0 preferred");
    ck_assert_uint_eq(searches()->speedup_count, 0);

    /* Two tables at one size must give one series. */
    mock_table *other = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
    for (int call = 0; call < 1000; call++) (void)mock_where(call % 2 ? table : other, 20);
    const trivet_operation_stats *search = searches();
    ck_assert_uint_eq(search->speedup_count, 1);
    ck_assert_uint_eq(search->fallbacks, 0);
    ck_assert_uint_gt(search->reasons[TRIVET_REASON_MEASURING], 0);
    expect_text(TRIVET_STATS_PROMETHEUS,
                "\ntrivet_speedup_ratio{backend=\"alpha\",device=\"alpha:0\","
                "operation=\"search\",rows=\"16\"} 3\n");
    expect_text(TRIVET_STATS_JSON,
                "\"speedups\":[{\"device\":\"alpha:0\",\"rows\":16,\"speedup\":3.0}]");
    mock_table_destroy(other);
    end();
}

START_TEST(text_from_a_driver_stays_text) {
    (void)snprintf(alpha.candidates[0].description, sizeof alpha.candidates[0].description, "%s",
                   "\"Card\"\xAE\n\\");
    (void)snprintf(alpha.candidates[0].driver, sizeof alpha.candidates[0].driver, "caf\xC3\xA9");
    begin("alpha");
    (void)searches();
    expect_text(TRIVET_STATS_PROMETHEUS,
                "description=\"\\\"Card\\\"?\\n\\\\\",driver=\"caf\xC3\xA9\"} 1\n");
    expect_text(TRIVET_STATS_JSON, "\"\\\"Card\\\"?\\n\\\\\",\"driver\":\"caf\xC3\xA9\"");
    end();
}

Suite *stats_suite(void) {
    Suite *suite = suite_create("stats");
    TCase *cases = mock_case(suite, "stats");
    tcase_add_test(cases, fallbacks_count_by_reason_on_the_device_that_answered);
    tcase_add_test(cases, call_with_nowhere_to_go_counts_as_a_failure_alone);
    tcase_add_test(cases, no_driver_is_loaded);
    tcase_add_test(cases, driver_that_is_stuck_holds_nothing_up_and_shows_once_overdue);
    tcase_add_test(cases, speedup_is_given_only_for_sizes_timed_on_both_sides);
    tcase_add_test(cases, text_from_a_driver_stays_text);
    return suite;
}
