/* Tiny sentence encoders with random weights, so that tests need no download. The same options give
 * the same weights on every machine. Every function here aborts if it fails.
 *
 * The vocabulary has printable ASCII and some common words, and neither Thai nor emoji. Ids 0 to 4
 * are [PAD] [UNK] [CLS] [SEP] [MASK] for BERT, and <s> <pad> </s> <unk> <mask> for the others. */
#ifndef TRIVET_TESTS_ENCODER_TINY_H
#define TRIVET_TESTS_ENCODER_TINY_H

#include <trivet/encoder.h>

/* Zero, or NULL, takes the default. */
typedef struct tiny_options {
    const char *model_type; /* "bert" (the default), "roberta", "xlm-roberta" or "mpnet" */
    bool is_unigram;        /* the default is WordPiece */
    size_t layers;          /* default: 2 */
    size_t width, heads;    /* default: 32 and 2 */
    size_t inner_width;     /* default: twice the width */
    size_t most_tokens;     /* default: 32 */
    const char *pooling;    /* "mean" (the default), "cls" or "max" */
    bool keeps_length;      /* there is no Normalize module */
    const char *query_prompt, *document_prompt; /* they must need no escapes in JSON */
    uint32_t seed;
} tiny_options;

/* A dense layer's weight is outputs x inputs. A normalisation's is its scale. */
typedef struct tiny_pair {
    float *weight, *bias;
} tiny_pair;

typedef struct tiny_layer {
    tiny_pair query, key, value, merge, attended_norm, expand, contract, finished_norm;
} tiny_layer;

/* The arrays are as in the file. A test may change their values before it writes the folder. */
typedef struct tiny_model {
    tiny_options options; /* with the defaults filled in */
    size_t vocabulary;
    /* A text's first row of `positions`. If it is not 0, the token <pad> takes row 1. */
    size_t first_position;
    float epsilon;
    float *words;      /* vocabulary x width */
    float *positions;  /* (first_position + most_tokens) x width */
    float *token_type; /* 2 x width, of which the first row is used; NULL for MPNet */
    float *distances;  /* MPNet's 32 buckets x heads; otherwise NULL */
    tiny_pair embedded_norm;
    tiny_layer *layers;
    struct tiny_tensors *tensors;
} tiny_model;

/* `options` may be NULL. */
tiny_model *tiny_create(const tiny_options *options);

void tiny_destroy(tiny_model *model);

/* Writes a sentence-transformers folder. Its parent must exist. */
void tiny_write(const tiny_model *model, const char *folder);

/* Removes what tiny_write wrote. */
void tiny_remove(const char *folder);

/* Loads the model through a temporary folder. It is named "tiny" unless `options`, which may be
 * NULL, has a name. */
trivet_encoder *tiny_load(const tiny_model *model, trivet_runtime *runtime,
                          const trivet_encoder_options *options);

/* tiny_create, tiny_load and tiny_destroy in one. */
trivet_encoder *tiny_encoder(trivet_runtime *runtime, const tiny_options *options,
                             trivet_precision precision);

#endif
