/* Runs the library's JSON reader over the text that _records.py makes of dicts, and passes its
 * faults and warnings back there. */
#include "native.h"

static const char reader_name[] = "trivet.records";

static PyObject *records_module(trivet_py_call *call) {
    return trivet_py_keep(call, PyImport_ImportModule("trivet._arguments._records"));
}

/* Raises the fault, or warns of it. A warning may raise too, if the program has asked for that. */
static void report(const trivet_py_records *records, const char *status,
                   const trivet_json_fault *fault) {
    PyObject *module = records_module(records->call);
    if (!module) return;
    /* The text is well formed, so what looks like bad syntax is a value of the wrong type. */
    const bool is_wrong_type =
        fault->problem == TRIVET_JSON_WRONG_TYPE || fault->problem == TRIVET_JSON_SYNTAX;
    const char *hint = fault->problem == TRIVET_JSON_NEEDS_ENCODER ? " (encoder=)" : "";
    Py_XDECREF(PyObject_CallMethod(module, "report", "sNnzNNNs", records->noun,
                                   trivet_py_id_object(fault->id), (Py_ssize_t)fault->index, status,
                                   PyBool_FromLong(is_wrong_type), trivet_py_text(fault->key),
                                   trivet_py_text(fault->cause), hint));
}

/* The reader calls this on the reading thread, and holds no lock meanwhile. */
static void on_warning(void *user_data, const trivet_json_fault *warning) {
    const trivet_py_records *records = user_data;
    PyEval_RestoreThread(records->call->thread);
    if (!PyErr_Occurred()) report(records, NULL, warning);
    trivet_py_pause(records->call);
}

static void destroy_reader(PyObject *capsule) {
    trivet_json_reader_destroy(PyCapsule_GetPointer(capsule, reader_name));
}

bool trivet_py_records_open(trivet_py_call *call, PyObject *text, const char *noun,
                            trivet_py_records *out_records) {
    *out_records = (trivet_py_records){.call = call, .noun = noun};
    trivet_json_reader_options options;
    trivet_json_reader_options_init(&options, sizeof options);
    Py_ssize_t bytes = 0;
    options.text = PyUnicode_AsUTF8AndSize(text, &bytes);
    options.bytes = (size_t)bytes;
    options.on_warning = on_warning;
    options.user_data = out_records;
    if (!options.text) return false;
    if (trivet_json_reader_create(&options, &out_records->reader, &call->error) != TRIVET_OK)
        return trivet_py_fail(call->error.status, call->error.message);
    PyObject *capsule = PyCapsule_New(out_records->reader, reader_name, destroy_reader);
    if (!capsule) trivet_json_reader_destroy(out_records->reader);
    return trivet_py_keep(call, capsule);
}

bool trivet_py_records_resume(const trivet_py_records *records, trivet_status status) {
    PyEval_RestoreThread(records->call->thread);
    if (PyErr_Occurred()) return false;
    if (status == TRIVET_OK) return true;
    const trivet_json_fault *fault = trivet_json_reader_fault(records->reader);
    if (!fault) return trivet_py_fail(status, records->call->error.message);
    report(records, trivet_status_name(status), fault);
    return false;
}

bool trivet_py_warn_of_zeros(trivet_py_call *call, size_t zeros, size_t total) {
    if (!zeros) return true;
    char text[TRIVET_MESSAGE_BYTES];
    trivet_describe_zero_vectors(zeros, total, text);
    PyObject *module = records_module(call);
    return module && trivet_py_keep(call, PyObject_CallMethod(module, "warn", "s", text));
}
