/* Only attention looks at more than one token. So a chunk of tokens goes from one layer's attention
 * to the next one's while it is in cache, whichever texts its tokens belong to. */
#include "backends/cpu/encoder/batch.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* Each row has a spare cache line, or some widths would put all the rows in one set. */
    SPARE_FLOATS = TRIVET_LINE_BYTES / sizeof(float),
    /* The multiply-adds, and the values to normalise or round, that pay for another thread. */
    THREAD_WORK = 1 << 17,
    THREAD_VALUES = 3072
};

typedef struct matrix {
    float *values;
    size_t stride;
} matrix;

typedef struct batch {
    const trivet_cpu_batch_plan *plan;
    size_t first_text;
    size_t first_token, count;
    size_t chunk_tokens, parts; /* of a chunk; and into which a text's attention is divided */
    size_t layer;               /* whose attention is next */
    matrix state, projected, attended;
    char *chunk_scratch; /* one chunk's for each of the plan's chunk_threads */
} batch;

typedef struct chunk {
    const trivet_cpu_batch_plan *plan;
    size_t count;
    matrix inner;
    /* The input of the next dense layer. */
    int8_t *codes;
    size_t code_stride;
    float *scales;
} chunk;

static size_t place_rows(size_t *end, size_t rows, size_t width) {
    return trivet_place(end, rows * (width + SPARE_FLOATS) * sizeof(float));
}

static matrix rows_at(char *start, size_t width) {
    return (matrix){(float *)(void *)start, width + SPARE_FLOATS};
}

static matrix rows_from(matrix rows, size_t first) {
    return (matrix){rows.values + first * rows.stride, rows.stride};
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

/* Brings a chunk's rows to where a dense layer can read them. */
typedef struct row_step {
    const chunk *chunk;
    matrix rows;
    const trivet_token *tokens; /* to embed first; or NULL */
    const trivet_norm *norm;    /* to apply; or NULL, and then the rows may be overwritten */
    size_t width;               /* past which the rows must first be zeroed */
    const trivet_dense *next;   /* to round the rows for; or NULL */
    size_t shares;
} row_step;

static void run_row_share(void *context, size_t share, size_t slot) {
    (void)slot;
    const row_step *step = context;
    const chunk *self = step->chunk;
    const trivet_network *network = self->plan->network;
    const trivet_cpu_tokens *kernels = self->plan->tokens;
    alignas(TRIVET_LINE_BYTES) float copy[TRIVET_MAX_NETWORK_WIDTH];
    const size_t end = (share + 1) * self->count / step->shares;
    for (size_t token = share * self->count / step->shares; token < end; token++) {
        float *row = rows_from(step->rows, token).values;
        if (step->tokens) kernels->embed(network, step->tokens[token], row);
        if (step->norm) kernels->normalise(network, step->norm, row);
        if (!step->next) continue;
        const size_t stride = step->next->inputs;
        for (size_t at = step->width; at < stride; at++) row[at] = 0;
        if (step->norm && step->next->form == TRIVET_CODES_BYTES)
            row = memcpy(copy, row, stride * sizeof *row);
        self->scales[token] =
            kernels->round(step->next->form, row, stride, self->codes + token * self->code_stride);
    }
}

static void prepare_rows(const chunk *self, row_step step) {
    const size_t threads = trivet_min(self->plan->step_threads, self->count);
    step.chunk = self;
    step.shares = trivet_max(trivet_min(threads, self->count * step.width / THREAD_VALUES), 1);
    trivet_workers_run(self->plan->workers, step.shares, step.shares, run_row_share, &step);
}

typedef struct dense_step {
    const chunk *chunk;
    const trivet_dense *dense;
    matrix outputs;
    trivet_dense_end end;
    size_t shares;
    alignas(TRIVET_LINE_BYTES) _Atomic(uint64_t) taken; /* a bit for each share */
} dense_step;

/* A thread takes the share that has its slot's number if it can, since those weights may still be
 * in its cache from the last call. */
static size_t take_share(dense_step *step, size_t slot) {
    for (size_t share = slot;; share = (share ? share : step->shares) - 1) {
        const uint64_t bit = UINT64_C(1) << share;
        if (!(atomic_fetch_or(&step->taken, bit) & bit)) return share;
    }
}

static void run_dense_share(void *context, size_t piece, size_t slot) {
    (void)piece;
    dense_step *step = context;
    const size_t share = take_share(step, slot);
    const chunk *self = step->chunk;
    const trivet_dense *dense = step->dense;
    const trivet_cpu_products *products = self->plan->products;
    const size_t strips = dense->outputs / TRIVET_STRIP;
    const size_t row_bytes = dense->inputs * trivet_code_bytes(dense->form);
    alignas(TRIVET_LINE_BYTES) int32_t sums[TRIVET_STRIP_ROWS][TRIVET_STRIP];
    if (products->begin) products->begin();
    for (size_t at = share * strips / step->shares; at < (share + 1) * strips / step->shares;
         at++) {
        const size_t output = at * TRIVET_STRIP;
        for (size_t first = 0; first < self->count; first += TRIVET_STRIP_ROWS) {
            const trivet_strip strip = {.codes = self->codes + first * self->code_stride,
                                        .code_stride = self->code_stride,
                                        .rows = trivet_min(self->count - first, TRIVET_STRIP_ROWS),
                                        .inputs = dense->inputs,
                                        .weights =
                                            (const int8_t *)dense->codes + output * row_bytes,
                                        .panel_bytes = TRIVET_CODE_PANEL * row_bytes,
                                        .sums = sums};
            const trivet_strip_outputs outputs = {.end = step->end,
                                                  .token_scales = self->scales + first,
                                                  .scales = dense->scales + output,
                                                  .bias = dense->bias + output,
                                                  .values = rows_from(step->outputs, first).values +
                                                            output,
                                                  .stride = step->outputs.stride};
            products->multiply[self->plan->network->shape.precision](&strip);
            self->plan->tokens->finish_strip(&strip, &outputs);
        }
    }
    if (products->end) products->end();
}

static void multiply(const chunk *self, const trivet_dense *dense, matrix outputs,
                     trivet_dense_end end) {
    const size_t strips = dense->outputs / TRIVET_STRIP;
    /* Loading a weight costs about as much as using it on a few tokens. */
    const size_t worth = (self->count + 8) * dense->inputs * dense->outputs / THREAD_WORK;
    const size_t threads = trivet_max(trivet_min(self->plan->step_threads, worth), 1);
    dense_step step = {
        self, dense, outputs, end, trivet_divide_up(strips, trivet_divide_up(strips, threads)), 0};
    trivet_workers_run(self->plan->workers, step.shares, step.shares, run_dense_share, &step);
}

/* Finishes the layer before, or embeds, and then projects for the next layer's attention. */
static void run_chunk(void *context, size_t index, size_t slot) {
    const batch *whole = context;
    const trivet_cpu_batch_plan *plan = whole->plan;
    const trivet_network *network = plan->network;
    const layout at = lay_out(plan);
    char *scratch = whole->chunk_scratch + slot * at.chunk_bytes;
    const size_t first = index * whole->chunk_tokens;
    const chunk self = {.plan = plan,
                        .count = trivet_min(whole->chunk_tokens, whole->count - first),
                        .inner = rows_at(scratch + at.inner, network->inner_stride),
                        .codes = (int8_t *)scratch + at.codes,
                        .code_stride = at.code_stride,
                        .scales = (float *)(void *)(scratch + at.scales)};
    const matrix state = rows_from(whole->state, first);
    row_step last = {.rows = state, .width = network->stride};
    if (whole->layer < network->shape.layers) last.next = &network->layers[whole->layer].project;

    if (whole->layer == 0) {
        last.tokens = plan->job->tokens + whole->first_token + first;
        last.norm = &network->embedded;
    } else {
        const trivet_layer *layer = &network->layers[whole->layer - 1];
        prepare_rows(&self, (row_step){.rows = rows_from(whole->attended, first),
                                       .width = network->shape.heads * network->head_stride,
                                       .next = &layer->merge});
        multiply(&self, &layer->merge, state, TRIVET_DENSE_ADD);
        prepare_rows(&self, (row_step){.rows = state,
                                       .norm = &layer->attended,
                                       .width = network->stride,
                                       .next = &layer->expand});
        multiply(&self, &layer->expand, self.inner, TRIVET_DENSE_GELU);
        prepare_rows(&self, (row_step){.rows = self.inner,
                                       .width = network->inner_stride,
                                       .next = &layer->contract});
        multiply(&self, &layer->contract, state, TRIVET_DENSE_ADD);
        last.norm = &layer->finished;
    }
    prepare_rows(&self, last);
    if (last.next)
        multiply(&self, last.next, rows_from(whole->projected, first), TRIVET_DENSE_STORE);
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
                        .projected = rows_from(self->projected, tokens.first).values,
                        .projected_stride = self->projected.stride,
                        .results = rows_from(self->attended, tokens.first).values,
                        .result_stride = self->attended.stride};
    for (; head.head < (part + 1) * network->shape.heads / self->parts; head.head++)
        for (size_t first = 0; first < head.tokens; first += TRIVET_ATTENTION_QUERIES)
            self->plan->attention->attend(&head, first);
}

static void pool(void *context, size_t text, size_t slot) {
    (void)slot;
    const batch *self = context;
    const trivet_cpu_batch_plan *plan = self->plan;
    const trivet_interval tokens = tokens_of(self, text);
    plan->tokens->pool(plan->network, rows_from(self->state, tokens.first).values,
                       self->state.stride, trivet_interval_size(tokens),
                       plan->job->vectors + (self->first_text + text) * plan->network->shape.width);
}

/* Gives every thread the same number of equal chunks. */
static size_t even_chunk_tokens(const trivet_cpu_batch_plan *plan, size_t count) {
    const size_t each = trivet_divide_up(count, plan->chunk_threads);
    const size_t even = trivet_divide_up(each, trivet_divide_up(each, plan->chunk_tokens));
    /* AMX takes tokens 16 at a time, so only the last chunk should have fewer. */
    return plan->products->begin ? trivet_min(trivet_round_up(even, 16), plan->chunk_tokens) : even;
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
        trivet_workers_run(plan->workers, trivet_divide_up(count, self.chunk_tokens),
                           plan->chunk_threads, run_chunk, &self);
        if (self.layer == network->shape.layers) break;
        trivet_workers_run(plan->workers, texts * self.parts, threads, attend, &self);
    }
    trivet_workers_run(plan->workers, texts, threads, pool, &self);
}
