/* Folds steps into a pipeline. */
#include "ops/grid/grid.h"

#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_grid_step, .turns = 1)

static void flip(trivet_grid_pipeline *pipeline, bool upside_down) {
    bool *flips =
        upside_down != pipeline->transposes ? &pipeline->flips_rows : &pipeline->flips_columns;
    *flips = !*flips;
}

static void transpose(trivet_grid_pipeline *pipeline) {
    pipeline->transposes = !pipeline->transposes;
}

static uint8_t new_colour(const trivet_grid_step *step, uint8_t colour) {
    if (step->kind == TRIVET_GRID_THRESHOLD) return colour > step->threshold;
    return colour < step->table_count ? step->table[colour] : colour;
}

static void recolour(trivet_grid_pipeline *pipeline, const trivet_grid_step *step) {
    if (pipeline->markings) {
        uint8_t *marks = pipeline->marks[pipeline->markings - 1];
        for (size_t at = 0; at < 2; at++) marks[at] = new_colour(step, marks[at]);
        return;
    }
    pipeline->recolours = false;
    for (size_t at = 0; at < TRIVET_GRID_COLOURS; at++) {
        pipeline->table[at] = new_colour(step, pipeline->table[at]);
        if (pipeline->table[at] != at) pipeline->recolours = true;
    }
}

static const char *stray_field(const trivet_grid_step *step) {
    if (step->kind != TRIVET_GRID_ROTATE && step->turns != 1) return "turns";
    if (step->kind != TRIVET_GRID_THRESHOLD && step->threshold) return "threshold";
    if (step->kind != TRIVET_GRID_RECOLOUR && (step->table || step->table_count)) return "table";
    return NULL;
}

static trivet_status check(const trivet_grid_step *step, size_t number, trivet_error *error) {
    if (number > TRIVET_MAX_GRID_STEPS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "there are more steps than the limit of %d",
                           TRIVET_MAX_GRID_STEPS);
    if ((unsigned)step->kind > TRIVET_GRID_NEIGHBOURS)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "step %zu has the unknown kind %d", number,
                           (int)step->kind);
    if (stray_field(step))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "step %zu sets `%s`, which its kind does not use", number,
                           stray_field(step));
    if (step->table_count > TRIVET_GRID_COLOURS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "step %zu has a table of %zu entries, past the limit of %d", number,
                           step->table_count, TRIVET_GRID_COLOURS);
    if (step->table_count && !step->table)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the table of step %zu is NULL", number);
    return TRIVET_OK;
}

trivet_status trivet_grid_pipeline_add(trivet_grid_pipeline *pipeline, const trivet_grid_step *step,
                                       size_t number, trivet_error *error) {
    TRIVET_TRY(check(step, number, error));
    switch (step->kind) {
    case TRIVET_GRID_ROTATE:
        for (unsigned turn = 0; turn < (unsigned)step->turns % 4; turn++) {
            transpose(pipeline);
            flip(pipeline, true);
        }
        break;
    case TRIVET_GRID_FLIP_UD:
    case TRIVET_GRID_FLIP_LR:
        flip(pipeline, step->kind == TRIVET_GRID_FLIP_UD);
        break;
    case TRIVET_GRID_TRANSPOSE:
        transpose(pipeline);
        break;
    case TRIVET_GRID_RECOLOUR:
    case TRIVET_GRID_THRESHOLD:
        recolour(pipeline, step);
        break;
    case TRIVET_GRID_NEIGHBOURS:
        pipeline->marks[pipeline->markings++][1] = 1;
        break;
    }
    return TRIVET_OK;
}

static trivet_status add_all(trivet_grid_pipeline *pipeline, const trivet_grid_step *steps,
                             size_t count, trivet_error *error) {
    for (size_t at = 0; at < count; at++) {
        trivet_grid_step step;
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_grid_step, &step, steps, at, error));
        TRIVET_TRY(trivet_grid_pipeline_add(pipeline, &step, at + 1, error));
    }
    return TRIVET_OK;
}

trivet_status trivet_grid_pipeline_create(const trivet_grid_step *steps, size_t step_count,
                                          trivet_grid_pipeline **out_pipeline,
                                          trivet_error *error) {
    TRIVET_REQUIRE(out_pipeline, error);
    *out_pipeline = NULL;
    if (step_count) TRIVET_REQUIRE(steps, error);
    trivet_grid_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) return trivet_out_of_memory(error);
    for (size_t at = 0; at < TRIVET_GRID_COLOURS; at++) pipeline->table[at] = (uint8_t)at;
    const trivet_status status = add_all(pipeline, steps, step_count, error);
    if (status == TRIVET_OK)
        *out_pipeline = pipeline;
    else
        free(pipeline);
    return status;
}

void trivet_grid_pipeline_destroy(trivet_grid_pipeline *pipeline) { free(pipeline); }

void trivet_grid_pipeline_shape(const trivet_grid_pipeline *pipeline, size_t rows, size_t columns,
                                size_t *out_rows, size_t *out_columns) {
    const bool transposes = pipeline && pipeline->transposes;
    if (out_rows) *out_rows = transposes ? columns : rows;
    if (out_columns) *out_columns = transposes ? rows : columns;
}
