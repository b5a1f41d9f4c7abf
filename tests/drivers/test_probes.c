/* Tests probes on a GPU that works, gives wrong answers, fails or hangs. */
#include "tests/drivers/target.h"
#include "tests/sample.h"

#include "runtime/os/platform.h"

#include <trivet/probe.h>

#include <stdlib.h>

enum { PATIENT_MS = 50000, HASTY_MS = 100, STRIDE = 9 };

#define TASK(...) \
    { .size = sizeof(trivet_probe_task), __VA_ARGS__ }

static const trivet_probe_task tasks[] = {
    TASK(.copies = 1),
    TASK(.copy = TRIVET_COPY_TO_DEVICE, .host = TRIVET_HOST_PAGEABLE, .bytes = 37, .copies = 3),
    TASK(.copy = TRIVET_COPY_TO_DEVICE, .host = TRIVET_HOST_GATHERED, .bytes = 37, .copies = 3),
    TASK(.copy = TRIVET_COPY_TO_HOST, .host = TRIVET_HOST_PAGEABLE, .bytes = 5000, .copies = 1),
    TASK(.copy = TRIVET_COPY_TO_HOST, .bytes = 4, .copies = 1),
    TASK(.copy = TRIVET_COPY_ON_DEVICE, .bytes = 37, .copies = 2),
    TASK(.copies = 1, .order = 48),
    TASK(.copy = TRIVET_COPY_TO_DEVICE, .bytes = 1, .copies = 1, .order = 16)};

static const trivet_probe_options room = {sizeof room, 5000, 48};

static trivet_runtime *try_runtime(uint32_t timeout_ms) {
    ck_assert_int_eq(setenv("TRIVET_STAND_IN_PAGEABLE", "1", 1), 0);
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = on->backend->name;
    options.fallback = false;
    options.timeout_ms = timeout_ms;
    options.retry_ms = PATIENT_MS;
    set_faults((faults){0});
    trivet_runtime *runtime = NULL;
    const trivet_status status = trivet_runtime_create(&options, &runtime, NULL);
    ck_assert(status == TRIVET_OK || timeout_ms < PATIENT_MS);
    return runtime;
}

static void close_all(trivet_runtime *runtime, trivet_probe *probe) {
    trivet_probe_destroy(probe);
    trivet_runtime_destroy(runtime);
    set_faults((faults){0});
    const uint64_t start_ns = trivet_now_ns();
    while (faults_alive(on->driver) || faults_blocked(on->driver)) {
        ck_assert_msg(trivet_now_ns() - start_ns < PATIENT_MS * UINT64_C(500000), "a leak");
        sleep_ms(1);
    }
}

static bool is_right(trivet_probe *probe, const trivet_probe_task *task) {
    bool right = false;
    trivet_error error;
    ck_assert_msg(trivet_probe_check(probe, task, &right, &error) == TRIVET_OK, "%s",
                  error.message);
    return right;
}

START_TEST(each_task_is_right_unless_the_device_is_wrong) {
    trivet_runtime *runtime = try_runtime(PATIENT_MS);
    trivet_probe *probe = NULL;
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    for (const trivet_probe_task *task = tasks; task < tasks + TRIVET_COUNT(tasks); task++) {
        double seconds[3] = {-1, -1, -1};
        set_faults((faults){0});
        ck_assert(is_right(probe, task));
        ASSERT_OK(trivet_probe_time(probe, task, 2, seconds, NULL));
        ck_assert(seconds[0] > 0 && seconds[1] > 0 && seconds[2] == -1);
        set_faults((faults){.corrupts = true});
        ck_assert(!is_right(probe, task));
    }
    set_faults((faults){0});
    const trivet_probe_task by_blas = TASK(.copies = 1, .order = 32, .use_blas = true);
    if (on->driver == FAULTS_CUDA)
        ck_assert(is_right(probe, &by_blas));
    else
        ck_assert_int_eq(trivet_probe_time(probe, &by_blas, 0, NULL, NULL),
                         TRIVET_ERROR_UNSUPPORTED);
    close_all(runtime, probe);
}

START_TEST(gathered_copies_go_as_one) {
    trivet_runtime *runtime = try_runtime(PATIENT_MS);
    trivet_probe *probe = NULL;
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    for (size_t gathers = 0; gathers < 2; gathers++) {
        set_faults(
            (faults){.function = on->driver == FAULTS_CUDA ? "cuMemcpy" : "clEnqueueWriteBuffer"});
        ASSERT_OK(trivet_probe_time(probe, &tasks[1 + gathers], 1, &(double){0}, NULL));
        ck_assert_uint_eq(faults_calls(on->driver), gathers ? 1 : 3);
    }
    close_all(runtime, probe);
}

START_TEST(a_device_without_room_stays_sound) {
    trivet_runtime *runtime = try_runtime(PATIENT_MS);
    trivet_probe *probe = NULL;
    set_faults((faults){.memory_bytes = 8 << 20});
    const trivet_probe_options large = {sizeof large, 6 << 20, 0};
    ck_assert_int_eq(trivet_probe_create(runtime, &large, &probe, NULL), TRIVET_ERROR_MEMORY);
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    ck_assert(is_right(probe, &tasks[1]));
    close_all(runtime, probe);
}

/* The last task makes every kind of call. */
START_TEST(each_call_fails_in_turn) {
    /* Each call has two turns, one for each kind of fault. */
    const sample turns = sample_of("probes", STRIDE, STRIDE);
    size_t failures = 0;
    for (size_t turn = turns.first, fired = true; fired; turn += turns.stride) {
        trivet_runtime *runtime = try_runtime(PATIENT_MS);
        trivet_probe *probe = NULL;
        trivet_error error;
        bool right = false;
        set_faults((faults){.kind = turn % 2 ? FAULTS_ONCE : FAULTS_FOR_GOOD, .after = turn / 2});
        trivet_status status = trivet_probe_create(runtime, &room, &probe, &error);
        if (status == TRIVET_OK)
            status = trivet_probe_check(probe, &tasks[TRIVET_COUNT(tasks) - 1], &right, &error);
        fired = faults_fired(on->driver) != NULL;
        ck_assert(status == TRIVET_OK ? right : fired);
        if (status != TRIVET_OK) ASSERT_HOLDS(error.message, on->backend->name);
        failures += status != TRIVET_OK;
        close_all(runtime, probe);
    }
    ck_assert_uint_gt(failures, 3);
}

/* Returns whether the hang fired. A busy machine may time out first; the caller then retries. */
static bool times_out(faults_kind hang) {
    trivet_runtime *runtime = try_runtime(HASTY_MS);
    trivet_probe *probe = NULL;
    bool fired = false;
    if (runtime && trivet_probe_create(runtime, &room, &probe, NULL) == TRIVET_OK) {
        set_faults((faults){.kind = hang});
        double seconds = -1;
        ck_assert_int_eq(trivet_probe_time(probe, &tasks[3], 1, &seconds, NULL),
                         TRIVET_ERROR_TIMEOUT);
        ck_assert_int_eq(trivet_probe_time(probe, &tasks[3], 1, &seconds, NULL),
                         TRIVET_ERROR_UNAVAILABLE);
        ck_assert(seconds == -1);
        fired = faults_fired(on->driver);
    }
    close_all(runtime, probe);
    return fired;
}

START_TEST(a_hung_device_times_out) {
    while (!times_out(FAULTS_STALL)) continue;
    while (!times_out(FAULTS_BLOCK)) continue;
}

TARGETS_MAIN(TARGET_CUDA | TARGET_OPENCL, each_task_is_right_unless_the_device_is_wrong,
             gathered_copies_go_as_one, a_device_without_room_stays_sound, each_call_fails_in_turn,
             a_hung_device_times_out)
