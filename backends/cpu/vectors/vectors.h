/* Float32 kernels on vectors, built for each instruction set from vectors_simd.c. */
#ifndef TRIVET_BACKENDS_CPU_VECTORS_VECTORS_H
#define TRIVET_BACKENDS_CPU_VECTORS_VECTORS_H

#include "backends/arithmetic/bound.h"
#include "backends/cpu/cpu.h"
#include "runtime/jobs/host.h"

/* A vector that `scale` has processed. It is padded, or followed by finite numbers. */
typedef struct trivet_scaled {
    const float *values;
    float inverse_norm;
} trivet_scaled;

/* A screen's format for a query: codes from -limit to limit, with `offset` added. */
typedef struct trivet_code_format {
    int limit;
    int offset;
} trivet_code_format;

typedef struct trivet_cpu_vectors {
    trivet_host_arithmetic host;

    /* Writes store->shape->stride codes. `scratch` has room for a padded vector. */
    trivet_query_bounds (*quantise_query)(const trivet_store *store, const trivet_centre *centre,
                                          trivet_scaled query, float weight,
                                          trivet_code_format format, float *scratch,
                                          uint8_t *out_codes);

    float (*cosine)(trivet_scaled a, trivet_scaled b, size_t dimension);

    /* out[i * out_stride + j] is the cosine of a[i], which is padded, and row j of `b`. */
    void (*cosines)(const trivet_scaled *a, size_t a_count, const float *b,
                    const float *b_inverse_norms, size_t b_count, size_t b_stride, size_t dimension,
                    float *out, size_t out_stride);

    /* Scores padded queries against the tile at `first_row`: TRIVET_TILE_ROWS results each. */
    void (*tile_similarities)(const trivet_store *store, const trivet_scaled *queries, size_t count,
                              size_t first_row, float *out);

    /* Scores a padded query against the listed rows. `out` has room for whole tiles. */
    void (*row_similarities)(const trivet_store *store, trivet_scaled query, const uint32_t *rows,
                             size_t count, float *out);
} trivet_cpu_vectors;

TRIVET_DECLARE_SIMD(trivet_cpu_vectors, trivet_cpu_vectors);

static inline const trivet_cpu_vectors *trivet_cpu_vectors_for(trivet_simd simd) {
    static const trivet_cpu_vectors *const builds[TRIVET_SIMD_COUNT] =
        TRIVET_LIST_SIMD(trivet_cpu_vectors);
    return builds[simd];
}

static inline size_t trivet_padded(size_t dimension) {
    return (dimension + TRIVET_STEP_ELEMENTS - 1) / TRIVET_STEP_ELEMENTS * TRIVET_STEP_ELEMENTS;
}

#endif
