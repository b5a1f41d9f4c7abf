/* Reads agents, and changes to them. */
#include "formats/records/fields.h"
#include "formats/records/skills.h"

#include <stdlib.h>

enum { AGENTS = TRIVET_SKILL_LISTS, CHANGES, LINES };

static const trivet_key_set keys =
    TRIVET_KEY_BIT(ID) | TRIVET_KEY_BIT(NAME) | TRIVET_KEY_BIT(TEXT) | TRIVET_KEY_BIT(EMBEDDING) |
    TRIVET_KEY_BIT(TAGS) | TRIVET_KEY_BIT(ATTRIBUTES) | TRIVET_KEY_BIT(CAPACITY) |
    TRIVET_KEY_BIT(MIN_SCORE) | TRIVET_KEY_BIT(FROM_TEXT);

typedef struct agent_read {
    trivet_json_reader *reader;
    const trivet_roster *roster; /* or NULL */
    trivet_skill_read skills;
    trivet_json_agents found;
    const char **attributes; /* room for TRIVET_MAX_ATTRIBUTES */
} agent_read;

static bool note_attribute(agent_read *work, const char *name) {
    const trivet_key key = TRIVET_KEY_ATTRIBUTES;
    size_t *count = &work->found.attributes.count;
    for (size_t at = 0; at < *count; at++)
        if (strcmp(work->attributes[at], name) == 0) return true;
    if (work->roster && !trivet_member_check(work->reader, key, work->roster, name)) return false;
    if (*count == TRIVET_MAX_ATTRIBUTES)
        return TRIVET_RECORD_FAIL(work->reader, LIMIT, key,
                                  "\"%.200s\" is past the limit of %d distinct attributes", name,
                                  TRIVET_MAX_ATTRIBUTES);
    if (!work->roster && (!*name || strlen(name) > TRIVET_MAX_NAME_BYTES))
        return TRIVET_RECORD_FAIL(work->reader, LIMIT, key,
                                  "an attribute's name must have 1 to %d bytes",
                                  TRIVET_MAX_NAME_BYTES);
    work->attributes[(*count)++] = name;
    return true;
}

/* `out_unset`, unless it is NULL, gets the attributes that are null. */
static bool read_attributes(agent_read *work, trivet_agent *agent, trivet_names *out_unset) {
    trivet_json_reader *reader = work->reader;
    trivet_member *members = NULL;
    size_t count = 0;
    if (!trivet_field_members(reader, TRIVET_KEY_ATTRIBUTES, &members, &count)) return false;
    trivet_exact_attribute *values = trivet_read_take(reader, count, sizeof *values);
    const char **unset = trivet_read_take(reader, out_unset ? count : 0, sizeof *unset);
    if (!values || !unset) return false;
    agent->exact_attributes = values;
    if (out_unset) *out_unset = (trivet_names){unset, 0};
    for (size_t at = 0; at < count; at++) {
        const bool is_null = trivet_span_is(members[at].value, "null");
        if (is_null && work->roster && !out_unset) continue;
        if (!note_attribute(work, members[at].name)) return false;
        if (is_null && out_unset) unset[out_unset->count++] = members[at].name;
        if (is_null) continue;
        trivet_exact_attribute *value = &values[agent->exact_attribute_count++];
        value->name = members[at].name;
        if (!trivet_member_number(reader, TRIVET_KEY_ATTRIBUTES, "attribute", members[at],
                                  &value->value))
            return false;
    }
    return true;
}

static bool read_limits(trivet_json_reader *reader, trivet_agent *agent) {
    if (agent->name && strlen(agent->name) > TRIVET_MAX_NAME_BYTES)
        return TRIVET_RECORD_FAIL(reader, LIMIT, TRIVET_KEY_NAME,
                                  "\"name\" is past the limit of %d bytes", TRIVET_MAX_NAME_BYTES);
    uint64_t capacity = TRIVET_UNLIMITED;
    if (!trivet_field_count(reader, TRIVET_KEY_CAPACITY, &capacity)) return false;
    if (capacity <= INT64_MAX) agent->capacity = capacity;
    return trivet_field_float(reader, TRIVET_KEY_MIN_SCORE, &agent->min_score);
}

static trivet_agent *append_agent(trivet_json_reader *reader) {
    trivet_agent *agent = trivet_read_append(reader, AGENTS, 1, sizeof *agent);
    if (agent) trivet_agent_init(agent, sizeof *agent);
    return agent;
}

static bool begin(agent_read *work, trivet_json_reader *reader, const trivet_roster *roster,
                  const trivet_json_options *options) {
    *work = (agent_read){.reader = reader,
                         .roster = roster,
                         .skills = trivet_skill_read_begin(reader, roster, options),
                         .found = {.size = sizeof work->found}};
    if (!trivet_read_begin(reader)) return false;
    work->found.attributes.items = work->attributes =
        trivet_read_take(reader, TRIVET_MAX_ATTRIBUTES, sizeof *work->attributes);
    return work->attributes;
}

static const trivet_json_agents *read_agents(agent_read *work, const trivet_json_options *options) {
    trivet_json_reader *reader = work->reader;
    trivet_labels labels = {.are_agents = true};
    trivet_read_request request =
        trivet_read_request_of(TRIVET_CONTENT_AGENTS, keys | TRIVET_SERVICE_KEYS,
                               options->reads_vectors, work->skills.rule);
    request.takes_ids = true;
    while (trivet_record_next(reader, &request)) {
        const size_t place = reader->stream.count - 1;
        trivet_agent *agent = append_agent(reader);
        if (!agent || !trivet_record_note_line(reader, LINES) ||
            !trivet_labels_read(&labels, reader, !work->roster, &agent->name, &agent->tags) ||
            (options->reads_vectors &&
             !trivet_skill_read_take(&work->skills, place % options->shard_count == options->shard,
                                     agent)) ||
            !read_attributes(work, agent, NULL) || !read_limits(reader, agent))
            break;
        if (options->shard_count > 1) agent->position = place;
    }
    (void)trivet_labels_close(&labels, reader);
    trivet_json_agents *found = trivet_read_take(reader, 1, sizeof *found);
    trivet_agent *agents = reader->lists[AGENTS].items;
    if (reader->error.status != TRIVET_OK ||
        !trivet_skill_read_end(&work->skills, agents, reader->lists[AGENTS].count))
        return NULL;
    *found = work->found;
    trivet_skill_read_report(&work->skills, found);
    found->lines = reader->lists[LINES].items;
    found->agents = agents;
    found->count = reader->lists[AGENTS].count;
    for (size_t at = 0; at < found->count; at++)
        agents[at].given_id = (const trivet_given_id *)reader->lists[TRIVET_LIST_IDS].items + at;
    qsort((void *)work->attributes, found->attributes.count, sizeof *work->attributes,
          trivet_compare_strings);
    return found;
}

trivet_status trivet_json_read_agents(trivet_json_reader *reader, const trivet_roster *roster,
                                      const trivet_json_options *options,
                                      const trivet_json_agents **out_agents, trivet_error *error) {
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(out_agents, error);
    *out_agents = NULL;
    TRIVET_REQUIRE(reader, error);
    trivet_json_options known;
    TRIVET_TRY(trivet_json_options_read(&known, options, error));
    agent_read work;
    if (begin(&work, reader, roster, &known)) *out_agents = read_agents(&work, &known);
    return trivet_read_end(reader, error);
}

/* "attributes": null unsets them all. */
static bool list_attributes(const agent_read *work, trivet_names *out_names) {
    const char **names = trivet_read_take(work->reader, TRIVET_MAX_ATTRIBUTES + 1, sizeof *names);
    if (!names) return false;
    *out_names = (trivet_names){names, 0};
    while ((names[out_names->count] = trivet_roster_attribute_name(work->roster, out_names->count)))
        out_names->count++;
    return true;
}

/* Reads the record as an agent, whose fields have their defaults where a key is null. The change
 * points into a copy of that agent which does not move. */
static bool read_change(agent_read *work, trivet_agent_change *change) {
    trivet_json_reader *reader = work->reader;
    trivet_agent *agent = append_agent(reader);
    trivet_agent *kept = trivet_read_take(reader, 1, sizeof *kept);
    trivet_given_id *id = trivet_read_take(reader, 1, sizeof *id);
    trivet_agent_change_init(change, sizeof *change);
    if (!agent || !kept || !id || !trivet_record_identify(reader)) return false;
    if (reader->id.kind == TRIVET_ID_NONE)
        return TRIVET_RECORD_FAIL(reader, MISSING, TRIVET_KEY_ID,
                                  "a change needs the \"id\" of its agent");
    if (!trivet_field_string(reader, TRIVET_KEY_NAME, &agent->name) ||
        !trivet_field_names(reader, TRIVET_KEY_TAGS, &agent->tags) ||
        !trivet_skill_read_take(&work->skills, true, agent) ||
        !trivet_field_boolean(reader, TRIVET_KEY_APPEND, &change->appends) ||
        !read_attributes(work, agent, &change->unset) || !read_limits(reader, agent))
        return false;
    *kept = *agent;
    *id = reader->id;
    change->given_id = id;
    change->exact_attributes = kept->exact_attributes;
    change->exact_attribute_count = kept->exact_attribute_count;
    if (trivet_record_has(reader, TRIVET_KEY_NAME)) change->name = kept->name ? kept->name : "";
    if (trivet_skill_read_change(&work->skills)) change->vectors = &kept->vectors;
    change->texts = kept->texts;
    change->verdicts = kept->verdicts;
    change->skill_names = kept->skill_names;
    change->from_text = kept->from_text;
    if (trivet_record_has(reader, TRIVET_KEY_TAGS)) change->tags = &kept->tags;
    if (trivet_record_has(reader, TRIVET_KEY_CAPACITY)) change->capacity = &kept->capacity;
    if (trivet_record_has(reader, TRIVET_KEY_MIN_SCORE)) change->min_score = &kept->min_score;
    return !trivet_span_is(reader->values[TRIVET_KEY_ATTRIBUTES], "null") ||
           list_attributes(work, &change->unset);
}

trivet_status trivet_json_read_changes(trivet_json_reader *reader, const trivet_roster *roster,
                                       const trivet_agent_change **out_changes, size_t *out_count,
                                       trivet_error *error) {
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(out_changes, error);
    TRIVET_REQUIRE(out_count, error);
    *out_changes = NULL;
    *out_count = 0;
    TRIVET_REQUIRE(reader, error);
    TRIVET_REQUIRE(roster, error);
    agent_read work;
    for (bool is_good = begin(&work, reader, roster, NULL);
         is_good && trivet_record_next(
                        reader, &(trivet_read_request){.keys = keys | TRIVET_KEY_BIT(APPEND)});) {
        trivet_agent_change *change = trivet_read_append(reader, CHANGES, 1, sizeof *change);
        is_good = change && read_change(&work, change);
    }
    trivet_agent *agents = reader->lists[AGENTS].items;
    if (reader->error.status == TRIVET_OK)
        (void)trivet_skill_read_end(&work.skills, agents, reader->lists[AGENTS].count);
    TRIVET_TRY(trivet_read_end(reader, error));
    trivet_agent_change *changes = reader->lists[CHANGES].items;
    *out_changes = changes;
    *out_count = reader->lists[CHANGES].count;
    for (size_t at = 0; at < *out_count; at++)
        if (changes[at].vectors) changes[at].vectors = &agents[at].vectors;
    return TRIVET_OK;
}
