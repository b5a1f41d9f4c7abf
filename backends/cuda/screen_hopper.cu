/* The wide screen on Hopper, whose warp groups multiply straight from shared memory. It comes after
 * screen.cu and hopper.cuh.
 *
 * A work-group keeps 128 queries. Two of its warp groups take turns on the tensor cores, 128 rows
 * to a pass, so that one computes bounds while the other multiplies. The third feeds each through a
 * ring of stages: a pass's codes, 8 chunks to a stage, then its rows' trivet_tile_bounds. Operands
 * lie as
 *
 *   [slab of 8 queries or rows][chunk][8][16 bytes]
 *
 * Lane 4 g + t gets the sums of columns 2 t and 2 t + 1 of every slab. Rows are placed so that
 * those columns are the whole of group t, which the lane can then summarise without shuffles. */
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(TRIVET_STAND_IN)

#define GROUP_THREADS 128
#define RINGS 2
#define FEEDER_THREADS (GROUP_THREADS / RINGS)
#define HALF_QUERIES 64 /* of one product */
#define PASS_GROUPS 4
#define PASS_SLABS 16
#define STAGE_VECTORS (PASS_SLABS * STAGE_CHUNKS * SLAB_ROWS)
#define NUMBERS_STRIDE \
    9 /* float4s for one number of a group's rows, padded against bank conflicts */

static_assert(RUN_ROWS == 2 && STAGE_CHUNKS == 8, "feeders move pairs of rows, in two halves");

struct ring_barriers {
    ulong full[RING_STAGES], empty[RING_STAGES];
    ulong turn; /* on the tensor cores */
};

/* A thread's place in its ring. */
struct ring_cursor {
    uint4 *stages;
    ring_barriers *barriers;
    uint count;

    __device__ __forceinline__ uint stage() const { return count % RING_STAGES; }
    __device__ __forceinline__ uint parity() const { return count / RING_STAGES % 2; }
    __device__ __forceinline__ uint4 *memory() const { return stages + stage() * STAGE_VECTORS; }

    __device__ __forceinline__ uint4 *begin_filling() const {
        trivet_mbarrier_await(&barriers->empty[stage()], parity() ^ 1);
        return memory();
    }

    __device__ __forceinline__ void end_filling() {
        trivet_mbarrier_arrive_after_copies(&barriers->full[stage()]);
        count++;
    }

    __device__ __forceinline__ const uint4 *take() {
        trivet_mbarrier_await(&barriers->full[stage()], parity());
        const uint4 *taken = memory();
        count++;
        return taken;
    }

    /* Releases the stage that was taken `age` takes ago. The latest has age 1. */
    __device__ __forceinline__ void hand_back(uint age) const {
        trivet_mbarrier_arrive(&barriers->empty[(count - age) % RING_STAGES]);
    }
};

TRIVET_INLINE uint pass_count(const trivet_search_parameters &p) {
    return (p.tiles * TILE_GROUPS + PASS_GROUPS - 1) / PASS_GROUPS;
}

/* A pass's groups past the end repeat the last. */
TRIVET_INLINE uint pass_group(const trivet_search_parameters &p, uint pass, uint at) {
    return min(pass * PASS_GROUPS + at, p.tiles * TILE_GROUPS - 1);
}

/* Each of a ring's two warps fills half the slabs, four chunks at a time. */
TRIVET_INLINE void feed_codes(SEARCH_ARGUMENTS, ring_cursor &ring, uint pass) {
    const uint lane = threadIdx.x % WARP;
    const uint slab = threadIdx.x % FEEDER_THREADS / WARP * (PASS_SLABS / 2);
    const uint row =
        first_row_of(p, pass_group(p, pass, lane % SLAB_ROWS / 2)) + 2 * slab + lane % 2;
    const uint4 *from = row_codes(SEARCH_CONTEXT, row) + lane / SLAB_ROWS * RUN_ROWS;
#pragma unroll 1
    for (uint chunk = 0; chunk < p.code_chunks; chunk += STAGE_CHUNKS) {
        uint4 *to = ring.begin_filling() + slab * STAGE_CHUNKS * SLAB_ROWS + lane;
#pragma unroll
        for (uint at = 0; at < PASS_SLABS; at++)
            trivet_copy_async(to + at * WARP, from + chunk * RUN_ROWS + at / 2 * 2 * p.chunks +
                                                  at % 2 * 4 * RUN_ROWS);
        ring.end_filling();
    }
}

TRIVET_INLINE void feed_numbers(SEARCH_ARGUMENTS, ring_cursor &ring, uint pass) {
    const uint lane = threadIdx.x % WARP;
    const uint group = pass_group(p, pass, lane / 8);
    const float *scales = row_scale(SEARCH_CONTEXT, first_row_of(p, group) + lane % 8 * 4);
    const float *terms =
        AT(const float, scratch, p.terms) + group * TRIVET_GROUP_ROWS + lane % 8 * 4;
    uint4 *to = ring.begin_filling() + lane / 8 * NUMBERS_STRIDE + lane % 8;
#pragma unroll 1
    for (uint at = threadIdx.x % FEEDER_THREADS / WARP; at < 4 + p.has_terms;
         at += FEEDER_THREADS / WARP)
        trivet_copy_async(to + at * PASS_GROUPS * NUMBERS_STRIDE,
                          at < 4 ? scales + at * TILE_ROWS : terms);
    ring.end_filling();
}

/* Past the last query, stale memory is multiplied and the results are ignored. */
TRIVET_INLINE void load_queries(SEARCH_ARGUMENTS, uint4 *to, ulong *loaded) {
    const uint lane = threadIdx.x % WARP;
    for (uint slab = threadIdx.x / WARP; slab < HOPPER_QUERIES / SLAB_ROWS;
         slab += RINGS * GROUP_THREADS / WARP) {
        const uint query = blockIdx.y * HOPPER_QUERIES + slab * SLAB_ROWS + lane % SLAB_ROWS;
        const uint4 *from = query_codes(SEARCH_CONTEXT, query);
        for (uint chunk = lane / SLAB_ROWS; query < p.count && chunk < p.code_chunks;
             chunk += WARP / SLAB_ROWS)
            trivet_copy_async(to + (slab * p.code_chunks + chunk) * SLAB_ROWS + lane % SLAB_ROWS,
                              from + chunk);
    }
    trivet_mbarrier_arrive_after_copies(loaded);
}

/* Returns with the products still running, and their last stage not yet released. */
TRIVET_INLINE void multiply_pass(const trivet_search_parameters &p, ring_cursor &ring,
                                 const uint4 *queries, int (&sums)[2][64]) {
    uint chunk = 0;
#pragma unroll 1
    do {
        const uint4 *rows = ring.take();
        trivet_show_copies();
        trivet_begin_products();
#pragma unroll
        for (uint at = 0; at < STAGE_CHUNKS; at++) {
            const uint step = at / 2 * 2;
            trivet_wgmma_64x128x32(sums[at % 2],
                                   queries + at % 2 * HALF_QUERIES * p.code_chunks +
                                       (chunk + step) * SLAB_ROWS,
                                   p.code_chunks * SLAB_ROWS, rows + step * SLAB_ROWS,
                                   STAGE_CHUNKS * SLAB_ROWS, step ? 1 : chunk);
        }
        trivet_commit_products();
        trivet_await_products<1>();
        if (chunk) ring.hand_back(2);
        chunk += STAGE_CHUNKS;
    } while (chunk < p.code_chunks);
}

#define LANE_QUERIES 4

TRIVET_INLINE uint lane_query(int at) {
    return blockIdx.y * HOPPER_QUERIES + at / 2 * HALF_QUERIES +
           threadIdx.x % GROUP_THREADS / WARP * BLOCK_QUERIES + at % 2 * 8 + threadIdx.x % WARP / 4;
}

/* `numbers` has the scales, residuals, norms, alongs and terms of the lane's group. */
template <bool GENERAL>
TRIVET_INLINE void
bound_whole_group(const int (&sums)[2][64], const float4 *numbers, bool has_terms,
                  const trivet_query_bounds (&queries)[LANE_QUERIES],
                  const uint (&masks)[LANE_QUERIES], top_two (&tops)[LANE_QUERIES]) {
#pragma unroll
    for (int quad = 0; quad < TRIVET_GROUP_ROWS / 4; quad++) {
        float rows[5][4] = {};
#pragma unroll
        for (int at = 0; at < 4 + GENERAL; at++) {
            if (at == 4 && !has_terms) continue;
            const float4 four = numbers[at * PASS_GROUPS * NUMBERS_STRIDE + quad];
            rows[at][0] = four.x, rows[at][1] = four.y, rows[at][2] = four.z, rows[at][3] = four.w;
        }
#pragma unroll
        for (int query = 0; query < LANE_QUERIES; query++) {
            float keys[4];
#pragma unroll
            for (int at = 0; at < 4; at++) {
                const int row = 4 * quad + at;
                float bound = trivet_bound(sums[query / 2][row / 2 * 4 + query % 2 * 2 + row % 2],
                                           queries[query], rows[0][at], rows[1][at], rows[2][at],
                                           rows[3][at]);
                if (GENERAL) bound = masks[query] >> row & 1 ? bound + rows[4][at] : TRIVET_NEVER;
                keys[at] = key_of(bound, row);
            }
            const top_two four = join(top_of(keys[0], keys[1]), top_of(keys[2], keys[3]));
            tops[query] = quad ? join(tops[query], four) : four;
        }
    }
}

TRIVET_INLINE void screen_passes(SEARCH_ARGUMENTS, char *output, ring_cursor ring, uint index,
                                 ulong *next_turn, uint4 *queries, ulong *loaded) {
    load_queries(SEARCH_CONTEXT, queries, loaded);
    trivet_query_bounds factors[LANE_QUERIES];
#pragma unroll
    for (int at = 0; at < LANE_QUERIES; at++)
        factors[at] = prepared_query(SEARCH_CONTEXT, min(lane_query(at), p.count - 1))->bounds;
    trivet_mbarrier_await(loaded, 0);

    int sums[2][64] = {};
    uint turn = index ^ 1;
    for (uint pass = index * gridDim.x + blockIdx.x; pass < pass_count(p);
         pass += RINGS * gridDim.x, turn ^= 1) {
        trivet_mbarrier_await(&ring.barriers->turn, turn);
        trivet_pin_sums(sums[0]);
        trivet_pin_sums(sums[1]);
        multiply_pass(p, ring, queries, sums);
        trivet_mbarrier_arrive(next_turn);

        const uint group = pass_group(p, pass, threadIdx.x % 4);
        const uint first_row = first_row_of(p, pass * PASS_GROUPS);
        const bool is_plain = !p.mask_count && !p.has_terms && first_row >= p.first_row &&
                              first_row + PASS_GROUPS * TRIVET_GROUP_ROWS <= p.end_row;
        uint masks[LANE_QUERIES] = {};
#pragma unroll
        for (int at = 0; at < LANE_QUERIES; at++)
            if (!is_plain) masks[at] = group_mask(SEARCH_CONTEXT, lane_query(at), group);
        trivet_await_products<0>();
        trivet_pin_sums(sums[0]);
        trivet_pin_sums(sums[1]);
        ring.hand_back(1);

        const float4 *numbers = (const float4 *)ring.take() + threadIdx.x % 4 * NUMBERS_STRIDE;
        top_two tops[LANE_QUERIES];
        if (is_plain)
            bound_whole_group<false>(sums, numbers, false, factors, masks, tops);
        else
            bound_whole_group<true>(sums, numbers, p.has_terms, factors, masks, tops);
        ring.hand_back(1);
#pragma unroll
        for (int at = 0; at < LANE_QUERIES; at++)
            if (lane_query(at) < p.count && group == pass * PASS_GROUPS + threadIdx.x % 4)
                summaries_of(scratch, output, p, lane_query(at))[group] = summary_of(tops[at]);
    }
}

/* Registers can be moved between warp groups only in a kernel that has a limit on them. */
#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 1

SEARCH_KERNEL(screen_hopper, HOPPER_THREADS) {
    TRIVET_DYNAMIC_SHARED(uint4, memory);
    TRIVET_SHARED ring_barriers barriers[RINGS];
    TRIVET_SHARED ulong loaded;
    if (threadIdx.x < RINGS) {
        for (uint stage = 0; stage < RING_STAGES; stage++) {
            trivet_mbarrier_init(&barriers[threadIdx.x].full[stage], FEEDER_THREADS);
            trivet_mbarrier_init(&barriers[threadIdx.x].empty[stage], GROUP_THREADS);
        }
        trivet_mbarrier_init(&barriers[threadIdx.x].turn, GROUP_THREADS);
        if (threadIdx.x == 0) trivet_mbarrier_init(&loaded, RINGS * GROUP_THREADS);
    }
    __syncthreads();
    /* The shuffle tells the compiler that a warp's threads all go the same way. */
    const uint warp = __shfl_sync(~0U, threadIdx.x / WARP, 0);
    const bool feeds = warp >= RINGS * GROUP_THREADS / WARP;
    const uint index = warp * WARP / (feeds ? FEEDER_THREADS : GROUP_THREADS) % RINGS;
    ring_cursor ring = {memory + index * RING_STAGES * STAGE_VECTORS, &barriers[index], 0};
    if (feeds) {
        trivet_give_registers();
        for (uint pass = index * gridDim.x + blockIdx.x; pass < pass_count(p);
             pass += RINGS * gridDim.x) {
            feed_codes(SEARCH_CONTEXT, ring, pass);
            feed_numbers(SEARCH_CONTEXT, ring, pass);
        }
        trivet_await_copies();
    } else {
        trivet_take_registers();
        screen_passes(SEARCH_CONTEXT, output, ring, index, &barriers[index ^ 1].turn,
                      memory + RINGS * RING_STAGES * STAGE_VECTORS, &loaded);
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0

#endif
