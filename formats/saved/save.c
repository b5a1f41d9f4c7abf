/* Saving and loading by path. */
#include <trivet/files.h>

#include "formats/io/sink.h"
#include "formats/io/support.h"
#include "formats/saved/saved.h"
#include "ops/shards/shards.h"
#include "ops/snapshot/stream.h"

#include <string.h>
#include <sys/stat.h>

trivet_status trivet_snapshot_save(const trivet_snapshot *snapshot, const char *path,
                                   trivet_error *error) {
    if (!snapshot || !path) return REFUSE(error, ARGUMENT, "snapshot or path is NULL");
    trivet_sink sink;
    trivet_status status = trivet_sink_open(&sink, path, -1, error);
    if (status == TRIVET_OK) status = trivet_saved_write(snapshot, sink.stream, error);
    if (status == TRIVET_OK) status = trivet_sink_commit(&sink, error);
    trivet_sink_close(&sink);
    return trivet_prefix_path(path, status, error);
}

const char *trivet_file_saved_kind(const char *path) {
    enum { SNIFF_BYTES = 4096 };
    static const char key[] = "\"trivet.kind\"";
    static const char *const kinds[] = {"table", "roster", "model"};
    struct stat about;
    if (!path || stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return NULL;
    /* A safetensors header begins with the metadata. */
    char start[SNIFF_BYTES + 1] = "";
    trivet_source source = {0};
    const bool is_read = trivet_source_open(&source, path, -1, NULL) == TRIVET_OK &&
                         trivet_is_safetensors(source.start, source.start_count) &&
                         trivet_source_read(&source, smaller(source.size, SNIFF_BYTES), "", start,
                                            NULL) == TRIVET_OK;
    trivet_source_close(&source);
    const char *value = is_read ? strstr(start + sizeof(uint64_t), key) : NULL;
    if (!value) return NULL;
    value += strlen(key) + strspn(value + strlen(key), ": \"");
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++)
        if (strncmp(value, kinds[at], strlen(kinds[at])) == 0) return kinds[at];
    return NULL;
}

typedef struct saved_file {
    trivet_source source;
    trivet_safetensors header;
} saved_file;

/* Close it even if this fails. */
static trivet_status open_file(saved_file *file, const char *path, trivet_error *error) {
    *file = (saved_file){0};
    trivet_source *source = &file->source;
    const trivet_status status = trivet_source_open(source, path, -1, error);
    if (status != TRIVET_OK) return status;
    if (!trivet_is_safetensors(source->start, source->start_count))
        return REFUSE(error, FORMAT, "is %s, not a file that Trivet saved",
                      trivet_file_describe(source->start, source->start_count));
    return trivet_safetensors_read_header(source, &file->header, error);
}

static void close_file(saved_file *file) {
    trivet_safetensors_free(&file->header);
    trivet_source_close(&file->source);
}

static trivet_status load(const char *path, trivet_vectors_use use, trivet_snapshot **out_snapshot,
                          trivet_error *error) {
    if (out_snapshot) *out_snapshot = NULL;
    if (!path || !out_snapshot) return REFUSE(error, ARGUMENT, "path or out_snapshot is NULL");
    saved_file file;
    trivet_snapshot *snapshot = NULL;
    trivet_status status = open_file(&file, path, error);
    if (status == TRIVET_OK)
        status = trivet_saved_read(&file.source, &file.header, use, &snapshot, error);
    close_file(&file);
    if (status == TRIVET_OK)
        *out_snapshot = snapshot;
    else
        trivet_snapshot_destroy(snapshot);
    return trivet_prefix_path(path, status, error);
}

trivet_status trivet_snapshot_load(const char *path, trivet_snapshot **out_snapshot,
                                   trivet_error *error) {
    return load(path, TRIVET_VECTORS_KEPT, out_snapshot, error);
}

trivet_status trivet_shards_load_outline(const char *path, trivet_snapshot **out_snapshot,
                                         trivet_error *error) {
    return load(path, TRIVET_VECTORS_OMITTED, out_snapshot, error);
}

/* Saves and destroys `*snapshot`. `taken` is the status of the call that made it. */
static trivet_status save_taken(trivet_status taken, trivet_snapshot *const *snapshot,
                                const char *path, trivet_error *error) {
    const trivet_status status =
        taken == TRIVET_OK ? trivet_snapshot_save(*snapshot, path, error) : taken;
    trivet_snapshot_destroy(*snapshot);
    return status;
}

trivet_status trivet_model_save(trivet_model *model, const char *path, trivet_error *error) {
    trivet_snapshot *snapshot = NULL;
    return save_taken(trivet_model_snapshot(model, &snapshot, error), &snapshot, path, error);
}

trivet_status trivet_table_save(trivet_table *table, const char *path, trivet_error *error) {
    trivet_snapshot *snapshot = NULL;
    return save_taken(trivet_table_stream(table, &snapshot, error), &snapshot, path, error);
}

trivet_status trivet_roster_save(trivet_roster *roster, const char *path, trivet_error *error) {
    trivet_snapshot *snapshot = NULL;
    return save_taken(trivet_roster_stream(roster, &snapshot, error), &snapshot, path, error);
}

typedef struct restoring {
    trivet_runtime *runtime;
    const void *options;
    void *out_object;
} restoring;

static trivet_status stream(const char *path, trivet_snapshot_user *restore, restoring request,
                            trivet_error *error) {
    if (!path) return REFUSE(error, ARGUMENT, "path is NULL");
    saved_file file;
    trivet_status status = open_file(&file, path, error);
    if (status == TRIVET_OK)
        status = trivet_saved_stream(&file.source, &file.header, restore, &request, error);
    close_file(&file);
    return trivet_prefix_path(path, status, error);
}

static trivet_status restore_table(void *context, const trivet_snapshot *snapshot,
                                   trivet_error *error) {
    const restoring *request = context;
    return trivet_table_restore(request->runtime, snapshot, request->options, request->out_object,
                                error);
}

trivet_status trivet_table_load(trivet_runtime *runtime, const char *path,
                                const trivet_table_options *options, trivet_table **out_table,
                                trivet_error *error) {
    if (out_table) *out_table = NULL;
    const trivet_status status =
        stream(path, restore_table, (restoring){runtime, options, (void *)out_table}, error);
    if (status == TRIVET_OK || !out_table) return status;
    trivet_table_destroy(*out_table);
    *out_table = NULL;
    return status;
}

static trivet_status restore_roster(void *context, const trivet_snapshot *snapshot,
                                    trivet_error *error) {
    const restoring *request = context;
    return trivet_roster_restore(request->runtime, snapshot, request->options, request->out_object,
                                 error);
}

trivet_status trivet_roster_load(trivet_runtime *runtime, const char *path,
                                 const trivet_roster_options *options, trivet_roster **out_roster,
                                 trivet_error *error) {
    if (out_roster) *out_roster = NULL;
    const trivet_status status =
        stream(path, restore_roster, (restoring){runtime, options, (void *)out_roster}, error);
    if (status == TRIVET_OK || !out_roster) return status;
    trivet_roster_destroy(*out_roster);
    *out_roster = NULL;
    return status;
}
