/* Probes and meters. */
#include "native.h"

static void destroy_probe(void *probe, void *Py_UNUSED(owner)) { trivet_probe_destroy(probe); }
static void destroy_meter(void *meter, void *Py_UNUSED(owner)) { trivet_meter_destroy(meter); }

static const trivet_py_kind probe_kind = {"probe", destroy_probe};
static const trivet_py_kind meter_kind = {"meter", destroy_meter};

static PyObject *probe_create(trivet_py_call *call, PyObject *args) {
    trivet_probe_options options;
    trivet_probe_options_init(&options, sizeof options);
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "O&O&", trivet_py_size, &options.bytes,
                      trivet_py_size, &options.order);
    trivet_probe *probe = NULL;
    if (!runtime || !SUCCEEDS(call, trivet_probe_create(runtime, &options, &probe, &call->error)))
        return NULL;
    return trivet_py_wrap(&probe_kind, probe, call->subject);
}

static int read_task(PyObject *fields, void *out_task) {
    trivet_probe_task *task = out_task;
    trivet_probe_task_init(task, sizeof *task);
    int copy = 0;
    int host = 0;
    int use_blas = 0;
    const int is_read =
        PyArg_ParseTuple(fields, "iiO&O&O&p", &copy, &host, trivet_py_size, &task->bytes,
                         trivet_py_size, &task->copies, trivet_py_size, &task->order, &use_blas);
    task->copy = (trivet_copy)copy;
    task->host = (trivet_host_memory)host;
    task->use_blas = use_blas;
    return is_read;
}

static PyObject *probe_check(trivet_py_call *call, PyObject *args) {
    trivet_probe_task task;
    trivet_probe *probe = PARSE_AND_USE(call, args, &probe_kind, "O&", read_task, &task);
    bool is_right = false;
    if (!probe || !SUCCEEDS(call, trivet_probe_check(probe, &task, &is_right, &call->error)))
        return NULL;
    return PyBool_FromLong(is_right);
}

static PyObject *probe_time(trivet_py_call *call, PyObject *args) {
    trivet_probe_task task;
    size_t count = 1;
    trivet_probe *probe =
        PARSE_AND_USE(call, args, &probe_kind, "O&O&", read_task, &task, trivet_py_size, &count);
    const npy_intp length = (npy_intp)count;
    PyObject *times =
        probe ? trivet_py_keep(call, PyArray_SimpleNew(1, &length, NPY_DOUBLE)) : NULL;
    if (!times) return NULL;
    double *seconds = PyArray_DATA((PyArrayObject *)times);
    if (!SUCCEEDS(call, trivet_probe_time(probe, &task, count, seconds, &call->error))) return NULL;
    return Py_NewRef(times);
}

/* Returns (handle, source). */
static PyObject *meter_create(trivet_py_call *call, PyObject *args) {
    const char *device = NULL;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "s", &device);
    trivet_meter *meter = NULL;
    if (!runtime || !SUCCEEDS(call, trivet_meter_create(runtime, device, &meter, &call->error)))
        return NULL;
    const char *source = trivet_meter_source(meter);
    return Py_BuildValue("Ns", trivet_py_wrap(&meter_kind, meter, NULL), source);
}

static PyObject *meter_read(trivet_py_call *call, PyObject *args) {
    trivet_meter *meter = trivet_py_use_sole(call, args, &meter_kind);
    double joules = 0;
    if (!meter || !SUCCEEDS(call, trivet_meter_read(meter, &joules, &call->error))) return NULL;
    return PyFloat_FromDouble(joules);
}

trivet_py_function trivet_py_probe_functions[] = {FUNCTION(probe_create), FUNCTION(probe_check),
                                                  FUNCTION(probe_time),   FUNCTION(meter_create),
                                                  FUNCTION(meter_read),   {{0}, NULL}};
