/* A sentence encoder's functions in the defined arithmetic, for C, CUDA and OpenCL, as
 * docs/encoder-arithmetic.md specifies. An encoder's values are always finite. */
#ifndef TRIVET_BACKENDS_ARITHMETIC_ENCODING_H
#define TRIVET_BACKENDS_ARITHMETIC_ENCODING_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/activations.h"
#endif

/* Stands in for a smaller sum of squares, so that roots and scales are normal numbers. */
#define TRIVET_LEAST_SQUARE 0x1p-80F

/* Attention takes a text's keys this many at a time. */
#define TRIVET_KEY_BLOCK 16

/* Attention's largest score before it has seen a key. */
#define TRIVET_NO_SCORE (-0x1p127F)

/* Before int8's Hadamard transform, value i of a block is negated if bit i % 32 of word i / 32 is
 * set. The words are the first hexadecimal digits of pi's fraction. */
TRIVET_INLINE uint32_t trivet_turn_signs(uint32_t word) {
    return word < 2 ? (word ? 0x85A308D3U : 0x243F6A88U) : (word == 2 ? 0x13198A2EU : 0x03707344U);
}

/* A row's codes are its values times `factor`, rounded. They stand for themselves times `scale`. */
typedef struct trivet_rounding {
    float factor, scale;
} trivet_rounding;

TRIVET_INLINE trivet_rounding trivet_rounding_of(float squared_scale) {
    const float square = trivet_at_least(squared_scale, TRIVET_LEAST_SQUARE);
    const float factor = trivet_inverse_root(square);
    const trivet_rounding rounding = {factor, square * factor};
    return rounding;
}

/* Takes a row's dot product with itself and its largest magnitude. Before rounding, the codes have
 * a norm of at most 46,290, so that every partial sum of two rows' products fits in an int32. None
 * passes 32,639, which is the largest 256 high + low of two signed bytes. */
TRIVET_INLINE trivet_rounding trivet_int16_rounding(float squares, float largest) {
    const float step = largest * 0x1.010306p-15F;    /* 1 / 32,639 */
    const float by_norm = squares * 0x1.009058p-31F; /* 1 / 46,290^2 */
    return trivet_rounding_of(trivet_at_least(by_norm, step * step));
}

/* Takes the largest magnitude of a row after its Hadamard transform. No code passes 127. */
TRIVET_INLINE trivet_rounding trivet_int8_rounding(float largest) {
    const float step = largest * 0x1.020408p-7F; /* 1 / 127 */
    return trivet_rounding_of(step * step);
}

/* The whole number nearest the exact product, ties to even, is in the low 22 bits of the result,
 * in two's complement. So a cast to a narrower type gives the code. */
TRIVET_INLINE uint32_t trivet_code_bits(float value, float factor) {
    return trivet_bits(trivet_fma(value, factor, TRIVET_ROUNDER));
}

TRIVET_INLINE float trivet_dense_output(int32_t sum, float token_scale, float scale, float bias) {
    return trivet_fma((float)sum * token_scale, scale, bias);
}

/* int8's attention coarsens groups of values: it rounds them to multiples of one power of two, the
 * group's step, so that none is over 256 steps. They then fit bfloat16, and a sum of two groups'
 * products is exact in float32 in any order, as tensor cores need. */

/* Stands in for a head's smaller magnitude, so that products of steps are normal numbers. */
#define TRIVET_LEAST_HEAD 0x1p-32F

/* int8 adds up a query's weights in this many totals, which take the keys in turn. */
#define TRIVET_COARSE_TOTALS 4

TRIVET_INLINE float trivet_coarse_step(float largest) {
    return trivet_float(trivet_bits(largest) & TRIVET_INFINITY_BITS) * 0x1p-7F;
}

TRIVET_INLINE float trivet_coarsen(float value, float step) {
    const float rounder = step * TRIVET_ROUNDER;
    return (value + rounder) - rounder;
}

/* How a head's values are coarsened. Queries and keys stay multiples of the step. Attention's
 * values become their numbers of steps, and the step goes into their weights. */
typedef struct trivet_coarsening {
    float step, factor, rounder;
} trivet_coarsening;

TRIVET_INLINE trivet_coarsening trivet_head_coarsening(float largest, bool counts_steps) {
    const float step = trivet_coarse_step(trivet_at_least(largest, TRIVET_LEAST_HEAD));
    const float inverse = trivet_float(2 * trivet_bits(1.0F) - trivet_bits(step));
    const trivet_coarsening by = {step, counts_steps ? inverse : 1.0F,
                                  (counts_steps ? 1.0F : step) * TRIVET_ROUNDER};
    return by;
}

TRIVET_INLINE float trivet_coarsen_head(float value, trivet_coarsening by) {
    return trivet_fma(value, by.factor, by.rounder) - by.rounder;
}

/* 1 / standard deviation, from the sum of a row's squared deviations. */
TRIVET_INLINE float trivet_norm_factor(float squares, float inverse_width, float epsilon) {
    return trivet_inverse_root(
        trivet_at_least(trivet_fma(squares, inverse_width, epsilon), TRIVET_LEAST_SQUARE));
}

TRIVET_INLINE float trivet_norm_output(float deviation, float factor, float scale, float bias) {
    return trivet_fma(deviation * factor, scale, bias);
}

/* What gives a pooled vector unit length, from its dot product with itself. */
TRIVET_INLINE float trivet_unit_factor(float squares) {
    return trivet_inverse_root(trivet_at_least(squares, TRIVET_LEAST_SQUARE));
}

/* The next two are only as accurate as int16 needs, which takes a third of the instructions of
 * their likes in activations.h. */

/* 2^x for x <= 0, within 3e-6 of it, and exactly 1 at 0. It stops falling at 2^-64, which keeps
 * attention clear of denormals: some processors take a hundred times as long over those. */
TRIVET_INLINE float trivet_short_exp2(float x) {
    const float bounded = trivet_at_least(x, -64.0F);
    const float rounded = bounded + TRIVET_ROUNDER;
    const float f = bounded - (rounded - TRIVET_ROUNDER);
    float p = trivet_fma(0x1.3a02f8p-7F, f, 0x1.c9fc64p-5F);
    p = trivet_fma(p, f, 0x1.ec0378p-3F);
    p = trivet_fma(p, f, 0x1.62e12cp-1F);
    p = trivet_fma(p, f, 1.0F);
    return trivet_float(trivet_bits(p) + (trivet_bits(rounded) << 23));
}

/* GELU by erf, within 3e-6 of it. The normal distribution's tail is a polynomial's eighth power. */
TRIVET_INLINE float trivet_short_gelu(float x) {
    const float a = trivet_at_most(trivet_absolute(x), 5.5F);
    float p = trivet_fma(-0x1.8dde84p-13F, a, 0x1.fa5942p-10F);
    p = trivet_fma(p, a, -0x1.1dd7b8p-10F);
    p = trivet_fma(p, a, -0x1.03fac6p-5F);
    p = trivet_fma(p, a, -0x1.76bd92p-4F);
    p = trivet_fma(p, a, 0x1.d581a8p-1F);
    p *= p;
    p *= p;
    return trivet_fma(-a, p * p, trivet_at_least(x, 0.0F));
}

#endif
