/* NEON: up to 6 tokens in 24 accumulators. A load is one word of 4 outputs. int8 takes 16 outputs
 * at a time. int16 takes 8, since it keeps the two products of a word apart until the end. */
#include "backends/cpu/products/product.h"

#include <arm_neon.h>

#define UNROLL _Pragma("GCC unroll 8")

enum { ROWS = 6, VECTORS = 4, WORD_BYTES = 4 * TRIVET_CODE_PANEL };

TRIVET_INLINE void add_int16(int32x4_t word, const int8_t *weights, int32x4_t sums[VECTORS]) {
    const int16x8_t codes = vreinterpretq_s16_s32(word);
    UNROLL for (size_t at = 0; at < VECTORS / 2; at++) {
        const int16x8_t pairs = vreinterpretq_s16_s8(vld1q_s8(weights + 16 * at));
        sums[2 * at] = vmlal_s16(sums[2 * at], vget_low_s16(pairs), vget_low_s16(codes));
        sums[2 * at + 1] = vmlal_high_s16(sums[2 * at + 1], pairs, codes);
    }
}

/* As assembly, the instruction needs no compiler flag, whose spelling varies. */
TRIVET_INLINE void add_int8(int32x4_t word, const int8_t *weights, int32x4_t sums[VECTORS]) {
    UNROLL for (size_t at = 0; at < VECTORS; at++) {
        int32x4_t sum = sums[at];
        __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
                : "+w"(sum)
                : "w"(vld1q_s8(weights + 16 * at)), "w"(word));
        sums[at] = sum;
    }
}

TRIVET_INLINE void multiply_tile(const trivet_strip *strip, size_t first, size_t rows,
                                 size_t output, bool is_int8, trivet_prefetcher *ahead) {
    const size_t vectors = is_int8 ? VECTORS : VECTORS / 2;
    int32x4_t sums[ROWS][VECTORS];
    UNROLL for (size_t row = 0; row < rows; row++) {
        UNROLL for (size_t at = 0; at < VECTORS; at++) sums[row][at] = vdupq_n_s32(0);
    }
    const size_t stride = strip->code_stride;
    const int8_t *codes = strip->codes + first * stride;
    const int8_t *panel = strip->weights + output / TRIVET_CODE_PANEL * strip->panel_bytes +
                          4 * (output % TRIVET_CODE_PANEL);
    for (size_t done = 0; done < strip->panel_bytes; done += WORD_BYTES, codes += 4) {
        trivet_prefetch(ahead);
        UNROLL for (size_t row = 0; row < rows; row++) {
            const int32x4_t word = vdupq_n_s32(trivet_code_word(codes + row * stride));
            if (is_int8)
                add_int8(word, panel + done, sums[row]);
            else
                add_int16(word, panel + done, sums[row]);
        }
    }
    UNROLL for (size_t row = 0; row < rows; row++) {
        int32_t *to = strip->sums[first + row] + output;
        UNROLL for (size_t at = 0; at < vectors; at++)
            vst1q_s32(to + 4 * at, is_int8 ? sums[row][at]
                                           : vpaddq_s32(sums[row][2 * at], sums[row][2 * at + 1]));
    }
}

TRIVET_INLINE void multiply(const trivet_strip *strip, bool is_int8) {
    const size_t outputs = is_int8 ? 4 * VECTORS : 2 * VECTORS;
    const size_t tiles = TRIVET_STRIP / outputs * trivet_divide_up(strip->rows, ROWS);
    trivet_prefetcher ahead = trivet_next_strip(strip, tiles * strip->panel_bytes / WORD_BYTES);
    for (size_t output = 0; output < TRIVET_STRIP; output += outputs) {
        for (size_t first = 0, rows; first < strip->rows; first += rows) {
            rows = trivet_tile_rows(strip->rows - first, ROWS);
            UNROLL for (size_t size = 1; size <= ROWS; size++) {
                if (rows == size) multiply_tile(strip, first, size, output, is_int8, &ahead);
            }
        }
    }
}

static void multiply_int16(const trivet_strip *strip) { multiply(strip, false); }
static void multiply_int8(const trivet_strip *strip) { multiply(strip, true); }

const trivet_cpu_products trivet_products_neon = {
    .int16_form = TRIVET_CODES_PAIRS, .multiply = {multiply_int16, multiply_int8}, .least_rows = 1};
