#include "ops/model/step.h"

#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"

#include <math.h>

#define DEFAULT_EPSILON 1e-5F

TRIVET_DEFINE_INIT(trivet_step, .alpha = NAN, .epsilon = DEFAULT_EPSILON, .low = -INFINITY,
                   .high = INFINITY)

static const char *const kind_names[] = {
    [TRIVET_STEP_DENSE] = "dense",
    [TRIVET_STEP_ACTIVATION] = "activation",
    [TRIVET_STEP_SCALE_SHIFT] = "scale and shift",
    [TRIVET_STEP_NORMALISE] = "normalise",
    [TRIVET_STEP_ADD] = "add",
    [TRIVET_STEP_SLICE] = "slice",
    [TRIVET_STEP_CLIP] = "clip",
    [TRIVET_STEP_ZERO_NAN] = "zero NaN",
    [TRIVET_STEP_REPLACE_INFINITY] = "replace infinity",
    [TRIVET_STEP_RMS_NORMALISE] = "RMS normalise",
    [TRIVET_STEP_L2_NORMALISE] = "L2 normalise",
    [TRIVET_STEP_L1_NORMALISE] = "L1 normalise",
    [TRIVET_STEP_MAX_NORMALISE] = "max normalise",
    [TRIVET_STEP_MASK] = "mask",
    [TRIVET_STEP_RECALL] = "recall",
    [TRIVET_STEP_CONCATENATE] = "concatenate",
    [TRIVET_STEP_MULTIPLY] = "multiply",
    [TRIVET_STEP_MAXIMUM] = "maximum",
    [TRIVET_STEP_MINIMUM] = "minimum",
};

const char *trivet_activation_name(trivet_activation activation) {
    static const char *const names[] = {
        [TRIVET_ACTIVATION_NONE] = "none",
        [TRIVET_ACTIVATION_RELU] = "relu",
        [TRIVET_ACTIVATION_LEAKY_RELU] = "leaky_relu",
        [TRIVET_ACTIVATION_ELU] = "elu",
        [TRIVET_ACTIVATION_GELU] = "gelu",
        [TRIVET_ACTIVATION_GELU_TANH] = "gelu_tanh",
        [TRIVET_ACTIVATION_SILU] = "silu",
        [TRIVET_ACTIVATION_SIGMOID] = "sigmoid",
        [TRIVET_ACTIVATION_TANH] = "tanh",
        [TRIVET_ACTIVATION_SOFTMAX] = "softmax",
        [TRIVET_ACTIVATION_LOG_SOFTMAX] = "log_softmax",
        [TRIVET_ACTIVATION_SOFTPLUS] = "softplus",
        [TRIVET_ACTIVATION_SELU] = "selu",
    };
    return (size_t)activation < TRIVET_COUNT(names) ? names[activation] : NULL;
}

float trivet_activation_default_alpha(trivet_activation activation) {
    switch (activation) {
    case TRIVET_ACTIVATION_LEAKY_RELU:
        return 0.01F;
    case TRIVET_ACTIVATION_ELU:
        return 1.0F;
    case TRIVET_ACTIVATION_SOFTPLUS:
        return 20.0F;
    default:
        return NAN;
    }
}

bool trivet_step_has_scale(trivet_step_kind kind) {
    return kind == TRIVET_STEP_SCALE_SHIFT || kind == TRIVET_STEP_MASK ||
           trivet_step_normalises(kind);
}

bool trivet_step_has_bias(trivet_step_kind kind) {
    return kind == TRIVET_STEP_DENSE || trivet_step_has_scale(kind);
}

bool trivet_step_has_source(trivet_step_kind kind) {
    return kind == TRIVET_STEP_ADD || (kind >= TRIVET_STEP_RECALL && kind <= TRIVET_STEP_MINIMUM);
}

static bool divides_by_norm(trivet_step_kind kind) {
    return kind >= TRIVET_STEP_L2_NORMALISE && kind <= TRIVET_STEP_MAX_NORMALISE;
}

static bool has_bounds(trivet_step_kind kind) {
    return kind == TRIVET_STEP_CLIP || kind == TRIVET_STEP_REPLACE_INFINITY;
}

void trivet_step_unpack(const trivet_program_step *step, const float *numbers, float *out_weights) {
    for (size_t output = 0; output < step->outputs; output++)
        for (size_t input = 0; input < step->inputs; input++)
            *out_weights++ =
                numbers[step->weights + trivet_program_weight_at(step->inputs, output, input)];
}

static bool is_set(const trivet_matrix *matrix) { return matrix->rows && matrix->columns; }

/* A field that would be ignored is most likely a step of the wrong kind. */
static trivet_status refuse_stray_fields(const trivet_step *given, trivet_error *error) {
    const trivet_step_kind kind = given->kind;
    const struct {
        const char *name;
        bool set, used;
    } fields[] = {
        {"weights", is_set(&given->weights), kind == TRIVET_STEP_DENSE},
        {"scale", is_set(&given->scale), trivet_step_has_scale(kind)},
        {"bias", is_set(&given->bias), trivet_step_has_bias(kind)},
        {"epsilon", given->epsilon != DEFAULT_EPSILON, trivet_step_normalises(kind)},
        {"low", given->low != -INFINITY, has_bounds(kind) || divides_by_norm(kind)},
        {"high", given->high != INFINITY, has_bounds(kind)},
        {"source", given->source != 0, trivet_step_has_source(kind)},
        {"first", given->first != 0, kind == TRIVET_STEP_SLICE},
        {"count", given->count != 0, kind == TRIVET_STEP_SLICE},
    };
    for (size_t at = 0; at < TRIVET_COUNT(fields); at++)
        if (fields[at].set && !fields[at].used)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "%s is set, which a step of kind \"%s\" does not use",
                               fields[at].name, kind_names[kind]);
    return TRIVET_OK;
}

static trivet_status describe_activation(const trivet_step *given, trivet_program_step *step,
                                         trivet_error *error) {
    const char *name = trivet_activation_name(given->activation);
    const float usual = trivet_activation_default_alpha(given->activation);
    if (!name)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%d is not a trivet_activation",
                           (int)given->activation);
    step->activation = given->activation;
    step->alpha = isnan(usual) ? 0.0F : usual;
    if (isnan(given->alpha)) return TRIVET_OK;
    if (isnan(usual))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "alpha is set, which the activation \"%s\" does not use", name);
    if (isinf(given->alpha)) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "alpha is infinite");
    step->alpha = given->alpha;
    return TRIVET_OK;
}

static trivet_status set_outputs(trivet_program_step *step, size_t outputs, trivet_error *error) {
    if (outputs > TRIVET_MAX_WIDTH)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu outputs are past the limit of %d",
                           outputs, TRIVET_MAX_WIDTH);
    step->outputs = outputs;
    return TRIVET_OK;
}

static trivet_status describe_dense(const trivet_matrix *weights, trivet_program_step *step,
                                    trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check(weights, "weights", error));
    if (!is_set(weights))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a dense step needs weights");
    if (weights->columns != step->inputs)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the weights are %zu x %zu (outputs x inputs), but the step is given "
                           "%zu inputs%s",
                           weights->rows, weights->columns, step->inputs,
                           weights->rows == step->inputs ? "; are they transposed?" : "");
    return set_outputs(step, weights->rows, error);
}

static trivet_status describe_normalise(const trivet_step *given, trivet_program_step *step,
                                        trivet_error *error) {
    const float epsilon = given->epsilon;
    if (!isfinite(epsilon) || epsilon < 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "epsilon is %g; it must be finite and not negative", epsilon);
    if (!(given->low < INFINITY))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "low is %g, and cannot bound a norm",
                           given->low);
    step->epsilon = epsilon;
    step->least_magnitude =
        divides_by_norm(given->kind) ? fmaxf(epsilon, given->low) : sqrtf(epsilon);
    step->inverse_width = 1.0F / (float)step->inputs;
    return TRIVET_OK;
}

static trivet_status describe_source(size_t source, trivet_program_step *steps, size_t index,
                                     trivet_error *error) {
    trivet_program_step *step = &steps[index];
    if (source > index)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "source is %zu, which is a later step",
                           source);
    const size_t width = steps[source].inputs;
    if (step->kind == TRIVET_STEP_RECALL) return set_outputs(step, width, error);
    if (step->kind == TRIVET_STEP_CONCATENATE)
        return set_outputs(step, width + step->inputs, error);
    if (width != step->inputs)
        return TRIVET_FAIL(
            error, TRIVET_ERROR_ARGUMENT,
            "the input of step %zu has width %zu, and cannot be %s width %zu", source, width,
            step->kind == TRIVET_STEP_ADD ? "added to" : "paired with", step->inputs);
    return TRIVET_OK;
}

static trivet_status describe_slice(const trivet_step *given, trivet_program_step *step,
                                    trivet_error *error) {
    if (!given->count) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a slice has count 0");
    if (given->first > step->inputs || given->count > step->inputs - given->first)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a slice of %zu values from %zu does not fit in width %zu", given->count,
                           given->first, step->inputs);
    step->first = given->first;
    step->outputs = given->count;
    return TRIVET_OK;
}

static trivet_status check_clip(const trivet_step *given, trivet_error *error) {
    if (!(given->low <= given->high) || given->low == INFINITY || given->high == -INFINITY)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "no finite value lies between low, %g, and high, %g", given->low,
                           given->high);
    return TRIVET_OK;
}

static trivet_status describe_kind(const trivet_step *given, trivet_program_step *steps,
                                   size_t index, trivet_error *error) {
    if (trivet_step_normalises(given->kind)) return describe_normalise(given, &steps[index], error);
    if (trivet_step_has_source(given->kind))
        return describe_source(given->source, steps, index, error);
    switch (given->kind) {
    case TRIVET_STEP_DENSE:
        return describe_dense(&given->weights, &steps[index], error);
    case TRIVET_STEP_SLICE:
        return describe_slice(given, &steps[index], error);
    case TRIVET_STEP_CLIP:
        return check_clip(given, error);
    default:
        return TRIVET_OK;
    }
}

static trivet_status check_row(const trivet_matrix *row, const char *name, size_t width,
                               trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check(row, name, error));
    if (is_set(row) && (row->rows != 1 || row->columns != width))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is %zu x %zu, where 1 x %zu is needed",
                           name, row->rows, row->columns, width);
    return TRIVET_OK;
}

trivet_status trivet_step_describe(const trivet_step *given, size_t inputs,
                                   trivet_program_step *steps, size_t index, trivet_error *error) {
    trivet_program_step *step = &steps[index];
    if ((size_t)given->kind >= TRIVET_COUNT(kind_names))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%d is not a trivet_step_kind",
                           (int)given->kind);
    *step = (trivet_program_step){.kind = given->kind, .inputs = inputs, .outputs = inputs};
    TRIVET_TRY(refuse_stray_fields(given, error));
    step->low = given->low;
    step->high = given->high;
    TRIVET_TRY(describe_activation(given, step, error));
    TRIVET_TRY(describe_kind(given, steps, index, error));
    TRIVET_TRY(check_row(&given->scale, "scale", step->outputs, error));
    return check_row(&given->bias, "bias", step->outputs, error);
}
