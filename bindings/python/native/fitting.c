/* Evaluating and fitting a roster. Their figures go to Python as the library's JSON. */
#include "native.h"

/* With no tasks, all of these are NULL or None. */
typedef struct labelled {
    const trivet_tasks *tasks;
    const trivet_given_id *labels;
    const trivet_json_tasks *records; /* NULL for columns */
    trivet_tasks columns;
    PyObject *verdicts; /* None unless there are texts */
} labelled;

static bool read_labels(trivet_py_call *call, PyObject *given, labelled *read) {
    size_t count = 0;
    read->labels =
        trivet_py_read_each(call, given, sizeof *read->labels, trivet_py_id_or_none, &count);
    return read->labels && (count == read->tasks->count ||
                            trivet_py_refuse("labels: expected one for each of %zu tasks, got %zu",
                                             read->tasks->count, count));
}

/* `tasks` is None, or as for trivet_py_tasks. `labels` is a tuple, or None for records that were
 * read with theirs. */
static bool read_labelled(trivet_py_call *call, PyObject *tasks, PyObject *labels, labelled *read,
                          trivet_text_verdict **out_verdicts) {
    *read = (labelled){.verdicts = Py_None};
    if (tasks == Py_None) return true;
    if (!trivet_py_tasks(call, tasks, &read->columns)) return false;
    read->tasks = &read->columns;
    if (PyCapsule_CheckExact(tasks)) {
        read->records = trivet_py_task_records(tasks);
        read->labels = read->records->labels;
    }
    if (labels != Py_None && !read_labels(call, labels, read)) return false;
    if (read->tasks->texts.count)
        read->verdicts = trivet_py_verdicts(call, read->tasks->count, out_verdicts);
    return read->verdicts;
}

static PyObject *evaluation_json(trivet_py_call *call, const trivet_evaluation *evaluation,
                                 const trivet_json_tasks *records) {
    const size_t room = trivet_json_write_evaluation(evaluation, records, NULL, 0) + 1;
    char *text = trivet_py_allocate(call, room, 1);
    if (!text) return NULL;
    trivet_json_write_evaluation(evaluation, records, text, room);
    return trivet_py_text(text);
}

/* Returns the evaluation and the texts' verdicts. */
static PyObject *roster_evaluate(trivet_py_call *call, PyObject *args) {
    PyObject *tasks = NULL;
    PyObject *labels = NULL;
    PyObject *given_policy = NULL;
    PyObject *model = NULL;
    trivet_evaluate_options options;
    trivet_evaluate_options_init(&options, sizeof options);
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOOOO&", &tasks, &labels, &given_policy,
                      &model, trivet_py_size, &options.k);
    trivet_policy policy;
    labelled read;
    trivet_evaluation *evaluation = NULL;
    if (!roster || !trivet_py_policy(call, given_policy, model, &policy) ||
        !read_labelled(call, tasks, labels, &read, &options.verdicts) ||
        !SUCCEEDS(call, trivet_roster_evaluate(roster, read.tasks, read.labels, &policy, &options,
                                               &evaluation, &call->error)))
        return NULL;
    PyObject *json = evaluation_json(call, evaluation, read.records);
    trivet_evaluation_destroy(evaluation);
    return Py_BuildValue("NO", json, read.verdicts);
}

static PyObject *summary_json(trivet_py_call *call, const trivet_fit_summary *summary) {
    const size_t room = trivet_json_write_fit_summary(summary, NULL, 0) + 1;
    char *text = trivet_py_allocate(call, room, 1);
    if (!text) return NULL;
    trivet_json_write_fit_summary(summary, text, room);
    return trivet_py_text(text);
}

/* Returns the new roster, the summary and the texts' verdicts. */
static PyObject *roster_fit(trivet_py_call *call, PyObject *args) {
    PyObject *tasks = NULL;
    PyObject *labels = NULL;
    PyObject *null_share = NULL;
    trivet_fit_options options;
    trivet_fit_options_init(&options, sizeof options);
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOO", &tasks, &labels, &null_share);
    labelled read;
    trivet_roster *fitted = NULL;
    trivet_fit_summary *summary = NULL;
    if (!roster || !trivet_py_float(null_share, "null_share", &options.null_share) ||
        !read_labelled(call, tasks, labels, &read, &options.verdicts) ||
        !SUCCEEDS(call, trivet_roster_fit(roster, read.tasks, read.labels, &options, &fitted,
                                          &summary, &call->error)))
        return NULL;
    /* The new roster shares the old one's runtime and encoder, and may outlive it. */
    PyObject *made =
        trivet_py_keep(call, trivet_py_wrap_roster(call, fitted, trivet_py_owner(call->subject)));
    PyObject *json = made ? summary_json(call, summary) : NULL;
    trivet_fit_summary_destroy(summary);
    return json ? Py_BuildValue("ONO", made, json, read.verdicts) : NULL;
}

trivet_py_function trivet_py_fitting_functions[] = {
    FUNCTION(roster_evaluate), FUNCTION(roster_fit), {{0}, NULL}};
