/* For batches whose screen lets through too much to score row by row: `score_all` writes every
 * similarity, as a matrix product does, and `select_scored` picks from those. */

/* A team's share of the product. Each thread holds its own lane of all these sums. */
#define TEAM_QUERIES ((uint)TRIVET_DENSE_TEAM_QUERIES)
#define TEAM_ROWS 16U
#define BOARD_STRIDE (TRIVET_LANES / 4 + 1) /* padded against bank conflicts */

TRIVET_INLINE __global float *similarities_of(SEARCH_ARGUMENTS, uint query) {
    return AT(float, scratch, p.similarities) + (ulong)query * p.groups * TRIVET_GROUP_ROWS;
}

typedef struct operands {
    float queries[TEAM_QUERIES], rows[TEAM_ROWS];
} operands;

/* A thread's lane of some rows. */
typedef struct row_lane {
    __global const char *rows;
    ulong first; /* element */
    __global const float *factors;
} row_lane;

TRIVET_INLINE void load_operands(const trivet_search_parameters p, bool has_halves, operands *to,
                                 __global const float *queries, row_lane from) {
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_QUERIES; at++)
        to->queries[at] = queries[at * p.steps * TRIVET_LANES];
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_ROWS; at++)
        to->rows[at] = has_halves ? trivet_widen((AT(const unsigned short, from.rows, 0) +
                                                  from.first)[at * p.stride]) *
                                        from.factors[at]
                                  : (AT(const float, from.rows, 0) + from.first)[at * p.stride];
}

TRIVET_INLINE void add_pairs(bool is_distance, const operands *from, float *sums) {
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_QUERIES * TEAM_ROWS; at++) {
        const float query = from->queries[at / TEAM_ROWS];
        const float row = from->rows[at % TEAM_ROWS];
        sums[at] = is_distance ? trivet_fma(query - row, query - row, sums[at])
                               : trivet_fma(query, row, sums[at]);
    }
}

TRIVET_INLINE void walk_lane(const trivet_search_parameters p, bool is_distance, uint steps,
                             __global const float *queries, row_lane rows, float *sums) {
    TRIVET_UNROLL_BY(1)
    for (; steps; steps--, queries += TRIVET_LANES, rows.first += TRIVET_LANES) {
        operands next;
        if (p.has_halves)
            load_operands(p, true, &next, queries, rows);
        else
            load_operands(p, false, &next, queries, rows);
        add_pairs(is_distance, &next, sums);
    }
}

TRIVET_INLINE void sum_lane(SEARCH_ARGUMENTS, __global const float *queries,
                            __global const char *rows, uint row, float *sums) {
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint steps = (p.dimension + TRIVET_LANES - 1 - lane) / TRIVET_LANES;
    const row_lane from = {rows, (ulong)row * p.stride + lane,
                           AT(const float, resident, p.segment.factors) + row};
    TRIVET_UNROLL
    for (uint at = 0; at < TEAM_QUERIES * TEAM_ROWS; at++) sums[at] = 0;
    if (p.frame.metric == TRIVET_METRIC_EUCLIDEAN)
        walk_lane(p, true, steps, queries + lane, from, sums);
    else
        walk_lane(p, false, steps, queries + lane, from, sums);
}

/* Three work-groups to a unit hide the loads as well as a second set of operands would. */
#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 3

/* A work-group takes one tile, and each of its teams some queries. Those that share a tile run
 * together, so it is read from memory once. */
SEARCH_KERNEL(score_all, THREADS) {
    TRIVET_SHARED float4 board[THREADS][BOARD_STRIDE];
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint team = get_local_id(0) / TRIVET_LANES;
    const uint blocks = (p.count + TEAMS * TEAM_QUERIES - 1) / (TEAMS * TEAM_QUERIES);
    const uint own_query = (get_group_id(0) % blocks * TEAMS + team) * TEAM_QUERIES;
    const uint tile_place = get_group_id(0) / blocks * TILE_ROWS;
    /* At the batch's end a team takes in earlier queries, and drops their sums. */
    const uint first_query = min(own_query, p.count - TEAM_QUERIES);
    __global const float *queries =
        AT(const float, scratch, p.vectors) + (ulong)first_query * (p.steps * TRIVET_LANES);
    __global const char *rows = stored_rows(SEARCH_CONTEXT, input);
    TRIVET_UNROLL_BY(1)
    for (uint part = 0; part < TILE_ROWS; part += TEAM_ROWS) {
        const uint row = p.first_tile * TILE_ROWS + tile_place + part;
        const float inverse_norm =
            AT(const float, resident, p.segment.inverse_norms)[row + lane % TEAM_ROWS];
        float sums[TEAM_QUERIES * TEAM_ROWS];
        sum_lane(SEARCH_CONTEXT, queries, rows, row, sums);
        /* The team turns 32 sums at a time, so that each thread has all the lanes of one. */
        TRIVET_UNROLL
        for (uint first = 0; first < TEAM_QUERIES * TEAM_ROWS; first += TRIVET_LANES) {
            const uint query = first_query + (first + lane) / TEAM_ROWS;
            const float query_inverse_norm = prepared_query(SEARCH_CONTEXT, query)->inverse_norm;
            barrier(CLK_LOCAL_MEM_FENCE);
            TRIVET_UNROLL
            for (uint at = 0; at < TRIVET_LANES; at++)
                ((__local float *)board[team * TRIVET_LANES + at])[lane] = sums[first + at];
            barrier(CLK_LOCAL_MEM_FENCE);
            const float similarity =
                trivet_similarity_of(p.frame.metric, sum_lanes(board[get_local_id(0)]),
                                     query_inverse_norm, inverse_norm);
            if (query >= own_query)
                similarities_of(SEARCH_CONTEXT, query)[tile_place + part + lane % TEAM_ROWS] =
                    similarity;
        }
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0

#define SCATTER 2654435761UL /* a prime above any number of groups */

/* A thread's place in its groups. They come in scattered order, since in a sorted table every row
 * would otherwise outdo the hits so far. */
typedef struct cursor {
    uint turn, group;
    uint rows; /* a bit for each of the group's that is yet to be offered */
} cursor;

TRIVET_INLINE uint rows_reaching(SEARCH_ARGUMENTS, const selection *state, uint group,
                                 float floor) {
    if (state->summaries[group].x < bar_for(floor)) return 0;
    __global const float4 *similarities =
        (__global const float4 *)similarities_of(SEARCH_CONTEXT, state->query) +
        group * (TRIVET_GROUP_ROWS / 4);
    uint rows = 0;
    TRIVET_UNROLL
    for (uint at = 0; at < TRIVET_GROUP_ROWS / 4; at++) {
        const float4 terms =
            p.has_terms ? AT(const float4, scratch, p.terms)[group * (TRIVET_GROUP_ROWS / 4) + at]
                        : make_float4(0.0F, 0.0F, 0.0F, 0.0F);
        const float4 scores =
            fma4(make_float4(p.weight, p.weight, p.weight, p.weight), similarities[at], terms);
        rows |= (uint)((scores.x >= floor) | (scores.y >= floor) << 1 | (scores.z >= floor) << 2 |
                       (scores.w >= floor) << 3)
                << 4 * at;
    }
    return rows & group_mask(SEARCH_CONTEXT, state->query, group);
}

/* Makes fresh hits of this thread's rows that could enter the list, until there is no room.
 * `offers` counts the tries. */
TRIVET_INLINE void offer_rows(SEARCH_ARGUMENTS, __local shared_list *shared, __local uint *offers,
                              const selection *state, cursor *at) {
    const uint groups = max(state->end_group, state->first_group) - state->first_group;
    trivet_hit last = {~0UL, shared->floor, 0.0F, 0, 0.0F};
    if (state->best.count == state->best.k) last = listed_hits(&state->best)[state->best.k - 1];
    while (at->rows || at->turn < groups) {
        if (!at->rows) {
            at->group = state->first_group + (uint)(at->turn * SCATTER % groups);
            at->rows = rows_reaching(SEARCH_CONTEXT, state, at->group, last.score);
            at->turn += get_local_size(0);
        }
        for (; at->rows; at->rows &= at->rows - 1) {
            const uint place = at->group * TRIVET_GROUP_ROWS + 31 - clz(at->rows & -at->rows);
            const uint row = first_row_of(p, 0) + place;
            const contender found = contender_at(SEARCH_CONTEXT, row);
            const trivet_hit hit =
                hit_of(p, state, found, similarities_of(SEARCH_CONTEXT, state->query)[place]);
            if (hit.score < found.least || precedes(last, hit)) continue;
            if (atomic_add(offers, 1U) >= QUEUE) return;
            add_fresh(shared, hit);
        }
    }
}

/* This thread's share of the least that select_hits would have taken, now that the floor is known.
 */
TRIVET_INLINE uint effort_spared(const selection *state, uint bar) {
    uint effort = 0;
    for (uint group = state->first_group + get_local_id(0); group < state->end_group;
         group += get_local_size(0)) {
        const uint2 keys = state->summaries[group];
        effort += (keys.x >= bar ? 1 : 0) + (keys.y >= bar ? GROUP_EFFORT + 1 : 0);
    }
    return effort;
}

SEARCH_KERNEL(select_scored, THREADS) {
    TRIVET_SHARED shared_list shared;
    TRIVET_SHARED uint offers, effort;
    selection state = begin_selection(SEARCH_CONTEXT, output, &shared);
    cursor at = {(uint)get_local_id(0), 0, 0};
    bool overflowed = false;
    do {
        if (get_local_id(0) == 0) {
            offers = effort = 0;
            clear_fresh(&shared);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        offer_rows(SEARCH_CONTEXT, &shared, &offers, &state, &at);
        barrier(CLK_LOCAL_MEM_FENCE);
        overflowed = offers > QUEUE;
        merge_fresh(&shared, &state.best, p.many_rows);
    } while (overflowed);
    atomic_add(&effort, effort_spared(&state, bar_for(shared.floor)));
    barrier(CLK_LOCAL_MEM_FENCE);
    state.effort = effort;
    write_answer(p, output, &state);
}
