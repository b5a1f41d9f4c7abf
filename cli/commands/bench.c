#include "cli/bench/bench.h"
#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/output_file.h"

#include <string.h>

enum { FULL_SECONDS = 60, QUICK_SECONDS = 15, MAX_SECONDS = 3600, MAX_K = 100000 };

typedef struct request {
    const char *output;
    run_settings settings;
    float seconds;
    size_t k;
    model_source model;
    table_file table;
} request;

static void check_only(bench *run, const command *self) {
    static const char *const words[] = {
        "workload",        "platform",     "energy",         "forward",     "predict",
        "search",          "score",        "assign",         "orchestrate", "grids",
        "copy_to_device",  "copy_to_host", "copy_on_device", "launch",      "matrix_product",
        "small_transfers", "overlap"};
    const trivet_names known = {words, LENGTH(words)};
    for (size_t at = 0; at < run->only.count; at++) {
        const char *word = run->only.items[at];
        if (text_find(word, known) == known.count)
            usage_error(self, "--only does not take \"%s\"%s", word,
                        text_suggest(run->memory, word, known));
    }
}

static void parse(bench *run, const command *self, char **words, request *asked) {
    model_source_init(&asked->model);
    option options[] = {
        OPTION("--output", "FILE", OUTPUT, &asked->output,
               "the JSON to write, which 'trivet report' reads", .required = true),
        OPTION("--quick", NULL, FLAG, &asked->settings.quick, "take 15 seconds, not 60"),
        OPTION("--seconds", "S", NUMBER, &asked->seconds, "or take this long"),
        RUN_OPTIONS(&asked->settings),
        OPTION("--only", "A,B,...", LIST, &run->only,
               "what to measure: workload, platform, energy, or names such as search and launch"),
        OPTION("--model", "FILE", INPUT, &asked->model.path,
               "your own model, in place of the usual workloads"),
        MODEL_OPTIONS(&asked->model),
        OPTION("--table", "FILE", INPUT, &asked->table.rows.path,
               "likewise your own vectors or saved table, whose rows are also the queries"),
        TENSOR_OPTION("--table-tensor", &asked->table.rows),
        OPTION("--metric", "NAME", CHOICE, &asked->table.metric,
               "cosine (the default), dot or euclidean", .choices = metric_words,
               .needs = "--table"),
        OPTION("--storage", "TYPE", CHOICE, &asked->table.storage,
               "float32 (the default) or float16", .choices = storage_words, .needs = "--table"),
        OPTION("-k", "N", COUNT, &asked->k, "results of each search (default: 10)"),
        {0}};
    session_parse(&run->session, self, words, options);
    check_only(run, self);
    if (run->session.options.always_shard || run->session.options.even_shares)
        usage_error(self,
                    "each device is measured alone, so --shard and --even-shares do not apply");
    options_refuse_overwrite(self, options, "input");
    if (!asked->k || asked->k > MAX_K) usage_error(self, "-k is from 1 to %d", MAX_K);
    run->budget = asked->settings.quick ? QUICK_SECONDS : FULL_SECONDS;
    if (!option_given(options, "--seconds")) return;
    if (asked->seconds <= 0 || asked->seconds > MAX_SECONDS)
        usage_error(self, "--seconds is above 0 and at most %d", MAX_SECONDS);
    run->budget = asked->seconds;
    asked->settings.quick = run->budget < LONG_RUN_SECONDS;
}

/* Loads the data on a CPU runtime before any GPU starts, so that a bad file is refused at once. */
static bool open_dataset(bench *run, request *asked) {
    session *on_cpu = &run->session;
    const trivet_runtime_options given = on_cpu->options;
    on_cpu->options.backend = "cpu";
    on_cpu->options.device = NULL;
    const bool is_open =
        session_start(on_cpu) && dataset_open(&run->data, on_cpu, &asked->model, &asked->table);
    trivet_runtime_destroy(on_cpu->runtime);
    on_cpu->runtime = NULL;
    on_cpu->options = given;
    return is_open;
}

static bool measure(bench *run, size_t k) {
    workloads_add(run, k);
    platform_add(run);
    if (!run->sweeps && !is_wanted(run, "energy", "energy"))
        return FAIL("--only leaves nothing to measure on these devices and files");
    const char *names = "";
    for (size_t at = 0; at < run->device_count; at++)
        if (device_is_measured(&run->devices[at]))
            names = arena_format(run->memory, "%s%s%s", names, *names ? ", " : "",
                                 run->devices[at].info.name);
    say("measuring %s", names);
    energy_measure_idle(run);
    schedule_run(run);
    /* Energy comes last in the file, but is measured first here, as a load may expose a failure. */
    energy_measure_loads(run);
    json_t *series = json_object_get(run->file, "series");
    json_t *energy = arena_keep(run->memory, json_copy(series));
    json_array_clear(series);
    results_add(run);
    (void)allocated(json_array_extend(series, energy) == 0 ? series : NULL);
    devices_close(run);
    for (size_t at = 0; at < run->device_count; at++)
        run_add_device(run->file, &run->devices[at].info);
    run_set_number(run->file, "seconds", seconds_now() - run->start);
    progress_clear();
    return true;
}

/* Prints each failed device and wrong answer. Returns true if there were none. */
static bool report_failures(const bench *run) {
    bool ok = true;
    for (const bench_device *each = run->devices; each < run->devices + run->device_count; each++)
        if (each->failure) ok = FAIL("%s failed: %s", each->info.name, each->failure);
    for (const sweep *each = run->sweeps; each; each = each->next)
        if (each->status == POINT_WRONG)
            ok = FAIL("%s was wrong in %s: %s", each->heading.device, each->heading.name,
                      each->reason);
    return ok;
}

static bool run_bench(const command *self, char **words) {
    bench run = {.memory = &run.session.memory, .start = seconds_now()};
    request asked = {.k = 10};
    parse(&run, self, words, &asked);
    run.file = run_create(run.memory, self, "trivet bench", &asked.settings);
    output_file output = {0};
    bool done = output_file_open(&output, asked.output) && open_dataset(&run, &asked) &&
                devices_open(&run) && measure(&run, asked.k);
    if (done) {
        run_print(run.file, output.stream);
        done = output_file_commit(&output);
    }
    if (done && strcmp(asked.output, "-") != 0) {
        summary_print(&run);
        done = session_flush(&run.session);
    }
    done = done && report_failures(&run);
    output_file_close(&output);
    devices_close(&run);
    dataset_close(&run.data);
    session_end(&run.session);
    return done;
}

const command bench_command = {
    .name = "bench",
    .summary = "Check and time workloads, copies and energy on every device",
    .synopsis = "[--quick] --output FILE [OPTION]...",
    .details = "The CPU is always measured, since its answers are the reference. If a device\n"
               "fails or answers wrongly, the file says so and the exit status is 1.\n\n"
               "examples:\n"
               "  trivet bench --label desk --price 0.4 --output run.json\n"
               "  trivet bench --quick --model mlp.onnx --table table.npy --output run.json\n",
    .run = run_bench};
