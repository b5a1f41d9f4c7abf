/* Scores in the defined arithmetic: many queries against consecutive rows, and one query against a
 * list of rows. */
#ifndef TRIVET_BACKENDS_CPU_VECTORS_SCORES_SIMD_H
#define TRIVET_BACKENDS_CPU_VECTORS_SCORES_SIMD_H

#include "backends/cpu/vectors/rows_simd.h"
#include "backends/cpu/vectors/vectors.h"
#include "runtime/base/support.h"

static float cosine(trivet_scaled a, trivet_scaled b, size_t dimension) {
    return trivet_cosine_of(trivet_dot(a.values, b.values, dimension), a.inverse_norm,
                            b.inverse_norm);
}

/* Turns sums into similarities, with a loop for each metric so that it is vectorised. */
TRIVET_INLINE void finish_sums(trivet_metric metric, float *restrict sums, size_t count,
                               float inverse_norm, const float *inverse_norms) {
    if (metric == TRIVET_METRIC_COSINE)
        for (size_t at = 0; at < count; at++)
            sums[at] = trivet_cosine_of(sums[at], inverse_norm, inverse_norms[at]);
    else if (metric == TRIVET_METRIC_DOT)
        for (size_t at = 0; at < count; at++) sums[at] = trivet_canonical(sums[at]);
    else
        for (size_t at = 0; at < count; at++) sums[at] = trivet_nearness_of(sums[at]);
}

TRIVET_INLINE float sum_close_pair(trivet_row_form form, const float *query, trivet_rows from) {
    const trivet_row row = trivet_row_at(form, from, 0);
    trivet_floats lanes[TRIVET_LANE_VECTORS] = {0};
    for (size_t step = 0; step < from.dimension; step += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) {
            const size_t element = step + at * TRIVET_WIDTH;
            const trivet_floats values = trivet_row_load(form, row, element, from.dimension);
            const trivet_floats gap = (trivet_load(query + element) - values) * TRIVET_CLOSE_SCALE;
            lanes[at] = trivet_fma_floats(gap, gap, lanes[at]);
        }
    }
    return trivet_sum_lanes(trivet_fold_vectors(lanes));
}

/* Scores close rows again. They are `rows` or, for NULL, consecutive from `first_row`. */
static void rescore_close(const trivet_store *store, const float *query, const uint32_t *rows,
                          size_t first_row, size_t count, float *similarities) {
    int any_is_close = 0;
    for (size_t at = 0; at < count; at++)
        any_is_close |= trivet_is_close(TRIVET_METRIC_EUCLIDEAN, similarities[at]);
    const trivet_row_form form = {store->shape->storage == TRIVET_FLOAT16, true};
    for (size_t at = 0; any_is_close && at < count; at++)
        if (trivet_is_close(TRIVET_METRIC_EUCLIDEAN, similarities[at]))
            similarities[at] = trivet_close_nearness_of(sum_close_pair(
                form, query, trivet_rows_from(store, rows ? rows[at] : first_row + at)));
}

/* The lanes of a sum are independent until the tree, so a tile of pairs goes through the vectors
 * once for each register's worth of lanes. The trees of all its pairs then share shuffles. */
enum { TILE_A = TRIVET_REGISTERS / 8, TILE_B = 4, TILE_PAIRS = TILE_A * TILE_B };

TRIVET_INLINE void sum_tile(trivet_row_form form, const float *const a[TILE_A],
                            const trivet_row b[TILE_B], size_t dimension, trivet_row ahead,
                            float out_sums[TILE_PAIRS]) {
    trivet_floats lanes[TILE_PAIRS][TRIVET_LANE_VECTORS];
    for (size_t pass = 0; pass < TRIVET_LANE_VECTORS; pass++) {
        trivet_floats sums[TILE_PAIRS] = {0};
        for (size_t at = pass * TRIVET_WIDTH; at < trivet_padded(dimension); at += TRIVET_LANES) {
            __builtin_prefetch(trivet_row_element(form, ahead, at));
            TRIVET_UNROLL for (int pair = 0; pair < TILE_PAIRS; pair++) sums[pair] =
                trivet_add_pair(form, trivet_load(a[pair / TILE_B] + at),
                                trivet_row_load(form, b[pair % TILE_B], at, dimension), sums[pair]);
        }
        TRIVET_UNROLL for (int pair = 0; pair < TILE_PAIRS; pair++) lanes[pair][pass] = sums[pair];
    }
    TRIVET_UNROLL for (int first = 0; first < TILE_PAIRS; first += TRIVET_WIDTH) {
        trivet_floats sums[TRIVET_WIDTH];
        TRIVET_UNROLL for (int pair = 0; pair < TRIVET_WIDTH; pair++) sums[pair] =
            trivet_fold_vectors(lanes[first + pair]);
        trivet_store_floats(out_sums + first, trivet_sum_each(sums));
    }
}

TRIVET_INLINE void sum_block(trivet_row_form form, const trivet_scaled *a, size_t a_count,
                             trivet_rows b, size_t b_count, float *out, size_t out_stride) {
    /* Tiles past an edge repeat the last vector. */
    for (size_t j = 0; j < b_count; j += TILE_B) {
        trivet_row b_rows[TILE_B];
        for (size_t at = 0; at < TILE_B; at++)
            b_rows[at] = trivet_row_at(form, b, trivet_min(j + at, b_count - 1));
        for (size_t i = 0; i < a_count; i += TILE_A) {
            const float *a_rows[TILE_A];
            for (size_t at = 0; at < TILE_A; at++)
                a_rows[at] = a[trivet_min(i + at, a_count - 1)].values;
            float tile[TILE_PAIRS];
            /* Each tile prefetches one of the next rows of `b`. */
            const trivet_row ahead =
                trivet_row_at(form, b, trivet_min(j + TILE_B + i / TILE_A % TILE_B, b_count - 1));
            sum_tile(form, a_rows, b_rows, b.dimension, ahead, tile);
            for (size_t at = 0; at < TILE_A && i + at < a_count; at++) {
                float *to = out + (i + at) * out_stride + j;
                if (j + TILE_B <= b_count)
                    memcpy(to, tile + at * TILE_B, TILE_B * sizeof(float));
                else
                    memcpy(to, tile + at * TILE_B, (b_count - j) * sizeof(float));
            }
        }
    }
}

TRIVET_INLINE void sum_all_pairs(trivet_row_form form, const trivet_scaled *a, size_t a_count,
                                 trivet_rows b, size_t b_count, float *out, size_t out_stride) {
    /* Takes as many rows of `a` at a time as fit the L1 cache, but at least TILE_B tiles. */
    enum { CACHED_FLOATS = 7168 };
    const size_t group = TILE_A * trivet_max(CACHED_FLOATS / TILE_A / (b.dimension + 1), TILE_B);
    for (size_t i = 0; i < a_count; i += group)
        sum_block(form, a + i, trivet_min(group, a_count - i), b, b_count, out + i * out_stride,
                  out_stride);
}

static void cosines(const trivet_scaled *a, size_t a_count, const float *b,
                    const float *b_inverse_norms, size_t b_count, size_t b_stride, size_t dimension,
                    float *out, size_t out_stride) {
    const trivet_rows rows = {(const char *)b, NULL, b_stride * sizeof *b, dimension};
    sum_all_pairs((trivet_row_form){false, false}, a, a_count, rows, b_count, out, out_stride);
    for (size_t i = 0; i < a_count; i++)
        finish_sums(TRIVET_METRIC_COSINE, out + i * out_stride, b_count, a[i].inverse_norm,
                    b_inverse_norms);
}

static void tile_similarities(const trivet_store *store, const trivet_scaled *queries, size_t count,
                              size_t first_row, float *out) {
    for (size_t row = 0; row < TRIVET_TILE_ROWS; row += TRIVET_PAGE_VECTORS)
        TRIVET_CALL_IN_FORM(store, sum_all_pairs, queries, count,
                            trivet_rows_from(store, first_row + row), TRIVET_PAGE_VECTORS,
                            out + row, TRIVET_TILE_ROWS);
    for (size_t at = 0; at < count; at++, out += TRIVET_TILE_ROWS) {
        finish_sums(store->shape->metric, out, TRIVET_TILE_ROWS, queries[at].inverse_norm,
                    trivet_store_entry(store, TRIVET_ARRAY_INVERSE_NORMS, 0, first_row));
        if (store->shape->metric == TRIVET_METRIC_EUCLIDEAN)
            rescore_close(store, queries[at].values, NULL, first_row, TRIVET_TILE_ROWS, out);
    }
}

/* Rows that share their loads of the query. */
enum { ROW_GROUP = TRIVET_WIDTH / 4, LINE_FLOATS = 16 };

/* Leaves each row's sum as one vector of lanes, and prefetches the rows `ahead`. */
TRIVET_INLINE void sum_group(trivet_row_form form, const float *query, const trivet_row *rows,
                             const trivet_row *ahead, size_t dimension, trivet_floats *out_sums) {
    trivet_floats lanes[ROW_GROUP][TRIVET_LANE_VECTORS] = {0};
    for (size_t step = 0; step < dimension; step += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) {
            const size_t element = step + at * TRIVET_WIDTH;
            TRIVET_UNROLL for (size_t row = 0; row < ROW_GROUP; row++) {
                if (at * TRIVET_WIDTH % (LINE_FLOATS << form.is_half) == 0)
                    __builtin_prefetch(trivet_row_element(form, ahead[row], element));
                lanes[row][at] = trivet_add_pair(
                    form, trivet_load(query + element),
                    trivet_row_load(form, rows[row], element, dimension), lanes[row][at]);
            }
        }
    }
    TRIVET_UNROLL for (size_t row = 0; row < ROW_GROUP; row++) out_sums[row] =
        trivet_fold_vectors(lanes[row]);
}

TRIVET_INLINE void score_listed(trivet_row_form form, const trivet_store *store,
                                trivet_scaled query, const uint32_t *rows, size_t count,
                                float *out) {
    enum { ROWS_AHEAD = 4 };
    const trivet_store_shape *shape = store->shape;
    for (size_t first = 0; first < count; first += TRIVET_WIDTH) {
        /* Places past the end repeat the last row. */
        trivet_row values[TRIVET_WIDTH + ROWS_AHEAD];
        float inverse_norms[TRIVET_WIDTH + ROWS_AHEAD];
        for (size_t at = 0; at < TRIVET_WIDTH + ROWS_AHEAD; at++) {
            const size_t row = rows[trivet_min(first + at, count - 1)];
            const trivet_tile *tile = trivet_tile_of_row(store, row);
            const float *factor = trivet_tile_entry(shape, tile, TRIVET_ARRAY_FACTORS, 0, row);
            values[at] = (trivet_row){trivet_tile_entry(shape, tile, TRIVET_ARRAY_VECTORS, 0, row),
                                      form.is_half ? *factor : 1};
            inverse_norms[at] =
                *(const float *)trivet_tile_entry(shape, tile, TRIVET_ARRAY_INVERSE_NORMS, 0, row);
        }
        trivet_floats sums[TRIVET_WIDTH];
        for (size_t at = 0; at < TRIVET_WIDTH; at += ROW_GROUP) {
            if (first + at < count)
                sum_group(form, query.values, values + at, values + at + ROWS_AHEAD,
                          shape->dimension, sums + at);
            else
                memset(sums + at, 0, ROW_GROUP * sizeof *sums);
        }
        trivet_store_floats(out + first, trivet_sum_each(sums));
        finish_sums(store->shape->metric, out + first, TRIVET_WIDTH, query.inverse_norm,
                    inverse_norms);
    }
}

static void row_similarities(const trivet_store *store, trivet_scaled query, const uint32_t *rows,
                             size_t count, float *out) {
    TRIVET_CALL_IN_FORM(store, score_listed, store, query, rows, count, out);
    if (store->shape->metric == TRIVET_METRIC_EUCLIDEAN)
        rescore_close(store, query.values, rows, 0, count, out);
}

#endif
