/* Failover, admission, fork and exit through the real backends. Errors are injected as return
 * codes, so with TRIVET_TEST_REAL_GPU=1 this also runs on a card that CUDA and OpenCL both reach.
 */
#include "runtime/os/platform.h"
#include "tests/dispatch/workload.h"
#include "tests/drivers/faults.h"
#include "tests/sample.h"
#include "tests/unit/unit.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CUDA_ILLEGAL_ADDRESS = 700, LARGEST = WORKLOAD_VARIANTS - 1 };

static workload load;

static void inject(faults_driver driver, faults fault) {
    fault.poses_as_gpu = !trivet_environment("TRIVET_TEST_REAL_GPU");
    faults_set(driver, fault);
}

static void begin_with(const trivet_runtime_options *options, faults opencl) {
    workload_init();
    inject(FAULTS_OPENCL, opencl);
    load = workload_create(options);
}

static void begin(const char *backend) {
    const trivet_runtime_options options = workload_options(backend);
    begin_with(&options, (faults){0});
}

static void end(void) {
    workload_destroy(&load);
    while (faults_alive(FAULTS_CUDA) || faults_alive(FAULTS_OPENCL)) sleep_ms(1);
}

static bool ran_on(trivet_report report, const char *backend) {
    return !strncmp(report.device, backend, strlen(backend));
}

static void expect(workload_kind kind, const char *backend, trivet_reason reason) {
    const trivet_report report = workload_run(&load, kind, LARGEST);
    ck_assert_msg(ran_on(report, backend) && report.reason == reason, "call %d ran on %s (%s)",
                  (int)kind, report.device, trivet_reason_name(report.reason));
}

static void call_until_on(workload_kind kind, const char *backend) {
    while (!ran_on(workload_run(&load, kind, LARGEST), backend)) sleep_ms(1);
}

static void show_event(void *unused, const trivet_device_info *device) {
    (void)unused;
    if (device->state == TRIVET_DEVICE_READY || device->state == TRIVET_DEVICE_SET_ASIDE)
        printf("%s (%s) is %s %s\n", device->name, device->description,
               trivet_device_state_name(device->state), device->reason);
}

START_TEST(errors_move_calls_from_cuda_to_opencl_to_the_cpu_and_back) {
    trivet_runtime_options options = workload_options("cuda,opencl,cpu");
    if (trivet_environment("TRIVET_TEST_REAL_GPU")) options.on_event = show_event;
    begin_with(&options, (faults){0});
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++) {
        expect(kind, "cuda", TRIVET_REASON_PREFERRED);
        inject(FAULTS_CUDA, (faults){.kind = FAULTS_FOR_GOOD});
        expect(kind, "opencl", TRIVET_REASON_FAILED);
        inject(FAULTS_OPENCL, (faults){.kind = FAULTS_FOR_GOOD});
        expect(kind, "cpu", TRIVET_REASON_FAILED);
        expect(kind, "cpu", TRIVET_REASON_SET_ASIDE);
        inject(FAULTS_OPENCL, (faults){0});
        call_until_on(kind, "opencl");
        inject(FAULTS_CUDA, (faults){0});
        call_until_on(kind, "cuda");
    }
    end();
}

START_TEST(sticky_error_loses_cuda_for_good) {
    begin("cuda,cpu");
    inject(FAULTS_CUDA,
           (faults){.kind = FAULTS_ONCE, .function = "cuLaunch", .code = CUDA_ILLEGAL_ADDRESS});
    expect(WORKLOAD_SEARCH, "cpu", TRIVET_REASON_FAILED);
    ASSERT_OK(trivet_runtime_warm_up(load.runtime, NULL));
    ck_assert_int_eq(workload_device(&load, "cuda").state, TRIVET_DEVICE_LOST);
    end();
    begin("cuda,cpu");
    expect(WORKLOAD_SEARCH, "cpu", TRIVET_REASON_SET_ASIDE);
    ck_assert_int_eq(workload_device(&load, "cuda").state, TRIVET_DEVICE_LOST);
    end();
}

START_TEST(device_that_computes_wrongly_gives_no_answers) {
    inject(FAULTS_CUDA, (faults){.corrupts = true});
    begin("cuda,cpu");
    const trivet_device_info info = workload_device(&load, "cuda");
    ck_assert_msg(strstr(info.reason, "known-answer test"), "%s", info.reason);
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++) workload_run(&load, kind, LARGEST);
    end();
}

static void expect_own_id(trivet_table *table, const trivet_matrix *rows, size_t row) {
    const trivet_matrix query = trivet_matrix_slice(rows, row, 1);
    trivet_id id = TRIVET_NO_ID;
    float score = 0;
    const trivet_results results = {.size = sizeof results, .ids = &id, .scores = &score};
    ck_assert_int_eq(trivet_table_search(table, &query, 1, NULL, &results, NULL), TRIVET_OK);
    ck_assert_uint_eq(id, row);
    ck_assert_float_eq_tol(score, 1, 1e-6F);
}

/* PoCL, undisguised. It keeps the vectors of the first half, which are few enough. */
START_TEST(device_that_shares_memory_keeps_no_copy_of_many_vectors) {
    enum { ROWS = 36000, HALF = ROWS / 2, DIMENSION = 256 };
    static float values[ROWS][DIMENSION];
    for (size_t row = 0; row < ROWS; row++)
        for (size_t at = 0; at < DIMENSION; at++)
            values[row][at] = sinf((float)((row + 1) * (at * at + 1)));
    const trivet_matrix rows = trivet_matrix_of(values[0], ROWS, DIMENSION);
    const trivet_matrix halves[] = {trivet_matrix_slice(&rows, 0, HALF),
                                    trivet_matrix_slice(&rows, HALF, HALF)};
    const trivet_runtime_options options = workload_options("opencl");
    ck_assert_int_eq(trivet_runtime_create(&options, &load.runtime, NULL), TRIVET_OK);
    ck_assert_int_eq(trivet_table_create(load.runtime, DIMENSION, NULL, &load.table, NULL),
                     TRIVET_OK);
    ck_assert_int_eq(trivet_table_insert(load.table, &halves[0], NULL, NULL), TRIVET_OK);
    expect_own_id(load.table, &rows, HALF - 1);

    values[ROWS - 1][0] = NAN;
    ck_assert_int_eq(trivet_table_insert(load.table, &halves[1], NULL, NULL),
                     TRIVET_ERROR_ARGUMENT);
    expect_own_id(load.table, &rows, 7);
    values[ROWS - 1][0] = 1;
    ck_assert_int_eq(trivet_table_insert(load.table, &halves[1], NULL, NULL), TRIVET_OK);
    expect_own_id(load.table, &rows, ROWS - 1);

    trivet_pool_stats stats = {.size = sizeof stats};
    ck_assert_int_eq(trivet_runtime_pool_stats(load.runtime, &stats, NULL), TRIVET_OK);
    /* The codes are a quarter, and a table that has grown is given room to spare. */
    ck_assert_uint_lt(stats.resident_device_bytes, sizeof values / 2);
    end();
}

START_TEST(device_that_flushes_denormals_only_screens) {
    const trivet_runtime_options options = workload_options("opencl,cpu");
    begin_with(&options, (faults){.flushes_denormals = true});
    ck_assert(workload_device(&load, "opencl").screens_only);
    expect(WORKLOAD_SEARCH, "opencl", TRIVET_REASON_PREFERRED);
    expect(WORKLOAD_SCORE, "opencl", TRIVET_REASON_PREFERRED);
    expect(WORKLOAD_PREDICT, "cpu", TRIVET_REASON_INEXACT);
    expect(WORKLOAD_COSINE, "cpu", TRIVET_REASON_INEXACT);
    end();
}

/* With this largest block, the second segment begins inside a tile, which it screens whole. */
START_TEST(a_tile_between_segments_is_kept_current_for_screening) {
    enum { ROWS = 16000, LEAST = 12400, MOST = 13800, DIMENSION = 8, REMOVED = 200, INSERTED = 8 };
    static float values[2][ROWS][DIMENSION];
    workload_draw((float *)values, sizeof values / sizeof(float));
    const trivet_matrix old_rows = trivet_matrix_of(values[0][0], ROWS, DIMENSION);
    const trivet_matrix new_rows = trivet_matrix_of(values[1][0], ROWS, DIMENSION);
    inject(FAULTS_OPENCL,
           (faults){.flushes_denormals = true, .allocation_bytes = (1 << 20) + 4352});
    const trivet_runtime_options options = workload_options("opencl");
    ASSERT_OK(trivet_runtime_create(&options, &load.runtime, NULL));
    ASSERT_OK(trivet_table_create(load.runtime, DIMENSION, NULL, &load.table, NULL));
    ASSERT_OK(trivet_table_insert(load.table, &old_rows, NULL, NULL));
    trivet_id ids[REMOVED];
    for (size_t rows = ROWS; rows > LEAST; rows -= REMOVED) {
        expect_own_id(load.table, &old_rows, 0);
        for (size_t at = 0; at < REMOVED; at++) ids[at] = rows - 1 - at;
        ASSERT_OK(trivet_table_remove(load.table, ids, REMOVED, NULL, NULL));
    }
    for (size_t rows = LEAST; rows < MOST; rows += INSERTED) {
        for (size_t at = 0; at < INSERTED; at++) ids[at] = rows + at;
        const trivet_matrix some = trivet_matrix_slice(&new_rows, rows, INSERTED);
        const trivet_insert_options named = {.size = sizeof named, .ids = ids};
        ASSERT_OK(trivet_table_insert(load.table, &some, &named, NULL));
        expect_own_id(load.table, &new_rows, rows);
    }
    for (size_t row = LEAST; row < MOST; row += INSERTED) expect_own_id(load.table, &new_rows, row);
    end();
}

START_TEST(machine_with_no_drivers_runs_on_the_cpu) {
    faults_redirect("libcuda.", NULL);
    faults_redirect("libOpenCL.", NULL);
    begin("auto");
    ASSERT_OK(trivet_runtime_warm_up(load.runtime, NULL));
    expect(WORKLOAD_SEARCH, "cpu", TRIVET_REASON_PREFERRED);
    for (const char *const *name = (const char *const[]){"cuda", "opencl", NULL}; *name; name++) {
        const trivet_device_info info = workload_device(&load, *name);
        ck_assert_int_eq(info.state, TRIVET_DEVICE_MISSING);
        ck_assert_str_ne(info.reason, "");
    }
    end();
}

START_TEST(first_calls_touch_no_driver) {
    begin("auto");
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
        expect(kind, "cpu", TRIVET_REASON_FASTER);
    end();
    ck_assert_uint_eq(faults_calls(FAULTS_CUDA) + faults_calls(FAULTS_OPENCL), 0);
}

static size_t count_device_threads(void) {
    glob_t threads;
    ck_assert_int_eq(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
    size_t count = 0;
    for (size_t at = 0; at < threads.gl_pathc; at++) {
        char name[32] = "";
        FILE *file = fopen(threads.gl_pathv[at], "r");
        if (!file) continue;
        count += fgets(name, sizeof name, file) && !strcmp(name, "trivet-device\n");
        (void)fclose(file);
    }
    globfree(&threads);
    return count;
}

/* A driver's own threads would inherit the name, so this one fails before it can start any. */
START_TEST(failed_device_costs_nothing_while_no_calls_come) {
    inject(FAULTS_CUDA, (faults){.kind = FAULTS_FOR_GOOD});
    begin("cuda,cpu");
    while (count_device_threads()) sleep_ms(1);
    const size_t calls = faults_calls(FAULTS_CUDA);
    sleep_ms(50);
    ck_assert_uint_eq(faults_calls(FAULTS_CUDA), calls);
    end();
}

START_TEST(child_works_on_the_cpu_and_parent_keeps_its_gpu) {
    begin("cuda,opencl,cpu");
    ASSERT_OK(trivet_runtime_warm_up(load.runtime, NULL));
    expect(WORKLOAD_SEARCH, "cuda", TRIVET_REASON_PREFERRED);
    const size_t calls = faults_calls(FAULTS_CUDA) + faults_calls(FAULTS_OPENCL);
    const pid_t child = fork();
    if (!child) {
        for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
            expect(kind, "cpu", TRIVET_REASON_SET_ASIDE);
        workload_destroy(&load);
        _exit(faults_calls(FAULTS_CUDA) + faults_calls(FAULTS_OPENCL) != calls);
    }
    assert_exits_cleanly(child);
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
        expect(kind, "cuda", TRIVET_REASON_PREFERRED);
    end();
}

static void *warm_up(void *unused) {
    (void)!trivet_runtime_warm_up(load.runtime, NULL);
    return unused;
}

/* check ends the test with exit(), and counts a crash there as a failure. */
START_TEST(exit_while_the_compiler_runs) {
    ck_assert_int_eq(setenv("POCL_KERNEL_CACHE", "0", 1), 0);
    faults_redirect("libcuda.", NULL);
    trivet_runtime_options options = workload_options("auto");
    options.cache_bytes = 0;
    begin_with(&options, (faults){.function = "clBuildProgram"});
    pthread_detach(start_thread(warm_up, NULL));
    while (!faults_calls(FAULTS_OPENCL)) sleep_ms(1);
    sleep_ms(20);
}

int main(void) {
    const TTest *const tests[] = {exit_while_the_compiler_runs,
                                  errors_move_calls_from_cuda_to_opencl_to_the_cpu_and_back,
                                  sticky_error_loses_cuda_for_good,
                                  device_that_computes_wrongly_gives_no_answers,
                                  machine_with_no_drivers_runs_on_the_cpu,
                                  first_calls_touch_no_driver,
                                  failed_device_costs_nothing_while_no_calls_come,
                                  child_works_on_the_cpu_and_parent_keeps_its_gpu,
                                  device_that_flushes_denormals_only_screens,
                                  a_tile_between_segments_is_kept_current_for_screening,
                                  device_that_shares_memory_keeps_no_copy_of_many_vectors};
    /* The last three need PoCL: a compiler that is told it may flush denormals need not. */
    const size_t left_out = trivet_environment("TRIVET_TEST_REAL_GPU") ? 3 : 0;
    /* The first compiles every kernel with no cache, so a sample has it one time in four. */
    const size_t first = sample_of("exit", 4, 4).first != 0;
    int status = workload_require("cuda");
    if (!status) status = workload_require("opencl");
    return status ? status
                  : run_tests("machines", tests + first, TRIVET_COUNT(tests) - first - left_out);
}
