/* int8's project step, for attention.cu. It comes after dense.cu.
 *
 * It coarsens its results and stores them as bfloat16, in groups of 32 columns:
 *
 *   [group][token][lane of the token's four][its two quads]
 *
 * The values' steps follow, as [head][token]. */

#define HEAD_QUADS (HEAD_STRIDE / 16)
#define HEAD_GROUPS (HEAD_STRIDE / 32)
#define PART_GROUPS (HEADS_STRIDE / 32) /* of the queries, the keys or the values */
#define BLOCK_HEADS (TRIVET_CODE_TILE / HEAD_STRIDE)
#define HEAD_BLOCKS (HEADS_STRIDE / TRIVET_CODE_TILE)

TRIVET_INLINE uint4 *coarse_row(ENCODER_ARGUMENTS, uint group, uint token) {
    return AT(uint4, scratch, p.wide) + (group * padded_tokens(p) + token) * 4;
}

TRIVET_INLINE float *value_step(ENCODER_ARGUMENTS, uint head, uint token) {
    return (float *)coarse_row(ENCODER_CONTEXT, 3 * PART_GROUPS, 0) +
           (head * padded_tokens(p) + token);
}

TRIVET_INLINE uint low_halves(uint a, uint b) { return __byte_perm(a, b, 0x5410); }

TRIVET_INLINE uint high_halves(uint a, uint b) { return __byte_perm(a, b, 0x7632); }

/* Coarse values lose nothing by this. */
TRIVET_INLINE uint bfloat16_pair(float a, float b) {
    return high_halves(trivet_bits(a), trivet_bits(b));
}

TRIVET_INLINE void store_coarse(ENCODER_ARGUMENTS, const uint (&tokens)[2],
                                const lane_block (&results)[2]) {
    const bool has_values = blockIdx.x >= 2 * HEAD_BLOCKS;
#pragma unroll
    for (uint each = 0; each < 2 * BLOCK_HEADS; each++) {
        const uint upper = each % 2, token = tokens[upper];
        const uint head = blockIdx.x * BLOCK_HEADS + each / 2;
        const float(*quads)[4] = results[upper] + each / 2 * HEAD_QUADS;
        const trivet_coarsening by =
            trivet_head_coarsening(largest_of_lanes(own_largest(quads, HEAD_QUADS)), has_values);
        if (has_values && LANE % 4 == 0)
            *value_step(ENCODER_CONTEXT, head - 2 * HEAD_BLOCKS * BLOCK_HEADS, token) = by.step;
#pragma unroll
        for (uint group = 0; group < HEAD_GROUPS; group++) {
            const auto pair = [&](uint at) {
                const float *own = quads[2 * group + at / 2] + at % 2 * 2;
                return bfloat16_pair(trivet_coarsen_head(own[0], by),
                                     trivet_coarsen_head(own[1], by));
            };
            coarse_row(ENCODER_CONTEXT, head * HEAD_GROUPS + group, token)[LANE % 4] =
                make_uint4(pair(0), pair(1), pair(2), pair(3));
        }
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 2

ENCODER_KERNEL(encode_project, DENSE_THREADS) {
    compute_blocks<false>(ENCODER_CONTEXT, whole_mask(p),
                          [&](uint, const uint(&tokens)[2], lane_block(&results)[2]) {
                              store_coarse(ENCODER_CONTEXT, tokens, results);
                          });
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
