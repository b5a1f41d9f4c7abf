/* Generates the data set, or reads it from the user's files. */
#include "cli/bench/dataset.h"

#include "cli/base/message.h"
#include "cli/bench/inputs.h"
#include "cli/bench/run_file.h"

#include <string.h>

enum { SEED_QUERIES = 1, SEED_MODEL_INPUTS, SEED_GRIDS, SEED_WEIGHTS };
enum { MAX_BATCH_BYTES = 64 << 20, GRID_COLOURS = 10 };

static size_t rows_that_fit(size_t wanted, size_t columns) {
    const size_t most = MAX_BATCH_BYTES / (columns * sizeof(float));
    return wanted < most ? wanted : most;
}

static trivet_matrix make_rows(arena *memory, uint32_t seed, size_t rows, size_t columns,
                               float scale) {
    float *values = arena_take(memory, rows * columns, sizeof *values);
    inputs_fill(seed, 0, rows * columns, values);
    for (size_t at = 0; at < rows * columns; at++) values[at] *= scale;
    return trivet_matrix_of(values, rows, columns);
}

/* Labels and users' parts do not change the work, so runs that differ in them can be compared. */
static bool is_label(const char *part) {
    return strcmp(part, "names") == 0 || strcmp(part, "python.ids") == 0 ||
           strncmp(part, "user.", strlen("user.")) == 0;
}

static uint64_t checksum_of(const trivet_snapshot *snapshot) {
    static const size_t sizes[] = {[TRIVET_PART_UINT8] = 1,
                                   [TRIVET_PART_UINT64] = 8,
                                   [TRIVET_PART_FLOAT32] = 4,
                                   [TRIVET_PART_FLOAT16] = 2};
    uint64_t checksum = 0;
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    for (size_t at = 0; trivet_snapshot_part(snapshot, at, &part); at++)
        if (!is_label(part.name))
            checksum =
                checksum_add(checksum, part.data, part.rows * part.columns * sizes[part.type]);
    return checksum;
}

static bool make_model(dataset *self, trivet_runtime *runtime, trivet_model **out_model) {
    enum { LAYERS = 4 };
    static const size_t widths[LAYERS + 1] = {32, 64, 32, 16, 8};
    trivet_step steps[LAYERS];
    for (uint32_t at = 0; at < LAYERS; at++) {
        const uint32_t seed = SEED_WEIGHTS + 2 * at;
        trivet_step_init(&steps[at], sizeof *steps);
        steps[at].weights = make_rows(&self->memory, seed, widths[at + 1], widths[at], 0x1p-3F);
        steps[at].bias = make_rows(&self->memory, seed + 1, 1, widths[at + 1], 0x1p-3F);
        steps[at].activation = at + 1 < LAYERS ? TRIVET_ACTIVATION_RELU : TRIVET_ACTIVATION_SOFTMAX;
    }
    trivet_error error;
    return succeeded(trivet_model_create(runtime, *widths, steps, LAYERS, NULL, out_model, &error),
                     &error, NULL);
}

static bool open_model(dataset *self, session *on_cpu, model_source *source) {
    trivet_model *model = NULL;
    trivet_error error;
    const bool is_open =
        (source->path ? session_load_model(on_cpu, source, &model)
                      : make_model(self, on_cpu->runtime, &model)) &&
        succeeded(trivet_model_snapshot(model, &self->model, &error), &error, NULL);
    if (is_open) {
        const size_t inputs = trivet_model_input_width(model);
        self->model_outputs = trivet_model_output_width(model);
        const size_t rows = rows_that_fit(DATASET_MODEL_ROWS, inputs + self->model_outputs);
        self->model_inputs = make_rows(&self->memory, SEED_MODEL_INPUTS, rows, inputs, 1);
        self->checksums[FIXTURE_MODEL] = checksum_of(self->model);
        json_t *shape = self->model_shape = arena_keep(&self->memory, json_object());
        if (source->path) {
            run_set_count(shape, "inputs", inputs);
            run_set_count(shape, "outputs", self->model_outputs);
            run_set_checksum(shape, "model", self->checksums[FIXTURE_MODEL]);
        } else {
            run_set_text(shape, "model", "32-64-32-16-8");
        }
    }
    trivet_model_destroy(model);
    return is_open;
}

static void describe_table(dataset *self, size_t rows, size_t dimension) {
    self->table_shape = arena_keep(&self->memory, json_object());
    run_set_count(self->table_shape, "rows", rows);
    run_set_count(self->table_shape, "dimension", dimension);
}

/* The queries are rows of the table, as a search's cost depends on how alike the two are. */
static bool read_table(dataset *self, trivet_runtime *runtime, table_file *file) {
    if (!table_open(file, runtime)) return false;
    const size_t rows = file->rows.rows;
    const size_t columns = file->rows.columns;
    if (!rows) return FAIL("%s: has no rows to search", file->rows.name);
    const size_t count = rows_that_fit(DATASET_QUERIES, columns);
    uint64_t *places = arena_take(&self->memory, count, sizeof *places);
    for (size_t at = 0; at < count; at++) places[at] = inputs_word(SEED_QUERIES, at) % rows;
    float *queries = arena_take(&self->memory, count * columns, sizeof *queries);
    trivet_error error;
    if (!table_find_positions(file, places, count) || !table_fill(file, places, count, queries) ||
        !succeeded(trivet_table_snapshot(file->table, &self->table, &error), &error, NULL))
        return false;
    self->queries = trivet_matrix_of(queries, count, columns);
    self->checksums[FIXTURE_TABLE] = checksum_of(self->table);
    describe_table(self, rows, columns);
    run_set_text(self->table_shape, "metric", trivet_metric_name(trivet_table_metric(file->table)));
    run_set_checksum(self->table_shape, "table", self->checksums[FIXTURE_TABLE]);
    return true;
}

static bool make_grids(dataset *self) {
    uint8_t *cells = arena_take(&self->memory, DATASET_GRIDS, DATASET_GRID_CELLS);
    for (size_t at = 0; at < (size_t)DATASET_GRIDS * DATASET_GRID_CELLS; at++)
        cells[at] = (uint8_t)(inputs_word(SEED_GRIDS, at) % GRID_COLOURS);
    self->grids = arena_take(&self->memory, DATASET_GRIDS, sizeof *self->grids);
    for (size_t at = 0; at < DATASET_GRIDS; at++)
        self->grids[at] =
            trivet_grid_of(cells + at * DATASET_GRID_CELLS, DATASET_GRID_SIDE, DATASET_GRID_SIDE);
    trivet_error error;
    return succeeded(trivet_grid_pipeline_parse(DATASET_GRID_STEPS, &self->pipeline, &error),
                     &error, NULL);
}

bool dataset_open(dataset *self, session *on_cpu, model_source *model, table_file *table) {
    self->has_users_model = model->path;
    self->has_users_table = table->rows.path;
    if (model->path || table->rows.path) {
        const bool is_read = (!model->path || open_model(self, on_cpu, model)) &&
                             (!table->rows.path || read_table(self, on_cpu->runtime, table));
        table_close(table);
        return is_read;
    }
    self->queries = make_rows(&self->memory, SEED_QUERIES, DATASET_QUERIES, DATASET_DIMENSION, 1);
    describe_table(self, DATASET_TABLE_ROWS, DATASET_DIMENSION);
    return open_model(self, on_cpu, model) && make_grids(self);
}

void dataset_close(dataset *self) {
    trivet_snapshot_destroy(self->model);
    trivet_snapshot_destroy(self->table);
    trivet_grid_pipeline_destroy(self->pipeline);
    arena_free(&self->memory);
}
