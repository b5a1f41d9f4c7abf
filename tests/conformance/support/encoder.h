/* Encoders with random weights, whose every vector is held to the oracle's bits. */
#ifndef CONFORMANCE_ENCODER_H
#define CONFORMANCE_ENCODER_H

#include "tests/conformance/oracle/encoder.h"
#include "tests/conformance/support/data.h"

/* Each shape and precision costs a GPU a compile, so cases use these unless the shape is their
 * point. The usual one needs padding everywhere, and has MPNet's bias. The other has MiniLM's
 * widths, and two layers. */
extern const tiny_options usual_shape, minilm_shape;

/* A case may change the weights before it makes an encoder of them. */
tiny_model *weights_of(tiny_options shape);

typedef struct encoder {
    const tiny_model *weights;
    trivet_precision precision;
    trivet_encoder *handle;
} encoder;

const encoder *encoder_of(const tiny_model *weights, trivet_precision precision);

/* Text i is the same as text i % distinct, so that a large batch costs the oracle little. */
typedef struct text_batch {
    size_t count, distinct;
    const uint32_t *tokens;
    const size_t *lengths;
} text_batch;

/* `count` texts of random tokens, which take these lengths in turn. */
text_batch texts_of(const encoder *model, const size_t *lengths, size_t distinct, size_t count);

/* One text of each listed length. */
#define TEXTS_OF(model, ...)                                                         \
    texts_of(model, (const size_t[]){__VA_ARGS__}, COUNT(((size_t[]){__VA_ARGS__})), \
             COUNT(((size_t[]){__VA_ARGS__})))

/* Encodes the texts in one call, and checks the vectors and the report. */
const float *encode(const encoder *model, text_batch texts);

/* Encodes a few tokens and then many, which backends have different kernels for, at both
 * precisions. */
void encode_both_ways(const tiny_model *weights);

#define EACH_PRECISION(precision) \
    for (trivet_precision precision = 0; (precision) <= TRIVET_PRECISION_INT8; (precision)++)

#endif
