/* Sentence encoders. */
#include "native.h"

static void destroy(void *encoder, void *Py_UNUSED(owner)) { trivet_encoder_destroy(encoder); }

const trivet_py_kind trivet_py_encoder_kind = {"encoder", destroy};

static int precision_named(PyObject *given, void *out_precision) {
    const char *name = NULL;
    if (!PyArg_Parse(given, "s;a precision is named by a string", &name)) return false;
    for (trivet_precision precision = 0; precision <= TRIVET_PRECISION_INT8; precision++) {
        *(trivet_precision *)out_precision = precision;
        if (strcmp(name, trivet_precision_name(precision)) == 0) return true;
    }
    return trivet_py_refuse("\"%.40s\" is not a precision; they are int16 and int8", name);
}

static int role_named(PyObject *given, void *out_role) {
    const char *name = NULL;
    if (!PyArg_Parse(given, "s;a role is named by a string", &name)) return false;
    for (trivet_text_role role = 0; role <= TRIVET_TEXT_DOCUMENT; role++) {
        *(trivet_text_role *)out_role = role;
        if (strcmp(name, trivet_text_role_name(role)) == 0) return true;
    }
    return trivet_py_refuse("\"%.40s\" is not a role; they are plain, query and document", name);
}

static PyObject *encoder_file_names(trivet_py_call *call, PyObject *Py_UNUSED(args)) {
    PyObject *names = trivet_py_keep(call, PyList_New(0));
    for (size_t at = 0; names && trivet_encoder_file_name(at); at++) {
        PyObject *name = trivet_py_keep(call, trivet_py_text(trivet_encoder_file_name(at)));
        if (!name || PyList_Append(names, name) < 0) return NULL;
    }
    return Py_XNewRef(names);
}

static PyObject *encoder_load(trivet_py_call *call, PyObject *args) {
    trivet_encoder_options options;
    trivet_encoder_options_init(&options, sizeof options);
    const char *folder = NULL;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "yyO&zz", &folder,
                                            &options.name, precision_named, &options.precision,
                                            &options.query_prefix, &options.document_prefix);
    trivet_encoder *encoder = NULL;
    if (!runtime ||
        !SUCCEEDS(call, trivet_encoder_load(runtime, folder, &options, &encoder, &call->error)))
        return NULL;
    return trivet_py_wrap(&trivet_py_encoder_kind, encoder, call->subject);
}

static PyObject *encoder_describe(trivet_py_call *call, PyObject *args) {
    const trivet_encoder *encoder = trivet_py_use_sole(call, args, &trivet_py_encoder_kind);
    return encoder ? trivet_py_encoder_info(trivet_encoder_describe(encoder)) : NULL;
}

static PyArrayObject *vectors_for(trivet_py_call *call, const trivet_encoder *encoder,
                                  PyObject *out, size_t count, bool is_one) {
    const npy_intp shape[] = {(npy_intp)count,
                              (npy_intp)trivet_encoder_describe(encoder)->dimension};
    return trivet_py_output(call, out, 2 - is_one, shape + is_one, NPY_FLOAT32);
}

static PyArrayObject *new_column(trivet_py_call *call, size_t count, int type) {
    const npy_intp length = (npy_intp)count;
    return trivet_py_output(call, Py_None, 1, &length, type);
}

/* Returns (vectors, verdicts, token counts). */
static PyObject *encoder_encode(trivet_py_call *call, PyObject *args) {
    trivet_encode_options options;
    trivet_encode_options_init(&options, sizeof options);
    PyObject *given = NULL;
    PyObject *out = NULL;
    PyObject *given_report = NULL;
    PyObject *given_ticket = NULL;
    int is_one = 0;
    trivet_encoder *encoder =
        PARSE_AND_USE(call, args, &trivet_py_encoder_kind, "OpO&OOO", &given, &is_one, role_named,
                      &options.role, &out, &given_report, &given_ticket);
    trivet_texts texts;
    if (!encoder || !trivet_py_texts(call, given, &texts)) return NULL;
    const size_t count = texts.count;
    PyArrayObject *vectors = vectors_for(call, encoder, out, count, is_one && count == 1);
    PyObject *verdicts = vectors ? trivet_py_verdicts(call, count, &options.verdicts) : NULL;
    PyArrayObject *token_counts = verdicts ? new_column(call, count, NPY_INTP) : NULL;
    if (!token_counts) return NULL;
    options.token_counts = PyArray_DATA(token_counts);
    trivet_report report;
    trivet_report_init(&report, sizeof report);
    if (given_ticket == Py_None) options.report = &report;
    float *values = PyArray_DATA(vectors);
    trivet_py_ticket ticket;
    if (!trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_encoder_encode(encoder, texts.items, count, &options, values, &call->error),
              trivet_queue_encode(ticket.queue, &ticket.request, encoder, texts.items, count,
                                  &options, values, &call->error)))
        return NULL;
    return Py_BuildValue("NOO", trivet_py_report(vectors, given_report, &report), verdicts,
                         token_counts);
}

/* Returns a list with an array of ids for each text, and the verdicts. */
static PyObject *encoder_tokenise(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_text_role role = TRIVET_TEXT_PLAIN;
    const trivet_encoder *encoder =
        PARSE_AND_USE(call, args, &trivet_py_encoder_kind, "OO&", &given, role_named, &role);
    trivet_texts texts;
    if (!encoder || !trivet_py_texts(call, given, &texts)) return NULL;
    uint32_t *tokens =
        trivet_py_allocate(call, trivet_encoder_describe(encoder)->most_tokens, sizeof *tokens);
    trivet_text_verdict *verdicts = NULL;
    PyObject *column = tokens ? trivet_py_verdicts(call, texts.count, &verdicts) : NULL;
    PyObject *list = column ? trivet_py_keep(call, PyList_New(0)) : NULL;
    if (!list) return NULL;
    for (size_t at = 0; at < texts.count; at++) {
        size_t length = 0;
        if (!SUCCEEDS(call, trivet_encoder_tokenise(encoder, texts.items[at], role, tokens, &length,
                                                    &verdicts[at], &call->error)))
            return NULL;
        PyArrayObject *ids = new_column(call, length, NPY_UINT32);
        if (!ids || PyList_Append(list, (PyObject *)ids) < 0) return NULL;
        memcpy(PyArray_DATA(ids), tokens, length * sizeof *tokens);
    }
    return PyTuple_Pack(2, list, column);
}

/* The arrays are the package's own copies, of uint32 and intp, and the lengths add up. */
static PyObject *encoder_encode_tokens(trivet_py_call *call, PyObject *args) {
    PyArrayObject *tokens = NULL;
    PyArrayObject *lengths = NULL;
    PyObject *out = NULL;
    PyObject *given_report = NULL;
    trivet_encoder *encoder =
        PARSE_AND_USE(call, args, &trivet_py_encoder_kind, "O!O!OO", &PyArray_Type, &tokens,
                      &PyArray_Type, &lengths, &out, &given_report);
    if (!encoder) return NULL;
    const size_t count = (size_t)PyArray_DIM(lengths, 0);
    PyArrayObject *vectors = vectors_for(call, encoder, out, count, false);
    trivet_report report;
    trivet_report_init(&report, sizeof report);
    trivet_encode_options options;
    trivet_encode_options_init(&options, sizeof options);
    options.report = &report;
    if (!vectors || !SUCCEEDS(call, trivet_encoder_encode_tokens(
                                        encoder, PyArray_DATA(tokens), PyArray_DATA(lengths), count,
                                        &options, PyArray_DATA(vectors), &call->error)))
        return NULL;
    return trivet_py_report(vectors, given_report, &report);
}

trivet_py_function trivet_py_encoder_functions[] = {FUNCTION(encoder_file_names),
                                                    FUNCTION(encoder_load),
                                                    FUNCTION(encoder_describe),
                                                    FUNCTION(encoder_encode),
                                                    FUNCTION(encoder_tokenise),
                                                    FUNCTION(encoder_encode_tokens),
                                                    {{0}, NULL}};
