/* Launches a model's kernels, and builds those of a wide model, which runs step by step. */
#include "backends/arithmetic/arithmetic.h"
#include "backends/gpu/model/model.h"

#include <stdio.h>

extern const char trivet_text_gpu_model_rows_cl[], trivet_text_gpu_model_steps_cl[],
    trivet_text_gpu_model_dense_cl[];

enum {
    MOST_THREADS = 128,
    BLAS_LEAST_ROWS = 256 /* with fewer, our one launch beats the two that BLAS needs */
};

typedef struct dense_tile {
    size_t rows, outputs, inputs;
    size_t thread_rows, thread_quads;
    /* Relative times: of a work-group alone, and of each work-group on a full compute unit. */
    size_t alone, among_many;
} dense_tile;

/* Large tiles do the most work per load. Small tiles spread a small batch over the whole device,
 * and take many inputs at a time, since they have little other work to hide memory latency. */
static const dense_tile dense_tiles[TRIVET_DENSE_TILES] = {
    {16, 16, 128, 1, 1, 9, 6},
    {32, 32, 32, 4, 1, 19, 10},
    {64, 64, 16, 8, 2, 54, 24},
};

static size_t threads_of(const dense_tile *tile) {
    return tile->rows / tile->thread_rows * (tile->outputs / 4 / tile->thread_quads);
}

static size_t shared_bytes_of(const dense_tile *tile) {
    const size_t padding = 4 * (tile->thread_rows % 8 ? tile->rows : tile->inputs);
    return 2 * ((tile->rows + tile->outputs) * tile->inputs + padding) * sizeof(float);
}

/* Whether the threads can load each stage in whole rounds, as the kernel expects. */
static bool loads_evenly(const dense_tile *tile) {
    const size_t threads = threads_of(tile);
    return tile->inputs / 4 <= threads && tile->outputs / 4 <= threads &&
           trivet_min(tile->rows, tile->outputs) * tile->inputs / 4 >= threads;
}

/* Fails with TRIVET_ERROR_LIMIT if the device cannot run the tile at any depth. */
static trivet_status build_tile(trivet_gpu *gpu, dense_tile tile, trivet_model_kernel *kernel,
                                trivet_error *error) {
    while (shared_bytes_of(&tile) > trivet_gpu_limits_of(gpu)->shared_bytes ||
           !loads_evenly(&tile)) {
        tile.inputs /= 2;
        if (tile.inputs < 4)
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "too little shared memory for a tile");
    }
    char defines[256];
    (void)snprintf(defines, sizeof defines,
                   "#define TILE_ROWS %zu\n#define TILE_OUTPUTS %zu\n#define TILE_INPUTS %zu\n"
                   "#define THREAD_ROWS %zu\n#define THREAD_QUADS %zu\n",
                   tile.rows, tile.outputs, tile.inputs, tile.thread_rows, tile.thread_quads);
    kernel->rows = tile.rows;
    kernel->outputs = tile.outputs;
    return trivet_model_kernel_build(gpu, "model_dense", threads_of(&tile), defines,
                                     trivet_text_gpu_model_dense_cl, NULL, kernel, error);
}

/* Shrinks the first tile until the device can run it, and omits others that it cannot run. */
trivet_status trivet_gpu_model_build_dense(trivet_gpu *gpu, trivet_gpu_model *model,
                                           trivet_error *error) {
    trivet_status status = TRIVET_ERROR_LIMIT;
    for (dense_tile tile = dense_tiles[0]; status == TRIVET_ERROR_LIMIT && tile.rows;
         tile.rows /= 2)
        status = build_tile(gpu, tile, &model->dense[0], error);
    for (size_t at = 1; status == TRIVET_OK && at < TRIVET_DENSE_TILES; at++) {
        status = build_tile(gpu, dense_tiles[at], &model->dense[at], error);
        if (status == TRIVET_ERROR_LIMIT) status = TRIVET_OK;
    }
    return status;
}

static trivet_status build_others(trivet_gpu *gpu, size_t threads, trivet_gpu_model *model,
                                  trivet_error *error) {
    const size_t row_threads = trivet_min(threads, TRIVET_LANES);
    char defines[128];
    (void)snprintf(defines, sizeof defines,
                   "#define ROW_SPACE __global\n#define NUMBER_SPACE __global\n"
                   "#define THREADS %zu\n#define ROW_THREADS %zu\n",
                   threads, row_threads);
    trivet_gpu_module_destroy(model->map.module);
    model->map = (trivet_model_kernel){.rows = 1, .outputs = threads};
    model->group_rows = threads / row_threads;
    TRIVET_TRY(trivet_model_kernel_build(gpu, "model_map", threads, defines,
                                         trivet_text_gpu_model_rows_cl,
                                         trivet_text_gpu_model_steps_cl, &model->map, error));
    trivet_gpu_module *module = model->map.module;
    TRIVET_TRY(
        trivet_gpu_module_kernel(module, "model_normalise", threads, 0, &model->normalise, error));
    return trivet_gpu_module_kernel(module, "model_softmax", threads, 0, &model->softmax, error);
}

trivet_status trivet_gpu_model_build_steps(trivet_gpu *gpu, const trivet_program *program,
                                           trivet_gpu_model *model, trivet_error *error) {
    trivet_status status = TRIVET_ERROR_LIMIT;
    for (size_t threads = MOST_THREADS; status == TRIVET_ERROR_LIMIT && threads; threads /= 2)
        status = build_others(gpu, threads, model, error);
    TRIVET_TRY(status);
    model->use_blas = program->number_count > program->defined_count && trivet_gpu_load_blas(gpu);
    for (size_t index = 0; index < program->step_count; index++)
        if (program->steps[index].kind == TRIVET_STEP_DENSE)
            return trivet_gpu_model_build_dense(gpu, model, error);
    return TRIVET_OK;
}

static trivet_status launch(const trivet_gpu_piece *piece, trivet_gpu_kernel *kernel, size_t groups,
                            const trivet_kernel_step *step, trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    const trivet_gpu_launch whole = {.kernel = kernel,
                                     .groups = {groups},
                                     .resident = model->numbers,
                                     .parameters = step,
                                     .parameter_bytes = sizeof *step};
    return trivet_gpu_run(piece, &whole, error);
}

static trivet_status run_map(const trivet_gpu_piece *piece, trivet_kernel_step step,
                             trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    const size_t values = step.rows * trivet_round_up(step.outputs, 4);
    return launch(piece, model->map.kernel, trivet_divide_up(values, model->map.outputs), &step,
                  error);
}

static trivet_status run_by_rows(const trivet_gpu_piece *piece, trivet_gpu_kernel *kernel,
                                 trivet_kernel_step step, trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    return launch(piece, kernel, trivet_divide_up(step.rows, model->group_rows), &step, error);
}

/* The tile with which the busiest compute unit would finish first. */
static const trivet_model_kernel *fastest_tile(const trivet_gpu *gpu, const trivet_gpu_model *model,
                                               const trivet_kernel_step *step) {
    const size_t units = trivet_gpu_limits_of(gpu)->compute_units;
    const trivet_model_kernel *best = &model->dense[0];
    size_t least = SIZE_MAX;
    for (size_t at = 0; at < TRIVET_DENSE_TILES; at++) {
        const trivet_model_kernel *tile = &model->dense[at];
        if (!tile->kernel) continue;
        const size_t groups = trivet_divide_up(step->rows, tile->rows) *
                              trivet_divide_up(step->outputs, tile->outputs);
        const size_t cost = trivet_max(dense_tiles[at].alone, trivet_divide_up(groups, units) *
                                                                  dense_tiles[at].among_many);
        if (cost >= least) continue;
        least = cost;
        best = tile;
    }
    return best;
}

static trivet_gpu_launch tile_launch(const trivet_gpu_model *model, const trivet_model_kernel *tile,
                                     const trivet_kernel_step *step) {
    return (trivet_gpu_launch){.kernel = tile->kernel,
                               .groups = {trivet_divide_up(step->rows, tile->rows),
                                          trivet_divide_up(step->outputs, tile->outputs)},
                               .resident = model->numbers,
                               .parameters = step,
                               .parameter_bytes = sizeof *step};
}

trivet_gpu_launch trivet_gpu_model_dense_launch(const trivet_gpu *gpu,
                                                const trivet_gpu_model *model,
                                                const trivet_kernel_step *step) {
    return tile_launch(model, fastest_tile(gpu, model, step), step);
}

static trivet_status run_dense(const trivet_gpu_piece *piece, size_t index, trivet_kernel_step step,
                               trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    const trivet_model_kernel *tile = &model->dense[index % TRIVET_DENSE_TILES];
    if (!((const trivet_predict_job *)piece->job)->takes_kernels_in_turn || !tile->kernel)
        tile = fastest_tile(piece->gpu, model, &step);
    const trivet_gpu_launch whole = tile_launch(model, tile, &step);
    return trivet_gpu_run(piece, &whole, error);
}

/* Computes only the products, without the bias. */
static trivet_status run_blas(const trivet_gpu_piece *piece, trivet_kernel_step step,
                              size_t weights, trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    const trivet_gpu_product product = {.rows = step.rows,
                                        .outputs = step.outputs,
                                        .inputs = step.inputs,
                                        .a = step.x * sizeof(float),
                                        .a_stride = step.x_stride,
                                        .b = weights * sizeof(float),
                                        .b_stride = step.inputs,
                                        .c = step.y * sizeof(float),
                                        .c_stride = step.y_stride,
                                        .resident = model->numbers};
    return trivet_gpu_multiply(piece, &product, error);
}

static trivet_kernel_step writing_output(trivet_kernel_step step, bool last) {
    step.to_output = last;
    if (last) step.y_stride = step.outputs;
    return step;
}

static trivet_kernel_step reading_own_results(trivet_kernel_step step) {
    step.x = step.y;
    step.x_stride = step.y_stride;
    return step;
}

/* Finishes a step once `y` is written: applies the activation in place, or into the output. */
static trivet_status run_activation(const trivet_gpu_piece *piece, trivet_kernel_step step,
                                    trivet_activation activation, bool last, trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    if (activation == TRIVET_ACTIVATION_NONE && !last) return TRIVET_OK;
    step.kind = TRIVET_STEP_ACTIVATION;
    step.activation = activation;
    step = writing_output(reading_own_results(step), last);
    return trivet_activation_spans_row(activation) ? run_by_rows(piece, model->softmax, step, error)
                                                   : run_map(piece, step, error);
}

static trivet_status run_step(const trivet_gpu_piece *piece, size_t index, size_t rows,
                              trivet_error *error) {
    const trivet_gpu_model *model = piece->replica;
    const trivet_program *program = piece->job->host_copy;
    const trivet_program_step *own = &program->steps[index];
    trivet_kernel_step step = trivet_kernel_step_of(program, index, rows, 0);
    const bool last = index + 1 == program->step_count;
    const bool spans = trivet_activation_spans_row(own->activation);
    const bool by_blas = model->use_blas && own->blas_weights && rows >= BLAS_LEAST_ROWS;
    trivet_activation left = own->activation;

    if (by_blas) {
        TRIVET_TRY(run_blas(piece, step, own->blas_weights, error));
        step = reading_own_results(step);
    }
    if (trivet_step_normalises(own->kind)) {
        TRIVET_TRY(run_by_rows(piece, model->normalise, step, error));
        if (!spans) left = TRIVET_ACTIVATION_NONE;
    } else if (own->kind != TRIVET_STEP_DENSE || by_blas) {
        if (!spans) return run_map(piece, writing_output(step, last), error);
        TRIVET_TRY(run_map(piece, step, error));
    } else {
        if (left == TRIVET_ACTIVATION_RELU) left = TRIVET_ACTIVATION_NONE;
        /* The dense kernel writes whole quads. */
        if (left == TRIVET_ACTIVATION_NONE && own->outputs % 4 == 0)
            return run_dense(piece, index, writing_output(step, last), error);
        TRIVET_TRY(run_dense(piece, index, step, error));
    }
    return run_activation(piece, step, left, last, error);
}

trivet_status trivet_gpu_model_run(const trivet_gpu_piece *piece, size_t rows,
                                   trivet_error *error) {
    const trivet_model_kernel *fused = &((const trivet_gpu_model *)piece->replica)->fused;
    if (fused->kernel)
        return launch(piece, fused->kernel, trivet_divide_up(rows, fused->rows),
                      &(trivet_kernel_step){.rows = (uint32_t)rows}, error);
    const trivet_program *program = piece->job->host_copy;
    /* The input may be read only once, and is neither aligned nor padded, so it is copied. */
    const uint32_t width = (uint32_t)program->input_width;
    const trivet_kernel_step take = {.kind = TRIVET_STEP_ACTIVATION,
                                     .rows = (uint32_t)rows,
                                     .outputs = width,
                                     .from_input = true,
                                     .x_stride = width,
                                     .y_stride = (uint32_t)trivet_program_stride(width)};
    TRIVET_TRY(run_map(piece, take, error));
    for (size_t index = 0; index < program->step_count; index++)
        TRIVET_TRY(run_step(piece, index, rows, error));
    return TRIVET_OK;
}
