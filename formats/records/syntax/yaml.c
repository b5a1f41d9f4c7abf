/* Turns YAML into JSON, with libyaml. An alias becomes a copy of its anchor's JSON. Plain scalars
 * follow YAML 1.2, in which "yes" and "no" are strings. Tags are ignored. */
#include "formats/records/syntax/formats.h"
#include "formats/records/syntax/input.h"
#include "formats/records/syntax/spellings.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>
#include <yaml.h>

enum { MOST_DEPTH = 64 };

/* An open mapping or sequence. */
typedef struct collection {
    size_t begin, count; /* of its JSON, and of its keys and values so far */
    char *anchor;        /* or NULL */
    bool is_mapping;
    size_t merge_at;         /* where the key "<<" would be, while its value is being read */
    trivet_json_text merges; /* the values of that key, one after another */
} collection;

typedef struct conversion {
    trivet_json_reader *reader;
    trivet_json_text json;
    size_t line;   /* of the JSON's end */
    size_t copied; /* bytes that aliases have stood for */
    json_t *anchors;
    collection open[MOST_DEPTH];
    size_t depth;
} conversion;

static bool check_size(conversion *work, size_t more) {
    work->copied += more;
    if (trivet_max(work->copied, work->json.bytes.count + more) <= TRIVET_MAX_YAML_BYTES)
        return true;
    return TRIVET_READ_STOP(work->reader, LIMIT,
                            "with its aliases expanded, the YAML is past the limit of %d MiB",
                            TRIVET_MAX_YAML_BYTES >> 20);
}

static bool is_key(const conversion *work) {
    return work->depth && work->open[work->depth - 1].is_mapping &&
           work->open[work->depth - 1].count % 2 == 0;
}

static void begin_node(conversion *work) {
    const collection *parent = work->depth ? &work->open[work->depth - 1] : NULL;
    if (parent && parent->is_mapping && !is_key(work))
        trivet_json_text_put(&work->json, ":");
    else if (parent)
        trivet_json_text_separate(&work->json);
    if (parent && parent->is_mapping && !is_key(work)) return;
    for (; work->line < work->reader->record.line; work->line++)
        trivet_json_text_put(&work->json, "\n ");
}

/* So that a copy does not move what follows to other lines. No string has a bare line break. */
static void add_on_one_line(trivet_json_text *json, trivet_span value) {
    for (const char *end; (end = memchr(value.begin, '\n', trivet_span_length(value)));
         value.begin = end + 1)
        trivet_json_text_add(json, (trivet_span){value.begin, end});
    trivet_json_text_add(json, value);
}

static bool end_node(conversion *work, size_t begin, const char *anchor) {
    const trivet_span all = trivet_json_text_span(&work->json);
    if (!trivet_read_allocated(work->reader, work->json.has_failed ? NULL : work)) return false;
    const trivet_span value = {all.begin + begin, all.end};
    /* The JSON of a merged value is taken back, so an anchor keeps a copy. */
    if (anchor &&
        (!check_size(work, trivet_span_length(value)) ||
         !trivet_read_allocated(work->reader,
                                json_object_set_new_nocheck(
                                    work->anchors, anchor,
                                    json_stringn_nocheck(value.begin, trivet_span_length(value)))
                                    ? NULL
                                    : work)))
        return false;
    if (!work->depth) return true;
    collection *parent = &work->open[work->depth - 1];
    if (parent->count++ % 2 && parent->merge_at) {
        trivet_json_text_add(&parent->merges, value);
        work->line -= trivet_span_count((trivet_span){all.begin + parent->merge_at, all.end}, '\n');
        work->json.bytes.count = parent->merge_at;
        parent->merge_at = 0;
    }
    return check_size(work, 0);
}

static void add_plain(trivet_json_text *json, trivet_span text) {
    static const char *const words[][2] = {
        {"", "null"}, {"~", "null"}, {"null", "null"}, {"true", "true"}, {"false", "false"}};
    for (size_t at = 0; at < TRIVET_COUNT(words); at++)
        if (strcasecmp(text.begin, words[at][0]) == 0) {
            trivet_json_text_put(json, words[at][1]);
            return;
        }
    const bool may_be_number = strpbrk(text.begin, "0123456789");
    if (!may_be_number || !trivet_spelt_number_add(json, text, '.'))
        trivet_json_text_quote(json, text);
}

static bool add_scalar(conversion *work, const yaml_event_t *event) {
    const char *value = (const char *)event->data.scalar.value;
    const trivet_span text = {value, value + event->data.scalar.length};
    const bool is_plain = event->data.scalar.plain_implicit;
    if (is_key(work) && is_plain && trivet_span_is(text, "<<"))
        work->open[work->depth - 1].merge_at = work->json.bytes.count;
    /* An empty document, as after a last "---". */
    if (!work->depth && !*value) return true;
    begin_node(work);
    const size_t begin = work->json.bytes.count;
    if (is_plain && !is_key(work))
        add_plain(&work->json, text);
    else
        trivet_json_text_quote(&work->json, text);
    return end_node(work, begin, (const char *)event->data.scalar.anchor);
}

static bool refuse_key(const conversion *work) {
    return TRIVET_READ_STOP(work->reader, SYNTAX, "a key in the YAML is not a string");
}

static bool add_alias(conversion *work, const char *anchor) {
    const json_t *value = json_object_get(work->anchors, anchor);
    if (!value)
        return TRIVET_READ_STOP(work->reader, SYNTAX,
                                "the alias *%.200s has no anchor that ends before it", anchor);
    const char *json = json_string_value(value);
    if (is_key(work) && *json != '"') return refuse_key(work);
    if (!check_size(work, json_string_length(value))) return false;
    begin_node(work);
    const size_t begin = work->json.bytes.count;
    add_on_one_line(&work->json, (trivet_span){json, json + json_string_length(value)});
    return end_node(work, begin, NULL);
}

static bool open_collection(conversion *work, bool is_mapping, const yaml_char_t *anchor) {
    if (is_key(work)) return refuse_key(work);
    if (work->depth == MOST_DEPTH)
        return TRIVET_READ_STOP(work->reader, LIMIT,
                                "the YAML is nested past the limit of %d levels", MOST_DEPTH);
    begin_node(work);
    collection *opened = &work->open[work->depth++];
    *opened = (collection){.begin = work->json.bytes.count,
                           .anchor = anchor ? strdup((const char *)anchor) : NULL,
                           .is_mapping = is_mapping};
    trivet_json_text_put(&work->json, is_mapping ? "{" : "[");
    return !anchor || trivet_read_allocated(work->reader, opened->anchor);
}

/* Notes each of an object's keys in `seen`. With `out`, adds the members that are new. */
static void take_members(conversion *work, const char *object, json_t *seen,
                         trivet_json_text *out) {
    trivet_json_text name = {0};
    trivet_cursor cursor = {.at = object};
    for (trivet_span key, value; *object == '{' && trivet_next_member(&cursor, &key, &value);) {
        name.bytes.count = 0;
        trivet_json_text_add(&name, key);
        const char *copy = trivet_json_text_span(&name).begin;
        if (json_object_get(seen, copy)) continue;
        if (name.has_failed || json_object_set_new_nocheck(seen, copy, json_true()))
            work->json.has_failed = true;
        if (!out) continue;
        trivet_json_text_member(out, key, (trivet_span){0});
        add_on_one_line(out, value);
    }
    free(name.bytes.items);
}

/* A mapping's own keys come before merged ones, and earlier merged ones before later. */
static void merge(conversion *work, collection *mapping) {
    json_t *seen = json_object();
    const trivet_span own = trivet_json_text_span(&work->json);
    if (!work->json.has_failed) take_members(work, own.begin + mapping->begin, seen, NULL);
    trivet_span value;
    for (const char *at = trivet_json_text_span(&mapping->merges).begin; *at == '{' || *at == '[';
         at = value.end) {
        value = trivet_span_of_value(at);
        take_members(work, at, seen, &work->json);
        trivet_cursor cursor = {.at = at};
        for (trivet_span item; *at == '[' && trivet_next_item(&cursor, &item);)
            take_members(work, item.begin, seen, &work->json);
    }
    if (mapping->merges.has_failed) work->json.has_failed = true;
    json_decref(seen);
}

static void free_collection(collection *closed) {
    free(closed->anchor);
    free(closed->merges.bytes.items);
}

static bool close_collection(conversion *work) {
    collection *closed = &work->open[--work->depth];
    if (closed->merges.bytes.count || closed->merges.has_failed) merge(work, closed);
    trivet_json_text_put(&work->json, closed->is_mapping ? "}" : "]");
    const bool is_good = end_node(work, closed->begin, closed->anchor);
    free_collection(closed);
    return is_good;
}

static bool add_event(conversion *work, const yaml_event_t *event) {
    work->reader->record.line = event->start_mark.line + 1;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(work, event);
    case YAML_ALIAS_EVENT:
        return add_alias(work, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(work, false, event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        return open_collection(work, true, event->data.mapping_start.anchor);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_collection(work);
    default:
        return true;
    }
}

static bool refuse_syntax(trivet_json_reader *reader, const yaml_parser_t *parser) {
    if (parser->error == YAML_MEMORY_ERROR) return trivet_read_allocated(reader, NULL);
    const char *text = trivet_input_at(&reader->stream);
    reader->record.line =
        1 + (parser->error == YAML_READER_ERROR
                 ? trivet_span_count((trivet_span){text, text + parser->problem_offset}, '\n')
                 : parser->problem_mark.line);
    return TRIVET_READ_STOP(reader, SYNTAX, "not valid YAML in UTF-8: %s%s%s", parser->problem,
                            parser->context ? " " : "", parser->context ? parser->context : "");
}

static bool convert(conversion *work) {
    const trivet_stream *stream = &work->reader->stream;
    yaml_parser_t parser;
    if (!work->anchors || !yaml_parser_initialize(&parser))
        return trivet_read_allocated(work->reader, NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)trivet_input_at(stream),
                                 trivet_input_left(stream));
    bool is_good = true;
    for (bool has_ended = false; is_good && !has_ended;) {
        yaml_event_t event;
        is_good = yaml_parser_parse(&parser, &event) ? add_event(work, &event)
                                                     : refuse_syntax(work->reader, &parser);
        has_ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    (void)trivet_json_text_span(&work->json);
    return is_good && trivet_read_allocated(work->reader, work->json.has_failed ? NULL : work);
}

bool trivet_yaml_convert(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    while (trivet_input_left(stream) <= TRIVET_MAX_YAML_BYTES && trivet_input_read(reader))
        continue;
    if (reader->is_stuck) return false;
    if (trivet_input_left(stream) > TRIVET_MAX_YAML_BYTES)
        return TRIVET_READ_STOP(reader, LIMIT, "the YAML is past the limit of %d MiB",
                                TRIVET_MAX_YAML_BYTES >> 20);
    conversion work = {.reader = reader, .line = 1, .anchors = json_object()};
    const bool is_good = convert(&work);
    while (work.depth) free_collection(&work.open[--work.depth]);
    json_decref(work.anchors);
    free(is_good ? stream->buffer : work.json.bytes.items);
    if (!is_good) return false;
    const size_t bytes = work.json.bytes.count;
    *stream = (trivet_stream){.buffer = work.json.bytes.items,
                              .capacity = bytes,
                              .filled = bytes,
                              .line = 1,
                              .has_ended = true};
    reader->record.line = 0;
    return true;
}
