#include "tests/drivers/workload.h"

#include "backends/arithmetic/arithmetic.h"
#include "tests/encoder/tiny.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <xxhash.h>

enum { NARROW = 16, WIDE = 260, OUTPUTS = 8, ACTIVATIONS = TRIVET_ACTIVATION_SELU };

typedef struct work {
    trivet_runtime *runtime;
    const workload_shape *shape;
    float *values; /* seeded; the rows, and any weights, are read from here */
    trivet_matrix rows, queries;
    trivet_results results; /* every task's floats go to its scores */
    trivet_report report;
    trivet_error *error;
} work;

static void *zeros(size_t count, size_t bytes) {
    void *memory = calloc(count, bytes);
    if (!memory) abort();
    return memory;
}

static trivet_step *add_step(trivet_step **next, trivet_step_kind kind,
                             trivet_activation activation) {
    trivet_step *step = (*next)++;
    trivet_step_init(step, sizeof *step);
    step->kind = kind;
    step->activation = activation;
    return step;
}

static void add_other_steps(const work *self, trivet_step **next) {
    add_step(next, TRIVET_STEP_SCALE_SHIFT, TRIVET_ACTIVATION_NONE)->scale =
        trivet_matrix_of(self->values, 1, WIDE);
    for (int activation = ACTIVATIONS; activation > 0; activation--)
        add_step(next, activation % 3 ? TRIVET_STEP_ACTIVATION : TRIVET_STEP_NORMALISE,
                 (trivet_activation)activation);
    add_step(next, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 1;
    add_step(next, TRIVET_STEP_CLIP, TRIVET_ACTIVATION_NONE)->high = 2;
    add_step(next, TRIVET_STEP_CONCATENATE, TRIVET_ACTIVATION_NONE)->source = 0;
    add_step(next, TRIVET_STEP_L2_NORMALISE, TRIVET_ACTIVATION_NONE);
    add_step(next, TRIVET_STEP_SLICE, TRIVET_ACTIVATION_NONE)->count = NARROW;
}

static trivet_status predict(work *self, size_t width) {
    trivet_step steps[ACTIVATIONS + 8];
    trivet_step *next = steps;
    const size_t inputs = self->shape->dimension;
    add_step(&next, TRIVET_STEP_DENSE, TRIVET_ACTIVATION_RELU)->weights =
        trivet_matrix_of(self->values, width, inputs);
    if (width == WIDE) add_other_steps(self, &next);
    add_step(&next, TRIVET_STEP_DENSE, TRIVET_ACTIVATION_SOFTMAX)->weights =
        trivet_matrix_of(self->values, OUTPUTS, NARROW);

    trivet_model *model = NULL;
    TRIVET_TRY(trivet_model_create(self->runtime, inputs, steps, (size_t)(next - steps), NULL,
                                   &model, self->error));
    const trivet_predict_options options = {.size = sizeof options, .report = &self->report};
    const trivet_status status =
        trivet_model_predict(model, &self->queries, &options, self->results.scores, self->error);
    trivet_model_destroy(model);
    return status;
}

static trivet_status search(work *self) {
    trivet_table *table = NULL;
    TRIVET_TRY(
        trivet_table_create(self->runtime, self->shape->dimension, NULL, &table, self->error));
    const trivet_search_options options = {.size = sizeof options, .report = &self->report};
    trivet_status status = trivet_table_insert(table, &self->rows, NULL, self->error);
    if (status == TRIVET_OK)
        status = trivet_table_search(table, &self->queries, self->shape->k, &options,
                                     &self->results, self->error);
    trivet_table_destroy(table);
    return status;
}

/* Two skills each; every other one has a tag. */
static trivet_status hire(const work *self, trivet_roster *roster, trivet_names tags) {
    const size_t count = self->shape->rows / 2;
    trivet_agent *agents = zeros(count, sizeof *agents);
    trivet_attribute *loads = zeros(count, sizeof *loads);
    for (size_t i = 0; i < count; i++) {
        loads[i] = (trivet_attribute){"load", self->values[i]};
        trivet_agent_init(&agents[i], sizeof *agents);
        agents[i].id = i;
        agents[i].vectors = trivet_matrix_slice(&self->rows, 2 * i, 2);
        agents[i].tags = (trivet_names){tags.items, i % 2};
        agents[i].attributes = &loads[i];
        agents[i].attribute_count = 1;
    }
    const trivet_status status = trivet_roster_insert(roster, agents, count, self->error);
    free(loads);
    free(agents);
    return status;
}

static trivet_status route(work *self) {
    const trivet_roster_options kinds = {.size = sizeof kinds,
                                         .attributes = {(const char *[]){"load"}, 1}};
    const trivet_score_options options = {.size = sizeof options, .report = &self->report};
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    filter.require = (trivet_names){(const char *[]){"odd"}, 1};
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.weights = &(trivet_attribute){"load", -0.2F};
    policy.weight_count = 1;
    const trivet_tasks tasks = {.size = sizeof tasks,
                                .count = self->queries.rows,
                                .vectors = self->queries,
                                .filters = &filter,
                                .filter_count = 1};

    trivet_roster *roster = NULL;
    TRIVET_TRY(
        trivet_roster_create(self->runtime, self->shape->dimension, &kinds, &roster, self->error));
    trivet_status status = hire(self, roster, filter.require);
    if (status == TRIVET_OK)
        status = trivet_roster_score(roster, &tasks, &policy, self->shape->k, &options,
                                     &self->results, self->error);
    trivet_roster_destroy(roster);
    return status;
}

/* The first rows' bytes, as grids of mixed shapes. */
static trivet_status run_grids(work *self) {
    const trivet_grid_options options = {.size = sizeof options, .report = &self->report};
    const size_t count = self->queries.rows;
    trivet_grid_pipeline *pipeline = NULL;
    TRIVET_TRY(
        trivet_grid_pipeline_parse("rot90,gt:240,neighbours,neighbours", &pipeline, self->error));
    trivet_grid *grids = zeros(count, sizeof *grids);
    for (size_t i = 0; i < count; i++)
        grids[i] = trivet_grid_of((const uint8_t *)(self->values + i), 1 + i * 7 % 20, 13);
    const trivet_status status = trivet_grid_run(self->runtime, pipeline, grids, count, &options,
                                                 (uint8_t *)self->results.scores, self->error);
    trivet_grid_pipeline_destroy(pipeline);
    free(grids);
    return status;
}

/* Odd dimensions take int8, MPNet's bias and wider heads. */
static trivet_status encode(work *self) {
    const bool is_odd = self->shape->dimension % 2;
    const tiny_options shape = {
        .model_type = is_odd ? "mpnet" : "bert", .layers = 1, .width = is_odd ? 80 : 32};
    const trivet_text texts[] = {trivet_text_of("a task of more than 16 tokens: 1, 2, 3, 4, 5, 6"),
                                 trivet_text_of("go")};
    const trivet_encode_options options = {.size = sizeof options, .report = &self->report};
    trivet_encoder *encoder = tiny_encoder(self->runtime, &shape,
                                           is_odd ? TRIVET_PRECISION_INT8 : TRIVET_PRECISION_INT16);
    const trivet_status status = trivet_encoder_encode(encoder, texts, TRIVET_COUNT(texts),
                                                       &options, self->results.scores, self->error);
    trivet_encoder_destroy(encoder);
    return status;
}

static trivet_status perform(work *self, workload_task task) {
    const trivet_cosine_options options = {.size = sizeof options, .report = &self->report};
    const trivet_matrix partners = trivet_matrix_slice(&self->rows, 0, self->queries.rows);
    switch (task) {
    case WORKLOAD_NARROW_MODEL:
        return predict(self, NARROW);
    case WORKLOAD_WIDE_MODEL:
        return predict(self, WIDE);
    case WORKLOAD_SEARCH:
        return search(self);
    case WORKLOAD_ROUTE:
        return route(self);
    case WORKLOAD_GRIDS:
        return run_grids(self);
    case WORKLOAD_ENCODE:
        return self->shape->skips_encoder ? TRIVET_OK : encode(self);
    case WORKLOAD_COSINE_PAIRS:
        return trivet_cosine_pairs(self->runtime, &self->queries, &partners, &options,
                                   self->results.scores, self->error);
    default:
        return trivet_cosine_all_pairs(self->runtime, &self->queries, &self->rows, &options,
                                       self->results.scores, self->error);
    }
}

workload_result workload_run(trivet_runtime *runtime, workload_task task,
                             const workload_shape *shape) {
    const size_t values = (shape->rows + shape->queries + WIDE) * shape->dimension;
    const size_t slots = shape->queries * (shape->rows + shape->k + OUTPUTS) + WIDE;
    workload_result result = {0};
    work self = {.runtime = runtime,
                 .shape = shape,
                 .values = zeros(values, sizeof(float)),
                 .results = {.size = sizeof self.results,
                             .ids = zeros(slots, sizeof(trivet_id)),
                             .scores = zeros(slots, sizeof(float))},
                 .error = &result.error};
    trivet_report_init(&self.report, sizeof self.report);
    for (size_t i = 0; i < values; i++)
        self.values[i] = (float)(int32_t)trivet_mix(i + 1) * 0x1p-31F;
    self.rows = trivet_matrix_of(self.values, shape->rows, shape->dimension);
    self.queries = trivet_matrix_of(self.values + shape->rows * shape->dimension, shape->queries,
                                    shape->dimension);

    result.status = perform(&self, task);
    result.digest = XXH3_64bits_withSeed(self.results.scores, slots * sizeof(float),
                                         XXH3_64bits(self.results.ids, slots * sizeof(trivet_id)));
    result.is_on_cpu = result.status == TRIVET_OK && !strcmp(self.report.device, "cpu");
    free(self.results.scores);
    free(self.results.ids);
    free(self.values);
    return result;
}

static void run_all(const char *backend, const workload_shape *shape,
                    uint64_t out_digests[WORKLOAD_TASKS]) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.cache_bytes = 0;
    options.timeout_ms = 300000;
    trivet_runtime *runtime = NULL;
    trivet_error error;
    ck_assert_msg(trivet_runtime_create(&options, &runtime, &error) == TRIVET_OK, "%s",
                  error.message);
    for (workload_task task = 0; task < WORKLOAD_TASKS; task++) {
        const workload_result result = workload_run(runtime, task, shape);
        ck_assert_msg(result.status == TRIVET_OK, "task %d: %s", task, result.error.message);
        out_digests[task] = result.digest;
    }
    trivet_runtime_destroy(runtime);
}

void workload_expect(const workload_shape *shape, uint64_t out_digests[WORKLOAD_TASKS]) {
    run_all("cpu", shape, out_digests);
}

void workload_assert_right(const char *backend, const workload_shape *shape) {
    uint64_t expected[WORKLOAD_TASKS];
    uint64_t found[WORKLOAD_TASKS];
    workload_expect(shape, expected);
    run_all(backend, shape, found);
    for (workload_task task = 0; task < WORKLOAD_TASKS; task++)
        ck_assert_msg(found[task] == expected[task],
                      "task %d, dimension %zu: other bits than the CPU's", task, shape->dimension);
}

void workload_build_probe(const char *backend) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.cache_bytes = 0;
    options.fallback = false;
    const trivet_probe_options room = {.size = sizeof room};
    trivet_runtime *runtime = NULL;
    trivet_probe *probe = NULL;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    trivet_probe_destroy(probe);
    trivet_runtime_destroy(runtime);
}
