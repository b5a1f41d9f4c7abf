/* Imports an ONNX model by evaluating its graph symbolically. Each node that the output needs gives
 * a constant or a term (onnx/term.h), and the output's term becomes the model's steps. */
#include "formats/models/loaders.h"

#include "formats/io/support.h"
#include "formats/onnx/graph.h"
#include "formats/onnx/operators/operator.h"
#include "formats/onnx/tensor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_OPSET = 6,
    LAST_OPSET = 29,
    MAX_FILE_BYTES = INT32_MAX, /* of any protocol buffer */
    SPARE_BYTES = 64 << 20
};

typedef struct evaluation {
    onnx_import *import;
    onnx_graph graph;
    bool row_is_last_axis; /* of the input; otherwise a row is all but the first axis */
} evaluation;

/* Whether every node is of ai.onnx.ml, or an Identity, so that the main opset does not matter. */
static bool is_all_classical(const TrivetOnnx__Graph *graph) {
    for (size_t at = 0; at < graph->n_nodes; at++)
        if (strcmp(graph->nodes[at]->domain, "ai.onnx.ml") != 0 &&
            strcmp(graph->nodes[at]->op, "Identity") != 0)
            return false;
    return true;
}

static bool take_opset(onnx_import *import, const TrivetOnnx__Model *model) {
    if (model->graph && model->n_opsets && is_all_classical(model->graph)) return true;
    for (size_t at = 0; at < model->n_opsets; at++)
        if (!model->opsets[at]->domain[0] || strcmp(model->opsets[at]->domain, "ai.onnx") == 0)
            import->opset = model->opsets[at]->version;
    if (!model->graph || !import->opset)
        return MALFORMED(import, "is cut off or damaged: an ONNX model has a graph and an opset");
    return (import->opset >= FIRST_OPSET && import->opset <= LAST_OPSET) ||
           UNSUPPORTED(import, "is in ONNX opset %" PRId64 "; export it in one from %d to %d",
                       import->opset, FIRST_OPSET, LAST_OPSET);
}

/* If the input has one axis, it is a row when its size is fixed, and otherwise the batch. */
static bool shape_input(const evaluation *self, const TrivetOnnx__Port *port,
                        onnx_shape *out_shape) {
    onnx_import *import = self->import;
    const TrivetOnnx__TensorType *type = port->type ? port->type->tensor : NULL;
    if (!type || !onnx_is_float(type->element))
        return UNSUPPORTED(import, "its input \"%.80s\" is not a tensor of floats", port->name);
    if (!type->shape) return UNSUPPORTED(import, "its input \"%.80s\" has no shape", port->name);
    const size_t rank = type->shape->n_dims;
    const size_t batch_axes = self->row_is_last_axis && rank ? rank - 1 : 1;
    bool varies = false;
    import->batch = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        const int64_t given = type->shape->dims[axis]->size;
        if (given <= 0 && (varies || axis >= batch_axes))
            return UNSUPPORTED(import,
                               "axis %zu of its input \"%.80s\" has no fixed size; only the "
                               "batch may vary",
                               axis, port->name);
        varies |= given <= 0;
        const int64_t size = given > 0 ? given : ONNX_ANY_BATCH;
        if (!trivet_onnx_extend(import, out_shape, size)) return false;
        if (axis < batch_axes && (varies || rank > 1)) import->batch *= size;
    }
    return true;
}

static bool take_input(evaluation *self, onnx_name *name) {
    onnx_import *import = self->import;
    const onnx_node *user = import->node;
    import->node = NULL;
    onnx_term *term = trivet_onnx_leaf(import, ONNX_INPUT, 0);
    if (!term || !shape_input(self, name->input, &name->value.shape)) return false;
    term->width = (size_t)(trivet_onnx_span(&name->value.shape, 0) / import->batch);
    name->value.term = term;
    if (term->width > TRIVET_MAX_WIDTH)
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT,
                         "a row of its input has %zu values, past the limit of %d", term->width,
                         TRIVET_MAX_WIDTH);
    import->node = user;
    return import->status == TRIVET_OK;
}

static bool evaluate_name(evaluation *self, onnx_name *name) {
    if (name->value.term || name->value.numbers) return true;
    if (name->input) return take_input(self, name);
    if (name->weights) return trivet_onnx_read_tensor(self->import, name->weights, &name->value);
    self->import->node = name->node;
    return UNSUPPORTED(self->import, "its output \"%.80s\" is not computed", name->text);
}

static bool apply_node(evaluation *self, const onnx_operator *known) {
    onnx_import *import = self->import;
    const onnx_node *node = import->node;
    const onnx_value **inputs = trivet_onnx_alloc(import, node->n_inputs, sizeof(void *));
    onnx_value *outputs = trivet_onnx_alloc(import, node->n_outputs, sizeof *outputs);
    if (!inputs || !outputs) return false;
    for (size_t at = 0; at < node->n_inputs; at++) {
        onnx_name *name = trivet_onnx_find(&self->graph, node->inputs[at]);
        if (name && !evaluate_name(self, name)) return false;
        inputs[at] = name ? &name->value : NULL;
    }
    if (!trivet_onnx_align(import, known, inputs)) return false;
    const onnx_call call = {import, inputs, node->n_inputs, outputs, known->variant};
    if (!known->apply(&call) || import->status != TRIVET_OK) return false;
    for (size_t at = 0; at < node->n_outputs; at++) {
        onnx_name *name = trivet_onnx_find(&self->graph, node->outputs[at]);
        if (name) name->value = outputs[at];
    }
    return true;
}

/* Whether the model may output labels as well as probabilities. */
static bool is_classifier(const TrivetOnnx__Model *model) {
    for (size_t at = 0; at < model->graph->n_nodes; at++)
        if (strcmp(model->graph->nodes[at]->op, "LinearClassifier") == 0) return true;
    return model->producer && strcmp(model->producer, "skl2onnx") == 0;
}

static const onnx_term *evaluate(onnx_import *import, const TrivetOnnx__Model *model,
                                 const char *output_name, bool row_is_last_axis) {
    evaluation self = {.import = import, .row_is_last_axis = row_is_last_axis};
    if (!take_opset(import, model) || !trivet_onnx_index(import, model->graph, &self.graph))
        return NULL;
    for (size_t at = 0; at < model->graph->n_weights; at++)
        import->has_halves |= onnx_is_half(model->graph->weights[at]->type);
    onnx_name *output = trivet_onnx_choose(import, &self.graph, output_name, is_classifier(model));
    if (!output) return NULL;
    /* The first pass only looks for unknown operators, to report them before any weights load. */
    for (int applies = 0; applies <= 1; applies++)
        for (size_t at = 0; at < self.graph.needed; at++) {
            import->node = model->graph->nodes[self.graph.order[at]];
            const onnx_operator *known = trivet_onnx_operator(import);
            if (!known || (applies && !apply_node(&self, known))) return NULL;
        }
    import->node = NULL;
    if (!evaluate_name(&self, output)) return NULL;
    if (!output->value.term)
        trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED,
                         "its output \"%.80s\" does not depend on an input", output->text);
    return output->value.term;
}

/* Tries a row as all axes but the first, and then as the last axis alone, which suits a model over
 * tokens. If both fail, the first failure is reported. */
static const onnx_term *evaluate_either_way(onnx_import *import, const TrivetOnnx__Model *model,
                                            const char *output_name) {
    const onnx_import fresh = *import;
    const onnx_term *output = evaluate(import, model, output_name, false);
    if (import->status != TRIVET_ERROR_UNSUPPORTED) return output;
    trivet_onnx_free(import);
    *import = fresh;
    import->error = NULL;
    output = evaluate(import, model, output_name, true);
    import->error = fresh.error;
    if (!output) import->status = TRIVET_ERROR_UNSUPPORTED;
    return output;
}

static trivet_status unpack(trivet_source *source, TrivetOnnx__Model **out_model,
                            trivet_error *error) {
    trivet_bytes file = {0};
    trivet_status status = TRIVET_OK;
    if (source->size <= MAX_FILE_BYTES)
        status = trivet_source_fill_most(source, (size_t)MAX_FILE_BYTES + 1, &file, error);
    if (source->size > MAX_FILE_BYTES || source->position > MAX_FILE_BYTES)
        status = REFUSE(error, LIMIT, "is past the limit of %d bytes", MAX_FILE_BYTES);
    if (status == TRIVET_OK) {
        errno = 0;
        *out_model = trivet_onnx__model__unpack(NULL, source->position, file.data);
        if (!*out_model)
            status = errno == ENOMEM ? NO_MEMORY(error)
                                     : REFUSE(error, FORMAT,
                                              "is cut off or damaged: its %" PRIu64
                                              " bytes are not a whole ONNX model",
                                              source->position);
    }
    free(file.data);
    return status;
}

trivet_status trivet_onnx_load(trivet_runtime *runtime, const char *path, trivet_source *source,
                               const trivet_model_load_options *options, trivet_model **out_model,
                               trivet_error *error) {
    TrivetOnnx__Model *model = NULL;
    const trivet_status status = unpack(source, &model, error);
    if (status != TRIVET_OK) return status;
    onnx_import import = {.path = source->seekable && strcmp(path, "/dev/stdin") != 0 ? path : NULL,
                          .rounding = 0x1p-23,
                          .bytes_left = SPARE_BYTES,
                          .error = error};
    trivet_onnx_allow_for(&import, source->position);
    const onnx_term *output = evaluate_either_way(&import, model, options->output_name);
    if (output) (void)trivet_onnx_build(&import, output, runtime, options->model, out_model);
    trivet_onnx_free(&import);
    trivet_onnx__model__free_unpacked(model, NULL);
    return import.status;
}
