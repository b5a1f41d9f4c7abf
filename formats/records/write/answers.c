/* Writes results and agents as JSON. */
#include <trivet/json.h>

#include "formats/records/embedded.h"
#include "formats/records/number.h"
#include "formats/records/write/writer.h"
#include "ops/ids/given_id.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <math.h>

TRIVET_DEFINE_INIT(trivet_json_answer, .k = 1)

/* One query's or task's part of an answer. */
typedef struct answer_row {
    trivet_json_answer answer;
    trivet_results results;
    size_t first, count; /* of its slots */
} answer_row;

static bool find_row(answer_row *row, const trivet_json_answer *answer, size_t index) {
    const trivet_results *results = &row->results;
    if (!answer || TRIVET_READ_SIZED(trivet_json_answer, &row->answer, answer, NULL) != TRIVET_OK ||
        TRIVET_READ_SIZED(trivet_results, &row->results, row->answer.results, NULL) != TRIVET_OK ||
        !results->scores || !results->counts || !results->outcomes ||
        (!results->ids && !results->identities))
        return false;
    row->first = index * row->answer.k;
    row->count = trivet_min(results->counts[index], row->answer.k);
    return true;
}

/* Adds the status, the ids under `ids_key`, the scores, and any names. */
static void add_results(trivet_printer *text, const answer_row *row, size_t index,
                        const char *ids_key) {
    const trivet_results *results = &row->results;
    add_string(member(text, 1, "status"), trivet_outcome_name(results->outcomes[index]));
    trivet_printer_put(member(text, 1, ids_key), "[");
    for (size_t at = 0; at < row->count; at++) {
        const trivet_given_id id =
            results->identities ? trivet_identities_at(results->identities, row->first + at).id
                                : trivet_id_of_number(results->ids[row->first + at]);
        trivet_printer_add_id(item(text, at), &id);
    }
    trivet_printer_put(text, "],\"scores\":[");
    for (size_t at = 0; at < row->count; at++)
        trivet_printer_add_float(item(text, at), results->scores[row->first + at]);
    trivet_printer_put(text, "]");
    if (!trivet_identities_has_names(results->identities)) return;
    trivet_printer_put(text, ",\"names\":[");
    for (size_t at = 0; at < row->count; at++)
        add_string(item(text, at), trivet_identities_at(results->identities, row->first + at).name);
    trivet_printer_put(text, "]");
}

/* A replay is answered whatever its text, so only bad input has an error. */
static void add_text_error(trivet_printer *text, const answer_row *row, size_t index) {
    const trivet_results *results = &row->results;
    if (results->outcomes[index] != TRIVET_OUTCOME_BAD_INPUT || !results->verdicts ||
        !trivet_text_is_bad(results->verdicts[index]))
        return;
    char cause[TRIVET_MESSAGE_BYTES];
    trivet_error error;
    trivet_describe_text(NULL, results->verdicts[index], cause);
    if (row->answer.lines)
        trivet_error_set(&error, TRIVET_OK, "line %zu: %s", row->answer.lines[index], cause);
    add_string(member(text, 1, "error"), row->answer.lines ? error.message : cause);
}

/* Attributes go in a nested object, since one may be named "model". */
static void add_terms(trivet_printer *text, const trivet_json_answer *answer, const float *terms) {
    size_t members = 0;
    size_t attributes = 0;
    trivet_printer_put(text, "{");
    for (size_t at = 0; at < trivet_roster_term_count(answer->roster); at++) {
        const char *name = trivet_roster_term_name(answer->roster, answer->policy, at);
        if (!name) continue;
        if (at >= TRIVET_TERM_ATTRIBUTES && !attributes)
            trivet_printer_put(member(text, members, "attributes"), "{");
        trivet_printer_add_float(
            member(text, at >= TRIVET_TERM_ATTRIBUTES ? attributes++ : members++, name), terms[at]);
    }
    trivet_printer_put(text, attributes ? "}}" : "}");
}

static void add_skill(trivet_printer *text, const trivet_explanation *about) {
    if (about->skill == TRIVET_NO_SKILL) {
        trivet_printer_put(text, "null");
        return;
    }
    trivet_printer_put(text, "{");
    add_count(text, 0, "index", about->skill);
    if (about->skill_name) add_string(member(text, 1, "text"), about->skill_name);
    trivet_printer_put(text, "}");
}

static void add_nearest(trivet_printer *text, const trivet_explanation *nearest) {
    trivet_printer_put(member(text, 1, "nearest"), "{");
    trivet_printer_add_id(member(text, 0, "agent"), &nearest->agent.id);
    if (nearest->agent.name) add_string(member(text, 1, "name"), nearest->agent.name);
    trivet_printer_add_float(member(text, 1, "score"), nearest->score);
    add_skill(member(text, 1, "skill"), nearest);
    add_string(member(text, 1, "stopped_by"), trivet_obstacle_name(nearest->obstacle));
    if (nearest->obstacle == TRIVET_OBSTACLE_MIN_SCORE)
        trivet_printer_add_float(member(text, 1, "min_score"), nearest->min_score);
    trivet_printer_put(text, "}");
}

static void add_explanations(trivet_printer *text, const answer_row *row) {
    const trivet_explanation first = trivet_explanations_at(row->results.explanations, row->first);
    if (first.obstacle) add_nearest(text, &first);
    if (!row->count) return;
    trivet_printer_put(member(text, 1, "skills"), "[");
    for (size_t at = 0; at < row->count; at++) {
        const trivet_explanation about =
            trivet_explanations_at(row->results.explanations, row->first + at);
        add_skill(item(text, at), &about);
    }
    trivet_printer_put(text, "]");
}

static void add_pick(trivet_printer *text, const answer_row *row, size_t task,
                     const char *task_json) {
    trivet_printer_put(text, "{\"task\":");
    trivet_printer_put(text, task_json);
    add_results(text, row, task, "agents");
    add_text_error(text, row, task);
    if (row->results.terms && row->answer.roster) {
        const size_t width = trivet_roster_term_count(row->answer.roster);
        trivet_printer_put(text, ",\"terms\":[");
        for (size_t at = 0; at < row->count; at++)
            add_terms(item(text, at), &row->answer, row->results.terms + (row->first + at) * width);
        trivet_printer_put(text, "]");
    }
    if (row->results.explanations) add_explanations(text, row);
    const trivet_json_answer *answer = &row->answer;
    if (answer->tokens && answer->tokens[task]) add_count(text, 1, "token", answer->tokens[task]);
    if (answer->better_busy && answer->better_busy[task])
        trivet_printer_put(member(text, 1, "better_busy"), "true");
    if (answer->replayed && answer->replayed[task])
        trivet_printer_put(member(text, 1, "replayed"), "true");
    trivet_printer_put(text, "}");
}

size_t trivet_json_write_pick(const trivet_json_answer *answer, size_t task, const char *task_json,
                              char *out_text, size_t room) {
    writer to = begin(out_text, room);
    answer_row row;
    if (find_row(&row, answer, task))
        add_pick(&to.text, &row, task, task_json ? task_json : "null");
    return end(&to);
}

size_t trivet_json_write_hits(const trivet_json_answer *answer, size_t query,
                              const char *query_json, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    answer_row row;
    if (query_json && find_row(&row, answer, query)) {
        trivet_printer_put(&to.text, "{\"query\":");
        trivet_printer_put(&to.text, query_json);
        add_results(&to.text, &row, query, "ids");
        add_text_error(&to.text, &row, query);
        trivet_printer_put(&to.text, "}");
    }
    return end(&to);
}

/* A message quotes its input, which may not be UTF-8, or may be cut inside a character. */
static void add_message(trivet_printer *text, const char *message) {
    char clean[TRIVET_MESSAGE_BYTES];
    const size_t length = strnlen(message, sizeof clean);
    memcpy(clean, message, length);
    for (size_t at = 0, bytes = 0; at < length; at += bytes) {
        bytes = trivet_char_bytes(clean + at, length - at);
        if (!bytes) clean[at + bytes++] = '?';
    }
    trivet_printer_quote(text, clean, length);
}

size_t trivet_json_write_bad_task(const trivet_json_fault *fault, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    if (fault && fault->message) {
        const trivet_given_id id =
            fault->id.kind == TRIVET_ID_NONE ? trivet_id_of_number(fault->id.number) : fault->id;
        trivet_printer_put(&to.text, "{\"task\":");
        trivet_printer_add_id(&to.text, &id);
        trivet_printer_put(&to.text,
                           ",\"status\":\"bad_input\",\"agents\":[],\"scores\":[],\"error\":");
        add_message(&to.text, fault->message);
        trivet_printer_put(&to.text, "}");
    }
    return end(&to);
}

static void add_vector(trivet_printer *text, const trivet_matrix *vectors, size_t row) {
    trivet_matrix one = trivet_matrix_slice(vectors, row, 1);
    const char *first = one.data;
    one.columns = 1;
    trivet_printer_put(text, "[");
    for (size_t at = 0; at < vectors->columns; at++) {
        float value;
        one.data = first + (ptrdiff_t)at * vectors->column_stride;
        trivet_matrix_read(&one, 0, 1, 1, &value);
        trivet_printer_add_float(item(text, at), value);
    }
    trivet_printer_put(text, "]");
}

static void add_vectors(trivet_printer *text, const trivet_matrix *vectors) {
    trivet_printer_put(text, "[");
    for (size_t row = 0; row < vectors->rows; row++) add_vector(item(text, row), vectors, row);
    trivet_printer_put(text, "]");
}

static void add_embedded(trivet_printer *text, const trivet_json_texts *records, size_t index,
                         const trivet_matrix *vectors) {
    const trivet_text_record *record = &((const trivet_text_records *)records)->records[index];
    const size_t *starts = records->starts + index;
    const trivet_matrix own = trivet_matrix_slice(vectors, starts[0], starts[1] - starts[0]);
    trivet_printer_put(text, record->before);
    if (record->lacks_key) member(text, 1, "embedding");
    if (!vectors)
        trivet_printer_put(text, "null");
    else if (record->is_list)
        add_vectors(text, &own);
    else
        add_vector(text, &own, 0);
    trivet_printer_put(text, record->after);
}

size_t trivet_json_write_embedded(const trivet_json_texts *records, size_t record,
                                  const trivet_matrix *vectors, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    if (records && record < records->count &&
        (!vectors || (trivet_matrix_check(vectors, "vectors", NULL) == TRIVET_OK &&
                      vectors->rows == records->texts.count)))
        add_embedded(&to.text, records, record, vectors);
    return end(&to);
}

static void add_texts(trivet_printer *text, trivet_texts texts) {
    trivet_printer_put(text, "[");
    for (size_t at = 0; at < texts.count; at++)
        trivet_printer_quote(item(text, at), texts.items[at].data, texts.items[at].bytes);
    trivet_printer_put(text, "]");
}

static void add_agent(trivet_printer *text, const trivet_agent *agent) {
    const trivet_given_id id = agent->given_id ? *agent->given_id : trivet_id_of_number(agent->id);
    trivet_printer_put(text, "{\"id\":");
    trivet_printer_add_id(text, &id);
    if (agent->name) add_string(member(text, 1, "name"), agent->name);
    if (agent->vectors.rows) add_vectors(member(text, 1, "embedding"), &agent->vectors);
    if (agent->texts.count) add_texts(member(text, 1, "text"), agent->texts);
    if (agent->vectors.rows && agent->skill_names.count)
        add_strings(member(text, 1, "text"), agent->skill_names);
    if (agent->vectors.rows && agent->from_text)
        trivet_printer_put(member(text, 1, "from_text"), "true");
    add_strings(member(text, 1, "tags"), agent->tags);
    trivet_printer_put(text, ",\"attributes\":{");
    for (size_t at = 0; at < agent->attribute_count; at++)
        trivet_printer_add_double(member(text, at, agent->attributes[at].name),
                                  agent->attributes[at].value);
    for (size_t at = 0; at < agent->exact_attribute_count; at++)
        trivet_printer_add_double(
            member(text, agent->attribute_count + at, agent->exact_attributes[at].name),
            agent->exact_attributes[at].value);
    trivet_printer_put(text, "}");
    if (agent->capacity != TRIVET_UNLIMITED) add_count(text, 1, "capacity", agent->capacity);
    /* JSON has no infinity, and null would mean no least score. 1e39 rounds to it in float32. */
    if (agent->min_score == INFINITY)
        trivet_printer_put(member(text, 1, "min_score"), "1e39");
    else if (agent->min_score > -INFINITY)
        trivet_printer_add_float(member(text, 1, "min_score"), agent->min_score);
    trivet_printer_put(text, "}");
}

size_t trivet_json_write_agent(const trivet_agent *agent, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    trivet_agent known;
    if (agent && TRIVET_READ_SIZED(trivet_agent, &known, agent, NULL) == TRIVET_OK &&
        trivet_matrix_check(&known.vectors, "vectors", NULL) == TRIVET_OK &&
        (known.tags.items || !known.tags.count) && (known.attributes || !known.attribute_count) &&
        (known.skill_names.items || !known.skill_names.count) &&
        (!known.texts.count || (known.texts.items && !known.vectors.rows)) &&
        (known.exact_attributes || !known.exact_attribute_count))
        add_agent(&to.text, &known);
    return end(&to);
}

size_t trivet_json_write_id(trivet_given_id id, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    trivet_printer_add_id(&to.text, &id);
    return end(&to);
}

size_t trivet_json_write_float(float value, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    trivet_printer_add_float(&to.text, value);
    return end(&to);
}
