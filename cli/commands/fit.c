#include "cli/base/message.h"
#include "cli/base/values.h"
#include "cli/commands/commands.h"
#include "cli/input/labelled_tasks.h"
#include "cli/input/saved.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct fit_job {
    session run;
    encoder_source encoder;
    key_choices keys;
    agent_file agents;
    labelled_file labelled;
    trivet_fit_options options;
    const char *output;
    trivet_roster *fitted;
    trivet_fit_summary *summary;
} fit_job;

static bool fit(fit_job *job) {
    const labelled_file *file = &job->labelled;
    job->options.verdicts = file->verdicts;
    trivet_error error;
    if (!succeeded(trivet_roster_fit(job->agents.roster, file->tasks, file->labels, &job->options,
                                     &job->fitted, &job->summary, &error),
                   &error, job->agents.name))
        return false;
    labelled_warn(file, &job->agents, job->summary->bad_inputs, "they were not used");
    return succeeded(trivet_roster_save(job->fitted, saved_output_path(job->output), &error),
                     &error, NULL);
}

static const char *rule_name(arena *memory, const trivet_fit_candidate *rule) {
    if (rule->kind == TRIVET_RULE_HEAD)
        return arena_format(memory, "head, regularisation %g", rule->setting);
    return isnan(rule->setting) ? "default blend" : arena_format(memory, "blend %g", rule->setting);
}

static const char *percent(arena *memory, double share) {
    return isnan(share) ? NULL : arena_format(memory, "%.1f%%", 100 * share);
}

static void print_candidates(const trivet_fit_summary *summary, text_table *table, arena *memory) {
    text_table_add_column(table, "rule", COLUMN_LEFT);
    text_table_add_column(table, "accuracy", COLUMN_RIGHT);
    text_table_add_column(table, "gain", COLUMN_RIGHT);
    text_table_add_column(table, "least score", COLUMN_RIGHT);
    text_table_add_column(table, "", COLUMN_LEFT);
    const double given = summary->given_accuracy;
    if (!isnan(given)) {
        text_table_add_text(table, "as given");
        text_table_add_text(table, percent(memory, given));
        text_table_end_row(table);
    }
    for (size_t at = 0; at < summary->candidate_count; at++) {
        const trivet_fit_candidate *rule = &summary->candidates[at];
        text_table_add_text(table, rule_name(memory, rule));
        text_table_add_text(table, percent(memory, rule->accuracy));
        text_table_add_text(
            table,
            isnan(given) ? NULL : arena_format(memory, "%+.1f", 100 * (rule->accuracy - given)));
        if (isfinite(rule->min_score))
            text_table_add_score(table, rule->min_score);
        else
            text_table_add_text(table, NULL);
        text_table_add_text(table, at == summary->chosen ? "chosen" : NULL);
    }
    text_table_print(table);
}

static void print_summary(const trivet_fit_summary *summary, session *run) {
    arena *memory = &run->memory;
    const trivet_fit_candidate *chosen = &summary->candidates[summary->chosen];
    printf("Chose: %s", rule_name(memory, chosen));
    if (isfinite(chosen->min_score)) printf(", with a least score of %.4f", chosen->min_score);
    printf(". Skills: %zu given, %zu added from tasks.\n", summary->skill_count,
           summary->added_count);
    if (summary->folds) {
        printf("Cross-validated on %zu held-out examples", summary->held_out);
        if (summary->null_count)
            printf(", with null tasks weighted to %s", percent(memory, summary->null_share));
        printf(":\n\n");
        print_candidates(summary, &run->table, memory);
    }
    for (size_t at = 0; at < summary->notes.count; at++)
        printf("%sNote: %s.\n", at ? "" : "\n", summary->notes.items[at]);
}

static void print_json(const trivet_fit_summary *summary) {
    line_buffer line = {0};
    while (!line_print(&line, trivet_json_write_fit_summary(summary, line.text, line.room)))
        continue;
    free(line.text);
}

static void parse(fit_job *job, const command *self, char **words) {
    trivet_fit_options_init(&job->options, sizeof job->options);
    option options[] = {
        OPTION("--agents", "FILE", INPUT, &job->agents.path, "as for route", .required = true),
        OPTION("--tasks", "FILE", INPUT, &job->labelled.path,
               "labelled tasks, as for evaluate, to learn from as well"),
        KEY_OPTIONS(&job->keys),
        OPTION("--null-share", "S", NUMBER, &job->options.null_share,
               "the share of real tasks that no agent should take (default: that in --tasks, "
               "or 0.2 if most of those are null)",
               .needs = "--tasks"),
        OPTION("--output", "FILE", OUTPUT, &job->output, "the safetensors file to write",
               .required = true),
        BLEND_OPTION(&job->agents),
        ENCODER_OPTIONS(&job->encoder),
        STORAGE_OPTION(&job->agents.storage),
        {0}};
    session_parse(&job->run, self, words, options);
    job->agents.keys = (file_keys){&job->keys, job->labelled.path ? KEY_ALL : 0};
    if (job->options.null_share <= 0 || job->options.null_share >= 1)
        usage_error(self, "--null-share must be above 0 and below 1");
    if (strcmp(job->output, "-") == 0)
        usage_error(self, "standard output is for the summary: give --output a path");
    options_refuse_overwrite(self, options, "input");
}

static bool run_fit(const command *self, char **words) {
    fit_job job = {.agents.encoder = &job.encoder};
    parse(&job, self, words);
    const bool done = session_start(&job.run) &&
                      agents_read(&job.agents, job.run.runtime, AGENTS_BY_SIMILARITY) &&
                      labelled_read(&job.labelled, &job.run, &job.agents, NULL) && fit(&job);
    if (done && job.run.json)
        print_json(job.summary);
    else if (done)
        print_summary(job.summary, &job.run);
    trivet_fit_summary_destroy(job.summary);
    trivet_roster_destroy(job.fitted);
    records_close(&job.labelled.input);
    agents_free(&job.agents);
    encoder_close(&job.encoder);
    session_end(&job.run);
    return done;
}

const command fit_command = {
    .name = "fit",
    .summary = "Learn from the agents' examples, and save a roster that routes better",
    .synopsis = "--agents FILE [--tasks FILE] --output FILE [OPTION]...",
    .details = "It holds examples out to compare blends and a logistic head, and keeps the\n"
               "agents' own rule unless another is clearly better. Labelled tasks become their\n"
               "agents' skills, and those labelled null set a least score. route and evaluate\n"
               "take the file as --agents. The same input always gives the same file.\n\n"
               "examples:\n"
               "  trivet fit --agents agents.jsonl --output roster.safetensors\n"
               "  trivet fit --agents agents.jsonl --tasks labelled.jsonl \\\n"
               "      --output roster.safetensors\n",
    .run = run_fit};
