/* The steps that take a chunk of tokens through a dense layer, on the plan's step_threads. */
#ifndef TRIVET_BACKENDS_CPU_ENCODER_CHUNK_H
#define TRIVET_BACKENDS_CPU_ENCODER_CHUNK_H

#include "backends/cpu/encoder/batch.h"

typedef struct trivet_token_rows {
    float *values;
    size_t stride;
} trivet_token_rows;

static inline trivet_token_rows trivet_token_rows_from(trivet_token_rows rows, size_t first) {
    return (trivet_token_rows){rows.values + first * rows.stride, rows.stride};
}

typedef struct trivet_chunk {
    const trivet_cpu_batch_plan *plan;
    size_t count;
    trivet_token_rows inner;
    /* The input of the next dense layer. */
    int8_t *codes;
    size_t code_stride;
    float *scales;
} trivet_chunk;

/* Brings a chunk's rows to where a dense layer can read them. */
typedef struct trivet_row_step {
    trivet_token_rows rows;
    const trivet_token *tokens; /* to embed first; or NULL */
    const trivet_norm *norm;    /* to apply; or NULL, and then the rows may be overwritten */
    size_t width;               /* past which the rows must first be zeroed */
    const trivet_dense *next;   /* to round the rows for; or NULL */
} trivet_row_step;

void trivet_chunk_prepare(const trivet_chunk *self, trivet_row_step step);

/* Takes the rows that were prepared last. */
void trivet_chunk_multiply(const trivet_chunk *self, const trivet_dense *dense,
                           trivet_token_rows outputs, trivet_dense_end end);

#endif
