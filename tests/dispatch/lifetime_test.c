/* The resident's lock, and what happens to background work at destruction, fork and exit. */
#include "tests/dispatch/mock.h"

#include "runtime/devices/lifetime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The sanitizers' own allocators can hang in the child of a busy process. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { FORKS_AMID_THREADS = false };
#else
enum { FORKS_AMID_THREADS = true };
#endif

static trivet_runtime *runtime;
static mock_table *table;
static atomic_bool stop;

static void begin(const char *backend) {
    cpu.launch_ns = 100 * MILLISECOND;
    runtime = mock_runtime(mock_options(backend));
    table = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    stop = false;
}

static void end(void) {
    mock_table_destroy(table);
    trivet_runtime_destroy(runtime);
}

static pthread_t spawn(void *(*body)(void *), void *argument) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

/* Leaves the device's thread inside that step, for a table of ours where the step is a replica's.
 */
static void begin_and_hold(mock_step step) {
    begin("auto");
    if (step >= MOCK_COMPILE) {
        ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
        mock_table_destroy(table);
        table = mock_table_create(runtime, TRIVET_OPERATION_SEARCH);
    }
    mock_tables_freed = 0;
    alpha.holds[step] = true;
    while (!alpha.held) {
        (void)mock_where(table, 1);
        mock_settle(runtime);
    }
}

static char turns[8];
static atomic_uint turn_count;

static void *read_in_turn(void *lock) {
    trivet_rwlock_begin_read(lock);
    turns[turn_count++] = 'r';
    trivet_rwlock_end_read(lock);
    return NULL;
}

static void *write_in_turn(void *lock) {
    trivet_rwlock_begin_write(lock);
    turns[turn_count++] = 'w';
    trivet_rwlock_end_write(lock);
    return NULL;
}

/* A reader that comes after two writers goes after the first, and before the second. */
START_TEST(readers_and_writers_take_turns) {
    static trivet_rwlock lock;
    trivet_rwlock_init(&lock);
    trivet_rwlock_begin_read(&lock);
    pthread_t threads[3] = {spawn(write_in_turn, &lock)};
    while (!lock.draining.sleepers) mock_nap();
    threads[1] = spawn(write_in_turn, &lock);
    while (!lock.turns[1].sleepers) mock_nap();
    threads[2] = spawn(read_in_turn, &lock);
    while (!lock.blocked.sleepers) mock_nap();
    ck_assert_uint_eq(turn_count, 0);
    trivet_rwlock_end_read(&lock);
    for (size_t at = 0; at < 3; at++) pthread_join(threads[at], NULL);
    ck_assert_str_eq(turns, "wrw");
}

START_TEST(replica_is_built_once_and_follows_changes) {
    begin("alpha");
    for (int call = 0; call < 6; call++) {
        if (call == 3) mock_table_change(table);
        trivet_resident_begin_exclusive(table->resident);
        trivet_resident_end_exclusive(table->resident);
        ck_assert_str_eq(mock_where(table, 4), "alpha:0 preferred");
    }
    ck_assert_uint_eq(alpha.calls[MOCK_COMPILE], 1);
    ck_assert_uint_eq(alpha.calls[MOCK_UPLOAD], 2);
    mock_table_destroy(table);
    ck_assert_int_eq(alpha.replicas, 0);
    trivet_runtime_destroy(runtime);
    ck_assert_int_eq(alpha.open_devices + cpu.open_devices, 0);
}

START_TEST(compiling_holds_up_no_writer) {
    begin_and_hold(MOCK_COMPILE);
    mock_table_change(table);
    end();
}

static void *change_once(void *done) {
    mock_table_change(table);
    *(atomic_bool *)done = true;
    return NULL;
}

START_TEST(upload_holds_up_only_writers) {
    begin_and_hold(MOCK_UPLOAD);
    atomic_bool changed = false;
    const pthread_t writer = spawn(change_once, &changed);
    while (!table->resident->lock.writers_out) mock_nap();
    ck_assert_str_eq(mock_where(table, 1), "cpu warming");
    trivet_resident_begin_exclusive(table->resident);
    trivet_resident_end_exclusive(table->resident);
    ck_assert(!changed);
    alpha.holds[MOCK_UPLOAD] = false;
    pthread_join(writer, NULL);
    end();
}

START_TEST(destruction_waits_for_no_driver_and_ends_callbacks) {
    begin_and_hold((mock_step)_i);
    end();
    ck_assert_uint_eq(mock_tables_freed, _i < MOCK_COMPILE);
    mock_events[0] = '\0';
    alpha.faults[_i] = TRIVET_ERROR_DEVICE;
    mock_await_closed();
    ck_assert_uint_eq(mock_tables_freed, 1);
    ck_assert_str_eq(mock_events, "");
    ck_assert_uint_eq(mock_warnings, 0);
}

static void *warm_up_once(void *out_status) {
    *(trivet_status *)out_status = trivet_runtime_warm_up(runtime, NULL);
    return NULL;
}

START_TEST(table_destroyed_during_warm_up_does_not_fail_it) {
    begin("alpha");
    alpha.holds[MOCK_COMPILE] = true;
    trivet_status status = TRIVET_ERROR_ARGUMENT;
    const pthread_t thread = spawn(warm_up_once, &status);
    while (!alpha.held) mock_nap();
    mock_table_destroy(table);
    alpha.holds[MOCK_COMPILE] = false;
    pthread_join(thread, NULL);
    ck_assert_int_eq(status, TRIVET_OK);
    ck_assert_uint_eq(alpha.calls[MOCK_UPLOAD], 0);
    trivet_runtime_destroy(runtime);
}

static void *keep_calling(void *unused) {
    while (!stop) (void)mock_where(table, 20);
    return unused;
}

static void *keep_changing(void *unused) {
    while (!stop) mock_table_change(table);
    return unused;
}

static void *keep_making_tables(void *unused) {
    while (!stop) {
        mock_table *own = mock_table_create(runtime, TRIVET_OPERATION_PREDICT);
        for (int call = 0; call < 3; call++) (void)mock_where(own, 5);
        mock_table_destroy(own);
    }
    return unused;
}

static void *keep_warming_up(void *unused) {
    while (!stop)
        if (trivet_runtime_warm_up(runtime, NULL) != TRIVET_OK) ck_abort_msg("warm-up failed");
    return unused;
}

enum { CROWD = 6 };

static void start_crowd(pthread_t threads[CROWD]) {
    void *(*const bodies[CROWD])(void *) = {keep_calling,       keep_calling,
                                            keep_changing,      keep_making_tables,
                                            keep_making_tables, keep_warming_up};
    for (size_t at = 0; at < CROWD; at++) threads[at] = spawn(bodies[at], NULL);
}

static void stop_crowd(const pthread_t threads[CROWD]) {
    stop = true;
    for (size_t at = 0; at < CROWD; at++) pthread_join(threads[at], NULL);
}

START_TEST(everything_at_once) {
    static const trivet_status faults[] = {TRIVET_ERROR_DEVICE, TRIVET_ERROR_MEMORY,
                                           TRIVET_ERROR_TIMEOUT};
    begin(_i ? "auto" : "alpha,beta,cpu");
    pthread_t threads[CROWD];
    start_crowd(threads);
    for (unsigned round = 0; alpha.calls[MOCK_OPEN] < 100; round++) {
        mock_backend *victim = round % 5 < 3 ? &alpha : &beta;
        victim->faults[round % MOCK_STEPS] = faults[round % 3];
        mock_nap();
        victim->faults[round % MOCK_STEPS] = TRIVET_OK;
        mock_clock_ns += 2000 * MILLISECOND;
        mock_nap();
    }
    stop_crowd(threads);
    end();
}

static void expect_child_to_succeed(bool (*body)(void)) {
    const pid_t child = fork();
    if (!child) _exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static unsigned driver_calls(void) {
    unsigned calls = 0;
    for (mock_step step = 0; step < MOCK_STEPS; step++)
        calls += alpha.calls[step] + beta.calls[step];
    return calls;
}

static bool works_on_the_cpu_alone(void) {
    const unsigned calls = driver_calls();
    mock_table_change(table);
    const bool answered = !strcmp(mock_where(table, 20), "cpu set_aside") &&
                          trivet_runtime_warm_up(runtime, NULL) == TRIVET_OK;
    end();
    const trivet_runtime_options options = mock_options("beta");
    return answered &&
           trivet_runtime_create(&options, &runtime, NULL) == TRIVET_ERROR_UNAVAILABLE &&
           driver_calls() == calls;
}

START_TEST(child_works_on_the_cpu_and_parent_keeps_its_device) {
    begin("alpha,cpu");
    pthread_t threads[CROWD];
    start_crowd(threads);
    for (int child = 0; child < 20; child++) expect_child_to_succeed(works_on_the_cpu_alone);
    stop_crowd(threads);
    ck_assert_str_eq(mock_where(table, 20), "alpha:0 preferred");
    end();
}

static bool works_beside_a_stuck_driver(void) {
    const unsigned calls = driver_calls();
    mock_table_change(table);
    const bool answered = !strcmp(mock_where(table, 20), "cpu set_aside");
    end();
    return answered && mock_tables_freed == 1 && driver_calls() == calls;
}

START_TEST(fork_waits_for_no_driver) {
    begin_and_hold((mock_step)_i);
    expect_child_to_succeed(works_beside_a_stuck_driver);
    end();
}

static bool gets_the_device(void) {
    const bool got_it = trivet_runtime_warm_up(runtime, NULL) == TRIVET_OK &&
                        !strcmp(mock_where(table, 20), "alpha:0 preferred");
    end();
    return got_it;
}

START_TEST(child_may_start_drivers_if_its_parent_did_not) {
    begin("auto");
    ck_assert_str_eq(mock_where(table, 20), "cpu faster");
    expect_child_to_succeed(gets_the_device);
    end();
}

static void pass_seconds_in_exit(uint64_t seconds) {
    while (!trivet_process_is_exiting()) mock_nap();
    mock_clock_ns += seconds * 1000 * MILLISECOND;
}

/* By default a compilation may take 120 seconds. */
static void *let_the_compiler_finish(void *unused) {
    pass_seconds_in_exit(119);
    for (int nap = 0; nap < 200; nap++) mock_nap();
    alpha.holds[MOCK_COMPILE] = false;
    return unused;
}

static void compilers_destructor(void) { _exit(alpha.held ? EXIT_FAILURE : EXIT_SUCCESS); }

static bool exits_while_compiling(void) {
    begin_and_hold(MOCK_COMPILE);
    if (atexit(compilers_destructor) != 0) return false;
    pthread_detach(spawn(let_the_compiler_finish, NULL));
    exit(EXIT_FAILURE);
}

START_TEST(exit_handlers_run_after_the_compiler_has_returned) {
    expect_child_to_succeed(exits_while_compiling);
}

static void *let_the_compiler_time_out(void *unused) {
    pass_seconds_in_exit(121);
    return unused;
}

static void check_that_the_compiler_is_stuck(void) {
    _exit(alpha.held ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool exits_while_the_compiler_hangs(void) {
    begin_and_hold(MOCK_COMPILE);
    if (atexit(check_that_the_compiler_is_stuck) != 0) return false;
    pthread_detach(spawn(let_the_compiler_time_out, NULL));
    exit(EXIT_FAILURE);
}

START_TEST(exit_gives_up_on_a_compiler_that_times_out) {
    expect_child_to_succeed(exits_while_the_compiler_hangs);
}

/* The CPU is closed only as the runtime is freed. */
static void check_that_the_runtime_remains(void) {
    for (int nap = 0; nap < 200; nap++) mock_nap();
    _exit(alpha.open_devices == 1 && cpu.open_devices == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool ends_and_exits_while_compiling(void) {
    begin_and_hold(MOCK_COMPILE);
    end();
    if (atexit(check_that_the_runtime_remains) != 0) return false;
    pthread_detach(spawn(let_the_compiler_finish, NULL));
    exit(EXIT_FAILURE);
}

START_TEST(a_device_left_open_at_exit_keeps_its_runtime) {
    expect_child_to_succeed(ends_and_exits_while_compiling);
}

Suite *lifetime_suite(void) {
    Suite *suite = suite_create("lifetime");
    TCase *cases = mock_case(suite, "lifetime");
    tcase_add_test(cases, readers_and_writers_take_turns);
    tcase_add_test(cases, replica_is_built_once_and_follows_changes);
    tcase_add_test(cases, compiling_holds_up_no_writer);
    tcase_add_test(cases, upload_holds_up_only_writers);
    tcase_add_loop_test(cases, destruction_waits_for_no_driver_and_ends_callbacks, 0, MOCK_START);
    tcase_add_test(cases, table_destroyed_during_warm_up_does_not_fail_it);
    tcase_add_loop_test(cases, everything_at_once, 0, 2);
    if (FORKS_AMID_THREADS)
        tcase_add_test(cases, child_works_on_the_cpu_and_parent_keeps_its_device);
    tcase_add_loop_test(cases, fork_waits_for_no_driver, 0, MOCK_START);
    tcase_add_test(cases, child_may_start_drivers_if_its_parent_did_not);
    tcase_add_test(cases, exit_handlers_run_after_the_compiler_has_returned);
    tcase_add_test(cases, exit_gives_up_on_a_compiler_that_times_out);
    tcase_add_test(cases, a_device_left_open_at_exit_keeps_its_runtime);
    return suite;
}
