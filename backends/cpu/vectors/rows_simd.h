/* Reads stored rows and accumulates them against a query, for each storage type and metric. */
#ifndef TRIVET_BACKENDS_CPU_VECTORS_ROWS_SIMD_H
#define TRIVET_BACKENDS_CPU_VECTORS_ROWS_SIMD_H

#include "backends/arithmetic/metric.h"
#include "backends/cpu/vectors/dot_simd.h"
#include "runtime/jobs/store.h"

/* Kernels take this as a constant, and are built once for each of its values. */
typedef struct trivet_row_form {
    bool is_half, is_distance;
} trivet_row_form;

#define TRIVET_CALL_IN_FORM(store, kernel, ...)                        \
    ((store)->shape->storage == TRIVET_FLOAT16                         \
         ? ((store)->shape->metric == TRIVET_METRIC_EUCLIDEAN          \
                ? kernel((trivet_row_form){true, true}, __VA_ARGS__)   \
                : kernel((trivet_row_form){true, false}, __VA_ARGS__)) \
         : ((store)->shape->metric == TRIVET_METRIC_EUCLIDEAN          \
                ? kernel((trivet_row_form){false, true}, __VA_ARGS__)  \
                : kernel((trivet_row_form){false, false}, __VA_ARGS__)))

/* Consecutive rows. Only float16 rows need their factors. */
typedef struct trivet_rows {
    const char *values;
    const float *factors;
    size_t row_bytes, dimension;
} trivet_rows;

typedef struct trivet_row {
    const char *values;
    float factor;
} trivet_row;

/* As far as the end of the row's page. */
TRIVET_INLINE trivet_rows trivet_rows_from(const trivet_store *store, size_t first) {
    return (trivet_rows){trivet_store_row(store, first),
                         trivet_store_entry(store, TRIVET_ARRAY_FACTORS, 0, first),
                         store->shape->row_bytes, store->shape->dimension};
}

TRIVET_INLINE trivet_row trivet_row_at(trivet_row_form form, trivet_rows rows, size_t row) {
    return (trivet_row){rows.values + row * rows.row_bytes, form.is_half ? rows.factors[row] : 1};
}

TRIVET_INLINE const char *trivet_row_element(trivet_row_form form, trivet_row row, size_t element) {
    return row.values + element * (form.is_half ? sizeof(uint16_t) : sizeof(float));
}

TRIVET_INLINE trivet_floats trivet_load_halves(const void *from) {
#if defined(TRIVET_BUILD_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
#elif defined(TRIVET_BUILD_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
#elif defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    trivet_floats values;
    TRIVET_UNROLL for (int lane = 0; lane < TRIVET_WIDTH; lane++) values[lane] =
        trivet_widen(((const uint16_t *)from)[lane]);
    return values;
#endif
}

/* Zeroes the lanes past the dimension, which hold the next row. */
TRIVET_INLINE trivet_floats trivet_within(trivet_floats values, size_t element, size_t dimension) {
    return (trivet_floats)((trivet_ints)values &
                           (trivet_lane_numbers() < (int32_t)dimension - (int32_t)element));
}

/* In a product, the query's zero padding cancels the next row's values. They must be masked for a
 * distance, and for float16, where this row's factor could make them overflow. */
TRIVET_INLINE trivet_floats trivet_row_load(trivet_row_form form, trivet_row row, size_t element,
                                            size_t dimension) {
    const void *from = trivet_row_element(form, row, element);
    const trivet_floats values =
        form.is_half ? trivet_load_halves(from) * row.factor : trivet_load(from);
    return form.is_half || form.is_distance ? trivet_within(values, element, dimension) : values;
}

TRIVET_INLINE trivet_floats trivet_add_pair(trivet_row_form form, trivet_floats query,
                                            trivet_floats row, trivet_floats sum) {
    return form.is_distance ? trivet_fma_floats(query - row, query - row, sum)
                            : trivet_fma_floats(query, row, sum);
}

#endif
