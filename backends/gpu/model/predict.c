/* The predict operation on a GPU: creates a model's replica, and cuts jobs into pieces. */
#include "backends/gpu/operations.h"

#include "backends/gpu/model/model.h"

#include <stdlib.h>

enum {
    /* A fused model is limited by the bus. A piece transfers about this much, so that the first
     * starts early and the last ends soon. */
    FUSED_PIECE_BYTES = 5 << 20,
    /* A wide model is limited by arithmetic. This many pieces at once fill a device. */
    PIECES_AT_ONCE = 3,
    LEAST_PIECE_ROWS = 768,
    MOST_PIECE_ROWS = 4096,
    /* Keeps kernels' offsets within 32 bits. */
    MOST_PIECE_BYTES = 1 << 30,
    /* Pieces are whole tiles of rows where they can be. */
    TILE_ROWS = 64
};

/* Multiply-adds for a compute unit in one piece; far less than a time-out, even on a slow one. */
#define UNIT_WORK 0x1p30

static void destroy_replica(void *device, void *replica) {
    trivet_gpu_model *model = replica;
    trivet_gpu_release(device, model->numbers);
    trivet_gpu_module_destroy(model->fused.module);
    trivet_gpu_module_destroy(model->map.module);
    for (size_t at = 0; at < TRIVET_DENSE_TILES; at++)
        trivet_gpu_module_destroy(model->dense[at].module);
    free(model);
}

static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    const trivet_program *program = host_copy;
    const size_t bytes = program->defined_count * sizeof(float);
    const size_t most_bytes = trivet_gpu_limits_of(device)->allocation_bytes;
    if (bytes > most_bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY,
                           "the model takes %zu bytes, and the device allocates at most %zu", bytes,
                           most_bytes);
    trivet_gpu_model *model = calloc(1, sizeof *model);
    if (!model) return trivet_out_of_memory(error);
    trivet_status status = trivet_gpu_model_build_fused(device, program, model, error);
    if (status == TRIVET_OK && !model->fused.kernel)
        status = trivet_gpu_model_build_steps(device, program, model, error);
    if (status == TRIVET_OK)
        *out_replica = model;
    else
        destroy_replica(device, model);
    return status;
}

static trivet_status update_replica(void *device, void *replica, const void *host_copy,
                                    trivet_error *error) {
    trivet_gpu_model *model = replica;
    const trivet_program *program = host_copy;
    const size_t count = model->use_blas ? program->number_count : program->defined_count;
    const trivet_gpu_span span = {.host = program->numbers, .bytes = count * sizeof(float)};
    if (!count) return TRIVET_OK;
    if (!model->numbers)
        TRIVET_TRY(trivet_gpu_allocate(device, span.bytes, &model->numbers, error));
    return trivet_gpu_upload(device, model->numbers, &span, 1, error);
}

/* The layout is the number of rows in a piece. */
static void plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    const trivet_gpu_model *model = replica;
    const trivet_program *program = job->host_copy;
    const trivet_gpu_limits *limits = trivet_gpu_limits_of(gpu);
    const bool fused = model->fused.kernel;
    const size_t input = program->input_width * sizeof(float);
    const size_t output = program->output_width * sizeof(float);
    const size_t scratch = fused ? 0 : program->slot_starts[program->slot_count] * sizeof(float);

    const size_t room =
        trivet_min(trivet_min(budget_bytes, limits->allocation_bytes), MOST_PIECE_BYTES);
    const double timely = UNIT_WORK * (double)limits->compute_units / program->row_work;
    const size_t wanted = fused ? FUSED_PIECE_BYTES / (input + output) : MOST_PIECE_ROWS;
    const size_t fit = room / (input + scratch + output);
    const size_t most = trivet_max(trivet_min(trivet_min(wanted, (size_t)timely), fit), 1);
    size_t pieces = trivet_divide_up(job->count, most);
    if (!fused)
        pieces = trivet_max(pieces, trivet_min(trivet_round_up(pieces, PIECES_AT_ONCE),
                                               job->count / LEAST_PIECE_ROWS));
    const size_t even = trivet_round_up(trivet_divide_up(job->count, pieces), TILE_ROWS);
    const size_t rows = trivet_max(trivet_min(trivet_min(even, most), job->count), 1);

    *(size_t *)out_layout = rows;
    *out_plan = (trivet_gpu_plan){.pieces = trivet_divide_up(job->count, rows),
                                  .input_bytes = rows * input,
                                  .scratch_bytes = rows * scratch,
                                  .output_bytes = rows * output,
                                  .sequential_input = true,
                                  .sequential_output = true};
}

typedef struct row_range {
    size_t first, count;
} row_range;

static row_range rows_of(const trivet_gpu_piece *piece) {
    const size_t rows = *(const size_t *)piece->layout;
    const size_t before = piece->index * rows;
    return (row_range){piece->job->first + before, trivet_min(rows, piece->job->count - before)};
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_predict_job *job = (const trivet_predict_job *)piece->job;
    const trivet_program *program = job->job.host_copy;
    const row_range rows = rows_of(piece);
    TRIVET_TRY(trivet_gpu_send_rows(piece, 0, &job->inputs, rows.first, rows.count, error));
    TRIVET_TRY(trivet_gpu_model_run(piece, rows.count, error));
    return trivet_gpu_fetch(piece, rows.count * program->output_width * sizeof(float), error);
}

static trivet_status collect(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    const trivet_predict_job *job = (const trivet_predict_job *)piece->job;
    const size_t width = ((const trivet_program *)job->job.host_copy)->output_width;
    const row_range rows = rows_of(piece);
    trivet_gpu_copy_out(piece, job->outputs + rows.first * width, 0,
                        rows.count * width * sizeof(float));
    return TRIVET_OK;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = plan, .submit = submit, .collect = collect};
    return trivet_gpu_start(device, &steps, replica, job, out_ticket, error);
}

const trivet_backend_operation trivet_gpu_predict = {.create_replica = create_replica,
                                                     .update_replica = update_replica,
                                                     .destroy_replica = destroy_replica,
                                                     .start = start};
