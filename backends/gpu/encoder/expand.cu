/* int8's expand step, which also rounds its results, so that no float of them reaches memory. It
 * comes after dense.cu.
 *
 * Rounding needs a token's largest magnitude over all the tiles of outputs. A work-group publishes
 * its own, and waits a moment for those of the others, which mostly run at the same time. Nothing
 * promises that they do. So a group may give up, and the kernel is launched again to repeat only
 * such tiles. */

#define INNER_TILES (INNER_STRIDE / TRIVET_CODE_TILE)
#define MOST_LOOKS 24 /* about as long as it takes to repeat a tile */

typedef float lane_results[2][QUADS][4];

TRIVET_INLINE void compute_turned_tile(ENCODER_ARGUMENTS, lane_results &turned) {
    compute_tile<true>(ENCODER_CONTEXT, [&](uint upper, uint quad, const float(&values)[4]) {
        float(&own)[4] = turned[upper][quad];
        const uint signs = trivet_turn_signs(quad / 2) >> LANE % 4 * 4;
#pragma unroll
        for (uint at = 0; at < 4; at++)
            own[at] = negate_by(values[at], signs >> (quad % 2 * 16 + at));
        butterflies_of_four(own);
#pragma unroll
        for (float &value : own) value = lane_butterfly(lane_butterfly(value, 1), 2);
    });
#pragma unroll
    for (uint distance = 1; distance < QUADS; distance *= 2) {
#pragma unroll
        for (uint at = 0; at < 2 * QUADS * 4; at++) {
            const uint upper = at / 4 / QUADS, quad = at / 4 % QUADS;
            if (!(quad & distance))
                butterfly(&turned[upper][quad][at % 4], &turned[upper][quad + distance][at % 4]);
        }
    }
}

/* Over the four lanes that have a token. */
TRIVET_INLINE float largest_of_lanes(float value) {
    value = fmax(value, swap_lanes(value, 1));
    return fmax(value, swap_lanes(value, 2));
}

TRIVET_INLINE float *largest_at(ENCODER_ARGUMENTS, uint tile, uint token) {
    return AT(float, scratch, p.largest) + (tile * gridDim.y * TRIVET_CODE_TILE + token);
}

/* Returns whether all the tiles of the work-group's tokens have been published. */
TRIVET_INLINE bool share_largest(ENCODER_ARGUMENTS, const lane_results &turned, uint *is_rounded) {
#pragma unroll
    for (uint upper = 0; upper < 2; upper++) {
        float own = 0.0F;
#pragma unroll
        for (uint at = 0; at < 4 * QUADS; at++)
            own = fmax(own, fabs(turned[upper][at / 4][at % 4]));
        own = largest_of_lanes(own);
        if (LANE % 4 == 0) *largest_at(ENCODER_CONTEXT, blockIdx.x, lane_token(p, upper)) = own;
    }
    __syncthreads();
    bool has_all = false;
    if (threadIdx.x == 0) {
        /* The counter runs on from layer to layer. */
        uint *counter = AT(uint, scratch, p.counters) + GROUP_IN_TURN(1) * TRIVET_COUNTER_WORDS;
        const uint all = (p.step / TRIVET_DENSE_STEPS + 1) * INNER_TILES;
        trivet_count_done(counter);
#pragma unroll 1
        for (uint looks = 0; looks < MOST_LOOKS && !has_all; looks++)
            has_all = trivet_read_count(counter) == all;
        *is_rounded = has_all;
    }
    return __syncthreads_or(has_all);
}

TRIVET_INLINE void round_tile(ENCODER_ARGUMENTS, const lane_results &turned) {
    float largest[2] = {};
#pragma unroll
    for (uint first = 0; first < INNER_TILES; first += 4) {
        const uint tile = min(first + LANE % 4, INNER_TILES - 1);
#pragma unroll
        for (uint upper = 0; upper < 2; upper++)
            largest[upper] =
                fmax(largest[upper], *largest_at(ENCODER_CONTEXT, tile, lane_token(p, upper)));
    }
#pragma unroll
    for (uint upper = 0; upper < 2; upper++) {
        const uint token = lane_token(p, upper);
        const trivet_rounding rounding = trivet_int8_rounding(largest_of_lanes(largest[upper]));
        if (blockIdx.x == 0 && LANE % 4 == 0)
            AT(float, scratch, p.inner_scales)[token] = rounding.scale;
        /* In the order of codes, the lane's even quads are chunk t, and its odd ones 4 + t. */
        uint4 *codes = AT(uint4, scratch, p.inner_codes) + trivet_row_vector(token, INNER_TILES) +
                       trivet_chunk_vector(blockIdx.x * TRIVET_BLOCK_CHUNKS + LANE % 4);
#pragma unroll
        for (uint odd = 0; odd < 2; odd++) {
            const auto word = [&](uint at) {
                const float(&own)[QUADS][4] = turned[upper];
                return code_word(own[odd][at], own[odd + 2][at], own[odd + 4][at], own[odd + 6][at],
                                 rounding.factor, false);
            };
            codes[trivet_chunk_vector(4 * odd)] = make_uint4(word(0), word(1), word(2), word(3));
        }
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 2

ENCODER_KERNEL(encode_expand, DENSE_THREADS) {
    uint *is_rounded =
        AT(uint, scratch, p.rounded_tiles) + GROUP_IN_TURN(1) * INNER_TILES + blockIdx.x;
    if (p.repeats && *is_rounded) return;
    lane_results turned;
    compute_turned_tile(ENCODER_CONTEXT, turned);
    if (p.repeats || share_largest(ENCODER_CONTEXT, turned, is_rounded))
        round_tile(ENCODER_CONTEXT, turned);
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
