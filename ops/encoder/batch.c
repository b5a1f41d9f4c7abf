#include "ops/encoder/batch.h"

#include "runtime/base/support.h"

/* Enough to fill a large GPU for some milliseconds, and far more than the longest text. */
enum { JOB_TOKENS = 1 << 16 };
_Static_assert((int)JOB_TOKENS >= (int)TRIVET_MAX_TEXT_TOKENS, "a job holds whole texts");

trivet_status trivet_text_batch_open(trivet_text_batch *batch, const trivet_encoder *encoder,
                                     size_t count, float *out_vectors, trivet_trace *trace,
                                     trivet_error *error) {
    const size_t text_room = trivet_min(count, JOB_TOKENS);
    *batch = (trivet_text_batch){.encoder = encoder,
                                 .trace = trace,
                                 .token_room =
                                     trivet_min(text_room * encoder->info.most_tokens, JOB_TOKENS)};
    batch->vectors = out_vectors;
    size_t bytes = batch->token_room * sizeof *batch->tokens;
    const size_t starts = trivet_place(&bytes, (text_room + 1) * sizeof *batch->starts);
    TRIVET_TRY(trivet_pool_acquire(trivet_runtime_services(encoder->runtime)->pool, NULL, bytes,
                                   TRIVET_USE_SCRATCH, &batch->block, error));
    batch->tokens = batch->block->host;
    batch->starts = (void *)((char *)batch->block->host + starts);
    batch->starts[0] = 0;
    return TRIVET_OK;
}

static void number(trivet_numbering numbering, const uint32_t *ids, size_t count,
                   trivet_token *out_tokens) {
    uint32_t next = trivet_first_position(numbering);
    for (size_t i = 0; i < count; i++) {
        const bool is_padding = numbering.follows_padding && ids[i] == numbering.padding_id;
        out_tokens[i] = (trivet_token){ids[i], is_padding ? numbering.padding_id : next++};
    }
}

trivet_status trivet_text_batch_add(trivet_text_batch *batch, const uint32_t *ids, size_t count,
                                    trivet_error *error) {
    if (batch->starts[batch->texts] + count > batch->token_room)
        TRIVET_TRY(trivet_text_batch_flush(batch, error));
    const size_t start = batch->starts[batch->texts];
    number(batch->encoder->numbering, ids, count, batch->tokens + start);
    batch->starts[++batch->texts] = start + count;
    return TRIVET_OK;
}

trivet_status trivet_text_batch_flush(trivet_text_batch *batch, trivet_error *error) {
    if (!batch->texts) return TRIVET_OK;
    const trivet_encoder *encoder = batch->encoder;
    trivet_encode_job encode = trivet_encode_job_of(encoder->network, batch->tokens, batch->starts,
                                                    batch->texts, batch->vectors);
    encode.job.is_uncounted = true;
    batch->vectors += batch->texts * encoder->info.dimension;
    batch->texts = 0;
    return trivet_dispatch(encoder->resident, &encode.job, batch->trace, error);
}

void trivet_text_batch_close(trivet_text_batch *batch) {
    trivet_pool_release(trivet_runtime_services(batch->encoder->runtime)->pool, batch->block);
}
