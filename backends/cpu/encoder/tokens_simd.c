/* An encoder's steps on single tokens, and pooling. Plain loops here are vectorised. */
#include "backends/arithmetic/encoding.h"
#include "backends/cpu/encoder/kernels.h"
#include "backends/cpu/vectors/dot_simd.h"

enum { BLOCK_VECTORS = TRIVET_NETWORK_BLOCK / TRIVET_WIDTH };

/* Tells the compiler that a padded row leaves no odd values at a loop's end. */
TRIVET_INLINE size_t whole_blocks(size_t stride) { return stride & -(size_t)TRIVET_NETWORK_BLOCK; }

static void embed(const trivet_network *network, trivet_token token, float *restrict out_row) {
    const size_t stride = whole_blocks(network->stride);
    const int16_t *word = network->words + token.id * stride;
    const float *position = network->positions + token.position * stride;
    const float scale = network->word_scales[token.id];
    for (size_t at = 0; at < stride; at++) out_row[at] = trivet_fma(word[at], scale, position[at]);
}

static void normalise(const trivet_network *network, const trivet_norm *norm, float *restrict row) {
    const size_t stride = whole_blocks(network->stride);
    trivet_floats lanes[TRIVET_LANE_VECTORS] = {0};
    for (size_t step = 0; step < stride; step += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) lanes[at] +=
            trivet_load(row + step + at * TRIVET_WIDTH);
    }
    const float mean = trivet_sum_lanes(trivet_fold_vectors(lanes)) * network->inverse_width;
    for (size_t at = 0; at < stride; at++) row[at] -= mean;
    for (size_t at = network->shape.width; at < stride; at++) row[at] = 0;
    const float factor = trivet_norm_factor(trivet_dot(row, row, stride), network->inverse_width,
                                            network->shape.epsilon);
    for (size_t at = 0; at < stride; at++)
        row[at] = trivet_norm_output(row[at], factor, norm->scale[at], norm->bias[at]);
}

/* 1 in the lanes where `bits` is 0, and -1 in the others. */
TRIVET_INLINE trivet_floats signs_of(trivet_ints bits) {
    return trivet_select(bits == 0, trivet_splat(1), trivet_splat(-1));
}

/* int8's signs and Hadamard transform. A product with 1 or -1 is exact, so a fused multiply-add
 * gives a butterfly's sum and difference at once. */
TRIVET_INLINE void turn(float *block) {
    const trivet_ints lanes = trivet_lane_numbers();
    trivet_floats values[BLOCK_VECTORS];
    TRIVET_UNROLL for (uint32_t at = 0; at < BLOCK_VECTORS; at++) {
        const uint32_t first = at * TRIVET_WIDTH;
        const int32_t bits = (int32_t)(trivet_turn_signs(first / 32) >> first % 32 & 0xFFFF);
        trivet_floats value = trivet_load(block + first) * signs_of(bits >> lanes & 1);
        TRIVET_UNROLL for (int level = 0; level < __builtin_ctz(TRIVET_WIDTH); level++) value =
            trivet_fma_floats(value, signs_of(lanes & 1 << level),
                              trivet_shuffle(value, value, lanes ^ 1 << level));
        values[at] = value;
    }
    TRIVET_UNROLL for (int level = 0; level < __builtin_ctz(BLOCK_VECTORS); level++) {
        TRIVET_UNROLL for (size_t at = 0; at < BLOCK_VECTORS; at++) {
            const size_t other = at | (size_t)1 << level;
            if (other == at) continue;
            const trivet_floats sum = values[at] + values[other];
            values[other] = values[at] - values[other];
            values[at] = sum;
        }
    }
    TRIVET_UNROLL for (size_t at = 0; at < BLOCK_VECTORS; at++)
        trivet_store_floats(block + at * TRIVET_WIDTH, values[at]);
}

static float round_row(trivet_code_form form, float *restrict row, size_t stride,
                       void *restrict out_codes) {
    stride = whole_blocks(stride);
    uint8_t *bytes = out_codes;
    if (form == TRIVET_CODES_BYTES) {
        for (size_t first = 0; first < stride; first += TRIVET_NETWORK_BLOCK) turn(row + first);
        const trivet_rounding by = trivet_int8_rounding(trivet_largest_magnitude(row, stride));
        for (size_t at = 0; at < stride; at++)
            bytes[at] = (uint8_t)trivet_code_bits(row[at], by.factor);
        return by.scale;
    }
    const trivet_rounding by =
        trivet_int16_rounding(trivet_dot(row, row, stride), trivet_largest_magnitude(row, stride));
    if (form == TRIVET_CODES_PAIRS) {
        uint16_t *words = out_codes;
        for (size_t at = 0; at < stride; at++)
            words[at] = (uint16_t)trivet_code_bits(row[at], by.factor);
        return by.scale;
    }
    for (size_t at = 0; at < stride; at++) {
        const uint16_t code = (uint16_t)trivet_code_bits(row[at], by.factor);
        bytes[at] = (uint8_t)((uint16_t)(code + 128) >> 8);
        bytes[stride + at] = (uint8_t)code;
    }
    return by.scale;
}

TRIVET_INLINE void finish_vector(const int32_t *restrict sums, float token_scale,
                                 const float *restrict scales, const float *restrict bias,
                                 trivet_dense_end end, float *restrict values) {
    for (size_t at = 0; at < TRIVET_WIDTH; at++) {
        const float value = trivet_dense_output(sums[at], token_scale, scales[at], bias[at]);
        values[at] = end == TRIVET_DENSE_GELU  ? trivet_short_gelu(value)
                     : end == TRIVET_DENSE_ADD ? value + values[at]
                                               : value;
    }
}

TRIVET_INLINE void finish_rows(const trivet_strip *strip, const trivet_strip_outputs *outputs,
                               trivet_dense_end end) {
    for (size_t row = 0; row < strip->rows; row++) {
        const float token_scale = outputs->token_scales[row];
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_STRIP; at += TRIVET_WIDTH)
            finish_vector(strip->sums[row] + at, token_scale, outputs->scales + at,
                          outputs->bias + at, end, outputs->values + row * outputs->stride + at);
    }
}

static void finish_strip(const trivet_strip *strip, const trivet_strip_outputs *outputs) {
    if (outputs->end == TRIVET_DENSE_GELU)
        finish_rows(strip, outputs, TRIVET_DENSE_GELU);
    else if (outputs->end == TRIVET_DENSE_ADD)
        finish_rows(strip, outputs, TRIVET_DENSE_ADD);
    else
        finish_rows(strip, outputs, TRIVET_DENSE_STORE);
}

static void pool(const trivet_network *network, float *rows, size_t stride, size_t count,
                 float *out_vector) {
    const trivet_network_shape *shape = &network->shape;
    const size_t padded = whole_blocks(network->stride);
    for (size_t token = 1; shape->pooling != TRIVET_POOLING_FIRST && token < count; token++) {
        const float *row = rows + token * stride;
        if (shape->pooling == TRIVET_POOLING_MEAN)
            for (size_t at = 0; at < padded; at++) rows[at] += row[at];
        else
            for (size_t at = 0; at < padded; at++) rows[at] = trivet_at_least(rows[at], row[at]);
    }
    if (shape->pooling == TRIVET_POOLING_MEAN) {
        const float share = trivet_divide(1, (float)count);
        for (size_t at = 0; at < padded; at++) rows[at] *= share;
    }
    const float factor = shape->normalises ? trivet_unit_factor(trivet_dot(rows, rows, padded)) : 1;
    for (size_t at = 0; at < shape->width; at++)
        out_vector[at] = trivet_canonical(rows[at] * factor);
}

const trivet_cpu_tokens TRIVET_SIMD(trivet_cpu_tokens) = {embed, normalise, round_row, finish_strip,
                                                          pool};
