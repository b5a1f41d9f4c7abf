/* Computes a single row's int8 product, and its similarity in the defined arithmetic. */

#define ROW_THREADS TRIVET_ROW_THREADS
#define LOADS_IN_FLIGHT 12U

/* Where a row's threads add up their lanes, padded against bank conflicts. */
typedef struct shared_sums {
    float4 lanes[SELECT_THREADS / ROW_THREADS][ROW_THREADS + 1];
} shared_sums;

TRIVET_INLINE uint item_of(SEARCH_ARGUMENTS, uint row) {
    return p.segment.has_items ? AT(const uint, resident, p.segment.first_rows)[row]
                               : p.segment.origin + row;
}

TRIVET_INLINE __global const char *stored_rows(SEARCH_ARGUMENTS) {
    return resident + p.segment.rows;
}

TRIVET_INLINE float4 widen4(uint2 halves, float factor) {
    return make_float4(trivet_widen(halves.x) * factor, trivet_widen(halves.x >> 16) * factor,
                       trivet_widen(halves.y) * factor, trivet_widen(halves.y >> 16) * factor);
}

/* Loads up to `count` of a thread's float4s of a row, from index `first`. Rows are rarely in cache,
 * so all the loads are issued before any is used. */
TRIVET_INLINE void load_fours(const trivet_search_parameters p, __global const char *rows,
                              ulong first, uint count, float factor, float4 *values) {
    if (p.has_halves) {
        uint2 halves[LOADS_IN_FLIGHT];
        TRIVET_UNROLL
        for (uint at = 0; at < LOADS_IN_FLIGHT; at++)
            halves[at] = at < count ? (AT(const uint2, rows, 0) + first)[at * ROW_THREADS]
                                    : make_uint2(0U, 0U);
        TRIVET_UNROLL
        for (uint at = 0; at < LOADS_IN_FLIGHT; at++) values[at] = widen4(halves[at], factor);
        return;
    }
    TRIVET_UNROLL
    for (uint at = 0; at < LOADS_IN_FLIGHT; at++)
        values[at] = at < count ? (AT(const float4, rows, 0) + first)[at * ROW_THREADS]
                                : make_float4(0.0F, 0.0F, 0.0F, 0.0F);
}

TRIVET_INLINE float4 add_fours(const trivet_search_parameters p, __global const float4 *query,
                               uint count, const float4 *values, float4 sum) {
    if (p.frame.metric == TRIVET_METRIC_EUCLIDEAN) {
        TRIVET_UNROLL
        for (uint at = 0; at < LOADS_IN_FLIGHT; at++) {
            if (at >= count) continue;
            const float4 gap = subtract4(query[at * ROW_THREADS], values[at]);
            sum = fma4(gap, gap, sum);
        }
        return sum;
    }
    TRIVET_UNROLL
    for (uint at = 0; at < LOADS_IN_FLIGHT; at++)
        if (at < count) sum = fma4(query[at * ROW_THREADS], values[at], sum);
    return sum;
}

/* Returns this thread's four lanes of the sum over a query and a row. */
TRIVET_INLINE float4 sum_row(SEARCH_ARGUMENTS, __global const char *rows, uint query, uint row) {
    const uint member = get_local_id(0) % ROW_THREADS;
    __global const float4 *vector =
        AT(const float4, scratch, p.vectors) + (ulong)query * (p.steps * ROW_THREADS) + member;
    const float factor = p.has_halves ? AT(const float, resident, p.segment.factors)[row] : 1.0F;
    ulong first = (ulong)row * (p.stride / 4) + member;
    float4 sum = make_float4(0.0F, 0.0F, 0.0F, 0.0F);
    for (uint left = (p.stride / 4 + ROW_THREADS - 1 - member) / ROW_THREADS; left;
         left -= min(left, LOADS_IN_FLIGHT)) {
        float4 values[LOADS_IN_FLIGHT];
        load_fours(p, rows, first, left, factor, values);
        sum = add_fours(p, vector, left, values, sum);
        vector += LOADS_IN_FLIGHT * ROW_THREADS;
        first += LOADS_IN_FLIGHT * ROW_THREADS;
    }
    return sum;
}

/* Returns lanes 4 * member to 4 * member + 3 of a close pair's scaled sum. */
TRIVET_INLINE float4 sum_close_lanes(SEARCH_ARGUMENTS, __global const char *rows, uint query,
                                     uint row, uint member) {
    __global const float4 *vector =
        AT(const float4, scratch, p.vectors) + (ulong)query * (p.steps * ROW_THREADS);
    const float factor = p.has_halves ? AT(const float, resident, p.segment.factors)[row] : 1.0F;
    const ulong first = (ulong)row * (p.stride / 4);
    float4 sum = make_float4(0.0F, 0.0F, 0.0F, 0.0F);
    for (uint at = member; at < p.stride / 4; at += ROW_THREADS) {
        const float4 values = p.has_halves ? widen4(AT(const uint2, rows, 0)[first + at], factor)
                                           : AT(const float4, rows, 0)[first + at];
        const float4 gap = subtract4(vector[at], values);
        const float4 scaled = make_float4(gap.x * TRIVET_CLOSE_SCALE, gap.y * TRIVET_CLOSE_SCALE,
                                          gap.z * TRIVET_CLOSE_SCALE, gap.w * TRIVET_CLOSE_SCALE);
        sum = fma4(scaled, scaled, sum);
    }
    return sum;
}

/* Returns the final value of a pair's similarity. Close pairs are rare, so one thread scores such a
 * pair again alone. The loops add as sum_lanes does, with no array to take up registers. */
TRIVET_INLINE float rescore_if_close(SEARCH_ARGUMENTS, __global const char *rows, uint query,
                                     uint row, float similarity) {
    if (!trivet_is_close(p.frame.metric, similarity)) return similarity;
    float4 sum = make_float4(0.0F, 0.0F, 0.0F, 0.0F);
    TRIVET_UNROLL_BY(1)
    for (uint parity = 0; parity < 2; parity++) {
        float4 part = make_float4(0.0F, 0.0F, 0.0F, 0.0F);
        TRIVET_UNROLL_BY(1)
        for (uint member = parity; member < 4; member += 2)
            part = add4(part, add4(sum_close_lanes(SEARCH_CONTEXT, rows, query, row, member),
                                   sum_close_lanes(SEARCH_CONTEXT, rows, query, row, member + 4)));
        sum = add4(sum, part);
    }
    return trivet_close_nearness_of((sum.x + sum.z) + (sum.y + sum.w));
}

/* Returns, in the first of a row's threads, the best similarity of `count` rows from `row`. Every
 * thread must call this. `*longest` is 0, or as the last call left it. */
TRIVET_INLINE float best_similarity(SEARCH_ARGUMENTS, __local shared_sums *sums,
                                    __local uint *longest, __global const char *rows, uint query,
                                    float query_inverse_norm, uint row, uint count) {
    __local float4 *lanes = sums->lanes[get_local_id(0) / ROW_THREADS];
    const uint member = get_local_id(0) % ROW_THREADS;
    if (count > 1) atomic_max(longest, count);
    float best = count ? TRIVET_LOWEST_SCORE : 0.0F;
    uint turn = 0;
    uint turns = 0;
    do {
        float inverse_norm = 0;
        if (turn < count) {
            inverse_norm = AT(const float, resident, p.segment.inverse_norms)[row + turn];
            lanes[member] = sum_row(SEARCH_CONTEXT, rows, query, row + turn);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        turns = *longest;
        if (turn < count && member == 0) {
            const float similarity =
                rescore_if_close(SEARCH_CONTEXT, rows, query, row + turn,
                                 trivet_similarity_of(p.frame.metric, sum_lanes(lanes),
                                                      query_inverse_norm, inverse_norm));
            best = similarity > best ? similarity : best;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (++turn < turns);
    return best;
}

/* The int8 product of a query and a row. */
TRIVET_INLINE int multiply_row(SEARCH_ARGUMENTS, uint query, uint row) {
    __global const uint4 *a = query_codes(SEARCH_CONTEXT, query);
    __global const uint4 *b = row_codes(SEARCH_CONTEXT, row);
    int sum = 0;
    for (uint left = p.weight != 0 ? p.chunks : 0; left; left -= min(left, LOADS_IN_FLIGHT)) {
        uint4 chunks[LOADS_IN_FLIGHT];
        TRIVET_UNROLL
        for (uint at = 0; at < LOADS_IN_FLIGHT; at++)
            chunks[at] = at < left ? b[at * RUN_ROWS] : make_uint4(0U, 0U, 0U, 0U);
        TRIVET_UNROLL
        for (uint at = 0; at < LOADS_IN_FLIGHT; at++)
            if (at < left) sum = add_chunk(sum, a[at], chunks[at]);
        a += LOADS_IN_FLIGHT;
        b += LOADS_IN_FLIGHT * RUN_ROWS;
    }
    return sum;
}
