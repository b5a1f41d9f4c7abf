/* Turns and rounds tokens where tensor cores leave them. It comes after rows.cl.
 *
 * Of a warp's 16 tokens, lane 4 g + t has g and g + 8, the upper one. Of each 16 columns it has the
 * four from 4 t, which are a quad. Every lane must make each call that exchanges values. */

#define QUADS (TRIVET_CODE_TILE / 16)

/* A lane's share of one token's block of 128 columns. */
typedef float lane_block[QUADS][4];

/* The shuffle tells the compiler that a warp's threads all go the same way. */
TRIVET_INLINE uint warp_index() { return __shfl_sync(~0U, TEAM, 0); }

TRIVET_INLINE void unpack(float4 four, float (&values)[4]) {
    values[0] = four.x, values[1] = four.y, values[2] = four.z, values[3] = four.w;
}

TRIVET_INLINE void load_quad(const float *row, uint quad, float (&values)[4]) {
    unpack(((const float4 *)row + LANE % 4)[4 * quad], values);
}

TRIVET_INLINE void store_quad(float *row, uint quad, const float (&values)[4]) {
    ((float4 *)row + LANE % 4)[4 * quad] = make_float4(values[0], values[1], values[2], values[3]);
}

#if PLANES == 1
/* int8's Hadamard transform. */
TRIVET_INLINE void turn_block(lane_block &block) {
#pragma unroll
    for (uint quad = 0; quad < QUADS; quad++) {
        const uint signs = trivet_turn_signs(quad / 2) >> LANE % 4 * 4;
#pragma unroll
        for (uint at = 0; at < 4; at++)
            block[quad][at] = negate_by(block[quad][at], signs >> (quad % 2 * 16 + at));
        butterflies_of_four(block[quad]);
#pragma unroll
        for (float &value : block[quad]) value = lane_butterfly(lane_butterfly(value, 1), 2);
    }
#pragma unroll
    for (uint distance = 1; distance < QUADS; distance *= 2) {
#pragma unroll
        for (uint at = 0; at < QUADS * 4; at++)
            if (!(at / 4 & distance))
                butterfly(&block[at / 4][at % 4], &block[at / 4 + distance][at % 4]);
    }
}

/* The lane's largest magnitude in `count` quads. */
TRIVET_INLINE float own_largest(const float (*quads)[4], uint count = QUADS) {
    float largest = 0.0F;
#pragma unroll
    for (uint at = 0; at < 4 * count; at++) largest = fmax(largest, fabs(quads[at / 4][at % 4]));
    return largest;
}

/* Over the four lanes that have a token. */
TRIVET_INLINE float largest_of_lanes(float value) {
    value = fmax(value, swap_lanes(value, 1));
    return fmax(value, swap_lanes(value, 2));
}

/* Rounds one of a token's `blocks` to int8. */
TRIVET_INLINE void store_codes(uint4 *codes, uint token, uint index, uint blocks,
                               const lane_block &block, float factor) {
    codes += trivet_row_vector(token, blocks) +
             trivet_chunk_vector(index * TRIVET_BLOCK_CHUNKS + LANE % 4);
    /* In the order of codes, the lane's even quads are chunk t, and its odd ones 4 + t. */
#pragma unroll
    for (uint odd = 0; odd < 2; odd++) {
        const auto word = [&](uint at) {
            return code_word(block[odd][at], block[odd + 2][at], block[odd + 4][at],
                             block[odd + 6][at], factor, false);
        };
        codes[trivet_chunk_vector(4 * odd)] = make_uint4(word(0), word(1), word(2), word(3));
    }
}
#endif
