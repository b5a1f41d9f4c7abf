/* Policies and tasks, and the calls that take them. */
#include "native.h"

static const char policy_name[] = "trivet.policy";
static const char tasks_name[] = "trivet.tasks";

static bool read_weight(trivet_py_call *call, PyObject *pair, void *out_weight) {
    trivet_exact_attribute weight;
    if (!trivet_py_attribute(call, pair, &weight)) return false;
    *(trivet_attribute *)out_weight = (trivet_attribute){weight.name, (float)weight.value};
    return true;
}

static PyObject *policy_create(trivet_py_call *call, PyObject *args) {
    trivet_policy *policy = trivet_py_allocate(call, 1, sizeof *policy);
    trivet_names *names = policy ? trivet_py_allocate(call, 1, sizeof *names) : NULL;
    if (!names) return NULL;
    trivet_policy_init(policy, sizeof *policy);
    PyObject *weights = NULL;
    PyObject *defaults = NULL;
    PyObject *model_attributes = NULL;
    PyObject *seed = NULL;
    if (!PyArg_ParseTuple(args, "fOOffOfO&O&O:Policy", &policy->similarity_weight, &weights,
                          &defaults, &policy->penalty, &policy->min_score, &model_attributes,
                          &policy->model_weight, trivet_py_size, &policy->model_output,
                          trivet_py_size, &policy->model_candidates, &seed) ||
        !trivet_py_names(call, model_attributes, names) || !trivet_py_uint64(seed, &policy->seed))
        return NULL;
    policy->weights = trivet_py_read_each(call, weights, sizeof(trivet_attribute), read_weight,
                                          &policy->weight_count);
    if (!policy->weights) return NULL;
    policy->exact_defaults = trivet_py_read_each(call, defaults, sizeof(trivet_exact_attribute),
                                                 trivet_py_attribute, &policy->exact_default_count);
    if (!policy->exact_defaults) return NULL;
    if (model_attributes != Py_None) policy->model_attributes = names;
    policy->seeded = seed != Py_None;
    return trivet_py_capsule(call, policy, policy_name);
}

bool trivet_py_policy(trivet_py_call *call, PyObject *capsule, PyObject *model,
                      trivet_policy *out_policy) {
    const trivet_policy *stored = PyCapsule_GetPointer(capsule, policy_name);
    if (!stored) return false;
    *out_policy = *stored;
    if (model == Py_None) return true;
    out_policy->model = trivet_py_use(call, model, &trivet_py_model_kind);
    return out_policy->model;
}

/* Returns a name for each term of a score, or None where the policy does not use it. */
static PyObject *term_names(trivet_py_call *call, PyObject *args) {
    PyObject *rules = NULL;
    PyObject *model = NULL;
    const trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OO", &rules, &model);
    trivet_policy policy;
    if (!roster || !trivet_py_policy(call, rules, model, &policy)) return NULL;
    const size_t count = trivet_roster_term_count(roster);
    PyObject *names = trivet_py_keep(call, PyList_New((Py_ssize_t)count));
    for (size_t at = 0; names && at < count; at++) {
        PyObject *item = trivet_py_optional_text(trivet_roster_term_name(roster, &policy, at));
        if (!item || PyList_SetItem(names, (Py_ssize_t)at, item) < 0) return NULL;
    }
    return Py_XNewRef(names);
}

/* A task without an id is known by its "index", or else by its place. */
static PyObject *shown_id(const trivet_json_tasks *batch, size_t task) {
    const trivet_given_id id = batch->tasks->given_ids[task];
    if (id.kind != TRIVET_ID_NONE) return trivet_py_id_object(id);
    const char *index = batch->written_ids[task];
    return index ? PyLong_FromString(index, NULL, 10) : PyLong_FromSize_t(task);
}

const trivet_json_tasks *trivet_py_task_records(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, tasks_name);
}

/* Reads a source, with labels unless their key is None. Returns the tasks, their ids, and whether
 * any is a text. */
static PyObject *tasks_read(trivet_py_call *call, PyObject *args) {
    PyObject *rules = NULL;
    PyObject *model = NULL;
    PyObject *source = NULL;
    PyObject *label_key = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOOO", &rules,
                                          &model, &source, &label_key);
    trivet_policy policy;
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    trivet_py_records records;
    const trivet_json_tasks *batch = NULL;
    if (!roster || !trivet_py_policy(call, rules, model, &policy) ||
        (label_key != Py_None && !trivet_py_name(call, label_key, (void *)&options.label_key)) ||
        !trivet_py_records_open(call, source, "task", &records) ||
        !READS(&records, trivet_json_read_tasks(records.reader, roster, &policy, &options, &batch,
                                                &call->error)))
        return NULL;
    PyObject *ids = trivet_py_keep(call, PyTuple_New((Py_ssize_t)batch->tasks->count));
    if (!ids) return NULL;
    for (size_t at = 0; at < batch->tasks->count; at++) {
        PyObject *id = shown_id(batch, at);
        if (!id || PyTuple_SetItem(ids, (Py_ssize_t)at, id) < 0) return NULL;
    }
    return Py_BuildValue("NON", trivet_py_capsule(call, (void *)batch, tasks_name), ids,
                         PyBool_FromLong(batch->tasks->texts.count > 0));
}

bool trivet_py_tasks(trivet_py_call *call, PyObject *given, trivet_tasks *out_tasks) {
    trivet_tasks *tasks = out_tasks;
    if (PyCapsule_CheckExact(given)) {
        const trivet_json_tasks *read = trivet_py_task_records(given);
        if (read) *tasks = *read->tasks;
        return read && trivet_py_keep(call, Py_NewRef(given));
    }
    trivet_tasks_init(tasks, sizeof *tasks);
    PyObject *ids = NULL;
    PyObject *vectors = NULL;
    PyObject *texts = NULL;
    PyObject *features = NULL;
    PyObject *filters = NULL;
    if (!PyArg_ParseTuple(given, "O&OOOOO", trivet_py_size, &tasks->count, &ids, &vectors, &texts,
                          &features, &filters))
        return false;
    return (ids == Py_None || (tasks->given_ids = trivet_py_ids_in(ids))) &&
           trivet_py_optional_view(call, vectors, "embeddings", &tasks->vectors) &&
           trivet_py_texts(call, texts, &tasks->texts) &&
           trivet_py_optional_view(call, features, "features", &tasks->features) &&
           trivet_py_filters(call, filters, &tasks->filters, &tasks->filter_count);
}

typedef struct request {
    trivet_roster *roster;
    trivet_tasks tasks;
    trivet_policy policy;
    size_t k;
    PyObject *options; /* a tuple, which differs between scoring and assigning */
    PyObject *ticket;
    trivet_py_answer answer;
    PyObject *explanations; /* or None */
} request;

static bool read_request(trivet_py_call *call, PyObject *args, request *asked) {
    PyObject *tasks = NULL;
    PyObject *policy = NULL;
    PyObject *model = NULL;
    int explain = 0;
    asked->k = 0;
    asked->roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOOO&pO!O", &tasks, &policy,
                                  &model, trivet_py_size, &asked->k, &explain, &PyTuple_Type,
                                  &asked->options, &asked->ticket);
    if (!asked->roster || !trivet_py_tasks(call, tasks, &asked->tasks) ||
        !trivet_py_policy(call, policy, model, &asked->policy) ||
        !trivet_py_answer_prepare(call, NULL, asked->tasks.count, asked->k,
                                  explain ? trivet_roster_term_count(asked->roster) : 0,
                                  &asked->answer) ||
        !trivet_py_answer_expect(call, &asked->answer, asked->tasks.texts))
        return false;
    asked->explanations =
        explain ? trivet_py_explanations(call, &asked->answer.results.explanations) : Py_None;
    return asked->explanations;
}

/* Returns _types.Routed. */
static PyObject *routed(const request *asked, PyObject *tokens, PyObject *better_busy) {
    PyObject *answer = trivet_py_answer_tuple(&asked->answer);
    PyObject *tuple =
        answer ? PyTuple_Pack(4, answer, asked->explanations, tokens, better_busy) : NULL;
    Py_XDECREF(answer);
    return tuple;
}

static PyObject *roster_score(trivet_py_call *call, PyObject *args) {
    request asked;
    int include_busy = 0;
    if (!read_request(call, args, &asked) || !PyArg_ParseTuple(asked.options, "p", &include_busy))
        return NULL;
    trivet_score_options options;
    trivet_score_options_init(&options, sizeof options);
    options.include_busy = include_busy;
    if (asked.ticket == Py_None) options.report = &asked.answer.report;
    const trivet_results *results = &asked.answer.results;
    trivet_py_ticket ticket;
    if (!trivet_py_ticket_read(call, asked.ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_roster_score(asked.roster, &asked.tasks, &asked.policy, asked.k, &options,
                                  results, &call->error),
              trivet_queue_score(ticket.queue, &ticket.request, asked.roster, &asked.tasks,
                                 &asked.policy, asked.k, &options, results, &call->error)))
        return NULL;
    return routed(&asked, Py_None, Py_None);
}

static bool read_assign_options(PyObject *given, trivet_assign_options *options,
                                PyObject **out_rulings) {
    trivet_assign_options_init(options, sizeof *options);
    int optimal = 0;
    PyObject *margin = NULL;
    PyObject *lease = NULL;
    if (!PyArg_ParseTuple(given, "OpOO", out_rulings, &optimal, &margin, &lease)) return false;
    options->keep_holds = *out_rulings != Py_None;
    options->optimal = optimal;
    return trivet_py_float(margin, "margin", &options->margin) &&
           trivet_py_double(lease, "lease", &options->lease);
}

/* To keep the holds, the options begin with a list, which gets the tokens and which of them were
 * replayed. The caller can then undo the holds if a signal's exception takes the result away. */
static PyObject *roster_assign(trivet_py_call *call, PyObject *args) {
    request asked;
    trivet_assign_options options;
    PyObject *rulings = NULL;
    if (!read_request(call, args, &asked) ||
        !read_assign_options(asked.options, &options, &rulings))
        return NULL;
    if (asked.k != 1) return PyErr_Format(PyExc_ValueError, "assigning has one slot a task");
    const npy_intp count = (npy_intp)asked.tasks.count;
    asked.answer.replayed = trivet_py_output(call, Py_None, 1, &count, NPY_BOOL);
    if (!asked.answer.replayed) return NULL;
    /* Signed, because NumPy turns a mix of uint64 and int64 into floats. */
    PyArrayObject *tokens = trivet_py_output(call, Py_None, 1, &count, NPY_INT64);
    PyArrayObject *better_busy =
        tokens ? trivet_py_output(call, Py_None, 1, &count, NPY_BOOL) : NULL;
    if (!better_busy) return NULL;
    options.tokens = PyArray_DATA(tokens);
    options.better_busy = PyArray_DATA(better_busy);
    options.replayed = PyArray_DATA(asked.answer.replayed);
    if (asked.ticket == Py_None) options.report = &asked.answer.report;
    const trivet_results *results = &asked.answer.results;
    trivet_py_ticket ticket;
    if (!trivet_py_ticket_read(call, asked.ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_roster_assign(asked.roster, &asked.tasks, &asked.policy, &options, results,
                                   &call->error),
              trivet_queue_assign(ticket.queue, &ticket.request, asked.roster, &asked.tasks,
                                  &asked.policy, &options, results, &call->error)))
        return NULL;
    if (options.keep_holds) {
        PyObject *pair = trivet_py_keep(call, PyTuple_Pack(2, tokens, asked.answer.replayed));
        if (!pair || PyList_Append(rulings, pair) < 0) return NULL;
    }
    return routed(&asked, (PyObject *)tokens, (PyObject *)better_busy);
}

trivet_py_function trivet_py_routing_functions[] = {FUNCTION(policy_create), FUNCTION(term_names),
                                                    FUNCTION(tasks_read),    FUNCTION(roster_score),
                                                    FUNCTION(roster_assign), {{0}, NULL}};
