#include "ops/model/program.h"

#include "ops/model/step.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/os/cancel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A layer with fewer inputs or outputs than this is never worth a call to BLAS. */
    BLAS_LEAST_WIDTH = 128,
    /* About how many multiply-adds a value costs in an activation that takes an exponential. */
    EXPONENTIAL_WORK = 24,
    CLEARED_AT_ONCE = 1 << 20 /* bytes */
};

typedef struct owned_program {
    trivet_program program;
    trivet_pool *pool;
    trivet_block *numbers;
} owned_program;

/* What is known of a step only while the program is built. */
typedef struct draft_step {
    trivet_step given;
    size_t last_reader; /* the last step that needs this one's input */
} draft_step;

static trivet_status name_step(trivet_status status, size_t index, trivet_error *error) {
    if (status == TRIVET_OK || !error) return status;
    return TRIVET_FAIL(error, status, "step %zu: %s", index, error->message);
}

static double work_of(const trivet_program_step *step) {
    const size_t linear = step->kind == TRIVET_STEP_DENSE ? step->inputs : 1;
    const bool cheap = step->activation <= TRIVET_ACTIVATION_LEAKY_RELU;
    return (double)(step->outputs * (linear + (cheap ? 1 : EXPONENTIAL_WORK)));
}

static trivet_status describe_steps(trivet_program *program, const trivet_step *steps,
                                    draft_step *drafts, trivet_error *error) {
    size_t width = program->input_width;
    for (size_t index = 0; index < program->step_count; index++) {
        trivet_step *given = &drafts[index].given;
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_step, given, steps, index, error));
        const trivet_status status =
            trivet_step_describe(given, width, program->steps, index, error);
        TRIVET_TRY(name_step(status, index, error));
        drafts[index].last_reader = index;
        if (trivet_step_has_source(given->kind)) {
            drafts[given->source].last_reader = index;
            program->input_is_source |= given->source == 0;
        }
        program->row_work += work_of(&program->steps[index]);
        width = program->steps[index].outputs;
    }
    program->output_width = width;
    return TRIVET_OK;
}

/* The lowest slot whose value neither this step nor a later one reads. */
static size_t free_slot(const trivet_program *program, const draft_step *drafts, size_t index) {
    bool taken[TRIVET_MAX_STEPS + 1] = {0};
    for (size_t earlier = 0; earlier <= index; earlier++)
        taken[program->steps[earlier].from] |= drafts[earlier].last_reader >= index;
    size_t slot = 0;
    while (taken[slot]) slot++;
    return slot;
}

static void assign_slots(trivet_program *program, const draft_step *drafts) {
    size_t *sizes = program->slot_starts + 1;
    sizes[0] = trivet_program_stride(program->input_width);
    for (size_t index = 0; index < program->step_count; index++) {
        trivet_program_step *step = &program->steps[index];
        step->from = index ? step[-1].to : 0;
        step->source = drafts[index].given.source;
        step->earlier = program->steps[step->source].from;
        step->to = free_slot(program, drafts, index);
        sizes[step->to] = trivet_max(sizes[step->to], trivet_program_stride(step->outputs));
        program->slot_count = trivet_max(program->slot_count, step->to + 1);
    }
    for (size_t slot = 0; slot < program->slot_count; slot++)
        program->slot_starts[slot + 1] += program->slot_starts[slot];
}

static size_t take_numbers(trivet_program *program, size_t count) {
    const size_t offset = program->number_count;
    program->number_count += trivet_round_up(count, TRIVET_PANEL);
    return offset;
}

static void place_numbers(trivet_program *program, bool allow_blas) {
    trivet_program_step *const end = program->steps + program->step_count;
    for (trivet_program_step *step = program->steps; step < end; step++) {
        const size_t padded = trivet_round_up(step->outputs, TRIVET_PANEL);
        if (trivet_step_has_scale(step->kind)) step->scale = take_numbers(program, padded);
        if (trivet_step_has_bias(step->kind)) step->bias = take_numbers(program, padded);
        if (step->kind == TRIVET_STEP_DENSE)
            step->weights = take_numbers(program, padded * step->inputs);
    }
    program->defined_count = program->number_count;
    for (trivet_program_step *step = program->steps; allow_blas && step < end; step++)
        if (step->kind == TRIVET_STEP_DENSE &&
            trivet_min(step->inputs, step->outputs) >= BLAS_LEAST_WIDTH)
            step->blas_weights = take_numbers(program, step->outputs * step->inputs);
}

/* The values must be finite or, if `masks`, minus infinity. */
static trivet_status read_row(const trivet_matrix *matrix, const char *name, size_t row, bool masks,
                              float *out_row, trivet_error *error) {
    trivet_matrix_read(matrix, row, 1, matrix->columns, out_row);
    for (size_t column = 0; column < matrix->columns; column++)
        if (!isfinite(out_row[column]) && !(masks && out_row[column] == -INFINITY))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s: row %zu, column %zu is %s", name,
                               row, column,
                               isnan(out_row[column]) ? "NaN" : "infinite as a float32");
    return TRIVET_OK;
}

static trivet_status copy_by_output(const trivet_matrix *given, const char *name, float absent,
                                    bool masks, size_t outputs, float *out_values,
                                    trivet_error *error) {
    if (given->rows && given->columns) return read_row(given, name, 0, masks, out_values, error);
    for (size_t output = 0; output < outputs; output++) out_values[output] = absent;
    return TRIVET_OK;
}

/* `row` is room for one row of weights. */
static trivet_status copy_step(const trivet_step *given, const trivet_program_step *step,
                               float *numbers, float *row, trivet_error *error) {
    const size_t inputs = step->inputs;
    const size_t outputs = step->outputs;
    if (trivet_step_has_scale(step->kind))
        TRIVET_TRY(copy_by_output(&given->scale, "scale", 1, false, outputs, numbers + step->scale,
                                  error));
    if (trivet_step_has_bias(step->kind))
        TRIVET_TRY(copy_by_output(&given->bias, "bias", 0, step->kind == TRIVET_STEP_MASK, outputs,
                                  numbers + step->bias, error));
    for (size_t output = 0; step->kind == TRIVET_STEP_DENSE && output < outputs; output++) {
        TRIVET_TRY(trivet_check_cancelled_at(output, TRIVET_PANEL, error));
        TRIVET_TRY(read_row(&given->weights, "weights", output, false, row, error));
        for (size_t input = 0; input < inputs; input++)
            numbers[step->weights + trivet_program_weight_at(inputs, output, input)] = row[input];
        if (step->blas_weights)
            memcpy(numbers + step->blas_weights + output * inputs, row, inputs * sizeof *row);
    }
    return TRIVET_OK;
}

static trivet_status copy_numbers(owned_program *owned, const draft_step *drafts,
                                  trivet_error *error) {
    trivet_program *program = &owned->program;
    const size_t bytes = trivet_max(program->number_count, 1) * sizeof(float);
    TRIVET_TRY(
        trivet_pool_acquire(owned->pool, NULL, bytes, TRIVET_USE_RESIDENT, &owned->numbers, error));
    program->numbers = owned->numbers->host;
    /* In parts, since touching fresh pages takes most of a large model's time. */
    for (size_t at = 0; at < bytes; at += CLEARED_AT_ONCE) {
        TRIVET_TRY(trivet_check_cancelled(error));
        memset((char *)program->numbers + at, 0, trivet_min(bytes - at, CLEARED_AT_ONCE));
    }

    float *row = malloc(program->slot_starts[program->slot_count] * sizeof *row);
    trivet_status status = row ? TRIVET_OK : trivet_out_of_memory(error);
    for (size_t index = 0; status == TRIVET_OK && index < program->step_count; index++) {
        status =
            copy_step(&drafts[index].given, &program->steps[index], program->numbers, row, error);
        status = name_step(status, index, error);
    }
    free(row);
    return status;
}

static trivet_status build(owned_program *owned, const trivet_step *steps, draft_step *drafts,
                           bool allow_blas, trivet_error *error) {
    trivet_program *program = &owned->program;
    program->steps = calloc(program->step_count, sizeof *program->steps);
    program->slot_starts = calloc(program->step_count + 2, sizeof *program->slot_starts);
    if (!drafts || !program->steps || !program->slot_starts) return trivet_out_of_memory(error);
    TRIVET_TRY(describe_steps(program, steps, drafts, error));
    assign_slots(program, drafts);
    place_numbers(program, allow_blas);
    return copy_numbers(owned, drafts, error);
}

static trivet_status check_sizes(size_t input_width, size_t step_count, trivet_error *error) {
    if (!input_width) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the input width is 0");
    if (input_width > TRIVET_MAX_WIDTH)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "an input width of %zu is past the limit of %d", input_width,
                           TRIVET_MAX_WIDTH);
    if (!step_count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a model needs at least one step");
    if (step_count > TRIVET_MAX_STEPS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu steps are past the limit of %d",
                           step_count, TRIVET_MAX_STEPS);
    return TRIVET_OK;
}

trivet_status trivet_program_create(trivet_pool *pool, size_t input_width, const trivet_step *steps,
                                    size_t step_count, bool allow_blas,
                                    trivet_program **out_program, trivet_error *error) {
    TRIVET_TRY(check_sizes(input_width, step_count, error));
    TRIVET_REQUIRE(steps, error);
    owned_program *owned = malloc(sizeof *owned);
    if (!owned) return trivet_out_of_memory(error);
    *owned = (owned_program){.program = {.input_width = input_width, .step_count = step_count},
                             .pool = pool};
    draft_step *drafts = calloc(step_count, sizeof *drafts);
    const trivet_status status = build(owned, steps, drafts, allow_blas, error);
    free(drafts);
    if (status == TRIVET_OK)
        *out_program = &owned->program;
    else
        trivet_program_destroy(&owned->program);
    return status;
}

void trivet_program_destroy(trivet_program *program) {
    if (!program) return;
    owned_program *owned = (owned_program *)program;
    trivet_pool_release(owned->pool, owned->numbers);
    free(program->slot_starts);
    free(program->steps);
    free(owned);
}
