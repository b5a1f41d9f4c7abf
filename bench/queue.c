/* Times single searches that are kept in flight on a queue against ready-made batches of as many,
 * and one search on an idle queue against a direct one.
 * Usage: queue [BACKEND [ROWS [QUEUE_THREADS]]] */
#include <trivet/trivet.h>

#include "bench/timing.h"

#include <poll.h>
#include <stdio.h>

enum { DIMENSION = 384, K = 10, IN_FLIGHT = 256, QUERIES = 4 * IN_FLIGHT, TAGS = 8 };
enum { ROUNDS = 7, ROUND_US = 100000, LONE_CALLS = 301 };

static const char *const tags[TAGS] = {"a", "b", "c", "d", "e", "f", "g", "h"};
static float queries[QUERIES * DIMENSION];
static trivet_filter filters[QUERIES];
static trivet_error error;

static void check(trivet_status status, const char *message) {
    if (status == TRIVET_OK) return;
    (void)fprintf(stderr, "queue: %s\n", message);
    exit(EXIT_FAILURE);
}

static trivet_table *table_of(trivet_runtime *runtime, size_t rows) {
    trivet_table *table = NULL;
    check(trivet_table_create(runtime, DIMENSION, NULL, &table, &error), error.message);
    for (size_t row = 0; row < rows; row++) {
        float vector[DIMENSION];
        fill(vector, DIMENSION, 1);
        const trivet_matrix matrix = trivet_matrix_of(vector, 1, DIMENSION);
        const trivet_insert_options options = {.size = sizeof options,
                                               .tags = &(trivet_names){&tags[row % TAGS], 1}};
        check(trivet_table_insert(table, &matrix, &options, &error), error.message);
    }
    check(trivet_runtime_warm_up(runtime, &error), error.message);
    return table;
}

typedef struct workload {
    trivet_table *table;
    trivet_queue *queue;
    bool filtered; /* each query has a filter and, on the queue, a k of its own */
    bool borrows;  /* the queue leaves the queries in place */
    bool polled;   /* the caller waits in poll, as an event loop does */
} workload;

static void search(const workload *work, size_t first, size_t count) {
    static trivet_id ids[IN_FLIGHT * K];
    static float scores[IN_FLIGHT * K];
    const trivet_results results = {.size = sizeof results, .ids = ids, .scores = scores};
    const trivet_matrix batch = trivet_matrix_of(queries + first * DIMENSION, count, DIMENSION);
    const trivet_search_options options = {.size = sizeof options,
                                           .filters = filters + first,
                                           .filter_count = work->filtered ? count : 0};
    check(trivet_table_search(work->table, &batch, K, &options, &results, &error), error.message);
}

static void submit(const workload *work, size_t number) {
    const trivet_matrix query = trivet_matrix_of(queries + number * DIMENSION, 1, DIMENSION);
    const trivet_search_options options = {
        .size = sizeof options, .filters = filters + number, .filter_count = work->filtered};
    const size_t k = work->filtered ? K - number % 4 : K;
    const trivet_request request = {.size = sizeof request, .borrow_inputs = work->borrows};
    check(
        trivet_queue_search(work->queue, &request, work->table, &query, k, &options, NULL, &error),
        error.message);
}

/* Waits for completions and returns their count. Each adds 1 / its batch size to `batches`. */
static size_t collect(const workload *work, double *batches) {
    const trivet_completion *done[IN_FLIGHT];
    if (work->polled)
        poll(&(struct pollfd){.fd = trivet_queue_descriptor(work->queue), .events = POLLIN}, 1, -1);
    const size_t count = trivet_queue_fetch(work->queue, done, IN_FLIGHT, -1);
    for (size_t at = 0; at < count; at++) {
        check(done[at]->status, done[at]->message);
        *batches += 1 / (double)done[at]->batch_size;
    }
    trivet_queue_recycle(work->queue, done, count);
    return count;
}

static double ready_made_a_second(const workload *work) {
    const double start = microseconds();
    size_t done = 0;
    for (; microseconds() - start < ROUND_US; done += IN_FLIGHT)
        search(work, done % QUERIES, IN_FLIGHT);
    return (double)done * 1e6 / (microseconds() - start);
}

static double queued_a_second(const workload *work, double *out_mean_batch) {
    const double start = microseconds();
    double batches = 0;
    size_t sent = 0;
    size_t done = 0;
    while (microseconds() - start < ROUND_US) {
        while (sent - done < IN_FLIGHT) submit(work, sent++ % QUERIES);
        done += collect(work, &batches);
    }
    while (done < sent) done += collect(work, &batches);
    *out_mean_batch = (double)done / batches;
    return (double)done * 1e6 / (microseconds() - start);
}

static void time_throughput(const workload *work) {
    double ready_made[ROUNDS];
    double queued[ROUNDS];
    double shares[ROUNDS];
    double batches[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        ready_made[round] = ready_made_a_second(work);
        queued[round] = queued_a_second(work, &batches[round]);
        shares[round] = queued[round] / ready_made[round];
    }
    printf("%-5s %-8s %-8s: %8.0f a second in batches of %d; %8.0f queued, %3.0f%%, in batches of "
           "%.0f\n",
           work->polled ? "poll" : "fetch", work->filtered ? "filtered" : "plain",
           work->borrows ? "borrowed" : "copied", median(ready_made, ROUNDS), IN_FLIGHT,
           median(queued, ROUNDS), 100 * median(shares, ROUNDS), median(batches, ROUNDS));
}

static double lone_call_us(const workload *work, bool queued, long pause_ns) {
    double times[LONE_CALLS];
    for (size_t call = 0; call < LONE_CALLS; call++) {
        if (pause_ns) nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
        const double start = microseconds();
        if (queued) {
            submit(work, call);
            collect(work, &(double){0});
        } else {
            search(work, call, 1);
        }
        times[call] = microseconds() - start;
    }
    return median(times, LONE_CALLS);
}

static void time_latency(const workload *work) {
    for (long pause_ms = 0; pause_ms <= 2; pause_ms += 2) {
        const double direct = lone_call_us(work, false, pause_ms * 1000000);
        printf("%-5s one search, %ld ms after the last: %.0f us direct, %.0f us queued\n",
               work->polled ? "poll" : "fetch", pause_ms, direct,
               lone_call_us(work, true, pause_ms * 1000000));
    }
}

int main(int count, char **words) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.use_amx = true;
    if (count > 1) options.backend = words[1];
    const size_t rows = count > 2 ? strtoul(words[2], NULL, 10) : 62423;
    trivet_queue_options queue_options;
    trivet_queue_options_init(&queue_options, sizeof queue_options);
    if (count > 3) queue_options.threads = strtoul(words[3], NULL, 10);

    fill(queries, sizeof queries / sizeof *queries, 1);
    for (size_t at = 0; at < QUERIES; at++) {
        trivet_filter_init(&filters[at], sizeof *filters);
        filters[at].forbid = (trivet_names){&tags[draw() % TAGS], 1};
    }
    trivet_runtime *runtime = NULL;
    check(trivet_runtime_create(&options, &runtime, &error), error.message);
    workload work = {.table = table_of(runtime, rows)};
    check(trivet_queue_create(runtime, &queue_options, &work.queue, &error), error.message);
    printf("%zu rows of %d, k = %d, %zu queue threads\n", rows, DIMENSION, K,
           queue_options.threads);
    for (int polled = 0; polled < 2; polled++) {
        work.polled = polled;
        for (int way = 3; way >= 0; way--) {
            work.filtered = way / 2;
            work.borrows = way % 2;
            time_throughput(&work);
        }
        time_latency(&work);
    }
    trivet_queue_destroy(work.queue);
    trivet_table_destroy(work.table);
    trivet_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
