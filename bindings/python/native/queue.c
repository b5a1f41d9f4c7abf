/* The queue. Each operation submits itself when it is given a ticket, and writes to the same arrays
 * as when it runs at once. A request's `user_data` is a retained call, which keeps those arrays,
 * the request's objects and the queue itself alive until its completion is fetched. */
#include "native.h"

enum { FETCHED_AT_ONCE = 256 };

static void destroy(void *queue, void *Py_UNUSED(owner)) { trivet_queue_destroy(queue); }

static const trivet_py_kind queue_kind = {"queue", destroy};

/* Returns (handle, descriptor). */
static PyObject *queue_create(trivet_py_call *call, PyObject *args) {
    trivet_queue_options options;
    trivet_queue_options_init(&options, sizeof options);
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "O&O&O&O&", trivet_py_size,
                      &options.capacity, trivet_py_size, &options.capacity_bytes, trivet_py_size,
                      &options.batch_rows, trivet_py_size, &options.threads);
    trivet_queue *queue = NULL;
    if (!runtime || !SUCCEEDS(call, trivet_queue_create(runtime, &options, &queue, &call->error)))
        return NULL;
    const int descriptor = trivet_queue_descriptor(queue);
    return Py_BuildValue("Ni", trivet_py_wrap(&queue_kind, queue, call->subject), descriptor);
}

bool trivet_py_ticket_read(trivet_py_call *call, PyObject *given, trivet_py_ticket *out_ticket) {
    out_ticket->queue = NULL;
    if (given == Py_None) return true;
    trivet_request *request = &out_ticket->request;
    trivet_request_init(request, sizeof *request);
    PyObject *handle = NULL;
    int borrow_inputs = 0;
    if (!PyArg_ParseTuple(given, "OOpO!O", &handle, &out_ticket->id, &borrow_inputs, &PyDict_Type,
                          &out_ticket->accepted, &out_ticket->record) ||
        !trivet_py_uint64(out_ticket->id, &request->id))
        return false;
    request->borrow_inputs = borrow_inputs;
    out_ticket->queue = trivet_py_use(call, handle, &queue_kind);
    if (out_ticket->queue) request->user_data = trivet_py_retain(call);
    return request->user_data;
}

bool trivet_py_ticket_resume(trivet_py_call *call, const trivet_py_ticket *ticket,
                             trivet_status status) {
    if (trivet_py_resume(call, status))
        return !ticket->queue || PyDict_SetItem(ticket->accepted, ticket->id, ticket->record) == 0;
    if (ticket->queue) trivet_py_release(ticket->request.user_data);
    return false;
}

void trivet_py_ticket_expect_accepted(const trivet_py_ticket *ticket, PyArrayObject *accepted) {
    if (ticket->queue) ((trivet_py_call *)ticket->request.user_data)->accepted = accepted;
}

/* A release or renewal cannot write to the caller's memory, as other requests do. */
static void copy_accepted(const trivet_completion *done) {
    PyArrayObject *accepted = ((const trivet_py_call *)done->user_data)->accepted;
    if (accepted && done->accepted)
        memcpy(PyArray_DATA(accepted), done->accepted, (size_t)PyArray_NBYTES(accepted));
}

/* Unlike a callback (see mailbox.c) this may enter Python: the library holds no lock meanwhile,
 * and the package closes its queues before the interpreter ends. */
static trivet_status run_function(void *function, trivet_error *error) {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(function);
    const bool returned = result;
    if (!returned) PyErr_WriteUnraisable(function);
    Py_XDECREF(result);
    PyGILState_Release(state);
    return returned ? TRIVET_OK
                    : trivet_error_set(error, TRIVET_ERROR_ARGUMENT, "the function failed");
}

static PyObject *queue_call(trivet_py_call *call, PyObject *args) {
    PyObject *handle = NULL;
    PyObject *function = NULL;
    PyObject *given_ticket = NULL;
    int kind = 0;
    if (!PyArg_ParseTuple(args, "OOiO!", &handle, &function, &kind, &PyTuple_Type, &given_ticket))
        return NULL;
    const void *object = handle == Py_None ? NULL : trivet_py_use(call, handle, NULL);
    trivet_py_ticket ticket;
    if ((handle != Py_None && !object) || !trivet_py_keep(call, Py_NewRef(function)) ||
        !trivet_py_ticket_read(call, given_ticket, &ticket))
        return NULL;
    ticket.request.function_kind = (trivet_function_kind)kind;
    if (!RUNS(call, &ticket, TRIVET_OK,
              trivet_queue_call(ticket.queue, &ticket.request, object, run_function, function,
                                &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static bool append(PyObject *list, const trivet_completion *done) {
    /* Not an exception: making one runs Python code, in which a signal's handler may raise. */
    PyObject *error =
        done->status == TRIVET_OK
            ? Py_NewRef(Py_None)
            : Py_BuildValue("sN", trivet_status_name(done->status), trivet_py_text(done->message));
    PyObject *item = Py_BuildValue("KNsin", (unsigned long long)done->id, error, done->device,
                                   (int)done->reason, (Py_ssize_t)done->rows);
    const bool added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return added;
}

/* Appends completions to the caller's list, where a signal's exception cannot lose them, and
 * returns how many. */
static PyObject *queue_fetch(trivet_py_call *call, PyObject *args) {
    int wait = 0;
    PyObject *list = NULL;
    trivet_queue *queue = PARSE_AND_USE(call, args, &queue_kind, "pO!", &wait, &PyList_Type, &list);
    if (!queue) return NULL;
    const trivet_completion *done[FETCHED_AT_ONCE];
    size_t count = 0;
    if (wait)
        (void)SUCCEEDS(call,
                       (count = trivet_queue_fetch(queue, done, FETCHED_AT_ONCE, -1), TRIVET_OK));
    else
        count = trivet_queue_fetch(queue, done, FETCHED_AT_ONCE, 0);
    for (size_t i = 0; i < count; i++) {
        copy_accepted(done[i]);
        if (list && !append(list, done[i])) list = NULL;
        trivet_py_release(done[i]->user_data);
    }
    trivet_queue_recycle(queue, done, count);
    return list ? PyLong_FromSize_t(count) : NULL;
}

static PyObject *queue_cancel(trivet_py_call *call, PyObject *args) {
    trivet_id id = 0;
    trivet_queue *queue = PARSE_AND_USE(call, args, &queue_kind, "O&", trivet_py_uint64, &id);
    return queue ? PyBool_FromLong(trivet_queue_cancel(queue, id) > 0) : NULL;
}

static PyObject *queue_close(trivet_py_call *call, PyObject *args) {
    int cancel_waiting = 0;
    trivet_queue *queue = PARSE_AND_USE(call, args, &queue_kind, "p", &cancel_waiting);
    if (!queue) return NULL;
    trivet_queue_close(queue, cancel_waiting);
    return Py_NewRef(Py_None);
}

trivet_py_function trivet_py_queue_functions[] = {FUNCTION(queue_create), FUNCTION(queue_call),
                                                  FUNCTION(queue_fetch),  FUNCTION(queue_cancel),
                                                  FUNCTION(queue_close),  {{0}, NULL}};
