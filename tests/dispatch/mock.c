#include "tests/dispatch/mock.h"

#include "runtime/devices/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

char mock_events[8192];
atomic_uint mock_warnings, mock_tables_freed;

void mock_nap(void) { nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL); }

void mock_reset(void) {
    const mock_backend with_card = {.candidates = {{.hardware_id = "card"}}, .count = 1};
    alpha = beta = with_card;
    cpu = (mock_backend){.count = 1};
    mock_clock_ns = 1;
    mock_events[0] = '\0';
    mock_warnings = mock_tables_freed = 0;
}

void mock_await_closed(void) {
    for (mock_step step = 0; step < MOCK_STEPS; step++)
        alpha.holds[step] = alpha.hangs[step] = beta.holds[step] = beta.hangs[step] = false;
    /* The CPU is closed last, as the runtime is freed. */
    while (cpu.open_devices) mock_nap();
}

static void check_nothing_is_left(void) {
    mock_await_closed();
    ck_assert_int_eq(alpha.open_devices + beta.open_devices, 0);
    ck_assert_int_eq(alpha.replicas + beta.replicas, 0);
    ck_assert_int_eq(alpha.tickets + beta.tickets, 0);
}

TCase *mock_case(Suite *suite, const char *name) {
    TCase *cases = tcase_create(name);
    tcase_add_checked_fixture(cases, mock_reset, check_nothing_is_left);
    tcase_set_timeout(cases, 60);
    suite_add_tcase(suite, cases);
    return cases;
}

static void append(char *text, size_t size, const trivet_device_info *info) {
    const size_t used = strlen(text);
    (void)snprintf(text + used, size - used, "%s %s,", info->name,
                   trivet_device_state_name(info->state));
}

static void on_event(void *user_data, const trivet_device_info *info) {
    append(user_data, sizeof mock_events, info);
}

static void on_log(void *user_data, trivet_log_level level, const char *message) {
    (void)user_data, (void)message;
    mock_warnings += level == TRIVET_LOG_WARNING;
}

trivet_runtime_options mock_options(const char *backend) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.threads = 1;
    options.on_event = on_event;
    options.on_log = on_log;
    options.user_data = mock_events;
    return options;
}

trivet_runtime *mock_runtime(trivet_runtime_options options) {
    trivet_runtime *runtime = NULL;
    trivet_error error;
    if (trivet_runtime_create(&options, &runtime, &error) != TRIVET_OK)
        ck_abort_msg("%s", error.message);
    return runtime;
}

mock_table *mock_table_create(trivet_runtime *runtime, trivet_operation operation) {
    mock_table *table = malloc(sizeof *table);
    ck_assert_ptr_nonnull(table);
    *table = (mock_table){.operation = operation, .row_work = 1e5};
    ck_assert_int_eq(trivet_resident_create(runtime, operation, table, &table->resident, NULL),
                     TRIVET_OK);
    return table;
}

void mock_table_change(mock_table *table) {
    trivet_resident_begin_write(table->resident);
    table->offset++;
    trivet_resident_end_write(table->resident);
}

static void free_table(void *table) {
    free(table);
    mock_tables_freed++;
}

void mock_table_destroy(mock_table *table) {
    trivet_resident_destroy(table->resident, free_table, table);
}

const char *mock_where(mock_table *table, size_t rows) {
    static _Thread_local char where[64];
    trivet_report report;
    trivet_error error;
    if (mock_call(table, rows, &report, &error) != TRIVET_OK) ck_abort_msg("%s", error.message);
    (void)snprintf(where, sizeof where, "%s %s", report.device, trivet_reason_name(report.reason));
    return where;
}

static bool is_settled(const trivet_runtime *runtime) {
    unsigned running = 0;
    trivet_process_lock();
    TRIVET_EACH_DEVICE (device, runtime) running += device->running;
    const bool settled = running == alpha.held + beta.held && !runtime->announcing;
    trivet_process_unlock();
    return settled;
}

void mock_settle(trivet_runtime *runtime) {
    while (!is_settled(runtime)) mock_nap();
}

static trivet_device_info info_at(trivet_runtime *runtime, size_t index) {
    trivet_device_info info;
    trivet_device_info_init(&info, sizeof info);
    ck_assert_int_eq(trivet_runtime_device(runtime, index, &info, NULL), TRIVET_OK);
    return info;
}

trivet_device_info mock_info(trivet_runtime *runtime, const char *name) {
    size_t index = 0;
    while (strcmp(info_at(runtime, index).name, name) != 0) index++;
    return info_at(runtime, index);
}

const char *mock_listing(trivet_runtime *runtime) {
    static char listing[1024];
    listing[0] = '\0';
    for (size_t index = 0; index < trivet_runtime_device_count(runtime); index++) {
        const trivet_device_info info = info_at(runtime, index);
        append(listing, sizeof listing, &info);
    }
    return listing;
}

int main(void) {
    SRunner *runner = srunner_create(choice_suite());
    srunner_add_suite(runner, encoder_suite());
    srunner_add_suite(runner, failover_suite());
    srunner_add_suite(runner, lifetime_suite());
    srunner_add_suite(runner, placement_suite());
    srunner_add_suite(runner, balance_suite());
    srunner_add_suite(runner, sharing_suite());
    srunner_add_suite(runner, stats_suite());
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
