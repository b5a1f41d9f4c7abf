/* The int8 screen on tensor cores.
 *
 * A warp multiplies 16 or 64 queries by 32 or 64 rows with m16n8k32 products, and never waits for
 * another warp. The order of dimensions within a product is free, so both operands are laid out to
 * make a lane's 16-byte loads its fragments. In a stride of four chunks, lane 4 g + t loads:
 *
 *   rows     chunk t of row g of a slab of 8: two words for each of two products
 *   queries  the same words of queries g and g + 8 of a block of 16: one load for each product
 *
 * The lane is then left with the sums of rows 2 t and 2 t + 1 of each slab, for each of its
 * queries. */

#define WARP 32
#define BLOCK_QUERIES 16
#define WIDE_BLOCKS (WIDE_QUERIES / BLOCK_QUERIES)
#define SLAB_ROWS 8
#define GROUP_SLABS 4
#define QUERY_STRIDE (2 * WIDE_BLOCKS * WARP) /* uint4s in one stride of 64 queries */
#define ROW_STRIDE (TRIVET_STRIDE_CHUNKS * RUN_ROWS)

TRIVET_INLINE ulong code_word_at(const trivet_search_parameters p, uint query, uint word) {
    const ulong stride =
        (ulong)(query / WIDE_QUERIES) * (p.code_chunks / TRIVET_STRIDE_CHUNKS) + word / 16;
    const uint load = query / BLOCK_QUERIES % WIDE_BLOCKS * 2 + word / 2 % 2;
    const uint lane = query % 8 * 4 + word / 4 % 4;
    return (stride * QUERY_STRIDE + load * WARP + lane) * 4 + word % 2 * 2 + query / 8 % 2;
}

/* The sums of one block of queries and one group of rows. */
struct products {
    int slabs[GROUP_SLABS][4];

    /* For the lane's query g + 8 * upper and the index-th of its eight rows. */
    __device__ __forceinline__ int at(int upper, int index) const {
        return slabs[index / 2][2 * upper + index % 2];
    }
};

/* Returns the lane's index-th row within its group, less the lane's offset of 2 t. */
TRIVET_INLINE int lane_row(int index) { return index / 2 * SLAB_ROWS + index % 2; }

/* Points to this lane's first codes in a group. Its slabs are slab_step apart. */
TRIVET_INLINE const uint4 *lane_codes(SEARCH_ARGUMENTS, uint group) {
    const uint lane = threadIdx.x % WARP;
    return row_codes(SEARCH_CONTEXT, first_row_of(p, group) + lane / 4) + lane % 4 * RUN_ROWS;
}

TRIVET_INLINE uint slab_step(const trivet_search_parameters &p) {
    return RUN_ROWS <= SLAB_ROWS ? SLAB_ROWS * p.chunks : SLAB_ROWS;
}

/* The two highest bounds, with their row numbers in their low bits. */
struct top_two {
    float best, second;
};

TRIVET_INLINE float key_of(float bound, uint row) {
    /* threadIdx.y is 0, but keeps the mask in a register: one instruction then clears and sets. */
    return as_float((as_uint(bound) & (~(TRIVET_GROUP_ROWS - 1) + threadIdx.y)) | row);
}

TRIVET_INLINE uint2 summary_of(top_two top) {
    return make_uint2((trivet_order(top.best) & ~(TRIVET_GROUP_ROWS - 1)) |
                          trivet_summary_row(as_uint(top.best)),
                      trivet_order(top.second));
}

TRIVET_INLINE top_two top_of(float a, float b) { return {fmaxf(a, b), fminf(a, b)}; }

TRIVET_INLINE top_two join(top_two a, top_two b) {
    return {fmaxf(a.best, b.best), fmaxf(fminf(a.best, b.best), fmaxf(a.second, b.second))};
}

/* Two lanes that differ in `bit` each hold half of `low` and `high`. Each returns one, joined. */
TRIVET_INLINE top_two trade(top_two low, top_two high, uint bit) {
    const bool keeps_high = threadIdx.x & bit;
    const top_two given = keeps_high ? low : high;
    return join(keeps_high ? high : low,
                {__shfl_xor_sync(~0U, given.best, bit), __shfl_xor_sync(~0U, given.second, bit)});
}

/* One array of trivet_tile_bounds, for the lane's eight rows. */
struct eight {
    float values[8];

    __device__ __forceinline__ void load(const float *from) {
#pragma unroll
        for (int index = 0; index < 8; index += 2) {
            const float2 two = *(const float2 *)(from + lane_row(index));
            values[index] = two.x;
            values[index + 1] = two.y;
        }
    }
};

struct lane_rows {
    eight scale, residual, norm, along, terms;
};

/* `GENERAL` is whether any row has a term or is masked. */
template <bool GENERAL>
TRIVET_INLINE top_two bound_lane_rows(const products &sums, int upper, const lane_rows &rows,
                                      trivet_query_bounds query, uint mask) {
    float keys[8];
#pragma unroll
    for (int row = 0; row < 8; row++) {
        float bound =
            trivet_bound(sums.at(upper, row), query, rows.scale.values[row],
                         rows.residual.values[row], rows.norm.values[row], rows.along.values[row]);
        if (GENERAL)
            bound = mask >> lane_row(row) & 1 ? bound + rows.terms.values[row] : TRIVET_NEVER;
        keys[row] = key_of(bound, lane_row(row));
    }
    top_two top = top_of(keys[0], keys[1]);
#pragma unroll
    for (int row = 2; row < 8; row += 2) top = join(top, top_of(keys[row], keys[row + 1]));
    top.best = as_float(as_uint(top.best) | threadIdx.x % 4 * 2);
    return top;
}

/* Leaves lanes t = 0, 1 with halves of query g's summary, and t = 2, 3 with query g + 8's. */
template <int BLOCKS, bool GENERAL>
TRIVET_INLINE void bound_group(SEARCH_ARGUMENTS, const products (&sums)[BLOCKS], uint first_query,
                               uint group, top_two (&out)[BLOCKS]) {
    const uint offset = threadIdx.x % 4 * 2;
    const uint row = first_row_of(p, group) + offset;
    const float *numbers = row_scale(SEARCH_CONTEXT, row);
    lane_rows rows = {};
    rows.scale.load(numbers + TRIVET_BOUNDS_SCALE);
    rows.residual.load(numbers + TRIVET_BOUNDS_RESIDUAL);
    rows.norm.load(numbers + TRIVET_BOUNDS_NORM);
    rows.along.load(numbers + TRIVET_BOUNDS_ALONG);
    if (GENERAL && p.has_terms)
        rows.terms.load(AT(const float, scratch, p.terms) + group * TRIVET_GROUP_ROWS + offset);
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
        top_two tops[2];
#pragma unroll
        for (int upper = 0; upper < 2; upper++) {
            const uint query =
                first_query + block * BLOCK_QUERIES + upper * 8 + threadIdx.x % WARP / 4;
            const trivet_query_bounds *factors = &prepared_query(SEARCH_CONTEXT, query)->bounds;
            const float4 four = *(const float4 *)factors;
            const trivet_query_bounds loaded = {four.x, four.y, four.z, four.w, factors->offset};
            const uint mask = GENERAL ? group_mask(SEARCH_CONTEXT, query, group) >> offset : 0;
            tops[upper] = bound_lane_rows<GENERAL>(sums[block], upper, rows, loaded, mask);
        }
        out[block] = trade(tops[0], tops[1], 2);
    }
}

template <int GROUPS, int BLOCKS>
TRIVET_INLINE void summarise(SEARCH_ARGUMENTS, char *output, const products (&sums)[GROUPS][BLOCKS],
                             uint first_query, uint group) {
    const uint first_row = first_row_of(p, group);
    const bool is_plain = !p.mask_count && !p.has_terms && first_row >= p.first_row &&
                          first_row + GROUPS * TRIVET_GROUP_ROWS <= p.end_row;
    top_two halves[GROUPS][BLOCKS];
    if (is_plain) {
#pragma unroll
        for (int at = 0; at < GROUPS; at++)
            bound_group<BLOCKS, false>(SEARCH_CONTEXT, sums[at], first_query, group + at,
                                       halves[at]);
    } else {
#pragma unroll
        for (int at = 0; at < GROUPS; at++)
            bound_group<BLOCKS, true>(SEARCH_CONTEXT, sums[at], first_query, group + at,
                                      halves[at]);
    }
    const uint lane = threadIdx.x % WARP;
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
        const top_two top = trade(halves[0][block], halves[GROUPS - 1][block], 1);
        const uint query = first_query + block * BLOCK_QUERIES + lane / 2 % 2 * 8 + lane / 4;
        if (query < p.count && lane % 2 < GROUPS)
            summaries_of(scratch, output, p, query)[group + lane % 2] = summary_of(top);
    }
}

/* For up to 16 queries, where memory bandwidth is the limit. A warp keeps many loads in flight. */
SEARCH_KERNEL(screen_narrow, NARROW_THREADS) {
    const uint group = (blockIdx.x * NARROW_THREADS + threadIdx.x) / WARP;
    if (group >= p.tiles * TILE_GROUPS) return;
    const uint4 *rows = lane_codes(SEARCH_CONTEXT, group);
    const uint4 *queries = AT(const uint4, scratch, p.screen_codes) + threadIdx.x % WARP;
    products sums[1][1] = {};
    for (int left = p.weight != 0 ? p.code_chunks / TRIVET_STRIDE_CHUNKS : 0; left > 0;
         left -= NARROW_STRIDES) {
        uint4 slabs[NARROW_STRIDES][GROUP_SLABS] = {};
#pragma unroll
        for (int at = 0; at < NARROW_STRIDES * GROUP_SLABS; at++)
            if (at / GROUP_SLABS < left)
                slabs[at / GROUP_SLABS][at % GROUP_SLABS] =
                    rows[at % GROUP_SLABS * slab_step(p) + at / GROUP_SLABS * ROW_STRIDE];
#pragma unroll
        for (int at = 0; at < NARROW_STRIDES; at++) {
            if (at >= left) break;
            const uint4 first = queries[at * QUERY_STRIDE];
            const uint4 second = queries[at * QUERY_STRIDE + WARP];
#pragma unroll
            for (int slab = 0; slab < GROUP_SLABS; slab++) {
                trivet_mma_16x8x32(sums[0][0].slabs[slab], first, slabs[at][slab].x,
                                   slabs[at][slab].y);
                trivet_mma_16x8x32(sums[0][0].slabs[slab], second, slabs[at][slab].z,
                                   slabs[at][slab].w);
            }
        }
        rows += NARROW_STRIDES * ROW_STRIDE;
        queries += NARROW_STRIDES * QUERY_STRIDE;
    }
    summarise(SEARCH_CONTEXT, output, sums, 0, group);
}

#define QUERY_VECTORS (WIDE_QUERIES * p.code_chunks) /* uint4s of one warp's queries */
#define TILE_SLABS (TILE_GROUPS * GROUP_SLABS)

/* Points to the warp's queries, after copying them to shared memory if the launch has room. */
TRIVET_INLINE const uint4 *stage_queries(SEARCH_ARGUMENTS, uint query_warp) {
    const uint4 *queries = AT(const uint4, scratch, p.screen_codes) +
                           (ulong)blockIdx.y * p.query_warps * QUERY_VECTORS;
    TRIVET_DYNAMIC_SHARED(uint4, staged);
    if (p.stages_queries) {
        const uint warps =
            min(p.query_warps, p.padded_count / WIDE_QUERIES - blockIdx.y * p.query_warps);
#pragma unroll 8
        for (uint at = threadIdx.x; at < warps * QUERY_VECTORS; at += WIDE_THREADS)
            staged[at] = queries[at];
        __syncthreads();
        queries = staged;
    }
    return queries + query_warp * QUERY_VECTORS + threadIdx.x % WARP;
}

/* A work-group keeps up to 256 queries and scans the table. Warps with the same rows share them
 * through L1. Rows are loaded one stride ahead, across tile boundaries too. */
SEARCH_KERNEL(screen_wide, WIDE_THREADS) {
    const uint warp = threadIdx.x / WARP;
    const uint row_warps = WIDE_THREADS / WARP / p.query_warps;
    const uint first_query = (blockIdx.y * p.query_warps + warp % p.query_warps) * WIDE_QUERIES;
    const uint4 *queries = stage_queries(SEARCH_CONTEXT, warp % p.query_warps);
    const uint tile_step = gridDim.x * row_warps;
    uint tile = warp / p.query_warps * gridDim.x + blockIdx.x;
    if (first_query >= p.count || tile >= p.tiles) return;

    const uint4 *rows = lane_codes(SEARCH_CONTEXT, tile * TILE_GROUPS);
    const uint strides = p.weight != 0 ? p.code_chunks / TRIVET_STRIDE_CHUNKS : 0;
    uint4 slabs[TILE_SLABS];
#pragma unroll
    for (uint slab = 0; slab < TILE_SLABS; slab++) slabs[slab] = rows[slab * slab_step(p)];
    for (; tile < p.tiles; tile += tile_step) {
        const uint4 *next_rows = lane_codes(
            SEARCH_CONTEXT, (tile + tile_step < p.tiles ? tile + tile_step : tile) * TILE_GROUPS);
        products sums[TILE_GROUPS][WIDE_BLOCKS] = {};
#pragma unroll 1
        for (uint stride = 0; stride < strides; stride++) {
            const uint4 *coming =
                stride + 1 < strides ? rows + (stride + 1) * ROW_STRIDE : next_rows;
            uint4 fragments[2 * WIDE_BLOCKS];
#pragma unroll
            for (uint load = 0; load < 2 * WIDE_BLOCKS; load++)
                fragments[load] = queries[stride * QUERY_STRIDE + load * WARP];
#pragma unroll
            for (uint slab = 0; slab < TILE_SLABS; slab++) {
                products(&group)[WIDE_BLOCKS] = sums[slab / GROUP_SLABS];
#pragma unroll
                for (uint block = 0; block < WIDE_BLOCKS; block++)
                    trivet_mma_16x8x32(group[block].slabs[slab % GROUP_SLABS], fragments[2 * block],
                                       slabs[slab].x, slabs[slab].y);
#pragma unroll
                for (uint block = 0; block < WIDE_BLOCKS; block++)
                    trivet_mma_16x8x32(group[block].slabs[slab % GROUP_SLABS],
                                       fragments[2 * block + 1], slabs[slab].z, slabs[slab].w);
                slabs[slab] = coming[slab * slab_step(p)];
            }
        }
        summarise(SEARCH_CONTEXT, output, sums, first_query, tile * TILE_GROUPS);
        rows = next_rows;
    }
}
