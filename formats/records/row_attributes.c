#include "formats/records/row_attributes.h"

#include "formats/records/fields.h"
#include "formats/records/keys/survey.h"
#include "ops/collection/names.h"

#include <math.h>

/* JSON may spend six bytes on each of a name's. */
enum { MOST_QUOTED_BYTES = 6 * TRIVET_MAX_NAME_BYTES + 2 };

typedef struct found_value {
    uint32_t row, attribute;
    double number;
} found_value;

/* Returns the count if there is no such attribute. */
static size_t find(const trivet_row_attributes *work, const char *name) {
    size_t at = 0;
    while (at < work->count && strcmp(work->names[at], name) != 0) at++;
    return at;
}

static bool add_name(trivet_row_attributes *work, const char *name) {
    work->names[work->count] = trivet_read_copy(work->reader, trivet_span_of(name));
    return work->names[work->count] && ++work->count;
}

static trivet_status check_names(trivet_names names, trivet_error *error) {
    if (names.count > TRIVET_MAX_ATTRIBUTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu attributes are past the limit of %d",
                           names.count, TRIVET_MAX_ATTRIBUTES);
    return trivet_names_check(names, "an attribute", error);
}

bool trivet_row_attributes_begin(trivet_row_attributes *work, trivet_json_reader *reader,
                                 const trivet_json_options *options, size_t list) {
    *work = (trivet_row_attributes){
        .reader = reader, .list = list, .is_for_new_table = !options->table};
    const trivet_names named = options->table ? (trivet_names){0} : options->attributes;
    if (!trivet_read_check(reader, check_names(named, &reader->error))) return false;
    for (size_t at = 0; at < named.count; at++)
        if (find(work, named.items[at]) == work->count && !add_name(work, named.items[at]))
            return false;
    for (const char *name; (name = trivet_table_attribute_name(options->table, work->count));)
        if (!add_name(work, name)) return false;
    work->wanted = (trivet_names){work->names, work->count};
    return true;
}

/* pandas writes NaN for a blank cell. */
static bool is_blank(trivet_span json) {
    double number = 0;
    return !json.begin || trivet_span_is(json, "null") ||
           (trivet_value_number(json, &number) && isnan(number));
}

static bool add_value(trivet_row_attributes *work, size_t row, size_t attribute, trivet_span json) {
    found_value value = {.row = (uint32_t)row, .attribute = (uint32_t)attribute};
    if (!trivet_member_number(work->reader, TRIVET_KEY_ATTRIBUTES, "attribute",
                              (trivet_member){work->names[attribute], json}, &value.number))
        return false;
    found_value *listed = trivet_read_append(work->reader, work->list, 1, sizeof *listed);
    if (listed) *listed = value;
    return listed;
}

/* Whether it is or holds the row's vector, text, id or name. */
static bool is_taken(const trivet_json_reader *reader, trivet_span json) {
    for (trivet_key key = 0; key < TRIVET_KEY_COUNT; key++) {
        const uintptr_t offset = (uintptr_t)reader->values[key].begin - (uintptr_t)json.begin;
        if (offset < trivet_span_length(json)) return true;
    }
    return false;
}

/* Says why a value is left out, or returns NULL. */
static const char *objection(const trivet_row_attributes *work, bool is_new, trivet_span json) {
    double number = 0;
    if (is_new && !work->is_for_new_table) return "the table has no such attribute";
    if (!trivet_span_is(json, "true") && !trivet_span_is(json, "false") &&
        !trivet_value_number(json, &number))
        return "it is not a number";
    if (fabsf((float)number) > TRIVET_MAX_MAGNITUDE) return "the number is too large";
    if (is_new && work->count == TRIVET_MAX_ATTRIBUTES)
        return "a table has no room for more attributes";
    return NULL;
}

static bool read_value(trivet_row_attributes *work, size_t row, const char *name,
                       trivet_span json) {
    trivet_json_reader *reader = work->reader;
    const size_t attribute = find(work, name);
    const bool is_wanted = attribute < work->wanted.count;
    if (is_wanted && work->is_for_new_table) return add_value(work, row, attribute, json);
    if (!is_wanted && is_taken(reader, json)) return true;
    const char *cause = objection(work, attribute == work->count, json);
    if (!cause)
        return (attribute < work->count || add_name(work, name)) &&
               add_value(work, row, attribute, json);
    if (trivet_record_should_warn(reader, cause))
        trivet_record_warn(reader, trivet_record_here(reader), "attributes",
                           "ignoring the attribute \"%.200s\", and any like it: %s", name, cause);
    return true;
}

static bool spell_name(trivet_span quoted, char out_name[MOST_QUOTED_BYTES]) {
    size_t length = 0;
    return trivet_span_length(quoted) <= MOST_QUOTED_BYTES &&
           !trivet_unquote(quoted, out_name, &length) && length &&
           length <= TRIVET_MAX_NAME_BYTES && strlen(out_name) == length &&
           trivet_is_utf8(out_name, length, false);
}

bool trivet_row_attributes_read(trivet_row_attributes *work, size_t row) {
    const trivet_json_reader *reader = work->reader;
    const char *object = reader->values[TRIVET_KEY_ATTRIBUTES].begin;
    bool is_given[TRIVET_MAX_ATTRIBUTES + 1] = {0};
    trivet_cursor cursor = {.at = object};
    for (trivet_span quoted, json;
         object && *object == '{' && trivet_next_member(&cursor, &quoted, &json);) {
        char name[MOST_QUOTED_BYTES];
        if (is_blank(json) || !spell_name(quoted, name)) continue;
        if (!read_value(work, row, name, json)) return false;
        is_given[find(work, name)] = true;
    }
    for (size_t at = 0; at < work->wanted.count; at++) {
        if (is_given[at]) continue;
        const trivet_span json = trivet_value_at(reader->record.json.begin, work->names[at]);
        if (!is_blank(json) && !read_value(work, row, work->names[at], json)) return false;
    }
    return true;
}

void trivet_row_attributes_give(const trivet_row_attributes *work, trivet_json_rows *rows) {
    trivet_json_reader *reader = work->reader;
    if (!work->count || reader->error.status != TRIVET_OK) return;
    trivet_attribute_column *columns = trivet_read_take(reader, work->count, sizeof *columns);
    double *cells = trivet_read_take(reader, work->count * rows->count, sizeof *cells);
    if (!columns || !cells) return;
    for (size_t at = 0; at < work->count * rows->count; at++) cells[at] = NAN;
    const found_value *values = reader->lists[work->list].items;
    for (size_t at = 0; at < reader->lists[work->list].count; at++)
        cells[values[at].attribute * rows->count + values[at].row] = values[at].number;
    for (size_t at = 0; at < work->count; at++)
        columns[at] = (trivet_attribute_column){work->names[at], cells + at * rows->count};
    rows->attributes = columns;
    rows->attribute_count = work->count;
}
