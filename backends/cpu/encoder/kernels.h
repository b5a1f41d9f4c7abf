/* The float32 steps of an encoder, for each instruction set. All rows are padded. */
#ifndef TRIVET_BACKENDS_CPU_ENCODER_KERNELS_H
#define TRIVET_BACKENDS_CPU_ENCODER_KERNELS_H

#include "backends/cpu/cpu.h"
#include "backends/cpu/products/product.h"

/* What becomes of a dense layer's outputs. */
typedef enum trivet_dense_end {
    TRIVET_DENSE_STORE,
    TRIVET_DENSE_ADD, /* to what is there */
    TRIVET_DENSE_GELU
} trivet_dense_end;

typedef struct trivet_strip_outputs {
    trivet_dense_end end;
    const float *token_scales;
    const float *scales, *bias; /* from the strip's first output */
    float *values;              /* the same */
    size_t stride;
} trivet_strip_outputs;

typedef struct trivet_cpu_tokens {
    void (*embed)(const trivet_network *network, trivet_token token, float *out_row);
    void (*normalise)(const trivet_network *network, const trivet_norm *norm, float *row);
    trivet_row_rounder *round;
    void (*finish_strip)(const trivet_strip *strip, const trivet_strip_outputs *outputs);
    /* Makes a text's vector from its `count` rows, and overwrites the first of those. */
    void (*pool)(const trivet_network *network, float *rows, size_t stride, size_t count,
                 float *out_vector);
} trivet_cpu_tokens;

/* One head of one text. The rows begin with the text's first token. */
typedef struct trivet_head {
    const trivet_network *network;
    size_t head, tokens;
    float *projected; /* the rows of queries, keys and values, which attention may overwrite */
    size_t projected_stride;
    float *results;
    size_t result_stride;
} trivet_head;

typedef struct trivet_cpu_attention {
    void (*attend[2])(const trivet_head *head); /* by trivet_precision */
} trivet_cpu_attention;

TRIVET_DECLARE_SIMD(trivet_cpu_tokens, trivet_cpu_tokens);
TRIVET_DECLARE_SIMD(trivet_cpu_attention, trivet_cpu_attention);

#endif
