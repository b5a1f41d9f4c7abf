/* Uploads, as jobs with no kernels. A piece uploads one window of a block. */
#include "backends/gpu/state.h"

#include "runtime/base/support.h"

#include <string.h>

enum {
    WINDOW_BYTES = 4 << 20,
    BRIDGED_BYTES = 64 << 10, /* sending a gap this small is cheaper than starting a new copy */
};

typedef struct upload {
    const trivet_block *block;
    const trivet_gpu_span *spans;
    size_t count;
} upload;

static size_t end_of(const trivet_gpu_span *span) { return span->offset + span->bytes; }

static void plan_windows(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                         size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu;
    (void)job;
    const upload *self = replica;
    const size_t extent = end_of(&self->spans[self->count - 1]) - self->spans[0].offset;
    const size_t window = trivet_min(trivet_min(WINDOW_BYTES, budget_bytes), extent);
    memcpy(out_layout, &window, sizeof window);
    *out_plan =
        (trivet_gpu_plan){.pieces = trivet_divide_up(extent, window), .input_bytes = window};
}

static trivet_status send_range(const trivet_gpu_piece *piece, size_t window_start, size_t start,
                                size_t end, trivet_error *error) {
    if (start == end) return TRIVET_OK;
    const upload *self = piece->replica;
    const trivet_gpu_copy copy = {(char *)piece->input + (start - window_start),
                                  self->block->handle, start, end - start};
    trivet_count_transfer(piece->gpu->candidate.counters, TRIVET_TO_DEVICE, copy.bytes);
    return piece->gpu->setup.driver->copy_in(piece->stream->handle, &copy, error);
}

static trivet_status submit_window(const trivet_gpu_piece *piece, trivet_error *error) {
    const upload *self = piece->replica;
    const size_t window = *(const size_t *)piece->layout;
    const size_t low = self->spans[0].offset + piece->index * window;
    char *staged = piece->input;
    size_t unsent = low; /* the bytes from here to `filled` are staged */
    size_t filled = low;
    for (size_t i = 0; i < self->count; i++) {
        const trivet_gpu_span *span = &self->spans[i];
        const size_t start = trivet_max(span->offset, low);
        const size_t end = trivet_min(end_of(span), low + window);
        if (start >= end) continue;
        if (start - filled > BRIDGED_BYTES) {
            TRIVET_TRY(send_range(piece, low, unsent, filled, error));
            unsent = filled = start;
        }
        memset(staged + (filled - low), 0, start - filled);
        const char *source = span->host ? (const char *)span->host + (start - span->offset) : NULL;
        trivet_gpu_copy_on_host(piece->gpu, staged + (start - low), source, end - start);
        filled = end;
    }
    return send_range(piece, low, unsent, filled, error);
}

trivet_status trivet_gpu_upload(trivet_gpu *gpu, trivet_block *block, const trivet_gpu_span *spans,
                                size_t count, trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = plan_windows, .submit = submit_window};
    upload self = {block, spans, count};
    while (self.count && !self.spans[self.count - 1].bytes) self.count--;
    for (; self.count && !self.spans->bytes; self.count--) self.spans++;
    return self.count ? trivet_gpu_run_to_end(gpu, &steps, &self, NULL, error) : TRIVET_OK;
}
