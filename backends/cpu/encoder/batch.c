/* Only attention looks at more than one token. So a chunk of tokens goes from one layer's attention
 * to the next one's while it is in cache, whichever texts its tokens belong to. */
#include "backends/cpu/encoder/batch.h"

#include "backends/cpu/encoder/chunk.h"

/* Each row has a spare cache line, or some widths would put all the rows in one set. */
enum { SPARE_FLOATS = TRIVET_LINE_BYTES / sizeof(float) };

typedef struct batch {
    const trivet_cpu_batch_plan *plan;
    size_t first_text;
    size_t first_token, count;
    size_t chunk_tokens, parts; /* of a chunk; and into which a text's attention is divided */
    size_t layer;               /* whose attention is next */
    trivet_token_rows state, projected, attended;
    char *chunk_scratch; /* one chunk's for each of the plan's chunk_threads */
} batch;

static size_t place_rows(size_t *end, size_t rows, size_t width) {
    return trivet_place(end, rows * (width + SPARE_FLOATS) * sizeof(float));
}

static trivet_token_rows rows_at(char *start, size_t width) {
    return (trivet_token_rows){(float *)(void *)start, width + SPARE_FLOATS};
}

/* Offsets in bytes. The last three are within a chunk's scratch. */
typedef struct layout {
    size_t state, projected, attended, chunks, bytes;
    size_t inner, codes, scales, chunk_bytes, code_stride;
} layout;

static layout lay_out(const trivet_cpu_batch_plan *plan) {
    const trivet_network *network = plan->network;
    const size_t widest =
        trivet_max(network->inner_stride, trivet_max(network->stride, network->heads_stride));
    const size_t rows = trivet_round_up(plan->chunk_tokens, TRIVET_ROW_STEP);
    layout at = {.code_stride = widest * trivet_code_bytes(network->layers[0].project.form) +
                                TRIVET_LINE_BYTES};
    at.inner = place_rows(&at.chunk_bytes, rows, network->inner_stride);
    at.codes = trivet_place(&at.chunk_bytes, rows * at.code_stride);
    at.scales = trivet_place(&at.chunk_bytes, rows * sizeof(float));
    at.chunk_bytes = trivet_place(&at.chunk_bytes, 0);
    at.state = place_rows(&at.bytes, plan->most_tokens, network->stride);
    at.projected = place_rows(&at.bytes, plan->most_tokens, 3 * network->heads_stride);
    at.attended = place_rows(&at.bytes, plan->most_tokens, network->heads_stride);
    at.chunks = trivet_place(&at.bytes, plan->chunk_threads * at.chunk_bytes);
    return at;
}

size_t trivet_cpu_batch_scratch_bytes(const trivet_cpu_batch_plan *plan) {
    return lay_out(plan).bytes;
}

/* Finishes the layer before, or embeds, and then projects for the next layer's attention. */
static void run_chunk(void *context, size_t index, size_t slot) {
    const batch *whole = context;
    const trivet_cpu_batch_plan *plan = whole->plan;
    const trivet_network *network = plan->network;
    const layout at = lay_out(plan);
    char *scratch = whole->chunk_scratch + slot * at.chunk_bytes;
    const size_t first = index * whole->chunk_tokens;
    const trivet_chunk self = {.plan = plan,
                               .count = trivet_min(whole->chunk_tokens, whole->count - first),
                               .inner = rows_at(scratch + at.inner, network->inner_stride),
                               .codes = (int8_t *)scratch + at.codes,
                               .code_stride = at.code_stride,
                               .scales = (float *)(void *)(scratch + at.scales)};
    const trivet_token_rows state = trivet_token_rows_from(whole->state, first);
    trivet_row_step last = {.rows = state, .width = network->stride};
    if (whole->layer < network->shape.layers) last.next = &network->layers[whole->layer].project;

    if (whole->layer == 0) {
        last.tokens = plan->job->tokens + whole->first_token + first;
        last.norm = &network->embedded;
    } else {
        const trivet_layer *layer = &network->layers[whole->layer - 1];
        trivet_chunk_prepare(
            &self, (trivet_row_step){.rows = trivet_token_rows_from(whole->attended, first),
                                     .width = network->shape.heads * network->head_stride,
                                     .next = &layer->merge});
        trivet_chunk_multiply(&self, &layer->merge, state, TRIVET_DENSE_ADD);
        trivet_chunk_prepare(&self, (trivet_row_step){.rows = state,
                                                      .norm = &layer->attended,
                                                      .width = network->stride,
                                                      .next = &layer->expand});
        trivet_chunk_multiply(&self, &layer->expand, self.inner, TRIVET_DENSE_GELU);
        trivet_chunk_prepare(&self, (trivet_row_step){.rows = self.inner,
                                                      .width = network->inner_stride,
                                                      .next = &layer->contract});
        trivet_chunk_multiply(&self, &layer->contract, state, TRIVET_DENSE_ADD);
        last.norm = &layer->finished;
    }
    trivet_chunk_prepare(&self, last);
    if (last.next)
        trivet_chunk_multiply(&self, last.next, trivet_token_rows_from(whole->projected, first),
                              TRIVET_DENSE_STORE);
}

static trivet_interval tokens_of(const batch *self, size_t text) {
    const size_t *starts = self->plan->job->starts + self->first_text + text;
    return (trivet_interval){starts[0] - self->first_token, starts[1] - self->first_token};
}

/* A part of a text is some of its heads. */
static void attend(void *context, size_t piece, size_t slot) {
    (void)slot;
    const batch *self = context;
    const trivet_network *network = self->plan->network;
    const trivet_interval tokens = tokens_of(self, piece / self->parts);
    const size_t part = piece % self->parts;
    trivet_head head = {.network = network,
                        .head = part * network->shape.heads / self->parts,
                        .tokens = trivet_interval_size(tokens),
                        .projected = trivet_token_rows_from(self->projected, tokens.first).values,
                        .projected_stride = self->projected.stride,
                        .results = trivet_token_rows_from(self->attended, tokens.first).values,
                        .result_stride = self->attended.stride};
    for (; head.head < (part + 1) * network->shape.heads / self->parts; head.head++)
        self->plan->attention->attend[network->shape.precision](&head);
}

static void pool(void *context, size_t text, size_t slot) {
    (void)slot;
    const batch *self = context;
    const trivet_cpu_batch_plan *plan = self->plan;
    const trivet_interval tokens = tokens_of(self, text);
    plan->tokens->pool(plan->network, trivet_token_rows_from(self->state, tokens.first).values,
                       self->state.stride, trivet_interval_size(tokens),
                       plan->job->vectors + (self->first_text + text) * plan->network->shape.width);
}

/* Gives every thread the same number of equal chunks. */
static size_t even_chunk_tokens(const trivet_cpu_batch_plan *plan, size_t count) {
    const size_t each = trivet_divide_up(count, plan->chunk_threads);
    const size_t even = trivet_divide_up(each, trivet_divide_up(each, plan->chunk_tokens));
    return trivet_min(trivet_round_up(even, plan->products->least_rows), plan->chunk_tokens);
}

/* False if the call was cancelled. */
static bool run_all(batch *self, size_t pieces, size_t threads, trivet_work *work) {
    return trivet_workers_run_cancellable(self->plan->workers, pieces, threads, work, self, NULL) ==
           TRIVET_OK;
}

void trivet_cpu_batch_run(const trivet_cpu_batch_plan *plan, size_t first_text, size_t end_text,
                          void *scratch) {
    const trivet_network *network = plan->network;
    const layout at = lay_out(plan);
    const size_t *starts = plan->job->starts;
    const size_t count = starts[end_text] - starts[first_text];
    const size_t texts = end_text - first_text;
    const size_t threads = plan->chunk_threads * plan->step_threads;
    char *start = scratch;
    batch self = {.plan = plan,
                  .first_text = first_text,
                  .first_token = starts[first_text],
                  .count = count,
                  .chunk_tokens = even_chunk_tokens(plan, count),
                  .parts = trivet_min(network->shape.heads, trivet_divide_up(6 * threads, texts)),
                  .state = rows_at(start + at.state, network->stride),
                  .projected = rows_at(start + at.projected, 3 * network->heads_stride),
                  .attended = rows_at(start + at.attended, network->heads_stride),
                  .chunk_scratch = start + at.chunks};
    for (;; self.layer++) {
        if (!run_all(&self, trivet_divide_up(count, self.chunk_tokens), plan->chunk_threads,
                     run_chunk))
            return;
        if (self.layer == network->shape.layers) break;
        if (!run_all(&self, texts * self.parts, threads, attend)) return;
    }
    trivet_workers_run(plan->workers, texts, threads, pool, &self);
}
