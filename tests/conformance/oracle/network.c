#include "tests/conformance/oracle/network.h"

#include "tests/conformance/oracle/arithmetic.h"
#include "tests/conformance/support/data.h"

typedef struct layer {
    double *values;
    size_t width;
} layer;

static float element_or(const trivet_matrix *row, size_t column, float absent) {
    return row->rows ? element(row, 0, column) : absent;
}

static double activated(const trivet_step *step, double x) {
    switch (step->activation) {
    case TRIVET_ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case TRIVET_ACTIVATION_LEAKY_RELU:
        return x < 0 ? x * (isnan(step->alpha) ? 0.01 : step->alpha) : x;
    case TRIVET_ACTIVATION_ELU:
        return x < 0 ? expm1(x) * (isnan(step->alpha) ? 1 : step->alpha) : x;
    case TRIVET_ACTIVATION_GELU:
        return x / 2 * erfc(-x / M_SQRT2);
    case TRIVET_ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    case TRIVET_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    case TRIVET_ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-x));
    case TRIVET_ACTIVATION_TANH:
        return tanh(x);
    case TRIVET_ACTIVATION_SOFTPLUS:
        return x > (isnan(step->alpha) ? 20 : step->alpha) ? x : log1p(exp(x));
    case TRIVET_ACTIVATION_SELU:
        return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x);
    default:
        return x;
    }
}

static void softmax(layer y, bool logarithm) {
    double largest = -INFINITY;
    double sum = 0;
    for (size_t at = 0; at < y.width; at++) largest = fmax(largest, y.values[at]);
    for (size_t at = 0; at < y.width; at++) sum += exp(y.values[at] - largest);
    for (size_t at = 0; at < y.width; at++) {
        const double log_share = y.values[at] - largest - log(sum);
        y.values[at] = logarithm ? log_share : exp(log_share);
    }
}

static void standardise(layer x, double epsilon, double *out_values) {
    double mean = 0;
    double variance = 0;
    for (size_t at = 0; at < x.width; at++) mean += x.values[at];
    mean /= (double)x.width;
    for (size_t at = 0; at < x.width; at++)
        variance += (x.values[at] - mean) * (x.values[at] - mean) / (double)x.width;
    for (size_t at = 0; at < x.width; at++)
        out_values[at] = (x.values[at] - mean) / sqrt(variance + epsilon);
}

/* A row of zeros stays so, and a row that is not finite becomes NaN. */
static void divide_by_norm(const trivet_step *step, layer x, double *out_values) {
    double squares = 0;
    double magnitudes = 0;
    double largest = 0;
    for (size_t at = 0; at < x.width; at++) {
        squares += x.values[at] * x.values[at];
        magnitudes += fabs(x.values[at]);
        largest = fmax(largest, fabs(x.values[at]));
    }
    double norm = step->kind == TRIVET_STEP_L1_NORMALISE ? magnitudes : largest;
    if (step->kind == TRIVET_STEP_L2_NORMALISE) norm = sqrt(squares);
    double divisor = step->kind == TRIVET_STEP_RMS_NORMALISE
                         ? sqrt(squares / (double)x.width + step->epsilon)
                         : fmax(norm + step->epsilon, step->low);
    if (!isfinite(magnitudes)) divisor = NAN;
    for (size_t at = 0; at < x.width; at++)
        out_values[at] = divisor == 0 ? 0 : x.values[at] / divisor;
}

static double extreme(double (*choose)(double, double), double a, double b) {
    return isnan(a) || isnan(b) ? NAN : choose(a, b);
}

/* One output before its activation. `inputs` holds the input of every step up to this one. */
static double mapped(const trivet_step *step, const layer *inputs, layer x, size_t at) {
    double sum = element_or(&step->bias, at, 0);
    const layer source = inputs[step->source];
    switch (step->kind) {
    case TRIVET_STEP_DENSE:
        for (size_t input = 0; input < x.width; input++)
            sum += element(&step->weights, at, input) * x.values[input];
        return sum;
    case TRIVET_STEP_ADD:
        return x.values[at] + source.values[at];
    case TRIVET_STEP_MULTIPLY:
        return x.values[at] * source.values[at];
    case TRIVET_STEP_MAXIMUM:
        return extreme(fmax, x.values[at], source.values[at]);
    case TRIVET_STEP_MINIMUM:
        return extreme(fmin, x.values[at], source.values[at]);
    case TRIVET_STEP_RECALL:
    case TRIVET_STEP_CONCATENATE:
        return at < source.width ? source.values[at] : x.values[at - source.width];
    case TRIVET_STEP_SLICE:
        return x.values[step->first + at];
    case TRIVET_STEP_CLIP:
        return isnan(x.values[at]) ? NAN : fmin(fmax(x.values[at], step->low), step->high);
    case TRIVET_STEP_ZERO_NAN:
        return isnan(x.values[at]) ? 0 : x.values[at];
    case TRIVET_STEP_REPLACE_INFINITY:
        if (x.values[at] == -INFINITY) return step->low;
        return x.values[at] == INFINITY ? step->high : x.values[at];
    default:
        if (step->kind == TRIVET_STEP_MASK && element_or(&step->scale, at, 1) == 0) return sum;
        return x.values[at] * element_or(&step->scale, at, 1) + sum;
    }
}

static layer after(const trivet_step *step, const layer *inputs, layer x) {
    layer y = {NULL, x.width};
    if (step->kind == TRIVET_STEP_DENSE) y.width = step->weights.rows;
    if (step->kind == TRIVET_STEP_SLICE) y.width = step->count;
    if (step->kind == TRIVET_STEP_RECALL) y.width = inputs[step->source].width;
    if (step->kind == TRIVET_STEP_CONCATENATE) y.width += inputs[step->source].width;
    y.values = NEW(double, y.width);
    if (step->kind == TRIVET_STEP_NORMALISE) {
        standardise(x, step->epsilon, y.values);
        x = y;
    } else if (step->kind >= TRIVET_STEP_RMS_NORMALISE && step->kind <= TRIVET_STEP_MAX_NORMALISE) {
        divide_by_norm(step, x, y.values);
        x = y;
    }
    for (size_t at = 0; at < y.width; at++)
        y.values[at] = activated(step, mapped(step, inputs, x, at));
    if (step->activation == TRIVET_ACTIVATION_SOFTMAX ||
        step->activation == TRIVET_ACTIVATION_LOG_SOFTMAX)
        softmax(y, step->activation == TRIVET_ACTIVATION_LOG_SOFTMAX);
    return y;
}

void float64_forward(const network *net, const float *input, double *out_output) {
    layer *layers = NEW(layer, net->step_count + 1);
    layers[0] = (layer){NEW(double, net->input_width), net->input_width};
    for (size_t at = 0; at < net->input_width; at++) layers[0].values[at] = input[at];
    for (size_t index = 0; index < net->step_count; index++)
        layers[index + 1] = after(&net->steps[index], layers, layers[index]);
    memcpy(out_output, layers[net->step_count].values, net->output_width * sizeof *out_output);
}

bool has_defined_bits(const network *net) {
    for (const trivet_step *step = net->steps; step < net->steps + net->step_count; step++)
        if (step->kind != TRIVET_STEP_DENSE || step->activation > TRIVET_ACTIVATION_RELU)
            return false;
    return true;
}

void defined_forward(const network *net, const float *input, float *out_output) {
    static float layers[2][TRIVET_MAX_WIDTH];
    const float *x = input;
    for (size_t index = 0; index < net->step_count; index++) {
        const trivet_step *step = &net->steps[index];
        float *y = layers[index % 2];
        for (size_t at = 0; at < step->weights.rows; at++) {
            float sum = element_or(&step->bias, at, 0);
            for (size_t from = 0; from < step->weights.columns; from++)
                sum = fmaf(element(&step->weights, at, from), x[from], sum);
            y[at] = (float)activated(step, sum);
        }
        x = y;
    }
    for (size_t at = 0; at < net->output_width; at++) out_output[at] = canonical(x[at]);
}
