/* The lines of a text file, which end in LF, CRLF or CR. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_LINES_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_LINES_H

#include "formats/records/syntax/input.h"

/* A format is found from this many lines or rows, or from as many as begin in this many bytes. */
enum { TRIVET_SAMPLE_LINES = 32, TRIVET_SAMPLE_BYTES = 1 << 20 };

/* Offsets from the stream's `start`. The text has no byte-order mark and no line break. */
typedef struct trivet_line {
    size_t begin, end, next;
} trivet_line;

/* Finds the line at `offset`. False at the end, and after a failure. */
bool trivet_line_find(trivet_json_reader *reader, size_t offset, trivet_line *out_line);

/* Moves `line` on to the next that is not blank. Start with a zeroed one. For all but the first
 * line it waits as trivet_input_look_ahead does, and it ends with the sample's bytes. */
bool trivet_line_sample(trivet_json_reader *reader, const trivet_read_request *request,
                        trivet_line *line);

/* Consumes blank lines, and begins a record at the next. */
bool trivet_line_begin_record(trivet_json_reader *reader, trivet_line *out_line);

static inline trivet_span trivet_line_text(const trivet_stream *stream, trivet_line line) {
    return (trivet_span){trivet_input_at(stream) + line.begin, trivet_input_at(stream) + line.end};
}

void trivet_lines_consume(trivet_stream *stream, size_t bytes);

/* Without the spaces, tabs and no-break spaces at its ends. */
trivet_span trivet_span_trim(trivet_span text);

#endif
