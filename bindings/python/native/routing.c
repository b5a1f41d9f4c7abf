/* Policies and tasks, and the calls that take them. */
#include "native.h"

#include <xxhash.h>

static const char policy_name[] = "trivet.policy";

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
        !trivet_py_attributes(call, weights, &policy->weights, &policy->weight_count) ||
        !trivet_py_attributes(call, defaults, &policy->defaults, &policy->default_count) ||
        !trivet_py_names(call, model_attributes, names) || !trivet_py_uint64(seed, &policy->seed))
        return NULL;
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

static bool read_tasks(trivet_py_call *call, PyObject *fields, trivet_tasks *tasks) {
    trivet_tasks_init(tasks, sizeof *tasks);
    PyObject *ids = NULL;
    PyObject *vectors = NULL;
    PyObject *features = NULL;
    PyObject *filters = NULL;
    size_t id_count = 0;
    if (!PyArg_ParseTuple(fields, "O&OOOO", trivet_py_size, &tasks->count, &ids, &vectors,
                          &features, &filters) ||
        !trivet_py_ids(call, ids, &tasks->ids, &id_count) ||
        !trivet_py_optional_view(call, vectors, "embeddings", &tasks->vectors) ||
        !trivet_py_optional_view(call, features, "features", &tasks->features) ||
        !trivet_py_filters(call, filters, &tasks->filters, &tasks->filter_count))
        return false;
    return ids == Py_None || id_count == tasks->count ||
           trivet_py_refuse("ids: %zu for %zu tasks", id_count, tasks->count);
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
           trivet_py_answer_prepare(call, Py_None, asked->tasks.count, asked->k,
                                    explain ? trivet_roster_term_count(asked->roster) : 0,
                                    &asked->answer);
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
    const trivet_id *ids = NULL;
    size_t count = 0;
    size_t freed = 0;
    trivet_py_ticket ticket;
    if (!roster || !trivet_py_ids(call, given, &ids, &count) ||
        !trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(
            call, &ticket, (freed = trivet_roster_release(roster, ids, count), TRIVET_OK),
            trivet_queue_release(ticket.queue, &ticket.request, roster, ids, count, &call->error)))
        return NULL;
    return PyLong_FromSize_t(freed);
}

static PyObject *hash_text(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    const char *text = NULL;
    Py_ssize_t length = 0;
    uint64_t seed = 0;
    if (!PyArg_ParseTuple(args, "s#O&", &text, &length, trivet_py_uint64, &seed)) return NULL;
    return PyLong_FromUnsignedLongLong(XXH3_64bits_withSeed(text, (size_t)length, seed));
}

trivet_py_function trivet_py_routing_functions[] = {
    FUNCTION(policy_create),  FUNCTION(roster_score), FUNCTION(roster_assign),
    FUNCTION(roster_release), FUNCTION(hash_text),    {{0}, NULL}};
