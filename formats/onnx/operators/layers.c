/* Operators with weights: dense layers, normalisations and scalers. */
#include "formats/onnx/operators/operator.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_EPSILON 1e-5F

/* Combines the output so far with `constant` by the operation `sign`, unless it is absent. */
static bool then_apply(const onnx_call *call, int sign, onnx_value constant) {
    if (!constant.numbers && !constant.term) return call->import->status == TRIVET_OK;
    return trivet_onnx_combine(call->import, call->outputs, sign, &constant, call->outputs);
}

static bool check_weights(onnx_import *import, const onnx_value *weights, int64_t outputs) {
    if (outputs < 1 || outputs > TRIVET_MAX_WIDTH) {
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT,
                         "it has %" PRId64 " outputs, and a layer has 1 to %d", outputs,
                         TRIVET_MAX_WIDTH);
        return false;
    }
    for (int64_t at = trivet_onnx_span(&weights->shape, 0); at--;)
        if (!isfinite((float)weights->numbers[at]) ||
            trivet_onnx_depends_on_batch(weights->numbers[at]))
            return UNSUPPORTED(import, "one of its weights is %g", weights->numbers[at]);
    return true;
}

/* The weights are inputs x outputs, or a vector for one output. */
static bool dense(const onnx_call *call, bool is_transposed) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    if (!trivet_onnx_rows(call)) return false;
    const onnx_value weights = trivet_onnx_setting(call, 1, NULL);
    if (!weights.numbers) return false;
    if (!x->shape.rank || weights.shape.rank < 1U + is_transposed || weights.shape.rank > 2)
        return UNSUPPORTED(import, "its weights are not one matrix");
    if (!trivet_onnx_spans_row(import, x, x->shape.rank - 1)) return false;
    const int64_t inputs = weights.shape.dims[is_transposed];
    const int64_t outputs = weights.shape.rank == 2 ? weights.shape.dims[!is_transposed] : 1;
    if ((size_t)inputs != x->term->width)
        return MALFORMED(import, "its weights take %" PRId64 " inputs, and it is given %zu", inputs,
                         x->term->width);
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_DENSE, x->term);
    if (!term || !check_weights(import, &weights, outputs)) return false;
    const ptrdiff_t one = sizeof(double);
    term->width = (size_t)outputs;
    term->step.weights = (trivet_matrix){.data = weights.numbers,
                                         .rows = term->width,
                                         .columns = (size_t)inputs,
                                         .row_stride = is_transposed ? inputs * one : one,
                                         .column_stride = is_transposed ? one : outputs * one,
                                         .type = TRIVET_FLOAT64};
    *call->outputs = (onnx_value){.shape = x->shape, .term = term};
    call->outputs->shape.rank--;
    return weights.shape.rank == 1 || trivet_onnx_extend(import, &call->outputs->shape, outputs);
}

static bool matrix_product(const onnx_call *call) { return dense(call, false); }

static bool general_product(const onnx_call *call) {
    onnx_import *import = call->import;
    const double alpha = trivet_onnx_real(import, "alpha", 1);
    const double beta = trivet_onnx_real(import, "beta", 1);
    if (trivet_onnx_integer(import, "transA", 0))
        return UNSUPPORTED(import, "it transposes the batch (transA)");
    if (!dense(call, trivet_onnx_integer(import, "transB", 0) != 0) ||
        !then_apply(call, '*', (onnx_value){.numbers = &alpha}))
        return false;
    if (call->input_count < 3 || !call->inputs[2] || beta == 0) return true;
    onnx_value addend;
    return trivet_onnx_combine(import, call->inputs[2], '*', &(onnx_value){.numbers = &beta},
                               &addend) &&
           trivet_onnx_combine(import, call->outputs, '+', &addend, call->outputs);
}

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
           then_apply(call, '-', by_channel(call, 3)) && then_apply(call, '*', scale) &&
           then_apply(call, '+', by_channel(call, 2));
}

static bool layer_normalisation(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    onnx_term *term = trivet_onnx_step(import, TRIVET_STEP_NORMALISE, trivet_onnx_rows(call));
    size_t axis = 0;
    if (!term ||
        !trivet_onnx_axis(import, trivet_onnx_integer(import, "axis", -1), x->shape.rank, &axis) ||
        !trivet_onnx_spans_row(import, x, axis))
        return false;
    term->step.epsilon = trivet_onnx_real(import, "epsilon", DEFAULT_EPSILON);
    return trivet_onnx_yield(call, term) &&
           then_apply(call, '*', trivet_onnx_setting(call, 1, NULL)) &&
           then_apply(call, '+', trivet_onnx_setting(call, 2, NULL));
}

static bool scaler(const onnx_call *call) {
    return trivet_onnx_yield(call, trivet_onnx_rows(call)) &&
           then_apply(call, '-', trivet_onnx_attribute(call->import, "offset")) &&
           then_apply(call, '*', trivet_onnx_attribute(call->import, "scale"));
}

const onnx_operator trivet_onnx_layers[] = {
    {"MatMul", matrix_product, 0, 2, 2, ""},
    {"Gemm", general_product, 0, 2, 3, "alpha beta transA transB "},
    {"BatchNormalization", batch_normalisation, 0, 5, 5, "epsilon momentum spatial training_mode "},
    {"LayerNormalization", layer_normalisation, 0, 2, 3, "axis epsilon stash_type "},
    {"ai.onnx.ml.Scaler", scaler, 0, 1, 1, "offset scale "},
    {0},
};
