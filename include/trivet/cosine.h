/* Cosine similarity of the caller's vectors. To find the nearest rows, use a table. */
#ifndef TRIVET_COSINE_H
#define TRIVET_COSINE_H

#include <trivet/matrix.h>
#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_DIMENSION 16384

typedef struct trivet_cosine_options {
    size_t size;
    trivet_report *report; /* filled if not NULL */
} trivet_cosine_options;

TRIVET_API void trivet_cosine_options_init(trivet_cosine_options *options, size_t size);

/* A cosine lies in [-1, 1], does not depend on the order of its two vectors, and equals a table's
 * search score bit for bit. It is 0 if either vector is zero. A vector with NaN or infinity fails
 * the call, and the message names its row. `options` may be NULL. */

/* out_scores[i] is the cosine of row i of `a` and row i of `b`. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_cosine_pairs(trivet_runtime *runtime, const trivet_matrix *a, const trivet_matrix *b,
                    const trivet_cosine_options *options, float *out_scores, trivet_error *error);

/* out_scores[i * b->rows + j] is the cosine of row i of `a` and row j of `b`. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_cosine_all_pairs(
    trivet_runtime *runtime, const trivet_matrix *a, const trivet_matrix *b,
    const trivet_cosine_options *options, float *out_scores, trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
