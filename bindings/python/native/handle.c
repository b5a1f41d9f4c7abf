#include "native.h"

/* The GIL guards every field. */
struct trivet_py_handle {
    PyObject base;
    const trivet_py_kind *kind;
    void *object;
    trivet_py_handle *owner; /* in use for as long as `object` exists */
    size_t users;            /* calls under way, and handles that it owns */
    bool closed;
};

static PyTypeObject *handle_type;

static void destroy(const trivet_py_kind *kind, void *object, const trivet_py_handle *owner) {
    void *owner_object = owner ? owner->object : NULL;
    PyThreadState *thread = PyEval_SaveThread();
    kind->destroy(object, owner_object);
    PyEval_RestoreThread(thread);
}

/* If this destroys the object, it returns the owner, whose use the caller must end. */
static trivet_py_handle *destroy_if_unused(trivet_py_handle *handle) {
    if (!handle->closed || handle->users || !handle->object) return NULL;
    void *object = handle->object;
    handle->object = NULL;
    destroy(handle->kind, object, handle->owner);
    return handle->owner;
}

trivet_py_handle *trivet_py_use_again(trivet_py_handle *handle) {
    Py_INCREF(&handle->base);
    handle->users++;
    return handle;
}

static trivet_py_handle *start_use(PyObject *given) {
    return trivet_py_use_again((trivet_py_handle *)given);
}

void trivet_py_done(trivet_py_handle *handle) {
    while (handle) {
        handle->users--;
        trivet_py_handle *owner = destroy_if_unused(handle);
        Py_DECREF(&handle->base);
        handle = owner;
    }
}

static void close_handle(PyObject *given) {
    trivet_py_handle *handle = (trivet_py_handle *)given;
    handle->closed = true;
    trivet_py_done(destroy_if_unused(handle));
}

static void deallocate(PyObject *handle) {
    close_handle(handle);
    PyObject_Free(handle);
    Py_DECREF((PyObject *)handle_type);
}

bool trivet_py_handle_setup(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)deallocate}, {0}};
    static PyType_Spec spec = {.name = "trivet._native.Handle",
                               .basicsize = sizeof(trivet_py_handle),
                               .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && PyModule_AddType(module, handle_type) == 0;
}

bool trivet_py_is_handle(PyObject *given) { return Py_TYPE(given) == handle_type; }

PyObject *trivet_py_wrap(const trivet_py_kind *kind, void *object, PyObject *owner) {
    trivet_py_handle *handle = (trivet_py_handle *)PyType_GenericAlloc(handle_type, 0);
    if (!handle) {
        destroy(kind, object, (trivet_py_handle *)owner);
        return NULL;
    }
    handle->kind = kind;
    handle->object = object;
    handle->owner = owner ? start_use(owner) : NULL;
    return &handle->base;
}

PyObject *trivet_py_owner(PyObject *handle) {
    return (PyObject *)((trivet_py_handle *)handle)->owner;
}

void trivet_py_set_owner(PyObject *handle, PyObject *owner) {
    trivet_py_handle *self = (trivet_py_handle *)handle;
    trivet_py_handle *previous = self->owner;
    self->owner = start_use(owner);
    trivet_py_done(previous);
}

void *trivet_py_use(trivet_py_call *call, PyObject *handle, const trivet_py_kind *kind) {
    const trivet_py_handle *self = (trivet_py_handle *)handle;
    if (!trivet_py_is_handle(handle) || (kind && self->kind != kind))
        return PyErr_Format(PyExc_TypeError, "expected a %s", kind ? kind->name : "handle");
    if (call->used_count == TRIVET_PY_MOST_USED)
        return PyErr_Format(PyExc_SystemError, "one call uses too many handles");
    if (self->closed) {
        trivet_error_set(&call->error, TRIVET_ERROR_CLOSED, "the %s is closed", self->kind->name);
        trivet_py_fail(call->error.status, call->error.message);
        return NULL;
    }
    call->used[call->used_count++] = start_use(handle);
    return self->object;
}

void *trivet_py_use_sole(trivet_py_call *call, PyObject *args, const trivet_py_kind *kind) {
    PyObject *handle = NULL;
    return PyArg_ParseTuple(args, "O", &handle) ? trivet_py_use(call, handle, kind) : NULL;
}

void *trivet_py_use_with_ids(trivet_py_call *call, PyObject *args, const trivet_py_kind *kind,
                             const trivet_given_id **out_ids, size_t *out_count) {
    PyObject *given = NULL;
    void *object = PARSE_AND_USE(call, args, kind, "O", &given);
    if (!object) return NULL;
    *out_ids = trivet_py_read_each(call, given, sizeof **out_ids, trivet_py_id_or_none, out_count);
    return *out_ids ? object : NULL;
}

static PyObject *handle_close(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    PyObject *handle = NULL;
    if (!PyArg_ParseTuple(args, "O!", handle_type, &handle)) return NULL;
    close_handle(handle);
    return Py_NewRef(Py_None);
}

trivet_py_function trivet_py_handle_functions[] = {FUNCTION(handle_close), {{0}, NULL}};
