/* Computes every similarity, for searches whose screen passes too many rows to score one by one.
 * `score_all` works like a matrix product, and `score_each` is for a few queries. */

/* A team computes TEAM_QUERIES x TEAM_ROWS sums. Each thread holds one lane of every sum. */
#define TEAM_QUERIES ((uint)TRIVET_DENSE_TEAM_QUERIES)
#define TEAM_ROWS 8U
#define STEP_FOURS (TEAM_QUERIES / 4 * TRIVET_LANES)

TRIVET_INLINE __global float *similarities_of(SEARCH_ARGUMENTS, uint query) {
    return AT(float, scratch, p.similarities) + (ulong)query * p.groups * TRIVET_GROUP_ROWS;
}

SEARCH_KERNEL(score_each, THREADS) {
    TRIVET_SHARED float4 lanes[THREADS / ROW_THREADS][ROW_THREADS + 1];
    const uint query = get_group_id(1);
    const uint own = get_local_id(0) / ROW_THREADS;
    const uint place = get_group_id(0) * (THREADS / ROW_THREADS) + own;
    const uint row = first_row_of(p, 0) + place;
    const float inverse_norm = AT(const float, resident, p.segment.inverse_norms)[row];
    __global const char *rows = stored_rows(SEARCH_CONTEXT);
    lanes[own][get_local_id(0) % ROW_THREADS] = sum_row(SEARCH_CONTEXT, rows, query, row);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) % ROW_THREADS) return;
    const float similarity =
        trivet_similarity_of(p.frame.metric, sum_lanes(lanes[own]),
                             prepared_query(SEARCH_CONTEXT, query)->inverse_norm, inverse_norm);
    similarities_of(SEARCH_CONTEXT, query)[place] =
        rescore_if_close(SEARCH_CONTEXT, rows, query, row, similarity);
}

/* Dealt queries lie as [team][step][query / 4][lane][4]. Points to this lane's first four. */
TRIVET_INLINE __global float4 *dealt_queries(SEARCH_ARGUMENTS, uint team) {
    return AT(float4, scratch, p.dealt) + (ulong)team * p.steps * STEP_FOURS +
           get_local_id(0) % TRIVET_LANES;
}

/* Lays the queries out for `score_all`. Each lane gets the team's queries in a different order, so
 * that at each level of the tree it keeps the first half of its sums and sends the second. */
SEARCH_KERNEL(deal_queries, THREADS) {
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint team = get_group_id(0) * TEAMS + get_local_id(0) / TRIVET_LANES;
    const uint step = get_group_id(1);
    float values[TEAM_QUERIES];
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_QUERIES; at++) {
        const ulong query = min(team * TEAM_QUERIES + (at ^ lane / 2), p.count - 1);
        values[at] =
            AT(const float, scratch, p.vectors)[(query * p.steps + step) * TRIVET_LANES + lane];
    }
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_QUERIES; at += 4)
        dealt_queries(SEARCH_CONTEXT, team)[step * STEP_FOURS + at / 4 * TRIVET_LANES] =
            make_float4(values[at], values[at + 1], values[at + 2], values[at + 3]);
}

/* A slab is TEAM_ROWS rows by as many steps as there are teams. Each thread fetches one column of
 * it, and all teams then read it from shared memory. */
typedef struct slab {
    float4 columns[TEAM_ROWS / 4][THREADS];
} slab;

/* Loads the raw bits, since converting them here would wait for the loads. */
TRIVET_INLINE void fetch_column(const trivet_search_parameters p, __global const char *rows,
                                uint row, uint first_step, uint *column) {
    const uint element = first_step * TRIVET_LANES + get_local_id(0);
    const ulong first = (ulong)row * p.stride + element;
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++) column[at] = 0;
    if (element >= p.dimension) return;
    if (p.has_halves) {
        TRIVET_UNROLL
        for (uint at = 0; at < TEAM_ROWS; at++)
            column[at] = (AT(const unsigned short, rows, 0) + first)[at * p.stride];
        return;
    }
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++)
        column[at] = (AT(const uint, rows, 0) + first)[at * p.stride];
}

TRIVET_INLINE void store_column(SEARCH_ARGUMENTS, uint row, const uint *column, __local slab *to) {
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at += 4) {
        float4 four = make_float4(trivet_float(column[at]), trivet_float(column[at + 1]),
                                  trivet_float(column[at + 2]), trivet_float(column[at + 3]));
        if (p.has_halves) {
            const float4 factors = AT(const float4, resident, p.segment.factors)[(row + at) / 4];
            four = make_float4(
                trivet_widen(column[at]) * factors.x, trivet_widen(column[at + 1]) * factors.y,
                trivet_widen(column[at + 2]) * factors.z, trivet_widen(column[at + 3]) * factors.w);
        }
        to->columns[at / 4][get_local_id(0)] = four;
    }
}

TRIVET_INLINE void unpack4(float4 four, float *values) {
    values[0] = four.x;
    values[1] = four.y;
    values[2] = four.z;
    values[3] = four.w;
}

/* Past the dimension both sides are zero, which changes no sum. */
TRIVET_INLINE void add_slab(bool is_distance, __global const float4 *dealt,
                            const __local slab *from, uint steps, float *sums) {
    TRIVET_UNROLL_BY(1)
    for (uint column = get_local_id(0) % TRIVET_LANES; column < steps * TRIVET_LANES;
         column += TRIVET_LANES, dealt += STEP_FOURS) {
        float queries[TEAM_QUERIES], rows[TEAM_ROWS];
        TRIVET_UNROLL
        for (uint at = 0; at < TEAM_QUERIES; at += 4)
            unpack4(dealt[at / 4 * TRIVET_LANES], queries + at);
        TRIVET_UNROLL
        for (uint at = 0; at < TEAM_ROWS; at += 4)
            unpack4(from->columns[at / 4][column], rows + at);
        TRIVET_UNROLL
        for (uint at = 0; at < TEAM_QUERIES * TEAM_ROWS; at++) {
            const float query = queries[at / TEAM_ROWS];
            const float row = rows[at % TEAM_ROWS];
            sums[at] = is_distance ? trivet_fma(query - row, query - row, sums[at])
                                   : trivet_fma(query, row, sums[at]);
        }
    }
}

/* Adds to `kept` what the lane `distance` away has in `given`. */
TRIVET_INLINE void add_swapped(__local float *exchange, uint distance, float *kept,
                               const float *given) {
#ifdef TRIVET_WARP_IS_TEAM
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++) kept[at] += swap_lanes(given[at], distance);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++) exchange[at * THREADS + get_local_id(0)] = given[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++)
        kept[at] += exchange[at * THREADS + (get_local_id(0) ^ distance)];
#endif
}

/* Adds lanes by the defined tree. Lanes 2q and 2q + 1 end with query q's sums at the start. */
TRIVET_INLINE void add_lanes(__local float *exchange, float *sums) {
    TRIVET_UNROLL
    for (uint given = TEAM_QUERIES - 1; given > 0; given--) {
        const uint kept = given >= 8 ? 8 : given >= 4 ? 4 : given >= 2 ? 2 : 1;
        add_swapped(exchange, 2 * kept, sums + (given - kept) * TEAM_ROWS,
                    sums + given * TEAM_ROWS);
    }
    add_swapped(exchange, 1, sums, sums);
}

TRIVET_INLINE void write_similarities(SEARCH_ARGUMENTS, __global const char *rows, uint team,
                                      uint place, const float *sums) {
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint query = team * TEAM_QUERIES + lane / 2;
    if (query >= p.count) return;
    const uint metric = p.frame.metric;
    const float inverse_norm = prepared_query(SEARCH_CONTEXT, query)->inverse_norm;
    const float4 norms = AT(const float4, resident,
                            p.segment.inverse_norms)[(first_row_of(p, 0) + place) / 4 + lane % 2];
    const float4 own = lane % 2 ? make_float4(sums[4], sums[5], sums[6], sums[7])
                                : make_float4(sums[0], sums[1], sums[2], sums[3]);
    float4 four = make_float4(trivet_similarity_of(metric, own.x, inverse_norm, norms.x),
                              trivet_similarity_of(metric, own.y, inverse_norm, norms.y),
                              trivet_similarity_of(metric, own.z, inverse_norm, norms.z),
                              trivet_similarity_of(metric, own.w, inverse_norm, norms.w));
    if (trivet_is_close(metric, four.x) || trivet_is_close(metric, four.y) ||
        trivet_is_close(metric, four.z) || trivet_is_close(metric, four.w)) {
        /* The four rotate, so that one copy of the code serves them all. */
        const uint first = first_row_of(p, 0) + place + lane % 2 * 4;
        TRIVET_UNROLL_BY(1)
        for (uint row = first; row < first + 4; row++)
            four = make_float4(four.y, four.z, four.w,
                               rescore_if_close(SEARCH_CONTEXT, rows, query, row, four.x));
    }
    ((__global float4 *)similarities_of(SEARCH_CONTEXT, query))[place / 4 + lane % 2] = four;
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 3

/* A work-group takes one tile, and each team some queries. Work-groups that run together have the
 * same queries, which stay in cache. The next slab is fetched while the current one is added. */
SEARCH_KERNEL(score_all, THREADS) {
    TRIVET_SHARED float exchange[TEAM_ROWS * THREADS];
    TRIVET_SHARED slab slabs[2];
    const uint team = get_group_id(1) * TEAMS + get_local_id(0) / TRIVET_LANES;
    const uint first_row = first_row_of(p, 0) + get_group_id(0) * TILE_ROWS;
    __global const char *rows = stored_rows(SEARCH_CONTEXT);
    uint column[TEAM_ROWS];
    fetch_column(p, rows, first_row, 0, column);
    uint turn = 0;
    uint tile_row = 0;
    do {
        float sums[TEAM_QUERIES * TEAM_ROWS];
        TRIVET_UNROLL
        for (uint at = 0; at < TEAM_QUERIES * TEAM_ROWS; at++) sums[at] = 0;
        uint step = 0;
        do {
            __local slab *current = slabs + turn++ % 2;
            store_column(SEARCH_CONTEXT, first_row + tile_row, column, current);
            barrier(CLK_LOCAL_MEM_FENCE);
            __global const float4 *dealt = dealt_queries(SEARCH_CONTEXT, team) + step * STEP_FOURS;
            const uint steps = min(p.steps - step, (uint)TEAMS);
            step += steps;
            const uint next =
                step < p.steps ? tile_row : min(tile_row + TEAM_ROWS, TILE_ROWS - TEAM_ROWS);
            fetch_column(p, rows, first_row + next, step < p.steps ? step : 0, column);
            /* Each metric has its own loop, since a test inside the loop spills the sums. */
            const bool is_distance = p.frame.metric == TRIVET_METRIC_EUCLIDEAN;
#ifdef TRIVET_SAVES_REGISTERS
            /* So does a choice between the loops, so both run, one of them with no steps. */
            add_slab(true, dealt, current, is_distance ? steps : 0, sums);
            add_slab(false, dealt, current, is_distance ? 0 : steps, sums);
#else
            if (is_distance)
                add_slab(true, dealt, current, steps, sums);
            else
                add_slab(false, dealt, current, steps, sums);
#endif
        } while (step < p.steps);
        add_lanes(exchange, sums);
        write_similarities(SEARCH_CONTEXT, rows, team, get_group_id(0) * TILE_ROWS + tile_row,
                           sums);
        tile_row += TEAM_ROWS;
    } while (tile_row < TILE_ROWS);
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
