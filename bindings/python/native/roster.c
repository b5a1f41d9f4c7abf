/* A roster and its agents. routing.c scores and assigns. */
#include "native.h"

static void destroy(void *roster, void *Py_UNUSED(owner)) { trivet_roster_destroy(roster); }

const trivet_py_kind trivet_py_roster_kind = {"roster", destroy};

/* Returns (handle, dimension, attributes, storage). */
static PyObject *wrap_roster(trivet_py_call *call, trivet_roster *roster, PyObject *owner) {
    PyObject *handle = trivet_py_keep(call, trivet_py_wrap(&trivet_py_roster_kind, roster, owner));
    PyObject *names = handle ? trivet_py_keep(call, PyList_New(0)) : NULL;
    if (!names) return NULL;
    for (size_t at = 0; trivet_roster_attribute_name(roster, at); at++) {
        PyObject *name =
            trivet_py_keep(call, trivet_py_text(trivet_roster_attribute_name(roster, at)));
        if (!name || PyList_Append(names, name) < 0) return NULL;
    }
    return Py_BuildValue("OnNs", handle, (Py_ssize_t)trivet_roster_dimension(roster),
                         PyList_AsTuple(names),
                         trivet_py_storage_name(trivet_roster_storage(roster)));
}

static PyObject *roster_create(trivet_py_call *call, PyObject *args) {
    PyObject *attributes = NULL;
    size_t dimension = 0;
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "O&OO&", trivet_py_size, &dimension,
                      &attributes, trivet_py_storage, &options.storage);
    trivet_roster *roster = NULL;
    if (!runtime || !trivet_py_names(call, attributes, &options.attributes) ||
        !SUCCEEDS(call, trivet_roster_create(runtime, dimension, &options, &roster, &call->error)))
        return NULL;
    return wrap_roster(call, roster, call->subject);
}

static bool read_agent(trivet_py_call *call, PyObject *fields, void *out_agent) {
    trivet_agent *agent = out_agent;
    trivet_agent_init(agent, sizeof *agent);
    PyObject *vectors = NULL;
    PyObject *tags = NULL;
    PyObject *attributes = NULL;
    return PyArg_ParseTuple(fields, "O&zOOOO&f:agent", trivet_py_uint64, &agent->id, &agent->name,
                            &vectors, &tags, &attributes, trivet_py_size, &agent->capacity,
                            &agent->min_score) &&
           trivet_py_optional_view(call, vectors, "embedding", &agent->vectors) &&
           trivet_py_names(call, tags, &agent->tags) &&
           trivet_py_attributes(call, attributes, &agent->attributes, &agent->attribute_count);
}

static PyObject *roster_insert(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    if (!roster) return NULL;
    size_t count = 0;
    const trivet_agent *agents =
        trivet_py_read_each(call, given, sizeof *agents, read_agent, &count);
    if (!agents || !SUCCEEDS(call, trivet_roster_insert(roster, agents, count, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

/* The values that a trivet_agent_change points to. */
typedef struct change_values {
    trivet_matrix vectors;
    trivet_names tags;
    size_t capacity;
    float min_score;
} change_values;

/* Reads a dict of the fields that change. */
static bool read_change(trivet_py_call *call, PyObject *fields, void *out_change) {
    static char *names[] = {"id",    "name",     "embedding", "tags", "attributes",
                            "unset", "capacity", "min_score", NULL};
    trivet_agent_change *change = out_change;
    trivet_agent_change_init(change, sizeof *change);
    change_values *values = trivet_py_allocate(call, 1, sizeof *values);
    PyObject *no_arguments = values ? trivet_py_keep(call, PyTuple_New(0)) : NULL;
    PyObject *vectors = NULL;
    PyObject *tags = NULL;
    PyObject *attributes = Py_None;
    PyObject *unset = Py_None;
    PyObject *capacity = NULL;
    if (!no_arguments ||
        !PyArg_ParseTupleAndKeywords(no_arguments, fields, "O&|sOOOOOf:agent", names,
                                     trivet_py_uint64, &change->id, &change->name, &vectors, &tags,
                                     &attributes, &unset, &capacity, &values->min_score))
        return false;
    values->capacity = TRIVET_UNLIMITED;
    if (vectors) change->vectors = &values->vectors;
    if (tags) change->tags = &values->tags;
    if (capacity) change->capacity = &values->capacity;
    if (PyDict_GetItemString(fields, "min_score")) change->min_score = &values->min_score;
    return (!vectors || trivet_py_optional_view(call, vectors, "embedding", &values->vectors)) &&
           (!tags || trivet_py_names(call, tags, &values->tags)) &&
           (!capacity || trivet_py_size(capacity, &values->capacity)) &&
           trivet_py_names(call, unset, &change->unset) &&
           trivet_py_attributes(call, attributes, &change->attributes, &change->attribute_count);
}

static PyObject *roster_update(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    size_t count = 0;
    const trivet_agent_change *changes =
        roster ? trivet_py_read_each(call, given, sizeof *changes, read_change, &count) : NULL;
    if (!changes || !SUCCEEDS(call, trivet_roster_update(roster, changes, count, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *roster_remove(trivet_py_call *call, PyObject *args) {
    const trivet_id *ids = NULL;
    size_t count = 0;
    trivet_roster *roster =
        trivet_py_use_with_ids(call, args, &trivet_py_roster_kind, &ids, &count);
    if (!roster || !SUCCEEDS(call, trivet_roster_remove(roster, ids, count, &count, &call->error)))
        return NULL;
    return PyLong_FromSize_t(count);
}

static PyObject *roster_snapshot(trivet_py_call *call, PyObject *args) {
    trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    trivet_snapshot *snapshot = NULL;
    if (!roster || !SUCCEEDS(call, trivet_roster_snapshot(roster, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *roster_restore(trivet_py_call *call, PyObject *args) {
    PyObject *saved = NULL;
    PyObject *attributes = NULL;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OO", &saved, &attributes);
    const trivet_snapshot *snapshot =
        runtime ? trivet_py_use(call, saved, &trivet_py_snapshot_kind) : NULL;
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    trivet_roster *roster = NULL;
    if (!snapshot || !trivet_py_names(call, attributes, &options.attributes) ||
        !SUCCEEDS(call, trivet_roster_restore(runtime, snapshot, &options, &roster, &call->error)))
        return NULL;
    return wrap_roster(call, roster, call->subject);
}

static PyObject *roster_agent(trivet_py_call *call, PyObject *args) {
    trivet_id id = 0;
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O&", trivet_py_uint64, &id);
    trivet_agent_info info;
    trivet_agent_info_init(&info, sizeof info);
    if (!roster || !SUCCEEDS(call, trivet_roster_agent(roster, id, &info, &call->error)))
        return NULL;
    PyObject *capacity =
        info.capacity == TRIVET_UNLIMITED ? Py_NewRef(Py_None) : PyLong_FromSize_t(info.capacity);
    return Py_BuildValue("snNn", info.name, (Py_ssize_t)info.vector_count, capacity,
                         (Py_ssize_t)info.held);
}

static PyObject *roster_agent_count(trivet_py_call *call, PyObject *args) {
    trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    size_t agents = 0;
    if (roster) WITHOUT_GIL(call, agents = trivet_roster_agent_count(roster));
    return roster ? PyLong_FromSize_t(agents) : NULL;
}

static size_t list_holds(void *roster, trivet_id *out_ids, size_t most) {
    return trivet_roster_list_holds(roster, out_ids, out_ids + most, most);
}

static PyObject *roster_list_holds(trivet_py_call *call, PyObject *args) {
    return trivet_py_list_ids(call, trivet_py_use_sole(call, args, &trivet_py_roster_kind),
                              list_holds, 2);
}

static PyObject *roster_has_tag(trivet_py_call *call, PyObject *args) {
    const char *tag = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "s", &tag);
    if (!roster) return NULL;
    bool found = false;
    WITHOUT_GIL(call, found = trivet_roster_has_tag(roster, tag));
    return PyBool_FromLong(found);
}

trivet_py_function trivet_py_roster_functions[] = {FUNCTION(roster_create),
                                                   FUNCTION(roster_insert),
                                                   FUNCTION(roster_update),
                                                   FUNCTION(roster_remove),
                                                   FUNCTION(roster_snapshot),
                                                   FUNCTION(roster_restore),
                                                   FUNCTION(roster_agent),
                                                   FUNCTION(roster_agent_count),
                                                   FUNCTION(roster_list_holds),
                                                   FUNCTION(roster_has_tag),
                                                   {{0}, NULL}};
