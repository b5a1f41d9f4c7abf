/* The data that the workloads run on, and the fixtures that each device builds from it. */
#ifndef TRIVET_CLI_BENCH_DATASET_H
#define TRIVET_CLI_BENCH_DATASET_H

#include <trivet/grid.h>

#include "cli/input/table_file.h"

enum {
    DATASET_DIMENSION = 384,
    DATASET_TABLE_ROWS = 62423,
    DATASET_QUERIES = 10000,
    DATASET_MODEL_ROWS = 100000,
    DATASET_ATTRIBUTES = 2,
    DATASET_GRIDS = 10000,
    DATASET_GRID_SIDE = 25,
    DATASET_GRID_CELLS = DATASET_GRID_SIDE * DATASET_GRID_SIDE
};

#define DATASET_GRID_STEPS "rot90,flipud,gt:5"

typedef enum fixture_kind {
    FIXTURE_NONE,
    FIXTURE_MODEL,
    FIXTURE_TABLE,
    FIXTURE_10_AGENTS,
    FIXTURE_100_AGENTS,
    FIXTURE_4462_AGENTS,
    FIXTURE_100000_AGENTS,
    FIXTURE_COUNT
} fixture_kind;

/* Memory held by a runtime's pool, in bytes. */
typedef struct footprint {
    uint64_t all, on_device;
} footprint;

/* One model, table or roster on one device. A zeroed fixture is not built yet. */
typedef struct fixture {
    trivet_model *model;
    trivet_table *table;
    trivet_roster *roster;
    double seconds; /* the time to build, compile and upload it */
    footprint size;
} fixture;

/* A zeroed dataset is safe to close. */
typedef struct dataset {
    arena memory;
    bool has_users_model, has_users_table;
    trivet_snapshot *model, *table; /* `table` is set only for the user's table */
    json_t *model_shape, *table_shape;
    size_t model_outputs;
    trivet_matrix model_inputs, queries;
    trivet_grid *grids;
    trivet_grid_pipeline *pipeline;
    float *vectors; /* the table's rows, and the agents' */
    size_t vector_count;
    uint64_t checksums[FIXTURE_COUNT]; /* each is known once that fixture has been built */
} dataset;

extern const char *const dataset_attributes[DATASET_ATTRIBUTES];
extern const char *const dataset_tag; /* one agent in eight has it */

/* Reads the user's model and table, where they have a path. With neither, generates all data. */
bool dataset_open(dataset *self, session *on_cpu, model_source *model, table_file *table);
void dataset_close(dataset *self);

size_t fixture_agents(fixture_kind kind);

/* Builds the fixture and uploads it to the runtime's device, unless it is built already. */
trivet_status fixture_build(dataset *self, trivet_runtime *runtime, fixture_kind kind,
                            fixture *target, trivet_error *error);
void fixture_destroy(fixture *target);

/* Trims the pool, and returns what it still holds. */
footprint footprint_at_rest(trivet_runtime *runtime);
/* Returns how much more than `rest` the pool holds now. */
footprint footprint_since(trivet_runtime *runtime, footprint rest);

#endif
