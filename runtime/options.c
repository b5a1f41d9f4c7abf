/* The defaults of the runtime's public structs, and the names of its enum values. */
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <trivet/runtime.h>

TRIVET_DEFINE_INIT(trivet_runtime_options, .fallback = true, .timeout_ms = 10000, .retry_ms = 1000,
                   .pool_bytes = (size_t)512 << 20, .cache_bytes = (size_t)256 << 20)
TRIVET_DEFINE_INIT(trivet_device_info, .state = TRIVET_DEVICE_MISSING)
TRIVET_DEFINE_INIT(trivet_report, .device = "")

const char *trivet_device_state_name(trivet_device_state state) {
    static const char *const names[] = {
        [TRIVET_DEVICE_MISSING] = "missing",     [TRIVET_DEVICE_IDLE] = "idle",
        [TRIVET_DEVICE_STARTING] = "starting",   [TRIVET_DEVICE_READY] = "ready",
        [TRIVET_DEVICE_SET_ASIDE] = "set_aside", [TRIVET_DEVICE_LOST] = "lost",
        [TRIVET_DEVICE_UNUSED] = "unused",
    };
    return (size_t)state < TRIVET_COUNT(names) ? names[state] : "unknown";
}

const char *trivet_reason_name(trivet_reason reason) {
    static const char *const names[] = {
        [TRIVET_REASON_PREFERRED] = "preferred", [TRIVET_REASON_FASTER] = "faster",
        [TRIVET_REASON_WARMING] = "warming",     [TRIVET_REASON_SET_ASIDE] = "set_aside",
        [TRIVET_REASON_FAILED] = "failed",       [TRIVET_REASON_NO_MEMORY] = "no_memory",
        [TRIVET_REASON_TIMEOUT] = "timeout",     [TRIVET_REASON_INEXACT] = "inexact",
        [TRIVET_REASON_MEASURING] = "measuring",
    };
    return (size_t)reason < TRIVET_COUNT(names) ? names[reason] : "unknown";
}
