#include "runtime/devices/process.h"

#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/dispatch/sharing/layout.h"
#include "runtime/os/platform.h"

#include <stdlib.h>

#define SECOND_NS UINT64_C(1000000000)

static const char forked[] = "the parent process had started a driver, which cannot survive a fork";

static struct {
    pthread_once_t once;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    trivet_rwlock changes; /* shared by changes, and taken whole by fork */
    LIST_HEAD(, trivet_fleet) fleets;
    LIST_HEAD(, trivet_fork_guard) guards;
    bool handles_fork;
    bool drivers_started, drivers_inherited;
    bool guards_backend[TRIVET_MAX_BACKENDS];
    atomic_bool guards_main_thread, exiting;
} process = {.once = PTHREAD_ONCE_INIT, .mutex = PTHREAD_MUTEX_INITIALIZER};

void trivet_process_lock(void) { pthread_mutex_lock(&process.mutex); }
void trivet_process_unlock(void) { pthread_mutex_unlock(&process.mutex); }
void trivet_process_notify(void) { pthread_cond_broadcast(&process.changed); }
void trivet_process_begin_change(void) { trivet_rwlock_begin_read(&process.changes); }
void trivet_process_end_change(void) { trivet_rwlock_end_read(&process.changes); }
bool trivet_process_is_exiting(void) { return process.exiting; }

void trivet_process_wait(uint64_t ns) {
    trivet_condition_wait_until(&process.changed, &process.mutex, trivet_now_ns() + ns);
}

static void init_waits(void) {
    trivet_condition_init(&process.changed);
    trivet_rwlock_init(&process.changes);
}

static void before_fork(void) {
    trivet_rwlock_begin_write(&process.changes);
    trivet_process_lock();
    trivet_fleet *fleet;
    LIST_FOREACH (fleet, &process.fleets, link) {
        if (fleet->subjob_threads) trivet_workers_before_fork(fleet->subjob_threads);
        trivet_workers_before_fork(fleet->services.workers);
        trivet_kernel_cache_before_fork(fleet->services.kernel_cache);
        trivet_pool_before_fork(fleet->services.pool);
    }
    trivet_fork_guard *guard;
    LIST_FOREACH (guard, &process.guards, link) guard->before(guard->context);
}

static void after_fork_in_parent(void) {
    trivet_fork_guard *guard;
    LIST_FOREACH (guard, &process.guards, link) guard->in_parent(guard->context);
    trivet_fleet *fleet;
    LIST_FOREACH (fleet, &process.fleets, link) {
        trivet_pool_after_fork_in_parent(fleet->services.pool);
        trivet_kernel_cache_after_fork_in_parent(fleet->services.kernel_cache);
        trivet_workers_after_fork_in_parent(fleet->services.workers);
        if (fleet->subjob_threads) trivet_workers_after_fork_in_parent(fleet->subjob_threads);
    }
    trivet_process_unlock();
    trivet_rwlock_end_write(&process.changes);
}

/* Forgets the threads that are gone, and what the drivers hold. */
static void inherit_device(trivet_device *device) {
    if (device->role == TRIVET_ROLE_HOST) return;
    if (device->running) device->fleet->holders--;
    device->running = device->joinable = device->start_wanted = false;
    device->opened = false;
    device->action = TRIVET_ACTION_NONE;
    device->deadline_ns = 0;
    device->users = 0;
    trivet_device_forget_replicas(device);
    if (process.drivers_inherited && trivet_device_is_in_play(device))
        trivet_device_set_state(device, TRIVET_DEVICE_LOST, forked);
    else if (device->state == TRIVET_DEVICE_STARTING)
        trivet_device_set_state(device, TRIVET_DEVICE_IDLE, "");
}

static void inherit_fleet(trivet_fleet *fleet) {
    trivet_pool_after_fork_in_child(fleet->services.pool);
    trivet_kernel_cache_after_fork_in_child(fleet->services.kernel_cache);
    trivet_workers_after_fork_in_child(fleet->services.workers);
    if (fleet->subjob_threads) trivet_workers_after_fork_in_child(fleet->subjob_threads);
    fleet->callbacks = 0;
    fleet->announcing = false;
    fleet->events_taken = fleet->events_queued;
    TRIVET_EACH_DEVICE (device, fleet) inherit_device(device);
    trivet_resident *resident;
    LIST_FOREACH (resident, &fleet->residents, link) {
        trivet_rwlock_init(&resident->lock);
        if (resident->placement) trivet_placement_reset(resident->placement);
        if (resident->layout) trivet_layout_reset(resident->layout);
        resident->pins = 1;
        resident->uploads = 0;
    }
}

static void after_fork_in_child(void) {
    init_waits();
    /* One vendor's drivers share state, so to have started any of them rules out all. */
    process.drivers_inherited = process.drivers_started;
    trivet_fleet *fleet;
    LIST_FOREACH (fleet, &process.fleets, link) inherit_fleet(fleet);
    trivet_fork_guard *guard;
    LIST_FOREACH (guard, &process.guards, link) guard->in_child(guard->context);
    trivet_process_unlock();
}

/* Joins each device's thread that has finished, and returns whether any is still worth a wait. */
static bool reap_devices(void) {
    bool working = false;
    trivet_fleet *fleet;
    LIST_FOREACH (fleet, &process.fleets, link) {
        TRIVET_EACH_DEVICE (device, fleet) {
            trivet_device_join_thread(device);
            working |= device->running && !trivet_device_is_overdue(device, trivet_now_ns());
        }
    }
    return working;
}

/* A compiler or driver crashes if its destructors run while one of our threads is inside it. The
 * host's callbacks may be past their end too. */
static void before_exit(void) {
    trivet_process_lock();
    uint64_t longest_ns = 0;
    trivet_fleet *fleet;
    LIST_FOREACH (fleet, &process.fleets, link) {
        fleet->muted = true;
        longest_ns = trivet_max(longest_ns, trivet_long_timeout_ns(fleet));
    }
    const uint64_t limit_ns = trivet_now_ns() + (process.exiting ? 0 : longest_ns);
    process.exiting = true;
    trivet_process_notify();
    while (reap_devices() && trivet_now_ns() < limit_ns) trivet_process_wait(SECOND_NS / 100);
    trivet_process_unlock();
}

void trivet_process_guard_exit(const trivet_backend *backend) {
    size_t at = 0;
    while (trivet_backends[at] != backend) at++;
    /* Handlers run last first, so each driver needs one of ours after its own. */
    if (!process.guards_backend[at]) process.guards_backend[at] = atexit(before_exit) == 0;
}

static void before_main_thread_exits(void *unused) {
    (void)unused;
    before_exit();
}

void trivet_process_add(trivet_fleet *fleet) {
    /* A compiler adds exit handlers as it works, which only this is sure to come before. */
    if (!fleet->host_only && !process.guards_main_thread &&
        trivet_before_exit_handlers(before_main_thread_exits))
        process.guards_main_thread = true;
    trivet_process_lock();
    LIST_INSERT_HEAD(&process.fleets, fleet, link);
    trivet_process_unlock();
}

void trivet_process_remove(trivet_fleet *fleet) { LIST_REMOVE(fleet, link); }

void trivet_process_add_guard(trivet_fork_guard *guard) {
    trivet_process_lock();
    LIST_INSERT_HEAD(&process.guards, guard, link);
    trivet_process_unlock();
}

void trivet_process_remove_guard(trivet_fork_guard *guard) {
    trivet_process_lock();
    LIST_REMOVE(guard, link);
    trivet_process_unlock();
}

trivet_status trivet_process_claim_drivers(trivet_error *error) {
    if (process.drivers_inherited)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s", forked);
    process.drivers_started = true;
    return TRIVET_OK;
}

static void init_once(void) {
    init_waits();
    process.handles_fork =
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

trivet_status trivet_process_init(trivet_error *error) {
    pthread_once(&process.once, init_once);
    return process.handles_fork ? TRIVET_OK : trivet_out_of_memory(error);
}
