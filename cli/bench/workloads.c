/* The workload sweeps: the calls that they time, and the check of answers against the CPU's. */
#include "cli/bench/bench.h"

#include "cli/bench/inputs.h"

#include <string.h>

enum {
    MAX_FIXTURES = 3,
    AGENTS_SCORED = 3,
    MODEL_CANDIDATES = 8,
    ROWS_IN_TURN = 256, /* small batches rotate through about this many rows */
    MAX_ANSWER_BYTES = 256 << 20,
    HIT_BYTES = sizeof(trivet_id) + sizeof(float)
};

typedef struct workload workload;

/* One call, on `count` inputs from `first`. It fills the start of the workload's answers. */
typedef struct call {
    const workload *work;
    const fixture *fixtures;
    trivet_runtime *runtime;
    size_t first, count;
} call;

typedef trivet_status workload_call(const call *self, trivet_error *error);

struct workload {
    const char *name, *title;
    const char *items;
    workload_call *run;
    fixture_kind fixtures[MAX_FIXTURES]; /* a roster comes first */
    bool is_single;
    const char *inputs; /* each item's, one after another */
    size_t input_bytes, answer_bytes, most_items;

    const dataset *data;
    size_t k;
    trivet_filter filter;
    trivet_policy policy;
    const trivet_id *task_ids;
    void *answers;
};

static trivet_status forward(const call *self, trivet_error *error) {
    const workload *work = self->work;
    const void *input = work->inputs + self->first * work->input_bytes;
    return trivet_model_forward(self->fixtures[FIXTURE_MODEL].model, input, work->answers, error);
}

static trivet_status predict(const call *self, trivet_error *error) {
    const trivet_matrix inputs =
        trivet_matrix_slice(&self->work->data->model_inputs, self->first, self->count);
    return trivet_model_predict(self->fixtures[FIXTURE_MODEL].model, &inputs, NULL,
                                self->work->answers, error);
}

/* Returns the answers from hit `first` on. All `all_hits` ids come first, then all the scores. */
static trivet_results results_of(const call *self, size_t first, size_t all_hits) {
    trivet_id *ids = self->work->answers;
    float *scores = (float *)(ids + all_hits);
    return (trivet_results){
        .size = sizeof(trivet_results), .ids = ids + first, .scores = scores + first};
}

static trivet_status search_into(const call *self, trivet_results results, trivet_error *error) {
    const trivet_matrix queries =
        trivet_matrix_slice(&self->work->data->queries, self->first, self->count);
    return trivet_table_search(self->fixtures[FIXTURE_TABLE].table, &queries, self->work->k, NULL,
                               &results, error);
}

static trivet_status search(const call *self, trivet_error *error) {
    return search_into(self, results_of(self, 0, self->count * self->work->k), error);
}

static trivet_roster *roster_of(const call *self) {
    return self->fixtures[*self->work->fixtures].roster;
}

static trivet_tasks tasks_of(const call *self) {
    const workload *work = self->work;
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = self->count;
    tasks.vectors = trivet_matrix_slice(&work->data->queries, self->first, self->count);
    tasks.filters = &work->filter;
    tasks.filter_count = 1;
    return tasks;
}

static trivet_status score(const call *self, trivet_error *error) {
    const trivet_tasks tasks = tasks_of(self);
    const trivet_results results = results_of(self, 0, self->count * AGENTS_SCORED);
    return trivet_roster_score(roster_of(self), &tasks, &self->work->policy, AGENTS_SCORED, NULL,
                               &results, error);
}

static trivet_status assign(const call *self, trivet_error *error) {
    const trivet_tasks tasks = tasks_of(self);
    const trivet_results results = results_of(self, 0, self->count);
    trivet_assign_options options;
    trivet_assign_options_init(&options, sizeof options);
    options.keep_holds = false;
    return trivet_roster_assign(roster_of(self), &tasks, &self->work->policy, &options, &results,
                                error);
}

/* Does what a daemon does for each task: searches for context, assigns an agent with a model's
 * help, and releases the hold. */
static trivet_status orchestrate(const call *self, trivet_error *error) {
    const workload *work = self->work;
    const size_t all_hits = self->count * (work->k + 1);
    trivet_status status = search_into(self, results_of(self, self->count, all_hits), error);
    if (status != TRIVET_OK) return status;
    trivet_policy policy = work->policy;
    policy.model = self->fixtures[FIXTURE_MODEL].model;
    policy.model_candidates = MODEL_CANDIDATES;
    trivet_tasks tasks = tasks_of(self);
    tasks.ids = work->task_ids;
    tasks.features = tasks.vectors;
    tasks.features.columns = work->data->model_inputs.columns - DATASET_ATTRIBUTES;
    const trivet_results picks = results_of(self, 0, all_hits);
    status = trivet_roster_assign(roster_of(self), &tasks, &policy, NULL, &picks, error);
    (void)trivet_roster_release(roster_of(self), tasks.ids, tasks.count);
    return status;
}

static trivet_status transform_grids(const call *self, trivet_error *error) {
    const dataset *data = self->work->data;
    return trivet_grid_run(self->runtime, data->pipeline, data->grids + self->first, self->count,
                           NULL, self->work->answers, error);
}

static size_t input_sets(const point *at) {
    const size_t sets = ROWS_IN_TURN / (size_t)at->work;
    if (sets > MAX_INPUT_SETS) return MAX_INPUT_SETS;
    return sets ? sets : 1;
}

static call call_of(const sweep *self, const point *at, size_t set) {
    const size_t count = (size_t)at->work;
    return (call){self->subject, self->device->fixtures, self->device->runtime, set * count, count};
}

static trivet_status time_call(const call *next, double *out_seconds, trivet_error *error) {
    const double start = seconds_now();
    const trivet_status status = next->work->run(next, error);
    *out_seconds = seconds_now() - start;
    return status;
}

static void poison_answers(const call *next) {
    memset(next->work->answers, 0xA5, next->count * next->work->answer_bytes);
}

static uint64_t checksum_answers(const call *last) {
    return checksum_add(0, last->work->answers, last->count * last->work->answer_bytes);
}

static trivet_status prepare(bench *run, sweep *self, trivet_error *error) {
    const workload *work = self->subject;
    bench_device *device = self->device;
    for (size_t at = 0; at < MAX_FIXTURES; at++) {
        const fixture_kind kind = work->fixtures[at];
        const trivet_status status =
            fixture_build(&run->data, device->runtime, kind, &device->fixtures[kind], error);
        if (status != TRIVET_OK) return status;
        self->cold += device->fixtures[kind].seconds;
    }
    return TRIVET_OK;
}

static trivet_status check(bench *run, sweep *self, point *at, trivet_error *error) {
    const workload *work = self->subject;
    const footprint rest = footprint_at_rest(self->device->runtime);
    const size_t sets = input_sets(at);
    for (size_t set = 0; set < sets; set++) {
        const call next = call_of(self, at, set);
        poison_answers(&next);
        const trivet_status status = time_call(&next, &at->warm, error);
        if (status != TRIVET_OK) return status;
        if (!set) at->cold = at->warm;
        at->answers[set] = checksum_answers(&next);
    }
    if (at == self->points) self->cold += at->cold;
    at->peak = footprint_since(self->device->runtime, rest);
    at->inputs = checksum_add(0, work->inputs, sets * (size_t)at->work * work->input_bytes);
    for (const fixture_kind *kind = work->fixtures; kind < work->fixtures + MAX_FIXTURES; kind++) {
        at->peak.all += self->device->fixtures[*kind].size.all;
        at->peak.on_device += self->device->fixtures[*kind].size.on_device;
        if (*kind)
            at->inputs = checksum_add(at->inputs, &run->data.checksums[*kind], sizeof(uint64_t));
    }
    at->has_answers = true;
    if (self->reference && memcmp(at->answers, self->reference->points[at - self->points].answers,
                                  sizeof at->answers) != 0) {
        at->status = POINT_WRONG;
        at->reason = "its answers differ from the CPU's";
    }
    return TRIVET_OK;
}

/* Only the last answer is checked, since reading each would change what the caches hold. */
static trivet_status time_calls(bench *run, sweep *self, point *at, size_t count,
                                double *out_seconds, trivet_error *error) {
    (void)run;
    const size_t sets = input_sets(at);
    for (size_t done = 0; done < count; done++) {
        const call next = call_of(self, at, done % sets);
        if (!done) poison_answers(&next);
        const trivet_status status = time_call(&next, &out_seconds[done], error);
        if (status != TRIVET_OK) return status;
        if (done + 1 < count || checksum_answers(&next) == at->answers[done % sets]) continue;
        at->answers[done % sets] = checksum_answers(&next);
        at->status = POINT_WRONG;
        at->reason = "it gave another answer when asked again";
    }
    return TRIVET_OK;
}

static void add(bench *run, workload draft, json_t *parameters) {
    static const sweep_steps steps = {prepare, check, time_calls};
    if (!is_wanted(run, "workload", draft.name)) return;
    workload *work = arena_take(run->memory, 1, sizeof *work);
    sweep line = {.heading = {.name = draft.name,
                              .title = draft.title,
                              .group = "workload",
                              .x_name = draft.is_single ? NULL : "batch",
                              .x_unit = draft.is_single ? NULL : draft.items,
                              .rate_unit = arena_format(run->memory, "%s/s", draft.items),
                              .parameters = parameters},
                  .steps = &steps,
                  .subject = work,
                  .device = run->cpu};
    const size_t most = draft.is_single ? 1 : draft.most_items;
    size_t largest = 1;
    for (size_t batch = 1; batch <= most && batch * draft.answer_bytes <= MAX_ANSWER_BYTES;
         batch *= 10) {
        line.points[line.count++] =
            (point){.x = draft.is_single ? 0 : batch, .work = (double)batch};
        largest = batch;
    }
    draft.data = &run->data;
    draft.answers = arena_take(run->memory, largest, draft.answer_bytes);
    *work = draft;
    line.reference = sweep_add(run, &line);
    for (line.device = run->devices; line.device < run->devices + run->device_count; line.device++)
        if (!line.device->is_cpu && device_is_measured(line.device)) sweep_add(run, &line);
}

static workload on_rows(const trivet_matrix *rows, const char *items) {
    return (workload){.items = items,
                      .inputs = rows->data,
                      .input_bytes = rows->columns * sizeof(float),
                      .most_items = rows->rows};
}

static workload named(workload draft, const char *name, const char *title, workload_call *run,
                      size_t answer_bytes) {
    draft.name = name;
    draft.title = title;
    draft.run = run;
    draft.answer_bytes = answer_bytes;
    return draft;
}

static void add_model(bench *run) {
    const dataset *data = &run->data;
    const size_t bytes = data->model_outputs * sizeof(float);
    workload draft = on_rows(&data->model_inputs, "rows");
    *draft.fixtures = FIXTURE_MODEL;
    draft.is_single = true;
    add(run, named(draft, "forward", "One forward pass", forward, bytes), data->model_shape);
    draft.is_single = false;
    add(run, named(draft, "predict", "Batched prediction", predict, bytes), data->model_shape);
}

static void add_search(bench *run, size_t k) {
    const dataset *data = &run->data;
    workload draft = on_rows(&data->queries, "queries");
    *draft.fixtures = FIXTURE_TABLE;
    draft.k = k;
    run_set_count(data->table_shape, "k", k);
    add(run,
        named(draft, "search", data->has_users_table ? "Search" : "Cosine search", search,
              k * HIT_BYTES),
        data->table_shape);
}

static json_t *roster_shape(bench *run, fixture_kind kind) {
    json_t *shape = arena_keep(run->memory, json_object());
    run_set_count(shape, "agents", fixture_agents(kind));
    run_set_count(shape, "dimension", DATASET_DIMENSION);
    return shape;
}

static void add_rosters(bench *run, size_t k) {
    static trivet_attribute weights[DATASET_ATTRIBUTES] = {{.value = -0.05F}, {.value = 0.05F}};
    for (size_t at = 0; at < DATASET_ATTRIBUTES; at++) weights[at].name = dataset_attributes[at];
    workload draft = on_rows(&run->data.queries, "tasks");
    trivet_filter_init(&draft.filter, sizeof draft.filter);
    draft.filter.forbid = (trivet_names){&dataset_tag, 1};
    trivet_policy_init(&draft.policy, sizeof draft.policy);
    draft.policy.weights = weights;
    draft.policy.weight_count = DATASET_ATTRIBUTES;
    draft.policy.penalty = 0.01F;
    for (*draft.fixtures = FIXTURE_10_AGENTS; *draft.fixtures < FIXTURE_COUNT; ++*draft.fixtures)
        add(run, named(draft, "score", "Agent scoring", score, AGENTS_SCORED * HIT_BYTES),
            roster_shape(run, *draft.fixtures));
    for (*draft.fixtures = FIXTURE_10_AGENTS; *draft.fixtures < FIXTURE_COUNT; ++*draft.fixtures)
        add(run, named(draft, "assign", "Assignment", assign, HIT_BYTES),
            roster_shape(run, *draft.fixtures));

    trivet_id *task_ids = arena_take(run->memory, draft.most_items, sizeof *task_ids);
    for (size_t at = 0; at < draft.most_items; at++) task_ids[at] = at;
    draft.task_ids = task_ids;
    draft.k = k;
    memcpy(draft.fixtures,
           (fixture_kind[MAX_FIXTURES]){FIXTURE_4462_AGENTS, FIXTURE_TABLE, FIXTURE_MODEL},
           sizeof draft.fixtures);
    json_t *shape = roster_shape(run, *draft.fixtures);
    run_set_count(shape, "rows", DATASET_TABLE_ROWS);
    run_set_count(shape, "k", k);
    add(run, named(draft, "orchestrate", "Orchestration step", orchestrate, (k + 1) * HIT_BYTES),
        shape);
}

static void add_grids(bench *run) {
    const workload draft = {.items = "grids",
                            .inputs = (const char *)run->data.grids->cells,
                            .input_bytes = DATASET_GRID_CELLS,
                            .most_items = DATASET_GRIDS};
    json_t *shape = arena_keep(run->memory, json_object());
    run_set_count(shape, "side", DATASET_GRID_SIDE);
    run_set_text(shape, "steps", DATASET_GRID_STEPS);
    add(run, named(draft, "grids", "Grid pipeline", transform_grids, DATASET_GRID_CELLS), shape);
}

void workloads_add(bench *run, size_t k) {
    const dataset *data = &run->data;
    if (data->model_shape) add_model(run);
    if (data->table_shape) add_search(run, k);
    if (data->has_users_model || data->has_users_table) return;
    add_rosters(run, k);
    add_grids(run);
}
