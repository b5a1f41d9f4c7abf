/* The bits of a model never change. Each checksum is from the listing in docs/models.md, run in
 * NumPy: the CRC-32 of the outputs. */
#include "backends/arithmetic/arithmetic.h"
#include "tests/unit/unit.h"

#include <trivet/model.h>

enum { PATTERN_STEP = 1000003, PATTERNS = UINT32_MAX / PATTERN_STEP + 1, ROWS = 19, WIDEST = 77 };

static uint32_t checksum_of(const float *values, size_t count) {
    uint32_t sum = UINT32_MAX;
    for (size_t at = 0; at < count; at++) {
        sum ^= trivet_bits(values[at]);
        for (int bit = 0; bit < 32; bit++) sum = (sum >> 1) ^ (sum & 1 ? 0xEDB88320U : 0);
    }
    return ~sum;
}

static void assert_checksum(const trivet_step *step, trivet_matrix inputs, uint32_t expected) {
    static float outputs[PATTERNS];
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = "cpu";
    for (size_t kernel = 0; (options.cpu_kernel = trivet_cpu_kernel_name(kernel)); kernel++) {
        trivet_runtime *runtime = NULL;
        trivet_model *model = NULL;
        ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
        ASSERT_OK(trivet_model_create(runtime, inputs.columns, step, 1, NULL, &model, NULL));
        ASSERT_OK(trivet_model_predict(model, &inputs, NULL, outputs, NULL));
        ck_assert_msg(checksum_of(outputs, inputs.rows * inputs.columns) == expected,
                      "kind %d with %s differs at width %zu on %s", step->kind,
                      trivet_activation_name(step->activation), inputs.columns, options.cpu_kernel);
        trivet_model_destroy(model);
        trivet_runtime_destroy(runtime);
    }
}

static trivet_step step_of(trivet_step_kind kind, trivet_activation activation) {
    trivet_step step;
    trivet_step_init(&step, sizeof step);
    step.kind = kind;
    step.activation = activation;
    return step;
}

static trivet_matrix scattered(float *values, size_t rows, size_t columns, uint64_t seed) {
    for (uint64_t at = 0; at < rows * columns; at++)
        values[at] = (float)((at * 2654435761U + seed) % 4001) / 512 - 3.9F;
    return trivet_matrix_of(values, rows, columns);
}

START_TEST(activations_are_as_specified) {
    static const uint32_t checksums[] = {
        [TRIVET_ACTIVATION_ELU] = 0xA702E0F2,       [TRIVET_ACTIVATION_GELU] = 0x6D8785C1,
        [TRIVET_ACTIVATION_GELU_TANH] = 0xF17EA084, [TRIVET_ACTIVATION_SILU] = 0xBD800EFD,
        [TRIVET_ACTIVATION_SIGMOID] = 0x606400F5,   [TRIVET_ACTIVATION_TANH] = 0x9DCA76C3,
    };
    static float inputs[PATTERNS];
    for (uint32_t at = 0; at < PATTERNS; at++) inputs[at] = trivet_float(at * PATTERN_STEP);
    for (size_t at = TRIVET_ACTIVATION_ELU; at < TRIVET_COUNT(checksums); at++) {
        const trivet_step step = step_of(TRIVET_STEP_ACTIVATION, (trivet_activation)at);
        assert_checksum(&step, trivet_matrix_of(inputs, 1, PATTERNS), checksums[at]);
    }
}

START_TEST(sums_are_in_the_specified_order) {
    static const struct {
        size_t width;
        uint32_t softmax, log_softmax, normalise, dense;
    } cases[] = {{5, 0x7A31CBBF, 0xB0FFEF34, 0x0C99CEF1, 0x1F30F479},
                 {WIDEST, 0xC68333E7, 0x5BBD80BA, 0x232A4E38, 0xF3EF4A5D}};
    static float values[4][WIDEST * WIDEST];
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        const size_t width = cases[at].width;
        const trivet_matrix inputs = scattered(values[0], ROWS, width, 1);
        trivet_step step = step_of(TRIVET_STEP_ACTIVATION, TRIVET_ACTIVATION_SOFTMAX);
        assert_checksum(&step, inputs, cases[at].softmax);
        step.activation = TRIVET_ACTIVATION_LOG_SOFTMAX;
        assert_checksum(&step, inputs, cases[at].log_softmax);

        step = step_of(TRIVET_STEP_NORMALISE, TRIVET_ACTIVATION_NONE);
        step.scale = scattered(values[1], 1, width, 2);
        step.bias = scattered(values[2], 1, width, 3);
        assert_checksum(&step, inputs, cases[at].normalise);

        step.kind = TRIVET_STEP_DENSE;
        step.scale = (trivet_matrix){0};
        step.weights = scattered(values[3], width, width, 4);
        assert_checksum(&step, inputs, cases[at].dense);
    }
}

UNIT_MAIN("model bits", activations_are_as_specified, sums_are_in_the_specified_order)
