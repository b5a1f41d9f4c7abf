#include "cli/json/fields.h"

#include "cli/json/number.h"

#include <string.h>

static bool is_number(span text) {
    float ignored;
    const char *digit = text.begin + (*text.begin == '-');
    return *digit >= '0' && *digit <= '9' && number_parse(text.begin, &ignored) == text.end;
}

/* Integers are decoded as reals, so that none overflows. */
static json_t *decode(records *input, const char *key, span text, size_t flags, arena *memory) {
    json_error_t fault;
    json_t *value = json_loadb(
        text.begin, span_length(text),
        flags | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &fault);
    if (value) return arena_keep(memory, value);
    const enum json_error_code code = json_error_code(&fault);
    if (code == json_error_invalid_utf8)
        records_refuse(input, "\"%s\" is not UTF-8: %s", key, fault.text);
    else if (code == json_error_null_character)
        records_refuse(input, "\"%s\" must not hold \\u0000", key);
    else
        records_refuse(input, "\"%s\" is not valid JSON: %s", key, fault.text);
    return NULL;
}

given_id given_id_of_position(arena *memory, size_t position) {
    const char *digits = arena_format(memory, "%zu", position);
    return (given_id){.json = digits, .text = digits, .is_number = true};
}

const char *given_id_label(const given_id *id) {
    const span text = {id->text, id->text + strlen(id->text)};
    return is_number(text) || !*id->text ? id->json : id->text;
}

static bool read_id(records *input, const char *key, span text, arena *memory, given_id *out_id) {
    out_id->json = arena_copy(memory, text.begin, span_length(text));
    out_id->is_number = is_number(text);
    if (out_id->is_number) {
        /* pandas writes 7 as 7.0. */
        const char *point = strchr(out_id->json, '.');
        const bool whole = point && !point[1 + strspn(point + 1, "0")];
        out_id->text =
            whole ? arena_copy(memory, out_id->json, (size_t)(point - out_id->json)) : out_id->json;
        return true;
    }
    if (*text.begin != '"')
        return RECORDS_FAIL(input, "\"%s\": an id is a string or a number, not: %.20s", key,
                            out_id->json);
    out_id->text = json_string_value(decode(input, key, text, 0, memory));
    return out_id->text != NULL;
}

bool field_id(records *input, const char *key, arena *memory, given_id *out_id) {
    const span text = records_value(input, key);
    return !text.begin || read_id(input, key, text, memory, out_id);
}

/* Moves from the end of a list's item to the next one, or to the closing bracket. */
static bool pass_comma(records *input, const char **at) {
    *at = skip_spaces(*at);
    if (**at == ']') return true;
    const char *next = **at == ',' ? skip_spaces(*at + 1) : "]";
    if (*next == ']') {
        records_refuse_syntax(input, *at, **at == ',' ? "an item after the comma" : "',' or ']'");
        return false;
    }
    *at = next;
    return true;
}

bool field_ids(records *input, const char *key, arena *memory, given_id **out_ids,
               size_t *out_count) {
    const char *at = records_value(input, key).begin;
    if (!at) return true;
    if (*at != '[') return RECORDS_FAIL(input, "\"%s\" should be a list of ids", key);
    for (at = skip_spaces(at + 1); *at != ']';) {
        const span item = span_of_value(at);
        *out_ids = arena_extend(memory, *out_ids, *out_count, sizeof **out_ids);
        at = item.end;
        if (!read_id(input, key, item, memory, &(*out_ids)[(*out_count)++]) ||
            !pass_comma(input, &at))
            return false;
    }
    return true;
}

/* Appends the list that opens at `*at` to `numbers`, and moves `*at` past the list. */
static bool read_numbers(records *input, const char **at, float *numbers, size_t *count) {
    const char *next = *at;
    if (*next != '[') {
        records_refuse_syntax(input, next, "a list of numbers");
        return false;
    }
    for (next = skip_spaces(next + 1); *next != ']';) {
        const char *end = number_parse(next, &numbers[(*count)++]);
        if (!end) {
            records_refuse_syntax(input, next, "a number");
            return false;
        }
        next = end;
        if (!pass_comma(input, &next)) return false;
    }
    *at = next + 1;
    return true;
}

bool field_vectors(records *input, const char *key, arena *memory, trivet_matrix *out_vectors) {
    const span text = records_value(input, key);
    if (!text.begin) return true;
    if (*text.begin != '[') return RECORDS_FAIL(input, "\"%s\" should be a list of numbers", key);
    float *numbers = arena_take(memory, span_count(text, ',') + 1, sizeof *numbers);
    const char *first = skip_spaces(text.begin + 1);
    const bool nested = *first == '[';
    const char *at = nested ? first : text.begin;
    size_t count = 0;
    size_t rows = 0;
    size_t columns = 0;
    do {
        if (!read_numbers(input, &at, numbers, &count)) return false;
        if (!rows++) columns = count;
        if (count != rows * columns)
            return RECORDS_FAIL(input, "\"%s\": vector %zu has %zu numbers, and the first has %zu",
                                key, rows, count - (rows - 1) * columns, columns);
        if (nested && !pass_comma(input, &at)) return false;
    } while (nested && *at != ']');
    *out_vectors = trivet_matrix_of(numbers, columns ? rows : 0, columns);
    return true;
}

bool field_prose(records *input, const char *key, arena *memory, const char **out_text) {
    const span text = records_value(input, key);
    const json_t *value = text.begin ? decode(input, key, text, JSON_ALLOW_NUL, memory) : NULL;
    if (json_is_array(value)) value = json_array_get(value, 0);
    if (json_is_string(value)) *out_text = json_string_value(value);
    return !input->failed;
}

static bool field_of_type(records *input, const char *key, json_type type, const char *type_name,
                          arena *memory, json_t **out_value) {
    const span text = records_value(input, key);
    *out_value = text.begin ? decode(input, key, text, 0, memory) : NULL;
    if (input->failed) return false;
    return !*out_value || json_typeof(*out_value) == type ||
           RECORDS_FAIL(input, "\"%s\" should be %s", key, type_name);
}

bool field_object(records *input, const char *key, arena *memory, json_t **out_object) {
    return field_of_type(input, key, JSON_OBJECT, "an object", memory, out_object);
}

bool field_string(records *input, const char *key, arena *memory, const char **out_string) {
    json_t *value;
    if (!field_of_type(input, key, JSON_STRING, "a string", memory, &value)) return false;
    if (value) *out_string = json_string_value(value);
    return true;
}

bool field_number(records *input, const char *key, arena *memory, double *out_number) {
    json_t *value;
    if (!field_of_type(input, key, JSON_REAL, "a number", memory, &value)) return false;
    if (value) *out_number = json_real_value(value);
    return true;
}

bool field_tags(records *input, const char *key, arena *memory, trivet_names *out_tags) {
    json_t *list;
    if (!field_of_type(input, key, JSON_ARRAY, "a list of strings", memory, &list)) return false;
    if (!list) return true;
    const char **tags = arena_take(memory, json_array_size(list), sizeof *tags);
    *out_tags = (trivet_names){tags, json_array_size(list)};
    for (size_t i = 0; i < out_tags->count; i++) {
        tags[i] = json_string_value(json_array_get(list, i));
        if (!tags[i]) return RECORDS_FAIL(input, "\"%s\" should be a list of strings", key);
        if (strlen(tags[i]) > TRIVET_MAX_NAME_BYTES)
            return RECORDS_FAIL(input, "\"%s\": a tag is longer than the limit of %d bytes", key,
                                TRIVET_MAX_NAME_BYTES);
    }
    return true;
}
