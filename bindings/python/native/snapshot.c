/* Snapshots. The Python class lets one thread at a time use each. */
#include "native.h"

static void destroy(void *snapshot, void *Py_UNUSED(owner)) { trivet_snapshot_destroy(snapshot); }

const trivet_py_kind trivet_py_snapshot_kind = {"snapshot", destroy};

static const int numpy_types[] = {[TRIVET_PART_UINT8] = NPY_UINT8,
                                  [TRIVET_PART_UINT64] = NPY_UINT64,
                                  [TRIVET_PART_FLOAT32] = NPY_FLOAT32,
                                  [TRIVET_PART_FLOAT16] = NPY_FLOAT16};

PyObject *trivet_py_wrap_snapshot(trivet_snapshot *snapshot) {
    const uint32_t version = trivet_snapshot_version(snapshot);
    PyObject *kind = PyUnicode_FromString(trivet_snapshot_kind(snapshot));
    return Py_BuildValue("NNI", trivet_py_wrap(&trivet_py_snapshot_kind, snapshot, NULL), kind,
                         version);
}

bool trivet_py_saved_read(trivet_py_call *call, PyObject *given, trivet_py_saved *out_saved) {
    *out_saved = (trivet_py_saved){0};
    if (PyBytes_Check(given)) return PyArg_Parse(given, "y", &out_saved->path);
    out_saved->snapshot = trivet_py_use(call, given, &trivet_py_snapshot_kind);
    return out_saved->snapshot;
}

static PyObject *snapshot_create(trivet_py_call *call, PyObject *args) {
    const char *kind = NULL;
    int version = 0;
    trivet_snapshot *snapshot = NULL;
    if (!PyArg_ParseTuple(args, "si", &kind, &version) ||
        !SUCCEEDS(call, trivet_snapshot_create(kind, (uint32_t)version, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *snapshot_load(trivet_py_call *call, PyObject *args) {
    const char *path = NULL;
    trivet_snapshot *snapshot = NULL;
    if (!PyArg_ParseTuple(args, "y", &path) ||
        !SUCCEEDS(call, trivet_snapshot_load(path, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *snapshot_save(trivet_py_call *call, PyObject *args) {
    const char *path = NULL;
    const trivet_snapshot *snapshot =
        PARSE_AND_USE(call, args, &trivet_py_snapshot_kind, "y", &path);
    if (!snapshot || !SUCCEEDS(call, trivet_snapshot_save(snapshot, path, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static bool describe(PyArrayObject *array, trivet_part *part) {
    const int rank = PyArray_NDIM(array);
    for (part->type = 0; part->type <= TRIVET_PART_FLOAT16; part->type++) {
        if (rank < 1 || rank > 2 || !PyArray_ISCARRAY_RO(array) ||
            !PyArray_EquivTypenums(PyArray_TYPE(array), numpy_types[part->type]))
            continue;
        part->rows = (size_t)PyArray_DIM(array, 0);
        part->flat = rank == 1;
        part->columns = part->flat ? 1 : (size_t)PyArray_DIM(array, 1);
        part->data = PyArray_DATA(array);
        return true;
    }
    return trivet_py_refuse(
        "%.200s: expected a vector or matrix of uint8, uint64, float32 or float16", part->name);
}

static PyObject *snapshot_add(trivet_py_call *call, PyObject *args) {
    PyArrayObject *array = NULL;
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    trivet_snapshot *snapshot = PARSE_AND_USE(call, args, &trivet_py_snapshot_kind, "sO!",
                                              &part.name, &PyArray_Type, &array);
    if (!snapshot || !describe(array, &part) ||
        !SUCCEEDS(call, trivet_snapshot_add(snapshot, &part, NULL, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *snapshot_names(trivet_py_call *call, PyObject *args) {
    const trivet_snapshot *snapshot = trivet_py_use_sole(call, args, &trivet_py_snapshot_kind);
    PyObject *names = snapshot ? trivet_py_keep(call, PyList_New(0)) : NULL;
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    for (size_t at = 0; names && trivet_snapshot_part(snapshot, at, &part); at++) {
        PyObject *name = trivet_py_keep(call, PyUnicode_FromString(part.name));
        if (!name || PyList_Append(names, name) < 0) return NULL;
    }
    return Py_XNewRef(names);
}

/* Returns a copy, or None. */
static PyObject *snapshot_find(trivet_py_call *call, PyObject *args) {
    const char *name = NULL;
    const trivet_snapshot *snapshot =
        PARSE_AND_USE(call, args, &trivet_py_snapshot_kind, "s", &name);
    if (!snapshot) return NULL;
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    if (!trivet_snapshot_find(snapshot, name, &part)) return Py_NewRef(Py_None);
    const npy_intp shape[] = {(npy_intp)part.rows, (npy_intp)part.columns};
    PyArrayObject *copy =
        trivet_py_output(call, Py_None, part.flat ? 1 : 2, shape, numpy_types[part.type]);
    if (!copy) return NULL;
    memcpy(PyArray_DATA(copy), part.data, (size_t)PyArray_NBYTES(copy));
    return Py_NewRef((PyObject *)copy);
}

trivet_py_function trivet_py_snapshot_functions[] = {FUNCTION(snapshot_create),
                                                     FUNCTION(snapshot_load),
                                                     FUNCTION(snapshot_save),
                                                     FUNCTION(snapshot_add),
                                                     FUNCTION(snapshot_names),
                                                     FUNCTION(snapshot_find),
                                                     {{0}, NULL}};
