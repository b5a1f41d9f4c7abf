/* Turns the texts of a call on a table or roster into vectors, before the call takes any lock. */
#ifndef TRIVET_OPS_COLLECTION_TEXTS_H
#define TRIVET_OPS_COLLECTION_TEXTS_H

#include "ops/collection/collection.h"

/* Zeroed, it holds nothing. Close it even after a failure. */
typedef struct trivet_encoded {
    trivet_matrix vectors; /* for the rest of the call: the caller's own, if it gave no texts */
    const trivet_text_verdict *verdicts; /* one for each row, if it gave texts */
    trivet_trace trace;
    trivet_pool *pool;
    trivet_block *memory;
} trivet_encoded;

/* Rows, queries or tasks, given as trivet_texts says. */
typedef struct trivet_inputs {
    trivet_matrix vectors;
    trivet_texts texts;
} trivet_inputs;

static inline size_t trivet_inputs_count(const trivet_inputs *inputs) {
    return inputs->texts.count ? inputs->texts.count : inputs->vectors.rows;
}

/* Checks only their shape, since a request in a queue may come after one that sets the encoder.
 * `name` is what messages call the matrix. */
trivet_status trivet_inputs_read(trivet_inputs *inputs, const trivet_collection *collection,
                                 const trivet_matrix *vectors, trivet_texts texts, const char *name,
                                 trivet_error *error);

/* A bad text becomes a row of NaN, which is bad input under every metric. `out_verdicts`, unless it
 * is NULL, gets one for each query. */
trivet_status trivet_encode_queries(trivet_encoded *encoded, const trivet_collection *collection,
                                    const trivet_inputs *queries, trivet_text_verdict *out_verdicts,
                                    trivet_error *error);

/* A bad text fails the call, naming its row. `out_verdicts`, unless it is NULL, gets one for each
 * text. */
trivet_status trivet_encode_rows(trivet_encoded *encoded, const trivet_collection *collection,
                                 const trivet_inputs *rows, trivet_text_verdict *out_verdicts,
                                 trivet_error *error);

void trivet_encoded_close(trivet_encoded *encoded);

/* The steps of those, for callers that lay out their own rows. The texts' vectors go at the end of
 * the rows, so that the caller can move them to their places, first to last. */
typedef struct trivet_text_scratch {
    size_t row_count, text_count; /* the caller sets these two */
    float *rows, *text_rows;
    trivet_text *texts; /* for the caller to fill */
    trivet_text_verdict *verdicts, *text_verdicts;
} trivet_text_scratch;

trivet_status trivet_encoded_open(trivet_encoded *encoded, const trivet_collection *collection,
                                  trivet_text_scratch *scratch, trivet_error *error);
trivet_status trivet_encoded_run(trivet_encoded *encoded, const trivet_collection *collection,
                                 const trivet_text_scratch *scratch, trivet_text_role role,
                                 trivet_error *error);

/* Fails for a bad verdict. The message begins with `noun` and `index`. */
trivet_status trivet_verdict_check(trivet_text_verdict verdict, const char *noun, size_t index,
                                   trivet_error *error);

#endif
