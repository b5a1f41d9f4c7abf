/* Reads tasks, a batch at a time. */
#include "formats/records/adapter/adapter.h"
#include "formats/records/fields.h"
#include "formats/records/filter.h"
#include "formats/records/texts.h"
#include "formats/records/vectors.h"
#include "ops/ids/identities.h"
#include "ops/ids/unknown_agent.h"

enum {
    VECTORS,
    FEATURES,
    IDS,
    NAMES,
    FILTERS,
    WRITTEN_IDS,
    SHOWN_TEXTS,
    TEXTS,
    LINES,
    LABELS,
    FAULTS
};

#define TASK_FILTER_KEYS \
    (TRIVET_FILTER_KEYS | TRIVET_KEY_BIT(EXCLUDE_AGENTS) | TRIVET_KEY_BIT(ONLY_AGENTS))

static const trivet_key_set keys =
    TRIVET_KEY_BIT(ID) | TRIVET_KEY_BIT(NAME) | TRIVET_KEY_BIT(TEXT) | TRIVET_KEY_BIT(EMBEDDING) |
    TRIVET_KEY_BIT(FEATURES) | TRIVET_KEY_BIT(LABEL) | TASK_FILTER_KEYS | TRIVET_SERVICE_KEYS;

typedef struct task_read {
    trivet_json_reader *reader;
    trivet_roster *roster, *all_agents;
    size_t dimension, feature_count; /* that each task must have; 0 if they are not needed */
    trivet_input_rule rule;
    size_t count, text_count; /* of the good tasks so far, and of those that are texts */
    trivet_identities found;
    bool has_filters;
} task_read;

/* A task's "index" is only shown. Each response of a service counts from 0 again, and as ids those
 * would be replays. */
static bool read_identity(trivet_json_reader *reader) {
    trivet_given_id *id = trivet_read_append(reader, IDS, 1, sizeof *id);
    const char **name = trivet_read_append(reader, NAMES, 1, sizeof *name);
    const char **written = trivet_read_append(reader, WRITTEN_IDS, 1, sizeof *written);
    if (!id || !name || !written || !trivet_record_note_line(reader, LINES) ||
        !trivet_record_identify(reader))
        return false;
    *id = reader->id;
    *name = *written = NULL;
    trivet_span json = trivet_record_value(reader, TRIVET_KEY_ID);
    if (!json.begin && trivet_record_index(reader).kind != TRIVET_ID_NONE)
        json = reader->values[TRIVET_KEY_INDEX];
    if (json.begin) *written = trivet_read_copy(reader, json);
    return (!json.begin || *written) && trivet_field_string(reader, TRIVET_KEY_NAME, name);
}

/* Each task has one vector. `owner` says what requires `width`. */
static bool check_shape(trivet_json_reader *reader, trivet_key key, trivet_vector_shape shape,
                        size_t width, const char *owner) {
    const char *name = reader->key_names[key];
    if (shape.rows > 1)
        return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" has %zu vectors, and a task has one",
                                  name, shape.rows);
    return shape.columns == width ||
           TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" has dimension %zu, but %s %zu", name,
                              shape.columns, owner, width);
}

static bool read_embedding(const task_read *work) {
    trivet_json_reader *reader = work->reader;
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    trivet_vector_shape shape;
    if (!trivet_record_check_vectors(reader, work->rule) ||
        !trivet_read_pad(reader, VECTORS, work->count * work->dimension) ||
        !trivet_field_vectors(reader, key, VECTORS, &shape))
        return false;
    return shape.rows
               ? check_shape(reader, key, shape, work->dimension, "the agents' have")
               : trivet_record_refuse_missing(reader, work->rule, "the task has no \"embedding\"");
}

/* Reads the text or the vector that the task is scored by, and the text that is shown for it. */
static bool read_input(const task_read *work) {
    trivet_json_reader *reader = work->reader;
    const char **shown = trivet_read_append(reader, SHOWN_TEXTS, 1, sizeof *shown);
    trivet_text *text = trivet_read_append(reader, TEXTS, 1, sizeof *text);
    if (!shown || !text) return false;
    *shown = NULL;
    *text = (trivet_text){0};
    if (!trivet_record_gives_text(reader, work->rule))
        return trivet_field_prose(reader, TRIVET_KEY_TEXT, shown) &&
               (!work->dimension || read_embedding(work));
    if (!trivet_record_text(reader, "task", text)) return false;
    if (trivet_is_utf8(text->data, text->bytes, true)) *shown = text->data;
    return true;
}

static bool read_features(const task_read *work) {
    trivet_json_reader *reader = work->reader;
    const trivet_key key = TRIVET_KEY_FEATURES;
    trivet_vector_shape shape;
    if (!work->feature_count) return true;
    if (!trivet_field_vectors(reader, key, FEATURES, &shape)) return false;
    if (!shape.rows)
        return TRIVET_RECORD_FAIL(reader, MISSING, key,
                                  "the task has no \"features\"; the model takes more inputs than "
                                  "the agent's attributes");
    return check_shape(reader, key, shape, work->feature_count,
                       "besides the agent's attributes, the model takes");
}

static bool has_agent(task_read *work, const trivet_given_id *id) {
    return trivet_read_check(work->reader, trivet_roster_find(work->all_agents, id, 1, &work->found,
                                                              &work->reader->error)) &&
           trivet_identities_at(&work->found, 0).position != TRIVET_NO_ID;
}

/* The roster would fail the whole call for one task's "7" where the id is 7. */
static bool check_agents(task_read *work, trivet_key key, const trivet_given_id *ids,
                         size_t count) {
    trivet_json_reader *reader = work->reader;
    const char *name = trivet_key_names[key];
    const char *topic = key == TRIVET_KEY_ONLY_AGENTS ? "\"only_agents\"" : "\"exclude_agents\"";
    for (size_t at = 0; at < count; at++) {
        const trivet_given_id *id = &ids[at];
        if (has_agent(work, id)) continue;
        char digits[TRIVET_ID_DIGITS];
        const trivet_given_id lookalike = trivet_id_lookalike(id, digits);
        const bool is_mistyped = has_agent(work, &lookalike);
        if (reader->is_stuck) return false;
        if (is_mistyped)
            return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" has %s, but the agent's id is %s",
                                      name, trivet_id_show(id).text,
                                      trivet_id_show(&lookalike).text);
        if (trivet_record_should_warn(reader, topic))
            trivet_record_warn(reader, trivet_record_here(reader), name,
                               "\"%s\" has %s, which is no agent's id", name,
                               trivet_id_show(id).text);
    }
    return true;
}

/* CSV cannot tell 7 from "7". */
static bool take_lookalike(task_read *work, trivet_given_id *label) {
    trivet_json_reader *reader = work->reader;
    char *digits = reader->adapter && reader->adapter->csv
                       ? trivet_read_take(reader, TRIVET_ID_DIGITS, 1)
                       : NULL;
    if (!digits) return false;
    const trivet_given_id lookalike = trivet_id_lookalike(label, digits);
    if (!has_agent(work, &lookalike)) return false;
    *label = lookalike;
    return true;
}

/* Reads the id of the agent that should take the task, or null. */
static bool read_label(task_read *work) {
    trivet_json_reader *reader = work->reader;
    const trivet_key key = TRIVET_KEY_LABEL;
    trivet_given_id *label = trivet_read_append(reader, LABELS, 1, sizeof *label);
    if (!label) return false;
    *label = (trivet_given_id){0};
    if (!trivet_record_has(reader, key))
        return TRIVET_RECORD_FAIL(reader, MISSING, key,
                                  "the task has no \"%.200s\": an agent's id, or null if no agent "
                                  "should take it%s%s%s",
                                  reader->key_names[key], reader->adapter ? "; " : "",
                                  reader->adapter ? reader->adapter->given.label.name : "",
                                  reader->adapter ? " names another key" : "");
    const trivet_span json = trivet_record_value(reader, key);
    if (!json.begin) return true;
    if (!trivet_record_read_id(reader, key, json, label)) return false;
    if (has_agent(work, label) || take_lookalike(work, label)) return true;
    if (reader->is_stuck ||
        !trivet_read_check(reader,
                           trivet_roster_list(work->all_agents, &work->found, &reader->error)))
        return false;
    char cause[TRIVET_MESSAGE_BYTES];
    if (!trivet_describe_unknown_agent(label, &work->found, cause))
        return trivet_read_check(reader, trivet_out_of_memory(&reader->error));
    return TRIVET_RECORD_FAIL(reader, UNKNOWN, key, "\"%.200s\" is %s", reader->key_names[key],
                              cause);
}

static bool read_task(task_read *work) {
    trivet_json_reader *reader = work->reader;
    trivet_filter *filter = trivet_read_append(reader, FILTERS, 1, sizeof *filter);
    if (!filter) return false;
    trivet_filter_init(filter, sizeof *filter);
    for (trivet_key_set left = TASK_FILTER_KEYS; left; left &= left - 1)
        if (trivet_record_has(reader, (trivet_key)__builtin_ctzll(left))) work->has_filters = true;
    return read_identity(reader) && read_input(work) && read_features(work) &&
           trivet_record_filter(reader, work->roster, filter) &&
           check_agents(work, TRIVET_KEY_EXCLUDE_AGENTS, filter->excluded_given,
                        filter->excluded_given_count) &&
           check_agents(work, TRIVET_KEY_ONLY_AGENTS, filter->only_given,
                        filter->only_given_count) &&
           (!reader->label_key || read_label(work));
}

/* A task that was refused may have left numbers, but only past those of the good ones. */
static bool give_inputs(const task_read *work, trivet_tasks *tasks) {
    trivet_json_reader *reader = work->reader;
    if (work->text_count) tasks->texts = (trivet_texts){reader->lists[TEXTS].items, work->count};
    const size_t rows = work->text_count < work->count ? work->count : 0;
    if (!trivet_read_pad(reader, VECTORS, rows * work->dimension)) return false;
    if (work->dimension)
        tasks->vectors = trivet_matrix_of(reader->lists[VECTORS].items, rows, work->dimension);
    return true;
}

static const char *copy_string(trivet_json_reader *reader, const char *string) {
    return trivet_read_copy(reader, (trivet_span){string, strchr(string, 0)});
}

/* Lists the fault of a record that can be skipped, and takes back what that record had added. */
static bool list_fault(const task_read *work) {
    trivet_json_reader *reader = work->reader;
    if (!reader->fault.cause || reader->is_stuck) return false;
    for (size_t list = IDS; list < FAULTS; list++)
        reader->lists[list].count = trivet_min(reader->lists[list].count, work->count);
    trivet_list *vectors = &reader->lists[VECTORS];
    vectors->count = trivet_min(vectors->count, work->count * work->dimension);
    reader->lists[FEATURES].count = work->count * work->feature_count;
    trivet_json_fault fault = reader->fault;
    fault.is_skipped = true;
    fault.good_before = work->count;
    fault.cause = copy_string(reader, fault.cause);
    fault.message = copy_string(reader, fault.message);
    trivet_json_fault *kept = trivet_read_take(reader, 1, sizeof *kept);
    const trivet_json_fault **entry = trivet_read_append(reader, FAULTS, 1, sizeof(void *));
    if (entry) *entry = kept;
    if (kept) *kept = fault;
    if (reader->is_stuck) return false;
    reader->fault.cause = NULL;
    reader->error.status = TRIVET_OK;
    return true;
}

static void read_all(task_read *work, const trivet_json_options *options) {
    trivet_json_reader *reader = work->reader;
    trivet_read_request request =
        trivet_read_request_of(TRIVET_CONTENT_TASKS, keys, work->dimension, work->rule);
    request.is_awaited = !options->waits;
    size_t bytes = 0;
    while (
        trivet_batch_has_room(reader, options, work->count + reader->lists[FAULTS].count, bytes)) {
        if (trivet_record_next(reader, &request) && read_task(work)) {
            if (!options->lists_faults) bytes += trivet_span_length(reader->record.json);
            work->text_count += trivet_record_gives_text(reader, work->rule);
            work->count++;
        } else if (!options->lists_faults || !list_fault(work)) {
            return;
        }
    }
}

static const trivet_json_tasks *read_batch(task_read *work, const trivet_json_options *options) {
    trivet_json_reader *reader = work->reader;
    trivet_json_tasks *batch = trivet_read_take(reader, 1, sizeof *batch);
    trivet_tasks *tasks = trivet_read_take(reader, 1, sizeof *tasks);
    if (!batch || !tasks) return NULL;
    read_all(work, options);
    const size_t count = work->count;
    const trivet_list *lists = reader->lists;
    trivet_tasks_init(tasks, sizeof *tasks);
    tasks->count = count;
    tasks->given_ids = lists[IDS].items;
    tasks->names = lists[NAMES].items;
    if (!give_inputs(work, tasks)) return NULL;
    if (work->feature_count)
        tasks->features = trivet_matrix_of(lists[FEATURES].items, count, work->feature_count);
    tasks->filters = work->has_filters ? lists[FILTERS].items : NULL;
    tasks->filter_count = work->has_filters ? count : 0;
    *batch =
        (trivet_json_tasks){sizeof *batch,
                            tasks,
                            lists[WRITTEN_IDS].items,
                            lists[SHOWN_TEXTS].items,
                            lists[LINES].items,
                            reader->label_key ? lists[LABELS].items : NULL,
                            lists[FAULTS].items,
                            reader->error.status == TRIVET_ERROR_MEMORY ? 0 : lists[FAULTS].count};
    return batch;
}

trivet_status trivet_json_read_tasks(trivet_json_reader *reader, trivet_roster *roster,
                                     const trivet_policy *policy,
                                     const trivet_json_options *options,
                                     const trivet_json_tasks **out_tasks, trivet_error *error) {
    static const trivet_tasks no_tasks = {.size = sizeof no_tasks};
    static const trivet_json_tasks empty = {.size = sizeof empty, .tasks = &no_tasks};
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(out_tasks, error);
    *out_tasks = &empty;
    TRIVET_REQUIRE(reader, error);
    trivet_json_options known;
    TRIVET_TRY(trivet_json_options_read(&known, options, error));
    task_read work = {.reader = reader,
                      .roster = roster,
                      .all_agents = known.all_agents ? known.all_agents : roster};
    TRIVET_TRY(trivet_roster_check_policy(roster, policy, &work.feature_count, error));
    if (trivet_roster_term_name(roster, policy, TRIVET_TERM_SIMILARITY))
        work.dimension = trivet_roster_dimension(roster);
    if (work.dimension) work.rule = trivet_rule_of_roster(roster);
    reader->label_key = known.label_key;
    const trivet_json_tasks *batch = trivet_read_begin(reader) ? read_batch(&work, &known) : NULL;
    reader->label_key = NULL;
    if (batch) *out_tasks = batch;
    trivet_identities_clear(&work.found);
    return trivet_read_end(reader, error);
}
