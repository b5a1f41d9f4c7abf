/* Requests to encode texts. Those with the same encoder and role run as one batch. */
#include "ops/encoder/encoder.h"
#include "ops/queue/packing.h"
#include "ops/queue/queue.h"
#include "ops/queue/submit.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

/* The call's own fields hold the texts, and its results the vectors and the verdicts. */
static const trivet_encode_options *options_of(const trivet_call *call) { return call->argument; }

static trivet_status make(trivet_call *call, trivet_report *report, trivet_error *error) {
    const trivet_encode_options options = {sizeof options, options_of(call)->role,
                                           call->results.verdicts, options_of(call)->token_counts,
                                           report};
    return trivet_encoder_encode(call->object, call->texts, call->rows, &options,
                                 call->results.scores, error);
}

static void pack(trivet_packer *packer, trivet_call *call, bool borrows_inputs,
                 bool keeps_results) {
    trivet_encode_options *options = trivet_pack(packer, 1, 1, sizeof *options);
    if (options) *options = *options_of(call);
    call->argument = options;
    trivet_text_verdict *callers = call->results.verdicts;
    if (keeps_results) trivet_pack_results(packer, call, false);
    if (callers) call->results.verdicts = callers;
    trivet_pack_texts(packer, call, borrows_inputs);
}

static bool can_share(const trivet_call *call) { return call->texts; }

static bool agree(const trivet_call *a, const trivet_call *b) {
    return options_of(a)->role == options_of(b)->role;
}

/* The arrays of a batch, and its call. */
typedef struct joined {
    trivet_call call;
    trivet_encode_options options;
    trivet_text *texts;
} joined;

static void lay_out(trivet_packer *packer, joined *all) {
    trivet_call *call = &all->call;
    trivet_pack_results(packer, call, false);
    all->texts = trivet_pack(packer, call->rows, 1, sizeof *all->texts);
    all->options.token_counts = trivet_pack(packer, call->rows, 1, sizeof(size_t));
}

/* A request that has no verdicts must fail for its bad text. Then so does the batch, and it is
 * split until that request runs alone. */
static trivet_status scatter(const joined *all, size_t first, const trivet_call *to,
                             trivet_error *error) {
    const trivet_results *from = &all->call.results;
    size_t *token_counts = options_of(to)->token_counts;
    memcpy(to->results.scores, from->scores + first * to->columns,
           to->rows * to->columns * sizeof *from->scores);
    for (size_t at = 0; at < to->rows; at++) {
        if (token_counts) token_counts[at] = all->options.token_counts[first + at];
        if (to->results.verdicts)
            to->results.verdicts[at] = from->verdicts[first + at];
        else if (trivet_text_is_bad(from->verdicts[first + at]))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a request has a bad text");
    }
    return TRIVET_OK;
}

static trivet_status run_joined(trivet_pool *pool, trivet_entry *first, size_t count,
                                trivet_report *report, trivet_error *error) {
    joined all = {.call = first->call, .options = *options_of(&first->call)};
    all.call.argument = &all.options;
    all.call.rows = 0;
    const trivet_entry *end = first;
    for (; count--; end = TAILQ_NEXT(end, link)) all.call.rows += end->call.rows;
    trivet_packer packer = {0};
    lay_out(&packer, &all);
    trivet_block *block = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, packer.bytes, TRIVET_USE_SCRATCH, &block, error));
    packer = (trivet_packer){.block = block->host, .room = packer.bytes};
    lay_out(&packer, &all);
    size_t row = 0;
    for (const trivet_entry *entry = first; entry != end; entry = TAILQ_NEXT(entry, link))
        for (size_t at = 0; at < entry->call.rows; at++) all.texts[row++] = entry->call.texts[at];
    all.call.texts = all.texts;
    trivet_status status = make(&all.call, report, error);
    row = 0;
    for (const trivet_entry *entry = first; status == TRIVET_OK && entry != end;
         entry = TAILQ_NEXT(entry, link)) {
        status = scatter(&all, row, &entry->call, error);
        row += entry->call.rows;
    }
    trivet_pool_release(pool, block);
    return status;
}

trivet_status trivet_queue_encode(trivet_queue *queue, const trivet_request *request,
                                  trivet_encoder *encoder, const trivet_text *texts, size_t count,
                                  const trivet_encode_options *options, float *out_vectors,
                                  trivet_error *error) {
    static const trivet_own_arguments own_arguments = {pack, agree, run_joined, NULL};
    static const trivet_verb verb = {.make = make, .can_share = can_share, .own = &own_arguments};
    TRIVET_REQUIRE(queue, error);
    TRIVET_REQUIRE(encoder, error);
    if (count) TRIVET_REQUIRE(texts, error);
    if (!trivet_encoder_belongs_to(encoder, queue->runtime))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the encoder belongs to another runtime");
    trivet_encode_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_encode_options, &known, options, error));
    trivet_draft given = {.call = {.verb = &verb,
                                   .object = encoder,
                                   .rows = count,
                                   .columns = encoder->info.dimension,
                                   .texts = count ? texts : NULL,
                                   .results.verdicts = known.verdicts,
                                   .argument = &known},
                          .report = known.report,
                          .keeps_results = !out_vectors};
    given.call.results.scores = out_vectors;
    return trivet_queue_submit(queue, request, &given, error);
}
