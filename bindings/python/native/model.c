#include "native.h"

static void destroy(void *model, void *Py_UNUSED(owner)) { trivet_model_destroy(model); }

const trivet_py_kind trivet_py_model_kind = {"model", destroy};

static int activation_named(PyObject *given, void *out_activation) {
    char known[256] = "";
    const char *name = NULL;
    for (int i = 0; (name = trivet_activation_name((trivet_activation)i)); i++) {
        *(trivet_activation *)out_activation = (trivet_activation)i;
        if (PyUnicode_Check(given) && PyUnicode_CompareWithASCIIString(given, name) == 0)
            return true;
        const size_t used = strlen(known);
        PyOS_snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", name);
    }
    const char *text = NULL;
    if (!PyArg_Parse(given, "s;an activation is named by a string", &text)) return false;
    return trivet_py_refuse("\"%.40s\" is not an activation; they are %s", text, known);
}

static bool read_step(trivet_py_call *call, PyObject *fields, void *out_step) {
    static char *names[] = {"kind", "activation", "alpha",  "weights", "scale", "bias", "epsilon",
                            "low",  "high",       "source", "first",   "count", NULL};
    trivet_step *step = out_step;
    trivet_step_init(step, sizeof *step);
    int kind = 0;
    PyObject *weights = Py_None;
    PyObject *scale = Py_None;
    PyObject *bias = Py_None;
    PyObject *no_arguments = trivet_py_keep(call, PyTuple_New(0));
    if (!no_arguments ||
        !PyArg_ParseTupleAndKeywords(no_arguments, fields, "i|O&fOOOfffO&O&O&:step", names, &kind,
                                     activation_named, &step->activation, &step->alpha, &weights,
                                     &scale, &bias, &step->epsilon, &step->low, &step->high,
                                     trivet_py_size, &step->source, trivet_py_size, &step->first,
                                     trivet_py_size, &step->count))
        return false;
    step->kind = (trivet_step_kind)kind;
    return trivet_py_optional_view(call, weights, "weights", &step->weights) &&
           trivet_py_optional_view(call, scale, "scale", &step->scale) &&
           trivet_py_optional_view(call, bias, "bias", &step->bias);
}

static trivet_model_options model_options(bool allow_blas) {
    trivet_model_options options;
    trivet_model_options_init(&options, sizeof options);
    options.allow_blas = allow_blas;
    return options;
}

/* Returns (handle, input width, output width). */
static PyObject *wrap_model(trivet_model *model, PyObject *runtime) {
    const Py_ssize_t inputs = (Py_ssize_t)trivet_model_input_width(model);
    const Py_ssize_t outputs = (Py_ssize_t)trivet_model_output_width(model);
    return Py_BuildValue("Nnn", trivet_py_wrap(&trivet_py_model_kind, model, runtime), inputs,
                         outputs);
}

static PyObject *model_create(trivet_py_call *call, PyObject *args) {
    PyObject *given_steps = NULL;
    size_t width = 0;
    size_t count = 0;
    int allow_blas = 0;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "O&Op",
                                            trivet_py_size, &width, &given_steps, &allow_blas);
    if (!runtime) return NULL;
    const trivet_step *steps =
        trivet_py_read_each(call, given_steps, sizeof *steps, read_step, &count);
    const trivet_model_options options = model_options(allow_blas);
    trivet_model *model = NULL;
    if (!steps || !SUCCEEDS(call, trivet_model_create(runtime, width, steps, count, &options,
                                                      &model, &call->error)))
        return NULL;
    return wrap_model(model, call->subject);
}

static PyObject *model_load(trivet_py_call *call, PyObject *args) {
    trivet_model_load_options options;
    trivet_model_load_options_init(&options, sizeof options);
    PyObject *activations = NULL;
    PyObject *layers = NULL;
    const char *path = NULL;
    int allow_blas = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "yzOOfp", &path, &options.output_name,
                      &activations, &layers, &options.epsilon, &allow_blas);
    const trivet_model_options inner = model_options(allow_blas);
    options.model = &inner;
    trivet_model *model = NULL;
    if (!runtime || !trivet_py_names(call, activations, &options.activations) ||
        !trivet_py_names(call, layers, &options.layers) ||
        !SUCCEEDS(call, trivet_model_load(runtime, path, &options, &model, &call->error)))
        return NULL;
    return wrap_model(model, call->subject);
}

static PyObject *model_snapshot(trivet_py_call *call, PyObject *args) {
    trivet_model *model = trivet_py_use_sole(call, args, &trivet_py_model_kind);
    trivet_snapshot *snapshot = NULL;
    if (!model || !SUCCEEDS(call, trivet_model_snapshot(model, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *model_save(trivet_py_call *call, PyObject *args) {
    const char *path = NULL;
    trivet_model *model = PARSE_AND_USE(call, args, &trivet_py_model_kind, "y", &path);
    if (!model || !SUCCEEDS(call, trivet_model_save(model, path, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *model_restore(trivet_py_call *call, PyObject *args) {
    PyObject *saved = NULL;
    int allow_blas = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "Op", &saved, &allow_blas);
    const trivet_model_options options = model_options(allow_blas);
    const trivet_snapshot *snapshot =
        runtime ? trivet_py_use(call, saved, &trivet_py_snapshot_kind) : NULL;
    trivet_model *model = NULL;
    if (!snapshot ||
        !SUCCEEDS(call, trivet_model_restore(runtime, snapshot, &options, &model, &call->error)))
        return NULL;
    return wrap_model(model, call->subject);
}

static PyObject *model_set_weights(trivet_py_call *call, PyObject *args) {
    PyObject *other = NULL;
    trivet_model *model = PARSE_AND_USE(call, args, &trivet_py_model_kind, "O", &other);
    trivet_model *from = model ? trivet_py_use(call, other, &trivet_py_model_kind) : NULL;
    if (!from || !SUCCEEDS(call, trivet_model_set_weights(model, from, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

static bool is_one_plain_row(const trivet_model *model, const trivet_matrix *inputs) {
    return inputs->rows == 1 && inputs->columns == trivet_model_input_width(model) &&
           inputs->type == TRIVET_FLOAT32 && inputs->column_stride == sizeof(float) &&
           (uintptr_t)inputs->data % sizeof(float) == 0;
}

static PyObject *model_predict(trivet_py_call *call, PyObject *args) {
    PyObject *handle = NULL;
    PyObject *given = NULL;
    PyObject *out = NULL;
    PyObject *given_report = NULL;
    PyObject *given_ticket = NULL;
    if (!PyArg_UnpackTuple(args, "predict", 5, 5, &handle, &given, &out, &given_report,
                           &given_ticket))
        return NULL;
    trivet_model *model = trivet_py_use(call, handle, &trivet_py_model_kind);
    trivet_matrix inputs;
    PyArrayObject *input = model ? trivet_py_view(call, given, "inputs", &inputs) : NULL;
    if (!input) return NULL;
    const npy_intp shape[] = {(npy_intp)inputs.rows, (npy_intp)trivet_model_output_width(model)};
    const int rank = inputs.rows ? PyArray_NDIM(input) : 2;
    PyArrayObject *output = trivet_py_output(call, out, rank, shape + 2 - rank, NPY_FLOAT32);
    if (!output || !trivet_py_check_apart(output, &inputs)) return NULL;
    float *outputs = PyArray_DATA(output);

    if (given_report == Py_None && given_ticket == Py_None && is_one_plain_row(model, &inputs))
        return SUCCEEDS(call, trivet_model_forward(model, inputs.data, outputs, &call->error))
                   ? Py_NewRef((PyObject *)output)
                   : NULL;
    trivet_report report;
    trivet_report_init(&report, sizeof report);
    trivet_predict_options options;
    trivet_predict_options_init(&options, sizeof options);
    if (given_ticket == Py_None) options.report = &report;
    trivet_py_ticket ticket;
    if (!trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket, trivet_model_predict(model, &inputs, &options, outputs, &call->error),
              trivet_queue_predict(ticket.queue, &ticket.request, model, &inputs, &options, outputs,
                                   &call->error)))
        return NULL;
    return trivet_py_report(output, given_report, &report);
}

trivet_py_function trivet_py_model_functions[] = {
    FUNCTION(model_create),   FUNCTION(model_load),
    FUNCTION(model_snapshot), FUNCTION(model_save),
    FUNCTION(model_restore),  FUNCTION(model_set_weights),
    FUNCTION(model_predict),  {{0}, NULL}};
