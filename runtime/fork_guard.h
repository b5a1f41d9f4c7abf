/* What a fork does to a runtime. The child keeps the host copies, and loses threads and GPUs. */
#ifndef TRIVET_RUNTIME_FORK_GUARD_H
#define TRIVET_RUNTIME_FORK_GUARD_H

#include "runtime/devices/state.h"

trivet_fork_guard trivet_runtime_fork_guard(trivet_runtime *runtime);

#endif
