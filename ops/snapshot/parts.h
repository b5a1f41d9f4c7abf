/* Writes and reads the parts of a snapshot. A writer or reader keeps its first failure and does
 * nothing after it, so a series of calls needs only one check. */
#ifndef TRIVET_OPS_SNAPSHOT_PARTS_H
#define TRIVET_OPS_SNAPSHOT_PARTS_H

#include "runtime/os/cancel.h"

#include <trivet/snapshot.h>

/* In place of a number of columns, for the shape (rows,). */
#define TRIVET_FLAT (SIZE_MAX - 1)
/* In place of a number of rows or columns that a reader does not know yet. */
#define TRIVET_ANY SIZE_MAX

typedef struct trivet_part_writer {
    trivet_snapshot *snapshot;
    trivet_status status;
    trivet_error *error;
} trivet_part_writer;

trivet_part_writer trivet_parts_begin(const char *kind, trivet_error *error);

/* Adds a part and returns its zeroed data for the caller to fill, or NULL after a failure. */
void *trivet_parts_add(trivet_part_writer *writer, const char *name, trivet_part_type type,
                       size_t rows, size_t columns);

/* Adds a part of NUL-terminated strings. A NULL string is written as an empty one. */
void trivet_parts_add_strings(trivet_part_writer *writer, const char *name,
                              const char *const *strings, size_t count);

/* Zeroed memory for the caller to free, or NULL after a failure. */
void *trivet_parts_scratch(trivet_part_writer *writer, size_t count, size_t size);

/* For a long loop, with no lock held: false after a failure, or once the call is cancelled. */
static inline bool trivet_parts_go_on(trivet_part_writer *writer, size_t step) {
    if (writer->status == TRIVET_OK)
        writer->status = trivet_check_cancelled_at(step, 1024, writer->error);
    return writer->status == TRIVET_OK;
}

/* Adds the parts that an object has `kept`, which may be NULL, and hands the snapshot over. After a
 * failure, destroys it. */
trivet_status trivet_parts_end(trivet_part_writer *writer, const trivet_snapshot *kept,
                               trivet_snapshot **out_snapshot);

typedef struct trivet_part_reader {
    const trivet_snapshot *snapshot;
    trivet_status status;
    trivet_error *error;
    uint64_t was_read[TRIVET_MAX_PARTS / 64]; /* a bit for each part */
} trivet_part_reader;

bool trivet_parts_knows_version(const trivet_snapshot *snapshot);

/* Checks the kind and the version. */
trivet_part_reader trivet_parts_open(const trivet_snapshot *snapshot, const char *kind,
                                     trivet_error *error);

static inline bool trivet_parts_has(const trivet_part_reader *reader, const char *name) {
    return trivet_snapshot_find(reader->snapshot, name, NULL);
}

/* The part, which must have this type and shape; a zeroed one after a failure. */
trivet_part trivet_parts_get(trivet_part_reader *reader, const char *name, trivet_part_type type,
                             size_t rows, size_t columns);

/* Reads a part of `least` to `most` strings. The caller frees the list, but not the strings. */
trivet_names trivet_parts_get_strings(trivet_part_reader *reader, const char *name, size_t least,
                                      size_t most);

/* These two give nothing, and do not fail, if the snapshot has no such part. */

static inline const void *trivet_parts_get_optional(trivet_part_reader *reader, const char *name,
                                                    trivet_part_type type, size_t rows,
                                                    size_t columns) {
    return trivet_parts_has(reader, name) ? trivet_parts_get(reader, name, type, rows, columns).data
                                          : NULL;
}

static inline trivet_names trivet_parts_get_optional_strings(trivet_part_reader *reader,
                                                             const char *name, size_t count) {
    return trivet_parts_has(reader, name) ? trivet_parts_get_strings(reader, name, count, count)
                                          : (trivet_names){0};
}

/* Zeroed memory for the caller to free, or NULL after a failure. */
void *trivet_parts_allocate(trivet_part_reader *reader, size_t count, size_t size);

/* Copies the parts that were not read, such as the user's own, for the object to save again.
 * Returns NULL if there are none. The caller destroys the result, even after a failure. */
trivet_snapshot *trivet_parts_keep_unread(trivet_part_reader *reader);

/* The reader's final status. Errors that blame an argument become TRIVET_ERROR_FORMAT. */
trivet_status trivet_parts_status(const trivet_part_reader *reader);

#endif
