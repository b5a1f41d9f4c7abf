/* The kernels on terms and attributes, and the vtable of all the vector kernels. */
#include "backends/cpu/vectors/codes_simd.h"
#include "backends/cpu/vectors/scores_simd.h"

static float dot(const float *a, const float *b, size_t dimension) {
    return trivet_dot(a, b, dimension);
}

static float add_term(float score, float weight, float value) {
    return trivet_add_term(score, weight, value);
}

/* Where `values` is NaN, takes `others`. */
TRIVET_INLINE trivet_floats or_else(trivet_floats values, trivet_floats others) {
    const trivet_ints missing = ((trivet_ints)values & INT32_MAX) > (int32_t)TRIVET_INFINITY_BITS;
    return (trivet_floats)(((trivet_ints)others & missing) | ((trivet_ints)values & ~missing));
}

/* A row that is ruled out is carried through the sum as NaN. The sign of a zero matters only if the
 * whole sum is zero, so it is cleared once, by adding +0. */
static void add_terms(const float *scores, const trivet_term_column *columns, size_t count,
                      size_t tiles, float *out_scores) {
    enum { VECTORS = 4 };
    for (size_t row = 0; row < tiles * TRIVET_TILE_ROWS; row += (size_t)VECTORS * TRIVET_WIDTH) {
        trivet_floats sums[VECTORS];
        TRIVET_UNROLL for (size_t at = 0; at < VECTORS; at++) {
            const trivet_floats given =
                scores ? trivet_load(scores + row + at * TRIVET_WIDTH) : trivet_splat(0);
            sums[at] = (trivet_floats)((trivet_ints)given | (given == TRIVET_NEVER));
        }
        for (size_t column = 0; column < count; column++) {
            const trivet_term_column term = columns[column];
            TRIVET_UNROLL for (size_t at = 0; at < VECTORS; at++) {
                trivet_floats values =
                    trivet_load((const float *)term.values + row + at * TRIVET_WIDTH);
                if (term.are_counts)
                    values = __builtin_convertvector((trivet_ints)values, trivet_floats);
                if (!isnan(term.fallback)) values = or_else(values, trivet_splat(term.fallback));
                sums[at] = trivet_fma_floats(trivet_splat(term.weight), values, sums[at]);
            }
        }
        TRIVET_UNROLL for (size_t at = 0; at < VECTORS; at++)
            trivet_store_floats(out_scores + row + at * TRIVET_WIDTH,
                                or_else(sums[at] + 0.0F, trivet_splat(TRIVET_NEVER)));
    }
}

enum { DOUBLE_LANES = TRIVET_WIDTH / 2 };
typedef double doubles __attribute__((vector_size(DOUBLE_LANES * sizeof(double))));

/* A bit for each lane where a >= b. */
TRIVET_INLINE uint64_t doubles_at_least(doubles a, doubles b) {
#if defined(TRIVET_BUILD_AVX512)
    return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#elif defined(TRIVET_BUILD_AVX2)
    return (uint64_t)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GE_OQ));
#else
    return (uint64_t)(a[0] >= b[0]) | (uint64_t)(a[1] >= b[1]) << 1;
#endif
}

TRIVET_INLINE doubles splat_end(const uint32_t *words) {
    double end;
    memcpy(&end, words, sizeof end);
    return end - (doubles){0};
}

TRIVET_INLINE void compare_tile(const double *values, doubles low, doubles high,
                                uint64_t *out_from_low, uint64_t *out_to_high) {
    *out_from_low = *out_to_high = 0;
    TRIVET_UNROLL for (size_t at = 0; at < TRIVET_TILE_ROWS; at += DOUBLE_LANES) {
        doubles some;
        memcpy(&some, values + at, sizeof some);
        *out_from_low |= doubles_at_least(some, low) << at;
        *out_to_high |= doubles_at_least(high, some) << at;
    }
}

static void apply_range(const uint32_t *range, const double *values, size_t tiles,
                        uint64_t *masks) {
    const doubles low = splat_end(range + TRIVET_RANGE_LOW);
    const doubles high = splat_end(range + TRIVET_RANGE_HIGH);
    const doubles rounded_low = splat_end(range + TRIVET_RANGE_ROUNDED_LOW);
    const doubles rounded_high = splat_end(range + TRIVET_RANGE_ROUNDED_HIGH);
    const bool passes_missing = range[TRIVET_RANGE_PASSES_MISSING];
    for (size_t tile = 0; tile < tiles; tile++) {
        const double *of_tile = values + tile * TRIVET_TILE_ROWS;
        uint64_t from_low = 0;
        uint64_t to_high = 0;
        compare_tile(of_tile, low, high, &from_low, &to_high);
        /* A number passes at least one of the two tests, and NaN passes neither. */
        uint64_t passing = passes_missing ? ~(from_low ^ to_high) : from_low & to_high;
        /* Keys are above the first interval. */
        if (from_low & ~to_high) {
            compare_tile(of_tile, rounded_low, rounded_high, &from_low, &to_high);
            passing |= from_low & to_high;
        }
        masks[tile] &= passing;
    }
}

static void apply_terms(const float *terms, size_t tiles, uint64_t *masks) {
    const trivet_floats lowest = trivet_splat(TRIVET_LOWEST_SCORE);
    for (size_t tile = 0; tile < tiles; tile++) {
        uint64_t possible = 0;
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_TILE_ROWS; at += TRIVET_WIDTH) {
            const trivet_floats some = trivet_load(terms + tile * TRIVET_TILE_ROWS + at);
            possible |= trivet_lanes_at_least(some, lowest) << at;
        }
        masks[tile] &= possible;
    }
}

static uint64_t tie_salt(uint64_t seed, trivet_id task) {
    return trivet_mix(trivet_mix(seed) + task);
}

const trivet_cpu_vectors TRIVET_SIMD(trivet_cpu_vectors) = {
    .host = {.scale = scale,
             .narrow = narrow,
             .read_row = read_row,
             .dot = dot,
             .quantise = quantise_row,
             .add_term = add_term,
             .add_terms = add_terms,
             .apply_range = apply_range,
             .apply_terms = apply_terms,
             .tie_salt = tie_salt},
    .quantise_query = quantise_query,
    .cosine = cosine,
    .cosines = cosines,
    .tile_similarities = tile_similarities,
    .row_similarities = row_similarities,
};
