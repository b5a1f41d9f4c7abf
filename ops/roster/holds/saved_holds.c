/* Live holds and expired ones are saved in the same way, in parts that begin with "hold_" and
 * "expired_". */
#include "ops/roster/holds/saved_holds.h"

#include "ops/roster/holds/leases.h"
#include "runtime/base/pin_notice.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TIMES = 3 };

typedef struct part_name {
    char text[32];
} part_name;

static part_name name_of(bool is_expired, const char *suffix) {
    part_name name;
    (void)snprintf(name.text, sizeof name.text, "%s_%s", is_expired ? "expired" : "hold", suffix);
    return name;
}

typedef struct hold_writer {
    const trivet_hold_record *records;
    bool is_expired;
    size_t count, width;
    trivet_part_writer *parts;
} hold_writer;

static void *add(const hold_writer *to, const char *suffix, trivet_part_type type, size_t columns) {
    return trivet_parts_add(to->parts, name_of(to->is_expired, suffix).text, type, to->count,
                            columns);
}

/* An id that its number stands for is left empty. */
static size_t write_ids(const hold_writer *to, bool of_agents, trivet_printer text) {
    for (size_t at = 0; at < to->count; at++) {
        const trivet_stored_hold *hold = &to->records[at].hold;
        const trivet_given_id task = trivet_hold_task(hold, to->records[at].hash);
        const trivet_stored_identity *agent = of_agents ? to->records[at].agent : NULL;
        if (of_agents ? agent != NULL : !hold->has_only_hash)
            trivet_printer_add_id(&text, agent ? &agent->id : &task);
        trivet_printer_add(&text, "", 1);
    }
    return text.length;
}

static void add_ids(const hold_writer *to, const char *suffix, bool of_agents) {
    const size_t bytes = write_ids(to, of_agents, (trivet_printer){0});
    char *ids = trivet_parts_add(to->parts, name_of(to->is_expired, suffix).text, TRIVET_PART_UINT8,
                                 bytes, TRIVET_FLAT);
    if (ids) write_ids(to, of_agents, (trivet_printer){ids, bytes, 0});
}

static void add_details(const hold_writer *to) {
    add_ids(to, "ids", false);
    if (to->is_expired) add_ids(to, "agent_ids", true);
    uint64_t *filters = add(to, "filters", TRIVET_PART_UINT64, TRIVET_FLAT);
    trivet_hold_token *tokens = add(to, "tokens", TRIVET_PART_UINT64, TRIVET_FLAT);
    double *times = add(to, "times", TRIVET_PART_UINT64, TIMES);
    uint8_t *better_busy = add(to, "better_busy", TRIVET_PART_UINT8, TRIVET_FLAT);
    const char **names = trivet_parts_scratch(to->parts, to->count, sizeof *names);
    if (!names) return;
    for (size_t at = 0; at < to->count; at++) {
        const trivet_stored_hold *hold = &to->records[at].hold;
        filters[at] = hold->filter;
        tokens[at] = hold->token;
        *times++ = hold->taken_at;
        *times++ = hold->lease;
        *times++ = hold->expires_at;
        better_busy[at] = hold->better_busy;
        if (hold->task) names[at] = hold->task->name;
    }
    trivet_parts_add_strings(to->parts, name_of(to->is_expired, "names").text, names, to->count);
    free((void *)names);
}

static void add_holds(const hold_writer *to) {
    const size_t width = to->width;
    trivet_id *hashes = add(to, "tasks", TRIVET_PART_UINT64, TRIVET_FLAT);
    uint64_t *agents = add(to, "agents", TRIVET_PART_UINT64, TRIVET_FLAT);
    float *scores = add(to, "scores", TRIVET_PART_FLOAT32, TRIVET_FLAT);
    float *terms = add(to, "terms", TRIVET_PART_FLOAT32, width);
    for (size_t at = 0; to->parts->status == TRIVET_OK && at < to->count; at++) {
        const trivet_stored_hold *hold = &to->records[at].hold;
        hashes[at] = to->records[at].hash;
        agents[at] = hold->agent;
        scores[at] = hold->score;
        memcpy(terms + at * width, hold->terms, width * sizeof *terms);
    }
    if (to->count) add_details(to);
}

static void add_word(trivet_part_writer *writer, const char *name, const void *word) {
    void *data = trivet_parts_add(writer, name, TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    if (data) memcpy(data, word, sizeof(uint64_t));
}

/* The holds are only copied under the lock, and written out after it. */
const trivet_store_version *trivet_holds_add_parts(trivet_roster *roster,
                                                   trivet_part_writer *writer) {
    trivet_resident_begin_read(roster->collection.resident);
    const trivet_store_version *version =
        trivet_retain(trivet_collection_latest(&roster->collection));
    const trivet_expired expired = roster->expired;
    const trivet_hold_token next_token = roster->next_token;
    const double time = roster->given_time;
    const size_t live = roster->holds.count;
    trivet_hold_record *records =
        trivet_parts_scratch(writer, live + expired.count, sizeof *records);
    for (size_t at = 0; records && at < live; at++)
        records[at] = trivet_hold_record_of(&roster->holds, at, NULL);
    for (size_t at = 0; records && at < expired.count; at++) {
        records[live + at] = expired.records[at];
        trivet_retain(expired.records[at].hold.task);
        trivet_retain(expired.records[at].agent);
    }
    trivet_resident_end_read(roster->collection.resident);
    trivet_give_pin_notice();
    if (!records) return version;

    const size_t width = trivet_roster_term_count(roster);
    add_holds(&(hold_writer){records, false, live, width, writer});
    if (expired.count)
        add_holds(&(hold_writer){records + live, true, expired.count, width, writer});
    if (expired.missed) add_word(writer, "expired_missed", &expired.missed);
    if (expired.most_holds) add_word(writer, "most_holds", &expired.most_holds);
    if (next_token) add_word(writer, "next_token", &next_token);
    if (!isnan(time)) add_word(writer, "time", &time);
    trivet_hold_records_release(records, live + expired.count);
    free(records);
    return version;
}

typedef struct saved_holds {
    trivet_part_reader *reader;
    bool is_expired;
    size_t count, width;
    const trivet_id *hashes;
    const uint64_t *agents;
    const float *scores, *terms;
    /* The rest are optional. */
    const uint64_t *filters;
    const trivet_hold_token *tokens;
    const double *times;
    const uint8_t *better_busy;
    trivet_names ids, names, agent_ids;
    char *text; /* room for the longest id */
} saved_holds;

static const void *get(const saved_holds *saved, const char *suffix, trivet_part_type type,
                       size_t columns) {
    return trivet_parts_get(saved->reader, name_of(saved->is_expired, suffix).text, type,
                            saved->count, columns)
        .data;
}

static const void *get_optional(const saved_holds *saved, const char *suffix, trivet_part_type type,
                                size_t columns) {
    return trivet_parts_get_optional(saved->reader, name_of(saved->is_expired, suffix).text, type,
                                     saved->count, columns);
}

static trivet_names get_strings(const saved_holds *saved, const char *suffix, size_t *longest) {
    const trivet_names strings = trivet_parts_get_optional_strings(
        saved->reader, name_of(saved->is_expired, suffix).text, saved->count);
    for (size_t at = 0; at < strings.count; at++)
        *longest = trivet_max(*longest, strlen(strings.items[at]));
    return strings;
}

static saved_holds get_holds(trivet_part_reader *reader, bool is_expired, size_t width) {
    const trivet_part hashes = trivet_parts_get(reader, name_of(is_expired, "tasks").text,
                                                TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    saved_holds saved = {.reader = reader,
                         .is_expired = is_expired,
                         .count = hashes.rows,
                         .width = width,
                         .hashes = hashes.data};
    saved.agents = get(&saved, "agents", TRIVET_PART_UINT64, TRIVET_FLAT);
    saved.scores = get(&saved, "scores", TRIVET_PART_FLOAT32, TRIVET_FLAT);
    saved.terms = get(&saved, "terms", TRIVET_PART_FLOAT32, width);
    saved.filters = get_optional(&saved, "filters", TRIVET_PART_UINT64, TRIVET_FLAT);
    saved.tokens = get_optional(&saved, "tokens", TRIVET_PART_UINT64, TRIVET_FLAT);
    saved.times = get_optional(&saved, "times", TRIVET_PART_UINT64, TIMES);
    saved.better_busy = get_optional(&saved, "better_busy", TRIVET_PART_UINT8, TRIVET_FLAT);
    size_t longest = 0;
    saved.ids = get_strings(&saved, "ids", &longest);
    saved.names = get_strings(&saved, "names", &longest);
    if (is_expired) saved.agent_ids = get_strings(&saved, "agent_ids", &longest);
    saved.text = trivet_parts_allocate(reader, longest + 1, 1);
    return saved;
}

/* Leaves `out_id` alone if the JSON is empty. `text` has room for the JSON. */
static bool read_id(const char *json, char *text, trivet_given_id *out_id) {
    if (!*json) return true;
    const trivet_span value = trivet_span_of_value(json);
    return !*value.end && !trivet_id_read(value, text, out_id) &&
           (trivet_id_is_set(out_id) || trivet_span_is(value, "null"));
}

static trivet_status refuse(const saved_holds *saved, size_t at) {
    return TRIVET_FAIL(saved->reader->error, TRIVET_ERROR_FORMAT,
                       "%shold %zu, of agent %" PRIu64 " by task %" PRIu64
                       ", has no such agent, or no task of its own",
                       saved->is_expired ? "expired " : "", at, saved->agents[at],
                       saved->hashes[at]);
}

/* A hold that was saved without a token and times is taken now, with no lease. */
static trivet_status read_hold(trivet_roster *roster, const saved_holds *saved, size_t at,
                               double now, trivet_stored_hold *out_hold) {
    const char *json = saved->ids.count ? saved->ids.items[at] : "";
    trivet_given_id id = trivet_id_of_number(saved->hashes[at]);
    if (!read_id(json, saved->text, &id) || trivet_task_hash(&id) != saved->hashes[at] ||
        (!*json && saved->hashes[at] == TRIVET_NO_ID) ||
        (!saved->is_expired && trivet_holds_find(&roster->holds, &id) != TRIVET_NOWHERE))
        return refuse(saved, at);
    const double *times =
        saved->times ? saved->times + at * TIMES : (const double[]){now, INFINITY, INFINITY};
    *out_hold = (trivet_stored_hold){
        .agent = saved->agents[at],
        .filter = saved->filters ? saved->filters[at] : 0,
        .token = saved->tokens ? saved->tokens[at] : trivet_roster_issue_tokens(roster, 1, now),
        .taken_at = times[0],
        .lease = times[1],
        .expires_at = times[2],
        .has_only_hash = !*json,
        .better_busy = saved->better_busy && saved->better_busy[at],
        .score = saved->scores[at]};
    memcpy(out_hold->terms, saved->terms + at * saved->width, saved->width * sizeof(float));
    TRIVET_TRY(trivet_hold_check(out_hold, saved->reader->error));
    return trivet_task_identity(&id, saved->names.count ? saved->names.items[at] : NULL,
                                &out_hold->task, saved->reader->error);
}

static trivet_status restore_live(trivet_roster *roster, const saved_holds *saved, double now) {
    const trivet_store_version *version = trivet_collection_latest(&roster->collection);
    TRIVET_TRY(trivet_holds_reserve(&roster->holds, saved->count, version->store.item_count,
                                    saved->reader->error));
    for (size_t at = 0; at < saved->count; at++) {
        const size_t item = trivet_item_at(version, saved->agents[at]);
        if (item == TRIVET_NOWHERE) return refuse(saved, at);
        trivet_stored_hold hold;
        TRIVET_TRY(read_hold(roster, saved, at, now, &hold));
        trivet_roster_add_hold(roster, item, saved->hashes[at], &hold);
    }
    return TRIVET_OK;
}

static trivet_status restore_expired(trivet_roster *roster, const saved_holds *saved, double now) {
    trivet_expired *expired = &roster->expired;
    expired->records = calloc(saved->count + 1, sizeof *expired->records);
    if (!expired->records) return trivet_out_of_memory(saved->reader->error);
    expired->room = saved->count;
    for (size_t at = 0; at < saved->count; at++) {
        trivet_hold_record *record = &expired->records[expired->count++];
        record->hash = saved->hashes[at];
        TRIVET_TRY(read_hold(roster, saved, at, now, &record->hold));
        trivet_given_id agent = {0};
        if (saved->agent_ids.count && !read_id(saved->agent_ids.items[at], saved->text, &agent))
            return refuse(saved, at);
        if (!trivet_id_is_set(&agent)) continue;
        record->agent = trivet_stored_identity_create(&agent, NULL, saved->agents[at]);
        if (!record->agent) return trivet_out_of_memory(saved->reader->error);
    }
    return TRIVET_OK;
}

static void restore_list(trivet_roster *roster, bool is_expired, size_t attribute_count,
                         trivet_part_reader *reader) {
    const saved_holds saved =
        get_holds(reader, is_expired, TRIVET_TERM_ATTRIBUTES + attribute_count);
    if (reader->status == TRIVET_OK)
        reader->status = (is_expired ? restore_expired : restore_live)(roster, &saved,
                                                                       trivet_roster_time(roster));
    free(saved.text);
    free((void *)saved.ids.items);
    free((void *)saved.names.items);
    free((void *)saved.agent_ids.items);
}

static void get_word(trivet_part_reader *reader, const char *name, void *out_word) {
    const void *data = trivet_parts_get_optional(reader, name, TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    if (data) memcpy(out_word, data, sizeof(uint64_t));
}

void trivet_holds_restore(trivet_roster *roster, size_t attribute_count,
                          trivet_part_reader *reader) {
    double time = NAN;
    get_word(reader, "time", &time);
    get_word(reader, "next_token", &roster->next_token);
    get_word(reader, "most_holds", &roster->expired.most_holds);
    get_word(reader, "expired_missed", &roster->expired.missed);
    if (reader->status == TRIVET_OK)
        reader->status =
            roster->next_token > INT64_MAX
                ? TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT, "\"next_token\" is too large")
                : trivet_roster_set_time(roster, time, reader->error);
    restore_list(roster, false, attribute_count, reader);
    if (trivet_parts_has(reader, "expired_tasks"))
        restore_list(roster, true, attribute_count, reader);
    if (reader->status == TRIVET_OK)
        reader->status = trivet_roster_reserve_holds(roster, 0, 0, reader->error);
}
