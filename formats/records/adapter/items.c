#include "formats/records/adapter/items.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/adapter/wrappers.h"
#include "formats/records/catalogues/phrases.h"
#include "formats/records/fields.h"
#include "formats/records/syntax/json.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_LEVELS = 2, MOST_COLUMNS = 16, SHOWN_BYTES = 200 };

/* A list beside the records' list, with a value for each: {"ids":[...],"embeddings":[...]}. */
typedef struct column {
    char name[TRIVET_PATH_BYTES];
    trivet_cursor cursor;
} column;

/* A wrapper that is being read. Its text stays in the stream's buffer meanwhile. */
typedef struct level {
    trivet_cursor cursor;
    bool is_map, has_vectors, has_tuples;
    size_t count, taken;
    size_t first_index;  /* each of a file's responses counts its "index" from 0 */
    const char *line_at; /* a place in the text, */
    size_t line;         /* and its line */
    trivet_span id;      /* that a batch gives the request for these records; or none */
    column columns[MOST_COLUMNS];
    size_t column_count;
    const char *names; /* of a tuple's values, as pandas' "columns" gives them; or NULL */
} level;

typedef struct trivet_items {
    level levels[MOST_LEVELS];
    size_t depth;
    bool is_alone;       /* the first object was, so a pipe may bring more of its kind */
    size_t record_depth; /* at which the first record was found */
    bool has_tuples;     /* in an array that is the whole file */
    bool has_phrases;    /* in parts */
    bool has_next_page;  /* says the last of a server's lists */
} trivet_items;

bool trivet_items_are_left(const trivet_items *items) {
    for (size_t at = 0; items && at < items->depth; at++)
        if (items->levels[at].taken < items->levels[at].count) return true;
    return false;
}

static bool next_element(trivet_cursor *cursor, bool is_map, trivet_span *out_key,
                         trivet_span *out_value) {
    return is_map ? trivet_next_member(cursor, out_key, out_value)
                  : trivet_next_item(cursor, out_value);
}

/* Counts up to any bad syntax, which `out_end` then has. */
static size_t count_elements(const char *list, trivet_cursor *out_end) {
    *out_end = (trivet_cursor){.at = list};
    size_t count = 0;
    for (trivet_span key, value; next_element(out_end, *list == '{', &key, &value);) count++;
    return count;
}

static bool add_column(trivet_json_reader *reader, level *wrapper, const trivet_field *field) {
    const char opening = *field->value.begin;
    const bool is_plain = wrapper->is_map
                              ? opening == '{'
                              : field->shape == TRIVET_SHAPE_TEXTS ||
                                    (field->shape == TRIVET_SHAPE_VECTOR && opening == '[');
    if (!is_plain || field->meanings & TRIVET_MEANS_DETAIL || wrapper->column_count == MOST_COLUMNS)
        return true;
    const size_t count = count_elements(field->value.begin, &(trivet_cursor){0});
    if (count != wrapper->count)
        return wrapper->is_map || !(field->meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_NAME)) ||
               TRIVET_READ_STOP(reader, VALUE, "\"%s\" has %zu items, and there are %zu records",
                                field->path, count, wrapper->count);
    column *added = &wrapper->columns[wrapper->column_count++];
    added->cursor = (trivet_cursor){.at = field->value.begin};
    (void)snprintf(added->name, sizeof added->name, "%s", trivet_field_name(field));
    return true;
}

static bool find_columns(trivet_json_reader *reader, const trivet_read_request *request,
                         const trivet_field *list, level *wrapper) {
    if (list->shape == TRIVET_SHAPE_OBJECTS || list->value.begin == reader->record.json.begin)
        return true;
    size_t count = 0;
    trivet_field *fields = trivet_survey(reader, request, reader->record.json.begin, &count);
    bool is_good = fields;
    for (size_t at = 0; is_good && at < count && fields[at].depth <= list->depth; at++) {
        const trivet_span value = fields[at].value;
        if (value.end <= list->value.begin || value.begin >= list->value.end)
            is_good = add_column(reader, wrapper, &fields[at]);
    }
    free(fields);
    return is_good;
}

static trivet_span find_request_id(const char *object) {
    static const char *const keys[] = {"custom_id", "recordId", "key"};
    for (size_t at = 0; at < TRIVET_COUNT(keys); at++) {
        const trivet_span id = trivet_value_at(object, keys[at]);
        if (id.begin && !strchr("[{n", *id.begin)) return id;
    }
    return (trivet_span){0};
}

/* Takes the names that pandas gives with orient="split". Rows of numbers alone are vectors, so none
 * of those may be an id. */
static bool find_names(trivet_json_reader *reader, const trivet_field *list, level *wrapper) {
    const trivet_span names = trivet_value_at(reader->record.json.begin, "columns");
    if (!names.begin || *names.begin != '[') return true;
    wrapper->names = names.begin;
    char name[TRIVET_PATH_BYTES];
    trivet_cursor cursor = {.at = names.begin};
    for (trivet_span item; list->shape == TRIVET_SHAPE_VECTORS && trivet_next_item(&cursor, &item);)
        if (*item.begin == '"' && trivet_key_spell(item, name) &&
            trivet_meanings_of(name) & (TRIVET_MEANS_ID | TRIVET_MEANS_NAME | TRIVET_MEANS_LABEL))
            return TRIVET_READ_STOP(
                reader, VALUE,
                "the column \"%s\" is among the numbers of each row; save the table as CSV", name);
    return true;
}

/* Looks at what a catalogue says of all its agents. */
static void check_catalogue(trivet_json_reader *reader) {
    const char *object = reader->record.json.begin;
    trivet_span next = trivet_value_at(object, "nextCursor");
    if (!next.begin) next = trivet_value_at(object, "result.nextCursor");
    reader->adapter->items->has_next_page = next.begin && *next.begin == '"';
    const trivet_span least = trivet_value_at(object, "confidence_threshold");
    if (least.begin && *least.begin != 'n' &&
        trivet_record_should_warn(reader, "confidence_threshold"))
        trivet_record_warn(
            reader, trivet_record_here(reader), "confidence_threshold",
            "ignoring the router's own \"confidence_threshold\"; give it as the least score");
}

static bool open_wrapper(trivet_json_reader *reader, const trivet_read_request *request,
                         const trivet_wrapped *found) {
    trivet_items *items = reader->adapter->items;
    const trivet_field *list = &found->list;
    level *wrapper = &items->levels[items->depth];
    trivet_cursor last;
    const size_t count = count_elements(list->value.begin, &last);
    *wrapper = (level){.cursor = {.at = list->value.begin},
                       .is_map = *list->value.begin == '{',
                       .has_vectors = found->has_vectors,
                       .has_tuples = list->shape == TRIVET_SHAPE_TUPLES,
                       .count = count,
                       .first_index = reader->stream.count - 1,
                       .line_at = reader->record.json.begin,
                       .line = trivet_record_here(reader).line};
    if (found->has_vectors && !wrapper->is_map)
        wrapper->id = find_request_id(reader->record.json.begin);
    if (list->meanings & TRIVET_MEANS_AGENTS) check_catalogue(reader);
    if (!trivet_field_end(reader, TRIVET_NO_KEY, &last) ||
        !find_columns(reader, request, list, wrapper) || !find_names(reader, list, wrapper))
        return false;
    if (*list->path) trivet_adapter_note(reader, "reading the records in \"%s\"", list->path);
    if (wrapper->is_map) trivet_adapter_note(reader, "taking each key as an id");
    if (wrapper->id.begin) trivet_adapter_note(reader, "taking each request's id as its vector's");
    reader->adapter->is_converted = true;
    reader->stream.count--;
    items->depth++;
    return true;
}

/* Makes the wrapper's next value the current record, and gives its key if it has one. */
static void take_item(trivet_json_reader *reader, level *wrapper, trivet_span *out_key) {
    trivet_span value = {0};
    (void)next_element(&wrapper->cursor, wrapper->is_map, out_key, &value);
    wrapper->line += trivet_span_count((trivet_span){wrapper->line_at, value.begin}, '\n');
    wrapper->line_at = value.begin;
    wrapper->taken++;
    reader->record = (trivet_record){.json = value, .line = wrapper->line, .is_item = true};
    reader->stream.count++;
}

/* The several vectors of the request "a" are "a/0", "a/1" and so on. */
static void add_request_id(trivet_json_text *record, const level *wrapper, size_t index) {
    trivet_json_text_key(record, "id");
    if (wrapper->count == 1) {
        trivet_json_text_add(record, wrapper->id);
        return;
    }
    char ending[32];
    (void)snprintf(ending, sizeof ending, "/%zu\"", index);
    trivet_json_text_put(record, "\"");
    trivet_json_text_add(record, trivet_span_unquoted(wrapper->id));
    trivet_json_text_put(record, ending);
}

/* Copies an object's members. Returns its "index", or `place` if it has none. */
static size_t add_members(trivet_json_text *record, const level *wrapper, trivet_cursor *cursor,
                          size_t place) {
    for (trivet_span key, value; trivet_next_member(cursor, &key, &value);) {
        const bool is_index = wrapper->has_vectors && trivet_span_is(key, "\"index\"") &&
                              strspn(value.begin, "0123456789") == trivet_span_length(value);
        if (is_index) place = strtoull(value.begin, NULL, 10);
        char index[32];
        (void)snprintf(index, sizeof index, "%zu", wrapper->first_index + place);
        if (!is_index || !wrapper->id.begin)
            trivet_json_text_member(record, key, is_index ? trivet_span_of(index) : value);
    }
    return place;
}

/* Without names, a tuple's values are numbered as the columns of CSV without a header are. */
static void add_tuple(trivet_json_text *record, const level *wrapper, trivet_cursor *cursor) {
    trivet_cursor names = {.at = wrapper->names};
    trivet_span value;
    for (size_t place = 1; trivet_next_item(cursor, &value); place++) {
        char number[32];
        (void)snprintf(number, sizeof number, "\"%zu\"", place);
        trivet_span key;
        if (names.at && (!trivet_next_item(&names, &key) || *key.begin != '"')) names.at = NULL;
        trivet_json_text_member(record, names.at ? key : trivet_span_of(number), value);
    }
}

static void add_identity(trivet_json_text *record, const level *wrapper, trivet_span key,
                         size_t index) {
    if (!key.begin && !wrapper->id.begin) return;
    const char *object = trivet_json_text_span(record).begin;
    const bool has_id = trivet_value_at(object, "id").begin;
    if (!key.begin && !has_id) add_request_id(record, wrapper, index);
    if (key.begin && (!has_id || !trivet_value_at(object, "name").begin))
        trivet_json_text_member(record, trivet_span_of(has_id ? "\"name\"" : "\"id\""), key);
}

/* Makes an object of the current record, with what its wrapper says of it. */
static bool build(trivet_json_reader *reader, level *wrapper, trivet_span key) {
    const trivet_span value = reader->record.json;
    trivet_json_text *record = &reader->adapter->built;
    trivet_json_text_open(record);
    trivet_cursor cursor = {.at = value.begin};
    size_t index = wrapper->taken - 1;
    if (*value.begin == '{') {
        index = add_members(record, wrapper, &cursor, index);
    } else if (*value.begin == '[' && wrapper->has_tuples) {
        add_tuple(record, wrapper, &cursor);
    } else {
        const bool is_vector = wrapper->has_vectors || (*value.begin == '[' && !wrapper->is_map);
        trivet_json_text_member(record, trivet_span_of(is_vector ? "\"embedding\"" : "\"text\""),
                                value);
    }
    for (column *beside = wrapper->columns; beside < wrapper->columns + wrapper->column_count;
         beside++) {
        trivet_span its_key = key;
        trivet_span cell = {0};
        (void)next_element(&beside->cursor, wrapper->is_map, &its_key, &cell);
        if (key.begin && (trivet_span_length(key) != trivet_span_length(its_key) ||
                          memcmp(key.begin, its_key.begin, trivet_span_length(key)) != 0))
            continue;
        trivet_json_text_key(record, beside->name);
        trivet_json_text_add(record, cell);
    }
    add_identity(record, wrapper, key, index);
    return trivet_field_end(reader, TRIVET_NO_KEY, &cursor) &&
           trivet_json_text_give(record, reader);
}

/* A failed request has an error where its result would be. */
static bool check_is_no_error(trivet_json_reader *reader) {
    static const char *const paths[] = {"error.message", "response.body.error.message",
                                        "error.errorMessage"};
    const trivet_span status = trivet_value_at(reader->record.json.begin, "response.status_code");
    for (size_t at = 0; at < TRIVET_COUNT(paths); at++) {
        const trivet_span message = trivet_value_at(reader->record.json.begin, paths[at]);
        if (message.begin)
            return TRIVET_RECORD_FAIL(
                reader, MISSING, TRIVET_NO_KEY, "holds a service's error, and no result: %.*s",
                (int)trivet_min(trivet_span_length(message), SHOWN_BYTES), message.begin);
    }
    return !status.begin || trivet_span_is(status, "200") ||
           TRIVET_RECORD_FAIL(
               reader, MISSING, TRIVET_NO_KEY, "the request failed, with the status %.*s",
               (int)trivet_min(trivet_span_length(status), SHOWN_BYTES), status.begin);
}

/* Whether the file has an object of one name on each line: {"oak":[1,0]}, and then another name. */
static bool begins_entries(const trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_cursor first = {.at = reader->record.json.begin};
    const char *second = trivet_skip_spaces(reader->record.json.end);
    trivet_span key;
    trivet_span value;
    if (*second != '{' || !trivet_next_member(&first, &key, &value) ||
        *trivet_skip_spaces(value.end) != '}')
        return false;
    const trivet_span next_key = trivet_span_of_value(trivet_skip_spaces(second + 1));
    if (*next_key.begin != '"' || trivet_span_length(next_key) < 2) return false;
    const trivet_span name = trivet_span_inside(next_key);
    return trivet_key_find(request->keys, name) == TRIVET_NO_KEY &&
           strncmp(key.begin, next_key.begin, trivet_span_length(key)) != 0;
}

static bool look_inside(trivet_json_reader *reader, const trivet_read_request *request,
                        trivet_wrapped *out_found) {
    trivet_items *items = reader->adapter->items;
    if (*reader->record.json.begin != '{' ||
        trivet_is_own_record(request, reader->record.json.begin))
        return true;
    if (!items->depth && !reader->adapter->is_settled)
        items->is_alone = trivet_json_is_alone(reader, request) || begins_entries(reader, request);
    /* With no vector or text to look for, any list in a record could pass for the records. */
    if (!trivet_read_request_has_input(request) && (!items->is_alone || items->depth))
        return !reader->is_stuck;
    return !reader->is_stuck &&
           trivet_wrapped_find(reader, request, reader->record.json,
                               items->is_alone && !items->depth, out_found) &&
           (out_found->list.value.begin || check_is_no_error(reader));
}

static bool join_phrase(trivet_json_reader *reader, const char *parts) {
    trivet_json_text *record = &reader->adapter->built;
    reader->adapter->items->has_phrases = reader->adapter->is_converted = true;
    trivet_adapter_note(reader, "joining each phrase's parts");
    trivet_json_text_open(record);
    trivet_cursor cursor = {.at = reader->record.json.begin};
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);)
        if (value.begin != parts) trivet_json_text_member(record, key, value);
    trivet_json_text_key(record, "text");
    trivet_phrase_add(record, parts);
    return trivet_field_end(reader, TRIVET_NO_KEY, &cursor) &&
           trivet_json_text_give(record, reader);
}

static bool finish_record(trivet_json_reader *reader, level *wrapper, trivet_span key) {
    const trivet_span json = reader->record.json;
    if (trivet_span_length(json) > TRIVET_MAX_RECORD_BYTES && reader->options.descriptor >= 0)
        return TRIVET_RECORD_FAIL(reader, LIMIT, TRIVET_NO_KEY,
                                  "the record is past the limit of %d MiB",
                                  TRIVET_MAX_RECORD_BYTES >> 20);
    const char *parts = !reader->adapter->is_settled || reader->adapter->items->has_phrases
                            ? trivet_phrase_parts(json.begin)
                            : NULL;
    if (parts && !trivet_value_at(json.begin, "text").begin) return join_phrase(reader, parts);
    if (wrapper) {
        const bool is_whole =
            *json.begin == '{' && !wrapper->is_map && !wrapper->first_index && !wrapper->id.begin;
        return is_whole || build(reader, wrapper, key);
    }
    trivet_items *items = reader->adapter->items;
    if (*json.begin == '[' && reader->stream.count == 1)
        items->has_tuples = reader->record.is_item && trivet_is_tuple(json);
    if (*json.begin == '{' ||
        (*json.begin == '[' && reader->adapter->is_settled && !items->has_tuples))
        return true;
    return build(reader, &(level){.has_tuples = items->has_tuples}, key);
}

static bool end(trivet_json_reader *reader) {
    if (reader->adapter->items->has_next_page && reader->error.status == TRIVET_OK &&
        trivet_record_should_warn(reader, "\"nextCursor\""))
        trivet_record_warn(
            reader, trivet_record_here(reader), "nextCursor",
            "the server has more: this is one page of its list, so add the others to the file");
    return false;
}

bool trivet_items_next(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_adapter *adapter = reader->adapter;
    if (!adapter->items)
        adapter->items = trivet_read_allocated(reader, calloc(1, sizeof *adapter->items));
    for (trivet_items *items = adapter->items; items;) {
        level *wrapper = items->depth ? &items->levels[items->depth - 1] : NULL;
        if (wrapper && wrapper->taken == wrapper->count) {
            items->depth--;
            continue;
        }
        const bool may_wrap =
            items->depth < (adapter->is_settled ? items->record_depth : MOST_LEVELS);
        trivet_span key = {0};
        reader->record = (trivet_record){0};
        if (wrapper)
            take_item(reader, wrapper, &key);
        else if (!trivet_json_next(reader, request, may_wrap))
            return end(reader);
        trivet_wrapped found = {0};
        if (may_wrap && !key.begin && !look_inside(reader, request, &found)) return false;
        if (!adapter->is_settled) items->record_depth = items->depth;
        if (!found.list.value.begin) return finish_record(reader, wrapper, key);
        if (!open_wrapper(reader, request, &found)) return false;
    }
    return false;
}
