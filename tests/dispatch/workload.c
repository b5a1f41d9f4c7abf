#include "tests/dispatch/workload.h"

#include "runtime/os/platform.h"
#include "tests/drivers/faults.h"
#include "tests/encoder/tiny.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DIMENSION = 40, ROWS = 500, AGENTS = 70, SKILLS = 2, K = 4, LARGEST_BATCH = 21 };
enum { FEATURES = 6, INPUTS = FEATURES + 2, HIDDEN = 16, OUTPUTS = 4, ENCODED = 16, SKIPPED = 77 };

typedef struct answer {
    trivet_id ids[LARGEST_BATCH * K];
    uint32_t values[LARGEST_BATCH * LARGEST_BATCH];
} answer;

static const size_t batches[WORKLOAD_VARIANTS] = {1, 1, 2, 3, 8, LARGEST_BATCH};
static const char *const tags[] = {"red", "green", "blue"};
static const char *const attribute_names[] = {"load", "cost"};
static float numbers[(ROWS + 2 * LARGEST_BATCH) * DIMENSION];
static answer expected[WORKLOAD_KINDS][WORKLOAD_VARIANTS];

static trivet_matrix numbers_from(size_t row, size_t rows, size_t columns) {
    return trivet_matrix_of(&numbers[row * DIMENSION], rows, columns);
}

static trivet_status fill_table(trivet_table *table, trivet_error *error) {
    trivet_names row_tags[ROWS];
    for (size_t row = 0; row < ROWS; row++) row_tags[row] = (trivet_names){&tags[row % 3], 1};
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.tags = row_tags;
    const trivet_matrix rows = numbers_from(0, ROWS, DIMENSION);
    return trivet_table_insert(table, &rows, &options, error);
}

static trivet_status fill_roster(trivet_roster *roster, trivet_error *error) {
    trivet_agent agents[AGENTS];
    trivet_attribute attributes[AGENTS][2];
    for (size_t at = 0; at < AGENTS; at++) {
        trivet_agent_init(&agents[at], sizeof *agents);
        attributes[at][0] = (trivet_attribute){attribute_names[0], numbers[at]};
        attributes[at][1] = (trivet_attribute){attribute_names[1], numbers[AGENTS + at]};
        agents[at].id = 100 + at;
        agents[at].name = tags[at % 2];
        agents[at].vectors = numbers_from(at * SKILLS, SKILLS, DIMENSION);
        agents[at].tags = (trivet_names){&tags[at % 3], 1};
        agents[at].attributes = attributes[at];
        agents[at].attribute_count = 2;
        agents[at].capacity = 1;
    }
    return trivet_roster_insert(roster, agents, AGENTS, error);
}

static trivet_status create_model(workload *self, trivet_error *error) {
    trivet_step steps[2];
    trivet_step_init(&steps[0], sizeof *steps);
    trivet_step_init(&steps[1], sizeof *steps);
    steps[0].weights = numbers_from(0, HIDDEN, INPUTS);
    steps[0].activation = TRIVET_ACTIVATION_GELU;
    steps[1].weights = numbers_from(10, OUTPUTS, HIDDEN);
    steps[1].activation = TRIVET_ACTIVATION_SOFTMAX;
    return trivet_model_create(self->runtime, INPUTS, steps, 2, NULL, &self->model, error);
}

static char encoder_folder[] = P_tmpdir "/trivet-workload-XXXXXX";
static pid_t folder_owner;

static void remove_encoder_folder(void) {
    if (getpid() == folder_owner) tiny_remove(encoder_folder);
}

/* The folder is written once, so that a test can make loading it fail. */
static void write_encoder_folder(void) {
    if (folder_owner) return;
    folder_owner = getpid();
    if (!mkdtemp(encoder_folder) || atexit(remove_encoder_folder) != 0) abort();
    tiny_model *weights = tiny_create(&(tiny_options){.layers = 1, .width = ENCODED});
    tiny_write(weights, encoder_folder);
    tiny_destroy(weights);
}

trivet_status workload_build(workload *self, const trivet_runtime_options *options,
                             trivet_error *error) {
    trivet_roster_options roster_options;
    trivet_roster_options_init(&roster_options, sizeof roster_options);
    roster_options.attributes = (trivet_names){attribute_names, 2};
    if (!self->runtime) TRIVET_TRY(trivet_runtime_create(options, &self->runtime, error));
    if (!self->table)
        TRIVET_TRY(trivet_table_create(self->runtime, DIMENSION, NULL, &self->table, error));
    if (!trivet_table_row_count(self->table)) TRIVET_TRY(fill_table(self->table, error));
    if (!self->roster)
        TRIVET_TRY(
            trivet_roster_create(self->runtime, DIMENSION, &roster_options, &self->roster, error));
    if (!trivet_roster_agent_count(self->roster)) TRIVET_TRY(fill_roster(self->roster, error));
    if (!self->encoder)
        TRIVET_TRY(trivet_encoder_load(self->runtime, encoder_folder, NULL, &self->encoder, error));
    return self->model ? TRIVET_OK : create_model(self, error);
}

void workload_destroy(workload *self) {
    trivet_encoder_destroy(self->encoder);
    trivet_model_destroy(self->model);
    trivet_roster_destroy(self->roster);
    trivet_table_destroy(self->table);
    trivet_runtime_destroy(self->runtime);
    *self = (workload){0};
}

typedef struct request {
    const workload *load;
    trivet_matrix queries;
    trivet_filter filter;
    trivet_results results;
    trivet_report *report;
} request;

static trivet_status search(const request *call, trivet_error *error) {
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    options.filters = &call->filter;
    options.filter_count = 1;
    options.report = call->report;
    return trivet_table_search(call->load->table, &call->queries, K, &options, &call->results,
                               error);
}

static void describe_routing(const request *call, trivet_tasks *tasks, trivet_policy *policy) {
    static const trivet_attribute weight = {"load", -0.2F};
    trivet_tasks_init(tasks, sizeof *tasks);
    tasks->count = call->queries.rows;
    tasks->vectors = call->queries;
    tasks->features = numbers_from(0, tasks->count, FEATURES);
    tasks->filters = &call->filter;
    tasks->filter_count = 1;
    trivet_policy_init(policy, sizeof *policy);
    policy->weights = &weight;
    policy->weight_count = 1;
}

static trivet_status score(const request *call, trivet_error *error) {
    trivet_tasks tasks;
    trivet_policy policy;
    describe_routing(call, &tasks, &policy);
    trivet_score_options options;
    trivet_score_options_init(&options, sizeof options);
    options.report = call->report;
    return trivet_roster_score(call->load->roster, &tasks, &policy, K, &options, &call->results,
                               error);
}

static trivet_status assign(const request *call, trivet_error *error) {
    trivet_tasks tasks;
    trivet_policy policy;
    describe_routing(call, &tasks, &policy);
    policy.model = call->load->model;
    trivet_assign_options options;
    trivet_assign_options_init(&options, sizeof options);
    options.keep_holds = false;
    options.report = call->report;
    return trivet_roster_assign(call->load->roster, &tasks, &policy, &options, &call->results,
                                error);
}

static trivet_status predict(const request *call, trivet_error *error) {
    trivet_predict_options options;
    trivet_predict_options_init(&options, sizeof options);
    options.report = call->report;
    const trivet_matrix inputs =
        trivet_matrix_of(call->queries.data, call->queries.rows * (DIMENSION / INPUTS), INPUTS);
    return trivet_model_predict(call->load->model, &inputs, &options, call->results.scores, error);
}

static trivet_status cosine(const request *call, trivet_error *error) {
    trivet_cosine_options options;
    trivet_cosine_options_init(&options, sizeof options);
    options.report = call->report;
    const trivet_matrix others = numbers_from(0, LARGEST_BATCH, DIMENSION);
    return trivet_cosine_all_pairs(call->load->runtime, &call->queries, &others, &options,
                                   call->results.scores, error);
}

/* Each query's bytes are a grid. So many markings are work enough for "auto" to consider a GPU. */
static trivet_status grid(const request *call, trivet_error *error) {
    const trivet_grid_options options = {.size = sizeof options, .report = call->report};
    trivet_grid grids[LARGEST_BATCH];
    for (size_t at = 0; at < call->queries.rows; at++)
        grids[at] = trivet_grid_of(
            (const uint8_t *)call->queries.data + at * DIMENSION * sizeof(float), 5, 9 + at % 8);
    trivet_grid_pipeline *pipeline = NULL;
    TRIVET_TRY(trivet_grid_pipeline_parse(
        "gt:252,neighbours,neighbours,rot90,neighbours,neighbours,gt:0,neighbours,neighbours",
        &pipeline, error));
    const trivet_status status =
        trivet_grid_run(call->load->runtime, pipeline, grids, call->queries.rows, &options,
                        (uint8_t *)call->results.scores, error);
    trivet_grid_pipeline_destroy(pipeline);
    return status;
}

static trivet_status encode(const request *call, trivet_error *error) {
    static const char words[] = "red, green and blue, and the rest";
    const trivet_encode_options options = {.size = sizeof options, .report = call->report};
    trivet_text texts[LARGEST_BATCH];
    for (size_t at = 0; at < call->queries.rows; at++) texts[at] = (trivet_text){words + at, 10};
    return trivet_encoder_encode(call->load->encoder, texts, call->queries.rows, &options,
                                 call->results.scores, error);
}

static trivet_status ask(const workload *self, workload_kind kind, size_t variant,
                         answer *out_answer, trivet_report *out_report, trivet_error *error) {
    static trivet_status (*const kinds[WORKLOAD_KINDS])(const request *, trivet_error *) = {
        search, score, assign, predict, cosine, grid, encode};
    request call = {.load = self,
                    .queries = numbers_from(ROWS + variant, batches[variant], DIMENSION),
                    .report = out_report};
    trivet_filter_init(&call.filter, sizeof call.filter);
    call.filter.forbid = (trivet_names){tags, variant % 2};
    trivet_results_init(&call.results, sizeof call.results);
    call.results.ids = out_answer->ids;
    call.results.scores = (float *)out_answer->values;
    memset(out_answer, 0, sizeof *out_answer);
    trivet_report_init(out_report, sizeof *out_report);
    return kinds[kind](&call, error);
}

trivet_status workload_call(const workload *self, workload_kind kind, size_t variant,
                            trivet_report *out_report, trivet_error *error) {
    answer found;
    TRIVET_TRY(ask(self, kind, variant, &found, out_report, error));
    const answer *right = &expected[kind][variant];
    if (memcmp(found.ids, right->ids, sizeof found.ids) != 0 ||
        memcmp(found.values, right->values, sizeof found.values) != 0)
        ck_abort_msg("call %d.%zu differs on %s", (int)kind, variant, out_report->device);
    return TRIVET_OK;
}

trivet_report workload_run(const workload *self, workload_kind kind, size_t variant) {
    trivet_report report;
    trivet_error error;
    if (workload_call(self, kind, variant, &report, &error) != TRIVET_OK)
        ck_abort_msg("call %d.%zu failed: %s", (int)kind, variant, error.message);
    return report;
}

trivet_runtime_options workload_options(const char *backend) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.retry_ms = 1;
    options.timeout_ms = 60000; /* PoCL compiles a kernel as it first runs it */
    return options;
}

workload workload_create(const trivet_runtime_options *options) {
    workload made = {0};
    trivet_error error;
    if (workload_build(&made, options, &error) != TRIVET_OK) ck_abort_msg("%s", error.message);
    return made;
}

void workload_draw(float *out_values, size_t count) {
    uint32_t state = 1;
    for (size_t at = 0; at < count; at++) {
        state = state * 1664525U + 1013904223U;
        out_values[at] = (float)(int32_t)state * 0x1p-31F;
    }
}

void workload_init(void) {
    write_encoder_folder();
    workload_draw(numbers, TRIVET_COUNT(numbers));
    const trivet_runtime_options options = workload_options("cpu");
    workload on_cpu = workload_create(&options);
    trivet_report report;
    for (workload_kind kind = 0; kind < WORKLOAD_KINDS; kind++)
        for (size_t variant = 0; variant < WORKLOAD_VARIANTS; variant++)
            ASSERT_OK(ask(&on_cpu, kind, variant, &expected[kind][variant], &report, NULL));
    workload_destroy(&on_cpu);
}

trivet_device_info workload_device(const workload *self, const char *backend) {
    trivet_device_info info;
    trivet_device_info_init(&info, sizeof info);
    for (size_t index = 0; strcmp(info.backend, backend) != 0; index++)
        ASSERT_OK(trivet_runtime_device(self->runtime, index, &info, NULL));
    return info;
}

/* Only a missing device is a reason to skip: one that is there and fails must fail the tests. The
 * calls fill the kernel caches, outside any test's time limit. */
static bool is_present(const char *backend) {
    const trivet_runtime_options options = workload_options(backend);
    workload load = {0};
    trivet_error error;
    answer unused;
    trivet_report report;
    workload_draw(numbers, TRIVET_COUNT(numbers));
    trivet_status status = workload_build(&load, &options, &error);
    const bool present = status == TRIVET_OK || !strstr(error.message, " is missing (");
    if (!present) (void)fprintf(stderr, "skipped: %s\n", error.message);
    for (size_t call = 0; status == TRIVET_OK && call < WORKLOAD_KINDS * WORKLOAD_VARIANTS; call++)
        status = ask(&load, (workload_kind)(call % WORKLOAD_KINDS), call / WORKLOAD_KINDS, &unused,
                     &report, NULL);
    workload_destroy(&load);
    return present;
}

int workload_require(const char *backend) {
    /* Every start of a real driver is slow, and these tests make hundreds. */
    if (setenv("CK_TIMEOUT_MULTIPLIER", "20", 0) != 0) return EXIT_FAILURE;
    if (!trivet_environment("TRIVET_TEST_REAL_GPU") && !faults_use_stand_in())
        faults_redirect("libcuda.", NULL);
    write_encoder_folder();
    const pid_t child = fork();
    if (!child) _exit(is_present(backend) ? 0 : SKIPPED);
    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status)) return EXIT_FAILURE;
    return status && trivet_environment("TRIVET_TEST_NO_SKIP") ? EXIT_FAILURE : WEXITSTATUS(status);
}
