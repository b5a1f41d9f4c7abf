/* A vector of floats for *_simd.c files, as wide as the instruction set that they are built for.
 * Use the ordinary operators on it. */
#ifndef TRIVET_BACKENDS_CPU_SIMD_H
#define TRIVET_BACKENDS_CPU_SIMD_H

#include "backends/arithmetic/arithmetic.h"

#include <string.h>

#if defined(TRIVET_BUILD_AVX512)
#include <immintrin.h>
#define TRIVET_SIMD(name) name##_avx512
#define TRIVET_WIDTH 16
#define TRIVET_REGISTERS 32
#elif defined(TRIVET_BUILD_AVX2)
#include <immintrin.h>
#define TRIVET_SIMD(name) name##_avx2
#define TRIVET_WIDTH 8
#define TRIVET_REGISTERS 16
#elif defined(__aarch64__)
#include <arm_neon.h>
#define TRIVET_SIMD(name) name##_portable
#define TRIVET_WIDTH 4
#define TRIVET_REGISTERS 32
#else
#define TRIVET_SIMD(name) name##_portable
#define TRIVET_WIDTH 4
#define TRIVET_REGISTERS 16
#endif

#define TRIVET_LANE_VECTORS (TRIVET_LANES / TRIVET_WIDTH)
#define TRIVET_UNROLL _Pragma("GCC unroll 64")

typedef float trivet_floats __attribute__((vector_size(TRIVET_WIDTH * sizeof(float))));
typedef int32_t trivet_ints __attribute__((vector_size(TRIVET_WIDTH * sizeof(int32_t))));

TRIVET_INLINE trivet_floats trivet_load(const float *from) {
    trivet_floats values;
    memcpy(&values, from, sizeof values);
    return values;
}

TRIVET_INLINE void trivet_store_floats(float *to, trivet_floats values) {
    memcpy(to, &values, sizeof values);
}

TRIVET_INLINE trivet_ints trivet_lane_numbers(void) {
    trivet_ints numbers;
    TRIVET_UNROLL for (int lane = 0; lane < TRIVET_WIDTH; lane++) numbers[lane] = lane;
    return numbers;
}

TRIVET_INLINE trivet_floats trivet_select(trivet_ints mask, trivet_floats yes, trivet_floats no) {
    return (trivet_floats)(((trivet_ints)yes & mask) | ((trivet_ints)no & ~mask));
}

/* Subtracting +0 changes no value, not even -0, so the compiler drops it. */
TRIVET_INLINE trivet_floats trivet_splat(float value) { return value - (trivet_floats){0}; }

TRIVET_INLINE trivet_floats trivet_fma_floats(trivet_floats a, trivet_floats b, trivet_floats c) {
#if defined(TRIVET_BUILD_AVX512)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(TRIVET_BUILD_AVX2)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    for (int lane = 0; lane < TRIVET_WIDTH; lane++) c[lane] = trivet_fma(a[lane], b[lane], c[lane]);
    return c;
#endif
}

/* Raises the lanes that are below `least`. A NaN in `values` stays. */
TRIVET_INLINE trivet_floats trivet_at_least_floats(trivet_floats values, trivet_floats least) {
#if defined(TRIVET_BUILD_AVX512)
    return _mm512_max_ps(least, values); /* gives its second operand if that is NaN */
#elif defined(TRIVET_BUILD_AVX2)
    return _mm256_max_ps(least, values);
#else
    return trivet_select(values < least, least, values);
#endif
}

#endif
