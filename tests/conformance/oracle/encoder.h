/* A sentence encoder, written again from docs/encoder-arithmetic.md. */
#ifndef CONFORMANCE_ORACLE_ENCODER_H
#define CONFORMANCE_ORACLE_ENCODER_H

#include "tests/conformance/oracle/arithmetic.h"
#include "tests/encoder/tiny.h"

/* A model with its dense layers rounded. It lasts until the run ends. */
typedef struct defined_encoder defined_encoder;

const defined_encoder *defined_encoder_of(const tiny_model *weights, trivet_precision precision);

/* Writes the vector that the library must give. It also holds every code and every partial sum to
 * the bounds that kernels rely on. */
void defined_encode(const defined_encoder *model, const uint32_t *tokens, size_t count,
                    float *out_vector);

#endif
