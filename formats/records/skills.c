#include "formats/records/skills.h"

#include "formats/records/catalogues/catalogue.h"
#include "formats/records/fields.h"
#include "formats/records/vectors.h"

#include <math.h>

#define ROUNDS_PAST_FLOAT16 65520.0F
#define ROUNDS_TO_FLOAT16_ZERO 0x1p-25F

trivet_skill_read trivet_skill_read_begin(trivet_json_reader *reader, const trivet_roster *roster,
                                          const trivet_json_options *options) {
    if (roster)
        return (trivet_skill_read){.reader = reader,
                                   .rule = trivet_rule_of_roster(roster),
                                   .is_half = trivet_roster_storage(roster) == TRIVET_FLOAT16,
                                   .dimension = trivet_roster_dimension(roster),
                                   .dimension_source = "the roster has"};
    const trivet_encoder_info *encoder = trivet_encoder_describe(options->encoder);
    return (trivet_skill_read){.reader = reader,
                               .rule = trivet_rule_of_options(options),
                               .is_half = options->storage == TRIVET_FLOAT16,
                               .dimension = encoder ? encoder->dimension : 0,
                               .dimension_source = encoder ? "the encoder's have" : NULL};
}

static bool check_dimension(trivet_skill_read *work, size_t columns) {
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    if (columns > TRIVET_MAX_DIMENSION)
        return TRIVET_RECORD_FAIL(work->reader, LIMIT, key,
                                  "\"embedding\" has dimension %zu; the limit is %d", columns,
                                  TRIVET_MAX_DIMENSION);
    if (!work->dimension && !work->dimension_source) work->dimension = columns;
    return columns == work->dimension ||
           TRIVET_RECORD_FAIL(work->reader, VALUE, key,
                              "\"embedding\" has dimension %zu, and %s %zu", columns,
                              work->dimension_source ? work->dimension_source : "earlier ones have",
                              work->dimension);
}

static bool check_vector(trivet_skill_read *work, const float *vector, size_t row) {
    const float limit = work->is_half ? ROUNDS_PAST_FLOAT16 : INFINITY;
    const float zero = work->is_half ? ROUNDS_TO_FLOAT16_ZERO : 0;
    bool is_zero = true;
    for (size_t at = 0; at < work->dimension; at++) {
        if (fabsf(vector[at]) > zero) is_zero = false;
        if (!(fabsf(vector[at]) < limit))
            return TRIVET_RECORD_FAIL(
                work->reader, VALUE, TRIVET_KEY_EMBEDDING,
                "\"embedding\": number %zu of vector %zu is %s", at + 1, row + 1,
                isfinite(vector[at]) ? "too large for float16" : "not finite");
    }
    work->vector_count++;
    work->zero_vectors += is_zero;
    return true;
}

/* Beside vectors, a "text" names them if it has an item for each. As a label, it may be anything.
 */
static bool read_names(trivet_json_reader *reader, trivet_agent *agent) {
    const trivet_span json = trivet_record_value(reader, TRIVET_KEY_TEXT);
    const size_t rows = agent->vectors.rows;
    if (!json.begin || !rows) return true;
    const char **names = trivet_read_take(reader, rows, sizeof *names);
    char *text = trivet_read_take(reader, trivet_span_length(json), 1);
    if (!names || !text) return false;
    const bool is_list = *json.begin == '[';
    trivet_cursor cursor = {.at = json.begin};
    trivet_span item = json;
    size_t count = 0;
    for (; is_list ? trivet_next_item(&cursor, &item) : !count; count++) {
        if (count == rows) return true;
        size_t length = 0;
        names[count] = *item.begin == '"' && !trivet_unquote(item, text, &length) ? text : NULL;
        if (names[count]) text += length + 1;
    }
    if (count == rows) agent->skill_names = (trivet_names){names, rows};
    return true;
}

/* The list of numbers may yet move, so the agent gets only the shape. */
static bool read_vectors(trivet_skill_read *work, bool is_own, trivet_agent *agent) {
    trivet_json_reader *reader = work->reader;
    trivet_list *numbers = &reader->lists[TRIVET_LIST_NUMBERS];
    const size_t first = numbers->count;
    if (!is_own && work->dimension && trivet_field_has_vectors(reader, TRIVET_KEY_EMBEDDING))
        return true;
    trivet_vector_shape shape;
    if (!trivet_field_vectors(reader, TRIVET_KEY_EMBEDDING, TRIVET_LIST_NUMBERS, &shape))
        return false;
    if (!shape.rows && !work->first_unskilled.line)
        work->first_unskilled = trivet_record_here(reader);
    if (shape.rows && !check_dimension(work, shape.columns)) return false;
    if (!is_own) numbers->count = first;
    for (size_t row = 0; is_own && row < shape.rows; row++)
        if (!check_vector(work, (const float *)numbers->items + first + row * shape.columns, row))
            return false;
    if (is_own) agent->vectors = trivet_matrix_of(NULL, shape.rows, shape.columns);
    return read_names(reader, agent);
}

/* If a later agent has a vector, then this "text" was a label, which may be anything. */
static bool put_off_fault(trivet_skill_read *work) {
    trivet_json_reader *reader = work->reader;
    if (work->rule != TRIVET_EITHER_BUT_NOT_BOTH || reader->is_stuck) return false;
    if (!work->text_fault.cause) {
        const char *cause = reader->cause;
        work->text_fault_place = trivet_record_here(reader);
        work->text_fault = reader->fault;
        work->text_fault.cause = trivet_read_copy(reader, (trivet_span){cause, strchr(cause, 0)});
        if (!work->text_fault.cause) return false;
    }
    reader->fault.cause = NULL;
    reader->error.status = TRIVET_OK;
    return true;
}

static bool read_texts(trivet_skill_read *work, trivet_agent *agent) {
    if (!trivet_record_texts(work->reader, &agent->texts)) return put_off_fault(work);
    const size_t count = agent->texts.count;
    agent->verdicts = trivet_read_take(work->reader, count, sizeof *agent->verdicts);
    if (agent->verdicts) memset(agent->verdicts, 0, count * sizeof *agent->verdicts);
    size_t *lines = trivet_read_append(work->reader, TRIVET_LIST_TEXT_LINES, count, sizeof *lines);
    for (size_t at = 0; lines && at < count; at++)
        lines[at] = trivet_catalogue_text_line(work->reader, at);
    work->text_count += count;
    return agent->verdicts && lines;
}

bool trivet_skill_read_take(trivet_skill_read *work, bool is_own, trivet_agent *agent) {
    trivet_json_reader *reader = work->reader;
    if (!trivet_field_boolean(reader, TRIVET_KEY_FROM_TEXT, &agent->from_text)) return false;
    if (!work->first_text.line && trivet_record_is_text(reader))
        work->first_text = trivet_record_here(reader);
    if (trivet_record_gives_text(reader, work->rule)) return !is_own || read_texts(work, agent);
    return trivet_record_check_vectors(reader, work->rule) && read_vectors(work, is_own, agent);
}

static const char text_is_unused[] =
    "\"text\" cannot mix with vectors of unknown origin: name the encoder that made them";

bool trivet_skill_read_change(const trivet_skill_read *work) {
    trivet_json_reader *reader = work->reader;
    if (trivet_record_has(reader, TRIVET_KEY_EMBEDDING)) return true;
    if (work->rule != TRIVET_VECTORS_ONLY) return trivet_record_has(reader, TRIVET_KEY_TEXT);
    if (work->dimension && trivet_record_is_text(reader) &&
        trivet_record_should_warn(reader, "\"text\""))
        trivet_record_warn(reader, trivet_record_here(reader), "text",
                           "the agent keeps its skills, since %s", text_is_unused);
    return false;
}

bool trivet_skill_read_end(trivet_skill_read *work, trivet_agent *agents, size_t count) {
    trivet_json_reader *reader = work->reader;
    if (work->rule == TRIVET_EITHER_BUT_NOT_BOTH)
        work->rule =
            work->first_text.line && !work->dimension ? TRIVET_TEXTS_ONLY : TRIVET_VECTORS_ONLY;
    const bool has_texts = work->rule != TRIVET_VECTORS_ONLY;
    if (has_texts && work->text_fault.cause) {
        trivet_record_refuse_at(reader, work->text_fault_place,
                                (trivet_refusal)work->text_fault.problem, TRIVET_KEY_TEXT,
                                work->text_fault.cause);
        return false;
    }
    if (!has_texts) work->text_count = 0;
    const float *numbers = reader->lists[TRIVET_LIST_NUMBERS].items;
    for (trivet_agent *agent = agents; count--; agent++) {
        if (!has_texts) agent->texts = (trivet_texts){0};
        if (!agent->vectors.rows) continue;
        agent->vectors.data = numbers;
        numbers += agent->vectors.rows * agent->vectors.columns;
    }
    return true;
}

static void warn_of_unskilled(const trivet_skill_read *work) {
    const trivet_record_place text = work->first_text;
    const trivet_record_place place = work->first_unskilled;
    const bool takes_texts = work->rule != TRIVET_VECTORS_ONLY;
    const bool loses_text = !takes_texts && text.line;
    if ((!work->dimension && !takes_texts) || (!place.line && !loses_text) ||
        !trivet_record_should_warn(work->reader, "\"embedding\""))
        return;
    trivet_record_warn(work->reader, loses_text ? text : place, "embedding",
                       "an agent with no %s\"embedding\" gets no tasks%s%s",
                       takes_texts ? "\"text\" or " : "", loses_text ? ", and " : "",
                       loses_text ? text_is_unused : "");
}

void trivet_skill_read_report(const trivet_skill_read *work, trivet_json_agents *out_found) {
    out_found->dimension = work->dimension;
    out_found->vector_count = work->vector_count;
    out_found->zero_vectors = work->zero_vectors;
    out_found->text_count = work->text_count;
    out_found->text_lines = work->reader->lists[TRIVET_LIST_TEXT_LINES].items;
    out_found->needs_default_encoder = work->rule == TRIVET_TEXTS_ONLY && !work->dimension;
    warn_of_unskilled(work);
}
