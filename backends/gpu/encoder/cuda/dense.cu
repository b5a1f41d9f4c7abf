/* Dense steps for many tokens, on tensor cores. It comes after blocks.cu and ring.cu.
 *
 * A work-group has TILES tiles of weights, and multiplies some tiles of tokens by them in turn. The
 * next tile's blocks arrive while it finishes its results. With one tile of weights, two
 * work-groups share a multiprocessor where they fit. */

TRIVET_INLINE uint padded_tokens(const trivet_encoder_parameters &p) {
    return (p.tokens + TRIVET_CODE_TILE - 1) / TRIVET_CODE_TILE * TRIVET_CODE_TILE;
}

/* Bit b of a work-group's mask stands for the tile of tokens b gridDim.y + blockIdx.y. */
TRIVET_INLINE uint whole_mask(const trivet_encoder_parameters &p) {
    const uint tiles = padded_tokens(p) / TRIVET_CODE_TILE;
    return ~0U >> (TRIVET_MOST_GROUP_TILES - 1 - (tiles - 1 - blockIdx.y) / gridDim.y);
}

TRIVET_INLINE uint first_tile_of(const trivet_encoder_parameters &p, uint mask) {
    const uint index = (31 - __clz(mask & -mask)) * gridDim.y + blockIdx.y;
    return p.reversed ? padded_tokens(p) / TRIVET_CODE_TILE - 1 - index : index;
}

template <uint TILES> struct tile_products {
    stage_ring<TILES> ring;
    const uint4 *all_tokens, *weights;
    uint plane;                                     /* the vectors of one plane of a tile */
    uint coming_mask, coming_round = 0, coming = 0; /* what the ring gets next */
    uint fills = 0, stage = 0, lap = 0;
    const float *scales, *biases;

    /* Of the last tile that was multiplied. */
    uint tokens[2];
    float token_scales[2];
    int sums[TILES][64];

    __device__ __forceinline__ tile_products(ENCODER_ARGUMENTS, uint mask) : coming_mask(mask) {
        plane = p.dense.inputs / TRIVET_CODE_TILE * TRIVET_TILE_VECTORS;
        all_tokens = token_codes(ENCODER_CONTEXT);
        weights = weight_codes(resident, p.dense) + blockIdx.x * TILES * PLANES * plane;
        scales = AT(const float, resident, p.dense.weights) + blockIdx.x * TILES * TRIVET_CODE_TILE;
        biases = scales + p.dense.outputs;
#pragma unroll 1
        for (uint each = 0; each < STAGES; each++) fill(p, each);
        ring.start(scales, biases);
    }

    __device__ __forceinline__ void fill(const trivet_encoder_parameters &p, uint to) {
        /* If a tile just fills the ring, each stage keeps its weights. */
        const bool has_weights =
            fills++ >= STAGES && ROUNDS * plane == STAGES * TRIVET_TILE_VECTORS;
        ring.fill(
            to,
            all_tokens +
                ((first_tile_of(p, coming_mask) * PLANES + coming_round / 2) * plane + coming),
            weights + (coming_round % 2 * plane + coming), PLANES * plane, coming_mask,
            has_weights);
        coming += TRIVET_TILE_VECTORS;
        if (coming == plane) coming = 0, coming_round++;
        if (coming_round == ROUNDS) coming_round = 0, coming_mask &= coming_mask - 1;
    }

    /* Multiplies the mask's first tile, which must be the next of those that it was made with. */
    __device__ __forceinline__ void multiply(ENCODER_ARGUMENTS, uint mask) {
#pragma unroll
        for (uint upper = 0; upper < 2; upper++) {
            tokens[upper] =
                first_tile_of(p, mask) * TRIVET_CODE_TILE + TEAM * 16 + upper * 8 + LANE / 4;
            token_scales[upper] = token_scale(ENCODER_CONTEXT, tokens[upper]);
        }
#pragma unroll
        for (uint at = 0; at < TILES * 64; at++) sums[at / 64][at % 64] = 0;
#pragma unroll 1
        for (uint round = 0; round < ROUNDS; round++) {
            if (round % 2) {
#pragma unroll
                for (uint at = 0; at < TILES * 64; at++)
                    sums[at / 64][at % 64] = shifted(sums[at / 64][at % 64]);
            }
            uint done = 0;
#pragma unroll 1
            do {
                ring.multiply(stage, lap, sums);
                if (coming_mask) __syncthreads();
                fill(p, stage);
                if (++stage == STAGES) stage = 0, lap++;
                done += TRIVET_TILE_VECTORS;
            } while (done < plane);
        }
    }

    /* Gives a tile's outputs for the lane's two tokens. */
    template <bool GELU>
    __device__ __forceinline__ void finish(uint tile, lane_block &lower, lane_block &upper) const {
#pragma unroll
        for (uint quad = 0; quad < QUADS; quad++) {
            float scale[4], bias[4];
            load_quad(scales, tile * QUADS + quad, scale);
            load_quad(biases, tile * QUADS + quad, bias);
#pragma unroll
            for (uint each = 0; each < 8; each++) {
                const uint token = each / 4, at = each % 4;
                const float value =
                    trivet_dense_output(sums[tile][8 * quad + at / 2 * 4 + token * 2 + at % 2],
                                        token_scales[token], scale[at], bias[at]);
                (token ? upper : lower)[quad][at] = GELU ? trivet_short_gelu(value) : value;
            }
        }
    }
};

/* For each tile, calls take(the mask of those that are left, the lane's tokens, their outputs). */
template <bool GELU, class Take>
TRIVET_INLINE void compute_blocks(ENCODER_ARGUMENTS, uint mask, Take take) {
    tile_products<1> products{ENCODER_CONTEXT, mask};
#pragma unroll 1
    do {
        lane_block results[2];
        products.multiply(ENCODER_CONTEXT, mask);
        products.finish<GELU>(0, results[0], results[1]);
        take(mask, products.tokens, results);
    } while (mask &= mask - 1);
}

template <bool GELU> TRIVET_INLINE void store_blocks(ENCODER_ARGUMENTS) {
    float *rows = results_of(ENCODER_CONTEXT, p.step) + blockIdx.x * TRIVET_CODE_TILE;
    compute_blocks<GELU>(ENCODER_CONTEXT, whole_mask(p),
                         [&](uint, const uint(&tokens)[2], lane_block(&results)[2]) {
#pragma unroll
                             for (uint each = 0; each < 2 * QUADS; each++)
                                 store_quad(rows + tokens[each % 2] * p.dense.outputs, each / 2,
                                            results[each % 2][each / 2]);
                         });
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 2

ENCODER_KERNEL(encode_dense, DENSE_THREADS) { store_blocks<false>(ENCODER_CONTEXT); }

#if !EXPAND_ROUNDS
ENCODER_KERNEL(encode_expand, DENSE_THREADS) { store_blocks<true>(ENCODER_CONTEXT); }
#endif

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
