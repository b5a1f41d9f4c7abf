/* Cancels each kind of long call at its Nth check. It must then say so or give its usual answer,
 * and it may neither leak nor change anything. */
#include "tests/cancel/countdown.h"
#include "tests/dispatch/allocations.h"
#include "tests/encoder/tiny.h"
#include "tests/unit/objects.h"

#include <xxhash.h>
#include <zip.h>

enum { WIDTH = 512, ROWS = 2048, AGENTS = 96, SKILLS = 3, SKILL_WIDTH = 4, TEXTS = 200 };

static float numbers[ROWS * WIDTH], outputs[ROWS * WIDTH];

/* What a call works on. */
static trivet_runtime *runtime;
static trivet_roster *roster;
static const char *path;

/* Makes its call, and leaves its answer in `outputs`. */
typedef trivet_status long_call(void);

static trivet_status predict_with(trivet_model *model, size_t rows) {
    const trivet_matrix inputs = trivet_matrix_of(numbers, rows, trivet_model_input_width(model));
    const trivet_status status = trivet_model_predict(model, &inputs, NULL, outputs, &why);
    trivet_model_destroy(model);
    return status;
}

/* Its steps are large enough to be cut into pieces. */
static trivet_status predict(size_t rows) {
    trivet_step steps[2];
    for (size_t at = 0; at < 2; at++) trivet_step_init(&steps[at], sizeof *steps);
    steps[0].weights = trivet_matrix_of(numbers, ROWS, ROWS);
    steps[0].weights.row_stride = sizeof(float);
    steps[1].weights = trivet_matrix_of(numbers, 8, ROWS);
    trivet_model *model = NULL;
    TRIVET_TRY(trivet_model_create(runtime, ROWS, steps, 2, NULL, &model, &why));
    return predict_with(model, rows);
}

static trivet_status predict_few(void) { return predict(4); }
static trivet_status predict_many(void) { return predict(200); }

static trivet_status load_model(void) {
    trivet_model *model = NULL;
    TRIVET_TRY(trivet_model_load(runtime, path, NULL, &model, &why));
    return predict_with(model, 2);
}

static trivet_status cosine_pairs(void) {
    const trivet_matrix a = trivet_matrix_of(numbers, ROWS - 1, WIDTH);
    const trivet_matrix b = trivet_matrix_of(numbers + WIDTH, ROWS - 1, WIDTH);
    return trivet_cosine_pairs(runtime, &a, &b, NULL, outputs, &why);
}

static trivet_status cosine_all_pairs(void) {
    const trivet_matrix a = trivet_matrix_of(numbers, WIDTH, 64);
    const trivet_matrix b = trivet_matrix_of(numbers, ROWS, 64);
    return trivet_cosine_all_pairs(runtime, &a, &b, NULL, outputs, &why);
}

static trivet_status turn_grids(void) {
    trivet_grid grids[16];
    for (size_t at = 0; at < TRIVET_COUNT(grids); at++)
        grids[at] = trivet_grid_of((const uint8_t *)numbers + at, 300, 200);
    trivet_grid_pipeline *pipeline = NULL;
    TRIVET_TRY(trivet_grid_pipeline_parse("transpose", &pipeline, &why));
    const trivet_status status = trivet_grid_run(runtime, pipeline, grids, TRIVET_COUNT(grids),
                                                 NULL, (uint8_t *)outputs, &why);
    trivet_grid_pipeline_destroy(pipeline);
    return status;
}

static trivet_status load_and_encode(void) {
    static const char words[] = "refund me for the order that was late, and then water the plants";
    trivet_text texts[TEXTS];
    for (size_t at = 0; at < TEXTS; at++) texts[at] = (trivet_text){words, 1 + at % strlen(words)};
    trivet_encoder *encoder = NULL;
    TRIVET_TRY(trivet_encoder_load(runtime, path, NULL, &encoder, &why));
    const trivet_status status = trivet_encoder_encode(encoder, texts, TEXTS, NULL, outputs, &why);
    trivet_encoder_destroy(encoder);
    return status;
}

static trivet_status read_file(void) {
    trivet_reader *reader = NULL;
    TRIVET_TRY(trivet_reader_create(path, NULL, &reader, &why));
    trivet_matrix rows;
    trivet_status status = trivet_reader_read(reader, TRIVET_ALL_ROWS, &rows, &why);
    if (status == TRIVET_OK) status = trivet_matrix_copy(&rows, outputs, &why);
    trivet_reader_destroy(reader);
    return status;
}

/* All the tasks want the same agents, so the solver needs its auction too. */
static trivet_status assign_optimally(void) {
    trivet_id ids[AGENTS];
    float vectors[AGENTS][SKILL_WIDTH];
    for (size_t at = 0; at < AGENTS; at++) {
        ids[at] = at;
        for (size_t column = 0; column < SKILL_WIDTH; column++)
            vectors[at][column] = 20 + numbers[at * SKILL_WIDTH + column];
    }
    DECLARE(trivet_tasks, tasks);
    tasks.count = AGENTS;
    tasks.ids = ids;
    tasks.vectors = trivet_matrix_of(*vectors, AGENTS, SKILL_WIDTH);
    DECLARE(trivet_assign_options, options);
    options.optimal = true;
    DECLARE(trivet_results, results);
    results.scores = outputs;
    return trivet_roster_assign(roster, &tasks, NULL, &options, &results, &why);
}

static trivet_status evaluate(void) {
    trivet_evaluation *figures = NULL;
    TRIVET_TRY(trivet_roster_evaluate(roster, NULL, NULL, NULL, NULL, &figures, &why));
    trivet_json_write_evaluation(figures, NULL, (char *)outputs, sizeof outputs);
    trivet_evaluation_destroy(figures);
    return TRIVET_OK;
}

static trivet_status fit(void) {
    trivet_roster *fitted = NULL;
    trivet_fit_summary *summary = NULL;
    TRIVET_TRY(trivet_roster_fit(roster, NULL, NULL, NULL, &fitted, &summary, &why));
    trivet_json_write_fit_summary(summary, (char *)outputs, sizeof outputs);
    trivet_fit_summary_destroy(summary);
    trivet_roster_destroy(fitted);
    return TRIVET_OK;
}

static void open_objects(size_t threads) {
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = threads;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    trivet_agent agents[AGENTS];
    for (size_t at = 0; at < AGENTS; at++) {
        trivet_agent_init(&agents[at], sizeof *agents);
        agents[at].id = at;
        agents[at].vectors = trivet_matrix_of(numbers + at * WIDTH, SKILLS, SKILL_WIDTH);
        agents[at].capacity = 1;
    }
    ASSERT_OK(trivet_roster_create(runtime, SKILL_WIDTH, NULL, &roster, NULL));
    ASSERT_OK(trivet_roster_insert(roster, agents, AGENTS, NULL));
}

/* With NULL it sets no check. Returns the answer's hash, or 0 if the call was cancelled. */
static uint64_t run_once(long_call *call, size_t threads, countdown *check, size_t spared) {
    const size_t outstanding = allocations_outstanding();
    open_objects(threads);
    memset(outputs, 0, sizeof outputs);
    if (check) cancel_after(check, spared);
    const trivet_status status = call();
    stop_cancelling();
    ck_assert_msg(status == TRIVET_OK || (status == TRIVET_ERROR_CANCELLED && check &&
                                          check->runs > spared && strstr(why.message, "cancelled")),
                  "check %zu: %s", spared, why.message);
    if (status != TRIVET_OK) ck_assert_uint_eq(hold_count(roster), 0);
    trivet_roster_destroy(roster);
    trivet_runtime_destroy(runtime);
    ck_assert_msg(allocations_outstanding() == outstanding, "check %zu: a leak", spared);
    return status == TRIVET_OK ? XXH3_64bits(outputs, sizeof outputs) : 0;
}

static void fill_numbers(void) {
    unsigned short state[3] = {1, 2, 3};
    for (size_t at = 0; at < TRIVET_COUNT(numbers); at++)
        numbers[at] = (float)erand48(state) - 0.5F;
}

/* Takes up to `most` of the checks, evenly spread. On one thread, each of them must end the call.
 */
static void sweep(long_call *call, size_t most) {
    fill_numbers();
    const uint64_t usual = run_once(call, 1, NULL, 0);
    countdown check;
    for (size_t threads = 1; threads <= 2; threads++) {
        ck_assert_uint_eq(run_once(call, threads, &check, SIZE_MAX), usual);
        const size_t runs = check.runs;
        if (threads == 1) ck_assert_uint_gt(runs, 4);
        for (size_t spared = 0; spared < runs; spared += trivet_divide_up(runs, most)) {
            const uint64_t hash = run_once(call, threads, &check, spared);
            ck_assert_msg(!hash || (hash == usual && check.runs <= spared),
                          "check %zu of %zu was ignored", spared, runs);
        }
    }
}

START_TEST(predictions) {
    sweep(predict_few, 12);
    sweep(predict_many, 30);
}

START_TEST(cosines_and_grids) {
    sweep(cosine_pairs, 20);
    sweep(cosine_all_pairs, 20);
    sweep(turn_grids, 20);
}

START_TEST(loading_an_encoder_and_encoding) {
    tiny_model *model = tiny_create(NULL);
    tiny_write(model, path = "tiny");
    tiny_destroy(model);
    sweep(load_and_encode, 100);
}

START_TEST(loading_models) {
    path = saved_file(1, "model");
    sweep(load_model, 50);
    char onnx[PATH_MAX];
    (void)snprintf(onnx, sizeof onnx, "%.*s/cli/models/exports/keras2.onnx",
                   (int)(strstr(path, "/saved/version") - path), path);
    path = onnx;
    sweep(load_model, 100);
}

static trivet_status write_file(void) {
    const trivet_matrix rows = trivet_matrix_of(numbers, ROWS, WIDTH);
    trivet_writer *writer = NULL;
    TRIVET_TRY(trivet_writer_create(path, WIDTH, NULL, &writer, &why));
    trivet_status status = trivet_writer_write(writer, &rows, &why);
    if (status == TRIVET_OK) status = trivet_writer_commit(writer, &why);
    trivet_writer_destroy(writer);
    return status;
}

/* The last write is cancelled, and must leave the file whole. */
START_TEST(writing_and_reading_files) {
    path = "rows.npy";
    sweep(write_file, 4);
    sweep(read_file, 50);

    zip_t *archive = zip_open("rows.npz", ZIP_CREATE, NULL);
    ck_assert_int_eq(zip_file_add(archive, path, zip_source_file(archive, path, 0, -1), 0), 0);
    ck_assert_int_eq(zip_close(archive), 0);
    path = "rows.npz";
    sweep(read_file, 50);
}

START_TEST(an_optimal_assignment) { sweep(assign_optimally, 100); }

START_TEST(evaluating_and_fitting) {
    sweep(evaluate, 100);
    sweep(fit, 30);
}

UNIT_MAIN("cancelling calls", predictions, cosines_and_grids, loading_an_encoder_and_encoding,
          loading_models, writing_and_reading_files, an_optimal_assignment, evaluating_and_fitting)
