/* A model's functions in the defined arithmetic, for C, CUDA and OpenCL, as docs/models.md
 * specifies. Like arithmetic.h, they neither divide nor branch. Each activation gives NaN for NaN
 * and its limit at an infinity. The sign of a zero input never affects a non-zero result. */
#ifndef TRIVET_BACKENDS_ARITHMETIC_ACTIVATIONS_H
#define TRIVET_BACKENDS_ARITHMETIC_ACTIVATIONS_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/arithmetic.h"
#endif

#define TRIVET_LN2_HIGH 0x1.62e43p-1F
#define TRIVET_LN2_LOW (-0x1.05c61p-29F)

#define TRIVET_SELU_ALPHA 0x1.ac5afap0F
#define TRIVET_SELU_SCALE 0x1.0cfabep0F

/* Adding this rounds to a whole number, and leaves that number in the low bits. */
#define TRIVET_ROUNDER 0x1.8p23F

/* Undoes the factor in trivet_raised_exp. */
#define TRIVET_LOWER 0x1p-64F

/* Unlike fmax and fmin, these two keep a NaN in `x`. */
TRIVET_INLINE float trivet_at_least(float x, float low) { return x < low ? low : x; }
TRIVET_INLINE float trivet_at_most(float x, float high) { return x > high ? high : x; }

TRIVET_INLINE float trivet_clip(float x, float low, float high) {
    return trivet_at_most(trivet_at_least(x, low), high);
}

TRIVET_INLINE bool trivet_is_nan(float x) {
    return trivet_magnitude_bits(x) > TRIVET_INFINITY_BITS;
}

/* These two keep a NaN in either operand. */
TRIVET_INLINE float trivet_larger(float a, float b) {
    return trivet_is_nan(b) ? b : trivet_at_least(a, b);
}

TRIVET_INLINE float trivet_smaller(float a, float b) {
    return trivet_is_nan(b) ? b : trivet_at_most(a, b);
}

TRIVET_INLINE float trivet_zero_nan(float x) { return trivet_is_nan(x) ? 0.0F : x; }

TRIVET_INLINE float trivet_mask(float x, float scale, float bias) {
    return trivet_fma(scale == 0.0F ? 0.0F : x, scale, bias);
}

TRIVET_INLINE float trivet_replace_infinity(float x, float low, float high) {
    return trivet_magnitude_bits(x) != TRIVET_INFINITY_BITS ? x : x < 0.0F ? low : high;
}

TRIVET_INLINE float trivet_absolute(float x) { return trivet_float(trivet_magnitude_bits(x)); }

/* For a divisor from 1 to 2^64. */
TRIVET_INLINE float trivet_divide(float dividend, float divisor) {
    float inverse = trivet_float(0x7EF311C7U - trivet_bits(divisor));
    inverse = trivet_fma(inverse, trivet_fma(-divisor, inverse, 1.0F), inverse);
    inverse = trivet_fma(inverse, trivet_fma(-divisor, inverse, 1.0F), inverse);
    const float quotient = dividend * inverse;
    return trivet_fma(trivet_fma(-divisor, quotient, dividend), inverse, quotient);
}

/* e^x is 2^n (1 + fraction), with n the whole number nearest x / ln 2. */
typedef struct trivet_exp_split {
    uint32_t exponent; /* n, placed to be added to a float's bits */
    float fraction;
} trivet_exp_split;

/* Splits e^x for x = high + low, where `low` is a small correction. */
TRIVET_INLINE trivet_exp_split trivet_split_exp(float high, float low) {
    const float rounded = trivet_fma(high, 0x1.715476p0F, TRIVET_ROUNDER);
    const float n = rounded - TRIVET_ROUNDER;
    const float r = trivet_fma(n, -TRIVET_LN2_HIGH, high) + trivet_fma(n, -TRIVET_LN2_LOW, low);
    float p = trivet_fma(0x1.6b9c86p-10F, r, 0x1.122552p-7F);
    p = trivet_fma(p, r, 0x1.5556f2p-5F);
    p = trivet_fma(p, r, 0x1.5554b4p-3F);
    p = trivet_fma(p, r, 0x1.fffffep-2F);
    const trivet_exp_split split = {trivet_bits(rounded) << 23, trivet_fma(p, r * r, r)};
    return split;
}

/* Returns 2^64 e^(high + low), for `high` from -128 to 0. The factor keeps the result normal, so a
 * product with it loses bits only in the final multiplication by TRIVET_LOWER. */
TRIVET_INLINE float trivet_raised_exp(float high, float low) {
    const trivet_exp_split split = trivet_split_exp(high, low);
    const float power = trivet_float(trivet_bits(0x1p64F) + split.exponent);
    return trivet_fma(power, split.fraction, power);
}

/* For x <= 0, which is all that a model needs: nothing here can overflow. */
TRIVET_INLINE float trivet_exp(float x) {
    return trivet_raised_exp(trivet_at_least(x, -128.0F), 0.0F) * TRIVET_LOWER;
}

/* e^x - 1, for x <= 0. */
TRIVET_INLINE float trivet_expm1(float x) {
    const trivet_exp_split split = trivet_split_exp(trivet_at_least(x, -32.0F), 0.0F);
    const float power = trivet_float(trivet_bits(1.0F) + split.exponent);
    return trivet_fma(power, split.fraction, power - 1.0F);
}

/* For a finite x >= 1. */
TRIVET_INLINE float trivet_ln(float x) {
    /* x = 2^n (1 + f), with 1 + f between the roots of a half and of two. */
    const uint32_t exponent = (trivet_bits(x) - 0x3F3504F3U) >> 23;
    const float n = (float)(int32_t)exponent;
    const float f = trivet_float(trivet_bits(x) - (exponent << 23)) - 1.0F;
    float p = trivet_fma(0x1.66032ap-4F, f, -0x1.25112cp-3F);
    p = trivet_fma(p, f, 0x1.317ee8p-3F);
    p = trivet_fma(p, f, -0x1.535aaap-3F);
    p = trivet_fma(p, f, 0x1.98d33p-3F);
    p = trivet_fma(p, f, -0x1.0004aep-2F);
    p = trivet_fma(p, f, 0x1.5556f2p-2F);
    p = trivet_fma(p, f, -0x1.fffffap-2F);
    const float result = trivet_fma(n, TRIVET_LN2_HIGH, trivet_fma(p, f * f, f));
    return x >= 1.0F ? result : x;
}

TRIVET_INLINE float trivet_relu(float x) { return trivet_at_least(x, 0.0F); }

TRIVET_INLINE float trivet_leaky_relu(float x, float alpha) { return x < 0.0F ? alpha * x : x; }

TRIVET_INLINE float trivet_elu(float x, float alpha) {
    const float below = alpha * trivet_expm1(-trivet_absolute(x));
    return x < 0.0F ? below : x;
}

TRIVET_INLINE float trivet_selu(float x) {
    return TRIVET_SELU_SCALE * trivet_elu(x, TRIVET_SELU_ALPHA);
}

/* max(x, 0) + ln(1 + e^-|x|). The quotient restores what rounding took from 1 + e^-|x|, which far
 * below 0 is the whole result. */
TRIVET_INLINE float trivet_softplus(float x, float threshold) {
    const float power = trivet_exp(-trivet_absolute(x));
    const float sum = 1.0F + power;
    const float tail = trivet_ln(sum) + trivet_divide(power - (sum - 1.0F), sum);
    return x > threshold ? x : trivet_relu(x) + tail;
}

TRIVET_INLINE float trivet_tanh(float x) {
    const float m = trivet_expm1(-2.0F * trivet_absolute(x));
    return trivet_divide(x < 0.0F ? m : -m, 2.0F + m);
}

/* Returns factor * sigmoid(z), given the sign of z and `raised` = trivet_raised_exp(-|z|). If z is
 * negative, factor * raised must not overflow. */
TRIVET_INLINE float trivet_gate(float factor, bool negative, float raised) {
    const float divisor = trivet_fma(raised, TRIVET_LOWER, 1.0F);
    const float gated = factor * trivet_divide(negative ? raised : 1.0F, divisor);
    return negative ? gated * TRIVET_LOWER : gated;
}

TRIVET_INLINE float trivet_sigmoid(float x) {
    const float a = trivet_at_most(trivet_absolute(x), 128.0F);
    return trivet_gate(1.0F, x < 0.0F, trivet_raised_exp(-a, 0.0F));
}

TRIVET_INLINE float trivet_silu(float x) {
    const float a = trivet_at_most(trivet_absolute(x), 128.0F);
    return trivet_gate(x < 0.0F ? -a : x, x < 0.0F, trivet_raised_exp(-a, 0.0F));
}

/* x sigmoid(x w), with w = 2 sqrt(2 / pi) (1 + 0.044715 x^2). The exponential magnifies any error
 * in its argument, so each product carries its rounding error along. */
TRIVET_INLINE float trivet_gelu_tanh(float x) {
    const float base = 0x1.9884p0F; /* has few bits, so that base - w is exact */
    const float slope = 0x1.2444f2p-4F;
    const float a = trivet_at_most(trivet_absolute(x), 11.0F);
    const float square = a * a;
    const float w = trivet_fma(slope, square, base);
    float w_low = trivet_fma(slope, square, base - w);
    w_low = trivet_fma(slope, trivet_fma(a, a, -square), w_low);
    w_low += trivet_fma(0x1.49b16ap-29F, square, 0x1.4cf50ep-18F);
    const float z = a * w;
    const float z_low = trivet_fma(a, w_low, trivet_fma(a, w, -z));
    return trivet_gate(x < 0.0F ? -a : x, x < 0.0F, trivet_raised_exp(-z, -z_low));
}

/* 2^64 erfc(a / sqrt 2) / 2, the upper tail of the normal distribution, for a from 0 to 15. It is
 * e^(-a^2 / 2) / (a + 3) times a polynomial in a / (a + 3). */
TRIVET_INLINE float trivet_raised_normal_tail(float a) {
    const float inverse = trivet_divide(1.0F, a + 3.0F);
    const float u = a * inverse;
    float p = trivet_fma(0x1.af772p-6F, u, -0x1.5c9b1p-3F);
    p = trivet_fma(p, u, 0x1.4ad11cp-2F);
    p = trivet_fma(p, u, -0x1.349b4p-3F);
    p = trivet_fma(p, u, -0x1.36e536p-5F);
    p = trivet_fma(p, u, -0x1.1e8d1p-2F);
    p = trivet_fma(p, u, 0x1.adb52ap-3F);
    p = trivet_fma(p, u, 0x1.11a09cp0F);
    p = trivet_fma(p, u, -0x1.0b94bap1F);
    p = trivet_fma(p, u, 1.5F);
    const float halved = -0.5F * a;
    const float high = halved * a;
    return (p * inverse) * trivet_raised_exp(high, trivet_fma(halved, a, -high));
}

TRIVET_INLINE float trivet_gelu(float x) {
    const float a = trivet_at_most(trivet_absolute(x), 15.0F);
    const float tail = trivet_raised_normal_tail(a);
    return x < 0.0F ? (a * tail) * -TRIVET_LOWER : x * trivet_fma(tail, -TRIVET_LOWER, 1.0F);
}

/* Normalisation works on a row times this power of two, so that its variance neither overflows nor
 * vanishes. `largest` is the row's largest magnitude. */
TRIVET_INLINE float trivet_normalising_scale(float largest, float least_magnitude) {
    return trivet_vector_scale(trivet_magnitude_bits(trivet_at_least(largest, least_magnitude)));
}

/* Returns 1 / standard deviation, from the sum of the scaled row's squared deviations. */
TRIVET_INLINE float trivet_inverse_deviation(float squares, float inverse_width, float epsilon,
                                             float scale) {
    const float variance = trivet_fma(squares, inverse_width, (epsilon * scale) * scale);
    return trivet_inverse_root(trivet_at_least(variance, 0x1p-126F));
}

/* Returns the L2 norm, from the sum of the scaled row's squares. */
TRIVET_INLINE float trivet_l2_norm(float squares) {
    const float inverse = trivet_inverse_root(trivet_at_least(squares, 0x1p-126F));
    const float root = squares * inverse;
    return trivet_fma(trivet_fma(-root, root, squares), 0.5F * inverse, root);
}

/* Returns the scaled row's largest magnitude. `largest` may be anything if the row holds NaN, which
 * the sum of the scaled magnitudes then passes on. */
TRIVET_INLINE float trivet_max_norm(float largest, float scale, float magnitudes) {
    return trivet_fma(magnitudes, 0.0F, largest * scale);
}

/* Returns 1 / max(norm + epsilon, low), from the scaled row's norm. That divisor is at least 2^-22
 * unless the row is zero, and then any finite result serves. */
TRIVET_INLINE float trivet_inverse_of_norm(float norm, float epsilon, float low, float scale) {
    const float divisor = trivet_at_least(trivet_fma(epsilon, scale, norm), low * scale);
    return trivet_divide(0x1p24F, trivet_at_least(divisor * 0x1p24F, 1.0F));
}

#endif
