/* Lists and restores holds. A hold crosses as a tuple of the fields of _holds.Hold, in order. */
#include "native.h"

#include <math.h>

static PyObject *terms_of(const trivet_hold *hold) {
    PyObject *terms = PyTuple_New((Py_ssize_t)hold->term_count);
    for (size_t at = 0; terms && at < hold->term_count; at++) {
        PyObject *term = PyFloat_FromDouble(hold->terms[at]);
        if (!term || PyTuple_SetItem(terms, (Py_ssize_t)at, term) < 0) Py_CLEAR(terms);
    }
    return terms;
}

static PyObject *tuple_of(const trivet_hold *hold) {
    /* Beside a lease, an expiry of None would be restored as the end of that lease. */
    PyObject *expiry = isinf(hold->lease) ? trivet_py_finite(hold->expires_at)
                                          : PyFloat_FromDouble(hold->expires_at);
    return Py_BuildValue(
        "NNKdNNdNfNNK", trivet_py_id_object(hold->task), trivet_py_id_object(hold->agent),
        (unsigned long long)hold->token, hold->taken_at, trivet_py_finite(hold->lease), expiry,
        hold->age, trivet_py_optional_text(hold->task_name), (double)hold->score,
        PyBool_FromLong(hold->better_busy), terms_of(hold), (unsigned long long)hold->filter);
}

/* Returns the holds or, if asked, takes the expired ones; and how many of those were missed. */
static PyObject *roster_holds(trivet_py_call *call, PyObject *args) {
    int expired = 0;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "p", &expired);
    trivet_hold_list *list = NULL;
    if (!roster || !SUCCEEDS(call, (expired ? trivet_roster_take_expired
                                            : trivet_roster_holds)(roster, &list, &call->error)))
        return NULL;
    PyObject *holds = PyList_New((Py_ssize_t)list->count);
    for (size_t at = 0; holds && at < list->count; at++) {
        /* Expired holds have been taken by now, and an interruption would lose them. */
        PyObject *hold = expired || trivet_py_may_go_on(at) ? tuple_of(&list->holds[at]) : NULL;
        if (!hold || PyList_SetItem(holds, (Py_ssize_t)at, hold) < 0) Py_CLEAR(holds);
    }
    const unsigned long long missed = list->missed;
    trivet_hold_list_destroy(list);
    return Py_BuildValue("NK", holds, missed);
}

static bool read_term(trivet_py_call *Py_UNUSED(call), PyObject *item, void *out_term) {
    *(float *)out_term = 0;
    return trivet_py_float(item, "a hold's term", out_term);
}

static bool read_hold(trivet_py_call *call, PyObject *item, void *out_hold) {
    trivet_hold *hold = out_hold;
    trivet_hold_init(hold, sizeof *hold);
    PyObject *task, *agent, *token, *taken_at, *lease, *expires_at, *age, *name, *score, *terms;
    int better_busy = 0;
    if (!PyArg_ParseTuple(item, "OOOOOOOOOpOO&", &task, &agent, &token, &taken_at, &lease,
                          &expires_at, &age, &name, &score, &better_busy, &terms, trivet_py_uint64,
                          &hold->filter))
        return false;
    hold->better_busy = better_busy;
    hold->terms = trivet_py_read_each(call, terms, sizeof(float), read_term, &hold->term_count);
    return hold->terms && trivet_py_id_or_none(call, task, &hold->task) &&
           trivet_py_id(call, agent, &hold->agent) && trivet_py_token(call, token, &hold->token) &&
           trivet_py_double(taken_at, "taken_at", &hold->taken_at) &&
           trivet_py_double(lease, "lease", &hold->lease) &&
           trivet_py_double(expires_at, "expires_at", &hold->expires_at) &&
           trivet_py_float(score, "score", &hold->score) &&
           (name == Py_None || trivet_py_name(call, name, &hold->task_name));
}

static PyObject *roster_restore_holds(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    size_t count = 0;
    const trivet_hold *holds =
        roster ? trivet_py_read_each(call, given, sizeof *holds, read_hold, &count) : NULL;
    if (!holds || !SUCCEEDS(call, trivet_roster_restore_holds(roster, holds, count, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

trivet_py_function trivet_py_hold_list_functions[] = {
    FUNCTION(roster_holds), FUNCTION(roster_restore_holds), {{0}, NULL}};
