#include "native.h"

static void destroy(void *buffer, void *runtime) { trivet_buffer_destroy(runtime, buffer); }

static const trivet_py_kind buffer_kind = {"buffer", destroy};

static bool count_bytes(int rank, const npy_intp *shape, int type, size_t *out_bytes) {
    PyArray_Descr *description = PyArray_DescrFromType(type);
    if (!description) return false;
    *out_bytes = (size_t)PyDataType_ELSIZE(description);
    Py_DECREF((PyObject *)description);
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] < 0 || __builtin_mul_overflow(*out_bytes, (size_t)shape[axis], out_bytes))
            return trivet_py_refuse("the shape is negative or too large");
    return true;
}

PyObject *trivet_py_pool_array(trivet_py_call *call, PyObject *runtime, int rank,
                               const npy_intp *shape, int type) {
    trivet_runtime *pool = trivet_py_use(call, runtime, &trivet_py_runtime_kind);
    size_t bytes = 0;
    void *memory = NULL;
    if (!pool || !count_bytes(rank, shape, type, &bytes) ||
        !SUCCEEDS(call, trivet_buffer_create(pool, bytes ? bytes : 1, &memory, &call->error)))
        return NULL;
    PyObject *buffer = trivet_py_keep(call, trivet_py_wrap(&buffer_kind, memory, runtime));
    PyObject *array = buffer ? PyArray_SimpleNewFromData(rank, shape, type, memory) : NULL;
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(buffer)) < 0)
        Py_CLEAR(array);
    return array;
}

static PyObject *pool_array(trivet_py_call *call, PyObject *args) {
    PyObject *runtime = NULL;
    PyObject *given_shape = NULL;
    int type = 0;
    if (!PyArg_ParseTuple(args, "OOi", &runtime, &given_shape, &type)) return NULL;
    if (!PyTypeNum_ISNUMBER(type))
        return PyErr_Format(PyExc_TypeError, "an array from the pool holds numbers only");
    /* Not PyArray_IntpConverter: freeing its result takes a function outside the stable ABI. */
    npy_intp shape[NPY_MAXDIMS];
    const int rank = PyArray_IntpFromSequence(given_shape, shape, NPY_MAXDIMS);
    if (rank < 0) return NULL;
    if (rank > NPY_MAXDIMS)
        return PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions", NPY_MAXDIMS);
    return trivet_py_pool_array(call, runtime, rank, shape, type);
}

static PyObject *pool_stats(trivet_py_call *call, PyObject *args) {
    trivet_runtime *runtime = trivet_py_use_sole(call, args, &trivet_py_runtime_kind);
    trivet_pool_stats stats;
    trivet_pool_stats_init(&stats, sizeof stats);
    if (!runtime || !SUCCEEDS(call, trivet_runtime_pool_stats(runtime, &stats, &call->error)))
        return NULL;
    typedef unsigned long long wide;
    return Py_BuildValue("KKKKKKKKK", (wide)stats.requests, (wide)stats.reused,
                         (wide)stats.used_bytes, (wide)stats.kept_bytes, (wide)stats.peak_bytes,
                         (wide)stats.locked_bytes, (wide)stats.device_bytes,
                         (wide)stats.resident_host_bytes, (wide)stats.resident_device_bytes);
}

static PyObject *pool_trim(trivet_py_call *call, PyObject *args) {
    size_t keep_bytes = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "O&", trivet_py_size, &keep_bytes);
    if (!runtime) return NULL;
    WITHOUT_GIL(call, trivet_runtime_trim(runtime, keep_bytes));
    return Py_NewRef(Py_None);
}

trivet_py_function trivet_py_memory_functions[] = {
    FUNCTION(pool_array), FUNCTION(pool_stats), FUNCTION(pool_trim), {{0}, NULL}};
