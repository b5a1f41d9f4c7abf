#include "tests/unit/objects.h"

#include "runtime/os/platform.h"

enum { TEXTS = 16, TEXT_BYTES = 4096, MOST_TASKS = 16 };

trivet_error why;

#define ASSERT_DONE(call) ck_assert_msg((call) == TRIVET_OK, "%s", why.message)

static char *new_text(void) {
    static char texts[TEXTS][TEXT_BYTES];
    static size_t next;
    return memset(texts[next++ % TEXTS], 0, TEXT_BYTES);
}

static void append(char *text, const char *more) {
    ck_assert_uint_lt(strlen(text) + strlen(more), TEXT_BYTES);
    memcpy(text + strlen(text), more, strlen(more) + 1);
}

static void append_id(char *text, trivet_given_id id) {
    char written[TEXT_BYTES];
    trivet_json_write_id(id, written, sizeof written);
    append(text, written);
}

trivet_runtime *cpu(void) {
    static trivet_runtime *runtime;
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    if (!runtime) ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    return runtime;
}

const char *saved_file(int version, const char *name) {
    static char path[PATH_MAX];
    const char *source = trivet_environment("TRIVET_SOURCE");
    ck_assert_msg(source, "TRIVET_SOURCE must name the source tree, as under `make check`");
    (void)snprintf(path, sizeof path, "%s/tests/saved/version-%d/%s.safetensors", source, version,
                   name);
    return path;
}

const char *json(const char *text) {
    char *copy = new_text();
    append(copy, text);
    for (char *quote = copy; (quote = strchr(quote, '\''));) *quote = '"';
    return copy;
}

trivet_json_reader *reader_of(const char *text) {
    DECLARE(trivet_json_reader_options, options);
    options.text = json(text);
    options.bytes = strlen(text);
    trivet_json_reader *reader = NULL;
    ASSERT_DONE(trivet_json_reader_create(&options, &reader, &why));
    return reader;
}

/* Creates the table if it is NULL. */
static trivet_table *put_rows(trivet_table *table, const char *text) {
    trivet_json_reader *reader = reader_of(text);
    const trivet_json_rows *rows = NULL;
    ASSERT_DONE(trivet_json_read_rows(reader, NULL, &rows, &why));
    if (!table) ASSERT_DONE(trivet_table_create(cpu(), rows->vectors.columns, NULL, &table, &why));
    DECLARE(trivet_insert_options, options);
    options.given_ids = rows->ids;
    options.names = rows->names;
    options.tags = rows->tags;
    ASSERT_DONE(trivet_table_upsert(table, &rows->vectors, &options, &why));
    trivet_json_reader_destroy(reader);
    return table;
}

/* Creates the roster if it is NULL. */
static trivet_roster *put_agents(trivet_roster *roster, const char *text) {
    trivet_json_reader *reader = reader_of(text);
    const trivet_json_agents *read = NULL;
    ASSERT_DONE(trivet_json_read_agents(reader, roster, NULL, &read, &why));
    DECLARE(trivet_roster_options, options);
    options.attributes = read->attributes;
    if (!roster) ASSERT_DONE(trivet_roster_create(cpu(), read->dimension, &options, &roster, &why));
    ASSERT_DONE(trivet_roster_upsert(roster, read->agents, read->count, &why));
    trivet_json_reader_destroy(reader);
    return roster;
}

trivet_table *table_of(const char *rows) { return put_rows(NULL, rows); }
trivet_roster *roster_of(const char *agents) { return put_agents(NULL, agents); }
void upsert_rows(trivet_table *table, const char *rows) { put_rows(table, rows); }
void upsert_agents(trivet_roster *roster, const char *agents) { put_agents(roster, agents); }

void change_agents(trivet_roster *roster, const char *changes) {
    trivet_json_reader *reader = reader_of(changes);
    const trivet_agent_change *read = NULL;
    size_t count = 0;
    ASSERT_DONE(trivet_json_read_changes(reader, roster, &read, &count, &why));
    ASSERT_DONE(trivet_roster_update(roster, read, count, &why));
    trivet_json_reader_destroy(reader);
}

trivet_identities *new_list(void) {
    trivet_identities *list = NULL;
    ASSERT_DONE(trivet_identities_create(&list, &why));
    return list;
}

const char *spelt(const trivet_identities *list) {
    char *text = new_text();
    for (size_t at = 0; at < trivet_identities_count(list); at++) {
        const trivet_identity identity = trivet_identities_at(list, at);
        if (at) append(text, " ");
        append_id(text, identity.id);
        if (identity.name) append(text, "="), append(text, identity.name);
    }
    return text;
}

const char *spelt_holds(const trivet_hold_list *list) {
    char *text = new_text();
    for (const trivet_hold *hold = list->holds; hold < list->holds + list->count; hold++) {
        if (*text) append(text, " ");
        append_id(text, hold->task);
        if (hold->task_name) append(text, "="), append(text, hold->task_name);
        append(text, ">");
        append_id(text, hold->agent);
    }
    return text;
}

const char *holds_in(trivet_roster *roster) {
    trivet_hold_list *list = NULL;
    ASSERT_DONE(trivet_roster_holds(roster, &list, &why));
    const char *text = spelt_holds(list);
    trivet_hold_list_destroy(list);
    return text;
}

static const char *spell_and_destroy(trivet_identities *list) {
    const char *text = spelt(list);
    trivet_identities_destroy(list);
    return text;
}

const char *rows_in(trivet_table *table) {
    trivet_identities *list = new_list();
    ASSERT_DONE(trivet_table_list(table, list, &why));
    return spell_and_destroy(list);
}

const char *agents_in(trivet_roster *roster) {
    trivet_identities *list = new_list();
    ASSERT_DONE(trivet_roster_list(roster, list, &why));
    return spell_and_destroy(list);
}

const char *best_row(trivet_table *table, float x, float y) {
    const trivet_matrix query = trivet_matrix_of((float[]){x, y}, 1, 2);
    const trivet_results results = {.size = sizeof results, .identities = new_list()};
    ASSERT_DONE(trivet_table_search(table, &query, 1, NULL, &results, &why));
    return spell_and_destroy(results.identities);
}

const char *record_of(trivet_roster *roster, trivet_given_id agent) {
    trivet_agent_copy *copy = NULL;
    ASSERT_DONE(trivet_roster_copy_agent(roster, agent, &copy, &why));
    char *text = new_text();
    ck_assert_uint_lt(trivet_json_write_agent(copy->agent, text, TEXT_BYTES), TEXT_BYTES);
    trivet_agent_copy_destroy(copy);
    return text;
}

const char *picks(trivet_roster *roster, const char *tasks) {
    trivet_json_reader *reader = reader_of(tasks);
    const trivet_json_tasks *read = NULL;
    ASSERT_DONE(trivet_json_read_tasks(reader, roster, NULL, NULL, &read, &why));
    ck_assert_uint_le(read->tasks->count, MOST_TASKS);
    trivet_outcome outcomes[MOST_TASKS];
    bool replayed[MOST_TASKS];
    const trivet_results results = {
        .size = sizeof results, .outcomes = outcomes, .identities = new_list()};
    DECLARE(trivet_assign_options, options);
    options.replayed = replayed;
    options.holds_without_ids = true;
    ASSERT_DONE(trivet_roster_assign(roster, read->tasks, NULL, &options, &results, &why));
    char *text = new_text();
    for (size_t at = 0; at < read->tasks->count; at++) {
        const trivet_given_id agent = trivet_identities_at(results.identities, at).id;
        ck_assert((agent.kind != TRIVET_ID_NONE) == (outcomes[at] == TRIVET_OUTCOME_OK));
        if (at) append(text, ", ");
        if (outcomes[at] == TRIVET_OUTCOME_OK)
            append_id(text, agent);
        else
            append(text, trivet_outcome_name(outcomes[at]));
        if (replayed[at]) append(text, " replayed");
    }
    trivet_identities_destroy(results.identities);
    trivet_json_reader_destroy(reader);
    return text;
}

size_t hold_count(trivet_roster *roster) { return trivet_roster_list_holds(roster, NULL, NULL, 0); }
