/* Attention for many tokens. It comes after rows.cl.
 *
 * A thread keeps whole queries and their results in registers, two of each if heads are narrow.
 * Keys and values pass through shared memory, 16 at a time. A work-group is one team, and is
 * divided into squads, each with one tile of queries and one head. There is a work-group for each
 * tile and each SQUADS heads. Those of adjacent tiles of a text trade heads for tiles, so that
 * their squads share keys: in a long text, a work-group has SQUADS tiles of one head. */

#define SQUAD_THREADS (TRIVET_LANES / SQUADS)
#define THREAD_QUERIES (TRIVET_QUERY_TILE / SQUAD_THREADS)
#define HEAD_VECTORS (HEAD_STRIDE / 4)
#define PROJECTED_VECTORS (PROJECTED_STRIDE / 4)
/* Padded, so that neither adjacent rows nor adjacent slots start in the same bank. */
#define ROW_VECTORS (HEAD_VECTORS + 1)
#define SLOT_VECTORS (TRIVET_KEY_BLOCK * ROW_VECTORS + 1)
#define IS_COARSE (PLANES == 1)
#define TOTALS (IS_COARSE ? TRIVET_COARSE_TOTALS : 1)

TRIVET_INLINE float add_products(float score, float4 query, float4 key) {
    score = trivet_fma(query.y, key.y, trivet_fma(query.x, key.x, score));
    return trivet_fma(query.w, key.w, trivet_fma(query.z, key.z, score));
}

TRIVET_INLINE float4 four_of(float value) { return make_float4(value, value, value, value); }

TRIVET_INLINE float4 scale4(float4 a, float factor) {
    return make_float4(a.x * factor, a.y * factor, a.z * factor, a.w * factor);
}

TRIVET_INLINE float largest_of_four(float4 a) {
    return fmax(fmax(fabs(a.x), fabs(a.y)), fmax(fabs(a.z), fabs(a.w)));
}

/* Coarsens one token's head in place, and returns its step. */
TRIVET_INLINE float coarsen_row(__local float4 *row, bool counts_steps) {
    float largest = 0.0F;
    TRIVET_UNROLL_BY(8)
    for (uint at = 0; at < HEAD_VECTORS; at++) largest = fmax(largest, largest_of_four(row[at]));
    const trivet_coarsening by = trivet_head_coarsening(largest, counts_steps);
    TRIVET_UNROLL_BY(8)
    for (uint at = 0; at < HEAD_VECTORS; at++) {
        const float4 a = row[at];
        row[at] = make_float4(trivet_coarsen_head(a.x, by), trivet_coarsen_head(a.y, by),
                              trivet_coarsen_head(a.z, by), trivet_coarsen_head(a.w, by));
    }
    return by.step;
}

TRIVET_INLINE float distance_bias(ENCODER_ARGUMENTS, uint head, uint query, uint key) {
    if (!p.distance_origin) return 0.0F;
    return AT(const float, resident,
              p.distance_bias)[(2 * head + 1) * p.distance_origin + query - key];
}

/* To the scores of four keys from `key`, for each of the thread's queries. */
TRIVET_INLINE void add_bias(ENCODER_ARGUMENTS, uint head, uint query, uint key, uint length,
                            float (*scores)[4]) {
    if (!p.distance_origin) return;
    TRIVET_UNROLL
    for (uint at = 0; at < 4 * THREAD_QUERIES; at++)
        scores[at / 4][at % 4] += distance_bias(
            ENCODER_CONTEXT, head, query + at / 4 * SQUAD_THREADS, min(key + at % 4, length - 1));
}

/* Slots have 16 rows each: 2^sharing slots of one head, from the row `first`, and then of the next.
 * Their vectors are numbered through them all. */
#define SLOT_OF(vector) ((vector) / (TRIVET_KEY_BLOCK * HEAD_VECTORS))

TRIVET_INLINE uint text_row(uint vector, uint sharing, uint first) {
    return first + (vector / HEAD_VECTORS & ((TRIVET_KEY_BLOCK << sharing) - 1));
}

TRIVET_INLINE uint text_column(uint vector, uint sharing) {
    return (SLOT_OF(vector) >> sharing) * HEAD_VECTORS + vector % HEAD_VECTORS;
}

TRIVET_INLINE uint staged_vector(uint vector) {
    return vector + vector / HEAD_VECTORS + SLOT_OF(vector);
}

/* Replaces the contents of `count` slots. The text's last row stands in for those past it. int8
 * coarsens each row, and keeps its step in the padding. */
TRIVET_INLINE void stage(__local float4 *slots, __global const float4 *text, uint count,
                         uint sharing, uint first, uint length, bool has_values) {
    barrier(CLK_LOCAL_MEM_FENCE);
    TRIVET_UNROLL_BY(1)
    for (uint at = LANE; SLOT_OF(at) < count; at += TRIVET_LANES) {
        const uint row = min(text_row(at, sharing, first), length - 1);
        trivet_copy_async(slots + staged_vector(at),
                          text + (row * PROJECTED_VECTORS + text_column(at, sharing)));
    }
    trivet_await_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
#if IS_COARSE
    TRIVET_UNROLL_BY(1)
    for (uint at = LANE; at < count * TRIVET_KEY_BLOCK; at += TRIVET_LANES) {
        __local float4 *row = slots + staged_vector(at * HEAD_VECTORS);
        row[HEAD_VECTORS].x = coarsen_row(row, has_values);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

/* A thread's scores, and then its weights, are in shared memory: four keys to a vector. */
#define OWN_SCORES(key, query) scores[((key) / 4 * THREAD_QUERIES + (query)) * TRIVET_LANES + LANE]

/* Returns the weights of four keys, of which `count` exist, and adds them to the totals. */
TRIVET_INLINE float4 weigh(float4 scores, float largest, uint count, float *totals) {
    float own[4] = {scores.x, scores.y, scores.z, scores.w};
    TRIVET_UNROLL
    for (uint at = 0; at < 4; at++) {
        const float weight = trivet_short_exp2(own[at] - largest);
        totals[at % TOTALS] += own[at] = at < count ? weight : 0.0F;
    }
    return make_float4(own[0], own[1], own[2], own[3]);
}

/* Adds four keys' weighted values to `count` vectors of each of the thread's queries. */
TRIVET_INLINE void add_four(const float4 *weights, const __local float4 *values, uint count,
                            float4 *sums) {
    TRIVET_UNROLL
    for (uint at = 0; at < 4 * count; at++) {
        const uint key = at / count;
        const float4 four = values[key * ROW_VECTORS + at % count];
        TRIVET_UNROLL
        for (uint query = 0; query < THREAD_QUERIES; query++) {
            const float4 own = weights[query];
            const float weight = key < 2 ? (key ? own.y : own.x) : (key == 2 ? own.z : own.w);
            sums[query * count + at % count] =
                fma4(four_of(weight), four, sums[query * count + at % count]);
        }
    }
}

/* Lets the results decay, and adds a block's weighted values to them. */
#if IS_COARSE
#define SUM_VECTORS 2 /* of a block's own sums, which need registers beside the results */

TRIVET_INLINE void add_values(__local float4 *scores, const __local float4 *block, uint keys,
                              const float *largest, const float *decays, float *totals,
                              float4 *results) {
    TRIVET_UNROLL
    for (uint query = 0; query < THREAD_QUERIES; query++) {
        float heaviest = 0.0F;
        TRIVET_UNROLL_BY(1)
        for (uint key = 0; key < keys; key += 4) {
            const __local float4 *steps = block + key * ROW_VECTORS + HEAD_VECTORS;
            const float4 a =
                weigh(OWN_SCORES(key, query), largest[query], keys - key, totals + query * TOTALS);
            const float4 scaled =
                make_float4(a.x * steps[0].x, a.y * steps[ROW_VECTORS].x,
                            a.z * steps[2 * ROW_VECTORS].x, a.w * steps[3 * ROW_VECTORS].x);
            heaviest = fmax(heaviest, largest_of_four(scaled));
            OWN_SCORES(key, query) = scaled;
        }
        const float step = trivet_coarse_step(heaviest);
        TRIVET_UNROLL_BY(1)
        for (uint key = 0; key < keys; key += 4) {
            const float4 a = OWN_SCORES(key, query);
            OWN_SCORES(key, query) =
                make_float4(trivet_coarsen(a.x, step), trivet_coarsen(a.y, step),
                            trivet_coarsen(a.z, step), trivet_coarsen(a.w, step));
        }
    }
    TRIVET_UNROLL
    for (uint first = 0; first < HEAD_VECTORS; first += SUM_VECTORS) {
        float4 sums[THREAD_QUERIES * SUM_VECTORS];
        TRIVET_UNROLL
        for (uint at = 0; at < THREAD_QUERIES * SUM_VECTORS; at++) sums[at] = four_of(0.0F);
        TRIVET_UNROLL_BY(1)
        for (uint key = 0; key < keys; key += 4) {
            float4 weights[THREAD_QUERIES];
            TRIVET_UNROLL
            for (uint query = 0; query < THREAD_QUERIES; query++)
                weights[query] = OWN_SCORES(key, query);
            add_four(weights, block + key * ROW_VECTORS + first, SUM_VECTORS, sums);
        }
        TRIVET_UNROLL
        for (uint at = 0; at < THREAD_QUERIES * SUM_VECTORS; at++) {
            float4 *result = results + at / SUM_VECTORS * HEAD_VECTORS + first + at % SUM_VECTORS;
            *result = fma4(*result, four_of(decays[at / SUM_VECTORS]), sums[at]);
        }
    }
}
#else
TRIVET_INLINE void add_values(__local float4 *scores, const __local float4 *block, uint keys,
                              const float *largest, const float *decays, float *totals,
                              float4 *results) {
    TRIVET_UNROLL
    for (uint at = 0; at < THREAD_QUERIES * HEAD_VECTORS; at++)
        results[at] = scale4(results[at], decays[at / HEAD_VECTORS]);
    TRIVET_UNROLL_BY(1)
    for (uint key = 0; key < keys; key += 4) {
        float4 weights[THREAD_QUERIES];
        TRIVET_UNROLL
        for (uint query = 0; query < THREAD_QUERIES; query++)
            weights[query] =
                weigh(OWN_SCORES(key, query), largest[query], keys - key, totals + query);
        add_four(weights, block + key * ROW_VECTORS, HEAD_VECTORS, results);
    }
}
#endif

#if !ATTEND_TILES
/* The narrowest heads just fit in the registers that leave room for three warps to a scheduler. */
#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT (HEAD_STRIDE == 32 ? 12 : 0)

ENCODER_KERNEL(encode_attend, TRIVET_LANES) {
    TRIVET_SHARED float4 slots[SQUADS * SLOT_VECTORS];
    TRIVET_SHARED float4 scores[TRIVET_KEY_BLOCK / 4 * THREAD_QUERIES * TRIVET_LANES];
    const trivet_query_tile tile = AT(trivet_query_tile, scratch, p.tables)[GROUP_IN_TURN(1)];
    const uint text_tiles = (tile.length + TRIVET_QUERY_TILE - 1) / TRIVET_QUERY_TILE;
    /* The work-group has 2^sharing tiles: the largest aligned run that is all in the text. */
    const uint sharing = min(31 - (uint)clz(text_tiles ^ tile.index), (uint)SQUADS / 2);
    const uint tile_mask = (1U << sharing) - 1;
    const uint first_query = (tile.index & ~tile_mask) * TRIVET_QUERY_TILE;
    const uint first_head =
        get_group_id(0) * SQUADS + (tile.index & tile_mask) * (SQUADS >> sharing);
    if (first_head >= p.heads) return;
    const uint heads = min((uint)SQUADS >> sharing, p.heads - first_head);
    __global float4 *text =
        AT(float4, scratch, p.wide) + tile.start * PROJECTED_VECTORS + first_head * HEAD_VECTORS;

    /* Squads that have no head repeat the work of others. */
    const uint squads = heads << sharing;
    const uint squad = min(LANE / SQUAD_THREADS, squads - 1);
    const uint head = first_head + (squad >> sharing);
    const uint own_query =
        first_query + (squad & tile_mask) * TRIVET_QUERY_TILE + LANE % SQUAD_THREADS;
    __local float4 *own_rows = slots + squad * SLOT_VECTORS + LANE % SQUAD_THREADS * ROW_VECTORS;
    const __local float4 *block = slots + (squad >> sharing) * SLOT_VECTORS;

    stage(slots, text, squads, sharing, first_query, tile.length, false);
    float4 queries[THREAD_QUERIES][HEAD_VECTORS];
    float4 results[THREAD_QUERIES * HEAD_VECTORS];
    float largest[THREAD_QUERIES];
    float totals[THREAD_QUERIES * TOTALS];
    TRIVET_UNROLL
    for (uint at = 0; at < THREAD_QUERIES * TOTALS; at++) totals[at] = 0.0F;
    TRIVET_UNROLL
    for (uint query = 0; query < THREAD_QUERIES; query++) {
        largest[query] = TRIVET_NO_SCORE;
        TRIVET_UNROLL
        for (uint at = 0; at < HEAD_VECTORS; at++) {
            queries[query][at] = own_rows[query * SQUAD_THREADS * ROW_VECTORS + at];
            results[query * HEAD_VECTORS + at] = four_of(0.0F);
        }
    }

    for (uint first = 0; first < tile.length; first += TRIVET_KEY_BLOCK) {
        const uint keys = min(tile.length - first, (uint)TRIVET_KEY_BLOCK);
        stage(slots, text + HEADS_STRIDE / 4, heads, 0, first, tile.length, false);
        float before[THREAD_QUERIES];
        TRIVET_UNROLL
        for (uint query = 0; query < THREAD_QUERIES; query++) before[query] = largest[query];
        /* Keys past the last repeat it, and so leave the largest score as it is. */
        TRIVET_UNROLL_BY(1)
        for (uint key = 0; key < keys; key += 4) {
            float sums[THREAD_QUERIES][4];
            TRIVET_UNROLL
            for (uint at = 0; at < 4 * THREAD_QUERIES; at++) sums[at / 4][at % 4] = 0.0F;
            if (!IS_COARSE)
                add_bias(ENCODER_CONTEXT, head, own_query, first + key, tile.length, sums);
            TRIVET_UNROLL
            for (uint at = 0; at < 4 * HEAD_VECTORS; at++) {
                const float4 four = block[(key + at % 4) * ROW_VECTORS + at / 4];
                TRIVET_UNROLL
                for (uint query = 0; query < THREAD_QUERIES; query++)
                    sums[query][at % 4] =
                        add_products(sums[query][at % 4], queries[query][at / 4], four);
            }
            if (IS_COARSE)
                add_bias(ENCODER_CONTEXT, head, own_query, first + key, tile.length, sums);
            TRIVET_UNROLL
            for (uint query = 0; query < THREAD_QUERIES; query++) {
                const float *own = sums[query];
                largest[query] = max(max(max(own[0], own[1]), max(own[2], own[3])), largest[query]);
                OWN_SCORES(key, query) = make_float4(own[0], own[1], own[2], own[3]);
            }
        }

        stage(slots, text + 2 * HEADS_STRIDE / 4, heads, 0, first, tile.length, true);
        float decays[THREAD_QUERIES];
        TRIVET_UNROLL
        for (uint query = 0; query < THREAD_QUERIES; query++) {
            decays[query] = trivet_short_exp2(before[query] - largest[query]);
            TRIVET_UNROLL
            for (uint at = 0; at < TOTALS; at++) totals[query * TOTALS + at] *= decays[query];
        }
        add_values(scores, block, keys, largest, decays, totals, results);
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    TRIVET_UNROLL
    for (uint query = 0; query < THREAD_QUERIES; query++) {
        const float *own = totals + query * TOTALS;
#if IS_COARSE
        const float inverse = trivet_divide(1.0F, (own[0] + own[1]) + (own[2] + own[3]));
#else
        const float inverse = trivet_divide(1.0F, own[0]);
#endif
        TRIVET_UNROLL
        for (uint at = 0; at < HEAD_VECTORS; at++)
            if (LANE / SQUAD_THREADS < squads)
                own_rows[query * SQUAD_THREADS * ROW_VECTORS + at] =
                    scale4(results[query * HEAD_VECTORS + at], inverse);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    TRIVET_UNROLL_BY(4)
    for (uint at = LANE; SLOT_OF(at) < squads; at += TRIVET_LANES) {
        const uint row = text_row(at, sharing, first_query);
        if (row < tile.length)
            text[row * PROJECTED_VECTORS + text_column(at, sharing)] = slots[staged_vector(at)];
    }
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 0
#endif
