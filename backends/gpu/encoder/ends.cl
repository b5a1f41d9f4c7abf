/* The first and the last kernel of a piece. It comes after rows.cl. */

/* A team takes a token. The input may be across the bus, so the tables move to scratch here. */
ENCODER_KERNEL(encode_embed, THREADS) {
    const uint thread = get_group_id(0) * THREADS + get_local_id(0);
    const uint token = thread / TRIVET_LANES;
    if (token >= p.tokens) return;
    const uint2 rows = AT(const uint2, input, 0)[token];
    __global const uint *tables = AT(const uint, input, sizeof(uint2) * p.tokens);
    if (thread < p.table_words) AT(uint, scratch, p.tables)[thread] = tables[thread];
    if (thread < TRIVET_COUNTERS) AT(uint, scratch, p.counters)[thread * TRIVET_COUNTER_WORDS] = 0;

    __global const short *word = AT(const short, resident, p.words) + (ulong)rows.x * STRIDE;
    __global const float *position =
        AT(const float, resident, p.positions) + (ulong)rows.y * STRIDE;
    const float scale = AT(const float, resident, p.word_scales)[rows.x];
    __global float *row = AT(float, scratch, p.product) + token * STRIDE;
    TRIVET_UNROLL
    for (uint at = 0; at < X_VALUES; at++) {
        const uint column = at * TRIVET_LANES + LANE;
        row[column] = trivet_fma((float)word[column], scale, position[column]);
    }
}

#define POOLED_VALUES ((STRIDE + THREADS - 1) / THREADS)

/* A work-group takes a text. Its teams apply the last norm to a token each, and then every thread
 * takes some columns through those tokens in order. */
ENCODER_KERNEL(encode_pool, THREADS) {
    TRIVET_SHARED float4 exchange[THREADS / 4];
    TRIVET_SHARED float rows[TEAMS * STRIDE];
    const uint text = get_group_id(0);
    __global const uint *starts =
        AT(uint, scratch, p.tables + sizeof(trivet_query_tile) * p.tiles) + text;
    const uint start = starts[0];
    const uint count = p.pooling == TRIVET_POOLING_FIRST ? 1 : starts[1] - start;
    float values[X_VALUES];
    float pooled[POOLED_VALUES];
    TRIVET_UNROLL
    for (uint at = 0; at < POOLED_VALUES; at++)
        pooled[at] = p.pooling == TRIVET_POOLING_MAX ? -INFINITY : 0.0F;
    for (uint first = 0; first < count; first += TEAMS) {
        normalise(ENCODER_CONTEXT, exchange, p.step, start + first + TEAM, first + TEAM < count,
                  false, values);
        TRIVET_UNROLL
        for (uint at = 0; at < X_VALUES; at++)
            rows[TEAM * STRIDE + at * TRIVET_LANES + LANE] = values[at];
        barrier(CLK_LOCAL_MEM_FENCE);
        TRIVET_UNROLL_BY(2)
        for (uint row = 0; row < min(count - first, (uint)TEAMS); row++) {
            TRIVET_UNROLL
            for (uint at = 0; at < POOLED_VALUES; at++) {
                const float value = rows[row * STRIDE + (at * THREADS + get_local_id(0)) % STRIDE];
                pooled[at] =
                    p.pooling == TRIVET_POOLING_MAX ? max(pooled[at], value) : pooled[at] + value;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const float share = p.pooling == TRIVET_POOLING_MEAN ? trivet_divide(1.0F, (float)count) : 1.0F;
    TRIVET_UNROLL
    for (uint at = 0; at < POOLED_VALUES; at++) {
        const uint column = at * THREADS + get_local_id(0);
        if (column < STRIDE) rows[column] = pooled[at] * share;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    TRIVET_UNROLL
    for (uint at = 0; at < X_VALUES; at++) values[at] = rows[at * TRIVET_LANES + LANE];
    const float unit = trivet_unit_factor(sum_of_squares(exchange, values, X_VALUES));
    for (uint column = get_local_id(0); column < p.width; column += THREADS) AT(float, output, 0)
    [text * p.width + column] = trivet_canonical(rows[column] * (p.normalises ? unit : 1.0F));
}
