/* The AMX screen: 32 queries by 32 rows, or 16 by 64, in four tile registers. The store's layout,
 * four dimensions to a word, is already the one that the second operand needs. */
#include "backends/cpu/screens/screen.h"

#include "backends/cpu/amx.h"
#include "runtime/os/platform.h"

#include <cpuid.h>

enum {
    SIDE = TRIVET_TILE_SIDE,
    QUERIES = 2 * SIDE,
    SIDE_BYTES = 4 * SIDE,
    WORD_BYTES = 4 * TRIVET_TILE_ROWS,
    FEWEST_QUERIES = 3
};

#define STORE(tile, to) TRIVET_TILE_STORE(tile, to, WORD_BYTES)
#define MULTIPLY(sums, queries, rows) TRIVET_TILE_MULTIPLY(tdpbusd, sums, queries, rows)

static bool is_supported(void) {
    const unsigned tile_and_int8 = 3U << 24;
    unsigned registers[4];
    return trivet_screen_vnni.is_supported() &&
           __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]) &&
           (registers[3] & tile_and_int8) == tile_and_int8;
}

TRIVET_INLINE void prefetch_lines(trivet_prefetcher *ahead, size_t lines) {
    for (size_t line = 0; line < lines; line++) trivet_prefetch(ahead);
}

/* Multiplies one step of 16 queries by 32 rows, into tile registers 0 and 1. Leaves the queries in
 * register 4, and the rows in 6 and 7. */
TRIVET_INLINE void multiply_corner(const uint8_t *queries, size_t code_stride, const int8_t *rows) {
    TRIVET_TILE_LOAD(4, queries, code_stride);
    TRIVET_TILE_LOAD(6, rows, WORD_BYTES);
    MULTIPLY(0, 4, 6);
    TRIVET_TILE_LOAD(7, rows + SIDE_BYTES, WORD_BYTES);
    MULTIPLY(1, 4, 7);
}

/* `lines` are prefetched after each half of a step. */
static void multiply_narrow(const trivet_screen_call *call, trivet_prefetcher ahead, size_t lines) {
    const uint8_t *queries = trivet_screen_codes(call, 0);
    const int8_t *rows = call->tile_codes;
    const size_t stride = call->stride;
    const size_t code_stride = call->code_stride;
    trivet_tiles_clear();
    for (size_t element = 0; element < stride; element += TRIVET_CODE_STEP) {
        const int8_t *step = rows + element * TRIVET_TILE_ROWS;
        multiply_corner(queries + element, code_stride, step);
        prefetch_lines(&ahead, lines);
        TRIVET_TILE_LOAD(5, step + 2 * SIDE_BYTES, WORD_BYTES);
        MULTIPLY(2, 4, 5);
        TRIVET_TILE_LOAD(6, step + 3 * SIDE_BYTES, WORD_BYTES);
        MULTIPLY(3, 4, 6);
        prefetch_lines(&ahead, lines);
    }
    STORE(0, call->products[0]);
    STORE(1, call->products[0] + SIDE);
    STORE(2, call->products[0] + 2 * SIDE);
    STORE(3, call->products[0] + 3 * SIDE);
}

static void multiply_wide(const trivet_screen_call *call, trivet_prefetcher ahead, size_t lines) {
    const uint8_t *queries = trivet_screen_codes(call, 0);
    const size_t stride = call->stride;
    const size_t code_stride = call->code_stride;
    for (size_t row = 0; row < TRIVET_TILE_ROWS; row += 2 * SIDE) {
        const int8_t *rows = call->tile_codes + 4 * row;
        trivet_tiles_clear();
        for (size_t element = 0; element < stride; element += TRIVET_CODE_STEP) {
            const int8_t *step = rows + element * TRIVET_TILE_ROWS;
            multiply_corner(queries + element, code_stride, step);
            TRIVET_TILE_LOAD(5, queries + SIDE * code_stride + element, code_stride);
            MULTIPLY(2, 5, 6);
            MULTIPLY(3, 5, 7);
            prefetch_lines(&ahead, lines);
        }
        STORE(0, call->products[0] + row);
        STORE(1, call->products[0] + row + SIDE);
        STORE(2, call->products[SIDE] + row);
        STORE(3, call->products[SIDE] + row + SIDE);
    }
}

static void multiply(const trivet_screen_call *call) {
    if (call->count < FEWEST_QUERIES) {
        trivet_screen_vnni.multiply(call);
        return;
    }
    const size_t half_steps = 2 * call->code_stride / TRIVET_CODE_STEP;
    const size_t lines = trivet_divide_up(call->ahead_bytes, half_steps * TRIVET_LINE_BYTES);
    const trivet_prefetcher ahead = {call->ahead, TRIVET_LINE_BYTES};
    if (call->count > SIDE)
        multiply_wide(call, ahead, lines);
    else
        multiply_narrow(call, ahead, lines);
}

const trivet_cpu_screen trivet_screen_amx = {
    .name = "amx",
    .simd = TRIVET_SIMD_AVX512,
    .is_supported = is_supported,
    .needs = "AMX and the system's leave to use it",
    .request = trivet_request_amx,
    .format = {.limit = 127, .offset = 128},
    .queries = QUERIES,
    .contiguous = true,
    .multiply = multiply,
    .begin = trivet_tiles_begin,
    .end = trivet_tiles_end,
};
