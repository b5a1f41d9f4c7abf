/* Compiles fused.cl for a narrow model's shape. The weights are not part of the source. */
#include "backends/arithmetic/arithmetic.h"
#include "backends/gpu/model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

extern const char trivet_text_gpu_model_rows_cl[], trivet_text_gpu_model_fused_cl[];

enum {
    MOST_STEPS = 24,        /* bounds the time to compile */
    MOST_NUMBERS = 1 << 16, /* every group reads them all, so they should stay in cache */
    MOST_THREADS = 128,
    MOST_ROWS = 32,
    LEAST_ROWS = 4, /* a thread may take this many, and a row then has at most 32 threads */
    MOST_SHARED_BYTES = 40960, /* leaves room for several groups on a compute unit */
    ROW_PADDING = 4,
    LINE_BYTES = 384 /* of a step's text, at most */
};

static size_t slot_floats(const trivet_program *program, size_t rows) {
    return rows * (program->slot_starts[program->slot_count] + program->slot_count * ROW_PADDING);
}

/* Floats are written as their bits, which no locale and no compiler can change. */
static size_t write_step(char *text, trivet_kernel_step step) {
    return (size_t)snprintf(
        text, LINE_BYTES,
        " { const trivet_kernel_step step = {%" PRIu64 ", %" PRIu64 ", %" PRIu64
        ", %u, %u, %u, %u, %u, %u, %u, %u, %u, %u, %u, 0, 0,"
        " trivet_float(%uU), trivet_float(%uU), trivet_float(%uU),"
        " trivet_float(%uU), trivet_float(%uU), trivet_float(%uU)}; RUN(step); }",
        step.weights, step.scale, step.bias, step.kind, step.activation, step.rows, step.inputs,
        step.outputs, step.x, step.earlier, step.y, step.x_stride, step.earlier_stride,
        step.y_stride, trivet_bits(step.alpha), trivet_bits(step.low), trivet_bits(step.high),
        trivet_bits(step.epsilon), trivet_bits(step.least_magnitude),
        trivet_bits(step.inverse_width));
}

static size_t shared_bytes_for(const trivet_program *program, size_t rows) {
    return (slot_floats(program, rows) + MOST_THREADS) * sizeof(float);
}

/* `room` is the shared memory that a group may take. */
static void write_defines(char *text, const trivet_program *program, size_t rows,
                          size_t row_threads, size_t room) {
    const size_t numbers = program->defined_count;
    const bool fits_shared =
        numbers && shared_bytes_for(program, rows) + numbers * sizeof(float) <= room;
    text += snprintf(text, LINE_BYTES, "#define NUMBER_SPACE %s\n#define SHARED_NUMBERS %zu\n",
                     fits_shared ? "__local" : "__global", fits_shared ? numbers : 0);
    const trivet_kernel_step first = trivet_kernel_step_of(program, 0, rows, ROW_PADDING);
    const trivet_kernel_step last =
        trivet_kernel_step_of(program, program->step_count - 1, rows, ROW_PADDING);
    text += snprintf(text, LINE_BYTES,
                     "#define ROW_SPACE __local\n#define ROWS %zu\n#define ROW_THREADS %zu\n"
                     "#define SLOT_FLOATS %zu\n#define INPUT_WIDTH %u\n#define INPUT_STRIDE %u\n"
                     "#define OUTPUT_WIDTH %u\n#define OUTPUT_STRIDE %u\n#define OUTPUT_START %u\n"
                     "#define STEPS",
                     rows, row_threads, slot_floats(program, rows), first.inputs, first.x_stride,
                     last.outputs, last.y_stride, last.y);
    for (size_t index = 0; index < program->step_count; index++)
        text += write_step(text, trivet_kernel_step_of(program, index, rows, ROW_PADDING));
    (void)snprintf(text, LINE_BYTES, "\n");
}

trivet_status trivet_gpu_model_build_fused(trivet_gpu *gpu, const trivet_program *program,
                                           trivet_gpu_model *model, trivet_error *error) {
    if (program->step_count > MOST_STEPS || program->defined_count > MOST_NUMBERS) return TRIVET_OK;
    const size_t room = trivet_min(trivet_gpu_limits_of(gpu)->shared_bytes, MOST_SHARED_BYTES);
    size_t rows = MOST_ROWS;
    while (rows >= LEAST_ROWS && shared_bytes_for(program, rows) > room) rows /= 2;
    if (rows < LEAST_ROWS) return TRIVET_OK;

    char *defines = malloc((program->step_count + 3) * LINE_BYTES);
    if (!defines) return trivet_out_of_memory(error);
    trivet_status status = TRIVET_ERROR_LIMIT;
    for (size_t threads = MOST_THREADS; status == TRIVET_ERROR_LIMIT && threads >= LEAST_ROWS;
         threads /= 2) {
        model->fused.rows = trivet_min(rows, threads);
        write_defines(defines, program, model->fused.rows, threads / model->fused.rows, room);
        status = trivet_model_kernel_build(gpu, "model_fused", threads, defines,
                                           trivet_text_gpu_model_rows_cl,
                                           trivet_text_gpu_model_fused_cl, &model->fused, error);
    }
    free(defines);
    return status == TRIVET_ERROR_LIMIT ? TRIVET_OK : status;
}
