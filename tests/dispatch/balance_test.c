/* Splitting rows by speed, on made-up devices whose time is a launch and so much a row. */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"
#include "runtime/dispatch/sharing/balance.h"

#include <math.h>
#include <stdlib.h>

enum { DEVICES = 3 };

typedef struct made_up {
    double launch_ns, row_ns;
    size_t load;
    size_t rows; /* that it did of the last call */
} made_up;

static trivet_balance *balance;
static made_up devices[DEVICES];

static void begin(void) { balance = trivet_balance_create(); }
static void end(void) { free(balance); }

static double call(size_t rows) {
    const trivet_size job = {rows, 2e7};
    double total_ns = 0;
    for (size_t at = 0; at < DEVICES; at++) devices[at].rows = 0;
    for (size_t left = rows; left;) {
        trivet_quota quotas[DEVICES];
        for (size_t at = 0; at < DEVICES; at++)
            quotas[at] = (trivet_quota){at, devices[at].load, 0};
        trivet_balance_split(balance, job, left, quotas, DEVICES);
        double longest_ns = 0;
        for (size_t at = 0; at < DEVICES; at++) {
            if (!quotas[at].rows) continue;
            if (quotas[at].rows > left) ck_abort_msg("more rows are given out than there are");
            const double ns = devices[at].launch_ns + devices[at].row_ns * (double)quotas[at].rows;
            trivet_balance_record(balance, job, at, quotas[at].rows, (uint64_t)ns);
            longest_ns = fmax(longest_ns, ns);
            devices[at].rows += quotas[at].rows;
            left -= quotas[at].rows;
        }
        if (longest_ns == 0) ck_abort_msg("no row is given out");
        total_ns += longest_ns;
    }
    return total_ns;
}

static double mean_ns(size_t rows, size_t calls) {
    double sum = 0;
    for (size_t done = 0; done < calls; done++) sum += call(rows);
    return sum / (double)calls;
}

static void make(double first_ns, double second_ns, double third_ns) {
    devices[0] = (made_up){.launch_ns = 30e3, .row_ns = first_ns};
    devices[1] = (made_up){.launch_ns = 30e3, .row_ns = second_ns};
    devices[2] = (made_up){.row_ns = third_ns};
}

START_TEST(parts_end_together) {
    make(200, 400, 1200);
    (void)mean_ns(10000, 10);
    ck_assert_double_lt(call(10000), 1.03 * 1200e3);
    ck_assert_double_eq_tol((double)devices[0].rows, 6000, 100);
    ck_assert_double_eq_tol((double)devices[2].rows, 1000, 100);
}

START_TEST(a_first_long_call_is_nearly_as_good) {
    make(200, 200, 50000);
    ck_assert_double_lt(call(1000000), 1.15 * 100e6);
}

START_TEST(a_slow_device_costs_little) {
    make(200, 200, 50000);
    (void)mean_ns(10000, 10);
    ck_assert_double_lt(mean_ns(10000, 2000), 1.02 * 1030e3);
}

START_TEST(a_short_call_goes_whole_to_the_fastest_that_is_free) {
    make(400, 200, 20000);
    (void)mean_ns(50, 1000);
    (void)call(50);
    ck_assert_uint_eq(devices[1].rows, 50);
    devices[1].load = 1;
    (void)call(50);
    ck_assert_uint_eq(devices[0].rows, 50);
}

START_TEST(shares_follow_a_change_of_speed) {
    make(200, 200, 50000);
    (void)mean_ns(10000, 10);
    devices[0].row_ns = 600;
    (void)mean_ns(10000, 20);
    ck_assert_double_lt(mean_ns(10000, 100), 1.05 * 1530e3);
    devices[2].row_ns = 150;
    (void)mean_ns(10000, 400);
    ck_assert_double_lt(call(10000), 1.05 * 765e3);
}

START_TEST(one_stall_moves_little) {
    make(200, 200, 200);
    (void)mean_ns(10000, 10);
    devices[0].launch_ns = 100e6;
    (void)call(10000);
    devices[0].launch_ns = 30e3;
    ck_assert_double_lt(call(10000), 1.1 * 687e3);
}

Suite *balance_suite(void) {
    Suite *suite = suite_create("balance");
    TCase *cases = tcase_create("balance");
    tcase_add_checked_fixture(cases, begin, end);
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, parts_end_together);
    tcase_add_test(cases, a_first_long_call_is_nearly_as_good);
    tcase_add_test(cases, a_slow_device_costs_little);
    tcase_add_test(cases, a_short_call_goes_whole_to_the_fastest_that_is_free);
    tcase_add_test(cases, shares_follow_a_change_of_speed);
    tcase_add_test(cases, one_stall_moves_little);
    suite_add_tcase(suite, cases);
    return suite;
}
