#include "cli/input/tasks.h"

#include "cli/base/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_BATCH_TEXT_BYTES = 64 << 20 };

bool tasks_open(task_file *tasks, const char *path, agent_file *agents, size_t feature_count,
                size_t capacity) {
    static const char *const keys[] = {"id",      "name",      "text",    "embedding",
                                       "require", "any",       "forbid",  "exclude_agents",
                                       "ranges",  "min_score", "features"};
    *tasks = (task_file){.agents = agents, .feature_count = feature_count, .capacity = capacity};
    arena *memory = &tasks->memory;
    tasks->ids = arena_take(memory, capacity, sizeof *tasks->ids);
    tasks->vectors = arena_take(memory, capacity * agents->dimension, sizeof(float));
    tasks->features = arena_take(memory, capacity * feature_count, sizeof(float));
    tasks->filters = arena_take(memory, capacity, sizeof *tasks->filters);
    tasks->labels = arena_take(memory, capacity, sizeof *tasks->labels);
    return records_open(&tasks->input, path, (trivet_names){keys, sizeof keys / sizeof *keys});
}

void tasks_close(task_file *tasks) {
    records_close(&tasks->input);
    id_set_free(&tasks->seen);
    arena_free(&tasks->batch_memory);
    arena_free(&tasks->memory);
}

/* The result depends only on the task's id, so reordering tasks does not change seeded ties. */
static trivet_id library_id(const given_id *id) {
    if (id->is_number && !id->text[strspn(id->text, "0123456789")]) {
        const trivet_id whole = strtoull(id->text, NULL, 10);
        if (whole != TRIVET_NO_ID) return whole;
    }
    const trivet_id hash = XXH3_64bits_withSeed(id->text, strlen(id->text), id->is_number);
    return hash == TRIVET_NO_ID ? 0 : hash;
}

static bool read_label(task_file *tasks, size_t at) {
    records *input = &tasks->input;
    arena *memory = &tasks->batch_memory;
    task_label *label = &tasks->labels[at];
    *label = (task_label){0};
    if (!field_id(input, "id", memory, &label->id) ||
        !field_string(input, "name", memory, &label->text) ||
        !field_prose(input, "text", memory, &label->text))
        return false;
    if (!label->id.json) label->id = given_id_of_position(memory, input->count - 1);
    tasks->ids[at] = library_id(&label->id);
    return id_set_add(&tasks->seen, tasks->ids[at]) ||
           RECORDS_FAIL(input, "the id %s is repeated", label->id.json);
}

/* For messages: `owner` says what requires `width`, and `hint` is shown if the key is missing. */
static bool read_vector(records *input, const char *key, size_t width, const char *owner,
                        const char *hint, float *out_vector) {
    if (!width) return true;
    arena scratch = {0};
    trivet_matrix vector = {0};
    if (field_vectors(input, key, &scratch, &vector)) {
        if (!vector.rows)
            records_refuse(input, "the task has no \"%s\"; %s", key, hint);
        else if (vector.rows > 1)
            records_refuse(input, "\"%s\" has %zu vectors, and a task has one", key, vector.rows);
        else if (vector.columns != width)
            records_refuse(input, "\"%s\" has dimension %zu, but %s %zu", key, vector.columns,
                           owner, width);
        else
            memcpy(out_vector, vector.data, width * sizeof *out_vector);
    }
    arena_free(&scratch);
    return !input->failed;
}

static bool read_excluded(task_file *tasks, trivet_filter *filter) {
    records *input = &tasks->input;
    const catalogue *entries = &tasks->agents->entries;
    given_id *ids = NULL;
    size_t count = 0;
    if (!field_ids(input, "exclude_agents", &tasks->batch_memory, &ids, &count)) return false;
    if (!count) return true;
    trivet_id *indices = arena_take(&tasks->batch_memory, count, sizeof *indices);
    filter->excluded = indices;
    for (size_t i = 0; i < count; i++) {
        const trivet_id index = catalogue_find(entries, ids[i].text);
        if (index == TRIVET_NO_ID) {
            if (records_should_warn(input, "exclude_agents"))
                say("warning: %s: line %zu: \"exclude_agents\" has %s, which is no agent's id",
                    input->name, input->line, ids[i].json);
        } else if (entries->ids[index].is_number != ids[i].is_number) {
            return RECORDS_FAIL(input, "\"exclude_agents\" has %s, but the agent's id is %s",
                                ids[i].json, entries->ids[index].json);
        } else {
            indices[filter->excluded_count++] = catalogue_library_id(entries, index);
        }
    }
    return true;
}

static bool read_bound(const json_t *pair, size_t index, float *out_bound) {
    const json_t *bound = json_array_get(pair, index);
    if (json_is_real(bound)) *out_bound = (float)json_real_value(bound);
    return json_is_real(bound) || json_is_null(bound);
}

static bool read_ranges(task_file *tasks, trivet_filter *filter) {
    records *input = &tasks->input;
    json_t *object;
    if (!field_object(input, "ranges", &tasks->batch_memory, &object)) return false;
    if (!object) return true;
    trivet_range *ranges =
        arena_take(&tasks->batch_memory, json_object_size(object), sizeof *ranges);
    filter->ranges = ranges;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *pair = json_object_iter_value(at);
        if (json_is_null(pair)) continue;
        trivet_range *range = &ranges[filter->range_count++];
        *range = (trivet_range){json_object_iter_key(at), -INFINITY, INFINITY};
        const char *problem = agents_attribute_error(tasks->agents, range->attribute);
        if (problem) return RECORDS_FAIL(input, "\"ranges\": %s", problem);
        if (json_array_size(pair) != 2 || !read_bound(pair, 0, &range->low) ||
            !read_bound(pair, 1, &range->high) || range->low > range->high)
            return RECORDS_FAIL(input,
                                "the range of \"%s\" should be [low, high], with null for no bound",
                                range->attribute);
    }
    return true;
}

static bool read_filter(task_file *tasks, trivet_filter *filter) {
    records *input = &tasks->input;
    arena *memory = &tasks->batch_memory;
    trivet_filter_init(filter, sizeof *filter);
    double min_score = filter->min_score;
    const bool ok = field_tags(input, "require", memory, &filter->require) &&
                    field_tags(input, "any", memory, &filter->any) &&
                    field_tags(input, "forbid", memory, &filter->forbid) &&
                    field_number(input, "min_score", memory, &min_score) &&
                    read_excluded(tasks, filter) && read_ranges(tasks, filter);
    filter->min_score = (float)min_score;
    return ok;
}

static bool read_task(task_file *tasks, size_t at) {
    const size_t dimension = tasks->agents->dimension;
    return read_label(tasks, at) &&
           read_vector(&tasks->input, "embedding", dimension, "the agents' have", EMBED_HINT,
                       tasks->vectors + at * dimension) &&
           read_vector(&tasks->input, "features", tasks->feature_count,
                       "besides the agent's attributes, the model takes",
                       "the model takes more inputs than the agent's attributes",
                       tasks->features + at * tasks->feature_count) &&
           read_filter(tasks, &tasks->filters[at]);
}

bool tasks_read(task_file *tasks) {
    records *input = &tasks->input;
    arena_free(&tasks->batch_memory);
    size_t count = 0;
    size_t text_bytes = 0;
    while (count < tasks->capacity && text_bytes < MAX_BATCH_TEXT_BYTES &&
           (!count || records_ready(input)) && records_next(input) && read_task(tasks, count)) {
        text_bytes += input->length;
        count++;
    }
    if (!input->count && !input->failed) say("warning: %s: holds no tasks", input->name);
    trivet_tasks *batch = &tasks->batch;
    trivet_tasks_init(batch, sizeof *batch);
    batch->count = count;
    batch->ids = tasks->ids;
    batch->vectors = trivet_matrix_of(tasks->vectors, count, tasks->agents->dimension);
    batch->features = trivet_matrix_of(tasks->features, count, tasks->feature_count);
    batch->filters = tasks->filters;
    batch->filter_count = count;
    return !input->failed;
}
