/* Readers and writers. The Python classes let one thread at a time use each. */
#include "native.h"

static void destroy_reader(void *reader, void *Py_UNUSED(owner)) { trivet_reader_destroy(reader); }
static void destroy_writer(void *writer, void *Py_UNUSED(owner)) { trivet_writer_destroy(writer); }

static const trivet_py_kind reader_kind = {"reader", destroy_reader};
static const trivet_py_kind writer_kind = {"writer", destroy_writer};

static PyObject *reader_create(trivet_py_call *call, PyObject *args) {
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    const char *path = NULL;
    trivet_reader *reader = NULL;
    if (!PyArg_ParseTuple(args, "yiz", &path, &options.descriptor, &options.tensor) ||
        !SUCCEEDS(call, trivet_reader_create(path, &options, &reader, &call->error)))
        return NULL;
    const size_t columns = trivet_reader_columns(reader);
    const size_t rows = trivet_reader_rows(reader);
    PyObject *handle = trivet_py_keep(call, trivet_py_wrap(&reader_kind, reader, NULL));
    if (!handle) return NULL;
    return Py_BuildValue("ONn", handle,
                         rows == TRIVET_ALL_ROWS ? Py_NewRef(Py_None) : PyLong_FromSize_t(rows),
                         (Py_ssize_t)columns);
}

/* Returns a copy in the file's own type, with bfloat16 as its bits. */
static PyObject *reader_read(trivet_py_call *call, PyObject *args) {
    static const int types[] = {[TRIVET_FLOAT32] = NPY_FLOAT32,
                                [TRIVET_FLOAT64] = NPY_FLOAT64,
                                [TRIVET_FLOAT16] = NPY_FLOAT16,
                                [TRIVET_BFLOAT16] = NPY_UINT16};
    size_t count = TRIVET_ALL_ROWS;
    trivet_reader *reader = PARSE_AND_USE(call, args, &reader_kind, "O&", trivet_py_size, &count);
    trivet_matrix rows;
    if (!reader || !SUCCEEDS(call, trivet_reader_read(reader, count, &rows, &call->error)))
        return NULL;
    const npy_intp shape[] = {(npy_intp)rows.rows, (npy_intp)trivet_reader_columns(reader)};
    const npy_intp strides[] = {rows.row_stride, rows.column_stride};
    PyObject *view = trivet_py_keep(call, PyArray_New(&PyArray_Type, 2, shape, types[rows.type],
                                                      strides, (void *)rows.data, 0, 0, NULL));
    return view ? PyArray_NewCopy((PyArrayObject *)view, NPY_CORDER) : NULL;
}

static PyObject *reader_skip(trivet_py_call *call, PyObject *args) {
    size_t count = TRIVET_ALL_ROWS;
    trivet_reader *reader = PARSE_AND_USE(call, args, &reader_kind, "O&", trivet_py_size, &count);
    if (!reader || !SUCCEEDS(call, trivet_reader_skip(reader, count, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *writer_create(trivet_py_call *call, PyObject *args) {
    trivet_writer_options options;
    trivet_writer_options_init(&options, sizeof options);
    const char *path = NULL;
    size_t columns = 0;
    int flat = 0;
    if (!PyArg_ParseTuple(args, "yiO&O&p", &path, &options.descriptor, trivet_py_size, &columns,
                          trivet_py_size, &options.rows, &flat))
        return NULL;
    options.flat = flat;
    trivet_writer *writer = NULL;
    if (!SUCCEEDS(call, trivet_writer_create(path, columns, &options, &writer, &call->error)))
        return NULL;
    return trivet_py_wrap(&writer_kind, writer, NULL);
}

static PyObject *writer_write(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_writer *writer = PARSE_AND_USE(call, args, &writer_kind, "O", &given);
    trivet_matrix rows;
    if (!writer || !trivet_py_view(call, given, "rows", &rows) ||
        !SUCCEEDS(call, trivet_writer_write(writer, &rows, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *writer_commit(trivet_py_call *call, PyObject *args) {
    trivet_writer *writer = trivet_py_use_sole(call, args, &writer_kind);
    if (!writer || !SUCCEEDS(call, trivet_writer_commit(writer, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

trivet_py_function trivet_py_file_functions[] = {FUNCTION(reader_create),
                                                 FUNCTION(reader_read),
                                                 FUNCTION(reader_skip),
                                                 FUNCTION(writer_create),
                                                 FUNCTION(writer_write),
                                                 FUNCTION(writer_commit),
                                                 {{0}, NULL}};
