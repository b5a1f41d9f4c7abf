/* Texts on their way to the library, verdicts on their way back, and the encoders of tables and
 * rosters. */
#include "native.h"

_Static_assert(sizeof(trivet_text_verdict) == sizeof(int), "verdicts go to arrays of NPY_INT");

bool trivet_py_utf8(trivet_py_call *call, PyObject *string, trivet_text *out_text) {
    Py_ssize_t length = 0;
    out_text->data = PyUnicode_AsUTF8AndSize(string, &length);
    if (!out_text->data) {
        PyErr_Clear();
        PyObject *bytes =
            trivet_py_keep(call, PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass"));
        if (!bytes) return false;
        out_text->data = PyBytes_AsString(bytes);
        length = PyBytes_Size(bytes);
    }
    out_text->bytes = (size_t)length;
    return true;
}

static bool view_texts(trivet_py_call *call, PyObject *given, bool has_gaps,
                       trivet_texts *out_texts) {
    *out_texts = (trivet_texts){0};
    if (given == Py_None) return true;
    PyObject *items = trivet_py_keep(call, PySequence_Tuple(given));
    if (!items) return false;
    const size_t count = (size_t)PyTuple_Size(items);
    trivet_text *texts = trivet_py_allocate(call, count, sizeof *texts);
    for (size_t at = 0; texts && at < count; at++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)at);
        texts[at] = (trivet_text){0};
        if (has_gaps && item == Py_None) continue;
        if (!PyUnicode_Check(item))
            return trivet_py_refuse_type("text at index %zu: expected a str, got %.40R", at, item);
        if (!trivet_py_may_go_on(at) || !trivet_py_utf8(call, item, &texts[at])) return false;
    }
    *out_texts = (trivet_texts){texts, count};
    return texts;
}

bool trivet_py_texts(trivet_py_call *call, PyObject *given, trivet_texts *out_texts) {
    return view_texts(call, given, false, out_texts);
}

bool trivet_py_view_rows(trivet_py_call *call, PyObject *vectors, PyObject *texts, const char *name,
                         trivet_matrix *out_vectors, trivet_texts *out_texts) {
    if (texts == Py_None) return trivet_py_view(call, vectors, name, out_vectors);
    return trivet_py_optional_view(call, vectors, name, out_vectors) &&
           view_texts(call, texts, vectors != Py_None, out_texts);
}

PyObject *trivet_py_verdicts(trivet_py_call *call, size_t count,
                             trivet_text_verdict **out_verdicts) {
    const npy_intp length = (npy_intp)count;
    PyObject *array = trivet_py_keep(call, PyArray_ZEROS(1, &length, NPY_INT, false));
    if (array) *out_verdicts = PyArray_DATA((PyArrayObject *)array);
    return array;
}

bool trivet_py_optional_encoder(trivet_py_call *call, PyObject *given,
                                trivet_encoder **out_encoder) {
    *out_encoder = given == Py_None ? NULL : trivet_py_use(call, given, &trivet_py_encoder_kind);
    return given == Py_None || *out_encoder;
}

PyObject *trivet_py_encoder_info(const trivet_encoder_info *info) {
    if (!info) return Py_NewRef(Py_None);
    return Py_BuildValue("NsssKnn", PyUnicode_DecodeFSDefault(info->name),
                         trivet_precision_name(info->precision), info->query_prefix,
                         info->document_prefix, (unsigned long long)info->fingerprint,
                         (Py_ssize_t)info->dimension, (Py_ssize_t)info->most_tokens);
}

static PyObject *verdict_name(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    int verdict = 0;
    if (!PyArg_ParseTuple(args, "i", &verdict)) return NULL;
    return PyUnicode_FromString(trivet_text_verdict_name((trivet_text_verdict)verdict));
}

/* The encoder may be None. A table or roster goes on using one that has been closed. */
static PyObject *verdict_describe(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    int verdict = 0;
    trivet_encoder *encoder = NULL;
    if (!PyArg_ParseTuple(args, "Oi", &given, &verdict)) return NULL;
    if (!trivet_py_optional_encoder(call, given, &encoder)) PyErr_Clear();
    char text[TRIVET_MESSAGE_BYTES];
    return trivet_py_text(trivet_describe_text(encoder, (trivet_text_verdict)verdict, text));
}

/* Returns None unless the text is bad. */
static PyObject *verdict_error(trivet_py_call *Py_UNUSED(call), PyObject *args) {
    int number = 0;
    if (!PyArg_ParseTuple(args, "i", &number)) return NULL;
    const trivet_text_verdict verdict = (trivet_text_verdict)number;
    char text[TRIVET_MESSAGE_BYTES];
    return trivet_text_is_bad(verdict) ? trivet_py_text(trivet_describe_text(NULL, verdict, text))
                                       : Py_NewRef(Py_None);
}

trivet_py_function trivet_py_text_functions[] = {
    FUNCTION(verdict_name), FUNCTION(verdict_describe), FUNCTION(verdict_error), {{0}, NULL}};
