#include "cli/input/saved.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <string.h>
#include <unistd.h>

static const char *path_of(const char *given, const char *standard) {
    return strcmp(given, "-") == 0 ? standard : given;
}

bool saved_is_at(const char *path) { return trivet_file_saved_kind(path_of(path, "/dev/stdin")); }

bool saved_open(saved_file *file, const char *path) {
    file->name = path_of(path, "/dev/stdin");
    return ranks_load_saved(file->name, &file->snapshot, &file->outline);
}

void saved_close(saved_file *file) {
    if (file->outline != file->snapshot) trivet_snapshot_destroy(file->outline);
    trivet_snapshot_destroy(file->snapshot);
    *file = (saved_file){0};
}

bool saved_check_choice(const saved_file *file, const char *option_name, choice asked,
                        const char *const *words, size_t found) {
    return !asked.given || asked.index == found ||
           FAIL("%s: %s was saved with %s, not %s", option_name, file->name, words[found],
                words[asked.index]);
}

/* The result's name is NULL if the snapshot has no such part. */
static trivet_part find_part(const trivet_snapshot *snapshot, const char *name) {
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    (void)trivet_snapshot_find(snapshot, name, &part);
    return part;
}

const uint64_t *saved_positions(const saved_file *file, size_t *out_count) {
    const trivet_part ids = find_part(file->outline, "ids");
    *out_count = ids.rows;
    return ids.data;
}

trivet_names saved_tags(const saved_file *file, arena *memory) {
    const trivet_part part = find_part(file->outline, "tag_names");
    const char *text = part.data;
    const char **tags = arena_take(memory, TRIVET_MAX_TAGS, sizeof *tags);
    size_t count = 0;
    for (size_t at = 0; at < part.rows; at += strlen(text + at) + 1) tags[count++] = text + at;
    return (trivet_names){tags, count};
}

trivet_snapshot *saved_without_vectors(const saved_file *file) {
    const char *kind = trivet_snapshot_kind(file->outline);
    const bool is_table = strcmp(kind, "table") == 0;
    trivet_snapshot *copy = NULL;
    trivet_status status =
        trivet_snapshot_create(kind, trivet_snapshot_version(file->outline), &copy, NULL);
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    for (size_t at = 0; status == TRIVET_OK && trivet_snapshot_part(file->outline, at, &part);
         at++) {
        if (strcmp(part.name, "skill_names") == 0 || strncmp(part.name, "head_", 5) == 0) continue;
        const bool is_vectors = strcmp(part.name, "vectors") == 0;
        if (is_vectors) {
            part.rows = is_table ? find_part(file->outline, "ids").rows : 0;
            part.columns = is_table;
        }
        if (is_vectors || strcmp(part.name, "vector_counts") == 0) part.data = NULL;
        status = trivet_snapshot_add(copy, &part, NULL, NULL);
    }
    return allocated(status == TRIVET_OK ? copy : NULL);
}

trivet_matrix saved_row(const saved_file *file, uint64_t position) {
    const trivet_part ids = find_part(file->snapshot, "ids");
    size_t at = 0;
    while (at < ids.rows && ((const uint64_t *)ids.data)[at] != position) at++;
    const trivet_part part = find_part(file->snapshot, "vectors");
    trivet_matrix rows = trivet_matrix_of(part.data, part.rows, part.columns);
    if (part.type == TRIVET_PART_FLOAT16) {
        rows.type = TRIVET_FLOAT16;
        rows.row_stride /= 2;
        rows.column_stride /= 2;
    }
    return trivet_matrix_slice(&rows, at, 1);
}

bool saved_write(const trivet_snapshot *snapshot, const char *path) {
    trivet_error error;
    return succeeded(trivet_snapshot_save(snapshot, path_of(path, "/dev/stdout"), &error), &error,
                     NULL);
}
