#include "native.h"

#include <math.h>

PyObject *trivet_py_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *trivet_py_optional_text(const char *text) {
    return text ? trivet_py_text(text) : Py_NewRef(Py_None);
}

void *trivet_py_read_each(trivet_py_call *call, PyObject *given, size_t size,
                          trivet_py_reader *read, size_t *out_count) {
    /* A tuple, because another thread could change a list while the library reads its strings. */
    PyObject *items =
        trivet_py_keep(call, given == Py_None ? PyTuple_New(0) : PySequence_Tuple(given));
    if (!items) return NULL;
    *out_count = (size_t)PyTuple_Size(items);
    char *elements = trivet_py_allocate(call, *out_count, size);
    for (size_t i = 0; elements && i < *out_count; i++)
        if (!trivet_py_may_go_on(i) ||
            !read(call, PyTuple_GetItem(items, (Py_ssize_t)i), elements + i * size))
            return NULL;
    return elements;
}

bool trivet_py_name(trivet_py_call *Py_UNUSED(call), PyObject *item, void *out_element) {
    if (!PyUnicode_Check(item)) {
        PyErr_Format(PyExc_TypeError, "a tag or name must be a string, not %R", item);
        return false;
    }
    Py_ssize_t length = 0;
    const char *name = PyUnicode_AsUTF8AndSize(item, &length);
    if (!name) return false;
    *(const char **)out_element = name;
    return strlen(name) == (size_t)length ||
           trivet_py_refuse("the name that begins \"%.40s\" holds a NUL character", name);
}

bool trivet_py_names(trivet_py_call *call, PyObject *item, void *out_element) {
    trivet_names *names = out_element;
    *names = (trivet_names){0};
    if (item == Py_None) return true;
    PyObject *list = PyUnicode_Check(item) ? trivet_py_keep(call, PyTuple_Pack(1, item)) : item;
    if (!list) return false;
    names->items = trivet_py_read_each(call, list, sizeof(char *), trivet_py_name, &names->count);
    return names->items;
}

bool trivet_py_attribute(trivet_py_call *call, PyObject *item, void *out_element) {
    trivet_exact_attribute *attribute = out_element;
    PyObject *name = PyTuple_GetItem(item, 0);
    if (!name || !trivet_py_name(call, name, &attribute->name)) return false;
    attribute->value = PyFloat_AsDouble(PyTuple_GetItem(item, 1));
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "the value for %R must be a number", name);
    return false;
}

int trivet_py_uint64(PyObject *given, void *out_value) {
    if (given == Py_None) return true;
    PyObject *integer = PyNumber_Index(given);
    if (!integer) return false;
    *(uint64_t *)out_value = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return trivet_py_refuse("a size, count or seed must be from 0 to 2**64 - 1");
}

int trivet_py_size(PyObject *given, void *out_size) {
    uint64_t value = *(size_t *)out_size;
    if (!trivet_py_uint64(given, &value)) return false;
    *(size_t *)out_size = (size_t)value;
    return true;
}

bool trivet_py_double(PyObject *given, const char *name, double *out_value) {
    if (given == Py_None) return true;
    *out_value = PyFloat_AsDouble(given);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyErr_Clear();
        return trivet_py_refuse("%s: the number is too large", name);
    }
    if (PyErr_Occurred() || PyBool_Check(given)) {
        PyErr_Clear();
        return trivet_py_refuse_type("%s: expected a number, got %.40R", name, given);
    }
    /* To the library, NaN often means the default. */
    return !isnan(*out_value) || trivet_py_refuse("%s: expected a number, got NaN", name);
}

bool trivet_py_float(PyObject *given, const char *name, float *out_value) {
    double value = *out_value;
    if (!trivet_py_double(given, name, &value)) return false;
    *out_value = (float)value;
    return true;
}

PyObject *trivet_py_finite(double value) {
    return isfinite(value) ? PyFloat_FromDouble(value) : Py_NewRef(Py_None);
}

int trivet_py_storage(PyObject *given, void *out_type) {
    PyArray_Descr *description = NULL;
    int type = NPY_NOTYPE;
    if (PyArray_DescrConverter(given, &description))
        type = description->type_num;
    else
        PyErr_Clear();
    Py_XDECREF((PyObject *)description);
    *(trivet_type *)out_type = type == NPY_FLOAT16 ? TRIVET_FLOAT16 : TRIVET_FLOAT32;
    return type == NPY_FLOAT16 || type == NPY_FLOAT32 ||
           trivet_py_refuse("storage: expected float32 or float16");
}

const char *trivet_py_storage_name(trivet_type type) {
    return type == TRIVET_FLOAT16 ? "float16" : "float32";
}
