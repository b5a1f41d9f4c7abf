/* The bytes of a file or a pipe. Messages leave the path to the caller. */
#ifndef TRIVET_FORMATS_IO_SOURCE_H
#define TRIVET_FORMATS_IO_SOURCE_H

#include <trivet/status.h>

#include "formats/io/describe.h"

typedef struct trivet_source {
    int descriptor;
    bool owned;
    bool seekable;
    uint64_t origin;   /* where a seekable file stood when it was opened; offsets count from it */
    uint64_t size;     /* if seekable */
    uint64_t position; /* of the next read; the caller may move it if seekable */
    unsigned char start[TRIVET_TELLING_BYTES]; /* the first bytes, which reads still give */
    size_t start_count;
} trivet_source;

/* Memory that is kept from one read to the next. Zeroed it is empty; its owner frees `data`. */
typedef struct trivet_bytes {
    unsigned char *data;
    size_t capacity;
} trivet_bytes;

/* Opens `path`, unless `descriptor` is one. Close the source even if this fails. */
trivet_status trivet_source_open(trivet_source *source, const char *path, int descriptor,
                                 trivet_error *error);

/* The same for a descriptor whose first bytes, at most TRIVET_TELLING_BYTES, were already taken. */
trivet_status trivet_source_resume(trivet_source *source, const char *path, int descriptor,
                                   const void *taken, size_t taken_bytes, trivet_error *error);

void trivet_source_close(trivet_source *source);

/* Refuses a seekable file that has fewer than `count` bytes left. `part` is what they would be. */
trivet_status trivet_source_expect(const trivet_source *source, uint64_t count, const char *part,
                                   trivet_error *error);

/* Reads exactly `count` bytes. */
trivet_status trivet_source_read(trivet_source *source, size_t count, const char *part,
                                 void *out_bytes, trivet_error *error);

/* The same, into memory that grows only as bytes arrive, so that a false count costs nothing. */
trivet_status trivet_source_fill(trivet_source *source, size_t count, const char *part,
                                 trivet_bytes *bytes, trivet_error *error);

/* The same, but the file may end sooner. The position shows how much was read. */
trivet_status trivet_source_fill_most(trivet_source *source, size_t count, trivet_bytes *bytes,
                                      trivet_error *error);

/* Moves past exactly `count` bytes. */
trivet_status trivet_source_skip(trivet_source *source, uint64_t count, const char *part,
                                 trivet_error *error);

/* Whether nothing is left. On a pipe this waits, and uses up a byte if there is one. */
bool trivet_source_ended(trivet_source *source);

/* Makes room for `count` bytes, and keeps the content. */
trivet_status trivet_bytes_reserve(trivet_bytes *bytes, size_t count, trivet_error *error);

#endif
