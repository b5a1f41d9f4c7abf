/* Plain C, for a machine with neither int8 instructions nor OpenBLAS. */
#include "backends/cpu/screens/screen.h"

static bool is_supported(void) { return true; }

static void multiply(const trivet_screen_call *call) {
    const int8_t *query = (const int8_t *)trivet_screen_codes(call, 0);
    const int8_t *tile = call->tile_codes;
    int32_t sums[TRIVET_TILE_ROWS] = {0};
    for (size_t element = 0; element < call->stride; element += 4) {
        const int8_t *codes = query + element;
        for (size_t row = 0; row < TRIVET_TILE_ROWS; row++, tile += 4)
            sums[row] +=
                tile[0] * codes[0] + tile[1] * codes[1] + tile[2] * codes[2] + tile[3] * codes[3];
    }
    for (size_t row = 0; row < TRIVET_TILE_ROWS; row++) call->products[0][row] = sums[row];
}

const trivet_cpu_screen trivet_screen_portable = {
    .name = "portable",
    .simd = TRIVET_SIMD_PORTABLE,
    .is_supported = is_supported,
    .format = {.limit = 127},
    .queries = 1,
    .multiply = multiply,
};
