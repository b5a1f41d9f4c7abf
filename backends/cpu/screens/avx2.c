/* AVX2: 5 queries by 16 rows at a time. vpmaddubsw saturates at 16 bits, so queries get seven bits:
 * two products of 127 and 127 just fit. */
#include "backends/cpu/screens/screen.h"

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))
#define UNROLL _Pragma("GCC unroll 8")

/* A single query leaves enough registers for a whole tile, and so reads memory in order. */
enum { QUERIES = 5, VECTORS = 2, TILE_VECTORS = TRIVET_TILE_ROWS / 8 };

static bool is_supported(void) { return trivet_best_simd() >= TRIVET_SIMD_AVX2; }

TRIVET_INLINE AVX2 void multiply_rows(const trivet_screen_call *call, size_t count,
                                      size_t first_vector, size_t vectors,
                                      trivet_prefetcher *ahead) {
    const uint8_t *queries[QUERIES];
    __m256i sums[QUERIES * VECTORS];
    UNROLL for (size_t query = 0; query < count; query++) {
        queries[query] = trivet_screen_codes(call, query);
        UNROLL for (size_t at = 0; at < vectors; at++) sums[query * vectors + at] =
            _mm256_setzero_si256();
    }
    const __m256i ones = _mm256_set1_epi16(1);
    const __m256i *tile = (const __m256i *)(const void *)call->tile_codes + first_vector;
    const size_t stride = call->stride;
    for (size_t element = 0; element < stride; element += 4, tile += TILE_VECTORS) {
        UNROLL for (size_t at = 0; at < vectors; at += 2) trivet_prefetch(ahead);
        UNROLL for (size_t query = 0; query < count; query++) {
            int32_t word;
            memcpy(&word, queries[query] + element, sizeof word);
            const __m256i codes = _mm256_set1_epi32(word);
            UNROLL for (size_t at = 0; at < vectors; at++) {
                const __m256i quads =
                    _mm256_madd_epi16(_mm256_maddubs_epi16(codes, tile[at]), ones);
                /* With the intrinsic, GCC copies each accumulator at every step, and spills. */
                __m256i sum = sums[query * vectors + at];
                __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(quads));
                sums[query * vectors + at] = sum;
            }
        }
    }
    UNROLL for (size_t query = 0; query < count; query++) {
        UNROLL for (size_t at = 0; at < vectors; at++) _mm256_storeu_si256(
            (__m256i_u *)call->products[query] + first_vector + at, sums[query * vectors + at]);
    }
}

TRIVET_INLINE AVX2 void multiply_some(const trivet_screen_call *call, size_t count,
                                      size_t vectors) {
    trivet_prefetcher ahead = trivet_prefetcher_for(call, trivet_tile_lines(call));
    for (size_t first = 0; first < TILE_VECTORS; first += vectors)
        multiply_rows(call, count, first, vectors, &ahead);
}

static AVX2 void multiply(const trivet_screen_call *call) {
    switch (call->count) {
    case 1:
        multiply_some(call, 1, TILE_VECTORS);
        break;
    case 2:
        multiply_some(call, 2, 2 * VECTORS);
        break;
    case 3:
        multiply_some(call, 3, VECTORS);
        break;
    case 4:
        multiply_some(call, 4, VECTORS);
        break;
    default:
        multiply_some(call, QUERIES, VECTORS);
        break;
    }
}

const trivet_cpu_screen trivet_screen_avx2 = {
    .name = "avx2",
    .simd = TRIVET_SIMD_AVX2,
    .is_supported = is_supported,
    .needs = "AVX2 and FMA",
    .format = {.limit = 63, .offset = 64},
    .queries = QUERIES,
    .multiply = multiply,
};
