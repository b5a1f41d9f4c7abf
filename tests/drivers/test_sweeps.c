/* A runtime's whole life, with every operation, while each call to the driver in turn goes wrong.
 * Every answer has the CPU's bits or, with no fallback, a clear error; and nothing leaks. */
#include "tests/drivers/target.h"
#include "tests/drivers/workload.h"

#include "runtime/devices/device.h"
#include "tests/sample.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { PATIENT_MS = 50000, HASTY_MS = 100, BLOCK_TIMEOUT_MS = 15, TRIES = 5 };
/* Odd, so that a sample takes turns between a runtime that may fall back and one that may not. */
enum { STRIDE = 61, SHORT_STRIDE = 161, STALL_STRIDE = 11, SHORT_STALL_STRIDE = 19 };

static const workload_shape shape = {.dimension = 40, .rows = 70, .queries = 5, .k = 3};
static uint64_t expected[WORKLOAD_TASKS];
static uint32_t slowness = 1; /* multiplies the time-outs */

static trivet_status create_runtime(bool may_fall_back, uint32_t timeout_ms,
                                    trivet_runtime **out_runtime, trivet_error *error) {
    char backends[32];
    (void)snprintf(backends, sizeof backends, "%s%s", on->backend->name,
                   may_fall_back ? ",cpu" : "");
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backends;
    options.timeout_ms = timeout_ms * slowness;
    options.retry_ms = PATIENT_MS;
    return trivet_runtime_create(&options, out_runtime, error);
}

static void assert_clear(const faults *fault, trivet_status status, const trivet_error *error) {
    const bool is_the_devices = status == TRIVET_ERROR_DEVICE ||
                                status == TRIVET_ERROR_UNAVAILABLE ||
                                status == TRIVET_ERROR_TIMEOUT || status == TRIVET_ERROR_MEMORY;
    ck_assert_msg(is_the_devices && error->status == status &&
                      strstr(error->message, on->backend->name),
                  "call %zu: status %d, %s", fault->after, status, error->message);
}

/* Returns how many tasks the device answered. */
static size_t run_tasks(trivet_runtime *runtime, const faults *fault, bool may_fall_back) {
    size_t on_device = 0;
    for (workload_task task = 0; task < WORKLOAD_TASKS; task++) {
        const workload_result result = workload_run(runtime, task, &shape);
        if (result.status != TRIVET_OK && !may_fall_back) {
            assert_clear(fault, result.status, &result.error);
            continue;
        }
        ck_assert_msg(result.status == TRIVET_OK && result.digest == expected[task],
                      "call %zu, %s, task %d: %s", fault->after, faults_fired(on->driver), task,
                      result.status ? result.error.message : "other bits");
        on_device += !result.is_on_cpu;
    }
    return on_device;
}

/* A device that hung is closed by its own thread, once it is let go. */
static void assert_all_is_freed(const faults *fault) {
    const uint64_t start = trivet_now_ns();
    while (faults_alive(on->driver) || faults_blocked(on->driver)) {
        ck_assert_msg(trivet_now_ns() - start < PATIENT_MS * UINT64_C(500000),
                      "a leak after call %zu", fault->after);
        sleep_ms(1);
    }
}

static bool is_hang(const faults *fault) {
    return fault->kind == FAULTS_STALL || fault->kind == FAULTS_BLOCK;
}

/* Returns whether the fault came. */
static bool live_once(const faults *fault, bool may_fall_back) {
    trivet_runtime *runtime = NULL;
    trivet_error error;
    set_faults(*fault);
    const trivet_status status =
        create_runtime(may_fall_back, is_hang(fault) ? HASTY_MS : PATIENT_MS, &runtime, &error);
    ck_assert_msg(status == TRIVET_OK || !may_fall_back, "call %zu: %s", fault->after,
                  error.message);
    if (status != TRIVET_OK) assert_clear(fault, status, &error);
    const size_t on_device = runtime ? run_tasks(runtime, fault, may_fall_back) : 0;
    const bool came_in_use = faults_fired(on->driver) != NULL;
    /* A busy machine may time out unprovoked. */
    ck_assert(came_in_use || is_hang(fault) || on_device == WORKLOAD_TASKS);
    if (is_hang(fault)) set_faults((faults){0});
    trivet_runtime_destroy(runtime);
    assert_all_is_freed(fault);
    return came_in_use || faults_fired(on->driver);
}

/* The first life fills the kernel cache, so that later ones make the same calls. */
static size_t count_calls(const char *function) {
    const faults sound = {.function = function};
    workload_expect(&shape, expected);
    ck_assert(!live_once(&sound, false) && !live_once(&sound, false));
    return faults_calls(on->driver);
}

/* A busy machine may time out before the fault comes, so this tries again with longer time-outs. */
static bool live_until_it_comes(bool (*live)(const faults *, bool), const faults *fault,
                                bool may_fall_back) {
    bool came = false;
    for (int tries = 0; tries < TRIES && !came; tries++, slowness *= 3)
        came = live(fault, may_fall_back);
    slowness = 1;
    return came;
}

/* Puts the fault at each call in turn, with and without fallback. `live` returns whether it came.
 */
static void sweep(const char *name, faults fault, bool (*live)(const faults *, bool)) {
    const sample lives = fault.function ? sample_of(name, STALL_STRIDE, SHORT_STALL_STRIDE)
                                        : sample_of(name, STRIDE, SHORT_STRIDE);
    const size_t calls = count_calls(fault.function);
    size_t tried = 0;
    size_t came = 0;
    for (size_t life = lives.first; life < 2 * calls; life += lives.stride, tried++) {
        fault.after = life / 2;
        came += live_until_it_comes(live, &fault, life % 2);
    }
    printf("%s, %s: %zu of %zu, one in %zu from %zu, in %zu calls\n", on->name, name, came, tried,
           lives.stride, lives.first, calls);
    ck_assert_uint_gt(came, tried / 2);
}

START_TEST(each_call_fails_once) { sweep("failed once", (faults){.kind = FAULTS_ONCE}, live_once); }

START_TEST(each_call_fails_for_good) {
    sweep("failed for good", (faults){.kind = FAULTS_FOR_GOOD}, live_once);
}

/* Wherever a stall begins, it is met at the next question about work. */
START_TEST(each_piece_of_work_never_ends) {
    sweep("stalled", (faults){.kind = FAULTS_STALL, .function = on->poll}, live_once);
}

/* The library waits a minute for a compilation or an upload, which is too long to sweep. */
static atomic_bool is_impatient;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(trivet_long_timeout_ns) __real_trivet_long_timeout_ns, __wrap_trivet_long_timeout_ns;

uint64_t __wrap_trivet_long_timeout_ns(const trivet_runtime *runtime) {
    const uint64_t ns = __real_trivet_long_timeout_ns(runtime);
    return is_impatient ? 4 * runtime->timeout_ns : ns;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef struct watchdog {
    pthread_t caller;
    atomic_bool freed_caller, life_is_over;
} watchdog;

/* No time-out covers a block on the caller's own thread, so this ends one. A block on any other
 * thread stays until the life is over: if the caller waits for it, the test times out. */
static void *watch(void *argument) {
    watchdog *self = argument;
    while (!self->life_is_over && !faults_is_blocking(on->driver, self->caller)) sleep_ms(1);
    self->freed_caller = !self->life_is_over;
    set_faults((faults){0});
    return NULL;
}

/* Returns whether the block came. Unless it came to the caller, the whole life goes by during it.
 */
static bool live_blocked(const faults *fault, bool may_fall_back) {
    watchdog dog = {.caller = pthread_self()};
    trivet_runtime *runtime = NULL;
    trivet_error error;
    set_faults(*fault);
    is_impatient = true;
    const pthread_t thread = start_thread(watch, &dog);
    const trivet_status status = create_runtime(may_fall_back, BLOCK_TIMEOUT_MS, &runtime, &error);
    ck_assert_msg(!dog.freed_caller, "call %zu blocked the start", fault->after);
    ck_assert_msg(status == TRIVET_OK || !may_fall_back, "call %zu: %s", fault->after,
                  error.message);
    if (status != TRIVET_OK) assert_clear(fault, status, &error);
    if (runtime) run_tasks(runtime, fault, may_fall_back);
    trivet_runtime_destroy(runtime);
    const bool came = faults_blocked(on->driver) || dog.freed_caller;
    dog.life_is_over = true;
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_all_is_freed(fault);
    is_impatient = false;
    return came;
}

START_TEST(each_call_blocks) { sweep("blocked", (faults){.kind = FAULTS_BLOCK}, live_blocked); }

/* Admission is the first to make each kind of call. */
START_TEST(the_driver_hangs_as_it_starts) {
    const char *const cuda[] = {"cuInit",
                                "cuDeviceGetName",
                                "cuCtxCreate",
                                "cuStreamCreate",
                                "cuMemAlloc",
                                "cuMemHostRegister",
                                "cuMemcpyHtoD",
                                "cuLaunchKernel",
                                "cuStreamQuery",
                                "cuModuleUnload",
                                NULL};
    const char *const opencl[] = {
        "clGetPlatformIDs",       "clGetDeviceIDs",      "clCreateContext",
        "clCreateCommandQueue",   "clCreateBuffer",      "clEnqueueWriteBuffer",
        "clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clFlush",
        "clGetEventInfo",         "clReleaseProgram",    NULL};
    workload_expect(&shape, expected);
    for (const char *const *name = on->driver == FAULTS_CUDA ? cuda : opencl; *name; name++)
        for (int may_fall_back = 0; may_fall_back < 2; may_fall_back++) {
            const faults fault = {.kind = FAULTS_BLOCK, .function = *name};
            while (!live_once(&fault, may_fall_back)) continue;
        }
}

START_TEST(a_small_device_still_answers) {
    /* A CUDA kernel is compiled for its threads, so only OpenCL can allow it fewer. */
    const bool is_opencl = on->driver == FAULTS_OPENCL;
    const faults small = {.group_threads = is_opencl ? 128 : 0,
                          .kernel_threads = is_opencl ? 64 : 0,
                          .allocation_bytes = 1 << 20,
                          .memory_bytes = 8 << 20};
    set_faults(small);
    workload_assert_right(on->backend->name,
                          &(workload_shape){.dimension = 40, .rows = 8000, .queries = 40, .k = 3});
}

TARGETS_MAIN(TARGET_CUDA | TARGET_OPENCL_DISCRETE, each_call_fails_once, each_call_fails_for_good,
             each_piece_of_work_never_ends, each_call_blocks, the_driver_hangs_as_it_starts,
             a_small_device_still_answers)
