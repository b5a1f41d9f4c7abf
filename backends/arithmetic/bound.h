/* The screen's upper bound on a score, for C, CUDA and OpenCL. docs/search.md derives it.
 *
 * With x a row, u the query, m the table's centre, and d = u - a m for the a that makes d shortest:
 *
 *   u . x = d . (x - m) + a m . (x - m) + u . m
 *
 * For a cosine, x and u have unit length, and u is negated for a negative weight. With a = 1:
 *
 *   -|u - x|^2 = 2 d . (x - m) - |x - m|^2 - |d|^2
 *
 * Only d . (x - m) is quantised to int8. With d' and x' the quantised d and x - m, it is at most
 *
 *   d' . x' + |d| |x - m - x'| + |d - d'| |x'|. */
#ifndef TRIVET_BACKENDS_ARITHMETIC_BOUND_H
#define TRIVET_BACKENDS_ARITHMETIC_BOUND_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/metric.h"
#include "runtime/jobs/store.h"
#define trivet_root sqrtf
#else
#define trivet_root sqrt
#endif

/* The factors that a query applies to a row's trivet_tile_bounds. Each includes |weight|. */
typedef struct trivet_query_bounds {
    float scale;    /* times the row's scale and the int8 product */
    float norm;     /* |d|, times the row's residual */
    float residual; /* |d - d'|, times the row's norm */
    float along;    /* a, times the row's m . (x - m); or -1, times its |x - m|^2 */
    float offset;   /* u . m or -|d|^2, and the slack */
} trivet_query_bounds;

/* Returns the quantisation step for a vector with this largest magnitude. A tiny vector gets 0 and
 * is all residual, so that nothing divides by a denormal. */
TRIVET_INLINE float trivet_code_step(float largest, float code_limit) {
    return largest > 0x1p-60F ? largest / code_limit : 0.0F;
}

/* The properties of a store that every query's bounds depend on. */
typedef struct trivet_frame {
    uint32_t metric;
    float slack; /* covers all float32 rounding, as a fraction of the norms involved */
    float centre_norm, centre_inverse_square;
} trivet_frame;

#ifndef TRIVET_DEVICE
/* At most 10 sums of dimension / 32 + 8 roundings each, and 60 more roundings, leave a third of the
 * slack to spare. */
static inline trivet_frame trivet_frame_of(const trivet_store_shape *shape,
                                           const trivet_centre *centre) {
    return (trivet_frame){shape->metric, (0.5F * (float)shape->dimension + 256.0F) * 0x1p-24F,
                          centre->norm, centre->inverse_square};
}
#endif

/* Returns a, the multiple of the centre to subtract from a query with this u . m. */
TRIVET_INLINE float trivet_centre_multiple(trivet_frame frame, float centre_dot) {
    return frame.metric == TRIVET_METRIC_EUCLIDEAN ? 1.0F
                                                   : centre_dot * frame.centre_inverse_square;
}

/* The measurements taken while quantising a query. */
typedef struct trivet_query_sizes {
    float square;          /* |u|^2; only for the dot product */
    float centre_dot;      /* u . m */
    float centred_square;  /* |d|^2 */
    float residual_square; /* |d - d'|^2 */
    float step;
} trivet_query_sizes;

/* Upper bounds on what underflow can take from a norm, and from the terms of a bound. */
#define TRIVET_LOST_NORM 0x1p-52F
#define TRIVET_LOST_SCORE 0x1p-100F

/* Only a cosine has a weight other than 1. Its vectors have unit length, so its slack is absolute.
 * The other metrics add their slack to the factors of terms that grow with the row. */
TRIVET_INLINE trivet_query_bounds trivet_query_bounds_of(trivet_frame frame, float weight,
                                                         trivet_query_sizes query) {
    const float size = frame.metric == TRIVET_METRIC_EUCLIDEAN ? 2.0F
                       : weight < 0.0F                         ? -weight
                                                               : weight;
    trivet_query_bounds bounds;
    bounds.scale = size * query.step;
    bounds.norm = size * trivet_root(query.centred_square);
    bounds.residual = size * trivet_root(query.residual_square);
    bounds.along = size * trivet_centre_multiple(frame, query.centre_dot);
    float reach = 0.0F;
    if (frame.metric == TRIVET_METRIC_COSINE) {
        bounds.offset = size * (query.centre_dot + frame.slack);
    } else if (frame.metric == TRIVET_METRIC_DOT) {
        const float norm = trivet_root(query.square);
        reach = trivet_fma(frame.slack, norm, TRIVET_LOST_NORM);
        bounds.offset = query.centre_dot + (reach * frame.centre_norm + TRIVET_LOST_NORM * norm);
    } else {
        reach = size * TRIVET_LOST_NORM;
        bounds.along = frame.slack - 1.0F;
        bounds.offset = bounds.along * query.centred_square + TRIVET_LOST_NORM * bounds.norm;
        bounds.offset += 2.0F * TRIVET_HIGHEST_NEARNESS; /* close rows score above 0 */
    }
    bounds.norm += reach;
    bounds.residual += reach;
    bounds.offset += TRIVET_LOST_SCORE;
    return bounds;
}

/* Returns the bound. Add the row's term last, as a separate operation: the score is also rounded
 * once there, and rounding preserves order, so the term needs no slack. */
TRIVET_INLINE float trivet_bound(int32_t product, trivet_query_bounds query, float scale,
                                 float residual, float norm, float along) {
    float bound = trivet_fma(query.along, along, query.offset);
    bound = trivet_fma(query.norm, residual, bound);
    bound = trivet_fma(query.residual, norm, bound);
    return trivet_fma((float)product * scale, query.scale, bound);
}

/* Maps floats to integers of the same order, and back. */
TRIVET_INLINE uint32_t trivet_order(float value) {
    const uint32_t bits = trivet_bits(value);
    return bits ^ (bits >> 31 ? 0xFFFFFFFFU : 0x80000000U);
}

TRIVET_INLINE float trivet_unorder(uint32_t key) {
    return trivet_float(key ^ (key >> 31 ? 0x80000000U : 0xFFFFFFFFU));
}

/* A GPU's screen summarises each group of 32 rows in two ordered keys: the best bound, with its low
 * five bits replaced by its row, and the second best. With those bits set, a key is a bound. */
#define TRIVET_GROUP_ROWS 32U

TRIVET_INLINE uint32_t trivet_summary_row(uint32_t key) { return key & (TRIVET_GROUP_ROWS - 1U); }

TRIVET_INLINE float trivet_summary_bound(uint32_t key) {
    return trivet_unorder(key | (TRIVET_GROUP_ROWS - 1U));
}

#endif
