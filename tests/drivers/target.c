#include "tests/drivers/target.h"

#include "backends/list.h"
#include "tests/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPENCL_TARGET(kind, name)                                                        \
    {                                                                                    \
        kind, name, &trivet_opencl_backend, FAULTS_OPENCL, -4, "clEnqueueNDRangeKernel", \
            "clGetEventInfo", "clCreateProgramWithBinary", "clCreateProgramWithSource",  \
            "clCreateBuffer"                                                             \
    }

static const target targets[] = {
    {TARGET_CUDA, "cuda", &trivet_cuda_backend, FAULTS_CUDA, 2, "cuLaunchKernel", "cuStreamQuery",
     "cuModuleLoadData", "nvrtcCompileProgram", "cuMemAlloc"},
    OPENCL_TARGET(TARGET_OPENCL, "opencl"),
    OPENCL_TARGET(TARGET_OPENCL_DISCRETE, "opencl as a card"),
};

const target *on;

void set_faults(faults setting) {
    setting.poses_as_gpu |= on->kind == TARGET_OPENCL_DISCRETE;
    faults_set(on->driver, setting);
}

int skip_for_lack_of(const char *tool) {
    printf("skipped: this test needs %s\n", tool);
    return getenv("TRIVET_TEST_NO_SKIP") ? EXIT_FAILURE : EXIT_SKIP;
}

static int worse_status(int a, int b) { return a == EXIT_SUCCESS || b == EXIT_FAILURE ? b : a; }

static bool look_for_device(void) {
    trivet_candidate found[TRIVET_MAX_BACKEND_DEVICES];
    size_t count = 0;
    trivet_error error;
    if (on->backend->discover(&(trivet_services){0}, true, found, &count, &error) != TRIVET_OK)
        printf("%s: %s\n", on->name, error.message);
    else
        printf("%s: %s %s\n", on->name, found->description, found->refusal);
    return count && !*found->refusal;
}

void allow_long_tests(void) {
    if (setenv("CK_TIMEOUT_MULTIPLIER", "10", 0) != 0) abort();
}

bool holds_in_a_child(bool (*question)(void)) {
    (void)fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        const bool holds = question();
        (void)fflush(stdout);
        _exit(!holds);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static int run_on_target(const TTest *const *tests, size_t count) {
    if (on->kind == TARGET_CUDA && !getenv("TRIVET_TEST_REAL_GPU") && !faults_use_stand_in())
        return skip_for_lack_of("the CUDA backend and a C++ compiler");
    set_faults((faults){0});
    if (!holds_in_a_child(look_for_device)) return skip_for_lack_of("that device");
    return run_tests(on->name, tests, count);
}

int run_on_targets(unsigned kinds, const TTest *const *tests, size_t count) {
    int status = EXIT_SUCCESS;
    allow_long_tests();
    /* A short run takes one of the targets. */
    const sample some = sample_of("targets", 1, (size_t)__builtin_popcount(kinds));
    size_t index = 0;
    for (on = targets; on < targets + TRIVET_COUNT(targets); on++)
        if ((kinds & on->kind) && index++ % some.stride == some.first)
            status = worse_status(status, run_on_target(tests, count));
    return status;
}
