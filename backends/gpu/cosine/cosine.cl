/* Cosines of pairs, and of all pairs. */

#define COSINE_KERNEL(name) TRIVET_KERNEL(name, THREADS, trivet_cosine_parameters)

TRIVET_INLINE float scale_of(__global const float *vector, uint dimension,
                             __local float4 *exchange) {
    uint largest = 0;
    for (uint at = get_local_id(0) % TRIVET_LANES; at < dimension; at += TRIVET_LANES)
        largest = max(largest, trivet_magnitude_bits(vector[at]));
    return trivet_vector_scale(team_largest(exchange, largest));
}

/* A team for each pair. */
COSINE_KERNEL(pairs) {
    TRIVET_SHARED float4 exchange[THREADS / 4];
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint pair = get_group_id(0) * TEAMS + get_local_id(0) / TRIVET_LANES;
    const uint dimension = pair < p.a_count ? p.dimension : 0;
    __global const float *a = AT(const float, input, 0) + (ulong)pair * dimension;
    __global const float *b = AT(const float, input, p.b) + (ulong)pair * dimension;
    const float a_scale = scale_of(a, dimension, exchange);
    const float b_scale = scale_of(b, dimension, exchange);
    float product = 0;
    float a_square = 0;
    float b_square = 0;
    for (uint at = lane; at < dimension; at += TRIVET_LANES) {
        const float x = a[at] * a_scale;
        const float y = b[at] * b_scale;
        product = trivet_fma(x, y, product);
        a_square = trivet_fma(x, x, a_square);
        b_square = trivet_fma(y, y, b_square);
    }
    product = team_sum(exchange, product);
    a_square = team_sum(exchange, a_square);
    b_square = team_sum(exchange, b_square);
    if (dimension && lane == 0) AT(float, output, 0)
    [pair] =
        trivet_cosine_of(product, trivet_inverse_norm(a_square), trivet_inverse_norm(b_square));
}

/* A team scales each vector into its column. */
COSINE_KERNEL(scale_vectors) {
    TRIVET_SHARED float4 exchange[THREADS / 4];
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint column = get_group_id(0) * TEAMS + get_local_id(0) / TRIVET_LANES;
    const bool is_a = column < p.a_columns;
    const uint row = is_a ? min(column, p.a_count - 1) : min(column - p.a_columns, p.b_count - 1);
    __global const float *vector =
        AT(const float, input, is_a ? 0 : p.b) + (ulong)row * p.dimension;
    const float scale = scale_of(vector, p.dimension, exchange);
    float square = 0;
    for (uint at = lane; at < p.dimension; at += TRIVET_LANES) {
        const float value = vector[at] * scale;
        AT(float, scratch, 0)[(ulong)at * p.columns + column] = value;
        square = trivet_fma(value, value, square);
    }
    square = team_sum(exchange, square);
    if (lane == 0) AT(float, scratch, p.inverse_norms)[column] = trivet_inverse_norm(square);
}

#define TREE_LEVELS 5
#define TILE_QUADS (TRIVET_COSINE_TILE / 4)

TRIVET_INLINE float4 splat(float value) { return make_float4(value, value, value, value); }

/* One lane's sums for four vectors of `a` by four of `b`. */
TRIVET_INLINE void sum_lane(__global const float4 *a, __global const float4 *b,
                            const trivet_cosine_parameters p, uint lane, float4 *sums) {
    sums[0] = sums[1] = sums[2] = sums[3] = splat(0.0F);
    TRIVET_UNROLL_BY(4)
    for (uint at = lane; at < p.dimension; at += TRIVET_LANES) {
        const float4 x = a[(ulong)at * (p.columns / 4)];
        const float4 y = b[(ulong)at * (p.columns / 4)];
        sums[0] = fma4(splat(x.x), y, sums[0]);
        sums[1] = fma4(splat(x.y), y, sums[1]);
        sums[2] = fma4(splat(x.z), y, sums[2]);
        sums[3] = fma4(splat(x.w), y, sums[3]);
    }
}

/* A thread sums the lanes one at a time, in the order of the tree's leaves, which is bit-reversed
 * order. It then holds at most one pending sum for each level. */
TRIVET_INLINE void dot_quads(__global const float4 *a, __global const float4 *b,
                             const trivet_cosine_parameters p, float4 *sums) {
    float4 waiting[TREE_LEVELS][4];
    for (uint leaf = 0, lane = 0; leaf < TRIVET_LANES; leaf++) {
        sum_lane(a, b, p, lane, sums);
        bool rises = true;
        TRIVET_UNROLL
        for (uint level = 0; level < TREE_LEVELS; level++) {
            const bool is_second = leaf >> level & 1;
            TRIVET_UNROLL
            for (uint at = 0; at < 4; at++) {
                if (rises && is_second) sums[at] = add4(waiting[level][at], sums[at]);
                if (rises && !is_second) waiting[level][at] = sums[at];
            }
            lane ^= rises ? TRIVET_LANES / 2 >> level : 0;
            rises = rises && is_second;
        }
    }
}

COSINE_KERNEL(all_pairs) {
    __global const float *inverse_norms = AT(const float, scratch, p.inverse_norms);
    for (uint square = get_local_id(0); square < TILE_QUADS * TILE_QUADS; square += THREADS) {
        const uint i = get_group_id(1) * TRIVET_COSINE_TILE + square / TILE_QUADS * 4;
        const uint j = get_group_id(0) * TRIVET_COSINE_TILE + square % TILE_QUADS * 4;
        float4 sums[4];
        dot_quads(AT(const float4, scratch, 0) + i / 4,
                  AT(const float4, scratch, 0) + (p.a_columns + j) / 4, p, sums);
        TRIVET_UNROLL
        for (uint at = 0; at < 16; at++) {
            const float4 four = sums[at / 4];
            const float product = at % 4 == 0   ? four.x
                                  : at % 4 == 1 ? four.y
                                  : at % 4 == 2 ? four.z
                                                : four.w;
            const uint row = i + at / 4;
            const uint column = j + at % 4;
            if (row < p.a_count && column < p.b_count) AT(float, output, 0)
            [(ulong)row * p.b_count + column] =
                trivet_cosine_of(product, inverse_norms[row], inverse_norms[p.a_columns + column]);
        }
    }
}
