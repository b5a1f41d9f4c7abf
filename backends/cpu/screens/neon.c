/* NEON with dot product: 6 queries by 16 rows in 24 accumulators. */
#include "backends/cpu/screens/screen.h"

#include "runtime/os/platform.h"

#include <arm_neon.h>
#include <string.h>

#define UNROLL _Pragma("GCC unroll 8")

enum { QUERIES = 6, VECTORS = 4, PASS_ROWS = 4 * VECTORS };

TRIVET_INLINE void multiply_some(const trivet_screen_call *call, size_t count) {
    const size_t stride = call->stride;
    trivet_prefetcher ahead = trivet_prefetcher_for(call, trivet_tile_lines(call));
    for (size_t first_row = 0; first_row < TRIVET_TILE_ROWS; first_row += PASS_ROWS) {
        const int8_t *tile = call->tile_codes + 4 * first_row;
        const uint8_t *queries[QUERIES];
        int32x4_t sums[QUERIES][VECTORS];
        UNROLL for (size_t query = 0; query < count; query++) {
            queries[query] = trivet_screen_codes(call, query);
            UNROLL for (size_t at = 0; at < VECTORS; at++) sums[query][at] = vdupq_n_s32(0);
        }
        for (size_t element = 0; element < stride; element += 4, tile += 4 * TRIVET_TILE_ROWS) {
            trivet_prefetch(&ahead);
            UNROLL for (size_t query = 0; query < count; query++) {
                int32_t word;
                memcpy(&word, queries[query] + element, sizeof word);
                const int32x4_t codes = vdupq_n_s32(word);
                /* As assembly, the instruction needs no compiler flag, whose spelling varies. */
                UNROLL for (size_t at = 0; at < VECTORS; at++) {
                    int32x4_t sum = sums[query][at];
                    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
                            : "+w"(sum)
                            : "w"(vld1q_s8(tile + 16 * at)), "w"(codes));
                    sums[query][at] = sum;
                }
            }
        }
        UNROLL for (size_t query = 0; query < count; query++) {
            UNROLL for (size_t at = 0; at < VECTORS; at++)
                vst1q_s32(call->products[query] + first_row + 4 * at, sums[query][at]);
        }
    }
}

static void multiply(const trivet_screen_call *call) {
    switch (call->count) {
    case 1:
        multiply_some(call, 1);
        break;
    case 2:
        multiply_some(call, 2);
        break;
    case 3:
        multiply_some(call, 3);
        break;
    case 4:
        multiply_some(call, 4);
        break;
    case 5:
        multiply_some(call, 5);
        break;
    default:
        multiply_some(call, QUERIES);
        break;
    }
}

const trivet_cpu_screen trivet_screen_neon = {
    .name = "neon",
    .simd = TRIVET_SIMD_PORTABLE,
    .is_supported = trivet_has_neon_dot_product,
    .needs = "NEON's dot product",
    .format = {.limit = 127},
    .queries = QUERIES,
    .multiply = multiply,
};
