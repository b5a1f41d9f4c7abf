/* The library's lists of explanations. _explanations.py turns them into dicts. */
#include "native.h"

static const char list_name[] = "trivet.explanations";

static void destroy_list(PyObject *capsule) {
    trivet_explanations_destroy(PyCapsule_GetPointer(capsule, list_name));
}

PyObject *trivet_py_explanations(trivet_py_call *call, trivet_explanations **out_list) {
    if (trivet_explanations_create(out_list, NULL) != TRIVET_OK) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(*out_list, list_name, destroy_list);
    if (!capsule) trivet_explanations_destroy(*out_list);
    return trivet_py_keep(call, capsule);
}

/* Has the fields of _explanations.Explanation, in order. */
static PyObject *tuple_of(trivet_explanation about) {
    return Py_BuildValue(
        "NNNNzff", trivet_py_id_object(about.agent.id), trivet_py_optional_text(about.agent.name),
        about.skill == TRIVET_NO_SKILL ? Py_NewRef(Py_None) : PyLong_FromSize_t(about.skill),
        trivet_py_optional_text(about.skill_name),
        about.obstacle ? trivet_obstacle_name(about.obstacle) : NULL, (double)about.score,
        (double)about.min_score);
}

/* Returns a tuple for each of the first `slots`. */
static PyObject *explanations_list(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    PyObject *capsule = NULL;
    Py_ssize_t slots = 0;
    if (!PyArg_ParseTuple(args, "On", &capsule, &slots)) return NULL;
    const trivet_explanations *list = PyCapsule_GetPointer(capsule, list_name);
    PyObject *items = list ? PyList_New(slots) : NULL;
    for (Py_ssize_t at = 0; items && at < slots; at++) {
        PyObject *item = tuple_of(trivet_explanations_at(list, (size_t)at));
        if (!item || PyList_SetItem(items, at, item) < 0) Py_CLEAR(items);
    }
    return items;
}

trivet_py_function trivet_py_explanation_functions[] = {FUNCTION(explanations_list), {{0}, NULL}};
