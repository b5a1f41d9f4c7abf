/* A ring of STAGES stages in shared memory, and the products of what they hold. It comes after
 * rows.cl and hopper.cuh.
 *
 * A stage has one block of columns, of a tile of tokens and of TILES tiles of weights. Warp w
 * multiplies 16 tokens from 16 w. Every thread must make each call. `fill` does nothing unless the
 * block `exists`, and copies only the tokens if the stage already `has_weights`. */

#define SLABS (TRIVET_CODE_TILE / 8)

#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || (defined(TRIVET_STAND_IN) && __CUDA_ARCH__ == 900)
/* One thread has the copy engine fill each stage, and warp groups multiply it where it is. */
template <uint TILES> struct stage_ring {
    static constexpr uint STAGE_VECTORS = (1 + TILES) * TRIVET_TILE_VECTORS;
    uint4 *stages;
    ulong *filled;
    uint first_slab;

    __device__ __forceinline__ stage_ring() {
        TRIVET_DYNAMIC_SHARED(uint4, memory);
        TRIVET_SHARED ulong barriers[STAGES];
        stages = memory, filled = barriers;
        /* The shuffle tells the compiler that a warp's threads all have the same one. */
        first_slab = __shfl_sync(~0U, threadIdx.x / 128 * SLABS / 2, 0);
        if (threadIdx.x == 0) {
            for (ulong &each : barriers) trivet_mbarrier_init(&each, 1);
            trivet_show_copies();
        }
    }

    __device__ __forceinline__ void fill(uint stage, const uint4 *tokens, const uint4 *weights,
                                         uint tile_vectors, bool exists, bool has_weights) {
        if (!exists || threadIdx.x != 0) return;
        uint4 *to = stages + stage * STAGE_VECTORS;
        trivet_mbarrier_expect(&filled[stage], has_weights ? TRIVET_TILE_VECTORS : STAGE_VECTORS);
        trivet_copy_in_bulk(to, tokens, TRIVET_TILE_VECTORS, &filled[stage]);
        if (has_weights) return;
#pragma unroll
        for (uint tile = 0; tile < TILES; tile++)
            trivet_copy_in_bulk(to + (1 + tile) * TRIVET_TILE_VECTORS,
                                weights + tile * tile_vectors, TRIVET_TILE_VECTORS, &filled[stage]);
    }

    /* Copies the outputs' scales and bias to shared memory while the first stages fill. */
    __device__ __forceinline__ void start(const float *&scales, const float *&biases) {
        constexpr uint VECTORS = TILES * TRIVET_CODE_TILE / 4;
        TRIVET_SHARED float4 numbers[2 * VECTORS];
        if (threadIdx.x < 2 * VECTORS)
            numbers[threadIdx.x] =
                ((const float4 *)(threadIdx.x < VECTORS ? scales : biases))[threadIdx.x % VECTORS];
        scales = (const float *)numbers, biases = (const float *)(numbers + VECTORS);
        __syncthreads();
    }

    __device__ __forceinline__ void multiply(uint stage, uint lap, int (&sums)[TILES][64]) {
        const uint4 *start = stages + stage * STAGE_VECTORS;
        trivet_mbarrier_await(&filled[stage], lap % 2);
#pragma unroll
        for (auto &each : sums) trivet_pin_sums(each);
        trivet_begin_products();
#pragma unroll
        for (uint at = 0; at < TILES * TRIVET_BLOCK_CHUNKS / 2; at++)
            trivet_wgmma_64x128x32(sums[at % TILES], start + first_slab * TRIVET_SLAB_VECTORS,
                                   TRIVET_SLAB_VECTORS,
                                   start + (1 + at % TILES) * TRIVET_TILE_VECTORS,
                                   TRIVET_SLAB_VECTORS, 1, at / TILES * 2);
        trivet_commit_products();
        trivet_await_products<0>();
#pragma unroll
        for (auto &each : sums) trivet_pin_sums(each);
    }
};
#else
/* All the threads fill each stage, and warps multiply it through their registers. */
template <uint TILES> struct stage_ring {
    static_assert(TILES == 1, "only Hopper has the shared memory for more");
    static constexpr uint STAGE_VECTORS = 2 * TRIVET_TILE_VECTORS;
    uint4 *stages;

    __device__ __forceinline__ stage_ring() {
        TRIVET_DYNAMIC_SHARED(uint4, memory);
        stages = memory;
    }

    /* It commits even where there is nothing to copy, so that each wait counts the same. */
    __device__ __forceinline__ void fill(uint stage, const uint4 *tokens, const uint4 *weights,
                                         uint, bool exists, bool has_weights) {
        uint4 *to = stages + stage * STAGE_VECTORS + threadIdx.x;
#pragma unroll
        for (uint at = 0; at < TRIVET_TILE_VECTORS; at += DENSE_THREADS) {
            if (!exists) continue;
            trivet_copy_async(to + at, tokens + threadIdx.x + at);
            if (!has_weights)
                trivet_copy_async(to + TRIVET_TILE_VECTORS + at, weights + threadIdx.x + at);
        }
        trivet_commit_copies();
    }

    /* The stages may take all the shared memory, so scales and bias stay where they are. */
    __device__ __forceinline__ void start(const float *&, const float *&) {}

    __device__ __forceinline__ void multiply(uint stage, uint, int (&sums)[1][64]) {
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
                trivet_mma_16x8x32((int(&)[4])sums[0][4 * slab], tokens,
                                   fragment(SLABS + slab, chunk),
                                   fragment(SLABS + slab, chunk + 1));
        }
    }
};
#endif
