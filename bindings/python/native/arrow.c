/* Takes a column through Arrow's PyCapsule protocol, and describes its chunks with NumPy arrays,
 * from which _arguments/_arrow.py makes a matrix. The numbers are viewed, not copied. */
#include "native.h"

#include "arrow.h"

/* The names that the protocol gives its capsules. */
static const char schema_name[] = "arrow_schema";
static const char array_name[] = "arrow_array";
static const char stream_name[] = "arrow_array_stream";

enum { MOST_LIST_LEVELS = 2 }; /* an agent has a list of vectors */

/* Returns NPY_NOTYPE unless the type is an integer or a float. */
static int number_type(const ArrowSchema *schema) {
    static const char formats[] = "cCsSiIlLefg";
    static const int types[] = {NPY_INT8,    NPY_UINT8,   NPY_INT16,  NPY_UINT16,
                                NPY_INT32,   NPY_UINT32,  NPY_INT64,  NPY_UINT64,
                                NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64};
    /* With a dictionary, the format is that of the indices. */
    if (schema->dictionary || strlen(schema->format) != 1) return NPY_NOTYPE;
    const char *found = strchr(formats, schema->format[0]);
    return found ? types[found - formats] : NPY_NOTYPE;
}

/* Buffer 0 of any array is its validity bitmap. A list then has offsets, and a list view has
 * offsets and sizes. A fixed-size list has neither. */
typedef struct list_layout {
    int buffers;
    bool is_large; /* offsets and sizes have 64 bits, not 32 */
    int64_t fixed_size;
} list_layout;

/* Has no buffers unless the type is a list. */
static list_layout layout_of(const ArrowSchema *schema) {
    const char *format = schema->format;
    if (strncmp(format, "+w:", 3) == 0)
        return (list_layout){.buffers = 1, .fixed_size = strtoll(format + 3, NULL, 10)};
    if (strcmp(format, "+l") == 0 || strcmp(format, "+L") == 0)
        return (list_layout){.buffers = 2, .is_large = format[1] == 'L'};
    if (strcmp(format, "+vl") == 0 || strcmp(format, "+vL") == 0)
        return (list_layout){.buffers = 3, .is_large = format[2] == 'L'};
    return (list_layout){0};
}

static bool holds_numbers(const ArrowSchema *schema) {
    for (int level = 0; level < MOST_LIST_LEVELS; level++)
        if (layout_of(schema).buffers && schema->n_children == 1) schema = schema->children[0];
    return number_type(schema) != NPY_NOTYPE;
}

/* Arrow only recommends that buffers be aligned. */
static int64_t integer_at(const void *buffer, bool is_large, int64_t at) {
    int64_t large = 0;
    int32_t small = 0;
    if (is_large)
        memcpy(&large, (const char *)buffer + at * 8, sizeof large);
    else
        memcpy(&small, (const char *)buffer + at * 4, sizeof small);
    return is_large ? large : small;
}

/* Reads a 32-bit length and that many bytes. */
static PyObject *next_bytes(trivet_py_call *call, const char **cursor) {
    const int64_t length = integer_at(*cursor, false, 0);
    const char *start = *cursor + 4;
    *cursor = start + length;
    return trivet_py_keep(call, PyBytes_FromStringAndSize(start, length));
}

/* A dict of bytes. The metadata is a 32-bit count of pairs, then each key and value. */
static PyObject *metadata_of(trivet_py_call *call, const ArrowSchema *schema) {
    PyObject *pairs = trivet_py_keep(call, PyDict_New());
    if (!pairs || !schema->metadata) return pairs;
    const char *cursor = schema->metadata + 4;
    for (int64_t left = integer_at(schema->metadata, false, 0); left > 0; left--) {
        PyObject *key = next_bytes(call, &cursor);
        PyObject *value = key ? next_bytes(call, &cursor) : NULL;
        if (!value || PyDict_SetItem(pairs, key, value) < 0) return NULL;
    }
    return pairs;
}

static PyObject *refuse_malformed(void) {
    trivet_py_refuse("the Arrow column is malformed");
    return NULL;
}

static PyObject *new_vector(trivet_py_call *call, npy_intp length, int type) {
    return (PyObject *)trivet_py_output(call, Py_None, 1, &length, type);
}

/* A flag for each item that is true if it is null, or None if the array has no nulls. */
static PyObject *nulls_of(trivet_py_call *call, const ArrowArray *array) {
    const uint8_t *valid = array->buffers[0];
    if (!valid || array->null_count == 0) return Py_None; /* the count is -1 if unknown */
    PyObject *nulls = new_vector(call, array->length, NPY_BOOL);
    if (!nulls) return NULL;
    npy_bool *flags = PyArray_DATA((PyArrayObject *)nulls);
    for (int64_t at = 0, bit = array->offset; at < array->length; at++, bit++)
        flags[at] = !(valid[bit / 8] >> bit % 8 & 1);
    return nulls;
}

/* A read-only view, which keeps `owner` alive. */
static PyObject *numbers_of(trivet_py_call *call, const ArrowArray *array, int type,
                            PyObject *owner) {
    const npy_intp length = array->length;
    if (!length) return new_vector(call, 0, type); /* its buffer may be NULL */
    PyArray_Descr *description = PyArray_DescrFromType(type);
    if (!description) return NULL;
    char *first = (char *)array->buffers[1] + array->offset * PyDataType_ELSIZE(description);
    PyObject *view = trivet_py_keep(
        call, PyArray_NewFromDescr(&PyArray_Type, description, 1, &length, NULL, first, 0, NULL));
    return view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(owner)) == 0 ? view
                                                                                       : NULL;
}

/* Finds each list among the child's items. Returns false if one lies outside them. */
static bool locate_lists(const ArrowArray *array, list_layout layout, int64_t *starts,
                         int64_t *sizes) {
    const int64_t items = array->children[0]->length;
    for (int64_t row = 0, at = array->offset; row < array->length; row++, at++) {
        const int64_t start = layout.buffers == 1
                                  ? at * layout.fixed_size
                                  : integer_at(array->buffers[1], layout.is_large, at);
        if (start < 0) return false;
        int64_t size = layout.fixed_size;
        if (layout.buffers == 2)
            size = integer_at(array->buffers[1], layout.is_large, at + 1) - start;
        else if (layout.buffers == 3)
            size = integer_at(array->buffers[2], layout.is_large, at);
        if (size < 0 || size > items - start) return false;
        starts[row] = start;
        sizes[row] = size;
    }
    return true;
}

static bool has_buffers(const ArrowArray *array, int count) {
    if (array->n_buffers != count || array->length < 0 || array->offset < 0) return false;
    for (int at = 1; at < count; at++)
        if (array->length && !array->buffers[at]) return false;
    return true;
}

/* Returns (nulls, numbers), or (nulls, starts, sizes) for lists. */
static PyObject *describe_level(trivet_py_call *call, const ArrowSchema *schema,
                                const ArrowArray *array, PyObject *owner) {
    const list_layout layout = layout_of(schema);
    if (layout.buffers ? !has_buffers(array, layout.buffers) || array->n_children != 1
                       : !has_buffers(array, 2))
        return refuse_malformed();
    PyObject *nulls = nulls_of(call, array);
    if (!nulls) return NULL;
    if (!layout.buffers) {
        PyObject *numbers = numbers_of(call, array, number_type(schema), owner);
        return numbers ? trivet_py_keep(call, PyTuple_Pack(2, nulls, numbers)) : NULL;
    }
    PyObject *starts = new_vector(call, array->length, NPY_INT64);
    PyObject *sizes = starts ? new_vector(call, array->length, NPY_INT64) : NULL;
    if (!sizes) return NULL;
    if (!locate_lists(array, layout, PyArray_DATA((PyArrayObject *)starts),
                      PyArray_DATA((PyArrayObject *)sizes)))
        return refuse_malformed();
    return trivet_py_keep(call, PyTuple_Pack(3, nulls, starts, sizes));
}

/* Appends a list of the array's levels, outermost first, unless it is empty. `owner` is the capsule
 * that releases the array. */
static bool add_chunk(trivet_py_call *call, PyObject *chunks, const ArrowSchema *schema,
                      const ArrowArray *array, PyObject *owner) {
    if (!array->length) return true;
    PyObject *levels = trivet_py_keep(call, PyList_New(0));
    if (!levels || PyList_Append(chunks, levels) < 0) return false;
    for (;; schema = schema->children[0], array = array->children[0]) {
        PyObject *level = describe_level(call, schema, array, owner);
        if (!level || PyList_Append(levels, level) < 0) return false;
        if (!layout_of(schema).buffers) return true;
    }
}

/* A new tuple of the lists' fixed size or 0, the metadata and the chunks. */
static PyObject *describe_column(trivet_py_call *call, const ArrowSchema *schema,
                                 PyObject *chunks) {
    PyObject *metadata = metadata_of(call, schema);
    const long long size = layout_of(schema).fixed_size;
    return metadata ? Py_BuildValue("LOO", size, metadata, chunks) : NULL;
}

static PyObject *read_array(trivet_py_call *call, PyObject *column, PyObject *chunks) {
    PyObject *pair = trivet_py_keep(call, PyObject_CallMethod(column, "__arrow_c_array__", NULL));
    PyObject *type = NULL;
    PyObject *owner = NULL;
    if (!pair || !PyArg_ParseTuple(pair, "OO:__arrow_c_array__", &type, &owner)) return NULL;
    const ArrowSchema *schema = PyCapsule_GetPointer(type, schema_name);
    const ArrowArray *array = schema ? PyCapsule_GetPointer(owner, array_name) : NULL;
    if (!array) return NULL;
    if (!schema->release || !array->release) return refuse_malformed();
    if (!holds_numbers(schema)) return Py_NewRef(Py_None);
    return add_chunk(call, chunks, schema, array, owner) ? describe_column(call, schema, chunks)
                                                         : NULL;
}

/* A producer's callback may run Python code, which a pending exception must not disturb. */
static void release_taken(PyObject *capsule) {
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    const char *name = PyCapsule_GetName(capsule);
    void *taken = PyCapsule_GetPointer(capsule, name);
    ArrowSchema *schema = name == schema_name ? taken : NULL;
    ArrowArray *array = name == array_name ? taken : NULL;
    if (schema && schema->release) schema->release(schema);
    if (array && array->release) array->release(array);
    free(taken);
    PyErr_Restore(pending[0], pending[1], pending[2]);
}

/* Returns a zeroed schema or array for a stream to fill, and gives the capsule that owns it. */
static void *new_struct(trivet_py_call *call, size_t size, const char *name, PyObject **out_owner) {
    void *memory = calloc(1, size);
    PyObject *capsule = memory ? PyCapsule_New(memory, name, release_taken) : PyErr_NoMemory();
    if (!capsule) {
        free(memory);
        return NULL;
    }
    *out_owner = trivet_py_keep(call, capsule);
    return *out_owner ? memory : NULL;
}

/* A stream may wait for threads that need the GIL, so it is called without it. */
static PyObject *read_stream(trivet_py_call *call, PyObject *column, PyObject *chunks) {
    PyObject *capsule =
        trivet_py_keep(call, PyObject_CallMethod(column, "__arrow_c_stream__", NULL));
    ArrowArrayStream *stream = capsule ? PyCapsule_GetPointer(capsule, stream_name) : NULL;
    if (!stream) return NULL;
    if (!stream->release) return refuse_malformed();
    PyObject *owner = NULL;
    ArrowSchema *schema = new_struct(call, sizeof *schema, schema_name, &owner);
    if (!schema) return NULL;
    int failure = 0;
    WITHOUT_GIL(call, failure = stream->get_schema(stream, schema));
    if (!failure && !holds_numbers(schema)) return Py_NewRef(Py_None);
    while (!failure) {
        ArrowArray *array = new_struct(call, sizeof *array, array_name, &owner);
        if (!array) return NULL;
        WITHOUT_GIL(call, failure = stream->get_next(stream, array));
        if (failure) break;
        if (!array->release) return describe_column(call, schema, chunks);
        if (!add_chunk(call, chunks, schema, array, owner)) return NULL;
    }
    const char *cause = stream->get_last_error(stream);
    trivet_py_refuse("the Arrow stream failed with error %d: %s", failure,
                     cause ? cause : "it gave no cause");
    return NULL;
}

/* Returns None unless the column holds numbers, lists of them, or lists of such lists. */
static PyObject *arrow_read(trivet_py_call *call, PyObject *args) {
    PyObject *column = NULL;
    if (!PyArg_ParseTuple(args, "O", &column)) return NULL;
    PyObject *chunks = trivet_py_keep(call, PyList_New(0));
    if (!chunks) return NULL;
    return PyObject_HasAttrString(column, "__arrow_c_array__") ? read_array(call, column, chunks)
                                                               : read_stream(call, column, chunks);
}

trivet_py_function trivet_py_arrow_functions[] = {FUNCTION(arrow_read), {{0}, NULL}};
