/* Operators that are a dense layer: matrix products, convolutions whose kernel covers the input,
 * and the linear models of ai.onnx.ml. */
#include "formats/onnx/operators/operator.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Multiplies the last axis of `x`. The weights are inputs x outputs, or a vector for one output. */
static bool dense(onnx_import *import, onnx_value x, onnx_value weights, bool is_transposed,
                  onnx_value *out_value) {
    if (!x.term || !weights.numbers) return false;
    if (!x.shape.rank || weights.shape.rank < 1U + is_transposed || weights.shape.rank > 2)
        return UNSUPPORTED(import, "its weights are not one matrix");
    if (!trivet_onnx_spans_row(import, &x, x.shape.rank - 1)) return false;
    const int64_t inputs = weights.shape.dims[is_transposed];
    const int64_t outputs = weights.shape.rank == 2 ? weights.shape.dims[!is_transposed] : 1;
    if ((size_t)inputs != x.term->width)
        return MALFORMED(import, "its weights take %" PRId64 " inputs, and it is given %zu", inputs,
                         x.term->width);
    *out_value = (onnx_value){
        .shape = x.shape,
        .term = trivet_onnx_dense(import, x.term, weights.numbers, outputs, is_transposed)};
    out_value->shape.rank--;
    return out_value->term &&
           (weights.shape.rank == 1 || trivet_onnx_extend(import, &out_value->shape, outputs));
}

/* The value with all its axes but the first made into one. */
static onnx_value flattened(onnx_value value) {
    if (value.shape.rank > 2)
        value.shape = (onnx_shape){2, {value.shape.dims[0], trivet_onnx_span(&value.shape, 1)}};
    return value;
}

static bool matrix_product(const onnx_call *call) {
    return trivet_onnx_rows(call) &&
           dense(call->import, *call->inputs[0], trivet_onnx_setting(call, 1, NULL), false,
                 call->outputs);
}

static bool general_product(const onnx_call *call) {
    onnx_import *import = call->import;
    const double alpha = trivet_onnx_real(import, "alpha", 1);
    const double beta = trivet_onnx_real(import, "beta", 1);
    const bool is_transposed = trivet_onnx_integer(import, "transB", 0) != 0;
    if (trivet_onnx_integer(import, "transA", 0))
        return UNSUPPORTED(import, "it transposes the batch (transA)");
    if (!trivet_onnx_rows(call)) return false;
    const onnx_value weights = trivet_onnx_setting(call, 1, NULL);
    onnx_value x = *call->inputs[0];
    /* Old exporters leave it to Gemm to flatten an image. */
    if (trivet_onnx_span(&x.shape, 1) == weights.shape.dims[is_transposed]) x = flattened(x);
    if (!dense(import, x, weights, is_transposed, call->outputs) ||
        !trivet_onnx_then(import, call->outputs, '*', (onnx_value){.numbers = &alpha}))
        return false;
    if (call->input_count < 3 || !call->inputs[2] || beta == 0) return true;
    onnx_value addend = *call->inputs[2];
    return trivet_onnx_then(import, &addend, '*', (onnx_value){.numbers = &beta}) &&
           trivet_onnx_then(import, call->outputs, '+', addend);
}

#define ONLY_DENSE "; a convolution is read only where it is a dense layer"

/* Refuses unless the kernel is applied at one place, where it covers the input exactly. */
static bool check_covers(const onnx_call *call, const onnx_shape *input, const onnx_shape *kernel) {
    onnx_import *import = call->import;
    const onnx_list pads = trivet_onnx_list(call, SIZE_MAX, "pads");
    const onnx_list strides = trivet_onnx_list(call, SIZE_MAX, "strides");
    const onnx_list dilations = trivet_onnx_list(call, SIZE_MAX, "dilations");
    const bool keeps_size = strncmp(trivet_onnx_text(import, "auto_pad", ""), "SAME", 4) == 0;
    if (trivet_onnx_integer(import, "group", 1) != 1)
        return UNSUPPORTED(import, "it has groups" ONLY_DENSE);
    for (size_t at = 0; at < pads.count; at++)
        if (pads.items[at]) return UNSUPPORTED(import, "it pads its input" ONLY_DENSE);
    for (size_t axis = 2; axis < input->rank; axis++) {
        const size_t at = axis - 2;
        const int64_t size = input->dims[axis];
        if (trivet_onnx_depends_on_batch((double)size)) return UNSUPPORTED(import, ONNX_MIXES_ROWS);
        if (kernel->dims[axis] != size)
            return UNSUPPORTED(import,
                               "its kernel covers %" PRId64 " of the %" PRId64
                               " places along axis %zu" ONLY_DENSE,
                               kernel->dims[axis], size, axis);
        if (size > 1 && at < dilations.count && dilations.items[at] != 1)
            return UNSUPPORTED(import, "its kernel is dilated" ONLY_DENSE);
        if (keeps_size && size > (at < strides.count ? strides.items[at] : 1))
            return UNSUPPORTED(import, "it pads its input" ONLY_DENSE);
    }
    return true;
}

static bool convolution(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_value *x = call->inputs[0];
    const onnx_value weights = trivet_onnx_setting(call, 1, NULL);
    const onnx_value bias = trivet_onnx_setting(call, 2, NULL);
    if (!trivet_onnx_rows(call) || !weights.numbers) return false;
    if (x->shape.rank < 3 || weights.shape.rank != x->shape.rank)
        return MALFORMED(import, "its input has %zu axes, and its weights have %zu", x->shape.rank,
                         weights.shape.rank);
    if (bias.numbers && (bias.shape.rank != 1 || bias.shape.dims[0] != weights.shape.dims[0]))
        return MALFORMED(import, "its bias does not have one number for each output");
    if (!check_covers(call, &x->shape, &weights.shape) ||
        !dense(import, flattened(*x), flattened(weights), true, call->outputs) ||
        !trivet_onnx_then(import, call->outputs, '+', bias))
        return false;
    onnx_shape *shape = &call->outputs->shape;
    while (shape->rank < x->shape.rank) shape->dims[shape->rank++] = 1;
    return true;
}

static bool linear_scores(const onnx_call *call, onnx_value *out_scores) {
    onnx_import *import = call->import;
    const onnx_term *x = trivet_onnx_rows(call);
    onnx_value weights = trivet_onnx_attribute(import, "coefficients");
    const onnx_value bias = trivet_onnx_attribute(import, "intercepts");
    if (!x) return false;
    const int64_t inputs = (int64_t)x->width;
    const int64_t count = weights.numbers ? trivet_onnx_span(&weights.shape, 0) : 0;
    const int64_t biases = bias.numbers ? trivet_onnx_span(&bias.shape, 0) : 0;
    if (!trivet_onnx_rest_is_row(call, -1)) return false;
    if (!count || count % inputs || (biases && biases != count / inputs))
        return MALFORMED(import,
                         "its %" PRId64 " coefficients and %" PRId64
                         " intercepts do not fit %" PRId64 " inputs",
                         count, biases, inputs);
    weights.shape = (onnx_shape){2, {count / inputs, inputs}};
    return dense(import, *call->inputs[0], weights, true, out_scores) &&
           (!biases || trivet_onnx_then(import, out_scores, '+', bias));
}

static bool transform_scores(onnx_import *import, onnx_value *scores) {
    const char *name = trivet_onnx_text(import, "post_transform", "NONE");
    const bool is_softmax = strcmp(name, "SOFTMAX") == 0;
    if (strcmp(name, "NONE") == 0) return true;
    if (!is_softmax && strcmp(name, "LOGISTIC") != 0)
        return UNSUPPORTED(
            import, "its post_transform is %.40s; only NONE, LOGISTIC and SOFTMAX are read", name);
    scores->term = trivet_onnx_activate(
        import, scores->term, is_softmax ? TRIVET_ACTIVATION_SOFTMAX : TRIVET_ACTIVATION_SIGMOID,
        NAN);
    return scores->term != NULL;
}

static bool linear_regressor(const onnx_call *call) {
    const int64_t targets = trivet_onnx_integer(call->import, "targets", 1);
    if (!linear_scores(call, call->outputs)) return false;
    if ((int64_t)call->outputs->term->width != targets)
        return MALFORMED(call->import, "it has %" PRId64 " targets, and coefficients for %zu",
                         targets, call->outputs->term->width);
    return transform_scores(call->import, call->outputs);
}

/* The first output, the label, is not computed. One score s for two classes stands for -s and s. */
static bool linear_classifier(const onnx_call *call) {
    static const double signs[] = {-1, 1};
    onnx_import *import = call->import;
    if (import->node->n_outputs != 2) return MALFORMED(import, "it does not have two outputs");
    onnx_value *scores = &call->outputs[1];
    const size_t classes = trivet_onnx_count(import, "classlabels_ints") +
                           trivet_onnx_count(import, "classlabels_strings");
    if (!linear_scores(call, scores)) return false;
    if (classes == 2 && scores->term->width == 1 &&
        !dense(import, *scores, (onnx_value){.shape = {2, {1, 2}}, .numbers = signs}, false,
               scores))
        return false;
    return transform_scores(import, scores);
}

const onnx_operator trivet_onnx_layers[] = {
    {"MatMul", matrix_product, 0, 2, 2, ""},
    {"Gemm", general_product, 0, 2, 3, "alpha beta broadcast transA transB "},
    {"Conv", convolution, 0, 2, 3, "auto_pad dilations group kernel_shape pads strides "},
    {"ai.onnx.ml.LinearRegressor", linear_regressor, 0, 1, 1,
     "coefficients intercepts post_transform targets "},
    {"ai.onnx.ml.LinearClassifier", linear_classifier, 0, 1, 1,
     "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform "},
    {0},
};
