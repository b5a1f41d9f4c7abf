/* Builds a device's models, tables and rosters from the data set. See dataset.h. */
#include "cli/bench/dataset.h"

#include <trivet/memory.h>

#include "cli/bench/inputs.h"
#include "cli/bench/samples.h"

enum { SEED_VECTORS = 100, SEED_ATTRIBUTES, TAGGED_ONE_IN = 8 };

const char *const dataset_attributes[DATASET_ATTRIBUTES] = {"load", "success"};
const char *const dataset_tag = "draining";

size_t fixture_agents(fixture_kind kind) {
    static const size_t agents[FIXTURE_COUNT] = {[FIXTURE_10_AGENTS] = 10,
                                                 [FIXTURE_100_AGENTS] = 100,
                                                 [FIXTURE_4462_AGENTS] = 4462,
                                                 [FIXTURE_100000_AGENTS] = 100000};
    return agents[kind];
}

static footprint footprint_now(trivet_runtime *runtime) {
    trivet_pool_stats pool;
    trivet_pool_stats_init(&pool, sizeof pool);
    if (trivet_runtime_pool_stats(runtime, &pool, NULL) != TRIVET_OK) return (footprint){0};
    return (footprint){.all = pool.used_bytes + pool.kept_bytes + pool.resident_host_bytes +
                              pool.resident_device_bytes,
                       .on_device = pool.device_bytes + pool.resident_device_bytes};
}

footprint footprint_at_rest(trivet_runtime *runtime) {
    trivet_runtime_trim(runtime, 0);
    return footprint_now(runtime);
}

footprint footprint_since(trivet_runtime *runtime, footprint rest) {
    const footprint now = footprint_now(runtime);
    return (footprint){now.all > rest.all ? now.all - rest.all : 0,
                       now.on_device > rest.on_device ? now.on_device - rest.on_device : 0};
}

/* Vectors are generated on first use, since a run may need few of them. */
static void make_vectors(dataset *self, fixture_kind kind) {
    const size_t rows = kind == FIXTURE_TABLE ? DATASET_TABLE_ROWS : fixture_agents(kind);
    if (!rows || self->checksums[kind]) return;
    if (!self->vectors)
        self->vectors = arena_take(&self->memory, fixture_agents(FIXTURE_100000_AGENTS),
                                   DATASET_DIMENSION * sizeof(float));
    if (rows > self->vector_count) {
        const size_t first = self->vector_count * DATASET_DIMENSION;
        inputs_fill(SEED_VECTORS, first, rows * DATASET_DIMENSION - first, self->vectors + first);
        self->vector_count = rows;
    }
    self->checksums[kind] =
        checksum_add(0, self->vectors, rows * DATASET_DIMENSION * sizeof(float));
}

static trivet_status build_table(const dataset *self, trivet_runtime *runtime,
                                 trivet_table **out_table, trivet_error *error) {
    if (self->table) return trivet_table_restore(runtime, self->table, NULL, out_table, error);
    const trivet_matrix rows =
        trivet_matrix_of(self->vectors, DATASET_TABLE_ROWS, DATASET_DIMENSION);
    const trivet_status status =
        trivet_table_create(runtime, DATASET_DIMENSION, NULL, out_table, error);
    return status == TRIVET_OK ? trivet_table_insert(*out_table, &rows, NULL, error) : status;
}

static trivet_agent *describe_agents(const dataset *self, arena *memory, size_t count) {
    trivet_agent *agents = arena_take(memory, count, sizeof *agents);
    trivet_attribute *attributes =
        arena_take(memory, count * DATASET_ATTRIBUTES, sizeof *attributes);
    for (size_t at = 0; at < count * DATASET_ATTRIBUTES; at++)
        attributes[at] =
            (trivet_attribute){dataset_attributes[at % DATASET_ATTRIBUTES],
                               (float)(inputs_word(SEED_ATTRIBUTES, at) >> 48) * 0x1p-16F};
    for (size_t at = 0; at < count; at++) {
        trivet_agent *agent = &agents[at];
        trivet_agent_init(agent, sizeof *agent);
        agent->id = at;
        agent->vectors =
            trivet_matrix_of(self->vectors + at * DATASET_DIMENSION, 1, DATASET_DIMENSION);
        agent->tags = (trivet_names){&dataset_tag, at % TAGGED_ONE_IN == 0};
        agent->attributes = attributes + at * DATASET_ATTRIBUTES;
        agent->attribute_count = DATASET_ATTRIBUTES;
    }
    return agents;
}

static trivet_status build_roster(const dataset *self, trivet_runtime *runtime, size_t count,
                                  trivet_roster **out_roster, trivet_error *error) {
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = (trivet_names){dataset_attributes, DATASET_ATTRIBUTES};
    trivet_status status =
        trivet_roster_create(runtime, DATASET_DIMENSION, &options, out_roster, error);
    arena memory = {0};
    if (status == TRIVET_OK)
        status =
            trivet_roster_insert(*out_roster, describe_agents(self, &memory, count), count, error);
    arena_free(&memory);
    return status;
}

static trivet_status build(const dataset *self, trivet_runtime *runtime, fixture_kind kind,
                           fixture *target, trivet_error *error) {
    if (kind == FIXTURE_MODEL)
        return trivet_model_restore(runtime, self->model, NULL, &target->model, error);
    if (kind == FIXTURE_TABLE) return build_table(self, runtime, &target->table, error);
    return build_roster(self, runtime, fixture_agents(kind), &target->roster, error);
}

trivet_status fixture_build(dataset *self, trivet_runtime *runtime, fixture_kind kind,
                            fixture *target, trivet_error *error) {
    if (kind == FIXTURE_NONE || target->model || target->table || target->roster) return TRIVET_OK;
    make_vectors(self, kind);
    const footprint rest = footprint_at_rest(runtime);
    const double start = seconds_now();
    trivet_status status = build(self, runtime, kind, target, error);
    if (status == TRIVET_OK) status = trivet_runtime_warm_up(runtime, error);
    target->seconds = seconds_now() - start;
    if (status != TRIVET_OK) {
        fixture_destroy(target);
        return status;
    }
    trivet_runtime_trim(runtime, 0);
    target->size = footprint_since(runtime, rest);
    return TRIVET_OK;
}

void fixture_destroy(fixture *target) {
    trivet_model_destroy(target->model);
    trivet_table_destroy(target->table);
    trivet_roster_destroy(target->roster);
    *target = (fixture){0};
}
