/* Products in plain C, for the compiler to vectorise. */
#include "backends/cpu/products/product.h"

static void multiply_int16(const trivet_strip *strip) {
    for (size_t first = 0; first < TRIVET_STRIP; first += TRIVET_CODE_PANEL) {
        const int16_t *panel =
            (const int16_t *)(const void *)strip->weights + first * strip->inputs;
        for (size_t row = 0; row < strip->rows; row++) {
            const int16_t *codes = (const void *)(strip->codes + row * strip->code_stride);
            int32_t sums[TRIVET_CODE_PANEL] = {0};
            for (size_t input = 0; input < strip->inputs; input += 2) {
                const int16_t *pairs = panel + input * TRIVET_CODE_PANEL;
                for (size_t lane = 0; lane < TRIVET_CODE_PANEL; lane++)
                    sums[lane] +=
                        pairs[2 * lane] * codes[input] + pairs[2 * lane + 1] * codes[input + 1];
            }
            memcpy(strip->sums[row] + first, sums, sizeof sums);
        }
    }
}

static void multiply_int8(const trivet_strip *strip) {
    for (size_t first = 0; first < TRIVET_STRIP; first += TRIVET_CODE_PANEL) {
        const int8_t *panel = strip->weights + first * strip->inputs;
        for (size_t row = 0; row < strip->rows; row++) {
            const int8_t *codes = strip->codes + row * strip->code_stride;
            int32_t sums[TRIVET_CODE_PANEL] = {0};
            for (size_t input = 0; input < strip->inputs; input += 4) {
                const int8_t *four = panel + input * TRIVET_CODE_PANEL;
                for (size_t lane = 0; lane < TRIVET_CODE_PANEL; lane++, four += 4)
                    sums[lane] += four[0] * codes[input] + four[1] * codes[input + 1] +
                                  four[2] * codes[input + 2] + four[3] * codes[input + 3];
            }
            memcpy(strip->sums[row] + first, sums, sizeof sums);
        }
    }
}

const trivet_cpu_products trivet_products_portable = {
    .int16_form = TRIVET_CODES_PAIRS, .multiply = {multiply_int16, multiply_int8}, .least_rows = 1};
