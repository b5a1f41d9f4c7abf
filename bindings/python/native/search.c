/* Searching a table. */
#include "native.h"

/* With a ticket, the answer has plain ids, for row_ids to convert once they are written. */
static PyObject *table_search(trivet_py_call *call, PyObject *args) {
    PyObject *handle = NULL;
    PyObject *given = NULL;
    PyObject *texts = NULL;
    PyObject *given_k = NULL;
    PyObject *filters = NULL;
    PyObject *out = NULL;
    PyObject *given_ticket = NULL;
    size_t k = 0;
    if (!PyArg_UnpackTuple(args, "search", 7, 7, &handle, &given, &texts, &given_k, &filters, &out,
                           &given_ticket) ||
        !trivet_py_size(given_k, &k))
        return NULL;
    trivet_table *table = trivet_py_use(call, handle, &trivet_py_table_kind);
    trivet_matrix queries;
    trivet_py_answer answer;
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    if (given_ticket == Py_None) options.report = &answer.report;
    trivet_py_ticket ticket;
    if (!table || !trivet_py_view_rows(call, given, texts, "queries", &queries, &options.texts) ||
        !trivet_py_filters(call, filters, &options.filters, &options.filter_count) ||
        !trivet_py_answer_prepare(call, out, trivet_py_row_count(&queries, options.texts), k, 0,
                                  &answer) ||
        !trivet_py_answer_expect(call, &answer, options.texts) ||
        !trivet_py_answer_check_apart(&answer, &queries) ||
        !trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_table_search(table, &queries, k, &options, &answer.results, &call->error),
              trivet_queue_search(ticket.queue, &ticket.request, table, &queries, k, &options,
                                  &answer.results, &call->error)))
        return NULL;
    if (!ticket.queue)
        answer.ids = (PyArrayObject *)trivet_py_keep(
            call,
            trivet_py_row_ids(call, answer.results.identities, answer.ids, PyTuple_Check(out)));
    return answer.ids ? trivet_py_answer_tuple(&answer) : NULL;
}

trivet_py_function trivet_py_search_functions[] = {FUNCTION(table_search), {{0}, NULL}};
