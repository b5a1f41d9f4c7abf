/* int8's merge or contract, and then the norm and the rounding that follow, so that the product
 * never reaches memory. It comes after dense.cu. int16 spends so long multiplying that it would
 * gain nothing.
 *
 * A work-group has all the outputs of its tokens, which takes a multiprocessor's registers and its
 * shared memory. That limits the kernel to Hopper, and to rows of at most three blocks. */

#define X_BLOCKS (STRIDE / TRIVET_CODE_TILE)

typedef lane_block lane_row[X_BLOCKS];

TRIVET_INLINE void add_quad(const float *row, uint quad, float (&sums)[4]) {
    float values[4];
    load_quad(row, quad, values);
#pragma unroll
    for (uint at = 0; at < 4; at++) sums[at] += values[at];
}

/* The sum of a token's values, or of their squares, in the order of the defined dot product. */
template <bool SQUARES> TRIVET_INLINE float sum_row(const lane_row &row) {
    float sums[2][4] = {};
#pragma unroll
    for (uint each = 0; each < X_BLOCKS * QUADS * 4; each++) {
        const float value = row[each / 4 / QUADS][each / 4 % QUADS][each % 4];
        float &sum = sums[each / 4 % 2][each % 4];
        sum = SQUARES ? trivet_fma(value, value, sum) : sum + value;
    }
    float own[4];
#pragma unroll
    for (uint at = 0; at < 4; at++) {
        own[at] = sums[0][at] + sums[1][at];
        own[at] += swap_lanes(own[at], 2);
        own[at] += swap_lanes(own[at], 1);
    }
    return (own[0] + own[2]) + (own[1] + own[3]);
}

/* Leaves the deviations from the mean, and returns the norm's factor. */
TRIVET_INLINE float centre_row(const trivet_encoder_parameters &p, lane_row &row) {
    const float mean = sum_row<false>(row) * p.inverse_width;
#pragma unroll
    for (uint each = 0; each < X_BLOCKS * QUADS * 4; each++) {
        const uint block = each / 4 / QUADS, column = each / 4 * 16 + LANE % 4 * 4 + each % 4;
        float &value = row[block][each / 4 % QUADS][each % 4];
        value = block == X_BLOCKS - 1 && column >= p.width ? 0.0F : value - mean;
    }
    return trivet_norm_factor(sum_row<true>(row), p.inverse_width, p.epsilon);
}

TRIVET_INLINE void round_lane_row(ENCODER_ARGUMENTS, uint token, lane_row &row) {
    float own = 0.0F;
#pragma unroll
    for (lane_block &block : row) {
        turn_block(block);
        own = fmax(own, own_largest(block));
    }
    const trivet_rounding rounding = trivet_int8_rounding(largest_of_lanes(own));
    if (LANE % 4 == 0) AT(float, scratch, p.scales)[token] = rounding.scale;
#pragma unroll
    for (uint block = 0; block < X_BLOCKS; block++)
        store_codes(AT(uint4, scratch, p.codes), token, block, X_BLOCKS, row[block],
                    rounding.factor);
}

/* Normalises a token, stores it as x, and rounds it. The two arrays of x are one here. */
TRIVET_INLINE void finish_row(ENCODER_ARGUMENTS, const float *numbers, uint token, lane_row &row) {
    const float factor = centre_row(p, row);
#pragma unroll
    for (uint quad = 0; quad < X_BLOCKS * QUADS; quad++) {
        float(&own)[4] = row[quad / QUADS][quad % QUADS];
        float scales[4], biases[4];
        load_quad(numbers, quad, scales);
        load_quad(numbers + STRIDE, quad, biases);
#pragma unroll
        for (uint at = 0; at < 4; at++)
            own[at] = trivet_norm_output(own[at], factor, scales[at], biases[at]);
        store_quad(AT(float, scratch, p.even_x) + token * STRIDE, quad, own);
    }
    round_lane_row(ENCODER_CONTEXT, token, row);
}

/* A warp's rows of x, which replace the ring in shared memory. The copy engine brings them, since
 * so few warps cannot keep enough loads in flight. */
struct warp_rows {
    static constexpr uint ROWS = 16, VECTORS = STRIDE / 4;
    static constexpr uint PADDED = VECTORS + TRIVET_ROW_PADDING / sizeof(uint4);
    const uint4 *stored;
    uint4 *shared;
    ulong *filled;

    __device__ __forceinline__ warp_rows(ENCODER_ARGUMENTS) {
        TRIVET_DYNAMIC_SHARED(uint4, memory);
        TRIVET_SHARED ulong barriers[DENSE_THREADS / TRIVET_LANES];
        const uint warp = warp_index();
        stored = AT(uint4, scratch, p.even_x) +
                 (first_tile_of(p, 1) * TRIVET_CODE_TILE + warp * ROWS) * VECTORS;
        shared = memory + warp * ROWS * PADDED;
        filled = barriers + warp;
        if (LANE != 0) return;
        trivet_mbarrier_init(filled, 1);
        trivet_show_copies();
    }

    __device__ __forceinline__ float *row(uint upper) const {
        return (float *)(shared + (upper * 8 + LANE / 4) * PADDED);
    }

    __device__ __forceinline__ void fetch() const {
        if (LANE != 0) return;
        trivet_mbarrier_expect(filled, ROWS * VECTORS);
#pragma unroll 1
        for (uint at = 0; at < ROWS; at++)
            trivet_copy_in_bulk(shared + at * PADDED, stored + at * VECTORS, VECTORS, filled);
    }
};

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 1

/* A work-group has one tile of tokens. */
ENCODER_KERNEL(encode_dense_norm, DENSE_THREADS) {
    TRIVET_SHARED float4 numbers[2 * STRIDE / 4];
    if (threadIdx.x < 2 * STRIDE / 4)
        trivet_copy_async(numbers + threadIdx.x,
                          (const float4 *)norm_numbers(ENCODER_CONTEXT, p.step + 1) + threadIdx.x);
    tile_products<X_BLOCKS> products{ENCODER_CONTEXT, 1};
    const warp_rows x{ENCODER_CONTEXT};
    products.multiply(ENCODER_CONTEXT, 1);
    trivet_await_copies();
    __syncthreads();
    x.fetch();

    /* The upper token waits in shared memory. */
    lane_row row;
#pragma unroll
    for (uint block = 0; block < X_BLOCKS; block++) {
        lane_block upper;
        products.finish<false>(block, row[block], upper);
        if (block == 0) trivet_mbarrier_await(x.filled, 0);
#pragma unroll
        for (uint quad = 0; quad < QUADS; quad++) {
            add_quad(x.row(0), block * QUADS + quad, row[block][quad]);
            add_quad(x.row(1), block * QUADS + quad, upper[quad]);
            store_quad(x.row(1), block * QUADS + quad, upper[quad]);
        }
    }
    /* Unrolled, this would outgrow the instruction cache and take a third longer. */
#pragma unroll 1
    for (uint done = 0;; done++) {
        finish_row(ENCODER_CONTEXT, (const float *)numbers, products.tokens[0] + 8 * done, row);
        if (done) break;
#pragma unroll
        for (uint quad = 0; quad < X_BLOCKS * QUADS; quad++)
            load_quad(x.row(1), quad, row[quad / QUADS][quad % QUADS]);
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
