#include "tests/conformance/oracle/arithmetic.h"

#include "tests/conformance/support/data.h"

#include <float.h>

enum { LANES = 32 };

float canonical(float value) {
    if (isnan(value)) return float_of(0x7FC00000U);
    return value == 0 ? 0.0F : value;
}

static inline __attribute__((always_inline)) float add_pair(bool of_gaps, float a, float b,
                                                            float sum) {
    return of_gaps ? fmaf(a - b, a - b, sum) : fmaf(a, b, sum);
}

static inline __attribute__((always_inline)) float sum_of_lanes(float lanes[LANES]) {
    for (size_t width = LANES / 2; width; width /= 2)
        for (size_t lane = 0; lane < width; lane++) lanes[lane] += lanes[lane + width];
    return lanes[0];
}

static inline __attribute__((always_inline)) float lane_sum(bool of_gaps, const float *a,
                                                            const float *b, size_t dimension) {
    float lanes[LANES] = {0};
    size_t first = 0;
    for (; first + LANES <= dimension; first += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = add_pair(of_gaps, a[first + lane], b[first + lane], lanes[lane]);
    for (size_t lane = 0; first + lane < dimension; lane++)
        lanes[lane] = add_pair(of_gaps, a[first + lane], b[first + lane], lanes[lane]);
    return sum_of_lanes(lanes);
}

#ifdef __x86_64__
/* The same source, without a library call for each element. */
__attribute__((target("fma"))) static float fma_sum(bool of_gaps, const float *a, const float *b,
                                                    size_t dimension) {
    return of_gaps ? lane_sum(true, a, b, dimension) : lane_sum(false, a, b, dimension);
}
#endif

/* Of the elements' products, or of the squares of the gaps between them. */
static float defined_sum(bool of_gaps, const float *a, const float *b, size_t dimension) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("fma")) return fma_sum(of_gaps, a, b, dimension);
#endif
    return lane_sum(of_gaps, a, b, dimension);
}

float defined_dot(const float *a, const float *b, size_t dimension) {
    return defined_sum(false, a, b, dimension);
}

/* One rounding for each step of a lane and level of the tree, and a few for the norms. */
static double tolerance_at(size_t dimension) {
    return ((double)dimension / LANES + 10) * FLT_EPSILON;
}

static double float64_dot(const float *a, const float *b, size_t dimension) {
    double sum = 0;
    for (size_t at = 0; at < dimension; at++) sum += (double)a[at] * b[at];
    return sum;
}

float inverse_root(float value) {
    float root = float_of(0x5F375A86U - bits_of(value) / 2);
    for (int step = 0; step < 3; step++)
        root = fmaf(0.5F * root, fmaf(-(value * root), root, 1), root);
    return root;
}

/* The power of two that brings the largest magnitude into [2, 4), or as near as 2^127 does. */
static float scale_for(const float *values, size_t dimension) {
    float largest = FLT_MIN;
    for (size_t at = 0; at < dimension; at++)
        if (isfinite(values[at]) && fabsf(values[at]) > largest) largest = fabsf(values[at]);
    return ldexpf(1, 1 - ilogbf(largest));
}

const vector *vectors_of(const trivet_matrix *matrix) {
    const size_t dimension = matrix->columns;
    const trivet_matrix all_given = scaled_by(*matrix, 1);
    const trivet_matrix all_scaled = zeros(matrix->rows, dimension);
    vector *vectors = NEW(vector, matrix->rows);
    for (size_t row = 0; row < matrix->rows; row++) {
        const float *given = row_of(all_given, row);
        float *scaled = row_of(all_scaled, row);
        const float scale = scale_for(given, dimension);
        for (size_t at = 0; at < dimension; at++) scaled[at] = given[at] * scale;
        const float square = defined_dot(scaled, scaled, dimension);
        vectors[row] = (vector){dimension, given, scaled, square > 0 ? inverse_root(square) : 0,
                                sqrt(float64_dot(given, given, dimension))};
    }
    return vectors;
}

float defined_cosine(const vector *a, const vector *b) {
    const float dot = defined_dot(a->scaled, b->scaled, a->dimension);
    const float cosine = canonical(fminf(fmaxf(dot * (a->inverse_norm * b->inverse_norm), -1), 1));

    const double norms = a->norm * b->norm;
    const double plain = norms > 0 ? float64_dot(a->given, b->given, a->dimension) / norms : 0;
    EXPECT_THAT(fabs(cosine - plain) <= tolerance_at(a->dimension),
                "the defined cosine is %.9g, and float64's %.9g", cosine, plain);
    return cosine;
}

/* What a sum may lose to underflow. */
static double underflow_at(size_t dimension) { return (double)dimension * FLT_TRUE_MIN; }

static float defined_product(const vector *a, const vector *b) {
    const float dot = canonical(defined_dot(a->given, b->given, a->dimension));
    const double plain = float64_dot(a->given, b->given, a->dimension);
    EXPECT_THAT(fabs(dot - plain) <=
                    tolerance_at(a->dimension) * a->norm * b->norm + underflow_at(a->dimension),
                "the defined dot product is %.9g, and float64's %.9g", dot, plain);
    return dot;
}

/* Sums the gaps times 2^90, whose squares cannot underflow. */
static float close_distance(const vector *a, const vector *b) {
    float lanes[LANES] = {0};
    for (size_t at = 0; at < a->dimension; at++) {
        const float gap = (a->given[at] - b->given[at]) * 0x1p90F;
        lanes[at % LANES] = fmaf(gap, gap, lanes[at % LANES]);
    }
    return sqrtf(sum_of_lanes(lanes)) * 0x1p-90F;
}

static float defined_distance(const vector *a, const vector *b) {
    const float plain = sqrtf(defined_sum(true, a->given, b->given, a->dimension));
    const float distance = plain < 0x1p-60F ? close_distance(a, b) : plain;
    double square = 0;
    for (size_t at = 0; at < a->dimension; at++) {
        const double gap = (double)a->given[at] - b->given[at];
        square += gap * gap;
    }
    EXPECT_THAT(fabs(distance - sqrt(square)) <=
                    tolerance_at(a->dimension) / 2 * sqrt(square) + FLT_TRUE_MIN / 2.0,
                "the defined distance is %.9g, and float64's %.9g", distance, sqrt(square));
    return distance;
}

float defined_nearness(trivet_metric metric, const vector *a, const vector *b) {
    if (metric == TRIVET_METRIC_COSINE) return defined_cosine(a, b);
    return metric == TRIVET_METRIC_DOT ? defined_product(a, b) : -defined_distance(a, b);
}

bool is_bad_query(trivet_metric metric, const vector *query) {
    if (!isfinite(query->norm)) return true;
    if (metric == TRIVET_METRIC_COSINE) return query->norm == 0;
    return !(defined_dot(query->given, query->given, query->dimension) <=
             TRIVET_MAX_NORM * TRIVET_MAX_NORM);
}

/* To 11 bits, and to no finer a step than 2^-24. */
static float nearest_half(float value) {
    const int exponent = fabsf(value) < 0x1p-14F ? -14 : ilogbf(value);
    return ldexpf(rintf(ldexpf(value, 10 - exponent)), exponent - 10);
}

trivet_matrix as_stored(trivet_matrix rows, trivet_type storage) {
    if (storage != TRIVET_FLOAT16) return rows;
    const trivet_matrix rounded = scaled_by(rows, 1);
    for (size_t at = 0; at < rows.rows * rows.columns; at++)
        row_of(rounded, 0)[at] = nearest_half(row_of(rounded, 0)[at]);
    return rounded;
}
