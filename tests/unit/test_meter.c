/* Meters, on a made-up sysfs in the test's own folder. */
#include "tests/unit/unit.h"

#include "runtime/energy/sensors.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define RAPL "sys/class/powercap/"
#define CARD "sys/bus/pci/devices/0001:3b:00.0/hwmon/hwmon4/"

static const char address[] = "0001:3b:00";

static void write_zone(const char *zone, const char *name, const char *energy) {
    const char *const files[][2] = {
        {"name", name}, {"energy_uj", energy}, {"max_energy_range_uj", "262000000\n"}};
    for (size_t at = 0; at < TRIVET_COUNT(files); at++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, RAPL "%s/%s", zone, files[at][0]);
        write_text(path, files[at][1]);
    }
}

static trivet_meter *open_meter(const char *card, const char *source) {
    trivet_meter *meter = NULL;
    trivet_error error;
    ck_assert_msg(trivet_meter_open(".", card, &meter, &error) == TRIVET_OK, "%s", error.message);
    ck_assert_str_eq(trivet_meter_source(meter), source);
    return meter;
}

static double joules_of(trivet_meter *meter) {
    double joules = -1;
    ASSERT_OK(trivet_meter_read(meter, &joules, NULL));
    return joules;
}

static void assert_unavailable(const char *card, const char *part) {
    trivet_meter *meter = NULL;
    trivet_error error;
    ck_assert_int_eq(trivet_meter_open(".", card, &meter, &error), TRIVET_ERROR_UNAVAILABLE);
    ck_assert_msg(strstr(error.message, part), "%s", error.message);
}

START_TEST(rapl_sums_each_package_once) {
    const char *const zones[][2] = {{"intel-rapl:0", "package-0\n"},
                                    {"intel-rapl:1", "package-1\n"},
                                    {"intel-rapl:0:0", "core\n"},
                                    {"intel-rapl:2", "psys\n"},
                                    {"intel-rapl-mmio:0", "package-0\n"}};
    for (size_t at = 0; at < TRIVET_COUNT(zones); at++)
        write_zone(zones[at][0], zones[at][1], "1000000\n");
    trivet_meter *meter = open_meter(NULL, "rapl");
    ck_assert_double_eq(joules_of(meter), 0);
    for (size_t at = 0; at < TRIVET_COUNT(zones); at++)
        write_zone(zones[at][0], zones[at][1], "4500000\n");
    ck_assert_double_eq_tol(joules_of(meter), 7, 1e-9);
    trivet_meter_destroy(meter);
}

START_TEST(rapl_wraps_round) {
    write_zone("intel-rapl:0", "package-0\n", "261000000\n");
    trivet_meter *meter = open_meter(NULL, "rapl");
    write_zone("intel-rapl:0", "package-0\n", "2000000\n");
    ck_assert_double_eq_tol(joules_of(meter), 3, 1e-9);
    trivet_meter_destroy(meter);
}

/* A folder cannot be read, even by root. */
START_TEST(one_unreadable_package_is_not_left_out) {
    write_zone("intel-rapl:0", "package-0\n", "5\n");
    write_text(RAPL "intel-rapl:1/name", "package-1\n");
    ck_assert_int_eq(mkdir(RAPL "intel-rapl:1/energy_uj", 0700), 0);
    assert_unavailable(NULL, "intel-rapl:1/energy_uj");
}

START_TEST(hwmon_counts_sockets_and_not_cores) {
    write_text("sys/class/hwmon/hwmon2/energy1_label", "Ecore000\n");
    write_text("sys/class/hwmon/hwmon2/energy1_input", "0\n");
    write_text("sys/class/hwmon/hwmon3/energy1_input", "0\n");
    assert_unavailable(NULL, "no RAPL or hwmon");
    write_text("sys/class/hwmon/hwmon2/energy65_label", "Esocket0\n");
    write_text("sys/class/hwmon/hwmon2/energy65_input", "9000000000000\n");
    trivet_meter *meter = open_meter(NULL, "hwmon");
    write_text("sys/class/hwmon/hwmon2/energy1_input", "1000000\n");
    write_text("sys/class/hwmon/hwmon2/energy65_input", "9000002500000\n");
    ck_assert_double_eq_tol(joules_of(meter), 2.5, 1e-9);
    trivet_meter_destroy(meter);
}

START_TEST(a_cards_counter_that_breaks_is_an_error) {
    write_text(CARD "power1_input", "999000000\n");
    write_text(CARD "energy1_input", "7000000\n");
    trivet_meter *meter = open_meter(address, "hwmon");
    const char *const broken[] = {"6000000\n", "N/A\n", "-1\n", ""};
    for (size_t at = 0; at < TRIVET_COUNT(broken); at++) {
        write_text(CARD "energy1_input", broken[at]);
        ck_assert_int_eq(trivet_meter_read(meter, &(double){0}, NULL), TRIVET_ERROR_UNAVAILABLE);
    }
    write_text(CARD "energy1_input", "8000000\n");
    ck_assert_double_eq_tol(joules_of(meter), 1, 1e-9);
    trivet_meter_destroy(meter);
}

START_TEST(watts_are_summed_over_time) {
    write_text(CARD "power1_average", "100000000\n");
    const uint64_t before_ns = trivet_now_ns();
    trivet_meter *meter = open_meter(address, "hwmon");
    write_text(CARD "power1_average", "300000000\n");
    sleep_ms(50);
    const double joules = joules_of(meter);
    ck_assert_double_ge(joules, 200 * 0.05);
    ck_assert_double_le(joules, 200 * (double)(trivet_now_ns() - before_ns) * 1e-9);
    trivet_meter_destroy(meter);
}

START_TEST(with_no_sensor_it_says_so) {
    assert_unavailable(NULL, "no RAPL or hwmon");
    assert_unavailable("ffff:ff:1f", "no hwmon sensor for the card; ");
}

UNIT_MAIN("meter", rapl_sums_each_package_once, rapl_wraps_round,
          one_unreadable_package_is_not_left_out, hwmon_counts_sockets_and_not_cores,
          a_cards_counter_that_breaks_is_an_error, watts_are_summed_over_time,
          with_no_sensor_it_says_so)
