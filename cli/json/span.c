#include "cli/json/span.h"

#include <string.h>

bool span_scan_continue(span_scan *scan, const char *text) {
    for (;;) {
        scan->offset += strcspn(text + scan->offset, scan->in_string ? "\"\\\n" : "\"[]{}");
        const char *at = text + scan->offset;
        if (!*at || *at == '\n' || (*at == '\\' && !at[1])) return false;
        scan->offset += *at == '\\' ? 2 : 1;
        if (*at == '"') scan->in_string = !scan->in_string;
        if (*at == '[' || *at == '{') scan->depth++;
        if (*at == ']' || *at == '}') scan->depth--;
        if (!scan->in_string && !scan->depth) return true;
    }
}

span span_of_value(const char *at) {
    if (*at != '"' && *at != '[' && *at != '{') return (span){at, at + strcspn(at, ",]}\" \t\r\n")};
    span_scan scan = {0};
    return (span){at, span_scan_continue(&scan, at) ? at + scan.offset : at};
}

size_t span_count(span text, char character) {
    size_t count = 0;
    for (const char *at = text.begin; (at = memchr(at, character, (size_t)(text.end - at))); at++)
        count++;
    return count;
}
