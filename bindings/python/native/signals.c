/* Runs Python's signal handlers during a long call, as the library's cancel check. Python runs them
 * on its main thread only, and with the GIL, which other threads may be slow to give up. */
#include "native.h"

#include <pthread.h>
#include <time.h>

enum {
    /* A call that is younger is about to end anyway, even if it asks before it commits. */
    SHORT_CALL_NS = 5000000,
    /* After a wait for the GIL, the call works this many times as long before it waits again... */
    WORK_PER_WAIT = 20,
    /* ...but only this long, so that Ctrl-C stays prompt... */
    LONGEST_WORK_NS = 100000000,
    /* ...unless the wait itself was too long for that. */
    LEAST_WORK_PER_WAIT = 3
};

/* The GIL guards these. */
static unsigned long main_thread;
static const trivet_py_call *interrupted; /* the innermost call that is running handlers */

static int note_main_thread(void *Py_UNUSED(argument)) {
    main_thread = PyThread_get_thread_ident();
    return 0;
}

static void after_fork_in_child(void) {
    interrupted = NULL;
    (void)note_main_thread(NULL);
}

bool trivet_py_signals_setup(void) {
    /* Any thread may import the package, but a pending call runs on the main one. */
    return (Py_AddPendingCall(note_main_thread, NULL) == 0 &&
            pthread_atfork(NULL, NULL, after_fork_in_child) == 0) ||
           PyErr_NoMemory();
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* It lags by a few milliseconds, but costs a small call next to nothing. */
static uint64_t coarse_ns(void) { return read_clock(CLOCK_MONOTONIC_COARSE); }

/* The pending exception is put aside meanwhile: that of a warning which was made an error. */
static void run_handlers(trivet_py_call *call) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    call->interrupted_before = interrupted;
    interrupted = call;
    if (PyErr_CheckSignals() < 0)
        PyErr_Fetch(&call->raised.type, &call->raised.value, &call->raised.traceback);
    interrupted = call->interrupted_before;
    PyErr_Restore(type, value, traceback);
}

/* The object on which a call takes its turn among others of these, or NULL. */
static PyObject *turn_of(const trivet_py_call *call) {
    static const char *const names[] = {
        "table_insert",  "table_update",  "table_remove",         "roster_insert", "roster_update",
        "roster_remove", "roster_assign", "roster_restore_holds", "reader_read",   "reader_skip",
        "writer_write",  "writer_commit", "snapshot_add",         "snapshot_save", NULL};
    for (size_t at = 0; names[at] && PyTuple_Size(call->args); at++)
        if (strcmp(call->name, names[at]) == 0) return PyTuple_GetItem(call->args, 0);
    return NULL;
}

bool trivet_py_check_reentry(const trivet_py_call *call) {
    if (!interrupted || PyThread_get_thread_ident() != main_thread) return true;
    const PyObject *object = turn_of(call);
    for (const trivet_py_call *outer = interrupted; object && outer;
         outer = outer->interrupted_before)
        if (turn_of(outer) == object)
            return trivet_py_fail(
                TRIVET_ERROR_BUSY,
                "a signal's handler cannot change what the call that it interrupted is changing");
    return true;
}

static bool is_interrupted(void *user_data) {
    trivet_py_call *call = user_data;
    if (call->raised.type || coarse_ns() < call->next_check_ns) return call->raised.type;
    const uint64_t began_ns = read_clock(CLOCK_MONOTONIC);
    PyEval_RestoreThread(call->thread);
    const uint64_t wait_ns = read_clock(CLOCK_MONOTONIC) - began_ns;
    run_handlers(call);
    call->thread = PyEval_SaveThread();
    const uint64_t work_ns = Py_MIN(WORK_PER_WAIT * wait_ns, LONGEST_WORK_NS);
    call->next_check_ns = coarse_ns() + Py_MAX(work_ns, LEAST_WORK_PER_WAIT * wait_ns);
    return call->raised.type;
}

void trivet_py_pause(trivet_py_call *call) {
    call->is_watched = PyThread_get_thread_ident() == main_thread;
    call->thread = PyEval_SaveThread();
    if (!call->is_watched) return;
    call->next_check_ns = coarse_ns() + SHORT_CALL_NS;
    call->earlier_check = trivet_set_cancel_check((trivet_cancel_check){is_interrupted, call});
}

void trivet_py_end_pause(trivet_py_call *call) {
    if (call->is_watched) trivet_set_cancel_check(call->earlier_check);
    PyEval_RestoreThread(call->thread);
}
