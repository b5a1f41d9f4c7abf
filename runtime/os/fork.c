#include "runtime/os/fork.h"

#include "runtime/base/support.h"
#include "runtime/os/process_lock.h"
#include "runtime/os/rwlock.h"

static TAILQ_HEAD(, trivet_fork_guard) guards = TAILQ_HEAD_INITIALIZER(guards);
static trivet_rwlock changes; /* changes share it, and a fork takes it exclusively */
static bool has_handlers, drivers_started, drivers_inherited;

void trivet_fork_add_guard(trivet_fork_guard *guard) { TAILQ_INSERT_TAIL(&guards, guard, link); }
void trivet_fork_remove_guard(trivet_fork_guard *guard) { TAILQ_REMOVE(&guards, guard, link); }
void trivet_fork_hold_off(void) { trivet_rwlock_begin_read(&changes); }
void trivet_fork_allow(void) { trivet_rwlock_end_read(&changes); }

static void init_waits(void) {
    trivet_process_lock_init();
    trivet_rwlock_init(&changes);
}

static void before_fork(void) {
    trivet_rwlock_begin_write(&changes);
    trivet_process_lock();
    trivet_fork_guard *guard;
    TAILQ_FOREACH (guard, &guards, link) guard->before(guard->context);
}

static void after_fork_in_parent(void) {
    trivet_fork_guard *guard;
    TAILQ_FOREACH (guard, &guards, link) guard->in_parent(guard->context);
    trivet_process_unlock();
    trivet_rwlock_end_write(&changes);
}

static void after_fork_in_child(void) {
    init_waits();
    /* One vendor's drivers share state, so if the parent loaded any driver, all are refused. */
    drivers_inherited = drivers_started;
    trivet_fork_guard *guard;
    TAILQ_FOREACH (guard, &guards, link) guard->in_child(guard->context);
    trivet_process_unlock();
}

const char *trivet_fork_driver_refusal(void) {
    return drivers_inherited
               ? "the parent process had started a driver, which cannot survive a fork"
               : NULL;
}

trivet_status trivet_fork_claim_drivers(trivet_error *error) {
    const char *refusal = trivet_fork_driver_refusal();
    if (refusal) return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s", refusal);
    drivers_started = true;
    return TRIVET_OK;
}

static void init_once(void) {
    init_waits();
    has_handlers = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

trivet_status trivet_fork_init(trivet_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
    return has_handlers ? TRIVET_OK : trivet_out_of_memory(error);
}
