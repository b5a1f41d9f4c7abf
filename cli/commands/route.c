#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"
#include "cli/base/session.h"
#include "cli/commands/commands.h"
#include "cli/commands/results.h"
#include "cli/output/picks.h"

#include <string.h>

/* The approximate memory of a task's id, text and filter. */
enum { TASK_BYTES = 1024 };

typedef struct route_job {
    session run;
    const char *tasks_path;
    size_t k;
    settings weights, defaults;
    bool explain, assign;
    model_source source;
    trivet_policy policy;
    trivet_names model_attributes;
    size_t feature_count;
    agent_file agents;
    task_file tasks;
} route_job;

static bool check_attribute(route_job *job, const char *option_name, const char *name) {
    const char *problem = agents_attribute_error(&job->agents, name);
    return !problem || FAIL("%s: %s", option_name, problem);
}

static bool check_attributes(route_job *job) {
    const trivet_policy *policy = &job->policy;
    bool known = true;
    for (size_t i = 0; known && i < policy->weight_count; i++)
        known = check_attribute(job, "--weight", policy->weights[i].name);
    for (size_t i = 0; known && i < policy->default_count; i++)
        known = check_attribute(job, "--default", policy->defaults[i].name);
    for (size_t i = 0; known && i < job->model_attributes.count; i++)
        known = check_attribute(job, "--model-attributes", job->model_attributes.items[i]);
    return known;
}

static bool load_model(route_job *job) {
    trivet_policy *policy = &job->policy;
    const char *path = job->source.path;
    if (!path) return true;
    if (!session_load_model(&job->run, &job->source, &policy->model)) return false;
    const size_t inputs = trivet_model_input_width(policy->model);
    const size_t outputs = trivet_model_output_width(policy->model);
    const size_t attributes =
        policy->model_attributes ? policy->model_attributes->count : job->agents.attributes.count;
    if (inputs < attributes)
        return FAIL("%s: takes %zu inputs, fewer than the %zu attributes; choose some with "
                    "--model-attributes",
                    path, inputs, attributes);
    job->feature_count = inputs - attributes;
    return policy->model_output < outputs ||
           FAIL("--model-output: %s has %zu outputs, numbered from 0", path, outputs);
}

static bool route_batch(route_job *job, const trivet_results *results) {
    trivet_roster *roster = job->agents.roster;
    const trivet_tasks *batch = &job->tasks.batch;
    trivet_error error;
    trivet_status status;
    if (job->assign) {
        /* Holds stay on the roster, so that capacity counts across batches. */
        trivet_assign_options options;
        trivet_assign_options_init(&options, sizeof options);
        options.report = &job->run.report;
        status = ranks_calls.assign(roster, batch, &job->policy, &options, results, &error);
    } else {
        trivet_score_options options;
        trivet_score_options_init(&options, sizeof options);
        options.report = &job->run.report;
        status = ranks_calls.score(roster, batch, &job->policy, job->k, &options, results, &error);
    }
    return session_computed(&job->run, status, &error);
}

static bool route_all(route_job *job) {
    session *run = &job->run;
    job->k = slots_for(job->k, job->agents.entries.count);
    pick_printer printer = {.agents = &job->agents,
                            .table = run->json ? NULL : &run->table,
                            .k = job->k,
                            .term_count =
                                job->explain ? trivet_roster_term_count(job->agents.roster) : 0};
    picks_start(&printer, &job->policy);
    const size_t numbers = job->agents.dimension + job->feature_count;
    const size_t batch = batch_size(TASK_BYTES + numbers * sizeof(float) + picks_bytes(&printer));
    const trivet_results results = results_take(&run->memory, batch, job->k, printer.term_count);
    if (!tasks_open(&job->tasks, job->tasks_path, &job->agents, job->feature_count, batch))
        return false;
    progress_yield_to_results();
    while (tasks_read(&job->tasks)) {
        if (!job->tasks.batch.count) return true;
        if (!route_batch(job, &results)) break;
        catalogue_to_indices(&job->agents.entries, results.ids, job->tasks.batch.count * job->k);
        picks_print(&printer, &job->tasks, &results);
        if (!session_flush(run)) break;
    }
    return false;
}

/* --weight sets both the similarity's weight and the attributes'. */
static void take_settings(route_job *job) {
    trivet_policy *policy = &job->policy;
    trivet_attribute *weights = job->weights.items;
    for (size_t i = 0; i < job->weights.count; i++) {
        if (strcmp(weights[i].name, "similarity") == 0)
            policy->similarity_weight = weights[i].value;
        else
            weights[policy->weight_count++] = weights[i];
    }
    policy->weights = weights;
    policy->defaults = job->defaults.items;
    policy->default_count = job->defaults.count;
}

static void parse(route_job *job, const command *self, char **words) {
    trivet_policy *policy = &job->policy;
    trivet_policy_init(policy, sizeof *policy);
    model_source_init(&job->source);
    option options[] = {
        OPTION("--agents", "FILE", INPUT, &job->agents.path,
               "JSON Lines, as below, or a saved roster", .required = true),
        OPTION("--tasks", "FILE", INPUT, &job->tasks_path, "JSON Lines, as below",
               .required = true),
        OPTION("-k", "N", COUNT, &job->k, "agents for each task, best first (default: 1)"),
        OPTION("--weight", "NAME=W", SETTING, &job->weights,
               "of an attribute (default: 0), or of similarity (default: 1); repeatable"),
        OPTION("--default", "NAME=V", SETTING, &job->defaults,
               "an attribute's value for agents that lack it, which are otherwise passed over "
               "wherever it counts; repeatable"),
        OPTION("--min-score", "S", NUMBER, &policy->min_score, "no agent that scores less than S"),
        OPTION("--seed", "N", SEED, &policy->seed,
               "spread ties among equal agents (default: the first in the file wins)"),
        OPTION("--explain", NULL, FLAG, &job->explain, "show each term's share of the score"),
        OPTION("--assign", NULL, FLAG, &job->assign,
               "give each task one agent, in order, within the agents' capacities"),
        OPTION("--penalty", "P", NUMBER, &policy->penalty,
               "taken off a score for each task that the agent already has", .needs = "--assign"),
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
    policy->seeded = option_given(options, "--seed");
    if (option_given(options, "--model-attributes"))
        policy->model_attributes = &job->model_attributes;
    take_settings(job);
}

static bool run_route(const command *self, char **words) {
    route_job job = {.k = 1};
    parse(&job, self, words);
    const agents_use use =
        job.policy.similarity_weight != 0 ? AGENTS_BY_SIMILARITY : AGENTS_BY_ATTRIBUTES;
    const bool done = session_start(&job.run) && agents_read(&job.agents, job.run.runtime, use) &&
                      check_attributes(&job) && load_model(&job) &&
                      ranks_serve(NULL, job.agents.roster, job.policy.model) &&
                      (ranks_self() || route_all(&job));
    tasks_close(&job.tasks);
    agents_free(&job.agents);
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
        "An agent and a task, each on one line; all but \"embedding\" is optional:\n"
        "  {\"id\":\"review\",\"embedding\":[[0.1,0.9],[0.5,0.5]],\"tags\":[\"c\"],\n"
        "   \"attributes\":{\"load\":0.2},\"capacity\":2,\"min_score\":0.3}\n"
        "  {\"id\":\"t1\",\"embedding\":[0.2,0.8],\"require\":[\"c\"],\"any\":[],\"forbid\":[],\n"
        "   \"exclude_agents\":[\"deploy\"],\"ranges\":{\"load\":[0,0.8]},\"features\":[1,0]}\n"
        "Both may have a \"name\" and a \"text\". Trivet's scripts/embed makes embeddings\n"
        "from text. A FILE of - is standard input.\n\n"
        "A task that gets no agent says why: none_eligible, all_busy, below_threshold\n"
        "or bad_input.\n\n"
        "examples:\n"
        "  trivet route --agents agents.jsonl --tasks tasks.jsonl -k 3 --explain\n"
        "  trivet route --agents agents.jsonl --tasks tasks.jsonl --weight load=-0.2 \\\n"
        "      --min-score 0.3 --assign --penalty 0.05 --json\n",
    .run = run_route};
