/* Reads the bytes of a file or a pipe. The caller adds the path to error messages. */
#ifndef TRIVET_FORMATS_IO_SOURCE_H
#define TRIVET_FORMATS_IO_SOURCE_H

#include <trivet/status.h>

#include "formats/io/describe.h"

#include <sys/types.h>

typedef struct trivet_source {
    int descriptor;
    bool owned;
    bool seekable;
    uint64_t origin;   /* a seekable file's position when it was opened; offsets count from it */
    uint64_t size;     /* if seekable */
    uint64_t position; /* of the next read; the caller may move it if seekable */
    unsigned char start[TRIVET_SIGNATURE_BYTES]; /* a copy of the first bytes */
    size_t start_count;
    /* In place of the descriptor: reads as read(2) does, and on failure sets `failure`. */
    ssize_t (*read)(struct trivet_source *source, void *out_bytes, size_t count);
    void *user_data;
    const char *failure;
} trivet_source;

/* A buffer that is reused between reads. Zeroed, it is empty. Its owner frees `data`. */
typedef struct trivet_bytes {
    unsigned char *data;
    size_t capacity;
} trivet_bytes;

/* Opens `path`, or uses `descriptor` if not negative. Close the source even if this fails. */
trivet_status trivet_source_open(trivet_source *source, const char *path, int descriptor,
                                 trivet_error *error);

/* As above, but the caller has read the first `taken_bytes`, at most TRIVET_SIGNATURE_BYTES, and
 * `start` gets no more than those. */
trivet_status trivet_source_resume(trivet_source *source, const char *path, int descriptor,
                                   const void *taken, size_t taken_bytes, trivet_error *error);

/* Before any read: fills `start` up to `count` bytes, or as far as the file goes. */
trivet_status trivet_source_peek(trivet_source *source, size_t count, trivet_error *error);

void trivet_source_close(trivet_source *source);

/* Fails if a seekable file has under `count` bytes left. Messages call those bytes `label`. */
trivet_status trivet_source_expect(const trivet_source *source, uint64_t count, const char *label,
                                   trivet_error *error);

/* Reads exactly `count` bytes. */
trivet_status trivet_source_read(trivet_source *source, size_t count, const char *label,
                                 void *out_bytes, trivet_error *error);

/* Reads exactly `count` bytes into a buffer that grows as they arrive, so a false count is safe. */
trivet_status trivet_source_fill(trivet_source *source, size_t count, const char *label,
                                 trivet_bytes *bytes, trivet_error *error);

/* As trivet_source_fill, but the file may end sooner. The position shows how much was read. */
trivet_status trivet_source_fill_most(trivet_source *source, size_t count, trivet_bytes *bytes,
                                      trivet_error *error);

/* Moves past exactly `count` bytes. */
trivet_status trivet_source_skip(trivet_source *source, uint64_t count, const char *label,
                                 trivet_error *error);

/* Finds whether nothing is left. On a pipe this waits, and uses up a byte if there is one. An
 * archive checks its checksum here. */
trivet_status trivet_source_ended(trivet_source *source, bool *out_has_ended, trivet_error *error);

/* Call this before a read that may block. If the call may be cancelled, it waits until the read
 * would not, or until the call is cancelled. */
trivet_status trivet_await_input(int descriptor, trivet_error *error);

/* Makes room for `count` bytes, and keeps the content. */
trivet_status trivet_bytes_reserve(trivet_bytes *bytes, size_t count, trivet_error *error);

#endif
