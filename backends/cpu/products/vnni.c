/* AVX-512 VNNI: up to 8 tokens by 32 outputs in 16 accumulators. A load is one word of 16 outputs.
 */
#include "backends/cpu/products/product.h"

#include <immintrin.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define UNROLL _Pragma("GCC unroll 8")

enum { ROWS = 8, VECTOR_BYTES = 64 };

/* int8's instruction wants one side unsigned, so the weights are raised by 128. This returns what
 * that adds to each of a token's sums. */
TRIVET_INLINE VNNI int32_t surplus_of(const int8_t *codes, size_t inputs) {
    __m512i sum = _mm512_setzero_si512();
    for (size_t input = 0; input < inputs; input += VECTOR_BYTES)
        sum = _mm512_dpbusd_epi32(sum, _mm512_set1_epi8(-128), _mm512_load_si512(codes + input));
    return _mm512_reduce_add_epi32(sum);
}

/* With the intrinsics, GCC copies each accumulator at every step. */
TRIVET_INLINE VNNI __m512i add_products(__m512i sum, __m512i weights, __m512i codes, bool is_int8) {
    if (is_int8)
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(codes));
    else
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(codes));
    return sum;
}

TRIVET_INLINE VNNI void multiply_tile(const trivet_strip *strip, size_t first, size_t rows,
                                      bool is_int8, trivet_prefetcher *ahead) {
    const size_t stride = strip->code_stride;
    const int8_t *codes = strip->codes + first * stride;
    __m512i sums[ROWS][2];
    UNROLL for (size_t row = 0; row < rows; row++) sums[row][0] = sums[row][1] =
        _mm512_set1_epi32(is_int8 ? -surplus_of(codes + row * stride, strip->inputs) : 0);
    const size_t panel_bytes = strip->panel_bytes;
    const int8_t *end = strip->weights + panel_bytes;
    for (const int8_t *panel = strip->weights; panel < end; panel += VECTOR_BYTES, codes += 4) {
        trivet_prefetch(ahead);
        __m512i weights[2] = {_mm512_load_si512(panel), _mm512_load_si512(panel + panel_bytes)};
        if (is_int8) {
            weights[0] = _mm512_xor_si512(weights[0], _mm512_set1_epi8(-128));
            weights[1] = _mm512_xor_si512(weights[1], _mm512_set1_epi8(-128));
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            const __m512i word = _mm512_set1_epi32(trivet_code_word(codes + row * stride));
            sums[row][0] = add_products(sums[row][0], weights[0], word, is_int8);
            sums[row][1] = add_products(sums[row][1], weights[1], word, is_int8);
        }
    }
    UNROLL for (size_t row = 0; row < rows; row++) {
        _mm512_store_si512(strip->sums[first + row], sums[row][0]);
        _mm512_store_si512(strip->sums[first + row] + TRIVET_CODE_PANEL, sums[row][1]);
    }
}

TRIVET_INLINE VNNI void multiply(const trivet_strip *strip, bool is_int8) {
    trivet_prefetcher ahead = trivet_next_strip(strip, trivet_divide_up(strip->rows, ROWS) *
                                                           strip->panel_bytes / VECTOR_BYTES);
    for (size_t first = 0, rows; first < strip->rows; first += rows) {
        rows = trivet_tile_rows(strip->rows - first, ROWS);
        UNROLL for (size_t size = 1; size <= ROWS; size++) {
            if (rows == size) multiply_tile(strip, first, size, is_int8, &ahead);
        }
    }
}

static VNNI void multiply_int16(const trivet_strip *strip) { multiply(strip, false); }
static VNNI void multiply_int8(const trivet_strip *strip) { multiply(strip, true); }

const trivet_cpu_products trivet_products_vnni = {
    .int16_form = TRIVET_CODES_PAIRS, .multiply = {multiply_int16, multiply_int8}, .least_rows = 1};
