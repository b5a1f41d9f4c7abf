#include "runtime/os/cancel.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

enum { CHECK_INTERVAL_NS = 10000000 };

static _Thread_local struct {
    trivet_cancel_check check;
    uint64_t due_ns; /* 0 until the first time that it is asked */
    unsigned deferrals;
    bool is_cancelled;
} own;

trivet_cancel_check trivet_set_cancel_check(trivet_cancel_check check) {
    const trivet_cancel_check earlier = own.check;
    own.check = check;
    own.due_ns = 0;
    own.is_cancelled = false;
    return earlier;
}

bool trivet_may_be_cancelled(void) { return own.check.is_cancelled && !own.deferrals; }
void trivet_cancel_defer(void) { own.deferrals++; }
void trivet_cancel_resume(void) { own.deferrals--; }

static bool ask(bool at_once) {
    if (own.is_cancelled || !trivet_may_be_cancelled()) return own.is_cancelled;
    const uint64_t now_ns = trivet_now_ns();
    if (!own.due_ns) own.due_ns = now_ns + CHECK_INTERVAL_NS;
    if (now_ns < own.due_ns && !at_once) return false;
    const trivet_float_mode mode = trivet_float_mode_enter();
    own.is_cancelled = own.check.is_cancelled(own.check.user_data);
    trivet_float_mode_leave(mode);
    own.due_ns = trivet_now_ns() + CHECK_INTERVAL_NS;
    return own.is_cancelled;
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
