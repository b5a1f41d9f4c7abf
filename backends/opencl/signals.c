/* Keeps drivers from taking over the host's signals. */
#include "backends/opencl/device.h"

#include "runtime/base/support.h"
#include "runtime/os/platform.h"

void trivet_opencl_save_signals(trivet_opencl_signals *out_signals) {
    *out_signals = (trivet_opencl_signals){0};
    for (int number = 1; number < (int)TRIVET_COUNT(out_signals->actions); number++)
        (void)sigaction(number, NULL, &out_signals->actions[number]);
    (void)sigaltstack(NULL, &out_signals->stack);
}

/* Drivers, and the libraries that they need, are brought in by the ICD loader. */
static bool is_drivers(const struct sigaction *action) {
    return trivet_is_loaded_after((uintptr_t)action->sa_handler,
                                  (uintptr_t)trivet_opencl.clGetPlatformIDs);
}

void trivet_opencl_restore_signals(const trivet_opencl_signals *signals) {
    trivet_opencl_signals now;
    trivet_opencl_save_signals(&now);
    for (int number = 1; number < (int)TRIVET_COUNT(now.actions); number++) {
        const struct sigaction *before = &signals->actions[number];
        if (now.actions[number].sa_handler != before->sa_handler &&
            is_drivers(&now.actions[number]))
            (void)sigaction(number, before, NULL);
    }
    if (now.stack.ss_sp != signals->stack.ss_sp) (void)sigaltstack(&signals->stack, NULL);
}
