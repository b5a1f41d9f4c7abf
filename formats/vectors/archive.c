#include "formats/vectors/archive.h"

#include <trivet/files.h>

#include "formats/arrays/npy.h"
#include "formats/io/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

#define ENDING ".npy"

static trivet_status refuse_zip(zip_error_t *cause, trivet_error *error) {
    if (zip_error_code_zip(cause) == ZIP_ER_MEMORY) return NO_MEMORY(error);
    return REFUSE(error, FORMAT, "is a zip archive that is damaged or cut off: %s",
                  zip_error_strerror(cause));
}

/* libzip closes the file that it is given. */
static zip_source_t *source_of_file(const trivet_source *file, zip_error_t *cause) {
    const int descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!stream) zip_error_set(cause, ZIP_ER_OPEN, 0);
    zip_source_t *source =
        stream ? zip_source_filep_create(stream, file->origin, (zip_int64_t)file->size, cause)
               : NULL;
    if (!source && stream) (void)fclose(stream);
    if (!stream && descriptor >= 0) close(descriptor);
    return source;
}

static trivet_status open_zip(trivet_archive *archive, trivet_source *file, trivet_error *error) {
    trivet_status status = TRIVET_OK;
    if (!file->seekable) {
        status = trivet_source_fill_most(file, (size_t)TRIVET_MAX_PIPED_ARCHIVE_BYTES + 1,
                                         &archive->whole, error);
        file->size = file->position;
        if (file->size > TRIVET_MAX_PIPED_ARCHIVE_BYTES)
            return REFUSE(
                error, LIMIT,
                "an archive in a pipe is held whole, and may have %d MiB; give it as a file",
                TRIVET_MAX_PIPED_ARCHIVE_BYTES >> 20);
    }
    if (status != TRIVET_OK) return status;
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source =
        file->seekable ? source_of_file(file, &cause)
                       : zip_source_buffer_create(archive->whole.data, file->size, 0, &cause);
    archive->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!archive->zip) {
        zip_source_free(source);
        status = refuse_zip(&cause, error);
    }
    zip_error_fini(&cause);
    return status;
}

static ssize_t read_entry(trivet_source *source, void *out_bytes, size_t count) {
    const zip_int64_t got = zip_fread(source->user_data, out_bytes, count);
    if (got < 0) source->failure = zip_file_strerror(source->user_data);
    return (ssize_t)got;
}

static trivet_status begin(trivet_archive *archive, uint64_t index, bool takes_strings,
                           trivet_source *source, trivet_array *array, trivet_error *error) {
    *source = (trivet_source){.descriptor = -1, .read = read_entry};
    *array = (trivet_array){0};
    zip_stat_t about;
    if (zip_stat_index(archive->zip, index, 0, &about) == 0)
        source->user_data = zip_fopen_index(archive->zip, index, 0);
    if (!source->user_data) return refuse_zip(zip_get_error(archive->zip), error);
    trivet_status status = trivet_source_peek(source, TRIVET_SIGNATURE_BYTES, error);
    if (status == TRIVET_OK && !trivet_is_npy(source->start, source->start_count))
        return REFUSE(error, FORMAT, "is not a .npy file");
    if (status == TRIVET_OK) status = trivet_npy_read_header(source, takes_strings, array, error);
    if (status != TRIVET_OK) return status;
    /* The limit on expansion is checked by the archive's sizes, so the header must agree with them.
     */
    const uint64_t bytes = about.size - source->position;
    if (about.size < source->position || bytes % array->item_bytes ||
        bytes / array->item_bytes != array->rows * array->columns)
        return REFUSE(error, FORMAT, "is damaged: its shape does not fit its size");
    return trivet_array_start(array, source, error);
}

trivet_status trivet_archive_begin(trivet_archive *archive, const trivet_archive_entry *entry,
                                   bool takes_strings, trivet_source *out_source,
                                   trivet_array *out_array, trivet_error *error) {
    const trivet_status status =
        begin(archive, entry->index, takes_strings, out_source, out_array, error);
    if (status != TRIVET_OK && error)
        trivet_error_set(error, status, "\"%.200s\": %s", entry->name, error->message);
    return status;
}

void trivet_archive_end(trivet_source *source) {
    if (source->user_data) (void)zip_fclose(source->user_data);
    source->user_data = NULL;
}

static trivet_status list_entries(trivet_archive *archive, uint64_t file_bytes,
                                  trivet_error *error) {
    const uint64_t count = (uint64_t)zip_get_num_entries(archive->zip, 0);
    archive->entries = calloc(count + 1, sizeof *archive->entries);
    if (!archive->entries) return NO_MEMORY(error);
    uint64_t room = TRIVET_MAX_EXPANSION * file_bytes + TRIVET_FREE_EXPANSION_BYTES;
    for (uint64_t index = 0; index < count; index++) {
        zip_stat_t about;
        if (zip_stat_index(archive->zip, index, 0, &about) != 0)
            return refuse_zip(zip_get_error(archive->zip), error);
        if (!trivet_path_has_ending(about.name, "npy") ||
            strncmp(about.name, "__MACOSX/", strlen("__MACOSX/")) == 0)
            continue;
        if (about.size > room)
            return REFUSE(error, LIMIT,
                          "its arrays expand past the limit of %d times its size plus %d MiB; save "
                          "them with numpy.savez, which does not compress",
                          TRIVET_MAX_EXPANSION, TRIVET_FREE_EXPANSION_BYTES >> 20);
        room -= about.size;
        trivet_archive_entry *entry = &archive->entries[archive->count++];
        *entry = (trivet_archive_entry){
            .name = strndup(about.name, strlen(about.name) - strlen(ENDING)), .index = index};
        if (!entry->name) return NO_MEMORY(error);
    }
    return TRIVET_OK;
}

trivet_status trivet_archive_open(trivet_archive *archive, trivet_source *file,
                                  trivet_error *error) {
    trivet_status status = open_zip(archive, file, error);
    if (status == TRIVET_OK) status = list_entries(archive, file->size, error);
    for (size_t at = 0; status == TRIVET_OK && at < archive->count; at++) {
        trivet_archive_entry *entry = &archive->entries[at];
        trivet_source source;
        status = trivet_archive_begin(archive, entry, true, &source, &entry->array, error);
        /* An array of another type or shape is no fault unless it is wanted. Damage is. */
        const bool is_damaged = !source.user_data || source.failure || entry->array.rank ||
                                !trivet_is_npy(source.start, source.start_count);
        trivet_archive_end(&source);
        if (status == TRIVET_OK || status == TRIVET_ERROR_MEMORY ||
            status == TRIVET_ERROR_CANCELLED || is_damaged)
            continue;
        entry->array = (trivet_array){0};
        status = TRIVET_OK;
    }
    return status;
}

void trivet_archive_close(trivet_archive *archive) {
    if (archive->zip) zip_discard(archive->zip);
    while (archive->count) free(archive->entries[--archive->count].name);
    free(archive->entries);
    free(archive->whole.data);
}
