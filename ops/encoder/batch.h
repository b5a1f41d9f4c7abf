/* Packs one call's texts into jobs of bounded size, and dispatches each as it fills. */
#ifndef TRIVET_OPS_ENCODER_BATCH_H
#define TRIVET_OPS_ENCODER_BATCH_H

#include "ops/encoder/encoder.h"

typedef struct trivet_text_batch {
    const trivet_encoder *encoder;
    trivet_trace *trace;
    trivet_block *block;
    trivet_token *tokens;
    size_t *starts;
    size_t token_room, texts;
    float *vectors; /* of the first text that is waiting */
} trivet_text_batch;

/* Prepares for at most `count` texts, whose vectors go to `out_vectors` in order. Close the batch
 * even if this fails. */
trivet_status trivet_text_batch_open(trivet_text_batch *batch, const trivet_encoder *encoder,
                                     size_t count, float *out_vectors, trivet_trace *trace,
                                     trivet_error *error);

/* Adds a text of 1 to `most_tokens` ids, all of which are in the vocabulary. */
trivet_status trivet_text_batch_add(trivet_text_batch *batch, const uint32_t *ids, size_t count,
                                    trivet_error *error);

/* Encodes the texts that are waiting, if there are any. */
trivet_status trivet_text_batch_flush(trivet_text_batch *batch, trivet_error *error);

void trivet_text_batch_close(trivet_text_batch *batch);

#endif
