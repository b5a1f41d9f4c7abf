/* The counts of real calls, on the real backends. */
#include "runtime/os/platform.h"
#include "runtime/stats/counters.h"
#include "tests/dispatch/workload.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the workload. */
enum { ROWS = 500, DIMENSION = 40, K = 4, BATCH_VARIANT = 4, BATCH = 8 };

static const char *const names[WORKLOAD_KINDS] = {"search", "score", "assign", "predict",
                                                  "cosine", "grid",  "encode"};

static trivet_stats *stats_of(trivet_runtime *runtime) {
    trivet_stats *stats = NULL;
    ASSERT_OK(trivet_stats_create(runtime, &stats, NULL));
    return stats;
}

static const trivet_operation_stats *operation_of(const trivet_stats *stats, workload_kind kind) {
    size_t at = 0;
    while (at + 1 < stats->operation_count && strcmp(stats->operations[at]->name, names[kind]) != 0)
        at++;
    return stats->operations[at];
}

static workload workload_on(const char *backend) {
    workload_init();
    trivet_runtime_options options = workload_options(backend);
    options.cache_directory = "cache";
    options.cache_bytes = 64 << 20;
    return workload_create(&options);
}

START_TEST(each_call_counts_once_under_its_own_name) {
    workload load = workload_on("cpu");
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
        for (size_t call = 0; call <= kind; call++) (void)workload_run(&load, kind, BATCH_VARIANT);
    trivet_stats *stats = stats_of(load.runtime);
    workload_destroy(&load);
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++) {
        const trivet_operation_stats *operation = operation_of(stats, kind);
        ck_assert_str_eq(operation->name, names[kind]);
        ck_assert_uint_eq(operation->calls, kind + 1);
        ck_assert_uint_eq(operation->rows, (kind + 1) * BATCH * (kind == WORKLOAD_PREDICT ? 5 : 1));
        ck_assert_uint_eq(operation->usage_count, 1);
        ck_assert_str_eq(operation->usage[0]->device->name, "cpu");
        ck_assert_uint_eq(operation->usage[0]->seconds->count, kind + 1);
    }
    ck_assert_uint_gt(stats->pool->reused, 0);
    trivet_stats_destroy(stats);
}

START_TEST(empty_and_wrong_calls_do_not_count) {
    workload load = workload_on("cpu");
    const float vector[DIMENSION] = {1};
    trivet_id id;
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = &id;
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.vectors = trivet_matrix_of(vector, 0, DIMENSION);
    ASSERT_OK(trivet_table_search(load.table, &tasks.vectors, 1, NULL, &results, NULL));
    ASSERT_OK(trivet_roster_score(load.roster, &tasks, NULL, 1, NULL, &results, NULL));
    tasks.count = tasks.vectors.rows = 1;
    ck_assert_int_eq(trivet_roster_assign(load.roster, &tasks, NULL, NULL, &results, NULL),
                     TRIVET_ERROR_ARGUMENT);
    trivet_stats *stats = stats_of(load.runtime);
    for (size_t at = 0; at < stats->operation_count; at++)
        ck_assert_uint_eq(stats->operations[at]->calls + stats->operations[at]->failures, 0);
    trivet_stats_destroy(stats);
    workload_destroy(&load);
}

/* Both clocks see the same stalls, so load cannot upset this. */
START_TEST(ticks_agree_with_the_clock) {
    const uint64_t outer_start_ns = trivet_now_ns();
    const uint64_t start = trivet_ticks();
    const uint64_t inner_start_ns = trivet_now_ns();
    sleep_ms(20);
    const uint64_t inner_ns = trivet_now_ns() - inner_start_ns;
    const uint64_t ticks = trivet_ticks() - start;
    const uint64_t outer_ns = trivet_now_ns() - outer_start_ns;
    ck_assert_double_ge((double)ticks * trivet_tick_ns(), 0.9 * (double)inner_ns);
    ck_assert_double_le((double)ticks * trivet_tick_ns(), 1.1 * (double)outer_ns);
}

START_TEST(calls_take_part_of_the_time_around_them) {
    workload load = workload_on("cpu");
    const uint64_t start_ns = trivet_now_ns();
    for (int call = 0; call < 100; call++)
        (void)workload_run(&load, WORKLOAD_ASSIGN, BATCH_VARIANT);
    const double seconds = (double)(trivet_now_ns() - start_ns) * 1e-9;
    trivet_stats *stats = stats_of(load.runtime);
    const double counted = operation_of(stats, WORKLOAD_ASSIGN)->usage[0]->seconds->sum;
    ck_assert_double_le(counted, 1.1 * seconds);
    ck_assert_double_ge(counted, 100 * 1e-6);
    ck_assert_double_ge(stats->uptime_seconds, seconds);
    trivet_stats_destroy(stats);
    workload_destroy(&load);
}

enum { THREADS = TRIVET_STRIPES + 20, THREAD_CALLS = 20 };
static pthread_barrier_t all_alive;

static void *search_and_look(void *load) {
    pthread_barrier_wait(&all_alive);
    for (int call = 0; call < THREAD_CALLS; call++) (void)workload_run(load, WORKLOAD_SEARCH, 0);
    trivet_stats *stats = stats_of(((workload *)load)->runtime);
    ck_assert_uint_ge(operation_of(stats, WORKLOAD_SEARCH)->calls, THREAD_CALLS);
    trivet_stats_destroy(stats);
    pthread_barrier_wait(&all_alive);
    return NULL;
}

START_TEST(no_count_is_lost_among_more_threads_than_stripes) {
    workload load = workload_on("cpu");
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_alive, NULL, THREADS);
    for (size_t at = 0; at < THREADS; at++) threads[at] = start_thread(search_and_look, &load);
    for (size_t at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    trivet_stats *stats = stats_of(load.runtime);
    ck_assert_uint_eq(operation_of(stats, WORKLOAD_SEARCH)->calls, THREADS * THREAD_CALLS);
    ck_assert_uint_eq(operation_of(stats, WORKLOAD_SEARCH)->rows, THREADS * THREAD_CALLS);
    ck_assert_uint_eq(stats->devices[0]->screened_queries, THREADS * THREAD_CALLS);
    trivet_stats_destroy(stats);
    workload_destroy(&load);
}

START_TEST(queue_has_its_stages_and_a_value_on_a_bound_is_in_that_bucket) {
    workload load = workload_on("cpu");
    trivet_queue_counters *counters = trivet_runtime_queue_counters(load.runtime);
    trivet_count_capacity(counters, 30);
    trivet_count_capacity(counters, -5);
    trivet_count_requests(counters, TRIVET_REQUEST_OUTSIDE, TRIVET_REQUEST_WAITING, 20);
    trivet_count_requests(counters, TRIVET_REQUEST_WAITING, TRIVET_REQUEST_RUNNING, 9);
    trivet_count_requests(counters, TRIVET_REQUEST_RUNNING, TRIVET_REQUEST_COMPLETED, 4);
    trivet_count_requests(counters, TRIVET_REQUEST_WAITING, TRIVET_REQUEST_COMPLETED, 3);
    trivet_count_requests(counters, TRIVET_REQUEST_COMPLETED, TRIVET_REQUEST_OUTSIDE, 1);
    trivet_count_refusal(counters);
    trivet_count_batch(counters, 4, 1000);
    trivet_count_batch(counters, 5, 1001);
    trivet_count_batch(counters, 100000, UINT64_C(100000000000));
    trivet_stats *stats = stats_of(load.runtime);
    const trivet_queue_stats *queue = stats->queue;
    const uint64_t found[] = {queue->capacity,  queue->waiting,   queue->running, queue->completed,
                              queue->submitted, queue->cancelled, queue->refused};
    ck_assert_mem_eq(found, ((uint64_t[]){25, 8, 5, 6, 20, 3, 1}), sizeof found);
    const trivet_histogram *histograms[] = {queue->batch_requests, queue->wait_seconds};
    for (size_t at = 0; at < 2; at++) {
        const trivet_histogram *histogram = histograms[at];
        const size_t last = histogram->bucket_count - 1;
        ck_assert_double_eq_tol(histogram->bounds[2], at ? 1e-6 : 4, 1e-15);
        ck_assert(isinf(histogram->bounds[last]));
        ck_assert(histogram->counts[2] == 1 && histogram->counts[3] == 1);
        ck_assert(histogram->counts[last] == 1 && histogram->count == 3);
        ck_assert_double_eq_tol(histogram->sum, at ? 100.000002001 : 100009, 1e-10);
    }
    trivet_stats_destroy(stats);
    workload_destroy(&load);
}

/* What one search adds to the device's counts, once the table is there. */
static trivet_device_stats cost_of_a_search(const workload *load) {
    (void)workload_run(load, WORKLOAD_SEARCH, BATCH_VARIANT);
    trivet_stats *earlier = stats_of(load->runtime);
    (void)workload_run(load, WORKLOAD_SEARCH, BATCH_VARIANT);
    trivet_stats *later = stats_of(load->runtime);
    const trivet_device_stats *before = earlier->devices[0];
    trivet_device_stats cost = *later->devices[0];
    cost.uploads -= before->uploads;
    cost.upload_bytes -= before->upload_bytes;
    cost.downloads -= before->downloads;
    cost.download_bytes -= before->download_bytes;
    ck_assert_uint_eq(cost.screened_queries - before->screened_queries, BATCH);
    ck_assert_uint_ge(cost.rescored_rows - before->rescored_rows, BATCH * K);
    ck_assert_uint_le(cost.rescored_rows - before->rescored_rows, BATCH * ROWS / 4);
    trivet_stats_destroy(earlier);
    trivet_stats_destroy(later);
    return cost;
}

START_TEST(cpu_rescores_few_rows_and_transfers_none) {
    workload load = workload_on("cpu");
    const trivet_device_stats cost = cost_of_a_search(&load);
    ck_assert_uint_eq(cost.uploads + cost.downloads, 0);
    workload_destroy(&load);
}

START_TEST(gpu_counts_its_transfers_and_its_kernels) {
    for (int run = 0; run < 2; run++) {
        workload load = workload_on("cuda");
        const trivet_device_stats cost = cost_of_a_search(&load);
        ck_assert_uint_ge(cost.uploads, 1);
        ck_assert_uint_ge(cost.upload_bytes, BATCH * DIMENSION * sizeof(float));
        ck_assert_uint_lt(cost.upload_bytes, 2 * BATCH * DIMENSION * sizeof(float));
        ck_assert_uint_eq(cost.downloads, 1);
        ck_assert_uint_ge(cost.download_bytes, BATCH * K * (sizeof(trivet_id) + sizeof(float)));
        trivet_stats *stats = stats_of(load.runtime);
        ck_assert_uint_ge(stats->devices[0]->upload_bytes, ROWS * DIMENSION * sizeof(float));
        ck_assert_int_eq(stats->kernel_cache->misses > 0, run == 0);
        ck_assert_int_eq(stats->kernel_cache->disk_hits > 0, run == 1);
        ck_assert_uint_gt(stats->kernel_cache->memory_hits, 0);
        trivet_stats_destroy(stats);
        workload_destroy(&load);
    }
}

int main(void) {
    const TTest *const tests[] = {each_call_counts_once_under_its_own_name,
                                  empty_and_wrong_calls_do_not_count,
                                  ticks_agree_with_the_clock,
                                  calls_take_part_of_the_time_around_them,
                                  no_count_is_lost_among_more_threads_than_stripes,
                                  queue_has_its_stages_and_a_value_on_a_bound_is_in_that_bucket,
                                  cpu_rescores_few_rows_and_transfers_none,
                                  gpu_counts_its_transfers_and_its_kernels};
    const int lack = workload_require("cuda");
    const int status = run_tests("counts", tests, TRIVET_COUNT(tests) - (lack != 0));
    return status != EXIT_SUCCESS ? status : lack;
}
