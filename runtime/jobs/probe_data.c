#include "runtime/jobs/probe_data.h"

#include "runtime/jobs/program.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 20, WORD_BYTES = sizeof(uint64_t), LARGEST_FACTOR = 32 };

#define LARGEST_EXACT 0x1p24F
_Static_assert((TRIVET_MAX_PROBE_ORDER + 1) * LARGEST_FACTOR * LARGEST_FACTOR <= 1 << 24,
               "every sum is a whole number that float32 holds");
_Static_assert(TRIVET_PROBE_ORDER_STEP % TRIVET_PANEL == 0, "matrices are whole panels");

static uint64_t scramble(uint64_t index) {
    const uint64_t word = (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (word ^ word >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

typedef struct pattern {
    char *data;
    size_t bytes;
    uint64_t seed; /* in each byte */
    atomic_bool differs;
} pattern;

static void fill_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    const pattern *self = context;
    char *data = self->data;
    const uint64_t seed = self->seed;
    const size_t end = trivet_min((piece + 1) * PIECE_BYTES, self->bytes);
    size_t at = piece * PIECE_BYTES;
    for (; at + WORD_BYTES <= end; at += WORD_BYTES)
        memcpy(data + at, &(uint64_t){scramble(at) ^ seed}, WORD_BYTES);
    memcpy(data + at, &(uint64_t){scramble(at) ^ seed}, end - at);
}

static void compare_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    pattern *self = context;
    const size_t end = trivet_min((piece + 1) * PIECE_BYTES, self->bytes);
    size_t at = piece * PIECE_BYTES;
    uint64_t difference = 0;
    for (uint64_t word; at + WORD_BYTES <= end; at += WORD_BYTES) {
        memcpy(&word, self->data + at, WORD_BYTES);
        difference |= word ^ scramble(at) ^ self->seed;
    }
    if (difference ||
        memcmp(self->data + at, &(uint64_t){scramble(at) ^ self->seed}, end - at) != 0)
        self->differs = true;
}

static bool visit(trivet_workers *workers, void *data, size_t bytes, uint8_t seed,
                  trivet_work *work) {
    pattern self = {data, bytes, seed * UINT64_C(0x0101010101010101), false};
    trivet_workers_run(workers, trivet_divide_up(bytes, PIECE_BYTES), TRIVET_MAX_THREADS, work,
                       &self);
    return !self.differs;
}

void trivet_probe_fill(trivet_workers *workers, void *data, size_t bytes, uint8_t seed) {
    (void)visit(workers, data, bytes, seed, fill_piece);
}

bool trivet_probe_holds(trivet_workers *workers, const void *data, size_t bytes, uint8_t seed) {
    return visit(workers, (void *)data, bytes, seed, compare_piece);
}

trivet_probe_matrices trivet_probe_matrices_of(const trivet_probe_options *options,
                                               const trivet_probe_task *task) {
    return (trivet_probe_matrices){.order = task->order,
                                   .b = task->order * task->order,
                                   .c = 2 * options->order * options->order,
                                   .in_panels = !task->use_blas};
}

/* A value depends only on its index, so a task of another order leaves these factors intact. */
void trivet_probe_fill_matrices(const trivet_probe_matrices *layout, float *floats) {
    const size_t count = layout->order * layout->order;
    for (size_t at = 0; at < 2 * count; at++)
        floats[at] = (float)((int)(scramble(at) >> 58) - LARGEST_FACTOR);
    memset(floats + layout->c, 0xFF, count * sizeof *floats);
}

static uint64_t whole(float value) { return (uint64_t)(int64_t)value; }

/* Freivalds' test, modulo 2^64: c r = a (b' r) for an arbitrary vector r. The elements of r are
 * odd, so a single wrong value in a row is always detected. */
bool trivet_probe_product_is_right(const trivet_probe_matrices *layout, const float *floats) {
    const size_t order = layout->order;
    const float *a = floats + layout->a;
    const float *b = floats + layout->b;
    const float *c = floats + layout->c;
    uint64_t b_times_r[TRIVET_MAX_PROBE_ORDER] = {0};
    uint64_t bias_times_r = 0;
    for (size_t output = 0; output < order; output++) {
        const uint64_t r = scramble(output) | 1;
        const float *weights =
            b + (layout->in_panels ? trivet_program_weight_at(order, output, 0) : output * order);
        const size_t stride = layout->in_panels ? TRIVET_PANEL : 1;
        for (size_t input = 0; input < order; input++)
            b_times_r[input] += whole(weights[input * stride]) * r;
        if (layout->in_panels) bias_times_r += whole(a[output]) * r;
    }
    for (size_t row = 0; row < order; row++) {
        uint64_t difference = bias_times_r;
        for (size_t at = 0; at < order; at++) {
            const float found = c[row * order + at];
            if (!(fabsf(found) <= LARGEST_EXACT) || (float)(int32_t)found != found) return false;
            difference +=
                whole(a[row * order + at]) * b_times_r[at] - whole(found) * (scramble(at) | 1);
        }
        if (difference) return false;
    }
    return true;
}
