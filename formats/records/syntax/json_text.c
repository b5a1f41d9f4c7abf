#include "formats/records/syntax/json_text.h"

#include <stdio.h>

char *trivet_json_text_reserve(trivet_json_text *text, size_t count) {
    char *room = text->has_failed ? NULL : trivet_list_reserve(&text->bytes, count, 1);
    text->has_failed = !room;
    return room;
}

void trivet_json_text_add(trivet_json_text *text, trivet_span json) {
    const size_t length = trivet_span_length(json);
    char *room = trivet_json_text_reserve(text, length);
    if (!room || !length) return;
    memcpy(room, json.begin, length);
    text->bytes.count += length;
}

void trivet_json_text_quote(trivet_json_text *text, trivet_span string) {
    trivet_json_text_put(text, "\"");
    for (const char *at = string.begin; at < string.end; at++) {
        const unsigned char byte = (unsigned char)*at;
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        char escape[8] = {'\\', (char)(byte == '\n' ? 'n' : *at)};
        if (byte < ' ' && byte != '\n') (void)snprintf(escape, sizeof escape, "\\u%04x", byte);
        trivet_json_text_add(text, (trivet_span){string.begin, at});
        trivet_json_text_put(text, escape);
        string.begin = at + 1;
    }
    trivet_json_text_add(text, string);
    trivet_json_text_put(text, "\"");
}

void trivet_json_text_separate(trivet_json_text *text) {
    const char *bytes = text->bytes.items;
    const size_t count = text->bytes.count;
    if (count && bytes[count - 1] != '{' && bytes[count - 1] != '[')
        trivet_json_text_put(text, ",");
}

void trivet_json_text_key(trivet_json_text *text, const char *name) {
    trivet_json_text_separate(text);
    trivet_json_text_quote(text, trivet_span_of(name));
    trivet_json_text_put(text, ":");
}

void trivet_json_text_member(trivet_json_text *text, trivet_span key, trivet_span value) {
    trivet_json_text_separate(text);
    trivet_json_text_add(text, key);
    trivet_json_text_put(text, ":");
    trivet_json_text_add(text, value);
}

trivet_span trivet_json_text_span(trivet_json_text *text) {
    char *end = trivet_json_text_reserve(text, 0);
    if (!end) return trivet_span_of("");
    *end = '\0';
    return (trivet_span){text->bytes.items, end};
}

void trivet_json_text_open(trivet_json_text *text) {
    text->bytes.count = 0;
    trivet_json_text_put(text, "{");
}

bool trivet_json_text_give(trivet_json_text *text, trivet_json_reader *reader) {
    trivet_json_text_put(text, "}");
    reader->record.json = trivet_json_text_span(text);
    return trivet_read_allocated(reader, text->has_failed ? NULL : text);
}
