/* The caller's ids on their way to the library, and lists of identities on their way back. */
#include "native.h"

static const char ids_name[] = "trivet.ids";
static const char list_name[] = "trivet.identities";

/* In the order of _COLUMNS in _results.py. */
typedef enum column { IDS, NAMES, POSITIONS } column;

static bool refuse_type(PyObject *item) {
    return trivet_py_refuse_type("an id is a string or a number, not %R", item);
}

/* Any number but the common ones goes by its digits, as in JSON. */
static bool read_digits(trivet_py_call *call, PyObject *item, trivet_given_id *out_id) {
    /* An _ids.Spelt has its own digits. */
    PyObject *number =
        PyObject_HasAttrString(item, "_text")
            ? item
            : trivet_py_keep(call, PyLong_Check(item) ? PyNumber_Long(item) : PyNumber_Float(item));
    PyObject *digits = number ? trivet_py_keep(call, PyObject_Repr(number)) : NULL;
    const char *text = digits ? PyUnicode_AsUTF8AndSize(digits, NULL) : NULL;
    if (!text) return false;
    *out_id = trivet_id_of_decimal(text);
    return out_id->kind != TRIVET_ID_NONE || refuse_type(item);
}

bool trivet_py_id(trivet_py_call *call, PyObject *item, void *out_element) {
    trivet_given_id *id = out_element;
    if (PyUnicode_Check(item)) {
        trivet_text text;
        if (!trivet_py_utf8(call, item, &text)) return false;
        *id = (trivet_given_id){.kind = TRIVET_ID_STRING, .text = text.data, .length = text.bytes};
        return true;
    }
    if (PyFloat_Check(item)) return read_digits(call, item, id);
    if (!PyLong_Check(item) || PyBool_Check(item)) return refuse_type(item);
    *id = trivet_id_of_number(PyLong_AsUnsignedLongLong(item));
    if (id->number != TRIVET_NO_ID) return true;
    PyErr_Clear();
    return read_digits(call, item, id);
}

bool trivet_py_id_or_none(trivet_py_call *call, PyObject *item, void *out_element) {
    *(trivet_given_id *)out_element = (trivet_given_id){0};
    return item == Py_None || trivet_py_id(call, item, out_element);
}

const trivet_given_id *trivet_py_sought_ids(trivet_py_call *call, PyObject *given,
                                            size_t *out_count) {
    PyArrayObject *array = (PyArrayObject *)given;
    if (!PyArray_Check(given) || PyArray_TYPE(array) != NPY_INT64 || !PyArray_ISCARRAY_RO(array))
        return trivet_py_read_each(call, given, sizeof(trivet_given_id), trivet_py_id_or_none,
                                   out_count);
    *out_count = (size_t)PyArray_SIZE(array);
    const int64_t *numbers = PyArray_DATA(array);
    trivet_given_id *ids = trivet_py_allocate(call, *out_count, sizeof *ids);
    for (size_t at = 0; ids && at < *out_count; at++) {
        ids[at] = trivet_id_of_number((trivet_id)numbers[at]);
        if (numbers[at] >= 0) continue;
        PyObject *negative = trivet_py_keep(call, PyLong_FromLongLong(numbers[at]));
        if (!negative || !read_digits(call, negative, &ids[at])) return NULL;
    }
    return ids;
}

/* Converts ids once, for any number of calls. */
static PyObject *ids_create(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    size_t count = 0;
    if (!PyArg_ParseTuple(args, "O", &given)) return NULL;
    trivet_given_id *ids = trivet_py_read_each(call, given, sizeof *ids, trivet_py_id, &count);
    return ids ? trivet_py_capsule(call, ids, ids_name) : NULL;
}

const trivet_given_id *trivet_py_ids_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, ids_name);
}

static PyObject *number_from(const char *text) {
    PyObject *module = PyImport_ImportModule("trivet._arguments._ids");
    PyObject *number = module ? PyObject_CallMethod(module, "number_from", "s", text) : NULL;
    Py_XDECREF(module);
    return number;
}

PyObject *trivet_py_id_object(trivet_given_id id) {
    switch (id.kind) {
    case TRIVET_ID_NUMBER:
        return PyLong_FromUnsignedLongLong(id.number);
    case TRIVET_ID_STRING:
        return PyUnicode_DecodeUTF8(id.text, (Py_ssize_t)id.length, "surrogatepass");
    case TRIVET_ID_DECIMAL:
        return number_from(id.text);
    default:
        return Py_NewRef(Py_None);
    }
}

static void destroy_list(PyObject *capsule) {
    trivet_identities_destroy(PyCapsule_GetPointer(capsule, list_name));
}

PyObject *trivet_py_identities(trivet_py_call *call, trivet_identities **out_list) {
    if (trivet_identities_create(out_list, NULL) != TRIVET_OK) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(*out_list, list_name, destroy_list);
    if (!capsule) trivet_identities_destroy(*out_list);
    return trivet_py_keep(call, capsule);
}

/* Returns a new array of the shape, which has as many slots as the list. */
static PyObject *column_of(trivet_py_call *call, const trivet_identities *list, column wanted,
                           int rank, const npy_intp *shape) {
    PyArrayObject *array =
        trivet_py_output(call, Py_None, rank, shape, wanted == POSITIONS ? NPY_INT64 : NPY_OBJECT);
    if (!array) return NULL;
    uint64_t *positions = PyArray_DATA(array);
    PyObject **objects = PyArray_DATA(array);
    for (size_t at = 0, count = (size_t)PyArray_SIZE(array); at < count; at++) {
        const trivet_identity identity = trivet_identities_at(list, at);
        if (wanted == POSITIONS) {
            positions[at] = identity.position;
            continue;
        }
        objects[at] = wanted == IDS ? trivet_py_id_object(identity.id)
                                    : trivet_py_optional_text(identity.name);
        if (!objects[at]) return NULL;
    }
    return Py_NewRef((PyObject *)array);
}

PyObject *trivet_py_id_list(trivet_py_call *call, const trivet_identities *list) {
    const npy_intp count = (npy_intp)trivet_identities_count(list);
    PyObject *ids = trivet_py_keep(call, column_of(call, list, IDS, 1, &count));
    return ids ? PyArray_ToList((PyArrayObject *)ids) : NULL;
}

PyObject *trivet_py_row_ids(trivet_py_call *call, const trivet_identities *list,
                            PyArrayObject *plain_ids, bool is_callers) {
    int64_t *numbers = PyArray_DATA(plain_ids);
    const size_t count = trivet_identities_count(list);
    bool fits = !trivet_identities_has_text(list);
    for (size_t at = 0; at < count; at++) fits &= numbers[at] >= -1;
    if (fits) return Py_NewRef((PyObject *)plain_ids);
    if (!is_callers)
        return column_of(call, list, IDS, PyArray_NDIM(plain_ids), PyArray_DIMS(plain_ids));
    for (size_t at = 0; at < count; at++) numbers[at] = -1;
    trivet_py_refuse("out: an array of int64 cannot hold this table's ids");
    return NULL;
}

static PyObject *row_ids(trivet_py_call *call, PyObject *args) {
    PyObject *capsule = NULL;
    PyArrayObject *plain_ids = NULL;
    int is_callers = 0;
    if (!PyArg_ParseTuple(args, "OO!p", &capsule, &PyArray_Type, &plain_ids, &is_callers))
        return NULL;
    const trivet_identities *list = PyCapsule_GetPointer(capsule, list_name);
    return list ? trivet_py_row_ids(call, list, plain_ids, is_callers) : NULL;
}

/* The names are None if nothing in the table or roster has one. */
static PyObject *identities_column(trivet_py_call *call, PyObject *args) {
    PyObject *capsule = NULL;
    int wanted = 0;
    PyArrayObject *scores = NULL;
    if (!PyArg_ParseTuple(args, "OiO!", &capsule, &wanted, &PyArray_Type, &scores)) return NULL;
    const trivet_identities *list = PyCapsule_GetPointer(capsule, list_name);
    if (!list) return NULL;
    if (wanted == NAMES && !trivet_identities_has_names(list)) return Py_NewRef(Py_None);
    return column_of(call, list, (column)wanted, PyArray_NDIM(scores), PyArray_DIMS(scores));
}

trivet_py_function trivet_py_id_functions[] = {
    FUNCTION(ids_create), FUNCTION(row_ids), FUNCTION(identities_column), {{0}, NULL}};
