/* Releasing and renewing holds, and the roster's clock. hold_lists.c lists and restores holds. */
#include "native.h"

#include <math.h>

bool trivet_py_token(trivet_py_call *Py_UNUSED(call), PyObject *item, void *out_element) {
    /* A float is refused, because it may have lost the token's last digits. */
    if (!PyIndex_Check(item) || PyBool_Check(item))
        return trivet_py_refuse_type("a token is an integer, not %.40R", item);
    PyObject *integer = PyNumber_Index(item);
    if (!integer) return false;
    *(trivet_hold_token *)out_element = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return trivet_py_refuse("a token must be from 0 to 2**64 - 1");
}

/* The holds that a release or a renewal names. */
typedef struct named_holds {
    const trivet_given_id *ids;
    const trivet_hold_token *tokens; /* NULL for whichever hold each task has */
    size_t count;
    PyArrayObject *accepted; /* for each task, whether it had such a hold */
    trivet_py_ticket ticket;
} named_holds;

/* It reads the ticket too, so the caller must go straight on to RUNS. */
static bool read_named(trivet_py_call *call, PyObject *ids, PyObject *tokens, PyObject *ticket,
                       named_holds *named) {
    *named = (named_holds){0};
    named->ids =
        trivet_py_read_each(call, ids, sizeof *named->ids, trivet_py_id_or_none, &named->count);
    if (!named->ids) return false;
    if (tokens != Py_None) {
        size_t count = 0;
        named->tokens =
            trivet_py_read_each(call, tokens, sizeof *named->tokens, trivet_py_token, &count);
        if (!named->tokens) return false;
        if (count != named->count)
            return trivet_py_refuse("token: expected one for each of %zu tasks, got %zu",
                                    named->count, count);
    }
    named->accepted =
        trivet_py_output(call, Py_None, 1, &(npy_intp){(npy_intp)named->count}, NPY_BOOL);
    if (!named->accepted || !trivet_py_ticket_read(call, ticket, &named->ticket)) return false;
    trivet_py_ticket_expect_accepted(&named->ticket, named->accepted);
    return true;
}

/* Returns how many holds it freed. */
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

/* Returns which holds it freed. */
static PyObject *roster_release_tokens(trivet_py_call *call, PyObject *args) {
    PyObject *ids = NULL;
    PyObject *tokens = NULL;
    PyObject *ticket = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OO!O", &ids,
                                          &PyTuple_Type, &tokens, &ticket);
    named_holds named;
    if (!roster || !read_named(call, ids, tokens, ticket, &named)) return NULL;
    bool *released = PyArray_DATA(named.accepted);
    if (!RUNS(call, &named.ticket,
              (trivet_roster_release_tokens(roster, named.ids, named.tokens, named.count, released),
               TRIVET_OK),
              trivet_queue_release_tokens(named.ticket.queue, &named.ticket.request, roster,
                                          named.ids, named.tokens, named.count, &call->error)))
        return NULL;
    return Py_NewRef((PyObject *)named.accepted);
}

/* Returns which holds it renewed. */
static PyObject *roster_renew(trivet_py_call *call, PyObject *args) {
    PyObject *ids = NULL;
    PyObject *tokens = NULL;
    PyObject *given_lease = NULL;
    PyObject *ticket = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "OOOO", &ids, &tokens,
                                          &given_lease, &ticket);
    double lease = TRIVET_SAME_LEASE;
    if (!roster || !trivet_py_double(given_lease, "lease", &lease)) return NULL;
    /* The library would take it for what None means here. */
    if (given_lease != Py_None && lease == TRIVET_SAME_LEASE) {
        trivet_py_refuse("the lease is 0 seconds, and must be over 0");
        return NULL;
    }
    named_holds named;
    if (!read_named(call, ids, tokens, ticket, &named)) return NULL;
    bool *renewed = PyArray_DATA(named.accepted);
    if (!RUNS(call, &named.ticket,
              trivet_roster_renew(roster, named.ids, named.tokens, named.count, lease, renewed,
                                  &call->error),
              trivet_queue_renew(named.ticket.queue, &named.ticket.request, roster, named.ids,
                                 named.tokens, named.count, lease, &call->error)))
        return NULL;
    return Py_NewRef((PyObject *)named.accepted);
}

/* The rest take no lock, so they keep the GIL. */

static PyObject *roster_set_time(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    double now = NAN;
    if (!roster || !trivet_py_double(given, "the time", &now)) return NULL;
    if (trivet_roster_set_time(roster, now, &call->error) == TRIVET_OK) return Py_NewRef(Py_None);
    trivet_py_fail(call->error.status, call->error.message);
    return NULL;
}

static PyObject *roster_time(trivet_py_call *call, PyObject *args) {
    const trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    return roster ? PyFloat_FromDouble(trivet_roster_time(roster)) : NULL;
}

static PyObject *roster_next_expiry(trivet_py_call *call, PyObject *args) {
    const trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    return roster ? trivet_py_finite(trivet_roster_next_expiry(roster)) : NULL;
}

trivet_py_function trivet_py_hold_functions[] = {FUNCTION(roster_release),
                                                 FUNCTION(roster_release_tokens),
                                                 FUNCTION(roster_renew),
                                                 FUNCTION(roster_set_time),
                                                 FUNCTION(roster_time),
                                                 FUNCTION(roster_next_expiry),
                                                 {{0}, NULL}};
