/* trivet_reader: detects a file's format, and reads rows through that format's reader. */
#include <trivet/files.h>

#include "formats/arrays/npy.h"
#include "formats/arrays/tensor_rows.h"
#include "formats/io/key_option.h"
#include "formats/io/support.h"
#include "formats/records/adapter/adapter.h"
#include "formats/vectors/fbin.h"
#include "formats/vectors/fvecs.h"
#include "formats/vectors/npz.h"
#include "runtime/base/sized.h"

#include <stdlib.h>
#include <string.h>

/* A binary format has a control character or its magic among this many first bytes. */
enum { SKIP_BYTES = 1 << 20, SNIFF_BYTES = 4 };

typedef enum format { FORMAT_ARRAY, FORMAT_FVECS, FORMAT_NPZ, FORMAT_RECORDS } format;

struct trivet_reader {
    trivet_source source;
    format kind;
    size_t rows, columns;
    trivet_array array;
    trivet_fvecs fvecs;
    trivet_npz npz;
    trivet_json_reader *records, *labels;
    trivet_bytes bytes;
    trivet_matrix held; /* the rows in `bytes` that have not been given out */
    trivet_error failure;
    char path[];
};

/* The options, with defaults for what the caller left out. */
typedef struct opening {
    trivet_reader_options reader;
    trivet_json_reader_options records;
    trivet_file_options file_options;
} opening;

static trivet_status read_records(trivet_reader *reader, size_t count, trivet_error *error) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.most = count;
    options.reads_ids = false;
    const trivet_json_rows *rows = NULL;
    TRIVET_TRY(trivet_json_read_rows(reader->records, &options, &rows, error));
    reader->held = rows->vectors;
    reader->columns = rows->vectors.columns;
    return TRIVET_OK;
}

static trivet_status start_records(trivet_reader *reader, opening *given, trivet_error *error) {
    const trivet_source *source = &reader->source;
    if (given->reader.tensor)
        return REFUSE(error, ARGUMENT, "is text, which has no tensors to name");
    reader->kind = FORMAT_RECORDS;
    reader->rows = TRIVET_ALL_ROWS;
    given->records.descriptor = source->descriptor;
    given->records.text = (const char *)source->start;
    /* A look at a file that can seek does not move its position. */
    given->records.bytes = source->seekable ? given->reader.taken_bytes : source->start_count;
    TRIVET_TRY(trivet_json_reader_create(&given->records, &reader->records, error));
    if (given->reader.leaves_records) return TRIVET_OK;
    TRIVET_TRY(read_records(reader, 0, error));
    return reader->columns ? TRIVET_OK : REFUSE(error, FORMAT, "has no vectors");
}

static trivet_status start_npz(trivet_reader *reader, opening *given, trivet_error *error) {
    trivet_npz *npz = &reader->npz;
    reader->kind = FORMAT_NPZ;
    TRIVET_TRY(
        trivet_npz_open(npz, &reader->source, reader->path, &given->file_options.vector, error));
    reader->rows = npz->rows;
    reader->columns = npz->columns;
    given->file_options.vector = (trivet_key_option){0};
    if (given->reader.reads_labels)
        TRIVET_TRY(trivet_npz_read_labels(npz, &given->records, &reader->labels, error));
    const trivet_json_fault note = trivet_note_of(npz->note);
    if (*npz->note && given->records.on_warning)
        given->records.on_warning(given->records.user_data, &note);
    return TRIVET_OK;
}

static trivet_status start_array(trivet_reader *reader, opening *given, trivet_error *error) {
    trivet_source *source = &reader->source;
    const unsigned char *start = source->start;
    const size_t count = source->start_count;
    if (trivet_is_npy(start, count)) {
        TRIVET_TRY(trivet_npy_read_header(source, false, &reader->array, error));
    } else if (trivet_is_named_fbin(reader->path) ||
               (trivet_has_fbin_length(source) &&
                !trivet_path_has_ending(reader->path, "fvecs ivecs bvecs"))) {
        TRIVET_TRY(trivet_fbin_read_header(source, reader->path, &reader->array, error));
    } else if (trivet_is_fvecs(start, count)) {
        reader->kind = FORMAT_FVECS;
        TRIVET_TRY(trivet_fvecs_start(&reader->fvecs, source, reader->path, error));
        reader->rows = reader->fvecs.rows;
        reader->columns = reader->fvecs.columns;
        return TRIVET_OK;
    } else if (trivet_is_safetensors(start, count)) {
        TRIVET_TRY(
            trivet_tensor_rows_find(source, &given->file_options.vector, &reader->array, error));
    } else {
        return trivet_refuse_file(start, count, reader->path, "vectors or texts", error);
    }
    reader->rows = reader->array.rows;
    reader->columns = reader->array.columns;
    return trivet_array_start(&reader->array, source, error);
}

/* It reads no more than it must, since a pipe's first line may be waiting for its answer. */
static trivet_status find_if_text(trivet_reader *reader, bool *out_is_text, trivet_error *error) {
    trivet_source *source = &reader->source;
    for (size_t count = source->start_count; count < SNIFF_BYTES && count == source->start_count;
         count++) {
        const bool has_line =
            count > 1 && source->start[count - 1] == '\n' && trivet_is_text(source->start, count);
        if (!has_line) TRIVET_TRY(trivet_source_peek(source, count + 1, error));
    }
    *out_is_text = source->start_count && *source->start != 0x93 &&
                   trivet_is_text(source->start, smaller(source->start_count, SNIFF_BYTES));
    return *out_is_text ? TRIVET_OK : trivet_source_peek(source, TRIVET_SIGNATURE_BYTES, error);
}

static trivet_status start_by_content(trivet_reader *reader, opening *given, trivet_error *error) {
    const trivet_source *source = &reader->source;
    bool is_text = false;
    TRIVET_TRY(find_if_text(reader, &is_text, error));
    if (is_text) return start_records(reader, given, error);
    trivet_file_options *file_options = &given->file_options;
    if (given->reader.tensor)
        file_options->vector =
            (trivet_key_option){.keys = {&given->reader.tensor, 1}, .name = "tensor"};
    const bool is_npz = trivet_is_zip(source->start, source->start_count) &&
                        !trivet_has_remedy(source->start, source->start_count);
    TRIVET_TRY((is_npz ? start_npz : start_array)(reader, given, error));
    if (given->reader.tensor && file_options->vector.keys.count &&
        !file_options->vector.is_optional)
        return REFUSE(error, ARGUMENT, "is %s, which has no named parts such as \"%s\"",
                      trivet_is_npy(source->start, source->start_count) ? ".npy" : "one array",
                      given->reader.tensor);
    const trivet_name_list none = {0};
    TRIVET_TRY(trivet_key_option_check(&file_options->vector, &none, error));
    if (reader->labels) return TRIVET_OK;
    TRIVET_TRY(trivet_key_option_check(&file_options->text, &none, error));
    return trivet_key_option_check(&file_options->id, &none, error);
}

static trivet_status read_options(opening *known, const char *path,
                                  const trivet_reader_options *options, trivet_error *error) {
    trivet_reader_options *reader = &known->reader;
    trivet_reader_options_init(reader, sizeof *reader);
    TRIVET_TRY(trivet_options_take(reader, options, error));
    if (reader->taken_bytes &&
        (reader->taken_bytes > TRIVET_SIGNATURE_BYTES || !reader->taken || reader->descriptor < 0))
        return REFUSE(error, ARGUMENT,
                      "taken_bytes is at most %d, and needs taken and a descriptor",
                      TRIVET_SIGNATURE_BYTES);
    TRIVET_TRY(
        TRIVET_READ_SIZED(trivet_json_reader_options, &known->records, reader->records, error));
    TRIVET_TRY(trivet_file_options_read(&known->file_options, known->records.file, error));
    if (!known->file_options.path) known->file_options.path = path;
    known->records.file = &known->file_options;
    return TRIVET_OK;
}

trivet_status trivet_reader_create(const char *path, const trivet_reader_options *options,
                                   trivet_reader **out_reader, trivet_error *error) {
    if (out_reader) *out_reader = NULL;
    if (!path || !out_reader) return REFUSE(error, ARGUMENT, "path or out_reader is NULL");
    opening known;
    TRIVET_TRY(read_options(&known, path, options, error));

    trivet_reader *reader = calloc(1, sizeof *reader + strlen(path) + 1);
    if (!reader) return NO_MEMORY(error);
    memcpy(reader->path, path, strlen(path) + 1);
    trivet_status status =
        trivet_source_resume(&reader->source, path, known.reader.descriptor, known.reader.taken,
                             known.reader.taken_bytes, error);
    if (status == TRIVET_OK) status = start_by_content(reader, &known, error);
    if (status == TRIVET_OK)
        *out_reader = reader;
    else
        trivet_reader_destroy(reader);
    return trivet_prefix_path(path, status, error);
}

void trivet_reader_destroy(trivet_reader *reader) {
    if (!reader) return;
    trivet_json_reader_destroy(reader->records);
    trivet_json_reader_destroy(reader->labels);
    trivet_npz_close(&reader->npz);
    trivet_source_close(&reader->source);
    free(reader->fvecs.floats.data);
    free(reader->bytes.data);
    free(reader);
}

size_t trivet_reader_columns(const trivet_reader *reader) { return reader ? reader->columns : 0; }

size_t trivet_reader_rows(const trivet_reader *reader) { return reader ? reader->rows : 0; }

trivet_json_reader *trivet_reader_records(trivet_reader *reader) {
    return reader ? reader->records : NULL;
}

trivet_json_reader *trivet_reader_labels(trivet_reader *reader) {
    return reader ? reader->labels : NULL;
}

static trivet_status hold_rows(trivet_reader *reader, size_t count, trivet_error *error) {
    trivet_source *source = &reader->source;
    switch (reader->kind) {
    case FORMAT_FVECS:
        return trivet_fvecs_read(&reader->fvecs, source, count, &reader->bytes, &reader->held,
                                 error);
    case FORMAT_NPZ:
        return trivet_npz_read(&reader->npz, count, &reader->bytes, &reader->held, error);
    case FORMAT_RECORDS:
        return read_records(reader, count, error);
    default:
        return trivet_array_read(&reader->array, source, count, &reader->bytes, &reader->held,
                                 error);
    }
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
    const bool seeks =
        source->seekable && (reader->kind == FORMAT_ARRAY || reader->kind == FORMAT_FVECS);
    const size_t step =
        seeks ? 1 : SKIP_BYTES / sizeof(double) / (trivet_reader_columns(reader) + 1) + 1;
    trivet_matrix rows = {0};
    trivet_status status;
    do {
        /* Read a .fvecs file until it is seen to hold floats, and only then seek. */
        if (seeks && reader->failure.status == TRIVET_OK &&
            (reader->kind == FORMAT_ARRAY || reader->fvecs.is_checked)) {
            if (reader->kind == FORMAT_FVECS)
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
