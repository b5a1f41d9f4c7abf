#include "formats/vectors/npz.h"

#include "formats/io/key_option.h"
#include "formats/io/support.h"
#include "formats/records/keys/meanings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_numbers(const trivet_array *array) {
    return array->kind && strchr("fiu", array->kind);
}

static const trivet_archive_entry *find(const trivet_archive *archive, const char *name) {
    for (size_t at = 0; at < archive->count; at++)
        if (strcmp(archive->entries[at].name, name) == 0) return &archive->entries[at];
    return NULL;
}

/* A matrix is likelier than one column, and that than one vector. */
static int likelihood(const trivet_array *array) {
    return !has_numbers(array) ? 0
           : array->rank == 1  ? 1 + (array->kind == 'f')
                               : 3 + (array->columns > 1);
}

/* numpy.savez(path, **vectors) makes an array of each name. */
static bool is_by_name(const trivet_archive *archive) {
    for (const trivet_archive_entry *entry = archive->entries;
         entry < archive->entries + archive->count; entry++)
        if (!has_numbers(&entry->array) || entry->array.rows != 1 ||
            entry->array.columns != archive->entries->array.columns ||
            (entry->array.rank > 1 && entry->array.columns == 1))
            return false;
    const char *first = archive->entries->name;
    return archive->count > 1 || (strlen(first) > 1 && strcmp(first, "arr_0") != 0 &&
                                  !trivet_meanings_of(first) && archive->entries->array.rank == 1);
}

bool trivet_npz_is_column(const trivet_npz *npz, const trivet_archive_entry *entry) {
    const trivet_array *array = &entry->array;
    return entry != npz->matrix && array->kind && array->kind != 'f' &&
           array->rows * array->columns == npz->matrix->array.rows &&
           (array->rank == 1 || array->columns == 1);
}

static trivet_status choose(trivet_npz *npz, const trivet_key_option *option, trivet_error *error) {
    const trivet_archive *archive = &npz->archive;
    const trivet_archive_entry *end = archive->entries + archive->count;
    if (is_by_name(archive)) {
        (void)snprintf(npz->note, sizeof npz->note,
                       "taking each array as a row, and its name as the id");
        return TRIVET_OK;
    }
    npz->matrix = archive->entries;
    for (const trivet_archive_entry *entry = archive->entries; entry < end; entry++)
        if (likelihood(&entry->array) > likelihood(&npz->matrix->array)) npz->matrix = entry;
    const int best = likelihood(&npz->matrix->array);
    trivet_name_list candidates = {0};
    trivet_name_list unread = {0};
    for (const trivet_archive_entry *entry = archive->entries; entry < end; entry++) {
        if (best && likelihood(&entry->array) == best)
            trivet_name_list_add(&candidates, entry->name);
        if (entry != npz->matrix && !trivet_npz_is_column(npz, entry))
            trivet_name_list_add(&unread, entry->name);
    }
    /* What could not be read may have been the vectors, and opening it says why. */
    for (const trivet_archive_entry *entry = archive->entries; entry < end && best < 3; entry++)
        if (!entry->array.kind) {
            npz->matrix = entry;
            return TRIVET_OK;
        }
    if (candidates.count > 1) return trivet_key_option_ask(option, "vectors", &candidates, error);
    if (archive->count > 1)
        (void)snprintf(
            npz->note, sizeof npz->note, "taking \"%.200s\" as the vectors%s%s", npz->matrix->name,
            unread.count ? "; ignoring what is pickled, or has no string or integer for each row: "
                         : "",
            unread.text);
    return TRIVET_OK;
}

static trivet_status choose_named(trivet_npz *npz, trivet_key_option *option, trivet_error *error) {
    for (size_t at = 0; !npz->matrix && at < option->keys.count; at++) {
        npz->matrix = find(&npz->archive, option->keys.items[at]);
        if (npz->matrix) trivet_key_option_found(option, at);
    }
    trivet_name_list known = {0};
    for (size_t at = 0; at < npz->archive.count; at++)
        trivet_name_list_add(&known, npz->archive.entries[at].name);
    return trivet_key_option_check(option, &known, error);
}

trivet_status trivet_npz_open(trivet_npz *npz, trivet_source *file, const char *path,
                              trivet_key_option *option, trivet_error *error) {
    trivet_archive *archive = &npz->archive;
    trivet_status status = trivet_archive_open(archive, file, error);
    if (status != TRIVET_OK) return status;
    if (!archive->count)
        return trivet_refuse_kind("a zip archive with no .npy file in it", "unzip FILE", path,
                                  error);
    if (find(archive, "format") && find(archive, "shape") && find(archive, "data"))
        return trivet_refuse_kind("a sparse matrix of SciPy's",
                                  "python -c \"import numpy, scipy.sparse as s; "
                                  "numpy.save('rows.npy', s.load_npz('FILE').toarray())\"",
                                  path, error);
    status = choose_named(npz, option, error);
    if (status == TRIVET_OK && !npz->matrix) status = choose(npz, option, error);
    if (status == TRIVET_OK && npz->matrix)
        status =
            trivet_archive_begin(archive, npz->matrix, false, &npz->source, &npz->array, error);
    npz->rows = npz->matrix ? npz->array.rows : archive->count;
    npz->columns = npz->matrix ? npz->array.columns : archive->entries->array.columns;
    return status;
}

void trivet_npz_close(trivet_npz *npz) {
    trivet_archive_end(&npz->source);
    trivet_archive_close(&npz->archive);
    free(npz->floats.data);
}

trivet_status trivet_npz_read(trivet_npz *npz, size_t count, trivet_bytes *bytes,
                              trivet_matrix *out_rows, trivet_error *error) {
    if (npz->matrix)
        return trivet_array_read(&npz->array, &npz->source, count, bytes, out_rows, error);
    count = smaller(count, npz->rows - npz->rows_taken);
    trivet_status status =
        trivet_bytes_reserve(&npz->floats, count * npz->columns * sizeof(float), error);
    float *floats = (float *)(void *)npz->floats.data;
    for (size_t row = 0; status == TRIVET_OK && row < count; row++) {
        trivet_matrix vector;
        status = trivet_archive_begin(&npz->archive, &npz->archive.entries[npz->rows_taken++],
                                      false, &npz->source, &npz->array, error);
        if (status == TRIVET_OK)
            status = trivet_array_read(&npz->array, &npz->source, 1, bytes, &vector, error);
        if (status == TRIVET_OK)
            status = trivet_matrix_copy(&vector, floats + row * npz->columns, error);
        trivet_archive_end(&npz->source);
    }
    if (status == TRIVET_OK && count) *out_rows = trivet_matrix_of(floats, count, npz->columns);
    return status;
}
