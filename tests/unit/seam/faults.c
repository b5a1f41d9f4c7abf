/* A random history on a device that keeps failing and coming back with an older copy, or none. */
#include "tests/drivers/faults.h"
#include "tests/unit/seam/pins.h"
#include "tests/unit/seam/trial.h"

#include <stdatomic.h>

enum { CUDA_OUT_OF_MEMORY = 2, OPENCL_ALLOCATION_FAILURE = -4, STEPS = 40 };

static const target *sound;
static atomic_size_t failures, starts;
static size_t step;

static void count_event(void *unused, const trivet_device_info *device) {
    (void)unused;
    failures += device->state == TRIVET_DEVICE_SET_ASIDE;
    starts += device->state == TRIVET_DEVICE_READY;
}

static faults_driver driver(void) {
    return strncmp(sound->name, "cuda", 4) == 0 ? FAULTS_CUDA : FAULTS_OPENCL;
}

/* Faults depend on the step and not on the case's seed, which must draw the same inputs on each
 * target. A step makes some tens of calls to the driver. */
static void set_fault(void) {
    if (!on_gpu()) return;
    faults fault = {0};
    faults_set(driver(), fault);
    OK(trivet_runtime_warm_up(here->runtime, &why));
    if (++step % 3 == 0) return;
    fault.kind = step % 2 ? FAULTS_ONCE : FAULTS_FOR_GOOD;
    fault.after = step * 7 % 41;
    if (step % 5 == 0)
        fault.code = driver() == FAULTS_CUDA ? CUDA_OUT_OF_MEMORY : OPENCL_ALLOCATION_FAILURE;
    faults_set(driver(), fault);
}

static void end_faults(void *runtime) {
    if (on_gpu()) faults_set(driver(), (faults){0});
    trivet_runtime_destroy(runtime);
    here = sound;
}

static void live_with_faults(void (*live)(history), size_t most) {
    target *failing = copy_of(here, sizeof *here);
    DEFAULT(trivet_runtime_options, options);
    options.backend = on_gpu() ? text("%s,cpu", here->device.backend) : "cpu";
    options.device = on_gpu() ? here->device.name : NULL;
    options.timeout_ms = 3600 * 1000;
    options.retry_ms = 0;
    options.on_event = count_event;
    failures = starts = step = 0;
    OK(trivet_runtime_create(&options, &failing->runtime, &why));
    failing->falls_back = true;
    sound = here;
    here = failing;
    defer(end_faults, failing->runtime);
    live((history){.steps = STEPS, .most = most, .before_step = set_fault});
    EXPECT_THAT(!on_gpu() || (failures >= STEPS / 4 && starts >= STEPS / 4),
                "only %zu failures and %zu starts", (size_t)failures, (size_t)starts);
}

CASE(a_history_with_device_faults, large) { live_with_faults(live_through, 60); }

CASE(a_history_of_patches_with_device_faults, large) { live_with_faults(live_through, 3); }

CASE(pinned_calls_with_device_faults, large) { live_with_faults(live_with_pins, 30); }
