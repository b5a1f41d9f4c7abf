/* SIMD operations on a collector's candidates, whose arrays have two tiles of spare room. */
#ifndef TRIVET_BACKENDS_CPU_SEARCH_CANDIDATES_SIMD_H
#define TRIVET_BACKENDS_CPU_SEARCH_CANDIDATES_SIMD_H

#include "backends/cpu/search/collector.h"
#include "backends/cpu/vectors/dot_simd.h"

/* Writes the lanes that `mask` selects, packed together. It may write a whole vector. */
TRIVET_INLINE void trivet_compress(void *to, trivet_ints lanes, uint64_t mask) {
#if defined(TRIVET_BUILD_AVX512)
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32((__mmask16)mask, (__m512i)lanes));
#elif defined(TRIVET_BUILD_AVX2)
    /* For each mask of four lanes, the numbers of its set lanes, one to a byte. */
    static const uint32_t set_lanes[16] = {0,     0,       0x1,     0x100,    0x2,   0x200,
                                           0x201, 0x20100, 0x3,     0x300,    0x301, 0x30100,
                                           0x302, 0x30200, 0x30201, 0x3020100};
    const uint64_t high = set_lanes[mask >> 4 & 15] + 0x04040404U;
    const uint64_t order = set_lanes[mask & 15] | high << 8 * __builtin_popcountll(mask & 15);
    _mm256_storeu_si256(
        to, _mm256_permutevar8x32_epi32((__m256i)lanes,
                                        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)order))));
#else
    char *next = to;
    TRIVET_UNROLL for (int lane = 0; lane < TRIVET_WIDTH; lane++) {
        memcpy(next, &(int32_t){lanes[lane]}, sizeof(int32_t));
        next += (mask >> lane & 1) * sizeof(int32_t);
    }
#endif
}

TRIVET_INLINE uint32_t trivet_bit_count(uint64_t mask) {
    return (uint32_t)__builtin_popcountll(mask);
}

/* Adds the rows of a tile that `mask` has. */
TRIVET_INLINE void trivet_candidates_append(trivet_collector *collector, size_t tile, uint64_t mask,
                                            const float *bounds) {
    enum { FEW = 3 };
    const uint32_t first_row = (uint32_t)(tile * TRIVET_TILE_ROWS);
    float *to_bounds = collector->candidate_bounds + collector->candidate_count;
    uint32_t *to_rows = collector->candidate_rows + collector->candidate_count;
    collector->candidate_count += trivet_bit_count(mask);
    /* The count is unpredictable, so FEW entries are always written, to avoid a branch. */
    if (trivet_bit_count(mask) <= FEW) {
        TRIVET_UNROLL for (int next = 0; next < FEW; next++, mask &= mask - 1) {
            const uint32_t at = (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
            to_bounds[next] = bounds[at];
            to_rows[next] = first_row + at;
        }
        return;
    }
    TRIVET_UNROLL for (uint32_t at = 0; at < TRIVET_TILE_ROWS; at += TRIVET_WIDTH) {
        const uint64_t some = mask >> at & ((1U << TRIVET_WIDTH) - 1);
        trivet_compress(to_bounds, (trivet_ints)trivet_load(bounds + at), some);
        trivet_compress(to_rows, trivet_lane_numbers() + (int32_t)(first_row + at), some);
        to_bounds += trivet_bit_count(some);
        to_rows += trivet_bit_count(some);
    }
}

/* Marks which of a vector of candidates from `first` reach `least`, ignoring any past `count`. */
TRIVET_INLINE uint64_t trivet_reaching(const float *bounds, size_t first, size_t count,
                                       float least) {
    const uint64_t present = (1U << trivet_min(count - first, TRIVET_WIDTH)) - 1;
    return trivet_lanes_at_least(trivet_load(bounds + first), trivet_splat(least)) & present;
}

/* Appends those of `count` candidates that reach the floor. The source may be the collector. */
TRIVET_INLINE void trivet_candidates_keep(trivet_collector *collector, const float *bounds,
                                          const uint32_t *rows, size_t count) {
    float *to_bounds = collector->candidate_bounds;
    uint32_t *to_rows = collector->candidate_rows;
    const float floor = collector->floor;
    uint32_t kept = collector->candidate_count;
    for (size_t first = 0; first < count; first += TRIVET_WIDTH) {
        const uint64_t mask = trivet_reaching(bounds, first, count, floor);
        trivet_compress(to_bounds + kept, (trivet_ints)trivet_load(bounds + first), mask);
        trivet_compress(to_rows + kept, trivet_load_ints(rows + first), mask);
        kept += trivet_bit_count(mask);
    }
    collector->candidate_count = kept;
}

/* Lists the indices of the candidates that reach `least`, stopping once it has `room` or more. */
TRIVET_INLINE size_t trivet_candidates_find(const trivet_collector *collector, float least,
                                            size_t room, uint32_t *out_places) {
    const float *bounds = collector->candidate_bounds;
    const size_t count = collector->candidate_count;
    size_t found = 0;
    for (size_t first = 0; first < count && found < room; first += TRIVET_WIDTH) {
        const uint64_t mask = trivet_reaching(bounds, first, count, least);
        trivet_compress(out_places + found, trivet_lane_numbers() + (int32_t)first, mask);
        found += trivet_bit_count(mask);
    }
    return found;
}

TRIVET_INLINE float trivet_largest_lane(trivet_floats values) {
    TRIVET_UNROLL for (int half = TRIVET_WIDTH / 2; half > 0; half /= 2) values =
        trivet_at_least_floats(values,
                               trivet_shuffle(values, values, trivet_lane_numbers() ^ half));
    return values[0];
}

/* Returns a bound that `wanted` candidates reach and, if ties allow, not many more. */
TRIVET_INLINE float trivet_promising_bound(trivet_collector *collector, size_t wanted) {
    enum { MOST_HALVINGS = 16 };
    float *bounds = collector->candidate_bounds;
    const size_t count = collector->candidate_count;
    const size_t most = wanted + wanted / 4 + 1;
    if (count <= most) return TRIVET_LOWEST_SCORE;
    trivet_store_floats(bounds + count, trivet_splat(bounds[0]));
    trivet_floats highest = trivet_load(bounds);
    trivet_floats lowest_negated = -highest;
    for (size_t first = TRIVET_WIDTH; first < count; first += TRIVET_WIDTH) {
        highest = trivet_at_least_floats(highest, trivet_load(bounds + first));
        lowest_negated = trivet_at_least_floats(lowest_negated, -trivet_load(bounds + first));
    }
    trivet_store_floats(bounds + count, trivet_splat(TRIVET_NEVER));
    float low = -trivet_largest_lane(lowest_negated);
    float high = trivet_largest_lane(highest);
    for (int step = 0; step < MOST_HALVINGS && low < high; step++) {
        const float middle = 0.5F * low + 0.5F * high;
        size_t reached = 0;
        for (size_t first = 0; first < count; first += TRIVET_WIDTH)
            reached += trivet_bit_count(
                trivet_lanes_at_least(trivet_load(bounds + first), trivet_splat(middle)));
        if (reached - wanted <= most - wanted) return middle;
        low = reached < wanted ? low : middle;
        high = reached < wanted ? middle : high;
    }
    return low;
}

#endif
