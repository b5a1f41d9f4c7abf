/* The calls that tokenise and encode. Texts are tokenised on the workers, a window at a time, so
 * that scratch memory does not grow with their number. */
#include "ops/encoder/batch.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"
#include "runtime/os/platform.h"
#include "runtime/stats/counters.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    WINDOW_TEXTS = 4096,
    WINDOW_IDS = 1 << 21, /* each text needs room for the most that it could have */
    MOST_PIECE_TEXTS = 16,
    LONG_TEXT_BYTES = 4096, /* a piece of such texts may outlast a cancellation */
    PIECES_PER_THREAD = 4
};

typedef struct window {
    const trivet_encoder *encoder;
    trivet_text prefix;
    const trivet_text *texts;
    size_t count, piece_texts;
    trivet_tokens *tokens; /* for each text */
    uint32_t *ids;
    atomic_bool lacks_memory;
} window;

/* A piece's ids lie together, so that short texts touch few pages. */
static void tokenise_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    window *own = context;
    const size_t most = own->encoder->info.most_tokens;
    const size_t first = piece * own->piece_texts;
    uint32_t *ids = own->ids + first * most;
    for (size_t i = first; i < trivet_min(first + own->piece_texts, own->count); i++) {
        if (own->texts[i].bytes > LONG_TEXT_BYTES && trivet_is_cancelled()) return;
        trivet_tokens tokens = {.ids = ids, .most = most};
        if (trivet_tokenise(own->encoder->tokeniser, own->prefix, own->texts[i], &tokens, NULL) !=
            TRIVET_OK) {
            own->lacks_memory = true;
            return;
        }
        own->tokens[i] = tokens;
        ids += tokens.count;
    }
}

static trivet_status tokenise_window(window *own, trivet_error *error) {
    trivet_workers *workers = trivet_runtime_services(own->encoder->runtime)->workers;
    const size_t threads = trivet_workers_threads(workers);
    own->piece_texts =
        trivet_min(trivet_divide_up(own->count, threads * PIECES_PER_THREAD), MOST_PIECE_TEXTS);
    TRIVET_TRY(trivet_workers_run_cancellable(workers,
                                              trivet_divide_up(own->count, own->piece_texts),
                                              threads, tokenise_piece, own, error));
    return own->lacks_memory ? trivet_out_of_memory(error) : TRIVET_OK;
}

/* `first` is the window's place among the call's texts. */
static trivet_status deliver_verdicts(const window *own, size_t first,
                                      const trivet_encode_options *options, trivet_error *error) {
    for (size_t i = 0; i < own->count; i++) {
        const trivet_text_verdict verdict = own->tokens[i].verdict;
        if (options->token_counts) options->token_counts[first + i] = own->tokens[i].count;
        if (options->verdicts) {
            options->verdicts[first + i] = verdict;
        } else if (trivet_text_is_bad(verdict)) {
            char fault[TRIVET_MESSAGE_BYTES];
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "texts[%zu]: %s", first + i,
                               trivet_describe_text(own->encoder, verdict, fault));
        }
    }
    return TRIVET_OK;
}

/* A job's vectors have no gaps, so one token stands in for a text that has none. */
static trivet_status encode_window(const window *own, trivet_text_batch *batch,
                                   trivet_error *error) {
    static const uint32_t stand_in = 0;
    float *vectors = batch->vectors;
    for (const trivet_tokens *text = own->tokens; text < own->tokens + own->count; text++)
        TRIVET_TRY(trivet_text_batch_add(batch, text->count ? text->ids : &stand_in,
                                         trivet_max(text->count, 1), error));
    TRIVET_TRY(trivet_text_batch_flush(batch, error));
    const size_t dimension = own->encoder->info.dimension;
    for (size_t i = 0; i < own->count; i++)
        if (!own->tokens[i].count) memset(vectors + i * dimension, 0, dimension * sizeof *vectors);
    return TRIVET_OK;
}

static trivet_status encode_texts(trivet_text_batch *batch, const trivet_text *texts, size_t count,
                                  const trivet_encode_options *options, trivet_error *error) {
    const trivet_encoder *encoder = batch->encoder;
    trivet_pool *pool = trivet_runtime_services(encoder->runtime)->pool;
    const size_t most = encoder->info.most_tokens;
    const size_t room = trivet_min(count, trivet_min(WINDOW_TEXTS, WINDOW_IDS / most));
    size_t bytes = room * sizeof(trivet_tokens);
    const size_t ids = trivet_place(&bytes, room * most * sizeof(uint32_t));
    trivet_block *block;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, bytes, TRIVET_USE_SCRATCH, &block, error));
    window own = {.encoder = encoder,
                  .prefix = encoder->prefixes[options->role],
                  .tokens = block->host,
                  .ids = (void *)((char *)block->host + ids)};
    trivet_status status = TRIVET_OK;
    for (size_t first = 0; status == TRIVET_OK && first < count; first += room) {
        own.texts = texts + first;
        own.count = trivet_min(room, count - first);
        status = tokenise_window(&own, error);
        if (status == TRIVET_OK) status = deliver_verdicts(&own, first, options, error);
        if (status == TRIVET_OK) status = encode_window(&own, batch, error);
    }
    trivet_pool_release(pool, block);
    return status;
}

static trivet_status check_role(trivet_text_role role, trivet_error *error) {
    if ((size_t)role < TRIVET_TEXT_ROLES) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "role is %d, which is no trivet_text_role",
                       (int)role);
}

static trivet_status check_vectors(const trivet_encoder *encoder, size_t count,
                                   const float *out_vectors, trivet_error *error) {
    TRIVET_REQUIRE(out_vectors, error);
    if (count <= PTRDIFF_MAX / sizeof(float) / encoder->info.dimension) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                       "the vectors of %zu texts are too large to address", count);
}

/* Jobs are measured in tokens, but the statistics count texts. */
static trivet_status finish(trivet_text_batch *batch, size_t count, uint64_t start_ticks,
                            trivet_status status) {
    trivet_text_batch_close(batch);
    trivet_trace_count(batch->trace, batch->encoder->resident,
                       trivet_call_kind_of(TRIVET_OPERATION_ENCODE), count, start_ticks, status);
    return status;
}

trivet_status trivet_encoder_run(trivet_encoder *encoder, const trivet_text *texts, size_t count,
                                 const trivet_encode_options *options, float *out_vectors,
                                 trivet_trace *trace, trivet_error *error) {
    const uint64_t start_ticks = trivet_ticks();
    TRIVET_TRY(check_role(options->role, error));
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(texts, error);
    TRIVET_TRY(check_vectors(encoder, count, out_vectors, error));
    for (size_t i = 0; i < count; i++)
        if (!texts[i].data && texts[i].bytes)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "texts[%zu].data is NULL", i);

    trivet_text_batch batch;
    trivet_status status =
        trivet_text_batch_open(&batch, encoder, count, out_vectors, trace, error);
    if (status == TRIVET_OK) status = encode_texts(&batch, texts, count, options, error);
    return finish(&batch, count, start_ticks, status);
}

static trivet_status read_options(trivet_encode_options *known, const trivet_encode_options *given,
                                  trivet_error *error) {
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_encode_options, known, given, error));
    return trivet_sized_check(known->report, "trivet_report", error);
}

trivet_status trivet_encoder_encode(trivet_encoder *encoder, const trivet_text *texts, size_t count,
                                    const trivet_encode_options *options, float *out_vectors,
                                    trivet_error *error) {
    TRIVET_REQUIRE(encoder, error);
    trivet_encode_options known;
    TRIVET_TRY(read_options(&known, options, error));
    trivet_trace trace = {0};
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status =
        trivet_encoder_run(encoder, texts, count, &known, out_vectors, &trace, error);
    trivet_float_mode_leave(mode);
    trivet_trace_report(&trace, known.report);
    return status;
}

trivet_status trivet_encoder_tokenise(const trivet_encoder *encoder, trivet_text text,
                                      trivet_text_role role, uint32_t *out_tokens,
                                      size_t *out_count, trivet_text_verdict *out_verdict,
                                      trivet_error *error) {
    TRIVET_REQUIRE(encoder, error);
    TRIVET_REQUIRE(out_tokens, error);
    TRIVET_REQUIRE(out_count, error);
    if (text.bytes) TRIVET_REQUIRE(text.data, error);
    TRIVET_TRY(check_role(role, error));
    trivet_tokens tokens = {.most = encoder->info.most_tokens};
    tokens.ids = out_tokens;
    TRIVET_TRY(trivet_tokenise(encoder->tokeniser, encoder->prefixes[role], text, &tokens, error));
    *out_count = tokens.count;
    if (out_verdict) *out_verdict = tokens.verdict;
    return TRIVET_OK;
}

static trivet_status check_tokens(const trivet_encoder *encoder, const uint32_t *tokens,
                                  const size_t *lengths, size_t count, trivet_error *error) {
    TRIVET_REQUIRE(tokens, error);
    TRIVET_REQUIRE(lengths, error);
    const trivet_network_shape *shape = &encoder->network->shape;
    for (size_t text = 0, at = 0; text < count; text++) {
        if (!lengths[text] || lengths[text] > shape->most_tokens)
            return TRIVET_FAIL(error, lengths[text] ? TRIVET_ERROR_LIMIT : TRIVET_ERROR_ARGUMENT,
                               "lengths[%zu] is %zu; the model takes 1 to %zu tokens", text,
                               lengths[text], shape->most_tokens);
        for (const size_t end = at + lengths[text]; at < end; at++)
            if (tokens[at] >= shape->vocabulary)
                return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                                   "tokens[%zu] is %" PRIu32 "; the model's ids are less than %zu",
                                   at, tokens[at], shape->vocabulary);
    }
    return TRIVET_OK;
}

static trivet_status encode_tokens(trivet_encoder *encoder, const uint32_t *tokens,
                                   const size_t *lengths, size_t count,
                                   const trivet_encode_options *options, float *out_vectors,
                                   trivet_trace *trace, trivet_error *error) {
    const uint64_t start_ticks = trivet_ticks();
    if (!count) return TRIVET_OK;
    TRIVET_TRY(check_vectors(encoder, count, out_vectors, error));
    TRIVET_TRY(check_tokens(encoder, tokens, lengths, count, error));
    trivet_text_batch batch;
    trivet_status status =
        trivet_text_batch_open(&batch, encoder, count, out_vectors, trace, error);
    for (size_t text = 0; status == TRIVET_OK && text < count; tokens += lengths[text++]) {
        if (options->verdicts) options->verdicts[text] = TRIVET_TEXT_WHOLE;
        if (options->token_counts) options->token_counts[text] = lengths[text];
        status = trivet_text_batch_add(&batch, tokens, lengths[text], error);
    }
    if (status == TRIVET_OK) status = trivet_text_batch_flush(&batch, error);
    return finish(&batch, count, start_ticks, status);
}

trivet_status trivet_encoder_encode_tokens(trivet_encoder *encoder, const uint32_t *tokens,
                                           const size_t *lengths, size_t count,
                                           const trivet_encode_options *options, float *out_vectors,
                                           trivet_error *error) {
    TRIVET_REQUIRE(encoder, error);
    trivet_encode_options known;
    TRIVET_TRY(read_options(&known, options, error));
    trivet_trace trace = {0};
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status =
        encode_tokens(encoder, tokens, lengths, count, &known, out_vectors, &trace, error);
    trivet_float_mode_leave(mode);
    trivet_trace_report(&trace, known.report);
    return status;
}
