/* Finds where records begin and end in a stream: objects one to a line, spread over lines, or all
 * in one array. */
#ifndef TRIVET_FORMATS_RECORDS_STREAM_H
#define TRIVET_FORMATS_RECORDS_STREAM_H

#include "formats/records/reader.h"

typedef struct trivet_framing {
    bool takes_lists;   /* a bare list is a record too */
    bool skips;         /* the caller goes on after a bad line, even the first */
    bool is_awaited;    /* the writer may be waiting for an answer to the line that it sent last */
    bool takes_any_key; /* an unknown key gets no warning */
} trivet_framing;

/* Makes the next record the current one. False at the end, and after a failure. */
bool trivet_stream_next(trivet_json_reader *reader, trivet_framing framing);

/* Whether more input has arrived. */
bool trivet_stream_is_ready(const trivet_json_reader *reader);

/* Whether a batch of `count` records, from `bytes` of JSON, should take another. */
bool trivet_batch_has_room(const trivet_json_reader *reader, const trivet_json_options *options,
                           size_t count, size_t bytes);

static inline const char *trivet_stream_record(const trivet_stream *stream) {
    return stream->buffer + stream->start;
}

#endif
