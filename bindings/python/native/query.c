#include "native.h"

_Static_assert(sizeof(trivet_outcome) == sizeof(int), "outcomes are returned as NPY_INT");

static const char filter_name[] = "trivet.filter";

static bool read_range(trivet_py_call *call, PyObject *item, void *out_range) {
    trivet_range *range = out_range;
    PyObject *name = NULL;
    return PyArg_ParseTuple(item, "Off", &name, &range->low, &range->high) &&
           trivet_py_name(call, name, &range->attribute);
}

static PyObject *filter_create(trivet_py_call *call, PyObject *args) {
    trivet_filter *filter = trivet_py_allocate(call, 1, sizeof *filter);
    if (!filter) return NULL;
    trivet_filter_init(filter, sizeof *filter);
    PyObject *require = NULL;
    PyObject *any = NULL;
    PyObject *forbid = NULL;
    PyObject *excluded = NULL;
    PyObject *ranges = NULL;
    if (!PyArg_ParseTuple(args, "OOOOOff", &require, &any, &forbid, &excluded, &ranges,
                          &filter->min_score, &filter->max_distance) ||
        !trivet_py_names(call, require, &filter->require) ||
        !trivet_py_names(call, any, &filter->any) ||
        !trivet_py_names(call, forbid, &filter->forbid) ||
        !trivet_py_ids(call, excluded, &filter->excluded, &filter->excluded_count))
        return NULL;
    filter->ranges =
        trivet_py_read_each(call, ranges, sizeof(trivet_range), read_range, &filter->range_count);
    return filter->ranges ? trivet_py_capsule(call, filter, filter_name) : NULL;
}

static bool read_filter(trivet_py_call *Py_UNUSED(call), PyObject *capsule, void *out_filter) {
    const trivet_filter *filter = PyCapsule_GetPointer(capsule, filter_name);
    if (filter) *(trivet_filter *)out_filter = *filter;
    return filter;
}

bool trivet_py_filters(trivet_py_call *call, PyObject *given, const trivet_filter **out_filters,
                       size_t *out_count) {
    if (given == Py_None) return true;
    *out_count = 1;
    *out_filters =
        PyCapsule_CheckExact(given)
            ? PyCapsule_GetPointer(given, filter_name)
            : trivet_py_read_each(call, given, sizeof(trivet_filter), read_filter, out_count);
    return *out_filters;
}

static bool prepare_pair(trivet_py_call *call, PyObject *out, const npy_intp *shape,
                         trivet_py_answer *answer) {
    PyObject *scores = out;
    PyObject *ids = out;
    const bool given = out != Py_None && !trivet_py_is_handle(out);
    if (given && (!PyTuple_Check(out) || PyTuple_Size(out) != 2))
        return trivet_py_refuse("out: expected a tuple of two arrays, for scores and ids");
    if (given) {
        scores = PyTuple_GetItem(out, 0);
        ids = PyTuple_GetItem(out, 1);
    }
    answer->scores = trivet_py_output(call, scores, 2, shape, NPY_FLOAT32);
    answer->ids = answer->scores ? trivet_py_output(call, ids, 2, shape, NPY_INT64) : NULL;
    if (!answer->ids) return false;
    const trivet_matrix written =
        trivet_matrix_of(PyArray_DATA(answer->scores), (size_t)shape[0], (size_t)shape[1]);
    return !given || trivet_py_check_apart(answer->ids, &written);
}

bool trivet_py_answer_prepare(trivet_py_call *call, PyObject *out, size_t queries, size_t k,
                              size_t terms, trivet_py_answer *out_answer) {
    trivet_py_answer *answer = out_answer;
    *answer = (trivet_py_answer){0};
    if (queries > NPY_MAX_INTP || k > NPY_MAX_INTP)
        return trivet_py_refuse("%zu x %zu results are too many", queries, k);
    const npy_intp shape[] = {(npy_intp)queries, (npy_intp)k, (npy_intp)terms};
    if (!prepare_pair(call, out, shape, answer)) return false;
    answer->counts = trivet_py_output(call, Py_None, 1, shape, NPY_INTP);
    if (!answer->counts) return false;
    answer->outcomes = trivet_py_output(call, Py_None, 1, shape, NPY_INT);
    if (!answer->outcomes) return false;
    answer->terms = terms ? trivet_py_output(call, Py_None, 3, shape, NPY_FLOAT32) : NULL;
    if (terms && !answer->terms) return false;

    trivet_report_init(&answer->report, sizeof answer->report);
    trivet_results_init(&answer->results, sizeof answer->results);
    answer->results.scores = PyArray_DATA(answer->scores);
    answer->results.ids = PyArray_DATA(answer->ids);
    answer->results.counts = PyArray_DATA(answer->counts);
    answer->results.outcomes = PyArray_DATA(answer->outcomes);
    answer->results.terms = terms ? PyArray_DATA(answer->terms) : NULL;
    return true;
}

bool trivet_py_answer_check_apart(const trivet_py_answer *answer, const trivet_matrix *input) {
    return trivet_py_check_apart(answer->scores, input) &&
           trivet_py_check_apart(answer->ids, input);
}

PyObject *trivet_py_answer_tuple(const trivet_py_answer *answer) {
    return Py_BuildValue("OOOOOOsi", answer->scores, answer->ids, answer->counts, answer->outcomes,
                         answer->terms ? (PyObject *)answer->terms : Py_None,
                         answer->replayed ? (PyObject *)answer->replayed : Py_None,
                         answer->report.device, (int)answer->report.reason);
}

static PyObject *outcome_name(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    int outcome = 0;
    if (!PyArg_ParseTuple(args, "i", &outcome)) return NULL;
    return PyUnicode_FromString(trivet_outcome_name((trivet_outcome)outcome));
}

PyObject *trivet_py_list_ids(trivet_py_call *call, void *object, trivet_py_lister *list,
                             npy_intp rows) {
    /* The first try finds the length. Another thread may add ids before the next, so loop. */
    for (size_t room = 0; object;) {
        const npy_intp shape[] = {rows, (npy_intp)room};
        PyArrayObject *ids = trivet_py_output(call, Py_None, 2, shape, NPY_UINT64);
        if (!ids) break;
        trivet_id *first = PyArray_DATA(ids);
        size_t count = 0;
        WITHOUT_GIL(call, count = list(object, first, room));
        if (count <= room) return Py_BuildValue("On", ids, (Py_ssize_t)count);
        room = count + count / 8;
    }
    return NULL;
}

trivet_py_function trivet_py_query_functions[] = {
    FUNCTION(filter_create), FUNCTION(outcome_name), {{0}, NULL}};
