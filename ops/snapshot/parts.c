#include "ops/snapshot/parts.h"

#include "ops/snapshot/snapshot.h"
#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The format version that a kind is saved in. Raise it for any change that an older release
 * misreads, and for any new part that describes rows, which an older release would save again out
 * of date. Each version so far has only added optional parts, so one reader serves them all. */
static uint32_t latest_version(const char *kind) {
    return strcmp(kind, "roster") == 0 ? 3 : strcmp(kind, "table") == 0 ? 2 : 1;
}

bool trivet_parts_knows_version(const trivet_snapshot *snapshot) {
    const uint32_t version = trivet_snapshot_version(snapshot);
    return version >= 1 && version <= latest_version(trivet_snapshot_kind(snapshot));
}

trivet_part_writer trivet_parts_begin(const char *kind, trivet_error *error) {
    trivet_part_writer writer = {.error = error};
    writer.status = trivet_snapshot_create(kind, latest_version(kind), &writer.snapshot, error);
    return writer;
}

void *trivet_parts_add(trivet_part_writer *writer, const char *name, trivet_part_type type,
                       size_t rows, size_t columns) {
    const bool flat = columns == TRIVET_FLAT;
    const trivet_part part = {.size = sizeof part,
                              .name = name,
                              .type = type,
                              .rows = rows,
                              .columns = flat ? 1 : columns,
                              .flat = flat};
    void *data = NULL;
    if (writer->status == TRIVET_OK)
        writer->status = trivet_snapshot_add(writer->snapshot, &part, &data, writer->error);
    return data;
}

void trivet_parts_add_strings(trivet_part_writer *writer, const char *name,
                              const char *const *strings, size_t count) {
    size_t bytes = count;
    for (size_t at = 0; at < count; at++) bytes += strings[at] ? strlen(strings[at]) : 0;
    char *text = trivet_parts_add(writer, name, TRIVET_PART_UINT8, bytes, TRIVET_FLAT);
    for (size_t at = 0; text && at < count; at++)
        text = stpcpy(text, strings[at] ? strings[at] : "") + 1;
}

static void *allocate(trivet_status *status, size_t count, size_t size, trivet_error *error) {
    if (*status != TRIVET_OK) return NULL;
    void *memory = calloc(trivet_max(count, 1), size);
    if (!memory) *status = trivet_out_of_memory(error);
    return memory;
}

void *trivet_parts_scratch(trivet_part_writer *writer, size_t count, size_t size) {
    return allocate(&writer->status, count, size, writer->error);
}

trivet_status trivet_parts_end(trivet_part_writer *writer, const trivet_snapshot *kept,
                               trivet_snapshot **out_snapshot) {
    trivet_part part = {.size = sizeof part};
    for (size_t at = 0; writer->status == TRIVET_OK && trivet_snapshot_part(kept, at, &part); at++)
        if (!trivet_snapshot_find(writer->snapshot, part.name, NULL))
            writer->status =
                trivet_snapshot_add_replaceable(writer->snapshot, &part, writer->error);
    if (writer->status == TRIVET_OK)
        *out_snapshot = writer->snapshot;
    else
        trivet_snapshot_destroy(writer->snapshot);
    return writer->status;
}

trivet_part_reader trivet_parts_open(const trivet_snapshot *snapshot, const char *kind,
                                     trivet_error *error) {
    trivet_part_reader reader = {.snapshot = snapshot, .error = error};
    const uint32_t version = trivet_snapshot_version(snapshot);
    if (strcmp(trivet_snapshot_kind(snapshot), kind) != 0)
        reader.status = TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "it holds a %s, not a %s",
                                    trivet_snapshot_kind(snapshot), kind);
    else if (!trivet_parts_knows_version(snapshot))
        reader.status = TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                                    "it is in format version %" PRIu32
                                    ", and Trivet %s reads up to version %" PRIu32,
                                    version, trivet_version(), latest_version(kind));
    return reader;
}

trivet_part trivet_parts_get(trivet_part_reader *reader, const char *name, trivet_part_type type,
                             size_t rows, size_t columns) {
    trivet_part part = {.size = sizeof part};
    if (reader->status != TRIVET_OK) return part;
    const bool flat = columns == TRIVET_FLAT;
    const size_t index = trivet_snapshot_index(reader->snapshot, name);
    if (!trivet_snapshot_part(reader->snapshot, index, &part))
        reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT, "it lacks \"%s\"", name);
    else if (part.type != type || part.flat != flat || (rows != TRIVET_ANY && rows != part.rows) ||
             (!flat && columns != TRIVET_ANY && columns != part.columns))
        reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                     "\"%s\", of %zu x %zu, has the wrong type or shape", name,
                                     part.rows, part.columns);
    else
        reader->was_read[index / 64] |= UINT64_C(1) << index % 64;
    return reader->status == TRIVET_OK ? part : (trivet_part){0};
}

void *trivet_parts_allocate(trivet_part_reader *reader, size_t count, size_t size) {
    return allocate(&reader->status, count, size, reader->error);
}

trivet_names trivet_parts_get_strings(trivet_part_reader *reader, const char *name, size_t least,
                                      size_t most) {
    const trivet_part part =
        trivet_parts_get(reader, name, TRIVET_PART_UINT8, TRIVET_ANY, TRIVET_FLAT);
    const char *text = part.data;
    size_t count = 0;
    for (size_t at = 0; at < part.rows; at++) count += !text[at];
    if (reader->status == TRIVET_OK &&
        (count < least || count > most || (part.rows && text[part.rows - 1])))
        reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                     "\"%s\" is not %zu to %zu strings that each end in a NUL",
                                     name, least, most);
    const char **items = trivet_parts_allocate(reader, count, sizeof *items);
    for (size_t at = 0; items && at < count; at++, text += strlen(text) + 1) items[at] = text;
    return (trivet_names){items, items ? count : 0};
}

trivet_snapshot *trivet_parts_keep_unread(trivet_part_reader *reader) {
    trivet_snapshot *kept = NULL;
    trivet_part part = {.size = sizeof part};
    for (size_t at = 0;
         reader->status == TRIVET_OK && trivet_snapshot_part(reader->snapshot, at, &part); at++) {
        if (reader->was_read[at / 64] >> at % 64 & 1) continue;
        if (!kept) reader->status = trivet_snapshot_create("kept", 1, &kept, reader->error);
        if (kept) reader->status = trivet_snapshot_add(kept, &part, NULL, reader->error);
    }
    return kept;
}

trivet_status trivet_parts_status(const trivet_part_reader *reader) {
    const trivet_status status = reader->status;
    if (status != TRIVET_ERROR_ARGUMENT && status != TRIVET_ERROR_EXISTS &&
        status != TRIVET_ERROR_NOT_FOUND)
        return status;
    if (reader->error) reader->error->status = TRIVET_ERROR_FORMAT;
    return TRIVET_ERROR_FORMAT;
}
