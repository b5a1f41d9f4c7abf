/* The defined arithmetic on the host. The CPU backend implements it, and other code gets it from
 * the vtable. A "padded" vector has zeros up to a whole number of steps. */
#ifndef TRIVET_RUNTIME_JOBS_HOST_H
#define TRIVET_RUNTIME_JOBS_HOST_H

#include "runtime/jobs/search_job.h"

/* A NaN value is replaced by `fallback`; if that is NaN too, the row gets TRIVET_NEVER. */
typedef struct trivet_term_column {
    const void *values; /* by row */
    float weight;
    float fallback;
    bool are_counts; /* the values are int32_t, and not float */
} trivet_term_column;

typedef struct trivet_host_arithmetic {
    /* For a cosine, scales a padded vector by its power of two and returns its inverse norm: 0 for
     * the zero vector. For other metrics both are 1. It returns NaN for a vector that is not finite
     * or too long. `out_factor`, unless NULL, gets that power. */
    float (*scale)(trivet_metric metric, float *vector, size_t dimension, float *out_factor);

    /* Rounds `count` values to float16, in place and into `out_halves`. False if one has none. */
    bool (*narrow)(float *values, size_t count, uint16_t *out_halves);

    /* A stored row as it is scored, padded. */
    void (*read_row)(const trivet_store *store, size_t row, float *out_vector);

    /* The defined dot product of two padded vectors. */
    float (*dot)(const float *a, const float *b, size_t dimension);

    /* Writes a stored row's entries in a tile's bounds, and in the codes that follow those.
     * `scratch` has room for a padded vector. */
    void (*quantise)(const trivet_store *store, size_t row, const trivet_centre *centre,
                     float *scratch, trivet_tile_bounds *out_bounds);

    /* score + weight * value, rounded once. */
    float (*add_term)(float score, float weight, float value);

    /* For whole tiles of rows: add_term of each of `count` columns in turn, from `scores` or, if
     * that is NULL, from 0. A row that has TRIVET_NEVER keeps it. */
    void (*add_terms)(const float *scores, const trivet_term_column *columns, size_t count,
                      size_t tiles, float *out_scores);

    /* Clears the bits of rows whose value is outside a filter's range. */
    void (*apply_range)(const uint32_t *range, const double *values, size_t tiles, uint64_t *masks);

    /* Clears the bits of rows whose term is TRIVET_NEVER. */
    void (*apply_terms)(const float *terms, size_t tiles, uint64_t *masks);

    uint64_t (*tie_salt)(uint64_t seed, trivet_id task);
} trivet_host_arithmetic;

#endif
