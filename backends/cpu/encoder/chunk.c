#include "backends/cpu/encoder/chunk.h"

#include <stdalign.h>
#include <stdatomic.h>

/* The multiply-adds, and the values to normalise or round, that pay for another thread. */
enum { THREAD_WORK = 1 << 17, THREAD_VALUES = 3072 };

typedef struct shared_rows {
    const trivet_chunk *chunk;
    trivet_row_step step;
    size_t shares;
} shared_rows;

static void run_row_share(void *context, size_t share, size_t slot) {
    (void)slot;
    const shared_rows *shared = context;
    const trivet_row_step *step = &shared->step;
    const trivet_chunk *self = shared->chunk;
    const trivet_network *network = self->plan->network;
    const trivet_cpu_tokens *kernels = self->plan->tokens;
    const trivet_cpu_products *products = self->plan->products;
    alignas(TRIVET_LINE_BYTES) float copy[TRIVET_MAX_NETWORK_WIDTH];
    const size_t end = (share + 1) * self->count / shared->shares;
    for (size_t token = share * self->count / shared->shares; token < end; token++) {
        float *row = trivet_token_rows_from(step->rows, token).values;
        if (step->tokens) kernels->embed(network, step->tokens[token], row);
        if (step->norm) kernels->normalise(network, step->norm, row);
        if (!step->next) continue;
        const size_t stride = step->next->inputs;
        for (size_t at = step->width; at < stride; at++) row[at] = 0;
        const bool is_int8 = step->next->form == TRIVET_CODES_BYTES;
        if (step->norm && is_int8) row = memcpy(copy, row, stride * sizeof *row);
        int8_t *codes = self->codes + token * self->code_stride;
        self->scales[token] = kernels->round(step->next->form, row, stride, codes);
        if (is_int8 && products->recode_int8) products->recode_int8(codes, stride);
    }
}

void trivet_chunk_prepare(const trivet_chunk *self, trivet_row_step step) {
    const size_t threads = trivet_min(self->plan->step_threads, self->count);
    const size_t shares =
        trivet_max(trivet_min(threads, self->count * step.width / THREAD_VALUES), 1);
    trivet_workers_run(self->plan->workers, shares, shares, run_row_share,
                       &(shared_rows){self, step, shares});
}

typedef struct dense_step {
    const trivet_chunk *chunk;
    const trivet_dense *dense;
    trivet_token_rows outputs;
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

static void run_strip(const dense_step *step, size_t output, bool prefetches) {
    const trivet_chunk *self = step->chunk;
    const trivet_dense *dense = step->dense;
    const size_t panel_bytes = TRIVET_CODE_PANEL * dense->inputs * trivet_code_bytes(dense->form);
    const int8_t *weights = (const int8_t *)dense->codes + output / TRIVET_CODE_PANEL * panel_bytes;
    alignas(TRIVET_LINE_BYTES) int32_t sums[TRIVET_STRIP_ROWS][TRIVET_STRIP];
    for (size_t first = 0; first < self->count; first += TRIVET_STRIP_ROWS) {
        const trivet_strip strip = {.codes = self->codes + first * self->code_stride,
                                    .code_stride = self->code_stride,
                                    .rows = trivet_min(self->count - first, TRIVET_STRIP_ROWS),
                                    .inputs = dense->inputs,
                                    .weights = weights,
                                    .panel_bytes = panel_bytes,
                                    .ahead = prefetches ? weights + 2 * panel_bytes : weights,
                                    .sums = sums};
        const trivet_strip_outputs outputs = {
            .end = step->end,
            .token_scales = self->scales + first,
            .scales = dense->scales + output,
            .bias = dense->bias + output,
            .values = trivet_token_rows_from(step->outputs, first).values + output,
            .stride = step->outputs.stride};
        self->plan->products->multiply[self->plan->network->shape.precision](&strip);
        self->plan->tokens->finish_strip(&strip, &outputs);
    }
}

static void run_dense_share(void *context, size_t piece, size_t slot) {
    (void)piece;
    dense_step *step = context;
    const trivet_cpu_products *products = step->chunk->plan->products;
    const size_t share = take_share(step, slot);
    const size_t strips = step->dense->outputs / TRIVET_STRIP;
    const size_t end = (share + 1) * strips / step->shares;
    if (products->begin) products->begin();
    /* The next layer's weights follow this one's, but another thread's would crowd the cache. */
    for (size_t at = share * strips / step->shares; at < end; at++)
        run_strip(step, at * TRIVET_STRIP, at + 1 < end || step->shares == 1);
    if (products->end) products->end();
}

void trivet_chunk_multiply(const trivet_chunk *self, const trivet_dense *dense,
                           trivet_token_rows outputs, trivet_dense_end end) {
    const size_t strips = dense->outputs / TRIVET_STRIP;
    /* Loading a weight costs about as much as using it on a few tokens. */
    const size_t worth = (self->count + 8) * dense->inputs * dense->outputs / THREAD_WORK;
    const size_t threads = trivet_max(trivet_min(self->plan->step_threads, worth), 1);
    dense_step step = {
        self, dense, outputs, end, trivet_divide_up(strips, trivet_divide_up(strips, threads)), 0};
    trivet_workers_run(self->plan->workers, step.shares, step.shares, run_dense_share, &step);
}
