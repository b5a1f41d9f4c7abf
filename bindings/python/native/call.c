#include "native.h"

#include <stdarg.h>

static void release_all(trivet_py_call *call) {
    while (call->kept_count) Py_DECREF(call->kept[--call->kept_count]);
    Py_XDECREF(call->overflow);
    while (call->used_count) trivet_py_done(call->used[--call->used_count]);
}

PyObject *trivet_py_enter(PyObject *function, PyObject *args) {
    const trivet_py_function *entry = PyCapsule_GetPointer(function, NULL);
    /* Not zeroed whole: clearing the error buffer would measurably slow a forward pass. */
    trivet_py_call call;
    call.kept_count = call.used_count = 0;
    call.overflow = NULL;
    call.raised.type = NULL;
    call.name = entry->definition.ml_name;
    call.args = args;
    PyObject *result = trivet_py_check_reentry(&call) ? entry->body(&call, args) : NULL;
    if (call.raised.type) {
        Py_CLEAR(result);
        PyErr_Restore(call.raised.type, call.raised.value, call.raised.traceback);
    }
    release_all(&call);
    return result;
}

trivet_py_call *trivet_py_retain(const trivet_py_call *call) {
    trivet_py_call *copy = PyMem_Malloc(sizeof *copy);
    if (!copy) return (void *)PyErr_NoMemory();
    copy->kept_count = call->kept_count;
    copy->used_count = call->used_count;
    copy->accepted = NULL;
    copy->overflow = Py_XNewRef(call->overflow);
    for (size_t i = 0; i < call->kept_count; i++) copy->kept[i] = Py_NewRef(call->kept[i]);
    for (size_t i = 0; i < call->used_count; i++)
        copy->used[i] = trivet_py_use_again(call->used[i]);
    return copy;
}

void trivet_py_release(trivet_py_call *retained) {
    release_all(retained);
    PyMem_Free(retained);
}

static bool keep_in_overflow(trivet_py_call *call, PyObject *reference) {
    if (!call->overflow) call->overflow = PyList_New(0);
    return call->overflow && PyList_Append(call->overflow, reference) == 0;
}

PyObject *trivet_py_keep(trivet_py_call *call, PyObject *reference) {
    if (!reference) return NULL;
    if (call->kept_count < TRIVET_PY_MOST_KEPT) return call->kept[call->kept_count++] = reference;
    const bool kept = keep_in_overflow(call, reference);
    Py_DECREF(reference);
    return kept ? reference : NULL;
}

void *trivet_py_allocate(trivet_py_call *call, size_t count, size_t size) {
    if (count >= PY_SSIZE_T_MAX / size) return PyErr_NoMemory();
    const Py_ssize_t bytes = (Py_ssize_t)((count ? count : 1) * size);
    PyObject *memory = trivet_py_keep(call, PyByteArray_FromStringAndSize(NULL, bytes));
    return memory ? PyByteArray_AsString(memory) : NULL;
}

static void drop_context(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

PyObject *trivet_py_capsule(trivet_py_call *call, void *value, const char *name) {
    for (size_t i = 0; i < call->kept_count; i++)
        if (!keep_in_overflow(call, call->kept[i])) return NULL;
    PyObject *capsule = PyCapsule_New(value, name, drop_context);
    if (capsule) PyCapsule_SetContext(capsule, Py_XNewRef(call->overflow));
    return capsule;
}

bool trivet_py_fail(trivet_status status, const char *message) {
    PyObject *errors = PyImport_ImportModule("trivet._errors");
    if (!errors) return false;
    PyObject *exception = PyObject_CallMethod(errors, "from_status", "sN",
                                              trivet_status_name(status), trivet_py_text(message));
    Py_DECREF(errors);
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return false;
}

bool trivet_py_resume(trivet_py_call *call, trivet_status status) {
    trivet_py_end_pause(call);
    return status == TRIVET_OK || trivet_py_fail(status, call->error.message);
}

bool trivet_py_refuse(const char *format, ...) {
    char message[TRIVET_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    PyOS_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return trivet_py_fail(TRIVET_ERROR_ARGUMENT, message);
}

bool trivet_py_refuse_type(const char *format, ...) {
    PyObject *errors = PyImport_ImportModule("trivet._errors");
    PyObject *kind = errors ? PyObject_GetAttrString(errors, "WrongTypeError") : NULL;
    va_list arguments;
    va_start(arguments, format);
    if (kind) PyErr_FormatV(kind, format, arguments);
    va_end(arguments);
    Py_XDECREF(kind);
    Py_XDECREF(errors);
    return false;
}
