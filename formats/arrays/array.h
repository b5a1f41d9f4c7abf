/* Numbers that lie in a file in one piece, as in .npy and safetensors, some rows at a time. */
#ifndef TRIVET_FORMATS_ARRAYS_ARRAY_H
#define TRIVET_FORMATS_ARRAYS_ARRAY_H

#include <trivet/matrix.h>

#include "formats/io/source.h"

typedef struct trivet_array {
    size_t rows, columns; /* a shape that trivet_array_can_be allows */
    size_t item_bytes;
    char kind; /* 'f' for IEEE floats, 'b' for bfloat16, 'i' or 'u' for signed or unsigned integers
                */
    bool big_endian;
    bool fortran_order;
    bool is_tensor;       /* of a safetensors file */
    uint64_t bytes_after; /* of other tensors, up to the end of the file */

    char part[64];       /* what messages call the numbers */
    uint64_t data_start; /* where they begin */
    size_t rows_taken;
} trivet_array;

/* Whether so many numbers, of any type, can be addressed. There is at least one column. */
static inline bool trivet_array_can_be(size_t rows, size_t columns) {
    return columns <= INT32_MAX && rows <= PTRDIFF_MAX / sizeof(double) / columns;
}

/* Starts at the source's position, and checks the file's length if that is known. */
trivet_status trivet_array_start(trivet_array *array, trivet_source *source, trivet_error *error);

/* Reads up to `count` rows into `bytes`, or all of a pipe in Fortran order. At the end it leaves
 * the view as it is. */
trivet_status trivet_array_read(trivet_array *array, trivet_source *source, size_t count,
                                trivet_bytes *bytes, trivet_matrix *out_rows, trivet_error *error);

/* Passes up to `count` rows of a seekable source. */
void trivet_array_skip(trivet_array *array, trivet_source *source, size_t count);

#endif
