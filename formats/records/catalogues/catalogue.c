#include "formats/records/catalogues/catalogue.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/catalogues/examples.h"
#include "formats/records/catalogues/groups.h"
#include "formats/records/fields.h"
#include "formats/records/keys/keys.h"

#include <stdlib.h>

/* The keys that an agent has once, each with those that a catalogue may have in its place. */
static const char *const settings[][3] = {{"id"},
                                          {"index"},
                                          {"name", "title"},
                                          {"capacity"},
                                          {"attributes"},
                                          {"from_text"},
                                          {"min_score", "score_threshold", "confidence_threshold"}};
enum { ID, INDEX, NAME, SETTING_COUNT = TRIVET_COUNT(settings) };

typedef struct agent {
    size_t line;
    trivet_json_text settings[SETTING_COUNT];
    trivet_skill_texts examples;
    trivet_json_text vectors; /* with commas between them */
    trivet_list text_lines;
} agent;

struct trivet_catalogue {
    trivet_list agents; /* all the groups, or else only the current record */
    size_t current;
    trivet_groups groups;
    bool has_groups;
};

static agent *agent_at(const trivet_catalogue *catalogue, size_t index) {
    return (agent *)catalogue->agents.items + index;
}

static void clear_agents(trivet_catalogue *catalogue) {
    while (catalogue->agents.count) {
        agent *last = agent_at(catalogue, --catalogue->agents.count);
        for (size_t at = 0; at < SETTING_COUNT; at++) free(last->settings[at].bytes.items);
        free(last->examples.texts.bytes.items);
        free(last->examples.tags.bytes.items);
        free(last->vectors.bytes.items);
        free(last->text_lines.items);
    }
}

void trivet_catalogue_destroy(trivet_catalogue *catalogue) {
    if (!catalogue) return;
    clear_agents(catalogue);
    free(catalogue->agents.items);
    trivet_groups_clear(&catalogue->groups);
    free(catalogue);
}

static agent *add_agent(trivet_json_reader *reader) {
    trivet_list *agents = &reader->adapter->catalogue->agents;
    agent *added = trivet_read_allocated(reader, trivet_list_reserve(agents, 1, sizeof *added));
    if (added) *added = (agent){.line = trivet_record_here(reader).line};
    agents->count += added != NULL;
    return added;
}

/* Null, and a blank cell, count as missing. */
static trivet_span value_at(const trivet_json_reader *reader, const char *path) {
    const trivet_span value =
        path ? trivet_value_at(reader->record.json.begin, path) : (trivet_span){0};
    return trivet_span_is(value, "null") || trivet_span_is(value, "\"\"") ? (trivet_span){0}
                                                                          : value;
}

static trivet_span role_value(const trivet_json_reader *reader, trivet_key_role role) {
    const trivet_key_choice *choice = &reader->adapter->choices[role];
    return value_at(reader,
                    choice->is_made && (*choice->path || !choice->is_named) ? choice->path : NULL);
}

/* Trivet's own key comes before one that the user did not name. */
static trivet_span input_value(const trivet_json_reader *reader, trivet_key_role role) {
    const trivet_span own = reader->adapter->choices[role].is_named
                                ? (trivet_span){0}
                                : value_at(reader, trivet_key_names[trivet_key_of_role(role)]);
    return own.begin && *own.begin != '{' ? own : role_value(reader, role);
}

static trivet_key_role id_role(const trivet_json_reader *reader) {
    return reader->adapter->choices[TRIVET_ROLE_LABEL].is_made ? TRIVET_ROLE_LABEL : TRIVET_ROLE_ID;
}

/* A list may mix tools that have their names at different depths. */
static trivet_span find_id(const trivet_json_reader *reader, const trivet_field *fields,
                           size_t count) {
    const trivet_key_choice *choice = &reader->adapter->choices[id_role(reader)];
    const char *dot = strrchr(choice->path, '.');
    trivet_span id = role_value(reader, id_role(reader));
    for (size_t at = 0; !id.begin && *choice->path && at < count; at++)
        if (fields[at].shape == TRIVET_SHAPE_TEXT &&
            strcmp(trivet_field_name(&fields[at]), dot ? dot + 1 : choice->path) == 0)
            id = value_at(reader, fields[at].path);
    return id;
}

static trivet_span setting_value(const trivet_json_reader *reader, size_t setting, trivet_span id) {
    if (setting == ID) return id;
    if (setting == INDEX)
        return id.begin ? (trivet_span){0} : role_value(reader, TRIVET_ROLE_INDEX);
    if (setting == NAME && id_role(reader) == TRIVET_ROLE_LABEL) return (trivet_span){0};
    trivet_span value = value_at(reader, settings[setting][0]);
    for (size_t at = 1; at < TRIVET_COUNT(*settings) && (!value.begin || value.begin == id.begin);
         at++)
        value = value_at(reader, settings[setting][at]);
    const bool is_unfit = setting == NAME && value.begin &&
                          (*value.begin != '"' || value.begin == id.begin ||
                           trivet_span_length(value) > TRIVET_MAX_NAME_BYTES);
    return is_unfit ? (trivet_span){0} : value;
}

static bool add_settings(trivet_json_reader *reader, agent *to, trivet_span id) {
    for (size_t at = 0; at < SETTING_COUNT; at++) {
        const trivet_span value = setting_value(reader, at, id);
        if (!value.begin) continue;
        if (!to->settings[at].bytes.count)
            trivet_json_text_add(&to->settings[at], value);
        else if (at != ID && !trivet_span_is(value, trivet_json_text_span(&to->settings[at]).begin))
            return TRIVET_RECORD_FAIL(
                reader, VALUE, TRIVET_NO_KEY,
                "\"%s\" differs from that in an earlier row of the agent on line %zu",
                settings[at][0], to->line);
    }
    return true;
}

/* Adds a value, or the items of a list of such values. */
static void add_items(trivet_json_text *to, trivet_span json, bool is_list) {
    if (!json.begin || (*json.begin == '[' && !trivet_first_item(json.begin).begin)) return;
    trivet_json_text_separate(to);
    trivet_json_text_add(to, (trivet_span){json.begin + is_list, json.end - is_list});
}

static bool add_skills(trivet_json_reader *reader, agent *to, const trivet_field *fields,
                       size_t count) {
    const trivet_key_choice *choices = reader->adapter->choices;
    const trivet_span vectors = input_value(reader, TRIVET_ROLE_VECTOR);
    add_items(&to->vectors, vectors,
              vectors.begin && *vectors.begin == '[' &&
                  strchr("[\"", *trivet_skip_spaces(vectors.begin + 1)));
    const trivet_span tags = value_at(reader, "tags");
    add_items(&to->examples.tags, tags, tags.begin && *tags.begin == '[');
    const size_t before = to->examples.count;
    trivet_skill_texts_add(&to->examples, input_value(reader, TRIVET_ROLE_TEXT));
    if (to->examples.count == before && !vectors.begin && !choices[TRIVET_ROLE_TEXT].is_named &&
        !reader->adapter->csv)
        trivet_skill_texts_find(&to->examples, fields, count);
    const size_t added = to->examples.count - before;
    size_t *lines =
        trivet_read_allocated(reader, trivet_list_reserve(&to->text_lines, added, sizeof *lines));
    if (!lines) return false;
    for (size_t at = 0; at < added; at++) lines[at] = trivet_record_here(reader).line;
    to->text_lines.count += added;
    const trivet_key_role role =
        choices[TRIVET_ROLE_VECTOR].is_made ? TRIVET_ROLE_VECTOR : TRIVET_ROLE_TEXT;
    const bool is_empty = role == TRIVET_ROLE_VECTOR ? !vectors.begin : !added;
    if (!is_empty || !reader->adapter->groups_agents || !choices[role].is_made) return true;
    if (role == TRIVET_ROLE_VECTOR)
        return TRIVET_RECORD_FAIL(reader, MISSING, TRIVET_KEY_EMBEDDING,
                                  "\"%s\" is missing or empty", choices[role].path);
    if (trivet_record_should_warn(reader, "\"blank\""))
        trivet_record_warn(reader, trivet_record_here(reader), "text",
                           "leaving out this row, and any other whose \"%s\" is blank",
                           choices[role].path);
    return true;
}

static agent *find_group(trivet_json_reader *reader, trivet_span id) {
    trivet_catalogue *catalogue = reader->adapter->catalogue;
    size_t number = 0;
    if (!trivet_groups_find(&catalogue->groups, reader, id, &number)) return NULL;
    return number < catalogue->agents.count ? agent_at(catalogue, number) : add_agent(reader);
}

static void warn_of_no_id(trivet_json_reader *reader, const char *key) {
    if (trivet_record_should_warn(reader, "\"no id\""))
        trivet_record_warn(reader, trivet_record_here(reader), "id",
                           "leaving out this record, and any other with no \"%s\"", key);
}

bool trivet_catalogue_reads_key(const char *name) {
    for (size_t setting = 0; setting < SETTING_COUNT; setting++)
        for (size_t at = 1; at < TRIVET_COUNT(*settings); at++)
            if (settings[setting][at] && strcmp(settings[setting][at], name) == 0) return true;
    return false;
}

bool trivet_catalogue_skips(trivet_json_reader *reader) {
    if (!value_at(reader, "type").begin || value_at(reader, "name").begin) return false;
    warn_of_no_id(reader, "name");
    reader->stream.count--;
    return true;
}

/* A record with no id is an example that no agent should take, a provider's own tool, or the like.
 */
static bool add_fields(trivet_json_reader *reader, const trivet_field *fields, size_t count,
                       bool *out_is_added) {
    const trivet_key_choice *choice = &reader->adapter->choices[id_role(reader)];
    const trivet_span id = find_id(reader, fields, count);
    *out_is_added = id.begin || (!*choice->path && !reader->adapter->groups_agents);
    if (!*out_is_added) {
        warn_of_no_id(reader, choice->path);
        return true;
    }
    if (id.begin && (*id.begin == '[' || *id.begin == '{'))
        return TRIVET_RECORD_FAIL(reader, TYPE, TRIVET_KEY_ID,
                                  "\"%s\" should name one agent, with a string or a number",
                                  choice->path);
    agent *to = reader->adapter->groups_agents ? find_group(reader, id) : add_agent(reader);
    return to && add_settings(reader, to, id) && add_skills(reader, to, fields, count);
}

static bool add_record(trivet_json_reader *reader, const trivet_read_request *request,
                       bool *out_is_added) {
    const char *object = reader->record.json.begin;
    if (*object != '{')
        return TRIVET_RECORD_FAIL(reader, SYNTAX, TRIVET_NO_KEY,
                                  "expected an object, and found a list");
    trivet_cursor cursor = {.at = object};
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) continue;
    if (!trivet_field_end(reader, TRIVET_NO_KEY, &cursor)) return false;
    /* Rows of CSV are many, and have nothing but their chosen columns. */
    if (reader->adapter->csv) return add_fields(reader, NULL, 0, out_is_added);
    size_t count = 0;
    trivet_field *fields = trivet_survey(reader, request, object, &count);
    const bool is_good = fields && add_fields(reader, fields, count, out_is_added);
    free(fields);
    return is_good;
}

static void write_list(trivet_json_text *record, const char *key, trivet_json_text *items) {
    if (items->has_failed) record->has_failed = true;
    if (!items->bytes.count) return;
    trivet_json_text_key(record, key);
    trivet_json_text_put(record, "[");
    trivet_json_text_add(record, trivet_json_text_span(items));
    trivet_json_text_put(record, "]");
}

static bool give_agent(trivet_json_reader *reader, agent *from) {
    trivet_json_text *record = &reader->adapter->built;
    trivet_json_text_open(record);
    for (size_t at = 0; at < SETTING_COUNT; at++) {
        if (from->settings[at].has_failed) record->has_failed = true;
        if (!from->settings[at].bytes.count) continue;
        trivet_json_text_key(record, settings[at][0]);
        trivet_json_text_add(record, trivet_json_text_span(&from->settings[at]));
    }
    write_list(record, "tags", &from->examples.tags);
    write_list(record, "text", &from->examples.texts);
    write_list(record, "embedding", &from->vectors);
    reader->record.line = from->line;
    return trivet_json_text_give(record, reader);
}

bool trivet_catalogue_has_groups(const trivet_catalogue *catalogue) {
    return catalogue && catalogue->has_groups;
}

bool trivet_catalogue_next_group(trivet_json_reader *reader) {
    trivet_catalogue *catalogue = reader->adapter->catalogue;
    if (reader->stream.count == catalogue->agents.count) return false;
    catalogue->current = reader->stream.count++;
    reader->record = (trivet_record){0};
    return give_agent(reader, agent_at(catalogue, catalogue->current));
}

bool trivet_catalogue_rewrite(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_adapter *adapter = reader->adapter;
    if (!adapter->catalogue)
        adapter->catalogue = trivet_read_allocated(reader, calloc(1, sizeof *adapter->catalogue));
    trivet_catalogue *catalogue = adapter->catalogue;
    if (!catalogue) return false;
    clear_agents(catalogue);
    do {
        bool is_added = false;
        if (!add_record(reader, request, &is_added)) return false;
        if (is_added && !adapter->groups_agents) return give_agent(reader, agent_at(catalogue, 0));
        if (!adapter->groups_agents) reader->stream.count--;
    } while (trivet_adapter_next_object(reader, request));
    if (!adapter->groups_agents || reader->error.status != TRIVET_OK) return false;
    catalogue->has_groups = true;
    reader->stream.count = 0;
    return trivet_catalogue_next_group(reader);
}

size_t trivet_catalogue_text_line(const trivet_json_reader *reader, size_t index) {
    const trivet_catalogue *catalogue = reader->adapter ? reader->adapter->catalogue : NULL;
    if (!trivet_catalogue_has_groups(catalogue)) return trivet_record_here(reader).line;
    return ((const size_t *)agent_at(catalogue, catalogue->current)->text_lines.items)[index];
}
