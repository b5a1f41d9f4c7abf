/* Reads what a table's rows have besides their vectors. */
#include "native.h"

/* Reads an argument that has an item for each row. None leaves `*out_items` NULL. */
static bool read_column(trivet_py_call *call, PyObject *given, const char *name, size_t rows,
                        size_t size, trivet_py_reader *read, const void **out_items) {
    if (given == Py_None) return true;
    if (PyUnicode_Check(given))
        return trivet_py_refuse("%s: expected a list, with an item for each row", name);
    size_t count = 0;
    *out_items = trivet_py_read_each(call, given, size, read, &count);
    return *out_items &&
           (count == rows || trivet_py_refuse("%s: %zu for %zu rows", name, count, rows));
}

static bool read_name(trivet_py_call *call, PyObject *item, void *out_name) {
    *(const char **)out_name = NULL;
    return item == Py_None || trivet_py_name(call, item, out_name);
}

/* An array with no axes has one value for all the rows. */
static bool read_attribute(trivet_py_call *call, PyObject *pair, size_t rows,
                           trivet_attribute_column *out_column) {
    PyObject *name = NULL;
    PyArrayObject *array = NULL;
    if (!PyArg_ParseTuple(pair, "OO!", &name, &PyArray_Type, &array) ||
        !trivet_py_name(call, name, &out_column->name))
        return false;
    if (PyArray_TYPE(array) != NPY_FLOAT64 || !PyArray_ISCARRAY_RO(array) ||
        PyArray_NDIM(array) > 1)
        return trivet_py_refuse("attributes: \"%.200s\" should have one number for each row",
                                out_column->name);
    const double *given = out_column->values = PyArray_DATA(array);
    if (PyArray_NDIM(array))
        return (size_t)PyArray_SIZE(array) == rows ||
               trivet_py_refuse("attributes: \"%.200s\" has %zd for %zu rows", out_column->name,
                                PyArray_SIZE(array), rows);
    double *values = trivet_py_allocate(call, rows, sizeof *values);
    for (size_t row = 0; values && row < rows; row++) values[row] = *given;
    out_column->values = values;
    return values;
}

static bool read_attributes(trivet_py_call *call, PyObject *given, size_t rows,
                            trivet_insert_options *out_labels) {
    if (given == Py_None) return true;
    PyObject *pairs = trivet_py_keep(call, PySequence_Tuple(given));
    if (!pairs) return false;
    const size_t count = out_labels->attribute_count = (size_t)PyTuple_Size(pairs);
    trivet_attribute_column *columns = trivet_py_allocate(call, count, sizeof *columns);
    for (size_t at = 0; columns && at < count; at++)
        if (!read_attribute(call, PyTuple_GetItem(pairs, (Py_ssize_t)at), rows, &columns[at]))
            return false;
    out_labels->attributes = columns;
    return columns;
}

bool trivet_py_row_labels(trivet_py_call *call, PyObject *given, size_t rows,
                          trivet_insert_options *out_labels) {
    PyObject *ids = NULL;
    PyObject *names = NULL;
    PyObject *tags = NULL;
    PyObject *attributes = NULL;
    const void *read[3] = {0};
    if (!PyArg_ParseTuple(given, "OOOO", &ids, &names, &tags, &attributes) ||
        !read_column(call, ids, "ids", rows, sizeof(trivet_given_id), trivet_py_id, &read[0]) ||
        !read_column(call, names, "names", rows, sizeof(char *), read_name, &read[1]) ||
        !read_column(call, tags, "tags", rows, sizeof(trivet_names), trivet_py_names, &read[2]))
        return false;
    out_labels->given_ids = read[0];
    out_labels->names = read[1];
    out_labels->tags = read[2];
    return read_attributes(call, attributes, rows, out_labels);
}
