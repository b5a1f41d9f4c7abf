/* Linked into a second build of the suite, with the fault layer, to run it on devices that this
 * machine lacks. TRIVET_TEST_DRIVER, if set, says which. */
#include "tests/conformance/support/sharing.h"
#include "tests/drivers/faults.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    faults_driver driver;
    faults setting;
} alterations[] = {
    {"stand_in", FAULTS_CUDA, {0}},
    {"flushed_denormals", FAULTS_OPENCL, {.flushes_denormals = true}},
    {"small_allocations", FAULTS_OPENCL, {.allocation_bytes = 1 << 20, .poses_as_gpu = true}},
    {"small_groups",
     FAULTS_OPENCL,
     {.group_threads = 64, .kernel_threads = 32, .poses_as_gpu = true}},
};

static void clear(void) {
    for (faults_driver driver = 0; driver < FAULTS_DRIVERS; driver++)
        faults_set(driver, (faults){0});
}

/* One call to each driver fails: a launch, an upload, or an allocation for lack of room. */
static void fail_once(void) {
    enum { CUDA_OUT_OF_MEMORY = 2, OPENCL_ALLOCATION_FAILURE = -4, LATEST = 11 };
    static const faults kinds[][FAULTS_DRIVERS] = {
        {{.function = "cuLaunch"}, {.function = "clEnqueueNDRange"}},
        {{.function = "cuMemcpy"}, {.function = "clEnqueueWrite"}},
        {{.function = "cuMemAlloc", .code = CUDA_OUT_OF_MEMORY},
         {.function = "clCreateBuffer", .code = OPENCL_ALLOCATION_FAILURE}},
        {{.function = "cuLaunch"}, {.function = "clEnqueue"}},
        {{.function = "cu"}, {.function = "cl"}}};
    static size_t turn;
    for (faults_driver driver = 0; driver < FAULTS_DRIVERS; driver++) {
        faults fault = kinds[turn % COUNT(kinds)][driver];
        fault.kind = FAULTS_ONCE;
        fault.after = turn * 4 % LATEST;
        faults_set(driver, fault);
    }
    turn++;
}

__attribute__((constructor)) static void alter_driver(void) {
    const char *name = getenv("TRIVET_TEST_DRIVER");
    if (!name) return;
    if (strcmp(name, "failing") == 0) {
        clear_faults = clear;
        set_next_fault = fail_once;
        return;
    }
    for (size_t index = 0; index < COUNT(alterations); index++) {
        if (strcmp(name, alterations[index].name) != 0) continue;
        /* Without the stand-in, CUDA is hidden: a real GPU must not pass for it. */
        if (alterations[index].driver == FAULTS_CUDA && !faults_use_stand_in())
            faults_redirect("libcuda.", NULL);
        faults_set(alterations[index].driver, alterations[index].setting);
        return;
    }
    (void)fputs("TRIVET_TEST_DRIVER names none of the drivers in " __FILE__ "\n", stderr);
    exit(EXIT_FAILURE);
}
