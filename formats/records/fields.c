#include "formats/records/fields.h"

#include "formats/records/number.h"

#include <math.h>
#include <stdlib.h>

/* More than any roster has, with room for those that are null or misspelt. */
enum { MOST_MEMBERS = 1024 };

static bool refuse_type(trivet_json_reader *reader, trivet_key key, const char *type) {
    return TRIVET_RECORD_FAIL(reader, TYPE, key, "\"%s\" should be %s", reader->key_names[key],
                              type);
}

static bool refuse_string(trivet_json_reader *reader, trivet_key key, const char *problem) {
    if (key == TRIVET_NO_KEY) return TRIVET_RECORD_FAIL(reader, SYNTAX, key, "a key %s", problem);
    return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" %s", reader->key_names[key], problem);
}

static bool unquote(trivet_json_reader *reader, trivet_key key, trivet_span quoted,
                    const char **out_string, size_t *out_length) {
    char *text = trivet_read_take(reader, trivet_span_length(quoted), 1);
    if (!text) return false;
    const char *problem = trivet_unquote(quoted, text, out_length);
    *out_string = text;
    return !problem || refuse_string(reader, key, problem);
}

bool trivet_field_unquote(trivet_json_reader *reader, trivet_key key, trivet_span quoted,
                          const char **out_string) {
    size_t length = 0;
    if (!unquote(reader, key, quoted, out_string, &length)) return false;
    if (strlen(*out_string) < length) return refuse_string(reader, key, "must not hold \\u0000");
    return trivet_is_utf8(*out_string, length, false) ||
           refuse_string(reader, key, "has half of a surrogate pair");
}

bool trivet_field_end(trivet_json_reader *reader, trivet_key key, const trivet_cursor *cursor) {
    if (cursor->expected) trivet_record_expect(reader, key, cursor->at, cursor->expected);
    return !cursor->expected;
}

bool trivet_field_string(trivet_json_reader *reader, trivet_key key, const char **out_string) {
    const trivet_span json = trivet_record_value(reader, key);
    if (!json.begin) return true;
    return *json.begin == '"' ? trivet_field_unquote(reader, key, json, out_string)
                              : refuse_type(reader, key, "a string");
}

bool trivet_field_prose(trivet_json_reader *reader, trivet_key key, const char **out_text) {
    trivet_span json = trivet_record_value(reader, key);
    if (json.begin && *json.begin == '[' &&
        !trivet_next_item(&(trivet_cursor){.at = json.begin}, &json))
        return true;
    return !json.begin || *json.begin != '"' || unquote(reader, key, json, out_text, &(size_t){0});
}

bool trivet_field_boolean(trivet_json_reader *reader, trivet_key key, bool *out_flag) {
    const trivet_span json = trivet_record_value(reader, key);
    if (!json.begin) return true;
    *out_flag = trivet_span_is(json, "true");
    return *out_flag || trivet_span_is(json, "false") || refuse_type(reader, key, "true or false");
}

/* Gives the items of a list, or the value itself if it is not one. NULL after a failure. */
static const trivet_span *split_list(trivet_json_reader *reader, trivet_key key, trivet_span json,
                                     size_t *out_count) {
    trivet_span *items = trivet_read_take(reader, trivet_span_count(json, ',') + 2, sizeof *items);
    if (!items) return NULL;
    *items = json;
    *out_count = *json.begin != '[';
    if (*out_count) return items;
    trivet_cursor cursor = {.at = json.begin};
    while (trivet_next_item(&cursor, &items[*out_count])) ++*out_count;
    return trivet_field_end(reader, key, &cursor) ? items : NULL;
}

bool trivet_field_names(trivet_json_reader *reader, trivet_key key, trivet_names *out_names) {
    const trivet_span json = trivet_record_value(reader, key);
    if (!json.begin) return true;
    size_t count = 0;
    const trivet_span *items = split_list(reader, key, json, &count);
    const char **names = items ? trivet_read_take(reader, count, sizeof *names) : NULL;
    if (!names) return false;
    for (size_t at = 0; at < count; at++) {
        if (*items[at].begin != '"') return refuse_type(reader, key, "a list of strings");
        if (!trivet_field_unquote(reader, key, items[at], &names[at])) return false;
        if (*json.begin == '"' && strchr(names[at], ','))
            return refuse_type(
                reader, key,
                "a list of strings: a lone string with a comma may be one name or several");
        if (strlen(names[at]) > TRIVET_MAX_NAME_BYTES)
            return TRIVET_RECORD_FAIL(
                reader, LIMIT, key, "\"%s\": a %s is longer than the limit of %d bytes",
                reader->key_names[key], key == TRIVET_KEY_MODEL_ATTRIBUTES ? "name" : "tag",
                TRIVET_MAX_NAME_BYTES);
    }
    *out_names = (trivet_names){names, count};
    return true;
}

bool trivet_field_ids(trivet_json_reader *reader, trivet_key key, const trivet_given_id **out_ids,
                      size_t *out_count) {
    const trivet_span json = trivet_record_value(reader, key);
    if (!json.begin) return true;
    const trivet_span *items = split_list(reader, key, json, out_count);
    trivet_given_id *ids = items ? trivet_read_take(reader, *out_count, sizeof *ids) : NULL;
    *out_ids = ids;
    for (size_t at = 0; ids && at < *out_count; at++)
        if (!trivet_record_read_id(reader, key, items[at], &ids[at])) return false;
    return ids;
}

bool trivet_value_number(trivet_span json, double *out_number) {
    if (trivet_number_read(json.begin, &(float){0}) != json.end || *json.begin == 'n') return false;
    *out_number = strtod(json.begin, NULL);
    return true;
}

static bool read_number(trivet_json_reader *reader, trivet_key key, trivet_span json,
                        double *out_number) {
    if (!trivet_value_number(json, out_number)) return refuse_type(reader, key, "a number");
    return !isnan(*out_number) ||
           TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" is NaN", reader->key_names[key]);
}

bool trivet_field_float(trivet_json_reader *reader, trivet_key key, float *out_number) {
    const trivet_span json = trivet_record_value(reader, key);
    double number = *out_number;
    if (json.begin && !read_number(reader, key, json, &number)) return false;
    *out_number = (float)number;
    return true;
}

bool trivet_field_count(trivet_json_reader *reader, trivet_key key, uint64_t *out_count) {
    const trivet_span json = trivet_record_value(reader, key);
    double number = 0;
    if (!json.begin) return true;
    if (!read_number(reader, key, json, &number)) return false;
    if (number < 0 || number != floor(number))
        return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" should be a whole number, 0 or more",
                                  reader->key_names[key]);
    /* Plain digits are read again, since a float64 does not hold every 64-bit number. */
    char *end = NULL;
    *out_count = strtoull(json.begin, &end, 10);
    if (end != json.end) *out_count = number < 0x1p64 ? (uint64_t)number : UINT64_MAX;
    return true;
}

bool trivet_field_members(trivet_json_reader *reader, trivet_key key, trivet_member **out_members,
                          size_t *out_count) {
    const trivet_span json = trivet_record_value(reader, key);
    *out_count = 0;
    if (!json.begin) return true;
    if (*json.begin != '{') return refuse_type(reader, key, "an object");
    trivet_member *members = *out_members = trivet_read_take(
        reader, trivet_min(trivet_span_count(json, ':'), MOST_MEMBERS), sizeof *members);
    if (!members) return false;
    trivet_cursor cursor = {.at = json.begin};
    for (trivet_span quoted, value; trivet_next_member(&cursor, &quoted, &value);) {
        const char *name = NULL;
        if (!trivet_field_unquote(reader, key, quoted, &name)) return false;
        if (*out_count == MOST_MEMBERS)
            return TRIVET_RECORD_FAIL(reader, LIMIT, key,
                                      "\"%s\" is past the limit of %d attributes",
                                      reader->key_names[key], TRIVET_MAX_ATTRIBUTES);
        for (size_t at = 0; at < *out_count; at++)
            if (strcmp(members[at].name, name) == 0)
                return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\": \"%.200s\" is given twice",
                                          reader->key_names[key], name);
        members[(*out_count)++] = (trivet_member){name, value};
    }
    return trivet_field_end(reader, key, &cursor);
}

/* Such a number is likely a key, and a range would take its neighbours for it. */
static void warn_if_rounded(trivet_json_reader *reader, trivet_key key, const char *noun,
                            trivet_member member, double number) {
    if (fabs(number) < 0x1p53 || fabs(number) > TRIVET_MAX_MAGNITUDE) return;
    char *end = NULL;
    const long long whole = strtoll(member.value.begin, &end, 10);
    if (end == member.value.end && whole != (long long)number &&
        trivet_record_should_warn(reader, "\"rounded\""))
        trivet_record_warn(reader, trivet_record_here(reader), reader->key_names[key],
                           "the %s \"%.200s\" is rounded to %.0f, since float64 holds whole "
                           "numbers only up to 2^53; a tag matches exactly",
                           noun, member.name, number);
}

bool trivet_member_number(trivet_json_reader *reader, trivet_key key, const char *noun,
                          trivet_member member, double *out_number) {
    *out_number = trivet_span_is(member.value, "true");
    const bool is_number = *out_number != 0 || trivet_span_is(member.value, "false") ||
                           trivet_value_number(member.value, out_number);
    if (is_number) warn_if_rounded(reader, key, noun, member, *out_number);
    if (is_number && fabsf((float)*out_number) <= TRIVET_MAX_MAGNITUDE) return true;
    const trivet_refusal why = !is_number              ? TRIVET_REFUSE_TYPE
                               : isfinite(*out_number) ? TRIVET_REFUSE_LIMIT
                                                       : TRIVET_REFUSE_VALUE;
    trivet_record_refuse(reader, why, key,
                         "the %s \"%.200s\" should be a number, at most %g in size", noun,
                         member.name, TRIVET_MAX_MAGNITUDE);
    return false;
}

bool trivet_member_check(trivet_json_reader *reader, trivet_key key, const trivet_roster *roster,
                         const char *name) {
    const char *known[TRIVET_MAX_ATTRIBUTES + 1];
    size_t count = 0;
    for (; (known[count] = trivet_roster_attribute_name(roster, count)); count++)
        if (strcmp(known[count], name) == 0) return true;
    char hint[TRIVET_MESSAGE_BYTES];
    return TRIVET_RECORD_FAIL(
        reader, UNKNOWN, key, "\"%s\": the roster has no attribute \"%.200s\"%s",
        reader->key_names[key], name, trivet_suggest(name, (trivet_names){known, count}, hint));
}
