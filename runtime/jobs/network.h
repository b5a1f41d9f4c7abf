/* The host copy of a sentence encoder, as backends read it, and the job that runs it. ops/ builds
 * it, and it never changes. docs/encoder-arithmetic.md defines what a job computes.
 *
 * Every array is padded with zeros, which change no result: a token's values to whole blocks, and
 * each attention head to whole steps. */
#ifndef TRIVET_RUNTIME_JOBS_NETWORK_H
#define TRIVET_RUNTIME_JOBS_NETWORK_H

#include "runtime/jobs/job.h"

#include <trivet/encoder.h>

enum {
    TRIVET_NETWORK_BLOCK = 128, /* also the size of int8's Hadamard transform */
    TRIVET_HEAD_STEP = 32,
    TRIVET_CODE_PANEL = 16, /* the outputs of a dense layer whose codes are packed together */

    TRIVET_MAX_NETWORK_WIDTH = 2048, /* of a token, and of all its padded heads together */
    TRIVET_MAX_INNER_WIDTH = 8192,
    TRIVET_MAX_HEAD_WIDTH = 128,
    TRIVET_MAX_LAYERS = 64,
    TRIVET_MAX_TEXT_TOKENS = 8192,
    TRIVET_MAX_VOCABULARY = 1 << 21,
    /* The largest magnitude of a weight. With the limits above, no sum can then overflow. */
    TRIVET_MAX_PARAMETER = 1024
};

typedef enum trivet_pooling {
    TRIVET_POOLING_MEAN,
    TRIVET_POOLING_FIRST,
    TRIVET_POOLING_MAX
} trivet_pooling;

/* The model's own sizes and settings, without padding. */
typedef struct trivet_network_shape {
    trivet_precision precision;
    size_t vocabulary, positions; /* rows of the two embedding tables */
    size_t most_tokens;           /* of one text */
    size_t layers;
    size_t width, heads, inner_width; /* a head has width / heads values */
    float epsilon;                    /* of every layer normalisation */
    bool has_distance_bias;           /* attention adds a term for how far apart two tokens are */
    trivet_pooling pooling;
    bool normalises; /* the pooled vector gets unit length */
} trivet_network_shape;

/* How a dense layer's integer codes lie in memory. int16 takes the form that the runtime's CPU
 * kernel reads; GPUs rearrange the codes as they upload them. */
typedef enum trivet_code_form {
    TRIVET_CODES_BYTES, /* int8, [panel][input / 4][output][4] */
    TRIVET_CODES_PAIRS, /* int16, [panel][input / 2][output][2] */
    /* int16 as 256 high + low, both signed bytes: [panel][high, low][input / 4][output][4] */
    TRIVET_CODES_PLANES
} trivet_code_form;

/* Output o is fma((float)(sum of code products) * the token's scale, scales[o], bias[o]). */
typedef struct trivet_dense {
    size_t inputs, outputs; /* whole blocks */
    trivet_code_form form;
    void *codes;
    float *scales, *bias;
} trivet_dense;

typedef struct trivet_norm {
    float *scale, *bias;
} trivet_norm;

typedef struct trivet_layer {
    /* Gives the queries, then the keys, then the values: `heads_stride` of each. Attention's own
     * factor is in the queries' scales and bias, so a key's weight is 2^(query . key). */
    trivet_dense project;
    trivet_dense merge; /* from the heads' results */
    trivet_norm attended;
    trivet_dense expand, contract;
    trivet_norm finished;
} trivet_layer;

typedef struct trivet_network {
    trivet_network_shape shape;
    size_t stride, inner_stride; /* the padded widths */
    size_t head_stride;          /* from one head to the next */
    size_t heads_stride;         /* of all the heads, in whole blocks */
    float inverse_width;

    int16_t *words; /* [token id][stride], as codes with a scale for each row */
    float *word_scales;
    float *positions; /* [position][stride] */
    trivet_norm embedded;
    /* [head][2 * distance_origin], at distance_origin + query - key; or NULL. It reaches at least a
     * block past the longest text on both sides. */
    float *distance_bias;
    size_t distance_origin;
    trivet_layer layers[TRIVET_MAX_LAYERS];

    uint64_t fingerprint; /* of the shape and the weights */
    size_t bytes;         /* that all the arrays take */
} trivet_network;

/* One of a dense layer's codes, in whichever form it has. */
static inline int trivet_dense_code(const trivet_dense *dense, size_t output, size_t input) {
    const size_t plane = dense->inputs * TRIVET_CODE_PANEL;
    const size_t panel = output / TRIVET_CODE_PANEL * plane;
    const size_t lane = output % TRIVET_CODE_PANEL;
    if (dense->form == TRIVET_CODES_PAIRS)
        return ((const int16_t *)
                    dense->codes)[panel + (input / 2 * TRIVET_CODE_PANEL + lane) * 2 + input % 2];
    const int8_t *bytes =
        (const int8_t *)dense->codes + (input / 4 * TRIVET_CODE_PANEL + lane) * 4 + input % 4;
    if (dense->form == TRIVET_CODES_BYTES) return bytes[panel];
    return 256 * bytes[2 * panel] + bytes[2 * panel + plane];
}

/* Rounds a padded row of `stride` values, and returns its scale. The codes are in the row's order:
 * for TRIVET_CODES_PLANES, all the high bytes and then all the low. int8 overwrites the row. */
typedef float trivet_row_rounder(trivet_code_form form, float *row, size_t stride, void *out_codes);

typedef struct trivet_row_coder {
    trivet_row_rounder *round;
    trivet_code_form int16_form;
} trivet_row_coder;

static inline size_t trivet_code_bytes(trivet_code_form form) {
    return form == TRIVET_CODES_BYTES ? 1 : 2;
}

typedef struct trivet_token {
    uint32_t id;
    uint32_t position; /* its row of `positions` */
} trivet_token;

/* Which of its kernels a backend takes, where it has some for few tokens and some for many. */
typedef enum trivet_kernel_choice {
    TRIVET_KERNELS_FASTEST,
    /* For tests, whose small jobs must reach both. */
    TRIVET_KERNELS_FOR_FEW,
    TRIVET_KERNELS_FOR_MANY
} trivet_kernel_choice;

/* The job's range is of tokens, since those measure its work, and always holds whole texts. */
typedef struct trivet_encode_job {
    trivet_job job;
    const trivet_token *tokens; /* of all the texts, with no gaps */
    const size_t *starts;       /* each text's first token, and last the number of tokens */
    size_t texts;               /* each has from 1 to the shape's `most_tokens` */
    float *vectors;             /* for text 0; `width` values each */
    trivet_kernel_choice kernels;
} trivet_encode_job;

/* The first text that starts at `token` or later; the number of texts if there is none. */
static inline size_t trivet_text_from(const trivet_encode_job *job, size_t token) {
    size_t low = 0;
    for (size_t high = job->texts; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (job->starts[middle] < token)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
