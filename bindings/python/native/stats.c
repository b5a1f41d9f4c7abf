#include "native.h"

static bool read_label(trivet_py_call *call, PyObject *pair, void *out_label) {
    trivet_label *label = out_label;
    PyObject *name = NULL;
    PyObject *value = NULL;
    return PyArg_ParseTuple(pair, "OO", &name, &value) &&
           trivet_py_name(call, name, &label->name) && trivet_py_name(call, value, &label->value);
}

static trivet_status write_stats(trivet_runtime *runtime, trivet_stats_format format,
                                 const trivet_stats_text_options *options, char **out_text,
                                 trivet_error *error) {
    trivet_stats *stats = NULL;
    trivet_status status = trivet_stats_create(runtime, &stats, error);
    if (status == TRIVET_OK)
        status = trivet_stats_text_create(stats, format, options, out_text, error);
    trivet_stats_destroy(stats);
    return status;
}

static PyObject *stats_text(trivet_py_call *call, PyObject *args) {
    PyObject *labels = NULL;
    int as_json = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "pO", &as_json, &labels);
    if (!runtime) return NULL;
    trivet_stats_text_options options;
    trivet_stats_text_options_init(&options, sizeof options);
    options.labels =
        trivet_py_read_each(call, labels, sizeof(trivet_label), read_label, &options.label_count);
    const trivet_stats_format format = as_json ? TRIVET_STATS_JSON : TRIVET_STATS_PROMETHEUS;
    char *text = NULL;
    if (!options.labels ||
        !SUCCEEDS(call, write_stats(runtime, format, &options, &text, &call->error)))
        return NULL;
    PyObject *result = trivet_py_text(text);
    trivet_stats_text_destroy(text);
    return result;
}

trivet_py_function trivet_py_stats_functions[] = {FUNCTION(stats_text), {{0}, NULL}};
