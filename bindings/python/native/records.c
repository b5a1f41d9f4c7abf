/* Runs the library's reader of records over a source, and passes its faults and warnings back to
 * Python. */
#include "native.h"

#include <trivet/libcsv.h>

/* A reader copies its text. Up to this size, that is not worth giving up the GIL. */
enum { MOST_BYTES_WITH_GIL = 1 << 20 };

static const char reader_name[] = "trivet.records";

/* Calls one of the package's functions, to raise the fault or, without a status, to warn of it. A
 * warning may raise too, if the program has asked for that. */
static void report(const trivet_py_records *records, const char *status,
                   const trivet_json_fault *fault) {
    static const char *const problems[] = {[TRIVET_JSON_SYNTAX] = "syntax",
                                           [TRIVET_JSON_WRONG_TYPE] = "wrong_type",
                                           [TRIVET_JSON_BAD_VALUE] = "bad_value",
                                           [TRIVET_JSON_MISSING] = "missing",
                                           [TRIVET_JSON_WARNING] = "warning",
                                           [TRIVET_JSON_NEEDS_ENCODER] = "needs_encoder",
                                           [TRIVET_JSON_NOTE] = "note"};
    PyObject *module = PyImport_ImportModule("trivet._files._faults");
    if (!module) return;
    Py_XDECREF(PyObject_CallMethod(module, "report", "Os(zsNnnNNN)", records->source, records->noun,
                                   status, problems[fault->problem], trivet_py_id_object(fault->id),
                                   (Py_ssize_t)fault->index, (Py_ssize_t)fault->line,
                                   trivet_py_optional_text(fault->key),
                                   trivet_py_text(fault->cause), trivet_py_text(fault->message)));
    Py_DECREF(module);
}

/* The reader calls this on the reading thread, and holds no lock meanwhile. */
static void on_warning(void *user_data, const trivet_json_fault *warning) {
    const trivet_py_records *records = user_data;
    trivet_py_end_pause(records->call);
    if (!PyErr_Occurred()) report(records, NULL, warning);
    trivet_py_pause(records->call);
}

/* `given` is a tuple of the keys, the option's name and whether it is optional. */
static bool read_key_option(trivet_py_call *call, PyObject *given, trivet_key_option *option) {
    PyObject *keys = NULL;
    int is_optional = 0;
    if (!PyArg_ParseTuple(given, "Osp", &keys, &option->name, &is_optional)) return false;
    option->is_optional = is_optional;
    if (!trivet_py_names(call, keys, &option->keys)) return false;
    option->found = trivet_py_allocate(call, option->keys.count + 1, sizeof *option->found);
    return option->found && memset(option->found, 0, option->keys.count * sizeof *option->found);
}

static bool read_source(trivet_py_records *records, trivet_json_reader_options *options) {
    trivet_py_call *call = records->call;
    trivet_file_options *file = trivet_py_allocate(call, 1, sizeof *file);
    if (!file) return false;
    trivet_file_options_init(file, sizeof *file);
    file->split_csv = trivet_split_csv;
    options->file = file;
    PyObject *fields = trivet_py_keep(call, PyObject_CallMethod(records->source, "fields", NULL));
    Py_ssize_t bytes = 0;
    PyObject *keys[TRIVET_PY_KEY_OPTIONS] = {0};
    if (!fields || !PyArg_ParseTuple(fields, "yy#i(OOOO)", &file->path, &options->text, &bytes,
                                     &options->descriptor, &keys[0], &keys[1], &keys[2], &keys[3]))
        return false;
    options->bytes = (size_t)bytes;
    records->path = file->path;
    trivet_key_option *const targets[] = {&file->id, &file->text, &file->vector, &file->label};
    for (size_t at = 0; at < TRIVET_PY_KEY_OPTIONS; at++) {
        if (!read_key_option(call, keys[at], targets[at])) return false;
        records->keys[at] = targets[at];
    }
    return true;
}

bool trivet_py_records_prepare(trivet_py_call *call, PyObject *source, const char *noun,
                               trivet_py_records *out_records,
                               trivet_json_reader_options *out_options) {
    *out_records = (trivet_py_records){.call = call, .source = source, .noun = noun, .path = ""};
    trivet_json_reader_options_init(out_options, sizeof *out_options);
    out_options->on_warning = on_warning;
    out_options->user_data = out_records;
    if (!PyBytes_Check(source)) return read_source(out_records, out_options);
    out_options->text = PyBytes_AsString(source);
    out_options->bytes = (size_t)PyBytes_Size(source);
    return true;
}

static void destroy_reader(PyObject *capsule) {
    trivet_json_reader_destroy(PyCapsule_GetPointer(capsule, reader_name));
}

bool trivet_py_records_open(trivet_py_call *call, PyObject *source, const char *noun,
                            trivet_py_records *out_records) {
    trivet_json_reader_options options;
    if (!trivet_py_records_prepare(call, source, noun, out_records, &options)) return false;
    const bool is_long = options.bytes > MOST_BYTES_WITH_GIL;
    if (is_long) trivet_py_pause(call);
    const trivet_status status =
        trivet_json_reader_create(&options, &out_records->reader, &call->error);
    if (is_long) trivet_py_end_pause(call);
    if (status != TRIVET_OK) return trivet_py_fail(status, call->error.message);
    PyObject *capsule = PyCapsule_New(out_records->reader, reader_name, destroy_reader);
    if (!capsule) trivet_json_reader_destroy(out_records->reader);
    return trivet_py_keep(call, capsule);
}

bool trivet_py_records_resume(const trivet_py_records *records, trivet_status status) {
    trivet_py_end_pause(records->call);
    if (PyErr_Occurred()) return false;
    if (status == TRIVET_OK) return true;
    const trivet_json_fault *fault = trivet_json_reader_fault(records->reader);
    if (fault) {
        report(records, trivet_status_name(status), fault);
        return false;
    }
    const char *message = records->call->error.message;
    /* A trivet_reader's own messages have the path already. */
    if (!records->reader || !*records->path) return trivet_py_fail(status, message);
    trivet_error named;
    trivet_error_set(&named, status, "%s: %s", records->path, message);
    return trivet_py_fail(status, named.message);
}

PyObject *trivet_py_lines(trivet_py_call *call, const size_t *lines, size_t count) {
    const npy_intp length = (npy_intp)count;
    PyArrayObject *array = trivet_py_output(call, Py_None, 1, &length, NPY_UINTP);
    if (array && count) memcpy(PyArray_DATA(array), lines, count * sizeof *lines);
    return (PyObject *)array;
}

bool trivet_py_warn_of_zeros(trivet_py_call *call, size_t zeros, size_t total) {
    if (!zeros) return true;
    char text[TRIVET_MESSAGE_BYTES];
    trivet_describe_zero_vectors(zeros, total, text);
    PyObject *module = trivet_py_keep(call, PyImport_ImportModule("trivet._errors"));
    return module && trivet_py_keep(call, PyObject_CallMethod(module, "warn", "s", text));
}
