/* Times one forward pass of a 32-64-32-16-8 model from C, and checks it against plain loops. */
#include <trivet/trivet.h>

#include "bench/timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 4, INPUTS = 32, OUTPUTS = 8, WIDEST = 64 };
/* Reading the clock takes much of a pass's time, so each sample is the mean of ROWS passes. */
enum { ROWS = 100, SAMPLES = 2000 };

static const size_t widths[LAYERS + 1] = {INPUTS, WIDEST, 32, 16, OUTPUTS};
static float weights[LAYERS][WIDEST * WIDEST], biases[LAYERS][WIDEST];
static float inputs[ROWS][INPUTS], outputs[ROWS][OUTPUTS];

static trivet_status create_model(trivet_runtime *runtime, trivet_model **out_model,
                                  trivet_error *error) {
    trivet_step steps[LAYERS];
    for (size_t i = 0; i < LAYERS; i++) {
        fill(weights[i], widths[i] * widths[i + 1], sqrtf(6 / (float)widths[i]));
        fill(biases[i], widths[i + 1], 0.1F);
        trivet_step_init(&steps[i], sizeof steps[i]);
        steps[i].weights = trivet_matrix_of(weights[i], widths[i + 1], widths[i]);
        steps[i].bias = trivet_matrix_of(biases[i], 1, widths[i + 1]);
        steps[i].activation = i + 1 < LAYERS ? TRIVET_ACTIVATION_RELU : TRIVET_ACTIVATION_SOFTMAX;
    }
    return trivet_model_create(runtime, INPUTS, steps, LAYERS, NULL, out_model, error);
}

static bool is_right(const float *input, const float *output) {
    double values[LAYERS + 1][WIDEST] = {{0}};
    for (size_t i = 0; i < INPUTS; i++) values[0][i] = input[i];
    for (size_t layer = 0; layer < LAYERS; layer++)
        for (size_t to = 0; to < widths[layer + 1]; to++) {
            double sum = biases[layer][to];
            for (size_t from = 0; from < widths[layer]; from++)
                sum += weights[layer][to * widths[layer] + from] * values[layer][from];
            values[layer + 1][to] = layer + 1 < LAYERS ? fmax(sum, 0) : exp(sum);
        }
    double total = 0;
    for (size_t i = 0; i < OUTPUTS; i++) total += values[LAYERS][i];
    for (size_t i = 0; i < OUTPUTS; i++)
        if (!(fabs(output[i] - values[LAYERS][i] / total) < 1e-5)) return false;
    return true;
}

static trivet_status measure(trivet_model *model, trivet_error *error) {
    static double times[SAMPLES];
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        for (size_t row = 0; row < ROWS; row++) fill(inputs[row], INPUTS, 1);
        const double start = microseconds();
        for (size_t row = 0; row < ROWS; row++)
            if (trivet_model_forward(model, inputs[row], outputs[row], error)) return error->status;
        times[sample] = (microseconds() - start) / ROWS;
    }
    for (size_t row = 0; row < ROWS; row++)
        if (!is_right(inputs[row], outputs[row]))
            return trivet_error_set(error, TRIVET_ERROR_DEVICE, "row %zu is wrong", row);
    const double middle = median(times, SAMPLES);
    printf("%.4f us a pass (median; p99 %.4f; %d samples of %d passes)\n", middle,
           times[SAMPLES * 99 / 100], SAMPLES, ROWS);
    return TRIVET_OK;
}

int main(void) {
    trivet_runtime *runtime = NULL;
    trivet_model *model = NULL;
    trivet_error error;
    trivet_status status = trivet_runtime_create(NULL, &runtime, &error);
    if (!status) status = create_model(runtime, &model, &error);
    if (!status) status = measure(model, &error);
    if (status) (void)fprintf(stderr, "forward: %s\n", error.message);
    trivet_model_destroy(model);
    trivet_runtime_destroy(runtime);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
