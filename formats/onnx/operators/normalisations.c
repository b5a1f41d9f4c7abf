/* Operators that normalise or scale a row. */
#include "formats/onnx/operators/operator.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_EPSILON 1e-5F

/* Shapes an input vector to broadcast along axis 1, the channels. Keras 2 exports a layer
 * normalisation as a batch normalisation with a channel per row, and that row's mean and
 * variance. */
static onnx_value by_channel(const onnx_call *call, size_t input) {
    onnx_value vector = *call->inputs[input];
    if (vector.shape.rank != 1)
        trivet_onnx_fail(call->import, TRIVET_ERROR_FORMAT, "its input %zu is not a vector", input);
    double number = 0;
    if (trivet_onnx_is_uniform(&vector, &number))
        return (onnx_value){.numbers = vector.term ? vector.term->row.numbers : vector.numbers};
    while (vector.shape.rank + 1 < call->inputs[0]->shape.rank)
        vector.shape.dims[vector.shape.rank++] = 1;
    return vector;
}

static bool take_root(onnx_import *import, onnx_value *value) {
    static const double half = 0.5;
    if (!value->term)
        return trivet_onnx_combine(import, value, '^', &(onnx_value){.numbers = &half}, value);
    value->term = trivet_onnx_term(import, ONNX_ROOT, value->term);
    return value->term != NULL;
}

static bool batch_normalisation(const onnx_call *call) {
    onnx_import *import = call->import;
    const double epsilon = trivet_onnx_real(import, "epsilon", DEFAULT_EPSILON);
    const bool trains =
        trivet_onnx_integer(import, "training_mode", 0) || import->node->n_outputs > 1;
    if (!trivet_onnx_check_inference(import, trains)) return false;
    if (!trivet_onnx_integer(import, "spatial", 1)) return UNSUPPORTED(import, "it is not spatial");
    onnx_value scale = by_channel(call, 1);
    onnx_value spread = by_channel(call, 4);
    return trivet_onnx_combine(import, &spread, '+', &(onnx_value){.numbers = &epsilon}, &spread) &&
           take_root(import, &spread) &&
           trivet_onnx_combine(import, &scale, '/', &spread, &scale) &&
           trivet_onnx_yield(call, trivet_onnx_rows(call)) &&
           trivet_onnx_then(import, call->outputs, '-', by_channel(call, 3)) &&
           trivet_onnx_then(import, call->outputs, '*', scale) &&
           trivet_onnx_then(import, call->outputs, '+', by_channel(call, 2));
}

static bool normalise(const onnx_call *call, trivet_step_kind kind, float epsilon) {
    onnx_term *term = trivet_onnx_step(call->import, kind, trivet_onnx_rows(call));
    if (term) term->step.epsilon = epsilon;
    return trivet_onnx_yield(call, term);
}

/* The variant is the step's kind. */
static bool layer_normalisation(const onnx_call *call) {
    onnx_import *import = call->import;
    return trivet_onnx_rest_is_row(call, trivet_onnx_integer(import, "axis", -1)) &&
           normalise(call, (trivet_step_kind)call->variant,
                     trivet_onnx_real(import, "epsilon", DEFAULT_EPSILON)) &&
           trivet_onnx_then(import, call->outputs, '*', trivet_onnx_setting(call, 1, NULL)) &&
           trivet_onnx_then(import, call->outputs, '+', trivet_onnx_setting(call, 2, NULL));
}

static bool lp_normalisation(const onnx_call *call) {
    const int64_t order = trivet_onnx_integer(call->import, "p", 2);
    if (order != 1 && order != 2)
        return MALFORMED(call->import, "its p is %" PRId64 ", and must be 1 or 2", order);
    return trivet_onnx_along_row(call, trivet_onnx_integer(call->import, "axis", -1)) &&
           normalise(call, order == 1 ? TRIVET_STEP_L1_NORMALISE : TRIVET_STEP_L2_NORMALISE, 0);
}

/* MAX is the largest magnitude, as in scikit-learn and in ONNX's reference evaluator. */
static bool normaliser(const onnx_call *call) {
    const char *norm = trivet_onnx_text(call->import, "norm", "MAX");
    if (!trivet_onnx_along_row(call, call->inputs[0]->shape.rank > 1)) return false;
    if (strcmp(norm, "L2") == 0) return normalise(call, TRIVET_STEP_L2_NORMALISE, 0);
    if (strcmp(norm, "L1") == 0) return normalise(call, TRIVET_STEP_L1_NORMALISE, 0);
    if (strcmp(norm, "MAX") == 0) return normalise(call, TRIVET_STEP_MAX_NORMALISE, 0);
    return MALFORMED(call->import, "its norm is \"%.40s\", and must be L1, L2 or MAX", norm);
}

static bool scaler(const onnx_call *call) {
    onnx_import *import = call->import;
    return trivet_onnx_yield(call, trivet_onnx_rows(call)) &&
           trivet_onnx_then(import, call->outputs, '-', trivet_onnx_attribute(import, "offset")) &&
           trivet_onnx_then(import, call->outputs, '*', trivet_onnx_attribute(import, "scale"));
}

#define ATTRIBUTES "axis epsilon stash_type "

const onnx_operator trivet_onnx_normalisations[] = {
    {"BatchNormalization", batch_normalisation, 0, 5, 5,
     "epsilon is_test momentum spatial training_mode "},
    {"LayerNormalization", layer_normalisation, TRIVET_STEP_NORMALISE, 2, 3, ATTRIBUTES},
    {"RMSNormalization", layer_normalisation, TRIVET_STEP_RMS_NORMALISE, 2, 2, ATTRIBUTES},
    /* ONNX Runtime's name for it, which it puts in the default domain. */
    {"SimplifiedLayerNormalization", layer_normalisation, TRIVET_STEP_RMS_NORMALISE, 2, 2,
     ATTRIBUTES},
    {"LpNormalization", lp_normalisation, 0, 1, 1, "axis p "},
    {"ai.onnx.ml.Normalizer", normaliser, 0, 1, 1, "norm "},
    {"ai.onnx.ml.Scaler", scaler, 0, 1, 1, "offset scale "},
    {0},
};
