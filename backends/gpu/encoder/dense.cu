/* Dense steps for many tokens, on tensor cores. It comes after rows.cl and hopper.cuh.
 *
 * A work-group multiplies a tile of tokens by a tile of weights. Their blocks pass through a ring
 * of STAGES stages in shared memory. Two work-groups share a multiprocessor where they fit, so that
 * one multiplies while the other waits for memory or stores its results.
 *
 * Warp w has 16 tokens from 16 w. Its lane 4 g + t gets tokens g and g + 8, and in each 16 outputs
 * the four from 4 t. */

#define STAGE_VECTORS (2 * TRIVET_TILE_VECTORS)
#define QUADS (TRIVET_CODE_TILE / 16) /* of a lane's outputs */
#define SLABS (TRIVET_CODE_TILE / 8)

#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || (defined(TRIVET_STAND_IN) && __CUDA_ARCH__ == 900)
/* One thread has the copy engine fill each stage, and warp groups multiply it where it is. */
struct stage_ring {
    uint4 *stages;
    ulong *filled;
    uint first_slab;

    __device__ __forceinline__ explicit stage_ring(uint4 *memory) {
        TRIVET_SHARED ulong barriers[STAGES];
        stages = memory, filled = barriers;
        /* The shuffle tells the compiler that a warp's threads all have the same one. */
        first_slab = __shfl_sync(~0U, threadIdx.x / 128 * SLABS / 2, 0);
        if (threadIdx.x == 0) {
            for (ulong &each : barriers) trivet_mbarrier_init(&each, 1);
            trivet_show_copies();
        }
        __syncthreads();
    }

    __device__ __forceinline__ void fill(uint stage, const uint4 *tokens, const uint4 *weights,
                                         bool exists) {
        if (exists && threadIdx.x == 0)
            trivet_copy_pair(stages + stage * STAGE_VECTORS, tokens, weights, TRIVET_TILE_VECTORS,
                             &filled[stage]);
    }

    __device__ __forceinline__ void multiply(uint stage, uint lap, int (&sums)[64]) {
        const uint4 *tokens = stages + stage * STAGE_VECTORS + first_slab * TRIVET_SLAB_VECTORS;
        const uint4 *weights = stages + stage * STAGE_VECTORS + TRIVET_TILE_VECTORS;
        trivet_mbarrier_await(&filled[stage], lap % 2);
        trivet_pin_sums(sums);
        trivet_begin_products();
#pragma unroll
        for (uint chunk = 0; chunk < TRIVET_BLOCK_CHUNKS; chunk += 2)
            trivet_wgmma_64x128x32(sums, tokens, TRIVET_SLAB_VECTORS, weights, TRIVET_SLAB_VECTORS,
                                   1, chunk);
        trivet_commit_products();
        trivet_await_products<0>();
        trivet_pin_sums(sums);
    }
};
#else
/* All the threads fill each stage, and warps multiply it through their registers. */
struct stage_ring {
    uint4 *stages;

    /* It commits even where there is nothing to copy, so that each wait counts the same. */
    __device__ __forceinline__ void fill(uint stage, const uint4 *tokens, const uint4 *weights,
                                         bool exists) {
        uint4 *to = stages + stage * STAGE_VECTORS + threadIdx.x;
#pragma unroll
        for (uint at = 0; at < TRIVET_TILE_VECTORS; at += DENSE_THREADS) {
            if (!exists) continue;
            trivet_copy_async(to + at, tokens + threadIdx.x + at);
            trivet_copy_async(to + TRIVET_TILE_VECTORS + at, weights + threadIdx.x + at);
        }
        trivet_commit_copies();
    }

    __device__ __forceinline__ void multiply(uint stage, uint, int (&sums)[64]) {
        /* A slab's chunk is 32 words, which are the lanes' fragments in order. */
        const auto fragment = [&](uint slab, uint chunk) {
            const uint4 *words =
                stages + stage * STAGE_VECTORS + slab * TRIVET_SLAB_VECTORS + chunk * 8;
            return ((const uint *)words)[LANE];
        };
        trivet_await_commits<STAGES - 1>();
        __syncthreads();
#pragma unroll 1
        for (uint chunk = 0; chunk < TRIVET_BLOCK_CHUNKS; chunk += 2) {
            const uint4 tokens =
                make_uint4(fragment(2 * TEAM, chunk), fragment(2 * TEAM + 1, chunk),
                           fragment(2 * TEAM, chunk + 1), fragment(2 * TEAM + 1, chunk + 1));
#pragma unroll
            for (uint slab = 0; slab < SLABS; slab++)
                trivet_mma_16x8x32((int(&)[4])sums[4 * slab], tokens, fragment(SLABS + slab, chunk),
                                   fragment(SLABS + slab, chunk + 1));
        }
    }
};
#endif

TRIVET_INLINE void multiply_tiles(ENCODER_ARGUMENTS, int (&sums)[64]) {
    TRIVET_DYNAMIC_SHARED(uint4, memory);
    stage_ring ring{memory};
    const uint plane = p.dense.inputs / TRIVET_CODE_TILE * TRIVET_TILE_VECTORS;
    const uint4 *tokens = token_codes(ENCODER_CONTEXT) + GROUP_IN_TURN(1) * PLANES * plane;
    const uint4 *weights = weight_codes(resident, p.dense) + blockIdx.x * PLANES * plane;
    uint coming_round = 0, coming = 0;
    const auto fill_next = [&](uint stage) {
        ring.fill(stage, tokens + (coming_round / 2 * plane + coming),
                  weights + (coming_round % 2 * plane + coming), coming_round < ROUNDS);
        coming += TRIVET_TILE_VECTORS;
        if (coming == plane) coming = 0, coming_round++;
    };
#pragma unroll
    for (uint stage = 0; stage < STAGES; stage++) fill_next(stage);

    uint stage = 0, lap = 0;
#pragma unroll 1
    for (uint round = 0; round < ROUNDS; round++) {
        if (round % 2) {
#pragma unroll
            for (int &sum : sums) sum = shifted(sum);
        }
        uint done = 0;
#pragma unroll 1
        do {
            ring.multiply(stage, lap, sums);
            if (coming_round < ROUNDS) __syncthreads();
            fill_next(stage);
            if (++stage == STAGES) stage = 0, lap++;
            done += TRIVET_TILE_VECTORS;
        } while (done < plane);
    }
}

TRIVET_INLINE uint lane_token(const trivet_encoder_parameters &p, uint upper) {
    return GROUP_IN_TURN(1) * TRIVET_CODE_TILE + TEAM * 16 + upper * 8 + LANE / 4;
}

TRIVET_INLINE uint lane_output() { return blockIdx.x * TRIVET_CODE_TILE + LANE % 4 * 4; }

/* Computes the tile, and passes each of the lane's quads of outputs to take(upper, quad, values).
 */
template <bool GELU, class Take> TRIVET_INLINE void compute_tile(ENCODER_ARGUMENTS, Take take) {
    const float token_scales[2] = {token_scale(ENCODER_CONTEXT, lane_token(p, 0)),
                                   token_scale(ENCODER_CONTEXT, lane_token(p, 1))};
    int sums[64] = {};
    multiply_tiles(ENCODER_CONTEXT, sums);
    const float *numbers = AT(const float, resident, p.dense.weights) + lane_output();
#pragma unroll
    for (uint quad = 0; quad < QUADS; quad++) {
        const float4 four_scales = *(const float4 *)(numbers + 16 * quad);
        const float4 four_biases = *(const float4 *)(numbers + p.dense.outputs + 16 * quad);
        const float scales[4] = {four_scales.x, four_scales.y, four_scales.z, four_scales.w};
        const float biases[4] = {four_biases.x, four_biases.y, four_biases.z, four_biases.w};
#pragma unroll
        for (uint upper = 0; upper < 2; upper++) {
            float values[4];
#pragma unroll
            for (uint at = 0; at < 4; at++) {
                values[at] = trivet_dense_output(sums[8 * quad + at / 2 * 4 + upper * 2 + at % 2],
                                                 token_scales[upper], scales[at], biases[at]);
                if (GELU) values[at] = trivet_short_gelu(values[at]);
            }
            take(upper, quad, values);
        }
    }
}

template <bool GELU> TRIVET_INLINE void store_tile(ENCODER_ARGUMENTS) {
    float *results = results_of(ENCODER_CONTEXT, p.step) + lane_output();
    compute_tile<GELU>(ENCODER_CONTEXT, [&](uint upper, uint quad, const float(&values)[4]) {
        *(float4 *)(results + lane_token(p, upper) * p.dense.outputs + 16 * quad) =
            make_float4(values[0], values[1], values[2], values[3]);
    });
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 2

ENCODER_KERNEL(encode_dense, DENSE_THREADS) { store_tile<false>(ENCODER_CONTEXT); }

#if !EXPAND_ROUNDS
ENCODER_KERNEL(encode_expand, DENSE_THREADS) { store_tile<true>(ENCODER_CONTEXT); }
#endif

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
