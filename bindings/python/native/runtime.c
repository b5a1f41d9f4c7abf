#include "native.h"

static void destroy(void *runtime, void *Py_UNUSED(owner)) { trivet_runtime_destroy(runtime); }

const trivet_py_kind trivet_py_runtime_kind = {"runtime", destroy};

static int milliseconds(PyObject *given, void *out_time) {
    uint64_t time = *(uint32_t *)out_time;
    if (!trivet_py_uint64(given, &time)) return false;
    *(uint32_t *)out_time = time < UINT32_MAX ? (uint32_t)time : UINT32_MAX;
    return true;
}

static PyObject *runtime_create(trivet_py_call *call, PyObject *args) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    int fallback = 0;
    int use_amx = 0;
    int always_shard = 0;
    int even_shares = 0;
    PyObject *cache_directory = NULL;
    PyObject *address = NULL;
    if (!PyArg_ParseTuple(args, "zzpO&zpO&O&O&OO&O!ppO&:Runtime", &options.backend, &options.device,
                          &fallback, trivet_py_size, &options.threads, &options.cpu_kernel,
                          &use_amx, milliseconds, &options.timeout_ms, milliseconds,
                          &options.retry_ms, trivet_py_size, &options.pool_bytes, &cache_directory,
                          trivet_py_size, &options.cache_bytes, &PyLong_Type, &address,
                          &always_shard, &even_shares, trivet_py_size,
                          &options.device_memory_bytes))
        return NULL;
    if (cache_directory != Py_None && !PyArg_Parse(cache_directory, "y", &options.cache_directory))
        return NULL;
    options.fallback = fallback;
    options.use_amx = use_amx;
    options.always_shard = always_shard;
    options.even_shares = even_shares;
    options.user_data = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred()) return NULL;
    if (options.user_data) {
        options.on_log = trivet_py_post_log;
        options.on_event = trivet_py_post_event;
    }
    trivet_runtime *runtime = NULL;
    if (!SUCCEEDS(call, trivet_runtime_create(&options, &runtime, &call->error))) return NULL;
    return trivet_py_wrap(&trivet_py_runtime_kind, runtime, NULL);
}

static PyObject *runtime_warm_up(trivet_py_call *call, PyObject *args) {
    trivet_runtime *runtime = trivet_py_use_sole(call, args, &trivet_py_runtime_kind);
    if (!runtime || !SUCCEEDS(call, trivet_runtime_warm_up(runtime, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

PyObject *trivet_py_device(const trivet_device_info *info) {
    return Py_BuildValue("sssNNNsNKn", info->name, info->backend,
                         trivet_device_state_name(info->state), trivet_py_text(info->description),
                         trivet_py_text(info->driver), trivet_py_text(info->reason), info->same_as,
                         PyBool_FromLong(info->screens_only),
                         (unsigned long long)info->memory_bytes, (Py_ssize_t)info->compute_units);
}

static PyObject *runtime_devices(trivet_py_call *call, PyObject *args) {
    trivet_runtime *runtime = trivet_py_use_sole(call, args, &trivet_py_runtime_kind);
    PyObject *devices = runtime ? trivet_py_keep(call, PyList_New(0)) : NULL;
    if (!devices) return NULL;
    size_t count = 0;
    WITHOUT_GIL(call, count = trivet_runtime_device_count(runtime));
    for (size_t i = 0; i < count; i++) {
        trivet_device_info info;
        trivet_device_info_init(&info, sizeof info);
        if (!SUCCEEDS(call, trivet_runtime_device(runtime, i, &info, &call->error))) return NULL;
        PyObject *device = trivet_py_keep(call, trivet_py_device(&info));
        if (!device || PyList_Append(devices, device) < 0) return NULL;
    }
    return Py_NewRef(devices);
}

static PyObject *cpu_kernel_name(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    size_t index = 0;
    if (!PyArg_ParseTuple(args, "O&", trivet_py_size, &index)) return NULL;
    return Py_BuildValue("z", trivet_cpu_kernel_name(index));
}

static PyObject *reason_name(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    int reason = 0;
    if (!PyArg_ParseTuple(args, "i", &reason)) return NULL;
    return PyUnicode_FromString(trivet_reason_name((trivet_reason)reason));
}

static bool set_text(PyObject *object, const char *name, const char *text) {
    PyObject *value = PyUnicode_FromString(text);
    const bool set = value && PyObject_SetAttrString(object, name, value) == 0;
    Py_XDECREF(value);
    return set;
}

PyObject *trivet_py_report(PyArrayObject *output, PyObject *given, const trivet_report *report) {
    if (given != Py_None && (!set_text(given, "device", report->device) ||
                             !set_text(given, "reason", trivet_reason_name(report->reason))))
        return NULL;
    return Py_NewRef((PyObject *)output);
}

trivet_py_function trivet_py_runtime_functions[] = {
    FUNCTION(runtime_create),  FUNCTION(runtime_warm_up), FUNCTION(runtime_devices),
    FUNCTION(cpu_kernel_name), FUNCTION(reason_name),     {{0}, NULL}};
