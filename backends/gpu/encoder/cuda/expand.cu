/* int8's expand step, which also rounds its results, so that no float of them reaches memory. It
 * comes after dense.cu.
 *
 * Rounding needs a token's largest magnitude over all the tiles of outputs. A warp publishes its
 * own, and waits a moment for those of the other work-groups, which mostly run at the same time.
 * Nothing promises that they do. So a warp may give up, and the kernel is launched again to repeat
 * only such tiles.
 *
 * A published magnitude is its own signal, so it needs no fence: its sign alternates from layer to
 * layer, and the first encode_norm starts it as that of an odd one. */

#define MOST_LOOKS 24 /* about as long as it takes to repeat a tile */

/* Gives each token's largest magnitude, and returns whether all the warp's were published. */
TRIVET_INLINE bool share_largest(ENCODER_ARGUMENTS, const uint (&tokens)[2], float (&largest)[2]) {
    const uint sign = p.step / TRIVET_DENSE_STEPS << 31;
    volatile uint *published = AT(uint, scratch, p.largest);
#pragma unroll
    for (uint upper = 0; upper < 2; upper++)
        if (LANE % 4 == 0 && !p.repeats)
            published[tokens[upper] * INNER_TILES + blockIdx.x] =
                trivet_bits(largest[upper]) ^ sign;
#pragma unroll 1
    for (uint looks = 0; looks < MOST_LOOKS; looks++) {
        uint bits[2] = {};
#pragma unroll
        for (uint first = 0; first < INNER_TILES; first += 4) {
#pragma unroll
            for (uint upper = 0; upper < 2; upper++)
                bits[upper] = max(bits[upper], published[tokens[upper] * INNER_TILES +
                                                         min(first + LANE % 4, INNER_TILES - 1)] ^
                                                   sign);
        }
        if (!__all_sync(~0U, (bits[0] | bits[1]) >> 31 == 0)) continue;
#pragma unroll
        for (uint upper = 0; upper < 2; upper++)
            largest[upper] = largest_of_lanes(trivet_float(bits[upper]));
        return true;
    }
    return false;
}

/* Returns false if the warp gave up. */
TRIVET_INLINE bool round_blocks(ENCODER_ARGUMENTS, const uint (&tokens)[2],
                                lane_block (&results)[2]) {
    float largest[2];
#pragma unroll
    for (uint upper = 0; upper < 2; upper++) {
        turn_block(results[upper]);
        largest[upper] = largest_of_lanes(own_largest(results[upper]));
    }
    if (!share_largest(ENCODER_CONTEXT, tokens, largest)) return false;
#pragma unroll
    for (uint upper = 0; upper < 2; upper++) {
        const trivet_rounding rounding = trivet_int8_rounding(largest[upper]);
        if (blockIdx.x == 0 && LANE % 4 == 0)
            AT(float, scratch, p.inner_scales)[tokens[upper]] = rounding.scale;
        store_codes(AT(uint4, scratch, p.inner_codes), tokens[upper], blockIdx.x, INNER_TILES,
                    results[upper], rounding.factor);
    }
    return true;
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 2

ENCODER_KERNEL(encode_expand, DENSE_THREADS) {
    uint *missed = AT(uint, scratch, p.missed_tiles) + blockIdx.y * INNER_TILES + blockIdx.x;
    const uint mask = p.repeats ? *missed : whole_mask(p);
    if (!mask) return;
    if (threadIdx.x == 0 && !p.repeats) *missed = 0;
    compute_blocks<true>(ENCODER_CONTEXT, mask,
                         [&](uint left, const uint(&tokens)[2], lane_block(&results)[2]) {
                             if (!round_blocks(ENCODER_CONTEXT, tokens, results) && LANE == 0)
                                 atomicOr(missed, left & -left);
                         });
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
