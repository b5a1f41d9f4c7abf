#include "native.h"

_Static_assert(sizeof(trivet_outcome) == sizeof(int), "outcomes are returned as NPY_INT");

static const char filter_name[] = "trivet.filter";

static bool read_range(trivet_py_call *call, PyObject *item, void *out_range) {
    trivet_exact_range *range = out_range;
    PyObject *name = NULL;
    return PyArg_ParseTuple(item, "O(dd)", &name, &range->low, &range->high) &&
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
    PyObject *only = NULL;
    PyObject *ranges = NULL;
    if (!PyArg_ParseTuple(args, "OOOOOOff", &require, &any, &forbid, &excluded, &only, &ranges,
                          &filter->min_score, &filter->max_distance) ||
        !trivet_py_names(call, require, &filter->require) ||
        !trivet_py_names(call, any, &filter->any) ||
        !trivet_py_names(call, forbid, &filter->forbid))
        return NULL;
    filter->excluded_given = trivet_py_sought_ids(call, excluded, &filter->excluded_given_count);
    if (!filter->excluded_given) return NULL;
    if (only != Py_None) {
        filter->only_given = trivet_py_sought_ids(call, only, &filter->only_given_count);
        if (!filter->only_given) return NULL;
    }
    filter->exact_ranges = trivet_py_read_each(call, ranges, sizeof(trivet_exact_range), read_range,
                                               &filter->exact_range_count);
    return filter->exact_ranges ? trivet_py_capsule(call, filter, filter_name) : NULL;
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
    if (!out) return (answer->scores = trivet_py_output(call, Py_None, 2, shape, NPY_FLOAT32));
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
    answer->results.ids = out ? PyArray_DATA(answer->ids) : NULL;
    answer->results.counts = PyArray_DATA(answer->counts);
    answer->results.outcomes = PyArray_DATA(answer->outcomes);
    answer->results.terms = terms ? PyArray_DATA(answer->terms) : NULL;
    answer->identities = trivet_py_identities(call, &answer->results.identities);
    return answer->identities;
}

bool trivet_py_answer_expect(trivet_py_call *call, trivet_py_answer *answer, trivet_texts texts) {
    if (!texts.count) return true;
    answer->verdicts = trivet_py_verdicts(call, texts.count, &answer->results.verdicts);
    return answer->verdicts;
}

bool trivet_py_answer_check_apart(const trivet_py_answer *answer, const trivet_matrix *input) {
    return trivet_py_check_apart(answer->scores, input) &&
           trivet_py_check_apart(answer->ids, input);
}

static PyObject *or_none(PyArrayObject *array) { return array ? (PyObject *)array : Py_None; }

PyObject *trivet_py_answer_tuple(const trivet_py_answer *answer) {
    PyObject *device = PyUnicode_FromString(answer->report.device);
    PyObject *reason = device ? PyLong_FromLong(answer->report.reason) : NULL;
    PyObject *tuple =
        reason ? PyTuple_Pack(10, answer->scores, or_none(answer->ids), answer->counts,
                              answer->outcomes, or_none(answer->terms), or_none(answer->replayed),
                              answer->identities, answer->verdicts ? answer->verdicts : Py_None,
                              device, reason)
               : NULL;
    Py_XDECREF(device);
    Py_XDECREF(reason);
    return tuple;
}

static PyObject *outcome_name(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    int outcome = 0;
    if (!PyArg_ParseTuple(args, "i", &outcome)) return NULL;
    return PyUnicode_FromString(trivet_outcome_name((trivet_outcome)outcome));
}

trivet_py_function trivet_py_query_functions[] = {
    FUNCTION(filter_create), FUNCTION(outcome_name), {{0}, NULL}};
