/* trivet_writer: writes rows to a .npy file of float32. */
#include <trivet/files.h>

#include "formats/arrays/npy.h"
#include "formats/io/sink.h"
#include "formats/io/support.h"
#include "runtime/os/cancel.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_NUMBERS = 1 << 16 };

struct trivet_writer {
    trivet_sink sink;
    /* Holds the numbers for a pipe until the header, which must go first, is known. */
    FILE *spool;
    trivet_writer_options options;
    size_t columns;
    size_t rows;
    size_t chunk_rows;
    float *chunk;
    bool finished; /* committed, or failed */
    char path[];
};

static trivet_status put(FILE *stream, const void *bytes, size_t count, trivet_error *error) {
    return fwrite(bytes, 1, count, stream) == count ? TRIVET_OK
                                                    : REFUSE_ERRNO(error, "cannot write");
}

static trivet_status put_header(trivet_writer *writer, size_t rows, trivet_error *error) {
    char header[TRIVET_NPY_WRITTEN_HEADER_BYTES];
    trivet_npy_format_header(rows, writer->columns, writer->options.flat, header);
    return put(writer->sink.stream, header, sizeof header, error);
}

static trivet_status start_file(trivet_writer *writer, trivet_error *error) {
    const trivet_status status =
        trivet_sink_open(&writer->sink, writer->path, writer->options.descriptor, error);
    if (status != TRIVET_OK) return status;
    writer->chunk_rows = writer->columns ? CHUNK_NUMBERS / writer->columns + 1 : CHUNK_NUMBERS;
    writer->chunk = malloc((CHUNK_NUMBERS + writer->columns) * sizeof(float));
    if (!writer->chunk) return NO_MEMORY(error);
    if (writer->options.rows != TRIVET_ALL_ROWS || !writer->sink.in_place)
        return put_header(writer, writer->options.rows, error);
    writer->spool = tmpfile();
    return writer->spool ? TRIVET_OK : REFUSE_ERRNO(error, "cannot make a temporary file");
}

trivet_status trivet_writer_create(const char *path, size_t columns,
                                   const trivet_writer_options *options, trivet_writer **out_writer,
                                   trivet_error *error) {
    if (out_writer) *out_writer = NULL;
    if (!path || !out_writer) return REFUSE(error, ARGUMENT, "path or out_writer is NULL");
    trivet_writer_options known;
    trivet_writer_options_init(&known, sizeof known);
    trivet_status status = trivet_options_take(&known, options, error);
    if (status != TRIVET_OK) return status;
    if (columns > INT32_MAX)
        return REFUSE(error, LIMIT, "%s: %zu columns; the limit is %d", path, columns, INT32_MAX);
    if (known.flat && columns != 1)
        return REFUSE(error, ARGUMENT, "%s: a flat file has 1 column, not %zu", path, columns);

    trivet_writer *writer = calloc(1, sizeof *writer + strlen(path) + 1);
    if (!writer) return NO_MEMORY(error);
    memcpy(writer->path, path, strlen(path) + 1);
    writer->options = known;
    writer->columns = columns;
    status = start_file(writer, error);
    if (status == TRIVET_OK)
        *out_writer = writer;
    else
        trivet_writer_destroy(writer);
    return trivet_prefix_path(path, status, error);
}

static void finish(trivet_writer *writer) {
    trivet_sink_close(&writer->sink);
    if (writer->spool) (void)fclose(writer->spool);
    writer->spool = NULL;
    writer->finished = true;
}

void trivet_writer_destroy(trivet_writer *writer) {
    if (!writer) return;
    finish(writer);
    free(writer->chunk);
    free(writer);
}

static trivet_status check_open(const trivet_writer *writer, trivet_error *error) {
    if (!writer) return REFUSE(error, ARGUMENT, "writer is NULL");
    if (writer->finished)
        return REFUSE(error, ARGUMENT, "%s: the writer has failed or been committed", writer->path);
    return TRIVET_OK;
}

static trivet_status append(trivet_writer *writer, const trivet_matrix *rows, trivet_error *error) {
    if (!rows) return REFUSE(error, ARGUMENT, "rows is NULL");
    if (rows->rows && rows->columns != writer->columns)
        return REFUSE(error, ARGUMENT, "rows of %zu columns, where the file has %zu", rows->columns,
                      writer->columns);
    if (rows->rows > writer->options.rows - writer->rows)
        return REFUSE(error, ARGUMENT, "more than the %zu rows that were announced",
                      writer->options.rows);
    for (size_t first = 0; first < rows->rows; first += writer->chunk_rows) {
        const trivet_matrix slice = trivet_matrix_slice(rows, first, writer->chunk_rows);
        trivet_status status = trivet_matrix_copy(&slice, writer->chunk, error);
        if (status != TRIVET_OK) return status;
        status = trivet_check_cancelled(error);
        if (status == TRIVET_OK)
            status = put(writer->spool ? writer->spool : writer->sink.stream, writer->chunk,
                         slice.rows * slice.columns * sizeof(float), error);
        if (status != TRIVET_OK) {
            finish(writer);
            return status;
        }
    }
    writer->rows += rows->rows;
    return TRIVET_OK;
}

trivet_status trivet_writer_write(trivet_writer *writer, const trivet_matrix *rows,
                                  trivet_error *error) {
    const trivet_status status = check_open(writer, error);
    if (status != TRIVET_OK) return status;
    return trivet_prefix_path(writer->path, append(writer, rows, error), error);
}

/* Goes back to write the header, now that the rows are counted. */
static trivet_status put_late_header(trivet_writer *writer, trivet_error *error) {
    if (fseek(writer->spool ? writer->spool : writer->sink.stream, 0, SEEK_SET) != 0)
        return REFUSE_ERRNO(error, "cannot write");
    trivet_status status = put_header(writer, writer->rows, error);
    while (status == TRIVET_OK && writer->spool && !feof(writer->spool)) {
        const size_t bytes = fread(writer->chunk, 1, CHUNK_NUMBERS * sizeof(float), writer->spool);
        status = ferror(writer->spool) ? REFUSE_ERRNO(error, "cannot read a temporary file")
                                       : put(writer->sink.stream, writer->chunk, bytes, error);
    }
    return status;
}

trivet_status trivet_writer_commit(trivet_writer *writer, trivet_error *error) {
    trivet_status status = check_open(writer, error);
    if (status != TRIVET_OK) return status;
    if (writer->options.rows == TRIVET_ALL_ROWS)
        status = put_late_header(writer, error);
    else if (writer->rows != writer->options.rows)
        return REFUSE(error, ARGUMENT, "%s: %zu rows were announced and %zu written", writer->path,
                      writer->options.rows, writer->rows);
    if (status == TRIVET_OK) status = trivet_sink_commit(&writer->sink, error);
    finish(writer);
    return trivet_prefix_path(writer->path, status, error);
}
