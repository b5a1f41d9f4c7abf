/* Attention, with a SIMD lane for each query. Every sum then runs down a lane in the defined order,
 * and keys and values are read where they lie. Only the queries and results are transposed. */
#include "backends/arithmetic/encoding.h"
#include "backends/cpu/encoder/kernels.h"
#include "backends/cpu/vectors/dot_simd.h"

#include <stdalign.h>

enum {
    QUERIES = 16,
    VECTORS = QUERIES / TRIVET_WIDTH,
    TILE = VECTORS == 1 ? 8 : 4 /* keys, or values' columns, whose sums stay in registers */
};

/* One value for each query. */
typedef struct lanes {
    alignas(64) float of[QUERIES];
} lanes;

TRIVET_INLINE void transpose(trivet_floats rows[TRIVET_WIDTH]) {
    const trivet_ints lane = trivet_lane_numbers();
    TRIVET_UNROLL for (int level = 0; level < __builtin_ctz(TRIVET_WIDTH); level++) {
        const int half = 1 << level;
        const trivet_ints first = lane + (((lane & half) != 0) & (TRIVET_WIDTH - half));
        TRIVET_UNROLL for (int at = 0; at < TRIVET_WIDTH; at++) {
            if (at & half) continue;
            const trivet_floats upper = rows[at];
            rows[at] = trivet_shuffle(upper, rows[at + half], first);
            rows[at + half] = trivet_shuffle(upper, rows[at + half], first + half);
        }
    }
}

/* Lanes past the last query repeat it. */
TRIVET_INLINE void read_queries(const float *rows, size_t stride, size_t count, size_t width,
                                lanes *out_queries) {
    for (size_t first = 0; first < QUERIES; first += TRIVET_WIDTH) {
        for (size_t column = 0; column < width; column += TRIVET_WIDTH) {
            trivet_floats square[TRIVET_WIDTH];
            TRIVET_UNROLL for (size_t at = 0; at < TRIVET_WIDTH; at++) square[at] =
                trivet_load(rows + trivet_min(first + at, count - 1) * stride + column);
            transpose(square);
            TRIVET_UNROLL for (size_t at = 0; at < TRIVET_WIDTH; at++)
                trivet_store_floats(out_queries[column + at].of + first, square[at]);
        }
    }
}

TRIVET_INLINE void write_results(const lanes *sums, const lanes *shares, size_t count, size_t width,
                                 float *rows, size_t stride) {
    for (size_t first = 0; first < count; first += TRIVET_WIDTH) {
        for (size_t column = 0; column < width; column += TRIVET_WIDTH) {
            trivet_floats square[TRIVET_WIDTH];
            TRIVET_UNROLL for (size_t at = 0; at < TRIVET_WIDTH; at++) square[at] =
                trivet_load(sums[column + at].of + first) * trivet_load(shares->of + first);
            transpose(square);
            TRIVET_UNROLL for (size_t at = 0; at < TRIVET_WIDTH; at++) {
                if (first + at < count)
                    trivet_store_floats(rows + (first + at) * stride + column, square[at]);
            }
        }
    }
}

/* Makes `count` values of each lane a coarse group. */
TRIVET_INLINE void coarsen_lanes(lanes *values, size_t count, float least) {
    lanes largest;
    TRIVET_UNROLL for (size_t lane = 0; lane < QUERIES; lane += TRIVET_WIDTH) {
        trivet_floats part = trivet_splat(least);
        for (size_t at = 0; at < count; at++)
            part = trivet_at_least_floats(
                part, (trivet_floats)(trivet_load_ints(values[at].of + lane) & INT32_MAX));
        trivet_store_floats(largest.of + lane, part);
    }
    for (size_t at = 0; at < count; at++)
        for (size_t lane = 0; lane < QUERIES; lane++)
            values[at].of[lane] =
                trivet_coarsen(values[at].of[lane], trivet_coarse_step(largest.of[lane]));
}

/* Coarsens a key or a value in place, and returns its step's exponent field. */
TRIVET_INLINE uint8_t coarsen_row(float *row, size_t width, bool counts_steps) {
    const trivet_coarsening by =
        trivet_head_coarsening(trivet_largest_magnitude(row, width), counts_steps);
    for (size_t at = 0; at < width; at++) row[at] = trivet_coarsen_head(row[at], by);
    return (uint8_t)(trivet_bits(by.step) >> 23);
}

/* For each of `steps` in turn, adds factors[step] times streams[at][step * stride] to sums[at]. */
TRIVET_INLINE void accumulate(trivet_floats sums[TILE][VECTORS], const lanes *factors, size_t steps,
                              const float *const streams[TILE], size_t stride) {
    for (size_t step = 0; step < steps; step++) {
        TRIVET_UNROLL for (size_t at = 0; at < TILE; at++) {
            const trivet_floats value = trivet_splat(streams[at][step * stride]);
            TRIVET_UNROLL for (size_t part = 0; part < VECTORS; part++) sums[at][part] =
                trivet_fma_floats(trivet_load(factors[step].of + part * TRIVET_WIDTH), value,
                                  sums[at][part]);
        }
    }
}

/* Runs the statement after it for each of a tile's sums[at][part]. */
#define FOR_TILE                                       \
    TRIVET_UNROLL for (size_t at = 0; at < TILE; at++) \
        TRIVET_UNROLL for (size_t part = 0; part < VECTORS; part++)

/* `bias` is that of the first query and the first key, or NULL. */
TRIVET_INLINE void score(const lanes *queries, size_t width, const float *keys, size_t stride,
                         size_t count, const float *bias, bool is_coarse, lanes *out_scores) {
    for (size_t first = 0; first < count; first += TILE) {
        trivet_floats sums[TILE][VECTORS] = {0};
        const float *rows[TILE];
        TRIVET_UNROLL for (size_t at = 0; at < TILE; at++) rows[at] =
            keys + trivet_min(first + at, count - 1) * stride;
        if (bias && !is_coarse) {
            FOR_TILE sums[at][part] = trivet_load(bias - (first + at) + part * TRIVET_WIDTH);
        }
        accumulate(sums, queries, width, rows, 1);
        if (bias && is_coarse) {
            FOR_TILE sums[at][part] += trivet_load(bias - (first + at) + part * TRIVET_WIDTH);
        }
        FOR_TILE trivet_store_floats(out_scores[first + at].of + part * TRIVET_WIDTH,
                                     sums[at][part]);
    }
}

typedef struct softmax {
    lanes largest, totals[TRIVET_COARSE_TOTALS];
    lanes decay; /* what the last block's larger scores did to the weights before it */
} softmax;

/* Turns a block's scores into weights, and adds those to the first `totals` totals in turn. */
TRIVET_INLINE void weigh(softmax *restrict state, lanes *restrict scores, size_t count,
                         size_t totals) {
    lanes largest;
    TRIVET_UNROLL for (size_t lane = 0; lane < QUERIES; lane += TRIVET_WIDTH) {
        trivet_floats part = trivet_load(state->largest.of + lane);
        for (size_t key = 0; key < count; key++)
            part = trivet_at_least_floats(part, trivet_load(scores[key].of + lane));
        trivet_store_floats(largest.of + lane, part);
    }
    for (size_t lane = 0; lane < QUERIES; lane++) {
        state->decay.of[lane] = trivet_short_exp2(state->largest.of[lane] - largest.of[lane]);
        TRIVET_UNROLL for (size_t at = 0; at < totals; at++) state->totals[at].of[lane] *=
            state->decay.of[lane];
    }
    state->largest = largest;
    for (size_t key = 0; key < count; key++) {
        for (size_t lane = 0; lane < QUERIES; lane++) {
            scores[key].of[lane] = trivet_short_exp2(scores[key].of[lane] - largest.of[lane]);
            state->totals[key % totals].of[lane] += scores[key].of[lane];
        }
    }
}

TRIVET_INLINE void coarsen_weights(lanes *restrict weights, const uint8_t *exponents,
                                   size_t count) {
    for (size_t key = 0; key < count; key++)
        for (size_t lane = 0; lane < QUERIES; lane++)
            weights[key].of[lane] *= trivet_float((uint32_t)exponents[key] << 23);
    coarsen_lanes(weights, count, 0);
}

/* `decay` is NULL for the first block, whose results start at 0. */
TRIVET_INLINE void add_values(const lanes *weights, size_t count, const float *values,
                              size_t stride, size_t width, const lanes *decay, bool is_coarse,
                              lanes *results) {
    for (size_t first = 0; first < width; first += TILE) {
        trivet_floats sums[TILE][VECTORS] = {0};
        const float *columns[TILE];
        TRIVET_UNROLL for (size_t at = 0; at < TILE; at++) columns[at] = values + first + at;
        if (decay && !is_coarse) {
            FOR_TILE sums[at][part] = trivet_load(results[first + at].of + part * TRIVET_WIDTH) *
                                      trivet_load(decay->of + part * TRIVET_WIDTH);
        }
        accumulate(sums, weights, count, columns, stride);
        if (decay && is_coarse) {
            FOR_TILE sums[at][part] =
                trivet_fma_floats(trivet_load(results[first + at].of + part * TRIVET_WIDTH),
                                  trivet_load(decay->of + part * TRIVET_WIDTH), sums[at][part]);
        }
        FOR_TILE trivet_store_floats(results[first + at].of + part * TRIVET_WIDTH, sums[at][part]);
    }
}

/* Tells the compiler that a head leaves no odd values at a loop's end. */
TRIVET_INLINE size_t width_of(const trivet_head *head) {
    return head->network->head_stride & -(size_t)TRIVET_HEAD_STEP;
}

/* Attends for up to QUERIES queries from `first`. `exponents` are those of the values' steps. */
TRIVET_INLINE void attend_queries(const trivet_head *head, size_t first, bool is_coarse,
                                  const uint8_t *exponents) {
    const trivet_network *network = head->network;
    const size_t width = width_of(head);
    const size_t stride = head->projected_stride;
    const size_t count = trivet_min(head->tokens - first, QUERIES);
    const float *rows = head->projected + head->head * width;
    const float *bias = network->distance_bias;
    if (bias) bias += (2 * head->head + 1) * network->distance_origin + first;

    lanes queries[TRIVET_MAX_HEAD_WIDTH];
    lanes results[TRIVET_MAX_HEAD_WIDTH];
    lanes scores[TRIVET_KEY_BLOCK];
    softmax state = {0};
    for (size_t lane = 0; lane < QUERIES; lane++) state.largest.of[lane] = TRIVET_NO_SCORE;
    read_queries(rows + first * stride, stride, count, width, queries);
    if (is_coarse) coarsen_lanes(queries, width, TRIVET_LEAST_HEAD);
    for (size_t key = 0; key < head->tokens; key += TRIVET_KEY_BLOCK) {
        const size_t key_count = trivet_min(head->tokens - key, TRIVET_KEY_BLOCK);
        const float *keys = rows + key * stride + network->heads_stride;
        score(queries, width, keys, stride, key_count, bias ? bias - key : NULL, is_coarse, scores);
        weigh(&state, scores, key_count, is_coarse ? TRIVET_COARSE_TOTALS : 1);
        if (is_coarse) coarsen_weights(scores, exponents + key, key_count);
        add_values(scores, key_count, keys + network->heads_stride, stride, width,
                   key ? &state.decay : NULL, is_coarse, results);
    }
    lanes shares;
    const lanes *totals = state.totals;
    for (size_t lane = 0; lane < QUERIES; lane++)
        shares.of[lane] = trivet_divide(1, (totals[0].of[lane] + totals[1].of[lane]) +
                                               (totals[2].of[lane] + totals[3].of[lane]));
    write_results(results, &shares, count, width,
                  head->results + first * head->result_stride + head->head * width,
                  head->result_stride);
}

static void attend_int16(const trivet_head *head) {
    for (size_t first = 0; first < head->tokens; first += QUERIES)
        attend_queries(head, first, false, NULL);
}

static void attend_int8(const trivet_head *head) {
    const size_t width = width_of(head);
    const size_t heads_stride = head->network->heads_stride;
    uint8_t exponents[TRIVET_MAX_TEXT_TOKENS];
    for (size_t token = 0; token < head->tokens; token++) {
        float *query = head->projected + token * head->projected_stride + head->head * width;
        (void)coarsen_row(query + heads_stride, width, false);
        exponents[token] = coarsen_row(query + 2 * heads_stride, width, true);
    }
    for (size_t first = 0; first < head->tokens; first += QUERIES)
        attend_queries(head, first, true, exponents);
}

const trivet_cpu_attention TRIVET_SIMD(trivet_cpu_attention) = {{attend_int16, attend_int8}};
