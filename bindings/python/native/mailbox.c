/* Carries log lines and events from the library's threads to a Python thread.
 *
 * The library's threads never enter Python. They may hold locks that the holder of the GIL waits
 * for, they may outlive the interpreter, and any Python code can call the runtime through the
 * garbage collector. Posting takes no lock either, so a fork cannot catch it half done. */
#include "native.h"

#include <stdatomic.h>

/* Log lines are dropped once this many wait for Python. Events never are. */
enum { MOST_WAITING = 65536, EVENT = -1 };

typedef struct notice {
    struct notice *next;
    void *address;
    int level; /* a trivet_log_level, or EVENT */
    trivet_device_info device;
    char text[];
} notice;

static _Atomic(notice *) newest;
static atomic_size_t waiting;
/* A lock used as a semaphore: held while nothing is new. `signalled` prevents a double release. */
static PyThread_type_lock wakeup;
static atomic_bool signalled;

static void post(void *address, int level, const char *text, const trivet_device_info *device) {
    const size_t bytes = strlen(text) + 1;
    notice *sent = calloc(1, sizeof *sent + bytes);
    if (!sent) return;
    sent->address = address;
    sent->level = level;
    if (device) sent->device = *device;
    memcpy(sent->text, text, bytes);
    waiting++;
    sent->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &sent->next, sent)) continue;
    if (wakeup && !atomic_exchange(&signalled, true)) PyThread_release_lock(wakeup);
}

void trivet_py_post_log(void *user_data, trivet_log_level level, const char *message) {
    if (waiting < MOST_WAITING) post(user_data, (int)level, message, NULL);
}

void trivet_py_post_event(void *user_data, const trivet_device_info *device) {
    post(user_data, EVENT, "", device);
}

/* Call once in each process, before any runtime posts. The parent's `wakeup` may be in any state,
 * so a child makes a new one. */
static PyObject *mailbox_open(trivet_py_call *Py_UNUSED(call), PyObject *Py_UNUSED(args)) {
    PyThread_type_lock fresh = PyThread_allocate_lock();
    if (!fresh) return PyErr_NoMemory();
    PyThread_acquire_lock(fresh, NOWAIT_LOCK);
    wakeup = fresh;
    signalled = false;
    return Py_NewRef(Py_None);
}

static PyObject *mailbox_wait(trivet_py_call *call, PyObject *Py_UNUSED(args)) {
    if (wakeup) WITHOUT_GIL(call, PyThread_acquire_lock(wakeup, WAIT_LOCK));
    signalled = false;
    return Py_NewRef(Py_None);
}

static bool append(PyObject *list, const notice *taken) {
    PyObject *content =
        taken->level == EVENT ? trivet_py_device(&taken->device) : trivet_py_text(taken->text);
    PyObject *item =
        Py_BuildValue("NiN", PyLong_FromVoidPtr(taken->address), taken->level, content);
    const bool added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return added;
}

static PyObject *mailbox_take(trivet_py_call *Py_UNUSED(call), PyObject *Py_UNUSED(args)) {
    PyObject *list = PyList_New(0);
    if (!list) return NULL;
    for (notice *taken = atomic_exchange(&newest, NULL); taken;) {
        notice *next = taken->next;
        if (list && !append(list, taken)) Py_CLEAR(list);
        free(taken);
        waiting--;
        taken = next;
    }
    if (list) PyList_Reverse(list);
    return list;
}

trivet_py_function trivet_py_mailbox_functions[] = {
    FUNCTION(mailbox_open), FUNCTION(mailbox_wait), FUNCTION(mailbox_take), {{0}, NULL}};
