#include "runtime/devices/lifetime.h"

#include "runtime/devices/device.h"

#include <stdlib.h>

enum { EXIT_POLL_NS = 10000000 };

static LIST_HEAD(, trivet_runtime) runtimes;
static bool guards_backend[TRIVET_MAX_BACKENDS];
static atomic_bool guards_main_thread, exiting;

bool trivet_process_is_exiting(void) { return exiting; }

/* Joins the device threads that have finished. True if one is still running and is not overdue. */
static bool join_finished_threads(void) {
    bool working = false;
    trivet_runtime *runtime;
    LIST_FOREACH (runtime, &runtimes, link) {
        TRIVET_EACH_DEVICE (device, runtime) {
            trivet_device_join_thread(device);
            working |= device->running && !trivet_device_is_overdue(device, trivet_now_ns());
        }
    }
    return working;
}

/* Waits for the device threads, since a compiler or driver crashes if its destructors run while a
 * thread is inside it. Mutes the host's callbacks, whose data may be destroyed already. */
static void before_exit(void) {
    trivet_process_lock();
    uint64_t longest_ns = 0;
    trivet_runtime *runtime;
    LIST_FOREACH (runtime, &runtimes, link) {
        runtime->muted = true;
        longest_ns = trivet_max(longest_ns, trivet_long_timeout_ns(runtime));
    }
    const uint64_t limit_ns = trivet_now_ns() + (exiting ? 0 : longest_ns);
    exiting = true;
    trivet_process_notify();
    while (join_finished_threads() && trivet_now_ns() < limit_ns) trivet_process_wait(EXIT_POLL_NS);
    trivet_process_unlock();
}

void trivet_guard_exit(const trivet_backend *backend) {
    size_t at = 0;
    while (trivet_backends[at] != backend) at++;
    /* Handlers run in reverse order, so each driver needs one of ours added after its own. */
    if (!guards_backend[at]) guards_backend[at] = atexit(before_exit) == 0;
}

static void before_main_thread_exits(void *unused) {
    (void)unused;
    before_exit();
}

void trivet_runtime_register(trivet_runtime *runtime) {
    /* A compiler adds more exit handlers as it works. Only this hook is sure to run before them. */
    if (!runtime->host_only && !guards_main_thread &&
        trivet_before_exit_handlers(before_main_thread_exits))
        guards_main_thread = true;
    runtime->references = 1;
    trivet_process_lock();
    LIST_INSERT_HEAD(&runtimes, runtime, link);
    trivet_fork_add_guard(&runtime->fork_guard);
    trivet_process_unlock();
}

static bool has_open_gpu(const trivet_runtime *runtime) {
    TRIVET_EACH_DEVICE (device, runtime) {
        if (device->opened && device != runtime->host) return true;
    }
    return false;
}

void trivet_runtime_release_and_unlock(trivet_runtime *runtime) {
    /* No GPU is closed during exit. Its runtime stays listed, so leak checkers can reach it. */
    const bool is_last = !--runtime->references && !(exiting && has_open_gpu(runtime));
    if (is_last) {
        LIST_REMOVE(runtime, link);
        trivet_fork_remove_guard(&runtime->fork_guard);
    }
    trivet_process_unlock();
    if (is_last) trivet_runtime_free(runtime);
}

void trivet_runtime_free(trivet_runtime *runtime) {
    const trivet_device *host = runtime->host;
    if (host && host->opened) host->backend->close(host->handle);
    for (trivet_device *device = runtime->devices, *next; device; device = next) {
        next = device->next;
        trivet_device_join_thread(device);
        trivet_device_forget_replicas(device);
        free(device);
    }
    for (trivet_set_name *name = runtime->set_names, *next; name; name = next) {
        next = name->next;
        free(name);
    }
    trivet_workers_destroy(runtime->subjob_threads);
    trivet_workers_destroy(runtime->services.workers);
    trivet_kernel_cache_destroy(runtime->services.kernel_cache);
    trivet_pool_destroy(runtime->services.pool);
    free(runtime);
}
