#include "runtime/os/cancel.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

typedef struct cancel_state {
    trivet_cancel_check check;
    uint64_t due_ns; /* 0 until the first time that it is asked */
    unsigned deferrals;
    bool is_cancelled, ignores_clock;
    atomic_bool *shared;         /* with the threads that work for this one */
    const atomic_bool *followed; /* on such a thread */
} cancel_state;

static _Thread_local cancel_state own;

trivet_cancel_check trivet_set_cancel_check(trivet_cancel_check check) {
    const trivet_cancel_check earlier = own.check;
    own.check = check;
    own.due_ns = 0;
    own.is_cancelled = false;
    return earlier;
}

static bool runs_check(void) { return own.check.is_cancelled && !own.deferrals; }

bool trivet_may_be_cancelled(void) { return runs_check() || own.followed; }
void trivet_cancel_defer(void) { own.deferrals++; }
void trivet_cancel_resume(void) { own.deferrals--; }
void trivet_cancel_follow(const atomic_bool *flag) { own.followed = flag; }
void trivet_cancel_ignore_clock(void) { own.ignores_clock = true; }

const atomic_bool *trivet_cancel_share(atomic_bool *room) {
    if (!own.check.is_cancelled) return own.followed;
    if (!own.shared) {
        atomic_init(room, own.is_cancelled);
        own.shared = room;
    }
    return own.shared;
}

void trivet_cancel_unshare(const atomic_bool *room) {
    if (own.shared == room) own.shared = NULL;
}

/* Calls that the check makes start afresh, so cancelling one of them cannot reach the workers of
 * this one. */
static bool run_check(void) {
    const cancel_state interrupted = own;
    own = (cancel_state){0};
    const trivet_float_mode mode = trivet_float_mode_enter();
    const bool is_cancelled = interrupted.check.is_cancelled(interrupted.check.user_data);
    trivet_float_mode_leave(mode);
    own = interrupted;
    own.is_cancelled = is_cancelled;
    own.due_ns = trivet_coarse_ns() + TRIVET_CANCEL_INTERVAL_NS;
    if (is_cancelled && own.shared) atomic_store(own.shared, true);
    return is_cancelled;
}

static bool ask(bool at_once) {
    if (own.followed) return atomic_load(own.followed);
    if (own.is_cancelled || !runs_check()) return own.is_cancelled;
    if (at_once || own.ignores_clock) return run_check();
    const uint64_t now_ns = trivet_coarse_ns();
    if (!own.due_ns) own.due_ns = now_ns + TRIVET_CANCEL_INTERVAL_NS;
    return now_ns >= own.due_ns && run_check();
}

bool trivet_is_cancelled(void) { return ask(false); }

static trivet_status status_of(bool is_cancelled, trivet_error *error) {
    return is_cancelled ? TRIVET_FAIL(error, TRIVET_ERROR_CANCELLED, "the call was cancelled")
                        : TRIVET_OK;
}

trivet_status trivet_check_cancelled(trivet_error *error) { return status_of(ask(false), error); }

trivet_status trivet_check_cancelled_now(trivet_error *error) {
    return status_of(ask(true), error);
}
