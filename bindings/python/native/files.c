/* Readers and writers. The Python classes let one thread at a time use each. */
#include "native.h"

/* The reader's callbacks have the address of the records, so the two are kept together. */
typedef struct open_reader {
    trivet_reader *reader;
    trivet_py_records records;
} open_reader;

static void destroy_reader(void *object, void *Py_UNUSED(owner)) {
    open_reader *file = object;
    trivet_reader_destroy(file->reader);
    free(file);
}

static void destroy_writer(void *writer, void *Py_UNUSED(owner)) { trivet_writer_destroy(writer); }

static const trivet_py_kind reader_kind = {"reader", destroy_reader};
static const trivet_py_kind writer_kind = {"writer", destroy_writer};

PyObject *trivet_py_reader_open(trivet_py_call *call, PyObject *source,
                                trivet_reader_options options, trivet_py_records **out_records,
                                trivet_reader **out_reader) {
    open_reader *file = calloc(1, sizeof *file);
    if (!file) {
        PyErr_NoMemory();
        return NULL;
    }
    PyObject *handle = trivet_py_keep(call, trivet_py_wrap(&reader_kind, file, NULL));
    trivet_py_records *records = &file->records;
    trivet_json_reader_options text_options;
    if (!handle || !trivet_py_records_prepare(call, source, "row", records, &text_options))
        return NULL;
    options.descriptor = text_options.descriptor;
    options.records = &text_options;
    if (!READS(records, trivet_reader_create(records->path, &options, &file->reader, &call->error)))
        return NULL;
    *out_records = records;
    *out_reader = file->reader;
    return handle;
}

trivet_reader *trivet_py_use_reader(trivet_py_call *call, PyObject *handle) {
    open_reader *file = trivet_py_use(call, handle, &reader_kind);
    if (!file) return NULL;
    file->records.call = call;
    file->records.path = ""; /* it ended with the call that opened the file */
    return file->reader;
}

/* The caller must keep the source for as long as it reads. */
static PyObject *reader_create(trivet_py_call *call, PyObject *args) {
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    PyObject *source = NULL;
    if (!PyArg_ParseTuple(args, "Oz", &source, &options.tensor)) return NULL;
    trivet_py_records *records = NULL;
    trivet_reader *reader = NULL;
    PyObject *handle = trivet_py_reader_open(call, source, options, &records, &reader);
    if (!handle) return NULL;
    records->path = ""; /* it ends with this call, and the reader has its own copy */
    const size_t rows = trivet_reader_rows(reader);
    return Py_BuildValue("ONn", handle,
                         rows == TRIVET_ALL_ROWS ? Py_NewRef(Py_None) : PyLong_FromSize_t(rows),
                         (Py_ssize_t)trivet_reader_columns(reader));
}

/* Parses a reader and a count of rows. */
static open_reader *use_reader(trivet_py_call *call, PyObject *args, size_t *out_count) {
    *out_count = TRIVET_ALL_ROWS;
    open_reader *file = PARSE_AND_USE(call, args, &reader_kind, "O&", trivet_py_size, out_count);
    if (file) file->records.call = call;
    return file;
}

static PyObject *reader_read(trivet_py_call *call, PyObject *args) {
    size_t count = 0;
    const open_reader *file = use_reader(call, args, &count);
    trivet_matrix rows;
    if (!file ||
        !READS(&file->records, trivet_reader_read(file->reader, count, &rows, &call->error)))
        return NULL;
    return trivet_py_matrix_copy(call, &rows);
}

static PyObject *reader_skip(trivet_py_call *call, PyObject *args) {
    size_t count = 0;
    const open_reader *file = use_reader(call, args, &count);
    if (!file || !READS(&file->records, trivet_reader_skip(file->reader, count, &call->error)))
        return NULL;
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

static PyObject *saved_kind(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    const char *path = NULL;
    return PyArg_ParseTuple(args, "y", &path)
               ? trivet_py_optional_text(trivet_file_saved_kind(path))
               : NULL;
}

trivet_py_function trivet_py_file_functions[] = {FUNCTION(saved_kind),    FUNCTION(reader_create),
                                                 FUNCTION(reader_read),   FUNCTION(reader_skip),
                                                 FUNCTION(writer_create), FUNCTION(writer_write),
                                                 FUNCTION(writer_commit), {{0}, NULL}};
