#include "cli/input/agents.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/base/session.h"
#include "cli/base/text.h"
#include "cli/input/saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS_PAST_FLOAT16 65520.0F

/* Holds the parsed agents until the roster has copied them. */
typedef struct draft {
    agents_use use;
    records input;
    arena memory;
    trivet_agent *agents;
    const char **attributes;      /* room for TRIVET_MAX_ATTRIBUTES */
    size_t first_without_vectors; /* that agent's line, or 0 */
} draft;

static bool read_vectors(agent_file *agents, draft *work, arena *memory, trivet_agent *agent) {
    records *input = &work->input;
    trivet_matrix *vectors = &agent->vectors;
    if (!field_vectors(input, "embedding", memory, vectors)) return false;
    if (!vectors->rows) {
        if (!work->first_without_vectors) work->first_without_vectors = input->line;
        return true;
    }
    if (vectors->columns > TRIVET_MAX_DIMENSION)
        return RECORDS_FAIL(input, "\"embedding\" has dimension %zu; the limit is %d",
                            vectors->columns, TRIVET_MAX_DIMENSION);
    if (!agents->dimension) agents->dimension = vectors->columns;
    if (vectors->columns != agents->dimension)
        return RECORDS_FAIL(input, "\"embedding\" has dimension %zu, and earlier ones have %zu",
                            vectors->columns, agents->dimension);
    const float *numbers = vectors->data;
    const float limit =
        storage_of(agents->storage) == TRIVET_FLOAT16 ? ROUNDS_PAST_FLOAT16 : INFINITY;
    for (size_t i = 0; i < vectors->rows * vectors->columns; i++)
        if (!(fabsf(numbers[i]) < limit))
            return RECORDS_FAIL(input, "\"embedding\": number %zu of vector %zu is %s",
                                i % vectors->columns + 1, i / vectors->columns + 1,
                                isfinite(numbers[i]) ? "too large for float16" : "not finite");
    return true;
}

static bool note_attribute(agent_file *agents, draft *work, const char *name) {
    trivet_names *known = &agents->attributes;
    if (text_find(name, *known) < known->count) return true;
    if (known->count == TRIVET_MAX_ATTRIBUTES)
        return RECORDS_FAIL(&work->input, "\"%s\" is past the limit of %d distinct attributes",
                            name, TRIVET_MAX_ATTRIBUTES);
    if (!*name || strlen(name) > TRIVET_MAX_NAME_BYTES)
        return RECORDS_FAIL(&work->input, "an attribute's name must have 1 to %d bytes",
                            TRIVET_MAX_NAME_BYTES);
    work->attributes[known->count++] = arena_copy(&agents->entries.memory, name, strlen(name));
    return true;
}

static bool read_attributes(agent_file *agents, draft *work, arena *memory, trivet_agent *agent) {
    json_t *object;
    if (!field_object(&work->input, "attributes", memory, &object)) return false;
    const trivet_names names = text_keys(memory, object);
    trivet_attribute *attributes = arena_take(memory, names.count, sizeof *attributes);
    agent->attributes = attributes;
    for (size_t i = 0; i < names.count; i++) {
        const json_t *value = json_object_get(object, names.items[i]);
        if (!note_attribute(agents, work, names.items[i])) return false;
        if (json_is_null(value)) continue;
        const float number = (float)json_real_value(value);
        if (!json_is_real(value) || fabsf(number) > TRIVET_MAX_MAGNITUDE)
            return RECORDS_FAIL(&work->input,
                                "the attribute \"%s\" should be a number, at most %g in size",
                                names.items[i], TRIVET_MAX_MAGNITUDE);
        attributes[agent->attribute_count++] = (trivet_attribute){names.items[i], number};
    }
    return true;
}

static bool read_limits(draft *work, trivet_agent *agent) {
    double capacity = INFINITY;
    double min_score = agent->min_score;
    if (!field_number(&work->input, "capacity", &work->memory, &capacity) ||
        !field_number(&work->input, "min_score", &work->memory, &min_score))
        return false;
    if (capacity < 0 || capacity != floor(capacity))
        return RECORDS_FAIL(&work->input, "\"capacity\" should be a whole number, 0 or more");
    if (capacity < 0x1p63) agent->capacity = (size_t)capacity;
    agent->min_score = (float)min_score;
    return true;
}

/* Reads from another rank's agent only what describes the whole file: the dimension, the
 * attributes' names, and whether the agent lacks vectors. */
static bool scan_remote_agent(agent_file *agents, draft *work) {
    const span vectors = records_value(&work->input, "embedding");
    const bool has_numbers =
        vectors.begin && strspn(vectors.begin, "[], \t\r\n") < span_length(vectors);
    arena scratch = {0};
    trivet_agent agent = {0};
    const bool ok = (work->use == AGENTS_BY_ATTRIBUTES || (agents->dimension && has_numbers) ||
                     read_vectors(agents, work, &scratch, &agent)) &&
                    read_attributes(agents, work, &scratch, &agent);
    arena_free(&scratch);
    return ok;
}

static bool read_agent(agent_file *agents, draft *work) {
    const size_t index = agents->entries.count;
    const size_t own = agents->entries.own_count;
    if (!catalogue_add(&agents->entries, &work->input, ranks_own_record(index))) return false;
    if (!ranks_own_record(index)) return scan_remote_agent(agents, work);
    work->agents = arena_extend(&work->memory, work->agents, own, sizeof *work->agents);
    trivet_agent *agent = &work->agents[own];
    trivet_agent_init(agent, sizeof *agent);
    agent->id = index;
    agent->tags = agents->entries.tags[own];
    if (work->use == AGENTS_TO_SAVE) agent->name = agents->entries.names[index];
    if (agent->name && strlen(agent->name) > TRIVET_MAX_NAME_BYTES)
        return RECORDS_FAIL(&work->input, "\"name\" is past a saved roster's limit of %d bytes",
                            TRIVET_MAX_NAME_BYTES);
    if (agent->name && !*agent->name) agent->name = NULL;
    return (work->use == AGENTS_BY_ATTRIBUTES ||
            read_vectors(agents, work, &work->memory, agent)) &&
           read_attributes(agents, work, &work->memory, agent) && read_limits(work, agent);
}

static bool check_whole(const agent_file *agents, const draft *work) {
    if (ranks_self()) return true;
    if (!agents->entries.count) return FAIL("%s: holds no agents", agents->name);
    if (!agents->dimension)
        return work->use != AGENTS_BY_SIMILARITY ||
               FAIL("%s: no agent has an \"embedding\"; " EMBED_HINT, agents->name);
    if (work->first_without_vectors)
        say("warning: %s: line %zu: an agent with no \"embedding\" gets no tasks", agents->name,
            work->first_without_vectors);
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool create_roster(agent_file *agents, draft *work, trivet_runtime *runtime) {
    qsort(work->attributes, agents->attributes.count, sizeof *work->attributes, compare_names);
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = agents->attributes;
    options.storage = storage_of(agents->storage);
    trivet_error error;
    trivet_status status =
        trivet_roster_create(runtime, agents->dimension, &options, &agents->roster, &error);
    if (status == TRIVET_OK)
        status =
            trivet_roster_insert(agents->roster, work->agents, agents->entries.own_count, &error);
    return succeeded(status, &error, agents->name);
}

static bool read_lines(agent_file *agents, trivet_runtime *runtime, draft *work) {
    static const char *const keys[] = {"id",   "name",       "text",     "embedding",
                                       "tags", "attributes", "capacity", "min_score"};
    records *input = &work->input;
    bool ok = records_open(input, agents->path, (trivet_names){keys, sizeof keys / sizeof *keys});
    agents->name = input->name;
    while (ok && records_next(input)) ok = read_agent(agents, work);
    ok = ok && !input->failed && check_whole(agents, work) && create_roster(agents, work, runtime);
    records_close(input);
    return ok;
}

static bool restore(agent_file *agents, trivet_runtime *runtime, draft *work) {
    saved_file saved = {0};
    trivet_error error;
    const bool ok =
        saved_open(&saved, agents->path) &&
        succeeded(trivet_roster_restore(runtime, saved.snapshot, NULL, &agents->roster, &error),
                  &error, saved.name) &&
        saved_check_choice(&saved, "--storage", agents->storage, storage_words,
                           trivet_roster_storage(agents->roster) == TRIVET_FLOAT16) &&
        saved_list(&saved, &agents->entries);
    agents->name = saved.name;
    saved_close(&saved);
    if (!ok) return false;
    if (work->use != AGENTS_BY_ATTRIBUTES)
        agents->dimension = trivet_roster_dimension(agents->roster);
    for (const char *name;
         (name = trivet_roster_attribute_name(agents->roster, agents->attributes.count));)
        work->attributes[agents->attributes.count++] = name;
    return check_whole(agents, work);
}

bool agents_read(agent_file *agents, trivet_runtime *runtime, agents_use use) {
    if (!ranks_check_shared(agents->path)) return false;
    draft work = {.use = use,
                  .attributes =
                      arena_take(&agents->entries.memory, TRIVET_MAX_ATTRIBUTES, sizeof(char *))};
    agents->attributes.items = work.attributes;
    const bool ok = (saved_is_at(agents->path) ? restore : read_lines)(agents, runtime, &work);
    arena_free(&work.memory);
    return ok;
}

void agents_free(agent_file *agents) {
    trivet_roster_destroy(agents->roster);
    arena_free(&agents->entries.memory);
}

const char *agents_attribute_error(agent_file *agents, const char *name) {
    if (text_find(name, agents->attributes) < agents->attributes.count) return NULL;
    arena *memory = &agents->entries.memory;
    return arena_format(memory, "no agent in %s has the attribute \"%s\"%s", agents->name, name,
                        text_suggest(memory, name, agents->attributes));
}
