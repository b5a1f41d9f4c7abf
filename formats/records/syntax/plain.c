/* Reads plain text, with a text or a row's name on each line. */
#include "formats/io/describe.h"
#include "formats/records/adapter/adapter.h"
#include "formats/records/syntax/lines.h"

bool trivet_plain_next(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_line line;
    if (!trivet_line_begin_record(reader, &line)) return false;
    const trivet_span text = trivet_span_trim(trivet_line_text(&reader->stream, line));
    trivet_lines_consume(&reader->stream, line.next);
    /* A pipe of JSON Lines whose first line was bad. Its records must not pass for texts. */
    if (!trivet_path_has_ending(reader->adapter->given.path, "txt") && *text.begin == '{' &&
        text.begin[1 + strspn(text.begin + 1, " ")] == '"') {
        trivet_scan scan = {.stops_at_lines = true};
        reader->record.json = text;
        return (trivet_scan_continue(&scan, text.begin) && text.begin + scan.offset == text.end) ||
               TRIVET_RECORD_FAIL(reader, SYNTAX, TRIVET_NO_KEY,
                                  "it begins a JSON object, and is not one");
    }
    trivet_json_text *record = &reader->adapter->built;
    trivet_json_text_open(record);
    trivet_json_text_key(
        record, request->takes_ids && !trivet_read_request_has_input(request) ? "name" : "text");
    trivet_json_text_quote(record, text);
    return trivet_json_text_give(record, reader);
}
