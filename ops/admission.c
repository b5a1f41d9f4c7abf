/* The known-answer test's questions. Any float32 sum shows a missing or an extra fused multiply-add
 * in its last bits; some inputs here also depend on denormals. Each operation uses one shape, so
 * that a device compiles little. */
#include "runtime/known_answers.h"

#include "runtime/support.h"

#include <trivet/trivet.h>

#include <stdlib.h>

enum {
    DIMENSION = 40, /* more than one step of the kernels, and not a whole number of them */
    AGENTS = 100,
    SKILLS = 3, /* so that agents straddle tiles */
    VECTORS = AGENTS * SKILLS,
    LEAST_TASKS = 24, /* too many for the narrow screen */
    MOST_TASKS = 200,
    K = 5,
    DENSE_TASKS = 16,
    DENSE_K = 33,
    ROSTER_HITS = (MOST_TASKS + 1) * K + DENSE_TASKS * DENSE_K,
    HITS = ROSTER_HITS + K + DENSE_TASKS * DENSE_K,
    COSINES = 24,
    WIDTH = 8,
    INPUTS = 70,
    ACTIVATIONS = TRIVET_ACTIVATION_LOG_SOFTMAX,
    STEPS = 2 * ACTIVATIONS + 4
};

_Static_assert(HITS <= TRIVET_COUNT(((trivet_answers *)NULL)->ids) &&
                   HITS <= TRIVET_COUNT(((trivet_answers *)NULL)->values),
               "room for hits");
_Static_assert(COSINES *(COSINES + 1) <= TRIVET_COUNT(((trivet_answers *)NULL)->values) &&
                   INPUTS * WIDTH <= TRIVET_COUNT(((trivet_answers *)NULL)->values),
               "room for values");

typedef struct questions {
    float vectors[VECTORS + MOST_TASKS][DIMENSION];
    trivet_agent agents[AGENTS];
    trivet_attribute attributes[AGENTS][2];
    trivet_filter filters[MOST_TASKS];
    float inputs[INPUTS][WIDTH];
    float weights[2][WIDTH][WIDTH];
    float gain[WIDTH], bias[WIDTH];
    trivet_step steps[STEPS];
    size_t tasks;
    uint64_t seed;
} questions;

static const char *const tags[] = {"even", "odd"};
static const char *const attribute_names[] = {"load", "cost"};

/* Numbers between -scale and scale. */
static void draw(questions *self, float *out_values, size_t count, float scale) {
    for (size_t at = 0; at < count; at++) {
        self->seed = self->seed * 6364136223846793005U + 1442695040888963407U;
        out_values[at] = (float)(int32_t)(self->seed >> 32) * 0x1p-31F * scale;
    }
}

static trivet_matrix draw_matrix(questions *self, void *data, size_t rows, size_t columns,
                                 float scale) {
    draw(self, data, rows * columns, scale);
    return trivet_matrix_of(data, rows, columns);
}

/* Every third vector is wholly denormal, and every third huge. */
static trivet_matrix draw_vectors(questions *self, size_t first, size_t count) {
    static const float scales[] = {1.0F, 0x1p-128F, 0x1p100F};
    for (size_t row = first; row < first + count; row++)
        draw(self, self->vectors[row], DIMENSION, scales[row % TRIVET_COUNT(scales)]);
    return trivet_matrix_of(self->vectors[first], count, DIMENSION);
}

static void describe_agents(questions *self) {
    for (size_t at = 0; at < AGENTS; at++) {
        trivet_agent *agent = &self->agents[at];
        trivet_agent_init(agent, sizeof *agent);
        agent->id = at;
        agent->vectors = draw_vectors(self, at * SKILLS, SKILLS);
        agent->tags = (trivet_names){&tags[at % 2], 1};
        agent->attributes = self->attributes[at];
        agent->attribute_count = TRIVET_COUNT(attribute_names);
        for (size_t term = 0; term < TRIVET_COUNT(attribute_names); term++) {
            self->attributes[at][term].name = attribute_names[term];
            draw(self, &self->attributes[at][term].value, 1, 1.0F);
        }
    }
}

static void describe_filters(questions *self) {
    static const trivet_range cheap = {"cost", -1.0F, 0.5F};
    static const trivet_id excluded[] = {3, 21, 64};
    for (size_t at = 0; at < self->tasks; at++) {
        trivet_filter *filter = &self->filters[at];
        trivet_filter_init(filter, sizeof *filter);
        filter->require = (trivet_names){tags, at % 3 == 1};
        filter->forbid = (trivet_names){tags, at % 3 == 2};
        filter->ranges = &cheap;
        filter->range_count = at % 2;
        filter->excluded = excluded;
        filter->excluded_count = at % 4;
    }
}

/* A batch with filters and terms; one plain task, which takes the other screen and the other
 * selection; and a batch with so large a k that every row is scored. */
static trivet_status score(questions *self, trivet_roster *roster, trivet_answers *out_answers,
                           trivet_error *error) {
    static const trivet_attribute weights[] = {{"load", -0.13F}, {"cost", 0.07F}};
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.similarity_weight = 0.9F;
    policy.weights = weights;
    policy.weight_count = TRIVET_COUNT(weights);
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = tasks.filter_count = self->tasks;
    tasks.vectors = draw_vectors(self, VECTORS, self->tasks);
    tasks.filters = self->filters;
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = out_answers->ids;
    results.scores = out_answers->values;
    TRIVET_TRY(trivet_roster_score(roster, &tasks, &policy, K, NULL, &results, error));

    tasks.count = tasks.vectors.rows = 1;
    tasks.filter_count = 0;
    results.ids += self->tasks * K;
    results.scores += self->tasks * K;
    TRIVET_TRY(trivet_roster_score(roster, &tasks, NULL, K, NULL, &results, error));

    tasks.count = tasks.vectors.rows = tasks.filter_count = DENSE_TASKS;
    results.ids += K;
    results.scores += K;
    return trivet_roster_score(roster, &tasks, &policy, DENSE_K, NULL, &results, error);
}

/* Distances and float16 have their own branches in both ways to score. Some of these rows are
 * denormal as float16. */
static trivet_status measure(questions *self, trivet_runtime *runtime, trivet_answers *out_answers,
                             trivet_error *error) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    options.metric = TRIVET_METRIC_EUCLIDEAN;
    options.storage = TRIVET_FLOAT16;
    const trivet_matrix rows = draw_matrix(self, self->vectors, AGENTS, DIMENSION, 0x1p-11F);
    trivet_matrix queries = trivet_matrix_of(self->vectors[0], 1, DIMENSION);
    trivet_results results = {.size = sizeof results,
                              .ids = out_answers->ids + ROSTER_HITS,
                              .scores = out_answers->values + ROSTER_HITS};
    trivet_table *table = NULL;
    TRIVET_TRY(trivet_table_create(runtime, DIMENSION, &options, &table, error));
    trivet_status status = trivet_table_insert(table, &rows, NULL, error);
    if (status == TRIVET_OK)
        status = trivet_table_search(table, &queries, K, NULL, &results, error);
    queries.rows = DENSE_TASKS;
    results.ids += K;
    results.scores += K;
    if (status == TRIVET_OK)
        status = trivet_table_search(table, &queries, DENSE_K, NULL, &results, error);
    trivet_table_destroy(table);
    return status;
}

static trivet_status search(questions *self, trivet_runtime *runtime, trivet_answers *out_answers,
                            trivet_error *error) {
    describe_agents(self);
    describe_filters(self);
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = (trivet_names){attribute_names, TRIVET_COUNT(attribute_names)};
    trivet_roster *roster = NULL;
    TRIVET_TRY(trivet_roster_create(runtime, DIMENSION, &options, &roster, error));
    trivet_status status = trivet_roster_insert(roster, self->agents, AGENTS, error);
    if (status == TRIVET_OK) status = score(self, roster, out_answers, error);
    trivet_roster_destroy(roster);
    return status == TRIVET_OK ? measure(self, runtime, out_answers, error) : status;
}

static trivet_status cosine(questions *self, trivet_runtime *runtime, trivet_answers *out_answers,
                            trivet_error *error) {
    const trivet_matrix a = draw_vectors(self, 0, COSINES);
    const trivet_matrix b = draw_vectors(self, COSINES + 1, COSINES);
    TRIVET_TRY(trivet_cosine_pairs(runtime, &a, &b, NULL, out_answers->values, error));
    return trivet_cosine_all_pairs(runtime, &a, &b, NULL, out_answers->values + COSINES, error);
}

/* The first layer's sums are denormal, and are then scaled back up. Each activation's output is
 * added to its input, so that none flattens what came before it. */
static void describe_steps(questions *self) {
    trivet_step *step = self->steps;
    for (size_t at = 0; at < STEPS; at++) trivet_step_init(&step[at], sizeof *step);
    step->weights = draw_matrix(self, self->weights[0], WIDTH, WIDTH, 0x1p-64F);
    (++step)->kind = TRIVET_STEP_SCALE_SHIFT;
    step->scale = draw_matrix(self, self->gain, 1, WIDTH, 0x1p127F);
    (++step)->weights = draw_matrix(self, self->weights[1], WIDTH, WIDTH, 1.0F);
    step->bias = draw_matrix(self, self->bias, 1, WIDTH, 0.1F);
    (++step)->kind = TRIVET_STEP_NORMALISE;
    for (int activation = ACTIVATIONS; activation > 0; activation--) {
        (++step)->kind = TRIVET_STEP_ACTIVATION;
        /* Log-softmax comes last, since it would leave the others only negative inputs. */
        step->activation = (trivet_activation)(activation > 1 ? activation - 1 : ACTIVATIONS);
        const size_t source = (size_t)(step - self->steps);
        (++step)->kind = TRIVET_STEP_ADD;
        step->source = source;
    }
}

static trivet_status predict(questions *self, trivet_runtime *runtime, trivet_answers *out_answers,
                             trivet_error *error) {
    describe_steps(self);
    const trivet_matrix inputs = draw_matrix(self, self->inputs, INPUTS, WIDTH, 0x1p-64F);
    trivet_model *model = NULL;
    TRIVET_TRY(trivet_model_create(runtime, WIDTH, self->steps, STEPS, NULL, &model, error));
    const trivet_status status =
        trivet_model_predict(model, &inputs, NULL, out_answers->values, error);
    trivet_model_destroy(model);
    return status;
}

trivet_status trivet_known_answers(trivet_runtime *runtime, trivet_operation operation,
                                   size_t compute_units, trivet_answers *out_answers,
                                   trivet_error *error) {
    typedef trivet_status asker(questions *, trivet_runtime *, trivet_answers *, trivet_error *);
    static asker *const askers[TRIVET_OPERATION_COUNT] = {
        [TRIVET_OPERATION_SEARCH] = search,
        [TRIVET_OPERATION_PREDICT] = predict,
        [TRIVET_OPERATION_COSINE] = cosine,
    };
    questions *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    /* More answers than compute units are selected by another kernel than one answer is. */
    self->tasks = trivet_min(trivet_max(compute_units + 1, LEAST_TASKS), MOST_TASKS);
    const trivet_status status = askers[operation](self, runtime, out_answers, error);
    free(self);
    return status;
}
