/* AVX-512 VNNI: 6 queries by 64 rows in 24 accumulators. A load is four dimensions of 16 rows. */
#include "backends/cpu/screens/screen.h"

#include <immintrin.h>
#include <string.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define UNROLL _Pragma("GCC unroll 8")

enum { QUERIES = 6, VECTORS = TRIVET_TILE_ROWS / 16 };

/* With so few queries, reading the rows is the limit. That is fastest when the rows just ahead are
 * prefetched into the L1 cache. */
enum { READING_QUERIES = 2, NEAR_BYTES = 4096 };

static bool is_supported(void) {
    return trivet_best_simd() == TRIVET_SIMD_AVX512 && __builtin_cpu_supports("avx512vnni");
}

TRIVET_INLINE VNNI void multiply_some(const trivet_screen_call *call, size_t first, size_t count,
                                      trivet_prefetcher *ahead, size_t prefetches) {
    const uint8_t *queries[QUERIES];
    __m512i sums[QUERIES][VECTORS];
    UNROLL for (size_t query = 0; query < count; query++) {
        queries[query] = trivet_screen_codes(call, first + query);
        UNROLL for (size_t at = 0; at < VECTORS; at++) sums[query][at] = _mm512_setzero_si512();
    }
    const __m512i *tile = (const __m512i *)(const void *)call->tile_codes;
    const size_t stride = call->stride;
    for (size_t element = 0; element < stride; element += 4, tile += VECTORS) {
        __m512i rows[VECTORS];
        UNROLL for (size_t at = 0; at < VECTORS; at++) {
            rows[at] = _mm512_load_si512(tile + at);
            if (count <= READING_QUERIES)
                __builtin_prefetch((const char *)(tile + at) + NEAR_BYTES);
            else if (at < prefetches)
                trivet_prefetch(ahead);
        }
        UNROLL for (size_t query = 0; query < count; query++) {
            int32_t word;
            memcpy(&word, queries[query] + element, sizeof word);
            const __m512i codes = _mm512_set1_epi32(word);
            /* With the intrinsic, GCC copies each accumulator at every step. */
            UNROLL for (size_t at = 0; at < VECTORS; at++) {
                __m512i sum = sums[query][at];
                __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(codes), "v"(rows[at]));
                sums[query][at] = sum;
            }
        }
    }
    UNROLL for (size_t query = 0; query < count; query++) {
        UNROLL for (size_t at = 0; at < VECTORS; at++)
            _mm512_storeu_si512(call->products[first + query] + 16 * at, sums[query][at]);
    }
}

static VNNI void multiply(const trivet_screen_call *call) {
    const size_t steps = trivet_divide_up(call->count, QUERIES) * (call->stride / 4);
    const bool sparing =
        call->count % QUERIES == 0 && call->ahead_bytes <= steps * TRIVET_LINE_BYTES;
    trivet_prefetcher ahead = trivet_prefetcher_for(call, sparing ? steps : steps * VECTORS);
    size_t first = 0;
    for (; first + QUERIES <= call->count; first += QUERIES) {
        if (sparing)
            multiply_some(call, first, QUERIES, &ahead, 1);
        else
            multiply_some(call, first, QUERIES, &ahead, VECTORS);
    }
    switch (call->count - first) {
    case 5:
        multiply_some(call, first, 5, &ahead, VECTORS);
        break;
    case 4:
        multiply_some(call, first, 4, &ahead, VECTORS);
        break;
    case 3:
        multiply_some(call, first, 3, &ahead, VECTORS);
        break;
    case 2:
        multiply_some(call, first, 2, &ahead, VECTORS);
        break;
    case 1:
        multiply_some(call, first, 1, &ahead, VECTORS);
        break;
    default:
        break;
    }
}

const trivet_cpu_screen trivet_screen_vnni = {
    .name = "vnni",
    .simd = TRIVET_SIMD_AVX512,
    .is_supported = is_supported,
    .needs = "AVX-512 with VNNI",
    .format = {.limit = 127, .offset = 128},
    .queries = 2 * QUERIES,
    .multiply = multiply,
};
