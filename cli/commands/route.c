#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"
#include "cli/base/session.h"
#include "cli/commands/commands.h"
#include "cli/commands/results.h"
#include "cli/input/agents.h"
#include "cli/input/notes.h"
#include "cli/input/policy.h"
#include "cli/input/records.h"
#include "cli/output/output_file.h"
#include "cli/output/picks.h"

#include <string.h>

/* The approximate memory of a task's id, text and filter. */
enum { TASK_BYTES = 1024 };

typedef struct route_job {
    session run;
    const char *tasks_path, *output_path;
    size_t k;
    policy_terms terms;
    bool explain, assign;
    optional_number margin;
    trivet_assign_options assigning;
    model_source source;
    trivet_policy policy;
    trivet_names model_attributes;
    size_t feature_count;
    encoder_source encoder;
    key_choices keys;
    agent_file agents;
    records tasks;
    size_t task_count;
    line_notes notes;
    output_file output;
    pick_printer printer;
    trivet_results results;
} route_job;

static bool load_model(route_job *job) {
    trivet_policy *policy = &job->policy;
    const char *path = job->source.path;
    if (!path) return true;
    if (!session_load_model(&job->run, &job->source, &policy->model)) return false;
    const size_t inputs = trivet_model_input_width(policy->model);
    const size_t outputs = trivet_model_output_width(policy->model);
    const size_t attributes = policy->model_attributes
                                  ? policy->model_attributes->count
                                  : agents_attributes(&job->agents, &job->run.memory).count;
    if (inputs < attributes)
        return FAIL("%s: takes %zu inputs, fewer than the %zu attributes; choose some with "
                    "--model-attributes",
                    path, inputs, attributes);
    job->feature_count = inputs - attributes;
    return policy->model_output < outputs ||
           FAIL("--model-output: %s has %zu outputs, numbered from 0", path, outputs);
}

static bool route_batch(route_job *job, const trivet_tasks *batch) {
    trivet_roster *roster = job->agents.roster;
    const trivet_results *results = &job->results;
    if (batch->texts.count && !agents_load_encoder(&job->agents, job->run.runtime)) return false;
    trivet_error error;
    trivet_status status;
    if (job->assign) {
        status = ranks_calls.assign(roster, batch, &job->policy, &job->assigning, results, &error);
    } else {
        trivet_score_options options;
        trivet_score_options_init(&options, sizeof options);
        options.report = &job->run.report;
        status = ranks_calls.score(roster, batch, &job->policy, job->k, &options, results, &error);
    }
    return session_computed(&job->run, status, &error);
}

static void prepare_assigning(route_job *job, size_t batch) {
    trivet_assign_options *options = &job->assigning;
    trivet_json_answer *answer = &job->printer.answer;
    options->report = &job->run.report;
    /* Holds stay on the roster, so that capacity counts across batches. */
    options->holds_without_ids = true;
    if (job->margin.given) options->margin = job->margin.value;
    answer->replayed = options->replayed = arena_take(&job->run.memory, batch, sizeof(bool));
    answer->better_busy = options->better_busy = arena_take(&job->run.memory, batch, sizeof(bool));
}

/* Returns how many tasks a batch may have. */
static size_t prepare_results(route_job *job) {
    session *run = &job->run;
    trivet_roster *roster = job->agents.roster;
    trivet_json_answer *answer = &job->printer.answer;
    trivet_json_answer_init(answer, sizeof *answer);
    answer->results = &job->results;
    answer->k = job->k = slots_for(job->k, job->agents.count);
    answer->roster = job->explain ? roster : NULL;
    answer->policy = &job->policy;
    job->printer.table = run->json ? NULL : &run->table;
    picks_start(&job->printer);
    const size_t numbers = trivet_roster_dimension(roster) + job->feature_count;
    const size_t batch =
        job->assigning.optimal
            ? TRIVET_MAX_OPTIMAL_TASKS + 1
            : batch_size(TASK_BYTES + numbers * sizeof(float) + picks_bytes(&job->printer));
    job->results = results_take(&run->memory, batch, job->k,
                                job->explain ? trivet_roster_term_count(roster) : 0);
    job->results.identities = new_identities();
    if (job->explain) job->results.explanations = new_explanations();
    if (job->assign) prepare_assigning(job, batch);
    return batch;
}

static void answer_fault(route_job *job, const trivet_json_fault *fault) {
    picks_print_fault(&job->printer, fault);
    job->task_count++;
    const bool lacks_vector =
        fault->problem == TRIVET_JSON_MISSING && strcmp(fault->key, "embedding") == 0;
    notes_add_fault(&job->notes, fault->message,
                    lacks_vector ? "; --weight similarity=0 needs none" : records_hint(fault));
}

static void print_task(route_job *job, const trivet_json_tasks *batch, size_t task) {
    picks_print(&job->printer, batch, task);
    job->task_count++;
    if (!batch->tasks->texts.count) return;
    /* A replay is answered whatever its text. */
    (job->results.outcomes[task] == TRIVET_OUTCOME_BAD_INPUT ? notes_add_text : notes_warn_of_text)(
        &job->notes, job->encoder.encoder, batch->lines[task], job->results.verdicts[task]);
}

static bool answer_batch(route_job *job, const trivet_json_tasks *batch) {
    const size_t count = batch->tasks->count;
    if (job->assigning.optimal && count + batch->fault_count > TRIVET_MAX_OPTIMAL_TASKS)
        return FAIL("%s: --optimal takes at most %d tasks", job->tasks.name,
                    TRIVET_MAX_OPTIMAL_TASKS);
    if (count && !route_batch(job, batch->tasks)) return false;
    for (size_t task = 0, fault = 0; task <= count; task++) {
        while (fault < batch->fault_count && batch->faults[fault]->good_before == task)
            answer_fault(job, batch->faults[fault++]);
        if (task < count) print_task(job, batch, task);
    }
    return true;
}

static bool route_all(route_job *job) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.most = prepare_results(job);
    options.waits = options.lists_faults = job->assigning.optimal;
    options.all_agents = job->agents.all_agents;
    if (!records_open(&job->tasks, job->tasks_path, (file_keys){.choices = &job->keys}) ||
        !output_file_take_printed(&job->output, job->output_path))
        return false;
    job->notes.name = job->tasks.name;
    progress_yield_to_results();
    for (;;) {
        const trivet_json_tasks *batch = NULL;
        trivet_error error;
        const trivet_status status = trivet_json_read_tasks(job->tasks.reader, job->agents.roster,
                                                            &job->policy, &options, &batch, &error);
        if (status == TRIVET_OK && !batch->tasks->count && !batch->fault_count) return true;
        if (!answer_batch(job, batch)) return false;
        const trivet_json_fault *fault = trivet_json_reader_fault(job->tasks.reader);
        const bool is_skipped = fault && fault->is_skipped;
        if (is_skipped) answer_fault(job, fault);
        const bool goes_on =
            is_skipped || records_succeeded(job->tasks.name, job->tasks.reader, status, &error);
        if (!session_flush(&job->run) || !goes_on) return false;
    }
}

/* A bad task fails the command only now, when every other task has its answer. */
static bool finish(route_job *job) {
    if (!job->task_count) say("warning: %s: holds no tasks", job->tasks.name);
    const bool is_clean = notes_finish(&job->notes, job->task_count, "tasks");
    return output_file_commit_printed(&job->output) && is_clean;
}

static void parse(route_job *job, const command *self, char **words) {
    trivet_policy *policy = &job->policy;
    trivet_policy_init(policy, sizeof *policy);
    trivet_assign_options_init(&job->assigning, sizeof job->assigning);
    model_source_init(&job->source);
    option options[] = {
        OPTION("--agents", "FILE", INPUT, &job->agents.path,
               "JSON as below, a catalogue of tools or routes, CSV of texts and labels, or a saved "
               "roster",
               .required = true),
        OPTION("--tasks", "FILE", INPUT, &job->tasks_path,
               "JSON as below, CSV, or a text on each line", .required = true),
        KEY_OPTIONS(&job->keys),
        PRINTED_OUTPUT_OPTION(&job->output_path),
        OPTION("-k", "N", COUNT, &job->k, "agents for each task, best first (default: 1)"),
        TERM_OPTIONS(&job->terms),
        OPTION("--min-score", "S", NUMBER, &policy->min_score, "no agent that scores less than S"),
        OPTION("--seed", "N", SEED, &policy->seed,
               "spread ties among equal agents (default: the first in the file wins)"),
        OPTION("--explain", NULL, FLAG, &job->explain,
               "show each term's share of the score, the skill that matched, and who came nearest "
               "to a task that gets nobody"),
        OPTION("--assign", NULL, FLAG, &job->assign,
               "give each task one agent, in order, within the agents' capacities"),
        OPTION("--penalty", "P", NUMBER, &policy->penalty,
               "taken off a score for each task that the agent already has", .needs = "--assign"),
        OPTION("--margin", "M", AMOUNT, &job->margin,
               "no agent that scores over M less than the task's best, busy or not",
               .needs = "--assign"),
        OPTION("--optimal", NULL, FLAG, &job->assigning.optimal,
               "read all the tasks first; place the most, with the highest total score",
               .needs = "--assign"),
        BLEND_OPTION(&job->agents),
        ENCODER_OPTIONS(&job->encoder),
        STORAGE_OPTION(&job->agents.storage),
        OPTION("--model", "FILE", INPUT, &job->source.path,
               "add a model's output to the score; its input is the task's features, "
               "then the agent's attributes"),
        MODEL_OPTIONS(&job->source),
        OPTION("--model-weight", "W", NUMBER, &policy->model_weight, "of that output (default: 1)",
               .needs = "--model"),
        OPTION("--model-output", "N", COUNT, &policy->model_output, "which output (default: 0)",
               .needs = "--model"),
        OPTION("--model-attributes", "A,B", LIST, &job->model_attributes,
               "those that it takes, or '' for none (default: all, in order of name)",
               .needs = "--model"),
        OPTION("--model-candidates", "N", COUNT, &policy->model_candidates,
               "run it only on the best N agents by the other terms (default: all)",
               .needs = "--model"),
        {0}};
    session_parse(&job->run, self, words, options);
    if (!job->k) usage_error(self, "-k must be at least 1");
    if (job->assign && job->k > 1) usage_error(self, "--assign gives one agent: leave -k out");
    if (policy->penalty < 0) usage_error(self, "--penalty must not be negative");
    options_refuse_overwrite(self, options, "input");
    policy->seeded = option_given(options, "--seed");
    if (option_given(options, "--model-attributes"))
        policy->model_attributes = &job->model_attributes;
    policy_set_terms(policy, &job->terms, &job->run.memory);
}

static bool run_route(const command *self, char **words) {
    route_job job = {
        .k = 1, .agents.encoder = &job.encoder, .agents.keys = {&job.keys, KEY_ALL & ~KEY_LABEL}};
    parse(&job, self, words);
    const bool done = session_start(&job.run) &&
                      agents_read(&job.agents, job.run.runtime, policy_use(&job.policy)) &&
                      policy_check_attributes(&job.policy, &job.agents, &job.run.memory) &&
                      load_model(&job) && ranks_serve(NULL, job.agents.roster, job.policy.model) &&
                      (ranks_self() || (route_all(&job) && finish(&job)));
    records_close(&job.tasks);
    output_file_close(&job.output);
    picks_end(&job.printer);
    trivet_identities_destroy(job.results.identities);
    trivet_explanations_destroy(job.results.explanations);
    agents_free(&job.agents);
    encoder_close(&job.encoder);
    trivet_model_destroy(job.policy.model);
    session_end(&job.run);
    return done;
}

const command route_command = {
    .name = "route",
    .summary = "Pick the best agents for each task",
    .synopsis = "--agents FILE --tasks FILE [OPTION]...",
    .details =
        "score = similarity * best cosine + sum of weight * attribute\n"
        "      + model weight * model output - penalty * tasks held\n\n"
        "An agent and a task, each on one line; all but \"text\" is optional:\n"
        "  {\"id\":\"review\",\"text\":[\"Review C code\",\"Find leaks\"],\"tags\":[\"c\"],\n"
        "   \"attributes\":{\"load\":0.2},\"capacity\":2,\"min_score\":0.3}\n"
        "  {\"id\":\"t1\",\"text\":\"Check my "
        "patch\",\"require\":[\"c\"],\"any\":[],\"forbid\":[],\n"
        "   \"exclude_agents\":[\"deploy\"],\"only_agents\":[\"review\",\"tests\"],\n"
        "   \"ranges\":{\"load\":[0,0.8]},\"features\":[1,0]}\n"
        "Both may have a \"name\", and an \"embedding\" such as [0.2,0.8], which is used in\n"
        "place of the text. To mix the two, name the --encoder that made the embeddings.\n"
        "A saved roster uses the encoder that it records. A FILE of - is standard input.\n\n"
        "A task that gets no agent says why: none_eligible, all_busy, below_threshold,\n"
        "already_held or bad_input. A line that cannot be read gets bad_input too, and\n"
        "makes the exit status 1. With --assign, a repeated id gets its first pick again.\n\n"
        "examples:\n"
        "  trivet route --agents agents.jsonl --tasks tasks.jsonl -k 3 --explain\n"
        "  trivet route --agents agents.jsonl --tasks tasks.jsonl --weight load=-0.2 \\\n"
        "      --min-score 0.3 --assign --penalty 0.05 --json\n",
    .run = run_route};
