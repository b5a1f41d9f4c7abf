/* Prepares vectors: scales them, rounds them to float16, and quantises them for the screen. */
#ifndef TRIVET_BACKENDS_CPU_VECTORS_CODES_SIMD_H
#define TRIVET_BACKENDS_CPU_VECTORS_CODES_SIMD_H

#include "backends/cpu/vectors/rows_simd.h"
#include "backends/cpu/vectors/vectors.h"

static uint32_t largest_magnitude(const float *vector, size_t dimension) {
    uint32_t largest = 0;
    for (size_t at = 0; at < trivet_padded(dimension); at++) {
        const uint32_t magnitude = trivet_magnitude_bits(vector[at]);
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

static float scale(trivet_metric metric, float *vector, size_t dimension, float *out_factor) {
    if (metric != TRIVET_METRIC_COSINE) {
        if (out_factor) *out_factor = 1;
        return trivet_dot(vector, vector, dimension) <= TRIVET_MAX_SQUARE ? 1 : NAN;
    }
    const uint32_t largest = largest_magnitude(vector, dimension);
    const float factor = trivet_vector_scale(largest);
    if (out_factor) *out_factor = factor;
    for (size_t at = 0; at < trivet_padded(dimension); at++) vector[at] *= factor;
    return largest >= TRIVET_INFINITY_BITS
               ? NAN
               : trivet_inverse_norm(trivet_dot(vector, vector, dimension));
}

static bool narrow(float *values, size_t count, uint16_t *restrict out_halves) {
    enum { DROPPED_BITS = 13, BIAS_BITS = (127 - 15) << 23 };
    uint32_t largest = 0;
    for (size_t at = 0; at < count; at++) {
        const uint32_t magnitude = trivet_magnitude_bits(values[at]);
        const uint32_t to_even = (1U << (DROPPED_BITS - 1)) - 1 + (magnitude >> DROPPED_BITS & 1);
        const uint32_t normal = (magnitude - BIAS_BITS + to_even) >> DROPPED_BITS;
        /* Floats in [0.5, 1) have the same spacing as denormal float16s, so adding 0.5 rounds. */
        const uint32_t denormal = trivet_bits(trivet_float(magnitude) + 0.5F) - trivet_bits(0.5F);
        const uint32_t half = (trivet_bits(values[at]) >> 16 & 0x8000U) |
                              (magnitude < trivet_bits(0x1p-14F) ? denormal : normal);
        out_halves[at] = (uint16_t)half;
        values[at] = trivet_widen(half);
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest < trivet_bits(65520.0F);
}

TRIVET_INLINE void read_in_form(trivet_row_form form, trivet_rows rows, float *out_vector) {
    const trivet_row row = trivet_row_at(form, rows, 0);
    for (size_t at = 0; at < trivet_padded(rows.dimension); at += TRIVET_WIDTH)
        trivet_store_floats(
            out_vector + at,
            trivet_within(trivet_row_load(form, row, at, rows.dimension), at, rows.dimension));
}

static void read_row(const trivet_store *store, size_t row, float *out_vector) {
    TRIVET_CALL_IN_FORM(store, read_in_form, trivet_rows_from(store, row), out_vector);
}

/* out = factor * vector - along * centre, for a padded vector, which `out` may be. */
static void subtract_centre(const trivet_centre *centre, size_t dimension, const float *vector,
                            float factor, float along, float *out) {
    for (size_t at = 0; at < trivet_padded(dimension); at += TRIVET_WIDTH)
        trivet_store_floats(out + at,
                            trivet_fma_floats(trivet_load(vector + at), trivet_splat(factor),
                                              -along * trivet_load(centre->values + at)));
}

typedef struct rounding {
    float step;
    float residual_square;
} rounding;

/* Replaces a padded vector by its codes, as floats. */
static rounding round_to_codes(float *vector, size_t dimension, int limit) {
    const float step =
        trivet_code_step(trivet_float(largest_magnitude(vector, dimension)), (float)limit);
    const trivet_floats inverse_step = trivet_splat(step > 0 ? 1 / step : 0);
    const trivet_floats whole = trivet_splat(0x1.8p23F); /* adding this leaves no fraction bits */
    trivet_floats squares[TRIVET_LANE_VECTORS] = {0};
    for (size_t first = 0; first < dimension; first += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_LANE_VECTORS; at++) {
            float *elements = vector + first + at * TRIVET_WIDTH;
            const trivet_floats codes =
                trivet_fma_floats(trivet_load(elements), inverse_step, whole) - whole;
            const trivet_floats residuals =
                trivet_fma_floats(codes, trivet_splat(-step), trivet_load(elements));
            squares[at] = trivet_fma_floats(residuals, residuals, squares[at]);
            trivet_store_floats(elements, codes);
        }
    }
    return (rounding){step, trivet_sum_lanes(trivet_fold_vectors(squares))};
}

static void quantise_row(const trivet_store *store, size_t row, const trivet_centre *centre,
                         float *scratch, trivet_tile_bounds *bounds) {
    const size_t dimension = store->shape->dimension;
    const size_t place = row % TRIVET_TILE_ROWS;
    read_row(store, row, scratch);
    subtract_centre(centre, dimension, scratch, TRIVET_STORED(float, store, INVERSE_NORMS, row), 1,
                    scratch);
    bounds->along[place] = trivet_dot(
        scratch, store->shape->metric == TRIVET_METRIC_EUCLIDEAN ? scratch : centre->values,
        dimension);
    const rounding rounded = round_to_codes(scratch, dimension, INT8_MAX);
    bounds->scale[place] = rounded.step;
    bounds->residual[place] = sqrtf(rounded.residual_square);
    bounds->norm[place] = rounded.step * sqrtf(trivet_dot(scratch, scratch, dimension));

    int8_t *codes = (int8_t *)trivet_codes_after(bounds) + place * 4;
    const size_t stride = store->shape->stride;
    int32_t sum = 0;
    for (size_t first = 0; first < stride; first += 4) {
        int8_t word[4];
        TRIVET_UNROLL for (size_t at = 0; at < 4; at++) {
            word[at] = (int8_t)scratch[first + at];
            sum += word[at];
        }
        memcpy(codes + first * TRIVET_TILE_ROWS, word, sizeof word);
    }
    bounds->code_sum[place] = sum;
}

static trivet_query_bounds quantise_query(const trivet_store *store, const trivet_centre *centre,
                                          trivet_scaled query, float weight,
                                          trivet_code_format format, float *scratch,
                                          uint8_t *restrict out_codes) {
    const size_t dimension = store->shape->dimension;
    const size_t stride = store->shape->stride;
    const float factor = copysignf(query.inverse_norm, weight);
    const trivet_frame frame = trivet_frame_of(store->shape, centre);
    trivet_query_sizes sizes = {.centre_dot =
                                    factor * trivet_dot(query.values, centre->values, dimension)};
    if (frame.metric == TRIVET_METRIC_DOT)
        sizes.square = trivet_dot(query.values, query.values, dimension);
    subtract_centre(centre, dimension, query.values, factor,
                    trivet_centre_multiple(frame, sizes.centre_dot), scratch);
    sizes.centred_square = trivet_dot(scratch, scratch, dimension);
    const rounding rounded = round_to_codes(scratch, dimension, format.limit);
    sizes.step = rounded.step;
    sizes.residual_square = rounded.residual_square;
    for (size_t at = 0; at < stride; at++)
        out_codes[at] = (uint8_t)((int)scratch[at] + format.offset);
    return trivet_query_bounds_of(frame, weight, sizes);
}

#endif
