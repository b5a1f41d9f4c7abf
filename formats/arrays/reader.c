/* trivet_reader: detects a file's format, and reads rows through that format's reader. */
#include <trivet/files.h>

#include "formats/arrays/fvecs.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/tensor_rows.h"
#include "formats/io/support.h"

#include <stdlib.h>
#include <string.h>

enum { SKIP_BYTES = 1 << 20 };

struct trivet_reader {
    trivet_source source;
    bool is_fvecs;
    trivet_fvecs fvecs;
    trivet_array array; /* of the other formats */
    trivet_bytes bytes;
    trivet_matrix held; /* the rows in `bytes` that have not been given out */
    trivet_error failure;
    char path[];
};

static trivet_status start_by_content(trivet_reader *reader, const char *tensor,
                                      trivet_error *error) {
    trivet_source *source = &reader->source;
    const bool is_npy = trivet_is_npy(source->start, source->start_count);
    reader->is_fvecs = trivet_is_fvecs(source->start, source->start_count);
    if (tensor && (is_npy || reader->is_fvecs))
        return REFUSE(error, ARGUMENT, "is %s, which has no named parts such as \"%s\"",
                      is_npy ? ".npy" : ".fvecs", tensor);
    if (reader->is_fvecs) return trivet_fvecs_start(&reader->fvecs, source, reader->path, error);
    if (!is_npy && !trivet_is_safetensors(source->start, source->start_count))
        return REFUSE(error, FORMAT, "is %s, not vectors in .npy, .fvecs or safetensors",
                      trivet_file_describe(source->start, source->start_count));
    const trivet_status status =
        is_npy ? trivet_npy_read_header(source, &reader->array, error)
               : trivet_tensor_rows_find(source, tensor, &reader->array, error);
    return status == TRIVET_OK ? trivet_array_start(&reader->array, source, error) : status;
}

trivet_status trivet_reader_create(const char *path, const trivet_reader_options *options,
                                   trivet_reader **out_reader, trivet_error *error) {
    if (out_reader) *out_reader = NULL;
    if (!path || !out_reader) return REFUSE(error, ARGUMENT, "path or out_reader is NULL");
    trivet_reader_options known;
    trivet_reader_options_init(&known, sizeof known);
    trivet_status status = trivet_options_take(&known, options, error);
    if (status != TRIVET_OK) return status;
    if (known.taken_bytes &&
        (known.taken_bytes > TRIVET_SIGNATURE_BYTES || !known.taken || known.descriptor < 0))
        return REFUSE(error, ARGUMENT,
                      "taken_bytes is at most %d, and needs taken and a descriptor",
                      TRIVET_SIGNATURE_BYTES);

    trivet_reader *reader = calloc(1, sizeof *reader + strlen(path) + 1);
    if (!reader) return NO_MEMORY(error);
    memcpy(reader->path, path, strlen(path) + 1);
    status = trivet_source_resume(&reader->source, path, known.descriptor, known.taken,
                                  known.taken_bytes, error);
    if (status == TRIVET_OK) status = start_by_content(reader, known.tensor, error);
    if (status == TRIVET_OK)
        *out_reader = reader;
    else
        trivet_reader_destroy(reader);
    return trivet_prefix_path(path, status, error);
}

void trivet_reader_destroy(trivet_reader *reader) {
    if (!reader) return;
    trivet_source_close(&reader->source);
    free(reader->bytes.data);
    free(reader);
}

size_t trivet_reader_columns(const trivet_reader *reader) {
    if (!reader) return 0;
    return reader->is_fvecs ? reader->fvecs.columns : reader->array.columns;
}

size_t trivet_reader_rows(const trivet_reader *reader) {
    if (!reader) return 0;
    return reader->is_fvecs ? reader->fvecs.rows : reader->array.rows;
}

static trivet_status hold_rows(trivet_reader *reader, size_t count, trivet_error *error) {
    trivet_source *source = &reader->source;
    if (reader->is_fvecs)
        return trivet_fvecs_read(&reader->fvecs, source, count, &reader->bytes, &reader->held,
                                 error);
    return trivet_array_read(&reader->array, source, count, &reader->bytes, &reader->held, error);
}

trivet_status trivet_reader_read(trivet_reader *reader, size_t count, trivet_matrix *out_rows,
                                 trivet_error *error) {
    if (!reader || !out_rows) return REFUSE(error, ARGUMENT, "reader or out_rows is NULL");
    trivet_error *failure = &reader->failure;
    if (failure->status == TRIVET_OK) failure->status = hold_rows(reader, count, failure);
    if (failure->status != TRIVET_OK)
        return trivet_error_set(error, failure->status, "%s: %s", reader->path, failure->message);

    *out_rows = trivet_matrix_slice(&reader->held, 0, count);
    out_rows->columns = trivet_reader_columns(reader);
    reader->held = trivet_matrix_slice(&reader->held, out_rows->rows, TRIVET_ALL_ROWS);
    return TRIVET_OK;
}

trivet_status trivet_reader_skip(trivet_reader *reader, size_t count, trivet_error *error) {
    if (!reader) return REFUSE(error, ARGUMENT, "reader is NULL");
    trivet_source *source = &reader->source;
    const size_t step = source->seekable
                            ? 1
                            : SKIP_BYTES / sizeof(double) / (trivet_reader_columns(reader) + 1) + 1;
    trivet_matrix rows = {0};
    trivet_status status;
    do {
        /* Read a .fvecs file until it is seen to hold floats, and only then seek. */
        if (source->seekable && reader->failure.status == TRIVET_OK &&
            (!reader->is_fvecs || reader->fvecs.has_floats)) {
            if (reader->is_fvecs)
                trivet_fvecs_skip(&reader->fvecs, source, count);
            else
                trivet_array_skip(&reader->array, source, count);
            return TRIVET_OK;
        }
        status = trivet_reader_read(reader, smaller(count, step), &rows, error);
        count -= rows.rows;
    } while (status == TRIVET_OK && count && rows.rows);
    return status;
}
