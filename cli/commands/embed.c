#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/values.h"
#include "cli/commands/commands.h"
#include "cli/input/encoder_source.h"
#include "cli/input/notes.h"
#include "cli/input/records.h"
#include "cli/output/output_file.h"
#include "cli/output/row_output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Batches grow, so that the first answers come soon and a GPU still gets enough to do. */
enum { FIRST_RECORDS = 4, GROWTH = 8, MOST_TEXTS = 4096, MOST_DECIMALS = 9 };

static const char *const role_words[] = {"query", "document", NULL};
static const trivet_text_role roles[] = {TRIVET_TEXT_QUERY, TRIVET_TEXT_DOCUMENT};

typedef struct embed_job {
    session run;
    encoder_source source;
    const char *path, *output_path;
    choice role;
    size_t decimals; /* 0 to keep all */
    key_choices keys;
    records input;
    line_notes notes;
    size_t dimension, text_count;
    row_output array; /* its path is NULL if the output is JSON Lines */
    output_file output;
    line_buffer line;
} embed_job;

/* Adding 0 turns -0 into 0, which is shorter to print. */
static void round_values(float *values, size_t count, size_t decimals) {
    const double scale = pow(10, (double)decimals);
    for (size_t at = 0; at < count; at++)
        values[at] = (float)(rint(values[at] * scale) / scale + 0);
}

/* Returns whether all the record's texts have vectors. Unknown tokens do get the model's vector. */
static bool note_record(embed_job *job, const trivet_json_texts *batch, size_t record,
                        const trivet_text_verdict *verdicts) {
    const size_t faults = job->notes.faults;
    for (size_t at = batch->starts[record]; at < batch->starts[record + 1]; at++)
        (verdicts[at] == TRIVET_TEXT_UNKNOWN ? notes_warn_of_text : notes_add_text)(
            &job->notes, job->source.encoder, batch->lines[record], verdicts[at]);
    return job->notes.faults == faults;
}

static bool write_batch(embed_job *job, const trivet_json_texts *batch, const float *values,
                        const trivet_text_verdict *verdicts) {
    const trivet_matrix vectors = trivet_matrix_of(values, batch->texts.count, job->dimension);
    line_buffer *line = &job->line;
    for (size_t record = 0; record < batch->count; record++) {
        const trivet_matrix *own = note_record(job, batch, record, verdicts) ? &vectors : NULL;
        while (!job->array.path &&
               !line_print(line,
                           trivet_json_write_embedded(batch, record, own, line->text, line->room)))
            continue;
    }
    return !job->array.path || rows_write(&job->run, &job->array, values, vectors.rows);
}

static bool embed_batch(embed_job *job, const trivet_json_texts *batch) {
    const size_t count = batch->texts.count;
    arena memory = {0};
    float *values = arena_take(&memory, count, job->dimension * sizeof *values);
    trivet_encode_options options;
    trivet_encode_options_init(&options, sizeof options);
    if (job->role.given) options.role = roles[job->role.index];
    options.verdicts = arena_take(&memory, count, sizeof *options.verdicts);
    options.report = &job->run.report;
    trivet_error error;
    const trivet_status status = trivet_encoder_encode(job->source.encoder, batch->texts.items,
                                                       count, &options, values, &error);
    if (job->decimals) round_values(values, count * job->dimension, job->decimals);
    const bool ok = session_computed(&job->run, status, &error) &&
                    write_batch(job, batch, values, options.verdicts);
    job->text_count += count;
    arena_free(&memory);
    return ok;
}

/* Holds the place of a record that could not be read. False if no more can be read either. */
static bool answer_fault(embed_job *job, const trivet_error *error) {
    const trivet_json_fault *fault = trivet_json_reader_fault(job->input.reader);
    if (!fault || !fault->is_skipped) return FAIL("%s: %s", job->input.name, error->message);
    notes_add_fault(&job->notes, fault->message, "");
    job->text_count++;
    arena memory = {0};
    bool ok = true;
    if (job->array.path) {
        ok = rows_write(&job->run, &job->array, arena_take(&memory, job->dimension, sizeof(float)),
                        1);
    } else {
        putchar('{');
        if (fault->id.kind != TRIVET_ID_NONE) printf("\"id\":%s,", id_json(&memory, fault->id));
        printf("\"embedding\":null,\"error\":");
        print_string(fault->message);
        puts("}");
    }
    arena_free(&memory);
    return ok;
}

/* A record may have many texts, so the last batch shows how many records make enough. */
static size_t next_size(size_t most, const trivet_json_texts *last) {
    if (!last->texts.count) return most;
    const size_t enough = (MOST_TEXTS * last->count + last->texts.count - 1) / last->texts.count;
    return most * GROWTH < enough ? most * GROWTH : enough;
}

static bool embed_all(embed_job *job) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.most = FIRST_RECORDS;
    options.waits = false;
    for (;;) {
        const trivet_json_texts *batch = NULL;
        trivet_error error;
        const trivet_status status =
            trivet_json_read_texts(job->input.reader, &options, &batch, &error);
        if (status == TRIVET_OK && !batch->count) return true;
        if (batch->count && !embed_batch(job, batch)) return false;
        options.most = next_size(options.most, batch);
        const bool goes_on = status == TRIVET_OK || answer_fault(job, &error);
        if (!flush_output() || !goes_on) return false;
    }
}

static bool open_output(embed_job *job) {
    job->notes.name = job->input.name;
    job->array.columns = job->dimension = trivet_encoder_describe(job->source.encoder)->dimension;
    if (job->array.path) return rows_open(&job->run, &job->array, TRIVET_ALL_ROWS);
    if (!output_file_take_printed(&job->output, job->output_path)) return false;
    progress_yield_to_results();
    return true;
}

/* A bad line fails the command only now, when every other line has its vector. If all were bad, it
 * was the wrong file, and an older output stays. */
static bool finish(embed_job *job) {
    if (!job->text_count) say("warning: %s: holds no texts", job->input.name);
    const bool is_clean = notes_finish(&job->notes, job->text_count, "texts");
    if (!is_clean && job->notes.faults == job->text_count) return false;
    return rows_commit(&job->array) && output_file_commit_printed(&job->output) && is_clean;
}

static bool names_json(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && (strcasecmp(suffix, ".jsonl") == 0 || strcasecmp(suffix, ".json") == 0 ||
                      strcasecmp(suffix, ".ndjson") == 0);
}

static void parse(embed_job *job, const command *self, char **words) {
    option options[] = {
        OPTION("FILE", NULL, INPUT, &job->path,
               "JSON, CSV, or a text on each line (default: -, which is standard input)"),
        TEXT_KEY_OPTION(&job->keys),
        ENCODER_OPTIONS(&job->source),
        OPTION("--as", "ROLE", CHOICE, &job->role,
               "query or document: which prefix the texts get (default: neither)",
               .choices = role_words),
        OPTION("--decimals", "N", COUNT, &job->decimals,
               "round each number, for smaller files (default: keep every bit)"),
        OPTION("--output", "FILE", OUTPUT, &job->output_path,
               "write a .npy file with a row for each text; or JSON Lines, if the name ends in "
               ".jsonl or --json is given"),
        {0}};
    session_parse(&job->run, self, words, options);
    if (option_given(options, "--decimals") && (!job->decimals || job->decimals > MOST_DECIMALS))
        usage_error(self, "--decimals takes 1 to %d", MOST_DECIMALS);
    if (!job->role.given && (job->source.query_prefix || job->source.document_prefix))
        usage_error(self, "a prefix needs --as query or --as document");
    if (job->output_path && !job->run.json && !names_json(job->output_path))
        job->array.path = job->output_path;
    rows_check_usage(&job->run, &job->array);
    options_refuse_overwrite(self, options, "input");
}

static bool run_embed(const command *self, char **words) {
    embed_job job = {.path = "-"};
    parse(&job, self, words);
    const bool done = session_start(&job.run) &&
                      records_open(&job.input, job.path, (file_keys){.choices = &job.keys}) &&
                      encoder_load(&job.source, job.run.runtime, NULL) && open_output(&job) &&
                      embed_all(&job) && finish(&job);
    rows_close(&job.array);
    output_file_close(&job.output);
    records_close(&job.input);
    free(job.line.text);
    encoder_close(&job.source);
    session_end(&job.run);
    return done;
}

const command embed_command = {
    .name = "embed",
    .summary = "Turn texts into vectors",
    .synopsis = "[FILE] [--encoder NAME|FOLDER] [--output FILE] [OPTION]...",
    .details =
        "Prints each record with \"embedding\" added. A \"text\" that is a list gets a list\n"
        "of vectors. A pipe is answered line by line. An empty or unreadable text gets\n"
        "null, or zeros in a .npy file, and makes the exit status 1.\n\n"
        "A model is fetched on first use, into Hugging Face's cache. HF_HOME,\n"
        "HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE apply.\n\n"
        "examples:\n"
        "  trivet embed tasks.jsonl > tasks.vectors.jsonl\n"
        "  trivet embed pages.jsonl --encoder intfloat/e5-small-v2 --as document \\\n"
        "      --document-prefix 'passage: ' --output pages.npy\n",
    .run = run_embed};
