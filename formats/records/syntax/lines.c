#include "formats/records/syntax/lines.h"

#define NO_BREAK_SPACE "\xc2\xa0"

trivet_span trivet_span_trim(trivet_span text) {
    for (size_t length = SIZE_MAX; length != trivet_span_length(text);) {
        length = trivet_span_length(text);
        while (text.begin < text.end && (*text.begin == ' ' || *text.begin == '\t')) text.begin++;
        while (text.begin < text.end && (text.end[-1] == ' ' || text.end[-1] == '\t')) text.end--;
        if (text.end - text.begin >= 2 && memcmp(text.begin, NO_BREAK_SPACE, 2) == 0)
            text.begin += 2;
        if (text.end - text.begin >= 2 && memcmp(text.end - 2, NO_BREAK_SPACE, 2) == 0)
            text.end -= 2;
    }
    return text;
}

static size_t count_breaks(const trivet_stream *stream, size_t bytes) {
    const char *at = trivet_input_at(stream);
    const char *end = at + bytes;
    size_t count = trivet_span_count((trivet_span){at, end}, '\n');
    for (; (at = memchr(at, '\r', (size_t)(end - at))); at++) count += at[1] != '\n';
    return count;
}

void trivet_lines_consume(trivet_stream *stream, size_t bytes) {
    stream->line += count_breaks(stream, bytes);
    stream->start += bytes;
}

bool trivet_line_find(trivet_json_reader *reader, size_t offset, trivet_line *out_line) {
    const trivet_stream *stream = &reader->stream;
    size_t end = offset;
    do end += strcspn(trivet_input_at(stream) + end, "\r\n");
    while (end == trivet_input_left(stream) && end - offset <= TRIVET_MAX_RECORD_BYTES &&
           trivet_input_read(reader));
    if (end + 1 == trivet_input_left(stream) && trivet_input_at(stream)[end] == '\r' &&
        trivet_input_poll(reader, 0))
        (void)trivet_input_read(reader);
    if (reader->is_stuck || offset == trivet_input_left(stream)) return false;
    const char *text = trivet_input_at(stream);
    const bool is_long = end - offset > TRIVET_MAX_RECORD_BYTES;
    if (is_long || (!text[end] && end < trivet_input_left(stream))) {
        reader->record.line = stream->line + count_breaks(stream, offset);
        return is_long
                   ? TRIVET_READ_STOP(reader, LIMIT, "it is past the limit of %d MiB",
                                      TRIVET_MAX_RECORD_BYTES >> 20)
                   : TRIVET_READ_STOP(reader, SYNTAX,
                                      "holds a zero byte: the file is damaged, or is not UTF-8");
    }
    const size_t mark = strlen(TRIVET_BYTE_ORDER_MARK);
    *out_line = (trivet_line){
        .begin = offset + (strncmp(text + offset, TRIVET_BYTE_ORDER_MARK, mark) == 0 ? mark : 0),
        .end = end,
        .next = end + (text[end] != 0) + (text[end] == '\r' && text[end + 1] == '\n')};
    return true;
}

static bool is_blank(const trivet_stream *stream, trivet_line line) {
    return !trivet_span_length(trivet_span_trim(trivet_line_text(stream, line)));
}

bool trivet_line_sample(trivet_json_reader *reader, const trivet_read_request *request,
                        trivet_line *line) {
    const trivet_stream *stream = &reader->stream;
    const bool is_first = !line->next;
    while (line->next < TRIVET_SAMPLE_BYTES &&
           (is_first || line->next < trivet_input_left(stream) ||
            trivet_input_look_ahead(reader, request)) &&
           trivet_line_find(reader, line->next, line))
        if (!is_blank(stream, *line)) return true;
    return false;
}

bool trivet_line_begin_record(trivet_json_reader *reader, trivet_line *out_line) {
    trivet_stream *stream = &reader->stream;
    for (; trivet_line_find(reader, 0, out_line); trivet_lines_consume(stream, out_line->next)) {
        if (is_blank(stream, *out_line)) continue;
        reader->record.line = stream->line;
        stream->count++;
        return true;
    }
    return false;
}
