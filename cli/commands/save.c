#include "cli/base/message.h"
#include "cli/commands/commands.h"
#include "cli/input/agents.h"
#include "cli/input/row_names.h"

#include <string.h>
#include <unistd.h>

typedef struct save_job {
    session run;
    encoder_source encoder;
    bool has_no_encoder;
    key_choices keys;
    table_file table;
    agent_file agents;
    model_source source;
    const char *output;
    trivet_model *model;
} save_job;

static bool check_unsaved(const char *path) {
    return !saved_is_at(path) || FAIL("%s: is already a file that Trivet saved", path);
}

static bool save_table(save_job *job) {
    table_file *file = &job->table;
    trivet_error error;
    return (file->rows.tensor || check_unsaved(file->rows.path)) &&
           table_open(file, job->run.runtime) &&
           row_names_check_attributes(file, "--attribute", &job->run.memory) &&
           table_fill(file, NULL, 0, NULL) &&
           succeeded(trivet_table_save(file->table, saved_output_path(job->output), &error), &error,
                     NULL);
}

static bool save_roster(save_job *job) {
    agent_file *agents = &job->agents;
    agents->storage = job->table.storage;
    agents->encoder = job->has_no_encoder ? NULL : &job->encoder;
    trivet_error error;
    return check_unsaved(agents->path) && agents_read(agents, job->run.runtime, AGENTS_TO_SAVE) &&
           succeeded(trivet_roster_save(agents->roster, saved_output_path(job->output), &error),
                     &error, NULL);
}

static bool save_model(save_job *job) {
    trivet_error error;
    return session_load_model(&job->run, &job->source, &job->model) &&
           succeeded(trivet_model_save(job->model, saved_output_path(job->output), &error), &error,
                     NULL);
}

static void parse(save_job *job, const command *self, char **words) {
    model_source_init(&job->source);
    option options[] = {
        OPTION("--table", "FILE", INPUT, &job->table.rows.path, "texts or vectors, as for search"),
        TABLE_OPTIONS(&job->table),
        OPTION("--attribute", "KEY", EACH, &job->table.attributes,
               "a key or column of numbers to keep, for the --range of search", .needs = "--table"),
        OPTION("--agents", "FILE", INPUT, &job->agents.path, "as for route"),
        KEY_OPTIONS(&job->keys),
        OPTION("--no-encoder", NULL, FLAG, &job->has_no_encoder,
               "leave the agents' texts unencoded, for routing by attributes alone",
               .needs = "--agents"),
        BLEND_OPTION(&job->agents),
        ENCODER_OPTIONS(&job->encoder),
        STORAGE_OPTION(&job->table.storage),
        OPTION("--model", "FILE", INPUT, &job->source.path, "a model, as for predict"),
        MODEL_OPTIONS(&job->source),
        OPTION("--output", "FILE", OUTPUT, &job->output, "the safetensors file to write",
               .required = true),
        {0}};
    session_parse(&job->run, self, words, options);
    if (!!job->table.rows.path + !!job->agents.path + !!job->source.path != 1)
        usage_error(self, "give one of --table, --agents and --model");
    if (job->source.path && job->table.storage.given)
        usage_error(self, "--storage needs --table or --agents");
    if (job->agents.blend.given && !job->agents.path) usage_error(self, "--blend needs --agents");
    if (job->encoder.model && (job->source.path || job->has_no_encoder))
        usage_error(self, "--encoder does not go with %s",
                    job->source.path ? "--model" : "--no-encoder");
    options_refuse_overwrite(self, options, "input");
    if (strcmp(job->output, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error(self, "a saved file is not for a terminal: give --output a path");
}

static bool run_save(const command *self, char **words) {
    save_job job = {.table.encoder = &job.encoder,
                    .table.keys.choices = &job.keys,
                    .agents.keys.choices = &job.keys};
    parse(&job, self, words);
    bool (*save)(save_job *) = job.agents.path ? save_roster : save_table;
    const bool done = session_start(&job.run) && (job.source.path ? save_model : save)(&job);
    trivet_model_destroy(job.model);
    agents_free(&job.agents);
    table_close(&job.table);
    encoder_close(&job.encoder);
    session_end(&job.run);
    return done;
}

const command save_command = {
    .name = "save",
    .summary = "Save a table, a roster or a model as one checked file",
    .synopsis = "(--table | --agents | --model) FILE --output FILE [OPTION]...",
    .details = "The other commands take the file in place of the one that it was made from,\n"
               "and C and Python load it. Texts are encoded, and the file records the encoder.\n"
               "A FILE of - is standard input or output.\n\n"
               "examples:\n"
               "  trivet save --table films.npy --meta films.jsonl --storage float16 \\\n"
               "      --output films.safetensors\n"
               "  trivet save --agents agents.jsonl --output roster.safetensors\n"
               "  trivet save --model policy.onnx --output-name mean --output policy.safetensors\n",
    .run = run_save};
