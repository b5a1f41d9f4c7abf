#include "formats/io/source.h"

#include "formats/io/support.h"
#include "runtime/os/cancel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_PIPE_BYTES = 1 << 20,
    LARGEST_READ = 1 << 20 /* a read cannot be cancelled, and an archive's may inflate slowly */
};

trivet_status trivet_await_input(int descriptor, trivet_error *error) {
    struct pollfd watch = {.fd = descriptor, .events = POLLIN};
    while (trivet_may_be_cancelled() && !trivet_is_cancelled()) {
        const int ready = poll(&watch, 1, TRIVET_CANCEL_INTERVAL_NS / 1000000);
        if (ready > 0 || (ready < 0 && errno != EINTR)) break;
    }
    return trivet_check_cancelled(error);
}

/* Reads from the file itself, until it has `count` bytes or the file ends. Negative on failure. */
static ssize_t read_most(trivet_source *source, uint64_t offset, size_t count,
                         unsigned char *out_bytes) {
    size_t done = 0;
    while (done < count) {
        if (source->read || source->seekable
                ? trivet_is_cancelled()
                : trivet_await_input(source->descriptor, NULL) != TRIVET_OK)
            return -1;
        const size_t wanted = smaller(count - done, LARGEST_READ);
        const ssize_t got = source->read       ? source->read(source, out_bytes + done, wanted)
                            : source->seekable ? pread(source->descriptor, out_bytes + done, wanted,
                                                       (off_t)(source->origin + offset + done))
                                               : read(source->descriptor, out_bytes + done, wanted);
        if (got == 0) break;
        if (got > 0) done += (size_t)got;
        if (got < 0 && (source->read || errno != EINTR)) return -1;
    }
    return (ssize_t)done;
}

trivet_status trivet_source_open(trivet_source *source, const char *path, int descriptor,
                                 trivet_error *error) {
    const trivet_status status = trivet_source_resume(source, path, descriptor, NULL, 0, error);
    return status == TRIVET_OK ? trivet_source_peek(source, TRIVET_SIGNATURE_BYTES, error) : status;
}

/* Opening a named pipe waits for a writer. A call that may be cancelled waits for the first byte
 * instead. */
static trivet_status open_path(trivet_source *source, const char *path, trivet_error *error) {
    struct stat file;
    const bool polls =
        trivet_may_be_cancelled() && stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | (polls ? O_NONBLOCK : 0));
    source->owned = source->descriptor >= 0;
    if (!source->owned || (polls && fcntl(source->descriptor, F_SETFL, 0) != 0))
        return REFUSE_ERRNO(error, "cannot open");
    return polls ? trivet_await_input(source->descriptor, error) : TRIVET_OK;
}

trivet_status trivet_source_resume(trivet_source *source, const char *path, int descriptor,
                                   const void *taken, size_t taken_bytes, trivet_error *error) {
    *source = (trivet_source){.descriptor = descriptor};
    const trivet_status status = descriptor < 0 ? open_path(source, path, error) : TRIVET_OK;
    if (status != TRIVET_OK) return status;
    struct stat file;
    if (fstat(source->descriptor, &file) != 0) return REFUSE_ERRNO(error, "cannot open");
    const off_t origin = S_ISREG(file.st_mode) ? lseek(source->descriptor, 0, SEEK_CUR) : -1;
    if (origin >= (off_t)taken_bytes && origin - (off_t)taken_bytes < file.st_size) {
        source->seekable = true;
        source->origin = (uint64_t)origin - taken_bytes;
        source->size = (uint64_t)file.st_size - source->origin;
    }
    if (taken_bytes) memcpy(source->start, taken, taken_bytes);
    source->start_count = taken_bytes;
    return TRIVET_OK;
}

static trivet_status refuse_read(const trivet_source *source, trivet_error *error) {
    const int cause = errno;
    if (trivet_is_cancelled()) return trivet_check_cancelled(error);
    errno = cause;
    return source->failure ? REFUSE(error, FORMAT, "is damaged: %s", source->failure)
                           : REFUSE_ERRNO(error, "cannot read");
}

trivet_status trivet_source_peek(trivet_source *source, size_t count, trivet_error *error) {
    const size_t had = source->start_count;
    const ssize_t got = read_most(source, had, count > had ? count - had : 0, source->start + had);
    if (got < 0) return refuse_read(source, error);
    source->start_count += (size_t)got;
    return TRIVET_OK;
}

void trivet_source_close(trivet_source *source) {
    if (source->owned) close(source->descriptor);
    source->owned = false;
}

static uint64_t bytes_left(const trivet_source *source) {
    return source->size > source->position ? source->size - source->position : 0;
}

trivet_status trivet_source_expect(const trivet_source *source, uint64_t count, const char *label,
                                   trivet_error *error) {
    const uint64_t left = bytes_left(source);
    if (!source->seekable || count <= left) return TRIVET_OK;
    return REFUSE(error, FORMAT,
                  "cut off at byte %" PRIu64 ": %s should take %" PRIu64 " bytes, and %" PRIu64
                  " are there",
                  source->size, label, count, left);
}

/* Reads `count` bytes, or all that are left. */
static trivet_status advance(trivet_source *source, size_t count, unsigned char *out_bytes,
                             trivet_error *error) {
    size_t known = 0;
    if (count && source->position < source->start_count) {
        known = smaller(count, source->start_count - source->position);
        memcpy(out_bytes, source->start + source->position, known);
    }
    const ssize_t got =
        read_most(source, source->position + known, count - known, out_bytes + known);
    if (got < 0) return refuse_read(source, error);
    source->position += known + (size_t)got;
    return TRIVET_OK;
}

static trivet_status expect_position(const trivet_source *source, uint64_t expected,
                                     const char *label, trivet_error *error) {
    if (source->position == expected) return TRIVET_OK;
    return REFUSE(error, FORMAT, "cut off at byte %" PRIu64 ", in %s", source->position, label);
}

trivet_status trivet_source_read(trivet_source *source, size_t count, const char *label,
                                 void *out_bytes, trivet_error *error) {
    const uint64_t expected = source->position + count;
    const trivet_status status = advance(source, count, out_bytes, error);
    return status == TRIVET_OK ? expect_position(source, expected, label, error) : status;
}

trivet_status trivet_source_fill_most(trivet_source *source, size_t count, trivet_bytes *bytes,
                                      trivet_error *error) {
    const uint64_t first = source->position;
    if (source->seekable) count = smaller(count, bytes_left(source));
    trivet_status status = trivet_bytes_reserve(bytes, 1, error);
    for (size_t done = 0;
         status == TRIVET_OK && done < count && source->position == first + done;) {
        const size_t step =
            source->seekable ? count : smaller(count - done, done + FIRST_PIPE_BYTES);
        status = trivet_bytes_reserve(bytes, done + step, error);
        if (status == TRIVET_OK) status = advance(source, step, bytes->data + done, error);
        done += step;
    }
    return status;
}

trivet_status trivet_source_fill(trivet_source *source, size_t count, const char *label,
                                 trivet_bytes *bytes, trivet_error *error) {
    const uint64_t expected = source->position + count;
    trivet_status status = trivet_source_expect(source, count, label, error);
    if (status == TRIVET_OK) status = trivet_source_fill_most(source, count, bytes, error);
    return status == TRIVET_OK ? expect_position(source, expected, label, error) : status;
}

trivet_status trivet_source_skip(trivet_source *source, uint64_t count, const char *label,
                                 trivet_error *error) {
    trivet_status status = trivet_source_expect(source, count, label, error);
    if (source->seekable) {
        source->position += count;
        return status;
    }
    trivet_bytes scratch = {0};
    for (; status == TRIVET_OK && count; count -= smaller(count, FIRST_PIPE_BYTES))
        status =
            trivet_source_fill(source, smaller(count, FIRST_PIPE_BYTES), label, &scratch, error);
    free(scratch.data);
    return status;
}

trivet_status trivet_source_ended(trivet_source *source, bool *out_has_ended, trivet_error *error) {
    unsigned char byte;
    const ssize_t got =
        source->position < source->start_count ? 1 : read_most(source, source->position, 1, &byte);
    *out_has_ended = got == 0;
    return got < 0 ? refuse_read(source, error) : TRIVET_OK;
}

trivet_status trivet_bytes_reserve(trivet_bytes *bytes, size_t count, trivet_error *error) {
    if (count <= bytes->capacity) return TRIVET_OK;
    unsigned char *grown = realloc(bytes->data, count);
    if (!grown) return NO_MEMORY(error);
    *bytes = (trivet_bytes){grown, count};
    return TRIVET_OK;
}
