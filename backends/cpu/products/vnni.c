/* AVX-512 VNNI: up to 8 tokens by 32 outputs in 16 accumulators. A load is one word of 16 outputs.
 */
#include "backends/cpu/products/product.h"

#include <immintrin.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define UNROLL _Pragma("GCC unroll 8")

enum { ROWS = 8, VECTOR_BYTES = 64 };

/* int8's instruction wants one side unsigned, so the tokens' codes are raised by 128. */
static VNNI void raise_codes(int8_t *codes, size_t inputs) {
    for (int8_t *at = codes; at < codes + inputs; at += VECTOR_BYTES)
        _mm512_store_si512(at, _mm512_xor_si512(_mm512_load_si512(at), _mm512_set1_epi8(-128)));
}

/* With the intrinsics, GCC copies each accumulator at every step. */
TRIVET_INLINE VNNI __m512i add_products(__m512i sum, __m512i weights, __m512i codes, bool is_int8) {
    if (is_int8)
        __asm__("vpdpbusd %1, %2, %0" : "+v"(sum) : "v"(weights), "v"(codes));
    else
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(codes));
    return sum;
}

/* What a panel's sums start from, to make up for the raised codes. */
TRIVET_INLINE VNNI __m512i offset_of(const int8_t *panel, size_t bytes) {
    __m512i sums[ROWS] = {0};
    for (const int8_t *end = panel + bytes; panel < end; panel += sizeof sums) {
        UNROLL for (size_t at = 0; at < ROWS; at++) sums[at] = add_products(
            sums[at], _mm512_load_si512(panel + at * VECTOR_BYTES), _mm512_set1_epi8(-128), true);
    }
    __m512i offset = _mm512_setzero_si512();
    UNROLL for (size_t at = 0; at < ROWS; at++) offset = _mm512_sub_epi32(offset, sums[at]);
    return offset;
}

TRIVET_INLINE VNNI void multiply_tile(const trivet_strip *strip, size_t first, size_t rows,
                                      bool is_int8, const __m512i offsets[2],
                                      trivet_prefetcher *ahead) {
    const size_t stride = strip->code_stride;
    const int8_t *codes = strip->codes + first * stride;
    __m512i sums[ROWS][2];
    UNROLL for (size_t row = 0; row < rows; row++) {
        sums[row][0] = offsets[0];
        sums[row][1] = offsets[1];
    }
    const size_t panel_bytes = strip->panel_bytes;
    const int8_t *end = strip->weights + panel_bytes;
    for (const int8_t *panel = strip->weights; panel < end; panel += VECTOR_BYTES, codes += 4) {
        trivet_prefetch(ahead);
        const __m512i weights[2] = {_mm512_load_si512(panel),
                                    _mm512_load_si512(panel + panel_bytes)};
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
    __m512i offsets[2] = {0};
    if (is_int8) {
        offsets[0] = offset_of(strip->weights, strip->panel_bytes);
        offsets[1] = offset_of(strip->weights + strip->panel_bytes, strip->panel_bytes);
    }
    for (size_t first = 0, rows; first < strip->rows; first += rows) {
        rows = trivet_tile_rows(strip->rows - first, ROWS);
        UNROLL for (size_t size = 1; size <= ROWS; size++) {
            if (rows == size) multiply_tile(strip, first, size, is_int8, offsets, &ahead);
        }
    }
}

static VNNI void multiply_int16(const trivet_strip *strip) { multiply(strip, false); }
static VNNI void multiply_int8(const trivet_strip *strip) { multiply(strip, true); }

const trivet_cpu_products trivet_products_vnni = {.int16_form = TRIVET_CODES_PAIRS,
                                                  .multiply = {multiply_int16, multiply_int8},
                                                  .least_rows = 1,
                                                  .recode_int8 = raise_codes};
