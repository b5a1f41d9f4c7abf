#include "formats/vectors/fvecs.h"

#include <trivet/files.h>

#include "formats/io/support.h"
#include "runtime/os/cancel.h"

#include <inttypes.h>
#include <string.h>

enum { WORD_BYTES = 4 };

static size_t row_bytes(const trivet_fvecs *file) {
    return WORD_BYTES + file->item_bytes * file->columns;
}

static trivet_status refuse_cut(const trivet_fvecs *file, uint64_t end, trivet_error *error) {
    return REFUSE(error, FORMAT,
                  "as %s of dimension %zu, it is cut off at byte %" PRIu64 ", in row %" PRIu64
                  " (counting from 0); or its rows differ in length, or it is of another format",
                  file->ending, file->columns, end, end / row_bytes(file));
}

trivet_status trivet_fvecs_start(trivet_fvecs *file, const trivet_source *source, const char *path,
                                 trivet_error *error) {
    /* Nothing in .ivecs or .bvecs marks them as integers, so go by the file's name. */
    const bool has_bytes = trivet_path_has_ending(path, "bvecs");
    const bool has_integers = has_bytes || trivet_path_has_ending(path, "ivecs");
    *file = (trivet_fvecs){.rows = TRIVET_ALL_ROWS,
                           .columns = little_endian(source->start, WORD_BYTES),
                           .ending = has_bytes      ? ".bvecs"
                                     : has_integers ? ".ivecs"
                                                    : ".fvecs",
                           .item_bytes = has_bytes ? 1 : WORD_BYTES,
                           .is_checked = has_integers};
    if (!source->seekable) return TRIVET_OK;
    file->rows = source->size / row_bytes(file);
    if (source->size % row_bytes(file) == 0) return TRIVET_OK;
    return refuse_cut(file, source->size, error);
}

/* Read as floats, the integers of an .ivecs file are subnormal or, if negative, NaN. */
static bool seems_integers(trivet_fvecs *file, const unsigned char *row) {
    bool subnormal = false;
    for (size_t column = 0; !file->is_checked && column < file->columns; column++) {
        const uint64_t bits = little_endian(row + WORD_BYTES * (1 + column), WORD_BYTES);
        const uint64_t exponent = bits >> 23 & 0xFF;
        file->is_checked = exponent != 0 && exponent != 0xFF;
        subnormal = subnormal || (bits && bits >> 23 == 0);
    }
    return subnormal && !file->is_checked;
}

static trivet_status check_row(trivet_fvecs *file, const unsigned char *row, size_t number,
                               trivet_error *error) {
    const int32_t dimension = (int32_t)little_endian(row, WORD_BYTES);
    if ((size_t)dimension != file->columns)
        return REFUSE(error, FORMAT,
                      "as %s, row %zu (counting from 0) has dimension %" PRId32
                      ", and earlier ones have %zu",
                      file->ending, number, dimension, file->columns);
    if (!seems_integers(file, row)) return TRIVET_OK;
    return REFUSE(error, UNSUPPORTED,
                  "row %zu (counting from 0) seems to hold integers, as .ivecs does; such a file's "
                  "name must end "
                  "in .ivecs, .bvecs or .fbin to show its format",
                  number);
}

static trivet_status convert_integers(trivet_fvecs *file, trivet_matrix *rows,
                                      trivet_error *error) {
    trivet_status status =
        trivet_bytes_reserve(&file->floats, rows->rows * rows->columns * sizeof(float), error);
    if (status != TRIVET_OK) return status;
    float *floats = (float *)(void *)file->floats.data;
    for (size_t row = 0; status == TRIVET_OK && row < rows->rows; row++) {
        status = trivet_check_cancelled_at(row, 64, error);
        const unsigned char *items = (const unsigned char *)rows->data + row * row_bytes(file);
        for (size_t column = 0; column < rows->columns; column++)
            floats[row * rows->columns + column] =
                file->item_bytes == 1
                    ? (float)items[column]
                    : (float)(int32_t)little_endian(items + column * WORD_BYTES, WORD_BYTES);
    }
    *rows = trivet_matrix_of(floats, rows->rows, rows->columns);
    return status;
}

trivet_status trivet_fvecs_read(trivet_fvecs *file, trivet_source *source, size_t count,
                                trivet_bytes *bytes, trivet_matrix *out_rows, trivet_error *error) {
    const size_t stride = row_bytes(file);
    const uint64_t position = source->position;
    const size_t first = position / stride;
    count = smaller(smaller(count, file->rows - first), PTRDIFF_MAX / stride);
    if (!count || file->ended) return TRIVET_OK;
    trivet_status status = trivet_source_fill_most(source, count * stride, bytes, error);
    const size_t rows = (source->position - position) / stride;
    for (size_t row = 0; status == TRIVET_OK && row < rows; row++)
        status = check_row(file, bytes->data + row * stride, first + row, error);
    if (status != TRIVET_OK) return status;
    file->ended = rows < count;
    if (source->position % stride || (file->ended && source->seekable))
        return refuse_cut(file, source->position, error);
    if (!rows) return TRIVET_OK;
    *out_rows = (trivet_matrix){.data = bytes->data + WORD_BYTES,
                                .rows = rows,
                                .columns = file->columns,
                                .row_stride = (ptrdiff_t)stride,
                                .column_stride = WORD_BYTES};
    return strcmp(file->ending, ".fvecs") == 0 ? TRIVET_OK
                                               : convert_integers(file, out_rows, error);
}

void trivet_fvecs_skip(const trivet_fvecs *file, trivet_source *source, size_t count) {
    const size_t stride = row_bytes(file);
    source->position += smaller(count, file->rows - source->position / stride) * stride;
}
