/* Creates, locks and destroys residents. */
#include "runtime/dispatch/dispatch.h"

#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/events.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/sharing/balance.h"
#include "runtime/dispatch/sharing/layout.h"
#include "runtime/os/cancel.h"

#include <stdlib.h>
#include <time.h>

enum { FIRST_PAUSE_NS = 20000, SHORT_HOLD_NS = 1000000, MOST_OUTWAITED = 8 };

/* Allocates the state that the runtime's kind of dispatch needs. False if there is no memory. */
static bool create_dispatch_state(trivet_resident *resident) {
    const trivet_choice *choice = &resident->runtime->choice;
    if (choice->shares) {
        resident->layout = trivet_layout_create();
        resident->balance = trivet_balance_create();
        if (resident->layout) resident->shards = resident->layout->rows;
        return resident->layout && resident->balance;
    }
    if (choice->automatic) resident->placement = trivet_placement_create();
    return !choice->automatic || resident->placement;
}

trivet_status trivet_resident_create(trivet_runtime *runtime, trivet_operation operation,
                                     const void *host_copy, trivet_resident **out_resident,
                                     trivet_error *error) {
    return trivet_resident_create_versioned(runtime, operation, host_copy, NULL, out_resident,
                                            error);
}

trivet_status trivet_resident_create_versioned(trivet_runtime *runtime, trivet_operation operation,
                                               const void *shape, void *first,
                                               trivet_resident **out_resident,
                                               trivet_error *error) {
    trivet_resident *resident = calloc(1, sizeof *resident);
    if (!resident) trivet_release(first);
    if (!resident) return trivet_out_of_memory(error);
    resident->runtime = runtime;
    resident->operation = operation;
    resident->host_copy = shape;
    resident->is_versioned = first;
    resident->latest = first;
    resident->version = 1;
    resident->pins = 1;
    trivet_resident_init_locks(resident);
    if (!create_dispatch_state(resident)) {
        trivet_resident_free(resident);
        return trivet_out_of_memory(error);
    }
    trivet_process_lock();
    LIST_INSERT_HEAD(&runtime->residents, resident, link);
    trivet_process_unlock();
    *out_resident = resident;
    return TRIVET_OK;
}

/* Waits for the devices to free the replicas, unless they are busy with other work or stuck. */
static void retire(trivet_resident *resident) {
    trivet_runtime *runtime = resident->runtime;
    bool has_replica[TRIVET_MAX_DEVICES];
    trivet_process_lock();
    resident->retired = true;
    for (size_t slot = 0; slot < TRIVET_MAX_DEVICES; slot++) {
        trivet_replica *replica = resident->replicas[slot];
        has_replica[slot] = replica;
        if (replica) replica->wanted = false;
    }
    trivet_resident_unpin(resident);
    TRIVET_EACH_DEVICE (device, runtime) {
        if (device->role == TRIVET_ROLE_DEVICE && has_replica[device->slot])
            trivet_device_thread_await_cleanup(device);
    }
    trivet_events_deliver_and_unlock(runtime);
}

void trivet_resident_destroy(trivet_resident *resident, trivet_free_owner *release, void *owner) {
    if (!resident) {
        if (release) release(owner);
        return;
    }
    resident->release = release;
    resident->owner = owner;
    retire(resident);
}

bool trivet_resident_belongs_to(const trivet_resident *resident, const trivet_runtime *runtime) {
    return resident->runtime == runtime;
}

/* Also counts this thread as a caller. */
bool trivet_resident_has_one_caller(trivet_resident *resident) {
    const uintptr_t self = (uintptr_t)pthread_self();
    uintptr_t known = atomic_load_explicit(&resident->caller, memory_order_relaxed);
    if (known == self || known == UINTPTR_MAX) return known == self;
    if (!known && atomic_compare_exchange_strong(&resident->caller, &known, self)) return true;
    resident->caller = UINTPTR_MAX;
    return false;
}

void trivet_resident_begin_read(trivet_resident *resident) {
    (void)trivet_resident_has_one_caller(resident);
    trivet_rwlock_begin_read(&resident->lock);
}

void trivet_resident_end_read(trivet_resident *resident) {
    trivet_rwlock_end_read(&resident->lock);
}

void trivet_resident_begin_exclusive(trivet_resident *resident) {
    (void)trivet_resident_has_one_caller(resident);
    trivet_rwlock_begin_write(&resident->lock);
    trivet_fork_hold_off();
}

void trivet_resident_end_exclusive(trivet_resident *resident) {
    trivet_fork_allow();
    trivet_rwlock_end_write(&resident->lock);
}

/* Waits for uploads without the resident's lock, so that readers can run meanwhile. */
void trivet_resident_begin_write(trivet_resident *resident) {
    for (;;) {
        trivet_resident_begin_exclusive(resident);
        trivet_process_lock();
        if (!resident->uploads) break;
        trivet_resident_end_exclusive(resident);
        while (resident->uploads) trivet_process_wait(resident->runtime->timeout_ns);
        trivet_process_unlock();
    }
    resident->changing = true;
    trivet_process_unlock();
}

void trivet_resident_end_write(trivet_resident *resident) {
    trivet_process_lock();
    resident->changing = false;
    resident->version++;
    TRIVET_EACH_DEVICE (device, resident->runtime) {
        trivet_replica *replica =
            device->role == TRIVET_ROLE_DEVICE ? resident->replicas[device->slot] : NULL;
        if (replica && replica->wanted && trivet_device_thread_wake(device, NULL) != TRIVET_OK)
            replica->wanted = false;
    }
    trivet_process_unlock();
    trivet_resident_end_exclusive(resident);
}

/* A place in a lock's queue cannot be given up. So a call that may be cancelled first waits outside
 * it, while one holder after another keeps the lock for long. That is bounded, or it could starve.
 */
static trivet_status take_unless_cancelled(trivet_rwlock *lock, trivet_error *error) {
    uint64_t pause_ns = SHORT_HOLD_NS;
    for (size_t holders = 0; holders < MOST_OUTWAITED && pause_ns >= SHORT_HOLD_NS; holders++) {
        const unsigned holder = lock->writers_out;
        for (pause_ns = FIRST_PAUSE_NS;
             lock->writers_in != holder && lock->writers_out == holder && trivet_may_be_cancelled();
             pause_ns = trivet_min(2 * pause_ns, SHORT_HOLD_NS)) {
            nanosleep(&(struct timespec){.tv_nsec = (long)pause_ns}, NULL);
            TRIVET_TRY(trivet_check_cancelled(error));
        }
    }
    trivet_rwlock_begin_write(lock);
    return TRIVET_OK;
}

trivet_status trivet_resident_await_long_write(trivet_resident *resident, trivet_error *error) {
    return take_unless_cancelled(&resident->long_turn, error);
}

trivet_status trivet_resident_await_turn(trivet_resident *resident, trivet_error *error) {
    return take_unless_cancelled(&resident->turn, error);
}

void trivet_resident_end_long_write(trivet_resident *resident) {
    trivet_rwlock_end_write(&resident->long_turn);
}

void trivet_resident_begin_turn(trivet_resident *resident) {
    trivet_rwlock_begin_write(&resident->turn);
}

void trivet_resident_end_turn(trivet_resident *resident) {
    trivet_rwlock_end_write(&resident->turn);
}

const void *trivet_resident_pin_version(trivet_resident *resident) {
    (void)trivet_resident_has_one_caller(resident);
    return trivet_resident_take_host_copy(resident);
}

void *trivet_resident_latest_version(const trivet_resident *resident) { return resident->latest; }

void trivet_resident_publish(trivet_resident *resident, void *version) {
    trivet_release(resident->latest);
    resident->latest = version;
}
