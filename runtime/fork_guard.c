#include "runtime/fork_guard.h"

#include "runtime/devices/device.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/placement.h"
#include "runtime/dispatch/sharing/layout.h"

static void before_fork(void *context) {
    const trivet_runtime *runtime = context;
    if (runtime->subjob_threads) trivet_workers_before_fork(runtime->subjob_threads);
    trivet_workers_before_fork(runtime->services.workers);
    trivet_kernel_cache_before_fork(runtime->services.kernel_cache);
    trivet_pool_before_fork(runtime->services.pool);
}

static void in_parent(void *context) {
    const trivet_runtime *runtime = context;
    trivet_pool_after_fork_in_parent(runtime->services.pool);
    trivet_kernel_cache_after_fork_in_parent(runtime->services.kernel_cache);
    trivet_workers_after_fork_in_parent(runtime->services.workers);
    if (runtime->subjob_threads) trivet_workers_after_fork_in_parent(runtime->subjob_threads);
}

/* The child has no device thread and cannot use the driver's objects, so this forgets them. */
static void inherit_device(trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST) return;
    if (device->running) device->runtime->references--;
    device->running = device->joinable = device->start_wanted = false;
    device->opened = false;
    device->action = TRIVET_ACTION_NONE;
    device->deadline_ns = 0;
    device->users = 0;
    trivet_device_forget_replicas(device);
    const char *refusal = trivet_fork_driver_refusal();
    if (refusal && trivet_device_is_in_play(device))
        trivet_device_set_state(device, TRIVET_DEVICE_LOST, refusal);
    else if (device->state == TRIVET_DEVICE_STARTING)
        trivet_device_set_state(device, TRIVET_DEVICE_IDLE, "");
}

static void in_child(void *context) {
    trivet_runtime *runtime = context;
    trivet_pool_after_fork_in_child(runtime->services.pool);
    trivet_kernel_cache_after_fork_in_child(runtime->services.kernel_cache);
    trivet_workers_after_fork_in_child(runtime->services.workers);
    if (runtime->subjob_threads) trivet_workers_after_fork_in_child(runtime->subjob_threads);
    runtime->callbacks = 0;
    runtime->announcing = false;
    runtime->events_taken = runtime->events_queued;
    TRIVET_EACH_DEVICE (device, runtime) inherit_device(device);
    trivet_resident *resident;
    LIST_FOREACH (resident, &runtime->residents, link) {
        trivet_resident_init_locks(resident);
        if (resident->placement) trivet_placement_reset(resident->placement);
        if (resident->layout) trivet_layout_reset(resident->layout);
        resident->pins = 1;
        resident->uploads = 0;
    }
}

trivet_fork_guard trivet_runtime_fork_guard(trivet_runtime *runtime) {
    return (trivet_fork_guard){
        .before = before_fork, .in_parent = in_parent, .in_child = in_child, .context = runtime};
}
