#include "formats/records/record.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/adapter/items.h"
#include "formats/records/fields.h"
#include "formats/records/syntax/input.h"
#include "formats/records/syntax/json.h"
#include "ops/ids/given_id.h"
#include "runtime/os/cancel.h"

#include <stdio.h>

/* A batch with a `most` ends after this much JSON, which bounds its memory. */
enum { MOST_BATCH_BYTES = 64 << 20 };

static void warn_of_key(trivet_json_reader *reader, const trivet_read_request *request,
                        const char *name) {
    const trivet_names others = reader->options.other_keys;
    for (size_t at = 0; at < others.count; at++)
        if (strcmp(others.items[at], name) == 0) return;
    if (!trivet_record_should_warn(reader, name)) return;
    trivet_key_set keys = request->keys;
    if (request->attributes && strcmp(name, trivet_key_names[TRIVET_KEY_ATTRIBUTES]) != 0)
        keys |= TRIVET_KEY_BIT(ATTRIBUTES);
    const bool may_group = reader->adapter && keys & TRIVET_KEY_BIT(CAPACITY);
    const char *known[TRIVET_KEY_COUNT];
    size_t count = 0;
    for (keys &= ~TRIVET_SERVICE_KEYS; keys; keys &= keys - 1)
        known[count++] = trivet_key_names[__builtin_ctzll(keys)];
    char hint[TRIVET_MESSAGE_BYTES];
    (void)trivet_suggest(name, (trivet_names){known, count}, hint);
    if (may_group && trivet_meanings_of(name) & TRIVET_MEANS_SURE_LABEL)
        (void)snprintf(hint, sizeof hint, "; to make an agent of each, name it with %s",
                       reader->adapter->given.label.name);
    trivet_record_warn(reader, trivet_record_here(reader), name,
                       "ignoring the unknown key \"%.200s\"%s", name, hint);
}

static bool is_whole_number(trivet_span json) {
    return strspn(json.begin, "0123456789") == trivet_span_length(json);
}

static bool note_value(trivet_json_reader *reader, trivet_key key, const char *name,
                       trivet_span value) {
    if (trivet_record_has(reader, key))
        return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%.200s\" is given twice", name);
    reader->values[key] = value;
    return true;
}

static bool note_member(trivet_json_reader *reader, const trivet_read_request *request,
                        trivet_span quoted, trivet_span value) {
    const trivet_key_set keys = request->keys;
    trivet_key key = trivet_key_find(keys, trivet_span_inside(quoted));
    const char *name = trivet_key_names[key];
    if (key == TRIVET_NO_KEY) {
        if (!trivet_field_unquote(reader, TRIVET_NO_KEY, quoted, &name)) return false;
        key = trivet_key_find(keys, (trivet_span){name, name + strlen(name)});
    }
    if (request->attributes && key == TRIVET_NO_KEY && *value.begin == '{' &&
        strcmp(name, trivet_key_names[TRIVET_KEY_ATTRIBUTES]) == 0) {
        reader->values[TRIVET_KEY_ATTRIBUTES] = value;
        return true;
    }
    /* The label may be under any key, even one such as "name" that keeps its own meaning too. */
    const bool is_label = reader->label_key && strcmp(name, reader->label_key) == 0;
    if (is_label && !note_value(reader, TRIVET_KEY_LABEL, name, value)) return false;
    if (key == TRIVET_KEY_LABEL) return true;
    /* With other values, these two mean something else to whoever wrote them. */
    if (key == TRIVET_NO_KEY || (key == TRIVET_KEY_INDEX && !is_whole_number(value)) ||
        (key == TRIVET_KEY_OBJECT && !trivet_span_is(value, "\"embedding\""))) {
        if (request->content != TRIVET_CONTENT_TEXTS && !is_label &&
            !trivet_key_has_attribute(request, name))
            warn_of_key(reader, request, name);
        return true;
    }
    return note_value(reader, key, name, value);
}

static bool split(trivet_json_reader *reader, const trivet_read_request *request) {
    if (*reader->record.json.begin == '[') {
        reader->values[TRIVET_KEY_EMBEDDING] = reader->record.json;
        return true;
    }
    trivet_cursor cursor = {.at = reader->record.json.begin};
    for (trivet_span quoted, value; trivet_next_member(&cursor, &quoted, &value);)
        if (!note_member(reader, request, quoted, value)) return false;
    return trivet_field_end(reader, TRIVET_NO_KEY, &cursor);
}

void trivet_record_salvage_id(trivet_json_reader *reader) {
    const char *record = reader->record.json.begin;
    trivet_cursor cursor = {.at = record || reader->record.line ? record
                                                                : trivet_input_at(&reader->stream)};
    if (!reader->fault.cause || !cursor.at || *cursor.at != '{') return;
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) {
        if (!trivet_span_is(key, "\"id\"")) continue;
        /* A number that ends its line may have been cut short. */
        const bool is_whole = *value.begin == '"' || (*value.end && strchr(",} ", *value.end));
        char *text = trivet_arena_take(&reader->memory, trivet_span_length(value) + 1, 1);
        trivet_given_id id;
        if (is_whole && text && !trivet_id_read(value, text, &id) && trivet_id_is_set(&id))
            reader->fault.id = id;
        return;
    }
}

static bool find_next(trivet_json_reader *reader, const trivet_read_request *request,
                      bool has_adapter) {
    if (reader->record.is_unread) {
        reader->record.is_unread = false;
        return true;
    }
    if (!trivet_read_check(reader, trivet_check_cancelled(&reader->error))) return false;
    trivet_read_report_progress(reader);
    reader->record = (trivet_record){0};
    return has_adapter ? trivet_adapter_next(reader, request)
                       : trivet_json_next(reader, request, false);
}

bool trivet_record_next(trivet_json_reader *reader, const trivet_read_request *request) {
    memset(reader->values, 0, sizeof reader->values);
    reader->id = (trivet_given_id){.number = TRIVET_NO_ID};
    reader->key_names[TRIVET_KEY_LABEL] = reader->label_key;
    const bool has_adapter = reader->adapter && request->content != TRIVET_CONTENT_OTHER;
    if (!find_next(reader, request, has_adapter) || !split(reader, request)) {
        trivet_record_salvage_id(reader);
        return false;
    }
    if (has_adapter) trivet_adapter_bind(reader);
    return true;
}

bool trivet_record_is_ready(const trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    return reader->record.is_unread ||
           (reader->adapter && trivet_items_are_left(reader->adapter->items)) ||
           *trivet_skip_spaces(trivet_input_at(stream) + stream->length) ||
           trivet_input_poll(reader, 0);
}

bool trivet_batch_has_room(const trivet_json_reader *reader, const trivet_json_options *options,
                           size_t count, size_t bytes) {
    return count < options->most && (bytes < MOST_BATCH_BYTES || options->most == SIZE_MAX) &&
           (options->waits || !count || trivet_record_is_ready(reader));
}

bool trivet_record_expect_one(trivet_json_reader *reader, trivet_key_set keys, const char *noun) {
    return trivet_record_next(reader, &(trivet_read_request){.keys = keys}) ||
           (reader->error.status == TRIVET_OK &&
            TRIVET_RECORD_FAIL(reader, MISSING, TRIVET_NO_KEY, "there is no %s", noun));
}

bool trivet_record_note_line(trivet_json_reader *reader, size_t list) {
    size_t *line = trivet_read_append(reader, list, 1, sizeof *line);
    if (line) *line = trivet_record_here(reader).line;
    return line;
}

bool trivet_record_read_id(trivet_json_reader *reader, trivet_key key, trivet_span json,
                           trivet_given_id *out_id) {
    char *text = trivet_read_take(reader, trivet_span_length(json) + 1, 1);
    if (!text) return false;
    const char *name = reader->key_names[key];
    trivet_given_id id;
    const char *problem = trivet_id_read(json, text, &id);
    if (problem) return TRIVET_RECORD_FAIL(reader, SYNTAX, key, "\"%.200s\" %s", name, problem);
    if (id.kind == TRIVET_ID_NONE)
        return TRIVET_RECORD_FAIL(reader, TYPE, key,
                                  "\"%.200s\": an id is a string or a number, not: %.*s", name,
                                  (int)trivet_min(trivet_span_length(json), 20), json.begin);
    *out_id = id;
    return true;
}

bool trivet_record_identify(trivet_json_reader *reader) {
    const trivet_span json = trivet_record_value(reader, TRIVET_KEY_ID);
    if (json.begin) return trivet_record_read_id(reader, TRIVET_KEY_ID, json, &reader->id);
    reader->id.number = reader->stream.count - 1;
    return true;
}

trivet_given_id trivet_record_index(const trivet_json_reader *reader) {
    const trivet_span json = reader->values[TRIVET_KEY_INDEX];
    char text[TRIVET_ID_DIGITS];
    trivet_given_id index = {0};
    if (json.begin && trivet_span_length(json) < sizeof text)
        (void)trivet_id_read(json, text, &index);
    return index.kind == TRIVET_ID_NUMBER ? index : (trivet_given_id){0};
}
