/* Reads a contiguous array of numbers, as in .npy and safetensors, some rows at a time. */
#ifndef TRIVET_FORMATS_ARRAYS_ARRAY_H
#define TRIVET_FORMATS_ARRAYS_ARRAY_H

#include <trivet/matrix.h>

#include "formats/io/source.h"

typedef struct trivet_array {
    size_t rows, columns; /* a shape that trivet_array_shape_fits allows */
    size_t item_bytes;
    char kind;   /* 'f' for IEEE floats, 'b' for bfloat16, 'i' or 'u' for (un)signed integers */
    size_t rank; /* 1 for one vector, which is one row */
    bool big_endian;
    bool fortran_order;
    bool is_tensor;       /* it is in a safetensors file */
    uint64_t bytes_after; /* of other tensors, up to the end of the file */

    char label[64];      /* what messages call the numbers */
    uint64_t data_start; /* the offset of the first number */
    size_t rows_taken;
} trivet_array;

/* Whether an array of this shape is addressable in any type. `columns` must be at least 1. */
static inline bool trivet_array_shape_fits(size_t rows, size_t columns) {
    return columns <= INT32_MAX && rows <= PTRDIFF_MAX / sizeof(double) / columns;
}

/* Starts at the source's position, and checks the file's length if that is known. */
trivet_status trivet_array_start(trivet_array *array, trivet_source *source, trivet_error *error);

/* Reads up to `count` rows into `bytes`, or all of a pipe in Fortran order. If no rows are left,
 * `out_rows` is unchanged. */
trivet_status trivet_array_read(trivet_array *array, trivet_source *source, size_t count,
                                trivet_bytes *bytes, trivet_matrix *out_rows, trivet_error *error);

/* Skips up to `count` rows of a seekable source. */
void trivet_array_skip(trivet_array *array, trivet_source *source, size_t count);

#endif
