/* A table that is larger than a device, on CUDA (the stand-in, by default) and OpenCL together.
 * Every answer is held to the CPU's. */
#include "tests/dispatch/workload.h"
#include "tests/drivers/faults.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DIMENSION = 40, ROWS = 9000, QUERIES = 3, K = 6, MEBIBYTE = 1 << 20 };

/* ROWS take about 2.2 MB on a device. */
static float numbers[(ROWS + QUERIES) * DIMENSION];
static trivet_runtime *runtime, *cpu;
static trivet_table *table, *reference;

static trivet_matrix rows_from(size_t first, size_t count) {
    return trivet_matrix_of(&numbers[first * DIMENSION], count, DIMENSION);
}

static trivet_table *table_on(trivet_runtime *on, size_t rows) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    options.expected_rows = ROWS + QUERIES;
    trivet_table *made = NULL;
    const trivet_matrix vectors = rows_from(0, rows);
    ASSERT_OK(trivet_table_create(on, DIMENSION, &options, &made, NULL));
    ASSERT_OK(trivet_table_insert(made, &vectors, NULL, NULL));
    return made;
}

static void set_faults(faults_driver driver, faults setting) {
    setting.poses_as_gpu = !getenv("TRIVET_TEST_REAL_GPU");
    faults_set(driver, setting);
}

static void begin(const char *backend, const char *device, size_t limit_bytes) {
    workload_draw(numbers, TRIVET_COUNT(numbers));
    set_faults(FAULTS_OPENCL, (faults){0});
    trivet_runtime_options options = workload_options("cpu");
    ASSERT_OK(trivet_runtime_create(&options, &cpu, NULL));
    options.backend = backend;
    options.device = device;
    options.device_memory_bytes = limit_bytes;
    options.retry_ms = 3600 * 1000;
    trivet_error error;
    ck_assert_msg(trivet_runtime_create(&options, &runtime, &error) == TRIVET_OK, "%s",
                  error.message);
    reference = table_on(cpu, ROWS);
    table = table_on(runtime, ROWS);
}

static void end(void) {
    trivet_table_destroy(table);
    trivet_table_destroy(reference);
    trivet_runtime_destroy(runtime);
    trivet_runtime_destroy(cpu);
}

typedef struct answer {
    trivet_id ids[QUERIES * K];
    uint32_t scores[QUERIES * K];
    trivet_report report;
    trivet_error error;
} answer;

static trivet_status ask(trivet_table *of, answer *out) {
    trivet_report_init(&out->report, sizeof out->report);
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    options.report = &out->report;
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = out->ids;
    results.scores = (float *)out->scores;
    const trivet_matrix queries = rows_from(ROWS, QUERIES);
    return trivet_table_search(of, &queries, K, &options, &results, &out->error);
}

/* Such as "cuda:0,cpu preferred", until the next call. */
static const char *where(void) {
    static char text[128];
    answer found;
    answer due;
    ck_assert_msg(ask(table, &found) == TRIVET_OK, "%s", found.error.message);
    ASSERT_OK(ask(reference, &due));
    ck_assert_mem_eq(found.ids, due.ids, sizeof due.ids);
    ck_assert_mem_eq(found.scores, due.scores, sizeof due.scores);
    (void)snprintf(text, sizeof text, "%s %s", found.report.device,
                   trivet_reason_name(found.report.reason));
    return text;
}

static void expect_error(trivet_status status, const char *cause) {
    answer found;
    ck_assert_int_eq(ask(table, &found), status);
    ck_assert_msg(strstr(found.error.message, cause), "%s", found.error.message);
}

static trivet_pool_stats pool_stats(void) {
    trivet_pool_stats stats;
    trivet_pool_stats_init(&stats, sizeof stats);
    ASSERT_OK(trivet_runtime_pool_stats(runtime, &stats, NULL));
    return stats;
}

static uint64_t uploaded_bytes(void) {
    trivet_stats *stats = NULL;
    ASSERT_OK(trivet_stats_create(runtime, &stats, NULL));
    uint64_t bytes = 0;
    for (size_t at = 0; at < stats->device_count; at++) bytes += stats->devices[at]->upload_bytes;
    trivet_stats_destroy(stats);
    return bytes;
}

START_TEST(the_cpu_takes_only_what_has_no_room) {
    begin("auto", "cuda:0,opencl:0", MEBIBYTE);
    ck_assert_str_eq(where(), "cuda:0,opencl:0,cpu no_memory");
    const trivet_pool_stats stats = pool_stats();
    ck_assert_uint_le(stats.resident_device_bytes + stats.device_bytes, 2 * MEBIBYTE);
    ck_assert_uint_ge(stats.resident_device_bytes, 3 * MEBIBYTE / 2);
    end();
    begin("auto", "cuda:0,opencl:0,cpu", 2 * MEBIBYTE);
    ck_assert_str_eq(where(), "cuda:0,opencl:0 preferred");
    end();
}

START_TEST(the_limit_holds_on_one_device_too) {
    begin("cuda,cpu", NULL, MEBIBYTE);
    ck_assert_str_eq(where(), "cpu no_memory");
    end();
    begin("cuda", NULL, MEBIBYTE);
    expect_error(TRIVET_ERROR_MEMORY, "the memory limit of 1048576 bytes");
    end();
    begin("cuda", "all", MEBIBYTE);
    expect_error(TRIVET_ERROR_MEMORY, "of the 9000 rows");
    ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_ERROR_MEMORY);
    end();
}

START_TEST(room_to_grow_leaves_room_to_search) {
    enum { WIDE = 1024, FIRST_ROWS = 192 };
    begin("cuda,opencl", "cuda:0,opencl:0", 2000 << 10);
    trivet_table *wide = NULL;
    ASSERT_OK(trivet_table_create(runtime, WIDE, NULL, &wide, NULL));
    for (size_t rows = 0, more = FIRST_ROWS; rows <= FIRST_ROWS; rows += more, more = 1) {
        const trivet_matrix vectors = trivet_matrix_of(&numbers[rows * WIDE], more, WIDE);
        const trivet_matrix query = trivet_matrix_slice(&vectors, 0, 1);
        trivet_id best = TRIVET_NO_ID;
        const trivet_results results = {.size = sizeof results, .ids = &best};
        ASSERT_OK(trivet_table_insert(wide, &vectors, NULL, NULL));
        ASSERT_OK(trivet_table_search(wide, &query, 1, NULL, &results, NULL));
        ck_assert_uint_eq(best, rows);
    }
    trivet_table_destroy(wide);
    end();
}

/* Scoring every row is the fastest way to so many, and takes the most room. */
START_TEST(a_full_device_finds_many_rows_the_slower_way) {
    enum { WIDE = 384, HELD = 877 };
    begin("cuda", "all", 2000 << 10);
    const trivet_matrix vectors = trivet_matrix_of(numbers, HELD, WIDE);
    const trivet_matrix query = trivet_matrix_slice(&vectors, 0, 1);
    trivet_runtime *const runtimes[] = {runtime, cpu};
    static trivet_id ids[2][HELD];
    for (size_t at = 0; at < 2; at++) {
        trivet_table *wide = NULL;
        const trivet_results results = {.size = sizeof results, .ids = ids[at]};
        ASSERT_OK(trivet_table_create(runtimes[at], WIDE, NULL, &wide, NULL));
        ASSERT_OK(trivet_table_insert(wide, &vectors, NULL, NULL));
        ASSERT_OK(trivet_table_search(wide, &query, HELD, NULL, &results, NULL));
        trivet_table_destroy(wide);
    }
    ck_assert_mem_eq(ids[0], ids[1], sizeof ids[0]);
    end();
}

START_TEST(writes_reach_each_shard_as_patches) {
    begin("auto", "cuda:0,opencl:0", MEBIBYTE);
    (void)where();
    const uint64_t before = uploaded_bytes();
    trivet_table *const both[] = {table, reference};
    for (size_t query = 0; query < QUERIES; query++) {
        /* The query's own vector goes last, and a removal then moves it into each shard in turn. */
        const trivet_matrix vector = rows_from(ROWS + query, 1);
        const trivet_id hole = 100 + query * (ROWS / 2 - 100);
        for (size_t at = 0; at < 2; at++)
            ASSERT_OK(trivet_table_insert(both[at], &vector, NULL, NULL));
        (void)where();
        for (size_t at = 0; at < 2; at++)
            ASSERT_OK(trivet_table_remove(both[at], &hole, 1, NULL, NULL));
        ck_assert_str_eq(where(), "cuda:0,opencl:0,cpu no_memory");
    }
    ck_assert_uint_lt(uploaded_bytes() - before, before / 10);
    end();
}

START_TEST(the_cpu_takes_a_failed_shard) {
    begin("auto", "cuda:0,opencl:0", 2 * MEBIBYTE);
    ASSERT_OK(trivet_runtime_warm_up(runtime, NULL));
    set_faults(FAULTS_CUDA, (faults){.kind = FAULTS_FOR_GOOD});
    ck_assert_str_eq(where(), "opencl:0,cpu failed");
    ck_assert_str_eq(where(), "opencl:0,cpu no_memory");
    end();
}

/* Two tables leave the second too little room for a copy. */
START_TEST(room_that_another_table_leaves_is_taken_up) {
    begin("cuda,opencl", "cuda:0,opencl:0", 4 * MEBIBYTE);
    trivet_table *first = table_on(runtime, ROWS);
    ASSERT_OK(ask(first, &(answer){0}));
    ck_assert_str_eq(where(), "cuda:0,opencl:0 preferred");
    set_faults(FAULTS_CUDA, (faults){.kind = FAULTS_FOR_GOOD});
    expect_error(TRIVET_ERROR_DEVICE, "cuda:0");
    trivet_table_destroy(first);
    ck_assert_str_eq(where(), "opencl:0 set_aside");
    end();
}

static workload sharded_over_both(trivet_runtime_options options) {
    workload_init();
    options.device = "cuda:0,opencl:0";
    options.always_shard = true;
    options.retry_ms = 3600 * 1000;
    workload load = workload_create(&options);
    ck_assert_str_eq(workload_run(&load, WORKLOAD_SCORE, 0).device, "cuda:0,opencl:0");
    return load;
}

START_TEST(without_the_cpu_a_failed_shard_moves_to_a_device) {
    workload load = sharded_over_both(workload_options("cuda,opencl"));
    set_faults(FAULTS_CUDA, (faults){.kind = FAULTS_FOR_GOOD});
    const trivet_report report = workload_run(&load, WORKLOAD_SCORE, 1);
    ck_assert_str_eq(report.device, "opencl:0");
    ck_assert_int_eq(report.reason, TRIVET_REASON_FAILED);
    workload_destroy(&load);
}

START_TEST(without_the_cpu_a_shard_with_no_room_to_search_in_moves_too) {
    trivet_runtime_options options = workload_options("cuda,opencl");
    options.pool_bytes = 0;
    workload load = sharded_over_both(options);
    set_faults(FAULTS_CUDA, (faults){.memory_bytes = 1});
    ck_assert_str_eq(workload_run(&load, WORKLOAD_SCORE, 1).device, "opencl:0");
    /* The rows do not go back and forth with each call. */
    set_faults(FAULTS_CUDA, (faults){0});
    ck_assert_str_eq(workload_run(&load, WORKLOAD_SCORE, 0).device, "opencl:0");
    workload_destroy(&load);
}

START_TEST(memory_that_another_process_has_is_found_out) {
    begin("auto", "cuda:0,cpu", 0);
    set_faults(FAULTS_CUDA, (faults){.memory_bytes = MEBIBYTE});
    ck_assert_str_eq(where(), "cuda:0,cpu preferred");
    const uint64_t before = uploaded_bytes();
    ck_assert_uint_gt(pool_stats().resident_device_bytes, MEBIBYTE / 4);
    ck_assert_str_eq(where(), "cuda:0,cpu preferred");
    ck_assert_uint_lt(uploaded_bytes() - before, 4096);
    end();
}

START_TEST(a_forked_child_searches_on_the_cpu) {
    begin("auto", "cuda:0,opencl:0", MEBIBYTE);
    (void)where();
    const pid_t child = fork();
    if (!child) _exit(strcmp(where(), "cpu set_aside") != 0);
    assert_exits_cleanly(child);
    ck_assert_str_eq(where(), "cuda:0,opencl:0,cpu no_memory");
    end();
}

int main(void) {
    const TTest *const tests[] = {the_cpu_takes_only_what_has_no_room,
                                  the_limit_holds_on_one_device_too,
                                  room_to_grow_leaves_room_to_search,
                                  a_full_device_finds_many_rows_the_slower_way,
                                  writes_reach_each_shard_as_patches,
                                  the_cpu_takes_a_failed_shard,
                                  room_that_another_table_leaves_is_taken_up,
                                  without_the_cpu_a_failed_shard_moves_to_a_device,
                                  without_the_cpu_a_shard_with_no_room_to_search_in_moves_too,
                                  memory_that_another_process_has_is_found_out,
                                  a_forked_child_searches_on_the_cpu};
    int status = workload_require("cuda");
    if (!status) status = workload_require("opencl");
    return status ? status : run_tests("shards", tests, TRIVET_COUNT(tests));
}
