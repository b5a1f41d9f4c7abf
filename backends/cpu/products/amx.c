/* AMX: two tiles of codes by two of weights, in four tile registers. For int8 those are 32 tokens
 * by 32 outputs. For int16 they are the high and low bytes of 16 tokens by those of 16 outputs. */
#include "backends/cpu/products/product.h"

#include "backends/cpu/amx.h"

#include <stdalign.h>

#define AVX512 __attribute__((target("avx512f")))
#define MULTIPLY(sums, codes, weights) TRIVET_TILE_MULTIPLY(tdpbssd, sums, codes, weights)

enum {
    SIDE = TRIVET_TILE_SIDE,
    STEP = 64, /* the inputs in a tile, and the bytes in each of its rows */
    SUM_BYTES = TRIVET_STRIP * sizeof(int32_t)
};

typedef uint32_t sum_row __attribute__((vector_size(STEP)));

/* `lines` are prefetched after each half of a step. */
typedef struct prefetching {
    trivet_prefetcher ahead;
    size_t lines;
} prefetching;

static prefetching plan_prefetches(const trivet_strip *strip, size_t passes) {
    const size_t half_steps = 2 * passes * strip->inputs / STEP;
    const size_t lines = trivet_divide_up(2 * strip->panel_bytes, half_steps * TRIVET_LINE_BYTES);
    return (prefetching){trivet_next_strip(strip, half_steps * lines), lines};
}

TRIVET_INLINE void prefetch(prefetching *next) {
    for (size_t line = 0; line < next->lines; line++) trivet_prefetch(&next->ahead);
}

/* Registers 0 and 1 get the products of `upper` with `weights` and the panel or plane after it.
 * Registers 2 and 3 get those of `lower`, unless it is NULL. */
TRIVET_INLINE void multiply_tiles(const trivet_strip *strip, const int8_t *upper,
                                  const int8_t *lower, const int8_t *weights, prefetching *next) {
    const size_t inputs = strip->inputs;
    const size_t stride = strip->code_stride;
    trivet_tiles_clear();
    for (size_t input = 0; input < inputs; input += STEP, weights += STEP * SIDE) {
        TRIVET_TILE_LOAD(4, upper + input, stride);
        TRIVET_TILE_LOAD(6, weights, STEP);
        MULTIPLY(0, 4, 6);
        TRIVET_TILE_LOAD(7, weights + inputs * SIDE, STEP);
        MULTIPLY(1, 4, 7);
        prefetch(next);
        if (lower) {
            TRIVET_TILE_LOAD(5, lower + input, stride);
            MULTIPLY(2, 5, 6);
            MULTIPLY(3, 5, 7);
        }
        prefetch(next);
    }
}

static void multiply_int8(const trivet_strip *strip) {
    prefetching next = plan_prefetches(strip, trivet_divide_up(strip->rows, 2 * SIDE));
    for (size_t first = 0; first < strip->rows; first += 2 * SIDE) {
        const int8_t *upper = strip->codes + first * strip->code_stride;
        const int8_t *lower = first + SIDE < strip->rows ? upper + SIDE * strip->code_stride : NULL;
        multiply_tiles(strip, upper, lower, strip->weights, &next);
        TRIVET_TILE_STORE(0, strip->sums[first], SUM_BYTES);
        TRIVET_TILE_STORE(1, strip->sums[first] + SIDE, SUM_BYTES);
        if (!lower) break;
        TRIVET_TILE_STORE(2, strip->sums[first + SIDE], SUM_BYTES);
        TRIVET_TILE_STORE(3, strip->sums[first + SIDE] + SIDE, SUM_BYTES);
    }
}

/* The parts may overflow as they are shifted, but their sum fits, so it is right modulo 2^32. */
TRIVET_INLINE AVX512 void add_parts(sum_row parts[4][SIDE], int32_t *sums) {
    for (size_t row = 0; row < SIDE; row++) {
        const sum_row sum =
            (parts[0][row] << 16) + ((parts[1][row] + parts[2][row]) << 8) + parts[3][row];
        memcpy(sums + row * TRIVET_STRIP, &sum, sizeof sum);
    }
}

/* A tile's parts are added while the next is multiplied. */
static AVX512 void multiply_int16(const trivet_strip *strip) {
    alignas(STEP) sum_row parts[4][SIDE];
    int32_t *waiting = NULL;
    prefetching next = plan_prefetches(strip, 2 * trivet_divide_up(strip->rows, SIDE));
    for (size_t panel = 0; panel < 2; panel++) {
        for (size_t first = 0; first < strip->rows; first += SIDE) {
            const int8_t *high = strip->codes + first * strip->code_stride;
            multiply_tiles(strip, high, high + strip->inputs,
                           strip->weights + panel * strip->panel_bytes, &next);
            if (waiting) add_parts(parts, waiting);
            TRIVET_TILE_STORE(0, parts[0], STEP);
            TRIVET_TILE_STORE(1, parts[1], STEP);
            TRIVET_TILE_STORE(2, parts[2], STEP);
            TRIVET_TILE_STORE(3, parts[3], STEP);
            waiting = strip->sums[first] + panel * SIDE;
        }
    }
    if (waiting) add_parts(parts, waiting);
}

const trivet_cpu_products trivet_products_amx = {.int16_form = TRIVET_CODES_PLANES,
                                                 .multiply = {multiply_int16, multiply_int8},
                                                 .least_rows = SIDE,
                                                 .begin = trivet_tiles_begin,
                                                 .end = trivet_tiles_end};
