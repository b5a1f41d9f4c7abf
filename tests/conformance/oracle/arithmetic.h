/* The defined arithmetic, written again from its specification. It shares no code with the library.
 */
#ifndef CONFORMANCE_ORACLE_ARITHMETIC_H
#define CONFORMANCE_ORACLE_ARITHMETIC_H

#include "tests/conformance/support/case.h"

typedef struct vector {
    size_t dimension;
    const float *given;
    const float *scaled;
    float inverse_norm; /* of the scaled elements */
    double norm;        /* of the given ones; not finite if one of them is not */
} vector;

static inline uint32_t bits_of(float value) {
    return *(uint32_t *)memcpy(&(uint32_t){0}, &value, sizeof value);
}

static inline float float_of(uint32_t bits) {
    return *(float *)memcpy(&(float){0}, &bits, sizeof bits);
}

/* SplitMix64's finaliser. */
static inline uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* The one form of zero and of NaN. */
float canonical(float value);

/* The dot product of 32 lanes, and 1 / sqrt(value) by Newton's steps. */
float defined_dot(const float *a, const float *b, size_t dimension);
float inverse_root(float value);

/* One for each row. */
const vector *vectors_of(const trivet_matrix *matrix);

/* The bits that the library must give. Every call holds them to plain float64 too, so a result that
 * equals the oracle's has been held to both. */
float defined_cosine(const vector *a, const vector *b);
/* The same for any metric, with a distance negated. */
float defined_nearness(trivet_metric metric, const vector *a, const vector *b);

bool is_bad_query(trivet_metric metric, const vector *query);

/* The values that a table keeps of these finite rows. */
trivet_matrix as_stored(trivet_matrix rows, trivet_type storage);

#endif
