/* int8's attention, on tensor cores. It comes after project.cu, and loads its fragments straight
 * from what that stores.
 *
 * A warp takes a tile of queries and, one after another, the heads of one block of columns. A
 * work-group has all the blocks of ATTEND_TILES tiles, so it can round the results for merge. Tiles
 * of one text find each other's keys in the cache. */

#define ATTEND_THREADS (ATTEND_TILES * HEAD_BLOCKS * TRIVET_LANES)

/* What a lane multiplies for a block of keys. They are in such an order that lane 4 g + t gets the
 * scores of keys t, t + 4, t + 8 and t + 12, which make up total t, and the results in quads. */
struct key_block {
    uint4 keys[HEAD_GROUPS][2];
    uint2 values[HEAD_GROUPS][4];
    float steps[4], counts[4]; /* both are 0 for a key past the text's last */
};

/* Reads one head of a text, a block at a time. The last key stands in for those past it, which
 * leaves the largest score as it is. */
struct block_reader {
    const uint4 *keys;
    const uint2 *values;
    const float *steps;
    uint group_tokens;
    int left;

    static __device__ __forceinline__ int own_key() { return LANE / 4 % 2 * 4 + LANE / 8; }

    __device__ __forceinline__ block_reader(ENCODER_ARGUMENTS, const trivet_query_tile &tile,
                                            uint head) {
        const uint group = PART_GROUPS + head * HEAD_GROUPS;
        keys = coarse_row(ENCODER_CONTEXT, group, tile.start + own_key()) + LANE % 4;
        values =
            (const uint2 *)coarse_row(ENCODER_CONTEXT, PART_GROUPS + group, tile.start + LANE % 4) +
            LANE / 4;
        steps = value_step(ENCODER_CONTEXT, head, tile.start + LANE % 4);
        group_tokens = padded_tokens(p), left = tile.length;
    }

    template <bool IS_WHOLE> __device__ __forceinline__ void load(key_block &block) const {
        const auto within = [&](int own, int wanted) {
            return IS_WHOLE ? wanted : min(wanted, left - 1 - own);
        };
#pragma unroll
        for (int at = 0; at < 2 * HEAD_GROUPS; at++)
            block.keys[at / 2][at % 2] =
                (keys + at / 2 * 4 * group_tokens)[4 * within(own_key(), at % 2 * 8)];
#pragma unroll
        for (int at = 0; at < 4; at++) {
            const bool exists = within(LANE % 4, 4 * at) == 4 * at;
            block.steps[at] = exists ? steps[4 * at] : 0.0F;
            block.counts[at] = exists;
        }
#pragma unroll
        for (int at = 0; at < 4 * HEAD_GROUPS; at++)
            block.values[at / 4][at % 4] =
                (values + at / 4 * 8 * group_tokens)[8 * within(LANE % 4, at % 4 * 4)];
    }

    __device__ __forceinline__ void next(key_block &block) {
        if (left >= TRIVET_KEY_BLOCK)
            load<true>(block);
        else if (left > 0)
            load<false>(block);
        keys += 4 * TRIVET_KEY_BLOCK, values += 8 * TRIVET_KEY_BLOCK, steps += TRIVET_KEY_BLOCK;
        left -= TRIVET_KEY_BLOCK;
    }
};

/* One head of a lane's two queries. */
struct head_state {
    uint4 queries[2 * HEAD_GROUPS];
    float largest[2] = {TRIVET_NO_SCORE, TRIVET_NO_SCORE}, totals[2] = {};
    float results[2][HEAD_QUADS][4] = {};

    __device__ __forceinline__ void score(const key_block &block, float (&scores)[2][4]) const {
#pragma unroll
        for (uint half = 0; half < 2; half++) {
            float sums[4] = {};
#pragma unroll
            for (uint group = 0; group < HEAD_GROUPS; group++) {
                const uint4 key = block.keys[group][half];
                trivet_mma_bfloat16(sums, queries[2 * group], key.x, key.y);
                trivet_mma_bfloat16(sums, queries[2 * group + 1], key.z, key.w);
            }
#pragma unroll
            for (uint at = 0; at < 4; at++) scores[at / 2][2 * half + at % 2] = sums[at];
        }
    }

    /* Turns a query's scores into coarse weights, and returns the decay of the earlier ones. */
    __device__ __forceinline__ float weigh(uint upper, const key_block &block, float (&own)[4]) {
        const float top = fmax(largest[upper],
                               largest_of_lanes(fmax(fmax(own[0], own[1]), fmax(own[2], own[3]))));
        const float decay = trivet_short_exp2(largest[upper] - top);
        largest[upper] = top;
        totals[upper] *= decay;
#pragma unroll
        for (uint at = 0; at < 4; at++) {
            const float weight = trivet_short_exp2(own[at] - top);
            totals[upper] = trivet_fma(weight, block.counts[at], totals[upper]);
            own[at] = weight * block.steps[at];
        }
        const float step =
            trivet_coarse_step(largest_of_lanes(fmax(fmax(own[0], own[1]), fmax(own[2], own[3]))));
#pragma unroll
        for (float &weight : own) weight = trivet_coarsen(weight, step);
        return decay;
    }

    __device__ __forceinline__ void add_values(const key_block &block, const float (&weights)[2][4],
                                               const float (&decays)[2]) {
        const uint4 pairs = make_uint4(bfloat16_pair(weights[0][0], weights[0][1]),
                                       bfloat16_pair(weights[1][0], weights[1][1]),
                                       bfloat16_pair(weights[0][2], weights[0][3]),
                                       bfloat16_pair(weights[1][2], weights[1][3]));
#pragma unroll
        for (uint each = 0; each < 4 * HEAD_GROUPS; each++) {
            const uint group = each / 4, column = each % 4;
            const auto two_keys = [&](uint first) {
                const uint2 a = block.values[group][first], b = block.values[group][first + 1];
                const uint low = column < 2 ? a.x : a.y, high = column < 2 ? b.x : b.y;
                return column % 2 ? high_halves(low, high) : low_halves(low, high);
            };
            float sums[4] = {};
            trivet_mma_bfloat16(sums, pairs, two_keys(0), two_keys(2));
#pragma unroll
            for (uint at = 0; at < 4; at++) {
                float &result = results[at / 2][2 * group + at % 2][column];
                result = trivet_fma(result, decays[at / 2], sums[at]);
            }
        }
    }
};

/* Results wait in shared memory for the other heads, which leaves registers for more warps. */
TRIVET_INLINE float4 &kept_quad(uint upper, uint quad) {
    TRIVET_DYNAMIC_SHARED(uint4, memory);
    return ((float4 *)memory)[((TEAM * 2 + upper) * QUADS + quad) * TRIVET_LANES + LANE];
}

TRIVET_INLINE void attend_head(ENCODER_ARGUMENTS, const trivet_query_tile &tile, uint head) {
    const uint query = tile.index * TRIVET_QUERY_TILE + LANE / 4;
    head_state state;
    /* Word by word, since wider loads would leave them to be rearranged for every product. */
#pragma unroll
    for (uint at = 0; at < 2 * HEAD_GROUPS; at++) {
        const auto word = [&](uint upper, uint index) {
            const uint token = tile.start + min(query + upper * 8, tile.length - 1);
            return ((const uint *)(coarse_row(ENCODER_CONTEXT, head * HEAD_GROUPS + at / 2, token) +
                                   LANE % 4))[at % 2 * 2 + index];
        };
        state.queries[at] = make_uint4(word(0, 0), word(1, 0), word(0, 1), word(1, 1));
    }
    /* Loading a block ahead takes registers that are better spent on more warps. */
    block_reader reader{ENCODER_CONTEXT, tile, head};
    key_block block;
    reader.next(block);
#pragma unroll 1
    for (uint first = 0; first < tile.length; first += TRIVET_KEY_BLOCK) {
        float scores[2][4];
        state.score(block, scores);
        if (p.distance_origin && head < p.heads) {
#pragma unroll
            for (uint at = 0; at < 8; at++)
                scores[at / 4][at % 4] +=
                    distance_bias(ENCODER_CONTEXT, head, query + at / 4 * 8,
                                  min(first + at % 4 * 4 + LANE % 4, tile.length - 1));
        }
        const float decays[2] = {state.weigh(0, block, scores[0]),
                                 state.weigh(1, block, scores[1])};
        state.add_values(block, scores, decays);
        reader.next(block);
    }
#pragma unroll
    for (uint upper = 0; upper < 2; upper++) {
        const float pair = state.totals[upper] + swap_lanes(state.totals[upper], 1);
        const float inverse = trivet_divide(1.0F, pair + swap_lanes(pair, 2));
#pragma unroll
        for (uint quad = 0; quad < HEAD_QUADS; quad++) {
            const float(&own)[4] = state.results[upper][quad];
            kept_quad(upper, head % BLOCK_HEADS * HEAD_QUADS + quad) =
                scale4(make_float4(own[0], own[1], own[2], own[3]), inverse);
        }
    }
}

/* Merge reads whole tiles of tokens. */
TRIVET_INLINE void clear_padding(ENCODER_ARGUMENTS) {
    for (uint token = p.tokens + threadIdx.x; token < padded_tokens(p); token += ATTEND_THREADS) {
        AT(float, scratch, p.inner_scales)[token] = 0.0F;
        uint4 *codes = AT(uint4, scratch, p.inner_codes) + trivet_row_vector(token, HEAD_BLOCKS);
#pragma unroll 1
        for (uint chunk = 0; chunk < HEADS_STRIDE / 16; chunk++)
            codes[trivet_chunk_vector(chunk)] = {};
    }
}

/* As many warps as leave each the registers that it needs. */
#define UNIT_WARPS (HEAD_STRIDE == 32 ? 24 : HEAD_STRIDE == 64 ? 16 : 8)
#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT (UNIT_WARPS * TRIVET_LANES / ATTEND_THREADS)

ENCODER_KERNEL(encode_attend, ATTEND_THREADS) {
    TRIVET_SHARED float largest[ATTEND_TILES][HEAD_BLOCKS][TRIVET_QUERY_TILE];
    const uint warp = warp_index(), slot = warp % ATTEND_TILES, block = warp / ATTEND_TILES;
    const uint index = GROUP_IN_TURN(0) * ATTEND_TILES + slot;
    if (blockIdx.x == 0) clear_padding(ENCODER_CONTEXT);
    /* Warps that have no tile repeat the last, and store nothing. */
    const trivet_query_tile tile =
        AT(trivet_query_tile, scratch, p.tables)[min(index, p.tiles - 1)];
#pragma unroll 1
    for (uint head = 0; head < BLOCK_HEADS; head++)
        attend_head(ENCODER_CONTEXT, tile, block * BLOCK_HEADS + head);
#pragma unroll 1
    for (uint upper = 0; upper < 2; upper++) {
        const uint row = upper * 8 + LANE / 4, query = tile.index * TRIVET_QUERY_TILE + row;
        lane_block results;
#pragma unroll
        for (uint quad = 0; quad < QUADS; quad++) unpack(kept_quad(upper, quad), results[quad]);
        turn_block(results);
        const float own = largest_of_lanes(own_largest(results));
        if (LANE % 4 == 0) largest[slot][block][row] = own;
        __syncthreads();
        float of_all = 0.0F;
#pragma unroll
        for (const auto &of_block : largest[slot]) of_all = fmax(of_all, of_block[row]);
        const trivet_rounding rounding = trivet_int8_rounding(of_all);
        if (index < p.tiles && query < tile.length) {
            if (block == 0 && LANE % 4 == 0)
                AT(float, scratch, p.inner_scales)[tile.start + query] = rounding.scale;
            store_codes(AT(uint4, scratch, p.inner_codes), tile.start + query, block, HEAD_BLOCKS,
                        results, rounding.factor);
        }
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
