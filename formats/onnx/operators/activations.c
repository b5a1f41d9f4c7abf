/* Operators that become an activation or a clip step. */
#include "formats/onnx/operators/operator.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { FIRST_OPSET_OF_ONE_AXIS = 13 };

static bool activate(const onnx_call *call, trivet_activation activation, float alpha) {
    return trivet_onnx_yield(
        call, trivet_onnx_activate(call->import, trivet_onnx_rows(call), activation, alpha));
}

static bool plain(const onnx_call *call) {
    return activate(call, (trivet_activation)call->variant, NAN);
}

/* ONNX's default alphas are Trivet's. */
static bool with_alpha(const onnx_call *call) {
    return activate(call, (trivet_activation)call->variant,
                    trivet_onnx_real(call->import, "alpha", NAN));
}

/* With other constants, it is a multiple of an ELU. */
static bool selu(const onnx_call *call) {
    const float usual_alpha = 1.67326319F;
    const float usual_gamma = 1.05070102F;
    const float alpha = trivet_onnx_real(call->import, "alpha", usual_alpha);
    const double gamma = trivet_onnx_real(call->import, "gamma", usual_gamma);
    if (alpha == usual_alpha && gamma == usual_gamma)
        return activate(call, TRIVET_ACTIVATION_SELU, NAN);
    return activate(call, TRIVET_ACTIVATION_ELU, alpha) &&
           trivet_onnx_then(call->import, call->outputs, '*', (onnx_value){.numbers = &gamma});
}

static bool mish(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_term *x = trivet_onnx_rows(call);
    const onnx_term *gate = trivet_onnx_activate(import, x, TRIVET_ACTIVATION_SOFTPLUS, NAN);
    gate = trivet_onnx_activate(import, gate, TRIVET_ACTIVATION_TANH, NAN);
    return trivet_onnx_yield(call, trivet_onnx_multiply(import, x, gate));
}

static bool gelu(const onnx_call *call) {
    const char *way = trivet_onnx_text(call->import, "approximate", "none");
    if (strcmp(way, "none") == 0) return activate(call, TRIVET_ACTIVATION_GELU, NAN);
    if (strcmp(way, "tanh") == 0) return activate(call, TRIVET_ACTIVATION_GELU_TANH, NAN);
    return MALFORMED(call->import, "\"%.40s\" is no approximation of GELU", way);
}

static bool swish(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_term *x = trivet_onnx_rows(call);
    const onnx_term *gate =
        trivet_onnx_by_number(import, ONNX_SCALE, x, trivet_onnx_real(import, "alpha", 1));
    gate = trivet_onnx_activate(import, gate, TRIVET_ACTIVATION_SIGMOID, NAN);
    return trivet_onnx_yield(call, trivet_onnx_multiply(import, x, gate));
}

static bool softmax(const onnx_call *call) {
    onnx_import *import = call->import;
    /* Earlier opsets take the axis together with all that follow it. */
    const bool is_whole_row =
        import->opset >= FIRST_OPSET_OF_ONE_AXIS
            ? trivet_onnx_along_row(call, trivet_onnx_integer(import, "axis", -1))
            : trivet_onnx_rest_is_row(call, trivet_onnx_integer(import, "axis", 1));
    return is_whole_row &&
           trivet_onnx_yield(call, trivet_onnx_softmax(import, trivet_onnx_rows(call),
                                                       (trivet_activation)call->variant));
}

/* Reads a parameter that must be uniform over `x`. Leaves `*number` unchanged if it is absent. */
static bool one_number(const onnx_call *call, const onnx_value *x, onnx_value given,
                       float *number) {
    if (!given.numbers) return call->import->status == TRIVET_OK;
    const int64_t count = trivet_onnx_span(&given.shape, 0);
    onnx_shape both;
    if (!trivet_onnx_broadcast(call->import, &x->shape, &given.shape, &both)) return false;
    bool is_one = count && both.rank == x->shape.rank &&
                  trivet_onnx_span(&both, 0) == trivet_onnx_span(&x->shape, 0) &&
                  !trivet_onnx_depends_on_batch(given.numbers[0]);
    for (int64_t at = 0; at < count; at++) is_one &= given.numbers[at] == given.numbers[0];
    if (!is_one)
        return UNSUPPORTED(call->import, "it is read only with one number for the whole of a row");
    *number = (float)given.numbers[0];
    return true;
}

static bool parametric_relu(const onnx_call *call) {
    float slope = 0;
    return one_number(call, call->inputs[0], trivet_onnx_setting(call, 1, NULL), &slope) &&
           activate(call, TRIVET_ACTIVATION_LEAKY_RELU, slope);
}

/* Exporters clip constants, for example to keep a standard deviation away from 0. */
static bool clip_constant(const onnx_call *call) {
    const onnx_value low = trivet_onnx_setting(call, 1, "min");
    const onnx_value high = trivet_onnx_setting(call, 2, "max");
    onnx_value *y = call->outputs;
    *y = *call->inputs[0];
    return trivet_onnx_then(call->import, y, ONNX_LARGER, low) &&
           trivet_onnx_then(call->import, y, ONNX_SMALLER, high);
}

static bool clip(const onnx_call *call) {
    const onnx_value *x = call->inputs[0];
    if (!x->term) return clip_constant(call);
    float low = -FLT_MAX;
    float high = FLT_MAX;
    return one_number(call, x, trivet_onnx_setting(call, 1, "min"), &low) &&
           one_number(call, x, trivet_onnx_setting(call, 2, "max"), &high) &&
           trivet_onnx_yield(call, trivet_onnx_clip(call->import, x->term, low, high));
}

static bool hard_sigmoid(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_term *term = trivet_onnx_by_number(import, ONNX_SCALE, trivet_onnx_rows(call),
                                                  trivet_onnx_real(import, "alpha", 0.2F));
    term = trivet_onnx_by_number(import, ONNX_SHIFT, term, trivet_onnx_real(import, "beta", 0.5F));
    return trivet_onnx_yield(call, trivet_onnx_clip(import, term, 0, 1));
}

const onnx_operator trivet_onnx_activations[] = {
    {"Relu", plain, TRIVET_ACTIVATION_RELU, 1, 1, ""},
    {"Sigmoid", plain, TRIVET_ACTIVATION_SIGMOID, 1, 1, ""},
    {"Tanh", plain, TRIVET_ACTIVATION_TANH, 1, 1, ""},
    {"LeakyRelu", with_alpha, TRIVET_ACTIVATION_LEAKY_RELU, 1, 1, "alpha "},
    {"Elu", with_alpha, TRIVET_ACTIVATION_ELU, 1, 1, "alpha "},
    {"Selu", selu, 0, 1, 1, "alpha gamma "},
    {"Softplus", plain, TRIVET_ACTIVATION_SOFTPLUS, 1, 1, ""},
    {"Mish", mish, 0, 1, 1, ""},
    {"PRelu", parametric_relu, 0, 2, 2, ""},
    {"Gelu", gelu, 0, 1, 1, "approximate "},
    {"Swish", swish, 0, 1, 1, "alpha "},
    {"Softmax", softmax, TRIVET_ACTIVATION_SOFTMAX, 1, 1, "axis "},
    {"LogSoftmax", softmax, TRIVET_ACTIVATION_LOG_SOFTMAX, 1, 1, "axis "},
    {"HardSigmoid", hard_sigmoid, 0, 1, 1, "alpha beta "},
    {"Clip", clip, 0, 1, 3, "min max "},
    {0},
};
