#include "native.h"

/* NumPy has no bfloat16 of its own. ml_dtypes, which JAX and ONNX use, adds one by this name. */
static bool is_bfloat16(PyArrayObject *array) {
    if (!PyTypeNum_ISUSERDEF(PyArray_TYPE(array))) return false;
    PyObject *name = PyType_GetName(PyArray_DESCR(array)->typeobj);
    if (!name) PyErr_Clear();
    const bool found = name && PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0;
    Py_XDECREF(name);
    return found;
}

static bool readable_in_place(PyArrayObject *array, trivet_type *out_type) {
    if (!PyArray_ISNOTSWAPPED(array)) return false;
    switch (PyArray_TYPE(array)) {
    case NPY_FLOAT32:
        *out_type = TRIVET_FLOAT32;
        return true;
    case NPY_FLOAT64:
        *out_type = TRIVET_FLOAT64;
        return true;
    case NPY_FLOAT16:
        *out_type = TRIVET_FLOAT16;
        return true;
    default:
        *out_type = TRIVET_BFLOAT16;
        return is_bfloat16(array);
    }
}

static PyObject *to_float32(PyArrayObject *array, const char *name) {
    if (PyArray_ISFLOAT(array) || PyArray_ISINTEGER(array) || PyArray_ISBOOL(array))
        return PyArray_Cast(array, NPY_FLOAT32);
    return PyErr_Format(PyExc_TypeError, "%s: expected real numbers, got dtype %S", name,
                        PyArray_DESCR(array));
}

static bool describe(PyArrayObject *array, const char *name, trivet_matrix *matrix) {
    const int rank = PyArray_NDIM(array);
    if (rank != 1 && rank != 2)
        return trivet_py_refuse("%s: expected a vector or a matrix, got %d axes", name, rank);
    matrix->data = PyArray_DATA(array);
    matrix->columns = (size_t)PyArray_DIM(array, rank - 1);
    matrix->column_stride = PyArray_STRIDE(array, rank - 1);
    /* An empty list is no rows, not one row of nothing. */
    matrix->rows = rank == 2 ? (size_t)PyArray_DIM(array, 0) : matrix->columns > 0;
    matrix->row_stride = matrix->rows > 1 ? PyArray_STRIDE(array, 0)
                                          : (ptrdiff_t)matrix->columns * matrix->column_stride;
    return true;
}

/* Whether its items may be rows or printed lists, which _columns.py stacks or explains. */
static bool holds_objects(PyObject *array) {
    const int type = PyArray_TYPE((PyArrayObject *)array);
    return type == NPY_OBJECT || type == NPY_UNICODE;
}

/* Arrays and lists of numbers take a short cut. _columns.py converts or refuses all else. */
static PyObject *to_array(trivet_py_call *call, PyObject *given, const char *name) {
    if (PyArray_Check(given)) {
        if (!holds_objects(given)) return trivet_py_keep(call, Py_NewRef(given));
    } else if (PyList_Check(given) || PyTuple_Check(given)) {
        PyObject *array = trivet_py_keep(call, PyArray_FROM_O(given));
        if (array && !holds_objects(array)) return array;
        if (!array && !PyErr_ExceptionMatches(PyExc_ValueError)) return NULL;
        PyErr_Clear();
    }
    PyObject *module = trivet_py_keep(call, PyImport_ImportModule("trivet._arguments._columns"));
    return module ? trivet_py_keep(call, PyObject_CallMethod(module, "as_array", "Os", given, name))
                  : NULL;
}

PyArrayObject *trivet_py_view(trivet_py_call *call, PyObject *given, const char *name,
                              trivet_matrix *out_matrix) {
    PyArrayObject *array = (PyArrayObject *)to_array(call, given, name);
    if (array && !readable_in_place(array, &out_matrix->type)) {
        array = (PyArrayObject *)trivet_py_keep(call, to_float32(array, name));
        out_matrix->type = TRIVET_FLOAT32;
    }
    return array && describe(array, name, out_matrix) ? array : NULL;
}

bool trivet_py_optional_view(trivet_py_call *call, PyObject *given, const char *name,
                             trivet_matrix *out_matrix) {
    *out_matrix = (trivet_matrix){0};
    return given == Py_None || trivet_py_view(call, given, name, out_matrix);
}

PyObject *trivet_py_matrix_copy(trivet_py_call *call, const trivet_matrix *matrix) {
    static const int types[] = {[TRIVET_FLOAT32] = NPY_FLOAT32,
                                [TRIVET_FLOAT64] = NPY_FLOAT64,
                                [TRIVET_FLOAT16] = NPY_FLOAT16,
                                [TRIVET_BFLOAT16] = NPY_UINT16};
    const npy_intp shape[] = {(npy_intp)matrix->rows, (npy_intp)matrix->columns};
    const npy_intp strides[] = {matrix->row_stride, matrix->column_stride};
    PyObject *view = trivet_py_keep(call, PyArray_New(&PyArray_Type, 2, shape, types[matrix->type],
                                                      strides, (void *)matrix->data, 0, 0, NULL));
    PyObject *copy =
        view
            ? trivet_py_keep(call, PyArray_NewLikeArray((PyArrayObject *)view, NPY_CORDER, NULL, 0))
            : NULL;
    /* In parts, so that Ctrl-C need not wait for all of a large file. */
    const Py_ssize_t step = (1 << 20) / (shape[1] + 1) + 1;
    for (Py_ssize_t row = 0; copy && row < shape[0]; row += step) {
        PyObject *part = trivet_py_keep(call, PySequence_GetSlice(view, row, row + step));
        if (!part || PySequence_SetSlice(copy, row, row + step, part) < 0 ||
            PyErr_CheckSignals() < 0)
            return NULL;
    }
    return Py_XNewRef(copy);
}

static bool fits(PyObject *out, int rank, const npy_intp *shape, int type) {
    PyArrayObject *array = (PyArrayObject *)out;
    if (PyArray_Check(out) && PyArray_ISCARRAY(array) && PyArray_NDIM(array) == rank &&
        PyArray_EquivTypenums(PyArray_TYPE(array), type) &&
        memcmp(PyArray_DIMS(array), shape, (size_t)rank * sizeof *shape) == 0)
        return true;
    const char *start = "out: expected a writable, C-contiguous array of";
    const char *type_name = type == NPY_FLOAT32 ? "float32" : "int64";
    if (rank == 1) return trivet_py_refuse("%s %s with shape (%zd,)", start, type_name, shape[0]);
    return trivet_py_refuse("%s %s with shape (%zd, %zd)", start, type_name, shape[0], shape[1]);
}

PyArrayObject *trivet_py_output(trivet_py_call *call, PyObject *out, int rank,
                                const npy_intp *shape, int type) {
    PyObject *array = NULL;
    if (out == Py_None)
        array = PyArray_SimpleNew(rank, shape, type);
    else if (trivet_py_is_handle(out))
        array = trivet_py_pool_array(call, out, rank, shape, type);
    else if (fits(out, rank, shape, type))
        array = Py_NewRef(out);
    return (PyArrayObject *)trivet_py_keep(call, array);
}

static void extend_range(uintptr_t *low, uintptr_t *high, size_t count, ptrdiff_t stride) {
    *(stride < 0 ? low : high) += (count - 1) * (uintptr_t)stride;
}

bool trivet_py_check_apart(PyArrayObject *output, const trivet_matrix *input) {
    if (!input->rows || !input->columns) return true;
    const size_t element = input->type == TRIVET_FLOAT64   ? 8
                           : input->type == TRIVET_FLOAT32 ? 4
                                                           : 2;
    uintptr_t low = (uintptr_t)input->data;
    uintptr_t high = low + element;
    extend_range(&low, &high, input->rows, input->row_stride);
    extend_range(&low, &high, input->columns, input->column_stride);
    const uintptr_t start = (uintptr_t)PyArray_DATA(output);
    if (start >= high || start + (uintptr_t)PyArray_NBYTES(output) <= low) return true;
    return trivet_py_refuse("out: it overlaps an input");
}
