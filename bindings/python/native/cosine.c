#include "native.h"

static PyObject *cosine(trivet_py_call *call, PyObject *args) {
    PyObject *given_a = NULL;
    PyObject *given_b = NULL;
    PyObject *out = NULL;
    PyObject *given_report = NULL;
    PyObject *given_ticket = NULL;
    int all_pairs = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OOpOOO", &given_a, &given_b, &all_pairs,
                      &out, &given_report, &given_ticket);
    trivet_matrix a;
    trivet_matrix b;
    if (!runtime || !trivet_py_view(call, given_a, "a", &a) ||
        !trivet_py_view(call, given_b, "b", &b))
        return NULL;
    const npy_intp shape[] = {(npy_intp)a.rows, (npy_intp)b.rows};
    PyArrayObject *output = trivet_py_output(call, out, all_pairs ? 2 : 1, shape, NPY_FLOAT32);
    if (!output || !trivet_py_check_apart(output, &a) || !trivet_py_check_apart(output, &b))
        return NULL;

    trivet_report report;
    trivet_report_init(&report, sizeof report);
    trivet_cosine_options options;
    trivet_cosine_options_init(&options, sizeof options);
    if (given_ticket == Py_None) options.report = &report;
    float *scores = PyArray_DATA(output);
    trivet_py_ticket ticket;
    if (!trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket,
              (all_pairs ? trivet_cosine_all_pairs : trivet_cosine_pairs)(runtime, &a, &b, &options,
                                                                          scores, &call->error),
              (all_pairs ? trivet_queue_cosine_all_pairs : trivet_queue_cosine_pairs)(
                  ticket.queue, &ticket.request, &a, &b, &options, scores, &call->error)))
        return NULL;
    return trivet_py_report(output, given_report, &report);
}

trivet_py_function trivet_py_cosine_functions[] = {FUNCTION(cosine), {{0}, NULL}};
