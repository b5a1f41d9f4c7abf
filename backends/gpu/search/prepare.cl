/* The work before the screen, in one launch. The first work-groups quantise queries, one per team.
 * The next copy the terms, and the rest each compute a span of one filter's mask. */

#define ROUNDER 0x1.8p23F /* adding this leaves no fraction bits */
#define CODE_LIMIT 127.0F

/* PoCL 5 takes a minute to compile this kernel with loops over held steps. */
#ifdef TRIVET_OPENCL_ON_CPU
#define HELD_STEPS 1U
#else
#define HELD_STEPS 16U
#endif

/* Some of a lane's elements, in registers. A longer vector is processed in several stretches. */
typedef struct stretch {
    float values[HELD_STEPS], centre[HELD_STEPS];
} stretch;

TRIVET_INLINE void load_steps(float *to, __global const float *lane, uint first, uint count) {
    TRIVET_UNROLL
    for (uint at = 0; at < HELD_STEPS; at++)
        to[at] = first + at < count ? lane[(first + at) * TRIVET_LANES] : 0.0F;
}

TRIVET_INLINE void store_steps(__global float *lane, const float *from, uint first, uint count) {
    TRIVET_UNROLL
    for (uint at = 0; at < HELD_STEPS; at++)
        if (first + at < count) lane[(first + at) * TRIVET_LANES] = from[at];
}

/* Codes come in strides of two steps, so one step never holds them all. */
TRIVET_INLINE bool is_all_held(uint steps) { return HELD_STEPS > 1 && steps <= HELD_STEPS; }

TRIVET_INLINE void reload(stretch *held, __global const float *vector, __global const float *centre,
                          uint first, uint steps) {
    if (is_all_held(steps)) return;
    load_steps(held->values, vector, first, steps);
    load_steps(held->centre, centre, first, steps);
}

TRIVET_INLINE trivet_query asked_query(const trivet_search_parameters p,
                                       __global const char *restrict input, uint query) {
    return p.query_step ? AT(const trivet_query, input, p.raw_queries)[min(query, p.count - 1)]
                        : p.every_query;
}

/* A device that only screens may round differently, so the host applies the exact limit. */
TRIVET_INLINE float inverse_norm_of(const trivet_search_parameters p, bool fits, float square) {
    if (p.frame.metric == TRIVET_METRIC_COSINE) return trivet_inverse_norm(square);
    return fits && square <= (p.screen_only ? 2.0F : 1.0F) * TRIVET_MAX_SQUARE ? 1.0F : 0.0F;
}

/* Follows quantise_query in cpu/vectors/codes_simd.h. A team past the last query writes zeros. */
TRIVET_INLINE void prepare_query(SEARCH_ARGUMENTS, __global const char *restrict input,
                                 __local float4 *exchange) {
    const uint lane = get_local_id(0) % TRIVET_LANES;
    const uint query = get_group_id(0) * TEAMS + get_local_id(0) / TRIVET_LANES;
    const uint given = query < p.count && p.weight != 0
                           ? (p.dimension + TRIVET_LANES - 1 - lane) / TRIVET_LANES
                           : 0;
    __global const float *raw = AT(const float, input, 0) + (ulong)query * p.dimension + lane;
    __global const float *centre = AT(const float, resident, p.segment.centre) + lane;
    __global float *vector =
        AT(float, scratch, p.vectors) + (ulong)query * (p.steps * TRIVET_LANES) + lane;
    const trivet_query asked = asked_query(p, input, query);
    stretch held;
    load_steps(held.centre, centre, 0, p.steps);

    uint largest = 0;
    for (uint first = 0; first < p.steps; first += HELD_STEPS) {
        load_steps(held.values, raw, first, given);
        if (!is_all_held(p.steps)) store_steps(vector, held.values, first, p.steps);
        TRIVET_UNROLL
        for (uint at = 0; at < HELD_STEPS; at++)
            largest = max(largest, trivet_magnitude_bits(held.values[at]));
    }
    largest = team_largest(exchange, largest);
    const bool is_cosine = p.frame.metric == TRIVET_METRIC_COSINE;
    const bool fits =
        largest < (is_cosine ? TRIVET_INFINITY_BITS : trivet_bits(2 * TRIVET_MAX_NORM));
    const float scale = is_cosine ? trivet_vector_scale(largest) : 1.0F;
    float square = 0;
    float centre_dot = 0;
    for (uint first = 0; first < p.steps; first += HELD_STEPS) {
        reload(&held, vector, centre, first, p.steps);
        TRIVET_UNROLL
        for (uint at = 0; at < HELD_STEPS; at++) {
            held.values[at] = fits ? held.values[at] * scale : 0.0F;
            square = trivet_fma(held.values[at], held.values[at], square);
            centre_dot = trivet_fma(held.values[at], held.centre[at], centre_dot);
        }
        store_steps(vector, held.values, first, p.steps);
    }
    square = team_sum(exchange, square);
    const float inverse_norm = inverse_norm_of(p, fits, square);
    const float factor = p.weight < 0 ? -inverse_norm : inverse_norm;
    trivet_query_sizes sizes;
    sizes.square = inverse_norm > 0 ? square : 0.0F;
    sizes.centre_dot = factor * team_sum(exchange, centre_dot);
    const float along = trivet_centre_multiple(p.frame, sizes.centre_dot);

    largest = 0;
    square = 0;
    for (uint first = 0; first < p.steps; first += HELD_STEPS) {
        reload(&held, vector, centre, first, p.steps);
        TRIVET_UNROLL
        for (uint at = 0; at < HELD_STEPS; at++) {
            const float value = trivet_fma(held.values[at], factor, -along * held.centre[at]);
            largest = max(largest, trivet_magnitude_bits(value));
            square = trivet_fma(value, value, square);
        }
    }
    const float step = trivet_code_step(trivet_float(team_largest(exchange, largest)), CODE_LIMIT);
    const float inverse_step = step > 0 ? 1 / step : 0.0F;
    const uint code_steps = p.code_chunks * TRIVET_CHUNK_CODES / TRIVET_LANES;
    __global int8_t *codes = (__global int8_t *)query_codes(SEARCH_CONTEXT, query) + lane;
    __global int8_t *screen_codes =
        AT(int8_t, scratch, p.screen_codes) + 4 * code_word_at(p, query, lane / 4) + lane % 4;
    float residual_square = 0;
    for (uint first = 0; first < code_steps; first += HELD_STEPS) {
        reload(&held, vector, centre, first, p.steps);
        TRIVET_UNROLL
        for (uint at = 0; at < HELD_STEPS; at++) {
            const float value = trivet_fma(held.values[at], factor, -along * held.centre[at]);
            const float rounded = trivet_fma(value, inverse_step, ROUNDER);
            const int code = (int)(trivet_bits(rounded) - trivet_bits(ROUNDER));
            const float residual = trivet_fma((float)code, -step, value);
            residual_square = trivet_fma(residual, residual, residual_square);
            if (first + at >= code_steps) continue;
            codes[(first + at) * TRIVET_LANES] = (int8_t)code;
            screen_codes[4 * (code_word_at(p, 0, first * 8) + code_word_at(p, 0, at * 8))] =
                (int8_t)code;
        }
    }
    sizes.step = step;
    sizes.centred_square = team_sum(exchange, square);
    sizes.residual_square = team_sum(exchange, residual_square);
    if (lane) return;
    trivet_prepared_query prepared;
    prepared.bounds = trivet_query_bounds_of(p.frame, p.weight, sizes);
    prepared.inverse_norm = p.weight != 0 ? inverse_norm : 1.0F;
    prepared.min_score = asked.min_score;
    prepared.k = asked.k;
    prepared.tie_salt = asked.tie_salt;
    prepared.padding = 0;
    AT(trivet_prepared_query, scratch, p.prepared)[query] = prepared;
}

/* Copies the terms to scratch, since every query reads them and the input may be across the bus. */
TRIVET_INLINE void copy_terms(SEARCH_ARGUMENTS, __global const char *restrict input, uint span) {
    const uint at = span * THREADS + get_local_id(0);
    if (at < p.tiles * (TILE_ROWS / 4))
        AT(float4, scratch, p.terms)[at] = AT(const float4, input, p.raw_terms)[at];
}

/* Maps the bits of float64s to integers of the same order, since a device may have no float64. */
TRIVET_INLINE ulong order_exactly(ulong bits) {
    return bits ^ (bits >> 63 ? ~(ulong)0 : (ulong)1 << 63);
}

TRIVET_INLINE ulong order_end(__global const uint *words) {
    return order_exactly((ulong)words[1] << 32 | words[0]);
}

TRIVET_INLINE uint rows_in_range(SEARCH_ARGUMENTS, __global const uint *range, uint group_row) {
    const ulong low = order_end(range + TRIVET_RANGE_LOW);
    const ulong high = order_end(range + TRIVET_RANGE_HIGH);
    const ulong rounded_low = order_end(range + TRIVET_RANGE_ROUNDED_LOW);
    const ulong rounded_high = order_end(range + TRIVET_RANGE_ROUNDED_HIGH);
    const bool passes_missing = range[TRIVET_RANGE_PASSES_MISSING];
    __global const ulong *values =
        AT(const ulong, resident, p.segment.attributes) +
        (ulong)range[TRIVET_RANGE_ATTRIBUTE] * p.segment.tiles * TILE_ROWS + group_row;
    uint mask = 0;
    TRIVET_UNROLL_BY(8)
    for (uint row = 0; row < TRIVET_GROUP_ROWS; row++) {
        const ulong key = order_exactly(values[row]);
        /* Values are finite, so only NaN has every bit of the exponent set. */
        const bool is_missing = (values[row] >> 52 & 0x7FF) == 0x7FF;
        const bool is_within =
            (key >= low && key <= high) || (key >= rounded_low && key <= rounded_high);
        mask |= (uint)(is_missing ? passes_missing : is_within) << row;
    }
    return mask;
}

/* A bit for each of a group's rows that is in the set. */
TRIVET_INLINE uint rows_in_set(SEARCH_ARGUMENTS, __global const uint *set_words,
                               __global const uint *set, uint group_row) {
    const uint listed = set[TRIVET_SET_TILES];
    const uint group = (p.segment.origin + group_row) / TRIVET_GROUP_ROWS;
    if (listed == TRIVET_SET_IS_STORED) {
        const ulong entry = group_row / TILE_ROWS * TILE_ROWS + set[TRIVET_SET_OFFSET];
        __global const uint *slots = AT(const uint, resident, p.segment.slotted_tags);
        return slots[entry * TILE_GROUPS + group % TILE_GROUPS];
    }
    __global const uint *data = set_words + set[TRIVET_SET_OFFSET];
    if (listed == TRIVET_SET_IS_DENSE) return data[group];
    uint first = 0;
    for (uint end = listed; first < end;) {
        const uint middle = (first + end) / 2;
        if (data[middle] < group / TILE_GROUPS)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == listed || data[first] != group / TILE_GROUPS) return 0;
    return data[listed + first * TILE_GROUPS + group % TILE_GROUPS];
}

TRIVET_INLINE uint filter_group(SEARCH_ARGUMENTS, trivet_query_filter filter,
                                __global const uint *words, __global const uint *set_words,
                                uint group) {
    const uint group_row = first_row_of(p, group);
    const uint kept = filter.only_count + filter.require_count;
    uint mask = rows_between(group_row, p.first_row, p.end_row);
    uint any = filter.needs_any ? 0U : ~0U;
    for (uint at = 0; at < kept + filter.any_count + filter.forbid_count; at++) {
        const uint rows = rows_in_set(SEARCH_CONTEXT, set_words, words, group_row);
        words += TRIVET_SET_WORDS;
        if (at < kept)
            mask &= rows;
        else if (at < kept + filter.any_count)
            any |= rows;
        else
            mask &= ~rows;
    }
    for (uint at = 0; at < filter.range_count; at++, words += TRIVET_RANGE_WORDS)
        mask &= rows_in_range(SEARCH_CONTEXT, words, group_row);
    return mask & any;
}

#define SPAN_GROUPS (MASK_GROUPS_PER_THREAD * THREADS)

/* `excluded` has SPAN_GROUPS words. */
TRIVET_INLINE void make_mask(SEARCH_ARGUMENTS, __global const char *restrict input, uint query,
                             uint span, __local uint *excluded) {
    const trivet_query_filter filter = asked_query(p, input, query).filter;
    __global const uint *words =
        AT(const uint, input, p.filter_words) + (filter.first_word - p.first_word);
    __global const uint *pairs =
        words + (filter.end_word - filter.first_word - 2 * filter.excluded_count);
    const uint first_group = span * SPAN_GROUPS;
    const uint span_row = p.segment.origin + first_row_of(p, first_group);
    for (uint at = get_local_id(0); at < SPAN_GROUPS; at += THREADS) excluded[at] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pair = get_local_id(0); pair < filter.excluded_count; pair += THREADS) {
        const uint first = max(pairs[2 * pair], span_row) - span_row;
        const uint end =
            min(max(pairs[2 * pair + 1], span_row) - span_row, SPAN_GROUPS * TRIVET_GROUP_ROWS);
        for (uint at = first / TRIVET_GROUP_ROWS; at * TRIVET_GROUP_ROWS < end; at++)
            atomic_or(&excluded[at], rows_between(at * TRIVET_GROUP_ROWS, first, end));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < SPAN_GROUPS && first_group + at < p.tiles * TILE_GROUPS;
         at += THREADS)
        AT(uint, scratch, p.masks)
    [(ulong)query * p.groups + first_group + at] =
        filter_group(SEARCH_CONTEXT, filter, words, AT(const uint, input, p.set_words),
                     first_group + at) &
        ~excluded[at];
}

SEARCH_KERNEL(prepare, THREADS) {
    TRIVET_SHARED float4 exchange[THREADS / 4];
    TRIVET_SHARED uint excluded[SPAN_GROUPS];
    const uint query_groups = p.padded_count / TEAMS;
    const uint term_groups = p.has_terms ? (p.tiles * (TILE_ROWS / 4) + THREADS - 1) / THREADS : 0;
    const uint spans = (p.tiles * TILE_GROUPS + SPAN_GROUPS - 1) / SPAN_GROUPS;
    const uint group = get_group_id(0);
    if (group < query_groups) {
        prepare_query(SEARCH_CONTEXT, input, exchange);
    } else if (group < query_groups + term_groups) {
        copy_terms(SEARCH_CONTEXT, input, group - query_groups);
    } else {
        const uint mask_span = group - query_groups - term_groups;
        make_mask(SEARCH_CONTEXT, input, mask_span / spans, mask_span % spans, excluded);
    }
}
