/* Reads all the rows or texts of a source into Python's own values. */
#include "native.h"

typedef PyObject *item_maker(const void *item);

/* Returns a tuple with a value for each item of an array. */
static PyObject *tuple_of(const void *items, size_t count, size_t size, item_maker *make) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t at = 0; tuple && at < count; at++) {
        PyObject *value = make((const char *)items + at * size);
        if (!value || PyTuple_SetItem(tuple, (Py_ssize_t)at, value) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *make_id(const void *item) {
    return trivet_py_id_object(*(const trivet_given_id *)item);
}

static PyObject *make_name(const void *item) {
    return trivet_py_optional_text(*(const char *const *)item);
}

static PyObject *make_tags(const void *item) {
    const trivet_names *tags = item;
    return tuple_of((const void *)tags->items, tags->count, sizeof *tags->items, make_name);
}

/* Bytes that are not UTF-8 become lone surrogates, which get the same verdict from an encoder. */
static PyObject *make_text(const void *item) {
    const trivet_text *text = item;
    return text->data ? PyUnicode_DecodeUTF8(text->data, (Py_ssize_t)text->bytes, "surrogateescape")
                      : Py_NewRef(Py_None);
}

static PyObject *texts_of(trivet_py_call *call, trivet_texts texts) {
    return trivet_py_keep(call, tuple_of(texts.items, texts.count, sizeof *texts.items, make_text));
}

/* Returns a dict of arrays. */
static PyObject *attributes_of(trivet_py_call *call, const trivet_json_rows *rows) {
    PyObject *columns = trivet_py_keep(call, PyDict_New());
    const npy_intp count = (npy_intp)rows->count;
    for (size_t at = 0; columns && at < rows->attribute_count; at++) {
        const trivet_attribute_column *column = &rows->attributes[at];
        PyArrayObject *array = trivet_py_output(call, Py_None, 1, &count, NPY_FLOAT64);
        if (!array || PyDict_SetItemString(columns, column->name, (PyObject *)array) < 0)
            return NULL;
        memcpy(PyArray_DATA(array), column->values, rows->count * sizeof *column->values);
    }
    return columns;
}

/* Returns the ids, names, tags and attributes, or None if they were not read. The ids are None if
 * the rows have only their places. */
static PyObject *labels_of(trivet_py_call *call, const trivet_json_rows *rows) {
    if (!rows->ids) return Py_None;
    const size_t count = rows->count;
    PyObject *ids =
        rows->has_ids ? trivet_py_keep(call, tuple_of(rows->ids, count, sizeof *rows->ids, make_id))
                      : Py_None;
    if (!ids) return NULL;
    PyObject *names = trivet_py_keep(
        call, tuple_of((const void *)rows->names, count, sizeof *rows->names, make_name));
    if (!names) return NULL;
    PyObject *tags =
        trivet_py_keep(call, tuple_of(rows->tags, count, sizeof *rows->tags, make_tags));
    PyObject *attributes = tags ? attributes_of(call, rows) : NULL;
    return attributes ? trivet_py_keep(call, PyTuple_Pack(4, ids, names, tags, attributes)) : NULL;
}

static const trivet_json_rows *read_rows(const trivet_py_records *records,
                                         const trivet_json_options *options) {
    const trivet_json_rows *rows = NULL;
    return READS(records,
                 trivet_json_read_rows(records->reader, options, &rows, &records->call->error))
               ? rows
               : NULL;
}

static const trivet_json_rows *read_labels(const trivet_py_records *records,
                                           trivet_json_options options) {
    options.reads_vectors = false;
    return read_rows(records, &options);
}

/* Reads a binary file, whose labels are in arrays of their own if it has any. If it
 * `leaves_vectors`, the rows get only their shape. */
static bool read_arrays(trivet_py_records *records, trivet_reader *reader,
                        const trivet_json_options *options, bool leaves_vectors,
                        trivet_json_rows *out_rows) {
    trivet_matrix vectors = {.rows = trivet_reader_rows(reader),
                             .columns = trivet_reader_columns(reader)};
    if (!leaves_vectors && !READS(records, trivet_reader_read(reader, TRIVET_ALL_ROWS, &vectors,
                                                              &records->call->error)))
        return false;
    records->reader = trivet_reader_labels(reader);
    if (records->reader) {
        const trivet_json_rows *labels = read_labels(records, *options);
        if (!labels) return false;
        *out_rows = *labels;
    }
    out_rows->vectors = vectors;
    out_rows->lines = NULL;
    return true;
}

static bool read_text_rows(const trivet_py_records *records, const trivet_json_options *options,
                           trivet_json_rows *out_rows) {
    const trivet_json_rows *rows = read_rows(records, options);
    if (rows) *out_rows = *rows;
    return rows;
}

/* Each of these two returns the records, or NULL. */

/* With `out_unread`, a binary file's vectors are not read, and it gets the handle of their reader.
 */
static const trivet_py_records *read_file(trivet_py_call *call, PyObject *source,
                                          const trivet_json_options *options,
                                          trivet_json_rows *out_rows, PyObject **out_unread) {
    trivet_reader_options file;
    trivet_reader_options_init(&file, sizeof file);
    file.leaves_records = true;
    file.reads_labels = options->reads_ids;
    trivet_py_records *records = NULL;
    trivet_reader *reader = NULL;
    PyObject *handle = trivet_py_reader_open(call, source, file, &records, &reader);
    if (!handle) return NULL;
    records->reader = trivet_reader_records(reader);
    const bool leaves_vectors =
        out_unread && !records->reader && trivet_reader_rows(reader) != TRIVET_ALL_ROWS;
    if (leaves_vectors) *out_unread = handle;
    const bool is_read = records->reader
                             ? read_text_rows(records, options, out_rows)
                             : read_arrays(records, reader, options, leaves_vectors, out_rows);
    return is_read ? records : NULL;
}

static const trivet_py_records *read_dicts(trivet_py_call *call, PyObject *source,
                                           const trivet_json_options *options,
                                           trivet_json_rows *out_rows) {
    trivet_py_records *records = trivet_py_allocate(call, 1, sizeof *records);
    return records && trivet_py_records_open(call, source, "row", records) &&
                   read_text_rows(records, options, out_rows)
               ? records
               : NULL;
}

/* The rows are for a table or, with None, for a new one that has these attributes. */
static bool aim_at(trivet_py_call *call, PyObject *table, PyObject *attributes,
                   trivet_json_options *options) {
    if (table == Py_None) return trivet_py_names(call, attributes, &options->attributes);
    options->table = trivet_py_use(call, table, &trivet_py_table_kind);
    return options->table;
}

/* An array of the matrix's shape that takes no memory. */
static PyObject *stand_in_for(const trivet_matrix *matrix) {
    static float zero;
    const npy_intp shape[] = {(npy_intp)matrix->rows, (npy_intp)matrix->columns};
    const npy_intp strides[] = {0, 0};
    return PyArray_New(&PyArray_Type, 2, shape, NPY_FLOAT32, strides, &zero, 0, 0, NULL);
}

/* The table and the encoder may be None. Returns the vectors, the texts, the labels, the lines,
 * whether the rows need the default encoder, whether each key option was found, and the reader of
 * vectors that were left in their file, or None. */
static PyObject *rows_read(trivet_py_call *call, PyObject *args) {
    PyObject *source = NULL;
    PyObject *table = NULL;
    PyObject *given_encoder = NULL;
    int is_file = 0;
    int has_default_encoder = 0;
    int reads_ids = 0;
    int may_leave_vectors = 0;
    PyObject *attributes = NULL;
    trivet_encoder *encoder = NULL;
    if (!PyArg_ParseTuple(args, "OpOOppOp", &source, &is_file, &table, &given_encoder,
                          &has_default_encoder, &reads_ids, &attributes, &may_leave_vectors) ||
        !trivet_py_optional_encoder(call, given_encoder, &encoder))
        return NULL;
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.encoder = encoder;
    options.has_default_encoder = has_default_encoder;
    options.reads_ids = reads_ids;
    if (!aim_at(call, table, attributes, &options)) return NULL;
    trivet_json_rows rows = {0};
    PyObject *unread = Py_None;
    const trivet_py_records *records =
        is_file ? read_file(call, source, &options, &rows, may_leave_vectors ? &unread : NULL)
                : read_dicts(call, source, &options, &rows);
    if (!records) return NULL;
    PyObject *vectors =
        trivet_py_keep(call, unread == Py_None ? trivet_py_matrix_copy(call, &rows.vectors)
                                               : stand_in_for(&rows.vectors));
    PyObject *texts = vectors ? texts_of(call, rows.texts) : NULL;
    PyObject *labels = texts ? labels_of(call, &rows) : NULL;
    PyObject *lines =
        labels ? trivet_py_lines(call, rows.lines, rows.lines ? rows.count : 0) : NULL;
    if (!lines) return NULL;
    char found[TRIVET_PY_KEY_OPTIONS];
    for (size_t at = 0; at < sizeof found; at++) {
        const trivet_key_option *option = records->keys[at];
        found[at] = (char)(option && memchr(option->found, true, option->keys.count));
    }
    return Py_BuildValue("OOOONy#O", vectors, texts, labels, lines,
                         PyBool_FromLong(rows.needs_default_encoder), found,
                         (Py_ssize_t)TRIVET_PY_KEY_OPTIONS, unread);
}

/* Returns the labels of up to so many records, or None if there are none. */
static PyObject *labels_read(trivet_py_call *call, PyObject *args) {
    PyObject *source = NULL;
    PyObject *table = NULL;
    PyObject *attributes = NULL;
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    trivet_py_records records;
    if (!PyArg_ParseTuple(args, "OO&OO", &source, trivet_py_size, &options.most, &table,
                          &attributes) ||
        !aim_at(call, table, attributes, &options) ||
        !trivet_py_records_open(call, source, "row", &records))
        return NULL;
    const trivet_json_rows *rows = read_labels(&records, options);
    return rows ? Py_XNewRef(labels_of(call, rows)) : NULL;
}

static PyObject *texts_read(trivet_py_call *call, PyObject *args) {
    PyObject *source = NULL;
    trivet_py_records records;
    const trivet_json_texts *read = NULL;
    if (!PyArg_ParseTuple(args, "O", &source) ||
        !trivet_py_records_open(call, source, "text", &records) ||
        !READS(&records, trivet_json_read_texts(records.reader, NULL, &read, &call->error)))
        return NULL;
    return Py_XNewRef(texts_of(call, read->texts));
}

trivet_py_function trivet_py_content_functions[] = {
    FUNCTION(rows_read), FUNCTION(labels_read), FUNCTION(texts_read), {{0}, NULL}};
