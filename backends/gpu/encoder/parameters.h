/* What the host tells an encoder's kernels, and how codes lie on a device. C, CUDA and OpenCL all
 * compile this and lay it out alike. Offsets are in bytes.
 *
 * Codes are bytes. int16 has two planes of them, high and low. Those of tokens and of weights both
 * lie in tiles of 128 rows and one block of columns, in the form that Hopper multiplies:
 *
 *   [128 rows][plane][block][slab of 8 rows][chunk][row][16 bytes]
 *
 * The order of columns within a product is free. Byte 4 l + i of a block is its column 32 i + l, so
 * that each lane of a team writes one word. */
#ifndef TRIVET_BACKENDS_GPU_ENCODER_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_ENCODER_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/encoding.h"
#endif

enum {
    TRIVET_CODE_TILE = 128,  /* rows, and columns */
    TRIVET_BLOCK_CHUNKS = 8, /* of 16 bytes */
    TRIVET_SLAB_VECTORS = 64,
    TRIVET_TILE_VECTORS = 1024,
    TRIVET_QUERY_TILE = 16,
    TRIVET_ROW_PADDING = 64 /* bytes after a row in shared memory, against bank conflicts */
};

/* A row's first chunk, in units of 16 bytes. `blocks` counts those of both planes. */
TRIVET_INLINE uint32_t trivet_row_vector(uint32_t row, uint32_t blocks) {
    return row / TRIVET_CODE_TILE * blocks * TRIVET_TILE_VECTORS +
           row % TRIVET_CODE_TILE / 8 * TRIVET_SLAB_VECTORS + row % 8;
}

/* From a row's first chunk to another. */
TRIVET_INLINE uint32_t trivet_chunk_vector(uint32_t chunk) {
    return chunk / TRIVET_BLOCK_CHUNKS * TRIVET_TILE_VECTORS + chunk % TRIVET_BLOCK_CHUNKS * 8;
}

/* The output that a row of weights gives. A tensor core leaves a thread with two rows' sums from
 * each slab, and this makes those of two slabs four adjacent outputs. */
TRIVET_INLINE uint32_t trivet_output_of_row(uint32_t row) {
    return (row & ~14U) | (row & 6) << 1 | (row & 8) >> 2;
}

/* A layer's dense steps, in order. */
enum { TRIVET_PROJECT, TRIVET_MERGE, TRIVET_EXPAND, TRIVET_CONTRACT, TRIVET_DENSE_STEPS };

typedef struct trivet_dense_step {
    uint64_t weights; /* resident: the outputs' scales, their bias, and then the codes */
    uint32_t inputs, outputs;
} trivet_dense_step;

/* Sixteen of a text's queries, or what is left of them. */
typedef struct trivet_query_tile {
    uint32_t start, length; /* of the text, in the piece's tokens */
    uint32_t index;         /* among the text's tiles */
} trivet_query_tile;

typedef struct trivet_encoder_parameters {
    /* Resident. */
    uint64_t words, word_scales, positions, distance_bias;
    uint64_t norms; /* each one's scales and bias, in the order of their use */
    trivet_dense_step dense;

    uint32_t width, heads, distance_origin; /* the last is 0 if there is no bias */
    uint32_t pooling, normalises;
    float epsilon, inverse_width;

    /* The input has the tokens and then the tables: the tiles, and each text's first token. */
    uint32_t tokens, texts, tiles, table_words;

    /* Scratch. */
    uint32_t tables, counters;
    uint32_t product;       /* the embeddings, or what merge or contract gave */
    uint32_t even_x, odd_x; /* the results of alternate norms, which may be one array */
    uint32_t wide; /* what project or expand gave. Attention's floats replace its queries */
    uint32_t codes, scales;             /* the input of project or expand */
    uint32_t inner_codes, inner_scales; /* that of merge or contract */
    uint32_t largest, missed_tiles;     /* for expand.cu */

    uint32_t step;     /* the number of dense steps before this one */
    uint32_t repeats;  /* the second launch of expand.cu */
    uint32_t reversed; /* work-groups start from the last token */
} trivet_encoder_parameters;

/* The tiles of tokens that one work-group of dense.cu takes, at most. */
enum { TRIVET_MOST_GROUP_TILES = 32 };

/* For layers.cu. */
enum {
    TRIVET_COUNTERS = 2,
    TRIVET_COUNTER_WORDS = 32, /* from one to the next */
    TRIVET_TASK_TOKENS = 16,
    TRIVET_TASK_OUTPUTS = 256, /* at most */
    TRIVET_TASK_HEADS = 2
};

/* How many keys a task of attention holds at once. */
#define TRIVET_TASK_KEYS(head_stride) ((head_stride) <= 32 ? 64 : (head_stride) <= 64 ? 32 : 16)

typedef struct trivet_layers_parameters {
    trivet_encoder_parameters shared;
    trivet_dense_step dense[TRIVET_DENSE_STEPS]; /* of the first layer */
    uint64_t layer_bytes;
    uint32_t layers, task_tokens;
    uint32_t task_outputs[TRIVET_DENSE_STEPS];
    /* Where a layer's tasks start: project's, attention's, the others', and the next layer's. */
    uint32_t starts[TRIVET_DENSE_STEPS + 2];
} trivet_layers_parameters;

#endif
