#include "cli/input/saved.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IDS_PART "python.ids" /* Python's rosters read and write it too */
#define NAMES_PART "names"

/* A safetensors header follows its length, and begins with the metadata. */
enum { LENGTH_BYTES = 8, SNIFF_BYTES = 4096 };

typedef struct saved_item {
    trivet_id id; /* first, for compare_ids */
    size_t at;    /* in the snapshot's parts */
} saved_item;

static const char *path_of(const char *given, const char *standard) {
    return strcmp(given, "-") == 0 ? standard : given;
}

bool saved_is_at(const char *path) {
    path = path_of(path, "/dev/stdin");
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return false;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    char start[SNIFF_BYTES] = "";
    const bool has_header = pread(descriptor, start, sizeof start - 1, 0) > LENGTH_BYTES &&
                            !start[LENGTH_BYTES - 1] && start[LENGTH_BYTES] == '{';
    close(descriptor);
    return has_header && strstr(start + LENGTH_BYTES, "\"trivet.kind\"");
}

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

static span text_of(trivet_part part) {
    const char *text = part.data;
    return text && part.type == TRIVET_PART_UINT8 ? (span){text, text + part.rows * part.columns}
                                                  : (span){0};
}

/* Splits a part into its NUL-terminated strings. */
static trivet_names strings_of(trivet_part part, arena *memory) {
    const span text = text_of(part);
    const char **strings = NULL;
    size_t count = 0;
    for (const char *at = text.begin, *end;
         at != text.end && (end = memchr(at, 0, (size_t)(text.end - at))); at = end + 1) {
        strings = arena_extend(memory, strings, count, sizeof *strings);
        strings[count++] = arena_copy(memory, at, (size_t)(end - at));
    }
    return (trivet_names){strings, count};
}

static bool read_given_ids(const saved_file *file, size_t count, arena *memory,
                           given_id **out_ids) {
    static const char *const keys[] = {"ids", "next"};
    const trivet_part part = find_part(file->outline, IDS_PART);
    if (!part.name) return true;
    records input;
    records_resume(&input, arena_format(memory, "%s: " IDS_PART, file->name), -1, text_of(part),
                   (trivet_names){keys, sizeof keys / sizeof *keys});
    input.ended = true;
    size_t found = 0;
    if (records_next(&input)) (void)field_ids(&input, "ids", memory, out_ids, &found);
    const bool ok = !input.failed && (found == count || FAIL("%s: has %zu ids, and not %zu",
                                                             input.name, found, count));
    records_close(&input);
    return ok;
}

/* The library allows any bytes in a name, but JSON needs UTF-8. Other names become NULL. */
static const char *name_to_show(const char *name) {
    json_t *text = *name ? json_string(name) : NULL;
    const bool is_text = text != NULL;
    json_decref(text);
    return is_text ? name : NULL;
}

bool saved_list(const saved_file *file, catalogue *entries) {
    if (ranks_self()) return true;
    arena *memory = &entries->memory;
    const trivet_part ids = find_part(file->outline, "ids");
    const trivet_part named = find_part(file->outline, NAMES_PART);
    const trivet_names names = strings_of(named, memory);
    if (named.name && names.count != ids.rows)
        return FAIL("%s: has %zu names for %zu ids", file->name, names.count, ids.rows);
    given_id *given = NULL;
    if (!read_given_ids(file, ids.rows, memory, &given)) return false;

    saved_item *items = allocated(calloc(ids.rows + 1, sizeof *items));
    for (size_t at = 0; at < ids.rows; at++)
        items[at] = (saved_item){((const trivet_id *)ids.data)[at], at};
    qsort(items, ids.rows, sizeof *items, compare_ids);
    entries->library_ids = arena_take(memory, ids.rows, sizeof *entries->library_ids);
    bool ok = true;
    for (size_t index = 0; ok && index < ids.rows; index++) {
        const saved_item item = items[index];
        const given_id id = given ? given[item.at] : given_id_of_position(memory, item.id);
        entries->library_ids[index] = item.id;
        if (!catalogue_append(entries, id, names.count ? name_to_show(names.items[item.at]) : NULL))
            ok = FAIL("%s: the id %s is repeated, as a string or a number", file->name, id.json);
    }
    catalogue_note_tags(entries, strings_of(find_part(file->outline, "tag_names"), memory));
    free(items);
    return ok;
}

trivet_matrix saved_row(const saved_file *file, trivet_id id) {
    const trivet_part ids = find_part(file->snapshot, "ids");
    size_t at = 0;
    while (at < ids.rows && ((const trivet_id *)ids.data)[at] != id) at++;
    const trivet_part part = find_part(file->snapshot, "vectors");
    trivet_matrix rows = trivet_matrix_of(part.data, part.rows, part.columns);
    if (part.type == TRIVET_PART_FLOAT16) {
        rows.type = TRIVET_FLOAT16;
        rows.row_stride /= 2;
        rows.column_stride /= 2;
    }
    return trivet_matrix_slice(&rows, at, 1);
}

typedef void part_printer(FILE *stream, const catalogue *entries, const trivet_id *indices);

static void print_ids(FILE *stream, const catalogue *entries, const trivet_id *indices) {
    (void)fputs("{\"ids\":[", stream);
    for (size_t at = 0; at < entries->count; at++) {
        const given_id *id = &entries->ids[indices[at]];
        (void)fprintf(stream, "%s%s", at ? "," : "", id->is_number ? id->text : id->json);
    }
    (void)fprintf(stream, "],\"next\":%zu}", entries->count);
}

static void print_names(FILE *stream, const catalogue *entries, const trivet_id *indices) {
    for (size_t at = 0; at < entries->count; at++) {
        const char *name = entries->names[indices[at]];
        (void)fprintf(stream, "%s%c", name ? name : "", 0);
    }
}

static bool add_part(trivet_snapshot *snapshot, const char *name, part_printer *print,
                     const catalogue *entries) {
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    char *text = NULL;
    FILE *stream = allocated(open_memstream(&text, &part.rows));
    print(stream, entries, find_part(snapshot, "ids").data);
    const bool is_whole = !ferror(stream);
    part.data = allocated(fclose(stream) == 0 && is_whole ? text : NULL);
    part.name = name;
    part.type = TRIVET_PART_UINT8;
    part.flat = true;
    trivet_error error;
    const bool added =
        print == print_ids && part.rows > MAX_RECORD_BYTES
            ? FAIL("the ids are past the limit of %d MiB in all", MAX_RECORD_BYTES >> 20)
            : succeeded(trivet_snapshot_add(snapshot, &part, NULL, &error), &error, NULL);
    free(text);
    return added;
}

bool saved_write(trivet_snapshot *snapshot, const catalogue *entries, const char *path) {
    const bool lacks_names =
        entries->has_names && !trivet_snapshot_find(snapshot, NAMES_PART, NULL);
    trivet_error error;
    return (!entries->count || add_part(snapshot, IDS_PART, print_ids, entries)) &&
           (!lacks_names || add_part(snapshot, NAMES_PART, print_names, entries)) &&
           succeeded(trivet_snapshot_save(snapshot, path_of(path, "/dev/stdout"), &error), &error,
                     NULL);
}
