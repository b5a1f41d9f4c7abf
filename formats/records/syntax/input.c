#include "formats/records/syntax/input.h"

#include "formats/io/source.h"
#include "formats/io/support.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { LOOK_AHEAD_MS = 200 };

bool trivet_input_poll(const trivet_json_reader *reader, int wait_ms) {
    struct pollfd file = {.fd = reader->options.descriptor, .events = POLLIN};
    return reader->stream.has_ended || poll(&file, 1, wait_ms) != 0;
}

bool trivet_input_read(trivet_json_reader *reader) {
    trivet_stream *stream = &reader->stream;
    if (stream->has_ended || reader->is_stuck) return false;
    stream->filled -= stream->start;
    if (stream->start) memmove(stream->buffer, stream->buffer + stream->start, stream->filled + 1);
    stream->start = 0;
    if (stream->filled + TRIVET_READ_BYTES > stream->capacity) {
        const size_t capacity = 2 * stream->filled + TRIVET_READ_BYTES;
        char *buffer = realloc(stream->buffer, capacity + 1);
        if (!buffer) return trivet_read_check(reader, trivet_out_of_memory(&reader->error));
        stream->buffer = buffer;
        stream->capacity = capacity;
    }
    if (!trivet_read_check(reader, trivet_await_input(reader->options.descriptor, &reader->error)))
        return false;
    ssize_t got;
    do got = read(reader->options.descriptor, stream->buffer + stream->filled, TRIVET_READ_BYTES);
    while (got < 0 && (errno == EINTR || (errno == EAGAIN && trivet_input_poll(reader, -1))));
    if (got < 0) return trivet_read_check(reader, REFUSE_ERRNO(&reader->error, "cannot read"));
    stream->has_ended = !got;
    stream->filled += (size_t)got;
    stream->buffer[stream->filled] = '\0';
    return got > 0;
}

void trivet_input_consume(trivet_stream *stream, size_t bytes) {
    const char *at = trivet_input_at(stream);
    stream->line += trivet_span_count((trivet_span){at, at + bytes}, '\n');
    stream->start += bytes;
}

bool trivet_input_look_ahead(trivet_json_reader *reader, const trivet_read_request *request) {
    return (request->takes_ids || trivet_input_poll(reader, LOOK_AHEAD_MS)) &&
           trivet_input_read(reader);
}
