/* The defined dot product of padded vectors: 32 interleaved lanes, then a tree. */
#ifndef TRIVET_BACKENDS_CPU_VECTORS_DOT_SIMD_H
#define TRIVET_BACKENDS_CPU_VECTORS_DOT_SIMD_H

#include "backends/cpu/simd.h"

TRIVET_INLINE trivet_ints trivet_load_ints(const void *from) {
    trivet_ints values;
    memcpy(&values, from, sizeof values);
    return values;
}

/* Picks lanes from a and b, which are numbered as one vector. */
TRIVET_INLINE trivet_floats trivet_shuffle(trivet_floats a, trivet_floats b, trivet_ints from) {
#if defined(__clang__)
    trivet_floats picked;
    TRIVET_UNROLL for (int lane = 0; lane < TRIVET_WIDTH; lane++) picked[lane] =
        from[lane] < TRIVET_WIDTH ? a[from[lane]] : b[from[lane] - TRIVET_WIDTH];
    return picked;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Does one level of the tree for several sums at once. Each sum has 2 * half lanes in a or b, and
 * `half` lanes in the result, where the sums of a come first. */
TRIVET_INLINE trivet_floats trivet_fold(trivet_floats a, trivet_floats b, int half) {
    const trivet_ints lanes = trivet_lane_numbers();
    const trivet_ints low = (lanes & -half) * 2 + (lanes & (half - 1));
    return trivet_shuffle(a, b, low) + trivet_shuffle(a, b, low + half);
}

/* The levels of the tree that add whole vectors. */
TRIVET_INLINE trivet_floats trivet_fold_vectors(trivet_floats lanes[TRIVET_LANE_VECTORS]) {
    TRIVET_UNROLL for (int half = TRIVET_LANE_VECTORS / 2; half > 0; half /= 2) {
        TRIVET_UNROLL for (int at = 0; at < half; at++) lanes[at] += lanes[at + half];
    }
    return lanes[0];
}

TRIVET_INLINE float trivet_sum_lanes(trivet_floats sum) {
    TRIVET_UNROLL for (int half = TRIVET_WIDTH / 2; half > 0; half /= 2) sum +=
        trivet_shuffle(sum, sum, trivet_lane_numbers() ^ half);
    return sum[0];
}

/* The largest magnitude of finite values, whose number is a multiple of 32. */
TRIVET_INLINE float trivet_largest_magnitude(const float *values, size_t count) {
    trivet_floats lanes[TRIVET_LANE_VECTORS] = {0};
    for (size_t step = 0; step < count; step += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) lanes[at] =
            trivet_at_least_floats(
                lanes[at],
                (trivet_floats)(trivet_load_ints(values + step + at * TRIVET_WIDTH) & INT32_MAX));
    }
    trivet_floats largest = lanes[0];
    TRIVET_UNROLL for (size_t at = 1; at < TRIVET_LANE_VECTORS; at++) largest =
        trivet_at_least_floats(largest, lanes[at]);
    TRIVET_UNROLL for (int half = TRIVET_WIDTH / 2; half > 0; half /= 2) largest =
        trivet_at_least_floats(largest,
                               trivet_shuffle(largest, largest, trivet_lane_numbers() ^ half));
    return largest[0];
}

/* Returns trivet_sum_lanes of each of TRIVET_WIDTH sums, with shuffles shared between them. */
TRIVET_INLINE trivet_floats trivet_sum_each(trivet_floats sums[TRIVET_WIDTH]) {
    TRIVET_UNROLL for (int half = TRIVET_WIDTH / 2; half > 0; half /= 2) {
        TRIVET_UNROLL for (int at = 0; at < half; at++) sums[at] =
            trivet_fold(sums[2 * at], sums[2 * at + 1], half);
    }
    return sums[0];
}

TRIVET_INLINE float trivet_dot(const float *a, const float *b, size_t dimension) {
    trivet_floats lanes[TRIVET_LANE_VECTORS] = {0};
    for (size_t step = 0; step < dimension; step += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) {
            const size_t element = step + at * TRIVET_WIDTH;
            lanes[at] =
                trivet_fma_floats(trivet_load(a + element), trivet_load(b + element), lanes[at]);
        }
    }
    return trivet_sum_lanes(trivet_fold_vectors(lanes));
}

/* A bit for each lane in which a >= b. */
TRIVET_INLINE uint64_t trivet_lanes_at_least(trivet_floats a, trivet_floats b) {
#if defined(TRIVET_BUILD_AVX512)
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#elif defined(TRIVET_BUILD_AVX2)
    return (uint64_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
#else
    const trivet_ints bits = (a >= b) & (trivet_ints){1, 2, 4, 8};
    return (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

#endif
