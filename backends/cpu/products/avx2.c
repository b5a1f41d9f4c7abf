/* AVX2: up to 6 tokens by 16 outputs in 12 accumulators. A load is one word of 8 outputs. */
#include "backends/cpu/products/product.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define UNROLL _Pragma("GCC unroll 8")

/* int8 needs two more registers for its signs. */
enum { INT16_ROWS = 6, INT8_ROWS = 5, STEPS = 2 };

typedef struct tile {
    const int8_t *codes, *weights;
    size_t code_stride, row_bytes;
    int32_t *sums;
    trivet_prefetcher ahead;
} tile;

/* As assembly, since GCC spills an accumulator when all 16 registers are in use. */
TRIVET_INLINE AVX2 void add_int16(__m256i codes, const __m256i weights[2], __m256i sums[2]) {
    __m256i left = sums[0];
    __m256i right = sums[1];
    __m256i product;
    __asm__("vpmaddwd %[low], %[codes], %[product]\n\t"
            "vpmaddwd %[high], %[codes], %[codes]\n\t"
            "vpaddd %[product], %[left], %[left]\n\t"
            "vpaddd %[codes], %[right], %[right]"
            : [left] "+x"(left), [right] "+x"(right), [codes] "+x"(codes), [product] "=&x"(product)
            : [low] "x"(weights[0]), [high] "x"(weights[1]));
    sums[0] = left;
    sums[1] = right;
}

/* The instruction wants one side unsigned, so the weights take the codes' signs. Two products of at
 * most 127 x 127 do not saturate its 16 bits. */
TRIVET_INLINE AVX2 void add_int8(__m256i codes, const __m256i weights[2], __m256i sums[2]) {
    const __m256i magnitudes = _mm256_abs_epi8(codes);
    UNROLL for (size_t half = 0; half < 2; half++) {
        const __m256i pairs =
            _mm256_maddubs_epi16(magnitudes, _mm256_sign_epi8(weights[half], codes));
        __m256i sum = sums[half];
        __asm__("vpaddd %1, %0, %0"
                : "+x"(sum)
                : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
        sums[half] = sum;
    }
}

TRIVET_INLINE AVX2 void multiply_tile(tile *part, size_t rows, bool is_int8) {
    __m256i sums[INT16_ROWS][2];
    UNROLL for (size_t row = 0; row < rows; row++) sums[row][0] = sums[row][1] =
        _mm256_setzero_si256();
    const __m256i *panel = (const void *)part->weights;
    const size_t stride = part->code_stride;
    const int8_t *end = part->codes + part->row_bytes;
    trivet_prefetcher ahead = part->ahead;
    for (const int8_t *codes = part->codes; codes < end; codes += 4 * STEPS) {
        trivet_prefetch(&ahead);
        UNROLL for (size_t step = 0; step < STEPS; step++, panel += 2) {
            const __m256i weights[2] = {_mm256_load_si256(panel), _mm256_load_si256(panel + 1)};
            UNROLL for (size_t row = 0; row < rows; row++) {
                const int32_t word = trivet_code_word(codes + row * stride + 4 * step);
                if (is_int8)
                    add_int8(_mm256_set1_epi32(word), weights, sums[row]);
                else
                    add_int16(_mm256_set1_epi32(word), weights, sums[row]);
            }
        }
    }
    part->ahead = ahead;
    UNROLL for (size_t row = 0; row < rows; row++) {
        __m256i *to = (void *)(part->sums + row * TRIVET_STRIP);
        _mm256_store_si256(to, sums[row][0]);
        _mm256_store_si256(to + 1, sums[row][1]);
    }
}

TRIVET_INLINE AVX2 void multiply(const trivet_strip *strip, bool is_int8) {
    const size_t most = is_int8 ? INT8_ROWS : INT16_ROWS;
    tile part = {.code_stride = strip->code_stride,
                 .row_bytes = strip->panel_bytes / TRIVET_CODE_PANEL};
    part.ahead = trivet_next_strip(strip, 2 * trivet_divide_up(strip->rows, most) * part.row_bytes /
                                              (4 * STEPS));
    for (size_t panel = 0; panel < 2; panel++) {
        part.weights = strip->weights + panel * strip->panel_bytes;
        for (size_t first = 0, rows; first < strip->rows; first += rows) {
            rows = trivet_tile_rows(strip->rows - first, most);
            part.codes = strip->codes + first * strip->code_stride;
            part.sums = strip->sums[first] + panel * TRIVET_CODE_PANEL;
            UNROLL for (size_t size = 1; size <= most; size++) {
                if (rows == size) multiply_tile(&part, size, is_int8);
            }
        }
    }
}

static AVX2 void multiply_int16(const trivet_strip *strip) { multiply(strip, false); }
static AVX2 void multiply_int8(const trivet_strip *strip) { multiply(strip, true); }

const trivet_cpu_products trivet_products_avx2 = {
    .int16_form = TRIVET_CODES_PAIRS, .multiply = {multiply_int16, multiply_int8}, .least_rows = 1};
