/* What "auto" does: when it starts a device, and where it sends each size. */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"

#include <math.h>
#include <string.h>

static trivet_runtime *runtime;
static mock_table *table;

typedef struct machine {
    double row_work, cpu_launch_ns, cpu_row_ns, gpu_launch_ns, gpu_row_ns;
} machine;

static const machine machines[] = {
    {5e3, 200, 60, 12e3, 4},          /* a narrow model */
    {24e6, 200e3, 55e3, 30e3, 160},   /* a table, and a fast card */
    {24e6, 200e3, 8e3, 900e3, 400e3}, /* a table, and a poor card */
    {2e6, 5e3, 1e3, 100e3, 700},      /* the card wins by a little, and only large jobs */
    {4e8, 9e6, 900e3, 150e3, 2500},   /* a huge table */
    {2e6, 300e3, 100, 20e3, 1000},    /* the card wins only small jobs */
};
enum { NARROW_MODEL, FAST_CARD, POOR_CARD };
static const size_t batches[] = {1, 3, 10, 30, 100, 200, 300, 1000, 3000, 10000};

static void begin(machine costs) {
    cpu.launch_ns = costs.cpu_launch_ns;
    cpu.row_ns = costs.cpu_row_ns;
    alpha.launch_ns = beta.launch_ns = costs.gpu_launch_ns;
    alpha.row_ns = beta.row_ns = costs.gpu_row_ns;
    runtime = mock_runtime(mock_options("auto"));
    table = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    table->row_work = costs.row_work;
}

static void begin_warm(machine costs) {
    begin(costs);
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
}

static void end(void) {
    mock_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

static double best_ns(size_t rows) {
    return fmin(cpu.launch_ns + cpu.row_ns * (double)rows,
                alpha.launch_ns + alpha.row_ns * (double)rows);
}

static uint64_t time_with_stalls_ns(void) { return mock_clock_ns + cpu.stall_ns + alpha.stall_ns; }

/* The mean time of so many calls, less their stalls, over the best that one backend could do. */
static double slowdown(size_t rows, int calls) {
    const uint64_t start_ns = time_with_stalls_ns();
    for (int call = 0; call < calls; call++) (void)mock_where(table, rows);
    return (double)(time_with_stalls_ns() - start_ns) / calls / best_ns(rows);
}

static void call_until(size_t rows, const char *where, int most_calls) {
    for (int call = 0; strcmp(mock_where(table, rows), where) != 0; call++) {
        ck_assert_msg(call < most_calls, "no call ran as \"%s\"", where);
        mock_settle(runtime);
    }
}

START_TEST(short_command_starts_no_driver) {
    begin(machines[FAST_CARD]);
    ck_assert_str_eq(mock_where(table, 4500), "cpu faster");
    for (int call = 0; call < 100; call++) ck_assert_str_eq(mock_where(table, 1), "cpu faster");
    end();
    ck_assert_uint_eq(alpha.calls[MOCK_DISCOVER], 0);
}

START_TEST(jobs_too_short_for_a_gpu_never_start_one) {
    begin(machines[NARROW_MODEL]);
    while (mock_clock_ns < 1000 * MILLISECOND) (void)mock_where(table, 150);
    end();
    ck_assert_uint_eq(alpha.calls[MOCK_DISCOVER], 0);
}

START_TEST(cpu_answers_while_the_device_warms_up) {
    begin(machines[FAST_CARD]);
    alpha.holds[_i] = true;
    while (!alpha.held) {
        (void)mock_where(table, 100);
        mock_settle(runtime);
    }
    ck_assert_str_eq(mock_where(table, 100), "cpu warming");
    alpha.holds[_i] = false;
    while (alpha.held) mock_nap();
    call_until(100, "alpha:0 preferred", 10);
    ck_assert_uint_eq(beta.calls[MOCK_DISCOVER], 0);
    end();
}

START_TEST(one_long_job_starts_the_device_on_its_way) {
    begin(machines[FAST_CARD]);
    alpha.holds[MOCK_DISCOVER] = true;
    ck_assert_str_eq(mock_where(table, 20000), "cpu warming");
    mock_settle(runtime);
    ck_assert_uint_eq(alpha.held, 1);
    ck_assert_uint_lt(cpu.largest_job, 1000);
    end();
}

START_TEST(start_that_hangs_gives_way_to_the_next_backend) {
    begin(machines[FAST_CARD]);
    alpha.hangs[MOCK_OPEN] = true;
    call_until(100, "beta:0 set_aside", 200);
    end();
}

START_TEST(calls_fall_back_and_return) {
    begin_warm(machines[FAST_CARD]);
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    ck_assert_str_eq(mock_where(table, 100), "cpu failed");
    call_until(100, "beta:0 set_aside", 5);
    alpha.faults[MOCK_WAIT] = TRIVET_OK;
    mock_clock_ns += 1000 * MILLISECOND;
    call_until(100, "alpha:0 preferred", 100);
    end();
}

START_TEST(full_card_is_not_tried_through_its_other_driver) {
    begin_warm(machines[FAST_CARD]);
    alpha.most_rows = 10;
    for (int call = 0; call < 5; call++) ck_assert_str_eq(mock_where(table, 100), "cpu no_memory");
    mock_settle(runtime);
    ck_assert_uint_eq(beta.calls[MOCK_COMPILE], 0);
    end();
}

START_TEST(table_that_keeps_changing_is_not_uploaded_each_time) {
    begin_warm(machines[FAST_CARD]);
    for (int call = 0; call < 100; call++) {
        mock_table_change(table);
        ck_assert_str_eq(mock_where(table, 1), "cpu warming");
        mock_settle(runtime);
    }
    ck_assert_uint_lt(alpha.calls[MOCK_UPLOAD], 20);
    call_until(1, "alpha:0 preferred", 20);
    end();
}

START_TEST(one_row_of_a_tiny_model_stays_on_the_cpu) {
    begin_warm(machines[NARROW_MODEL]);
    for (int call = 0; call < 100; call++) ck_assert_str_eq(mock_where(table, 1), "cpu faster");
    end();
}

static void expect_near_best(size_t rows) {
    (void)slowdown(rows, 20);
    const double ratio = slowdown(rows, 200);
    ck_assert_msg(ratio < 1.1, "%zu rows take %.2f times the best time", rows, ratio);
}

START_TEST(every_batch_nears_the_best_backend) {
    const size_t count = TRIVET_COUNT(batches);
    begin_warm(machines[_i / 2]);
    alpha.stall_ns = cpu.stall_ns = 50 * MILLISECOND;
    for (size_t at = 0; at < count; at++) expect_near_best(batches[_i % 2 ? count - 1 - at : at]);
    end();
}

START_TEST(mixed_batches_near_the_best_backend) {
    begin_warm(machines[_i]);
    uint64_t start_ns = 0;
    double best_sum_ns = 0;
    for (size_t call = 0; call < 6000; call++) {
        const size_t rows = (size_t)pow(1e4, (double)(call * 619 % 1000) / 1000);
        if (call == 2000) start_ns = mock_clock_ns;
        if (call >= 2000) best_sum_ns += best_ns(rows);
        (void)mock_where(table, rows);
    }
    ck_assert_double_lt((double)(mock_clock_ns - start_ns), 1.1 * best_sum_ns);
    end();
}

START_TEST(exploration_dies_down) {
    begin_warm(machines[FAST_CARD]);
    (void)slowdown(1, 30000);
    ck_assert_double_lt(slowdown(1, 60000), 1.005);
    end();
}

START_TEST(huge_job_never_runs_on_the_slow_side) {
    begin_warm(machines[_i]);
    (void)slowdown(10, 10);
    (void)slowdown(10000, 300);
    ck_assert_uint_lt(_i == FAST_CARD ? cpu.largest_job : alpha.largest_job, 1000);
    end();
}

START_TEST(stalls_do_not_move_calls) {
    begin_warm(machines[FAST_CARD]);
    (void)slowdown(10, 100);
    for (int call = 0; call < 200; call++) {
        if (call % 4 == 0) alpha.stall_ns = 20 * MILLISECOND;
        ck_assert_str_ne(mock_where(table, 10), "cpu faster");
    }
    end();
}

START_TEST(it_changes_its_mind_both_ways) {
    const size_t rows = batches[_i];
    begin_warm(machines[FAST_CARD]);
    (void)slowdown(rows, 100);
    alpha.launch_ns = 5 * (cpu.launch_ns + cpu.row_ns * (double)rows);
    call_until(rows, "cpu faster", 50);
    (void)slowdown(rows, 20);
    alpha.launch_ns = machines[FAST_CARD].gpu_launch_ns;
    call_until(rows, "alpha:0 preferred", 3000);
    end();
}

/* Sleeping workers make the CPU lose its first few calls in a row, and win all the rest. */
START_TEST(side_that_warms_slowly_is_seen_warm) {
    begin_warm((machine){5e3, 0, 0, 140e3, 0});
    int in_a_row = 0;
    for (int call = 0; call < 200; call++) {
        cpu.launch_ns = in_a_row < 5 ? 200e3 : 110e3;
        in_a_row = strncmp(mock_where(table, 10000), "cpu", 3) == 0 ? in_a_row + 1 : 0;
    }
    ck_assert_double_lt(slowdown(10000, 200), 1.1);
    ck_assert_double_eq(best_ns(10000), 110e3);
    end();
}

Suite *placement_suite(void) {
    Suite *suite = suite_create("placement");
    TCase *cases = mock_case(suite, "placement");
    tcase_add_test(cases, short_command_starts_no_driver);
    tcase_add_test(cases, jobs_too_short_for_a_gpu_never_start_one);
    tcase_add_loop_test(cases, cpu_answers_while_the_device_warms_up, 0, MOCK_START);
    tcase_add_test(cases, one_long_job_starts_the_device_on_its_way);
    tcase_add_test(cases, start_that_hangs_gives_way_to_the_next_backend);
    tcase_add_test(cases, calls_fall_back_and_return);
    tcase_add_test(cases, full_card_is_not_tried_through_its_other_driver);
    tcase_add_test(cases, table_that_keeps_changing_is_not_uploaded_each_time);
    tcase_add_test(cases, one_row_of_a_tiny_model_stays_on_the_cpu);
    tcase_add_loop_test(cases, every_batch_nears_the_best_backend, 0, 2 * TRIVET_COUNT(machines));
    tcase_add_loop_test(cases, mixed_batches_near_the_best_backend, 0, TRIVET_COUNT(machines));
    tcase_add_test(cases, exploration_dies_down);
    tcase_add_loop_test(cases, huge_job_never_runs_on_the_slow_side, FAST_CARD, POOR_CARD + 1);
    tcase_add_test(cases, stalls_do_not_move_calls);
    tcase_add_test(cases, side_that_warms_slowly_is_seen_warm);
    tcase_add_loop_test(cases, it_changes_its_mind_both_ways, 0, TRIVET_COUNT(batches));
    return suite;
}
