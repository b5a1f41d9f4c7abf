/* A roster and its agents. routing.c scores and assigns. */
#include "native.h"

#include <math.h>

static void destroy(void *roster, void *Py_UNUSED(owner)) { trivet_roster_destroy(roster); }

const trivet_py_kind trivet_py_roster_kind = {"roster", destroy};

PyObject *trivet_py_wrap_roster(trivet_py_call *call, trivet_roster *roster, PyObject *owner) {
    PyObject *handle = trivet_py_keep(call, trivet_py_wrap(&trivet_py_roster_kind, roster, owner));
    PyObject *names = handle ? trivet_py_keep(call, PyList_New(0)) : NULL;
    if (!names) return NULL;
    for (size_t at = 0; trivet_roster_attribute_name(roster, at); at++) {
        PyObject *name =
            trivet_py_keep(call, trivet_py_text(trivet_roster_attribute_name(roster, at)));
        if (!name || PyList_Append(names, name) < 0) return NULL;
    }
    return Py_BuildValue("OnNsN", handle, (Py_ssize_t)trivet_roster_dimension(roster),
                         PyList_AsTuple(names),
                         trivet_py_storage_name(trivet_roster_storage(roster)),
                         trivet_py_encoder_info(trivet_roster_origin(roster)));
}

/* A write that succeeded had no bad text, so an agent is whole or cut. */
static trivet_text_verdict agent_verdict(const trivet_text_verdict *verdicts, trivet_texts texts) {
    for (size_t at = 0; at < texts.count; at++)
        if (verdicts[at] != TRIVET_TEXT_WHOLE) return verdicts[at];
    return TRIVET_TEXT_WHOLE;
}

/* Inserts or upserts, and returns a verdict for each agent. */
static PyObject *write_agents(trivet_py_call *call, trivet_roster *roster,
                              const trivet_json_agents *read, bool replaces) {
    trivet_text_verdict *verdicts = NULL;
    PyObject *array = trivet_py_verdicts(call, read->count, &verdicts);
    if (!array || !SUCCEEDS(call, (replaces ? trivet_roster_upsert : trivet_roster_insert)(
                                      roster, read->agents, read->count, &call->error)))
        return NULL;
    for (size_t at = 0; at < read->count; at++)
        verdicts[at] = agent_verdict(read->agents[at].verdicts, read->agents[at].texts);
    return array;
}

/* The dimension and the attributes are the agents' own where they are None. Returns the roster and
 * the verdicts. */
static PyObject *roster_create(trivet_py_call *call, PyObject *args) {
    PyObject *agents = NULL;
    PyObject *given_dimension = NULL;
    PyObject *attributes = NULL;
    PyObject *blend = NULL;
    PyObject *encoder = NULL;
    int texts_only = 0;
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    trivet_runtime *runtime = PARSE_AND_USE(
        call, args, &trivet_py_runtime_kind, "OOOO&OOp", &agents, &given_dimension, &attributes,
        trivet_py_storage, &options.storage, &blend, &encoder, &texts_only);
    if (!runtime || !trivet_py_float(blend, "blend", &options.blend) ||
        !trivet_py_optional_encoder(call, encoder, &options.encoder))
        return NULL;
    options.texts_only = texts_only;
    const trivet_json_agents *read = trivet_py_agents(call, agents, NULL, &options);
    if (!read) return NULL;
    size_t dimension = read->dimension;
    options.attributes = read->attributes;
    trivet_roster *roster = NULL;
    if (!trivet_py_size(given_dimension, &dimension) ||
        (attributes != Py_None && !trivet_py_names(call, attributes, &options.attributes)) ||
        !SUCCEEDS(call, trivet_roster_create(runtime, dimension, &options, &roster, &call->error)))
        return NULL;
    PyObject *owner = options.encoder ? encoder : call->subject;
    PyObject *made = trivet_py_keep(call, trivet_py_wrap_roster(call, roster, owner));
    PyObject *verdicts = made ? write_agents(call, roster, read, false) : NULL;
    return verdicts ? PyTuple_Pack(2, made, verdicts) : NULL;
}

static PyObject *roster_set_encoder(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    trivet_encoder *encoder = roster ? trivet_py_use(call, given, &trivet_py_encoder_kind) : NULL;
    if (!encoder || !SUCCEEDS(call, trivet_roster_set_encoder(roster, encoder, &call->error)))
        return NULL;
    trivet_py_set_owner(call->subject, given);
    return Py_NewRef(Py_None);
}

static PyObject *roster_insert(trivet_py_call *call, PyObject *args) {
    PyObject *agents = NULL;
    int replaces = 0;
    trivet_roster *roster =
        PARSE_AND_USE(call, args, &trivet_py_roster_kind, "Op", &agents, &replaces);
    const trivet_json_agents *read = roster ? trivet_py_agents(call, agents, roster, NULL) : NULL;
    return read ? Py_XNewRef(write_agents(call, roster, read, replaces)) : NULL;
}

/* Returns a verdict for each change. */
static PyObject *roster_update(trivet_py_call *call, PyObject *args) {
    PyObject *text = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &text);
    trivet_py_records records;
    const trivet_agent_change *changes = NULL;
    size_t count = 0;
    if (!roster || !trivet_py_records_open(call, text, "agent", &records) ||
        !READS(&records,
               trivet_json_read_changes(records.reader, roster, &changes, &count, &call->error)))
        return NULL;
    trivet_text_verdict *verdicts = NULL;
    PyObject *array = trivet_py_verdicts(call, count, &verdicts);
    if (!array || !SUCCEEDS(call, trivet_roster_update(roster, changes, count, &call->error)))
        return NULL;
    for (size_t at = 0; at < count; at++)
        verdicts[at] = agent_verdict(changes[at].verdicts, changes[at].texts);
    return Py_NewRef(array);
}

/* Returns how many agents it removed, and the tasks that lost their holds. */
static PyObject *roster_remove(trivet_py_call *call, PyObject *args) {
    const trivet_given_id *ids = NULL;
    size_t count = 0;
    trivet_identities *tasks = NULL;
    trivet_roster *roster =
        trivet_py_use_with_ids(call, args, &trivet_py_roster_kind, &ids, &count);
    if (!roster || !trivet_py_identities(call, &tasks) ||
        !SUCCEEDS(call,
                  trivet_roster_remove_given(roster, ids, count, &count, tasks, &call->error)))
        return NULL;
    return Py_BuildValue("nN", (Py_ssize_t)count, trivet_py_id_list(call, tasks));
}

static PyObject *roster_snapshot(trivet_py_call *call, PyObject *args) {
    trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    trivet_snapshot *snapshot = NULL;
    if (!roster || !SUCCEEDS(call, trivet_roster_snapshot(roster, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *roster_save(trivet_py_call *call, PyObject *args) {
    const char *path = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "y", &path);
    if (!roster || !SUCCEEDS(call, trivet_roster_save(roster, path, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *roster_load(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *attributes = NULL;
    PyObject *blend = NULL;
    int texts_only = 0;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OOOp", &given,
                                            &attributes, &blend, &texts_only);
    trivet_py_saved saved;
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.texts_only = texts_only;
    trivet_roster *roster = NULL;
    if (!runtime || !trivet_py_saved_read(call, given, &saved) ||
        !trivet_py_float(blend, "blend", &options.blend) ||
        !trivet_py_names(call, attributes, &options.attributes) ||
        !SUCCEEDS(call, saved.path ? trivet_roster_load(runtime, saved.path, &options, &roster,
                                                        &call->error)
                                   : trivet_roster_restore(runtime, saved.snapshot, &options,
                                                           &roster, &call->error)))
        return NULL;
    return trivet_py_wrap_roster(call, roster, call->subject);
}

/* Returns (id, name, vector count, capacity, units held). */
static PyObject *summary_of(const trivet_agent_copy *copy) {
    const trivet_agent *agent = copy->agent;
    PyObject *capacity = agent->capacity == TRIVET_UNLIMITED ? Py_NewRef(Py_None)
                                                             : PyLong_FromSize_t(agent->capacity);
    return Py_BuildValue("NNnNn", trivet_py_id_object(*agent->given_id),
                         trivet_py_text(agent->name ? agent->name : ""),
                         (Py_ssize_t)agent->vectors.rows, capacity, (Py_ssize_t)copy->held);
}

static PyObject *json_of(trivet_py_call *call, const trivet_agent *agent) {
    const size_t room = trivet_json_write_agent(agent, NULL, 0) + 1;
    char *text = trivet_py_allocate(call, room, 1);
    if (!text) return NULL;
    trivet_json_write_agent(agent, text, room);
    return trivet_py_text(text);
}

static PyObject *describe_agent(trivet_py_call *call, PyObject *args, bool as_json) {
    PyObject *given = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "O", &given);
    trivet_given_id id;
    trivet_agent_copy *copy = NULL;
    if (!roster || !trivet_py_id(call, given, &id) ||
        !SUCCEEDS(call, trivet_roster_copy_agent(roster, id, &copy, &call->error)))
        return NULL;
    PyObject *description = as_json ? json_of(call, copy->agent) : summary_of(copy);
    trivet_agent_copy_destroy(copy);
    return description;
}

static PyObject *roster_agent(trivet_py_call *call, PyObject *args) {
    return describe_agent(call, args, false);
}

static PyObject *roster_agent_json(trivet_py_call *call, PyObject *args) {
    return describe_agent(call, args, true);
}

static PyObject *roster_agent_count(trivet_py_call *call, PyObject *args) {
    trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    size_t agents = 0;
    if (roster) WITHOUT_GIL(call, agents = trivet_roster_agent_count(roster));
    return roster ? PyLong_FromSize_t(agents) : NULL;
}

static PyObject *roster_ids(trivet_py_call *call, PyObject *args) {
    trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    trivet_identities *agents = NULL;
    if (!roster || !trivet_py_identities(call, &agents) ||
        !SUCCEEDS(call, trivet_roster_list(roster, agents, &call->error)))
        return NULL;
    return trivet_py_id_list(call, agents);
}

/* It goes by the float's shortest digits, so that a blend of 0.3 comes back as 0.3. */
static PyObject *roster_blend(trivet_py_call *call, PyObject *args) {
    const trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    if (!roster) return NULL;
    const float blend = trivet_roster_blend(roster);
    if (isnan(blend)) return Py_NewRef(Py_None);
    char digits[64];
    trivet_json_write_float(blend, digits, sizeof digits);
    return PyFloat_FromDouble(PyOS_string_to_double(digits, NULL, NULL));
}

static PyObject *roster_has_head(trivet_py_call *call, PyObject *args) {
    const trivet_roster *roster = trivet_py_use_sole(call, args, &trivet_py_roster_kind);
    return roster ? PyBool_FromLong(trivet_roster_has_head(roster)) : NULL;
}

static PyObject *roster_has_tag(trivet_py_call *call, PyObject *args) {
    const char *tag = NULL;
    trivet_roster *roster = PARSE_AND_USE(call, args, &trivet_py_roster_kind, "s", &tag);
    if (!roster) return NULL;
    bool found = false;
    WITHOUT_GIL(call, found = trivet_roster_has_tag(roster, tag));
    return PyBool_FromLong(found);
}

trivet_py_function trivet_py_roster_functions[] = {
    FUNCTION(roster_create),     FUNCTION(roster_set_encoder),
    FUNCTION(roster_insert),     FUNCTION(roster_update),
    FUNCTION(roster_remove),     FUNCTION(roster_snapshot),
    FUNCTION(roster_save),       FUNCTION(roster_load),
    FUNCTION(roster_agent),      FUNCTION(roster_agent_count),
    FUNCTION(roster_agent_json), FUNCTION(roster_ids),
    FUNCTION(roster_blend),      FUNCTION(roster_has_head),
    FUNCTION(roster_has_tag),    {{0}, NULL}};
