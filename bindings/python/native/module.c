#define TRIVET_PY_IMPORTS_NUMPY
#include "native.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "trivet._native", .m_size = -1};

static bool add_function(PyObject *module, trivet_py_function *entry) {
    PyObject *capsule = PyCapsule_New(entry, NULL, NULL);
    PyObject *function = capsule ? PyCFunction_New(&entry->definition, capsule) : NULL;
    const bool added = PyModule_AddObjectRef(module, entry->definition.ml_name, function) == 0;
    Py_XDECREF(function);
    Py_XDECREF(capsule);
    return added;
}

static bool add_functions(PyObject *module) {
    trivet_py_function *const parts[] = {
        trivet_py_arrow_functions,   trivet_py_cosine_functions,
        trivet_py_encoder_functions, trivet_py_explanation_functions,
        trivet_py_file_functions,    trivet_py_fitting_functions,
        trivet_py_grid_functions,    trivet_py_handle_functions,
        trivet_py_hold_functions,    trivet_py_hold_list_functions,
        trivet_py_id_functions,      trivet_py_mailbox_functions,
        trivet_py_memory_functions,  trivet_py_model_functions,
        trivet_py_probe_functions,   trivet_py_query_functions,
        trivet_py_queue_functions,   trivet_py_roster_functions,
        trivet_py_routing_functions, trivet_py_runtime_functions,
        trivet_py_search_functions,  trivet_py_snapshot_functions,
        trivet_py_stats_functions,   trivet_py_table_functions,
        trivet_py_text_functions,    trivet_py_agent_functions,
        trivet_py_content_functions, NULL};
    for (size_t i = 0; parts[i]; i++)
        for (trivet_py_function *entry = parts[i]; entry->body; entry++)
            if (!add_function(module, entry)) return false;
    return true;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (!add_functions(module) || !trivet_py_handle_setup(module) || !trivet_py_signals_setup() ||
         PyModule_AddStringConstant(module, "version", trivet_version()) < 0 ||
         PyModule_AddStringConstant(module, "default_encoder", TRIVET_DEFAULT_ENCODER) < 0 ||
         PyModule_AddStringConstant(module, "prometheus_content_type",
                                    TRIVET_PROMETHEUS_CONTENT_TYPE) < 0))
        Py_CLEAR(module);
    return module;
}
