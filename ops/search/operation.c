#include "ops/known_answers.h"
#include "runtime/jobs/search_job.h"

#include <trivet/roster.h>
#include <trivet/table.h>

#include <stdlib.h>

enum {
    DIMENSION = TRIVET_QUESTION_DIMENSION,
    AGENTS = 100,
    SKILLS = 3, /* so that agents straddle tiles */
    VECTORS = AGENTS * SKILLS,
    CHANGED_AGENT = 42,
    LEAST_TASKS = 24, /* too many for the narrow screen */
    MOST_TASKS = 200,
    K = 5,
    DENSE_TASKS = 16,
    DENSE_K = 33,
    ROSTER_HITS = (MOST_TASKS + 1) * K + DENSE_TASKS * DENSE_K,
    HITS = ROSTER_HITS + K + DENSE_TASKS * DENSE_K
};

_Static_assert(HITS <= TRIVET_ANSWER_ROOM(ids), "room for the ids");
_Static_assert(HITS <= TRIVET_ANSWER_ROOM(values), "room for the scores");

typedef struct questions {
    float vectors[VECTORS + MOST_TASKS][DIMENSION];
    trivet_agent agents[AGENTS];
    trivet_attribute attributes[AGENTS][2];
    trivet_filter filters[MOST_TASKS];
    size_t tasks;
    uint64_t seed;
} questions;

static const char *const tags[] = {"even", "odd"};
static const char *const attribute_names[] = {"load", "cost"};

static void describe_agents(questions *self) {
    for (size_t at = 0; at < AGENTS; at++) {
        trivet_agent *agent = &self->agents[at];
        trivet_agent_init(agent, sizeof *agent);
        agent->id = at;
        agent->vectors = trivet_draw_vectors(&self->seed, self->vectors, at * SKILLS, SKILLS);
        agent->tags = (trivet_names){&tags[at % 2], 1};
        agent->attributes = self->attributes[at];
        agent->attribute_count = TRIVET_COUNT(attribute_names);
        for (size_t term = 0; term < TRIVET_COUNT(attribute_names); term++) {
            self->attributes[at][term].name = attribute_names[term];
            trivet_draw(&self->seed, &self->attributes[at][term].value, 1, 1, 1.0F);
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

/* A GPU applies this with a kernel. The agent becomes the best for the first tasks. */
static trivet_status change_agent(questions *self, trivet_roster *roster, trivet_error *error) {
    const trivet_matrix vectors = trivet_matrix_of(self->vectors[VECTORS], SKILLS, DIMENSION);
    trivet_agent_change change;
    trivet_agent_change_init(&change, sizeof change);
    change.id = CHANGED_AGENT;
    change.vectors = &vectors;
    change.tags = &(trivet_names){&tags[(CHANGED_AGENT + 1) % 2], 1};
    change.attributes = &(trivet_attribute){"cost", -0.5F};
    change.attribute_count = 1;
    return trivet_roster_update(roster, &change, 1, error);
}

/* A batch with filters and terms; after a write, one plain task, which takes the other screen and
 * the other selection; and a batch with so large a k that every row is scored. */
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
    tasks.vectors = trivet_draw_vectors(&self->seed, self->vectors, VECTORS, self->tasks);
    tasks.filters = self->filters;
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.ids = out_answers->ids;
    results.scores = out_answers->values;
    TRIVET_TRY(trivet_roster_score(roster, &tasks, &policy, K, NULL, &results, error));

    TRIVET_TRY(change_agent(self, roster, error));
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
    const trivet_matrix rows = trivet_draw(&self->seed, self->vectors, AGENTS, DIMENSION, 0x1p-11F);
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

static trivet_status ask(trivet_runtime *runtime, size_t compute_units, trivet_answers *out_answers,
                         trivet_error *error) {
    questions *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    /* More answers than compute units are selected by another kernel than one answer is. */
    self->tasks = trivet_min(trivet_max(compute_units + 1, LEAST_TASKS), MOST_TASKS);
    const trivet_status status = search(self, runtime, out_answers, error);
    free(self);
    return status;
}

const trivet_operation_descriptor trivet_search_operation = {
    .name = "search", .job_bytes = sizeof(trivet_search_job), .has_host_copy = true, .ask = ask};
