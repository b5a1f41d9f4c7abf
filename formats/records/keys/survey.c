#include "formats/records/keys/survey.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/number.h"
#include "formats/records/syntax/spellings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool trivet_key_has_attribute(const trivet_read_request *request, const char *key) {
    const size_t length = strlen(key);
    for (size_t at = 0; request->attributes && at < request->attributes->count; at++) {
        const char *path = request->attributes->items[at];
        if (strncmp(path, key, length) == 0 && (!path[length] || path[length] == '.')) return true;
    }
    return false;
}

bool trivet_field_begin(trivet_field *field, const trivet_read_request *request,
                        const trivet_field *parent, const char *name) {
    *field = (trivet_field){.meanings = trivet_meanings_of(name), .key = TRIVET_NO_KEY};
    if (parent) {
        field->name_at = strlen(parent->path) + 1;
        field->depth = parent->depth + 1;
    } else {
        field->key = trivet_key_find(request->keys, trivet_span_of(name));
        field->is_attribute = trivet_key_has_attribute(request, name);
    }
    return (size_t)snprintf(field->path, sizeof field->path, "%s%s%s", parent ? parent->path : "",
                            parent ? "." : "", name) < sizeof field->path;
}

bool trivet_field_is_named(const trivet_field *field, const trivet_key_option *option) {
    for (size_t at = 0; at < option->keys.count; at++)
        if (strcasecmp(option->keys.items[at], field->path) == 0 ||
            strcasecmp(option->keys.items[at], trivet_field_name(field)) == 0)
            return true;
    return false;
}

bool trivet_field_is_for_vectors(const trivet_json_reader *reader, const trivet_field *field) {
    return field->meanings & TRIVET_MEANS_VECTOR ||
           trivet_field_is_named(field, &reader->adapter->given.vector);
}

/* A script without spaces, such as Chinese, counts by its length. */
bool trivet_is_prose(trivet_span text) {
    enum { ENOUGH_BYTES = 200, UNSPACED_BYTES = 18 };
    size_t words = 0;
    size_t wide_bytes = 0;
    bool is_counted = false;
    for (size_t at = 0; at < trivet_min(trivet_span_length(text), ENOUGH_BYTES); at++) {
        const unsigned char byte = (unsigned char)text.begin[at];
        const bool is_letter = isalpha(byte) || byte >= 0x80;
        words += is_letter && !is_counted;
        wide_bytes += byte >= 0x80;
        is_counted = byte != ' ' && (is_counted || is_letter);
    }
    return words > 1 || wide_bytes >= UNSPACED_BYTES;
}

/* Base64 of whole floats has 16 n, 16 n + 8 or 16 n + 12 digits, padding included. */
bool trivet_is_base64_vector(trivet_span text) {
    size_t digits = 0;
    size_t unlike_word = 0;
    for (const char *at = text.begin; at < text.end; at++) {
        if (*at == '\\') continue;
        if (!isalnum((unsigned char)*at) && !strchr("+/=", *at)) return false;
        digits++;
        unlike_word += digits > 1 && !islower((unsigned char)*at);
    }
    return unlike_word && digits % 4 == 0 && digits % 16 != 4;
}

static bool begins_number(const char *at) {
    return trivet_number_read(at, &(float){0}) && *at != 'n';
}

static void survey_vector(trivet_span list, trivet_field *field) {
    field->shape = TRIVET_SHAPE_VECTOR;
    field->length = trivet_span_count(list, ',') + 1;
    field->has_fraction = memchr(list.begin, '.', trivet_span_length(list));
}

static void survey_string(trivet_span json, bool is_for_vectors, trivet_field *field) {
    const trivet_span text = trivet_span_inside(json);
    const bool is_list = *text.begin == '[' && text.end[-1] == ']' &&
                         begins_number(trivet_skip_spaces(text.begin + 1));
    if (is_list && (is_for_vectors || trivet_span_count(text, ',') > 0)) {
        survey_vector(text, field);
    } else if (is_for_vectors && trivet_is_base64_vector(text)) {
        survey_vector(text, field);
        field->has_fraction = true;
    } else {
        field->shape = TRIVET_SHAPE_TEXT;
        field->is_prose = trivet_is_prose(text);
    }
}

/* A vector whose first number is missing or in quotes is one all the same, so that its reader can
 * name the fault. */
static bool begins_vector(trivet_span first) {
    if (*first.begin == '[' || *first.begin == '{') return false;
    const char *after = trivet_skip_spaces(first.end);
    const trivet_span inside = trivet_span_unquoted(first);
    return begins_number(first.begin) ||
           (*after == ',' && begins_number(trivet_skip_spaces(after + 1)) &&
            memchr(after, '.', strcspn(after + 1, ",]") + 1)) ||
           (trivet_is_spelt_number(inside, '.') &&
            memchr(inside.begin, '.', trivet_span_length(inside)));
}

static void survey_list(trivet_span json, bool is_for_vectors, trivet_field *field) {
    const trivet_span first = trivet_first_item(json.begin);
    if (!first.begin) return;
    field->shape = TRIVET_SHAPE_OTHER;
    if (begins_vector(first)) {
        survey_vector(json, field);
    } else if (*first.begin == '{') {
        field->shape = TRIVET_SHAPE_OBJECTS;
    } else if (*first.begin == '"') {
        survey_string(first, is_for_vectors, field);
        field->shape =
            field->shape == TRIVET_SHAPE_TEXT ? TRIVET_SHAPE_TEXTS : TRIVET_SHAPE_VECTORS;
    } else if (*first.begin == '[' && trivet_first_item(first.begin).begin) {
        survey_vector(first, field);
        field->shape = trivet_is_tuple(first) ? TRIVET_SHAPE_TUPLES : TRIVET_SHAPE_VECTORS;
    }
}

bool trivet_survey_member(const trivet_json_reader *reader, const trivet_read_request *request,
                          const trivet_field *parent, trivet_cursor *cursor,
                          trivet_field *out_field) {
    char name[TRIVET_PATH_BYTES];
    trivet_span key;
    trivet_span json;
    do
        if (!trivet_next_member(cursor, &key, &json)) return false;
    while (!trivet_key_spell(key, name) || !trivet_field_begin(out_field, request, parent, name));
    out_field->value = json;
    if (request->attributes && *json.begin == '{' && strcmp(out_field->path, "attributes") == 0)
        out_field->is_attribute = true;
    const bool is_for_vectors = trivet_field_is_for_vectors(reader, out_field);
    if (*json.begin == '"')
        survey_string(json, is_for_vectors, out_field);
    else if (*json.begin == '[')
        survey_list(json, is_for_vectors, out_field);
    else if (*json.begin == '{')
        out_field->shape = TRIVET_SHAPE_OBJECT;
    else if (!trivet_span_is(json, "null"))
        out_field->shape =
            trivet_is_spelt_integer(json) ? TRIVET_SHAPE_INTEGER : TRIVET_SHAPE_OTHER;
    return true;
}

bool trivet_field_is_searched(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_OBJECT && field->depth + 1 < TRIVET_MOST_NESTING &&
           !(field->meanings & (TRIVET_MEANS_SCHEMA | TRIVET_MEANS_DETAIL)) &&
           (field->key == TRIVET_NO_KEY || field->key == TRIVET_KEY_EMBEDDING ||
            field->key == TRIVET_KEY_TEXT);
}

trivet_field *trivet_survey(trivet_json_reader *reader, const trivet_read_request *request,
                            const char *object, size_t *out_count) {
    trivet_field *fields =
        trivet_read_allocated(reader, malloc(TRIVET_MOST_FIELDS * sizeof *fields));
    size_t count = 0;
    /* The shallower fields come first. */
    for (size_t searched = 0; fields && searched <= count; searched++) {
        const trivet_field *parent = searched ? &fields[searched - 1] : NULL;
        if (parent && !trivet_field_is_searched(parent)) continue;
        trivet_cursor cursor = {.at = parent ? parent->value.begin : object};
        while (count < TRIVET_MOST_FIELDS &&
               trivet_survey_member(reader, request, parent, &cursor, &fields[count]))
            count++;
    }
    *out_count = count;
    return fields;
}

bool trivet_key_spell(trivet_span quoted, char out_name[TRIVET_PATH_BYTES]) {
    size_t length = 0;
    return trivet_span_length(quoted) <= TRIVET_PATH_BYTES &&
           !trivet_unescape(quoted, out_name, &length);
}

trivet_span trivet_value_at(const char *object, const char *path) {
    char name[TRIVET_PATH_BYTES];
    trivet_cursor cursor = {.at = object};
    for (trivet_span key, value; *object == '{' && trivet_next_member(&cursor, &key, &value);) {
        if (!trivet_key_spell(key, name)) continue;
        const size_t length = strlen(name);
        if (strncmp(path, name, length) != 0) continue;
        if (!path[length]) return value;
        if (path[length] != '.' || *value.begin != '{') continue;
        path += length + 1;
        cursor = (trivet_cursor){.at = value.begin};
    }
    return (trivet_span){0};
}

trivet_span trivet_first_item(const char *list) {
    trivet_span first;
    return trivet_next_item(&(trivet_cursor){.at = list}, &first) ? first : (trivet_span){0};
}

bool trivet_is_tuple(trivet_span list) {
    return memchr(list.begin, '"', trivet_span_length(list)) ||
           (begins_number(trivet_skip_spaces(list.begin + 1)) &&
            memchr(list.begin + 1, '[', trivet_span_length(list) - 1));
}
