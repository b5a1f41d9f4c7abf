/* Reads agents, for a roster that exists or for one that is yet to be made. */
#include "native.h"

static const char agents_name[] = "trivet.agents";

static const trivet_json_agents *read_agents(trivet_py_call *call, PyObject *source,
                                             const trivet_roster *roster,
                                             const trivet_roster_options *planned) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.storage = roster ? trivet_roster_storage(roster) : planned->storage;
    options.has_default_encoder = !roster && planned->texts_only;
    if (!roster && !planned->texts_only) options.encoder = planned->encoder;
    trivet_py_records records;
    const trivet_json_agents *read = NULL;
    return trivet_py_records_open(call, source, "agent", &records) &&
                   READS(&records, trivet_json_read_agents(records.reader, roster, &options, &read,
                                                           &call->error)) &&
                   trivet_py_warn_of_zeros(call, read->zero_vectors, read->vector_count)
               ? read
               : NULL;
}

/* Returns a copy whose texts have their verdicts in one array or, if that is NULL, are left out. */
static trivet_json_agents *copy_agents(trivet_py_call *call, const trivet_json_agents *read,
                                       trivet_text_verdict *verdicts) {
    trivet_json_agents *copy = trivet_py_allocate(call, 1, sizeof *copy);
    trivet_agent *agents = copy ? trivet_py_allocate(call, read->count, sizeof *agents) : NULL;
    if (!agents) return NULL;
    *copy = *read;
    copy->agents = agents;
    for (size_t at = 0; at < read->count; at++) {
        agents[at] = read->agents[at];
        agents[at].verdicts = verdicts;
        if (verdicts)
            verdicts += agents[at].texts.count;
        else
            agents[at].texts = (trivet_texts){0};
    }
    return copy;
}

const trivet_json_agents *trivet_py_agents(trivet_py_call *call, PyObject *given,
                                           const trivet_roster *roster,
                                           const trivet_roster_options *planned) {
    if (!PyCapsule_CheckExact(given)) return read_agents(call, given, roster, planned);
    const trivet_json_agents *read = PyCapsule_GetPointer(given, agents_name);
    return read && !roster && !planned->encoder ? copy_agents(call, read, NULL) : read;
}

/* Reads for a roster or, if that is None, for a new one with this storage and encoder. Returns the
 * agents, their count, the array that a write fills with each text's verdict, and the texts' lines.
 */
static PyObject *agents_read(trivet_py_call *call, PyObject *args) {
    PyObject *source = NULL;
    PyObject *given_roster = NULL;
    PyObject *encoder = NULL;
    int has_default_encoder = 0;
    trivet_roster_options planned;
    trivet_roster_options_init(&planned, sizeof planned);
    if (!PyArg_ParseTuple(args, "OO|O&Op", &source, &given_roster, trivet_py_storage,
                          &planned.storage, &encoder, &has_default_encoder) ||
        (encoder && !trivet_py_optional_encoder(call, encoder, &planned.encoder)))
        return NULL;
    planned.texts_only = has_default_encoder;
    const trivet_roster *roster = NULL;
    if (given_roster != Py_None &&
        !(roster = trivet_py_use(call, given_roster, &trivet_py_roster_kind)))
        return NULL;
    const trivet_json_agents *read = read_agents(call, source, roster, &planned);
    trivet_text_verdict *verdicts = NULL;
    PyObject *array = read ? trivet_py_verdicts(call, read->text_count, &verdicts) : NULL;
    PyObject *lines = array ? trivet_py_lines(call, read->text_lines, read->text_count) : NULL;
    trivet_json_agents *copy = lines ? copy_agents(call, read, verdicts) : NULL;
    if (!copy) return NULL;
    return Py_BuildValue("NnOO", trivet_py_capsule(call, copy, agents_name),
                         (Py_ssize_t)read->count, array, lines);
}

trivet_py_function trivet_py_agent_functions[] = {FUNCTION(agents_read), {{0}, NULL}};
