#include "cli/input/saved.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <stdlib.h>
#include <string.h>

static const char *path_of(const char *given, const char *standard) {
    return strcmp(given, "-") == 0 ? standard : given;
}

bool saved_is_at(const char *path) { return trivet_file_saved_kind(path_of(path, "/dev/stdin")); }

const char *saved_output_path(const char *given) { return path_of(given, "/dev/stdout"); }

/* The result's name is NULL if the snapshot has no such part. */
static trivet_part find_part(const trivet_snapshot *snapshot, const char *name) {
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    (void)trivet_snapshot_find(snapshot, name, &part);
    return part;
}

static const char *begin_loading(saved_file *file, const char *path) {
    file->name = path_of(path, "/dev/stdin");
    (void)stat(file->name, &file->as_loaded);
    return file->name;
}

bool saved_load_table(saved_file *file, const char *path, trivet_runtime *runtime,
                      const trivet_table_options *options, trivet_table **out_table) {
    if (!ranks_load_table(runtime, begin_loading(file, path), options, out_table, &file->outline))
        return false;
    file->count =
        file->outline ? find_part(file->outline, "ids").rows : trivet_table_row_count(*out_table);
    return true;
}

bool saved_load_roster(saved_file *file, const char *path, trivet_runtime *runtime,
                       const trivet_roster_options *options, trivet_roster **out_roster) {
    if (!ranks_load_roster(runtime, begin_loading(file, path), options, out_roster, &file->outline))
        return false;
    file->count = file->outline ? find_part(file->outline, "ids").rows
                                : trivet_roster_agent_count(*out_roster);
    return true;
}

void saved_close(saved_file *file) {
    trivet_snapshot_destroy(file->outline);
    *file = (saved_file){0};
}

bool saved_check_choice(const saved_file *file, const char *option_name, choice asked,
                        const char *const *words, size_t found) {
    return !asked.given || asked.index == found ||
           FAIL("%s: %s was saved with %s, not %s", option_name, file->name, words[found],
                words[asked.index]);
}

/* Another program may save to the same path at any time. This follows each read. */
static bool check_unchanged(const saved_file *file) {
    const struct stat *then = &file->as_loaded;
    struct stat now;
    return (stat(file->name, &now) == 0 && now.st_ino == then->st_ino &&
            now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
           FAIL("%s: changed while it was being read; try again", file->name);
}

static bool read_part(const saved_file *file, const char *name, void *out_bytes, size_t room,
                      size_t *out_count) {
    trivet_error error;
    const trivet_status status =
        trivet_file_read_tensor(file->name, name, out_bytes, room, out_count, &error);
    return check_unchanged(file) && succeeded(status, &error, NULL);
}

bool saved_read_positions(const saved_file *file, arena *memory, const uint64_t **out_positions) {
    uint64_t *positions = arena_take(memory, file->count, sizeof *positions);
    *out_positions = positions;
    return read_part(file, "ids", positions, file->count * sizeof *positions, &(size_t){0});
}

bool saved_read_tags(const saved_file *file, arena *memory, trivet_names *out_tags) {
    size_t bytes = 0;
    if (!read_part(file, "tag_names", NULL, 0, &bytes)) return false;
    char *text = arena_take(memory, bytes, 1);
    if (!read_part(file, "tag_names", text, bytes, &(size_t){0})) return false;
    size_t count = 0;
    for (size_t at = 0; at < bytes; at++) count += !text[at];
    const char **tags = arena_take(memory, count, sizeof *tags);
    for (size_t at = 0; at < count; at++, text += strlen(text) + 1) tags[at] = text;
    *out_tags = (trivet_names){tags, count};
    return true;
}

typedef struct wanted_row {
    uint64_t position;
    float *out;
} wanted_row;

static int compare_wanted(const void *left, const void *right) {
    const wanted_row *a = left;
    const wanted_row *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

/* `wanted` is sorted, and `in_file` has the position of each of the reader's rows. */
static trivet_status copy_wanted(trivet_reader *reader, const uint64_t *in_file, size_t rows,
                                 const wanted_row *wanted, size_t count, trivet_error *error) {
    trivet_status status = TRIVET_OK;
    for (size_t row = 0, next = 0; status == TRIVET_OK && row < rows; row++) {
        const wanted_row *found = bsearch(&(wanted_row){.position = in_file[row]}, wanted, count,
                                          sizeof *wanted, compare_wanted);
        if (!found) continue;
        while (found > wanted && found[-1].position == in_file[row]) found--;
        trivet_matrix vector;
        status = trivet_reader_skip(reader, row - next, error);
        if (status == TRIVET_OK) status = trivet_reader_read(reader, 1, &vector, error);
        next = row + 1;
        for (; status == TRIVET_OK && found < wanted + count && found->position == in_file[row];
             found++)
            status = trivet_matrix_copy(&vector, found->out, error);
    }
    return status;
}

bool saved_read_rows(const saved_file *file, const uint64_t *positions, size_t count,
                     float *out_rows) {
    if (!count) return true;
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    options.tensor = "vectors";
    trivet_reader *reader = NULL;
    trivet_error error;
    arena memory = {0};
    const uint64_t *in_file = NULL;
    bool ok =
        succeeded(trivet_reader_create(file->name, &options, &reader, &error), &error, NULL) &&
        saved_read_positions(file, &memory, &in_file);
    if (ok) {
        wanted_row *wanted = arena_take(&memory, count, sizeof *wanted);
        for (size_t at = 0; at < count; at++) {
            wanted[at].position = positions[at];
            wanted[at].out = out_rows + at * trivet_reader_columns(reader);
        }
        qsort(wanted, count, sizeof *wanted, compare_wanted);
        ok = succeeded(copy_wanted(reader, in_file, file->count, wanted, count, &error), &error,
                       NULL);
    }
    trivet_reader_destroy(reader);
    arena_free(&memory);
    return ok;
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
