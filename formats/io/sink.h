/* Writes a file that appears whole or not at all. The caller adds the path to error messages. */
#ifndef TRIVET_FORMATS_IO_SINK_H
#define TRIVET_FORMATS_IO_SINK_H

#include <trivet/status.h>

#include <stdio.h>

typedef struct trivet_sink {
    FILE *stream;
    /* A pipe, a device or a descriptor: what is written cannot be taken back or written over. */
    bool in_place;
    int directory;
    char *path;         /* with links followed */
    const char *name;   /* the last component of `path` */
    char temporary[64]; /* the name of the unfinished file, if it has one */
} trivet_sink;

/* Writes to `path`, or to `descriptor` if not negative. Close the sink even if this fails. */
trivet_status trivet_sink_open(trivet_sink *sink, const char *path, int descriptor,
                               trivet_error *error);

/* Flushes the stream and puts the file in place. */
trivet_status trivet_sink_commit(trivet_sink *sink, trivet_error *error);

/* Removes a file that was not committed. */
void trivet_sink_close(trivet_sink *sink);

#endif
