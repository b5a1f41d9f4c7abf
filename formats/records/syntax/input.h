/* The bytes of a reader's file or pipe. A read moves the buffer, so keep offsets across it. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_INPUT_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_INPUT_H

#include "formats/records/reader.h"

enum { TRIVET_READ_BYTES = 1 << 18 };

static inline const char *trivet_input_at(const trivet_stream *stream) {
    return stream->buffer + stream->start;
}

static inline size_t trivet_input_left(const trivet_stream *stream) {
    return stream->filled - stream->start;
}

/* Whether a read would return at once, after waiting up to this long for that. */
bool trivet_input_poll(const trivet_json_reader *reader, int wait_ms);

/* Discards the bytes before `start`, and reads more. False at the end, and after a failure. */
bool trivet_input_read(trivet_json_reader *reader);

/* The same, for a look at what follows. It gives up on a silent pipe whose writer may be waiting
 * for an answer. */
bool trivet_input_look_ahead(trivet_json_reader *reader, const trivet_read_request *request);

void trivet_input_consume(trivet_stream *stream, size_t bytes);

#endif
