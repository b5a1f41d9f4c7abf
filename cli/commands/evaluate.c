#include "cli/base/message.h"
#include "cli/base/values.h"
#include "cli/commands/commands.h"
#include "cli/evaluation/evaluation.h"
#include "cli/input/labelled_tasks.h"
#include "cli/input/policy.h"
#include "cli/output/output_file.h"

#include <stdlib.h>
#include <string.h>

typedef struct evaluate_job {
    session run;
    encoder_source encoder;
    key_choices keys;
    agent_file agents;
    labelled_file labelled;
    policy_terms terms;
    trivet_policy policy;
    trivet_evaluate_options options;
    const char *page_path;
    output_file page;
    trivet_evaluation *evaluation;
} evaluate_job;

static bool evaluate(evaluate_job *job) {
    const labelled_file *file = &job->labelled;
    job->options.verdicts = file->verdicts;
    trivet_error error;
    if (!succeeded(trivet_roster_evaluate(job->agents.roster, file->tasks, file->labels,
                                          &job->policy, &job->options, &job->evaluation, &error),
                   &error, file->tasks ? file->input.name : job->agents.name))
        return false;
    labelled_warn(file, &job->agents, job->evaluation->bad_inputs, "they count as turned away");
    return true;
}

static bool show(evaluate_job *job) {
    const labelled_file *file = &job->labelled;
    const evaluation_view view = {
        &job->run.memory, job->evaluation, file->read,
        arena_format(&job->run.memory, "%s, with %s", job->agents.name,
                     file->tasks ? file->input.name : "each skill left out in turn")};
    if (job->page_path) {
        evaluation_write_page(&view, job->page.stream);
        if (!output_file_commit(&job->page)) return false;
        if (strcmp(job->page_path, "-") == 0) return true;
    }
    if (!job->run.json) {
        evaluation_print(&view);
        return true;
    }
    line_buffer line = {0};
    while (!line_print(
        &line, trivet_json_write_evaluation(job->evaluation, file->read, line.text, line.room)))
        continue;
    free(line.text);
    return true;
}

static void parse(evaluate_job *job, const command *self, char **words) {
    trivet_policy_init(&job->policy, sizeof job->policy);
    trivet_evaluate_options_init(&job->options, sizeof job->options);
    option options[] = {
        OPTION("--agents", "FILE", INPUT, &job->agents.path, "as for route", .required = true),
        OPTION("--tasks", "FILE", INPUT, &job->labelled.path,
               "labelled tasks, as below (default: each skill, left out in turn)"),
        KEY_OPTIONS(&job->keys),
        OPTION("--output", "FILE", OUTPUT, &job->page_path, "also write an HTML page, with charts"),
        OPTION("-k", "N", COUNT, &job->options.k,
               "also count labels among the best N agents (default: 3)"),
        TERM_OPTIONS(&job->terms),
        OPTION("--min-score", "S", NUMBER, &job->policy.min_score,
               "no agent that scores less than S"),
        BLEND_OPTION(&job->agents),
        ENCODER_OPTIONS(&job->encoder),
        STORAGE_OPTION(&job->agents.storage),
        {0}};
    session_parse(&job->run, self, words, options);
    job->agents.keys = (file_keys){&job->keys, job->labelled.path ? KEY_ALL : 0};
    if (!job->options.k) usage_error(self, "-k must be at least 1");
    if (job->run.json && job->page_path && strcmp(job->page_path, "-") == 0)
        usage_error(self, "--json and the page cannot both go to standard output");
    options_refuse_overwrite(self, options, "input");
    policy_set_terms(&job->policy, &job->terms, &job->run.memory);
    if (!job->labelled.path && job->policy.similarity_weight == 0)
        usage_error(self, "--weight similarity=0 reads no skills, so it needs --tasks");
}

static bool run_evaluate(const command *self, char **words) {
    evaluate_job job = {.agents.encoder = &job.encoder};
    parse(&job, self, words);
    const bool done = session_start(&job.run) &&
                      (!job.page_path || output_file_open(&job.page, job.page_path)) &&
                      agents_read(&job.agents, job.run.runtime, policy_use(&job.policy)) &&
                      policy_check_attributes(&job.policy, &job.agents, &job.run.memory) &&
                      labelled_read(&job.labelled, &job.run, &job.agents, &job.policy) &&
                      evaluate(&job) && show(&job);
    trivet_evaluation_destroy(job.evaluation);
    output_file_close(&job.page);
    records_close(&job.labelled.input);
    agents_free(&job.agents);
    encoder_close(&job.encoder);
    session_end(&job.run);
    return done;
}

const command evaluate_command = {
    .name = "evaluate",
    .summary = "Measure how often tasks go to the right agent",
    .synopsis = "--agents FILE [--tasks FILE] [OPTION]...",
    .details = "A labelled task is one that route takes, with the id of the agent that should\n"
               "take it, or null if none should:\n"
               "  {\"id\":\"t1\",\"text\":\"I was charged twice\",\"label\":\"billing\"}\n"
               "Without tasks, each skill is taken from its agent and routed, but for an\n"
               "agent's only one. Holds and capacities do not count. --json and the page list\n"
               "more: each agent's figures, and what other least scores would do.\n\n"
               "examples:\n"
               "  trivet evaluate --agents agents.jsonl\n"
               "  trivet evaluate --agents agents.jsonl --tasks test.jsonl --output page.html\n",
    .run = run_evaluate};
