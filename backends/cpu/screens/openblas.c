/* A screen that runs sgemm on the codes, for a machine with no int8 kernel. The sums are integers
 * under 2^24, so they are exact in any order. */
#include "backends/cpu/blas.h"
#include "backends/cpu/screens/screen.h"

#include <string.h>

static bool is_supported(void) { return trivet_blas_load(NULL) == TRIVET_OK; }

/* Converts whole steps, which compilers vectorise. A query's codes are padded to whole steps. */
static void widen(const int8_t *restrict codes, size_t count, float *restrict out) {
    for (size_t first = 0; first < count; first += TRIVET_CODE_STEP)
        for (size_t at = 0; at < TRIVET_CODE_STEP; at++) out[first + at] = codes[first + at];
}

static void multiply(const trivet_screen_call *call) {
    enum { STEP = 128 };
    float queries[TRIVET_SCREEN_QUERIES][STEP];
    float rows[TRIVET_TILE_ROWS][STEP];
    float sums[TRIVET_SCREEN_QUERIES][TRIVET_TILE_ROWS];
    const int8_t *tile = call->tile_codes;
    memset(call->products, 0, call->count * sizeof *call->products);
    for (size_t first = 0; first < call->stride; first += STEP) {
        const size_t count = trivet_min(STEP, call->stride - first);
        for (size_t query = 0; query < call->count; query++)
            widen((const int8_t *)trivet_screen_codes(call, query) + first, count, queries[query]);
        for (size_t word = 0; word < count; word += 4) {
            float codes[TRIVET_TILE_ROWS * 4];
            widen(tile + (first + word) * TRIVET_TILE_ROWS, TRIVET_COUNT(codes), codes);
            for (size_t row = 0; row < TRIVET_TILE_ROWS; row++)
                memcpy(rows[row] + word, codes + 4 * row, 4 * sizeof(float));
        }
        memset(sums, 0, call->count * sizeof *sums);
        trivet_blas_multiply(call->count, TRIVET_TILE_ROWS, count, queries[0], STEP, rows[0], STEP,
                             sums[0], TRIVET_TILE_ROWS);
        for (size_t query = 0; query < call->count; query++)
            for (size_t row = 0; row < TRIVET_TILE_ROWS; row++)
                call->products[query][row] += (int32_t)sums[query][row];
    }
}

const trivet_cpu_screen trivet_screen_openblas = {
    .name = "openblas",
    .simd = TRIVET_SIMD_COUNT,
    .is_supported = is_supported,
    .needs = "OpenBLAS to be installed",
    .format = {.limit = 127},
    .queries = TRIVET_SCREEN_QUERIES,
    .multiply = multiply,
};
