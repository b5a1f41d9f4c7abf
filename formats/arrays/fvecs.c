#include "formats/arrays/fvecs.h"

#include <trivet/files.h>

#include "formats/io/support.h"

#include <inttypes.h>
#include <string.h>

enum { WORD_BYTES = 4 };

static size_t row_bytes(const trivet_fvecs *file) { return WORD_BYTES * (1 + file->columns); }

static trivet_status refuse_cut(const trivet_fvecs *file, uint64_t end, trivet_error *error) {
    return REFUSE(error, FORMAT,
                  "as .fvecs of dimension %zu, it is cut off at byte %" PRIu64 ", in row %" PRIu64
                  " (counting from 0); or its rows differ in length, or are not float32",
                  file->columns, end, end / row_bytes(file));
}

trivet_status trivet_fvecs_start(trivet_fvecs *file, const trivet_source *source, const char *path,
                                 trivet_error *error) {
    /* Nothing in .ivecs or .bvecs marks them as integers, so go by the file's name. */
    const char *ending = strrchr(path, '.');
    if (ending && (strcmp(ending, ".ivecs") == 0 || strcmp(ending, ".bvecs") == 0))
        return REFUSE(error, UNSUPPORTED, "%s holds integers; only .fvecs, of float32, is read",
                      ending);
    *file = (trivet_fvecs){.rows = TRIVET_ALL_ROWS,
                           .columns = little_endian(source->start, WORD_BYTES)};
    if (!source->seekable) return TRIVET_OK;
    file->rows = source->size / row_bytes(file);
    if (source->size % row_bytes(file) == 0) return TRIVET_OK;
    return refuse_cut(file, source->size, error);
}

/* Read as floats, the integers of an .ivecs file are subnormal or, if negative, NaN. */
static bool seems_integers(trivet_fvecs *file, const unsigned char *row) {
    bool subnormal = false;
    for (size_t column = 0; !file->has_floats && column < file->columns; column++) {
        const uint64_t bits = little_endian(row + WORD_BYTES * (1 + column), WORD_BYTES);
        const uint64_t exponent = bits >> 23 & 0xFF;
        file->has_floats = exponent != 0 && exponent != 0xFF;
        subnormal = subnormal || (bits && bits >> 23 == 0);
    }
    return subnormal && !file->has_floats;
}

static trivet_status check_row(trivet_fvecs *file, const unsigned char *row, size_t number,
                               trivet_error *error) {
    const int32_t dimension = (int32_t)little_endian(row, WORD_BYTES);
    if ((size_t)dimension != file->columns)
        return REFUSE(error, FORMAT,
                      "as .fvecs, row %zu (counting from 0) has dimension %" PRId32
                      ", and earlier ones have %zu",
                      number, dimension, file->columns);
    if (!seems_integers(file, row)) return TRIVET_OK;
    return REFUSE(error, UNSUPPORTED,
                  "row %zu (counting from 0) seems to hold integers, as .ivecs does; only .fvecs, "
                  "of float32, is read",
                  number);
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
    if (rows)
        *out_rows = (trivet_matrix){.data = bytes->data + WORD_BYTES,
                                    .rows = rows,
                                    .columns = file->columns,
                                    .row_stride = (ptrdiff_t)stride,
                                    .column_stride = WORD_BYTES};
    return TRIVET_OK;
}

void trivet_fvecs_skip(const trivet_fvecs *file, trivet_source *source, size_t count) {
    const size_t stride = row_bytes(file);
    source->position += smaller(count, file->rows - source->position / stride) * stride;
}
