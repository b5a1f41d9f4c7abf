/* Eight threads call while both drivers fail and recover at random. No call may fail, and no answer
 * differ. TRIVET_TEST_CALLS sets the least number of calls in each test. */
#include "runtime/os/platform.h"
#include "tests/dispatch/workload.h"
#include "tests/drivers/faults.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, DEFAULT_CALLS = 2000, LEAST_RETURNS = 3, TIMEOUT_MS = 400 };
enum { CUDA_OUT_OF_MEMORY = 2, OPENCL_ALLOCATION_FAILURE = -4 };

static const char *const backends[] = {"cuda", "opencl", "cpu"};
static workload load;
static atomic_size_t calls, served[TRIVET_COUNT(backends)], starts[FAULTS_DRIVERS], failures;
static atomic_bool done;

static size_t backend_of(const char *device) {
    size_t at = 0;
    while (at + 1 < TRIVET_COUNT(backends) &&
           strncmp(device, backends[at], strlen(backends[at])) != 0)
        at++;
    return at;
}

static void count_event(void *unused, const trivet_device_info *device) {
    (void)unused;
    if (device->state == TRIVET_DEVICE_READY) starts[backend_of(device->name)]++;
    if (device->state == TRIVET_DEVICE_SET_ASIDE) failures++;
}

static void *keep_calling(void *unused) {
    static atomic_uint seeds;
    unsigned seed = ++seeds;
    for (; !done; calls++) {
        const workload_kind kind = (workload_kind)(rand_r(&seed) % WORKLOAD_KINDS);
        const size_t variant = (size_t)rand_r(&seed) % WORKLOAD_VARIANTS;
        const char *devices = workload_run(&load, kind, variant).device;
        for (size_t at = 0; at < TRIVET_COUNT(backends); at++)
            served[at] += strstr(devices, backends[at]) != NULL;
    }
    return unused;
}

static faults sound(void) {
    return (faults){.poses_as_gpu = !trivet_environment("TRIVET_TEST_REAL_GPU")};
}

static faults draw_fault(faults_driver driver, unsigned *seed) {
    static const faults_kind kinds[] = {FAULTS_NONE, FAULTS_NONE,     FAULTS_NONE,
                                        FAULTS_ONCE, FAULTS_ONCE,     FAULTS_FOR_GOOD,
                                        FAULTS_ONCE, FAULTS_FOR_GOOD, FAULTS_STALL};
    faults fault = sound();
    fault.kind = kinds[(size_t)rand_r(seed) % TRIVET_COUNT(kinds)];
    const size_t reach = rand_r(seed) % 2 ? 10 : 300; /* a job's calls, or a start's */
    fault.after = (size_t)rand_r(seed) % reach;
    if (rand_r(seed) % 4 == 0)
        fault.code = driver == FAULTS_CUDA ? CUDA_OUT_OF_MEMORY : OPENCL_ALLOCATION_FAILURE;
    return fault;
}

static void heal(void) {
    for (faults_driver driver = 0; driver < FAULTS_DRIVERS; driver++) faults_set(driver, sound());
}

/* A round ends after some calls, or once a stall has outlasted the time-out. */
static void play_round(unsigned *seed) {
    /* Jobs this small would hardly make "auto" bring a device back by itself, and a start is too
     * long to get through many rounds' faults. */
    const int draw = rand_r(seed) % 8;
    if (draw == 0) heal();
    if (draw < 2) ASSERT_OK(trivet_runtime_warm_up(load.runtime, NULL));
    for (faults_driver driver = 0; driver < FAULTS_DRIVERS; driver++)
        faults_set(driver, draw_fault(driver, seed));
    const size_t end = calls + (size_t)rand_r(seed) % 100;
    sleep_ms(1);
    for (int ms = 0; calls < end && ms < TIMEOUT_MS * 3 / 2; ms++) sleep_ms(1);
}

static bool has_had_its_part(faults_driver driver) {
    return served[driver] && starts[driver] > LEAST_RETURNS;
}

/* It goes on past the count, if need be, until the backends have had their parts. Under "auto",
 * OpenCL gets only the rare probes that fall while CUDA is aside, so it is not waited for. */
static bool has_seen_enough(const char *backend) {
    const char *wanted = trivet_environment("TRIVET_TEST_CALLS");
    return calls >= (wanted ? strtoul(wanted, NULL, 10) : DEFAULT_CALLS) &&
           served[backend_of("cpu")] && has_had_its_part(FAULTS_CUDA) &&
           (strcmp(backend, "auto") == 0 || has_had_its_part(FAULTS_OPENCL));
}

static void reset_counts(void) {
    done = false;
    calls = 0;
    failures = 0;
    for (size_t at = 0; at < TRIVET_COUNT(served); at++) served[at] = 0;
    for (size_t at = 0; at < TRIVET_COUNT(starts); at++) starts[at] = 0;
}

/* Posing as a GPU, PoCL gets several queues. It aborts if a kernel starts on a wider grid than ever
 * before while it runs in another queue, so one thread shows it every size first. */
static void show_sizes_to_opencl(void) {
    const trivet_runtime_options options = workload_options("opencl");
    workload alone = workload_create(&options);
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
        for (size_t variant = 0; variant < WORKLOAD_VARIANTS; variant++)
            (void)workload_run(&alone, kind, variant);
    workload_destroy(&alone);
}

static void stress(trivet_runtime_options options) {
    const char *backend = options.backend;
    reset_counts();
    workload_init();
    heal();
    show_sizes_to_opencl();
    options.on_event = count_event;
    options.timeout_ms = TIMEOUT_MS;
    options.retry_ms = 0; /* or a run of failed starts would keep a device away for minutes */
    load = workload_create(&options);
    ASSERT_OK(trivet_runtime_warm_up(load.runtime, NULL));
    pthread_t threads[THREADS];
    for (size_t at = 0; at < THREADS; at++) threads[at] = start_thread(keep_calling, NULL);
    for (unsigned seed = 1; !has_seen_enough(backend);) play_round(&seed);
    heal();
    done = true;
    for (size_t at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    workload_destroy(&load);
    while (faults_alive(FAULTS_CUDA) || faults_alive(FAULTS_OPENCL)) sleep_ms(1);
    printf("%s: %zu calls (cuda %zu, opencl %zu, cpu %zu), %zu failures, %zu returns\n", backend,
           calls, served[0], served[1], served[2], failures,
           starts[FAULTS_CUDA] + starts[FAULTS_OPENCL] - FAULTS_DRIVERS);
}

static trivet_runtime_options shared(bool always_shard) {
    trivet_runtime_options options = workload_options("cuda,opencl,cpu");
    options.device = "cuda:0,opencl:0";
    options.always_shard = always_shard;
    return options;
}

START_TEST(in_strict_order) { stress(workload_options("cuda,opencl,cpu")); }
START_TEST(under_auto) { stress(workload_options("auto")); }
START_TEST(copied_to_both) { stress(shared(false)); }
START_TEST(sharded_over_both) { stress(shared(true)); }

int main(void) {
    const TTest *const tests[] = {in_strict_order, under_auto, copied_to_both, sharded_over_both};
    int status = workload_require("cuda");
    if (!status) status = workload_require("opencl");
    return status ? status : run_tests("stress", tests, TRIVET_COUNT(tests));
}
