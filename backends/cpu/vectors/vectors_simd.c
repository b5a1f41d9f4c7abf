/* The kernels on terms and attributes, and the vtable of all the vector kernels. */
#include "backends/cpu/vectors/codes_simd.h"
#include "backends/cpu/vectors/scores_simd.h"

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
                trivet_floats values = trivet_load(term.values + row + at * TRIVET_WIDTH);
                if (!isnan(term.fallback)) values = or_else(values, trivet_splat(term.fallback));
                sums[at] = trivet_fma_floats(trivet_splat(term.weight), values, sums[at]);
            }
        }
        TRIVET_UNROLL for (size_t at = 0; at < VECTORS; at++)
            trivet_store_floats(out_scores + row + at * TRIVET_WIDTH,
                                or_else(sums[at] + 0.0F, trivet_splat(TRIVET_NEVER)));
    }
}

static void apply_range(const uint32_t *range, const float *values, size_t tiles, uint64_t *masks) {
    const trivet_floats low = trivet_splat(trivet_unorder(range[TRIVET_RANGE_LOW]));
    const trivet_floats high = trivet_splat(trivet_unorder(range[TRIVET_RANGE_HIGH]));
    for (size_t tile = 0; tile < tiles; tile++) {
        uint64_t inside = 0;
        uint64_t present = 0;
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_TILE_ROWS; at += TRIVET_WIDTH) {
            const trivet_floats some = trivet_load(values + tile * TRIVET_TILE_ROWS + at);
            inside |= (trivet_at_least(some, low) & trivet_at_least(high, some)) << at;
            present |= trivet_at_least(some, some) << at;
        }
        masks[tile] &= range[TRIVET_RANGE_PASSES_MISSING] ? inside | ~present : inside;
    }
}

static uint32_t order(float value) { return trivet_order(trivet_canonical(value)); }

static uint64_t tie_salt(uint64_t seed, trivet_id task) {
    return trivet_mix(trivet_mix(seed) + task);
}

const trivet_cpu_vectors TRIVET_SIMD(trivet_cpu_vectors) = {
    .host = {.scale = scale,
             .narrow = narrow,
             .read_row = read_row,
             .quantise = quantise_row,
             .add_term = add_term,
             .add_terms = add_terms,
             .apply_range = apply_range,
             .order = order,
             .tie_salt = tie_salt},
    .quantise_query = quantise_query,
    .cosine = cosine,
    .cosines = cosines,
    .tile_similarities = tile_similarities,
    .row_similarities = row_similarities,
};
