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

/* The model is a separate argument, so that it can be closed while a policy names it. */
static bool read_policy(trivet_py_call *call, PyObject *capsule, PyObject *model,
                        trivet_policy *policy) {
    const trivet_policy *stored = PyCapsule_GetPointer(capsule, policy_name);
    if (!stored) return false;
    *policy = *stored;
    if (model == Py_None) return true;
    policy->model = trivet_py_use(call, model, &trivet_py_model_kind);
    return policy->model;
}

/* Parses (roster, policy, model, one more argument if `out_more` is given). */
static trivet_roster *use_with_policy(trivet_py_call *call, PyObject *args,
                                      trivet_policy *out_policy, PyObject **out_more) {
    PyObject *policy = NULL;
    PyObject *model = NULL;
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OO|O", &policy, &model, out_more);
    return roster && read_policy(call, policy, model, out_policy) ? roster : NULL;
}

/* Returns a name for each term of a score, or None where the policy does not use it. */
static PyObject *term_names(trivet_py_call *call, PyObject *args) {
    trivet_policy policy;
    const trivet_roster *roster = use_with_policy(call, args, &policy, &(PyObject *){NULL});
    const size_t count = roster ? trivet_roster_term_count(roster) : 0;
    PyObject *names = roster ? trivet_py_keep(call, PyList_New((Py_ssize_t)count)) : NULL;
    for (size_t at = 0; names && at < count; at++) {
        const char *name = trivet_roster_term_name(roster, &policy, at);
        PyObject *item = name ? trivet_py_text(name) : Py_NewRef(Py_None);
        if (!item || PyList_SetItem(names, (Py_ssize_t)at, item) < 0) return NULL;
    }
    return Py_XNewRef(names);
}

/* A task without an id is known by its "index", or else by its place. */
static PyObject *label_of(const trivet_json_tasks *batch, size_t task) {
    const trivet_given_id id = batch->tasks->given_ids[task];
    if (id.kind != TRIVET_ID_NONE) return trivet_py_id_object(id);
    const char *index = batch->written_ids[task];
    return index ? PyLong_FromString(index, NULL, 10) : PyLong_FromSize_t(task);
}

/* Reads JSON Lines, and returns (tasks, labels). */
static PyObject *tasks_read(trivet_py_call *call, PyObject *args) {
    PyObject *text = Py_None;
    trivet_policy policy;
    trivet_roster *roster = use_with_policy(call, args, &policy, &text);
    trivet_py_records records;
    const trivet_json_tasks *batch = NULL;
    if (!roster || !trivet_py_records_open(call, text, "task", &records) ||
        !READS(&records,
               trivet_json_read_tasks(records.reader, roster, &policy, NULL, &batch, &call->error)))
        return NULL;
    PyObject *labels = trivet_py_keep(call, PyTuple_New((Py_ssize_t)batch->tasks->count));
    if (!labels) return NULL;
    for (size_t at = 0; at < batch->tasks->count; at++) {
        PyObject *label = label_of(batch, at);
        if (!label || PyTuple_SetItem(labels, (Py_ssize_t)at, label) < 0) return NULL;
    }
    return Py_BuildValue("NO", trivet_py_capsule(call, (void *)batch->tasks, tasks_name), labels);
}

/* `given` is from tasks_read, or a tuple of columns. */
static bool read_tasks(trivet_py_call *call, PyObject *given, trivet_tasks *tasks) {
    if (PyCapsule_CheckExact(given)) {
        const trivet_tasks *read = PyCapsule_GetPointer(given, tasks_name);
        if (read) *tasks = *read;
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
    int choice; /* include_busy for scoring, keep_holds for assigning */
    PyObject *ticket;
    trivet_py_answer answer;
} request;

static bool read_request(trivet_py_call *call, PyObject *args, request *asked) {
    PyObject *tasks = NULL;
    PyObject *policy = NULL;
    PyObject *model = NULL;
    int explain = 0;
    asked->k = 0;
    asked->roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOOO&ppO", &tasks, &policy, &model,
                      trivet_py_size, &asked->k, &explain, &asked->choice, &asked->ticket);
    return asked->roster && read_tasks(call, tasks, &asked->tasks) &&
           read_policy(call, policy, model, &asked->policy) &&
           trivet_py_answer_prepare(call, NULL, asked->tasks.count, asked->k,
                                    explain ? trivet_roster_term_count(asked->roster) : 0,
                                    &asked->answer) &&
           trivet_py_answer_expect(call, &asked->answer, asked->tasks.texts);
}

static PyObject *roster_score(trivet_py_call *call, PyObject *args) {
    request asked;
    if (!read_request(call, args, &asked)) return NULL;
    trivet_score_options options;
    trivet_score_options_init(&options, sizeof options);
    options.include_busy = asked.choice;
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
    return trivet_py_answer_tuple(&asked.answer);
}

static PyObject *roster_assign(trivet_py_call *call, PyObject *args) {
    request asked;
    if (!read_request(call, args, &asked)) return NULL;
    if (asked.k != 1) return PyErr_Format(PyExc_ValueError, "assigning has one slot a task");
    const npy_intp count = (npy_intp)asked.tasks.count;
    asked.answer.replayed = trivet_py_output(call, Py_None, 1, &count, NPY_BOOL);
    if (!asked.answer.replayed) return NULL;
    trivet_assign_options options;
    trivet_assign_options_init(&options, sizeof options);
    options.keep_holds = asked.choice;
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
    return trivet_py_answer_tuple(&asked.answer);
}

static PyObject *roster_release(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *given_ticket = NULL;
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OO", &given, &given_ticket);
    size_t count = 0;
    const trivet_given_id *ids =
        roster ? trivet_py_read_each(call, given, sizeof *ids, trivet_py_id_or_none, &count) : NULL;
    size_t freed = 0;
    trivet_py_ticket ticket;
    if (!ids || !trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket, (freed = trivet_roster_release_given(roster, ids, count), TRIVET_OK),
              trivet_queue_release_given(ticket.queue, &ticket.request, roster, ids, count,
                                         &call->error)))
        return NULL;
    return PyLong_FromSize_t(freed);
}

trivet_py_function trivet_py_routing_functions[] = {
    FUNCTION(policy_create), FUNCTION(term_names),     FUNCTION(tasks_read), FUNCTION(roster_score),
    FUNCTION(roster_assign), FUNCTION(roster_release), {{0}, NULL}};
