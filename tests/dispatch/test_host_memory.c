/* Refuses the library's Nth request for memory or a thread, for every N, once and for good. Each
 * call must give the right bits or say that memory ran out, and nothing may leak. */
#include "tests/dispatch/allocations.h"
#include "tests/dispatch/workload.h"
#include "tests/drivers/faults.h"
#include "tests/sample.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEP_BUILD, STEP_WARM_UP, STEP_FIRST_CALL, STEPS = STEP_FIRST_CALL + WORKLOAD_KINDS };
enum { LEAK_PATIENCE_MS = 10000, STRIDE = 19, SHORT_STRIDE = 47 };

static trivet_status take_step(workload *load, const char *backend, int step, trivet_error *error) {
    trivet_runtime_options options = workload_options(backend);
    options.threads = 2;
    trivet_report report;
    if (step == STEP_BUILD) return workload_build(load, &options, error);
    if (step == STEP_WARM_UP) return trivet_runtime_warm_up(load->runtime, error);
    return workload_call(load, (workload_kind)(step - STEP_FIRST_CALL), WORKLOAD_VARIANTS - 1,
                         &report, error);
}

/* Returns whether the run got as far as the request that was to be refused. A step that failed has
 * changed nothing, so after a single refusal it is simply taken again. */
static bool run_once(const char *backend, size_t refused, bool for_good) {
    const size_t outstanding = allocations_outstanding();
    workload load = {0};
    trivet_error error;
    trivet_status status = TRIVET_OK;
    trivet_status first_failure = TRIVET_OK;
    allocations_refuse(refused, for_good);
    for (int step = 0; step < STEPS && status == TRIVET_OK; step++) {
        status = take_step(&load, backend, step, &error);
        if (first_failure == TRIVET_OK) first_failure = status;
        if (status != TRIVET_OK && !for_good) status = take_step(&load, backend, step, &error);
    }
    workload_destroy(&load);
    for (int ms = 0; allocations_outstanding() != outstanding && ms < LEAK_PATIENCE_MS; ms++)
        sleep_ms(1);
    const bool reached = allocations_requested() > refused;
    const bool leaked = allocations_outstanding() != outstanding || faults_alive(FAULTS_CUDA) ||
                        faults_alive(FAULTS_OPENCL);
    allocations_refuse(SIZE_MAX, false);

    ck_assert_msg(!leaked, "refusing request %zu leaks", refused);
    ck_assert_msg(first_failure == TRIVET_OK || (reached && first_failure == TRIVET_ERROR_MEMORY),
                  "request %zu: %s: %s", refused, trivet_status_name(first_failure), error.message);
    ck_assert_msg(status == TRIVET_OK || for_good, "request %zu: %s", refused, error.message);
    return reached;
}

static void sweep(const char *backend, bool for_good) {
    const char *how = for_good ? "for good" : "once";
    /* A run on the CPU alone is quick, so every request is refused in turn. */
    const sample requests =
        strchr(backend, ',') ? sample_of(how, STRIDE, SHORT_STRIDE) : (sample){0, 1};
    workload_init();
    (void)run_once(backend, SIZE_MAX, false);
    size_t refused = requests.first;
    while (run_once(backend, refused, for_good)) refused += requests.stride;
    ck_assert_uint_gt(refused, requests.first);
    printf("%s, %s: one in %zu from %zu, of about %zu requests\n", backend, how, requests.stride,
           requests.first, refused);
}

static void sweep_both_ways(const char *backend) {
    sweep(backend, false);
    sweep(backend, true);
}

START_TEST(on_the_cpu) { sweep_both_ways("cpu"); }

START_TEST(under_auto) {
    faults_redirect("libcuda.", NULL);
    faults_redirect("libOpenCL.", NULL);
    sweep_both_ways("auto");
}

START_TEST(on_cuda_once) { sweep("cuda,cpu", false); }
START_TEST(on_cuda_for_good) { sweep("cuda,cpu", true); }
START_TEST(on_opencl_once) { sweep("opencl,cpu", false); }
START_TEST(on_opencl_for_good) { sweep("opencl,cpu", true); }

START_TEST(forward_pass_asks_for_nothing) {
    workload_init();
    const trivet_runtime_options options = workload_options("auto");
    workload load = workload_create(&options);
    const float input[8] = {1};
    float output[4];
    allocations_refuse(0, true);
    const trivet_status status = trivet_model_forward(load.model, input, output, NULL);
    const size_t requests = allocations_requested();
    allocations_refuse(SIZE_MAX, false);
    ASSERT_OK(status);
    ck_assert_uint_eq(requests, 0);
    workload_destroy(&load);
}

int main(void) {
    const TTest *tests[7] = {on_the_cpu, under_auto, forward_pass_asks_for_nothing};
    size_t count = 3;
    const int cuda = workload_require("cuda");
    const int opencl = workload_require("opencl");
    if (!cuda) tests[count++] = on_cuda_once, tests[count++] = on_cuda_for_good;
    if (!opencl) tests[count++] = on_opencl_once, tests[count++] = on_opencl_for_good;
    return run_tests("host memory", tests, count) || cuda == EXIT_FAILURE || opencl == EXIT_FAILURE;
}
