/* A probe on the CPU. Its one block holds the matrices, a copy's source and a copy's target. */
#include "backends/cpu/model/predict.h"
#include "backends/cpu/operations.h"
#include "runtime/jobs/probe_data.h"
#include "runtime/os/platform.h"

#include <string.h>

enum {
    PIECE_BYTES = 1 << 20,
    BLOCK_ROWS = 8 * TRIVET_DENSE_ROWS,
    LINE_BYTES = 64 /* each thread of a launch writes a line of its own */
};

typedef struct probing {
    const trivet_cpu *cpu;
    const trivet_probe_task *task;
    trivet_probe_matrices layout;
    float *floats;
    char *source, *target;
    size_t pieces; /* of one copy */
    size_t block_rows;
    uint8_t seed;
} probing;

static void copy_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    const probing *self = context;
    const size_t within = piece % self->pieces * PIECE_BYTES;
    const size_t at = piece / self->pieces * self->task->bytes + within;
    memcpy(self->target + at, self->source + at,
           trivet_min(PIECE_BYTES, self->task->bytes - within));
}

static void multiply_block(void *context, size_t block, size_t slot) {
    static const trivet_cpu_dense *const dense[] = TRIVET_LIST_SIMD(trivet_cpu_dense);
    (void)slot;
    const probing *self = context;
    const size_t order = self->layout.order;
    const size_t first = block * self->block_rows;
    const trivet_program_step step = {
        .inputs = order, .outputs = order, .weights = self->layout.b, .bias = self->layout.a};
    dense[self->cpu->simd]->multiply(
        &(trivet_cpu_rows){.step = &step,
                           .numbers = self->floats,
                           .count = trivet_min(self->block_rows, order - first),
                           .x = self->floats + self->layout.a + first * order,
                           .x_stride = order,
                           .y = self->floats + self->layout.c + first * order,
                           .y_stride = order,
                           .end_output = order});
}

static void write_line(void *context, size_t line, size_t slot) {
    (void)slot;
    const probing *self = context;
    self->target[line * LINE_BYTES] = (char)self->seed;
}

static void perform(probing *self) {
    trivet_workers *workers = self->cpu->services->workers;
    const size_t threads = trivet_workers_threads(workers);
    const trivet_probe_task *task = self->task;
    if (task->bytes)
        trivet_workers_run(workers, self->pieces * task->copies, threads, copy_piece, self);
    else if (task->order)
        trivet_workers_run(workers, trivet_divide_up(task->order, self->block_rows), threads,
                           multiply_block, self);
    else
        trivet_workers_run(workers, threads, threads, write_line, self);
}

static bool check(probing *self) {
    trivet_workers *workers = self->cpu->services->workers;
    const size_t bytes = self->task->bytes * self->task->copies;
    if (bytes) trivet_probe_fill(workers, self->source, bytes, self->seed);
    trivet_probe_fill_matrices(&self->layout, self->floats);
    perform(self);
    if (bytes) return trivet_probe_holds(workers, self->target, bytes, self->seed);
    if (self->task->order) return trivet_probe_product_is_right(&self->layout, self->floats);
    for (size_t line = 0; line < trivet_workers_threads(workers); line++)
        if (self->target[line * LINE_BYTES] != (char)self->seed) return false;
    return true;
}

/* Returns a block size that gives every thread the same number of blocks. */
static size_t block_rows_of(size_t order, size_t threads) {
    const size_t blocks = trivet_round_up(trivet_divide_up(order + 1, BLOCK_ROWS), threads);
    return trivet_round_up(trivet_divide_up(order + 1, blocks), TRIVET_DENSE_ROWS / 2);
}

static trivet_status start(void *device, void *replica, const trivet_job *base, void **out_ticket,
                           trivet_error *error) {
    (void)replica;
    const trivet_cpu *cpu = device;
    const trivet_probe_job *job = (const trivet_probe_job *)base;
    const trivet_probe_options *options = base->host_copy;
    const trivet_probe_task *task = &job->task;
    *out_ticket = NULL;
    if (task->use_blas || (task->bytes && (task->copy != TRIVET_COPY_ON_DEVICE || task->order)))
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                           "the CPU has no bus, no second stream and no cuBLAS");
    const size_t threads = trivet_workers_threads(cpu->services->workers);
    size_t bytes = trivet_probe_matrix_floats(options) * sizeof(float);
    const size_t source = trivet_place(&bytes, options->bytes);
    const size_t target = trivet_place(&bytes, trivet_max(options->bytes, threads * LINE_BYTES));
    if (!*job->host_memory)
        TRIVET_TRY(trivet_pool_acquire(cpu->services->pool, NULL, bytes, TRIVET_USE_RESIDENT,
                                       job->host_memory, error));
    void *memory = (*job->host_memory)->host;
    probing self = {.cpu = cpu,
                    .task = task,
                    .layout = trivet_probe_matrices_of(options, task),
                    .floats = memory,
                    .source = (char *)memory + source,
                    .target = (char *)memory + target,
                    .pieces = trivet_divide_up(task->bytes, PIECE_BYTES),
                    .block_rows = block_rows_of(task->order, threads),
                    .seed = job->seed};
    if (job->is_right) *job->is_right = check(&self);
    for (size_t repeat = 0; repeat < job->repeats; repeat++) {
        const uint64_t start_ns = trivet_now_ns();
        perform(&self);
        job->seconds[repeat] = (double)(trivet_now_ns() - start_ns) * 1e-9;
    }
    return TRIVET_OK;
}

const trivet_backend_operation trivet_cpu_probe = {.start = start};
