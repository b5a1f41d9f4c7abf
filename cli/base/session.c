#include "cli/base/session.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"

#include <string.h>

enum { BATCH_BYTES = 16 << 20, MAX_BATCH_ITEMS = 1 << 16 };

const char *const metric_words[] = {[TRIVET_METRIC_COSINE] = "cosine",
                                    [TRIVET_METRIC_DOT] = "dot",
                                    [TRIVET_METRIC_EUCLIDEAN] = "euclidean",
                                    NULL};
const char *const storage_words[] = {"float32", "float16", NULL};

trivet_type storage_of(choice storage) { return storage.index ? TRIVET_FLOAT16 : TRIVET_FLOAT32; }

static void forward_log(void *user_data, trivet_log_level level, const char *message) {
    const session *run = user_data;
    if (level == TRIVET_LOG_WARNING)
        say("warning: %s", message);
    else if (run->verbose)
        say("%s", message);
}

void session_parse(session *run, const command *self, char **words, option *own) {
    run->command = self;
    trivet_report_init(&run->report, sizeof run->report);
    trivet_runtime_options *options = &run->options;
    trivet_runtime_options_init(options, sizeof *options);
    options->on_log = forward_log;
    options->user_data = run;
    /* This program has no signal stack for AMX's larger frames to overflow. */
    options->use_amx = true;
    option shared[] = {
        OPTION("--json", NULL, FLAG, &run->json, "print one JSON object a line, not a table"),
        OPTION("--backend", "NAME", TEXT, &options->backend,
               "auto (the default), cuda, opencl or cpu; or a strict order of fallback, such as "
               "cuda,cpu"),
        OPTION("--device", "NAME", TEXT, &options->device,
               "one that 'trivet devices' lists, such as cuda:1, which implies its backend; or "
               "several that share the work, such as cuda:0,cuda:1,cpu; or all"),
        OPTION("--device-memory", "SIZE", BYTES, &options->device_memory_bytes,
               "the most to take of each GPU's memory, such as 512M or 8G"),
        OPTION("--shard", NULL, FLAG, &options->always_shard,
               "spread a table's rows over the devices even if it fits each", .needs = "--device"),
        OPTION("--even-shares", NULL, FLAG, &options->even_shares,
               "give the devices equal parts, whatever their speeds", .needs = "--device"),
        OPTION("--threads", "N", COUNT, &options->threads, "CPU threads (default: every core)"),
        OPTION("--cpu-kernel", "NAME", TEXT, &options->cpu_kernel,
               "one that 'trivet devices' lists (default: the fastest)"),
        OPTION("--verbose", NULL, FLAG, &run->verbose, "tell what the runtime does"),
        ranks_option,
        {0}};
    options_parse(self, words, own, shared, &run->memory);
    /* Imply the device's backend: under auto, a short command would end before a GPU started. */
    const char *colon = options->device ? strchr(options->device, ':') : NULL;
    if (colon && !strchr(options->device, ',') && !option_given(shared, "--backend"))
        options->backend =
            arena_copy(&run->memory, options->device, (size_t)(colon - options->device));
}

bool session_start(session *run) {
    if (!ranks_place(run)) return false;
    trivet_error error;
    const trivet_status status = trivet_runtime_create(&run->options, &run->runtime, &error);
    if (status == TRIVET_ERROR_ARGUMENT || status == TRIVET_ERROR_LIMIT)
        usage_error(run->command, "%s", error.message);
    return succeeded(status, &error, NULL);
}

void session_end(session *run) {
    progress_clear();
    trivet_runtime_destroy(run->runtime);
    text_table_free(&run->table);
    arena_free(&run->memory);
}

static const char *explain(trivet_reason reason) {
    switch (reason) {
    case TRIVET_REASON_FASTER:
        return "; work this small is fastest there";
    case TRIVET_REASON_WARMING:
        return ", without waiting for a GPU";
    case TRIVET_REASON_SET_ASIDE:
        return ", because a preferred device is set aside";
    case TRIVET_REASON_FAILED:
        return ", because a preferred device failed";
    case TRIVET_REASON_NO_MEMORY:
        return ", because a preferred device had too little memory";
    case TRIVET_REASON_TIMEOUT:
        return ", because a preferred device timed out";
    case TRIVET_REASON_INEXACT:
        return ", because a preferred device lacks exact arithmetic";
    default:
        return "";
    }
}

bool session_computed(session *run, trivet_status status, const trivet_error *error) {
    if (!succeeded(status, error, NULL)) return false;
    const trivet_report *now = &run->report;
    const bool same_device =
        run->announced.device && strcmp(now->device, run->announced.device) == 0;
    const bool fell_back =
        now->reason >= TRIVET_REASON_SET_ASIDE && now->reason <= TRIVET_REASON_INEXACT;
    if (*now->device && (!same_device || (fell_back && now->reason != run->announced.reason))) {
        say("ran on %s%s", now->device, explain(now->reason));
        run->announced = *now;
    }
    return true;
}

bool session_flush(session *run) {
    text_table_print(&run->table);
    return flush_output();
}

size_t batch_size(size_t item_bytes) {
    const size_t items = BATCH_BYTES / (item_bytes + 1) + 1;
    return items < MAX_BATCH_ITEMS ? items : MAX_BATCH_ITEMS;
}

void model_source_init(model_source *source) {
    trivet_model_load_options_init(&source->load, sizeof source->load);
    trivet_model_options_init(&source->options, sizeof source->options);
    source->load.model = &source->options;
}

bool session_load_model(session *run, model_source *source, trivet_model **out_model) {
    if (!ranks_check_shared(source->path)) return false;
    trivet_error error;
    const char *path = strcmp(source->path, "-") == 0 ? "/dev/stdin" : source->path;
    const trivet_status status =
        trivet_model_load(run->runtime, path, &source->load, out_model, &error);
    if (succeeded(status, &error, NULL)) return true;
    /* Add hints that name the program's options, which the library does not know. */
    if (strstr(error.message, "give one for each"))
        say("for example: --activations relu,relu,none");
    if (strstr(error.message, "layers to run")) say("for example: --layers hidden,output");
    if (strstr(error.message, "name the output")) say("give the name to --output-name");
    return false;
}
