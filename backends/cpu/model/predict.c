/* A block of rows goes through all the steps while it is in cache: L1 for a narrow model, L2 for a
 * wide one. Each thread takes a block. If there are too few rows for that, the threads divide the
 * outputs of each large dense step instead. */
#include "backends/cpu/model/predict.h"

#include "backends/cpu/blas.h"
#include "backends/cpu/operations.h"
#include "runtime/base/matrix.h"
#include "runtime/os/cancel.h"

#include <stdalign.h>
#include <string.h>

enum {
    STACK_FLOATS = 6144,    /* scratch up to this size needs no allocation */
    BLOCK_FLOATS = 1 << 22, /* the most scratch for one thread, unless a row needs more */
    MOST_BLOCK_ROWS = 8 * TRIVET_DENSE_ROWS,
    BLAS_LEAST_ROWS = 64,     /* BLAS packs the weights on each call, so it needs this many */
    THREAD_WORK = 1 << 18,    /* multiply-adds that pay for calling on another thread */
    PIECE_WORK = 1 << 27,     /* multiply-adds that a cancelled call may have to finish */
    CACHED_NUMBERS = 1 << 17, /* a model this small stays in each core's own cache */
    LOAD_ROWS = 8             /* loading a weight costs about as much as using it on these rows */
};

typedef struct prediction {
    const trivet_predict_job *job;
    const trivet_program *program;
    const trivet_cpu_dense *dense;
    const trivet_cpu_rowwise *rowwise;
    trivet_workers *workers;
    size_t block_rows;
    size_t row_threads;    /* that take blocks */
    size_t output_threads; /* that share a step; one of the two counts is 1 */
    bool is_tiny;          /* one row, too little work to share or to cancel */
    bool use_blas;
    float *scratch; /* one block's scratch per row thread; NULL if it is on their stacks */
} prediction;

typedef struct shared_step {
    const prediction *call;
    const trivet_cpu_rows *rows;
    size_t piece_outputs;
} shared_step;

static void multiply_with_blas(const trivet_cpu_rows *rows) {
    const trivet_program_step *step = rows->step;
    const size_t first = rows->first_output;
    const size_t outputs = rows->end_output - first;
    for (size_t row = 0; row < rows->count; row++)
        memcpy(rows->y + row * rows->y_stride + first, rows->numbers + step->bias + first,
               trivet_round_up(outputs, TRIVET_PANEL) * sizeof(float));
    trivet_blas_multiply(rows->count, outputs, step->inputs, rows->x, rows->x_stride,
                         rows->numbers + step->blas_weights + first * step->inputs, step->inputs,
                         rows->y + first, rows->y_stride);
}

/* A range of a dense step, with its activation unless that spans the row. */
static void run_dense_range(const prediction *call, const trivet_cpu_rows *rows) {
    const trivet_activation activation = rows->step->activation;
    if (call->use_blas && rows->step->blas_weights) {
        multiply_with_blas(rows);
    } else {
        call->dense->multiply(rows);
        if (activation == TRIVET_ACTIVATION_RELU) return;
    }
    if (!trivet_activation_spans_row(activation)) call->rowwise->activate(rows);
}

static void run_dense_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    const shared_step *shared = context;
    trivet_cpu_rows rows = *shared->rows;
    rows.first_output = piece * shared->piece_outputs;
    rows.end_output = trivet_min(rows.first_output + shared->piece_outputs, rows.end_output);
    run_dense_range(shared->call, &rows);
}

/* False if the call was cancelled. */
static bool run_dense(const prediction *call, const trivet_cpu_rows *rows) {
    const trivet_program_step *step = rows->step;
    const size_t work = (rows->count + LOAD_ROWS) * step->inputs * step->outputs;
    const size_t threads = trivet_min(call->output_threads, work / THREAD_WORK);
    if (threads > 1 || (threads && !call->is_tiny && trivet_may_be_cancelled())) {
        const size_t rounds = trivet_may_be_cancelled() ? work / threads / PIECE_WORK + 1 : 1;
        const size_t each = trivet_divide_up(step->outputs, threads * rounds);
        const size_t unit = each >= TRIVET_DENSE_OUTPUTS ? TRIVET_DENSE_OUTPUTS : TRIVET_PANEL;
        shared_step shared = {call, rows, trivet_round_up(each, unit)};
        if (trivet_workers_run_cancellable(call->workers,
                                           trivet_divide_up(step->outputs, shared.piece_outputs),
                                           threads, run_dense_piece, &shared, NULL) != TRIVET_OK)
            return false;
    } else {
        run_dense_range(call, rows);
    }
    if (trivet_activation_spans_row(step->activation)) call->rowwise->activate(rows);
    return true;
}

/* Points `x` at the block's inputs: in place if only a dense step reads them, else at a copy. */
static void take_inputs(const prediction *call, size_t first, float *scratch,
                        trivet_cpu_rows *rows) {
    const trivet_program *program = call->program;
    const trivet_matrix *inputs = &call->job->inputs;
    const bool in_place = program->steps[0].kind == TRIVET_STEP_DENSE &&
                          !program->input_is_source && inputs->row_stride > 0 && !call->use_blas;
    rows->x = in_place ? trivet_matrix_direct_row(inputs, first) : NULL;
    rows->x_stride = (size_t)inputs->row_stride / sizeof(float);
    if (rows->x) return;
    rows->x = scratch;
    rows->x_stride = trivet_program_stride(program->input_width);
    trivet_matrix_read(inputs, first, rows->count, rows->x_stride, scratch);
}

static void run_block(void *context, size_t block, size_t slot) {
    const prediction *call = context;
    const trivet_program *program = call->program;
    const size_t *starts = program->slot_starts;
    const size_t room = call->block_rows;
    alignas(64) float on_stack[STACK_FLOATS];
    float *scratch =
        call->scratch ? call->scratch + slot * room * starts[program->slot_count] : on_stack;
    const size_t first = call->job->job.first + block * room;

    trivet_cpu_rows rows = {.numbers = program->numbers,
                            .count = trivet_min(room, call->job->job.count - block * room)};
    take_inputs(call, first, scratch, &rows);
    for (size_t index = 0; index < program->step_count; index++) {
        const trivet_program_step *step = &program->steps[index];
        rows.step = step;
        rows.earlier = scratch + room * starts[step->earlier];
        rows.earlier_stride = trivet_program_earlier_stride(program, step);
        rows.y = scratch + room * starts[step->to];
        rows.y_stride = trivet_program_stride(step->outputs);
        rows.end_output = step->outputs;
        if (step->kind == TRIVET_STEP_DENSE) {
            if (!run_dense(call, &rows)) return;
        } else {
            call->rowwise->map(&rows);
            call->rowwise->activate(&rows);
        }
        rows.x = rows.y;
        rows.x_stride = rows.y_stride;
    }
    call->rowwise->deliver(&rows, call->job->outputs + first * program->output_width);
}

static size_t most_block_rows(const prediction *call) {
    const trivet_program *program = call->program;
    const size_t row_floats = program->slot_starts[program->slot_count];
    const bool narrow =
        row_floats * TRIVET_DENSE_ROWS <= STACK_FLOATS && program->defined_count <= CACHED_NUMBERS;
    const size_t fit = (narrow ? STACK_FLOATS : BLOCK_FLOATS) / row_floats;
    const size_t rows = trivet_min(trivet_max(fit, 1), MOST_BLOCK_ROWS);
    return rows < TRIVET_DENSE_ROWS ? rows : rows - rows % TRIVET_DENSE_ROWS;
}

static void plan(prediction *call) {
    const size_t count = call->job->job.count;
    const size_t numbers = call->program->defined_count;
    const double worth = (call->job->job.work + (double)numbers * LOAD_ROWS) / THREAD_WORK;
    call->row_threads = call->output_threads = call->block_rows = 1;
    call->is_tiny = count == 1 && worth < 2;
    if (call->is_tiny) return;

    const size_t available = trivet_workers_threads(call->workers);
    const size_t threads = worth < (double)available ? (size_t)worth : available;
    const size_t most = most_block_rows(call);
    /* With a block each, every thread loads all the weights, which pays only with enough rows. */
    if (numbers > CACHED_NUMBERS && count < threads * most / 2)
        call->output_threads = threads;
    else
        call->row_threads = trivet_max(trivet_min(threads, count), 1);
    /* Gives every thread the same number of equal blocks. */
    const size_t each = trivet_divide_up(count, call->row_threads);
    const size_t blocks = trivet_max(trivet_divide_up(each, most), 1);
    const size_t even = trivet_round_up(trivet_divide_up(each, blocks), TRIVET_DENSE_ROWS / 2);
    call->block_rows = trivet_max(trivet_min(trivet_min(even, most), count), 1);
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_cpu_dense *const dense[] = TRIVET_LIST_SIMD(trivet_cpu_dense);
    static const trivet_cpu_rowwise *const rowwise[] = TRIVET_LIST_SIMD(trivet_cpu_rowwise);
    (void)replica;
    const trivet_cpu *cpu = device;
    const trivet_program *program = job->host_copy;
    prediction call = {.job = (const trivet_predict_job *)job,
                       .program = program,
                       .dense = dense[cpu->simd],
                       .rowwise = rowwise[cpu->simd],
                       .workers = cpu->services->workers,
                       .use_blas =
                           cpu->suits_blas && program->number_count > program->defined_count &&
                           job->count >= BLAS_LEAST_ROWS && trivet_blas_load(NULL) == TRIVET_OK};
    *out_ticket = NULL;
    plan(&call);

    const size_t block_floats = call.block_rows * program->slot_starts[program->slot_count];
    trivet_block *scratch = NULL;
    if (block_floats > STACK_FLOATS) {
        TRIVET_TRY(trivet_pool_acquire(cpu->services->pool, NULL,
                                       call.row_threads * block_floats * sizeof(float),
                                       TRIVET_USE_SCRATCH, &scratch, error));
        call.scratch = scratch->host;
    }
    const size_t blocks = trivet_divide_up(job->count, call.block_rows);
    trivet_status status = TRIVET_OK;
    if (call.is_tiny)
        run_block(&call, 0, 0);
    else
        status = trivet_workers_run_cancellable(call.workers, blocks, call.row_threads, run_block,
                                                &call, error);
    trivet_pool_release(cpu->services->pool, scratch);
    return status;
}

const trivet_backend_operation trivet_cpu_predict = {.start = start};
