/* Cosines of two matrices on the CPU. */
#include "backends/cpu/operations.h"
#include "backends/cpu/vectors/vectors.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

enum {
    WORK_PER_THREAD = 1 << 19, /* multiply-adds */
    SCALING_WORK = 16,         /* reading and scaling a vector costs about this many dot products */
    /* A piece of all pairs scales a block of `a` once, and a span of `b` a few rows at a time. */
    BLOCK_BYTES = 384 << 10,
    MOST_BLOCK_ROWS = 256,
    SPAN_ROWS = 1024,
    STEP_ROWS = 64
};

typedef struct cosines {
    const trivet_cosine_job *job;
    const trivet_cpu_vectors *vectors;
    size_t stride;
    size_t block_rows, span_rows, spans;
    float *slots;
    size_t slot_floats;
} cosines;

static trivet_scaled read_scaled(const cosines *run, const trivet_matrix *matrix, size_t row,
                                 float *values) {
    trivet_matrix_read(matrix, row, 1, run->stride, values);
    return (trivet_scaled){
        values, run->vectors->host.scale(TRIVET_METRIC_COSINE, values, matrix->columns, NULL)};
}

static void score_pairs(void *context, size_t piece, size_t slot) {
    const cosines *run = context;
    const trivet_cosine_job *job = run->job;
    float *values = run->slots + slot * run->slot_floats;
    const size_t end = job->job.first + trivet_min((piece + 1) * run->block_rows, job->job.count);
    for (size_t row = job->job.first + piece * run->block_rows; row < end; row++)
        job->scores[row] = run->vectors->cosine(
            read_scaled(run, &job->a, row, values),
            read_scaled(run, &job->b, row, values + run->stride), job->a.columns);
}

static void score_all_pairs(void *context, size_t piece, size_t slot) {
    const cosines *run = context;
    const trivet_cosine_job *job = run->job;
    float *b = run->slots + slot * run->slot_floats;
    float *a = b + STEP_ROWS * run->stride;
    const size_t offset = piece / run->spans * run->block_rows;
    const size_t first = job->job.first + offset;
    const size_t count = trivet_min(run->block_rows, job->job.count - offset);
    trivet_scaled block[MOST_BLOCK_ROWS];
    for (size_t at = 0; at < count; at++)
        block[at] = read_scaled(run, &job->a, first + at, a + at * run->stride);

    const size_t span = piece % run->spans;
    const size_t end = trivet_min((span + 1) * run->span_rows, job->b.rows);
    for (size_t row = span * run->span_rows; row < end; row += STEP_ROWS) {
        const size_t rows = trivet_min(STEP_ROWS, end - row);
        float inverse_norms[STEP_ROWS];
        for (size_t at = 0; at < rows; at++)
            inverse_norms[at] =
                read_scaled(run, &job->b, row + at, b + at * run->stride).inverse_norm;
        run->vectors->cosines(block, count, b, inverse_norms, rows, run->stride, job->a.columns,
                              job->scores + first * job->b.rows + row, job->b.rows);
    }
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    (void)replica;
    *out_ticket = NULL;
    const trivet_cpu *cpu = device;
    const trivet_services *services = cpu->services;
    const trivet_cosine_job *asked = (const trivet_cosine_job *)job;
    cosines run = {.job = asked,
                   .vectors = trivet_cpu_vectors_for(cpu->simd),
                   .stride = trivet_padded(asked->a.columns),
                   .spans = 1};
    const double scaled = (double)(job->count + (asked->all_pairs ? asked->b.rows : job->count));
    const double wanted =
        (job->work + scaled * (double)run.stride * SCALING_WORK) / WORK_PER_THREAD + 1;
    size_t threads = trivet_workers_threads(services->workers);
    if (wanted < (double)threads) threads = (size_t)wanted;

    run.block_rows = trivet_min(MOST_BLOCK_ROWS, trivet_divide_up(job->count, threads));
    run.slot_floats = 2 * run.stride;
    if (asked->all_pairs) {
        run.span_rows = trivet_min(
            SPAN_ROWS, trivet_round_up(trivet_divide_up(asked->b.rows, threads), STEP_ROWS));
        run.spans = trivet_divide_up(asked->b.rows, run.span_rows);
        run.block_rows = trivet_min(
            trivet_min(MOST_BLOCK_ROWS, BLOCK_BYTES / (run.stride * sizeof(float)) / 4 * 4),
            trivet_divide_up(job->count, trivet_divide_up(threads, run.spans)));
        run.slot_floats = (STEP_ROWS + run.block_rows) * run.stride;
    }
    trivet_block *scratch = NULL;
    TRIVET_TRY(trivet_pool_acquire(services->pool, NULL, threads * run.slot_floats * sizeof(float),
                                   TRIVET_USE_SCRATCH, &scratch, error));
    run.slots = scratch->host;
    const trivet_status status = trivet_workers_run_cancellable(
        services->workers, trivet_divide_up(job->count, run.block_rows) * run.spans, threads,
        asked->all_pairs ? score_all_pairs : score_pairs, &run, error);
    trivet_pool_release(services->pool, scratch);
    return status;
}

const trivet_backend_operation trivet_cpu_cosine = {.start = start};
