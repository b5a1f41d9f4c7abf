#include "ops/model/model.h"
#include "ops/model/step.h"
#include "ops/snapshot/parts.h"
#include "runtime/base/sized.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The columns of "steps", and of "constants". */
enum { KIND, ACTIVATION, SOURCE, FIRST, COUNT, STEP_COLUMNS };
enum { ALPHA, EPSILON, LOW, HIGH, CONSTANT_COLUMNS };

typedef struct label {
    char text[32];
} label;

static label label_of(size_t index, const char *array) {
    label name;
    (void)snprintf(name.text, sizeof name.text, "%zu.%s", index, array);
    return name;
}

/* Fields that the step does not use have their defaults, as trivet_model_create wants them. */
static void describe_step(const trivet_program_step *step, uint64_t *fields, float *constants) {
    trivet_step usual;
    trivet_step_init(&usual, sizeof usual);
    const bool has_alpha = !isnan(trivet_activation_default_alpha(step->activation));
    fields[KIND] = step->kind;
    fields[ACTIVATION] = step->activation;
    fields[SOURCE] = step->source;
    fields[FIRST] = step->first;
    fields[COUNT] = step->kind == TRIVET_STEP_SLICE ? step->outputs : 0;
    constants[ALPHA] = has_alpha ? step->alpha : usual.alpha;
    constants[EPSILON] = trivet_step_normalises(step->kind) ? step->epsilon : usual.epsilon;
    constants[LOW] = step->low;
    constants[HIGH] = step->high;
}

static void add_row(trivet_part_writer *writer, label name, const float *values, size_t count) {
    float *row = trivet_parts_add(writer, name.text, TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    if (row) memcpy(row, values, count * sizeof *row);
}

static void add_numbers(const trivet_program *program, size_t index, trivet_part_writer *writer) {
    const trivet_program_step *step = &program->steps[index];
    if (trivet_step_has_scale(step->kind))
        add_row(writer, label_of(index, "scale"), program->numbers + step->scale, step->outputs);
    if (trivet_step_has_bias(step->kind))
        add_row(writer, label_of(index, "bias"), program->numbers + step->bias, step->outputs);
    if (step->kind != TRIVET_STEP_DENSE) return;
    const label name = label_of(index, "weight");
    float *weights =
        trivet_parts_add(writer, name.text, TRIVET_PART_FLOAT32, step->outputs, step->inputs);
    if (weights) trivet_step_unpack(step, program->numbers, weights);
}

trivet_status trivet_model_snapshot(trivet_model *model, trivet_snapshot **out_snapshot,
                                    trivet_error *error) {
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_REQUIRE(model, error);
    const trivet_program *program = model->program;
    const size_t count = program->step_count;
    trivet_part_writer writer = trivet_parts_begin("model", error);
    uint64_t *width = trivet_parts_add(&writer, "input_width", TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    uint64_t *fields = trivet_parts_add(&writer, "steps", TRIVET_PART_UINT64, count, STEP_COLUMNS);
    float *constants =
        trivet_parts_add(&writer, "constants", TRIVET_PART_FLOAT32, count, CONSTANT_COLUMNS);
    if (width) *width = program->input_width;
    trivet_model_begin_read(model);
    for (size_t at = 0; writer.status == TRIVET_OK && at < count; at++) {
        describe_step(&program->steps[at], fields + at * STEP_COLUMNS,
                      constants + at * CONSTANT_COLUMNS);
        add_numbers(program, at, &writer);
    }
    trivet_model_end_read(model);
    return trivet_parts_end(&writer, model->kept_parts, out_snapshot);
}

static trivet_matrix get_numbers(trivet_part_reader *reader, label name, size_t columns) {
    const trivet_part part =
        trivet_parts_get(reader, name.text, TRIVET_PART_FLOAT32, TRIVET_ANY, columns);
    return part.flat ? trivet_matrix_of(part.data, 1, part.rows)
                     : trivet_matrix_of(part.data, part.rows, part.columns);
}

static void restore_step(trivet_part_reader *reader, size_t index, const uint64_t *fields,
                         const float *constants, trivet_step *step) {
    trivet_step_init(step, sizeof *step);
    step->kind = (trivet_step_kind)trivet_min(fields[KIND], INT32_MAX);
    step->activation = (trivet_activation)trivet_min(fields[ACTIVATION], INT32_MAX);
    step->source = fields[SOURCE];
    step->first = fields[FIRST];
    step->count = fields[COUNT];
    step->alpha = constants[ALPHA];
    step->epsilon = constants[EPSILON];
    step->low = constants[LOW];
    step->high = constants[HIGH];
    if (step->kind == TRIVET_STEP_DENSE)
        step->weights = get_numbers(reader, label_of(index, "weight"), TRIVET_ANY);
    if (trivet_step_has_scale(step->kind))
        step->scale = get_numbers(reader, label_of(index, "scale"), TRIVET_FLAT);
    if (trivet_step_has_bias(step->kind))
        step->bias = get_numbers(reader, label_of(index, "bias"), TRIVET_FLAT);
}

trivet_status trivet_model_restore(trivet_runtime *runtime, const trivet_snapshot *snapshot,
                                   const trivet_model_options *options, trivet_model **out_model,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_model, error);
    *out_model = NULL;
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(snapshot, error);
    trivet_model_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_model_options, &known, options, error));
    trivet_part_reader reader = trivet_parts_open(snapshot, "model", error);
    const uint64_t *width =
        trivet_parts_get(&reader, "input_width", TRIVET_PART_UINT64, 1, TRIVET_FLAT).data;
    const trivet_part fields =
        trivet_parts_get(&reader, "steps", TRIVET_PART_UINT64, TRIVET_ANY, STEP_COLUMNS);
    const float *constants =
        trivet_parts_get(&reader, "constants", TRIVET_PART_FLOAT32, fields.rows, CONSTANT_COLUMNS)
            .data;
    /* trivet_model_create refuses a larger count before it reads any step. */
    const size_t count = trivet_min(fields.rows, TRIVET_MAX_STEPS);
    trivet_step *steps = trivet_parts_allocate(&reader, count, sizeof *steps);
    for (size_t at = 0; reader.status == TRIVET_OK && at < count; at++)
        restore_step(&reader, at, (const uint64_t *)fields.data + at * STEP_COLUMNS,
                     constants + at * CONSTANT_COLUMNS, &steps[at]);
    trivet_snapshot *kept = trivet_parts_keep_unread(&reader);
    if (reader.status == TRIVET_OK)
        reader.status =
            trivet_model_create(runtime, *width, steps, fields.rows, &known, out_model, error);
    if (*out_model)
        (*out_model)->kept_parts = kept;
    else
        trivet_snapshot_destroy(kept);
    free(steps);
    return trivet_parts_status(&reader);
}
