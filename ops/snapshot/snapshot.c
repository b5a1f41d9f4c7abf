#include "ops/snapshot/snapshot.h"

#include "ops/snapshot/stream.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

#include <stdlib.h>
#include <string.h>

/* Each part is a separate allocation, so that adding a part moves no other. */
typedef struct owned_part {
    trivet_part part;
    bool is_replaceable;
    char name[TRIVET_MAX_PART_NAME_BYTES + 1];
    uint64_t data[];
} owned_part;

struct trivet_snapshot {
    char kind[TRIVET_MAX_PART_NAME_BYTES + 1];
    uint32_t version;
    size_t count;
    trivet_part_source source; /* zeroed unless a part is streamed */
    size_t streamed;           /* the index of that part */
    owned_part *parts[TRIVET_MAX_PARTS];
};

TRIVET_DEFINE_INIT(trivet_part, .columns = 1)

static trivet_status check_label(const char *label, const char *what, trivet_error *error) {
    size_t length = 0;
    while (label && length < TRIVET_MAX_PART_NAME_BYTES && label[length] >= ' ' &&
           label[length] <= '~')
        length++;
    if (length && !label[length]) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "%s must be 1 to %d printable ASCII characters", what,
                       TRIVET_MAX_PART_NAME_BYTES);
}

trivet_status trivet_snapshot_create(const char *kind, uint32_t version,
                                     trivet_snapshot **out_snapshot, trivet_error *error) {
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_TRY(check_label(kind, "a snapshot's kind", error));
    trivet_snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot) return trivet_out_of_memory(error);
    memcpy(snapshot->kind, kind, strlen(kind) + 1);
    snapshot->version = version;
    *out_snapshot = snapshot;
    return TRIVET_OK;
}

static void close_source(trivet_part_source *source) {
    if (source->close) source->close(source->context);
    *source = (trivet_part_source){0};
}

void trivet_snapshot_destroy(trivet_snapshot *snapshot) {
    if (snapshot) close_source(&snapshot->source);
    for (size_t at = 0; snapshot && at < snapshot->count; at++) free(snapshot->parts[at]);
    free(snapshot);
}

const char *trivet_snapshot_kind(const trivet_snapshot *snapshot) {
    return snapshot ? snapshot->kind : "";
}

uint32_t trivet_snapshot_version(const trivet_snapshot *snapshot) {
    return snapshot ? snapshot->version : 0;
}

size_t trivet_snapshot_index(const trivet_snapshot *snapshot, const char *name) {
    size_t at = 0;
    while (at < snapshot->count && strcmp(snapshot->parts[at]->name, name) != 0) at++;
    return at;
}

static trivet_status measure(const trivet_part *part, size_t *out_bytes, trivet_error *error) {
    static const size_t item_bytes[] = {[TRIVET_PART_UINT8] = 1,
                                        [TRIVET_PART_UINT64] = 8,
                                        [TRIVET_PART_FLOAT32] = 4,
                                        [TRIVET_PART_FLOAT16] = 2};
    const size_t most = PTRDIFF_MAX / 16;
    if ((size_t)part->type >= TRIVET_COUNT(item_bytes))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%d is not a trivet_part_type",
                           (int)part->type);
    if (part->flat && part->columns != 1)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "\"%s\" is flat, but has %zu columns",
                           part->name, part->columns);
    if (part->columns > most || part->rows > most / trivet_max(part->columns, 1))
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "\"%s\" is %zu x %zu, which is too large",
                           part->name, part->rows, part->columns);
    *out_bytes = part->rows * part->columns * item_bytes[part->type];
    return TRIVET_OK;
}

trivet_status trivet_snapshot_add(trivet_snapshot *snapshot, const trivet_part *part,
                                  void **out_data, trivet_error *error) {
    TRIVET_REQUIRE(snapshot, error);
    TRIVET_REQUIRE(part, error);
    trivet_part known;
    size_t bytes;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_part, &known, part, error));
    TRIVET_TRY(check_label(known.name, "a part's name", error));
    TRIVET_TRY(measure(&known, &bytes, error));
    const size_t index = trivet_snapshot_index(snapshot, known.name);
    if (index < snapshot->count && !snapshot->parts[index]->is_replaceable)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "there is a part \"%s\" already",
                           known.name);
    if (index == TRIVET_MAX_PARTS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "\"%s\" is past the limit of %d parts",
                           known.name, TRIVET_MAX_PARTS);
    owned_part *owned = calloc(1, sizeof *owned + bytes);
    if (!owned) return trivet_out_of_memory(error);
    memcpy(owned->name, known.name, strlen(known.name) + 1);
    if (known.data) memcpy(owned->data, known.data, bytes);
    owned->part = known;
    owned->part.name = owned->name;
    owned->part.data = owned->data;
    free(snapshot->parts[index]);
    snapshot->parts[index] = owned;
    snapshot->count = trivet_max(snapshot->count, index + 1);
    if (out_data) *out_data = owned->data;
    return TRIVET_OK;
}

trivet_status trivet_snapshot_add_replaceable(trivet_snapshot *snapshot, const trivet_part *part,
                                              trivet_error *error) {
    TRIVET_TRY(trivet_snapshot_add(snapshot, part, NULL, error));
    snapshot->parts[trivet_snapshot_index(snapshot, part->name)]->is_replaceable = true;
    return TRIVET_OK;
}

trivet_status trivet_snapshot_add_streamed(trivet_snapshot *snapshot, const trivet_part *part,
                                           trivet_part_source source, trivet_error *error) {
    snapshot->source = source;
    TRIVET_TRY(measure(part, &(size_t){0}, error));
    trivet_part empty = *part;
    empty.rows = 0;
    TRIVET_TRY(trivet_snapshot_add(snapshot, &empty, NULL, error));
    snapshot->streamed = trivet_snapshot_index(snapshot, part->name);
    snapshot->parts[snapshot->streamed]->part.rows = part->rows;
    snapshot->parts[snapshot->streamed]->part.data = NULL;
    return TRIVET_OK;
}

trivet_status trivet_snapshot_read(const trivet_snapshot *snapshot, size_t first, size_t count,
                                   void *out_rows, trivet_error *error) {
    TRIVET_TRY(trivet_check_cancelled(error));
    return snapshot->source.read(snapshot->source.context, first, count, out_rows, error);
}

static trivet_status read_streamed(trivet_snapshot *snapshot, trivet_error *error) {
    enum { STRETCH_BYTES = 4 << 20 };
    snapshot->parts[snapshot->streamed]->is_replaceable = true;
    const trivet_part part = snapshot->parts[snapshot->streamed]->part;
    size_t bytes;
    void *data = NULL;
    TRIVET_TRY(measure(&part, &bytes, error));
    TRIVET_TRY(trivet_snapshot_add(snapshot, &part, &data, error));
    const size_t row_bytes = bytes / trivet_max(part.rows, 1);
    const size_t step = STRETCH_BYTES / (row_bytes + 1) + 1;
    for (size_t row = 0; row < part.rows; row += step)
        TRIVET_TRY(trivet_snapshot_read(snapshot, row, trivet_min(step, part.rows - row),
                                        (char *)data + row * row_bytes, error));
    close_source(&snapshot->source);
    return TRIVET_OK;
}

trivet_status trivet_snapshot_drain(trivet_status status, trivet_snapshot **snapshot,
                                    trivet_error *error) {
    if (status != TRIVET_OK) return status;
    status = read_streamed(*snapshot, error);
    if (status == TRIVET_OK) return status;
    trivet_snapshot_destroy(*snapshot);
    *snapshot = NULL;
    return status;
}

bool trivet_snapshot_part(const trivet_snapshot *snapshot, size_t index, trivet_part *out_part) {
    if (!snapshot || index >= snapshot->count ||
        trivet_sized_check(out_part, "trivet_part", NULL) != TRIVET_OK)
        return false;
    trivet_sized_write(out_part, &snapshot->parts[index]->part);
    return true;
}

bool trivet_snapshot_find(const trivet_snapshot *snapshot, const char *name,
                          trivet_part *out_part) {
    return snapshot && name &&
           trivet_snapshot_part(snapshot, trivet_snapshot_index(snapshot, name), out_part);
}
