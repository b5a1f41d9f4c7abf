/* The cosine kernels' parameters, with the same layout on host and device. */
#ifndef TRIVET_BACKENDS_GPU_COSINE_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_COSINE_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

/* Vectors of `a`, or of `b`, in a work-group's tile of all pairs. */
#define TRIVET_COSINE_TILE 32

typedef struct trivet_cosine_parameters {
    uint64_t b;             /* the offset of `b` in the input; `a` is at 0 */
    uint64_t inverse_norms; /* in scratch, after the scaled vectors */
    uint32_t dimension;
    uint32_t a_count, b_count;
    /* Scaled vectors are stored as columns: a's, then b's, each up to a whole tile. */
    uint32_t a_columns, columns;
    uint32_t padding;
} trivet_cosine_parameters;

#endif
